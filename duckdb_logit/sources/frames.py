"""A pandas, Polars or Arrow frame as a table of the columns that a call uses."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrow import Arrow
from ..errors import LogitError
from ..quoting import identifier, literal
from ..session import Connection, provide
from .tables import Table
from .uses import Uses, among


def _library(item: object) -> str | None:
    packages = (kind.__module__.partition(".")[0] for kind in type(item).__mro__)
    return next((package for package in packages if package in ("pandas", "polars")), None)


def labels(source: Any) -> list[Any] | None:
    """A frame's column labels, which need not be text; or None if the source is no such frame."""
    if isinstance(source, pa.Table | pa.RecordBatch):
        return list(source.column_names)
    if _library(source) == "polars" and hasattr(source, "collect_schema"):
        return list(source.collect_schema().names())
    return list(source.columns) if _library(source) == "pandas" and hasattr(source, "columns") else None


def arrow_column(values: Any) -> Arrow:
    """A list, array or series in Arrow, in a type that DuckDB reads."""
    column = _in_arrow(values)
    return column.cast(pa.float32()) if column.type == pa.float16() else column


def _in_arrow(values: Any) -> Arrow:
    """Typed from all its values. As in pandas, NaN is a missing value."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if _library(values) == "polars":
        return pa.chunked_array(values)
    kind = str(getattr(values, "dtype", ""))
    if kind.startswith("Sparse"):
        values = values.to_numpy()
    elif kind == "category":
        held = getattr(values, "array", values)
        categories = held.categories.map(str) if str(held.categories.dtype).startswith(_SPANS) else held.categories
        codes = pa.array(held.codes, mask=held.codes < 0)
        return pa.DictionaryArray.from_arrays(codes, arrow_column(categories), ordered=True)
    elif kind.startswith(_SPANS):
        return arrow_column(values.astype("category"))
    try:
        # Arrow's own search for NaN takes several times as long as this one.
        return pa.array(values, from_pandas=kind != "float64" or bool(np.isnan(np.asarray(values).min(initial=0))))
    except pa.ArrowException, OverflowError:
        if kind != "object":
            raise
        # Values of mixed types are text, in which numbers and missing markers are then told apart.
        return pa.array([None if _is_missing(value) else str(value) for value in values], pa.string())


#: The pandas types that DuckDB lacks. Their values become categories, by their text.
_SPANS = ("interval", "period")


def _is_missing(value: object) -> bool:
    return value is None or str(value) in ("nan", "<NA>", "NaT")


def _columns(source: Any, places: Sequence[int]) -> list[Any]:
    if _library(source) == "polars":
        listed = labels(source) or []
        source = source.select([listed[place] for place in places])
        return list((source.collect() if hasattr(source, "collect") else source).get_columns())
    return [source.iloc[:, place] if _library(source) else source.column(place) for place in places]


def _converted(caller: str, name: str, values: Any) -> Arrow:
    with suppress(pa.ArrowException):
        if not pa.types.is_decimal256((column := arrow_column(values)).type):
            return column
    kind = values.dtype if _library(values) else values.type
    raise LogitError(f"{caller}: DuckDB cannot read column {name}, of type {kind}. Cast it, to float64 if a number.")


def _categories(column: Arrow, is_feature: bool) -> list[Any] | None:
    """The categories of a column that is to be an ENUM, in their order. Numbers are that only as a feature."""
    if not pa.types.is_dictionary(column.type) or not len(column):
        return None
    found = pa.chunked_array([column] if isinstance(column, pa.Array) else column).unify_dictionaries()
    values = [value for value in found.chunk(0).dictionary.to_pylist() if value is not None]
    if all(isinstance(value, str) for value in values):
        return values if column.type.ordered else None
    return None if not is_feature else values if column.type.ordered else sorted(values)


def as_table(con: Connection, source: Any, names: Sequence[str], uses: Uses, frame: str) -> Table:
    """The frame, whose columns are to have these names."""
    places = [place for place, name in enumerate(names) if uses.reads(name)] or [0][: len(names)]
    given = zip([names[place] for place in places], _columns(source, places), strict=True)
    columns = {name: _converted(uses.caller, name, values) for name, values in given}
    enums = {}
    for name, column in columns.items():
        matched, text = among(name, uses.matched), "{}::VARCHAR"
        if found := _categories(column, uses.as_feature(name) and (uses.fits or not matched)):
            # Each category is named by the text that DuckDB gives its value. With a gap, pandas turns 2 into 2.0.
            if not isinstance(found[0], str):
                text = "_logit_short({})" if uses.compared and not matched else text
                named = f"SELECT list_transform(?, lambda v: {text.format('v')})"
                provide(con, named)
                [(found,)] = con.sql(named, params=[found]).fetchall()
            enums[name] = f"{text.format(identifier(name))}::ENUM({', '.join(map(literal, found))})"
    unread = dict.fromkeys(names, '"NULL"')
    return Table(con, frame, {frame: pa.table(columns)}, unread).described().replaced(enums)
