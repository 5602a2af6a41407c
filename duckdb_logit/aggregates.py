"""The rank aggregates of a registered connection. DuckDB has no aggregate UDFs, so NumPy takes each group as lists."""

from typing import Any

import numpy as np
import pyarrow as pa

from . import arrow
from .arrow import Arrow
from .kernels.batches import Array, chosen, cut
from .kernels.ranks import rank_sums
from .kernels.threads import ALONE, Workers

NAME = "_logit_rank_kernel"
_FIELDS = ("events", "non_events", "tied", "not_concordant", "widest_gap")

#: Replaces the pure-SQL macro of this name, where a DOUBLE keeps the scores apart.
SEPARATION = f"""CREATE OR REPLACE TEMP MACRO _logit_separation(scores, amounts, detail) AS
CASE
    WHEN _logit_outsized(scores[1], greatest(list_max(scores)::DOUBLE, -list_min(scores)::DOUBLE))
        THEN _logit_walked(scores, amounts)
    ELSE invoke(
        lambda s: {{
            'gini': _logit_somers_d(
                s.events * s.non_events - s.not_concordant, s.not_concordant - s.tied, s.events * s.non_events
            ),
            'ks': _logit_ratio(s.widest_gap, s.events * s.non_events)
        }},
        {NAME}(scores::DOUBLE[], amounts, detail, current_setting('threads'))
    )
END"""


def _lists(column: Arrow) -> list[Array]:
    """Each list of the column, with no copy. A NULL list is empty."""
    found = []
    for chunk in column.chunks:
        flat, start = arrow.values(chunk.flatten()), 0
        for size in chunk.value_lengths().to_pylist():
            found.append(flat[start : (start := start + (size or 0))])
    return found


def _sums(scores: Array, amounts: Array, detail: bool, workers: Workers) -> list[float]:
    """The amounts are the weights, negative for a non-event and 0 for a row that is left out."""
    rows = {"score": scores, "event": amounts > 0}
    if np.count_nonzero(amounts == 1) + np.count_nonzero(amounts == -1) < np.count_nonzero(amounts != 0):
        rows["weight"] = np.abs(amounts)
    if (amounts == 0).any():
        rows = chosen(rows, np.flatnonzero(amounts))
    sums = rank_sums(cut([rows], 131_072), detail, workers)
    return [sums.get(name, 0) for name in _FIELDS]


def _kernel(scores: Arrow, amounts: Arrow, detail: Arrow, threads: Arrow) -> Arrow:
    """A struct for each group. Threads share out the groups, or the work of a lone one."""
    groups, wanted = list(zip(_lists(scores), _lists(amounts), strict=True)), detail[0].as_py()
    rows = sum(len(group[0]) for group in groups)
    workers = Workers(threads[0].as_py()).for_size(rows)
    outer, inner = (workers, ALONE) if 1 < len(groups) < rows / 10_000 else (ALONE, workers)
    sums = np.array(outer.map(lambda group: _sums(*group, wanted, inner.for_size(len(group[0]))), groups))
    return pa.StructArray.from_arrays(list(map(arrow.numbers, sums.T)), _FIELDS)


#: The arguments of `create_function`.
FUNCTION: dict[str, Any] = {
    "function": _kernel,
    "parameters": ["DOUBLE[]", "DOUBLE[]", "BOOLEAN", "BIGINT"],
    "return_type": "STRUCT(" + ", ".join(f"{name} DOUBLE" for name in _FIELDS) + ")",
    "type": "arrow",
    "null_handling": "special",
}
