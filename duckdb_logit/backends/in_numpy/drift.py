"""Blocks of many features of two tables, in DOUBLEs that mean the same in both.

The reference is read a few columns at a time, and the current table a few batches at a time.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import batched, product
from typing import Any, NamedTuple

import numpy as np

from ... import steps, summaries
from ...calls import Call
from ...kernels import cuts
from ...kernels.batches import Array, Batch, added, chosen
from ...kernels.threads import ALONE
from ...quoting import identifier
from ...steps import Step
from .. import Unsuited
from . import binning
from .fetching import EXACT, TEXT
from .packing import Part, Totals, packed, stacked
from .reading import Column, Rows, each_piece, read

_AT_ONCE = 10
_MOST_BLOCKS = 1_000_000
_BLOCKS = {"grp": "INTEGER", **summaries.VALUE_BLOCKS, "score": "DOUBLE"}


class _Feature(NamedTuple):
    place: int
    #: What its column is called in the batches.
    name: str
    column: Column
    special: Sequence[float]


class _Stretches(NamedTuple):
    """The places at which a feature's values are counted."""

    scores: Array
    codes: Array
    #: Whether a place is so near a lone value of the reference as to agree with it.
    doubtful: Array
    edges: Array


def _feature(place: int, name: str, kind: str, other: str, special: Sequence[Any] | None) -> _Feature:
    """As `_logit_comparable` and `_logit_shared_value` make it."""
    sql, key = identifier(name), f"x{place}"
    if TEXT.fullmatch(kind) and TEXT.fullmatch(other):
        return _Feature(place, key, Column(sql, "code", kept=True), [])
    if kind.startswith(("DATE", "TIMESTAMP")) and not TEXT.fullmatch(other):
        return _Feature(place, key, Column(f"_logit_number({sql})", "number", kept=True), [])
    if not EXACT.fullmatch(kind):
        raise Unsuited
    if (kind, other) == ("DOUBLE", "FLOAT"):
        sql, kind = f"TRY_CAST({sql} AS FLOAT)", other
    return _Feature(place, key, Column(sql, "number", kept=True), binning.special_values(special, kind))


def _hashes(rows: Rows, name: str) -> Array:
    """A number for each code of a category, and NaN for that of the missing values."""
    digests = (hashlib.blake2b(text.encode(), digest_size=6).digest() for text in rows.categories[name].to_pylist())
    return np.array([*map(int.from_bytes, digests), np.nan], float)


class Drifting:
    """The call's first table. `others` has the types of the other table's columns."""

    def __init__(self, call: Call, features: Sequence[str], others: Mapping[str, str], special: Sequence[Any] | None):
        self._call, types = call, call.source.types
        self._features = [_feature(place, x, types[x], others[x], special) for place, x in enumerate(features, 1)]

    def _summaries(self, rows: Rows, columns: dict[str, Array], n_excluded: Sequence[int]) -> tuple[Step, Step]:
        """The groups and the blocks. Each block has its `group`, and the `place` of its feature."""
        count, first, groups = len(self._features), int(rows.keys is not None), np.arange(len(n_excluded))
        if len(columns["group"]) > _MOST_BLOCKS:
            raise Unsuited
        columns["grp"] = (columns["group"] + first) * count + columns["place"]
        own = columns["place"] == 1
        totals = {
            "part": groups,
            "events": np.bincount(columns["group"][own].astype(int), columns["events"][own], len(groups)),
            "non_events": np.zeros(len(groups)),
            "n_excluded": n_excluded,
            "base": (groups + first) * count,
        }
        return packed(rows, summaries.SCREENED_GROUPS, totals), packed(replace(rows, keys=None), _BLOCKS, columns)

    def to_bin(self, bins: int) -> tuple[Step, Step]:
        found = list[Part]()
        # The groups must have the same codes throughout, so with any they are read only once.
        for some in batched(self._features, len(self._features) if self._call.groups else _AT_ONCE, strict=False):
            rows = read(self._call, {one.name: one.column for one in some}, 2000)
            found += _to_bin(rows, some, bins)
        return self._summaries(rows, stacked(found), [group.n_excluded for group in rows.groups])

    def beside(self, bins: Step) -> tuple[Step, Step]:
        by_place = defaultdict(list)
        for row in steps.records(bins, ["grp", "bin", "lowest", "highest", "upper", "per_value"]):
            if row["bin"] > 0:
                by_place[(row["grp"] - 1) % len(self._features) + 1].append(row)
        numbers = (one for one in self._features if one.column.form != "code")
        between = {one.place: _of_numbers(by_place[one.place], one.special) for one in numbers}

        def sums(rows: Rows) -> tuple[Rows, dict[str, Array]]:
            return replace(rows, groups=[]), stacked([_of_groups(rows), *_beside(rows, self._features, between)])

        totals = Totals(["place", "code", "score"])
        for pieces in each_piece(self._call, {one.name: one.column for one in self._features}, sums):
            totals.add([(rows.keys, columns) for rows, columns in pieces])
            if len(totals.columns["group"]) > _MOST_BLOCKS:
                raise Unsuited
        if not totals.columns:
            raise Unsuited
        of_groups = chosen(totals.columns, np.flatnonzero(totals.columns["place"] == 0))
        found = chosen(totals.columns, np.flatnonzero(totals.columns["place"]))
        found |= dict.fromkeys(["non_events", "non_event_squares", "n_excluded"], np.zeros(len(found["group"])))
        found |= {"event_rows": found["n_rows"], "fractional": of_groups["events"][found["group"]] > 0}
        return self._summaries(replace(pieces[0][0], keys=totals.keys), found, of_groups["n_rows"].tolist())


