"""Runs a level's searches as tasks, one for each block of columns."""

import time
from itertools import islice, pairwise
from typing import Protocol

import numpy as np

from dtbench.data.cells import Cells
from dtbench.grow.partition import Children, Settings, partition, route
from dtbench.grow.splits import Splits, sides_of
from dtbench.parallel.runner import INLINE, Runner
from dtbench.search.criteria import Rules
from dtbench.search.frontier import Frontier, Moves
from dtbench.search.proposals import Proposals, merge
from dtbench.search.searches import BoundSearch, Search

CELLS_WORTH_A_TASK = 300_000
_SECONDS_WORTH_THREADS = 0.0015


Divided = tuple[Children, Frontier, Frontier | None, Moves | None]


class Searcher(Protocol):
    """Owns the columns, here or on workers, through the levels that follow one frontier."""

    def propose(self, frontier: Frontier, moves: Moves | None) -> Proposals: ...

    def imitate(self, sides: Frontier) -> Proposals: ...

    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray: ...

    # A searcher that keeps the cases elsewhere overrides these two, and leaves them out of its open frontiers.

    def sides(self, frontier: Frontier, branches: np.ndarray) -> Frontier:
        return sides_of(frontier, branches)

    def divide(
        self,
        frontier: Frontier,
        n_children: np.ndarray,
        branches: np.ndarray,
        settings: Settings,
        name: int,
        small: int,
    ) -> Divided:
        return partition(frontier, n_children, branches, settings, name, small)


def propose_splits(search: Search, frontier: Frontier, moves: Moves | None, rules: Rules) -> tuple[Search, Proposals]:
    return search.propose(frontier, moves, rules)


def propose_surrogates(search: Search, sides: Frontier) -> Proposals:
    return search.imitate(sides)


def best_gains(parts: list[Proposals]) -> np.ndarray:
    return np.max([part.best["gain"].max(axis=1) for part in parts], axis=0)


def propose_with(
    searches: list[Search], frontier: Frontier, moves: Moves | None, rules: Rules, runner: Runner
) -> tuple[list[Search], list[Proposals]]:
    found = runner.map(propose_splits, [(search, frontier, moves, rules) for search in searches])
    return [search for search, _ in found], [part for _, part in found]


def refined(
    searches: list[Search], parts: list[Proposals], frontier: Frontier, rules: Rules, floors: np.ndarray, runner: Runner
) -> list[Proposals]:
    """`floors` are the best gains of all columns, whether these searches have them or not."""
    rough = [index for index, search in enumerate(searches) if isinstance(search, BoundSearch)]
    n_runs = -(-runner.threads // max(len(rough), 1))
    tasks = [
        (searches[index], frontier, rules, parts[index], floors, run)
        for index in rough
        for run in pairwise(len(searches[index].columns) * part // n_runs for part in range(n_runs + 1))
    ]
    found = iter(runner.map(BoundSearch.refine, tasks))
    exact = {index: Proposals(np.concatenate([*islice(found, n_runs)], axis=1)) for index in rough}
    return [exact.get(index, part) for index, part in enumerate(parts)]


class LocalSearcher(Searcher):
    def __init__(self, cells: Cells, searches: list[Search], rules: Rules, runner: Runner) -> None:
        self._cells, self._searches, self._rules, self._runner = cells, searches, rules, runner
        self._columns = [search.columns for search in searches]
        self._n_columns, self._seconds_refining = sum(map(len, self._columns)), np.inf

    def propose(self, frontier: Frontier, moves: Moves | None) -> Proposals:
        runner = self._runner_for(frontier)
        self._searches, parts = propose_with(self._searches, frontier, moves, self._rules, runner)
        if any(isinstance(search, BoundSearch) for search in self._searches):
            # How much is left to sort shows only as it is done, and changes little from level to level.
            runner = runner if self._seconds_refining > _SECONDS_WORTH_THREADS else INLINE
            start = time.perf_counter()
            parts = refined(self._searches, parts, frontier, self._rules, best_gains(parts), runner)
            self._seconds_refining = time.perf_counter() - start
        return merge(parts, self._columns)

    def imitate(self, sides: Frontier) -> Proposals:
        parts = self._runner_for(sides).map(propose_surrogates, [(search, sides) for search in self._searches])
        return merge(parts, self._columns)

    def route(self, frontier: Frontier, splits: Splits) -> np.ndarray:
        return route(self._cells, frontier, splits)

    def _runner_for(self, frontier: Frontier) -> Runner:
        return self._runner if len(frontier.cases.row) * self._n_columns >= 2 * CELLS_WORTH_A_TASK else INLINE
