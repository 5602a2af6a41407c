"""An open table, and a call's arguments as SQL over it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..calls import NAME_LISTS, Call, Relation, names
from ..errors import LogitError
from ..quoting import column, expression, find_column, identifier, parse
from ..session import Connection, provide


def query(
    _logit_con: Connection,
    _logit_sql: str,
    _logit_frame_0: object = None,
    _logit_frame_1: object = None,
    _logit_frame_2: object = None,
) -> Relation:
    """A relation over SQL that may name the frames. DuckDB finds them here, and the relation keeps them alive."""
    provide(_logit_con, _logit_sql)
    return _logit_con.sql(_logit_sql)


@dataclass(frozen=True)
class Table:
    """A source with the right types."""

    con: Connection
    #: What goes after FROM.
    sql: str
    #: The frame that it names, if any, by that name.
    frames: Mapping[str, object] = field(default_factory=dict)
    #: Each column's type. A frame's columns that the call does not use are listed, but cannot be read.
    types: Mapping[str, str] = field(default_factory=dict)
    #: Whether it is a table of the database, rather than a view, a frame or a file.
    stored: bool = False
    #: Where several calls are to share one reading: the columns that NumPy first fetched, by their SQL.
    fetched: dict[str, object] | None = None
    #: Where it is the reference of several calls: the summaries that its bins are made from, by what was asked.
    summarised: dict[str, Any] | None = None
    #: Whether its rows are in another engine.
    remote = False

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def select(self, columns: str, rest: str = "") -> Relation:
        return query(self.con, f"SELECT {columns} FROM {self.sql} {rest}", **self.frames)

    def described(self, relation: Relation | None = None) -> Table:
        relation = self.select("*") if relation is None else relation
        return replace(self, types={**self.types, **dict(zip(relation.columns, map(str, relation.types), strict=True))})

    def derived(self, columns: str, rest: str = "") -> Table:
        return Table(self.con, f"(SELECT {columns} FROM {self.sql} {rest})", self.frames).described()

    def fingerprint(self, columns: list[str]) -> tuple[int, int]:
        """The rows, and a hash of these columns that is the same in any row order."""
        hashed = (
            f"hash(if(_logit_is_numeric({x}), hash({x}::DOUBLE), hash({x}::VARCHAR)), {i})"
            for i, x in enumerate(map(identifier, columns))
        )
        [(rows, total)] = self.select(f"count(*), sum(hash(hash({', '.join(['0', *hashed])}) / 3))").fetchall()
        return rows, total or 0

    def replaced(self, columns: Mapping[str, str]) -> Table:
        """The table with some of its columns replaced by SQL."""
        listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
        return replace(self, sql=f"(SELECT * REPLACE ({listed}) FROM {self.sql})").described() if columns else self


def argument_sql(call: Call, argument: str) -> str:
    """One of the call's expressions, over its first table. No weight is a weight of 1."""
    value = call.expressions[argument]
    return expression(call.macro, argument, 1 if value is None and argument == "weight" else value, call.source.columns)


def group_columns(call: Call) -> dict[str, str]:
    """The SQL of each group column, by the name that it has in the result."""
    columns = list(call.source.columns)
    return {find_column(text, columns) or text: expression(call.macro, "by", text, columns) for text in call.groups}


def group_sql(call: Call) -> str:
    """The groups as a macro's `by`. One column is quicker by itself, but two tables' groups are matched by field."""
    parts = group_columns(call)
    if len(parts) == 1 and parts.keys() <= call.source.types.keys() and not call.name.startswith(("psi", "drift")):
        return next(iter(parts.values()))
    fields = ", ".join(f"{identifier(name)} := {sql}" for name, sql in parts.items())
    return f"struct_pack({fields})" if parts else "NULL"


def shared_groups(call: Call) -> list[str]:
    """The names of the groups of `by`, or none if the reference table lacks one of their columns."""
    try:
        return list(group_columns(call.on_reference(True)))
    except LogitError:
        return []


def _other_columns(call: Call, columns: Sequence[str]) -> list[str]:
    """The columns that the label, groups and weight do not use."""
    from sqlglot import exp

    texts = [value for value in (*call.expressions.values(), *call.groups) if isinstance(value, str)]
    texts = [text for text in texts if text != call.expressions.get("reference_weight") or find_column(text, columns)]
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
        both = call.tables.get("reference_tbl", table).columns
        options["features"] = [name for name in _other_columns(call, table.columns) if find_column(name, both)]
    listed = {
        argument: [column(call.macro, argument, name, table.columns) for name in names(given)]
        for argument in NAME_LISTS
        if (given := options.get(argument)) is not None
    }
    if "categorical" in options and call.name != "predictions":
        used = listed["features"] + listed.get("candidates", [])
        text = [name for name in used if table.types[name].startswith(("VARCHAR", "ENUM"))]
        listed["categorical"] = list(dict.fromkeys(listed.get("categorical", []) + text))
    return replace(call, options=options | listed)
