"""Searches the top levels of a tree on workers, each in its own columns.

A worker keeps its level, cases and all, and makes the next from it. So the client sends only each case's branch.
"""

import uuid
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from distributed import Future

from dtbench.cluster.runner import ClusterRunner, WorkerLost
from dtbench.cluster.shard import Shard, drop_pages, worker_threads
from dtbench.data.cells import Cells, cell_at
from dtbench.engine.frontier import NO_CASES, Frontier, Moves
from dtbench.engine.job import Job
from dtbench.engine.majority import label_by_branch
from dtbench.engine.partition import Division, partition
from dtbench.engine.plan import Search, Stage
from dtbench.engine.proposals import Proposals, merge
from dtbench.engine.search.searches import ColumnSearch
from dtbench.engine.search.surrogates import UNROUTED
from dtbench.engine.searcher import Searcher, best_gains, propose_with, refine_with, surrogates_with
from dtbench.engine.splits import Splits, route
from dtbench.engine.store import ColumnStore
from dtbench.model.routing import answer
from dtbench.model.tree import STAY, UNANSWERED
from dtbench.runtime.jit import kernel


class _RemoteSearcher(Searcher):
    """A Searcher over each worker's stores or shards."""

    def __init__(self, stage: Stage, job: Job, runner: ClusterRunner, stores: dict[str, list[Future]]) -> None:
        super().__init__(stage, job)
        self._runner = runner
        self._stores = stores
        self._levels: dict[str, Future] = {}  # each worker's _Level

    def propose(self, frontier: Frontier, moves: Moves | None) -> Proposals:
        submit = self._runner.submit
        if self._levels:
            self._levels = self._next_levels(moves)
        else:
            for worker, own in self._stores.items():
                self._levels[worker] = submit(worker, search_root, own, frontier, self.stage, self.job)
        floors = None
        if self.stage.search is Search.BOUNDS:  # on its own best gain, a worker with weak columns would sort them whole
            floors = [submit(worker, share_best_gains, level) for worker, level in self._levels.items()]
            if len(floors) > 2:
                floors = [submit(next(iter(self._levels)), _highest, floors)]
        return self._merged(propose_exactly, floors)

    def propose_surrogates(self, sides: Frontier) -> Proposals:
        return self._merged(find_surrogates, sides.cases.target, sides.stats)

    @abstractmethod
    def _next_levels(self, moves: Moves | None) -> dict[str, Future]:
        """Start each worker on its next level."""

    def _start(self, task: Any, *arguments: Any) -> dict[str, Future]:
        return {each: self._runner.submit(each, task, level, *arguments) for each, level in self._levels.items()}

    def _merged(self, task: Any, *arguments: Any) -> Proposals:
        found = self._runner.fetch(list(self._start(task, *arguments).values()))
        return merge([part for parts in found for part in parts], sampled=self.stage.search is Search.SAMPLED)


class CopiesSearcher(_RemoteSearcher):
    """The client has the cells too, and saves a round trip by routing."""

    def __init__(
        self, stage: Stage, job: Job, runner: ClusterRunner, stores: dict[str, list[Future]], cells: Cells
    ) -> None:
        super().__init__(stage, job, runner, stores)
        self._cells = cells

    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray:
        """As in Searcher."""
        return route(self._cells, frontier.start, frontier.cases.row, splits)

    def _next_levels(self, moves: Moves | None) -> dict[str, Future]:
        assert moves is not None
        return self._start(search_level, np.diff(moves.first_child).astype(np.int32), moves.branch)


class ShardsSearcher(_RemoteSearcher):
    """A node's split and its surrogates may test the columns of different workers. The cases stay on the workers."""

    def __init__(
        self,
        stage: Stage,
        job: Job,
        runner: ClusterRunner,
        stores: dict[str, list[Future]],
        holders: Callable[[np.ndarray], set[str]],
    ) -> None:
        super().__init__(stage, job, runner, stores)
        self._holders = holders

    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray:
        """As in Searcher. Each worker that holds a tested column gives its verdicts, and the first test's stands."""
        branches = splits.fallback.repeat(frontier.sizes)
        workers = self._holders(splits.tests.column)
        asked = [self._runner.submit(worker, route_cases, self._levels[worker], splits) for worker in workers]
        if asked:
            width, no_verdict = _verdict_range(splits)
            verdicts = np.minimum.reduce(self._runner.fetch(asked))
            np.copyto(branches, verdicts % width, "unsafe", where=verdicts != no_verdict)
        for node in np.flatnonzero(splits.n_tests == 0):
            branches[frontier.start[node] : frontier.start[node + 1]] = STAY
        return branches

    def label_by_branch(self, frontier: Frontier, branches: np.ndarray) -> Frontier:
        """As in Searcher."""
        side = np.where(branches < 0, np.float64(UNROUTED), branches)
        return frontier._replace(cases=frontier.cases._replace(target=side), stats=self._ask(weigh_sides, branches))

    def divide(self, frontier: Frontier, n_children: np.ndarray, branches: np.ndarray, first_number: int) -> Division:
        """As in Searcher."""
        self._levels = self._start(divide_level, n_children, branches, first_number)
        division: Division = self._ask(outline_level)
        return division

    def _next_levels(self, moves: Moves | None) -> dict[str, Future]:
        return self._start(search_divided)

    def _ask(self, task: Any, *arguments: Any) -> Any:
        """Every worker has the same cases, so any one can answer."""
        worker, level = next(iter(self._levels.items()))
        return self._runner.fetch([self._runner.submit(worker, task, level, *arguments)])[0]


