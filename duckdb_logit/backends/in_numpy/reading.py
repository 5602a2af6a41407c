"""Gives each group's usable rows as batches of arrays.

Nothing here raises a user's error. Whatever is wrong or unusual is `Unsuited`, and so left to the entry macros.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from ... import arrow
from ...arrow import Arrow
from ...calls import Call
from ...kernels.batches import Array, Batch, Batches, chosen, cut, length
from ...kernels.threads import ALONE, Workers, awaited
from ...sources.tables import argument_sql, group_columns
from .. import Unsuited
from .fetching import BATCH, MOST_COUNTED, WHOLE, Fetching, group_type

_MOST_GROUPS = 65_536


class Column(NamedTuple):
    """A value to read. A `number` may be rounded to a DOUBLE, an `exact` one or a time may not, and a `code` stands for
    a category. Where one is missing, its row is left out; or `kept`, with NaN or with the code after all others."""

    sql: str
    form: Literal["number", "exact", "code"]
    kept: bool = False


class Group(NamedTuple):
    batches: Batches
    n_excluded: int


@dataclass
class Rows:
    """A table as the kernels take it."""

    groups: list[Group]
    #: Each group's value of `by`, as a struct, or None without it.
    keys: Arrow | None
    #: The SQL type of each column, and of the groups as `grp`.
    types: dict[str, str]
    #: The Arrow type that each column came in.
    fetched: dict[str, pa.DataType]
    whole_weights: bool
    workers: Workers
    #: What the codes of each `code` column stand for.
    categories: dict[str, Arrow] = field(default_factory=dict)

    #: Whether the weights are sampling weights.
    sampling: bool = False

    def squared(self, batches: Batches) -> Batches:
        """Under sampling, the same rows with each weight as a `square` too, to be summed beside any `extra`."""
        if not self.sampling:
            return batches
        squares = (batch.get("weight", np.ones(len(batch["event"]))) for batch in batches)
        return [{"extra": square, **batch, "square": square} for batch, square in zip(batches, squares, strict=True)]

    def restored(self, name: str, values: Array) -> Arrow:
        """A column's values from their DOUBLEs or codes, in a form that casts to its SQL type."""
        if name in self.categories:
            known = np.where(values < len(self.categories[name]), values, np.nan)
            return self.categories[name].take(arrow.numbers(known, pa.int32()))
        return arrow.numbers(values, self.fetched[name])


def _encoded(column: Arrow, workers: Workers) -> tuple[Arrow, Arrow]:
    """The column as codes, and the values that they stand for."""
    if pa.types.is_integer(column.type) and not column.null_count:
        ends = workers.map(
            lambda chunk: (arrow.values(chunk).min(), arrow.values(chunk).max()), filter(len, column.chunks)
        )
        low, high = int(min(low for low, _ in ends)), int(max(high for _, high in ends))
        if 0 <= low <= high < 128:
            # Small numbers are their own codes.
            return column, arrow.numbers(np.arange(high + 1), column.type)
    try:
        encoded = pa.chunked_array(workers.map(lambda chunk: chunk.dictionary_encode(), column.chunks))
        encoded = encoded.unify_dictionaries()
    except pa.ArrowNotImplementedError as error:
        raise Unsuited from error
    values = encoded.chunk(0).dictionary
    if pa.types.is_string_view(values.type) or pa.types.is_large_string(values.type):
        values = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        # DuckDB takes the two zeros as one value, and so every NaN.
        numbers = arrow.values(values)
        if np.isnan(numbers).any() or np.signbit(numbers[numbers == 0]).any():
            raise Unsuited
    return pa.chunked_array([chunk.indices for chunk in encoded.chunks]), values


def _filled(array: Arrow, filler: float, dtype: type) -> Array:
    values, valid = arrow.values(array), arrow.validity(array)
    return values.astype(dtype, copy=False) if valid is None else np.where(valid, values, dtype(filler))


