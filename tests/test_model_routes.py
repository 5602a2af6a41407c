"""The quicker ways to a fit: its stages on a large table, and the NumPy kernel."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from harness import agree
from support import check, dicts, put, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit.kernels import moments
from duckdb_logit.quoting import literal


@pytest.fixture
def stages(monkeypatch):
    """The stage of each pass that the kernel is asked for."""
    asked, real = [], moments.Design.moments
    monkeypatch.setattr(moments.Design, "moments", lambda *a: asked.append("sample" if a[-1] else "full") or real(*a))
    return asked


def table(size, width, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(size, width)) + 0.5 * random.normal(size=(size, 1))
    d = pd.DataFrame(x).add_prefix("x").assign(w=random.integers(1, 4, size))
    return d.assign(y=(random.random(size) < sigmoid(x @ random.normal(size=width) / width - 1)) * 1)


def by_statsmodels(d, features, weight=None):
    options = {"family": sm.families.Binomial(), "freq_weights": d[weight] if weight else None}
    model = sm.GLM(d.y, sm.add_constant(d[features].astype(float)), **options).fit(method="newton", tol=1e-12)
    return [{"estimate": b, "std_error": e, "converged": True} for b, e in zip(model.params, model.bse, strict=True)]


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_wide_table_is_fitted_in_two_stages(con, registered, stages, weight):
    d = table(110_000, 18).sort_values("y")
    features = list(d.columns[:18])
    wanted = by_statsmodels(d, features, weight)
    put(con, **d)
    in_sql = rows(
        con, f"FROM logit_regression('t', y, {features}, weight := {weight or 1}, weight_type := 'frequency')"
    )
    for found in (
        in_sql,
        dicts(dl.regression(d, "y", features, weight=weight, weight_type="frequency", con=registered)),
    ):
        check(found, wanted, rel=1e-7, abs=0)
    assert list(dict.fromkeys(stages)) == ["sample", "full"]
    assert stages.count("full") <= 4


@pytest.mark.slow
def test_a_wide_table_that_its_sample_misjudges(con, registered):
    d = table(110_000, 16, seed=1)
    d["rare"] = np.arange(len(d)) < 60
    d["skewed"] = np.exp(2 * d.x0)
    d["level"] = np.arange(len(d)) % 3
    features = [*d.columns[:16], "rare", "skewed"]
    check(dicts(dl.regression(d, "y", features, con=registered)), by_statsmodels(d, features), rel=1e-7, abs=0)
    put(con, **d)
    found = rows(con, f"FROM logit_regression('t', y, {[*features, 'level']}, categorical := ['level'])")
    wanted = by_statsmodels(d.assign(a=d.level == 1, b=d.level == 2), [*features, "a", "b"])
    check([row for row in found if row["term"] != "level=0"], wanted, rel=1e-7, abs=0)


AWKWARD = {
    "plain": lambda d: d,
    "missing values": lambda d: d.assign(x0=d.x0.where(d.x1 < 1), y=d.y.where(d.x2 < 1), w=d.w.where(d.x1 > -1, 0)),
    "fractional weights": lambda d: d.assign(w=d.w / 7),
    "a year and a balance": lambda d: d.assign(x0=(2020 + 2 * d.x0).astype(int), x1=1e9 * np.exp(d.x1)),
    "redundant": lambda d: d.assign(x2=d.x0 - d.x1),
    "constant": lambda d: d.assign(x1=0.1),
    "one class": lambda d: d.assign(y=0),
    "nothing usable": lambda d: d.assign(x0=np.nan),
    "no rows": lambda d: d[:0],
}


@pytest.mark.parametrize("change", AWKWARD)
def test_the_kernel_equals_the_sql(con, registered, change):
    d = AWKWARD[change](table(500, 3))
    put(con, **d)
    for name, more in [("regression", {}), ("tests", {"restrict": ["x0"]}), ("effect_tests", {})]:
        listed = "".join(f", {option} := {value}" for option, value in more.items())
        wanted = con.sql(f"FROM logit_{name}('t', y, ['x0', 'x1', 'x2'], weight := w{listed})")
        found = getattr(dl, name)(d, "y", ["x0", "x1", "x2"], weight="w", con=registered, **more)
        assert (found.columns, found.types) == (wanted.columns, wanted.types)
        check(dicts(found), dicts(wanted), rel=1e-7)


def test_the_kernel_tests_an_outside_model(con, registered, stages):
    d = table(500, 3)
    fitted = sm.Logit(d.y, sm.add_constant(d[["x0", "x1"]])).fit(disp=False, tol=1e-12)
    model = pd.DataFrame({"term": ["intercept", "x0", "x1"], "estimate": fitted.params.to_numpy()})
    [found] = dicts(dl.wald_test(d, "y", model, ["x0", "x1"], restrict=["x1"], con=registered))
    check(found, {"chi2": fitted.tvalues.x1**2}, rel=1e-7)
    [found] = dicts(dl.score_test(d.assign(p=fitted.predict()), "y", "p", ["x0", "x1"], ["x2"], con=registered))
    check(found, {"chi2": float(np.squeeze(fitted.score_test(exog_extra=d[["x2"]].to_numpy())[0]))}, rel=1e-7)
    assert stages == ["full", "full"]


@pytest.mark.parametrize("shape", ["smooth", "weighted", "rounded", "narrow", "far", "overconfident"])
def test_a_large_recalibration_is_found_on_condensed_rows_and_checked_on_all(registered, stages, shape):
    random = np.random.default_rng(5)
    z = random.normal(-2, 1.5, 120_000)
    d = pd.DataFrame({"y": (random.random(len(z)) < sigmoid(z)) * 1, "w": random.integers(1, 4, len(z))})
    shapes = {"rounded": z.round(), "narrow": z / 1e4, "far": np.append(z[1:], -600), "overconfident": 3 * z}
    d["z"], weight = shapes.get(shape, z), "w" if shape == "weighted" else None
    options = {"weight": weight, "weight_type": weight and "frequency", "con": registered}
    [found] = dicts(dl.calibration_test(d.assign(p=sigmoid(d.z)), "y", "p", **options))
    offset = sm.GLM(d.y, np.ones(len(d)), sm.families.Binomial(), d.z, freq_weights=d.get(weight)).fit(tol=1e-12)
    wanted = {"slope": by_statsmodels(d, ["z"], weight)[1]["estimate"], "intercept": offset.params.iloc[0]}
    check(found, wanted, rel=1e-8)
    assert stages.count("full") <= (4 if shape == "far" else 2)


@pytest.mark.parametrize("score", ["0.3", "if(y, 0.6, 0.2)", "(y::INT + i / 130000) / 2.01 + 1e-4"])
def test_a_large_recalibration_with_no_maximum_says_so_as_in_sql(registered, monkeypatch, score):
    table = registered.sql(f"SELECT i % 3 = 0 AS y, ({score})::DOUBLE AS p FROM range(130000) AS r (i)")
    agree(monkeypatch, dl.calibration_test, table, "y", "p", con=registered)


def test_a_fit_is_a_relation_like_any_other():
    d = table(500, 2)
    with dl.connect() as con:
        model = dl.regression(d, "y", ["x0", "x1"], con=con)
        model.create_view("model")
        for given in (model, "model"):
            found = dl.predictions(d, given, ["x0", "x1"], con=con if isinstance(given, str) else None)
            check(dicts(found.aggregate("sum(probability) AS expected")), [{"expected": float(d.y.sum())}])


def test_odd_names_survive_the_kernels(con, registered):
    names = ["NULL", 'it\'s, "a" [b] \\', " {0} "]
    d = table(200, 3).rename(columns=dict(zip(["x0", "x1", "x2"], names, strict=True)))
    put(con, **d)
    for name in ("regression", "screen"):
        wanted = con.sql(f"FROM logit_{name}('t', y, {literal(names)})")
        check(dicts(getattr(dl, name)(d, "y", names, con=registered)), dicts(wanted))


def test_the_kernel_names_separation_and_bad_input(registered, stages):
    d = table(500, 2)
    note = dicts(dl.regression(d.assign(x1=d.y), "y", ["x0", "x1"], con=registered))[0]["note"]
    assert (note.partition(".")[0], bool(stages)) == ("separation: no finite estimate exists for x1", True)
    with pytest.raises(duckdb.Error, match="logit_regression: feature x1 must be finite"):
        dl.regression(d.assign(x1=np.inf), "y", ["x0", "x1"], con=registered)
    with pytest.raises(duckdb.Error, match="logit_tests: label must be 0, 1 or boolean, but found 2"):
        dl.tests(d.assign(y=2), "y", ["x0", "x1"], con=registered)


@pytest.mark.slow
def test_a_table_too_large_for_memory_is_fitted_in_sql(stages):
    d = table(700_000, 3)
    with dl.connect(config={"memory_limit": "80MB", "threads": 2}) as small:
        found = dicts(dl.regression(d, "y", ["x0", "x1", "x2"], con=small))
    assert stages == []
    check(found, by_statsmodels(d, ["x0", "x1", "x2"]), rel=1e-7)


@pytest.mark.slow
def test_fits_on_eight_threads_keep_their_own_rows(registered):
    def fit(seed):
        with registered.cursor() as cursor:
            return dicts(dl.regression(table(2000, 2, seed), "y", ["x0", "x1"], con=cursor))

    with ThreadPoolExecutor(8) as pool:
        for seed, found in enumerate(pool.map(fit, range(8))):
            check(found, by_statsmodels(table(2000, 2, seed), ["x0", "x1"]), rel=1e-7)
