"""How much memory a call needs at its peak, beyond what was in use before it."""

import threading
import tracemalloc
from collections.abc import Callable
from typing import Any

import psutil


def traced_peak(call: Callable[[], Any]) -> int:
    """Exact where Python and NumPy allocate everything, as they do for dtbench's kernels."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        call()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def sampled_peak(call: Callable[[], Any]) -> int:
    """A lower bound for compiled libraries, whose own allocations show only as growth of the process."""
    process, over = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not over.wait(0.002):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        traced = traced_peak(call)
    finally:
        over.set()
        watcher.join()
    return int(max(traced, peak - before))
