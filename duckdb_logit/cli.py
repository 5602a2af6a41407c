"""The `duckdb-logit` command."""

import argparse
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

import duckdb

from . import __version__, session
from .errors import LogitError
from .reporting import build
from .reporting.collecting import Request
from .sources import files
from .sources.tables import open_table

T = TypeVar("T")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="duckdb-logit", description="Exact validation of binary classifiers, inside DuckDB."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None], summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        added.set_defaults(run=run)
        return added

    def columns(to: argparse.ArgumentParser) -> None:
        to.add_argument("--label", required=True, metavar="COL", help="the outcome: 1 or true for an event")
        to.add_argument("--by", action="append", default=[], metavar="COL", help="a segment column; may be repeated")
        to.add_argument("--weight", metavar="COL", help="how many rows each row stands for")

    report = command("report", _report, "evaluate a score, or fit a model and evaluate it")
    report.add_argument("source", metavar="SOURCE", help="a CSV or Parquet file, a glob of them, or a DuckDB file")
    report.add_argument("--table", help="the table or view, in a DuckDB file")
    columns(report)
    report.add_argument("--event", metavar="VALUE", help="the label's value for an event, such as Yes or bad")
    report.add_argument(
        "--score", action="append", default=[], metavar="COL",
        help="higher means more likely an event (for the reverse, --score=-points); a second is the challenger",
    )  # fmt: skip
    report.add_argument(
        "--features",
        type=_names,
        action="extend",
        default=[],
        metavar="A,B",
        help="columns to screen and, without --score, to fit",
    )
    report.add_argument(
        "--categorical",
        type=_names,
        action="extend",
        default=[],
        metavar="A,B",
        help="features to dummy-code besides the text ones",
    )
    report.add_argument(
        "--reference", metavar="SOURCE", help="a file, or a table of the DuckDB file, to measure drift from"
    )
    output = report.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument("--html", type=Path, metavar="FILE", help="write a page with charts")
    csv = report.add_argument_group(
        "reading CSV", "DuckDB's reader detects what it can; these options tell it the rest."
    )
    csv.add_argument("--delimiter", metavar="CHAR", help="the separator between columns")
    csv.add_argument("--decimal-separator", metavar="CHAR", help="',' for decimal commas")
    csv.add_argument("--thousands", metavar="CHAR", help="the separator between thousands")
    csv.add_argument("--skip", type=int, metavar="N", help="lines above the header")
    csv.add_argument(
        "--null", action="append", default=[], metavar="TEXT", help="marks a missing value, as NA does; may be repeated"
    )
    csv.add_argument("--lenient", action="store_true", help="accept short lines and mixed line ends")
    csv.add_argument("--encoding", help="utf-8, utf-16 or latin-1")
    csv.add_argument("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")

    command("install", _install, "store the macros in a DuckDB file").add_argument("database", metavar="DATABASE")
    command("uninstall", _uninstall, "remove them from it").add_argument("database", metavar="DATABASE")
    command("sql", _sql, "print the macros")

    compiled = command("compile", _compile, "print a query for the association table that needs no macros")
    compiled.add_argument(
        "--dialect",
        required=True,
        metavar="NAME",
        help="bigquery, databricks, duckdb, postgres, snowflake, spark or trino",
    )
    compiled.add_argument("--table", required=True)
    compiled.add_argument("--score", required=True, metavar="COL")
    columns(compiled)
    return parser


def _watched(con: session.Connection, work: Callable[[Callable[[str], None]], T]) -> T:
    """Runs the work in a thread, as a running query does not hear Ctrl-C. Its steps are named on standard error:
    in place on a terminal, and elsewhere once the work has proved long."""
    started, live, stopped = time.monotonic(), sys.stderr.isatty(), threading.Event()
    steps = ["reading"]

    def step(name: str) -> None:
        if stopped.is_set():
            raise KeyboardInterrupt
        steps.append(name)

    with ThreadPoolExecutor(1) as pool:
        running, shown = pool.submit(work, step), 0
        try:
            while not wait([running], 0.1).done:
                elapsed = time.monotonic() - started
                if live:
                    print(f"\r\x1b[K[{elapsed:.0f} s] {steps[-1]}...", end="", file=sys.stderr, flush=True)
                elif elapsed > 10 and shown < len(steps):
                    print(f"[{elapsed:.0f} s] {steps[-1]}...", file=sys.stderr, flush=True)
                    shown = len(steps)
            return running.result()
        finally:
            stopped.set()
            while not wait([running], 0.05).done:
                con.interrupt()
            if live:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _existing(path: str) -> str:
    if not Path(path).is_file():
        raise LogitError(f"there is no file {path!r}.")
    return path


