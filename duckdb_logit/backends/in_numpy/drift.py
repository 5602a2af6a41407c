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
from ...kernels.batches import Array
from ...kernels.threads import ALONE
from ...quoting import identifier
from ...steps import Step
from .. import Unsuited
from . import binning
from .counting import MOST_CELLS, Places, counted
from .fetching import EXACT, TEXT
from .packing import Part, base, packed, screened_groups, stacked
from .reading import Column, Rows, read

_AT_ONCE = 10
# The code of a stretch so near a lone value of the reference as to agree with it.
_DOUBTFUL = -2
_BLOCKS = {"grp": "INTEGER", **summaries.VALUE_BLOCKS, "score": "DOUBLE"}


class _Feature(NamedTuple):
    place: int
    #: What its column is called in the batches.
    name: str
    column: Column
    special: Sequence[float]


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


def _hashes(texts: Sequence[str]) -> Array:
    """A number for each category, and NaN for the missing values."""
    digests = (hashlib.blake2b(text.encode(), digest_size=6).digest() for text in texts)
    return np.array([*map(int.from_bytes, digests), np.nan], float)


class Drifting:
    """The call's first table. `others` has the types of the other table's columns."""

    def __init__(self, call: Call, features: Sequence[str], others: Mapping[str, str], special: Sequence[Any] | None):
        self._call, types = call, call.source.types
        self._features = [_feature(place, x, types[x], others[x], special) for place, x in enumerate(features, 1)]

    def _summaries(self, rows: Rows, columns: dict[str, Array], n_excluded: Array) -> tuple[Step, Step]:
        """The groups and the blocks. Each block has its `group`, and the `place` of its feature."""
        if len(columns["group"]) > MOST_CELLS:
            raise Unsuited
        columns["grp"] = base(rows, columns["group"], len(self._features)) + columns["place"]
        groups = screened_groups(rows, columns, n_excluded, len(self._features))
        return groups, packed(replace(rows, keys=None), _BLOCKS, columns)

    def to_bin(self, bins: int) -> tuple[Step, Step]:
        found = list[Part]()
        # The groups must have the same codes throughout, so with any they are read only once.
        for some in batched(self._features, len(self._features) if self._call.groups else _AT_ONCE, strict=False):
            rows = read(self._call, {one.name: one.column for one in some}, 2000)
            found += _to_bin(rows, some, bins)
        return self._summaries(rows, stacked(found), np.array([group.n_excluded for group in rows.groups]))

    def beside(self, bins: Step) -> tuple[Step, Step]:
        by_place = defaultdict(list)
        for row in steps.records(bins, ["grp", "bin", "lowest", "highest", "upper", "per_value"]):
            if row["bin"] > 0:
                by_place[(row["grp"] - 1) % len(self._features) + 1].append(row)
        placings = [
            _of_categories if one.column.form == "code" else _of_numbers(by_place[one.place], one.special)
            for one in self._features
        ]
        rows, cells, n_excluded = counted(self._call, [one.column for one in self._features], placings)
        if (cells["code"] == _DOUBTFUL).any():
            raise Unsuited
        cells |= dict.fromkeys(["non_events", "non_event_squares", "n_excluded"], np.zeros(len(cells["group"])))
        cells |= {"events": cells["weight"], "event_squares": cells["squares"], "event_rows": cells["n_rows"]}
        return self._summaries(rows, cells, n_excluded)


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

    hashes = {one.name: _hashes(rows.categories[one.name].to_pylist()) for one in features if one.column.form == "code"}
    items = list(product(range(len(rows.groups)), features))
    outer, inner = (rows.workers, ALONE) if len(items) >= rows.workers.count else (ALONE, rows.workers)
    return outer.map(part, items)


def _of_numbers(bins: Sequence[Mapping[str, Any]], special: Sequence[float]) -> Places:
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
    scores = np.array([np.nextafter(edges.min(initial=np.inf), -np.inf), *edges, np.nan, *special])
    return Places(scores, np.array([0, *(_DOUBTFUL * doubtful), 0, *range(1, len(special) + 1)]), edges, special)


def _of_categories(texts: list[str]) -> Places:
    return Places(_hashes(texts), np.full(len(texts) + 1, -1))
