"""How other tools do each job. Each takes the fetched Polars frame, and returns a figure to check ours against."""

import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
from rapidstats import metrics as rapid
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

CUTS = [i / 100 for i in range(101)]


def complete(peers):
    """The same peers on the rows that have no NULL."""
    return {name: lambda d, peer=peer: peer(d.drop_nulls()) for name, peer in peers.items()}


def grouped(peers):
    """The sum of their figures over the groups in the last column."""
    return {
        name: lambda d, peer=peer: sum(map(peer, d.partition_by(d.columns[-1], include_key=False)))
        for name, peer in peers.items()
    }


def _rapid_auc(d):
    return rapid.roc_auc(d[:, 0], d[:, 1])


def _pds_auc(d):
    return d.select(pds.query_roc_auc(*d.columns[:2])).item()


AUC = {"rapidstats": _rapid_auc, "polars-ds": _pds_auc}
EVERY_AUC = AUC | {"scikit-learn": lambda d: sk.roc_auc_score(d[:, 0], d[:, 1])}
WEIGHTED_AUC = {"rapidstats": lambda d: rapid.roc_auc(d[:, 0], d[:, 1], d[:, 2])}
MANY_AUCS = {"polars-ds": lambda d: d.group_by(d.columns[2:]).agg(pds.query_roc_auc("y", "p"))["y"].fill_nan(0).sum()}
GROUPED_AUC = MANY_AUCS | {"rapidstats": lambda d: np.nansum(list(map(_rapid_auc, d.partition_by(d.columns[2:]))))}
YOUDEN = {"rapidstats": lambda d: rapid.max_ks(d[:, 0], d[:, 1])}
KS = {"polars-ds": lambda d: d.select(pds.ks_2samp(*d.columns, is_binary=True)).item()["statistic"]}
PRECISION = {"rapidstats": lambda d: rapid.average_precision(d["y"], d["p"])}
LOG_LOSS = {"polars-ds": lambda d: d.select(pds.query_log_loss("y", "p")).item()}
BRIER = {"rapidstats": lambda d: rapid.brier_loss(d["y"], d["p"])}
CONFUSION = {"rapidstats": lambda d: rapid.confusion_matrix(d["y"], d["p"] >= 0.5).tp}
CURVE = {"polars-ds": lambda d: d.select(pds.query_tpr_fpr("y", "p")).to_series().struct["tpr"].max()}
COUNTS = {"Polars": lambda d: d.group_by(d.columns).len().sort("rounded", "y")["len"].sum()}


def metrics(d):
    rapid.max_ks(d["y"], d["p"]), rapid.average_precision(d["y"], d["p"]), rapid.brier_loss(d["y"], d["p"])
    return _rapid_auc(d)


def sweep(d):
    return rapid.confusion_matrix_at_thresholds(d["y"], d["p"], CUTS, metrics=["tp"])["value"].sum()


def _log_likelihood(y, p):
    return np.log(np.where(y, p, 1 - p)).sum()


def lr_test(d):
    y, q, p = (column.to_numpy() for column in d)
    return 2 * (_log_likelihood(y, p) - _log_likelihood(y, q))


def mcfadden(d):
    y, p = (column.to_numpy() for column in d)
    return 1 + _log_likelihood(y, p) / (len(y) * stats.entropy([y.mean(), 1 - y.mean()]))


def _deciles(d, name, *sums):
    """Quantile bins, which can differ from ours by a row at each edge, and by more where values tie."""
    bins = pl.col(name).bin_quantiles(10, labels=False).alias("bin")
    return d.lazy().group_by(bins).agg(*sums, n=pl.len(), events=pl.col("y").sum())


def _iv(events, n):
    a, b = events / events.sum(), (n - events) / (n - events).sum()
    return ((a - b) * np.log(a / b)).sum()


def polars_iv(d):
    return sum(
        _iv(t["events"].to_numpy(), t["n"].to_numpy()) for t in pl.collect_all(_deciles(d, x) for x in d.columns[1:])
    )


def pandas_iv(d):
    frame = d.to_pandas()
    tables = (
        frame.y.groupby(pd.qcut(frame[x], 10, duplicates="drop", labels=False)).agg(["sum", "size"])
        for x in d.columns[1:]
    )
    return sum(_iv(t["sum"], t["size"]) for t in tables)


POLARS_IV = {"Polars bins": polars_iv}
IV = POLARS_IV | {"pandas qcut": pandas_iv}
GAINS = {"Polars bins": lambda d: _deciles(d, "p").collect().select(pl.col("events") / pl.col("n")).to_series().sum()}
EDGES = {"NumPy": lambda d: np.quantile(d["p"].to_numpy(), np.arange(1, 10) / 10).sum()}


def hosmer_lemeshow(d):
    t = _deciles(d, "p", pl.col("p").sum()).collect()
    return ((t["events"] - t["p"]) ** 2 / (t["p"] * (1 - t["p"] / t["n"]))).sum()


