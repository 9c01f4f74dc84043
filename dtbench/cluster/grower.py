"""The grower, with workers in place of threads: columns fan out at the top of a tree, and subtrees below."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from distributed import Future

from dtbench.cluster.levels import CopiesSearcher, ShardsSearcher
from dtbench.cluster.messages import Placed
from dtbench.cluster.runner import ClusterRunner
from dtbench.cluster.shard import worker_threads
from dtbench.cluster.table import ShardedTable
from dtbench.data.table import Table
from dtbench.grow.grower import (
    Grower,
    grow_levels,
    grow_subtrees,
    largest_subtree,
    small_size,
    sparse_size,
    subtree_batches,
)
from dtbench.grow.growth import Growth, Piece
from dtbench.grow.partition import Settings
from dtbench.grow.recipe import Recipe
from dtbench.grow.searcher import Searcher
from dtbench.parallel.runner import INLINE
from dtbench.search.frontier import Frontier
from dtbench.search.store import Store

_FEW_CASES = 2000  # so small a node is not worth a round trip for each level
_FEW_LEVELS = 12  # in so shallow a tree, more levels cost less than bringing rows together
_CELLS_PER_WORKER = 4_000_000


def workers_worth_using(n_cells: int) -> int:
    """For one tree on a table in memory. Each further worker costs the client messages at every level."""
    return max(4, n_cells // _CELLS_PER_WORKER)


def cluster_grower(table: Table, cluster: ClusterRunner) -> Grower:
    return ShardsGrower(table) if isinstance(table, ShardedTable) else CopiesGrower(table, cluster)


class _ClusterGrower(Grower):
    cluster: ClusterRunner
    _most_workers: int | None = None
    _subtree_task: Any

    def over(self, table: Table) -> Grower:
        return cluster_grower(table, self.cluster)

    def grow_below(self, root: Frontier, recipe: Recipe, settings: Settings, growth: Growth) -> None:
        small = small_size(recipe, len(self.schema.columns))
        share = self._share(len(root.cases.row), recipe)
        if share:
            share = max(share, small if recipe.can_bound else min(small, _FEW_CASES))
        left_over = [root]
        if len(root.cases.row) > share:
            top = partial(self._grow_top, root, recipe, settings, share, growth)
            grown, left_over = self.cluster.surviving(top, "the search for splits")
            vars(growth).update(vars(grown))
        batches = subtree_batches(left_over, self._batch_size(share))
        tasks = [(*self._subtree_inputs(batch), recipe, settings) for batch in batches]
        names = ["grow_subtrees"] * len(tasks)
        for piece in self.cluster.map(self._subtree_task, tasks, names=names, most_workers=self._most_workers):
            growth.add_subtrees(piece)

    def _grow_top(
        self, root: Frontier, recipe: Recipe, settings: Settings, share: int, before: Growth
    ) -> tuple[Growth, list[Frontier]]:
        """It adds to a copy of the growth, so that it can be done again."""
        growth, searcher = deepcopy(before), self._searcher(recipe, settings, share)
        return growth, grow_levels(searcher, root, self.schema.n_levels, recipe, settings, share, growth)

    def _share(self, n_cases: int, recipe: Recipe) -> int:
        """The most cases of a node whose whole subtree is a task; 0 if none is."""
        raise NotImplementedError

    def _batch_size(self, share: int) -> int:
        return share // 4

    def _searcher(self, recipe: Recipe, settings: Settings, share: int) -> Searcher:
        raise NotImplementedError

    def _subtree_inputs(self, batch: Frontier) -> tuple[Any, ...]:
        raise NotImplementedError


class CopiesGrower(_ClusterGrower):
    """For a table in the client's memory. Every worker gets a copy, so no rows need to be moved later."""

    _subtree_task = staticmethod(grow_subtrees)

    def __init__(self, table: Table, cluster: ClusterRunner) -> None:
        super().__init__(table)
        self.cluster, self._most_workers = cluster, workers_worth_using(table.matrix.size)
        self._copies = cluster.stand_ins[id(self.store)] = _Copies(cluster, self.store)

    def _share(self, n_cases: int, recipe: Recipe) -> int:
        threads = sum(list(self.cluster.workers.threads.values())[: self._most_workers])
        if threads <= 1:
            return n_cases
        return 0 if recipe.sorter else max(largest_subtree(n_cases, threads), sparse_size(self.store, recipe))

    def _searcher(self, recipe: Recipe, settings: Settings, share: int) -> Searcher:
        return CopiesSearcher(self.store.cells, self.cluster, self._copies.divide(recipe), recipe, settings, share)

    def _subtree_inputs(self, batch: Frontier) -> tuple[Any, ...]:
        return self.store, batch


