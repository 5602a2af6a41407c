"""Calls on arrays, such as `dl.auc(y, p)`, as calls on a table."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..arrow import Arrow
from ..calls import Call
from ..errors import LogitError
from .frames import arrow_column

# These are given by keyword, so they keep their places when the source is left out.
_KEYWORDS = ("weight", "threshold", "fp_cost", "fn_cost", "value", "cluster", "log_odds_offset")


def _is_array(value: object) -> bool:
    if isinstance(value, list | tuple | range | np.ndarray | pa.Array | pa.ChunkedArray):
        return True
    return hasattr(type(value), "to_numpy") and hasattr(type(value), "dtype")


def _column(caller: str, argument: str, value: object) -> Arrow:
    if not _is_array(value):
        raise LogitError(f"{caller}: with an array of labels, {argument} must be an array too, but found {value!r}.")
    if isinstance(value, np.ndarray) and value.ndim != 1:
        if value.shape[1:] != (1,):
            raise LogitError(
                f"{caller}: {argument} must have one dimension, but has the shape {value.shape}. "
                "From predict_proba, pass the events' column, [:, 1]."
            )
        value = value[:, 0]
    try:
        return arrow_column(value)
    except (pa.ArrowException, OverflowError) as error:
        raise LogitError(f"{caller}: {argument} must hold values of one type. {error}") from error


def as_table(call: Call) -> Call:
    """The call itself if it has a table; or, if it begins with an array of labels, the same call on a table."""
    positional = [name for name in call.expressions if name not in _KEYWORDS]
    if len(positional) < 2 or positional[0] != "label":
        return call
    if not _is_array(call.source):
        if call.expressions[positional[-1]] is None:
            raise LogitError(f"{call.macro}: give a table and its {' and '.join(positional)}, or those as arrays.")
        if loose := [name for name, value in call.expressions.items() if _is_array(value)]:
            raise LogitError(
                f"{call.macro}: with a table, {loose[0]} must be a column's name or an expression, but found an array. "
                "Add it to the table, or pass arrays alone."
            )
        return call
    *given, spare = call.source, *(call.expressions[name] for name in positional)
    if spare is not None:
        raise LogitError(
            f"{call.macro}: with arrays there is no table, so give only {' and '.join(positional)}. "
            "If the first holds records, make it a frame."
        )
    arrays = dict(zip(positional, given, strict=True))
    arrays |= {name: value for name, value in call.expressions.items() if name in _KEYWORDS and _is_array(value)}
    expressions = {**call.expressions, **{name: name for name in arrays}}
    groups = {} if call.by is None else call.by if isinstance(call.by, dict) else {"group": call.by}
    if clash := arrays.keys() & groups:
        raise LogitError(f"{call.macro}: by must not have a group named {clash.pop()}. Rename it.")
    columns = {name: _column(call.macro, name, value) for name, value in arrays.items()}
    columns |= {name: _column(call.macro, "by", value) for name, value in groups.items()}
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise LogitError(f"{call.macro}: the arrays must be equally long, but {lengths}.")
    return replace(call, tables={"tbl": pa.table(columns)}, expressions=expressions, by=list(groups))
