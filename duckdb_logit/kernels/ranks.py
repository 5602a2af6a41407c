"""The sums of the rank statistics, by NumPy's sort."""

from functools import reduce
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .threads import WORKERS, each, slices, worthwhile

#: A pyarrow array. The library is imported only when a kernel runs.
Arrow: TypeAlias = Any
Vector = NDArray[np.float64]

# Events are taken this many at a time, so that the work on them stays in the processor's cache.
_STRETCH = 32_768
_BATCH = 131_072


class Rows(NamedTuple):
    """The rows of one class. Without weights, each counts once."""

    scores: Vector
    weights: Vector | None

    def take(self, chosen: slice | NDArray[np.int64]) -> "Rows":
        return Rows(self.scores[chosen], None if self.weights is None else self.weights[chosen])


class RankSums(NamedTuple):
    """As `_logit_step_sums`, with `not_concordant` counting each pair once."""

    events: float
    non_events: float
    tied: float
    not_concordant: float
    precision_sum: float = 0.0
    widest_gap: float = 0.0
    event_squares: float = 0.0
    non_event_squares: float = 0.0


class PairSums(NamedTuple):
    """As `_logit_placed_pair_sums`."""

    wrong_a: float
    wrong_b: float
    event_squares: float
    non_event_squares: float


def _order(scores: Vector) -> tuple[NDArray[np.int64], Vector]:
    """`argsort` and the sorted scores, but faster: it sorts the scores with their positions in the low bits."""
    if len(scores) < 5_000:
        order = np.argsort(scores)
        return order, scores[order]
    mask = (1 << len(scores).bit_length()) - 1
    order = np.clip(scores, -1e308, 1e308).view(np.int64)
    order &= ~mask
    order |= np.arange(len(scores))
    order.view(np.float64).sort()
    order &= mask
    ordered = scores.take(order)
    # Scores that share their leading bits may still be out of order. They alone are sorted again.
    misplaced = np.flatnonzero(np.maximum.accumulate(ordered) != np.minimum.accumulate(ordered[::-1])[::-1])
    mended = misplaced[np.argsort(ordered[misplaced], kind="stable")]
    order[misplaced], ordered[misplaced] = order[mended], ordered[mended]
    return order, ordered


def _sorted(scores: Vector) -> Vector:
    """In place, unless the memory is Arrow's. A table is often stored in the order of its score."""
    if (scores[:-1] <= scores[1:]).all():
        return scores
    ordered = scores if scores.flags.writeable else scores.copy()
    ordered.sort()
    return ordered


def _total(rows: Rows) -> float:
    return float(len(rows.scores) if rows.weights is None else rows.weights.sum())


def _dot(rows: Rows, values: NDArray[Any]) -> float:
    return float(values.sum() if rows.weights is None else (rows.weights * values).sum())


class Ranked:
    """Rows sorted by score."""

    def __init__(self, rows: Rows, keep_order: bool = False) -> None:
        if rows.weights is None and not keep_order:
            self.rows = Rows(_sorted(rows.scores), None)
        else:
            self.order, scores = _order(rows.scores)
            self.rows = Rows(scores, None if rows.weights is None else rows.weights.take(self.order))
        weights = self.rows.weights
        self._from_here = None if weights is None else np.append(np.cumsum(weights[::-1])[::-1], 0)

    def _weight_from(self, places: NDArray[np.int64]) -> NDArray[Any]:
        return len(self.rows.scores) - places if self._from_here is None else self._from_here[places]

    def above(self, cuts: Vector) -> tuple[NDArray[Any], NDArray[Any]]:
        """The weight at or above each of some sorted cuts, and the weight at it. Only their stretch is searched."""
        start = np.searchsorted(self.rows.scores, cuts[0])
        scores = self.rows.scores[start : np.searchsorted(self.rows.scores, cuts[-1], side="right")]
        first = np.searchsorted(scores, cuts)
        ties = np.flatnonzero(scores.take(first, mode="clip") == cuts) if len(scores) else first[:0]
        above = self._weight_from(start + first)
        tied = np.zeros(len(cuts), dtype=above.dtype)
        tied[ties] = above[ties] - self._weight_from(start + np.searchsorted(scores, cuts[ties], side="right"))
        return above, tied


def _steps(events: Rows) -> tuple[Rows, Vector]:
    """Sorted events with ties merged, and the weight at or above each."""
    weights = np.ones(len(events.scores)) if events.weights is None else events.weights
    changes = events.scores[1:] != events.scores[:-1]
    if not changes.all():
        starts = np.flatnonzero(np.append(True, changes))
        events, weights = events.take(starts), np.add.reduceat(weights, starts)
    return Rows(events.scores, weights), np.cumsum(weights[::-1])[::-1]


