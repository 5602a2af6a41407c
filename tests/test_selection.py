"""Stepwise selection, penalties, collinearity and other libraries' models."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import sample
from sklearn.linear_model import LinearRegression, LogisticRegression
from support import check, dicts, printed, rows, sigmoid

import duckdb_logit as dl
from duckdb_logit import calling
from duckdb_logit.backends.in_duckdb import InDuckDB

LBW = ["age", "lwt", "race", "smoke", "ptl", "ht", "ui"]


@pytest.fixture(params=["numpy", "duckdb"])
def backend(request, monkeypatch):
    if request.param == "duckdb":
        monkeypatch.setattr(calling, "LOCAL", [InDuckDB])


def proxied(size=1500):
    """`both` is the best single feature, and adds nothing to `a` and `b`."""
    random = np.random.default_rng(2)
    a, b, noise, other = random.normal(size=(4, size))
    d = pd.DataFrame({"a": a, "b": b, "both": a + b + 0.7 * noise, "noise": other, "w": random.integers(1, 4, size)})
    d["kind"] = random.choice(["u", "v", "w"], size)
    return d.assign(y=(random.random(size) < sigmoid(a + b + 0.8 * (d.kind == "v"))) * 1)


FEATURES = ["a", "b", "both", "noise", "kind"]


@pytest.mark.parametrize("weights", [{}, {"weight": "w", "weight_type": "sampling"}])
@pytest.mark.slow
def test_each_step_has_the_test_of_its_own_fit_and_a_proxy_leaves(backend, weights):
    d, before = proxied(), []
    found = dicts(dl.stepwise(d, "y", FEATURES, **weights))
    assert [step["action"] for step in found if step["feature"] == "both"] == ["enter", "remove"]
    assert sorted(found[-1]["selected"]) == ["a", "b", "kind"]
    for step in found:
        larger, test = (step["selected"], 2) if step["action"] == "enter" else (before, 1)
        wanted = dicts(dl.tests(d, "y", larger, restrict=[step["feature"]], **weights))[test]
        aic = None if weights else smf.logit("y ~ " + " + ".join(before := step["selected"]), d).fit(disp=False).aic
        check(step, {name: wanted[name] for name in ("chi2", "df", "p_value")} | {"aic": aic}, rel=1e-6)
        before = step["selected"]


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("direction", ["both", "backward"])
def test_a_criterion_ends_where_no_step_improves_it(direction, criterion):
    d = proxied(300)
    chosen = set(dicts(dl.stepwise(d, "y", FEATURES, direction, criterion))[-1]["selected"])

    def value(features):
        return getattr(smf.logit("y ~ " + " + ".join(sorted(features)), d).fit(disp=False), criterion)

    assert value(chosen) < min(value(chosen ^ {name}) for name in (FEATURES if direction == "both" else chosen))


def test_force_sign_groups_and_cycles():
    d = proxied().assign(minus=lambda f: -f.a, g=lambda f: f.index % 2, twice=lambda f: 2 * f.b)
    assert dicts(dl.stepwise(d, "y", ["a", "b"], force=["noise"]))[-1]["selected"][0] == "noise"
    assert dicts(dl.stepwise(d, "y", ["minus", "b"], sign="positive"))[-1]["selected"] == ["b"]
    check(dicts(dl.stepwise(d, "y", ["b", "twice"], "backward")), [{"feature": "twice", "note": "it is redundant"}])
    steps = dicts(dl.stepwise(d, "y", ["a", "noise"], entry=1, stay=0.001))
    assert [(step["action"], step["feature"]) for step in steps] == [
        ("enter", "a"),
        ("enter", "noise"),
        ("remove", "noise"),
    ]
    grouped = dicts(dl.stepwise(d, "y", FEATURES, by="g", weight="w", weight_type="frequency"))
    alone = dicts(dl.stepwise(d.loc[d.index.repeat(d.w * d.g)], "y", FEATURES))
    check([step for step in grouped if step["g"]], alone, rel=1e-6)
    assert "separation" in dicts(dl.stepwise(d.assign(leak=d.y), "y", ["a", "leak"]))[0]["note"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "up"}, "direction must be 'both', 'forward' or 'backward'"),
        ({"entry": 5}, "entry and stay must be p-values"),
        ({"weight": "w"}, "need weight_type"),
        ({"weight": "w", "weight_type": "sampling", "criterion": "aic"}, "do not hold under sampling"),
        ({"force": ["nosie"]}, "Did you mean 'noise'"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(dl.LogitError, match=message):
        dl.stepwise(proxied(50), "y", FEATURES, **options)


def test_remission_as_in_sas(reference):
    d = reference("remission")
    found = dicts(dl.stepwise(d, "remiss", entry=0.3, stay=0.35))
    wanted = {"li": "7.9311", "temp": "1.2591", "cell": "1.4701"}
    check(found, [{"action": "enter", "feature": name, "chi2": printed(chi2)} for name, chi2 in wanted.items()])
    slopes = dl.regression(d, "remiss", found[-1]["selected"]).df().estimate[1:]
    assert list(slopes) == pytest.approx([3.8671, -82.0737, 9.6521], rel=2e-4)


def test_birthwt_by_aic_as_in_mass(reference):
    d = reference("birthwt").assign(ptl=lambda f: f.ptl > 0, ftv=lambda f: f.ftv.clip(upper=2))
    first, second = dicts(dl.stepwise(d, "low", [*LBW, "ftv"], "backward", "aic", categorical=["race", "ftv"]))
    check(
        [first, second],
        [{"feature": "ftv", "aic": printed("214.8337")}, {"feature": "age", "aic": printed("213.8516")}],
    )
    assert first["aic"] - first["chi2"] + 2 * first["df"] == printed("217.4755")


def test_lbw_lasso_and_vif(con, reference, backend):
    d, white = reference("lbw"), {"reference": {"race": "white"}}
    found = dl.elastic_net(d, "low", LBW, 0.02, **white).df().query("term != 'race=white'").estimate
    wanted = [0.079015, -0.013583, -0.010146, 0.676578, 0.412479, 0.544588, 0.413958, 1.251735, 0.532438]
    assert list(found) == pytest.approx(wanted, abs=2e-6)
    kept = [
        np.count_nonzero(dl.elastic_net(d, "low", LBW, penalty, **white).df().estimate)
        for penalty in (0.090862, 0.090863)
    ]
    assert kept == [2, 1]
    wanted = "1.117711 1.239398 1.192679 1.343151 1.206424 1.123888 1.077288 1.087084"
    in_sql = rows(con, f"FROM logit_vif('lbw', {LBW}, categorical := ['race'], reference := {{'race': 'white'}})")
    for found in (in_sql, dicts(dl.vif(d, LBW, **white))):
        assert [row["vif"] for row in found] == list(map(printed, wanted.split()))


@pytest.mark.parametrize(
    ("size", "penalty", "l1_ratio"), [(400, 0.03, 1), (400, 0.1, 0.4), (400, 1, 0), (120_000, 0.01, 0.9)]
)
def test_the_elastic_net_meets_the_conditions_of_its_minimum(size, penalty, l1_ratio):
    d = proxied(size).assign(a=lambda f: 1000 * f.a + 1e6, same=3, twice=lambda f: 2 * f.b)
    features = [*FEATURES, "same", "twice"]
    model = dl.elastic_net(d, "y", features, penalty, l1_ratio, weight="w")
    beta, residual = model.df().set_index("term").estimate, d.y - dl.predictions(d, model, features).df().probability
    x = pd.get_dummies(d[FEATURES], prefix_sep="=", drop_first=True, dtype=float)
    spread = sm.stats.DescrStatsW(x, d.w)
    scaled = beta[x.columns] * spread.std
    pull = (d.w * residual) @ (x - spread.mean) / spread.std / d.w.sum() - penalty * (1 - l1_ratio) * scaled
    assert (np.average(residual, weights=d.w), beta["same"]) == (pytest.approx(0, abs=1e-6), 0)
    assert list(pull[scaled != 0]) == pytest.approx(list(penalty * l1_ratio * np.sign(scaled[scaled != 0])), abs=1e-6)
    assert (pull[scaled == 0].abs() <= penalty * l1_ratio + 1e-8).all()


def test_collinear_and_constant_features_have_no_finite_vif():
    d = sample(1).assign(total=lambda f: f.z + f.q, same=0.1)
    found = dicts(dl.vif(d, ["z", "q", "total", "w", "same"]))
    assert [row["vif"] for row in found] == [math.inf] * 3 + [
        pytest.approx(dl.vif(d, ["z", "q", "w"]).df().vif[2]),
        None,
    ]
    check(dicts(dl.correlations(d, ["z", "same"])), [{"correlation": None, "note": "same is constant"}])


def test_other_libraries_models_give_their_own_probabilities():
    d = proxied(300)
    x = d[["a", "b"]]
    for fitted, features, wanted in [
        (model := LogisticRegression().fit(x, d.y), None, model.predict_proba(x)[:, 1]),
        (model := LogisticRegression().fit(x.to_numpy(), d.y), ["a", "b"], model.predict_proba(x.to_numpy())[:, 1]),
        (model := sm.Logit(d.y, sm.add_constant(x)).fit(disp=False), None, model.predict()),
        (model := sm.GLM(d.y, x, family=sm.families.Binomial()).fit(), None, model.predict()),
    ]:
        assert list(dl.predictions(d, dl.model(fitted, features), ["a", "b"]).df().probability) == pytest.approx(wanted)
    model = smf.logit("y ~ a + kind + C(w, Treatment(2))", d).fit(disp=False)
    assert list(dl.predictions(d, dl.model(model), ["a", "kind", "w"]).df().probability) == pytest.approx(
        model.predict()
    )
    d["band"], d["month"] = pd.cut(d.b, 3), pd.Timestamp("2026-01-01") + pd.to_timedelta(31 * d.w, "D")
    model = smf.logit("y ~ band + C(month)", d).fit(disp=False)
    found = dl.predictions(d, dl.model(model), ["band", "month"]).df().probability
    assert list(found) == pytest.approx(model.predict())
    for coding in ("Sum", "Helmert", "Diff"):
        with pytest.raises(dl.LogitError, match="Fit w with Treatment coding"):
            dl.model(smf.logit(f"y ~ a + C(w, {coding})", d).fit(disp=False))
    probit = sm.GLM(d.y, x, family=sm.families.Binomial(sm.families.links.Probit())).fit()
    for other in (LinearRegression().fit(x, d.y), LogisticRegression(), probit, sm.Probit(d.y, x).fit(disp=False)):
        with pytest.raises(dl.LogitError, match="takes a fitted LogisticRegression"):
            dl.model(other)
