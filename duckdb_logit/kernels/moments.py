"""The sums of a fit on numeric features, by BLAS.

A helper holds the rows here while Newton's method, in SQL, asks for each pass.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .ranks import Arrow, Vector
from .threads import WORKERS, each, one_blas_thread, slices, worthwhile

# A block holds about this many values, so that the work on it stays in the processor's cache.
_BLOCK = 500_000
# The sample takes one row in this many: a prime, so that it seldom falls in step with the order of the rows.
_STRIDE = 17


class Block(NamedTuple):
    """Some rows, as columns. The side is 1 for an event and -1 for a non-event; the shift adds to the log-odds."""

    side: NDArray[Any]
    weight: NDArray[Any]
    shift: NDArray[Any]
    features: Iterable[NDArray[Any]]


def _measure(block: Block) -> tuple[list[list[float]], list[float], list[NDArray[Any]]]:
    """The range and sum of each feature, the block's totals, and its share of the sample."""
    is_event = block.side > 0
    side, weight, shift, *features = (x[::_STRIDE] for x in (block.side, block.weight, block.shift, *block.features))
    with np.errstate(all="ignore"):
        ranges = [[x.min(), x.max(), x.sum()] for x in block.features]
    return (
        ranges,
        [(block.weight * is_event).sum(), (block.weight * ~is_event).sum(), float(np.count_nonzero(is_event))],
        [side, weight * _STRIDE, shift, np.array(features)],
    )


def _sums(blocks: Sequence[Block], centres: Vector, beta: Vector, curved: bool) -> Vector:
    """The information matrix, bordered by the gradient, with the log-likelihood in the corner."""
    found = np.zeros((len(beta) + 1, len(beta) + 1))
    space = np.empty((len(beta), max((len(block.side) for block in blocks), default=0)))
    with np.errstate(all="ignore"):
        for side, weight, shift, features in blocks:
            x = space[:, : len(side)]
            x[0] = 1
            for line, feature, centre in zip(x[1:], features, centres, strict=True):
                np.subtract(feature, centre, out=line)
            odds = np.exp(np.clip((beta @ x + shift) * side, -700, 700))
            miss = 1 / (1 + odds)
            chance, weighted_miss = odds * miss, weight * miss
            found[0, 0] += (weight * np.log(chance)).sum()
            found[1:, 0] += x @ (weighted_miss * side)
            if curved:
                x *= np.sqrt(weighted_miss * chance)
                found[1:, 1:] += x @ x.T
    found[0] = found[:, 0]
    return found


class Design:
    """The rows of `_logit_design_columns`, which stay where Arrow put them."""

    def __init__(self, table: Arrow, names: Sequence[str]) -> None:
        self._names, self._excluded = list(names), table["side"].null_count
        self._table = table.drop_null() if self._excluded else table
        self._parallel = worthwhile(len(table) * table.num_columns)
        self.n_rows = len(self._table)
        self.weight_type = "DOUBLE" if table["weight"].type == "double" else "BIGINT"

    def extents(self, numeric: Sequence[str]) -> dict[str, Any]:
        """As `_logit_extents`. It comes first, and prepares the passes over the features in this order."""
        self._blocks = []
        for batch in filter(len, self._table.to_batches(max(_BLOCK // self._table.num_columns, 4096))):
            side, weight, shift, *features = map(np.from_dlpack, batch.columns)
            self._blocks.append(Block(side, weight, shift, [features[self._names.index(name)] for name in numeric]))
        ranges, totals, drawn = zip(*each(_measure, self._blocks, self._parallel), strict=True)
        self._sample = [
            Block(*(np.concatenate(parts, axis=-1) for parts in zip(*drawn[some], strict=True)))
            for some in slices(len(drawn), _STRIDE // 2)
        ]
        lows, highs, sums = np.array(ranges).T
        with np.errstate(all="ignore"):
            self._centres = sums.sum(axis=1) / self.n_rows
        events, non_events, event_rows = np.sum(totals, axis=0).tolist()
        self._seen = {"n_rows": self.n_rows, "event_rows": int(event_rows)}
        return self._seen | {
            "events": events,
            "non_events": non_events,
            "n_excluded": self._excluded,
            "lows": lows.min(axis=1).tolist(),
            "highs": highs.max(axis=1).tolist(),
            "centres": self._centres.tolist(),
        }

    def moments(self, stage: str, beta: Sequence[float]) -> dict[str, Any]:
        """As `_logit_moments`."""
        blocks = self._sample if stage == "sample" else self._blocks
        with one_blas_thread():
            shares = each(
                lambda first: _sums(blocks[first::WORKERS], self._centres, np.array(beta), stage != "gradient"),
                range(WORKERS),
                self._parallel and len(blocks) > 1,
            )
        log_likelihood, *rest = np.sum(shares, axis=0).ravel().tolist()
        return self._seen | {"log_likelihood": log_likelihood, "information": [0.0, *rest]}


_HELD: dict[int, Design] = {}


@contextmanager
def holding(design: Design) -> Iterator[int]:
    """A ticket by which SQL can name the design."""
    _HELD[id(design)] = design
    try:
        yield id(design)
    finally:
        del _HELD[id(design)]


def extents_kernel(ticket: int, numeric: list[str]) -> dict[str, Any]:
    return _HELD[ticket].extents(numeric)


def moments_kernel(ticket: int, stage: str, beta: list[float]) -> dict[str, Any]:
    return _HELD[ticket].moments(stage, beta)
