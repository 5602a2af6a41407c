"""The pre-bins of features, a few columns at a time."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa

from ... import arrow, steps, summaries
from ...calls import Call
from ...kernels import prebins
from ...kernels.batches import Array, Batch, joined
from ...quoting import identifier
from ...search.edges import twin
from ...steps import Step
from .. import Unsuited
from .fetching import TEXT
from .reading import Column, Rows, read

_AT_ONCE = 12
_MOST_LEVELS = 1000
_INSTANTS = ("DATE", "TIMESTAMP")


def _column(name: str, kind: str, levelled: bool) -> Column:
    """Levels are read as text, and so is whether a date is missing."""
    if kind.startswith(_INSTANTS) and not levelled:
        return Column(f"nullif({identifier(name)} IS NOT NULL, false)::VARCHAR", "code", kept=True)
    if TEXT.fullmatch(kind):
        return Column(identifier(name), "code", kept=True)
    if levelled or kind == "BOOLEAN":
        return Column(f"decode(_logit_as_level({identifier(name)}, true))", "code", kept=True)
    return Column(identifier(name), "number", kept=True)


def _of_levels(rows: Batch, levels: Sequence[str]) -> tuple[list[dict[str, Array]], list[str]]:
    sums = prebins.by_key(rows, rows["score"], len(levels) + 1)
    present = np.flatnonzero((sums["events"] + sums["non_events"])[:-1])
    known = {name: line[present] for name, line in sums.items()} | {"code": np.full(len(present), -1)}
    texts = [levels[code] for code in present[:_MOST_LEVELS].tolist()]
    if len(present) > _MOST_LEVELS:
        known = {name: line.sum(keepdims=True) for name, line in known.items()}
        known, texts = known | {"code": np.array([-1]), "n_values": np.array([len(present)])}, [""]
    missing = {name: line[-1:] for name, line in sums.items()} | {"code": np.array([np.nan])}
    return [known, *[missing] * bool(missing["events"][0] + missing["non_events"][0])], texts


def _of_feature(rows: Rows, named: tuple[str, Mapping[str, Any]]) -> tuple[dict[str, Array], list[str]]:
    """The columns of its pre-bins, and their levels."""
    (name, rule), batches = named, rows.groups[0].batches
    whole = joined([{"score": b[name]} | {key: b[key] for key in ("event", "weight") if key in b} for b in batches])
    texts: list[str] = []
    if name in rows.categories:
        parts, texts = _of_levels(whole, rows.categories[name].to_pylist())
        parts[0]["code"] -= rule["instant"]
    else:
        codes = [(np.nan, np.nan) if code is None else (code, twin(code)) for code in rule["codes"] or []]
        edges = None if rule["edges"] is None else {edge: twin(edge) for edge in rule["edges"]}
        parts = prebins.of_numbers(whole, codes, edges)
    fractional = "weight" in whole and not rows.whole_weights and bool((whole["weight"] % 1).any())
    defaults = dict.fromkeys(summaries.PREBINS.keys() - {"level"}, np.nan)
    defaults |= {"place": rule["place"], "n_values": 1, "fractional": fractional}
    columns = {
        key: np.concatenate([[], *(part.get(key, np.full(len(part["code"]), default)) for part in parts)])
        for key, default in defaults.items()
    }
    return columns, texts + [""] * (len(columns["code"]) - len(texts))


def summary(call: Call, rules: Sequence[Mapping[str, Any]], levelled: Sequence[str]) -> Step:
    """A table that is too large for several columns may still fit one at a time."""
    try:
        return _read_by(_AT_ONCE, call, rules, levelled)
    except Unsuited:
        return _read_by(1, call, rules, levelled)


def _read_by(count: int, call: Call, rules: Sequence[Mapping[str, Any]], levelled: Sequence[str]) -> Step:
    types, found = call.source.types, []
    for some in batched(rules, count, strict=False):
        columns, named = {}, {}
        for rule in some:
            key, kind, is_levelled = f"x{rule['place']}", types[rule["feature"]], rule["feature"] in levelled
            columns[key] = _column(rule["feature"], kind, is_levelled)
            named[key] = {**rule, "instant": kind.startswith(_INSTANTS) and not is_levelled}
        # The label is never sorted.
        rows = read(call, columns, 0, free=1)
        found += rows.workers.map(partial(_of_feature, rows), named.items())
    excluded = {"place": 0, "n_values": rows.groups[0].n_excluded}
    arrays = {
        key: arrow.numbers(np.concatenate([*(part[key] for part, _ in found), [excluded.get(key, np.nan)]]))
        for key in found[0][0]
    }
    arrays["level"] = arrow.texts([*(text for _, texts in found for text in texts), ""])
    return steps.given(pa.table(arrays), summaries.types(summaries.PREBINS, rows.whole_weights))
