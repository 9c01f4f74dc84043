"""Times a call without counting the compiling, cache loading and importing that it happens to set off."""

import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple, TypeVar

from numba.core import event

from dtbench.runtime.runner import checkpoint, time_limit

Result = TypeVar("Result")

_LONG_SECONDS = 1.0  # a shorter call is cheap to make again
_TOLERATED_SHARE = 0.05  # of a long call, during which other threads may have been compiling
_MOST_ATTEMPTS = 6


class _Stopwatch(threading.local):
    """Adds up the time between outermost starts and stops, for each thread apart."""

    depth, since, seconds = 0, 0.0, 0.0


class _CompilerClock(event.Listener):
    """Time spent holding or awaiting Numba's compiler lock, which covers compiling and loading from the cache."""

    def __init__(self) -> None:
        self.own = _Stopwatch()
        self._changed = threading.Condition()
        self._threads, self._since, self._seconds = 0, 0.0, 0.0

    def on_start(self, _event: event.Event) -> None:
        self.own.depth += 1
        if self.own.depth == 1:
            with self._changed:
                self.own.since = time.perf_counter()
                if not self._threads:
                    self._since = self.own.since
                self._threads += 1

    def on_end(self, _event: event.Event) -> None:
        if not self.own.depth:  # the lock was taken before this clock was listening
            return
        self.own.depth -= 1
        if not self.own.depth:
            with self._changed:
                now = time.perf_counter()
                self.own.seconds += now - self.own.since
                self._threads -= 1
                if not self._threads:
                    self._seconds += now - self._since
                    self._changed.notify_all()

    def anywhere(self) -> float:
        """The seconds so far in which some thread was at the lock."""
        with self._changed:
            return self._seconds + (time.perf_counter() - self._since if self._threads else 0.0)

    def wait_until_idle(self) -> None:
        with self._changed:
            while not self._changed.wait_for(lambda: not self._threads, timeout=0.2):
                checkpoint()


_CLOCK = _CompilerClock()
event.register("numba:compiler_lock", _CLOCK)


class _Reading(NamedTuple):
    seconds: float
    own_compiling: float
    any_compiling: float
    modules: int

    @classmethod
    def now(cls) -> "_Reading":
        return cls(time.perf_counter(), _CLOCK.own.seconds, _CLOCK.anywhere(), len(sys.modules))

    def until_now(self) -> "_Reading":
        return _Reading._make(after - before for after, before in zip(self.now(), self, strict=True))


def timed(
    call: Callable[[], Result],
    limit: float | None = None,
    setting: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> tuple[Result, float]:
    """A call's result and its seconds. Past `limit` seconds, raise TimeoutError. `setting` is entered off the clock.

    Kernels compile when the data first needs them, so no warm-up reaches them all. A long call has its own compiling
    subtracted. A short one is made again, and so is one that shared the interpreter with another thread's compiling.
    """
    attempts = 0
    while True:
        attempts += 1
        start = _Reading.now()
        try:
            with setting(), time_limit(limit) if limit else nullcontext():
                start = _Reading.now()
                result = call()
                spent = start.until_now()
        except TimeoutError:
            if not start.until_now().any_compiling:
                raise
        else:
            seconds = spent.seconds - spent.own_compiling
            if _is_sound(spent, seconds) or attempts >= _MOST_ATTEMPTS:
                if limit and seconds > limit:
                    raise TimeoutError(f"the time limit of {limit:g} s was reached")
                return result, seconds
            del result
        _CLOCK.wait_until_idle()


def _is_sound(spent: _Reading, seconds: float) -> bool:
    if seconds < _LONG_SECONDS:
        return not spent.any_compiling and not spent.modules
    return spent.any_compiling - spent.own_compiling <= _TOLERATED_SHARE * seconds
