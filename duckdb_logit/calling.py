"""Runs a table macro for a Python helper, on a DuckDB source or by way of another engine."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import duckdb

from . import routes
from .errors import LogitError
from .kernels import form_of
from .quoting import column, expression, find_column, identifier, literal, parse
from .session import Connection, register

Relation: TypeAlias = duckdb.DuckDBPyRelation
#: A table name, a path, a relation, or a pandas, Polars, Arrow or Spark frame.
Source: TypeAlias = Any
#: A DuckDB connection; or a SparkSession or psycopg connection, for the helpers that can run there.
Engine: TypeAlias = Any
#: A column name, one SQL expression, or a number.
Value: TypeAlias = str | float
By: TypeAlias = str | Sequence[str] | None


@dataclass
class Call:
    """A helper's arguments, by the macro's parameter names. `tables[0]` is the one that `by` and `weight` apply to."""

    name: str
    tables: dict[str, Source]
    expressions: dict[str, Value | None]
    by: By = None
    options: Mapping[str, object] = field(default_factory=dict)

    @property
    def macro(self) -> str:
        return f"logit_{self.name}"

    @property
    def groups(self) -> list[str]:
        return names(self.by)


def names(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def remote_library(item: object) -> str | None:
    """Which of pyspark and psycopg the object is from, if either. Neither is imported to tell."""
    packages = (kind.__module__.partition(".")[0] for kind in type(item).__mro__)
    return next((package for package in packages if package in ("pyspark", "psycopg")), None)


def connection_for(source: Source, con: Engine) -> Connection:
    """The connection to run on, with the macros registered."""
    if con is None:
        # A relation offers no public way to its connection.
        con = source._con if isinstance(source, Relation) else duckdb.default_connection()
    if not isinstance(con, Connection):
        raise LogitError(f"con must be a DuckDB, Spark or psycopg connection, but found {type(con).__name__}.")
    register(con)
    return con


def query(
    _logit_con: Connection, _logit_sql: str, _logit_frame_0: object = None, _logit_frame_1: object = None
) -> Relation:
    """A relation over SQL that may name the two frames. DuckDB finds them here, and the relation keeps them alive."""
    return _logit_con.sql(_logit_sql)


def dicts(relation: Relation) -> list[dict[str, Any]]:
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


@dataclass(frozen=True)
class Table:
    """A source as a macro takes it: a name for `query_table`, and the frame behind that name, if any."""

    name: str
    frame: object
    types: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return list(self.types)


def rereadable(source: Source) -> Source:
    """A macro may read its table twice, which a stream of batches does not allow."""
    return source.read_all() if hasattr(source, "read_all") else source


def open_table(con: Connection, source: Source, place: int = 0) -> Table:
    def described(name: str, frame: object = None) -> Table:
        relation = query(con, f"FROM query_table({literal(name)})", frame, frame)
        return Table(
            name, frame, {name: str(kind) for name, kind in zip(relation.columns, relation.types, strict=True)}
        )

    if isinstance(source, os.PathLike):
        return described(identifier(os.fspath(source)))
    if not isinstance(source, str):
        return described(f"_logit_frame_{place}", rereadable(source))
    try:
        return described(identifier(source))
    except duckdb.CatalogException:
        if "." not in source and '"' not in source:
            raise
        return described(source)


def group_sql(call: Call, columns: Sequence[str]) -> str:
    parts = [(find_column(text, columns) or text, expression(call.macro, "by", text, columns)) for text in call.groups]
    if len(parts) == 1 and parts[0][0] in columns:
        return parts[0][1]
    return "struct_pack(" + ", ".join(f"{identifier(name)} := {sql}" for name, sql in parts) + ")" if parts else "NULL"


def other_columns(call: Call, table: Table) -> list[str]:
    """The columns that the label, groups and weight do not use."""
    from sqlglot import exp

    texts = [value for value in (*call.expressions.values(), *call.groups) if isinstance(value, str)]
    used = {
        name.parts[0].name.lower()
        for text in texts
        for name in parse(call.macro, "label", text, table.columns).find_all(exp.Column)
    }
    return [name for name in table.columns if name.lower() not in used]


def _with_feature_names(call: Call, table: Table) -> Mapping[str, object]:
    """The options, with lists of features checked against the table and its text columns marked as categorical."""
    options = dict(call.options)
    if "features" in options and options["features"] is None:
        options["features"] = other_columns(call, table)
    listed: dict[str, list[str]] = {
        argument: [column(call.macro, argument, name, table.columns) for name in names(given)]  # type: ignore[arg-type]
        for argument in ("features", "candidates", "categorical", "restrict")
        if (given := options.get(argument)) is not None
    }
    if "categorical" in options and call.name != "predictions":
        used = listed["features"] + listed.get("candidates", [])
        text = [name for name in used if table.types[name].startswith(("VARCHAR", "ENUM"))]
        listed["categorical"] = list(dict.fromkeys(listed.get("categorical", []) + text))
    return options | listed


def _as_constants(result: Relation) -> str:
    """A query that spells out a small result. Unlike the relation of a CALL, it can become a view."""
    [lists] = result.aggregate("list(COLUMNS(*))::VARCHAR").fetchall()
    columns = zip(lists, result.types, result.columns, strict=True)
    return "SELECT " + ", ".join(
        f"unnest({literal(text)}::{kind}[]) AS {identifier(name)}" for text, kind, name in columns
    )


def run(call: Call, con: Engine) -> Relation:
    """The macro's result, as a relation."""
    sources = list(call.tables.values())
    if any(map(remote_library, [*sources, con])):
        from .remote import evaluate

        return evaluate(call, con)
    con = connection_for(next((source for source in sources if isinstance(source, Relation)), None), con)
    tables = [open_table(con, source, place) for place, source in enumerate(sources)]
    arguments = {parameter: literal(table.name) for parameter, table in zip(call.tables, tables, strict=True)}
    for parameter, value in call.expressions.items():
        table = tables[1] if parameter == "reference_weight" else tables[0]
        if value is not None or not parameter.endswith("weight"):
            arguments[parameter] = expression(call.macro, parameter, value, table.columns)
    if call.groups:
        arguments["by"] = group_sql(call, tables[0].columns)
    options = _with_feature_names(call, tables[0])
    arguments |= {parameter: literal(value) for parameter, value in options.items()}
    listed = ", ".join(f"{identifier(parameter)} := {sql}" for parameter, sql in arguments.items())
    frames = [table.frame for table in tables]
    with routes.held(lambda sql: query(con, sql, frames[0]), call.macro, arguments, options) as held:
        if held is None:
            return query(con, f"FROM {call.macro}({listed})", *frames)
        form = f"{form_of(call.macro)}({held.sql}, {listed})"
        if not held.fleeting:
            return query(con, f"FROM {form}", *frames)
        return query(con, _as_constants(query(con, f"CALL {form}", *frames, *held.frames)))
