"""Fits and their tests."""

import math

import numpy as np
import pandas as pd
import statsmodels.api as sm

from .ranking import chi2_test


def fit(d, design, **options):
    model = sm.GLM(d.y, design.astype(float), family=sm.families.Binomial(), freq_weights=d.w, **options)
    return model.fit(method="newton", tol=1e-13)


def design(d):
    """The model of z and kind."""
    return pd.concat(
        [d[["z"]].assign(intercept=1)[["intercept", "z"]], pd.get_dummies(d.kind, "kind", "=", drop_first=True)], axis=1
    ).astype(float)


def regression(d):
    model = fit(d, design(d))
    ends = np.exp(model.conf_int())
    found = [
        {
            "term": term,
            "estimate": estimate,
            "std_error": model.bse[term],
            "z": model.tvalues[term],
            "wald_chi2": model.tvalues[term] ** 2,
            "p_value": model.pvalues[term],
            "odds_ratio": math.exp(estimate),
            "odds_ratio_lower": ends[0][term],
            "odds_ratio_upper": ends[1][term],
            "converged": True,
        }
        for term, estimate in model.params.items()
    ]
    return [*found[:2], {"term": f"kind={d.kind.min()}", "estimate": 0.0, "std_error": None}, *found[2:]]


def wald(model, terms):
    beta = model.params[terms]
    return chi2_test(beta @ np.linalg.solve(model.cov_params().loc[terms, terms], beta), len(terms))


def score(d, x, p, df):
    gradient = x.T @ (d.w * (d.y - p))
    return chi2_test(gradient @ np.linalg.solve((x.T * (d.w * p * (1 - p))) @ x, gradient), df)


def tests(d):
    x = design(d)
    full, null, df = fit(d, x), fit(d, x[["intercept"]]), x.shape[1] - 1
    return [
        {"test": "likelihood_ratio"} | chi2_test(2 * (full.llf - null.llf), df),
        {"test": "wald"} | wald(full, list(x.columns[1:])),
        {"test": "score"} | score(d, x, null.fittedvalues, df),
    ]


def effect_tests(d):
    model = fit(d, design(d))
    return [{"feature": "z"} | wald(model, ["z"]), {"feature": "kind"} | wald(model, list(model.params.index[2:]))]


def score_test(d):
    x = design(d)
    return [{"candidate": "kind"} | score(d, x, fit(d, x[["intercept", "z"]]).fittedvalues, x.shape[1] - 2)]


def wald_test(d):
    return {name: value for name, value in tests(d)[1].items() if name != "test"}
