"""Times what has no peer: starting up, the report, and very wide screens. Prints a Markdown table.

python benchmarks/overheads.py
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
from measuring import header, measure, row

import duckdb_logit as dl

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "churn.csv"
LIBRARIES = "duckdb, jinja2, matplotlib.figure, numpy, pyarrow, sqlglot, threadpoolctl"
COMPILE = "compile --dialect postgres --table t --label y --score p"


def seconds(name: str, work, runs: int = 3, budget: float = 5) -> object:
    found = measure(work, runs, budget)
    row(name, f"{found.seconds:.2f}")
    return found.value


def commands(folder: str) -> None:
    """Whole processes. Python's cache of compiled modules should be warm, as it is after pip's install."""
    report = ["report", EXAMPLE, "--label", "churn", "--score", "p"]
    for name, line in {
        "Importing the libraries that the package needs": ["-c", f"import {LIBRARIES}"],
        "Importing only DuckDB, NumPy and pyarrow": ["-c", "import duckdb, numpy, pyarrow"],
        "`duckdb-logit report` on the 3,000-row example": ["-m", "duckdb_logit", *report],
        "The same with `--html`": ["-m", "duckdb_logit", *report, "--html", "report.html"],
        "`duckdb-logit install`, once installed": ["-m", "duckdb_logit", "install", "my.duckdb"],
        "`duckdb-logit sql`": ["-m", "duckdb_logit", "sql"],
        "`duckdb-logit compile`": ["-m", "duckdb_logit", *COMPILE.split()],
    }.items():
        seconds(name, partial(subprocess.check_output, [sys.executable, *line], cwd=folder), runs=7, budget=15)


def rowless() -> None:
    """What reads a model and no rows."""
    from sklearn.linear_model import LogisticRegression

    credit = EXAMPLE.with_name("credit.csv")
    built, fitted = dl.build_scorecard(credit, "bad"), LogisticRegression().fit([[0], [1]], [0, 1])
    seconds("`dl.scorecard`, from a binning and a model", lambda: dl.scorecard(built.binning, built.model).fetchall())
    seconds("`dl.model`, from scikit-learn's", lambda: dl.model(fitted, ["x"]).fetchall())


def main() -> None:
    header("Work", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        commands(folder)
    seconds("`dl.auc` on two rows, the first in a process", lambda: dl.auc([0, 1], [1, 2]).fetchall(), runs=1)
    seconds("`register`, the first in a process", lambda: dl.register(duckdb.connect()), runs=1)
    seconds("`register` on each further connection or cursor", lambda: dl.register(duckdb.connect()))
    rowless()
    with dl.connect() as con:
        con.execute("SET enable_progress_bar = false; SELECT setseed(0.5)")
        con.execute("""CREATE TABLE t AS
            SELECT p, random() < p AS y FROM (SELECT 1 / (1 + exp(3 - 4 * random())) AS p FROM range(10000000))""")
        seconds(
            "`logit_metrics` in SQL on 10,000,000 rows", lambda: con.execute("FROM logit_metrics('t', y, p)").fetchall()
        )
        report = seconds("`dl.report` on that table, before drawing", lambda: dl.report("t", "y", "p", con=con))
        con.execute("""CREATE TABLE watched AS
            SELECT *, rowid % 12 AS month, rowid % 5 AS region, floor(12 * p)::INT AS grade, 100 * random() AS amount
            FROM t""")
        more = {"period": "month", "by": "region", "grade": "grade", "cutoff": 0.3, "value": "amount", "reference": "t"}
        seconds(
            "The same with a reference as large, 12 periods, 5 segments, grades, a cut-off and a value",
            lambda: dl.report("watched", "y", "p", con=con, **more),
            runs=1,
        )
        seconds("Drawing the first one's page", lambda: report.html, runs=1)
        print(f"The page is {len(report.html) / 1e3:.0f} kB.", file=sys.stderr)

        names = [f"x{i}" for i in range(500)]
        columns = ", ".join(f"random() + random() AS {name}" for name in names)
        con.execute(f"CREATE TABLE wide AS SELECT random() < 0.3 AS y, {columns} FROM range(200000)")
        for width in (50, 500):
            sql = f"FROM logit_screen('wide', y, {names[:width]})"
            seconds(f"Screen of {width} columns x 200,000 rows in SQL", lambda sql=sql: con.execute(sql).fetchall())
            seconds("The same from Python", lambda chosen=names[:width]: dl.screen("wide", "y", chosen, con=con))


if __name__ == "__main__":
    main()
