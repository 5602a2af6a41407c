"""The form in which every kernel takes its rows."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .threads import slices

Array: TypeAlias = NDArray[Any]
#: Some rows, as arrays by name: a boolean `event`, `weight` unless each row counts once, and the values to be read.
Batch: TypeAlias = dict[str, Array]
#: The rows of one group. There is at least one batch, which may be empty.
Batches: TypeAlias = Sequence[Batch]


def length(batches: Batches) -> int:
    return sum(len(batch["event"]) for batch in batches)


def chosen(batch: Batch, places: Array) -> Batch:
    return {name: values.take(places) for name, values in batch.items()}


def joined(batches: Batches) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def cut(batches: Iterable[Batch], size: int) -> list[Batch]:
    """The same rows in batches of at most `size`, with no copy."""
    return [
        {name: values[part] for name, values in batch.items()}
        for batch in batches
        for part in slices(len(batch["event"]) or 1, size)
    ]


def sample(batches: Batches, size: int) -> Array:
    """About `size` scores from all through the rows. An odd stride seldom falls in step with their order."""
    stride = length(batches) // size | 1
    return np.concatenate([batch["score"][::stride] for batch in batches])


def total(batch: Batch, values: Array) -> float:
    """The weighted sum of a value of each row, or the weight of the rows where it is true."""
    if "weight" in batch:
        return float((batch["weight"] * values).sum())
    return float(np.count_nonzero(values) if values.dtype == bool else values.sum())


def classes(batch: Batch) -> tuple[float, float]:
    """The weight of the events and of the non-events."""
    return total(batch, batch["event"]), total(batch, ~batch["event"])


def by_class(batch: Batch, keys: Array, size: int, values: Array | None = None) -> Array:
    """For each key below `size`, the weight of its non-events and of its events, or their weighted sums of `values`."""
    weights = batch.get("weight")
    if values is not None:
        weights = values if weights is None else weights * values
    pairs = keys << 1
    pairs |= batch["event"]
    return np.bincount(pairs, weights, 2 * size).reshape(size, 2)