def _to_bin(rows: Rows, features: Sequence[_Feature], bins: int) -> list[Part]:
    def part(item: tuple[int, _Feature]) -> Part:
        group, (place, name, _, special) = item
        batches = binning.of_feature(rows, rows.groups[group], name)
        if name not in rows.categories:
            found = binning.of_numbers(batches, 0, binning.asking(bins, None, "DOUBLE"), special, inner)
            return {**found, "group": group, "place": place}
        found, known = binning.of_categories(batches, 0, len(rows.categories[name]), inner), hashes[name]
        scores = known[np.nan_to_num(found["score"], nan=len(known) - 1).astype(int)]
        return {**found, "score": scores, "group": group, "place": place}

    hashes = {one.name: _hashes(rows, one.name) for one in features if one.name in rows.categories}
    items = list(product(range(len(rows.groups)), features))
    outer, inner = (rows.workers, ALONE) if len(items) >= rows.workers.count else (ALONE, rows.workers)
    return outer.map(part, items)


def _of_numbers(bins: Sequence[Mapping[str, Any]], special: Sequence[float]) -> _Stretches:
    """The line is cut where each bin starts, where each range ends, and around each lone value."""
    if len(bins) > 2000:
        raise Unsuited
    alone = np.array([row["lowest"] for row in bins if row["per_value"]], float)
    with np.errstate(invalid="ignore"):
        near = np.nan_to_num([alone - 2e-6 * abs(alone), alone + 2e-6 * abs(alone)], nan=np.inf, posinf=np.inf)
    tops = np.array([row["highest"] for row in bins if row["upper"] is None or row["per_value"]], float)
    ends = np.nextafter(tops[tops < np.inf], np.inf)
    edges = np.unique(np.concatenate([[row["lowest"] for row in bins], ends, near.ravel()]))
    doubtful = ((edges[:, None] >= near[0]) & (edges[:, None] < near[1]) & (edges[:, None] != alone)).any(axis=1)
    return _Stretches(
        np.array([np.nextafter(edges.min(initial=np.inf), -np.inf), *edges, np.nan, *special]),
        np.append(np.zeros(len(edges) + 2), np.arange(1, len(special) + 1)),
        np.pad(doubtful, (1, 1 + len(special))),
        edges,
    )


def _of_categories(hashes: Array) -> _Stretches:
    return _Stretches(hashes, np.full(len(hashes), -1), np.zeros(len(hashes), bool), np.empty(0))


def _of_groups(rows: Rows) -> Part:
    """At place 0, each group's rows that are left out as `n_rows`, and its fractional weights as `events`."""
    groups = len(rows.groups)
    fractional = np.zeros(groups)
    for batch in [] if rows.whole_weights else rows.groups[0].batches:
        fractional[batch["group"][batch["weight"] % 1 > 0]] = 1
    found = dict.fromkeys(["code", "score", "event_squares"], np.zeros(groups)) | {"events": fractional}
    return found | {"group": np.arange(groups), "place": 0, "n_rows": np.array([g.n_excluded for g in rows.groups])}


def _beside(rows: Rows, features: Sequence[_Feature], between: Mapping[int, _Stretches]) -> list[Part]:
    every = [
        between[one.place] if one.place in between else _of_categories(_hashes(rows, one.name)) for one in features
    ]
    groups, sizes = len(rows.groups), [len(one.scores) for one in every]
    if groups * max(sizes) > _MOST_BLOCKS:
        raise Unsuited

    def count(batch: Batch) -> list[Array]:
        placed = (
            cuts.places(batch[name], between[place].edges, special) if place in between else batch[name]
            for place, name, _, special in features
        )
        return list(cuts.counted(batch, placed, sizes, groups, rows.sampling))

    def part(feature: _Feature, stretches: _Stretches, *counts: Array) -> Part:
        group, at = np.nonzero((sums := added(counts))[0])
        if stretches.doubtful[at].any():
            raise Unsuited
        found = dict(zip(["n_rows", "events", "event_squares"], sums[:, group, at], strict=True))
        return found | {
            "score": stretches.scores[at],
            "code": stretches.codes[at],
            "group": group,
            "place": feature.place,
        }

    return list(map(part, features, every, *rows.workers.map(count, rows.groups[0].batches), strict=True))
