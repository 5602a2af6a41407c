"""Files and frames as people have them give the clean table's answer, or an error that names the cause."""

import gzip
import io
import json
import math
import re
import sys
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather
from support import check, dicts, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit.cli import main
from duckdb_logit.quoting import literal

#: Three levels, with four rows each and 1, 2 and 3 events.
LEVELS = [(x, int(i < x)) for x in (1, 2, 3) for i in range(4)]
SLOPE = pytest.approx(math.log(3))
ERRORS = (dl.LogitError, duckdb.Error)


def lines(separator=","):
    return [f"x{separator}y", *(f"{x}{separator}{y}" for x, y in LEVELS)]


class Reader:
    """The AUC, the fit and the PSI of files, through one interface. Each raises that interface's error."""

    def __init__(self, name, con, capsys):
        self.name, self.con, self.capsys = name, con, capsys

    def report(self, path, *options):
        if main(["report", str(path), "--label", "y", *map(str, options), "--json"]):
            raise dl.LogitError(self.capsys.readouterr().err)
        return json.loads(self.capsys.readouterr().out)

    def auc(self, path):
        if self.name == "sql":
            return rows(self.con, f"FROM logit_auc({literal(str(path))}, y, p)")[0]["auc"]
        if self.name == "python":
            return dicts(dl.auc(path, "y", "p"))[0]["auc"]
        return self.report(path, "--score", "p")["metrics"]["auc"]

    def fit(self, path):
        if self.name == "sql":
            return rows(self.con, f"FROM logit_regression({literal(str(path))}, y, ['x'])")
        if self.name == "python":
            return dicts(dl.regression(str(path), "y", ["x"]))
        return self.report(path, "--features", "x")["coefficients"]

    def psi(self, reference, path):
        if self.name == "sql":
            return rows(self.con, f"FROM logit_psi({literal(str(reference))}, {literal(str(path))}, x)")[0]["psi"]
        if self.name == "python":
            return dicts(dl.psi(reference, path, "x"))[0]["psi"]
        return self.report(path, "--score", "y", "--features", "x", "--reference", reference)["drift"][1]["psi"]


@pytest.fixture(params=["sql", "python", "command"])
def read(request, con, capsys):
    return Reader(request.param, con, capsys)


