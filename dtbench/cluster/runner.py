"""Runs tasks on a cluster's workers, and again elsewhere if a worker is lost.

Every task is pinned to the worker that has its data. Left to itself, Dask would drop idle copies of a table and send
them again, and would cancel whatever needed a copy that died. So the client places tasks, and watches for deaths.
"""

import asyncio
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent import futures as local
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from distributed import Client, Future, KilledWorker, LocalCluster

from dtbench.cluster.messages import Placed, TaskError, in_parts, join_parts, pack, run_message
from dtbench.cluster.workers import POLL_SECONDS, Workers
from dtbench.runtime.runner import checkpoint

Result = TypeVar("Result")

_MOST_DEATHS = 4  # work that sees so many is taken to be their cause
_LARGEST_MESSAGE = 4_000_000  # bytes; larger arguments are sent as data, which the scheduler does not keep
_SENT_BY_CLIENT = 2  # further workers copy from these


class WorkerLost(OSError):
    """A worker died with a task or its data."""


class _GaveUp(WorkerLost):
    """The same work has seen too many deaths to be tried again."""


class _Place(NamedTuple):
    worker: str
    needs: frozenset[str]  # the workers that must live until the result is there


class ClusterRunner:
    """Like Runner, on a cluster. Tasks never wait for other tasks, so one single-threaded worker is enough."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.workers = Workers(client)
        # By the id of an object that is never to be pickled into a task.
        self.stand_ins: WeakValueDictionary[int, Placed] = WeakValueDictionary()
        # Elsewhere a firewall may lie between client and workers, and the client's own setting holds.
        self._direct = True if isinstance(client.cluster, LocalCluster) else None
        self._places: WeakKeyDictionary[Future, _Place] = WeakKeyDictionary()
        self._looked_at = time.monotonic()

    @property
    def threads(self) -> int:
        """The threads of all the workers that were alive at the last look."""
        return sum(self.workers.threads.values())

    def send(self, data: Any) -> "Sent":
        """What to pass to tasks in place of `data`, which then goes once to each worker that needs it."""
        return Sent(self, data)

    def map(
        self,
        function: Callable[..., Result],
        arguments: Sequence[tuple[Any, ...]],
        on_result: Callable[[int, Result], None] | None = None,
        names: Sequence[str] | None = None,
        on_death: Callable[[WorkerLost], Result] | None = None,
        most_workers: int | None = None,
    ) -> list[Result]:
        """As Runner.map. `names` label the tasks; `on_death` gives the result of one that keeps killing workers."""
        results: list[Any] = [None] * len(arguments)
        queue = _Queue(len(arguments))
        running: dict[local.Future[Any], tuple[int, Future]] = {}

        def finish(index: int, result: Result) -> None:
            results[index] = result
            queue.finish(index)
            if on_result:
                on_result(index, result)

        def retry(index: int) -> None:
            if not queue.retry(index):
                error = _gave_up(names[index] if names else function.__name__)
                if on_death is None:
                    raise error
                finish(index, on_death(error))

        try:
            while queue.waiting or running:
                if not self.workers.threads:
                    self.workers.wait_for_one()
                dealt = queue.deal(dict(islice(self.workers.threads.items(), most_workers)))
                _spread_for([(worker, arguments[index]) for index, worker in dealt])
                for index, worker in dealt:
                    try:
                        future = self.submit(worker, function, *arguments[index], name=names[index] if names else None)
                        running[self._start_fetching([future])] = index, future
                    except WorkerLost:
                        retry(index)
                self._pause(running)
                for fetching, (index, future) in list(running.items()):
                    if fetching.done() or not self.is_alive(future):
                        del running[fetching]
                        try:
                            [result] = self._outcome(fetching)
                        except WorkerLost:
                            retry(index)
                        else:
                            finish(index, result)
        finally:
            for fetching in running:
                fetching.cancel()
        return results

    def submit(self, worker: str, function: Callable[..., Any], *arguments: Any, name: str | None = None) -> Future:
        """Start a task on this worker. Futures and Placed data, however deep in the arguments, arrive as values."""
        message, inputs = pack(function, arguments, worker, self.stand_ins)
        if len(message) > _LARGEST_MESSAGE:
            [message] = self.scatter({worker: message})
        key = f"{name or function.__name__.strip('_')}-{uuid.uuid4().hex}"
        future = self.client.submit(run_message, message, *inputs, key=key, workers=[worker])
        places = [(self._places[each], each.status) for each in inputs if each in self._places]
        needs = ({place.worker} if status == "finished" else place.needs for place, status in places)
        self._places[future] = _Place(worker, frozenset([worker]).union(*needs))
        return future

    def scatter(self, workers: dict[str, Any]) -> list[Future]:
        """Put on each of these workers its data, under a key of its own."""

        async def send() -> Any:
            options = {"hash": False, "direct": self._direct, "asynchronous": True}
            return await asyncio.gather(*(self.client.scatter([data], [to], **options) for to, data in workers.items()))

        sent = self._await(self._start(send()), lambda: self.workers.threads.keys() >= set(workers))
        for worker, [future] in zip(workers, sent, strict=True):
            self._places[future] = _Place(worker, frozenset([worker]))
        return [future for [future] in sent]

    def fetch(self, futures: Sequence[Future]) -> list[Any]:
        """The results. Raises WorkerLost where they can no longer come."""
        return self._await(self._start_fetching(futures), lambda: all(map(self.is_alive, futures)))

    def surviving(self, work: Callable[[], Result], name: str) -> Result:
        """Do the work, from its start again whenever a worker is lost."""
        for _ in range(_MOST_DEATHS):
            try:
                return work()
            except _GaveUp:
                raise
            except WorkerLost:
                self.workers.wait_for_one()
        raise _gave_up(name)

    def worker_of(self, future: Future) -> str:
        """The address of the worker on which this runner placed a future."""
        return self._places[future].worker

    def is_alive(self, future: Future) -> bool:
        """Whether the result is there or can still come, as of the last look at the workers."""
        if future not in self._places:  # Dask placed it, and will compute it again
            return True
        worker, needs = self._places[future]
        needed = {worker} if future.status == "finished" else needs
        return future.status not in ("cancelled", "lost") and self.workers.threads.keys() >= needed

    def _start(self, coroutine: Any) -> local.Future[Any]:
        return asyncio.run_coroutine_threadsafe(coroutine, self.client.loop.asyncio_loop)

    def _start_fetching(self, futures: Sequence[Future]) -> local.Future[Any]:
        async def gather() -> Any:
            return await self.client.gather(list(futures), direct=self._direct, asynchronous=True)

        return self._start(gather())

    def _pause(self, pending: Collection[local.Future[Any]]) -> None:
        local.wait(pending, POLL_SECONDS, local.FIRST_COMPLETED)
        checkpoint()
        if time.monotonic() - self._looked_at >= POLL_SECONDS:
            self.workers.look()
            self._looked_at = time.monotonic()

    def _await(self, pending: local.Future[Any], can_come: Callable[[], bool]) -> Any:
        try:
            while not pending.done() and can_come():
                self._pause([pending])
            return self._outcome(pending)
        finally:
            pending.cancel()

    def _outcome(self, pending: local.Future[Any]) -> Any:
        pending.cancel()
        try:
            return pending.result()
        except (local.CancelledError, asyncio.CancelledError, KilledWorker):
            pass
        except TaskError as error:
            raise error.args[0] from error.__cause__
        except (OSError, KeyError):  # the connection broke, or the scheduler no longer knows the worker
            time.sleep(POLL_SECONDS)
        self.workers.look()
        raise WorkerLost("a worker was lost")


class Sent(Placed):
    """The client keeps the data, so the loss of every copy costs only the time to send it again."""

    def __init__(self, runner: ClusterRunner, data: Any) -> None:
        self._runner, self._data = runner, data
        self._copies: dict[str, Future] = {}

    def spread(self, workers: Iterable[str]) -> None:
        """Send it to these workers at the same time."""
        runner = self._runner
        copies = self._copies = {worker: copy for worker, copy in self._copies.items() if runner.is_alive(copy)}
        lacking = [worker for worker in workers if worker not in copies]
        if not copies and len(lacking) > _SENT_BY_CLIENT and (parts := in_parts(self._data, len(lacking))):
            # The client sends the bytes once, a part to each worker, and they all fetch the other parts at once.
            held = runner.scatter(dict(zip(lacking, parts, strict=True)))
            copies.update({worker: runner.submit(worker, join_parts, held) for worker in lacking})
            return
        if first := lacking[: max(0, _SENT_BY_CLIENT - len(copies))]:
            copies.update(zip(first, runner.scatter(dict.fromkeys(first, self._data)), strict=True))
        for worker in lacking[len(first) :]:  # each copy serves two more
            copies[worker] = runner.submit(worker, _copy_data, [*copies.values()][(len(copies) - 2) // 2])

    def on(self, worker: str) -> Future:
        if worker not in self._copies or not self._runner.is_alive(self._copies[worker]):
            self.spread([worker])
        return self._copies[worker]


class _Queue:
    """Which task goes to which worker next."""

    def __init__(self, n_tasks: int) -> None:
        self.waiting = deque(range(n_tasks))
        self._started: dict[int, str] = {}
        self._deaths: Counter[int] = Counter()

    def deal(self, threads: dict[str, int]) -> list[tuple[int, str]]:
        """A task for each thread and, until the end is near, one to follow it, which hides the round trip."""
        dealt, load = [], Counter(self._started.values())
        # A task that has seen two deaths runs alone, so that its neighbours are not blamed for the next.
        taken = {worker for index, worker in self._started.items() if self._deaths[index] > 1}
        while self.waiting and (free := [worker for worker in threads if worker not in taken]):
            worker = min(free, key=lambda each: load[each] / threads[each])
            room = threads[worker] * (2 if len(self.waiting) > 2 * sum(threads.values()) else 1)
            is_suspect = self._deaths[self.waiting[0]] > 1
            if load[worker] >= (1 if is_suspect else room):
                break
            dealt.append((self.waiting[0], worker))
            self._started[self.waiting.popleft()] = worker
            load[worker] += 1
            if is_suspect:
                taken.add(worker)
        return dealt

    def finish(self, index: int) -> None:
        del self._started[index]

    def retry(self, index: int) -> bool:
        self._deaths[index] += 1
        if self._deaths[index] >= _MOST_DEATHS:
            return False
        self.finish(index)
        self.waiting.appendleft(index)
        return True


def _spread_for(tasks: list[tuple[str, tuple[Any, ...]]]) -> None:
    """Send each piece of data to all the workers that are about to need it, rather than to one after another."""
    needed: dict[Sent, dict[str, None]] = {}
    for worker, arguments in tasks:
        for data in (argument for argument in arguments if isinstance(argument, Sent)):
            needed.setdefault(data, {})[worker] = None
    for data, workers in needed.items():
        with suppress(WorkerLost):  # each task asks for its copy again
            data.spread(workers)


def _gave_up(name: str) -> WorkerLost:
    return _GaveUp(f"workers died {_MOST_DEATHS} times during {name}; they may be running out of memory")


def _copy_data(data: Any) -> Any:
    return data
