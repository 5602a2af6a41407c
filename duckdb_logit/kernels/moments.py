"""Extents and moments of one group's design, by BLAS for the numeric features and by counting for the levels."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .batches import Array, Batch, Batches, added, by_class, chosen, classes, cut, joined, length, total
from .dense import Dense
from .threads import Workers

# A batch holds about this many values, so that the work on it stays in the processor's cache.
_VALUES = 400_000
_CELLS = 2048


class _Weighed(NamedTuple):
    x: Array
    levels: Sequence[Array]
    log_likelihood: float
    residual: Array
    #: The weight times the chance of what did not happen.
    weighted: Array
    #: What to multiply that by for the working weight, and for the squared residual times the weight or its square.
    factors: Sequence[Array]


def _log_of_product(chances: Array) -> float:
    """A logarithm costs many products, so one serves 16 chances. None may be under exp(-44)."""
    whole = len(chances) // 16 * 16
    return float(np.log(chances[:whole].reshape(16, whole // 16).prod(axis=0)).sum() + np.log(chances[whole:].prod()))


def _condensed(batches: Batches, name: str, low: float, high: float, workers: Workers) -> Batch:
    """Two weighted rows for each class in each narrow cell of a column, with the mean and variance of the rows there.
    The sum of a smooth function over them is out by about the fourth power of a cell's width."""
    width = max((high - low) / _CELLS, 1e-9)

    def count(batch: Batch) -> Array:
        within = batch[name] - low
        within *= 1 / width
        cells = within.astype(np.int32)
        within -= cells
        return by_class(batch | {"extra": within, "square": within * within}, cells, _CELLS + 2)

    sums = added(workers.map(count, cut(batches, 65_536))).reshape(3, 2, -1)
    event, cell = np.nonzero(sums[0])
    weight, (mean, square) = sums[0, event, cell], sums[1:, event, cell] / sums[0, event, cell]
    spread = np.sqrt(np.maximum(square - mean * mean, 0))
    values = low + width * np.concatenate([cell + mean - spread, cell + mean + spread])
    return {name: values, "event": np.tile(event > 0, 2), "weight": np.tile(weight / 2, 2)}


