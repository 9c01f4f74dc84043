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


_NO_NARROW, _NO_WIDE = _read_only(np.empty(0, np.float32)), _read_only(np.empty(0, np.float64))


def cells_of(matrix: np.ndarray) -> Cells:
    by_column = matrix.flags.f_contiguous
    flat = _read_only(matrix.ravel("F" if by_column else "C"))
    steps = (1, matrix.shape[0]) if by_column else (matrix.shape[1], 1)
    return Cells(flat, _NO_WIDE, *steps) if flat.dtype == np.float32 else Cells(_NO_NARROW, flat, *steps)


@inline
def cell_in_turn(cells: Cells, rows: np.ndarray, case: int, column: int) -> float:
    """The cell of rows[case], in a loop over the cases: it also sends for a later one."""
    ahead = np.int64(rows[np.uint64(min(case + LOOK_AHEAD, len(rows) - 1))]) * cells.row_step
    if len(cells.narrow):
        prefetch(cells.narrow, ahead + column * cells.column_step)
    else:
        prefetch(cells.wide, ahead + column * cells.column_step)
    return cell_at(cells, rows[case], column)


@inline
def cell_at(cells: Cells, row: int, column: int) -> float:
    position = np.uint64(np.int64(row) * cells.row_step + np.int64(column) * cells.column_step)
    return np.float64(cells.narrow[position]) if len(cells.narrow) else cells.wide[position]
