"""Times a piece of work, and watches the process's memory while it runs."""

import contextlib
import ctypes
import gc
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import duckdb
import psutil
import pyarrow


@dataclass
class Measure:
    seconds: float
    #: The most that resident memory rose above its level at the start, in MB.
    memory: float
    value: object


def _resident(process: psutil.Process, children: bool) -> int:
    total = process.memory_info().rss
    for child in process.children() if children else []:
        with contextlib.suppress(psutil.Error):
            total += child.memory_info().rss
    return total


def _release_memory() -> None:
    """Allocators keep what earlier work freed, which would hide the next work's use of it."""
    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    # Setting the limit flushes DuckDB's allocator, for the whole process.
    duckdb.execute("RESET memory_limit")
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)


def measure(work: Callable[[], object], runs: int = 5, budget: float = 2.0, children: bool = False) -> Measure:
    """The best of `runs`, stopping early after `budget` seconds. The first may be cold, so it is allowed longer."""
    _release_memory()
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(_resident(process, children))

    threading.Thread(target=watch, daemon=True).start()
    times: list[float] = []
    while len(times) < runs and sum(times) < budget * (4 if len(times) == 1 else 1):
        start = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - start)
        done.set()
    return Measure(min(times), (max(sizes) - sizes[0]) / 1e6, value)


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))
