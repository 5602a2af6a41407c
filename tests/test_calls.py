"""Calls that combine macros, or that meet the edges of a type."""

import math
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from harness import TABLE_MACROS, call, load, sample, with_model
from support import ROOT, check, column, dicts, one, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy
from duckdb_logit.macros import macros

LEVELS = "SELECT x, (i < x)::INTEGER AS y FROM range(1, 4) a(x), range(4) b(i)"


@pytest.fixture(params=[InNumPy, InDuckDB])
def helpers(request, registered, monkeypatch):
    """A connection for helpers, with each backend in front."""
    monkeypatch.setattr(calling, "LOCAL", list(dict.fromkeys([request.param, InDuckDB])))
    return registered


@pytest.mark.parametrize(
    "arguments",
    ["y, COLUMNS('m.')", "COLUMNS('[yw]$'), m1", "y, m1, by := COLUMNS('m.')", "y, m1, weight := COLUMNS('m.')"],
)
def test_several_columns_as_one_argument_are_an_error(con, arguments):
    put(con, y=[0, 1], w=[1, 1], m1=[0.2, 0.6], m2=[0.5, 0.4])
    for name in ("metrics", "ks", "iv", "confusion", "calibration"):
        with pytest.raises(duckdb.Error, match=f"logit_{name}: each argument must be one column .* logit_compare"):
            con.execute(f"FROM logit_{name}('t', {arguments})").fetchall()
    assert column(con, "FROM logit_compare('t', y, ['m1', 'm2'])", "auc") == [1, 0]
    assert one(con, "FROM logit_auc('t', y, COLUMNS('m1'), by := struct_pack(*COLUMNS('w')))")["auc"] == 1


#: A view of the table that reads a result from each family of private macros.
THROUGH = """
    CREATE TEMP VIEW t AS SELECT raw.* FROM raw, ({}) WHERE found > 0
"""
FED = {
    "counts": "logit_counts('raw', y, p)",
    "metrics": "logit_metrics('raw', y, p)",
    "woe": "logit_woe('raw', y, x)",
    "psi": "logit_psi('raw', 'raw', x)",
    "best_threshold": "logit_best_threshold('raw', y, p)",
    "screen": "logit_screen('raw', y, ['x'])",
    "regression": "logit_regression('raw', y, ['z'])",
    "predictions": "logit_predictions('raw', 'model', ['z', 'kind'], reference := {'kind': 'a'})",
}


@pytest.mark.parametrize("name", TABLE_MACROS)
@pytest.mark.slow
def test_every_macro_takes_a_view_over_others_as_its_table(con, name):
    load(con, *with_model(sample(1)))
    wanted = call(con, name)
    con.execute("ALTER TABLE t RENAME TO raw")
    others = [sql for other, sql in FED.items() if other != name]
    counts = " + ".join(f"(SELECT count(*) FROM {sql})" for sql in others[: 2 if name == "compare" else None])
    con.execute(THROUGH.format(f"SELECT {counts} AS found"))
    check(call(con, name), wanted)


@pytest.mark.slow
def test_results_serve_as_models_and_as_subquery_options(con):
    con.execute(f"CREATE TEMP TABLE t AS FROM '{ROOT / 'examples/churn.csv'}'")
    edges, best = (
        "(SELECT edges FROM logit_edges('t', p, bins := 4))",
        "(SELECT threshold FROM logit_best_threshold('t', churn, p))",
    )
    for sql, inner in [
        *((f"logit_{name}('t', churn, p, edges := @)", edges) for name in ("woe", "iv", "gains", "calibration")),
        ("logit_hosmer_lemeshow('t', churn, p, edges := @)", edges),
        *((f"logit_{name}('t', 't', p, edges := @)", edges) for name in ("psi", "psi_bins")),
        ("logit_thresholds('t', churn, p, thresholds := @)", edges),
        ("logit_auc('t', churn, p, by := struct_pack(b := logit_bin(p, @)))", edges),
        ("logit_confusion('t', churn, p, threshold := @)", best),
        (
            "logit_best_threshold('t', churn, p, fn_cost := @)",
            "(SELECT 1 / event_rate FROM logit_metrics('t', churn, p))",
        ),
        ("logit_auc_interval('t', churn, p, baseline := @)", "(SELECT auc FROM logit_auc('t', churn, challenger))"),
    ]:
        con.execute(f"SET VARIABLE known = {inner}")
        check(
            rows(con, "FROM " + sql.replace("@", inner)), rows(con, "FROM " + sql.replace("@", "getvariable('known')"))
        )
    features = "['tenure', 'plan'], categorical := ['plan']"
    con.execute(f"CREATE TEMP VIEW model AS FROM logit_regression('t', churn, {features})")
    wald = one(con, f"FROM logit_tests('t', churn, {features}) WHERE test = 'wald'")["chi2"]
    check(one(con, f"FROM logit_wald_test('t', churn, 'model', {features})"), {"chi2": wald}, rel=1e-7)


