"""The engine's Backend on workers: columns fan out at the top of a tree, and subtrees below."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from distributed import Future

from dtbench.cluster.levels import CopiesSearcher, ShardsSearcher
from dtbench.cluster.messages import Placed
from dtbench.cluster.runner import ClusterRunner
from dtbench.cluster.shard import worker_threads
from dtbench.cluster.table import ShardedTable
from dtbench.data.table import AnyTable, Table
from dtbench.engine.driver import Backend, grow_subtrees
from dtbench.engine.frontier import Frontier
from dtbench.engine.growth import Subtrees
from dtbench.engine.job import Job
from dtbench.engine.plan import Parallelism, Search, Stage, Tuning, workers_worth_using
from dtbench.engine.searcher import Searcher
from dtbench.engine.store import Census, Codes, ColumnStore, join_codes

Result = TypeVar("Result")

_CENSUS_ROWS = 10_000  # the plan is made from a sample, so that the client or a round trip holds nothing up for long


def backend_on(cluster: ClusterRunner, table: AnyTable, tuning: Tuning) -> Backend:
    """For a table in the client's memory, or one that lies on the workers."""
    return Shards(table, tuning) if isinstance(table, ShardedTable) else Copies(table, cluster, tuning)


class _OnWorkers:
    def __init__(self, cluster: ClusterRunner, tuning: Tuning) -> None:
        self._cluster = cluster
        self._tuning = tuning

    def attempt(self, work: Callable[[], Result]) -> Result:
        """As in Backend. A lost subtree task is only run again, but a lost level starts the tree afresh."""
        return self._cluster.surviving(work, "the search for splits")

    def over(self, table: AnyTable, tuning: Tuning) -> Backend:
        """As in Backend."""
        return backend_on(self._cluster, table, tuning)


class Copies(_OnWorkers):
    """For a table in the client's memory. Every worker gets a copy, so no rows need to be moved later."""

    def __init__(self, table: Any, cluster: ClusterRunner, tuning: Tuning) -> None:
        super().__init__(cluster, tuning)
        self.store = ColumnStore(table.matrix, table.schema.n_levels, tuning)
        self._table = table
        self._most_workers = workers_worth_using(table.matrix.size, tuning)
        self._stores = cluster.stand_ins[id(self.store)] = _WorkersStores(cluster, self.store, self._most_workers)

    @property
    def parallelism(self) -> Parallelism:
        """As in Backend."""
        threads = sum(list(self._cluster.workers.threads.values())[: self._most_workers])
        return Parallelism(max(threads, 1), on_workers=True)

    @cached_property
    def census(self) -> Census:
        """As in Backend."""
        return sample_census(self._table, {}, self._tuning)[0]

    def searcher(self, stage: Stage, job: Job) -> Searcher:
        """As in Backend."""
        return CopiesSearcher(stage, job, self._cluster, self._stores.divide(stage.search, job), self.store.cells)

    def grow_subtrees(self, batches: list[Frontier], stages: Sequence[Stage], job: Job) -> list[Subtrees]:
        """As in Backend."""
        tasks = [(self.store, batch, stages, job) for batch in batches]
        return self._cluster.map(grow_subtrees, tasks, most_workers=self._most_workers)


