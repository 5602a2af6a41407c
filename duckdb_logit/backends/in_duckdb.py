"""Summaries by the entry and reduce macros, on the user's connection. This backend takes any table, and spills."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from .. import arrow, steps
from ..calls import Call
from ..kernels.batches import Array
from ..kernels.dense import Dense
from ..kernels.threads import ALONE
from ..quoting import identifier, literal
from ..search import newton
from ..sources.tables import argument_sql, group_sql
from ..steps import Home, Step, macro
from . import Backend, Design, Formula, Shared, names_sql

_POINTS = {"id": "INTEGER", "stage": "VARCHAR", "beta": "DOUBLE[]", "centres": "DOUBLE[]"}


def home_of(call: Call) -> Home:
    return Home(
        call.source.con, {name: frame for table in call.tables.values() for name, frame in table.frames.items()}
    )


class InDuckDB(Backend):
    def __init__(self, call: Call, probabilities: bool, home: Home | None = None) -> None:
        super().__init__(call, probabilities)
        self._home = home or home_of(call)
        self._by, self._weight = group_sql(call), argument_sql(call, "weight")

    def _sql(self, argument: str) -> str:
        return argument_sql(self.call, argument)

    def _selected(self, *columns: str) -> Step:
        return Step([f"SELECT {', '.join(columns)} FROM {self.call.source.sql}"], self._home, large=True)

    def _entry(self, name: str, value: str, extra: str = "NULL", *more: str) -> Step:
        label = self._sql("label") if "label" in self.call.expressions else "true"
        written = self._selected(self._by, label, value, extra, f"coalesce({self._weight})")
        return macro(name, self.caller, written, *more, large=True)

    def _scored(self, extra: str = "NULL") -> Step:
        return self._entry("_logit_probabilities" if self.probabilities else "_logit_scored", self._sql("score"), extra)

    def _paired(self, first: str, second: str) -> Step:
        return self._entry("_logit_paired", self._sql(first), self._sql(second), literal(second))

    def _binnable(self, special: object) -> Step:
        rows = self._entry("_logit_binnable", self._sql("x"), "NULL", literal(special))
        return macro("_logit_squared", rows, large=True)

    def group_names(self) -> Step:
        return self._entry("_logit_entry", "0")

    def serving(self, call: Call) -> Self:
        return type(self)(call, self.probabilities, self._home)

    def model(self) -> Step:
        return Step([f"FROM {self.call.tables['model'].sql}"], self._home)

    def rank_sums(self, detail: bool, binwidth: float = 0) -> Step:
        rows = self._scored()
        if binwidth:
            rows = macro("_logit_floored", rows, f"{literal(binwidth)}::DOUBLE", large=True)
        return macro("_logit_rank_sums", self.caller, rows, literal(detail))

    def pair_sums(self) -> Step:
        return macro("_logit_pair_sums", self._paired("score_a", "score_b"), literal(self.call.sampling))

    def likelihood_sums(self, clip: float) -> Step:
        return macro("_logit_likelihood_sums", self._scored(), f"{literal(clip)}::DOUBLE")

    def ratio_sums(self) -> Step:
        return macro("_logit_ratio_sums", self._paired("restricted_score", "full_score"))

    def flagged_sums(self) -> Step:
        return macro("_logit_flagged_sums", self._scored(self._sql("threshold")))

    def residual_sums(self) -> Step:
        return macro("_logit_residual_sums", self._scored())

    def grade_sums(self) -> Step:
        grades = [self._sql(name) for name in self.call.expressions if name.startswith("grade")]
        grade = f"row({', '.join(grades)})" if len(grades) > 1 else grades[0]
        rows = self._scored(grade) if "score" in self.call.expressions else self._entry("_logit_scored", "0", grade)
        return macro("_logit_grade_sums", self.caller, rows)

    def decision_counts(self) -> Step:
        score = f"_logit_decisions({self._sql('old_approved')}, {self._sql('new_approved')})"
        return macro("_logit_tie_groups", self._entry("_logit_scored", score))

    def binned_counts(self, binwidth: float) -> Step:
        return macro("_logit_binned_counts", self._scored(), f"{literal(binwidth)}::DOUBLE")

    def ks_blocks(self) -> Step:
        return macro("_logit_ks_blocks", self._scored())

    def roc_blocks(self, points: int) -> Step:
        return macro("_logit_roc_blocks", self._scored(), literal(points))

    def threshold_blocks(self, thresholds: Sequence[Any]) -> Step:
        return macro("_logit_threshold_blocks", self._scored(), literal(thresholds))

    def best_blocks(self, criterion: str, limits: str) -> Step:
        costs = f"{{'fp': {self._sql('fp_cost')}, 'fn': {self._sql('fn_cost')}}}"
        return macro("_logit_best_blocks", self._scored(costs), criterion, limits)

    def top_blocks(self, sizes: str) -> Step:
        return steps.kept(macro("_logit_top_blocks", self._scored(self._sql("value")), sizes))

    def partial_sums(self, min_fpr: float, max_fpr: float) -> Step:
        return macro("_logit_partial_sums", self._scored(), literal(min_fpr), literal(max_fpr))

    def shared_blocks(self, shared: Shared, bins: int | Step) -> tuple[Step, Step]:
        packed, features = f"struct_pack({', '.join(map(identifier, shared.features))})", names_sql(shared.features)
        rows = self._entry("_logit_scored", "0", packed)
        groups = steps.kept(macro("_logit_based_groups", rows, features))
        if shared.binning:
            return groups, steps.kept(macro("_logit_stored_blocks", rows, groups, shared.binning, features))
        others = Step([f"SELECT {packed} AS extra FROM {shared.other.sql}"], self._home, large=True)
        options = literal(shared.special), literal(not isinstance(bins, Step))
        stack = macro("_logit_shared_stack", rows, others, groups, features, *options, large=True)
        if isinstance(bins, Step):
            points = macro("_logit_reference_points", bins, "NULL")
            return groups, steps.kept(macro("_logit_blocks_beside", self.caller, stack, points))
        return groups, macro("_logit_value_blocks", self.caller, stack, literal(bins), "NULL")

    def score_blocks(self, bins: int, edges: Sequence[Any] | None, expected: bool) -> Step:
        return macro("_logit_score_blocks", self.caller, self._scored(), literal(bins), literal(edges))

    def value_blocks(self, bins: int, edges: Sequence[Any] | None, special: Sequence[Any] | None) -> Step:
        return macro("_logit_value_blocks", self.caller, self._binnable(special), literal(bins), literal(edges))

    def blocks_beside(self, points: Step, special: Sequence[Any] | None) -> Step:
        return macro("_logit_blocks_beside", self.caller, self._binnable(special), points)

    def feature_blocks(self, features: Sequence[str], bins: int, special: Sequence[Any] | None) -> tuple[Step, Step]:
        rows, listed = self._entry("_logit_scored", "0"), literal(features)
        named = f"{self._by} AS _logit_group, {self._sql('label')} AS _logit_label, {self._weight} AS _logit_amount"
        wide = macro("_logit_wide_rows", self._selected(named, *map(identifier, features)), large=True)
        groups = steps.kept(macro("_logit_screened_groups", rows, listed))
        return groups, macro("_logit_feature_blocks", rows, wide, groups, listed, literal(bins), literal(special))

    def prebins(self, rules: Step, listed: Sequence[Mapping[str, Any]], levelled: Sequence[str]) -> Step:
        """One feature at a time, so that less is spilled."""
        found, rules = [], steps.kept(rules)
        for skipped, name in enumerate(rule["feature"] for rule in listed):
            rows = self._entry("_logit_scored", "0", f"struct_pack({identifier(name)})")
            options = names_sql([name]), names_sql(levelled), str(skipped)
            found.append(steps.kept(macro("_logit_prebins", rows, rules, *options)))
        return steps.kept(steps.union(*found))

    def bin_counts(self, bins: Step, features: Sequence[str]) -> Step:
        rows = self._entry("_logit_scored", "0", f"struct_pack({', '.join(map(identifier, features))})")
        return macro("_logit_bin_counts", self.caller, rows, bins, names_sql(features))

    def design(self, formula: Formula) -> Design:
        clustered = formula.form == "plain" and self.call.expressions.get("cluster") is not None
        fields = [
            *map(identifier, formula.features),
            *[f"_logit_cluster := {self._sql('cluster')}" for _ in range(clustered)],
        ]
        features = f"struct_pack({', '.join(fields)})"
        if formula.form == "log_odds":
            rows = macro("_logit_on_log_odds", self._scored(), large=True)
        elif formula.form == "offset":
            rows = macro("_logit_with_shifts", self._entry("_logit_scored", self._sql("score"), features), large=True)
        else:
            offset = self._sql("log_odds_offset") if "log_odds_offset" in self.call.expressions else "0"
            rows = self._entry("_logit_scored", offset, features)
        numeric, categorical, optional = map(names_sql, (formula.numeric, formula.levelled, formula.optional))
        rows = macro("_logit_design", self.caller, rows, numeric, categorical, optional, literal(clustered), large=True)
        extents = steps.kept(macro("_logit_extents", self.caller, rows, numeric, optional))
        return _Design(
            extents, macro("_logit_levels", rows, categorical), self.caller, rows, numeric, categorical, clustered
        )


@dataclass
class _Design(Design):
    caller: str
    rows: Step
    numeric: str
    categorical: str
    clustered: bool

    @cached_property
    def _sample(self) -> Step:
        return steps.kept(macro("_logit_sample", self.rows, self.extents))

    def measure(self, models: Step) -> newton.Measure:
        def at(points: Sequence[newton.Point]) -> list[newton.Moments]:
            moved = _moved(models, points)
            sample = self._sample if any(point.sample for point in points) else "NULL"
            moments = macro("_logit_moments", self.caller, self.rows, sample, moved, self.numeric, self.categorical)
            found = {row["id"]: row for row in steps.records(moments, ["id", "log_likelihood", "information"])}
            return [
                newton.Moments(row["log_likelihood"] or 0.0, np.reshape(row["information"], (len(point.beta) + 1, -1)))
                for point in points
                for row in [found[point.model["id"]]]
            ]

        return at

    def meats(self, models: Step, points: Sequence[newton.Point], power: int | None) -> list[Array]:
        arguments = self.rows, _moved(models, points), self.numeric, self.categorical
        meats = macro("_logit_meats", self.caller, *arguments, literal(power), literal(self.clustered))
        found = {row["id"]: row["meat"] for row in steps.records(meats, ["id", "meat"])}
        return [np.array(found[point.model["id"]]) for point in points]

    def held(self, models: Step, model: newton.Model) -> Dense:
        size, count = len(model["reach"]), len(model["centres"])
        origin = _moved(models, [newton.Point(model, np.zeros(size), np.zeros(count))])
        rows = steps.kept(macro("_logit_rows_at", self.rows, origin, self.numeric, self.categorical)).held.fetchnumpy()
        batch = {name: np.asarray(values) for name, values in rows.items()} | {"shift": np.asarray(rows["log_odds"])}
        slots = {name: np.arange(size + 1) for name in batch if re.fullmatch(r"s\d+", name)}
        return Dense([batch], [f"d{place + 1}" for place in range(count)], slots, model["wanted"], size, ALONE)


def _moved(models: Step, points: Sequence[newton.Point]) -> Step:
    columns = {
        "id": arrow.numbers([point.model["id"] for point in points]),
        "stage": arrow.texts(["sample" if point.sample else "full" for point in points]),
        "beta": arrow.lists([point.beta for point in points]),
        "centres": arrow.lists([point.centres for point in points]),
    }
    return macro("_logit_moved", models, steps.given(pa.table(columns), _POINTS))
