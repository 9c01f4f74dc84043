"""Sends encoded rows down a tree."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cells_of
from dtbench.model.routing import Pending, answer, descend, pending_for, soft_share, way_for
from dtbench.model.tree import SHARE, STAY, UNANSWERED, Skeleton, Tree
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import kernel, subroutine
from dtbench.runtime.runner import INLINE, Runner

_ROWS_PER_TASK = 1 << 16
_LANES = 128  # rows walked side by side, so that their waits for memory overlap
_NOT_PACKED = -1
_NO_ROWS = np.empty(0, np.int64)

# A node as the fast walk reads it. Only plain thresholds are packed; other nodes have the column _NOT_PACKED.
_STEP = np.dtype([("threshold", np.float64), ("column", np.int32), ("first_child", np.uint32)])


class _SparseValues(NamedTuple):
    """Node n has the probabilities amount[start[n]:start[n + 1]], for the classes in `label`."""

    start: np.ndarray  # int64
    label: np.ndarray  # int64
    amount: np.ndarray  # float64


class Visit(NamedTuple):
    """What becomes of one row at one node."""

    share: float  # of the row, that comes here
    test: int  # the first of the node's tests that answers, or UNANSWERED
    is_soft: bool  # the row lies within the node's soft bounds


class Walker:
    """A tree made ready to predict."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._skeleton = tree.skeleton
        self._steps = np.empty(tree.n_nodes, _STEP)
        self._may_divide_rows = _pack(self._skeleton, self._steps) or len(tree.soft_bounds) > 0

    def stops(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """The node at which each row ends, or is first divided among branches."""
        cells = cells_of(matrix)
        n_rows = len(matrix)
        if n_rows <= _ROWS_PER_TASK:
            return _find_stops(self._skeleton, self._steps, cells, 0, n_rows)
        starts = range(0, n_rows, _ROWS_PER_TASK)
        tasks = [(self._skeleton, self._steps, cells, start, min(start + _ROWS_PER_TASK, n_rows)) for start in starts]
        return np.concatenate(runner.map(_find_stops, tasks))

    def values(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """Each row's class probabilities or mean, as (rows, outputs)."""
        stops = self.stops(matrix, runner)
        values = np.asarray(self.tree.value.take(stops, axis=0))
        if len(divided := self.divided(stops)):
            values[divided] = self.mix(matrix, divided, stops)[0]
        return values

    def leaves(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """The node at which each row ends, or at which most of it does."""
        stops = self.stops(matrix, runner).astype(np.int64)
        if len(divided := self.divided(stops)):
            stops[divided] = self.mix(matrix, divided, stops)[1]
        return stops

    def divided(self, stops: np.ndarray) -> np.ndarray:
        """The rows that did not reach a leaf, in a tree that may divide them."""
        return self.tree.n_children.take(stops).nonzero()[0] if self._may_divide_rows else _NO_ROWS

    def mix(self, matrix: np.ndarray, rows: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Follow these rows on from their stops: their mixed values, and the node that takes most of each."""
        values = np.zeros((len(rows), self.tree.value.shape[1]))
        main_ends = stops[rows].astype(np.int64)
        _mix(self._skeleton, *self._values, cells_of(matrix), rows, pending_for(self.tree.n_nodes), main_ends, values)
        return values, main_ends

    def trace(self, matrix: np.ndarray, row: int) -> dict[int, Visit]:
        """The nodes that one row visits."""
        n_nodes = self.tree.n_nodes
        shares = np.full(n_nodes, np.nan)
        tests = np.full(n_nodes, UNANSWERED, np.int64)
        is_soft = np.zeros(n_nodes, bool)
        _trace(self._skeleton, cells_of(matrix), row, pending_for(n_nodes), shares, tests, is_soft)
        visited = np.flatnonzero(~np.isnan(shares)).tolist()
        return {node: Visit(float(shares[node]), int(tests[node]), bool(is_soft[node])) for node in visited}

    @cached_property
    def _values(self) -> tuple[np.ndarray | None, _SparseValues | None]:
        value = self.tree.value
        if isinstance(value, np.ndarray):
            return value, None
        return None, _SparseValues(
            value.csr.indptr.astype(np.int64), value.csr.indices.astype(np.int64), value.csr.data
        )


def _find_stops(tree: Skeleton, steps: np.ndarray, cells: Cells, start: int, stop: int) -> np.ndarray:
    stops = np.zeros(stop - start, np.uint32)
    _walk(tree, steps, cells, start, np.empty((2, _LANES), np.uint32), stops)
    return stops


@kernel
def _pack(tree: Skeleton, steps: np.ndarray) -> bool:
    """Fill in a _STEP for each node; a leaf's first_child is 0. Returns whether any node shares rows out."""
    tests = tree.tests
    any_shares = False
    for node in range(len(steps)):
        any_shares |= tree.fallback[node] == SHARE
        step = steps[node]
        step.column = _NOT_PACKED
        step.first_child = tree.first_child[node]
        if tree.n_children[node] and len(tree.soft_bounds) == 0:
            test = tree.first_test[node]
            first = tests.start[test]
            is_threshold = not tests.on_levels[test] and tests.start[test + 1] == first + 2
            if is_threshold and tests.branch[first] == 0 and tests.branch[first + 1] == 1:
                step.column = tests.column[test]
                step.threshold = tests.key[first]
    return any_shares


@kernel
def _walk(
    tree: Skeleton, steps: np.ndarray, cells: Cells, first_row: int, lanes: np.ndarray, stops: np.ndarray
) -> None:
    """Move each row's stop, which starts at the root, as far down as the whole row goes. `lanes` is scratch."""
    going = lanes[0]
    held = lanes[1]
    n_going = 0
    n_started = 0
    while steps[0].first_child and (n_going or n_started < len(stops)):
        fresh = window(going, n_going, min(len(going) - n_going, len(stops) - n_started))
        for lane in range(len(fresh)):
            fresh[lane] = n_started + lane
        n_going += len(fresh)
        n_started += len(fresh)
        n_going, n_held = _pass_thresholds(steps, cells, first_row, going[:n_going], held, stops)
        for lane in range(n_held):
            index = held[lane]
            node = stops[index]
            row = first_row + index
            branch = way_for(tree, node, cells, row) if np.isnan(soft_share(tree, node, cells, row)) else STAY
            if branch >= 0:
                stops[index] = steps[node].first_child + branch
                going[n_going] = index
                n_going += steps[stops[index]].first_child != 0


@subroutine
def _pass_thresholds(
    steps: np.ndarray, cells: Cells, first_row: int, going: np.ndarray, held: np.ndarray, stops: np.ndarray
) -> tuple[int, int]:
    """Take each row one step, or hold it if that needs more than a comparison. Returns how many go on, and are held."""
    n_going = 0
    n_held = 0
    for lane in range(len(going)):
        index = going[lane]
        step = steps[stops[index]]
        cell = cell_at(cells, first_row + index, step.column) if step.column >= 0 else np.nan
        if np.isnan(cell):
            held[np.uint64(n_held)] = index
            n_held += 1
        else:
            child = np.uint32(step.first_child + (cell > step.threshold))
            stops[index] = child
            going[np.uint64(n_going)] = index
            n_going += steps[child].first_child != 0
    return n_going, n_held


@kernel
def _mix(
    tree: Skeleton,
    dense: np.ndarray | None,
    sparse: _SparseValues | None,
    cells: Cells,
    rows: np.ndarray,
    pending: Pending,
    main_ends: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add to `values` those of the nodes where each row's parts end, from one of the two tables.

    main_ends comes with the node at which each row starts, and is left with the one that takes most of it.
    """
    for index in range(len(rows)):
        pending.node[0] = main_ends[index]
        pending.share[0] = 1.0
        height = 1
        main_share = 0.0
        while height:
            below = height - 1
            node = pending.node[below]
            share = pending.share[below]
            height = descend(tree, node, share, cells, rows[index], pending, below)
            if height > below:
                continue
            if dense is not None:
                for output in range(values.shape[1]):
                    values[index, output] += share * dense[node, output]
            if sparse is not None:
                for place in range(sparse.start[node], sparse.start[node + 1]):
                    values[index, sparse.label[place]] += share * sparse.amount[place]
            if share >= main_share:
                main_ends[index] = node
                main_share = share


@kernel
def _trace(
    tree: Skeleton, cells: Cells, row: int, pending: Pending, shares: np.ndarray, tests: np.ndarray, is_soft: np.ndarray
) -> None:
    """Fill in the fields of a Visit at each node that the row visits."""
    pending.node[0] = 0
    pending.share[0] = 1.0
    height = 1
    while height:
        node = pending.node[height - 1]
        shares[node] = pending.share[height - 1]
        for test in range(tree.first_test[node], tree.first_test[node] + tree.n_tests[node]):
            if answer(tree.tests, test, cell_at(cells, row, tree.tests.column[test])) != UNANSWERED:
                tests[node] = test
                is_soft[node] = not np.isnan(soft_share(tree, node, cells, row))
                break
        height = descend(tree, node, shares[node], cells, row, pending, height - 1)
