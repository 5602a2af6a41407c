"""NumPy forms of some reduce steps. Each gives the same sums as the SQL that it stands in for.

A macro named `X_by_kernel` is `X` with a kernel in its place, or somewhere below it. Its first argument, `_logit_held`,
is whatever the helper found or fetched for that kernel. The SQL files here have the lowest; the rest are derived.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..macros import macros, read
from . import lists, moments
from .ranks import PairSums, RankSums

#: The macros that can rank in NumPy, and whether each wants more than pair counts.
RANKED = {
    "logit_auc": False,
    "logit_association": False,
    "logit_average_precision": True,
    "logit_metrics": True,
    "logit_auc_interval": True,
}
#: The macros that can take the sums of a fit from NumPy.
FITTED = ("logit_regression", "logit_tests", "logit_effect_tests", "logit_wald_test", "logit_score_test")
PAIRED, SCREEN = "logit_auc_compare", "logit_screen"
# Those, and the macros that lie between them and a reduce step.
_DERIVED = {
    *RANKED,
    PAIRED,
    *FITTED,
    *("_logit_fits", "_logit_fits_of", "_logit_newton", "_logit_design_summary"),
    *("_logit_examined", "_logit_wald_statistics", "_logit_score_statistics"),
    *(SCREEN, "_logit_screen_result", "_logit_screened"),
}


class Function(NamedTuple):
    """The arguments of `create_function`."""

    function: Callable[..., Any]
    parameters: list[Any]
    return_type: Any
    type: Any = "arrow"
    side_effects: bool = False
    null_handling: Any = "special"


def _doubles(fields: Sequence[str]) -> str:
    return "STRUCT(" + ", ".join(f"{name} DOUBLE" for name in fields) + ")"


FUNCTIONS = {
    "_logit_rank_kernel": Function(lists.rank_kernel, ["DOUBLE[]"] * 4 + ["BOOLEAN"], _doubles(RankSums._fields)),
    "_logit_aggregate_kernel": Function(
        lists.aggregate_kernel, ["DOUBLE[]", "DOUBLE[]", "BOOLEAN"], _doubles(RankSums._fields)
    ),
    "_logit_pair_kernel": Function(lists.pair_kernel, ["DOUBLE[]"] * 3, _doubles(PairSums._fields)),
    # Side effects keep DuckDB from calling these once for each field that is read.
    "_logit_extents_kernel": Function(
        moments.extents_kernel,
        ["UBIGINT", "VARCHAR[]"],
        """STRUCT(events DOUBLE, non_events DOUBLE, n_rows BIGINT, event_rows BIGINT, n_excluded BIGINT,
        lows DOUBLE[], highs DOUBLE[], centres DOUBLE[])""",
        "native",
        side_effects=True,
    ),
    "_logit_moments_kernel": Function(
        moments.moments_kernel,
        ["UBIGINT", "VARCHAR", "DOUBLE[]"],
        "STRUCT(log_likelihood DOUBLE, information DOUBLE[], n_rows BIGINT, event_rows BIGINT)",
        "native",
        side_effects=True,
    ),
}


def form_of(macro: str) -> str:
    return f"_{macro.lstrip('_')}_by_kernel"


def statements() -> list[str]:
    """Creates the macros that need the kernels, after the pure-SQL ones."""
    written = [macro for path in sorted(Path(__file__).parent.glob("*.sql")) for macro in read(path)]
    lowest = [macro.name.removesuffix("_by_kernel") for macro in written if macro.name.endswith("_by_kernel")]
    calls = re.compile(rf"\b({'|'.join([*lowest, *_DERIVED])})\(")
    return [macro.sql for macro in written] + [
        f"CREATE OR REPLACE MACRO {form_of(macro.name)}(_logit_held, {macro.parameters}) AS TABLE "
        + calls.sub(lambda call: f"{form_of(call[1])}(_logit_held, ", macro.body)
        for macro in macros()
        if macro.is_table and macro.name in _DERIVED
    ]
