"""Fetches columns of plain types as Arrow: whole if they fit under the memory limit, or in pieces."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import batched

import duckdb
import numpy as np
import pyarrow as pa

from ... import steps
from ...arrow import Arrow
from ...calls import Call
from ...kernels.threads import LARGE, Workers
from ...quoting import identifier, literal
from ...sources.tables import Table, group_columns
from .. import Unsuited

BATCH = 131_072
# Between Arrow, the groups and a sort, a value is held up to four times, and DuckDB keeps half of the limit.
_BYTES_A_VALUE = 64
# A piece of about this many values takes the memory of the one before, where a whole table would fault in new pages.
_PIECE = 6_000_000
# Below this many rows, or this much whole weight, a DOUBLE counts their pairs exactly.
MOST_COUNTED = 100_000_000

WHOLE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|BOOLEAN")
_NUMBER = re.compile(rf"{WHOLE.pattern}|DOUBLE|FLOAT|U?HUGEINT|DECIMAL\(\d+,\d+\)")
#: The types whose values a DOUBLE keeps apart, at least up to 2^53.
EXACT = re.compile(rf"{WHOLE.pattern}|DOUBLE|FLOAT|DECIMAL\((\d|1[0-5]),\d+\)")
TEMPORAL = re.compile(r"DATE|TIMESTAMP(_S|_MS|_NS)?")
TEXT = re.compile(r"VARCHAR|ENUM\(.*\)", re.DOTALL)
_KEY = re.compile(rf"{EXACT.pattern}|{TEMPORAL.pattern}|{TEXT.pattern}|DECIMAL\(\d+,\d+\)", re.DOTALL)


def types_of(table: Table, expressions: Sequence[str]) -> list[str]:
    known = {identifier(name): kind for name, kind in table.types.items()}
    if others := [sql for sql in expressions if sql not in known]:
        known |= zip(others, map(str, table.select(", ".join(others)).types), strict=True)
    return [known[sql] for sql in expressions]


def group_type(call: Call) -> str:
    by = group_columns(call)
    fields = zip(by, types_of(call.source, list(by.values())), strict=True)
    return f"STRUCT({', '.join(f'{identifier(name)} {kind}' for name, kind in fields)})" if by else steps.UNTYPED


@lru_cache
def _bytes(limit: str) -> int:
    return int(steps.constant(f"coalesce(TRY(parse_formatted_bytes({literal(limit)})), {2**62})"))


@cache
def _keep_freed_memory() -> None:
    """glibc keeps freed blocks up to the largest size that it has yet freed, at most 32 MB. Until then it hands each
    batch's arrays back to the system, and faulting their pages in again takes a third of a call."""
    np.empty(31 << 20, np.uint8)


def _check_plain_order(table: Table, texts: Sequence[str]) -> None:
    """Arrow compares text by its bytes, and each of DuckDB's collations breaks one of these comparisons."""
    tests = (
        f"cast_to_type({literal(left)}, first({sql})) {right}"
        for sql in texts
        for left, right in [("a", "> 'B'"), ("\u00e9", "> 'f'"), ("e\u0301", "< 'f'")]
    )
    if texts and not all(table.select(", ".join(tests), "WHERE false").fetchall()[0]):
        raise Unsuited


def _fetch_sql(sql: str, kind: str, form: str) -> str:
    accepted = {"label": _NUMBER, "number": _NUMBER, "exact": EXACT, "code": _KEY}[form]
    if form == "exact" and TEMPORAL.fullmatch(kind):
        return sql
    if not accepted.fullmatch(kind):
        raise Unsuited
    if form in ("label", "code") and kind == "BOOLEAN":
        return f"{sql}::TINYINT"
    as_it_is = form == "code" or kind == "DOUBLE" or (form == "label" and WHOLE.fullmatch(kind))
    return sql if as_it_is else f"{sql}::DOUBLE"


def _own_column(table: Table, sql: str, form: str) -> Arrow | None:
    """A plain column of a frame, as `_fetch_sql` would give it, with no copy through DuckDB."""
    frame: Arrow = table.frames.get(table.sql)
    name = sql[1:-1].replace('""', '"')
    if not isinstance(frame, pa.Table) or identifier(name) != sql or frame.schema.get_field_index(name) < 0:
        return None
    column = frame[name]
    if pa.types.is_boolean(column.type) and form in ("label", "code"):
        return column.cast(pa.int8())
    if pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64()):
        return column if form in ("label", "code") or column.type == pa.float64() else column.cast(pa.float64(), False)
    return column if form == "code" and column.type in (pa.string(), pa.large_string(), pa.string_view()) else None


def is_string(sql: str) -> bool:
    """A string where a column was meant is an error of the entry step's."""
    return sql.startswith("('")


class Fetching:
    """The columns that are `wanted` of a table, each by its SQL and form."""

    def __init__(self, table: Table, wanted: Mapping[str, tuple[str, str]]) -> None:
        #: Their SQL types.
        self.types = types = dict(zip(wanted, types_of(table, [sql for sql, _ in wanted.values()]), strict=True))
        selected = {name: _fetch_sql(sql, types[name], form) for name, (sql, form) in wanted.items()}
        if "HUGEINT" in types.get("weight", "") or any(is_string(sql) for sql, _ in wanted.values()):
            raise Unsuited
        _check_plain_order(table, [sql for name, sql in selected.items() if types[name] == "VARCHAR"])
        _keep_freed_memory()
        self._table, self._wanted, self._selected = table, wanted, selected
        self._listed = ", ".join(f"{sql} AS {name}" for name, sql in selected.items())
        settings = "SELECT current_setting('memory_limit'), current_setting('threads')"
        [(self._limit, threads)] = table.con.sql(settings).fetchall()
        self.workers = Workers(threads).for_size(LARGE)

    def _at_hand(self) -> Arrow | None:
        """The columns, if they are a frame's own or another call has fetched them."""
        table, selected = self._table, self._selected
        own = {name: _own_column(table, *pair) for name, pair in self._wanted.items()}
        if all(column is not None for column in own.values()):
            whole = pa.table(own)
            return pa.Table.from_batches(whole.to_batches(BATCH), whole.schema)
        if table.fetched and table.fetched.keys() >= {*selected.values()}:
            return pa.table({name: table.fetched[sql] for name, sql in selected.items()})
        return None

    def whole(self, free: int) -> Arrow:
        """All the rows. A LIMIT tells whether they fit, without counting them first."""
        most = min(_bytes(self._limit) // (_BYTES_A_VALUE * (len(self._selected) - free)), MOST_COUNTED)
        if (fetched := self._at_hand()) is None:
            fetched = self._table.select(self._listed, f"LIMIT {most}").to_arrow_table(BATCH)
        if not 0 < len(fetched) < most:
            raise Unsuited
        if self._table.fetched == {}:
            self._table.fetched.update(zip(self._selected.values(), fetched.columns, strict=True))
        return fetched

    def pieces(self) -> Iterator[Arrow]:
        """The rows, a few batches at a time."""
        values = min(_PIECE, _bytes(self._limit) // (_BYTES_A_VALUE * self.workers.count))
        rows = max(values // len(self._selected), 2048)
        size, held = min(rows, BATCH), self._at_hand()
        batches = self._table.select(self._listed).to_arrow_reader(size) if held is None else held.to_batches(size)
        try:
            yield from map(pa.Table.from_batches, batched(filter(len, batches), rows // size, strict=False))
        except OSError as error:
            # Arrow's stream keeps only the text of DuckDB's error.
            raise duckdb.InterruptException(error) if str(error).startswith("INTERRUPT") else Unsuited from error
