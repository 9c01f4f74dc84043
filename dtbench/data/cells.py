"""The encoded matrix as kernels see it."""

from typing import NamedTuple

import numpy as np

from dtbench.runtime.intrinsics import LOOK_AHEAD, prefetch
from dtbench.runtime.jit import inline


class Cells(NamedTuple):
    """A float32 or float64 matrix in either memory order, under one Numba type and without a copy."""

    narrow: np.ndarray  # float32, flat; empty if the matrix is float64
    wide: np.ndarray  # float64, flat; empty if the matrix is float32
    row_step: int
    column_step: int


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


_NO_NARROW = _read_only(np.empty(0, np.float32))
_NO_WIDE = _read_only(np.empty(0, np.float64))


def cells_of(matrix: np.ndarray) -> Cells:
    """A read-only view of a matrix, for kernels. Only a matrix that is in neither memory order is copied."""
    by_column = matrix.flags.f_contiguous
    flat = _read_only(matrix.ravel("F" if by_column else "C"))
    is_narrow = flat.dtype == np.float32
    return Cells(
        narrow=flat if is_narrow else _NO_NARROW,
        wide=_NO_WIDE if is_narrow else flat,
        row_step=1 if by_column else matrix.shape[1],
        column_step=matrix.shape[0] if by_column else 1,
    )


@inline
def cell_in_turn(cells: Cells, rows: np.ndarray, case: int, column: int) -> float:
    """The cell of rows[case], in a loop over the cases: it also prefetches a later one."""
    ahead = np.int64(rows[np.uint64(min(case + LOOK_AHEAD, len(rows) - 1))]) * cells.row_step
    if len(cells.narrow):
        prefetch(cells.narrow, ahead + column * cells.column_step)
    else:
        prefetch(cells.wide, ahead + column * cells.column_step)
    return cell_at(cells, rows[case], column)


@inline
def cell_at(cells: Cells, row: int, column: int) -> float:
    """One cell, as a float64. The position is unsigned, which spares Numba's test for a negative index."""
    position = np.uint64(np.int64(row) * cells.row_step + np.int64(column) * cells.column_step)
    return np.float64(cells.narrow[position]) if len(cells.narrow) else cells.wide[position]
