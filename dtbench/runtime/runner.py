"""Runs a batch of independent tasks inline or on Dask's threaded scheduler, and stops them when asked."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from dtbench.runtime.errors import InputError

Result = TypeVar("Result")

_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("checks", default=())


class _Pools(threading.local):
    """Each thread's own pools, so that a task may start tasks. They are keyed by process: a fork copies no threads."""

    def __init__(self) -> None:
        self._pools: dict[tuple[int, int], ThreadPoolExecutor] = {}

    def of_size(self, threads: int) -> ThreadPoolExecutor:
        key = os.getpid(), threads
        if key not in self._pools:
            self._pools[key] = ThreadPoolExecutor(threads)
        return self._pools[key]


_pools = _Pools()


class Abandoned(BaseException):
    """Ends a task whose batch was interrupted, or lost another task to an error."""


def checkpoint() -> None:
    """Call between kernels. Threads cannot be interrupted, so this is where Ctrl-C and time limits reach them."""
    for check in _checks.get():
        check()


@contextmanager
def _checking(check: Callable[[], None]) -> Iterator[None]:
    token = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(token)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError at the first checkpoint after this many seconds."""
    deadline = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the time limit of {seconds:g} s was reached")

    with _checking(check):
        yield


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def count_threads(n_jobs: int | None) -> int:
    """Read n_jobs as scikit-learn does: -1 is every core, -2 all but one."""
    if n_jobs == 0:
        raise InputError("n_jobs must not be 0; use 1 for one thread or -1 for every core")
    if n_jobs is None:
        return 1
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@dataclass(frozen=True)
class Runner:
    """Tasks are module-level functions that never write to their arguments, so a cluster can run them too."""

    threads: int = 1

    def map(
        self,
        function: Callable[..., Result],
        arguments: Sequence[tuple[Any, ...]],
        on_result: Callable[[int, Result], None] | None = None,
    ) -> list[Result]:
        """Call the function on each tuple, starting them in order.

        on_result hears of each task's index and result as it finishes, in the calling thread.
        """
        if self.threads > 1 and len(arguments) > 1:
            return self._map_on_threads(function, arguments, on_result)
        results = []
        for index, task_arguments in enumerate(arguments):
            checkpoint()
            results.append(function(*task_arguments))
            if on_result:
                on_result(index, results[-1])
        return results

    def _map_on_threads(
        self,
        function: Callable[..., Result],
        arguments: Sequence[tuple[Any, ...]],
        on_result: Callable[[int, Result], None] | None,
    ) -> list[Result]:
        from dask.local import get_async

        over = threading.Event()
        waiting = iter(enumerate(arguments))

        def check() -> None:
            if over.is_set():
                raise Abandoned

        def run_next() -> tuple[int, Result]:
            # Dask starts independent tasks in an order of its own; taking the next keeps the caller's.
            index, task_arguments = next(waiting)
            checkpoint()
            return index, function(*task_arguments)

        def finished(_key: Any, outcome: tuple[int, Result], *_: Any) -> None:
            if on_result:
                on_result(*outcome)

        with _checking(check):
            graph = {(function.__name__, i): (partial(copy_context().run, run_next),) for i in range(len(arguments))}
        submit = _pools.of_size(self.threads).submit
        callbacks = [(None, None, None, finished, None)]
        try:
            outcomes = dict(get_async(submit, self.threads, graph, list(graph), callbacks=callbacks))
        finally:
            over.set()
        return [outcomes[index] for index in range(len(arguments))]


INLINE = Runner()
