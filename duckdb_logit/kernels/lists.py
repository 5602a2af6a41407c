"""The ranking kernels as SQL functions. DuckDB has no aggregate UDFs, so each takes a group as lists.

pyarrow's own conversions to and from NumPy import pandas, which takes longer than a small report, so they are avoided.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .ranks import Arrow, PairSums, RankSums, Rows, Vector, pair_sums, rank_sums
from .threads import each, worthwhile


def _lists(column: Arrow) -> list[Vector | None]:
    """Each list of the column, with no copy. A NULL number becomes NaN."""
    found: list[Vector | None] = []
    for chunk in column.chunks:
        flat, ends = chunk.values, chunk.offsets.to_pylist()
        values: Any = flat.to_numpy(zero_copy_only=False) if flat.null_count else np.from_dlpack(flat)
        found += [
            values[ends[i] : ends[i + 1]] if valid else None for i, valid in enumerate(chunk.is_valid().to_pylist())
        ]
    return found


def _rows(scores: Vector | None, weights: Vector | None) -> Rows:
    return Rows(np.empty(0) if scores is None else scores, weights)


def _split(scores: Vector | None, amounts: Vector | None) -> tuple[Rows, Rows]:
    """Events and non-events, from weights that are negative for a non-event and 0 for a row left out."""
    if scores is None or amounts is None:
        return _rows(None, None), _rows(None, None)
    classes = []
    for side in (1, -1):
        chosen = np.flatnonzero(amounts > 0 if side > 0 else amounts < 0)
        weights = amounts.take(chosen)
        classes.append(Rows(scores.take(chosen), None if (weights == side).all() else np.abs(weights)))
    return classes[0], classes[1]


def _each_group(reducer: Callable[..., Sequence[float]], fields: Sequence[str], *columns: Arrow) -> Arrow:
    """A struct for each group. Threads share out the groups, or the work of a lone one."""
    import pyarrow as pa

    groups = list(zip(*map(_lists, columns), strict=True))
    rows = sum(len(values) for group in groups for values in group[:2] if values is not None)
    large = worthwhile(rows)
    sums = each(
        lambda group: reducer(*group, large and len(groups) == 1), groups, large and 1 < len(groups) < rows / 10_000
    )
    buffers = map(pa.py_buffer, np.array(sums, dtype=float).reshape(-1, len(fields)).T.copy())
    arrays = [pa.Array.from_buffers(pa.float64(), len(groups), [None, buffer]) for buffer in buffers]
    return pa.StructArray.from_arrays(arrays, fields)


def rank_kernel(
    events: Arrow,
    non_events: Arrow,
    event_weights: Arrow,
    non_event_weights: Arrow,
    detail: Arrow,
) -> Arrow:
    wanted = detail[0].as_py()
    return _each_group(
        lambda e, n, ew, nw, parallel: rank_sums(_rows(e, ew), _rows(n, nw), wanted, parallel),
        RankSums._fields,
        events,
        non_events,
        event_weights,
        non_event_weights,
    )


def aggregate_kernel(scores: Arrow, amounts: Arrow, detail: Arrow) -> Arrow:
    wanted = detail[0].as_py()
    return _each_group(
        lambda s, a, parallel: rank_sums(*_split(s, a), wanted, parallel), RankSums._fields, scores, amounts
    )


def pair_kernel(a: Arrow, b: Arrow, amounts: Arrow) -> Arrow:
    return _each_group(
        lambda first, second, signed, parallel: pair_sums(_split(first, signed), _split(second, signed), parallel),
        PairSums._fields,
        a,
        b,
        amounts,
    )