class _Cleaner:
    """Turns a batch of Arrow columns into its usable rows, and the group codes of the rows that are left out."""

    def __init__(self, columns: Mapping[str, Column], types: Mapping[str, str], categories: Mapping[str, Arrow]):
        self._columns, self._types, self._categories = columns, types, categories

    def _events(self, batch: Arrow, missing: list[Array]) -> Array:
        if "label" not in self._types:
            return np.ones(len(batch), bool)
        labels = arrow.values(batch["label"])
        if (valid := arrow.validity(batch["label"])) is not None:
            labels = np.where(valid, labels, 0)
            missing.append(~valid)
        events: Array = labels == 1
        if (labels != events).any() if labels.dtype.kind == "f" else labels.view(f"u{labels.itemsize}").max() > 1:
            raise Unsuited
        return events

    def _weights(self, batch: Arrow, missing: list[Array]) -> Array:
        weights = _filled(batch["weight"], 1, np.float64)
        lowest = weights.min() or weights.min(where=weights != 0, initial=1)
        if not lowest >= 1e-60 or weights.max() > 1e60:
            raise Unsuited
        if (valid := arrow.validity(batch["weight"])) is not None:
            missing.append(~valid)
        return weights

    def _values(self, batch: Arrow, name: str, missing: list[Array]) -> Array:
        column = self._columns[name]
        if column.form == "code":
            codes = _filled(batch[name], len(self._categories[name]), np.int32)
            if batch[name].null_count and not column.kept:
                missing.append(codes == len(self._categories[name]))
            return codes
        values = _filled(batch[name], np.nan, np.float64)
        large = column.form == "exact" and self._types[name].endswith(("BIGINT", "STAMP", "S"))
        if large and (np.abs(values) >= 2**53).any():
            raise Unsuited
        if not column.kept and np.isnan(values.min()):
            missing.append(np.isnan(values))
        return values

    def __call__(self, batch: Arrow) -> tuple[Batch, Batch]:
        missing: list[Array] = []
        rows = {"event": self._events(batch, missing)}
        rows |= {name: self._values(batch, name, missing) for name in self._columns}
        removed: Array | bool = False
        if "weight" in self._types:
            rows["weight"] = self._weights(batch, missing)
            removed = not rows["weight"].min() and rows["weight"] == 0
        if not missing and removed is False:
            return rows, {name: values[:0] for name, values in rows.items()}
        excluded = np.logical_or.reduce(missing or [np.zeros(len(batch), bool)]) > removed
        return chosen(rows, np.flatnonzero(~(excluded | removed))), chosen(rows, np.flatnonzero(excluded))


def _split(
    cleaned: Sequence[tuple[Batch, Batch]], keys: Mapping[str, int], workers: Workers, fewest_rows: int | None
) -> tuple[list[Group], Array]:
    """The groups that occur, and their codes. `keys` has the number of codes of each group column. Without
    `fewest_rows`, each group has all the rows, in which a column `group` has their own group's number."""
    size = int(np.prod(list(keys.values()), dtype=float))
    if size > _MOST_GROUPS:
        raise Unsuited

    def codes(batch: Batch) -> Array:
        found = np.zeros(len(batch["event"]), np.int32)
        for name, count in keys.items():
            found *= count
            found += batch.pop(name)
        return found.astype(np.uint8 if size <= 256 else np.uint16)

    coded = workers.map(lambda pair: (codes(pair[0]), np.bincount(codes(pair[1]), minlength=size)), cleaned)
    counts = np.array(workers.map(lambda pair: np.bincount(pair[0], minlength=size), coded))
    excluded = np.sum([left_out for _, left_out in coded], axis=0)
    present = np.flatnonzero(counts.sum(axis=0) + excluded)
    if fewest_rows is None:
        numbers = np.searchsorted(present, np.arange(size)).astype(np.min_scalar_type(size))
        batches = workers.map(lambda i: cleaned[i][0] | {"group": numbers.take(coded[i][0])}, range(len(cleaned)))
        return [Group(batches, int(n)) for n in excluded[present]], present
    if len(present) > 64 and counts.sum() < fewest_rows * len(present):
        raise Unsuited

    starts = (np.cumsum(counts.T) - counts.T.ravel()).reshape(size, -1).T
    whole = {name: np.empty(counts.sum(), values.dtype) for name, values in cleaned[0][0].items()}

    def scatter(place: int) -> None:
        order, own = np.argsort(coded[place][0], kind="stable"), counts[place]
        targets = np.repeat(starts[place] - np.cumsum(own) + own, own) + np.arange(len(order))
        for name, values in cleaned[place][0].items():
            whole[name][targets] = values.take(order)

    workers.map(scatter, range(len(cleaned)))
    spans = zip(starts[0, present], starts[-1, present] + counts[-1, present], excluded[present], strict=True)
    return [Group(cut([{k: v[a:b] for k, v in whole.items()}], BATCH), int(n)) for a, b, n in spans], present


