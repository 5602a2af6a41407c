"""Firth's fit and profile limits, against a general optimiser on the definitions."""

import math

import numpy as np
import oracles
import pandas as pd
import pytest
from harness import sample
from scipy import optimize, stats
from support import check, dicts

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB

FEATURES = ["z", "kind"]


@pytest.fixture(params=["numpy", "duckdb"], autouse=True)
def backend(request, monkeypatch):
    if request.param == "duckdb":
        monkeypatch.setattr(calling, "LOCAL", [InDuckDB])


def best(d, firth, held=None, value=0):
    """The highest log-likelihood and its coefficients, with perhaps one of them held."""
    x = oracles.design(d).to_numpy()

    def loss(free):
        log_odds = x @ (free if held is None else np.insert(free, held, value)) + d.get("offset", 0)
        variance = d.w / (2 + 2 * np.cosh(log_odds))
        penalty = np.linalg.slogdet((x.T * variance.to_numpy()) @ x)[1] / 2 if firth else 0
        return d.w @ (np.logaddexp(0, log_odds) - d.y * log_odds) - penalty

    found = optimize.minimize(loss, np.zeros(x.shape[1] - (held is not None)), method="BFGS", jac="3-point", tol=1e-8)
    return -found.fun, found.x


def separated():
    d = sample(3, 40)
    return d.assign(y=d.y | (d.kind == "c"), offset=d.q)


def estimated(found):
    return [row for row in dicts(found) if row["term"] != "kind=a"]


def test_firth_maximises_the_penalised_likelihood_under_separation():
    d = separated()
    found = estimated(dl.firth(d, "y", FEATURES, weight="w", weight_type="frequency", log_odds_offset="offset"))
    top, beta = best(d, True)
    check(found, [{"estimate": value, "converged": True, "note": None} for value in beta], abs=1e-5)
    for place, row in enumerate(found):
        assert row["p_value"] == pytest.approx(stats.chi2.sf(2 * (top - best(d, True, place)[0]), 1), rel=1e-5)
        for limit in (row["odds_ratio_lower"], row["odds_ratio_upper"]):
            assert 2 * (top - best(d, True, place, math.log(limit))[0]) == pytest.approx(3.841459, abs=1e-5)


@pytest.mark.slow
def test_profile_limits_are_roots_and_infinite_where_a_term_diverges():
    d = separated().drop(columns="offset").assign(w=1)
    found, (top, _) = estimated(dl.profile_intervals(d, "y", FEATURES, 0.9)), best(d, False)
    assert [row["term"] for row in found if math.isinf(row["upper"])] == ["kind=c"]
    for place, row in enumerate(found):
        for limit in filter(math.isfinite, (row["lower"], row["upper"])):
            assert 2 * (top - best(d, False, place, limit)[0]) == pytest.approx(2.705543, abs=1e-4)


@pytest.mark.parametrize("helper", [dl.firth, dl.profile_intervals])
@pytest.mark.slow
def test_groups_frequencies_redundant_terms_and_one_class(helper):
    d = sample(1).assign(twice=lambda f: 2 * f.z, g=lambda f: f.index % 3)
    d = d.assign(y=d.y * (d.g > 0))
    found = dicts(helper(d, "y", ["z", "twice"], by="g", weight="w", weight_type="frequency"))
    assert all(row["estimate"] is None and "no events" in row["note"] for row in found[:3])
    alone = dicts(helper(d.loc[d.index.repeat(d.w * (d.g == 2))], "y", ["z"]))
    check(found[6:8], [{name: value for name, value in row.items() if name != "note"} for row in alone], rel=1e-6)
    assert found[8]["estimate"] is None


@pytest.mark.parametrize("kind", [None, "sampling"])
def test_other_weights_give_no_likelihood_limits(kind):
    with pytest.raises(dl.LogitError, match="weight_type='frequency'"):
        dl.firth(sample(1), "y", ["z"], weight="w", weight_type=kind)
    for row in dicts(dl.profile_intervals(sample(1), "y", ["z"], weight="w", weight_type=kind)):
        assert (row["lower"], row["upper"], "sampling" in row["note"]) == (None, None, True)


def test_the_estimates_go_into_predictions():
    d = separated().drop(columns="offset").assign(w=1)
    scored = dl.predictions(d, dl.firth(d, "y", FEATURES), FEATURES).df()
    wanted = 1 / (1 + np.exp(-oracles.design(d) @ best(d, True)[1]))
    assert scored.probability.to_numpy() == pytest.approx(wanted.to_numpy(), abs=1e-5)


@pytest.mark.parametrize("backend", ["numpy"], indirect=True)
def test_limits_hold_their_coverage_with_few_events(backend):
    random = np.random.default_rng(0)
    z, g = random.normal(size=6000), np.arange(6000) // 60
    table = {"z": z, "g": g, "y": random.random(6000) < 1 / (1 + np.exp(2 - z))}
    found = dl.firth(pd.DataFrame(table), "y", ["z"], by="g").df().query("term == 'z'")
    assert 0.9 <= ((found.odds_ratio_lower < math.e) & (math.e < found.odds_ratio_upper)).mean() <= 0.99