@dataclass(frozen=True)
class _Level:
    """What one worker keeps of a level."""

    stage: Stage
    job: Job
    stores: list[ColumnStore]
    searches: list[ColumnSearch]
    frontier: Frontier
    parts: list[Proposals]
    division: Division | None = None  # of the frontier, until the searches have followed the cases

    def __reduce__(self) -> tuple[Any, ...]:
        # Spilling or moving it would copy the table, holes and all. So it stays here, and only a ticket goes.
        ticket = uuid.uuid4()
        _parked.clear()  # the oldest is spilled first, and only the newest is asked for again
        _parked[ticket] = self
        return _unpark, (ticket,)


_parked: dict[uuid.UUID, _Level] = {}


def _unpark(ticket: uuid.UUID) -> "_Level | _DroppedLevel":
    return _parked.pop(ticket, None) or _DroppedLevel()


class _DroppedLevel:
    """Stands for a level on another worker. The top of the tree is then grown again."""

    def __getattr__(self, name: str) -> Any:
        raise WorkerLost("a worker dropped its level") if name in _Level.__annotations__ else AttributeError(name)


def search_root(held: list[ColumnStore | Shard], roots: Frontier, stage: Stage, job: Job) -> _Level:
    """A task: the first level, searched."""
    stores = [each.store if isinstance(each, Shard) else each for each in held]
    n_tasks = -(-worker_threads().threads // len(stores))
    searches = [search for store in stores for search in store.searches(stage.search, job, n_tasks)]
    return _searched(_Level(stage, job, stores, searches, roots, []), roots, None)


def divide_level(level: _Level, n_children: np.ndarray, branches: np.ndarray, first_number: int) -> _Level:
    """A task: the level with its children made."""
    job = level.job
    division = partition(
        level.frontier, n_children, branches, job.node_spec, first_number, level.stage.down_to, job.level_cases
    )
    if division.large is None:
        return replace(level, division=division)
    return replace(level, frontier=division.large, division=division)  # frees the parents


def search_divided(level: _Level) -> _Level:
    """A task: the next level, searched."""
    assert level.division is not None
    return _searched(level, level.frontier, level.division.moves)


def search_level(level: _Level, n_children: np.ndarray, branches: np.ndarray) -> _Level:
    """A task: both steps at once, where the client makes the children for itself."""
    return search_divided(divide_level(level, n_children, branches, 0))


def outline_level(level: _Level) -> Division:
    """A task: the division, without the cases of the nodes that stay on the workers."""
    assert level.division is not None
    large = level.division.large
    return level.division._replace(large=None if large is None else large._replace(cases=NO_CASES), moves=None)


def weigh_sides(level: _Level, branches: np.ndarray) -> np.ndarray:
    """A task: the weight that goes down each node's branches, and that goes down none."""
    return label_by_branch(level.frontier, branches).stats


def _searched(former: _Level, frontier: Frontier, moves: Moves | None) -> _Level:
    searches, parts = propose_with(former.searches, frontier, moves, former.job.split_spec, worker_threads())
    return replace(former, searches=searches, frontier=frontier, parts=parts, division=None)


def share_best_gains(level: _Level) -> np.ndarray:
    """A task: each node's best gain in this worker's columns."""
    return best_gains(level.parts)


def _highest(gains: list[np.ndarray]) -> np.ndarray:
    return np.max(gains, axis=0)


def propose_exactly(level: _Level, floors: list[np.ndarray] | None) -> list[Proposals]:
    """A task: this worker's proposals, refined against the best gains of all workers if those are given."""
    if not floors:
        return level.parts
    spec = level.job.split_spec
    return refine_with(level.searches, level.parts, level.frontier, spec, _highest(floors), worker_threads())[0]


def find_surrogates(level: _Level, side: np.ndarray, stats: np.ndarray) -> list[Proposals]:
    """A task: this worker's surrogates."""
    sides = level.frontier._replace(cases=level.frontier.cases._replace(target=side), stats=stats)
    return surrogates_with(level.searches, sides, worker_threads())


def _verdict_range(splits: Splits) -> tuple[int, int]:
    """A verdict is a test's rank at its node times the first number, plus a branch. The second stands for none."""
    width = int(splits.n_children.max())
    return width, width * int(splits.n_tests.max())


def route_cases(level: _Level, splits: Splits) -> np.ndarray:
    """A task: each case's verdict by the first of this worker's tests that can answer."""
    width, no_verdict = _verdict_range(splits)
    frontier = level.frontier
    verdicts = np.full(frontier.n_cases, no_verdict, np.int32)
    for store in level.stores:
        is_own = np.isin(splits.tests.column, store.columns)
        _judge(store.cells, frontier.start, frontier.cases.row, splits, is_own, width, verdicts)
        drop_pages()
    return verdicts.astype(np.min_scalar_type(no_verdict))


@kernel
def _judge(
    cells: Cells,
    start: np.ndarray,
    rows: np.ndarray,
    splits: Splits,
    is_own: np.ndarray,
    width: int,
    verdicts: np.ndarray,
) -> None:
    """Lower each case's verdict, where one of the tests marked is_own answers it before any other has."""
    for node in range(len(splits.n_tests)):
        for rank in range(splits.n_tests[node]):
            test = splits.first_test[node] + rank
            if not is_own[test]:
                continue
            for case in range(start[node], start[node + 1]):
                if verdicts[case] >= rank * width:
                    branch = answer(splits.tests, test, cell_at(cells, rows[case], splits.tests.column[test]))
                    if branch != UNANSWERED:
                        verdicts[case] = rank * width + branch
