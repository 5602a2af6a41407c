"""Blocks of values to bin, with their missing values, special codes and categories."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ... import steps, summaries
from ...kernels import blocks
from ...kernels.batches import Array, Batches, added, by_class, classes
from ...kernels.blocks import Blocks, Question
from ...kernels.threads import ALONE, Workers
from ...quoting import literal
from ...steps import Step
from .. import Unsuited
from .packing import Part, each_group, packed, stacked
from .reading import EXACT, TEXT, Column, Group, Rows

#: Gives the question to ask of rows whose weights are, or are not, fractional.
Asking = Callable[[bool], Question]

# Text with more levels than this is an identifier to the screen, whatever its rows.
_MOST_LEVELS = 1000


def column(sql: str, kind: str) -> Column:
    return Column(sql, "code" if kind == "BOOLEAN" or TEXT.fullmatch(kind) else "exact", kept=True)


def numbers(values: Sequence[Any], kind: str) -> Array:
    """Cuts to be compared with a column of this type."""
    plain = all(value is None or isinstance(value, Real | Decimal) for value in values)
    if not plain or not EXACT.fullmatch(kind) or kind == "BOOLEAN":
        raise Unsuited
    return np.array([value for value in values if value is not None], float)


def special_values(special: Sequence[Any] | None, kind: str) -> list[float]:
    """The special codes as a column of this type holds them. One that it cannot hold is NaN, and matches nothing."""
    if not special:
        return []
    if not EXACT.fullmatch(kind) or kind == "BOOLEAN":
        raise Unsuited
    held = steps.constant(f"_logit_special_values(NULL::{kind}, {literal(special)})::DOUBLE[]")
    return [np.nan if value is None else value for value in held]


def asking(bins: int, edges: Sequence[Any] | None, kind: str) -> Asking:
    if edges is None:
        return lambda fractional: blocks.bucket_ends(int(bins), fractional)
    question = blocks.beside(numbers(edges, kind))
    return lambda fractional: question


def as_part(found: Blocks, n_excluded: int, codes: Array | int = 0, fractional: bool = False) -> dict[str, Any]:
    """The blocks, and one with no score that carries the rows left out."""
    size = len(found.score) + bool(n_excluded)
    sums = np.zeros((4, size))
    sums[: len(found.sums), : len(found.score)] = found.sums
    part = dict(zip(["non_events", "events", "non_event_extra", "event_extra"], sums, strict=True))
    part |= {"score": np.full(size, np.nan), "code": np.zeros(size), "n_excluded": np.zeros(size)}
    part["score"][: len(found.score)], part["code"][: len(found.score)] = found.score, codes
    part["n_excluded"][len(found.score) :] = n_excluded
    return part | {"fractional": fractional}


def _of_numbers(batches: Batches, n_excluded: int, ask: Asking, special: Sequence[float], workers: Workers) -> Part:
    ordinary, aside = blocks.set_aside(batches, special, workers)
    fractional = blocks.any_fractional(ordinary)
    found, codes = blocks.blocks(ordinary, ask(fractional), workers), np.flatnonzero(aside.sum(axis=0))
    scores = np.concatenate([found.score, np.array([np.nan, *special])[codes]])
    every = Blocks(scores, np.hstack([found.sums, aside[:, codes]]))
    return as_part(every, n_excluded, np.concatenate([np.zeros(len(found.score)), codes]), fractional)


def _of_categories(batches: Batches, n_excluded: int, count: int, workers: Workers) -> Part:
    """The code after the last category's is the missing value's."""
    sums = added(workers.map(lambda batch: by_class(batch, batch["score"].astype(int), count + 1), batches))
    codes = np.flatnonzero(sums.sum(axis=0))
    return as_part(Blocks(np.where(codes < count, codes, np.nan), sums[:, codes]), n_excluded, -1 * (codes < count))


def as_blocks(rows: Rows, parts: Sequence[Part], kind: str) -> Step:
    columns = stacked(parts)
    return packed(rows, summaries.BLOCKS, columns | {"score": rows.restored("score", columns["score"])}, score=kind)


def value_blocks(rows: Rows, ask: Asking, special: Sequence[float]) -> Step:
    def part(group: Group, workers: Workers) -> Part:
        if "score" in rows.categories:
            return _of_categories(*group, len(rows.categories["score"]), workers)
        return _of_numbers(*group, ask, special, workers)

    return as_blocks(rows, each_group(rows, part), rows.types["score"])


def _feature_part(rows: Rows, group: Group, name: str, bins: int, special: Sequence[float], workers: Workers) -> Part:
    shared = [key for key in ("event", "weight") if key in group.batches[0]]
    batches = [{"score": batch[name]} | {key: batch[key] for key in shared} for batch in group.batches]
    if name not in rows.categories:
        part = _of_numbers(batches, 0, asking(bins, None, "DOUBLE"), special, workers)
        return {**part, "n_rows": np.zeros(len(part["score"])), "levels": np.zeros(len(part["score"]))}
    count = len(rows.categories[name])
    part = dict(_of_categories(batches, 0, count, workers))
    n_rows = np.sum([np.bincount(batch["score"], minlength=count + 1) for batch in batches], axis=0)
    part |= {"n_rows": n_rows[n_rows > 0], "levels": -part["code"]}
    if part["levels"].sum() <= _MOST_LEVELS:
        return part
    starts = np.flatnonzero(np.diff(part["code"], prepend=1))
    merged = {key: np.add.reduceat(value, starts) for key, value in part.items() if key != "fractional"}
    return part | merged | {key: part[key][starts] for key in ("score", "code")}


def feature_column(sql: str, kind: str) -> Column:
    """A boolean is a number here, and a screen shows no values, so an instant may be read in any zone."""
    if kind == "TIMESTAMP WITH TIME ZONE":
        return Column(f"timezone('UTC', {sql})", "exact", kept=True)
    return Column(sql, "exact", kept=True) if kind == "BOOLEAN" else column(sql, kind)


def feature_blocks(rows: Rows, names: Sequence[str], bins: int, special: Sequence[Any] | None) -> tuple[Step, Step]:
    codes = special_values(special, "DOUBLE")
    if codes and not all(EXACT.fullmatch(rows.types[name]) or name in rows.categories for name in names):
        raise Unsuited

    def features(group: Group, workers: Workers) -> list[Part]:
        """Threads share out the features, if there are enough of them."""
        outer, inner = (workers, ALONE) if len(names) >= workers.count else (ALONE, workers)
        rule = {name: 2 * bins if rows.types[name] == "BOOLEAN" else bins for name in names}
        found = outer.map(lambda name: _feature_part(rows, group, name, rule[name], codes, inner), names)
        return [
            {**part, "code": np.where(np.isnan(part["score"]) | (part["code"] > 0), part["code"], -1)}
            if rows.types[name] == "BOOLEAN"
            else part
            for name, part in zip(names, found, strict=True)
        ]

    def totals(group: Group, _: Workers) -> Part:
        events, non_events = np.sum(list(map(classes, group.batches)), axis=0)
        return {"events": events, "non_events": non_events, "n_excluded": group.n_excluded}

    groups = stacked(each_group(rows, totals))
    columns = stacked([part for parts in each_group(rows, features) for part in parts])
    numbered = {"grp": "INTEGER", **summaries.FEATURE_BLOCKS}
    return (
        packed(rows, summaries.SCREENED_GROUPS, groups | {"base": groups["part"] * len(names)}),
        packed(replace(rows, keys=None), numbered, columns | {"grp": columns["part"] + 1}),
    )
