"""The summaries that are plain sums over the rows, a batch at a time."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from .batches import Array, Batch, Batches, added, by_class, classes, cut, length, total
from .threads import Workers

# The several arrays of this many rows stay in the processor's cache.
_STRETCH = 65_536


def _added(sums: Callable[[Batch], Mapping[str, float]], batches: Batches, workers: Workers) -> dict[str, float]:
    """The sums of all the batches, with the weight of each class. As in SQL, a sum over no rows is undefined."""

    def part(batch: Batch) -> dict[str, float]:
        events, non_events = classes(batch)
        with np.errstate(all="ignore"):
            return {**sums(batch), "events": events, "non_events": non_events}

    parts = workers.map(part, cut(batches, _STRETCH))
    found = {name: sum(part[name] for part in parts) for name in parts[0]}
    return found if length(batches) else dict.fromkeys(found, math.nan) | {"events": 0, "non_events": 0}


def _log_chances(non_event: Array, p: Array) -> Array:
    """As `_logit_log_chance`: the log of the probability given to what happened, and what 1 - p rounds away."""
    chance = non_event - p
    lost = non_event - chance
    lost -= p
    np.log(np.abs(chance, out=chance), out=chance)
    chance += lost
    return chance


def _impossible(log_chances: Array, summed: float) -> int:
    return 0 if math.isfinite(summed) else int(np.count_nonzero(np.isinf(log_chances)))


def likelihood_sums(batches: Batches, clip: float, workers: Workers) -> dict[str, float]:
    def sums(batch: Batch) -> dict[str, float]:
        p, non_event = batch["score"], (~batch["event"]).astype(float)
        logs = _log_chances(non_event, p)
        if clip:
            logs.clip(math.log(clip), math.log(1 - clip), out=logs)
        event, log_likelihood = 1 - non_event, total(batch, logs)
        return {
            "log_likelihood": log_likelihood,
            "n_impossible": _impossible(logs, log_likelihood),
            "squared_error": total(batch, np.square(event - p)),
            "event_scores": total(batch, event * p),
            "non_event_scores": total(batch, non_event * p),
        }

    return _added(sums, batches, workers)


def ratio_sums(batches: Batches, workers: Workers) -> dict[str, float]:
    def sums(batch: Batch) -> dict[str, float]:
        non_event = (~batch["event"]).astype(float)
        restricted, full = (_log_chances(non_event, batch[name]) for name in ("restricted_score", "full_score"))
        gain = total(batch, full - restricted)
        return {"gain": gain, "n_impossible": 0 if math.isfinite(gain) else _impossible(full + restricted, gain)}

    return _added(sums, batches, workers)


def flagged_sums(batches: Batches, threshold: float, workers: Workers) -> dict[str, float]:
    def sums(batch: Batch) -> dict[str, float]:
        flagged = batch["score"] >= threshold
        found = {"tp": total(batch, flagged & batch["event"]), "fp": total(batch, flagged > batch["event"])}
        if "weight" in batch:
            found |= {"fn": total(batch, flagged < batch["event"]), "tn": total(batch, ~(flagged | batch["event"]))}
        return found

    return _added(sums, batches, workers)


def residual_sums(batches: Batches, workers: Workers) -> dict[str, float]:
    def sums(batch: Batch) -> dict[str, float]:
        p, event = batch["score"], batch["event"].astype(float)
        lean = 1 - 2 * p
        return {
            "residual": total(batch, (event - p) * lean),
            "variance": total(batch, lean * lean * p * (1 - p)),
            "leaning": total(batch, lean * lean * p * p * (1 - p)),
            "n_impossible": float(np.count_nonzero(p == 1 - event)),
        }

    return _added(sums, batches, workers)


def level_sums(batches: Batches, workers: Workers) -> dict[str, float]:
    """The grade sums of all the rows as one grade."""

    def sums(batch: Batch) -> dict[str, float]:
        sides = {"event": batch["event"], "non_event": ~batch["event"]} if "square" in batch else {}
        squares = {f"{name}_squares": total(batch, batch["square"] * side) for name, side in sides.items()}
        return squares | {"expected": total(batch, batch["score"])}

    return _added(sums, batches, workers) | {"grade": 1}


def grade_sums(batches: Batches, grades: int, workers: Workers) -> Array:
    """A column for each code of `grade`: the weight of its non-events and events, its expected events, and any
    squared weights."""
    sums = added(workers.map(lambda b: by_class(b | {"extra": b["score"]}, b["grade"], grades), batches))
    return np.vstack([sums[:2], sums[2] + sums[3], sums[4:]])
