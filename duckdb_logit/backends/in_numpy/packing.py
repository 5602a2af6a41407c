"""Runs a kernel on each group, and packs what it finds as a summary."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ... import arrow, steps, summaries
from ...arrow import Arrow
from ...kernels.batches import Array, joined, length
from ...kernels.threads import ALONE, LARGE, Workers
from ...steps import Step
from ...summaries import Summary
from .reading import Group, Rows

#: One group's rows of a summary. Each column is an array, or one number for all its rows.
type Part = Mapping[str, Any]

# Smaller groups than this hold the interpreter's lock for most of their time.
_SHARED_FROM = 10_000


def each_group[T](rows: Rows, kernel: Callable[[Group, Workers], T]) -> list[T]:
    """Threads share out the work of a large group, and otherwise the groups."""
    sizes = [length(group.batches) for group in rows.groups]
    if len(sizes) == 1:
        return [kernel(rows.groups[0], rows.workers)]
    small = [place for place, size in enumerate(sizes) if size < LARGE]
    workers = rows.workers if sum(sizes[place] for place in small) > _SHARED_FROM * len(small) else ALONE
    found = dict(zip(small, workers.map(lambda place: kernel(rows.groups[place], ALONE), small), strict=True))
    return [found[place] if place in found else kernel(group, rows.workers) for place, group in enumerate(rows.groups)]


def stacked(parts: Sequence[Part]) -> dict[str, Any]:
    """The parts' columns end to end, and as `part` the number of the one that each row came from."""
    sizes = [max((len(value) for value in part.values() if isinstance(value, np.ndarray)), default=1) for part in parts]
    columns = {"part": np.repeat(np.arange(len(parts)), sizes)}
    for name, value in parts[0].items():
        values = [part[name] for part in parts]
        columns[name] = np.concatenate(values) if isinstance(value, np.ndarray) else np.repeat(values, sizes)
    return columns


class Totals:
    """Sums over the pieces of a table, for each `group` and each value of the columns `by`."""

    def __init__(self, by: Sequence[str]) -> None:
        self._by = ["group", *by]
        #: The groups so far, as `Rows.keys` has them, and the sums in the order of the groups.
        self.keys: Arrow | None = None
        self.columns: dict[str, Array] = {}

    def add(self, pieces: Sequence[tuple[Arrow | None, dict[str, Array]]]) -> None:
        """Each piece's keys, and its sums, in which `group` is a place in those."""
        own_keys, sums = zip(*[(self.keys, self.columns)] * bool(self.columns), *pieces, strict=True)
        columns = joined(sums)
        if own_keys[0] is not None:
            keys, offsets = pa.concat_arrays(own_keys), np.cumsum([0, *map(len, own_keys[:-1])])
            groups = columns["group"] + np.repeat(offsets, [len(one["group"]) for one in sums])
            codes = [arrow.values(field.dictionary_encode("encode").indices) for field in keys.flatten()]
            _, first, numbers = np.unique(codes, axis=1, return_index=True, return_inverse=True)
            self.keys = keys.take(arrow.numbers(first, pa.int32()))
            columns = columns | {"group": numbers.take(groups)}
        # By their bits, so that NaN equals itself.
        bits = np.array([columns[name] for name in self._by], float).view(np.int64)
        order = np.lexsort(bits[::-1])
        starts = np.flatnonzero(np.diff(bits[:, order], prepend=-1).any(axis=0))
        self.columns = {
            name: values[order[starts]] if name in self._by else np.add.reduceat(values[order], starts)
            for name, values in columns.items()
        }


def packed(rows: Rows, summary: Summary, columns: Mapping[str, Any], **types: str) -> Step:
    """Columns of numbers, or of Arrow, as a summary of the groups that `part` numbers."""
    arrays = {
        name: values if isinstance(values, pa.Array) else arrow.numbers(values)
        for name, values in columns.items()
        if name in summary
    }
    if rows.keys is not None:
        arrays["grp"] = rows.keys.take(arrow.numbers(columns["part"], pa.int32()))
    declared = {"grp": rows.types.get("grp", steps.UNTYPED)} | summaries.types(summary, rows.whole_weights, **types)
    return steps.given(pa.table(arrays), declared)
