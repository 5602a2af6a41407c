"""Asks the helpers about one table of a report."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from ..backends import Backend
from ..calls import Call, Options, Relation
from ..helpers import inference
from ..session import Connection
from ..steps import Step, macro
from .request import Request, Row
from .sharing import Shared

type Helper = Callable[..., Relation]
type Progress = Callable[[str], None]


class Asker:
    """With `groups`, each row has those columns under `segment`, where none can clash with a result's name."""

    def __init__(self, request: Request, con: Connection, progress: Progress, groups: Sequence[str] = ()) -> None:
        self.request, self.con, self.progress, self._groups = request, con, progress, groups
        self._by = [f"({request.sql('by', text)})" for text in groups]

    def split(self, groups: Sequence[str]) -> Asker:
        return Asker(self.request, self.con, self.progress, groups)

    def _gathered(self, rows: list[Row]) -> list[Row]:
        count = len(self._groups)
        return (
            [
                {"segment": dict(zip(self._groups, row.values(), strict=False))} | dict(list(row.items())[count:])
                for row in rows
            ]
            if count
            else rows
        )

    def run(self, helper: Helper, *arguments: object, **options: object) -> list[Row]:
        """A helper whose summary no other part of the report reads. The source comes before the arguments."""
        self.progress(helper.__name__.replace("_", " "))
        shared: dict[str, Any] = {"weight": self.request.weight, "weight_type": self.request.weight_type}
        shared = {name: value for name, value in shared.items() if name in (helper.__kwdefaults__ or {})}
        return self._gathered(helper(self.request.source, *arguments, by=self._by, **shared | options).to_dicts())

    def shared(self, name: str, expressions: dict[str, object], **options: object) -> Shared:
        given = self.request
        expressions = {"label": given.label, "weight": given.weight, **expressions}
        call = Call(name, {"tbl": given.source}, expressions, self._by, options | {"weight_type": given.weight_type})
        return Shared(call, self.con, self.progress)

    @cached_property
    def segments(self) -> Asker:
        """The split by the request's `by`, which keeps what it has read."""
        return self.split(self.request.by)

    @cached_property
    def score(self) -> str:
        return self.request.risk(self.request.scores[0])

    @cached_property
    def _scored(self) -> Shared:
        return self.shared("metrics", {"score": self.score, "fp_cost": 1, "fn_cost": 1, "grade": True})

    def __call__(self, helper: Helper, **options: object) -> list[Row]:
        """A helper of the label and the champion's score."""
        return self._gathered(self._scored(helper, **options))

    def levels(self, factor: float = 1) -> list[Row]:
        """The events over those that the scores expect, and the two-sided test that this is `factor`."""

        def scaled(backend: Backend, _: Options) -> Step:
            return macro("_logit_scaled_grades", backend.grade_sums(), f"{factor!r}::DOUBLE")

        return [
            {
                "observed_expected": row["event_rate"] / row["mean_score"] if row["mean_score"] else None,
                "p_value": None if (p := row["jeffreys_p"]) is None else 2 * min(p, 1 - p),
            }
            for row in self._gathered(self._scored(inference.grade_test, scaled))
        ]

    def drift(self, helper: Helper, reference: Request, features: Sequence[str], **options: object) -> list[Row]:
        """`options` say whether the groups are `by` or `period`."""
        self.progress("drift")
        given = self.request
        shared: dict[str, Any] = {
            "weight": given.weight,
            "reference_weight": reference.weight,
            "weight_type": given.weight_type,
        }
        shared |= {name: self._by for name in ("by", "period") if options.pop(name, False)}
        return self._gathered(helper(reference.source, given.source, features, **shared | options).to_dicts())