def test_helpers_feed_helpers(helpers):
    frame = pd.read_csv(ROOT / "examples/churn.csv")
    model = dl.regression(frame, "churn", ["tenure", "plan"], con=helpers)
    scored = dl.predictions(frame, model, ["tenure", "plan"], con=helpers)
    wanted = dicts(dl.auc(scored.df(), "churn", "probability"))
    check(dicts(dl.auc(scored, "churn", "probability")), wanted)
    check(dicts(dl.auc(dl.counts(scored, "churn", "probability"), "label", "score", weight="weight")), wanted)
    again = dl.predictions(scored.select("* RENAME (probability AS first)"), model, ["tenure", "plan"])
    assert again.filter("first <> probability").fetchall() == []


@pytest.mark.parametrize(
    ("kind", "code"), [("FLOAT", -999.9), ("FLOAT", 999999999), ("BIGINT", 9999999999999999), ("INTEGER", 7)]
)
def test_the_screen_matches_special_codes_in_each_columns_own_type(con, helpers, kind, code):
    table = f"SELECT hash(i) % 3 = 0 OR i % 50 = 7 AS y, if(i % 50 = 7, {code}, i)::{kind} AS x FROM range(500) r(i)"
    for connection in (con, helpers):
        connection.execute(f"CREATE OR REPLACE TEMP TABLE t AS {table}")
    wanted = {"iv": one(con, f"FROM logit_iv('t', y, x, special := [{code}])")["iv"], "n_bins": 11}
    check(one(con, f"FROM logit_screen('t', y, ['x'], special := [{code}])"), wanted)
    check(dicts(dl.screen("t", "y", special=[code], con=helpers)), [wanted])


def test_a_cut_in_a_list_meets_a_float_as_it_does_alone(con, helpers):
    for connection in (con, helpers):
        put(connection, y=[1, 0], p=np.float32([0.7, 0.1]))
    assert column(con, "FROM logit_thresholds('t', y, p, thresholds := [1 / 3, 0.7])", "tp") == [1, 1]
    assert column(con, "SELECT logit_bin(p, [1 / 3, 0.7]) AS bin FROM t", "bin") == [3, 1]
    cuts = [0.1 + 0.2, 0.7]
    assert [row["tp"] for row in dicts(dl.thresholds("t", "y", "p", thresholds=cuts, con=helpers))] == [1, 1]
    assert [row["bin"] for row in dicts(dl.woe("t", "y", "p", edges=cuts, con=helpers))] == [1, 3]
    assert [row["bin"] for row in dicts(dl.psi_bins("t", "t", "p", edges=cuts, con=helpers))] == [1, 3]


@pytest.mark.parametrize("weight", [1e160, 1e-170])
def test_weights_past_the_limits_are_an_error(con, helpers, weight):
    for connection in (con, helpers):
        put(connection, y=[1, 0], p=[0.7, 0.1], w=[weight] * 2)
    for sql in ("FROM logit_auc('t', y, p, weight := w)", "SELECT logit_auc(y, p, weight := w) FROM t"):
        with pytest.raises(duckdb.Error, match="must lie between 1e-60 and 1e60"):
            con.execute(sql).fetchall()
    with pytest.raises(duckdb.Error, match="must lie between 1e-60 and 1e60"):
        dl.auc("t", "y", "p", weight="w", con=helpers)


@pytest.mark.parametrize("scale", [1e59, 1e-59])
@pytest.mark.parametrize("name", ["metrics", "ks", "best_threshold", "iv", "screen", "regression", "auc_compare"])
def test_weights_at_the_limits_give_the_same_estimates(con, name, scale):
    d, model = with_model(sample(1))
    load(con, d.assign(w=d.w * 0.37, v=d.w * 0.37 * scale), model)
    kept = {"auc", "ks", "average_precision", "log_loss", "mcc", "threshold", "estimate", "difference"}
    kept |= {"iv"} if scale < 1 and name == "iv" else set()
    wanted = [{key: row[key] for key in kept & row.keys()} for row in call(con, name, weight="w")]
    found = call(con, name, weight="v")
    check(found, [{} for _ in found] if name == "screen" else wanted, rel=1e-7)


