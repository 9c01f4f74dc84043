"""A run of a table's columns, as a worker keeps it."""

import ctypes
import hashlib
import mmap
import platform
import tempfile
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import pyarrow
from distributed import Worker, get_worker

from dtbench.data.schema import Column
from dtbench.data.table import Table
from dtbench.engine.plan import DEFAULT_TUNING
from dtbench.engine.store import ColumnStore
from dtbench.runtime.runner import Runner

_mappings: WeakSet[mmap.mmap] = WeakSet()


class Summary(NamedTuple):
    """All that the client knows of a shard."""

    n_rows: int
    columns: tuple[Column, ...]
    has_missing: bool
    dtype: np.dtype
    digests: list[bytes]  # one a column


class Shard:
    """The cells lie in a nameless file in the worker's scratch folder; only their one-byte codes take up memory.

    The file is a column-major matrix with a hole for the columns before `first`, so that a column has the same
    position here as in the whole table.
    """

    def __init__(self, part: Table, first: int) -> None:
        self.first = first
        n_rows, width = part.shape
        digests = []
        with tempfile.TemporaryFile(dir=_worker().local_directory) as file:
            file.seek(first * n_rows * part.matrix.itemsize)
            for cells in map(np.ascontiguousarray, part.matrix.T):
                file.write(cells.data)
                digests.append(hashlib.sha256(cells.astype(np.float64, copy=False).data).digest())
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        _mappings.add(mapping)
        self.matrix = np.frombuffer(mapping, part.matrix.dtype).reshape((n_rows, first + width), order="F")
        self.part = Table(part.schema, self.matrix[:, first:])
        self.summary = Summary(n_rows, part.schema.columns, part.has_missing, part.matrix.dtype, digests)
        n_levels = np.pad(part.schema.n_levels, (first, 0))
        self.store = ColumnStore(
            self.matrix, n_levels, DEFAULT_TUNING, worker_threads(), np.arange(first, first + width)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        drop_pages()  # spilling reads one shard after another, and must not raise the memory that it is to lower
        return Shard, (self.part, self.first)


def _worker() -> Worker:
    try:
        return get_worker()
    except ValueError:  # outside a task, as when a shard comes back from being spilled
        return next(iter(Worker._instances))


def drop_pages() -> None:
    """Leave the cells just read to the system's file cache, where Dask does not count them against the worker."""
    if hasattr(mmap, "MADV_DONTNEED"):
        for mapping in list(_mappings):
            mapping.madvise(mmap.MADV_DONTNEED)


def release_freed_memory() -> None:
    """The allocators keep what reading a table has freed, and it would count against the worker's limit."""
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class _ShardRunner(Runner):
    def map(self, function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]], _: Any = None) -> list[Any]:
        return super().map(function, arguments, lambda *_: drop_pages())


def worker_threads() -> Runner:
    """For a task that has its worker to itself."""
    return _ShardRunner(_worker().state.nthreads)
