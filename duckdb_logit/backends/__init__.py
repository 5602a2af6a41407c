"""A backend answers "this summary of this table". `summaries.py` has each summary's columns."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import pyarrow as pa

from .. import arrow, steps, summaries
from ..arrow import Arrow
from ..calls import Call
from ..kernels.batches import Array
from ..kernels.dense import Dense
from ..quoting import literal
from ..search import newton, profile
from ..sources.tables import Table
from ..steps import Step, macro

#: What Python reads of a row of `_logit_models`.
MODEL_COLUMNS = (
    *("id", "part", "events", "non_events", "n_rows", "shifted"),
    *("centres", "reach", "wanted", "places", "keys", "beta"),
)


class Unsuited(Exception):
    """This backend cannot give the summary exactly, or not within its limits, or would gain nothing."""


class Formula(NamedTuple):
    """The columns of a model. The score's log-odds are an 'offset', or under 'log_odds' the one feature too."""

    features: Sequence[str]
    categorical: Sequence[str] = ()
    form: Literal["plain", "offset", "log_odds"] = "plain"
    #: The last features, if a row is to be used without them. The extents count those rows.
    optional: Sequence[str] = ()

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.features if name not in self.categorical]

    @property
    def levelled(self) -> list[str]:
        return [name for name in self.features if name in self.categorical]


class Shared(NamedTuple):
    """Features that are to be compared with those of another table."""

    features: Sequence[str]
    other: Table
    special: Sequence[Any] | None
    #: The checked bins that replace the binning rule, if any.
    binning: Step | None


def names_sql(names: Sequence[str]) -> str:
    return f"{literal(names)}::VARCHAR[]"


@dataclass
class Design(ABC):
    """The rows of a model, as a backend offers them."""

    extents: Step
    levels: Step

    @property
    def faithful(self) -> bool:
        """Whether its sample has the maximum of all the rows, to many digits."""
        return False

    @abstractmethod
    def measure(self, models: Step) -> newton.Measure:
        """What gives the moments at points of these models."""

    @abstractmethod
    def meats(self, models: Step, points: Sequence[newton.Point], power: int | None) -> list[Array]:
        """The sandwich's meat at each point: over the clusters, or else over the rows, with a power of their weight."""

    @abstractmethod
    def held(self, models: Step, model: newton.Model) -> Dense:
        """One model's rows, in memory."""


