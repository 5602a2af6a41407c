"""Opens a source as a table, and writes a call's arguments as SQL over it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import duckdb

from ..calls import Call, Relation, Source, names
from ..quoting import column, expression, find_column, identifier, literal, parse
from ..session import Connection, provide


def query(
    _logit_con: Connection, _logit_sql: str, _logit_frame_0: object = None, _logit_frame_1: object = None
) -> Relation:
    """A relation over SQL that may name the two frames. DuckDB finds them here, and the relation keeps them alive."""
    provide(_logit_con, _logit_sql)
    return _logit_con.sql(_logit_sql)


@dataclass(frozen=True)
class Table:
    """A source as a macro takes it: a name for `query_table`, and the frame behind that name, if any."""

    con: Connection
    name: str
    frame: object
    types: dict[str, str]

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def select(self, columns: str, rest: str = "") -> Relation:
        sql = f"SELECT {columns} FROM query_table({literal(self.name)}) {rest}"
        return query(self.con, sql, self.frame, self.frame)


def rereadable(source: Source) -> Source:
    """A table may be read twice, which a stream of batches does not allow."""
    return source.read_all() if hasattr(type(source), "read_all") else source


def open_table(con: Connection, source: Source, place: int = 0) -> Table:
    def described(name: str, frame: object = None) -> Table:
        relation = Table(con, name, frame, {}).select("*")
        return Table(con, name, frame, dict(zip(relation.columns, map(str, relation.types), strict=True)))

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


def opened(call: Call, con: Connection) -> Call:
    """The call with each source as a `Table`."""
    tables = {name: open_table(con, source, place) for place, (name, source) in enumerate(call.tables.items())}
    return replace(call, tables=tables)


def argument_sql(call: Call, argument: str) -> str:
    """One of the call's expressions, over its first table. No weight is a weight of 1."""
    value = call.expressions[argument]
    return expression(call.macro, argument, 1 if value is None and argument == "weight" else value, call.source.columns)


def group_columns(call: Call) -> dict[str, str]:
    """The SQL of each group column, by the name that it has in the result."""
    columns = call.source.columns
    return {find_column(text, columns) or text: expression(call.macro, "by", text, columns) for text in call.groups}


def group_sql(call: Call) -> str:
    """The groups as a macro's `by`."""
    parts = group_columns(call)
    if len(parts) == 1 and parts.keys() <= call.source.types.keys():
        return next(iter(parts.values()))
    fields = ", ".join(f"{identifier(name)} := {sql}" for name, sql in parts.items())
    return f"struct_pack({fields})" if parts else "NULL"


def _other_columns(call: Call, columns: Sequence[str]) -> list[str]:
    """The columns that the label, groups and weight do not use."""
    from sqlglot import exp

    texts = [value for value in (*call.expressions.values(), *call.groups) if isinstance(value, str)]
    used = {
        name.parts[0].name.lower()
        for text in texts
        for name in parse(call.macro, "label", text, columns).find_all(exp.Column)
    }
    return [name for name in columns if name.lower() not in used]


def with_feature_names(call: Call) -> Call:
    """The call, with lists of features checked against its table and text columns marked as categorical."""
    options, table = dict(call.options), call.source
    if "features" in options and options["features"] is None:
        options["features"] = _other_columns(call, table.columns)
    listed = {
        argument: [column(call.macro, argument, name, table.columns) for name in names(given)]
        for argument in ("features", "candidates", "categorical", "restrict")
        if (given := options.get(argument)) is not None
    }
    if "categorical" in options and call.name != "predictions":
        used = listed["features"] + listed.get("candidates", [])
        text = [name for name in used if table.types[name].startswith(("VARCHAR", "ENUM"))]
        listed["categorical"] = list(dict.fromkeys(listed.get("categorical", []) + text))
    return replace(call, options=options | listed)
