"""Applying stored bins: WoE, points, reasons, their files and the compiled query."""

import math
import subprocess
from bisect import bisect_right
from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from cards import BINNING, FEATURES, MODEL, NAME, applications, bin_of, card
from harness import SETTINGS
from support import BIN, ROOT, check, dicts, printed, rows

import duckdb_logit as dl
from duckdb_logit.building.saving import write_csv
from duckdb_logit.compiling.scoring import points_query
from duckdb_logit.compiling.texts import DIALECTS
from duckdb_logit.quoting import literal

TABLE = applications()


def amounts(bins, row, column, unseen):
    found = {}
    for feature in FEATURES:
        own = [one for one in bins if one["feature"] == feature]
        worst = max(one["woe"] for one in own) if column == "woe" else min(one["points"] for one in own)
        otherwise = {"neutral": 0 if column == "woe" else own[0]["neutral_points"], "worst": worst, "null": None}[
            unseen
        ]
        found[feature] = (bin_of(bins, feature, row[feature]) or {column: otherwise})[column]
    return found


def test_the_points_follow_the_formula():
    factor = 30 / math.log(2)
    offset, slopes = 700 - factor * math.log(20), dict(zip(FEATURES, MODEL.estimate[1:], strict=True))
    wanted = [offset / 5 - factor * (slopes[row.feature] * row.woe - 2 / 5) for row in BINNING.itertuples()]
    for decimals in (None, 1):
        found = dl.scorecard(BINNING, MODEL, points=700, odds=20, pdo=30, decimals=decimals).df().points
        assert list(found) == pytest.approx([round(value, decimals or 12) for value in wanted])


@pytest.mark.parametrize("unseen", ["neutral", "worst", "null"])
def test_woe_points_and_reasons_equal_the_oracle(unseen):
    bins, frame = dicts(card()), card().df()
    means = (frame.n * frame.points).groupby(frame.feature).sum() / frame.n.groupby(frame.feature).sum()
    with duckdb.connect() as con:
        dl.install(con)
        con.from_arrow(TABLE).create("t"), con.from_df(frame).create("card")
        con.execute("".join(f"SET {setting};" for setting in SETTINGS))
        arguments = f"'t', 'card', {literal(FEATURES[::-1])}, unseen := '{unseen}'"
        coded = rows(con, f"FROM logit_woe_transform({arguments}) ORDER BY id ASC")
        scored = rows(con, f"FROM logit_points({arguments}, reasons := 2) ORDER BY id ASC")
    assert list(scored[0]) == [*TABLE.column_names, "points", "probability", "reasons"]
    for row, with_woe, with_points in zip(TABLE.to_pylist(), coded, scored, strict=True):
        assert {x: with_woe[f"{x}_woe"] for x in FEATURES} == amounts(bins, row, "woe", unseen)
        parts, wanted = amounts(bins, row, "points", unseen), [None] * 3
        if None not in parts.values():
            low = sorted((x for x in FEATURES if parts[x] < means[x]), key=lambda x: parts[x] - means[x])
            points = sum(parts.values())
            wanted = [points, pytest.approx(1 / (1 + 50 * 2 ** ((points - 600) / 20))), low[:2]]
        assert list(with_points.values())[-3:] == wanted


@pytest.mark.parametrize(
    "codes", [[0], [-999], [-1, 99999], [0.1], [0, -999.9], [5e-324], [1e308], [1e-9, 1e12], [-1, math.inf]]
)
def test_special_codes_and_twins_are_found_at_any_scale(con, codes):
    edges = [-7e-20, 0.7, 123456.7, 700000.0] if len(codes) > 1 else [0.7]
    bins = [("x", -number, code, None) for number, code in enumerate(codes, 1)]
    bins += [("x", number, *ends) for number, ends in enumerate(pairwise([None, *edges, None]), 1)]
    bins = pd.DataFrame(bins, columns=["feature", "bin", "lower", "upper"]).eval("woe = bin")
    marks = [value for value in codes + edges if abs(value) < 1e6]
    twins = {float(np.float32(value)): value for value in marks if float(f"{value:.6g}") == value}
    values = [math.nextafter(value, way) for value in [*codes, *edges, *twins] for way in (-math.inf, value, math.inf)]
    frame = pd.DataFrame({"x": values})  # noqa: F841
    con.execute("CREATE OR REPLACE TEMP TABLE t AS FROM frame; CREATE OR REPLACE TEMP TABLE b AS FROM bins")
    for x, found in con.execute("FROM logit_woe_transform('t', 'b', ['x'])").fetchall():
        meant = twins.get(x, x)
        assert found == (-1 - codes.index(meant) if meant in codes else 1 + bisect_right(edges, meant)), x


def test_unrounded_points_give_the_models_probability():
    coded = dl.woe_transform(TABLE, BINNING, unseen="neutral").to_arrow_table()
    wanted = dl.predictions(coded, MODEL, list(MODEL.term[1:])).df().probability
    assert list(dl.points(TABLE, card(None), unseen="neutral").df().probability) == pytest.approx(list(wanted))


