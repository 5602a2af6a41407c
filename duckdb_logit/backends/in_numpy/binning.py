"""Blocks of values to bin, with their missing values, special codes and categories."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ... import steps, summaries
from ...kernels import blocks
from ...kernels.batches import Array, Batches, added, by_class, classes, length
from ...kernels.blocks import Blocks, Question
from ...kernels.threads import ALONE, Workers
from ...quoting import literal
from ...steps import Step
from .. import Unsuited
from .fetching import EXACT, TEXT
from .packing import Part, each_group, packed, stacked
from .reading import Column, Group, Rows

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
    if not EXACT.fullmatch(kind):
        raise Unsuited
    held = steps.constant(f"_logit_special_values(NULL::{kind}, {literal(special)})::DOUBLE[]")
    if kind == "BOOLEAN" and any(value is not None for value in held):
        raise Unsuited
    return [np.nan if value is None else value for value in held]


def asking(bins: int, edges: Sequence[Any] | None, kind: str) -> Asking:
    if edges is None:
        return lambda fractional: blocks.bucket_ends(int(bins), fractional)
    question = blocks.beside(*[numbers(edges, kind)] * 2)
    return lambda fractional: question


def as_part(found: Blocks, n_excluded: int, codes: Array | int = 0, fractional: bool = False) -> dict[str, Any]:
    """The blocks, and a last one with no score that carries the rows left out."""
    sums = np.zeros((6, len(found.score) + 1))
    sums[: len(found.sums), :-1] = found.sums
    names = ["non_events", "events", "non_event_extra", "event_extra", "non_event_squares", "event_squares"]
    part = dict(zip(names, sums, strict=True))
    part |= {name: np.zeros(sums.shape[1]) for name in ("code", "n_excluded", "n_rows", "event_rows", "fractional")}
    part["code"][:-1], part["fractional"][:-1] = codes, fractional
    part["n_excluded"][-1] = part["n_rows"][-1] = n_excluded
    return part | {"score": np.append(found.score, np.nan)}


def _with_rows(part: dict[str, Any], batches: Batches, counted: bool = False) -> Part:
    """Under fractional weights the last block carries the rows too, unless the others have `counted` them."""
    if blocks.any_fractional(batches):
        part["n_rows"][-1] += 0 if counted else length(batches)
        part["event_rows"][-1] = sum(np.count_nonzero(batch["event"]) for batch in batches)
        part["fractional"][0 if counted else -1] = True
    return part


def of_numbers(batches: Batches, n_excluded: int, ask: Asking, special: Sequence[float], workers: Workers) -> Part:
    ordinary, aside = blocks.set_aside(batches, special, workers)
    fractional = blocks.any_fractional(ordinary)
    found, codes = blocks.blocks(ordinary, ask(fractional), workers), np.flatnonzero(aside.sum(axis=0))
    scores = np.concatenate([found.score, np.array([np.nan, *special])[codes]])
    every = Blocks(scores, np.hstack([found.sums, aside[:, codes]]))
    part = as_part(every, n_excluded, np.concatenate([np.zeros(len(found.score)), codes]), fractional)
    return _with_rows(part, batches)


def of_categories(batches: Batches, n_excluded: int, count: int, workers: Workers) -> Part:
    """The code after the last category's is the missing value's."""
    sums = added(workers.map(lambda batch: by_class(batch, batch["score"], count + 1), batches))
    codes = np.flatnonzero(sums.sum(axis=0))
    part = as_part(Blocks(np.where(codes < count, codes, np.nan), sums[:, codes]), n_excluded, -1 * (codes < count))
    if batches[0].keys() & {"weight", "square"}:
        sums = np.array([np.bincount(batch["score"], minlength=count + 1) for batch in batches])
    part["n_rows"][:-1] = sums.sum(axis=0)[codes]
    return _with_rows(part, batches, counted=True)


def as_blocks(rows: Rows, parts: Sequence[Part], kind: str, summary: summaries.Summary = summaries.BLOCKS) -> Step:
    columns = stacked(parts)
    return packed(rows, summary, columns | {"score": rows.restored("score", columns["score"])}, score=kind)


def value_blocks(rows: Rows, ask: Asking, special: Sequence[float]) -> Step:
    def part(group: Group, workers: Workers) -> Part:
        if "score" in rows.categories:
            return of_categories(rows.squared(group.batches), group.n_excluded, len(rows.categories["score"]), workers)
        return of_numbers(rows.squared(group.batches), group.n_excluded, ask, special, workers)

    return as_blocks(rows, each_group(rows, part), rows.types["score"], summaries.VALUE_BLOCKS)


def of_feature(rows: Rows, group: Group, name: str) -> Batches:
    """The group's rows with one of their columns as the score."""
    shared = [key for key in ("event", "weight") if key in group.batches[0]]
    return rows.squared([{"score": batch[name]} | {key: batch[key] for key in shared} for batch in group.batches])


def _feature_part(rows: Rows, group: Group, name: str, bins: int, special: Sequence[float], workers: Workers) -> Part:
    batches = of_feature(rows, group, name)
    if name not in rows.categories:
        part = of_numbers(batches, 0, asking(bins, None, "DOUBLE"), special, workers)
        return {**part, "levels": np.zeros(len(part["score"]))}
    part = dict(of_categories(batches, 0, len(rows.categories[name]), workers))
    part["levels"] = -part["code"]
    if part["levels"].sum() <= _MOST_LEVELS:
        return part
    starts = np.flatnonzero(np.diff(part["code"], prepend=1))
    merged = {key: np.add.reduceat(value, starts) for key, value in part.items()}
    return part | merged | {key: part[key][starts] for key in ("score", "code")}


def feature_column(sql: str, kind: str) -> Column:
    """A boolean is a number here, and a screen shows no values, so an instant may be read in any zone."""
    if kind == "TIMESTAMP WITH TIME ZONE":
        return Column(f"timezone('UTC', {sql})", "exact", kept=True)
    return Column(sql, "exact", kept=True) if kind == "BOOLEAN" else column(sql, kind)


def feature_blocks(rows: Rows, names: Sequence[str], bins: int, special: Sequence[Any] | None) -> tuple[Step, Step]:
    codes = {name: [] if name in rows.categories else special_values(special, rows.types[name]) for name in names}

    def features(group: Group, workers: Workers) -> list[Part]:
        """Threads share out the features, if there are enough of them."""
        outer, inner = (workers, ALONE) if len(names) >= workers.count else (ALONE, workers)
        rule = {name: 2 * bins if rows.types[name] == "BOOLEAN" else bins for name in names}
        found = outer.map(lambda name: _feature_part(rows, group, name, rule[name], codes[name], inner), names)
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
