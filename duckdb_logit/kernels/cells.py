"""The blocks of a screen, by NumPy's sort: as few as the binning rule needs, with none left to split."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ranks import Arrow, Vector
from .threads import each, worthwhile

#: The values that stand alone grow with the square of the bins.
MOST_BINS = 200


def _lone_values(ordered: Vector, bins: int) -> Vector:
    """Those that can end a bucket or fill one, and enough others to show whether there are more values than bins."""
    # NTILE's buckets end up to a quarter of `bins` rows after an even split would.
    near_ends = np.arange(bins + 1)[:, None] * len(ordered) // bins + np.arange(-1, bins // 4 + 2)
    firsts = [0]
    while len(firsts) <= bins and ordered[firsts[-1]] < ordered[-1]:
        firsts.append(int(np.searchsorted(ordered, ordered[firsts[-1]], "right")))
    return np.unique(ordered.take(np.append(near_ends, firsts), mode="clip"))


def _blocks(values: Vector, event_places: NDArray[np.int64], bins: int, categorical: bool) -> list[NDArray[Any]]:
    """The lowest value, highest value, rows and events of each block. NaN sorts last, into the missing block."""
    events = values.take(event_places)
    events.sort()
    values.sort()
    present = values[: np.searchsorted(values, np.nan)]
    lone = np.unique(present) if categorical or not len(present) else _lone_values(present, bins)
    sides = [np.searchsorted(present, lone, "left"), np.searchsorted(present, lone, "right")]
    bounds = np.unique(np.concatenate([*sides, [0, len(present), len(values)]]))
    lowest = values[bounds[:-1]]
    event_bounds = np.append(np.searchsorted(events, lowest), len(events))
    return [lowest, values[bounds[1:] - 1], np.diff(bounds), np.diff(event_bounds)]


def screen_blocks(table: Arrow, categorical: Sequence[bool], bins: int, outsized: float) -> Arrow | None:
    """Each feature's blocks, from `_logit_screen_columns`; or None if some value was too fine for a DOUBLE."""
    import pyarrow as pa

    def column(place: int) -> NDArray[Any]:
        return np.concatenate([np.from_dlpack(chunk) for chunk in table.column(place).chunks])

    event_places = np.flatnonzero(column(0))

    def feature(place: int) -> Arrow:
        values = column(place)
        if outsized in values:
            return None
        parts = _blocks(values, event_places, bins, categorical[place - 1])
        parts += [np.full(len(parts[0]), constant) for constant in (place, categorical[place - 1])]
        return pa.table(parts, ["lowest", "highest", "n_rows", "events", "place", "categorical"])

    found = each(feature, range(1, table.num_columns), worthwhile(len(table) * len(categorical)))
    return None if any(blocks is None for blocks in found) else pa.concat_tables(found)