@pytest.fixture
def save(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_bytes(("\n".join(text) + "\n" if isinstance(text, list) else text).encode())
        return tmp_path / name

    return save


@pytest.mark.slow
def test_a_late_fraction_is_not_rounded(read, save, tmp_path):
    zeros, last = ["0,0"] * 25_000, ["1,0.4", "0,0.1", "1,0.3"]
    assert read.auc(save(["y,p", *zeros, *last])) == 1
    objects = ['{"y": %s, "p": %s}' % tuple(line.split(",")) for line in zeros + last]  # noqa: UP031
    assert read.auc(save(objects, "a.jsonl")) == 1
    for part in range(12):
        save(["y,p", *(last if part == 11 else zeros[:3])], f"part{part:02}.csv")
        pd.read_csv(tmp_path / f"part{part:02}.csv").to_parquet(tmp_path / f"part{part:02}.parquet")
    assert (read.auc(tmp_path / "part*.csv"), read.auc(tmp_path / "part*.parquet")) == (1, 1)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_name_is_not_a_pattern(read, tmp_path, suffix):
    names = ["data[1]"] + ["data?", "data*"] * (read.name != "sql" and sys.platform != "win32")
    for name in ["data1", *names]:
        frame = pd.DataFrame({"y": [0, 1], "p": [1, 0] if name == "data1" else [0, 1]})
        getattr(frame, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)
    assert [read.auc(tmp_path / f"{name}.{suffix}") for name in names] == [1] * len(names)


@pytest.mark.parametrize("marker", ["NA", ".", "n/a", "#N/A", " "])
@pytest.mark.parametrize("count", [1, 30])
def test_missing_markers(read, save, marker, count):
    path = save(lines()[:1] + [f"{marker},1"] * count + lines()[1:])
    if read.name == "sql" and marker != " ":
        for call in ("regression({}, y, ['x'])", "iv({}, y, x)", "screen({}, y, ['x'])", "psi({0}, {0}, x)"):
            with pytest.raises(duckdb.Error, match=f"marks missing values with '{re.escape(marker)}'") as raised:
                read.con.execute("FROM logit_" + call.format(literal(str(path)))).fetchall()
        advice = re.search(r"WITH t AS .*", str(raised.value))[0]
        found = rows(read.con, f"{advice} FROM logit_regression('t', y, ['x'])")
    else:
        found = read.fit(path)
    check(found, [{"term": "intercept"}, {"term": "x", "estimate": math.log(3), "n_excluded": count}])


def test_a_marker_stays_a_value_among_words_and_codes_stay_text(con, save):
    path = save(["y,area,zip", "1,NA,01234", "0,EU,NA", "1,EU,99000"])
    for x, wanted in [("area", ["EU", "NA"]), ("zip", ["01234", "99000", "NA"])]:
        found = rows(con, f"FROM logit_woe({literal(str(path))}, y, {x})"), dicts(dl.woe(path, "y", x))
        assert [[row["bin_label"] for row in bins] for bins in found] == [wanted, wanted]


@pytest.mark.parametrize("spaces", [1, 3, 8])
@pytest.mark.parametrize("ends", [0, 5])
def test_a_line_of_spaces_and_mixed_line_ends(read, save, spaces, ends):
    text = "\n".join([*lines(";"), " " * spaces, ""]).replace("\n", "\r\n", ends)
    check(read.fit(save(text))[1], {"term": "x", "estimate": math.log(3), "n_excluded": 0})


@pytest.mark.parametrize(
    "text",
    [
        ['"p","q","y"', '"1",0.9,0,1', '"2",0.2,1,0', '"3",0.7,0,1', '"4",0.4,1,0'],
        ["name,p,y", "a,0.9,1", "b, Jr,0.2,0", "c,0.3,0"],
    ],
)
def test_columns_never_shift_under_a_short_header(read, save, text):
    with pytest.raises(ERRORS, match=r"the header of .* is shorter than its rows"):
        read.auc(save(text))


@pytest.mark.parametrize(("form", "scale"), [("{}.00%", 100), ('"${},000.00"', 1e-3), ('"({}.5)"', -1), ("€ {}", 1)])
def test_decorated_numbers(read, save, form, scale):
    path = save(["x,y", *(f"{form.format(x)},{y}" for x, y in LEVELS)])
    if read.name != "sql":
        assert read.fit(path)[1]["estimate"] / scale == SLOPE
        return
    with pytest.raises(duckdb.Error, match="a column of numbers was read as text") as raised:
        read.fit(path)
    advice = re.search(r"as in (.*)\.$", str(raised.value))[1]
    fixed = f"WITH t AS (SELECT y, {advice} AS x FROM {literal(str(path))}) FROM logit_regression('t', y, ['x'])"
    assert rows(read.con, fixed)[1]["estimate"] / (1 if scale == 100 else scale) == SLOPE


@pytest.mark.parametrize("title", ["Scores for June\n", "Scores,\n,", "June, by x\n", "\n"])
def test_a_title_above_the_header(read, save, title):
    path = save([title, *lines()])
    if read.name == "sql" and "," in title:
        # The reader takes a title with as many cells as the header for the header, and DuckDB's error shows it.
        with pytest.raises(duckdb.BinderException):
            read.fit(path)
    else:
        assert read.fit(path)[1]["estimate"] == SLOPE


@pytest.mark.parametrize("values", [("Yes", "No", "Unknown"), ("1", "2", "other")])
@pytest.mark.parametrize("stray_in", ["current", "reference"])
def test_types_that_differ_between_files(read, save, values, stray_in):
    clean = ["x,y", *(f"{value},{y}" for value in values[:2] for y in (0, 1) for _ in range(100))]
    paths = [save(clean, "clean.csv"), save([*clean, f"{values[2]},1"], "stray.csv")]
    shares = [(200 / 401, 0.5), (200 / 401, 0.5), (1.5 / 401, 0.5 / 400)]
    wanted = sum((a - b) * math.log(a / b) for a, b in shares)
    assert read.psi(*paths[:: 1 if stray_in == "current" else -1]) == pytest.approx(wanted)


@pytest.mark.slow
def test_other_formats(read, save, tmp_path):
    records = [{"x": x, "y": y} for x, y in LEVELS]
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress("\n".join(lines()).encode()))
    paths = [save(json.dumps(records), "a.json"), save(list(map(json.dumps, records)), "a.jsonl")]
    paths += [tmp_path / "a.csv.gz", save(lines("\t"), "a.tsv")]
    if read.name != "sql":
        feather.write_feather(pa.Table.from_pylist(records), tmp_path / "a.feather")
        paths += [tmp_path / "a.feather", save(lines(), "a.txt"), save(lines(), "no suffix")]
        for suffix in (".xlsx", ".sas7bdat"):
            with pytest.raises(dl.LogitError, match=f"cannot read {suffix} files"):
                read.fit(save("PK", f"a{suffix}"))
    assert [read.fit(path)[1]["estimate"] for path in paths] == [SLOPE] * len(paths)


