"""Times every macro beside its fastest peer, checks that the answers agree, and prints a table, worst first.

python benchmarks/run.py [--rows 1000 1000000 10000000] [--only REGEX]
"""

import os

# Where these are set they hold NumPy to slow kernels, which would handicap the peers.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)

import argparse
import math
import re
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import data
import duckdb
import polars as pl
import psutil
from cases import CASES, Case
from measuring import Measure, header, measure, row
from threadpoolctl import threadpool_limits

import duckdb_logit as dl
from duckdb_logit.macros import macros
from duckdb_logit.quoting import literal

type Connection = duckdb.DuckDBPyConnection
type Contest = tuple[str, *tuple[Measure, ...]]

#: Each command's peer, file and options.
COMMANDS = {
    "report": ("rapidstats script", "t.parquet", ["--score", "p"]),
    "scorecard": ("optbinning script", "normal.parquet", ["--out", "card.csv"]),
}
#: These read no rows, and overheads.py times them.
ROWLESS = "logit_help() logit_version() logit_scorecard()"
DISAGREEMENTS: list[str] = []


def as_sql(case: Case) -> str:
    if not case.arguments:
        return case.call

    def sql(value: object) -> str:
        return value if isinstance(value, str) and value not in data.TABLES else literal(value)

    options = [
        f"by := struct_pack({', '.join(value)})"
        if name == "by" and isinstance(value, list)
        else f"{name} := {(literal if name == 'weight_type' else sql)(value)}"
        for name, value in case.options.items()
    ]
    return f"SELECT {case.columns} FROM logit_{case.call}({', '.join([*map(sql, case.arguments), *options])})"


@contextmanager
def held_to(cores: int | None, con: Connection) -> Iterator[None]:
    """Pins every thread of the process, since Polars cannot be given fewer once it has started."""
    every = sorted(os.sched_getaffinity(0))

    def pin(chosen: list[int]) -> None:
        con.execute(f"SET threads = {len(chosen)}")
        for thread in psutil.Process().threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, chosen)

    pin(every[:cores])
    with threadpool_limits(cores):
        yield
    pin(every)


@contextmanager
def supplied(case: Case, con: Connection, folder: Path) -> Iterator[tuple[str, tuple, Callable[[], list]]]:
    """The query, the helper's arguments, and what gives the peers their Polars frames."""
    if case.source == "table":
        fetch = [case.fetch] if isinstance(case.fetch, str) else case.fetch
        yield as_sql(case), case.arguments, lambda: [con.sql(sql).pl() for sql in fetch]
        return
    table, used, name = con.table(case.arguments[0]), con.sql(case.fetch).columns, "frame"
    if case.source == "csv":
        table.write_csv(name := str(folder / "t.csv"))
        source, read = name, lambda: [pl.read_csv(name, columns=used).select(used)]
    elif case.source == "pandas":
        source, read = table.df(), lambda: [pl.from_pandas(source[used])]
    else:
        source, read = table.pl(), lambda: [source.select(used)]
    if case.source != "csv":
        con.register(name, source)
    yield as_sql(case).replace(literal(case.arguments[0]), literal(name), 1), (source, *case.arguments[1:]), read
    con.unregister("frame")


def contest(case: Case, size: int, plain: Connection, registered: Connection, folder: Path) -> Contest:
    """The fastest peer's name and measure, then ours through SQL and through Python. Results are fetched as Arrow."""

    def helper() -> duckdb.DuckDBPyRelation:
        if not case.arguments:
            return registered.sql(sql)
        found = getattr(dl, case.call)(*arguments, **case.options, con=registered)
        return found if case.columns == "*" else found.select(case.columns)

    with supplied(case, plain, folder) as (sql, arguments, frames), held_to(case.cores, plain):
        others = {name: measure(lambda peer=peer: peer(*frames())) for name, peer in case.peers.items()}
        shell = registered if case.call == "binning" else plain
        ours = [measure(lambda: shell.execute(sql).to_arrow_table()), measure(lambda: helper().to_arrow_table())]
    for found in ours:
        [(figure,)] = plain.from_arrow(found.value).aggregate(case.figure).fetchall()
        found.value = None
        tolerance = case.tolerance if case.tolerance < 1e-4 else min(0.5, case.tolerance * math.sqrt(1e7 / size))
        for name, other in others.items():
            if not math.isclose(figure, other.value, rel_tol=tolerance):
                DISAGREEMENTS.append(f"{case.name} at {size:,} rows: we give {figure}, and {name} gives {other.value}")
    fastest = min(others, key=lambda name: others[name].seconds)
    return fastest, others[fastest], *ours


