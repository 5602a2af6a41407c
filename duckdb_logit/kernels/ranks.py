"""Rank sums and pair sums, by sorting each class and looking the events up among the non-events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .batches import Array, Batch, Batches, added, by_class, chosen, joined, length, sample
from .threads import ALONE, Workers, slices

# Events are taken this many at a time, so that the work on them stays in the processor's cache.
_STRETCH = 16_384
_HASH_BITS = 18


class Rows(NamedTuple):
    """The rows of one class. Without weights, each counts once."""

    scores: Array
    weights: Array | None

    def take(self, places: slice | Array) -> Rows:
        return Rows(self.scores[places], None if self.weights is None else self.weights[places])

    def total(self) -> float:
        return float(len(self.scores) if self.weights is None else self.weights.sum())

    def dot(self, values: Array) -> float:
        return float(values.sum() if self.weights is None else (self.weights * values).sum())


def _classes(batches: Batches, name: str, workers: Workers) -> tuple[Rows, Rows]:
    """The events and the non-events, each in new arrays."""
    counts = [np.count_nonzero(batch["event"]) for batch in batches]
    sizes = [(count, len(batch["event"]) - count) for count, batch in zip(counts, batches, strict=True)]
    starts = np.cumsum([(0, 0), *sizes], axis=0)
    events, non_events = (Rows(np.empty(n), np.empty(n) if "weight" in batches[0] else None) for n in starts[-1])

    def gather(place: int) -> None:
        batch = batches[place]
        for side, (rows, belongs) in enumerate([(events, batch["event"]), (non_events, ~batch["event"])]):
            places, into = np.flatnonzero(belongs), rows.take(slice(starts[place, side], starts[place + 1, side]))
            batch[name].take(places, out=into.scores, mode="clip")
            if into.weights is not None:
                batch["weight"].take(places, out=into.weights, mode="clip")

    workers.map(gather, range(len(batches)))
    return events, non_events


def _hashed(scores: Array) -> Array:
    slots = scores.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    slots >>= np.uint64(64 - _HASH_BITS)
    return slots.view(np.int64)


def _collapsed(batches: Batches, workers: Workers) -> Batches:
    """The same rows. Where most scores repeat, those that a sample shows become a weighted row for each class."""
    rows = length(batches)
    if rows < 100_000:
        return batches
    if len(np.unique(few := sample(batches, 4096))) == len(few):
        return batches
    drawn = sample(batches, min(rows // 16, 131_072))
    known, copies = np.unique(drawn, return_counts=True)
    if np.count_nonzero(copies == 1) > 0.4 * len(drawn):
        return batches
    # Of two scores with one slot, the commoner keeps it.
    numbers, order = np.zeros(1 << _HASH_BITS, np.int64), np.argsort(copies)
    numbers[_hashed(known)[order]] = order

    def count(batch: Batch) -> tuple[Array, Batch]:
        found = numbers.take(_hashed(batch["score"]), mode="clip")
        others = np.flatnonzero(known.take(found, mode="clip") != batch["score"])
        found[others] = len(known)
        return by_class(batch, found, len(known) + 1), {"weight": np.ones(len(others))} | chosen(batch, others)

    counts, rest = zip(*workers.map(count, batches), strict=True)
    merged = {"score": np.tile(known, 2), "event": np.repeat([False, True], len(known))}
    merged["weight"] = added(counts)[:, :-1].ravel()
    return [chosen(merged, np.flatnonzero(merged["weight"])), joined(rest)]


def _sort(values: Array, workers: Workers) -> None:
    """In place, a share for each thread. A table is often stored in the order of its score."""
    if len(values) > 1000 and (values[:99] <= values[1:100]).all() and (values[:-1] <= values[1:]).all():
        return
    shares = workers.shares(len(values))
    for share in shares[:-1]:
        values[share.start :].partition(share.stop - share.start)
    workers.map(lambda share: values[share].sort(), shares)


def _taken(values: Array, order: Array, workers: Workers) -> Array:
    found = np.empty(len(order))
    workers.map(lambda share: values.take(order[share], out=found[share], mode="clip"), workers.shares(len(order)))
    return found


def _order(scores: Array, workers: Workers) -> tuple[Array, Array]:
    """`argsort` and the sorted scores, but faster: it sorts the scores with their positions in the low bits."""
    if len(scores) < 5_000:
        order = np.argsort(scores)
        return order, scores[order]
    mask, keys = (1 << len(scores).bit_length()) - 1, np.empty(len(scores))
    order = keys.view(np.int64)

    def mark(part: slice) -> None:
        np.clip(scores[part], -1e308, 1e308, out=keys[part])
        order[part] &= ~mask
        order[part] |= np.arange(part.start, min(part.stop, len(order)))

    workers.map(mark, slices(len(scores), 4 * _STRETCH))
    _sort(keys, workers)
    # Scores that share their leading bits may still be out of order, so they alone are sorted again. The two zeros
    # are equal, and so the sign is left out of the comparison.
    shared = np.zeros(len(scores) + 1, bool)

    def compare(part: slice) -> None:
        near = order[part.start : part.stop + 1]
        shared[part.start + 1 : part.start + len(near)] = (near[1:] ^ near[:-1]) & (2**63 - 1 - mask) == 0

    workers.map(compare, slices(len(scores), 4 * _STRETCH))
    order &= mask
    ordered = _taken(scores, order, workers)
    if (ordered[1:] < ordered[:-1]).any():
        again = np.flatnonzero(shared[1:] | shared[:-1])
        mended = again[np.argsort(ordered[again], kind="stable")]
        order[again], ordered[again] = order[mended], ordered[mended]
    return order, ordered


class Ranked:
    """Rows sorted by score."""

    def __init__(self, rows: Rows, workers: Workers, keep_order: bool = False) -> None:
        workers = workers.for_size(2 * len(rows.scores))
        # Sampling often gives a whole class one weight.
        uneven = None if rows.weights is None or (rows.weights == rows.weights[:1]).all() else rows.weights
        self.order: Array | None = None
        if uneven is None and not keep_order:
            _sort(rows.scores, workers)
            self.rows = rows
        else:
            order, scores = _order(rows.scores, workers)
            self.rows = Rows(scores, rows.weights if uneven is None else _taken(uneven, order, workers))
            self.order = order if keep_order else None
        self._from_here = None
        if self.rows.weights is not None:
            self._from_here = np.zeros(len(rows.scores) + 1)
            np.cumsum(self.rows.weights[::-1], out=self._from_here[::-1][1:])

    def _weight_from(self, places: Array) -> Array:
        return len(self.rows.scores) - places if self._from_here is None else self._from_here[places]

    def above(self, cuts: Array) -> tuple[Array, Array]:
        """The weight at or above each of some sorted cuts, and the weight at it. Only their stretch is searched."""
        start = np.searchsorted(self.rows.scores, cuts[0])
        scores = self.rows.scores[start : np.searchsorted(self.rows.scores, cuts[-1], side="right")]
        first = np.searchsorted(scores, cuts)
        ties = np.flatnonzero(scores.take(first, mode="clip") == cuts) if len(scores) else first[:0]
        above = self._weight_from(start + first)
        tied = np.zeros(len(cuts), dtype=above.dtype)
        tied[ties] = above[ties] - self._weight_from(start + np.searchsorted(scores, cuts[ties], side="right"))
        return above, tied


def _tie_groups(events: Rows) -> tuple[Rows, Array]:
    """Sorted events with ties merged, and the weight at or above each."""
    changes = events.scores[1:] != events.scores[:-1]
    if events.weights is None and changes.all():
        return events, np.arange(len(events.scores), 0.0, -1)
    weights = np.ones(len(events.scores)) if events.weights is None else events.weights
    if not changes.all():
        starts = np.flatnonzero(np.append(True, changes))
        events, weights = events.take(starts), np.add.reduceat(weights, starts)
    return Rows(events.scores, weights), np.cumsum(weights[::-1])[::-1]


def rank_sums(batches: Batches, detail: bool, workers: Workers = ALONE) -> dict[str, float]:
    """The rank sums of one group."""
    events, non_events = _classes(_collapsed(batches, workers), "score", workers)
    all_events, all_non_events = events.total(), non_events.total()
    own, others = Ranked(events, workers).rows, Ranked(non_events, workers)
    groups, all_tp = _tie_groups(own) if detail else (own, np.empty(0))

    def sums(stretch: slice) -> dict[str, float]:
        some, tp = groups.take(stretch), all_tp[stretch]
        fp, tied = others.above(some.scores)
        pairs = {"tied": some.dot(tied), "not_concordant": some.dot(fp)}
        if not detail:
            return pairs
        size = 1.0 if some.weights is None else some.weights
        fp, tied = fp.astype(float), tied.astype(float)
        gap, below = tp * all_non_events - fp * all_events, all_events - tp
        return pairs | {
            "precision_sum": some.dot(tp / (tp + fp)),
            "widest_gap": max(gap.max(), (size * all_non_events - tied * all_events - gap).max()),
            "event_squares": some.dot((fp - tied / 2) ** 2),
            "non_event_squares": some.dot(fp * (2 * below + size) - tied * (below + 0.75 * size)),
        }

    parts = workers.map(sums, slices(len(groups.scores), _STRETCH))
    summed = ["tied", "not_concordant", *["precision_sum", "event_squares", "non_event_squares"] * detail]
    found = {name: sum(part[name] for part in parts) for name in summed}
    if detail:
        found["widest_gap"] = max((part["widest_gap"] for part in parts), default=0)
    return found | {"events": all_events, "non_events": all_non_events}


def _placements(ranked: Sequence[Ranked], workers: Workers = ALONE) -> list[Array]:
    """For each class, the weight of the other above each row, ties counting half: sorted, or in the order kept."""
    placements = [np.empty(len(one.rows.scores)) for one in ranked]

    def place(item: tuple[int, slice]) -> None:
        side, stretch = item
        above, tied = ranked[1 - side].above(ranked[side].rows.scores[stretch])
        placements[side][stretch if (order := ranked[side].order) is None else order[stretch]] = above - tied / 2

    workers.map(place, ((side, part) for side in (0, 1) for part in slices(len(placements[side]), _STRETCH)))
    return placements


def pair_sums(batches: Batches, workers: Workers, sampling: bool = False) -> dict[str, float]:
    """The pair sums of one group, from `score_a` and `score_b`."""
    events, non_events = own = _classes(batches, "score_a", workers)
    constant = batches[0]["score_b"][:1]
    if len(constant) and all((batch["score_b"] == constant).all() for batch in batches):
        ranked = [Ranked(rows, workers) for rows in own]
        events, non_events = (one.rows for one in ranked)
        first, second = _placements(ranked, workers), [np.array(rows.total() / 2) for rows in reversed(own)]
    else:
        first, second = workers.map(
            lambda classes: _placements([Ranked(rows, ALONE, keep_order=True) for rows in classes]),
            [own, _classes(batches, "score_b", workers)],
        )
    sampled: dict[str, float] = {}
    for side, rows, gaps in [("event", events, second[0] - first[0]), ("non_event", non_events, first[1] - second[1])]:
        term = np.ones(len(gaps)) if rows.weights is None else rows.weights
        for power in range(3 * sampling):
            sampled[f"{side}_gap{power}"] = rows.dot(term := term * gaps if power else term)
            sampled[f"{side}_rows"] = len(gaps)
    return sampled | {
        "events": events.total(),
        "non_events": non_events.total(),
        "wrong_a": events.dot(first[0]),
        "wrong_b": events.dot(np.broadcast_to(second[0], first[0].shape)),
        "event_squares": events.dot((second[0] - first[0]) ** 2),
        "non_event_squares": non_events.dot((second[1] - first[1]) ** 2),
    }