@pytest.mark.parametrize("text", ["\n".join(lines()), json.dumps([{"x": x, "y": y} for x, y in LEVELS])])
def test_standard_input(con, capsys, monkeypatch, text):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert Reader("command", con, capsys).fit("-")[1]["estimate"] == SLOPE


def test_a_file_is_parsed_once_a_call_and_leaves_nothing_behind(save):
    path = save(["x,y,kind", *(f"{x},{y},{'ab'[i % 2]}" for i, (x, y) in enumerate(LEVELS))])
    with dl.connect() as con:
        con.execute("CALL enable_logging('QueryLog', storage = 'memory')")
        dl.report(path, "y", features=["x", "kind"], by="kind", con=con)
        curve = dl.roc(path, "y", "x", con=con)
        logged = con.sql("SELECT message FROM duckdb_logs WHERE contains(message, 'sample_size')").fetchall()
        assert (len(logged), len(curve), con.sql("SHOW ALL TABLES").fetchall()) == (2, 4, [])


def test_names_that_are_not_text():
    frame = pd.DataFrame([(1 - x / 4, x / 4, y, 2) for x, y in LEVELS], columns=[0, 1, "y", 2])
    assert [dicts(dl.auc(frame, "y", score))[0]["auc"] for score in (1, 0)] == pytest.approx([26 / 36, 10 / 36])
    check(dicts(dl.auc(frame, "y", 1, by=2, weight=2)), [{"2": 2, "n": 24}])
    check(dicts(dl.regression(frame, "y", [1]))[1], {"term": "1", "estimate": 4 * math.log(3)})
    assert dicts(dl.confusion(frame, "y", 1, threshold=0))[0]["tp"] == 6
    assert dl.report(frame, "y", 1, challenger=0).results["comparison"]["auc_a"] == pytest.approx(10 / 36)
    with pytest.raises(dl.LogitError, match="score must name a column, but found '7'"):
        dl.auc(frame, "y", 7)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "csv", "parquet"])
def test_names_that_differ_by_case(kind, tmp_path):
    columns = {"y": [0, 1, 1], "p": [0.9, 0.1, 0.2], "P": [0.1, 0.8, 0.9]}
    source = {"polars": pl.DataFrame, "arrow": pa.table}.get(kind, pd.DataFrame)(columns)
    if kind in ("csv", "parquet"):
        getattr(source, f"to_{kind}")(source := tmp_path / f"a.{kind}", index=False)
    assert [dicts(dl.auc(source, "y", score))[0]["auc"] for score in ("p", "P", "2 * P", "P - p")] == [0, 1, 1, 1]
    assert dicts(dl.auc_compare(source, "y", "P", "p"))[0]["difference"] == 1


