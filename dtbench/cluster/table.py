"""A table whose columns lie on a cluster's workers, as the client sees it."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, final

import numpy as np
from distributed import Future

from dtbench.cluster.messages import Placed
from dtbench.cluster.runner import ClusterRunner
from dtbench.cluster.shard import Shard, Summary, drop_pages, release_freed_memory
from dtbench.data.schema import Schema
from dtbench.data.spelling import Reading
from dtbench.data.table import AnyTable, Table
from dtbench.runtime.errors import InputError

PIECE_CELLS = 32_000_000  # the most that are brought together for a task that needs whole rows
_SHARD_COLUMNS = 8  # a shard is in memory only while it is made, so narrow ones keep the peak low
_MOST_SHARDS_PER_WORKER = 8

# Starts making the shards of these numbers, each on the given worker unless it must follow another table's.
Maker = Callable[[dict[int, str]], list[Future]]


def shard_spans(n_columns: int, n_workers: int) -> list[range]:
    """The columns of each shard: even runs, as many for each worker if there are columns enough."""
    per_worker = min(-(-n_columns // (n_workers * _SHARD_COLUMNS)), _MOST_SHARDS_PER_WORKER)
    n_shards = min(n_columns, per_worker * n_workers)
    return [range(*ends) for ends in pairwise(n_columns * shard // n_shards for shard in range(n_shards + 1))]


@final
class ShardedTable(AnyTable):
    """It remembers how its shards were made, and makes again those that are lost."""

    cluster: ClusterRunner

    def __init__(
        self, runner: ClusterRunner, spans: list[range], make: Maker, named: bool, reading: Reading | None = None
    ) -> None:
        self.cluster = runner
        self._spans = spans
        self._make = make
        self._shards: dict[int, Future] = {}
        self._summaries: dict[int, Summary] = {}
        runner.surviving(self._settle, "the reading of the table")
        summaries = [self._summaries[number] for number in range(len(spans))]
        self.schema = Schema(tuple(column for each in summaries for column in each.columns), named, reading)
        self.dtype = np.result_type(*(each.dtype for each in summaries))

    def __repr__(self) -> str:
        return f"ShardedTable(shape={self.shape})"

    @property
    def shape(self) -> tuple[int, ...]:
        return self._summaries[0].n_rows, self._spans[-1].stop

    @property
    def has_missing(self) -> bool:
        return any(summary.has_missing for summary in self._summaries.values())

    @property
    def piece_rows(self) -> int:
        """The most rows that one task may have with all their columns."""
        return max(1, min(PIECE_CELLS // self.shape[1], len(self) // (2 * self.cluster.threads)))

    def homes(self) -> dict[str, list[Future]]:
        """Each worker's shards."""
        self._settle()
        homes = defaultdict(list)
        for shard in self._shards.values():
            homes[self.cluster.worker_of(shard)].append(shard)
        return homes

    def holders(self, columns: Sequence[int] | np.ndarray) -> set[str]:
        """The addresses of the workers that hold these columns."""
        numbers = np.searchsorted([span.stop for span in self._spans], columns, "right")
        return {self.cluster.worker_of(self._shards[number]) for number in set(numbers.tolist())}

    def piece(self, rows: np.ndarray, columns: np.ndarray | None = None) -> Placed:
        """To a task, the matrix of these rows. Given `columns`, it may lack the cells of the others."""
        return _Piece(self, rows, np.arange(self.shape[1]) if columns is None else np.unique(columns))

    def take(self, rows: np.ndarray) -> "ShardedTable":
        return self._derived(_take, {}, rows)

    def recoded(self, function: Callable[..., Table], given: Mapping[int, Any]) -> "ShardedTable":
        return self._derived(function, given)

    def by_columns(self, function: Callable[..., Any], given: Mapping[int, Any], *arguments: Any) -> dict[int, Any]:
        def attempt() -> list[dict[int, Any]]:
            self._settle()
            numbers = range(len(self._spans))
            return self.cluster.fetch([self._start(number, _read, function, given, arguments) for number in numbers])

        found = zip(self._spans, self.cluster.surviving(attempt, function.__name__), strict=True)
        return {span[position]: value for span, part in found for position, value in part.items()}

    def by_rows(
        self, function: Callable[..., Any], rows: np.ndarray | None = None, *beside: np.ndarray, columns: Any = None
    ) -> list[Any]:
        chosen = np.arange(len(self), dtype=np.uint32) if rows is None else rows
        tasks = []
        size = self.piece_rows
        for start in range(0, len(chosen), size):
            run, *own = (each[start : start + size] for each in (chosen, *beside))
            given = () if rows is None else (np.arange(len(run), dtype=rows.dtype), *own)
            tasks.append((self.piece(run, columns), *given))
        name = getattr(function, "func", function).__name__.strip("_")
        return self.cluster.map(function, tasks, names=[name] * len(tasks))

    def digest(self) -> bytes:
        return hashlib.sha256(
            b"".join(each for _, part in sorted(self._summaries.items()) for each in part.digests)
        ).digest()

    def _derived(self, function: Callable[..., Table], given: Mapping[int, Any], *arguments: Any) -> "ShardedTable":
        make = partial(self._derive, function, given, arguments)
        return ShardedTable(self.cluster, self._spans, make, self.schema.named, self.schema.reading)

    def _derive(self, function: Any, given: Mapping[int, Any], arguments: Any, wanted: dict[int, str]) -> list[Future]:
        self._settle()
        return [self._start(number, _rewrite, function, given, arguments) for number in wanted]

    def _start(self, number: int, task: Any, function: Any, given: Mapping[int, Any], arguments: Any) -> Future:
        shard = self._shards[number]
        span = self._spans[number]
        own = {column - span.start: given[column] for column in span if column in given}
        name = function.__name__.strip("_")
        return self.cluster.submit(self.cluster.worker_of(shard), task, shard, function, own, arguments, name=name)

    def _settle(self) -> None:
        runner = self.cluster
        self._shards = {number: shard for number, shard in self._shards.items() if runner.is_alive(shard)}
        if len(self._shards) == len(self._spans):
            return
        runner.workers.wait_for_one()
        holders = [runner.worker_of(shard) for shard in self._shards.values()]
        wanted = {}
        for number in sorted(set(range(len(self._spans))) - self._shards.keys()):
            wanted[number] = min(runner.workers.threads, key=holders.count)
            holders.append(wanted[number])
        shards = self._make(wanted)
        summaries = runner.fetch([runner.submit(runner.worker_of(shard), _summarise, shard) for shard in shards])
        for number, summary in zip(wanted, summaries, strict=True):
            if self._summaries.setdefault(number, summary) != summary:
                raise InputError("a worker was lost, and its columns were not the same when they were read again")
        self._shards.update(zip(wanted, shards, strict=True))


