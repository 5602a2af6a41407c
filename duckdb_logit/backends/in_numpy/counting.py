"""Counts many features' values at places that are known beforehand, a piece of the table at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ... import arrow
from ...calls import Call
from ...kernels import cuts
from ...kernels.batches import Array, Batch, added, chosen, joined
from .. import Unsuited
from .packing import Part, stacked
from .reading import Column, Rows, in_pieces

MOST_CELLS = 1_000_000
_KEYS = ("group", "place", "event", "code", "score")


class Places(NamedTuple):
    """Where a feature's values are counted: at each of its codes, or as `cuts.places` puts them among its `edges` and
    `special` values. Places with the same score and code are added up."""

    scores: Array
    codes: Array
    edges: Array | None = None
    special: Sequence[float] = ()


#: A feature's places; or what gives them, from the text of the categories that a piece has. The missing one is last.
type Placing = Places | Callable[[list[str]], Places]


type _Sums = tuple[Rows, dict[str, Array]]


class Counted(NamedTuple):
    #: The table's types and its groups' keys, with no rows.
    rows: Rows
    #: A row for each `group`, feature's `place`, `event`, `code` and `score`, with its `n_rows`, `weight` and
    #: `squares`, and whether any weight in the group is `fractional`.
    cells: dict[str, Array]
    n_excluded: Array


def _of_groups(rows: Rows) -> Part:
    """At place 0, each group's rows that are left out as `n_rows`, and whether a weight is fractional as `weight`."""
    groups = len(rows.groups)
    fractional = np.zeros(groups)
    for batch in [] if rows.whole_weights else rows.groups[0].batches:
        fractional[batch["group"][batch["weight"] % 1 > 0]] = 1
    found = dict.fromkeys(["event", "code", "score", "squares"], np.zeros(groups)) | {"weight": fractional}
    return found | {"group": np.arange(groups), "place": 0, "n_rows": np.array([g.n_excluded for g in rows.groups])}


def _of_piece(rows: Rows, placings: Sequence[Placing]) -> _Sums:
    every = {
        f"x{place}": one(rows.categories[f"x{place}"].to_pylist()) if callable(one) else one
        for place, one in enumerate(placings, 1)
    }
    sides = 1 + ("label" in rows.types)
    lines, sizes = sides * len(rows.groups), [len(one.scores) for one in every.values()]
    if lines * max(sizes) > MOST_CELLS:
        raise Unsuited

    def count(batch: Batch) -> list[Array]:
        placed = (
            batch[name] if one.edges is None else cuts.places(batch[name], one.edges, one.special)
            for name, one in every.items()
        )
        keys = batch["group"] * np.int32(2) + batch["event"] if sides == 2 else batch["group"]
        return list(cuts.counted(batch | {"group": keys}, placed, sizes, lines, rows.sampling))

    def part(place: int, places: Places, *counts: Array) -> Part:
        line, at = np.nonzero((sums := added(counts))[0])
        found = dict(zip(["n_rows", "weight", "squares"], sums[:, line, at], strict=True))
        found |= {"group": line // sides, "event": line % sides == sides - 1}
        return found | {"score": places.scores[at], "code": places.codes[at], "place": place}

    counts = rows.workers.map(count, rows.groups[0].batches)
    parts = map(part, range(1, len(every) + 1), every.values(), *counts, strict=True)
    return replace(rows, groups=[], categories={}), stacked([_of_groups(rows), *parts])


def _added_up(pieces: Sequence[_Sums]) -> _Sums:
    """In each piece, and in the result, `group` is a place in its own keys. The cells come in the groups' order."""
    rows, cells = pieces[0][0], dict(joined([cells for _, cells in pieces]))
    if own := [piece.keys for piece, _ in pieces if piece.keys is not None]:
        keys, offsets = pa.concat_arrays(own), np.cumsum([0, *map(len, own[:-1])])
        codes = [arrow.values(field.dictionary_encode("encode").indices) for field in keys.flatten()]
        _, first, numbers = np.unique(codes, axis=1, return_index=True, return_inverse=True)
        rows = replace(rows, keys=keys.take(arrow.numbers(first, pa.int32())))
        cells["group"] = numbers.take(cells["group"] + np.repeat(offsets, [len(one["group"]) for _, one in pieces]))
    # By their bits, so that NaN equals itself.
    bits = np.array([cells[name] for name in _KEYS], float).view(np.int64)
    order = np.lexsort(bits[::-1])
    starts = np.flatnonzero(np.diff(bits[:, order], prepend=-1).any(axis=0))
    if len(starts) > MOST_CELLS:
        raise Unsuited
    sums = {name: np.add.reduceat(cells[name][order], starts) for name in cells.keys() - {*_KEYS}}
    return rows, sums | {name: cells[name][order[starts]] for name in _KEYS}


def counted(call: Call, columns: Sequence[Column], placings: Sequence[Placing]) -> Counted:
    """Of the call's first table, whatever its size."""
    named = {f"x{place}": column for place, column in enumerate(columns, 1)}
    rows, cells = in_pieces(call, named, lambda rows: _of_piece(rows, placings), _added_up)
    groups, cells = (chosen(cells, np.flatnonzero(wanted)) for wanted in (cells["place"] == 0, cells["place"] > 0))
    return Counted(rows, cells | {"fractional": groups["weight"][cells["group"]] > 0}, groups["n_rows"])
