"""A searcher runs the searches of all columns through the levels that follow one frontier."""

from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.frontier import Frontier, Moves
from dtbench.engine.job import Job
from dtbench.engine.majority import label_by_branch
from dtbench.engine.partition import Division, partition
from dtbench.engine.plan import Search, Stage
from dtbench.engine.proposals import Proposals, merge
from dtbench.engine.search.searches import BoundSearch, ColumnSearch
from dtbench.engine.specs import SplitSpec
from dtbench.engine.splits import Splits, route
from dtbench.runtime.runner import INLINE, Runner


class Searcher(ABC):
    """Owns the columns, here or on workers, for one stage."""

    def __init__(self, stage: Stage, job: Job) -> None:
        self.stage = stage
        self.job = job

    @abstractmethod
    def propose(self, frontier: Frontier, moves: Moves | None) -> Proposals:
        """Follow the cases to this frontier (moves is None at the first), and find each column's best split."""

    @abstractmethod
    def propose_surrogates(self, sides: Frontier) -> Proposals:
        """Each column's best surrogate, at the frontier last proposed for."""

    @abstractmethod
    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray:
        """Each case's branch, or STAY or SHARE."""

    # A searcher that keeps the cases elsewhere overrides these two, and leaves the cases out of its large frontiers.

    def label_by_branch(self, frontier: Frontier, branches: np.ndarray) -> Frontier:
        """The frontier to search for surrogates."""
        return label_by_branch(frontier, branches)

    def divide(self, frontier: Frontier, n_children: np.ndarray, branches: np.ndarray, first_number: int) -> Division:
        """Make the children. Those that are large stay in this stage."""
        spec = self.job.node_spec
        return partition(frontier, n_children, branches, spec, first_number, self.stage.down_to, self.job.level_cases)


class LocalSearcher(Searcher):
    """Searches in this process, with a task for each block of columns."""

    def __init__(self, stage: Stage, job: Job, cells: Cells, searches: list[ColumnSearch], runner: Runner) -> None:
        super().__init__(stage, job)
        self._cells = cells
        self._searches = searches
        self._runner = runner
        self._n_sorted = job.tuning.cases_worth_refining_threads  # by the last level's refining

    def propose(self, frontier: Frontier, moves: Moves | None) -> Proposals:
        """As in Searcher."""
        spec = self.job.split_spec
        self._searches, parts = propose_with(self._searches, frontier, moves, spec, self._runner_for(frontier))
        if self.stage.search is Search.BOUNDS:
            runner = self._refining_runner_for(frontier)
            parts, self._n_sorted = refine_with(self._searches, parts, frontier, spec, best_gains(parts), runner)
        return merge(parts, sampled=self.stage.search is Search.SAMPLED)

    def propose_surrogates(self, sides: Frontier) -> Proposals:
        """As in Searcher."""
        return merge(surrogates_with(self._searches, sides, self._runner_for(sides)))

    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray:
        """As in Searcher."""
        return route(self._cells, frontier.start, frontier.cases.row, splits)

    def _runner_for(self, frontier: Frontier) -> Runner:
        n_cells = len(frontier.cases.row) * self.job.shape.n_columns
        return self._runner if n_cells >= self.job.tuning.level_cells_worth_threads else INLINE

    def _refining_runner_for(self, frontier: Frontier) -> Runner:
        """How much is left to sort shows only as it is done, but changes little from one level to the next."""
        tuning = self.job.tuning
        is_large = len(frontier.cases.row) * self.job.shape.n_columns >= tuning.level_cells_worth_refining_threads
        return (
            self._runner_for(frontier) if is_large or self._n_sorted >= tuning.cases_worth_refining_threads else INLINE
        )


def propose_with(
    searches: list[ColumnSearch], frontier: Frontier, moves: Moves | None, spec: SplitSpec, runner: Runner
) -> tuple[list[ColumnSearch], list[Proposals]]:
    """Each search as it stands at this frontier, and its proposals."""
    found = runner.map(_propose, [(search, frontier, moves, spec) for search in searches])
    return [search for search, _ in found], [part for _, part in found]


def _propose(
    search: ColumnSearch, frontier: Frontier, moves: Moves | None, spec: SplitSpec
) -> tuple[ColumnSearch, Proposals]:
    return search.propose(frontier, moves, spec)


def surrogates_with(searches: list[ColumnSearch], sides: Frontier, runner: Runner) -> list[Proposals]:
    """Each search's surrogates."""
    return runner.map(_propose_surrogates, [(search, sides) for search in searches])


def _propose_surrogates(search: ColumnSearch, sides: Frontier) -> Proposals:
    return search.propose_surrogates(sides)  # type: ignore[attr-defined]  # Recipe refuses a search that has none


def best_gains(parts: list[Proposals]) -> np.ndarray:
    """Each node's largest gain over all these proposals."""
    return np.max([part.best["gain"].max(axis=1) for part in parts], axis=0)


def refine_with(
    searches: list[ColumnSearch],
    parts: list[Proposals],
    frontier: Frontier,
    spec: SplitSpec,
    floors: np.ndarray,
    runner: Runner,
) -> tuple[list[Proposals], int]:
    """The proposals, with those of bound searches made exact; and how many cases that sorted.

    `floors` are the best gains of all columns, whether these searches have them or not.
    """
    rough = [index for index, search in enumerate(searches) if type(search) is BoundSearch]
    n_runs = -(-runner.threads // max(len(rough), 1))  # of columns, for each block
    tasks = [
        (searches[index], frontier, spec, parts[index], floors, run)
        for index in rough
        for run in pairwise(len(searches[index].columns) * part // n_runs for part in range(n_runs + 1))
    ]
    found = runner.map(BoundSearch.refine, tasks)
    exact = list(parts)
    for turn, index in enumerate(rough):
        runs = [best for best, _ in found[turn * n_runs : (turn + 1) * n_runs]]
        exact[index] = Proposals(runs[0] if n_runs == 1 else np.concatenate(runs, axis=1))
    return exact, sum(n_sorted for _, n_sorted in found)
