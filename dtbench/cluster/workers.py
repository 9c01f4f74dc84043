"""Knows which workers are alive, and that they run this very code."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import dask
from dask.utils import parse_timedelta
from distributed import Client

from dtbench.runtime.environment import versions
from dtbench.runtime.errors import InputError, notify
from dtbench.runtime.runner import checkpoint

POLL_SECONDS = 0.25

_known: WeakKeyDictionary[Client, dict[str, "_Worker"]] = WeakKeyDictionary()


class _Worker(NamedTuple):
    about: dict[str, Any]
    fault: str | None


def _questionnaire() -> Callable[..., dict[str, Any]]:
    # A nested function travels as code, so a worker that lacks dtbench can still answer.
    def answer(dask_worker: Any) -> dict[str, Any]:
        about = {
            "name": str(dask_worker.name),
            "address": dask_worker.address,
            "threads": dask_worker.state.nthreads,
            "memory_limit_gb": round((dask_worker.memory_manager.memory_limit or 0) / 1e9, 1) or None,
        }
        try:
            from dtbench.runtime import environment
        except ImportError:
            return about
        return about | environment.machine() | {"versions": environment.versions()}

    return answer


def _release(found: dict[str, str] | None) -> str:
    return f"dtbench {found['dtbench']} (source {found['dtbench source']})" if found else "no dtbench"


class Workers:
    """A job's workers. One with other code is refused at the start, and is passed over if it joins later."""

    def __init__(self, client: Client) -> None:
        if not isinstance(client, Client) or client.asynchronous:
            raise InputError(f"client must be a synchronous distributed.Client, not {type(client).__name__}")
        if client.status != "running":
            raise InputError(f"the client is {client.status}")
        self.threads: dict[str, int] = {}  # by address, for those alive at the last look
        self._client = client
        self._known = _known.setdefault(client, {})
        self._met: dict[str, _Worker] = {}
        self.wait_for_one()

    def look(self) -> None:
        """Bring `threads` up to date, and check the code of any worker that is new."""
        alive = self._client.nthreads()
        if strangers := [address for address in alive if address not in self._known]:
            ours = _release(versions())
            for address, about in self._client.run(_questionnaire(), workers=strangers, on_error="ignore").items():
                theirs = _release(about.get("versions"))
                fault = f"worker {about['name']} at {address} has {theirs}, but the client has {ours}"
                self._known[address] = _Worker(about, None if theirs == ours else fault)
        new = {address: self._known[address] for address in alive if address in self._known.keys() - self._met.keys()}
        if faults := [worker.fault for worker in new.values() if worker.fault]:
            if not self._met:
                raise InputError("; ".join(faults))
            notify(f"{'; '.join(faults)}; it gets no work")
        self._met |= new
        self.threads = {each: alive[each] for each in sorted(alive) if each in self._met and not self._met[each].fault}

    def wait_for_one(self) -> None:
        """Wait until some worker is usable, for as long as Dask would wait for a connection."""
        patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        deadline = time.monotonic() + patience
        self.look()
        while not self.threads:
            if time.monotonic() > deadline:
                raise InputError(
                    f"the scheduler at {self._client.scheduler.address} has had no workers for {patience:g} s; "
                    "start some with `dask worker`"
                )
            checkpoint()
            time.sleep(POLL_SECONDS)
            self.look()

    def describe(self) -> list[dict[str, Any]]:
        """The hardware and versions of each worker that the job could use, whether or not it is still alive."""
        return [worker.about for worker in self._met.values() if not worker.fault]
