"""Times the searches beside their peers, from a pandas frame, and checks that the answers agree.

python benchmarks/building.py [--only REGEX]
python benchmarks/building.py --quality FILE LABEL    # each numeric column's IV over optbinning's
python benchmarks/building.py --large                 # 10M x 50 under a memory limit of 1 GB
"""

import os

# Where these are set they hold NumPy to slow kernels, which would handicap the peers.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)

import argparse
import math
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain

import duckdb
import numpy as np
import optbinning
import pandas as pd
import toad
from data import sigmoid
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor
from measuring import header, measure, row
from scorecard_peers import card, process

import duckdb_logit as dl

#: The work, the peer's name, the peer and ours, which each give a figure, and how far apart those may be.
type Contest = tuple[str, str, Callable[[], float], Callable[[], float], float]
#: The rows of the largest frames. No frame has fewer than 1,000.
SIZES = (1_000, 100_000, 1_000_000)


def frame(size: int, width: int, signal: int) -> tuple[pd.DataFrame, list[str]]:
    """Normal features, of which the first `signal` have an effect. Every third is skewed."""
    random = np.random.default_rng(width)
    x = random.normal(size=(width, size))
    y = random.random(size) < sigmoid(np.linspace(0.6, 0.2, signal) @ x[:signal] - 2)
    x[::3] = np.exp(x[::3] / 2)
    names = [f"x{i}" for i in range(width)]
    return pd.DataFrame(dict(zip(names, x, strict=True)) | {"y": y * 1}), names


def of_scorecards(size: int) -> Iterator[Contest]:
    d, names = frame(size, 10, 10)

    def binned(**options: str) -> float:
        return process(names, **options).fit(d[names], d.y).summary().iv.sum()

    def ours() -> float:
        return dl.binning(d, "y").df().iv.sum()

    yield "Binning, 1M x 10", "optbinning", binned, ours, 0.03
    yield "Binning, 1M x 10", "optbinning, quantile pre-bins", lambda: binned(prebinning_method="quantile"), ours, 0.03
    yield (
        "Whole card, 1M x 10",
        "optbinning",
        lambda: -card(d[names], d.y).estimator_.coef_.sum(),
        lambda: dl.build_scorecard(d, "y").model.df().estimate[1:].sum(),
        0.01,
    )

    con, built = duckdb.connect(), dl.build_scorecard(d, "y")
    dl.install(con)
    con.from_df(d).create("once"), con.from_arrow(built.card.to_arrow_table()).create("card")
    con.execute("CREATE TABLE large AS SELECT once.* FROM once, range(10)")
    for rows, table in [("1M", "once"), ("10M", "large")]:
        queries = f"({built.sql('duckdb', table)})", f"logit_points('{table}', 'card', {list(built.features)})"
        compiled, macro = (
            lambda sql=sql: con.execute(f"SELECT sum(points) FROM {sql}").fetchall()[0][0] for sql in queries
        )
        yield f"`logit_points` in SQL, {rows} x 10", "the compiled query", compiled, macro, 1e-9


