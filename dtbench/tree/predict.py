"""Sends encoded rows down a tree."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cell_in_turn, cells_of
from dtbench.intrinsics import SMALL_TABLE, choose, small_table, window
from dtbench.jit import inline, kernel, subroutine
from dtbench.parallel.runner import INLINE, Runner
from dtbench.tree.tree import SHARE, STAY, UNANSWERED, Tree, answer

_ROWS_PER_TASK = 1 << 16
_LANES = 128  # rows walked side by side, so that their waits for memory overlap

# A node as the fast walk reads it. Only plain thresholds are packed; other nodes have a column of -1.
_STEP = np.dtype([("threshold", np.float64), ("column", np.int32), ("first_child", np.uint32)])


class _Pending(NamedTuple):
    """A stack of the branches that one row has yet to go down."""

    node: np.ndarray
    share: np.ndarray


class Walker:
    """A tree made ready to predict."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._steps = np.empty(tree.n_nodes, _STEP)
        _pack(tree, self._steps)
        self._may_divide_rows = bool((tree.fallback == SHARE).any()) or len(tree.soft_bounds) > 0

    def stops(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """The node at which each row ends, or is first divided among branches."""
        cells, n_rows = cells_of(matrix), len(matrix)
        if n_rows <= _ROWS_PER_TASK:
            return _find_stops(self.tree, self._steps, cells, 0, n_rows)
        starts = range(0, n_rows, _ROWS_PER_TASK)
        tasks = [(self.tree, self._steps, cells, start, min(start + _ROWS_PER_TASK, n_rows)) for start in starts]
        return np.concatenate(runner.map(_find_stops, tasks))

    def values(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """Each row's class probabilities or mean, as (rows, outputs)."""
        stops = self.stops(matrix, runner)
        values = self.tree.value.take(stops, axis=0)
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
        return np.flatnonzero(self.tree.n_children[stops] if self._may_divide_rows else ())

    def mix(self, matrix: np.ndarray, rows: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Follow these rows on from their stops: their mixed values, and the node that takes most of each."""
        tree = self.tree
        values, main_ends = np.zeros((len(rows), tree.value.shape[1])), stops[rows].astype(np.int64)
        pending = _Pending(np.empty(tree.n_nodes, np.int64), np.empty(tree.n_nodes))
        _mix(tree, cells_of(matrix), rows, pending, main_ends, values)
        return values, main_ends


def _find_stops(tree: Tree, steps: np.ndarray, cells: Cells, start: int, stop: int) -> np.ndarray:
    stops = np.zeros(stop - start, np.uint32)
    _walk(tree, steps, cells, start, np.empty((2, _LANES), np.uint32), stops)
    return stops


@inline
def branch_for(tree: Any, node: int, cells: Cells, row: int) -> int:
    """The branch that a row takes at an inner node of a Tree, or of the splits of a level; or STAY or SHARE."""
    for test in range(tree.first_test[node], tree.first_test[node] + tree.n_tests[node]):
        branch = answer(tree.tests, test, cell_at(cells, row, tree.tests.column[test]))
        if branch != UNANSWERED:
            return branch
    return tree.fallback[node]


@inline
def way_for(tree: Tree, node: int, cells: Cells, row: int) -> int:
    """As branch_for, for a row that the tree was not grown from, whose level may be new to the node."""
    if not tree.missing_is_value:
        return branch_for(tree, node, cells, row)
    split = tree.first_test[node]
    cell = cell_at(cells, row, tree.tests.column[split])
    if np.isnan(cell):
        return tree.fallback[node]
    branch = answer(tree.tests, split, cell)
    return STAY if branch == UNANSWERED else branch


@inline
def route_rows(tree: Any, node: int, cells: Cells, rows: np.ndarray, branches: np.ndarray) -> None:
    """Fill in branch_for of each row, at a node that has a plain threshold or tests levels."""
    tests, test = tree.tests, tree.first_test[node]
    column, first, n_keys = tests.column[test], tests.start[test], tests.start[test + 1] - tests.start[test]
    if not tests.on_levels[test]:
        threshold = tests.key[first]
        for case in range(len(rows)):
            cell = cell_in_turn(cells, rows, case, column)
            branches[case] = choose(np.isnan(cell), UNANSWERED, cell > threshold)
    elif tests.key[first + n_keys - 1] < max(n_keys, min(SMALL_TABLE, 8 * len(rows))):
        by_level, n_levels = window(tests.branch, first, n_keys), np.int64(tests.key[first + n_keys - 1]) + 1
        if n_keys < n_levels:  # spread out, the listed levels need no search
            by_level = small_table()
            for level in range(n_levels):
                by_level[level] = UNANSWERED
            for place in range(first, first + n_keys):
                by_level[np.uint32(tests.key[place])] = tests.branch[place]
        for case in range(len(rows)):
            cell = cell_in_turn(cells, rows, case, column)
            branches[case] = by_level[np.uint32(cell)] if cell < n_levels else UNANSWERED
    else:
        for case in range(len(rows)):
            branches[case] = answer(tests, test, cell_in_turn(cells, rows, case, column))
    for case in range(0 if all_routed(branches) else len(rows)):
        if branches[case] == UNANSWERED:
            branches[case] = branch_for(tree, node, cells, rows[case])


@inline
def all_routed(branches: np.ndarray) -> bool:
    signs = 0
    for case in range(len(branches)):
        signs |= branches[case]
    return signs >= 0


@inline
def _soft_share(tree: Tree, node: int, cells: Cells, row: int) -> float:
    """The first branch's share of a row that lies within the node's soft bounds; otherwise NaN."""
    if len(tree.soft_bounds) == 0:
        return np.nan
    test = tree.first_test[node]
    cell, threshold = cell_at(cells, row, tree.tests.column[test]), tree.tests.key[tree.tests.start[test]]
    low, high = tree.soft_bounds[node, 0], tree.soft_bounds[node, 1]
    if not low < cell < high:
        return np.nan
    return 0.5 + 0.5 * (threshold - cell) / (threshold - low if cell <= threshold else high - threshold)


@kernel
def _pack(tree: Tree, steps: np.ndarray) -> None:
    tests = tree.tests
    for node in range(len(steps)):
        step = steps[node]
        step.column, step.first_child = -1, tree.first_child[node]
        if tree.n_children[node] and len(tree.soft_bounds) == 0:
            test = tree.first_test[node]
            first = tests.start[test]
            is_threshold = not tests.on_levels[test] and tests.start[test + 1] == first + 2
            if is_threshold and tests.branch[first] == 0 and tests.branch[first + 1] == 1:
                step.column, step.threshold = tests.column[test], tests.key[first]


@kernel
def _walk(tree: Tree, steps: np.ndarray, cells: Cells, first_row: int, lanes: np.ndarray, stops: np.ndarray) -> None:
    going, held = lanes[0], lanes[1]
    n_going, n_started = 0, 0
    while steps[0].first_child and (n_going or n_started < len(stops)):
        fresh = window(going, n_going, min(len(going) - n_going, len(stops) - n_started))
        for lane in range(len(fresh)):
            fresh[lane] = n_started + lane
        n_going, n_started = n_going + len(fresh), n_started + len(fresh)
        n_going, n_held = _pass_thresholds(steps, cells, first_row, going[:n_going], held, stops)
        for lane in range(n_held):
            index = held[lane]
            node, row = stops[index], first_row + index
            branch = way_for(tree, node, cells, row) if np.isnan(_soft_share(tree, node, cells, row)) else STAY
            if branch >= 0:
                stops[index] = steps[node].first_child + branch
                going[n_going] = index
                n_going += steps[stops[index]].first_child != 0


@subroutine
def _pass_thresholds(
    steps: np.ndarray, cells: Cells, first_row: int, going: np.ndarray, held: np.ndarray, stops: np.ndarray
) -> tuple[int, int]:
    """Take each row one step, or hold it if that needs more than a comparison. Returns how many go on, and are held."""
    n_going, n_held = 0, 0
    for lane in range(len(going)):
        index = going[lane]
        step = steps[stops[index]]
        cell = cell_at(cells, first_row + index, step.column) if step.column >= 0 else np.nan
        if np.isnan(cell):
            held[np.uint64(n_held)] = index
            n_held += 1
        else:
            stops[index] = child = np.uint32(step.first_child + (cell > step.threshold))
            going[np.uint64(n_going)] = index
            n_going += steps[child].first_child != 0
    return n_going, n_held


@kernel
def _mix(
    tree: Tree, cells: Cells, rows: np.ndarray, pending: _Pending, main_ends: np.ndarray, values: np.ndarray
) -> None:
    for index in range(len(rows)):
        pending.node[0], pending.share[0] = main_ends[index], 1.0
        height, main_share = 1, 0.0
        while height:
            height -= 1
            node, share = pending.node[height], pending.share[height]
            first, n_children = tree.first_child[node], tree.n_children[node]
            branch = way_for(tree, node, cells, rows[index]) if n_children else STAY
            if branch == STAY:
                for output in range(values.shape[1]):
                    values[index, output] += share * tree.value[node, output]
                if share >= main_share:
                    main_ends[index], main_share = node, share
                continue
            soft = _soft_share(tree, node, cells, rows[index])
            if branch != SHARE and np.isnan(soft):
                pending.node[height] = first + branch
                height += 1
                continue
            total = 0.0
            for child in range(first, first + n_children):
                total += tree.weight[child]
            for child in range(first, first + n_children):
                part = tree.weight[child] / total if branch == SHARE else soft if child == first else 1 - soft
                if part > 0:
                    pending.node[height], pending.share[height] = child, share * part
                    height += 1
