import os
import signal
import socket
import time

import dask
import numpy as np
import psutil
import pytest

from dtbench.cluster.connect import join_cluster, local_cluster
from dtbench.cluster.messages import in_parts, join_parts
from dtbench.cluster.runner import ClusterRunner
from dtbench.runtime.errors import InputError


@pytest.mark.parametrize("size", [100, 2_000_001], ids=["whole", "in parts"])
def test_data_reaches_each_worker_once_and_results_keep_their_order(client, size):
    def look(data, index):
        time.sleep(0.02)
        return os.getpid(), id(data), int(data[index])

    runner, heard = ClusterRunner(client), {}
    data = runner.send(np.arange(size))
    results = runner.map(look, [(data, index) for index in range(30)], heard.__setitem__)
    assert [value for *_, value in results] == list(range(30))
    assert heard == dict(enumerate(results))
    assert len({pid for pid, *_ in results}) == len({(pid, copy) for pid, copy, _ in results}) == 3


@pytest.mark.parametrize("order", "CF")
def test_data_is_the_same_when_joined_from_parts(order):
    matrix, words = np.asarray(np.random.default_rng(0).random((100_003, 11)), order=order), np.array(["a", 1], object)
    joined = join_parts(in_parts((matrix, words, np.empty(0)), 7))
    assert np.array_equal(joined[0], matrix)
    assert joined[0].flags[f"{order}_CONTIGUOUS"]
    assert (joined[1].tolist(), joined[2].size) == (["a", 1], 0)


def test_a_task_s_own_error_is_raised_as_it_is(client, tmp_path):
    with pytest.raises(FileNotFoundError):
        ClusterRunner(client).map(open, [(tmp_path / "absent",)])


def test_a_task_that_kills_its_workers_fails_alone(client):
    def work(data, index):
        return os.kill(os.getpid(), signal.SIGKILL) if index == 2 else data[index]

    runner = ClusterRunner(client)
    data = runner.send(list("abcdefghijkl"))
    results = runner.map(work, [(data, index) for index in range(12)], on_death=str)
    assert "workers died" in results.pop(2)
    assert results == list("abdefghijkl")


def test_a_local_cluster_listens_on_loopback_only(client):
    pids = [os.getpid(), *client.run(os.getpid).values()]
    listening = [each for pid in pids for each in psutil.Process(pid).net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}


def test_a_worker_with_other_code_is_refused_by_name(client):
    def pretend(version):
        from dtbench.runtime import environment

        environment.__version__, former = version, environment.__version__
        return former

    address = min(client.nthreads())
    former = client.run(pretend, "0.0.1", workers=[address])[address]
    try:
        with join_cluster(client.scheduler.address) as other, pytest.raises(InputError) as refusal:
            ClusterRunner(other)
    finally:
        client.run(pretend, former, workers=[address])
    assert f"{address} has dtbench 0.0.1" in str(refusal.value)


def test_no_scheduler_and_no_workers_get_messages():
    with local_cluster(0) as client, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        with pytest.raises(InputError, match="no workers"):
            ClusterRunner(client)
        with socket.socket() as closed, pytest.raises(InputError, match="cannot reach a scheduler"):
            closed.bind(("127.0.0.1", 0))
            join_cluster(f"tcp://127.0.0.1:{closed.getsockname()[1]}")
