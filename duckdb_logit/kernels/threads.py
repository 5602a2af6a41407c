"""Shares NumPy work out among threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any

#: On fewer values than this, threads cost more to wake than they save.
LARGE = 300_000
# Between NumPy's calls a thread needs the interpreter's lock, so more than this gain nothing.
_MOST = 8
_A_ROUND = 16
_LIMITING_BLAS = threading.Lock()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(_MOST - 1, "duckdb_logit")


@dataclass(frozen=True)
class Workers:
    """A number of threads, of which the caller is one."""

    count: int = 1

    def for_size(self, values: int) -> Workers:
        return Workers(min(self.count, _MOST) if values >= LARGE else 1)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        waiting = deque(enumerate(items))
        if self.count == 1 or len(waiting) == 1:
            return [function(item) for _, item in waiting]
        results: list[Any] = [None] * len(waiting)

        def work() -> None:
            try:
                while True:
                    try:
                        place, item = waiting.popleft()
                    except IndexError:
                        return
                    results[place] = function(item)
            finally:
                # After an error or Ctrl-C, the others take nothing more.
                waiting.clear()

        helpers = [_pool(os.getpid()).submit(work) for _ in range(self.count - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def rounds[T, R](self, function: Callable[[T], R], items: Iterator[T]) -> Iterator[list[R]]:
        """`map`, a few items at a time. Each is drawn only when a thread is free for it."""
        lock, numbered = threading.Lock(), enumerate(items)

        def one(_: int) -> list[tuple[int, R]]:
            with lock:
                drawn = list(islice(numbered, 1))
            return [(place, function(item)) for place, item in drawn]

        while found := dict(chain(*self.map(one, range(_A_ROUND * self.count)))):
            yield [found[place] for place in sorted(found)]

    def shares(self, length: int) -> list[slice]:
        """About equal parts of a length, one for each thread."""
        return slices(length, length // self.count + 1)


ALONE = Workers()


def awaited[T](work: Callable[[], T], stop: Callable[[], None]) -> T:
    """Runs work in another thread, so that this one can `stop` it on Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:
            stop()
            raise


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