@pytest.mark.parametrize("unseen", ["neutral", "worst", "null"])
def test_a_saved_card_and_its_compiled_query_give_the_same_points(tmp_path, unseen):
    write_csv(card(2), path := tmp_path / "card [1].csv")
    assert not [line for line in path.read_text().splitlines() if line.lstrip('"').startswith("=")]
    wanted = dl.points(TABLE, card(2), unseen=unseen).select("id, points, probability").to_dicts()
    check(dl.points(TABLE, path, unseen=unseen).select("id, points, probability").to_dicts(), wanted)
    with duckdb.connect() as bare:
        bare.from_arrow(TABLE).create("my table")
        check(
            rows(bare, f"SELECT id, points, probability FROM ({points_query(path, 'duckdb', 'my table', unseen)})"),
            wanted,
        )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_compiled_query_parses_in_every_dialect(dialect):
    tree = sqlglot.parse_one(points_query(card(), dialect, "a.b", "null"), dialect)
    assert {"it's", "back\\slash\\"} <= {one.this for one in tree.find_all(sqlglot.exp.Literal)}


@pytest.mark.parametrize("words", [("Yes", "No"), ("TRUE", "False"), ("Y", "n"), (1, 0)])
def test_a_card_built_on_a_files_yes_and_no_scores_them_as_text(tmp_path, words):
    frame = pd.DataFrame({"y": [1, 1, 1, 0, 1, 0, 0, 0] * 50, "online": (["Yes"] * 4 + ["No"] * 4) * 50})
    frame.to_csv(path := tmp_path / "churn.csv", index=False)
    built, wanted = dl.build_scorecard(path, "y"), pytest.approx(([0.75] * 4 + [0.25] * 4) * 50, abs=0.01)
    later = frame.assign(online=frame.online.replace({"Yes": str(words[0]), "No": str(words[1])}))
    assert list(dl.points(later, built.card).df().probability) == wanted
    assert list(duckdb.sql(built.sql("duckdb", "later")).df().probability) == wanted
    check(dicts(dl.drift(path, later, binning=built.card)), [{"psi": 0, "n_bins": 2}])


def test_a_card_as_a_spreadsheet_saves_it(tmp_path):
    write_csv(card(), path := tmp_path / "card.csv")
    cells = pd.read_csv(path, dtype=str).sample(frac=1, random_state=0).rename(columns=str.upper)
    path.write_text(cells.to_csv(sep=";", index=False, lineterminator="\r\n") + ";" * 18 + "\r\n", "utf-8-sig")
    found, wanted = (dl.points(TABLE, one, unseen="worst").select("points").fetchall() for one in (path, card()))
    assert found == wanted


@pytest.mark.parametrize(
    ("line", "column", "text", "message"),
    [
        (1, "lower", "0.8", "wide, bin 2: there is a gap after bin 1, which ends at 0.7"),
        (1, "lower", "0.5", "wide, bin 2: it overlaps bin 1"),
        (0, "lower", "0", "wide, bin 1: there is a gap under 0"),
        (2, "upper", "99", "wide, bin 3: there is a gap from 99"),
        (1, "upper", "0.1", "wide, bin (2: lower, 0.7, must be under upper|3: there is a gap)"),
        (1, "upper", "1,8", "wide, bin 2: upper must be a number, but found '1,8'"),
        (2, "bin", "2", "wide, bin 2: the number is used twice"),
        (3, "lower", None, "wide, bin -1: a special bin must have its code"),
        (26, "levels", "[2, 3]", "grade, bin 2: the value 3 is listed twice"),
        (26, "levels", "2, 4", "grade, bin 2: levels must be a list in brackets"),
        (26, "levels", None, "grade, bin 2: it has no levels"),
        (26, "points", None, "grade, bin 2: points must be a finite number"),
        (26, "scale_pdo", "40", "grade, bin 2: its scale must be that of every other bin"),
    ],
)
def test_a_bad_edit_names_the_feature_and_the_bin(con, tmp_path, line, column, text, message):
    write_csv(card(), path := tmp_path / "card.csv")
    cells = pd.read_csv(path, dtype=str)
    cells.loc[line, column] = text
    cells.to_csv(path, index=False)
    con.register("t", TABLE)
    with pytest.raises(duckdb.Error, match=f"logit_points: feature {message}"):
        rows(con, f"FROM logit_points('t', '{path}', {literal(FEATURES)}, unseen := 'null')")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: dl.points(TABLE[:3], card(), FEATURES[1:]),
            "must have every feature of the scorecard, but lacks wide",
        ),
        (lambda: dl.woe_transform(TABLE, BINNING, ["id"]), "features that have bins, but found 'id'"),
        (lambda: dl.woe_transform(TABLE, BINNING, ["grade"]), "grade has no bin for '4.0'. Add one, or pass unseen"),
        (lambda: dl.woe_transform(TABLE, BINNING, ["order"]), "order has no bin for a missing value"),
        (lambda: dl.woe_transform(TABLE, BINNING, unseen="zero"), "unseen must be 'error'"),
        (lambda: dl.woe_transform(pd.DataFrame({"wide": ["a"]}), BINNING, ["wide"]), "wide has bins of numbers"),
        (lambda: dl.points(TABLE.append_column("Points", TABLE[0]), card()), "already has a column named Points"),
        (lambda: dl.points(TABLE, BINNING), "points must be a finite number, but found none"),
        (lambda: dl.scorecard(BINNING, MODEL.replace("wide_woe", "wide")), "<feature>_woe .* but found wide"),
        (lambda: dl.scorecard(BINNING, MODEL[1:]), "must have an intercept"),
        (lambda: dl.scorecard(MODEL, BINNING), "Check the order of the arguments|Referenced column"),
        (lambda: dl.scorecard(BINNING, MODEL, pdo=0), "pdo must be over 0"),
        (lambda: dl.swap_set(TABLE, "id > 3", "id", "true"), "old_approved must be 0, 1 or boolean, but found 2"),
    ],
)
def test_mistakes_name_their_cause(call, message):
    with pytest.raises((duckdb.Error, dl.LogitError), match=message):
        call().fetchall()