def read(
    call: Call, columns: Mapping[str, Column], fewest_rows: int | None, counts_rows: bool = False, free: int = 0
) -> Rows:
    """The call's first table. More than a few groups are taken only if they average `fewest_rows`. `free` columns are
    too small to count toward the memory limit."""
    columns, fetching = _wanted(call, columns)
    return _rows(call, columns, fetching.types, fetching.whole(free), fetching.workers, fewest_rows, counts_rows)


def in_pieces[T](
    call: Call, columns: Mapping[str, Column], kernel: Callable[[Rows], T], added: Callable[[Sequence[T]], T]
) -> T:
    """A kernel's sum over the pieces of a table of any size. Each has its own codes, and a column `group`."""
    columns, fetching = _wanted(call, columns)

    def work() -> T:
        total, first = list[T](), list(islice(pieces := fetching.pieces(), 2))
        if not first:
            raise Unsuited
        outer, inner = (fetching.workers, ALONE) if len(first) > 1 else (ALONE, fetching.workers)
        for some in outer.rounds(
            lambda x: kernel(_rows(call, columns, fetching.types, x, inner)), chain(first, pieces)
        ):
            total = [added(total + some)]
        return total[0]

    # Arrow's stream does not heed Ctrl-C.
    return awaited(work, call.source.con.interrupt)


def _wanted(call: Call, columns: Mapping[str, Column]) -> tuple[Mapping[str, Column], Fetching]:
    """The columns with the groups', and how to fetch those, the label and the weight."""
    by = group_columns(call).values()
    columns = {**columns, **{f"g{place}": Column(sql, "code", kept=True) for place, sql in enumerate(by)}}
    wanted: dict[str, tuple[str, str]] = {name: (column.sql, column.form) for name, column in columns.items()}
    for name, form in [("label", "label"), ("weight", "number")]:
        if call.expressions.get(name) is not None:
            wanted[name] = argument_sql(call, name), form
    fetching = Fetching(call.source, wanted)
    fetching.types["grp"] = group_type(call)
    return columns, fetching


def _rows(
    call: Call,
    columns: Mapping[str, Column],
    types: dict[str, str],
    fetched: Arrow,
    workers: Workers,
    fewest_rows: int | None = None,
    counts_rows: bool = False,
) -> Rows:
    workers, names = workers.for_size(len(fetched) * fetched.num_columns // 2), list(group_columns(call))
    keys = [f"g{place}" for place in range(len(names))]
    arrays, categories = dict(zip(fetched.column_names, fetched.columns, strict=True)), {}
    for name in (name for name, column in columns.items() if column.form == "code"):
        arrays[name], categories[name] = _encoded(arrays[name], workers)
    batches = (pa.table(arrays) if categories else fetched).to_batches(BATCH)
    cleaned = workers.map(_Cleaner(columns, types, categories), filter(len, batches))
    whole = bool(WHOLE.fullmatch(types.get("weight", "INTEGER")))
    if whole and "weight" in types and sum(batch["weight"].sum() for batch, _ in cleaned) >= MOST_COUNTED:
        raise Unsuited

    rows = Rows(
        [], None, types, {name: arrays[name].type for name in arrays}, whole, workers, categories, call.sampling
    )
    if not keys and fewest_rows is None:
        rows.groups = _split(cleaned, {}, workers, None)[0]
        if not rows.groups:
            raise Unsuited
        return rows
    if not keys:
        left_out = [batch for _, batch in cleaned]
        n_excluded = sum(batch["weight"].sum() for batch in left_out) if counts_rows else length(left_out)
        rows.groups = [Group([batch for batch, _ in cleaned], int(n_excluded))]
        return rows
    sizes = {name: len(categories[name]) + 1 for name in keys}
    rows.groups, present = _split(cleaned, sizes, workers, fewest_rows)
    if not rows.groups:
        raise Unsuited
    codes = np.unravel_index(present, tuple(sizes.values()))
    rows.keys = pa.StructArray.from_arrays([rows.restored(*pair) for pair in zip(keys, codes, strict=True)], names)
    return rows
