"""What is timed: every public macro, and the ranking macros again on awkward input."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import monitoring_peers as watching
import numpy as np
import peers
import polars as pl
import scorecard_peers as carding
from data import FEATURES, WATCHED, WIDE
from scipy import special


@dataclass
class Case:
    name: str
    #: A table macro less `logit_`, with `arguments` and `options`; or a whole query, in which case there is no helper.
    call: str
    arguments: tuple
    #: SQL over the result that gives one figure, to check against the peers'.
    figure: str
    #: The queries that fetch the peers' frames.
    fetch: str | list[str]
    peers: dict[str, Callable]
    options: dict = field(default_factory=dict)
    #: How far the figures may differ at 10M rows. Quantile bins are only near ours.
    tolerance: float = 1e-6
    #: The columns of the result to fetch.
    columns: str = "*"
    #: What holds the first table: 'table', 'pandas', 'polars' or 'csv'.
    source: str = "table"
    #: How many cores both sides may use, if not all.
    cores: int | None = None


def scored(name, call, figure, others, table="t", label="y", score="p", tolerance=1e-6, **options):
    extra = [options[key] for key in ("weight", "by") if key in options]
    columns = [label, score, *(column for item in extra for column in np.atleast_1d(item))]
    return Case(
        name,
        call,
        (table, label, score),
        figure,
        f"SELECT {', '.join(columns)} FROM {table}",
        others,
        options,
        tolerance,
    )


def auc(name, others=peers.AUC, **how):
    return scored(f"AUC, {name}", "auc", "sum(auc)", others, **how)


def paired(name, first, second):
    fetch, others = f"SELECT y, {first}, {second} FROM t", {"Polars ranks": peers.delong}
    return Case(name, "auc_compare", ("t", "y", first, second), "max(std_error)", fetch, others)


def query(name, select, others, fetch="SELECT y, p FROM t"):
    return Case(name, f"SELECT {select} AS v FROM t", (), "sum(v)", fetch, others)


def scalar(call, function):
    peer = {"SciPy": lambda d: function(d["p"].to_numpy()).sum()}
    return query(f"`logit_{call}`", f"sum(logit_{call})", peer, "SELECT p FROM t")


def modelled(name, call, figure, others, table="normal", features=FEATURES, tolerance=1e-6, **options):
    return Case(
        name,
        call,
        (table, "y", features),
        figure,
        f"SELECT y, {', '.join([*features, *filter(None, map(options.get, ['cluster', 'weight']))])} FROM {table}",
        others,
        options,
        tolerance,
    )


BINNED, INTERCEPT = 1e-3, "max(estimate) FILTER (term = 'intercept')"
BOTH = ["SELECT p FROM t", "SELECT p FROM later"]
WITH_MODEL = [f"SELECT y, {', '.join(FEATURES)} FROM normal", "FROM model"]
WITH_BINS, WITH_CARD = ([WITH_MODEL[0], f"FROM {table}"] for table in ("bins", "card"))
SAMPLING = {"weight": "w", "weight_type": "sampling"}
MOVES, MOVED = ("t", "grade", "regraded", list(range(10))), "SELECT grade, regraded FROM t"
CASES = [
    auc("distinct scores", peers.EVERY_AUC),
    scored("Association, distinct scores", "association", "max(c)", peers.AUC),
    auc("0.8% events", label="rare_y", score="rare_p"),
    auc("scores to 4 decimals", score="rounded"),
    auc("100 groups", peers.GROUPED_AUC, by="hundred"),
    auc("weighted", peers.WEIGHTED_AUC, weight="w"),
    auc("scores near 1e-9", score="tiny"),
    auc("FLOAT scores", score="single"),
    auc("integer scores", score="points"),
    auc("sorted input", table="sorted"),
    auc("first rows unlike the rest", table="unlike"),
    auc("one value in 90% of rows", score="mostly"),
    auc("groups of 100 rows", peers.MANY_AUCS, by="many"),
    auc("two-column `by`", peers.GROUPED_AUC, by=["region", "month"]),
    auc("Parquet file", table="parquet"),
    auc("view over a join", table="joined"),
    scored("KS", "ks", "max(ks)", peers.KS | peers.YOUDEN),
    scored("Best threshold", "best_threshold", "max(youden)", peers.YOUDEN),
    scored("Sweep of 101 thresholds", "thresholds", "sum(tp)", {"rapidstats": peers.sweep}, thresholds=peers.CUTS),
    scored("`logit_metrics`", "metrics", "max(auc)", {"rapidstats": peers.metrics}),
    scored("Average precision", "average_precision", "max(average_precision)", peers.PRECISION),
    scored("ROC, every point", "roc", "max(tpr)", peers.CURVE),
    scored("ROC, 200 points", "roc", "max(tpr)", peers.CURVE, points=200),
    scored("Counts, scores to 4 decimals", "counts", "sum(weight)", peers.COUNTS, score="rounded"),
    scored("Confusion matrix", "confusion", "max(tp)", peers.CONFUSION),
    scored("Likelihood", "likelihood", "max(log_loss)", peers.LOG_LOSS),
    Case(
        "Likelihood-ratio test",
        "lr_test",
        ("t", "y", "q", "p", 1),
        "max(chi2)",
        "SELECT y, q, p FROM t",
        {"NumPy": peers.lr_test},
    ),
    query("Aggregate `logit_auc`", "logit_auc(y, p)", peers.AUC),
    query("Aggregate `logit_gini`", "(1 + logit_gini(y, p)) / 2", peers.AUC),
    query("Aggregate `logit_ks`", "logit_ks(y, p)", peers.KS),
    query("Aggregate `logit_log_loss`", "logit_log_loss(y, p)", peers.LOG_LOSS),
    query("Aggregate `logit_log_likelihood`", "-logit_log_likelihood(y, p) / count(*)", peers.LOG_LOSS),
    query("Aggregate `logit_brier`", "logit_brier(y, p)", peers.BRIER),
    query("Aggregate `logit_mcfadden_r2`", "logit_mcfadden_r2(y, p)", {"NumPy": peers.mcfadden}),
    modelled("Screen, 10 normal columns", "screen", "sum(iv)", peers.IV, tolerance=BINNED),
    modelled("Screen, 10 heavy-tailed columns", "screen", "sum(iv)", peers.IV, "heavy", tolerance=BINNED),
    modelled("Screen, 10 zero-inflated columns", "screen", "sum(iv)", peers.IV, "zeros", tolerance=0.2),
    scored("Information value", "iv", "max(iv)", peers.IV, tolerance=BINNED),
    scored("Weight of evidence", "woe", "sum(iv)", peers.IV, tolerance=BINNED),
    scored("Gains", "gains", "sum(event_rate)", peers.GAINS, tolerance=BINNED),
    Case("Edges", "edges", ("t", "p"), "max(list_sum(edges))", "SELECT p FROM t", peers.EDGES, tolerance=BINNED),
    query(
        "`logit_bin`",
        "sum(logit_bin(p, [.1, .2, .3, .4, .5, .6, .7, .8, .9]))",
        {"NumPy": lambda d: (np.searchsorted(np.arange(1, 10) / 10, d["p"].to_numpy(), "right") + 1).sum()},
        "SELECT p FROM t",
    ),
    Case("PSI", "psi", ("t", "later", "p"), "max(psi)", BOTH, peers.PSI, tolerance=BINNED),
    Case("PSI by bin", "psi_bins", ("t", "later", "p"), "sum(psi)", BOTH, peers.PSI, tolerance=BINNED),
    scored("DeLong interval", "auc_interval", "max(std_error)", {"Polars ranks": peers.delong}),
    paired("DeLong paired test", "p", "q"),
    paired("DeLong paired test, two scorecards", "points", "floor(500 * q)"),
    Case(
        "Two scores side by side",
        "compare",
        ("t", "y", ["p", "q"]),
        "min(auc)",
        "SELECT y, p, q FROM t",
        {"rapidstats, Polars ranks": peers.compare},
    ),
    scored("Calibration table", "calibration", "sum(event_rate)", peers.GAINS, tolerance=BINNED),
    scored("Hosmer-Lemeshow", "hosmer_lemeshow", "max(chi2)", {"Polars bins": peers.hosmer_lemeshow}, tolerance=0.02),
    scored("Calibration test", "calibration_test", "max(slope)", peers.SLOPE),
    Case(
        "Grade test",
        "grade_test",
        ("t", "y", "p", "grade"),
        "sum(jeffreys_p)",
        "SELECT y, p, grade FROM t",
        {"Polars": peers.grades},
    ),
    modelled("Fit, 10 features", "regression", INTERCEPT, peers.SKLEARN_FIT),
    modelled("Fit, 10 features, with standard errors", "regression", INTERCEPT, peers.STATSMODELS_FIT),
    modelled("Fit, 10 features, robust errors", "regression", "sum(std_error)", peers.SANDWICH, robust=True),
    modelled("Fit, 10 features, clustered errors", "regression", "sum(std_error)", peers.SANDWICH, cluster="account"),
    modelled("Fit, 50 features", "regression", INTERCEPT, peers.SKLEARN_FIT, "wide", WIDE),
    modelled(
        "Fit, 10 features and two of 20 levels",
        "regression",
        INTERCEPT,
        peers.SKLEARN_FIT,
        features=[*FEATURES, "a", "b"],
        categorical=["a", "b"],
    ),
    modelled("Global tests", "tests", "max(chi2) FILTER (test = 'likelihood_ratio')", peers.GLOBAL_TEST),
    modelled("Effect tests", "effect_tests", "sum(chi2)", peers.EFFECT_TESTS),
    Case(
        "Score test",
        "score_test",
        ("predicted", "y", "probability", FEATURES[:-1], FEATURES[-1:]),
        "max(chi2)",
        "SELECT * EXCLUDE (a, b, account, w) FROM predicted",
        {"NumPy": peers.score_test},
    ),
    Case(
        "Wald test",
        "wald_test",
        ("normal", "y", "model", FEATURES),
        "max(chi2)",
        WITH_MODEL,
        {"NumPy": peers.wald_test},
    ),
    Case(
        "Predictions",
        "predictions",
        ("normal", "model", FEATURES),
        "sum(probability)",
        WITH_MODEL,
        {"NumPy": lambda *d: peers.predictions(*d).sum()},
        columns="probability",
    ),
    Case("VIF", "vif", ("normal", FEATURES), "sum(vif)", WITH_MODEL[0], {"NumPy": peers.vif}),
    Case("Correlations", "correlations", ("normal", FEATURES), "sum(correlation)", WITH_MODEL[0], peers.CORRELATIONS),
    modelled("Binning, 10 features", "binning", "sum(iv)", carding.BINNING, tolerance=0.03),
    Case(
        "Recount, 10 features", "recount", ("normal", "y", "bins", FEATURES), "sum(n ^ 2)", WITH_BINS, carding.RECOUNT
    ),
    Case(
        "WoE transform, 10 features",
        "woe_transform",
        ("normal", "bins", FEATURES),
        "sum(x0_woe ^ 2 + x9_woe ^ 2)",
        WITH_BINS,
        carding.TRANSFORM,
        columns="COLUMNS('_woe$')",
    ),
    Case(
        "Points, 10 features",
        "points",
        ("normal", "card", FEATURES),
        "sum(points)",
        WITH_CARD,
        carding.POINTS,
        columns="points",
    ),
    scored("Strategy", "strategy", "sum(approved)", {"Polars": peers.strategy}, score="points", cutoffs=peers.CUTOFFS),
    Case(
        "Swap set",
        "swap_set",
        ("t", "y", "p < 0.3", "q < 0.3"),
        "max(n)",
        "SELECT y, p < 0.3 AS was, q < 0.3 AS now FROM t",
        {"Polars": lambda d: d.group_by("was", "now").agg(pl.len(), pl.col("y").sum())["len"].max()},
    ),
    Case(
        "Drift, 20 features x 12 periods",
        "drift",
        ("developed", "year", WATCHED),
        "sum(psi)",
        ["SELECT * EXCLUDE (month) FROM developed", "FROM year"],
        watching.DRIFT,
        {"period": "month"},
        BINNED,
    ),
    scored("Top 1,000", "top", "max(precision)", {"Polars top_k": watching.top_count}, k=1000),
    scored("Top 0.1% to 10%", "top", "sum(precision)", {"Polars top_k": watching.top_shares}),
    scored("Partial AUC", "partial_auc", "max(standardized)", watching.PARTIAL_AUC, max_fpr=0.1),
    Case("Migration", "migration", MOVES, "sum(share ^ 2)", MOVED, {"Polars": watching.migration}),
    Case("Migration summary", "migration_summary", MOVES, "max(unchanged_rate)", MOVED, {"Polars": watching.kept}),
    Case("Concentration", "concentration", ("t", "grade"), "max(cv)", "SELECT grade FROM t", {"Polars": watching.cv}),
    scalar("chi2_sf(9 * p, 3)", lambda p: special.chdtrc(3, 9 * p)),
    scalar("normal_sf(p)", lambda p: special.ndtr(-p)),
    scalar("normal_quantile(p)", special.ndtri),
    scalar("beta_cdf(p, 3, 8)", lambda p: special.betainc(3, 8, p)),
    auc("negative scores", score="log_odds"),
    scored("KS, negative integer scores", "ks", "max(ks)", peers.KS | peers.YOUDEN, score="debits"),
    scored("Information value, negative scores", "iv", "max(iv)", peers.IV, score="log_odds", tolerance=BINNED),
    auc("a tenth NULL", peers.complete(peers.AUC), table="gappy"),
    scored("KS, a tenth NULL", "ks", "max(ks)", peers.complete(peers.KS), "gappy"),
    scored("Information value, a tenth NULL", "iv", "max(iv)", peers.POLARS_IV, "gappy", tolerance=BINNED),
    modelled("Fit, a tenth NULL", "regression", INTERCEPT, peers.complete(peers.SKLEARN_FIT), "holed"),
    auc("text groups", peers.GROUPED_AUC, by="region"),
    scored("KS, text groups", "ks", "sum(ks)", peers.grouped(peers.KS), by="region"),
    scored("Gains, text groups", "gains", "sum(event_rate)", peers.grouped(peers.GAINS), tolerance=BINNED, by="region"),
    scored("AUC interval, sampling weights", "auc_interval", "max(auc)", peers.WEIGHTED_AUC, "sampled", **SAMPLING),
    modelled("Fit, sampling weights", "regression", INTERCEPT, peers.WEIGHTED_FIT, **SAMPLING),
]
for _case in [
    auc("", table="narrow"),
    scored("Information value, ", "iv", "max(iv)", peers.POLARS_IV, "narrow", tolerance=BINNED),
    modelled("Fit, ", "regression", INTERCEPT, peers.SKLEARN_FIT),
]:
    CASES += [
        replace(_case, name=_case.name + "pandas frame", source="pandas"),
        replace(_case, name=_case.name + "Polars frame", source="polars"),
        replace(_case, name=_case.name + "CSV path", source="csv"),
        replace(_case, name=_case.name + "1 thread", cores=1),
    ]
