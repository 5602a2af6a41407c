"""A step is a table that SQL can read: a summary, or a macro's result on other steps. This joins steps and runs them.

Steps that read the user's tables run on the user's connection. Where every input is already in memory they run on a
private one, as a prepared statement that names no table and so is planned only once.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import duckdb
import pyarrow as pa

from . import arrow
from .arrow import Arrow
from .calls import Relation
from .quoting import identifier, literal
from .session import Connection, provide
from .sources.tables import Table, query

UNTYPED = '"NULL"'
_MOST_STATEMENTS = 256
# A longer result, or one of a type that its text does not give back, is held as rows rather than as a constant.
_MOST_SPELLED = 100_000
_UNSPELLABLE = ("VARIANT", "UNION(")


@dataclass(frozen=True, eq=False)
class Home:
    """The user's connection, and the frames that a query there may name."""

    con: Connection
    frames: Mapping[str, object]

    def sql(self, text: str) -> Relation:
        return query(self.con, text, **self.frames)


@dataclass(frozen=True, eq=False)
class Step:
    #: The query. A step among its parts stands for that step's name, as a string.
    parts: Sequence[str | Step] = ()
    #: Where it must run, if it reads anything there.
    home: Home | None = None
    #: Whether it has a row for each of the user's, and so is read again rather than stored.
    large: bool = False
    #: What it holds: an Arrow table in place of a query, or the relation that its query names.
    held: Any = None
    #: The SQL type of each column of an Arrow table.
    types: Mapping[str, str] = field(default_factory=dict)


def macro(name: str, *arguments: str | Step, home: Home | None = None, large: bool = False) -> Step:
    """A table macro's result. Each argument is SQL, or a step."""
    listed = [part for argument in arguments for part in (", ", argument)][1:]
    return Step([f"FROM {name}(", *listed, ")"], home, large)


def union(*tables: Step) -> Step:
    """The rows of several steps, with their columns matched by name."""
    return Step([part for table in tables for part in (" UNION ALL BY NAME ", "FROM query_table(", table, ")")][1:])


def given(rows: Arrow, types: Mapping[str, str]) -> Step:
    """Rows in memory, cast to the types. A column that only `types` has is NULL."""
    # An untyped NULL cannot travel.
    carried = set(rows.column_names)
    return Step(held=rows.select([name for name in types if name in carried and types[name] != UNTYPED]), types=types)


def as_text(table: Table) -> Step:
    """A small stored table, fetched with every cell as text."""
    return given(table.select("COLUMNS(*)::VARCHAR").to_arrow_table(), dict.fromkeys(table.columns, "VARCHAR"))


def group_names(kind: str) -> Step:
    """What the output step reads the names of the groups from, where `grp` is a struct of this type or untyped."""
    return Step([f"SELECT {{'NULL': NULL{f'::{kind}' * (kind != UNTYPED)}}} AS arguments"])


def _inputs(step: Step, found: dict[Step, str]) -> dict[Step, str]:
    """Names the step, after each one that it reads."""
    if step not in found:
        for part in step.parts:
            if isinstance(part, Step):
                _inputs(part, found)
        found[step] = f"_logit_step_{len(found)}"
    return found


def _statement(step: Step, tables: Mapping[Step, str]) -> str:
    """One query for the step, where each Arrow table is read from the query in `tables`."""
    named = _inputs(step, {})

    def body(one: Step) -> str:
        if one not in tables:
            return "".join(literal(named[part]) if isinstance(part, Step) else part for part in one.parts)
        carried = one.held.column_names
        columns = (
            f"{identifier(name) if name in carried else 'NULL'}{f'::{kind}' * (kind != UNTYPED)} AS {identifier(name)}"
            for name, kind in one.types.items()
        )
        return f"SELECT {', '.join(columns)} FROM ({tables[one]})"

    *earlier, _ = named
    listed = ", ".join(f"{named[one]} AS {'NOT MATERIALIZED ' * one.large}({body(one)})" for one in earlier)
    return f"WITH {listed} {body(step)}" if earlier else body(step)


def _spelled(sql: str, one_thread: bool = False) -> str:
    """A query for the rows of another, in their order, as one text; and for their type."""
    numbered = f"SELECT _logit_row, row_number() OVER () AS place FROM ({sql}) AS _logit_row"
    listed = f"SELECT list(_logit_row ORDER BY place ASC) AS found FROM ({numbered})"
    if one_thread:
        listed = f"SELECT list(_logit_row) AS found FROM ({sql}) AS _logit_row"
    return f"SELECT coalesce(found, [])::VARCHAR, typeof(found) FROM ({listed})"


