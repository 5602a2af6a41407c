"""Runs every table macro on Parquet under a memory limit, and prints a Markdown table.

python benchmarks/limits.py [--rows 100000000] [--memory 1GB] [--only REGEX] [--helpers]
"""

import argparse
import re
import tempfile
import time

import duckdb
from measuring import header, row

import duckdb_logit as dl
from duckdb_logit.macros import macros
from duckdb_logit.quoting import literal

ON_SCORE = ("t", "y", "p")
CALLS = {
    **dict.fromkeys(("metrics", "association", "auc", "ks", "average_precision", "roc", "counts"), ON_SCORE),
    **dict.fromkeys(("confusion", "thresholds", "best_threshold", "likelihood", "woe", "iv", "gains"), ON_SCORE),
    **dict.fromkeys(("auc_interval", "calibration", "hosmer_lemeshow", "calibration_test"), ON_SCORE),
    **dict.fromkeys(("screen", "regression", "tests", "effect_tests"), ("t", "y", ["x", "q"])),
    **dict.fromkeys(("psi", "psi_bins"), ("t", "t", "p")),
    "lr_test": ("t", "y", "q", "p", 1),
    "edges": ("t", "p"),
    "auc_compare": ("t", "y", "p", "q"),
    "compare": ("t", "y", ["p", "q"]),
    "grade_test": ("t", "y", "p", "floor(10 * p)"),
    "score_test": ("t", "y", "p", ["x"], ["q"]),
    "wald_test": ("t", "y", "model", ["x"]),
    "predictions": ("t", "model", ["x"]),
    **dict.fromkeys(("vif", "correlations"), ("t", ["x", "q"])),
    "binning": ("t", "y", ["x", "q"]),
    "recount": ("t", "y", "card", ["x"]),
    **dict.fromkeys(("woe_transform", "points"), ("t", "card", ["x"])),
    **dict.fromkeys(("strategy", "top"), ON_SCORE),
    "partial_auc": (*ON_SCORE, 0.1),
    "drift": ("t", "t", ["x", "q"]),
    **dict.fromkeys(("migration", "migration_summary"), ("t", "floor(5 * p)", "floor(5 * q)", [0, 1, 2, 3, 4])),
    "concentration": ("t", "floor(10 * p)"),
    "swap_set": ("t", "y", "p < 0.3", "q < 0.3"),
}
#: A whole curve needs the most memory, and more with these.
SPLIT = {"by": "g", "weight": "q"}
WORK = {f"`logit_{name}`": (name, {}) for name in sorted(CALLS)}
WORK |= {f"`logit_{name}` with `by` and `weight`": (name, SPLIT) for name in ("roc", "thresholds")}
CARD = """WITH bins (feature, bin, lower, upper, n, woe) AS (VALUES ('x', 1, NULL, 0, 1, -1), ('x', 2, 0, NULL, 1, 1)),
    slopes (term, estimate) AS (VALUES ('intercept', -1), ('x_woe', 1)) FROM logit_scorecard('bins', 'slopes')"""
TABLE = """SELECT x, 1 / (1 + exp(1 - x)) AS p, hash(i, 2) / 2 ^ 64 AS q, hash(-i) / 2 ^ 64 < p AS y, i % 3 AS g
    FROM (SELECT i, 4 * (hash(i + 10 ^ 9) + 0e0) / 2 ^ 64 - 2 AS x FROM range(1, {size} + 1) AS r (i))"""


def relation(con: duckdb.DuckDBPyConnection, name: str, options: dict, helper: bool) -> duckdb.DuckDBPyRelation:
    if helper:
        return getattr(dl, name)(*CALLS[name], **options, con=con)
    arguments = [
        item if isinstance(item, str) and item not in ("t", "model", "card") else literal(item) for item in CALLS[name]
    ]
    arguments += [f"{option} := {value}" for option, value in options.items()]
    return con.sql(f"FROM logit_{name}({', '.join(arguments)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--only", default="")
    parser.add_argument("--helpers", action="store_true", help="call the Python helpers rather than the macros")
    args = parser.parse_args()
    assert {f"logit_{name}" for name in [*CALLS, "help", "scorecard"]} == {
        m.name for m in macros() if m.is_public and m.is_table
    }

    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"temp_directory": folder}) as con:
        dl.register(con)
        con.execute(f"CREATE TABLE card AS {CARD}")
        con.execute("SET enable_progress_bar = false")
        con.execute("CREATE TABLE model AS FROM (VALUES ('intercept', -1), ('x', 1)) AS m (term, estimate)")
        con.execute(f"COPY ({TABLE.format(size=args.rows)}) TO '{folder}/t.parquet'")
        con.execute(f"CREATE VIEW t AS FROM '{folder}/t.parquet'; SET memory_limit = {literal(args.memory)}")
        header("Macro", "Seconds")
        for title in filter(re.compile(args.only).search, WORK):
            started = time.perf_counter()
            try:
                # Every column of every row is read, and none is kept.
                relation(con, *WORK[title], args.helpers).aggregate("max(COLUMNS(*))").fetchall()
                outcome = f"{time.perf_counter() - started:.1f}"
            except duckdb.OutOfMemoryException:
                outcome = "out of memory"
            row(title, outcome)


if __name__ == "__main__":
    main()
