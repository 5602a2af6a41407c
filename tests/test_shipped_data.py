"""Outside answers on the public data that scikit-learn and statsmodels ship, so that a fresh clone has them too."""

import engines
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import datasets, metrics
from support import check, printed, put, rows

import duckdb_logit as dl
from duckdb_logit.quoting import literal

pytestmark = pytest.mark.quick


@pytest.fixture(params=["sql", "helper", "remote"])
def ask(request, con, monkeypatch):
    """Gives a table macro's rows on a frame: in SQL, by its helper, or by the remote backend's SQL run on DuckDB."""

    def run(name, frame, *arguments, **options):
        if request.param == "helper":
            return getattr(dl, name)(frame, *arguments, **options).to_dicts()
        put(con, **frame)
        if request.param == "remote":
            return getattr(dl, name)("t", *arguments, con=engines.as_remote(con, monkeypatch), **options).to_dicts()
        listed = [value if isinstance(value, str) else literal(value) for value in arguments]
        listed += [f"{key} := {value if key == 'weight' else literal(value)}" for key, value in options.items()]
        return rows(con, f"FROM logit_{name}('t', {', '.join(listed)})")

    return run


def test_spector_and_mazzeo_give_greenes_figures(ask):
    """Greene, Econometric Analysis, the logit model of grade improvement."""
    d, features = sm.datasets.spector.load().data, ["GPA", "TUCE", "PSI"]
    published = [("-13.021", "4.931"), ("2.826", "1.263"), ("0.095", "0.142"), ("2.379", "1.065")]
    wanted = [{"estimate": printed(estimate), "std_error": printed(error)} for estimate, error in published]
    check(ask("regression", d, "GRADE", features), wanted)
    check(ask("tests", d, "GRADE", features)[0], {"chi2": printed("15.404"), "df": 3})


def test_breast_cancer_gives_optbinnings_information_value(ask):
    cancer = datasets.load_breast_cancer()
    d = pd.DataFrame({"y": cancer.target, "radius": cancer.data[:, 0]})
    found = ask("iv", d, "y", "radius", edges=[11.425, 12.33, 13.095, 13.705, 15.045, 16.925])
    check(found, [{"iv": printed("5.04392547")}])


def test_fairs_tied_scores_give_scikit_learns_metrics(ask):
    survey = sm.datasets.fair.load().data
    y = (survey.affairs > 0) * 1
    p = sm.Logit(y, sm.add_constant(survey[["rate_marriage", "yrs_married", "religious"]])).fit(disp=False).predict()
    d = pd.DataFrame({"y": y, "p": p})
    wanted = {
        "auc": metrics.roc_auc_score(y, p),
        "ks": stats.ks_2samp(p[y == 1], p[y == 0]).statistic,
        "average_precision": metrics.average_precision_score(y, p),
        "log_loss": metrics.log_loss(y, p),
        "brier": metrics.brier_score_loss(y, p),
    }
    check(ask("metrics", d, "y", "p"), [wanted])
    wanted = {"mcc": metrics.matthews_corrcoef(y, p >= 0.5), "f1": metrics.f1_score(y, p >= 0.5)}
    check(ask("confusion", d, "y", "p"), [wanted])


def test_star98s_counts_as_weights_give_statsmodels_binomial_fit(ask):
    districts, features = sm.datasets.star98.load().data, ["LOWINC", "PERASIAN", "PTRATIO"]
    counts = districts[["NABOVE", "NBELOW"]]
    fit = sm.GLM(counts, sm.add_constant(districts[features]), sm.families.Binomial()).fit(tol=1e-13)
    d = pd.concat(
        [districts[features].assign(y=y, pupils=counts[name]) for y, name in zip([1, 0], counts, strict=True)]
    )
    wanted = [{"estimate": b, "std_error": e} for b, e in np.column_stack([fit.params, fit.bse])]
    check(ask("regression", d, "y", features, weight="pupils", weight_type="frequency"), wanted, rel=1e-7)
