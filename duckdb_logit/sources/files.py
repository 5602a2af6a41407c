"""Opens the command line's source, and catches a file that DuckDB's reader took in a way that the user did not mean."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb

from ..errors import LogitError, suggestion
from ..quoting import expression, find_column, identifier, literal
from ..session import Connection
from .tables import Table, open_table

_LAYOUT_HINT = (
    "If the layout was misread, use --skip for lines above the header, --delimiter for the separator, "
    "--lenient for short lines or mixed line ends, or --encoding."
)


def is_database(source: str, table: str | None) -> bool:
    return table is not None or Path(source).suffix.lower() in (".duckdb", ".db", ".ddb")


def choose_table(con: Connection, source: str, table: str | None) -> str:
    """The table that was named, or the database's only one."""
    listed = con.sql(
        "SELECT table_name FROM information_schema.tables WHERE table_catalog = current_database() ORDER BY 1"
    )
    tables = [name for (name,) in listed.fetchall()]
    if table is None:
        if len(tables) == 1:
            return str(tables[0])
        raise LogitError(f"say which table of {source} to read, with --table. {suggestion('', tables)}")
    try:
        open_table(con, table)
    except duckdb.CatalogException as error:
        if find_column(table, tables):
            raise
        raise LogitError(f"{source} has no table {table!r}. {suggestion(table, tables)}") from error
    return table


def load(con: Connection, path: str, name: str, csv_options: Mapping[str, object]) -> str:
    """Makes a file or glob a temporary table or view. Text is parsed once; Parquet is read where it lies."""
    [(files,)] = con.sql("SELECT list(file) FROM glob(?)", params=[path]).fetchall()
    if not files:
        raise LogitError(f"there is no file {path!r}.")
    if Path(files[0]).suffix.lower() in (".parquet", ".pq"):
        con.execute(f"CREATE TEMP VIEW {name} AS FROM read_parquet({literal(path)}, union_by_name = true)")
        return name
    options = "".join(f", {option} = {literal(value)}" for option, value in csv_options.items() if value is not None)
    try:
        con.execute(f"CREATE TEMP TABLE {name} AS FROM read_csv({literal(path)}, sample_size = -1{options})")
    except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
        cause = " ".join(str(error).partition("Possible")[0].partition("The search space")[0].split())
        raise LogitError(f"cannot read {path} as CSV. {cause} {_LAYOUT_HINT}") from error
    for column, kind in open_table(con, name).types.items():
        if kind == "VARCHAR":
            text = identifier(column)
            con.execute(f"UPDATE {name} SET {text} = nullif(trim({text}), '') WHERE {text} <> trim({text})")
    # A spreadsheet saves its empty rows as bare separators.
    con.execute(f"DELETE FROM {name} WHERE rowid IN (SELECT rowid FROM {name} WHERE COLUMNS(*) IS NULL)")
    return name


def check_columns(table: Table, given: Sequence[tuple[str, str]], from_text_file: bool) -> None:
    """Checks each option's column or expression."""
    for option, text in given:
        try:
            expression("report", option, text, table.columns)
        except LogitError as error:
            message = str(error).removeprefix("report: ")
            raise LogitError(
                f"{message} {_LAYOUT_HINT}" if from_text_file and "Did you" not in message else message
            ) from error


def check_numbers(con: Connection, table: Table, names: Sequence[str]) -> None:
    """Refuses a text column that is mostly numbers, which would otherwise pass for a category."""
    for name in filter(None, (find_column(text, table.columns) for text in names)):
        if table.types[name] != "VARCHAR":
            continue
        [(numeric, stray, comma)] = con.sql(
            f"""SELECT avg(regexp_matches(v, '^\\W*\\d[\\d\\W]*([eE][-+]?\\d+)?$')::INTEGER),
                min(v) FILTER (isfinite(TRY_CAST(v AS DOUBLE)) IS NOT TRUE AND NOT regexp_matches(v, '\\d,\\d')),
                min(v) FILTER (regexp_matches(v, '\\d,\\d'))
            FROM (SELECT {identifier(name)} AS v FROM query_table({literal(table.name)}))"""
        ).fetchall()
        if (numeric or 0) > 0.5 and (stray is not None or comma is not None):
            fix = (
                "For decimal commas, add --decimal-separator ','; for thousands, --thousands ','."
                if comma is not None
                else f"If that marks a missing value, add --null {stray!r}; otherwise correct it, or use an expression."
            )
            raise LogitError(
                f"column {name} is mostly numbers, but was read as text because of {comma or stray!r}. {fix} "
                "If it is a category, name it in --categorical."
            )


def label_sql(con: Connection, table: Table, label: str, event: str | None) -> str:
    """The label as given, or its comparison with the event's value."""
    sql = expression("report", "--label", label, table.columns)
    source = f"(SELECT {sql} AS v FROM query_table({literal(table.name)}))"
    found = con.sql(
        f"""SELECT v::VARCHAR,
            typeof(v) = 'BOOLEAN' OR (NOT _logit_is_categorical(v) AND TRY_CAST(v AS DOUBLE) IN (0, 1)),
            v = TRY(cast_to_type({literal(event)}, v))
        FROM (SELECT DISTINCT v FROM {source} WHERE v IS NOT NULL) ORDER BY v LIMIT 8"""
    ).fetchall()
    values = ", ".join(repr(value) for value, _, _ in found)
    if len(found) > 2:
        raise LogitError(
            f"--label must have two values, but {label} has {values}. "
            "If one marks a missing value, name it with --null; "
            f'otherwise pass a comparison, such as --label "{sql.strip(chr(34))} = {literal(event or found[-1][0])}".'
        )
    if event is None:
        if all(usable for _, usable, _ in found):
            return label
        raise LogitError(
            f"--label must be 0, 1 or boolean, but {label} has {values}. Say which is the event with --event."
        )
    if not any(matches for _, _, matches in found):
        raise LogitError(f"--event must be a value of {label}, which has {values or 'none'}, but found {event!r}.")
    return f"{sql} = {literal(event)}"
