import threading

import pytest

from dtbench import CARTClassifier
from dtbench.runtime.runner import Runner, checkpoint, time_limit
from tests.samples import awkward


@pytest.mark.parametrize("threads", [1, 3])
def test_results_come_in_order_and_each_is_reported(threads):
    heard = {}
    assert Runner(threads).map(pow, [(n, 2) for n in range(20)], heard.__setitem__) == [n * n for n in range(20)]
    assert heard == {n: n * n for n in range(20)}


def test_tasks_run_at_once():
    meeting = threading.Barrier(2, timeout=60)
    assert sorted(Runner(2).map(threading.Barrier.wait, [(meeting,), (meeting,)])) == [0, 1]


def test_an_interrupt_ends_the_other_tasks_at_their_next_checkpoint():
    started, ended = threading.Event(), threading.Event()

    def task(is_endless):
        if not is_endless:
            return started.wait(60)
        try:
            while True:
                started.set()
                checkpoint()
        finally:
            ended.set()

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Runner(2).map(task, [(True,), (False,)], interrupt)
    assert ended.wait(60)


def test_a_time_limit_stops_a_fit():
    X, y, _ = awkward(0, 100, 2)
    with pytest.raises(TimeoutError), time_limit(-1):
        CARTClassifier().fit(X, y)
