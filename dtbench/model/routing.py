"""Which branch a row takes at a node. Growing, pruning and predicting all ask here.

`tree` is a Skeleton, or the Splits of a level where a function says so.
"""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cell_in_turn
from dtbench.model.tree import SHARE, STAY, UNANSWERED, Skeleton, Tests
from dtbench.runtime.intrinsics import SMALL_TABLE, choose, small_table, window
from dtbench.runtime.jit import inline

_LEVELS_PER_ROW = 8  # a table of up to so many levels for each row is quicker to fill than to search without


class Pending(NamedTuple):
    """A stack of the nodes that one row has yet to visit, with its share at each."""

    node: np.ndarray  # int64
    share: np.ndarray  # float64


def pending_for(n_nodes: int) -> Pending:
    """Room for one row in a tree of this size."""
    return Pending(np.empty(n_nodes, np.int64), np.empty(n_nodes))


@inline
def answer(tests: Tests, test: int, cell: float) -> int:
    """The branch that a test gives an encoded cell, or UNANSWERED."""
    if np.isnan(cell):
        return UNANSWERED
    position = tests.start[test]
    remaining = tests.start[test + 1] - position
    if tests.on_levels[test] and 0 <= cell < remaining and tests.key[position + int(cell)] == cell:
        return tests.branch[position + int(cell)]  # every level up to this one is listed, as is usual
    while remaining > 1:
        half = remaining >> 1
        position += half * (tests.key[position + half - 1] < cell)
        remaining -= half
    if tests.on_levels[test] and tests.key[position] != cell:
        return UNANSWERED
    return tests.branch[position]


@inline
def branch_for(tree: Any, node: int, cells: Cells, row: int) -> int:
    """The branch that a training row takes at an inner node of a Skeleton or of Splits; or STAY or SHARE."""
    for test in range(tree.first_test[node], tree.first_test[node] + tree.n_tests[node]):
        branch = answer(tree.tests, test, cell_at(cells, row, tree.tests.column[test]))
        if branch != UNANSWERED:
            return branch
    return tree.fallback[node]


@inline
def route_rows(tree: Any, node: int, cells: Cells, rows: np.ndarray, branches: np.ndarray) -> None:
    """Fill in branch_for of each training row, at a node that has a plain threshold or tests levels."""
    tests = tree.tests
    test = tree.first_test[node]
    column = tests.column[test]
    first = tests.start[test]
    n_keys = tests.start[test + 1] - first
    if not tests.on_levels[test]:
        threshold = tests.key[first]
        for case in range(len(rows)):
            cell = cell_in_turn(cells, rows, case, column)
            branches[case] = choose(np.isnan(cell), UNANSWERED, cell > threshold)
    elif tests.key[first + n_keys - 1] < max(n_keys, min(SMALL_TABLE, _LEVELS_PER_ROW * len(rows))):
        n_levels = np.int64(tests.key[first + n_keys - 1]) + 1
        by_level = window(tests.branch, first, n_keys)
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
    if not all_routed(branches):
        for case in range(len(rows)):
            if branches[case] == UNANSWERED:
                branches[case] = branch_for(tree, node, cells, rows[case])


@inline
def all_routed(branches: np.ndarray) -> bool:
    """Whether none is negative."""
    signs = 0
    for case in range(len(branches)):
        signs |= branches[case]
    return signs >= 0


@inline
def way_for(tree: Skeleton, node: int, cells: Cells, row: int) -> int:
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
def soft_share(tree: Skeleton, node: int, cells: Cells, row: int) -> float:
    """The first branch's share of a row that lies within the node's soft bounds; otherwise NaN."""
    if len(tree.soft_bounds) == 0:
        return np.nan
    test = tree.first_test[node]
    cell = cell_at(cells, row, tree.tests.column[test])
    threshold = tree.tests.key[tree.tests.start[test]]
    low = tree.soft_bounds[node, 0]
    high = tree.soft_bounds[node, 1]
    if not low < cell < high:
        return np.nan
    reach = threshold - low if cell <= threshold else high - threshold
    return 0.5 + 0.5 * (threshold - cell) / reach


@inline
def descend(tree: Skeleton, node: int, share: float, cells: Cells, row: int, pending: Pending, height: int) -> int:
    """Push the children to which this share of a row goes on. Returns the new height: the same, if it ends here."""
    n_children = tree.n_children[node]
    branch = way_for(tree, node, cells, row) if n_children else STAY
    if branch == STAY:
        return height
    first = tree.first_child[node]
    soft = soft_share(tree, node, cells, row)
    if branch != SHARE and np.isnan(soft):
        pending.node[height] = first + branch
        pending.share[height] = share
        return height + 1
    total = 0.0
    for child in range(first, first + n_children):
        total += tree.weight[child]
    for child in range(first, first + n_children):
        soft_part = soft if child == first else 1 - soft
        part = tree.weight[child] / total if branch == SHARE else soft_part
        if part > 0:
            pending.node[height] = child
            pending.share[height] = share * part
            height += 1
    return height