class _Copies(Placed):
    """A store on every worker. Each codes some of the columns, and takes the others' codes for the rest."""

    def __init__(self, cluster: ClusterRunner, store: Store) -> None:
        self._cluster, self._store, self._matrix = cluster, store, cluster.send(store.matrix)
        self._parts: dict[str, Future] = {}
        self._codes: list[Future] = []
        self._wholes: dict[str, Future] = {}

    def divide(self, recipe: Recipe) -> dict[str, list[Future]]:
        """For each worker, a store of its share of the columns."""
        cluster, n_levels = self._cluster, self._store.n_levels
        workers = list(cluster.workers.threads)[: workers_worth_using(self._store.matrix.size)]
        searching = workers[: len(n_levels)]
        if searching != list(self._parts) or not all(map(cluster.is_alive, self._parts.values())):
            self._matrix.spread(workers)
            how = recipe.grouping, recipe.sorter, recipe.can_bound
            # Dealt out in turn, since neighbouring columns tend to cost alike.
            shares = {each: np.arange(turn, len(n_levels), len(searching)) for turn, each in enumerate(searching)}
            self._parts = {
                each: cluster.submit(each, code_columns, self._matrix, n_levels, own, *how)
                for each, own in shares.items()
            }
            self._codes = [cluster.submit(each, share_codes, part) for each, part in self._parts.items()]
            for worker in workers:  # the codes then travel while the top levels are searched
                self.on(worker)
        return {worker: [part] for worker, part in self._parts.items()}

    def on(self, worker: str) -> Future:
        cluster = self._cluster
        if worker not in self._wholes or not cluster.is_alive(self._wholes[worker]):
            codes = self._codes if all(map(cluster.is_alive, self._codes)) else []
            self._wholes[worker] = cluster.submit(worker, join_codes, self._matrix, self._store.n_levels, codes)
        return self._wholes[worker]


def code_columns(matrix: np.ndarray, n_levels: np.ndarray, columns: np.ndarray, *how: Any) -> Store:
    store = Store(matrix, n_levels, worker_threads(), columns)
    store.searches(*how, 1)  # type: ignore[call-arg]
    return store


def share_codes(store: Store) -> dict[str, Any]:
    return store.codes()


def join_codes(matrix: np.ndarray, n_levels: np.ndarray, codes: list[dict[str, Any]]) -> Store:
    store = Store(matrix, n_levels)
    if codes:
        store.adopt(codes)
    return store


def grow_from_piece(
    matrix: np.ndarray, n_levels: np.ndarray, roots: Frontier, recipe: Recipe, settings: Settings
) -> Piece:
    return grow_subtrees(Store(matrix, n_levels), roots, recipe, settings)


class ShardsGrower(_ClusterGrower):
    """For a table that no process holds. The rows of a small enough node are brought together for its subtree."""

    table: ShardedTable
    _subtree_task = staticmethod(grow_from_piece)

    def __init__(self, table: ShardedTable) -> None:
        self.table, self.cluster, self.runner = table, table.cluster, INLINE

    @property
    def store(self) -> Store:  # type: ignore[override]
        return Store(self.table.matrix, self.schema.n_levels)

    def _share(self, n_cases: int, recipe: Recipe) -> int:
        if recipe.sorter:
            return 0
        return 1 if recipe.limits.max_depth <= _FEW_LEVELS else self.table.piece_rows

    def _batch_size(self, share: int) -> int:
        return self.table.piece_rows // 4

    def _searcher(self, recipe: Recipe, settings: Settings, share: int) -> Searcher:
        return ShardsSearcher(self.table.holders, self.cluster, self.table.homes(), recipe, settings, share)

    def _subtree_inputs(self, batch: Frontier) -> tuple[Any, ...]:
        in_piece = batch.cases._replace(row=np.arange(len(batch.cases.row), dtype=np.uint32))
        return self.table.piece(batch.cases.row), self.schema.n_levels, batch._replace(cases=in_piece)
