"""Moves arrays between NumPy and Arrow. pyarrow's own conversions import pandas, which outlasts a small report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

#: A pyarrow array or table.
type Arrow = Any


def _dtype(kind: pa.DataType) -> str:
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    return f"{letter}{kind.byte_width}"


def values(array: Arrow) -> NDArray[Any]:
    """Numbers, or the integers behind dates and times, with no copy. A NULL's is arbitrary."""
    # They may be the user's own.
    held = memoryview(array.buffers()[1] or b"").toreadonly()
    return np.frombuffer(held, _dtype(array.type), len(array), array.offset * array.type.byte_width)


def validity(array: Arrow) -> NDArray[np.bool_] | None:
    """Which values are not NULL, or None if all of them are."""
    if not array.null_count:
        return None
    start, skipped = divmod(array.offset, 8)
    held = np.frombuffer(array.buffers()[0], np.uint8, offset=start)
    return np.unpackbits(held, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def numbers(given: Sequence[float] | NDArray[Any], kind: pa.DataType = None) -> Arrow:
    """An array of DOUBLEs, or of another type of fixed width, in which NaN has become NULL."""
    data, kind, bitmap = np.ascontiguousarray(given, float), kind or pa.float64(), None
    if (missing := np.isnan(data)).any():
        data, bitmap = np.where(missing, 0, data), pa.py_buffer(np.packbits(~missing, bitorder="little"))
    return pa.Array.from_buffers(kind, len(data), [bitmap, pa.py_buffer(data.astype(_dtype(kind), copy=False))])


def _offsets(items: Sequence[Any]) -> Arrow:
    return numbers(np.cumsum([0, *map(len, items)]), pa.int32())


def lists(items: Sequence[Any]) -> Arrow:
    """A list of DOUBLEs for each item."""
    flat = [np.ravel(item) for item in items]
    return pa.ListArray.from_arrays(_offsets(flat), numbers(np.concatenate([[], *flat])))


def texts(items: Sequence[str]) -> Arrow:
    encoded = [item.encode() for item in items]
    return pa.StringArray.from_buffers(len(items), _offsets(encoded).buffers()[1], pa.py_buffer(b"".join(encoded)))
