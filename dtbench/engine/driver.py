"""The one driver: runs a plan's stages, in this process or on a cluster.

Nodes flow from stage to stage as they become small enough. A stage is a generator, so the next one takes them up
batch by batch, and few ever wait in memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from dtbench.engine.depth_first import grow_depth_first
from dtbench.engine.frontier import Batcher, Frontier
from dtbench.engine.growth import Growth, Subtrees
from dtbench.engine.job import Job
from dtbench.engine.levels import check_size, grow_levels
from dtbench.engine.plan import Parallelism, Search, Stage, Tasks, Tuning, threads_for_columns
from dtbench.engine.searcher import LocalSearcher, Searcher
from dtbench.engine.store import Census, ColumnStore
from dtbench.runtime.runner import INLINE, Runner

Result = TypeVar("Result")


class Backend(Protocol):
    """Where a table's columns lie, and what runs tasks on them. See Threads below, and cluster/backend.py."""

    @property
    def store(self) -> ColumnStore | None:
        """The columns, if this process has them all."""

    @property
    def parallelism(self) -> Parallelism:
        """For the plan."""

    @property
    def census(self) -> Census:
        """What the plan needs to know of the cells."""

    def searcher(self, stage: Stage, job: Job) -> Searcher:
        """A searcher for some levels of this stage."""

    def grow_subtrees(self, batches: list[Frontier], stages: Sequence[Stage], job: Job) -> list[Subtrees]:
        """Run `grow_subtrees` for each batch, as tasks that start in this order."""

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Do the work, from its start again if what ran it was lost."""

    def over(self, table: Any, tuning: Tuning) -> "Backend":
        """The same means, for a table that was made from this one's."""


def run_stages(stages: Sequence[Stage], roots: Frontier, job: Job, backend: Backend, growth: Growth) -> None:
    """Grow these open nodes down to the leaves, and add all that is made to the growth."""
    frontiers: Iterable[Frontier] = [roots]
    for index, stage in enumerate(stages):
        if stage.tasks is Tasks.SUBTREES:
            _run_as_tasks(stages[index:], frontiers, job, backend, growth)
            return
        frontiers = _run_stage(stage, frontiers, job, backend, growth)
    if next(iter(frontiers), None) is not None:  # asking for the last stage's output is what runs them all
        raise ValueError("a plan's last stage must go down to 0 cases")


def _run_stage(
    stage: Stage, frontiers: Iterable[Frontier], job: Job, backend: Backend, growth: Growth
) -> Iterator[Frontier]:
    """Grow the nodes that are large enough for this stage, and yield all that are or become too small for it."""
    batcher = Batcher(stage.batch_cases)
    for frontier in frontiers:
        large, small = frontier.by_size(stage.down_to)
        if small is not None:
            yield small
        if large is not None:
            for batch in batcher.add(large):
                yield from _grow_batch(stage, batch, job, backend, growth)
    for batch in batcher.flush():
        yield from _grow_batch(stage, batch, job, backend, growth)


def _grow_batch(stage: Stage, batch: Frontier, job: Job, backend: Backend, growth: Growth) -> Iterator[Frontier]:
    if stage.search.is_depth_first:
        assert backend.store is not None, "on workers, a plan goes depth first only inside subtree tasks"
        growth.add_subtrees(batch.node, grow_depth_first(backend.store.cells, batch, stage.search, job))
        return
    small, postponed = yield from grow_levels(backend.searcher(stage, job), batch, growth)
    yield from small
    if postponed:
        yield from _run_stage(stage, postponed.frontiers(), job, backend, growth)


def _run_as_tasks(
    stages: Sequence[Stage], frontiers: Iterable[Frontier], job: Job, backend: Backend, growth: Growth
) -> None:
    """Gather the nodes into batches, and let a task run these stages on each."""
    serial = [stages[0]._replace(tasks=Tasks.NONE), *stages[1:]]
    for batches in _waves(frontiers, stages[0].task_cases, job.level_cases):
        batches.sort(key=lambda batch: -batch.n_cases)  # so that the last tasks to start are short
        for batch, subtrees in zip(batches, backend.grow_subtrees(batches, serial, job), strict=True):
            growth.add_subtrees(batch.node, subtrees)
        check_size(growth, job)


def _waves(frontiers: Iterable[Frontier], task_cases: int, most_cases: int) -> Iterator[list[Frontier]]:
    """The batches that run side by side. There is one wave, unless shared rows have multiplied past most_cases."""
    batcher = Batcher(task_cases)
    wave: list[Frontier] = []
    n_cases = 0
    for frontier in frontiers:
        wave += batcher.add(frontier)
        n_cases += frontier.n_cases
        if n_cases > most_cases:
            yield wave
            wave = []
            n_cases = 0
    wave += batcher.flush()
    if wave:
        yield wave


def grow_subtrees(store: ColumnStore, roots: Frontier, stages: Sequence[Stage], job: Job) -> Subtrees:
    """One task: these nodes' whole subtrees, on one thread."""
    growth = Growth()
    run_stages(stages, roots._replace(node=~np.arange(roots.n_nodes)), job, Threads(store), growth)
    return growth.as_subtrees()


class Threads:
    """The Backend of a table in this process."""

    def __init__(self, store: ColumnStore, runner: Runner = INLINE) -> None:
        self.store = store
        self.parallelism = Parallelism(runner.threads)
        self._runner = runner

    @classmethod
    def of(cls, table: Any, runner: Runner, tuning: Tuning) -> "Threads":
        """For a Table whose columns are yet to be coded."""
        coding = Runner(threads_for_columns(table.matrix.size, runner.threads, tuning))
        return cls(ColumnStore(table.matrix, table.schema.n_levels, tuning, coding), runner)

    @property
    def census(self) -> Census:
        """As in Backend."""
        return self.store.census

    def searcher(self, stage: Stage, job: Job) -> Searcher:
        """As in Backend."""
        runner = self._runner if stage.tasks is Tasks.COLUMNS else INLINE
        searches = self.store.searches(stage.search, job, runner.threads)
        return LocalSearcher(stage, job, self.store.cells, searches, runner)

    def grow_subtrees(self, batches: list[Frontier], stages: Sequence[Stage], job: Job) -> list[Subtrees]:
        """As in Backend."""
        if stages[0].search in (Search.BOUNDS, Search.TABLES):  # or each task might code the columns for itself
            self.store.searches(stages[0].search, job, 1)
        return self._runner.map(grow_subtrees, [(self.store, batch, stages, job) for batch in batches])

    def attempt(self, work: Callable[[], Result]) -> Result:
        """Threads are not lost."""
        return work()

    def over(self, table: Any, tuning: Tuning) -> "Threads":
        """As in Backend."""
        return Threads.of(table, self._runner, tuning)