class Backend:
    """Each method gives a summary of the call's first table, or raises `Unsuited`.

    Where `probabilities` is true, a score outside [0, 1] is an error.
    """

    def __init__(self, call: Call, probabilities: bool) -> None:
        self.call, self.probabilities = call, probabilities
        self.caller = literal(call.macro)

    def group_names(self) -> Step:
        """A table whose column `arguments` is a struct that begins with `by`, as the entry step's is."""
        raise Unsuited

    def serving(self, call: Call) -> Self:
        """The same backend for another call on the same tables."""
        return type(self)(call, self.probabilities)

    def on_reference(self, grouped: bool) -> Self:
        return self.serving(self.call.on_reference(grouped))

    def model(self) -> Step:
        """The call's table of coefficients."""
        raise Unsuited

    def rank_sums(self, detail: bool, binwidth: float = 0) -> Step:
        raise Unsuited

    def pair_sums(self) -> Step:
        raise Unsuited

    def likelihood_sums(self, clip: float) -> Step:
        raise Unsuited

    def ratio_sums(self) -> Step:
        raise Unsuited

    def flagged_sums(self) -> Step:
        raise Unsuited

    def residual_sums(self) -> Step:
        raise Unsuited

    def grade_sums(self) -> Step:
        raise Unsuited

    def decision_counts(self) -> Step:
        """Tie groups of two policies' decisions, which score 2 for the old one's approval and 1 for the new one's."""
        raise Unsuited

    def binned_counts(self, binwidth: float) -> Step:
        raise Unsuited

    def ks_blocks(self) -> Step:
        """Blocks of which one starts at the widest gap between the classes."""
        raise Unsuited

    def roc_blocks(self, points: int) -> Step:
        """Blocks in which each point of the thinned curve stands alone."""
        raise Unsuited

    def threshold_blocks(self, thresholds: Sequence[Any]) -> Step:
        """Blocks that no threshold falls inside."""
        raise Unsuited

    def best_blocks(self, criterion: str, limits: str) -> Step:
        """Blocks of which one starts at the best threshold, with their costs. Both arguments are SQL."""
        raise Unsuited

    def top_blocks(self, sizes: str) -> Step:
        """Blocks in which the last score of each top stands alone. `sizes` is a call of `_logit_top_sizes`."""
        raise Unsuited

    def partial_sums(self, min_fpr: float, max_fpr: float) -> Step:
        raise Unsuited

    def shared_blocks(self, shared: Shared, bins: int | Step) -> tuple[Step, Step]:
        """The screened groups, whose base is 0 without `by`, and blocks of each feature whose scores mean the same in
        both tables. They are fine enough for a number of `bins`, or to meet the reference's."""
        raise Unsuited

    def score_blocks(self, bins: int, edges: Sequence[Any] | None, expected: bool) -> Step:
        """Blocks of the score that are fine enough to bin. `expected` asks for that column."""
        raise Unsuited

    def value_blocks(self, bins: int, edges: Sequence[Any] | None, special: Sequence[Any] | None) -> Step:
        """The same of `x`, whose missing values are kept."""
        raise Unsuited

    def blocks_beside(self, points: Step, special: Sequence[Any] | None) -> Step:
        """Blocks of `x` that keep apart the `points` of `_logit_reference_points`."""
        raise Unsuited

    def feature_blocks(self, features: Sequence[str], bins: int, special: Sequence[Any] | None) -> tuple[Step, Step]:
        """The screened groups, and blocks of each feature that are fine enough to bin."""
        raise Unsuited

    def prebins(self, rules: Step, listed: Sequence[Mapping[str, Any]], levelled: Sequence[str]) -> Step:
        """Of the features of `_logit_binning_rules`, whose rows are `listed` too. Those `levelled` are categories."""
        raise Unsuited

    def bin_counts(self, bins: Step, features: Sequence[str]) -> Step:
        """The sums in each of some checked bins, as `_logit_bin_counts` gives them."""
        raise Unsuited

    def design(self, formula: Formula) -> Design:
        raise Unsuited

    def terms(self, design: Design, formula: Formula, reference: object) -> Step:
        names = map(names_sql, (formula.features, formula.numeric, formula.levelled))
        return macro("_logit_terms", self.caller, design.extents, design.levels, *names, literal(reference))

    def models(self, formula: Formula, reference: object, held: Sequence[Sequence[str]]) -> tuple[Design, Step]:
        design, listed = self.design(formula), f"{literal(held)}::VARCHAR[][]"
        return design, steps.kept(
            macro("_logit_models", design.extents, self.terms(design, formula, reference), listed)
        )

    def _meats(self, design: Design, models: Step, points: Sequence[newton.Point]) -> dict[str, Arrow]:
        """The column of meats, if the call asks for sandwich errors."""
        power = 2 if self.call.sampling else 1 if self.call.options.get("robust") else None
        wanted = points and (power or self.call.expressions.get("cluster") is not None)
        return {"meat": arrow.lists(design.meats(models, points, power))} if wanted else {}

    def fits(self, formula: Formula, reference: object, held: Sequence[Sequence[str]]) -> Step:
        """A fit for each group and each list of features to hold at zero."""
        design, models = self.models(formula, reference, held)
        found = newton.solve(steps.records(models, MODEL_COLUMNS), design.measure(models), faithful=design.faithful)
        points = [search.point for search in found.values() if formula.form == "plain"]
        return _solved(models, found, self._meats(design, models, points))

    def profiled_fits(self, formula: Formula, reference: object, level: float | None, firth: bool) -> tuple[Step, Step]:
        """A fit for each group, perhaps with Firth's penalty, and its profiles unless there is no `level`."""
        design, models = self.models(formula, reference, [[]])
        found, rows = {}, []
        for model in steps.records(models, MODEL_COLUMNS):
            held = design.held(models, model) if firth and model["events"] and model["non_events"] else None
            measure = profile.penalised(held) if held else design.measure(models)
            for search in newton.solve([model], measure, exact=True).values():
                if level is not None and search.status != "stalled":
                    rows += [(model["id"], *row) for row in profile.profiles(search, measure, level, tested=firth)]
                if held:
                    search.take_errors_from(held.information(search.beta, search.centres))
                found[model["id"]] = search
        columns = {name: arrow.numbers([row[place] for row in rows]) for place, name in enumerate(summaries.PROFILES)}
        return _solved(models, found, {}), steps.given(pa.table(columns), summaries.PROFILES)

    def moments_at(self, design: Design, models: Step) -> Step:
        """The moments at some models' own `beta`, beside their columns."""
        models = steps.kept(models)
        points = list(map(newton.point_of, steps.records(models, MODEL_COLUMNS)))
        found = design.measure(models)(points) if points else []
        columns = {
            "id": arrow.numbers([point.model["id"] for point in points]),
            "log_likelihood": arrow.numbers([moments.log_likelihood for moments in found]),
            "information": arrow.lists([moments.information for moments in found]),
        }
        moments = steps.given(pa.table(columns | self._meats(design, models, points)), summaries.MOMENTS)
        return Step(["FROM query_table(", models, ") INNER JOIN query_table(", moments, ") USING (id)"])


def _solved(models: Step, found: Mapping[int, newton.Search], meats: Mapping[str, Arrow]) -> Step:
    columns = {
        "id": arrow.numbers(list(found)),
        "log_likelihood": arrow.numbers([search.log_likelihood for search in found.values()]),
        "status": arrow.texts([str(search.status) for search in found.values()]),
        **meats,
    }
    for name in summaries.SOLUTIONS.keys() - {*columns, "meat"}:
        columns[name] = arrow.lists([getattr(search, name) for search in found.values()])
    return macro("_logit_solved", models, steps.given(pa.table(columns), summaries.SOLUTIONS))
