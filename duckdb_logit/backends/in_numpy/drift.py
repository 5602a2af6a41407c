"""Blocks of many features of two tables, in DOUBLEs that mean the same in both. A few columns are read at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from ... import steps, summaries
from ...calls import Call
from ...kernels import cuts
from ...kernels.batches import Array, Batch
from ...kernels.threads import ALONE
from ...quoting import identifier
from ...steps import Step
from .. import Unsuited
from . import binning
from .fetching import EXACT, TEXT
from .packing import Part, packed, stacked
from .reading import Column, Rows, read

_AT_ONCE = 10
_MOST_BLOCKS = 1_000_000
_BLOCKS = {"grp": "INTEGER", **summaries.VALUE_BLOCKS, "score": "DOUBLE"}


class _Feature(NamedTuple):
    place: int
    column: Column
    special: Sequence[float]


def _feature(place: int, name: str, kind: str, other: str, special: Sequence[Any] | None) -> _Feature:
    """As `_logit_comparable` and `_logit_shared_value` make it."""
    sql = identifier(name)
    if TEXT.fullmatch(kind) and TEXT.fullmatch(other):
        return _Feature(place, Column(sql, "code", kept=True), [])
    if kind.startswith(("DATE", "TIMESTAMP")) and not TEXT.fullmatch(other):
        return _Feature(place, Column(f"_logit_number({sql})", "number", kept=True), [])
    if not EXACT.fullmatch(kind):
        raise Unsuited
    if (kind, other) == ("DOUBLE", "FLOAT"):
        sql, kind = f"TRY_CAST({sql} AS FLOAT)", other
    return _Feature(place, Column(sql, "number", kept=True), binning.special_values(special, kind))


def _hashes(rows: Rows, name: str) -> Array:
    """A number for each code of a category, and NaN for that of the missing values."""
    digests = (hashlib.blake2b(text.encode(), digest_size=6).digest() for text in rows.categories[name].to_pylist())
    return np.array([*map(int.from_bytes, digests), np.nan], float)


class Drifting:
    """The call's first table. `others` has the types of the other table's columns."""

    def __init__(self, call: Call, features: Sequence[str], others: Mapping[str, str], special: Sequence[Any] | None):
        self._call, types = call, call.source.types
        self._features = [_feature(place, x, types[x], others[x], special) for place, x in enumerate(features, 1)]

    def _summaries(
        self, parts_of: Callable[[Rows, Mapping[str, _Feature]], Iterator[Part]], fewest: int | None
    ) -> tuple[Step, Step]:
        """The groups and the blocks. Each part has its `group`, and the `place` of its feature."""
        found, count = list[Part](), len(self._features)
        # The groups must have the same codes throughout, so with any they are read only once.
        for some in batched(self._features, count if self._call.groups else _AT_ONCE, strict=False):
            named = {f"x{feature.place}": feature for feature in some}
            rows = read(self._call, {name: one.column for name, one in named.items()}, fewest)
            found += parts_of(rows, named)
        columns, first = stacked(found), int(rows.keys is not None)
        if len(columns["part"]) > _MOST_BLOCKS:
            raise Unsuited
        columns["grp"] = (columns["group"] + first) * count + columns["place"]
        own = columns["place"] == 1
        totals = {
            "part": np.arange(len(rows.groups)),
            "events": np.bincount(columns["group"][own].astype(int), columns["events"][own], len(rows.groups)),
            "non_events": np.zeros(len(rows.groups)),
            "n_excluded": [group.n_excluded for group in rows.groups],
            "base": (np.arange(len(rows.groups)) + first) * count,
        }
        return packed(rows, summaries.SCREENED_GROUPS, totals), packed(replace(rows, keys=None), _BLOCKS, columns)

    def to_bin(self, bins: int) -> tuple[Step, Step]:
        def parts_of(rows: Rows, named: Mapping[str, _Feature]) -> Iterator[Part]:
            def part(item: tuple[int, str]) -> Part:
                (group, name), feature = item, named[item[1]]
                batches = binning.of_feature(rows, rows.groups[group], name)
                if name not in rows.categories:
                    found = binning.of_numbers(batches, 0, binning.asking(bins, None, "DOUBLE"), feature.special, inner)
                    return {**found, "group": group, "place": feature.place}
                found, known = binning.of_categories(batches, 0, len(rows.categories[name]), inner), hashes[name]
                scores = known[np.nan_to_num(found["score"], nan=len(known) - 1).astype(int)]
                return {**found, "score": scores, "group": group, "place": feature.place}

            hashes = {name: _hashes(rows, name) for name in named if name in rows.categories}
            items = [(group, name) for group in range(len(rows.groups)) for name in named]
            outer, inner = (rows.workers, ALONE) if len(items) >= rows.workers.count else (ALONE, rows.workers)
            yield from outer.map(part, items)

        return self._summaries(parts_of, 2000)

    def beside(self, bins: Step) -> tuple[Step, Step]:
        by_place = defaultdict(list)
        for row in steps.records(bins, ["grp", "bin", "lowest", "highest", "upper", "per_value"]):
            if row["bin"] > 0:
                by_place[(row["grp"] - 1) % len(self._features) + 1].append(row)

        def parts_of(rows: Rows, named: Mapping[str, _Feature]) -> Iterator[Part]:
            fractional = np.zeros(len(rows.groups), bool)
            for batch in [] if rows.whole_weights else rows.groups[0].batches:
                fractional[batch["group"][batch["weight"] % 1 > 0]] = True
            for name, feature in named.items():
                found = _between(rows, name, feature, by_place[feature.place])
                yield {**found, "fractional": fractional[found["group"]]}

        return self._summaries(parts_of, None)


def _cuts(bins: Sequence[Mapping[str, Any]]) -> tuple[Array, Array]:
    """Where each bin starts and each range ends; and which stretches are so near a lone value as to agree with it."""
    alone = np.array([row["lowest"] for row in bins if row["per_value"]], float)
    with np.errstate(invalid="ignore"):
        near = np.nan_to_num([alone - 2e-6 * abs(alone), alone + 2e-6 * abs(alone)], nan=np.inf, posinf=np.inf)
    tops = np.array([row["highest"] for row in bins if row["upper"] is None or row["per_value"]], float)
    ends = np.nextafter(tops[tops < np.inf], np.inf)
    found = np.unique(np.concatenate([[row["lowest"] for row in bins], ends, near.ravel()]))
    return found, ((found[:, None] >= near[0]) & (found[:, None] < near[1]) & (found[:, None] != alone)).any(axis=1)


def _between(rows: Rows, name: str, feature: _Feature, bins: Sequence[Mapping[str, Any]]) -> Part:
    batches, groups = rows.groups[0].batches, len(rows.groups)

    def placed(batch: Batch) -> Array:
        return batch[name] if name in rows.categories else cuts.places(batch[name], edges, feature.special)

    if name in rows.categories:
        scores = _hashes(rows, name)
        codes, doubtful = np.full(len(scores), -1), np.zeros(len(scores), bool)
    else:
        if len(bins) > 2000:
            raise Unsuited
        edges, near = _cuts(bins)
        scores = np.array([np.nextafter(edges.min(initial=np.inf), -np.inf), *edges, np.nan, *feature.special])
        codes = np.append(np.zeros(len(edges) + 2), np.arange(1, len(feature.special) + 1))
        doubtful = np.pad(near, (1, 1 + len(feature.special)))
    if groups * len(scores) > _MOST_BLOCKS:
        raise Unsuited
    sums = cuts.counted(batches, placed, groups, len(scores), rows.sampling, rows.workers)
    group, place = np.nonzero(sums[0])
    if doubtful[place].any():
        raise Unsuited
    n_rows, weights, squares = sums[:, group, place]
    found = {"score": scores[place], "code": codes[place], "events": weights, "event_squares": squares}
    found |= {"n_rows": n_rows, "event_rows": n_rows, "group": group}
    return found | {"place": feature.place, "non_events": 0, "non_event_squares": 0, "n_excluded": 0}
