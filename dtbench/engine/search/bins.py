"""Gives cells small codes, so that a node's cases can be tallied into count tables."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cells_of
from dtbench.runtime.intrinsics import BYTES_AT_ONCE, LOOK_AHEAD, prefetch
from dtbench.runtime.jit import inline, kernel
from dtbench.runtime.runner import checkpoint

MAX_BINS = 255  # one more code stands for missing
BLOCK_COLUMNS = BYTES_AT_ONCE  # at most; with more, a block's count tables would outgrow the cache too

_GRID = 2048  # cells of the even grid that says where to start searching the edges
_GRID_MARGIN = 3  # cells that the edges do not span: one under them, and two for the last edge and rounding
_HASH_BITS = 10
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, as in Fibonacci hashing
_SMALLEST_SAMPLE = 4096  # rows drawn to find the quantiles
_LARGEST_SAMPLE = 32768
_ROWS_PER_DRAW = 64
_CHUNK = 256  # rows coded together: their cells stay in cache from one column to the next
_ROWS_PER_CALL = 1 << 21  # between checkpoints


class Block(NamedTuple):
    """Some columns, coded. A column's codes run from 0 to n_bins, which stands for missing."""

    columns: np.ndarray  # int32: positions in the cells
    codes: np.ndarray  # uint8 (rows, columns); uint32 for columns of more than MAX_BINS categories
    n_bins: np.ndarray  # int64
    first_bin: np.ndarray  # int64, one longer: where each column's codes start when all are laid end to end
    value: np.ndarray  # float64 (columns, MAX_BINS), numeric columns only: the bin's one value, or NaN if it has many


def _block(columns: np.ndarray, codes: np.ndarray, n_bins: np.ndarray, value: np.ndarray) -> Block:
    first_bin = np.append(0, np.cumsum(n_bins + 1, dtype=np.int64))
    return Block(columns=columns, codes=codes, n_bins=n_bins.astype(np.int64), first_bin=first_bin, value=value)