def of_fits(size: int) -> Iterator[Contest]:
    d, names = frame(max(size // 10, 1000), 20, 10)

    def by_toad() -> float:
        return toad.selection.stepwise(d, "y", estimator="lr", intercept=True).shape[1] - 1

    for criterion in ("p_value", "aic"):
        yield (
            f"Stepwise by `{criterion}`, 100k x 20",
            "toad, by AIC",
            by_toad,
            lambda by=criterion: len(dl.stepwise(d, "y", criterion=by).df().selected.iloc[-1]),
            0.5,
        )

    def firth() -> float:
        return FirthLogisticRegression().fit(d[names], d.y).conf_int(method="pl").sum()

    def ours() -> float:
        return np.log(dl.firth(d, "y", names).df()[["odds_ratio_lower", "odds_ratio_upper"]].to_numpy()).sum()

    yield "Firth's fit with profile limits, 100k x 20", "firthmodels", firth, ours, 1e-4
    yield (
        "Profile limits, 100k x 20",
        "firthmodels",
        firth,
        lambda: dl.profile_intervals(d, "y", names).df()[["lower", "upper"]].to_numpy().sum(),
        0.01,
    )
    large, _ = frame(size, 20, 10)
    lasso = GeneralizedLinearRegressor(family="binomial", alpha=0.005, l1_ratio=1, scale_predictors=True)
    yield (
        "Lasso, 1M x 20",
        "glum",
        lambda: lasso.fit(large[names], large.y).coef_.sum(),
        lambda: dl.elastic_net(large, "y", names, 0.005).df().estimate[1:].sum(),
        1e-3,
    )


def quality(path: str, label: str) -> None:
    """Under the same limits, and in the shape that optbinning chose."""
    d = pd.read_csv(path)
    header("Column", "optbinning's IV", "Ours over that")
    for name in d.select_dtypes("number").columns.drop(label):
        limits = {"min_bin_size": 0.05, "max_n_bins": 8, "min_bin_n_event": 5, "min_bin_n_nonevent": 5}
        table = optbinning.OptimalBinning(**limits).fit(d[name], d[label]).binning_table
        rates = table.build()["Event rate"].to_numpy()[: len(table.splits) + 1]
        moves = re.sub(r"(.)\1+", r"\1", "".join("u" if move > 0 else "d" for move in np.diff(rates)))
        shape = {"u": "ascending", "d": "descending", "ud": "peak", "du": "valley"}.get(moves, "auto")
        ours = dl.binning(d, label, [name], monotone=shape).df().iv.sum()
        row(name, f"{table.iv:.4f}", f"{ours / table.iv:.3f}" if table.iv > 1e-12 else "")


def large() -> None:
    columns = ", ".join(f"hash(50 * i + {i}) / 2 ^ 64 AS x{i}" for i in range(50))
    log_odds = " + ".join(f"{1.5 - 0.02 * i} * (x{i} - 0.5)" for i in range(25))
    with (
        tempfile.TemporaryDirectory() as folder,
        dl.connect(f"{folder}/t.duckdb", config={"memory_limit": "1GB"}) as con,
    ):
        con.execute(f"""CREATE TABLE t AS SELECT * EXCLUDE (i), random() < 1 / (1 + exp(2 - ({log_odds}))) AS y
            FROM (SELECT i, {columns} FROM range(10000000) AS r (i))""")
        started = time.monotonic()

        def progress(step: str) -> None:
            print(f"{time.monotonic() - started:.0f} s: {step}", flush=True)

        found = measure(lambda: dl.build_scorecard("t", "y", progress=progress, con=con), runs=1)
        print(f"{len(found.value.features)} features kept in {found.seconds:.0f} s and {found.memory:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the work whose name matches")
    parser.add_argument("--quality", nargs=2, metavar=("FILE", "LABEL"))
    parser.add_argument("--large", action="store_true")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.quality or args.large:
        return quality(*args.quality) if args.quality else large()
    ratios: dict[tuple[str, str], list[str]] = {}
    seconds = {}
    for size in SIZES:
        timed = cache(lambda peer: measure(peer, budget=1))
        for work, name, peer, ours, tolerance in chain(of_scorecards(size), of_fits(size)):
            if re.search(args.only, work):
                theirs, found = timed(peer), measure(ours)
                ratios.setdefault((work, name), []).append(f"{theirs.seconds / found.seconds:.1f}")
                seconds[work, name] = f"{theirs.seconds:.2f}, {found.seconds:.2f}"
                assert size < SIZES[-1] or math.isclose(theirs.value, found.value, rel_tol=tolerance), work
    header("Work", "Peer", "A thousandth of the rows", "A tenth", "All", "Peer, ours s")
    for key, found in ratios.items():
        row(*key, *found, seconds[key])


if __name__ == "__main__":
    main()