class _Piece(Placed):
    def __init__(self, table: ShardedTable, rows: np.ndarray, columns: np.ndarray) -> None:
        self._table = table
        self._rows = rows
        self._columns = columns

    def on(self, worker: str) -> Future:
        table = self._table
        runner = self._table.cluster
        homes = table.homes()
        cells = [
            runner.submit(home, _pick_cells, homes[home], self._rows, self._columns)
            for home in table.holders(self._columns)
        ]
        return runner.submit(worker, _join_cells, cells, (len(self._rows), table.shape[1]), table.dtype)


def _summarise(shard: Shard) -> Summary:
    release_freed_memory()
    return shard.summary


def _take(part: Table, _given: Any, rows: np.ndarray) -> Table:
    return part.take(rows)


def _read(shard: Shard, function: Callable[..., Any], given: Mapping[int, Any], arguments: tuple[Any, ...]) -> Any:
    try:
        return function(shard.part, given, *arguments)
    finally:
        drop_pages()


def _rewrite(shard: Shard, function: Callable[..., Table], given: Mapping[int, Any], arguments: Any) -> Shard:
    return Shard(_read(shard, function, given, arguments), shard.first)


def _pick_cells(shards: list[Shard], rows: np.ndarray, columns: np.ndarray) -> dict[int, np.ndarray]:
    picked = {}
    for shard in shards:
        for column in columns[(shard.first <= columns) & (columns < shard.matrix.shape[1])].tolist():
            picked[column] = shard.matrix[:, column].take(rows)
        drop_pages()
    return picked


def _join_cells(parts: list[dict[int, np.ndarray]], shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    matrix = np.zeros(shape, dtype, order="F")
    for part in parts:
        for column, cells in part.items():
            matrix[:, column] = cells
    return matrix