@pytest.mark.parametrize("large", [1e15, 1e30])
def test_a_large_weight_does_not_swallow_small_ones(con, helpers, large):
    for connection in (con, helpers):
        put(connection, y=[1, 0, 1, 0], p=[0.9, 0.6, 0.2, 0.1], w=[large, large, 5, 3])
    wanted = [{"fn": 5, "tn": 3, "npv": 3 / 8}]
    check(rows(con, "FROM logit_confusion('t', y, p, weight := w)"), wanted)
    check(rows(con, "FROM logit_thresholds('t', y, p, weight := w) WHERE threshold = 0.6"), wanted)
    check(dicts(dl.confusion("t", "y", "p", weight="w", con=helpers)), wanted)
    check(dicts(dl.thresholds("t", "y", "p", thresholds=[0.5], weight="w", con=helpers)), wanted)
    check(dicts(dl.best_threshold("t", "y", "p", weight="w", con=helpers)), [{"fn": 5, "cost": 5}])


def test_scores_finer_than_a_double(con, registered):
    for connection in (con, registered):
        connection.execute(
            "CREATE OR REPLACE TEMP TABLE t AS SELECT i AS y, ((1::HUGEINT << 70) + i)::BIGNUM AS p FROM range(2) r(i)"
        )
        assert one(connection, "SELECT logit_auc(y, p) AS a, logit_ks(y, p) AS b FROM t") == {"a": 1, "b": 1}
        assert one(connection, "FROM logit_screen('t', y, ['p'])")["n_bins"] == 2
    assert one(con, "FROM logit_auc('t', y, p)")["auc"] == dicts(dl.auc("t", "y", "p", con=registered))[0]["auc"] == 1


INSTANT = "TIMESTAMPTZ '2026-01-01 12:00:00+00' + to_days(x::INTEGER)"


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        ("x", "x::DOUBLE"),
        ("x::DECIMAL(5, 2)", "x"),
        ("-(x - 1)::DOUBLE", "(1 - x)::DOUBLE"),
        ("(x / 10)::FLOAT", "(x / 10)::DECIMAL(4, 3)"),
        (INSTANT, INSTANT),
    ],
)
def test_a_level_is_its_value(con, helpers, fitted, later):
    for connection in (con, helpers):
        connection.execute(f"CREATE OR REPLACE TEMP TABLE t AS SELECT y, {fitted} AS k FROM ({LEVELS})")
        connection.execute(f"CREATE OR REPLACE TEMP TABLE u AS SELECT y, x, {later} AS k FROM ({LEVELS})")
        model = "logit_regression('t', y, ['k'], categorical := ['k'])"
        connection.execute(f"SET TimeZone = 'UTC'; CREATE OR REPLACE TEMP TABLE model AS FROM {model}")
        connection.execute("SET TimeZone = 'Asia/Tokyo'")
    assert (
        one(con, "SELECT max(abs(probability - x / 4)) AS gap FROM logit_predictions('u', 'model', ['k'])")["gap"]
        < 1e-9
    )
    wanted = {"chi2": one(con, "FROM logit_effect_tests('t', y, ['k'], categorical := ['k'])")["chi2"]}
    check(one(con, "FROM logit_wald_test('u', y, 'model', ['k'], categorical := ['k'])"), wanted)
    check(dicts(dl.wald_test("u", "y", "model", ["k"], categorical=["k"], con=helpers)), [wanted])
    helpers.execute("RESET TimeZone")


def test_a_reference_level_is_its_value_but_text_is_its_text(con):
    con.execute(f"CREATE TEMP TABLE t AS SELECT y, x::DECIMAL(5, 2) AS k, ['1', '1.0', '01'][x] AS s FROM ({LEVELS})")
    for name, level, term in [("k", "2", "k=2.00"), ("s", "'1.0'", "s=1.0")]:
        model = f"logit_regression('t', y, ['{name}'], categorical := ['{name}'], reference := {{'{name}': {level}}})"
        con.execute(f"CREATE OR REPLACE TEMP TABLE model AS FROM {model}")
        assert column(con, "FROM model WHERE std_error IS NULL", "term") == [term]
        con.execute(f"DELETE FROM model WHERE term = '{term}'")
        scored = f"logit_predictions('t', 'model', ['{name}'], reference := {{'{name}': {level}}})"
        assert one(con, f"SELECT max(abs(probability - k / 4)) AS gap FROM {scored}")["gap"] < 1e-9


def test_a_date_as_a_feature_gets_advice_that_works(con, registered):
    for connection in (con, registered):
        connection.execute(
            f"CREATE OR REPLACE TEMP TABLE t AS SELECT y, DATE '2026-01-01' + x::INTEGER AS d FROM ({LEVELS})"
        )
    with pytest.raises(duckdb.Error, match="Make it a number of days"):
        dl.regression("t", "y", ["d"], con=registered)
    with pytest.raises(duckdb.Error, match="Make it a number of days") as raised:
        con.execute("FROM logit_regression('t', y, ['d'])").fetchall()
    advice = re.search(r"as in (.*)\.$", str(raised.value))[1]
    found = rows(con, f"WITH u AS (SELECT y, {advice} AS d FROM t) FROM logit_regression('u', y, ['d'])")
    check(found[1], {"estimate": math.log(3)})


