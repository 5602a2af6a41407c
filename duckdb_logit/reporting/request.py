"""What a report was asked for."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ..calling import fetched, open_tables
from ..calls import Call, Engine, Source, WeightType
from ..errors import LogitError, require
from ..helpers.scorecards import stored_features
from ..quoting import expression, find_column, identifier
from ..sources.tables import Table

type Row = dict[str, Any]
#: Each result by name: one row, or a list of rows.
type Results = dict[str, Any]

MOST_SCORES = 20
_EXPRESSIONS = ("label", "weight", "period", "grade", "value")


@dataclass(frozen=True)
class Request:
    """With a label and no score, a model is fitted on the features."""

    source: Source
    label: str | None
    #: The first is the champion.
    scores: Sequence[str] = ()
    features: Sequence[str] = ()
    categorical: Sequence[str] = ()
    by: Sequence[str] = ()
    weight: str | None = None
    weight_type: WeightType = None
    reference: Source = None
    reference_weight: str | None = None
    period: str | None = None
    grade: str | None = None
    grades: Sequence[object] | None = None
    cutoff: float | None = None
    value: str | None = None
    higher_is: Literal["bad", "good"] = "bad"
    binning: Source = None
    #: The features of the binning, once the request is open.
    binned: Sequence[str] = ()
    #: What to call the source and the reference.
    names: Mapping[str, str] = field(default_factory=dict)

    def check(self) -> None:
        require("report", "higher_is", self.higher_is, ("bad", "good"))
        monitored = self.reference is not None or self.period is not None
        for wrong, message in [
            (
                not (self.scores or self.features or (self.binning is not None and self.label is None)),
                "give a score to evaluate, or features to fit a model on.",
            ),
            (len(self.scores) > MOST_SCORES, f"give at most {MOST_SCORES} scores."),
            (self.label is None and not monitored, "give a label; or, for drift alone, a reference or a period."),
            (
                self.binning is not None and not monitored,
                "a binning is for drift, which needs a reference or a period.",
            ),
            (self.higher_is == "good" and not self.scores, "a fitted score is higher for events. Drop higher_is."),
        ]:
            if wrong:
                raise LogitError(f"report: {message}")

    @contextmanager
    def opened(self, con: Engine) -> Iterator[Request]:
        """The same request on open tables, so that each source is read and typed once."""
        self.check()
        binned = [] if self.binning is None else stored_features("report", self.binning, con)
        tables = {"tbl": self.source} | ({} if self.reference is None else {"reference_tbl": self.reference})
        expressions = {name: getattr(self, name) for name in _EXPRESSIONS}
        expressions |= {"reference_weight": self.reference_weight or self.weight}
        options = {"features": [*self.features, *binned], "categorical": self.categorical, "scores": self.scores}
        options["binned"] = binned
        with open_tables(Call("report", tables, expressions, self.by, options), con) as call:
            given = {name: call.expressions[name] for name in _EXPRESSIONS} | dict(call.options)
            given |= {"features": given["features"][: len(self.features)], "binned": binned, "by": call.groups}
            given["binning"] = fetched(self.binning, con)
            yield replace(self, source=call.source, reference=call.tables.get("reference_tbl"), **given)

    def sql(self, argument: str, text: str) -> str:
        return expression("report", argument, text, self.source.columns)

    def risk(self, score: str) -> str:
        """A score that is higher for events."""
        return f"-{self.sql('score', score)}::DOUBLE" if self.higher_is == "good" else score

    def with_columns(self, argument: str, texts: Sequence[str]) -> Request:
        """The request with a column in each table for each of these that is an expression, named by its text."""

        def extended(table: Table | None) -> Table | None:
            if table is None or not (new := [x for x in dict.fromkeys(texts) if not find_column(x, table.columns)]):
                return table
            listed = ", ".join(f"{expression('report', argument, x, table.columns)} AS {identifier(x)}" for x in new)
            return table.derived(f"*, {listed}")

        return replace(self, source=extended(self.source), reference=extended(self.reference))

    def on_reference(self) -> Request:
        """The same request of the reference. It takes the source's weight and label only if it has their columns."""
        weight, label = (text if binds(text, self.reference) else None for text in (self.weight, self.label))
        return replace(self, source=self.reference, reference=None, weight=self.reference_weight or weight, label=label)


def binds(text: str | None, table: Table) -> bool:
    with suppress(LogitError):
        return text is not None and bool(expression("report", "", text, table.columns))
    return False


def has_labels(request: Request) -> bool:
    """Whether the source has any label. A column that only the reference has counts as empty."""
    label, table, reference = request.label, request.source, request.reference
    if label is None or (reference is not None and binds(label, reference) and not binds(label, table)):
        return False
    return bool(table.select("1", f"WHERE NOT _logit_is_missing({request.sql('label', label)}) LIMIT 1").fetchall())
