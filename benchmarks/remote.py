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
from duckdb_logit.remote.engines import PostgresTable, SparkTable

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


def rows_fetched(helper, source, con) -> int:
    fetched.clear()
    helper(source, "y", "p", con=con)
    return sum(fetched)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().rows
    header("Engine", "Rows", "Our AUC, s", "Spark's evaluator, s", "Ratio", "Rows fetched: `auc`, `gains`")
    with engines.spark(**{"spark.driver.memory": "6g"}) as spark, engines.postgres() as postgres:
        timed = []
        for size in sizes:
            frame = spark.range(size).selectExpr("1 / (1 + exp(1.2 - 1.2 * randn(1))) AS p")
            frame = frame.selectExpr("p", "CAST(rand(2) < p AS DOUBLE) AS y").cache()
            frame.count()
            evaluator = BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y", numBins=0)
            ours = measure(lambda frame=frame: dl.auc(frame, "y", "p").fetchall()[0][2], runs=2, budget=12)
            theirs = measure(lambda frame=frame, evaluator=evaluator: evaluator.evaluate(frame), runs=2, budget=12)
            assert math.isclose(ours.value, theirs.value, rel_tol=1e-9)
            times = [f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}", f"{theirs.seconds / ours.seconds:.1f}"]
            timed.append(("Spark", size, frame, None, times))
        for size in sizes:
            postgres.execute(f"""CREATE UNLOGGED TABLE t{size} AS SELECT p, random() < p AS y
                FROM (SELECT random() ^ 3 AS p FROM generate_series(1, {size})) AS drawn; ANALYZE t{size}""")
            ours = measure(lambda size=size: dl.auc(f"t{size}", "y", "p", con=postgres), runs=1)
            timed.append(("PostgreSQL", size, f"t{size}", postgres, [f"{ours.seconds:.1f}", "", ""]))
        watch()
        for engine, size, source, con, times in timed:
            row(engine, f"{size:,}", *times, ", ".join(str(rows_fetched(h, source, con)) for h in (dl.auc, dl.gains)))
    # Only aggregates, of the survey or of the cells, may go to a single partition.
    below = re.findall(r"Exchange SinglePartition.*\n(?:.*Project.*\n)*(.*)", "\n".join(plans))
    assert all("HashAggregate" in step and not re.search(r"keys=\[[^]]*score", step) for step in below)


if __name__ == "__main__":
    main()
