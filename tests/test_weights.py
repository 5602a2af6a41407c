"""What the type of a weight does to every macro, on every backend; and sandwich errors."""

import duckdb
import numpy as np
import pandas as pd
import pytest
import simulation
from harness import TYPED, WAYS, call, expected, load, same, sample, with_model
from support import check, one

#: The columns that depend on the sample's size.
INFERENCE = {
    *("std_error", "z", "wald_chi2", "p_value", "log10_p", "odds_ratio_lower", "odds_ratio_upper", "chi2", "iv_excess"),
    *("lr_chi2", "aic", "bic", "rate_lower", "rate_upper", "spiegelhalter_z", "jeffreys_p", "binomial_p"),
    *("precision_lower", "precision_upper", "recall_lower", "recall_upper"),
    *("p_value_fitted", "p_value_holdout", "log10_p_fitted", "log10_p_holdout", "chi2_holdout", "df_holdout"),
}
#: The columns that grow with the weights.
COUNTS = {"k", "n", "events", "non_events", "expected", "n_reference", "n_current"}
COUNTS |= {"log_likelihood", "null_log_likelihood", "deviance"}
NO_TESTS = ("woe", "iv", "psi_bins", "migration_summary")
FITS = ("regression", "tests", "effect_tests", "wald_test")


def every_way_of(names):
    return pytest.mark.parametrize(("name", "way"), [pair for pair in WAYS if pair[0] in names], indirect=["way"])


def inferred(name, row):
    return {*INFERENCE, *["lower", "upper"] * name.startswith("auc")} & row.keys()


@pytest.mark.slow
def test_every_macro_with_inference_takes_a_type(con):
    load(con, *with_model(sample(1)))
    assert {name for name, _ in WAYS if inferred(name, call(con, name)[0])} == {*TYPED, "concentration"} - {*NO_TESTS}


@every_way_of({*TYPED} - {"likelihood", "lr_test"})
def test_sampling_equals_the_oracle_by_group(way, name):
    parts = [sample(seed, 150) for seed in (3, 4)]
    parts = [with_model(d.assign(w=d.w * (7 - 6 * d.y) * (1 + d.q * (d.g - 3)), sampling=True)) for d in parts]
    load(way.con, *map(pd.concat, zip(*parts, strict=True)))
    wanted = [{"g": d.g[0]} | row for d, _ in parts for row in expected(name, d)]
    same(way.with_no_fallback()(name, by="g", weight="w", weight_type="sampling"), wanted)


@every_way_of(TYPED)
@pytest.mark.parametrize("scale", [1e-4, 1000])
def test_sampling_ignores_the_scale_of_the_weights(way, name, scale):
    d, model = with_model(sample(1).assign(w=lambda f: f.w + f.q))
    load(way.con, d, model)
    wanted = way(name, weight="w", weight_type="sampling")
    load(way.con, d.assign(w=d.w * scale), model)
    found = way.with_no_fallback()(name, weight="w", weight_type="sampling")
    same(found, [{column: row[column] for column in row.keys() - COUNTS} for row in wanted])


@every_way_of({*TYPED} - {*NO_TESTS})
def test_a_weight_without_a_type_gives_estimates_and_no_inference(way, name):
    load(way.con, *with_model(sample(1)))
    key = "feature" if name == "screen" else "n"
    found, full = (
        sorted(way.with_no_fallback()(name, weight="w", weight_type=kind), key=lambda row: row[key])
        for kind in (None, "frequency")
    )
    same(found, [{k: None if k in inferred(name, row) else v for k, v in row.items() if k != "note"} for row in full])
    assert all("'frequency'" in row["note"] and "'sampling'" in row["note"] for row in found)


@every_way_of(["likelihood", "lr_test"])
def test_sampling_gives_no_likelihood_ratio(way, name):
    load(way.con, *with_model(sample(1)))
    [row] = way(name, weight="w", weight_type="SAMPLING")
    assert {row[column] for column in inferred(name, row)} == {None}
    assert "do not hold under sampling" in row["note"]


@every_way_of(TYPED)
def test_an_unknown_type_is_an_error(way, name):
    load(way.con, *with_model(sample(1)))
    with pytest.raises(duckdb.Error, match=f"logit_{name}: weight_type must be .*pweight"):
        way(name, weight="w", weight_type="pweight")


@every_way_of(FITS)
@pytest.mark.parametrize("how", ["robust", "cluster", "offset"])
def test_sandwiches_and_offsets_equal_the_oracle(way, name, how):
    d = sample(5, 200)
    column, options = {
        "robust": (True, {"robust": True}),
        "cluster": ((d.index % 40).astype(str), {"cluster": "cluster"}),
        "offset": (d.q - 2, {"log_odds_offset": "offset"}),
    }[how]
    d, model = with_model(d.assign(**{how: column}))
    load(way.con, d, model)
    same(way.with_no_fallback()(name, weight="w", **options), expected(name, d))
    same(way(name, by="g", weight="w", **options), [{"g": 5} | row for row in expected(name, d)])


@every_way_of(["regression"])
def test_rows_without_a_cluster_are_left_out_and_few_clusters_get_a_note(way, name):
    d = sample(5, 200).assign(w=1, cluster=lambda f: np.where(f.index < 7, np.nan, f.index % 9))
    load(way.con, *with_model(d))
    found = way(name, cluster="cluster")
    same(found, expected(name, d[7:]))
    check(found[0], {"n_excluded": 7, "note": "robust errors are unreliable on 9 cluster(s) or row(s)"})


def test_the_screen_orders_by_iv_without_a_type(con):
    load(con, *with_model(sample(1)))
    values = [row["iv"] for row in call(con, "screen", weight="w", weight_type=None)]
    assert values == sorted(values, reverse=True)


def test_a_weight_of_1_needs_no_type(con):
    load(con, *with_model(sample(1)))
    assert one(con, "FROM logit_auc_interval('t', y, p, weight := 1)")["std_error"] > 0


@pytest.mark.parametrize("design", simulation.DESIGNS)
@pytest.mark.slow
def test_false_alarms_and_coverage_hold_in_a_quick_simulation(design):
    """The limits allow for the error of 100 samples. Without their type, these weights fail most lines."""
    alarms, coverage = simulation.rates(design, 100, rows=6000)
    assert {name: rate for name, rate in alarms.items() if not rate <= 0.14} == {}
    assert {name: rate for name, rate in coverage.items() if not rate >= 0.87} == {}
    assert 0.025 <= np.mean(list(alarms.values())) <= 0.08


@pytest.mark.slow
def test_few_events_keep_their_coverage_and_false_alarm_rate():
    assert simulation.few_events_coverage(2000) >= 0.89
    assert simulation.rare_events_alarms(1000) <= 0.02
