"""Files as people have them give the clean table's answer, or an error that names the cause."""

import gzip
import io
import json
import math
import re
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather
from support import LEVELS, SLOPE, check, dicts, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit.cli import main
from duckdb_logit.quoting import literal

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


def test_nan_in_a_file_is_missing_in_a_label_and_in_an_expression(con, save):
    path = save("y,p\n1,0.9\nNaN,0.1\n0,0.2\n0,nan\n")
    wanted = [{"n": 2, "auc": 1, "n_excluded": 2}]
    check(dicts(dl.auc(path, "y", "p > 0.5")), wanted)
    check(rows(con, f"FROM logit_auc({literal(str(path))}, y, p > 0.5)"), wanted)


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