def test_a_recount_by_group_gives_what_has_no_bin_a_new_one(con):
    con.register("t", TABLE), con.register("bins", BINNING)
    found = rows(con, f"FROM logit_recount('t', id % 3 = 0, 'bins', [{literal(NAME)}], by := {{'odd': id % 2}})")
    d = TABLE.to_pandas().query("id % 2 == 1")
    assert [row["odd"] for row in found] == [0] * 5 + [1] * 5
    check(found[8], {"bin": 4, "levels": ["7", "IT'S"], "n": d[NAME].isin(["7", "IT'S"]).sum()})
    check(found[9], {"bin": 0, "n": d[NAME].isna().sum(), "events": (d.id[d[NAME].isna()] % 3 == 0).sum()})
    assert "the binning had no such bin" in found[8]["note"]


def test_default_cutoffs_are_about_twenty_round_ones(con):
    for low, high, step in [(412, 688, 10), (0.013, 0.97, 0.05), (-4200, 5100, 500)]:
        con.execute(f"CREATE OR REPLACE TEMP TABLE t AS FROM (VALUES (0, {low}), (1, {high})) v(y, p)")
        wanted = [round(step * i, 9) for i in range(math.floor(low / step), math.floor(high / step) + 1)]
        assert [row["cutoff"] for row in rows(con, "FROM logit_strategy('t', y, p)")] == wanted
        assert list(dl.strategy([0, 1], [low, high]).df().cutoff) == wanted


@pytest.mark.slow
def test_transform_points_and_strategy_work_in_a_bare_shell(tmp_path):
    built, source = dl.build_scorecard(ROOT / "examples/credit.csv", "bad"), literal(str(ROOT / "examples/credit.csv"))
    built.save(tmp_path / "card.csv")
    script = f"""
        CREATE VIEW scored AS FROM logit_points({source}, 'card.csv', {built.features});
        SELECT approved FROM logit_strategy('scored', bad, points, [560]);
        SELECT count(DISTINCT age_woe) FROM logit_woe_transform({source}, 'card.csv', ['age']);"""
    files = "".join(file.read_text() for file in sorted((ROOT / "sql").glob("*.sql")))
    done = subprocess.run(
        [BIN / "duckdb", "-bail", "-csv", "-noheader"],
        input=files + script,
        text=True,
        cwd=tmp_path,
        capture_output=True,
    )
    wanted = [built.apply(ROOT / "examples/credit.csv").filter("points >= 560"), built.card.filter("feature = 'age'")]
    assert (done.stdout.split(), done.stderr) == ([str(len(one)) for one in wanted], "")


def test_the_german_scorecard(reference):
    d, features = reference("german_credit"), ["status_of_existing_checking_account", "credit_history", "housing"]
    bins = dl.binning(d, "bad", features, groups={x: [[level] for level in sorted(set(d[x]))] for x in features})
    model = dl.regression(dl.woe_transform(d, bins), "bad", [f"{x}_woe" for x in features])
    assert list(model.df().estimate) == list(map(printed, ["-0.8492288", "0.9155954", "0.8099710", "0.6666973"]))
    scaled = dl.scorecard(bins, model, decimals=None)
    assert list(scaled.df().points[-3:]) == list(map(printed, ["161.4507", "174.2771", "162.7619"]))
    check(dicts(dl.points(d[:1], scaled)), [{"points": printed("510.8966"), "reasons": features[:1]}])


def test_a_binning_saved_by_pandas_keeps_its_levels(tmp_path):
    d = pd.read_csv(ROOT / "examples/credit.csv")
    bins = dl.binning(d, "bad", ["housing"], groups=[["own", "with parents", "rent"]])
    bins.df().to_csv(path := tmp_path / "bins.csv")
    check(dicts(dl.recount(d, "bad", path)), dicts(bins))
