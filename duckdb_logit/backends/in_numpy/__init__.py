"""Summaries by NumPy, for a table of plain types that fits under DuckDB's memory limit. It is read once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import arrow, steps, summaries
from ...calls import Call
from ...kernels import blocks, ranks, sums, tops
from ...kernels.batches import Array, Batches, length
from ...kernels.blocks import Question
from ...kernels.threads import Workers
from ...quoting import identifier, literal
from ...sources.tables import argument_sql
from ...steps import Step
from ...summaries import Summary
from .. import Backend, Design, Formula, Shared, Unsuited
from . import best, binning, models, prebins, stored_bins, tallies
from .drift import Drifting
from .fetching import EXACT, TEMPORAL, TEXT, group_type, types_of
from .packing import each_group, packed, stacked
from .reading import Column, Group, Rows, read

# With many groups smaller than this, a GROUP BY is quicker than a kernel for each.
_FEWEST_ROWS = 2000
_BITS_OF_ONE = np.float64(1).view(np.uint64)


def _outside(batches: Batches, name: str, workers: Workers) -> float:
    """A value that is no probability, or NaN. The bits of a negative number are higher than those of 1."""
    if max(workers.map(lambda batch: batch[name].view(np.uint64).max(initial=0), batches)) <= _BITS_OF_ONE:
        return np.nan
    lowest = min(batch[name].min(initial=0) for batch in batches)
    highest = max(batch[name].max(initial=0) for batch in batches)
    return float(lowest if lowest < 0 else highest if highest > 1 else np.nan)


class InNumPy(Backend):
    def __init__(self, call: Call, probabilities: bool) -> None:
        super().__init__(call, probabilities)
        self._last: tuple[Mapping[str, Column], Rows | None] = {}, None
        self._tallies = dict[Column, Rows | None]()

    def _read(
        self, columns: Mapping[str, Column], probabilities: Sequence[str] = (), fewest: int = _FEWEST_ROWS
    ) -> Rows:
        """The rows, which are kept for as long as the same columns are wanted."""
        if columns != self._last[0]:
            self._last = columns, None
            self._last = columns, read(self.call, columns, fewest)
        rows = self._last[1]
        if rows is None:
            raise Unsuited
        batches = [batch for group in rows.groups for batch in group.batches]
        if not np.isnan([_outside(batches, name, rows.workers) for name in probabilities]).all():
            raise Unsuited
        return rows

    def _column(self, argument: str) -> tuple[str, str]:
        sql = argument_sql(self.call, argument)
        return sql, types_of(self.call.source, [sql])[0]

    def _scores(self, *names: str, checked: bool = False, **others: Column) -> Rows:
        columns = {name: Column(argument_sql(self.call, name), "exact") for name in names or ["score"]}
        rows = self._read(columns | others, list(columns) * (checked or self.probabilities))
        if not all(EXACT.fullmatch(rows.types[name]) for name in columns):
            raise Unsuited
        return rows

    def _tallied(self, column: Column, likely: bool = False) -> Rows | None:
        """A row for each label and value, weighted by its copies, if those are few. Finding that out takes a query,
        which is spent on a type that suggests it, or where it is `likely` to pay."""
        kind = types_of(self.call.source, [column.sql])[0]
        if self.probabilities or kind == "BOOLEAN" or not EXACT.fullmatch(kind):
            return None
        if column not in self._tallies and (likely or kind not in ("DOUBLE", "FLOAT")):
            self._tallies[column] = tallies.of_scores(self.call, column)
        return self._tallies.get(column)

    def _ranked(self, likely: bool = False) -> Rows:
        """The scores, for a summary in which a whole weight is as good as that many rows."""
        return self._tallied(Column(argument_sql(self.call, "score"), "exact"), likely) or self._scores()

    def _values(self, column: Column) -> Rows:
        return self._tallied(column) or self._read({"score": column})

    @staticmethod
    def _score_type(rows: Rows) -> str:
        return rows.types["score"].replace("BOOLEAN", "TINYINT")

    def _sums(
        self, rows: Rows, summary: Summary, kernel: Callable[[Batches, Workers], Mapping[str, float]], **types: str
    ) -> Step:
        parts = each_group(
            rows, lambda group, workers: {**kernel(group.batches, workers), "n_excluded": group.n_excluded}
        )
        return packed(rows, summary, stacked(parts), **types)

    def _blocks(self, rows: Rows, question: Question, again: Question | None = None) -> Step:
        def part(group: Group, workers: Workers) -> dict[str, Any]:
            return binning.as_part(blocks.blocks(group.batches, question, workers, again), group.n_excluded)

        return binning.as_blocks(rows, each_group(rows, part), self._score_type(rows))

    def group_names(self) -> Step:
        return steps.group_names(group_type(self.call))

    def model(self) -> Step:
        table = self.call.tables["model"]
        wanted = {name: kind for name, kind in table.types.items() if self.call.groups or name in ("term", "estimate")}
        if len(wanted) < 2 or not all(EXACT.fullmatch(kind) or TEXT.fullmatch(kind) for kind in wanted.values()):
            raise Unsuited
        return steps.given(table.select(", ".join(map(identifier, wanted))).to_arrow_table(), wanted)

    def rank_sums(self, detail: bool, binwidth: float = 0) -> Step:
        if binwidth:
            raise Unsuited
        summary = summaries.DETAILED_RANK_SUMS if detail else summaries.RANK_SUMS
        # Where more is asked, the rows are often read for another summary too.
        rows = self._ranked(likely=not detail and not self._last[1])
        return self._sums(rows, summary, lambda batches, workers: ranks.rank_sums(batches, detail, workers))

    def pair_sums(self) -> Step:
        kernel = partial(ranks.pair_sums, sampling=self.call.sampling)
        return self._sums(self._scores("score_a", "score_b"), summaries.PAIR_SUMS, kernel)

    def likelihood_sums(self, clip: float) -> Step:
        def kernel(batches: Batches, workers: Workers) -> dict[str, float]:
            outside = np.nan if self.probabilities else _outside(batches, "score", workers)
            return sums.likelihood_sums(batches, float(clip), workers) | {"outside": outside}

        rows = self._scores()
        return self._sums(rows, summaries.LIKELIHOOD_SUMS, kernel, score=self._score_type(rows))

    def ratio_sums(self) -> Step:
        rows = self._scores("restricted_score", "full_score", checked=True)
        return self._sums(rows, summaries.RATIO_SUMS, sums.ratio_sums)

    def flagged_sums(self) -> Step:
        given, kind = self.call.expressions["threshold"], self._column("score")[1].replace("BOOLEAN", "TINYINT")
        if not isinstance(given, int | float | np.number) or np.isnan(given) or not EXACT.fullmatch(kind):
            raise Unsuited
        typed = f"coalesce({literal(given)}, NULL::{kind})"
        cut, compared, exact = steps.constant(
            f"({typed}::DOUBLE, typeof({typed}), cast_to_type({typed}::DOUBLE, {typed}) = {typed})"
        )
        if not exact:
            raise Unsuited

        def kernel(batches: Batches, workers: Workers) -> dict[str, float]:
            return sums.flagged_sums(batches, cut, workers) | {"threshold": cut}

        return self._sums(self._scores(), summaries.FLAGGED_SUMS, kernel, threshold=compared)

    def residual_sums(self) -> Step:
        return self._sums(self._scores(), summaries.RESIDUAL_SUMS, sums.residual_sums)

    def grade_sums(self) -> Step:
        if "score" not in self.call.expressions:
            return tallies.of_grades(self.call, [name for name in self.call.expressions if name.startswith("grade")])
        if self.call.expressions["grade"] is True:
            scored = self._scores()
            return self._sums(
                scored, summaries.GRADE_SUMS, lambda some, w: sums.level_sums(scored.squared(some), w), grade="BOOLEAN"
            )
        rows = self._scores(grade=Column(argument_sql(self.call, "grade"), "code", kept=True))
        # The rows that are left out would have to be counted by grade.
        if any(group.n_excluded for group in rows.groups):
            raise Unsuited

        def part(group: Group, workers: Workers) -> dict[str, Any]:
            found = sums.grade_sums(rows.squared(group.batches), len(rows.categories["grade"]) + 1, workers)
            codes = np.flatnonzero(found[0] + found[1])
            names = ["non_events", "events", "expected", "non_event_squares", "event_squares"]
            columns = dict(zip(names, found[:, codes], strict=False))
            return columns | {"grade": codes, "n_excluded": 0}

        columns = stacked(each_group(rows, part))
        columns["grade"] = rows.restored("grade", columns["grade"])
        return packed(rows, summaries.GRADE_SUMS, columns, grade=rows.types["grade"])

    def decision_counts(self) -> Step:
        decisions = ["old_approved", "new_approved"]
        # Numbers may be other than 0 and 1, and the entry step names the first such.
        if any(self._column(name)[1] != "BOOLEAN" for name in decisions):
            raise Unsuited
        return steps.macro("_logit_graded_decisions", tallies.of_grades(self.call, decisions))

    def ks_blocks(self) -> Step:
        return self._blocks(self._ranked(), blocks.widest_gap)

    def roc_blocks(self, points: int) -> Step:
        return self._blocks(self._ranked(), blocks.curve_points(int(points)))

    def threshold_blocks(self, thresholds: Sequence[Any]) -> Step:
        rows = self._ranked()
        return self._blocks(rows, blocks.beside(*[binning.numbers(thresholds, rows.types["score"])] * 2))

    def best_blocks(self, criterion: str, limits: str) -> Step:
        given = {name: self.call.expressions[name] for name in ("fp_cost", "fn_cost")}
        plain = all(isinstance(cost, int) and cost == 1 for cost in given.values())
        costs = {} if plain else {name: Column(argument_sql(self.call, name), "number", kept=True) for name in given}
        rows = self._scores(checked=False, **costs) if costs else self._ranked()
        return binning.as_blocks(
            rows, best.parts(rows, criterion, limits), self._score_type(rows), summaries.COSTED_BLOCKS
        )

    def top_blocks(self, sizes: str) -> Step:
        valued = self.call.expressions["value"] is not None
        values = {"value": Column(argument_sql(self.call, "value"), "number", kept=True)} if valued else {}
        rows, listed = self._scores(checked=False, **values) if valued else self._ranked(), steps.constant(sizes)

        def weights(whole: float) -> Array:
            return np.array(listed["k"] or np.multiply(listed["share"], whole), float).clip(max=whole)

        def part(group: Group, workers: Workers) -> dict[str, Any]:
            batches = rows.squared(best.costed(group.batches, "value") if valued else group.batches)
            found = binning.as_part(tops.top_blocks(batches, weights, workers), group.n_excluded)
            return found | {"event_cost": found["event_extra"] if valued else np.nan}

        return binning.as_blocks(rows, each_group(rows, part), self._score_type(rows), summaries.TOP_BLOCKS)

    def partial_sums(self, min_fpr: float, max_fpr: float) -> Step:
        def kernel(batches: Batches, workers: Workers) -> dict[str, float]:
            return tops.partial_sums(batches, float(min_fpr), float(max_fpr), workers)

        return self._sums(self._ranked(), summaries.PARTIAL_SUMS, kernel)

    def shared_blocks(self, shared: Shared, bins: int | Step) -> tuple[Step, Step]:
        if shared.binning:
            groups, counts = stored_bins.summaries_of(self.call, shared.binning, shared.features)
            return groups, steps.macro("_logit_bins_as_blocks", counts, groups)
        drifting = Drifting(self.call, shared.features, shared.other.types, shared.special)
        return drifting.beside(bins) if isinstance(bins, Step) else drifting.to_bin(bins)

    def score_blocks(self, bins: int, edges: Sequence[Any] | None, expected: bool) -> Step:
        rows = self._ranked()
        ask = binning.asking(bins, edges, rows.types["score"])

        def part(group: Group, workers: Workers) -> dict[str, Any]:
            batches = [batch | {"extra": batch["score"]} for batch in group.batches] if expected else group.batches
            batches = rows.squared(batches)
            fractional = blocks.any_fractional(batches)
            found = binning.as_part(blocks.blocks(batches, ask(fractional), workers), group.n_excluded, 0, fractional)
            return found | {"expected": found["event_extra"] + found["non_event_extra"]}

        return binning.as_blocks(rows, each_group(rows, part), self._score_type(rows), summaries.SCORE_BLOCKS)

    def value_blocks(self, bins: int, edges: Sequence[Any] | None, special: Sequence[Any] | None) -> Step:
        sql, kind = self._column("x")
        ask, codes = binning.asking(bins, edges, kind), binning.special_values(special, kind)
        return binning.value_blocks(self._values(binning.column(sql, kind)), ask, codes)

    def blocks_beside(self, points: Step, special: Sequence[Any] | None) -> Step:
        sql, kind = self._column("x")
        points, column, lows, highs = steps.kept(points), binning.column(sql, kind), np.empty(0), np.empty(0)
        known = points.types["point"]
        if column.form == "exact":
            names = ["point", "point"] if TEMPORAL.fullmatch(kind) else ["low", "high"]
            if known != kind and not (EXACT.fullmatch(kind) and EXACT.fullmatch(known) and known != "BOOLEAN"):
                raise Unsuited
            lows, highs = (arrow.values(points.held[name].combine_chunks()).astype(float) for name in names)
        rows = self._values(column)
        # Each group is cut at the points of them all.
        if len(lows) * (len(rows.groups) - 1) > 100_000:
            raise Unsuited
        return binning.value_blocks(rows, lambda _: blocks.beside(lows, highs), binning.special_values(special, kind))

    def feature_blocks(self, features: Sequence[str], bins: int, special: Sequence[Any] | None) -> tuple[Step, Step]:
        types = self.call.source.types
        columns = {f"x{i}": binning.feature_column(identifier(name), types[name]) for i, name in enumerate(features)}
        return binning.feature_blocks(self._read(columns), list(columns), bins, special)

    def prebins(self, rules: Step, listed: Sequence[Mapping[str, Any]], levelled: Sequence[str]) -> Step:
        return prebins.summary(self.call, listed, levelled)

    def bin_counts(self, bins: Step, features: Sequence[str]) -> Step:
        return stored_bins.summaries_of(self.call, bins, features)[1]

    def design(self, formula: Formula) -> Design:
        keys = {name: f"x{i}" for i, name in enumerate(formula.numeric)}
        keys |= {name: f"c{i}" for i, name in enumerate(formula.levelled)}
        numeric = {keys[name]: Column(identifier(name), "number", name in formula.optional) for name in formula.numeric}
        categorical = {keys[x]: Column(identifier(x), "code", x in formula.optional) for x in formula.levelled}
        if formula.form == "plain":
            given, others = self.call.expressions, {}
            if given.get("log_odds_offset", 0) != 0:
                others["shift"] = Column(argument_sql(self.call, "log_odds_offset"), "number")
            if given.get("cluster") is not None:
                others["cluster"] = Column(argument_sql(self.call, "cluster"), "code")
            return models.design(self._read(numeric | categorical | others, fewest=0), list(numeric), list(categorical))
        recalibrating = formula.form == "log_odds"
        rows = self._scores(checked=True, **({} if recalibrating else numeric | categorical))

        def shifted(group: Group, workers: Workers) -> Group:
            batches = models.with_log_odds(group.batches, recalibrating, workers)
            return Group(batches, group.n_excluded + length(group.batches) - length(batches))

        rows, optional = replace(rows, groups=each_group(rows, shifted)), [keys[name] for name in formula.optional]
        return models.design(rows, ["shift"] if recalibrating else list(numeric), list(categorical), optional)
