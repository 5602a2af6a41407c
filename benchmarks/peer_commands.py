"""The command line's peers, as scripts on a Parquet file: python peer_commands.py report|scorecard FILE

The report leaves out the DeLong interval, pair counts and best threshold, which ours also prints. The scorecard has
quantile pre-bins, which are the quicker, and selects no features.
"""

import sys

import polars as pl


def report(frame):
    from rapidstats import metrics

    y, p = frame["y"], frame["p"]
    print(metrics.roc_auc(y, p))
    print(metrics.max_ks(y, p), metrics.average_precision(y, p), metrics.brier_loss(y, p))
    print(frame.group_by(pl.col("p").bin_quantiles(10, labels=False)).agg(pl.len(), pl.col("y").sum()).write_csv())


def scorecard(frame):
    from scorecard_peers import card

    print(card(frame.drop("y").to_pandas(), frame["y"].to_numpy(), prebinning_method="quantile").table())


if __name__ == "__main__":
    {"report": report, "scorecard": scorecard}[sys.argv[1]](pl.read_parquet(sys.argv[2]))
