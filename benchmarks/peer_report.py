"""The command line's peer: a script that prints the headline metrics and deciles of a Parquet file of y and p.

It leaves out the DeLong interval, pair counts and best threshold, which our report also prints.
"""

import sys

import polars as pl
from rapidstats import metrics

if __name__ == "__main__":
    frame = pl.read_parquet(sys.argv[1])
    y, p = frame["y"], frame["p"]
    print(metrics.roc_auc(y, p))
    print(metrics.max_ks(y, p), metrics.average_precision(y, p), metrics.brier_loss(y, p))
    print(frame.group_by(pl.col("p").bin_quantiles(10, labels=False)).agg(pl.len(), pl.col("y").sum()).write_csv())