def test_a_repeated_name_is_refused():
    with pytest.raises(dl.LogitError, match="several columns named 'p'"):
        dl.auc(pd.DataFrame([[1, 0.5, 0.6]], columns=["y", "p", "p"]), "y", "p")


WORDS = ["low", "mid", "high"]
X, Y = (list(values) for values in zip(*LEVELS, strict=True))
NAMED = [WORDS[x - 1] for x in X]
CATEGORIES = {
    "integers": (pd.DataFrame({"y": Y, "x": pd.Categorical(X)}), ["1", "2", "3"]),
    "integers in their own order": (pd.DataFrame({"y": Y, "x": pd.Categorical([9 - x for x in X], [8, 7, 6])}), "876"),
    "pandas": (pd.DataFrame({"y": Y, "x": pd.Categorical(NAMED, [*WORDS, "unused"], ordered=True)}), WORDS),
    "intervals": (pd.DataFrame({"y": Y, "x": pd.cut(X, [0, 1, 2, 10])}), ["(0, 1]", "(1, 2]", "(2, 10]"]),
    "polars": (pl.DataFrame({"y": Y, "x": pl.Series(NAMED, dtype=pl.Enum(WORDS))}), WORDS),
    "lazy polars": (pl.LazyFrame({"y": Y, "x": pl.Series(NAMED, dtype=pl.Enum(WORDS))}), WORDS),
    "arrow": (pa.table({"y": Y, "x": pa.DictionaryArray.from_arrays([x - 1 for x in X], WORDS, ordered=True)}), WORDS),
}


@pytest.mark.parametrize("name", CATEGORIES)
def test_categories_are_dummy_coded_in_their_own_order(name):
    frame, levels = CATEGORIES[name]
    model = dl.regression(frame, "y", ["x"])
    check(dicts(model)[1:], [{"term": f"x={v}", "estimate": i * math.log(3)} for i, v in enumerate(levels)])
    assert [row["bin_label"] for row in dicts(dl.woe(frame, "y", "x"))] == list(levels)
    assert [row["probability"] for row in dicts(dl.predictions(frame, model, ["x"]))] == pytest.approx(
        [x / 4 for x in X]
    )


@pytest.mark.parametrize("kinds", [(int, float), (float, int)])
def test_a_category_of_numbers_meets_another_by_value(kinds):
    before, now = (pd.DataFrame({"y": Y * 10, "x": pd.Categorical(np.array(X * 10, kind))}) for kind in kinds)
    model, bins = dl.regression(before, "y", ["x"]), dl.binning(before, "y", ["x"])
    shares = [x / 4 for x in X * 10]
    assert list(dl.predictions(now, model, ["x"]).df().probability) == pytest.approx(shares)
    assert list(sigmoid(dl.woe_transform(now, bins).df().x_woe)) == pytest.approx(shares)
    for found in (dl.psi(before, now, "x"), dl.drift(before, now, ["x"]), dl.drift(before, now, binning=bins)):
        check(dicts(found), [{"psi": 0}])
    check(dl.report(now, reference=before, binning=bins).results["drift"], [{"psi": 0}])


def test_a_model_by_month_scores_its_rows_after_a_trip_through_a_file(tmp_path):
    frame = pd.DataFrame({"y": Y * 2, "x": X * 2, "month": pd.to_datetime(["2026-01", "2026-02"]).repeat(12)})
    dl.regression(frame, "y", ["x"], by="month").df().to_csv(path := tmp_path / "model.csv", index=False)
    found = dl.predictions(frame, path, ["x"], by="month").df().probability
    assert list(found) == pytest.approx([x / 4 for x in X * 2])


