"""Starts or joins a cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster

from dtbench.runtime.errors import InputError

_LOOPBACK = {
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}
# Dask's default has malloc return every freed array to the system, so each level of a tree would fault its pages anew.
_MALLOC = {"MALLOC_TRIM_THRESHOLD_": 1 << 27, "MALLOC_MMAP_THRESHOLD_": 1 << 25}
_BATCHING_SECONDS = 0.001
_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_SETTINGS = {
    "distributed.deploy.lost-worker-timeout": "1000h",  # after it, a worker that is down again is closed for good
    # With a worker on every core, the time that Dask spends watching itself is taken from the job.
    "distributed.worker.profile.interval": "100ms",
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.gil.enabled": False,
}


@contextmanager
def local_cluster(n_workers: int, **options: Any) -> Iterator[Client]:
    """A client of single-threaded worker processes that listen on loopback only. The options are LocalCluster's."""
    # Workers share the machine's memory: an even split would kill the one that is given the largest table.
    settings = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL} | options | _LOOPBACK
    environment = dask.config.get(_ENVIRONMENT) | _MALLOC
    before = {name: os.environ.get(name) for name in environment}
    try:
        with (
            dask.config.set(_SETTINGS | {_ENVIRONMENT: environment}),
            LocalCluster(n_workers=n_workers, **settings) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            # Dask holds messages back for 5 to 10 ms to send them in batches, and every level of a tree would wait.
            for stream in (client.scheduler_comm, *cluster.scheduler.stream_comms.values()):
                stream.interval = _BATCHING_SECONDS
            yield client
    finally:  # Dask sets the workers' variables in this process too
        for name, value in before.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})


def join_cluster(address: str) -> Client:
    """A client of a running scheduler. Certificates and timeouts come from Dask's configuration."""
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a scheduler at {address}: {' '.join(str(error).split())}") from None