def test_a_candidate_with_gaps_spoils_only_its_own_test(con, helpers):
    random = np.random.default_rng(0)
    z, whole, other = random.normal(size=(3, 300))
    y = random.random(300) < sigmoid(z + whole / 2)
    fitted = sm.GLM(y.astype(int), sm.add_constant(z), sm.families.Binomial()).fit(tol=1e-12)
    kinds = [None if value > 2 else "ab"[int(value > 0)] for value in other]
    for connection in (con, helpers):
        put(
            connection,
            y=y,
            z=z,
            p=fitted.predict(),
            gappy=np.where(other > 1.5, np.nan, other),
            whole=whole,
            kind=kinds,
        )
    candidates = ["gappy", "kind", "whole"]
    wanted = [{"chi2": None, "p_value": None, "n": 300}] * 2
    wanted.append({"chi2": float(np.squeeze(fitted.score_test(exog_extra=whole[:, None])[0])), "note": None, "n": 300})
    for found in (
        rows(con, f"FROM logit_score_test('t', y, p, ['z'], {candidates}, categorical := ['kind'])"),
        dicts(dl.score_test("t", "y", "p", ["z"], candidates, con=helpers)),
    ):
        check(found, wanted, rel=1e-7)
        assert [row["note"].split()[2] for row in found[:2]] == [str((other > 1.5).sum()), str((other > 2).sum())]


def test_binned_counts_keep_the_expected_events(con):
    random = np.random.default_rng(0)
    p, w = random.beta(1, 30, 20_000), random.integers(1, 4, 20_000)
    put(con, y=(y := random.random(20_000) < p), p=p, w=w)
    found = pd.DataFrame(rows(con, "FROM logit_counts('t', y, p, weight := w, binwidth := 0.01)"))
    bins = pd.DataFrame({"sum": p * w, "w": w, "events": w * y}).groupby(np.floor(p / 0.01)).sum()
    assert list(found.score.unique()) == pytest.approx(list(bins["sum"] / bins.w))
    assert list(found.weight[found.label == 1]) == list(bins.events[bins.events > 0])
    assert found.weight.sum() == w.sum()


def test_smoothing_ignores_the_scale_of_fractional_weights(con, helpers):
    for connection in (con, helpers):
        put(connection, y=[0] * 5 + [1, 1, 0, 0, 0] + [1, 1, 1, 0, 0], x=np.repeat(["a", "b", "c"], 5))
    wanted = {"iv": one(con, "FROM logit_iv('t', y, x)")["iv"], "n_smoothed": 1}
    for weight in ("1 / 15", "if(y = 1, 0.001, 2.5)"):
        check(one(con, f"FROM logit_iv('t', y, x, weight := {weight})"), wanted)
        check(one(con, f"FROM logit_screen('t', y, ['x'], weight := {weight})"), {"iv": wanted["iv"]})
        for x in ("x", "ascii(x)"):
            check(dicts(dl.iv("t", "y", x, weight=weight, con=helpers)), [wanted])
        check(dicts(dl.screen("t", "y", ["x"], weight=weight, con=helpers)), [{"iv": wanted["iv"]}])


def test_help_lists_every_public_macro_and_none_of_the_users():
    with duckdb.connect() as con:
        con.execute("CREATE MACRO logit_mine(raw_logit_score) AS raw_logit_score")
        dl.install(con)
        dl.register(con)
        found = rows(con, "FROM logit_help()")
        assert one(con, "SELECT logit_version() AS version") == {"version": dl.__version__}
    public = sorted((macro.name, macro.is_table) for macro in macros() if macro.is_public)
    assert sorted((row["name"], row["kind"] == "table") for row in found) == public
    assert all(
        (row["description"] and row["kind"] != "aggregate") or "Aggregate" in row["description"] for row in found
    )


@pytest.mark.parametrize("level", ["'shop ' || i", "i", "i::DECIMAL(6, 1)"])
def test_predictions_find_each_of_many_levels(con, level):
    name = "'shop ' || i" if "shop" in level else "i"
    con.execute(f"CREATE TEMP TABLE t AS SELECT i, {level} AS k FROM range(301) r(i)")
    terms = f"SELECT 'k=' || {name} AS term, i / 100 AS estimate FROM range(300) r(i)"
    con.execute(f"CREATE TEMP TABLE model AS {terms} UNION ALL SELECT 'intercept', 0")
    with pytest.raises(duckdb.Error, match=r"k has the level (shop )?300"):
        con.execute("FROM logit_predictions('t', 'model', ['k'])").fetchall()
    con.execute("DELETE FROM t WHERE i = 300")
    found = column(con, "FROM logit_predictions('t', 'model', ['k'])", "probability")
    assert found == pytest.approx(list(sigmoid(np.arange(300) / 100)))