def rank_sums(events: Rows, non_events: Rows, detail: bool, parallel: bool) -> RankSums:
    """The sums of one group."""
    all_events, all_non_events = _total(events), _total(non_events)
    if not all_events:
        return RankSums(0, all_non_events, 0, 0)
    # Counts add up over pieces of the non-events. Pieces sort side by side, but each is searched for every event.
    count = (
        WORKERS
        if parallel and len(events.scores) * (8 if events.weights is None else 2) < len(non_events.scores)
        else 1
    )
    pieces = [non_events.take(piece) for piece in slices(len(non_events.scores), len(non_events.scores) // count + 1)]
    *others, ranked = each(Ranked, [*(pieces or [non_events]), events], parallel)
    all_steps, all_tp = _steps(ranked.rows) if detail else (ranked.rows, np.empty(0))

    def sums(stretch: slice) -> list[float]:
        steps, tp = all_steps.take(stretch), all_tp[stretch]
        fp, tied = (
            reduce(np.add, parts) for parts in zip(*(other.above(steps.scores) for other in others), strict=True)
        )
        pairs = [_dot(steps, tied), _dot(steps, fp)]
        if not detail or steps.weights is None:
            return [*pairs, 0, 0, 0, 0]
        own, gap, below = steps.weights, tp * all_non_events - fp * all_events, all_events - tp
        return [
            *pairs,
            _dot(steps, tp / (tp + fp)),
            max(gap.max(), (own * all_non_events - tied * all_events - gap).max()),
            _dot(steps, (fp - tied / 2) ** 2),
            _dot(steps, fp * (2 * below + own) - tied * (below + 0.75 * own)),
        ]

    found = np.array(each(sums, slices(len(all_steps.scores), _STRETCH), parallel))
    return RankSums(all_events, all_non_events, *found.sum(axis=0).tolist())._replace(
        widest_gap=float(found[:, 3].max())
    )


def _placements(events: Rows, non_events: Rows) -> list[Vector]:
    """For each class, in its rows' own order: the weight of the other class above each row, ties counting half."""
    classes = [Ranked(rows, keep_order=True) for rows in (events, non_events)]
    placements = [np.empty(len(ranked.order)) for ranked in classes]
    for own, other, placed in zip(classes, reversed(classes), placements, strict=True):
        for stretch in slices(len(placed), _STRETCH):
            above, tied = other.above(own.rows.scores[stretch])
            placed[own.order[stretch]] = above - tied / 2
    return placements


def _classes(table: Arrow) -> list[list[Vector]]:
    """The other columns of the events, whose side is 1, and of the non-events, whose side is 0."""
    batches = [[np.from_dlpack(column) for column in batch.columns] for batch in table.to_batches(_BATCH)]

    def of(side: int) -> list[Vector]:
        starts = np.cumsum([0, *(np.count_nonzero(batch[0] == side) for batch in batches)])
        columns = [np.empty(starts[-1]) for _ in range(1, table.num_columns)]

        def gather(first: int) -> None:
            for place in range(first, len(batches), WORKERS):
                sides, *values = batches[place]
                chosen = np.flatnonzero(sides == side)
                for column, given in zip(columns, values, strict=True):
                    given.take(chosen, out=column[starts[place] : starts[place + 1]], mode="clip")

        each(gather, range(WORKERS), worthwhile(len(table)))
        return columns

    return [of(1), of(0)]


def table_sums(table: Arrow, detail: bool) -> dict[str, float]:
    """The sums of a whole table of side, score, perhaps a second score, and perhaps weight."""
    classes = [dict(zip(table.column_names[1:], columns, strict=True)) for columns in _classes(table)]

    def rows(score: str) -> tuple[Rows, Rows]:
        events, non_events = (Rows(columns[score], columns.get("weight")) for columns in classes)
        return events, non_events

    first, parallel = rows("score"), worthwhile(len(table))
    if "second" not in table.column_names:
        return rank_sums(*first, detail, parallel)._asdict()
    totals = {"events": _total(first[0]), "non_events": _total(first[1])}
    return totals | pair_sums(first, rows("second"), parallel)._asdict()


def pair_sums(a: tuple[Rows, Rows], b: tuple[Rows, Rows], parallel: bool) -> PairSums:
    """The sums of one group for the paired test, from its events and non-events under each score."""
    first, second = each(lambda classes: _placements(*classes), (a, b), parallel)
    events, non_events = a
    return PairSums(
        _dot(events, first[0]),
        _dot(events, second[0]),
        _dot(events, (second[0] - first[0]) ** 2),
        _dot(non_events, (second[1] - first[1]) ** 2),
    )