def test_nan_in_a_file_is_missing_in_a_label_and_in_an_expression(con, save):
    path = save("y,p\n1,0.9\nNaN,0.1\n0,0.2\n0,nan\n")
    wanted = [{"n": 2, "auc": 1, "n_excluded": 2}]
    check(dicts(dl.auc(path, "y", "p > 0.5")), wanted)
    check(rows(con, f"FROM logit_auc({literal(str(path))}, y, p > 0.5)"), wanted)


def test_a_label_that_holds_nan_gets_advice_that_works():
    frame = pl.DataFrame({"status": [1.0, math.nan, 0.0], "p": [0.9, 0.1, 0.2]})
    with pytest.raises(duckdb.Error, match=r"Pass nullif\(status, 'NaN'\) to leave"):
        dl.auc(frame, "status", "p")
    check(dicts(dl.auc(frame, "nullif(status, 'NaN')", "p")), [{"auc": 1, "n_excluded": 1}])


def test_half_precision_is_read_and_a_type_that_cannot_be_is_named():
    frame = pd.DataFrame({"y": Y, "x": X}, dtype=np.float16)
    for arguments in [(frame, "y", "x"), (pl.from_pandas(frame), "y", "x"), (frame.y, frame.x.to_numpy())]:
        check(dicts(dl.auc(*arguments)), [{"auc": 26 / 36}])
    for wide in (frame.astype({"x": np.longdouble}), pl.from_pandas(frame).cast({"x": pl.Int128})):
        with pytest.raises(dl.LogitError, match=r"cannot read column x, of type \w+128. Cast it"):
            dl.auc(wide, "y", "x")


def test_a_category_of_numbers_is_a_number_as_a_label_or_group():
    frame = pd.DataFrame({"y": pd.Categorical(Y), "p": X, "g": pd.Categorical([5] * 12)})
    check(dicts(dl.auc(frame, "y", "p", by="g")), [{"g": 5, "auc": 26 / 36}])


@pytest.mark.parametrize(
    ("usual", "finer"), [(0, 0.4), (Decimal("0.0"), Decimal("0.00004")), (Decimal(0), 0.4), (0, "0.4")]
)
def test_a_rare_finer_value_in_an_object_column_is_not_rounded(usual, finer):
    scores = pd.Series([usual] * 5001 + [finer] + [usual] * 5000, dtype=object)
    frame = pd.DataFrame({"y": scores.index == 5001, "p": scores})
    assert dicts(dl.auc(frame, "y", "p"))[0]["auc"] == dicts(dl.auc(frame.y, frame.p))[0]["auc"] == 1


def test_columns_that_duckdb_cannot_read():
    frame = pd.DataFrame({"y": Y, "x": X, "span": pd.interval_range(0, 12), "sparse": pd.arrays.SparseArray(X)})
    frame = frame.assign(month=pd.period_range("2026-01", periods=2, freq="M").repeat(6), other=[object()] * 12)
    model = dl.regression(frame, "y", ["sparse"])
    assert dicts(model)[1]["estimate"] == dicts(dl.regression(frame, "y", ["x"]))[1]["estimate"] == SLOPE
    assert [row["month"] for row in dicts(dl.auc(frame, "y", "x", by="month"))] == ["2026-01", "2026-02"]
    assert dl.predictions(frame, model, ["sparse"]).columns == [*frame.columns, "probability"]
    assert len(dl.screen(frame, "y")) == 5


def test_digits_that_were_made_text_stay_a_category_unless_they_are_many():
    frame = pd.DataFrame({"y": Y * 5, "few": map(str, X * 5), "many": map(str, range(60))})
    assert [row["term"] for row in dicts(dl.regression(frame, "y", ["few"]))][1:] == ["few=1", "few=2", "few=3"]
    with pytest.raises(dl.LogitError, match="many is text, but holds 60 different whole numbers"):
        dl.regression(frame, "y", ["many"])
    assert len(dl.regression(frame, "y", ["many"], categorical=["many"])) == 61
    with pytest.raises(dl.LogitError, match="many is mostly numbers, but is text because of 'refused'"):
        dl.iv(frame.replace("7", "refused"), "y", "many")


