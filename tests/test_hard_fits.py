"""Fits that strain the search: far values, very many features, and an interruption."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import after_ctrl_c, check, dicts, printed, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB
from duckdb_logit.backends.in_numpy import InNumPy


@pytest.fixture(params=["sql", "numpy", "duckdb"])
def fit(request, con, registered, monkeypatch):
    """Calls a model macro on some columns, or its helper on one backend."""

    def run(name, columns, features, by=None):
        if request.param == "sql":
            put(con, **columns)
            return rows(con, f"FROM logit_{name}('t', y, {features}, by := {by or 'NULL'})")
        monkeypatch.setattr(calling, "LOCAL", [InNumPy if request.param == "numpy" else InDuckDB])
        return dicts(getattr(dl, name)(pd.DataFrame(columns), "y", features, by=by, con=registered))

    return run


def exact_fit(x, y):
    """The intercept and slope by damped Newton steps in 60 digits, where no centring is needed."""
    with localcontext(prec=60, Emax=10**17, Emin=-(10**17)):
        points, a, b = [(Decimal(float(v)), int(label)) for v, label in zip(x, y, strict=True)], Decimal(0), Decimal(0)

        def log_likelihood(a, b):
            return -sum((1 + ((1 - 2 * label) * (a + b * v)).exp()).ln() for v, label in points)

        for _ in range(200):
            p = [(v, label, 1 / (1 + (-a - b * v).exp())) for v, label in points]
            g0, g1 = (sum((label - q) * (v if k else 1) for v, label, q in p) for k in (0, 1))
            h0, h1, h2 = (sum(q * (1 - q) * (v**k if k else 1) for v, _, q in p) for k in (0, 1, 2))
            da, db = (h2 * g0 - h1 * g1) / (h0 * h2 - h1 * h1), (h0 * g1 - h1 * g0) / (h0 * h2 - h1 * h1)
            if da * g0 + db * g1 < 1e-40:
                return [{"estimate": float(a), "converged": True}, {"estimate": float(b), "converged": True}]
            before = log_likelihood(a, b)
            while log_likelihood(a + da, b + db) < before:
                da, db = da / 2, db / 2
            a, b = a + da, b + db
    raise AssertionError("the oracle did not converge")


@pytest.mark.parametrize("far", [9999999, 1e10, 1e15])
def test_a_far_value_is_not_separation(fit, far):
    found = fit("regression", {"x": [1, 2, 3, 4, 5, 6, far], "y": [0, 0, 1, 0, 1, 1, 1]}, ["x"])
    check(found, [{"estimate": printed(b), "converged": True, "note": None} for b in ("-4.249097", "1.214028")])


@pytest.mark.parametrize("seed", range(6))
def test_heavy_tails(fit, seed):
    random = np.random.default_rng(seed)
    x = [np.exp(5 * random.normal(size=60)), random.standard_cauchy(60) ** 3][seed % 2]
    y = random.random(60) < sigmoid((x - 0.5).clip(-50, 50))
    # In some of the tables the farthest row is on the wrong side.
    y[np.argmax(abs(x))] ^= seed > 3
    check(fit("regression", {"x": x, "y": y}, ["x"]), exact_fit(x, y), rel=1e-6, abs=0)


@pytest.mark.parametrize("size", [2000, 150_000])
@pytest.mark.parametrize("coded", [["a"], ["a", "b"]])
@pytest.mark.slow
def test_a_code_in_a_hundredth_of_the_rows_is_not_redundancy(fit, size, coded):
    random = np.random.default_rng(size)
    d = pd.DataFrame({"a": random.normal(size=size), "b": random.normal(size=size)})
    d["y"] = (random.random(size) < sigmoid(d.a + d.b / 2)) * 1
    far = d.index % 100 == 0
    # Those rows are fitted perfectly, so the maximum is that of the others.
    model = sm.Logit(d.y[~far], sm.add_constant(d[["a", "b"]][~far])).fit(disp=False, tol=1e-12)
    d.loc[far, [*coded, "y"]] = [*[99999999] * len(coded), 1]
    wanted = [{"estimate": b, "std_error": e, "note": None} for b, e in zip(model.params, model.bse, strict=True)]
    check(fit("regression", d, ["a", "b"]), wanted, rel=1e-6)
    null = sm.Logit(d.y, np.ones(size)).fit(disp=False).llf
    check(fit("tests", d, ["a", "b"])[0], {"chi2": 2 * (model.llf - null), "df": 2}, rel=1e-7)


def test_a_far_row_on_the_wrong_side_that_the_sample_lacks(fit):
    random = np.random.default_rng(0)
    x = random.normal(size=150_000)
    y = random.random(len(x)) < sigmoid(x)
    x[77_777], y[77_777] = 1e9, False
    intercept, slope = fit("regression", {"x": x, "y": y}, ["x"])
    # At the maximum the gradient is zero.
    residuals = y - sigmoid(intercept["estimate"] + slope["estimate"] * x)
    assert slope["converged"]
    assert (abs(residuals.sum()) < 1e-6, abs(residuals @ x) < 1e-6 * abs(residuals * x).sum()) == (True, True)


@pytest.mark.slow
def test_the_widest_model(fit):
    random = np.random.default_rng(1)
    d = pd.DataFrame(random.normal(size=(2500, 249))).add_prefix("x")
    y = (random.random(len(d)) < sigmoid(d.x0)) * 1
    model = sm.Logit(y, sm.add_constant(d)).fit(disp=False, tol=1e-12)
    found = fit("regression", pd.concat([d, pd.DataFrame({"y": y, "g": 1})], axis=1), list(d), by="g")
    check(found, [{"estimate": b, "std_error": e} for b, e in zip(model.params, model.bse, strict=True)], rel=1e-7)


FITTING = """import duckdb_logit as dl, sys
con = dl.connect()
con.execute("CREATE TABLE t AS SELECT hash(i) % 3 = 0 AS y, sin(i) AS x, 'k' || i % 90 AS k FROM range(1500000) r(i)")
con.execute(f"SET memory_limit = '{sys.argv[1]}'")
try:
    print("fitting", flush=True)
    while True:
        dl.regression("t", "y", ["x", "k"], con=con)
except KeyboardInterrupt:
    print(con.sql("SELECT count(*) FROM t").fetchall()[0][0], flush=True)
"""


@pytest.mark.parametrize("memory_limit", ["4GB", "200MB"], ids=["numpy", "duckdb"])
@pytest.mark.parametrize("delay", [0.3, 0.9])
@pytest.mark.slow
def test_ctrl_c_stops_a_fit_and_leaves_the_connection_usable(memory_limit, delay):
    assert after_ctrl_c(FITTING, memory_limit, started="fitting\n", delay=delay, timeout=10) == "1500000\n"


def test_a_grouped_score_test_of_many_features_is_planned_at_all(con):
    random = np.random.default_rng(2)
    d = pd.DataFrame(random.normal(size=(900, 80))).add_prefix("x")
    y, x = random.integers(0, 2, len(d)), sm.add_constant(d.iloc[:, 1:])
    model = sm.Logit(y, x).fit(disp=False, tol=1e-12)
    put(con, **d, y=y, p=model.predict(), g=np.ones(len(d)))
    found = rows(con, f"FROM logit_score_test('t', y, p, {list(d)[1:]}, ['x0'], by := g)")
    check(found, [{"chi2": float(np.squeeze(model.score_test(exog_extra=d[["x0"]].to_numpy())[0]))}], rel=1e-7)