def command_line(command: str, folder: Path) -> Contest:
    """As `contest`, for whole processes on a Parquet file."""

    def process(*arguments: object) -> Measure:
        line = [sys.executable, *map(str, arguments)]
        return measure(lambda: subprocess.check_output(line, text=True, cwd=folder), budget=5, children=True)

    name, file, options = COMMANDS[command]
    peer = process(Path(__file__).resolve().with_name("peer_commands.py"), command, folder / file)
    ours = process("-m", "duckdb_logit", command, folder / file, "--label", "y", *options)
    if command == "report" and f"{float(peer.value.split()[0]):.4f}" not in ours.value:
        DISAGREEMENTS.append("the command line does not print the peer's AUC")
    return name, peer, ours


def ratio(peer: Measure, ours: Measure) -> str:
    """Bold where it falls short of twice the peer's speed."""
    times = peer.seconds / ours.seconds
    text = f"{math.floor(times * 10) / 10:.1f}" if times >= 0.1 else f"{times:.1g}"
    return text if times >= 2 else f"**{text}**"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000, 10_000_000])
    parser.add_argument("--only", default="", help="only the cases whose names match")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    timed = " ".join([*map(as_sql, CASES), ROWLESS])
    assert not [macro.name for macro in macros() if macro.is_public and f"{macro.name}(" not in timed]
    cases = [case for case in CASES if re.search(args.only, case.name)]

    results = {}
    for size in args.rows:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as plain, plain.cursor() as registered:
            dl.install(plain)
            dl.register(registered)
            data.create(plain, size, Path(folder))
            data.create_models(registered)
            for case in cases:
                name, *found = results[case.name, size] = contest(case, size, plain, registered, Path(folder))
                print(
                    f"{size:,}: {case.name}: {name}, SQL, Python",
                    *(f"{m.seconds * 1e3:.1f}" for m in found),
                    "ms",
                    file=sys.stderr,
                )
            for command in COMMANDS:
                if re.search(args.only, work := f"`duckdb-logit {command}`, whole process"):
                    results[work, size] = command_line(command, Path(folder))

    small, large = [size for size in args.rows if size < 100_000], [size for size in args.rows if size >= 100_000]
    last = args.rows[-1]
    header(
        "Work",
        *(f"{size:,} rows: SQL, Python ms" for size in small),
        *(f"{size:,} rows: SQL, Python ratio" for size in large),
        "Fastest peer",
        "Peer, SQL, Python ms",
    )
    works = dict.fromkeys(work for work, _ in results)
    for work in sorted(works, key=lambda work: results[work, last][1].seconds / results[work, last][-1].seconds):
        name, *measures = results[work, last]
        row(
            work,
            *(", ".join(f"{m.seconds * 1e3:.0f}" for m in results[work, size][2:]) for size in small),
            *(", ".join(ratio(results[work, size][1], m) for m in results[work, size][2:]) for size in large),
            name,
            ", ".join(f"{m.seconds * 1e3:.0f}" for m in measures),
        )
    for size in large:
        for place, way in [(2, "SQL"), (3, "Python")]:
            found = [results[case.name, size] for case in cases if case.arguments]
            ratios = [measures[1].seconds / measures[place].seconds for measures in found] or [math.nan]
            print(
                f"\n{way} at {size:,} rows, over the {len(found)} rows of table macros: a geometric mean of "
                f"{statistics.geometric_mean(ratios):.2f}, with {sum(times < 1 for times in ratios)} behind the peer."
            )
    sys.exit("\n".join(DISAGREEMENTS) or None)


if __name__ == "__main__":
    main()