class _Private:
    """The private connection. A function hands each Arrow table to a statement, as one list of structs."""

    def __init__(self) -> None:
        self.con = duckdb.connect(config={"threads": 1})
        self.con.execute("SET enable_progress_bar = false")
        self.statements: dict[str, str] = {}
        self._functions: dict[str, str] = {}
        self._waiting: list[Arrow] = []

    def _function(self, step: Step) -> str:
        kind = "STRUCT(" + ", ".join(f"{identifier(n)} {step.types[n]}" for n in step.held.column_names) + ")[]"
        if kind not in self._functions:
            name = f"_given_{len(self._functions)}"
            options: dict[str, Any] = {"type": "arrow", "side_effects": True}
            self.con.create_function(name, lambda at: self._waiting[at[0].as_py()], ["INTEGER"], kind, **options)
            self._functions[kind] = name
            self.statements.clear()
        return self._functions[kind]

    def prepared(self, step: Step, spelled: bool) -> str:
        """The statement that runs the step, on the Arrow tables that are now waiting for it."""
        held = [one for one in _inputs(step, {}) if one.types]
        tables = {one: f"SELECT unnest({self._function(one)}({at}), max_depth := 2)" for at, one in enumerate(held)}
        sql = _spelled(_statement(step, tables), one_thread=True) if spelled else _statement(step, tables)
        if sql not in self.statements:
            # Once the catalog has changed, DuckDB would plan each older statement on every run.
            if provide(self.con, sql):
                self.statements.clear()
            name = f"statement_{len(self.statements)}"
            self.con.execute(f"PREPARE {name} AS {sql}")
            self.statements[sql] = name
        self._waiting = [_as_one_list(one) for one in held]
        return f"EXECUTE {self.statements[sql]}"


def _as_one_list(step: Step) -> Arrow:
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in step.held.columns]
    rows = pa.StructArray.from_arrays(columns, step.held.column_names)
    return pa.ListArray.from_arrays(arrow.numbers([0, len(rows)], pa.int32()), rows)


_LOCK = threading.RLock()
_PRIVATE: list[_Private] = []


def _private() -> _Private:
    """Valid under the lock. It starts afresh once it holds too many statements."""
    if not _PRIVATE or len(_PRIVATE[0].statements) >= _MOST_STATEMENTS:
        _PRIVATE[:] = [_Private()]
    # Ctrl-C may have left a result unread.
    _PRIVATE[0].con.abort()
    return _PRIVATE[0]


def _home_of(step: Step) -> Home | None:
    return next((one.home for one in _inputs(step, {}) if one.home), None)


def _run_at(home: Home, step: Step) -> Relation:
    """The step's rows, held on the user's connection."""
    tables = {one: home.con.from_arrow(one.held) for one in _inputs(step, {}) if one.types}
    return home.sql(_statement(step, {one: table.sql_query() for one, table in tables.items()})).materialize()


def kept(step: Step) -> Step:
    """Runs the step now, so that later ones read its rows."""
    if step.held is not None:
        return step
    if home := _home_of(step):
        rows = _run_at(home, step)
        return Step([rows.sql_query()], home, held=rows)
    with _LOCK:
        private = _private()
        found = private.con.sql(private.prepared(step, spelled=False))
        return given(found.to_arrow_table(), dict(zip(found.columns, map(str, found.types), strict=True)))


def records(step: Step, columns: Sequence[str]) -> list[dict[str, Any]]:
    """Those of the columns that a step has, as Python values."""
    held = kept(step).held
    if isinstance(held, Relation):
        return held.select(", ".join(identifier(name) for name in columns if name in held.columns)).to_dicts()
    present = held.column_names
    return list(held.select([name for name in columns if name in present]).to_pylist())


def result(step: Step, con: Connection) -> Relation:
    """Runs the step now, and gives a relation that holds its rows: as a constant, so that it can become a view."""
    if home := _home_of(step):
        rows = _run_at(home, step)
        if len(rows) > _MOST_SPELLED or any(word in str(kind) for kind in rows.types for word in _UNSPELLABLE):
            return rows
        [(text, kind)] = home.con.sql(_spelled(rows.sql_query())).fetchall()
    else:
        with _LOCK:
            private = _private()
            [(text, kind)] = private.con.execute(private.prepared(step, spelled=True)).fetchall()
    return con.sql(f"SELECT unnest({literal(text)}::{kind}, max_depth := 2)")


@lru_cache(1024)
def constant(sql: str) -> Any:
    """The value of an expression that reads no table, or its error."""
    with _LOCK:
        private = _private()
        if provide(private.con, sql):
            private.statements.clear()
        return private.con.execute(f"SELECT {sql}").fetchall()[0][0]


def types_of(rows: Arrow) -> dict[str, str]:
    """The SQL types that DuckDB reads an Arrow table in."""
    with _LOCK:
        return dict(zip(rows.column_names, map(str, _private().con.from_arrow(rows).types), strict=True))
