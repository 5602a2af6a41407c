"""From a command's options to its tables, with errors that name the option to change."""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb

from .. import session
from ..errors import LogitError, suggestion
from ..quoting import expression, find_column, literal
from ..session import Connection
from ..sources.files import File
from ..sources.opening import named_table
from ..sources.tables import Table


def existing(path: str) -> str:
    if not Path(path).is_file():
        raise LogitError(f"there is no file {path!r}.")
    return path


def _table(con: Connection, database: str, name: str | None) -> str:
    """The name that was given, or that of the database's only table."""
    listed = "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database() ORDER BY 1"
    tables = [table for (table,) in con.sql(listed).fetchall()]
    if name is None and len(tables) != 1:
        raise LogitError(f"say which table of {database} to read, with --table. {suggestion('', tables)}")
    name = tables[0] if name is None else name
    try:
        named_table(con, name)
    except duckdb.CatalogException as error:
        if find_column(name, tables):
            raise
        raise LogitError(f"{database} has no table {name!r}. {suggestion(name, tables)}") from error
    return str(name)


def _file(path: str, args: argparse.Namespace, folder: Path) -> File:
    options = ("delimiter", "decimal_separator", "thousands", "skip", "null", "encoding", "date_format")
    file = File(path, **{name: getattr(args, name) for name in options}, on_command_line=True)
    if path != "-":
        return file
    # The reader goes over a file more than once.
    start = sys.stdin.buffer.read(1)
    copy = folder / ("input.json" if start in (b"[", b"{") else "input.csv")
    with copy.open("wb") as written:
        written.write(start)
        shutil.copyfileobj(sys.stdin.buffer, written)
    return replace(file, path=str(copy), title="standard input")


def checked_label(table: Table, label: str, event: str | None) -> str:
    """The label as given, or its comparison with the event's value."""
    sql = expression("report", "--label", label, table.columns)
    distinct = Table(table.con, f"(SELECT {sql} AS v, count(*) AS n FROM {table.sql} GROUP BY 1)", table.frames)
    found = distinct.select(
        f"""v::VARCHAR,
        if(bool_or(_logit_is_marker(v::VARCHAR)) OVER (), _logit_is_marker(v::VARCHAR), n = min(n) OVER ()),
        typeof(v) = 'BOOLEAN' OR (NOT _logit_is_categorical(v) AND TRY_CAST(v AS DOUBLE) IN (0, 1)),
        v::VARCHAR = {literal(event)} OR v = TRY(cast_to_type({literal(event)}, v))""",
        "WHERE v IS NOT NULL ORDER BY v LIMIT 8",
    ).fetchall()
    values = ", ".join(repr(value) for value, *_ in found)
    if len(found) > 2:
        markers = " ".join(f"--null {shlex.quote(value)}" for value, is_marker, *_ in found if is_marker)
        compared = shlex.quote(f"{label if label.isidentifier() else sql} = {literal(event or found[-1][0])}")
        raise LogitError(
            f"--label must have two values, but {label} has {values}. "
            f"If one marks a missing value, add {markers or '--null and that value'}; "
            f"otherwise pass a comparison{' in place of --event' * bool(event)}, such as --label {compared}."
        )
    if event is None:
        if all(usable for _, _, usable, _ in found):
            return label
        raise LogitError(
            f"--label must be 0, 1 or boolean, but {label} has {values}. "
            f"Say which is the event, as in --event {shlex.quote(found[-1][0])}."
        )
    if not any(matches for *_, matches in found):
        raise LogitError(f"--event must be a value of {label}, which has {values or 'none'}, but found {event!r}.")
    return f"{sql} = {literal(event)}"


def check_outputs(outputs: Mapping[str, Path | None], sources: Sequence[str | None]) -> None:
    taken = {Path(path).resolve(): "the data" for path in sources if path}
    for option, path in outputs.items():
        if path and not path.resolve().parent.is_dir():
            raise LogitError(f"there is no folder {str(path.parent)!r} for {option}.")
        if path and taken.setdefault(path.resolve(), option) != option:
            raise LogitError(f"{option} would overwrite {taken[path.resolve()]}. Name another file.")


@contextmanager
def inputs(
    args: argparse.Namespace, option: str, second: str | None
) -> Iterator[tuple[Connection, str | File, str | File | None, str]]:
    """A connection, the source, the `second` one that an option names, and what to call the first."""
    if args.source == second == "-":
        raise LogitError(f"only one of SOURCE and {option} can come from standard input. Name a file for the other.")
    in_database = args.table is not None or Path(args.source).suffix.lower() in (".duckdb", ".db", ".ddb")
    database = existing(args.source) if in_database else ":memory:"
    with (
        tempfile.TemporaryDirectory() as folder,
        duckdb.connect(database, read_only=in_database, config={"temp_directory": folder}) as con,
    ):
        if in_database:
            # A view there may call any macro. A file's queries get just those that they need.
            session.register(con)
        con.execute("SET enable_progress_bar = false")
        source = _table(con, args.source, args.table) if in_database else _file(args.source, args, Path(folder))
        other: str | File | None = None
        if second is not None:
            is_table = in_database and not Path(second).exists() and not {"*", "/"} & set(second) and second != "-"
            other = _table(con, args.source, second) if is_table else _file(second, args, Path(folder))
        yield con, source, other, (source.title or Path(args.source).name) if isinstance(source, File) else source
