"""A node table has a row for each node of a tree and a column for each class.

Deep nodes hold few classes. So where there are many, the table keeps only its nonzeros, and is read in chunks.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

_MOST_DENSE_CLASSES = 64
_CELLS_PER_CHUNK = 1 << 20


class SparseRows:
    """A node table without its zeros. Indexing it, or passing it to NumPy, gives an ordinary array."""

    def __init__(self, rows: Any) -> None:
        from scipy.sparse import csr_array

        self.csr = csr_array(rows)
        self.shape: tuple[int, int] = self.csr.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        found = self.csr[key]
        return found.toarray() if hasattr(found, "toarray") else found

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.csr.toarray(), dtype)

    def take(self, rows: np.ndarray, axis: int = 0) -> "SparseRows":
        """These rows, still without their zeros. The axis is there to match ndarray.take."""
        return SparseRows(self.csr[rows])


NodeTable: TypeAlias = Any  # a float64 np.ndarray, or SparseRows


def node_table(rows: NodeTable) -> NodeTable:
    """The same table, in the form that suits its number of classes."""
    return SparseRows(rows) if rows.shape[1] > _MOST_DENSE_CLASSES and isinstance(rows, np.ndarray) else rows


def join_tables(tables: list[NodeTable]) -> NodeTable:
    """One below another. The result is sparse if any of them is."""
    if all(isinstance(table, np.ndarray) for table in tables):
        return np.concatenate(tables)
    from scipy.sparse import vstack

    return SparseRows(vstack([as_sparse(table).csr for table in tables], format="csr"))


def as_sparse(table: NodeTable) -> SparseRows:
    """The table without its zeros, however few classes it has."""
    return table if isinstance(table, SparseRows) else SparseRows(table)


def nonzeros(table: NodeTable, node: int) -> dict[int, float]:
    """One row's entries that are not zero, by column and in order."""
    if isinstance(table, np.ndarray):
        return {column: amount for column, amount in enumerate(table[node].tolist()) if amount}
    rows = table.csr
    entries = slice(rows.indptr[node], rows.indptr[node + 1])
    pairs = zip(rows.indices[entries].tolist(), rows.data[entries].tolist(), strict=True)
    return {column: amount for column, amount in sorted(pairs) if amount}


def chunks(table: NodeTable) -> Iterator[slice]:
    """Runs of rows that are each small enough to hold as an ordinary array."""
    step = max(1, _CELLS_PER_CHUNK // max(table.shape[1], 1))
    return (slice(start, start + step) for start in range(0, max(len(table), 1), step))


def map_rows(function: Callable[..., np.ndarray], table: NodeTable, *beside: Any) -> np.ndarray:
    """function(table, *beside), for a function that treats each row alone and returns little for each."""
    if isinstance(table, np.ndarray):
        return function(table, *beside)
    return np.concatenate([function(table[rows], *(each[rows] for each in beside)) for rows in chunks(table)])


def map_table(function: Callable[..., np.ndarray], table: NodeTable, *beside: Any) -> NodeTable:
    """As map_rows, for a function whose result is a node table too."""
    if table.shape[1] <= _MOST_DENSE_CLASSES and isinstance(table, np.ndarray):
        return function(table, *beside)
    return join_tables([node_table(function(table[rows], *(each[rows] for each in beside))) for rows in chunks(table)])


def sum_rows(table: NodeTable, into: np.ndarray) -> NodeTable:
    """A table of the same shape, in which each row has been added to the one that `into` names."""
    if isinstance(table, np.ndarray):
        sums = np.zeros_like(table)
        np.add.at(sums, into, table)
        return sums
    entries = table.csr.tocoo()
    return SparseRows(type(entries)((entries.data, (into[entries.row], entries.col)), shape=table.shape))