class Design:
    """Rows with the columns `numeric`, the codes of `categorical`, and perhaps a `shift` to their log-odds."""

    def __init__(self, batches: Batches, numeric: Sequence[str], categorical: Sequence[str], workers: Workers) -> None:
        self._numeric, self._categorical, self._batches = numeric, categorical, batches
        self._batch_rows = min(max(_VALUES // (1 + len(numeric)), 4096), 65_536)
        self._workers = workers
        #: Whether its one column is the shift itself.
        self.recalibrating = [*numeric, *categorical] == ["shift"]

    @cached_property
    def extents(self) -> dict[str, Any]:
        def measure(batch: Batch) -> tuple[list[float], list[list[float]]]:
            shifted = float("shift" in batch and batch["shift"].any())
            with np.errstate(all="ignore"):
                ranges = [[x.min(), x.max(), x.sum()] for x in map(batch.__getitem__, self._numeric)]
            return [*classes(batch), float(np.count_nonzero(batch["event"])), shifted], ranges

        rows, filled = length(self._batches), [batch for batch in self._batches if len(batch["event"])]
        measured = self._workers.map(measure, filled) or [([0.0] * 4, [[0.0] * 3] * len(self._numeric))]
        events, non_events, event_rows, shifted = np.sum([totals for totals, _ in measured], axis=0)
        lows, highs, sums = np.array([ranges for _, ranges in measured]).reshape(len(measured), -1, 3).T
        with np.errstate(all="ignore"):
            centres = sums.sum(axis=1) / max(rows, 1)
        counts = {"events": events, "non_events": non_events, "n_rows": rows, "event_rows": event_rows}
        return counts | {"shifted": shifted, "lows": lows.min(axis=1), "highs": highs.max(axis=1), "centres": centres}

    def levels(self, name: str) -> Array:
        """The codes that occur."""
        return np.unique(np.concatenate([np.flatnonzero(np.bincount(batch[name])) for batch in self._batches]))

    def _shared(self, batches: Batches) -> list[Batches]:
        """Short batches, in an equal run for each thread."""
        rows = length(batches)
        count, pieces = self._workers.for_size(rows * (1 + len(self._numeric))).count, []
        bounds, start = np.arange(count + 1) * rows // count, 0
        for batch in batches:
            ends = np.clip(bounds - start, 0, len(batch["event"]))
            pieces.append([{name: values[a:b] for name, values in batch.items()} for a, b in pairwise(ends)])
            start += len(batch["event"])
        return [cut(share, self._batch_rows) for share in zip(*pieces, strict=True)]

    @cached_property
    def _rows(self) -> list[Batches]:
        return self._shared(self._batches)

    @cached_property
    def _sample(self) -> list[Batches]:
        """Up to 40,000 rows of each class and a sixteenth of them all, weighted to stand for the rest."""
        if self.recalibrating:
            [low], [high] = self.extents["lows"], self.extents["highs"]
            return [[_condensed(self._batches, "shift", low, high, self._workers)]]
        rows, events = length(self._batches), sum(np.count_nonzero(batch["event"]) for batch in self._batches)
        strides = np.array([rows - events, events]) // min(40_000, rows // 32 + 1) | 1

        def draw(batch: Batch) -> Batch:
            sides = [np.flatnonzero(~batch["event"])[:: strides[0]], np.flatnonzero(batch["event"])[:: strides[1]]]
            drawn = chosen(batch, np.sort(np.concatenate(sides)))
            return drawn | {"weight": strides.take(drawn["event"]) * drawn.get("weight", 1.0)}

        return self._shared([joined(self._workers.map(draw, self._batches))])

    def dense(self, slots: Mapping[str, Array], wanted: Sequence[int], size: int) -> Dense:
        return Dense(self._batches, self._numeric, slots, wanted, size, self._workers)

    def moments(
        self, beta: Array, centres: Array, slots: Mapping[str, Array], sample: bool = False, power: int | None = None
    ) -> tuple[float, Array]:
        """The log-likelihood, and the information matrix bordered by the gradient. `slots` gives each code's slot.
        With a `power` of the weights, the matrix is the meat of the sandwich."""
        shares = self._sample if sample else self._rows
        parts = self._workers.map(lambda share: self._sums(share, beta, centres, slots, power), shares)
        lower = sum(parts, np.zeros(1))
        log_likelihood, lower[0, 0] = lower[0, 0], 0
        lines = np.arange(len(lower))
        return float(log_likelihood), np.where(lines[:, None] >= lines, lower, lower.T)

    def cluster_meat(self, beta: Array, centres: Array, slots: Mapping[str, Array]) -> Array:
        """The sum of the outer products of the clusters' gradients, with their number in the corner."""
        rows = joined([{name: batch[name] for name in ("cluster", *self._categorical)} for batch in self._batches])
        present = np.bincount(rows["cluster"]) > 0
        clusters, count = (np.cumsum(present) - 1).take(rows["cluster"]), np.count_nonzero(present)

        def residuals(share: Batches) -> list[Array]:
            return [weighed.residual for weighed in self._weighed(share, beta, centres, slots)]

        residual = np.concatenate([part for parts in self._workers.map(residuals, self._rows) for part in parts])

        def line(place: int) -> Array:
            values = np.concatenate([batch[self._numeric[place]] for batch in self._batches])
            values -= centres[place]
            values *= residual
            return np.bincount(clusters, values, count)

        scores = np.zeros((len(beta) + 1, count))
        scores[0], scores[1] = 1, np.bincount(clusters, residual, count)
        for place, found in enumerate(self._workers.map(line, range(len(centres))), 2):
            scores[place] = found
        for name, codes in slots.items():
            np.add.at(scores.ravel(), codes.take(rows[name]) * count + clusters, residual)
        return np.asarray(scores @ scores.T)

    def _weighed(self, batches: Batches, beta: Array, centres: Array, slots: Mapping[str, Array]) -> Iterator[_Weighed]:
        """Each batch at a point. The matrices share one space, so each lasts until the next."""
        width, by_slot = 1 + len(self._numeric), np.append(0, beta)
        space = np.empty((width, max(len(batch["event"]) for batch in batches)))
        for batch in filter(lambda batch: len(batch["event"]), batches):
            x, levels = space[:, : len(batch["event"])], [slots[c].take(batch[c]) for c in self._categorical]
            x[0] = 1
            for line, name, centre in zip(x[1:], self._numeric, centres, strict=True):
                np.subtract(batch[name], centre, out=line)
            with np.errstate(all="ignore"):
                margin = beta[:width] @ x
                for term in [*map(by_slot.take, levels), *([batch["shift"]] if "shift" in batch else [])]:
                    margin += term
                side = (batch["event"].view(np.int8) * 2 - 1).astype(float)
                margin *= side
                lowest = margin.min()
                chance = np.exp(margin if lowest >= -700 and margin.max() <= 700 else margin.clip(-700, 700))
                miss = chance + 1
                np.reciprocal(miss, out=miss)
                chance *= miss
                weighted = miss * batch["weight"] if "weight" in batch else miss
                if lowest > -40 and "weight" not in batch:
                    log_likelihood = _log_of_product(chance)
                else:
                    log_likelihood = total(batch, np.log(chance) + (lowest < -700 and np.minimum(margin + 700, 0)))
                side *= weighted
            yield _Weighed(x, levels, log_likelihood, side, weighted, (chance, miss, weighted))

    def _sums(
        self, batches: Batches, beta: Array, centres: Array, slots: Mapping[str, Array], power: int | None
    ) -> Array:
        """The lower triangle of the bordered matrix, with the log-likelihood in the corner."""
        width, size = 1 + len(self._numeric), len(beta) + 1
        found = np.zeros((size, size))
        with np.errstate(all="ignore"):
            for x, levels, log_likelihood, residual, weighted, factors in self._weighed(batches, beta, centres, slots):
                working = weighted * factors[power or 0]
                found[0, 0] += log_likelihood
                found[1 : width + 1, 0] += x @ residual
                for place, level in enumerate(levels):
                    found[:, 0] += np.bincount(level, residual, size)
                    for column, line in enumerate(x, 1):
                        found[:, column] += np.bincount(level, working * line, size)
                    for other in levels[: place + 1]:
                        found += np.bincount(level * size + other, working, size * size).reshape(size, size)
                x *= np.sqrt(working)
                found[1 : width + 1, 1 : width + 1] += x @ x.T
        return found
