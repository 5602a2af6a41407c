"""Runs a kernel on each group, and packs what it finds as a summary."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ... import arrow, steps, summaries
from ...kernels.batches import Array, length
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
    most = max(LARGE, sum(sizes) // (4 * rows.workers.count))
    small = [place for place, size in enumerate(sizes) if size < most]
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


def base(rows: Rows, groups: Array, features: int) -> Array:
    """What each group's features are numbered from: 0 without `by`."""
    return np.asarray((groups + (rows.keys is not None)) * features)


def screened_groups(rows: Rows, cells: Mapping[str, Array], n_excluded: Array, features: int) -> Step:
    """From the `events` in each `group` at each feature's `place`."""
    own, groups = cells["place"] == 1, np.arange(len(n_excluded))
    totals = {"part": groups, "non_events": 0 * groups, "n_excluded": n_excluded, "base": base(rows, groups, features)}
    totals["events"] = np.bincount(cells["group"][own].astype(int), cells["events"][own], len(groups))
    return packed(rows, summaries.SCREENED_GROUPS, totals)
