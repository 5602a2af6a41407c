"""Counts the rows that come back from Spark and PostgreSQL, and times our AUC beside Spark's own exact one.

python benchmarks/remote.py [--rows 1000000 10000000]
"""

import argparse
import math
import re
import sys
from pathlib import Path

from measuring import header, measure, row
from pyspark.ml.evaluation import BinaryClassificationEvaluator

import duckdb_logit as dl
from duckdb_logit.backends.remote.engines import PostgresTable, SparkTable

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import engines

fetched: list[int] = []
plans: list[str] = []


def watch() -> None:
    """Records the size of every result, and every Spark plan."""
    for kind in (PostgresTable, SparkTable):

        def fetch(table, sql, real=kind.fetch):
            found = real(table, sql)
            fetched.append(len(found))
            if isinstance(table, SparkTable):
                plans.append(table.frame(sql)._jdf.queryExecution().executedPlan().toString())
            return found

        kind.fetch = fetch


def timed(source, con=None) -> tuple[float, float, int]:
    """Our AUC, its time, and the rows that it fetched."""
    fetched.clear()
    found = measure(lambda: dl.auc(source, "y", "p", con=con).fetchall()[0][2], runs=1)
    return found.value, found.seconds, sum(fetched)


def on_spark(sizes: list[int]) -> None:
    with engines.spark(**{"spark.driver.memory": "6g"}) as spark:
        evaluator = BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y", numBins=0)
        # The first size warms the JVM up for both sides.
        for size in [50_000, *sizes]:
            frame = spark.range(size).selectExpr("1 / (1 + exp(1.2 - 1.2 * randn(1))) AS p")
            frame = frame.selectExpr("p", "CAST(rand(2) < p AS DOUBLE) AS y").cache()
            frame.count()
            auc, seconds, rows = timed(frame)
            theirs = measure(lambda frame=frame: evaluator.evaluate(frame), runs=1)
            assert math.isclose(auc, theirs.value, rel_tol=1e-9)
            if size in sizes:
                row(
                    "Spark",
                    f"{size:,}",
                    f"{seconds:.1f}",
                    f"{theirs.seconds:.1f}",
                    f"{theirs.seconds / seconds:.1f}",
                    rows,
                )
    # Only aggregates, of the survey or of the cells, may go to a single partition.
    below = re.findall(r"Exchange SinglePartition.*\n(?:.*Project.*\n)*(.*)", "\n".join(plans))
    assert all("HashAggregate" in step and not re.search(r"keys=\[[^]]*score", step) for step in below)


def on_postgres(sizes: list[int]) -> None:
    with engines.postgres() as postgres:
        for size in sizes:
            postgres.execute(f"""CREATE UNLOGGED TABLE t{size} AS SELECT p, random() < p AS y
                FROM (SELECT random() ^ 3 AS p FROM generate_series(1, {size})) AS drawn; ANALYZE t{size}""")
            _, seconds, rows = timed(f"t{size}", postgres)
            row("PostgreSQL", f"{size:,}", f"{seconds:.1f}", "", "", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().rows
    header("Engine", "Rows", "Our AUC, s", "Spark's evaluator, s", "Ratio", "Rows fetched")
    watch()
    on_spark(sizes)
    on_postgres(sizes)


if __name__ == "__main__":
    main()
