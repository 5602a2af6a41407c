"""Lets several helpers of a report finish the same summaries."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from .. import calling, steps
from ..backends import Backend, Formula
from ..calls import Call, Relation
from ..recipes import Asks
from ..session import Connection
from ..sources import tables
from ..steps import Step


class _Once:
    """A backend that is asked for each summary once, in the fullest form that a report reads."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._known = backend, dict[str, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)

    def _once(self, name: str, *arguments: object, key: object = None) -> Any:
        asked = repr((name, arguments if key is None else key))
        if asked not in self._known:
            found = getattr(self._backend, name)(*arguments)
            self._known[asked] = steps.kept(found) if isinstance(found, Step) else _Once(found)
        return self._known[asked]

    def on_reference(self, grouped: bool) -> Any:
        return self._once("on_reference", grouped)

    def rank_sums(self, detail: bool, binwidth: float = 0) -> Any:
        return self._once("rank_sums", True, binwidth)

    def likelihood_sums(self, clip: float) -> Any:
        return self._once("likelihood_sums", clip)

    def grade_sums(self) -> Any:
        return self._once("grade_sums")

    def score_blocks(self, bins: int, edges: object, expected: bool) -> Any:
        return self._once("score_blocks", bins, edges, True)

    def value_blocks(self, bins: int, edges: object, special: object) -> Any:
        return self._once("value_blocks", bins, edges, special)

    def blocks_beside(self, points: Step, special: object) -> Any:
        return self._once("blocks_beside", points, special, key=[special])

    def fits(self, formula: Formula, reference: object, held: Sequence[Sequence[str]]) -> Any:
        return self._once("fits", formula, reference, [[], formula.features])


class Shared:
    """Gives the rows of any helper of the call's open tables. Scores are not checked to be probabilities."""

    def __init__(self, call: Call, con: Connection, progress: Callable[[str], None]) -> None:
        call = tables.with_feature_names(call)
        self._options, self._con, self._progress = call.options, con, progress
        self._backends = [cast(Backend, _Once(backend)) for backend in calling.backends_of(call, False)]

    def __call__(
        self, helper: Callable[..., Relation], asks: Asks | None = None, /, **options: object
    ) -> list[dict[str, Any]]:
        self._progress(helper.__name__.replace("_", " "))
        chosen = {**(helper.__kwdefaults__ or {}), **self._options, **options}
        return calling.finish(helper.__name__, chosen, self._backends, self._con, asks).to_dicts()
