"""How other tools bin and apply bins. As in `peers`, each takes fetched Polars frames and returns one figure."""

import numpy as np
import optbinning
import polars as pl
from sklearn.linear_model import LogisticRegression


def process(names, **options):
    return optbinning.BinningProcess(names, binning_fit_params=dict.fromkeys(names, options), n_jobs=2)


def card(x, y, **options):
    estimator = LogisticRegression(solver="newton-cholesky")
    return optbinning.Scorecard(process(list(x.columns), **options), estimator).fit(x, y)


def _binning(d):
    fitted = process(d.columns[1:], prebinning_method="quantile").fit(d.drop("y").to_numpy(), d["y"].to_numpy())
    return fitted.summary().iv.sum()


def _slots(bins):
    """Each feature's ordinary bins, and an expression for the place of a value among them."""
    for (name,), own in bins.filter(pl.col("bin") > 0).partition_by("feature", as_dict=True).items():
        yield name, own, sum(((pl.col(name) >= edge).cast(pl.UInt8) for edge in own["lower"][1:]), pl.col("y") * 0)


def _recount(d, bins):
    counts = pl.collect_all(d.lazy().group_by(slot=slot).agg(pl.len(), pl.sum("y")) for _, _, slot in _slots(bins))
    return sum(np.square(t["len"].to_numpy().astype(float)).sum() for t in counts)


def _looked_up(d, bins, column):
    return d.select(pl.lit(own[column]).gather(slot).alias(name) for name, own, slot in _slots(bins))


BINNING = {"optbinning, quantile pre-bins": _binning}
RECOUNT = {"Polars": _recount}
TRANSFORM = {"Polars": lambda *d: _looked_up(*d, "woe").select((pl.col("x0") ** 2 + pl.col("x9") ** 2).sum()).item()}
POINTS = {"Polars": lambda *d: _looked_up(*d, "points").sum_horizontal().sum()}
