"""The pre-bins of one feature, by the rule of `_logit_prebins`."""

from collections.abc import Mapping, Sequence

import numpy as np

from .batches import Array, Batch, by_class, chosen

_SUMS = ("non_events", "events", "non_event_rows", "event_rows")


def by_key(rows: Batch, keys: Array, size: int) -> dict[str, Array]:
    """The weight and the rows of each class, at each key below `size`."""
    counts = by_class({"event": rows["event"]}, keys, size)
    return dict(zip(_SUMS, [*(by_class(rows, keys, size) if "weight" in rows else counts), *counts], strict=True))


def _middle_starts(through: Array) -> Array:
    """Of tie groups with these running weights, those that start a pre-bin."""
    most = 10_000 if len(through) <= 10_000 else 2000 if len(through) <= 50_000 else 500
    if len(through) <= most:
        return np.arange(len(through))
    marks = (np.arange(1, most) - 1e-9) * through[-1] / most
    holding = np.searchsorted(through, marks)
    middles = (through[holding] + np.where(holding, through[holding - 1], 0)) / 2
    starts = np.unique(np.append(0, holding + (middles < marks)))
    return np.asarray(starts[starts < len(through)])


def of_ordinary(rows: Batch, edges: Mapping[float, float] | None) -> dict[str, Array]:
    """Of a `score` with no gaps. Given `edges` replace the rule; each comes with its twin."""
    for edge, twin in (edges or {}).items():
        rows = rows | {"score": np.where(rows["score"] == twin, edge, rows["score"])} if twin < edge else rows
    if weighted := "weight" in rows:
        rows = chosen(rows, rows["score"].argsort())
    values = rows["score"] if weighted else np.sort(rows["score"])
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]), len(values) - 1)
    if edges is None:
        starts = _middle_starts(rows["weight"].cumsum()[ends] if weighted else ends + 1)
    else:
        starts = np.setdiff1d([0, *np.searchsorted(values[ends], list(edges))], [len(ends)])
    firsts = np.where(starts, ends[starts - 1] + 1, 0)
    bounds = np.append(firsts, len(values))
    found = {"lowest": values[firsts] + 0.0, "highest": values[bounds[1:] - 1] + 0.0}
    found["n_values"] = np.diff(starts, append=len(ends))
    if weighted:
        return found | by_key(rows, np.repeat(np.arange(len(firsts)), np.diff(bounds)), len(firsts))
    of_events = np.sort(rows["score"].compress(rows["event"]))
    events = np.diff(np.searchsorted(of_events, found["lowest"]), append=len(of_events))
    return found | dict(zip(_SUMS, [np.diff(bounds) - events, events] * 2, strict=True))


def of_numbers(
    rows: Batch, codes: Sequence[tuple[float, float]], edges: Mapping[float, float] | None
) -> list[dict[str, Array]]:
    """The missing values, each special code or its twin, and the ordinary values."""
    found = []
    for code, pair in [(np.nan, None), *enumerate(codes, 1)]:
        aside = np.isnan(rows["score"]) if pair is None else (rows["score"] == pair[0]) | (rows["score"] == pair[1])
        if aside.any():
            sums = by_key(rows, aside.astype(np.intp), 2)
            found.append({name: line[1:] for name, line in sums.items()} | {"code": np.array([code])})
            rows = chosen(rows, np.flatnonzero(~aside))
    if len(rows["score"]):
        ordinary = of_ordinary(rows, edges)
        found.append(ordinary | {"code": np.zeros(len(ordinary["lowest"]))})
    return found