class _WorkersStores(Placed):
    """A store on every worker. Each codes some of the columns, and takes the others' codes for the rest."""

    def __init__(self, cluster: ClusterRunner, store: ColumnStore, most_workers: int) -> None:
        self._cluster = cluster
        self._most_workers = most_workers
        self._n_columns = len(store.n_levels)
        self._matrix = cluster.send(store.matrix)
        self._layout = store.n_levels, store.tuning
        self._parts: dict[str, Future] = {}
        self._codes: list[Future] = []
        self._wholes: dict[str, Future] = {}

    def divide(self, search: Search, job: Job) -> dict[str, list[Future]]:
        """For each worker, a store of its share of the columns."""
        cluster = self._cluster
        workers = list(cluster.workers.threads)[: self._most_workers]
        searching = workers[: self._n_columns]
        if searching != list(self._parts) or not all(map(cluster.is_alive, self._parts.values())):
            self._matrix.spread(workers)
            self._parts = {}
            for turn, worker in enumerate(searching):
                own = np.arange(turn, self._n_columns, len(searching))  # in turn: neighbours tend to cost alike
                self._parts[worker] = cluster.submit(
                    worker, code_columns, self._matrix, *self._layout, own, search, job
                )
            self._codes = [cluster.submit(worker, share_codes, part) for worker, part in self._parts.items()]
            for worker in workers:  # the codes then travel while the top levels are searched
                self.on(worker)
        return {worker: [part] for worker, part in self._parts.items()}

    def on(self, worker: str) -> Future:
        """That worker's store of all the columns."""
        cluster = self._cluster
        if worker not in self._wholes or not cluster.is_alive(self._wholes[worker]):
            codes = self._codes if all(map(cluster.is_alive, self._codes)) else []
            self._wholes[worker] = cluster.submit(worker, whole_store, self._matrix, *self._layout, codes)
        return self._wholes[worker]


def code_columns(
    matrix: np.ndarray, n_levels: np.ndarray, tuning: Tuning, columns: np.ndarray, search: Search, job: Job
) -> ColumnStore:
    """A task: a store of these columns, with the codes that this search needs."""
    store = ColumnStore(matrix, n_levels, tuning, worker_threads(), columns)
    store.searches(search, job, 1)
    return store


def share_codes(store: ColumnStore) -> Codes:
    """A task: a store's codes, to be sent without its matrix."""
    return store.codes


def whole_store(matrix: np.ndarray, n_levels: np.ndarray, tuning: Tuning, codes: list[Codes]) -> ColumnStore:
    """A task: a store of all the columns, which makes only the codes that it is not given."""
    return ColumnStore(matrix, n_levels, tuning, codes=join_codes(codes))


class Shards(_OnWorkers):
    """For a table that no process holds. The rows of a small enough node are brought together for its subtree."""

    store = None

    def __init__(self, table: ShardedTable, tuning: Tuning) -> None:
        super().__init__(table.cluster, tuning)
        self._table = table

    @property
    def parallelism(self) -> Parallelism:
        """As in Backend."""
        return Parallelism(self._cluster.threads, on_workers=True, piece_rows=self._table.piece_rows)

    @cached_property
    def census(self) -> Census:
        """As in Backend."""
        found = self._table.by_columns(sample_census, {}, self._tuning)
        widths = np.diff([*found, self._table.shape[1]])
        parts = list(found.values())
        return Census(
            n_numeric=sum(part.n_numeric for part in parts),
            n_few_valued=sum(part.n_few_valued for part in parts),
            n_values=sum(part.n_values for part in parts),
            nonzero_share=float(np.average([part.nonzero_share for part in parts], weights=widths)),
        )

    def searcher(self, stage: Stage, job: Job) -> Searcher:
        """As in Backend."""
        return ShardsSearcher(stage, job, self._cluster, self._table.homes(), self._table.holders)

    def grow_subtrees(self, batches: list[Frontier], stages: Sequence[Stage], job: Job) -> list[Subtrees]:
        """As in Backend."""
        tasks = []
        for batch in batches:
            in_piece = batch.cases._replace(row=np.arange(batch.n_cases, dtype=np.uint32))
            tasks.append((self._table.piece(batch.cases.row), batch._replace(cases=in_piece), stages, job))
        return self._cluster.map(grow_from_piece, tasks, names=["grow_subtrees"] * len(tasks))


def grow_from_piece(matrix: np.ndarray, roots: Frontier, stages: Sequence[Stage], job: Job) -> Subtrees:
    """A task: grow_subtrees, on a matrix of just these nodes' rows."""
    return grow_subtrees(ColumnStore(matrix, job.n_levels, job.tuning), roots, stages, job)


def sample_census(part: Table, _given: Mapping[int, Any], tuning: Tuning) -> dict[int, Census]:
    """For Table.by_columns: the census of some evenly spread rows, under the part's first column."""
    sample = part.matrix[:: max(1, len(part) // _CENSUS_ROWS)]
    return {0: ColumnStore(np.ascontiguousarray(sample), part.schema.n_levels, tuning).census}
