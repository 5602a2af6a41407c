"""Puts the macros on a connection, or into a database."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import duckdb

from . import kernels
from .errors import LogitError
from .macros import Macro, macros
from .quoting import identifier, literal

Connection = duckdb.DuckDBPyConnection

# Functions belong to the database rather than the connection, so two cursors must not add them at once.
_ADDING_KERNELS = threading.Lock()
# Parsing is a quarter of registering, so it is done once for every connection and cursor of the process.
_PARSED: list[duckdb.Statement] = []


@cache
def _signature() -> str:
    """Marks an installed macro as ours, and tells one release's SQL from another's."""
    digest = hashlib.sha256("".join(macro.sql + macro.doc for macro in macros()).encode()).hexdigest()
    return f"duckdb_logit {digest[:12]}"


def _comment(macro: Macro) -> str:
    return f"{macro.doc}\n\n{_signature()}".strip()


def script(schema: str = "") -> str:
    """The SQL that creates every macro, with its documentation as its comment."""
    return "".join(
        f"{macro.sql};\nCOMMENT ON {macro.kind} {schema}{macro.name} IS {literal(_comment(macro))};\n\n"
        for macro in macros()
    )


def _add_kernel(con: Connection, name: str) -> None:
    kernel = kernels.FUNCTIONS[name]
    # A failed CREATE would abort the caller's transaction, and a failed look-up does not.
    with suppress(duckdb.CatalogException):
        con.sql(f"SELECT {name}({', '.join(['NULL'] * len(kernel.parameters))})")
        return
    try:
        con.create_function(name, **kernel._asdict())
    except duckdb.NotImplementedException:
        # After a rollback the connection still remembers a function that the database has lost.
        with con.cursor() as cursor:
            cursor.create_function(name, **kernel._asdict())


def _temporary_macros() -> str:
    statements = [*(macro.sql for macro in macros()), *kernels.statements()]
    statements.append(f"CREATE OR REPLACE MACRO _logit_registered() AS {literal(_signature())}")
    return ";\n".join(sql.replace("REPLACE MACRO", "REPLACE TEMP MACRO", 1) for sql in statements)


def register(con: Connection) -> None:
    """Add the macros to this connection alone, with the NumPy kernels. It works read-only and is safe to repeat."""
    with suppress(duckdb.CatalogException):
        if con.sql("SELECT temp.main._logit_registered()").fetchall() == [(_signature(),)]:
            return
    with _ADDING_KERNELS:
        for name in kernels.FUNCTIONS:
            _add_kernel(con, name)
        if not _PARSED:
            _PARSED.extend(con.extract_statements(_temporary_macros()))
    with _transaction(con):
        for statement in _PARSED:
            con.execute(statement)


def connect(database: str | os.PathLike[str] = ":memory:", read_only: bool = False, **options: Any) -> Connection:
    """`duckdb.connect`, with the macros registered. Nothing is written to the database."""
    con = duckdb.connect(os.fspath(database), read_only=read_only, **options)
    register(con)
    return con


@contextmanager
def _transaction(con: Connection) -> Iterator[None]:
    """A transaction of our own, or the caller's if one is open."""
    if con.sql("SELECT txid_current()").fetchall() == con.sql("SELECT txid_current()").fetchall():
        yield
        return
    con.begin()
    try:
        yield
    except BaseException:
        con.rollback()
        raise
    con.commit()


def _existing(con: Connection) -> tuple[str, dict[tuple[str, str], str], list[str]]:
    """The current schema as a prefix, our macros in it with their comments, and others' macros that have our names."""
    [(database, schema)] = con.sql("SELECT current_database(), current_schema()").fetchall()
    rows = con.sql(
        """SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), function_name, coalesce(comment, ''),
            macro_definition
        FROM duckdb_functions()
        WHERE database_name = ? AND schema_name = ? AND function_type IN ('macro', 'table_macro')""",
        params=[database, schema],
    ).fetchall()
    known = {(macro.kind, macro.name) for macro in macros()}
    ours, clashes = {}, []
    for kind, name, comment, definition in rows:
        # Macros loaded straight from the SQL files have no comment, but each is private or calls a private one.
        if (kind, name.lower()) in known and "_logit_" not in name + definition:
            clashes.append(name)
        elif (kind, name) in known or comment.rpartition("\n")[2].startswith("duckdb_logit "):
            ours[kind, name] = comment
    return f"{identifier(database)}.{identifier(schema)}.", ours, clashes


def _drop(con: Connection, schema: str, found: dict[tuple[str, str], str]) -> None:
    for kind, name in found:
        con.execute(f"DROP {kind} {schema}{identifier(name)}")


def install(con: Connection) -> None:
    """Store the pure-SQL macros in the current schema, for the shell and any other client.

    It is atomic and repeatable, replaces an earlier release's macros, and stores nothing that needs Python.
    """
    with _transaction(con):
        schema, ours, clashes = _existing(con)
        if clashes:
            raise LogitError(
                f"install: this database has its own macro named {clashes[0]}, which would be overwritten. "
                "Rename it, or use register(), which stores nothing."
            )
        wanted = {(macro.kind, macro.name): _comment(macro) for macro in macros()}
        if ours != wanted:
            _drop(con, schema, {key: comment for key, comment in ours.items() if key not in wanted})
            con.execute(script(schema))


def uninstall(con: Connection) -> None:
    """Remove the installed macros from the current schema. Views that call them work again after `install`."""
    with _transaction(con):
        schema, ours, _ = _existing(con)
        _drop(con, schema, ours)
