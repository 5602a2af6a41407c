"""Maximum likelihood by Newton's method, over any backend's moments.

The bare shell has the same search in `sql/2_reduce_to_newton_fit.sql`, whose comments give the reason for each rule.
Slots count from 1, as in SQL: line 0 of a matrix is its border.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
#: A row of `_logit_models`.
type Model = Mapping[str, Any]

MOST_ROUNDS = 100
#: From this many rows on, a fit starts from a sample.
LARGE = 100_000


class Point(NamedTuple):
    """Coefficients of a model, by slot, for features less their `centres`."""

    model: Model
    beta: Array
    centres: Array
    sample: bool = False


def point_of(model: Model) -> Point:
    """The point at which a model that was fitted elsewhere stands."""
    return Point(model, np.array(model["beta"], float), np.array(model["centres"] or [], float))


class Moments(NamedTuple):
    log_likelihood: float
    #: The information matrix, bordered by the gradient.
    information: Array


#: One pass over the rows, which gives the moments at each point.
type Measure = Callable[[Sequence[Point]], Sequence[Moments]]


def sweep(matrix: Array, pivots: Sequence[int]) -> tuple[Array, list[int]]:
    """As `_logit_sweep_matrix`, with the pivots that were not redundant."""
    swept, kept = matrix.copy(), []
    for k in pivots:
        line = swept[k].copy()
        pivot, line[k], swept[k], swept[:, k] = line[k], -1, 0, 0
        if pivot > 1e-11 * matrix[k, k]:
            swept -= (line / pivot)[:, None] * line
            kept.append(k)
    return swept, kept


class Search:
    """The search for one model's maximum. `status` is None until it has ended.

    An `exact` one reads no sample, and goes on while the gain falls at all: under a penalty it falls only slowly.
    A `faithful` sample has the maximum of all the rows to many digits, and so is searched to the end.
    """

    def __init__(self, model: Model, exact: bool = False, faithful: bool = False) -> None:
        self._exact, self._faithful = exact, faithful
        self._model, self._reach = model, np.array(model["reach"])
        self._events, self._non_events = float(model["events"]), float(model["non_events"])
        self._start = np.zeros(len(self._reach))
        self._start[0] = 0 if model["shifted"] else math.log(self._events / self._non_events)
        self._sample = not exact and model["n_rows"] >= LARGE and (model["shifted"] or len(model["wanted"]) > 1)
        self._round, self._gain = 0, math.inf
        self.status: str | None = None
        self.free: list[int] = []
        self.centres = np.array(model["centres"], float)
        self.beta = self.step = self._start
        self.log_likelihood = -math.inf

    @property
    def point(self) -> Point:
        return Point(self._model, self.beta, self.centres, self._sample)

    @property
    def highest(self) -> float:
        """The log-likelihood at the maximum, once what is left to gain is small enough to foresee, or else NaN."""
        near = self.status or (self._gain < 1e-3 and not self._sample)
        return self.log_likelihood + self._gain / 2 if near else math.nan

    def start_from(self, near: Search, dropped: Sequence[int]) -> None:
        """Starts where another search of these rows ended, with some of its slots taken to 0."""
        self._sample, self.centres, self.beta = False, near.centres, near.beta.copy()
        if held := [slot for slot in dropped if slot in near.free]:
            places, others = np.array(held) - 1, np.array(near.free) - 1
            change = np.linalg.solve(near.swept[np.ix_(held, held)], near.beta[places])
            self.beta[others] -= near.swept[np.ix_(near.free, held)] @ change
            self.beta[places] = 0
            # If this is worse than the model with no features, the first round starts from that instead.
            self.log_likelihood = self._null_log_likelihood()

    def advance(self, moments: Moments) -> None:
        """Takes one round, from the moments at `point`."""
        self.information = moments.information
        with np.errstate(all="ignore"):
            self.swept, kept = sweep(moments.information, self._model["wanted"])
            step = np.zeros(len(self.beta) + 1)
            step[kept] = self.swept[0, kept]
            verdict = self._verdict(moments.log_likelihood, step[1:], kept)
        if verdict in ("improved", "converged"):
            self.beta, self.step, self.free = self.beta + step[1:], step[1:], kept
            self._gain = -self.swept[0, 0]
        elif verdict == "overshot":
            self.beta, self.step = self.beta - 0.75 * self.step, self.step / 4
        if verdict != "overshot":
            self.log_likelihood = moments.log_likelihood
        if verdict == "improved":
            self._recentre()
        self._go_on(verdict)

    def take_errors_from(self, information: Array) -> None:
        self.information, self.swept = information, sweep(information, self.free)[0]

    def diverging(self) -> Array:
        """The side, -1 or 1, to which each raw coefficient runs off, or 0. The rule is that of `_logit_noted`."""
        step = np.append(self.step[0] - self.step[1 : len(self.centres) + 1] @ self.centres, self.step[1:])
        moves = np.abs(step) * self._reach
        return np.asarray(np.sign(step) * (moves > 1e-3 * moves.max()) * (self.status == "separated"))

    def _verdict(self, log_likelihood: float, step: Array, kept: list[int]) -> str:
        n, gain, best = self._events + self._non_events, -self.swept[0, 0], self.log_likelihood
        if not log_likelihood >= best - 1e-9 * abs(best) - 1e-14 * n:
            return "overshot"
        if len(kept) < len(self.free):
            return "separated"
        unit, moves = min(1, n / self._model["n_rows"]), np.abs(step) * self._reach
        tolerance, largest = 1e-10 if self._model["n_rows"] < LARGE else 2e-7, moves.max()
        if ((moves < tolerance) | (step * step < -1e-20 * unit * self.swept.diagonal()[1:])).all():
            return "converged"
        rough = self._sample and not self._faithful
        if rough and gain < 1e-3 * min(self._events, self._non_events) and largest < 0.3:
            return "converged"
        if gain > 1e-10 * unit or not gain > 0.05 * self._gain:
            return "improved"
        if largest <= 0.1:
            return "improved" if self._exact and 1e-18 < gain < self._gain else "converged"
        return "separated" if gain < max(1e-17 * unit, 1e-26 * n) else "improved"

    def _recentre(self) -> None:
        """Moves the centres to the means under the working weights."""
        shifts = self.information[1, 2 : len(self.centres) + 2] / self.information[1, 1]
        self.centres = self.centres + shifts
        for vector in (self.beta, self.step):
            vector[0] += vector[1 : len(shifts) + 1] @ shifts

    def _go_on(self, verdict: str) -> None:
        ended, first = verdict in ("converged", "separated"), self._round == 0
        if self._sample and (ended or self._round >= 9):
            self._sample, self._round, self.free, self._gain = False, -1, [], math.inf
            self.log_likelihood = -math.inf if self._model["shifted"] else self._null_log_likelihood()
            if verdict != "converged":
                self.beta, self.log_likelihood = self._start, -math.inf
        elif not self._sample and ended:
            self.status = verdict
        elif not self._sample and first and verdict == "overshot":
            self.beta, self.log_likelihood = self._start, -math.inf
        elif self._round >= MOST_ROUNDS:
            self.status = "stalled"
        self._round += 1

    def _null_log_likelihood(self) -> float:
        events, non_events = self._events, self._non_events
        return -events * math.log1p(non_events / events) - non_events * math.log1p(events / non_events)


def solve(models: Sequence[Model], measure: Measure, exact: bool = False, faithful: bool = False) -> dict[int, Search]:
    """The ended search of each model that has both classes, by its id. The models share each pass."""
    both = (model for model in models if model["events"] > 0 and model["non_events"] > 0)
    searches = {model["id"]: Search(model, exact, faithful) for model in both}
    while going := [search for search in searches.values() if search.status is None]:
        for search, moments in zip(going, measure([search.point for search in going]), strict=True):
            search.advance(moments)
    return searches
