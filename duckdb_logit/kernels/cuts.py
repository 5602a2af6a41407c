"""Counts the rows of every group between fixed cuts, with no need to sort or split them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from .batches import Array, Batch

# Up to this many cuts, comparing with each is quicker than a search.
_MOST_COMPARED = 48
_MOST_CROSSED = 4096


def places(values: Array, cuts: Array, special: Sequence[float]) -> Array:
    """How many cuts are at or under each value. After those places come the missing values' and each special code's."""
    if searched := len(cuts) + len(special) > _MOST_COMPARED:
        found = np.searchsorted(cuts, values, side="right")
    else:
        found = np.add.reduce((values >= cuts[:, None]).view(np.uint8), axis=0, dtype=np.uint8)
    for code, value in reversed(list(enumerate(special, 2))):
        found[values == value] = len(cuts) + code
    # NaN passes no comparison, and a search puts it last.
    if (searched or not found.all()) and np.isnan(values.min(initial=0)):
        found[np.isnan(values)] = len(cuts) + 1
    return np.asarray(found)


def counted(batch: Batch, placed: Iterable[Array], sizes: Sequence[int], groups: int, squares: bool) -> Iterator[Array]:
    """For each of some columns of places below its size: the rows, the weight and the squared weight at each `group`
    and place. Counting is the slow step, so columns with few places are crossed, and counted together."""
    weights = [batch.get("weight"), batch["weight"] ** 2 if squares and "weight" in batch else None]
    columns, waiting = iter(placed), deque(sizes)
    while waiting:
        shape = [groups, waiting.popleft()]
        while waiting and math.prod(shape) * waiting[0] <= min(_MOST_CROSSED, len(batch["group"])):
            shape.append(waiting.popleft())
        keys = batch["group"].astype(np.min_scalar_type(cells := math.prod(shape)))
        for size in shape[1:]:
            keys *= size
            np.add(keys, next(columns), out=keys, casting="unsafe")
        rows = np.bincount(keys, minlength=cells)
        sums = np.reshape(
            [rows, *(rows if one is None else np.bincount(keys, one, cells) for one in weights)], (3, *shape)
        )
        yield from (np.einsum(sums, range(sums.ndim), [0, 1, axis]) for axis in range(2, sums.ndim))