def _request(con: session.Connection, args: argparse.Namespace) -> Request:
    csv_options = {
        "delim": args.delimiter,
        "decimal_separator": args.decimal_separator,
        "thousands": args.thousands,
        "skip": args.skip,
        "nullstr": ["", *args.null],
        "strict_mode": not args.lenient,
        "null_padding": args.lenient,
        "encoding": args.encoding,
        "dateformat": args.date_format,
    }
    in_database = files.is_database(args.source, args.table)
    source = (
        files.choose_table(con, args.source, args.table)
        if in_database
        else files.load(con, args.source, "_logit_source", csv_options)
    )
    reference = args.reference
    if reference is not None:
        is_table = in_database and not Path(reference).exists() and "*" not in reference
        reference = (
            files.choose_table(con, args.source, reference)
            if is_table
            else files.load(con, reference, "_logit_baseline", csv_options)
        )

    table = open_table(con, source)
    numbers = [("--score", text) for text in args.score] + [("--weight", args.weight)] * bool(args.weight)
    numbers += [("--features", name) for name in args.features]
    files.check_columns(
        table, [("--label", args.label), *numbers, *(("--by", text) for text in args.by)], not in_database
    )
    if not in_database:
        categories = {name.lower() for name in args.categorical}
        for name in filter(None, (source, reference)):
            files.check_numbers(
                con, open_table(con, name), [text for _, text in numbers if text.lower() not in categories]
            )
    score, challenger = [*args.score, None, None][:2]
    label = files.label_sql(con, table, args.label, args.event)
    return Request(source, label, score, challenger, args.features, args.categorical, args.by, args.weight, reference)


def _report(args: argparse.Namespace) -> None:
    if not 0 < len(args.score or args.features[:1]) <= 2:
        raise LogitError("give --score once, or twice to compare a challenger; or give --features to fit a model.")
    if args.html and not args.html.resolve().parent.is_dir():
        raise LogitError(f"there is no folder {str(args.html.parent)!r} for --html.")
    if args.html and args.html.resolve() in [Path(path).resolve() for path in (args.source, args.reference) if path]:
        raise LogitError("--html would overwrite the data. Name another file.")
    in_database = files.is_database(args.source, args.table)
    database = _existing(args.source) if in_database else ":memory:"

    def work(progress: Callable[[str], None]) -> str:
        request = _request(con, args)
        title = f"Validation of {request.source if in_database else Path(args.source).name}"
        report = build(request, con, title, bool(args.html), progress)
        if not args.html:
            return report.json if args.json else repr(report)
        progress("drawing")
        report.save(args.html)
        return f"Wrote {args.html}"

    with (
        tempfile.TemporaryDirectory() as spill,
        session.connect(database, read_only=in_database, config={"temp_directory": spill}) as con,
    ):
        con.execute("SET enable_progress_bar = false")
        print(_watched(con, work))


def _install(args: argparse.Namespace) -> None:
    with duckdb.connect(args.database) as con:
        session.install(con)
    print(f"Installed the macros in {args.database}")


def _uninstall(args: argparse.Namespace) -> None:
    with duckdb.connect(_existing(args.database)) as con:
        session.uninstall(con)
    print(f"Removed the macros from {args.database}")


def _sql(args: argparse.Namespace) -> None:
    print(session.script(), end="")


def _compile(args: argparse.Namespace) -> None:
    from .backends.remote.standalone import association_query

    print(association_query(args.dialect, args.table, args.label, args.score, args.by, args.weight) + ";")


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
        sys.stdout.flush()
    except (KeyboardInterrupt, duckdb.InterruptException):
        print("duckdb-logit: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would report that again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (LogitError, duckdb.Error, OSError) as error:
        message = str(error).partition("\n\nLINE ")[0].removeprefix("Invalid Input Error: ")
        print(f"duckdb-logit: {message}", file=sys.stderr)
        return 1
    return 0