def _room_for_codes(n_rows: int, n_columns: int) -> np.ndarray:
    """With spare rows, so that reading BYTES_AT_ONCE from the last stays in the array."""
    return np.empty((n_rows + BYTES_AT_ONCE // n_columns, n_columns), np.uint8)


def join_blocks(blocks: list[Block], n_rows: int) -> Block:
    """One block of all their numeric columns."""
    columns = np.concatenate([block.columns for block in blocks])
    n_bins = np.concatenate([block.n_bins for block in blocks])
    value = np.concatenate([block.value for block in blocks])
    codes = _room_for_codes(n_rows, len(columns))
    np.concatenate([block.codes[:n_rows] for block in blocks], axis=1, out=codes[:n_rows])
    return _block(columns, codes, n_bins, value)


def code_categories(matrix: np.ndarray, columns: np.ndarray, n_levels: np.ndarray) -> Block:
    """A block of categorical columns, with a bin for each of their levels."""
    codes = np.empty((len(matrix), len(columns)), np.uint8 if n_levels.max() <= MAX_BINS else np.uint32)
    block = _block(columns, codes, n_levels, np.empty((0, MAX_BINS)))
    _copy_codes(cells_of(matrix), block)
    return block


def few_values(matrix: np.ndarray, columns: np.ndarray, most: int) -> dict[int, np.ndarray]:
    """The sorted distinct values of the columns that have at most this many, and no more than there are bins."""
    most = min(most, MAX_BINS)
    seen = np.full((len(columns), 1 << _HASH_BITS), np.nan)
    counts = np.zeros(len(columns), np.int64)
    for start in range(0, len(matrix), _ROWS_PER_CALL):
        checkpoint()
        _collect_values(cells_of(matrix), columns, start, min(start + _ROWS_PER_CALL, len(matrix)), most, seen, counts)
    return {int(columns[index]): np.sort(seen[index])[: counts[index]] for index in np.flatnonzero(counts <= most)}


def code_values(matrix: np.ndarray, columns: np.ndarray, values: list[np.ndarray]) -> Block:
    """A block with a bin for each value. `values` has each column's distinct values, ascending."""
    return _code_numbers(matrix, columns, [each[:-1] for each in values], values)


def code_quantiles(matrix: np.ndarray, columns: np.ndarray) -> Block:
    """Bins cut at a sample's quantiles. Any bins give the exact tree; even ones leave little to sort."""
    n_drawn = min(len(matrix), max(_SMALLEST_SAMPLE, min(len(matrix) // _ROWS_PER_DRAW, _LARGEST_SAMPLE)))
    rows = np.sort(np.random.default_rng(0).integers(len(matrix), size=n_drawn))
    sample = np.sort(np.ascontiguousarray(matrix[np.ix_(rows, columns)].T)).astype(np.float64)
    edges, values = zip(*map(_quantile_edges, sample), strict=True)
    return _code_numbers(matrix, columns, list(edges), list(values))


# Bins narrow towards both ends, where a bin's few rows can sway the gain most.
_EVEN = np.arange(1, MAX_BINS) / MAX_BINS
_QUANTILES = (_EVEN + np.sin(_EVEN * np.pi / 2) ** 2) / 2


def _quantile_edges(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Inclusive upper edges, and each bin's one value. A frequent value gets a bin to itself, never to be sorted."""
    n_known = np.searchsorted(ordered, np.nan)
    edges = ordered[(_QUANTILES * n_known).astype(np.int64)] if n_known else ordered[:0]
    repeated = edges[1:] == edges[:-1]
    with np.errstate(over="ignore"):
        edges = np.unique(np.append(edges, np.nextafter(edges[1:][repeated], -np.inf)))
        alone = edges[:-1] == np.nextafter(edges[1:], -np.inf)
    values = np.full(len(edges) + 1, np.nan)
    values[1:-1][alone] = edges[1:][alone]
    return edges, values


def _code_numbers(matrix: np.ndarray, columns: np.ndarray, edges: list[np.ndarray], values: list[np.ndarray]) -> Block:
    """A block of numeric columns, from each one's inclusive upper edges and its bins' values."""
    n_columns = len(columns)
    padded_edges = np.full((n_columns, 2 * MAX_BINS + 2), np.inf)  # a binary search may look past the last edge
    value = np.full((n_columns, MAX_BINS), np.nan)
    for index, (column_edges, column_values) in enumerate(zip(edges, values, strict=True)):
        padded_edges[index, : len(column_edges)] = column_edges
        value[index, : len(column_values)] = column_values
    n_bins = np.array([len(each) + 1 for each in edges])
    block = _block(columns, _room_for_codes(len(matrix), n_columns), n_bins, value)
    grid = _Grid(
        edges=padded_edges,
        scale=np.zeros(n_columns),
        edges_before=np.zeros((n_columns, _GRID), np.uint8),
        first_step=np.zeros(n_columns, int),
    )
    _lay_grid(block.n_bins, grid)
    chunk = np.empty(_CHUNK)
    found = np.empty(_CHUNK, np.uint32)
    for start in range(0, len(matrix), _ROWS_PER_CALL):
        checkpoint()
        stop = min(start + _ROWS_PER_CALL, len(matrix))
        _find_bins(cells_of(matrix), grid, start, stop, chunk, found, block)
    return block


class _Grid(NamedTuple):
    """An even grid over each column's edges. A value's grid cell leaves only a few edges to compare it with."""

    edges: np.ndarray  # float64 (columns, any), padded with infinity
    scale: np.ndarray  # float64: grid cells per unit
    edges_before: np.ndarray  # uint8 (columns, _GRID)
    first_step: np.ndarray  # int64: of a binary search over the most edges that share a grid cell


@inline
def prefetch_codes(codes: np.ndarray, rows: np.ndarray, case: int) -> None:
    """In a loop over the cases, prefetch a later one's codes. They may lie across two cache lines."""
    first = np.int64(rows[np.uint64(min(case + LOOK_AHEAD, len(rows) - 1))]) * codes.shape[1]
    prefetch(codes, first)
    prefetch(codes, first + codes.shape[1] - 1)


@inline
def _grid_cell(value: float, origin: float, scale: float) -> np.uint32:
    """The grid cell of a value, or the nearest one. It is unsigned, for indexing without a test of its sign."""
    place = (value - origin) * scale + 1  # the first edge is often a frequent value: keep it clear of this test
    place = place if place > 0 else 0.0  # also where it is NaN
    return np.uint32(place if place < _GRID - 1 else _GRID - 1)


@kernel
def _lay_grid(n_bins: np.ndarray, grid: _Grid) -> None:
    """Fill in the grid from its edges. Its other arrays must start at zero."""
    for index in range(len(n_bins)):
        edges = grid.edges[index, : n_bins[index] - 1]
        if len(edges) > 1:
            grid.scale[index] = (_GRID - _GRID_MARGIN) / (edges[-1] - edges[0])
        passed = 0
        for cell in range(_GRID):
            before = passed
            grid.edges_before[index, cell] = before
            while passed < len(edges) and _grid_cell(edges[passed], edges[0], grid.scale[index]) == cell:
                passed += 1
            while 2 * grid.first_step[index] <= passed - before and passed > before:
                grid.first_step[index] = max(1, 2 * grid.first_step[index])


@kernel
def _find_bins(
    cells: Cells, grid: _Grid, start: int, stop: int, chunk: np.ndarray, found: np.ndarray, block: Block
) -> None:
    """Fill in the block's codes for the rows start:stop. `chunk` and `found` are scratch space for _CHUNK rows.

    Each step of the binary search is taken for a whole chunk, by arithmetic, so that there is no branch to mispredict.
    """
    for first in range(start, stop, _CHUNK):
        size = min(_CHUNK, stop - first)
        codes = block.codes[first : first + size]
        for index in range(len(block.columns)):
            column = block.columns[index]
            missing = block.n_bins[index]
            edges = grid.edges[index]
            edges_before = grid.edges_before[index]
            origin = edges[0]
            scale = grid.scale[index]
            step = grid.first_step[index]
            for row in range(size):
                chunk[row] = cell_at(cells, first + row, column)
                found[row] = edges_before[_grid_cell(chunk[row], origin, scale)]
            while step > 1:
                for row in range(size):
                    found[row] += step * (edges[np.uint64(found[row] + step - 1)] < chunk[row])
                step >>= 1
            for row in range(size):
                code = found[row] + (edges[found[row]] < chunk[row])
                codes[row, index] = missing if np.isnan(chunk[row]) else code


@kernel
def _copy_codes(cells: Cells, block: Block) -> None:
    """Fill in the block's codes from categorical cells, which already hold their levels' numbers."""
    for row in range(len(block.codes)):
        for index in range(len(block.columns)):
            cell = cell_at(cells, row, block.columns[index])
            block.codes[row, index] = block.n_bins[index] if np.isnan(cell) else np.int64(cell)


@kernel
def _collect_values(
    cells: Cells, columns: np.ndarray, start: int, stop: int, most: int, seen: np.ndarray, counts: np.ndarray
) -> None:
    """Put each column's values in the rows start:stop into its hash table, until it has more than `most`.

    A table is a row of `seen`, with NaN in its free slots; it has room for a whole chunk past `most`. `counts` says
    how many values each holds.
    """
    for first in range(start, stop, _CHUNK):
        for index in range(len(columns)):
            if counts[index] > most:
                continue
            slots = seen[index]
            column = columns[index]
            for row in range(first, min(first + _CHUNK, stop)):
                value = cell_at(cells, row, column) + 0.0  # turns -0.0 into 0.0
                slot = _hash_slot(value)
                while slots[slot] != value and not np.isnan(value):
                    if np.isnan(slots[slot]):
                        slots[slot] = value
                        counts[index] += 1
                    else:
                        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)


@inline
def _hash_slot(value: float) -> np.uint64:
    """The first slot to try for a value. Its halves are folded together, as a round number's low bits are all 0."""
    bits = np.float64(value).view(np.uint64)
    folded = bits ^ (bits >> np.uint64(32))
    return (folded * np.uint64(_HASH_MULTIPLIER)) >> np.uint64(64 - _HASH_BITS)
