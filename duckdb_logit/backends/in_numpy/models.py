"""The designs of models, held in NumPy."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from ... import arrow, steps, summaries
from ...kernels import moments
from ...kernels.batches import Array, Batch, Batches, chosen, length
from ...kernels.dense import Dense
from ...kernels.threads import Workers, one_blas_thread
from ...search import newton
from ...steps import Step
from .. import Design, Unsuited
from .packing import each_group, packed, stacked
from .reading import Group, Rows

_LISTS = ("lows", "highs", "centres")


def with_log_odds(batches: Batches, as_feature: bool, workers: Workers) -> Batches:
    """The rows with their score's log-odds as `shift`. As a feature, those must be finite."""

    def shifted(batch: Batch) -> Batch:
        with np.errstate(divide="ignore"):
            batch = batch | {"shift": np.log(batch["score"] / (1 - batch["score"]))}
        if not as_feature or (finite := np.isfinite(batch["shift"])).all():
            return batch
        return chosen(batch, np.flatnonzero(finite))

    return workers.map(shifted, batches)


@dataclass
class _Design(Design):
    rows: Rows
    groups: Sequence[moments.Design]
    categorical: Sequence[str]

    @property
    def faithful(self) -> bool:
        return all(group.recalibrating for group in self.groups)

    def _slots(self, model: newton.Model) -> dict[str, Array]:
        slots = {name: np.zeros(len(self.rows.categories[name]) + 1, np.int64) for name in self.categorical}
        for slot, (place, key) in enumerate(zip(model["places"], model["keys"], strict=True), 1):
            if place:
                slots[self.categorical[place - 1]][key] = slot
        return slots

    def measure(self, models: Step) -> newton.Measure:
        def one(point: newton.Point) -> newton.Moments:
            group, slots = self.groups[point.model["part"]], self._slots(point.model)
            return newton.Moments(*group.moments(point.beta, point.centres, slots, point.sample))

        def at(points: Sequence[newton.Point]) -> list[newton.Moments]:
            # BLAS keeps to one thread by itself on a small product.
            small = all(point.model["n_rows"] * len(point.beta) < 20_000 for point in points)
            with nullcontext() if small else one_blas_thread():
                return list(map(one, points))

        return at

    def meats(self, models: Step, points: Sequence[newton.Point], power: int | None) -> list[Array]:
        def one(point: newton.Point) -> Array:
            group, model = self.groups[point.model["part"]], point.model
            if "cluster" in self.rows.categories:
                return group.cluster_meat(point.beta, point.centres, self._slots(model))
            meat = group.moments(point.beta, point.centres, self._slots(model), power=power)[1]
            meat[0, 0] = model["n_rows"] if power == 2 else model["events"] + model["non_events"]
            return meat

        with one_blas_thread():
            return list(map(one, points))

    def held(self, models: Step, model: newton.Model) -> Dense:
        return self.groups[model["part"]].dense(self._slots(model), model["wanted"], len(model["reach"]))


def _levels(rows: Rows, groups: Sequence[moments.Design], name: str, place: int) -> Step:
    columns = stacked([{"key": group.levels(name)} for group in groups])
    columns["value"] = rows.restored(name, columns["key"])
    found = packed(rows, {"key": "UBIGINT", "value": "{value}"}, columns, value=rows.types[name])
    return steps.macro("_logit_named_levels", found, str(place))


def _filled(rows: Rows, group: Group, optional: Sequence[str]) -> Array:
    """Puts 0 for the missing numbers of the optional columns, and counts the rows that lack each column."""
    gaps = np.zeros(len(optional))
    for batch in group.batches:
        for place, name in enumerate(optional):
            missing = batch[name] == len(rows.categories[name]) if name in rows.categories else np.isnan(batch[name])
            gaps[place] += (count := np.count_nonzero(missing))
            if count and name not in rows.categories:
                batch[name] = np.where(missing, 0, batch[name])
    return gaps


def design(rows: Rows, numeric: Sequence[str], categorical: Sequence[str], optional: Sequence[str] = ()) -> Design:
    gaps = [_filled(rows, group, optional) for group in rows.groups]

    def held(group: Group) -> moments.Design:
        values = length(group.batches) * (1 + len(numeric))
        return moments.Design(group.batches, numeric, categorical, rows.workers.for_size(values))

    groups = {id(group): held(group) for group in rows.groups}
    found = each_group(rows, lambda group, _: groups[id(group)].extents | {"n_excluded": group.n_excluded})
    if not all((np.abs(np.append(part["lows"], part["highs"])) <= 1e150).all() for part in found):
        raise Unsuited
    columns = stacked([{name: value for name, value in part.items() if name not in _LISTS} for part in found])
    columns |= {name: arrow.lists([part[name] for part in found]) for name in _LISTS} | {"gaps": arrow.lists(gaps)}
    extents = packed(rows, {**summaries.EXTENTS, "part": "INTEGER"}, columns)

    held_groups = list(groups.values())
    levels = [_levels(rows, held_groups, name, place) for place, name in enumerate(categorical, 1)]
    return _Design(extents, steps.union(*levels) if levels else Step(["SELECT NULL"]), rows, held_groups, categorical)
