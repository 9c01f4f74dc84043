"""Runs an experiment's tasks inline, on threads or on a cluster, and keeps their results as they finish."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

from sklearn import get_config

from dtbench.experiments.chatter import ChatterLog
from dtbench.experiments.conditions import Conditions, Performed, describe_host, library_threads, perform
from dtbench.experiments.identity import Identifier
from dtbench.experiments.journal import Journal
from dtbench.experiments.problem import Problem
from dtbench.experiments.sources import code_digests, outside
from dtbench.experiments.trial import Failure, Outcome, Rules
from dtbench.learners.adapters import adapter_for
from dtbench.learners.baselines import Baseline
from dtbench.learners.outside.lookup import import_on_worker, searched_folders
from dtbench.learners.parts import class_of, is_verbose
from dtbench.runtime.environment import fitting_versions, machine
from dtbench.runtime.errors import notify
from dtbench.runtime.runner import INLINE, Runner, count_threads

# Under this, a fit is mostly Python: threads would only queue for the interpreter, and inflate each other's times.
_SMALL_CELLS = 30_000
_ROWS_THAT_MAY_EXHAUST_MEMORY = 20_000  # a kernel of rows by rows is then 3 GB
_DISPLAY_SETTINGS = {"display", "print_changed_only"}  # of scikit-learn's configuration

OnResult = Callable[[int, Performed], None]


class Progress:
    """Hears how a job is going. This one says nothing."""

    def read(self, description: str) -> None:
        """A data set was understood like this."""

    def count(self, done: int, total: int) -> None:
        """So many of the fits are done."""


class Task(NamedTuple):
    """One call of function(problem, estimator, *details, rules)."""

    problem: Problem
    estimator: Any
    details: tuple[Any, ...]
    rules: Rules
    identity: Any = None  # what the result depends on, beside the data and the estimator, if not the details
    alone: bool = False  # its fit uses every thread, or must not compete for them
    spread: bool = False  # it runs here, and passes the client on to its fit
    is_timing: bool = False  # its time is its result, so one measured under other conditions will not do


class _Call(NamedTuple):
    """A task that is yet to be done."""

    position: int
    task: Task
    conditions: Conditions
    key: str


class Execution:
    """The means of one job. It counts progress over all of its batches."""

    def __init__(
        self,
        n_jobs: int | None = -1,
        client: Any = None,
        progress: Progress | None = None,
        journal: Journal | str | os.PathLike[str] | None = None,
    ) -> None:
        self.threads = count_threads(n_jobs)
        self.client = client
        self.cluster = None
        if client is not None:
            from dtbench.cluster.runner import ClusterRunner

            self.cluster = ClusterRunner(client)
        self.n_resumed = 0
        self.progress = progress or Progress()
        self._sent: dict[Problem, Any] = {}
        self._held_to_one_thread: set[Problem] = set()
        self._n_done = 0
        self._n_expected = 0
        self._journal = Journal(journal) if isinstance(journal, str | os.PathLike) else journal
        self.log = ChatterLog(self._journal.path.parent if self._journal else None)
        self._versions = fitting_versions() if self._journal else {}
        self._host = describe_host()
        self._configuration = {name: value for name, value in get_config().items() if name not in _DISPLAY_SETTINGS}
        self._identify = Identifier()
        self._code_digests = cache(code_digests)  # for this job only: files may be edited before the next

    def expect(self, n_tasks: int) -> None:
        """Announce more tasks or, with a negative number, fewer."""
        self._n_expected += n_tasks
        self._advance(0)

    def run(self, function: Callable[..., Outcome], tasks: Sequence[Task]) -> list[Any]:
        """Each task's Outcome or Failure. Outcomes go into the journal, and come from it if they are there."""
        results: list[Any] = [None] * len(tasks)
        # One such learner holds back the others too, since only times taken under like conditions can be compared.
        self._held_to_one_thread.update(task.problem for task in tasks if _is_mostly_python(task))
        calls = []
        for position, task in enumerate(tasks):
            call = self._plan(function, position, task)
            stored = self._journal.get(call.key) if self._journal else None
            if stored and Outcome(*stored).satisfies(task.rules):
                results[position] = Outcome(*stored)
            else:
                calls.append(call)
        self.n_resumed += len(tasks) - len(calls)
        self._advance(len(tasks) - len(calls))

        one_by_one = [call for call in calls if not self._fans_out(call.task)]
        side_by_side = [call for call in calls if self._fans_out(call.task)]
        side_by_side.sort(key=lambda call: -_cells(call.task.problem))
        for batch in filter(None, (one_by_one, side_by_side)):

            def finished(index: int, performed: Performed, batch: list[_Call] = batch) -> None:
                result = performed.result
                self.log.add(_describe(batch[index].task), performed.printed)
                results[batch[index].position] = result
                if self._journal and isinstance(result, Outcome):
                    self._journal.add(batch[index].key, result)
                self._advance(1)

            if batch is one_by_one:
                self._map_here(function, batch, INLINE, finished)
            elif self.cluster:
                self._map_on_cluster(function, batch, finished)
            else:
                self._map_here(function, batch, Runner(self.threads), finished)
        return results

    def finish(self) -> dict[str, Any]:
        """What to record of the means."""
        if self.n_resumed:
            notify(f"{self.n_resumed} of {self._n_expected} fits were kept from an earlier run of the same job")
        means = {"machine": machine(), "threads": self.threads, "resumed_fits": self.n_resumed}
        if self.cluster:
            return means | {"threads": self.cluster.threads, "workers": self.cluster.workers.describe()}
        return means

    def _plan(self, function: Callable[..., Outcome], position: int, task: Task) -> _Call:
        """Settle how a task is run, and the key of its result: all that could change that, and nothing else."""
        packages = outside(self._identify((task.estimator, task.details)).packages)
        rules = task.rules if packages else task.rules._replace(seed=None)  # the known libraries take their own seeds
        uses_libraries = bool(packages) or not adapter_for(task.estimator).uses_engine
        may_not_return = bool(packages) or (uses_libraries and bool(rules.time_limit)) or _may_exhaust_memory(task)
        can_be_isolated = rules.record_failures and not self._shares_client(task)
        is_isolated = can_be_isolated and (may_not_return or (uses_libraries and is_verbose(task.estimator)))
        code = self._code_digests(packages) if is_isolated or self._journal else {}
        conditions = Conditions(
            rules,
            self.threads if task.alone else 1,
            self._company(task),
            None if self.cluster and self._fans_out(task) else self._host,
            self._configuration,
            uses_libraries,
            code if is_isolated else None,
        )
        if not self._journal:
            return _Call(position, task, conditions, "")
        causes = [function.__name__, task.problem.digest, task.estimator, code, self._versions, rules.seed]
        causes.append(task.details if task.identity is None else task.identity)
        causes.append(self._configuration if uses_libraries else None)
        causes.append(conditions.label if task.is_timing else None)
        return _Call(position, task, conditions, self._identify(causes).digest)

    def _shares_client(self, task: Task) -> bool:
        return task.spread or task.problem.is_on_workers

    def _fans_out(self, task: Task) -> bool:
        if task.alone or self._shares_client(task):
            return False
        return self.client is not None or task.problem not in self._held_to_one_thread

    def _company(self, task: Task) -> str:
        if self.cluster and self._shares_client(task):
            return f"shared with {self.cluster.threads} on workers"
        if self.cluster and self._fans_out(task):
            return "on a worker"
        return f"{self.threads} at a time" if self._fans_out(task) else "1 at a time"

    def _map_here(
        self, function: Callable[..., Outcome], calls: list[_Call], runner: Runner, finished: OnResult
    ) -> None:
        ran_out: dict[tuple[Problem, int], Failure] = {}

        def run_task(task: Task, conditions: Conditions) -> Performed:
            entry = task.problem, id(task.estimator)
            if entry in ran_out:
                return Performed(ran_out[entry])
            how = {"client": self.client} if task.spread else {}
            performed = perform(function, task.problem, task.estimator, task.details, conditions, **how)
            if isinstance(performed.result, Failure) and performed.result.ran_out:
                ran_out[entry] = performed.result
            return performed

        limits = [call.conditions.threads for call in calls if call.conditions.uses_libraries]
        with library_threads("blas", min(limits)) if limits else nullcontext():
            runner.map(run_task, [(call.task, call.conditions) for call in calls], finished)

    def _map_on_cluster(self, function: Callable[..., Outcome], calls: list[_Call], finished: OnResult) -> None:
        assert self.cluster is not None
        if searched_folders:
            packages = outside(self._identify([call.task.estimator for call in calls]).packages)
            self.client.run(import_on_worker, searched_folders, packages)
        arguments = []
        names = []
        for _, task, conditions, _ in calls:
            if task.problem not in self._sent:
                self._sent[task.problem] = self.cluster.send(task.problem)
            arguments.append((function, self._sent[task.problem], task.estimator, task.details, conditions))
            names.append(_describe(task))
        on_death = _died if calls[0].task.rules.record_failures else None
        self.cluster.map(perform, arguments, finished, names, on_death)

    def _advance(self, n_tasks: int) -> None:
        self._n_done += n_tasks
        self.progress.count(self._n_done, self._n_expected)


def _describe(task: Task) -> str:
    learner = task.estimator.estimator if isinstance(task.estimator, Baseline) else task.estimator
    return f"{class_of(learner).__name__} on {task.problem.name}"


def _died(error: BaseException) -> Performed:
    return Performed(Failure.of(error))


def _is_mostly_python(task: Task) -> bool:
    return _cells(task.problem) < _SMALL_CELLS and not adapter_for(task.estimator).releases_gil(task.estimator)


def _may_exhaust_memory(task: Task) -> bool:
    is_large = task.problem.n_rows >= _ROWS_THAT_MAY_EXHAUST_MEMORY
    return is_large and not adapter_for(task.estimator).has_bounded_memory(task.estimator)


def _cells(problem: Problem) -> int:
    return problem.n_rows * problem.n_columns