def clean_table(random):
    age, rate = random.integers(18, 80, 80), random.normal(size=80).round(3)
    frame = pd.DataFrame(
        {
            "age": pd.Series(age, dtype="Int64").mask(random.random(80) < 0.1),
            "y": (random.random(80) < sigmoid(rate + (age - 50) / 30)).astype(int),
            "area": random.choice(["NA", "north, far", 'the "west"'], 80),
            "rate": pd.Series(rate).mask(random.random(80) < 0.1),
        }
    )
    return frame[list(random.permutation(frame.columns))]


def as_csv(frame, random):
    def pick(*options):
        return options[random.integers(len(options))]

    separator, marker, pad = pick(",", ";", "\t", "|"), pick("", "NA", ".", "n/a", "#N/A", " ", "NULL"), pick("", " ")
    always = pick(False, True)

    def cell(value):
        text = marker if pd.isna(value) else str(value)
        return '"' + text.replace('"', '""') + '"' if always or {separator, '"'} & set(text) else pad + text + pad

    text = [separator.join(map(cell, row)) for row in [map(pick(str, str.upper), frame), *frame.astype(object).values]]
    for _ in range(pick(0, 3)):
        text.insert(random.integers(1, len(text) + 1), pick("", "  ", separator * 3))
    ends = pick(["\n"], ["\r\n"], ["\n", "\r\n"])
    return pick("", "\ufeff") + "".join(line + pick(*ends) for line in text)


def as_frames(frame):
    table, text = pa.Table.from_pandas(frame, preserve_index=False), frame.astype(object).fillna("NA").astype(str)
    return [
        frame.astype({"age": float, "area": "category", "y": bool}),
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype(object).set_axis(range(100, 180)),
        frame.astype(object).fillna("n/a"),
        frame.astype("string"),
        text,
        pl.from_pandas(text),
        pl.from_arrow(table).cast({"age": pl.UInt8, "area": pl.Categorical}),
        pl.from_arrow(table).lazy(),
        pa.concat_tables([table[:7], table[7:]]),
        table.set_column(table.column_names.index("area"), "area", table["area"].dictionary_encode()),
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_usual_form_of_a_table_gives_its_screen_and_fit(con, save, capsys, seed):
    random, features = np.random.default_rng(seed), ["age", "rate", "area"]
    frame = clean_table(random)
    con.register("clean", pa.Table.from_pandas(frame))

    def in_sql(name):
        screen = rows(con, f"FROM logit_screen({name}, y, {features})")
        return screen, rows(con, f"FROM logit_regression({name}, y, {features}, categorical := ['area'])")

    def same(*found):
        for result, wanted, name in zip(found, in_sql("'clean'"), ["feature", "term"], strict=True):
            check([row | {name: row[name].lower()} for row in result], [r | {name: r[name].lower()} for r in wanted])

    path = save(as_csv(frame, random))
    for source in [path, *as_frames(frame)[seed % 6 :: 6]]:
        same(dicts(dl.screen(source, "y", features)), dicts(dl.regression(source, "y", features)))
    if seed % 3 == 0:
        report = Reader("command", con, capsys).report(path, "--features", ",".join(features))
        same(report["screen"], report["coefficients"])
    # In SQL, DuckDB's reader finds no separator but a comma between fields that all have quotes.
    if not re.match('\ufeff?"\\w+"[^,]', path.read_text(encoding="utf-8")):
        try:
            found = in_sql(literal(str(path)))
        except duckdb.Error as error:
            found = str(error)
        assert "a column of numbers was read as text" in found or same(*found) is None
