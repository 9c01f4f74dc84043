"""Where time matters these tests set the clock themselves, so that nothing depends on the machine's speed."""

import threading
from types import SimpleNamespace

import numba
import pytest
from numba.core.compiler_lock import global_compiler_lock

from dtbench.experiments import timing


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


def time_fit(clock, seconds, compile_first):
    """The seconds measured, and the calls made, of a fit that compiles the first time."""
    calls = []

    def fit():
        if not calls:
            compile_first()
        calls.append(None)
        clock.now += seconds

    return timing.timed(fit)[1], len(calls)


def compiler(clock):
    def compile_for_a_while():
        with global_compiler_lock, global_compiler_lock:
            clock.now += 32

    return compile_for_a_while


def test_a_short_fit_is_made_again_and_a_long_one_corrected(clock):
    assert time_fit(clock, 0.25, compiler(clock)) == (0.25, 2)
    assert time_fit(clock, 8, compiler(clock)) == (8, 1)
    assert time_fit(clock, 0.25, lambda: None) == (0.25, 1)


def test_compiling_in_another_thread_is_not_counted(clock):
    def compile_elsewhere():
        thread = threading.Thread(target=compiler(clock))
        thread.start()
        thread.join()

    assert time_fit(clock, 8, compile_elsewhere) == (8, 2)


def test_a_real_compile_is_noticed():
    kernel, calls = numba.njit(lambda: 1), []
    kernel_again = numba.njit(lambda: 2)
    kernel()  # Numba's own first imports would be noticed too
    timing.timed(lambda: calls.append(kernel_again()))
    assert calls == [2, 2]


def test_compiling_does_not_use_up_the_time_limit(clock):
    assert timing.timed(compiler(clock), limit=20)[1] == 0
    with pytest.raises(TimeoutError, match="20 s"):
        timing.timed(lambda: setattr(clock, "now", clock.now + 21), limit=20)