def _numpy_psi(old, new):
    edges = [-np.inf, *np.quantile(old["p"].to_numpy(), np.arange(1, 10) / 10), np.inf]
    a, b = (np.histogram(d["p"].to_numpy(), edges)[0] / len(d) for d in (old, new))
    return ((a - b) * np.log(a / b)).sum()


PSI = {"polars-ds": lambda old, new: pl.select(pds.psi(new["p"], old["p"], n_bins=10)).item(), "NumPy": _numpy_psi}


def delong(d):
    """The standard error, by midranks."""
    y = d["y"].to_numpy() == 1
    gaps = []
    for name in d.columns[1:]:
        ranks = d.select(pl.col(name).rank() - pl.col(name).rank().over("y")).to_series().to_numpy()
        gaps.append((ranks[y] / (~y).sum(), ranks[~y] / y.sum()))
    parts = gaps[0] if len(gaps) == 1 else [a - b for a, b in zip(*gaps, strict=True)]
    return np.sqrt(sum(part.var(ddof=1) / len(part) for part in parts))


def compare(d):
    delong(d)
    return min(metrics(d.select("y", p=name)) for name in d.columns[1:])


def grades(d):
    t = d.group_by("grade").agg(pl.len(), pl.col("y").sum(), pl.col("p").mean())
    return stats.beta.cdf(t["p"], t["y"] + 0.5, t["len"] - t["y"] + 0.5).sum()


def _design(d):
    levels = [name for name in ("a", "b") if name in d.columns]
    x = d.drop("y").to_dummies(levels).drop(f"{name}_0" for name in levels) if levels else d.drop("y")
    return x.to_numpy().astype(float, copy=False), d["y"].to_numpy()


def _newton(x, y, weight=None):
    return LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-8).fit(x, y, weight)


def _logit(d):
    x, y = _design(d)
    return sm.Logit(y, sm.add_constant(x)).fit(disp=False)


def _statsmodels_fit(d):
    model = _logit(d)
    return model.params[0] + 0 * model.bse[0]


def _sandwich_errors(d):
    """statsmodels scales each variance by another factor than G / (G - 1), which is undone."""
    x, y = _design(d.drop("account", strict=False))
    model, n = sm.Logit(y, sm.add_constant(x)), len(y)
    if "account" not in d.columns:
        return model.fit(disp=False, cov_type="HC0").bse.sum() * np.sqrt(n / (n - 1))
    found = model.fit(disp=False, cov_type="cluster", cov_kwds={"groups": d["account"].to_numpy()})
    return found.bse.sum() * np.sqrt((n - len(found.bse)) / (n - 1))


SANDWICH = {"statsmodels": _sandwich_errors}
SKLEARN_FIT = {"scikit-learn": lambda d: _newton(*_design(d)).intercept_[0]}
WEIGHTED_FIT = {"scikit-learn": lambda d: _newton(*_design(d.drop("w")), d["w"].to_numpy()).intercept_[0]}
STATSMODELS_FIT = {"statsmodels": _statsmodels_fit}
SLOPE = {"scikit-learn": lambda d: _newton(special.logit(d["p"].to_numpy())[:, None], d["y"].to_numpy()).coef_[0, 0]}
GLOBAL_TEST = {"statsmodels": lambda d: _logit(d).llr}
EFFECT_TESTS = {"statsmodels": lambda d: (_logit(d).tvalues[1:] ** 2).sum()}


def _moments(d, p):
    x = np.column_stack([np.ones(len(d)), d.select(pl.col("^x.*$")).to_numpy()])
    return x.T @ (d["y"].to_numpy() - p), (x.T * (p * (1 - p))) @ x


def predictions(d, model):
    beta = model["estimate"].to_numpy()
    return special.expit(beta[0] + d.select(pl.col("^x.*$")).to_numpy() @ beta[1:])


def score_test(d):
    gradient, information = _moments(d, d["probability"].to_numpy())
    return gradient @ np.linalg.solve(information, gradient)


def wald_test(d, model):
    beta, covariance = model["estimate"].to_numpy()[1:], np.linalg.inv(_moments(d, predictions(d, model))[1])
    return beta @ np.linalg.solve(covariance[1:, 1:], beta)


def _correlations(d):
    return np.corrcoef(d.drop("y").to_numpy(), rowvar=False)


def vif(d):
    return np.linalg.inv(_correlations(d)).trace()


CORRELATIONS = {"NumPy": lambda d: np.triu(_correlations(d), 1).sum()}
CUTOFFS = list(range(500, 701, 10))


def strategy(d):
    t = d.group_by("points").agg(pl.len(), pl.col("y").sum())
    return sum(t.filter(pl.col("points") >= cutoff).sum()["len"].item() for cutoff in CUTOFFS)
