"""Shares NumPy work out among threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

WORKERS = min(os.cpu_count() or 1, 4)
_LARGE = 300_000
_LIMITING_BLAS = threading.Lock()


def worthwhile(values: int) -> bool:
    """Whether threads save more on this many values than they cost to start."""
    return values >= _LARGE


def each(function: Callable[[T], R], items: Iterable[T], parallel: bool) -> list[R]:
    if not parallel:
        return [function(item) for item in items]
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(function, items))


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads would fight ours. The limit is the whole process's, so one caller sets it at a time."""
    with _LIMITING_BLAS, _blas().limit(limits=1):
        yield


def slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]
