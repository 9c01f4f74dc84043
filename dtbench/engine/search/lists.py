"""Sorted lists: each node's cases in the order of each column, sorted once and then divided among the children."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_in_turn
from dtbench.engine.frontier import NO_SUCCESSOR, Frontier, Moves, cases_of
from dtbench.engine.search.sorting import RANK_BITS, SortSpace, case_in, sort_space, sort_values
from dtbench.model.tree import SHARE
from dtbench.runtime.intrinsics import choose
from dtbench.runtime.jit import inline, kernel, view

CLOSED = -1  # in place of where a child's lists start


class Lists(NamedTuple):
    """The sorted lists of some columns at every node of a frontier."""

    columns: np.ndarray  # int32: positions in the cells
    entries: np.ndarray  # int64: node by node, then column by column; a last one takes what goes to closed children


@view
def list_of(lists: Lists, start: np.ndarray, node: int, index: int) -> np.ndarray:
    """The entries of lists.columns[index] at a node. `start` is the frontier's."""
    size = start[node + 1] - start[node]
    first = start[node] * len(lists.columns) + index * size
    return lists.entries[first : first + size]


@inline
def lists_between(lists: Lists, start: int, stop: int) -> Lists:
    """The lists of the node whose cases are start:stop."""
    return Lists(lists.columns, lists.entries[start * len(lists.columns) : stop * len(lists.columns)])


def sort_lists(cells: Cells, columns: np.ndarray, frontier: Frontier) -> Lists:
    """The frontier's lists, from the cells."""
    lists = _unfilled(columns, frontier)
    _sort(cells, frontier, sort_space(frontier.largest_size), lists)
    return lists


def divide_lists(lists: Lists, moves: Moves, frontier: Frontier) -> Lists:
    """The frontier's lists, from those of its parents."""
    divided = _unfilled(lists.columns, frontier)
    cursors = np.empty(len(moves.successor), np.int64)
    open_branches = np.empty_like(cursors)
    _divide(lists, moves, frontier.start, cursors, open_branches, divided)
    return divided


def _unfilled(columns: np.ndarray, frontier: Frontier) -> Lists:
    return Lists(columns, np.empty(len(frontier.cases.row) * len(columns) + 1, np.int64))


@kernel
def _sort(cells: Cells, frontier: Frontier, space: SortSpace, lists: Lists) -> None:
    """Fill in every list. The space must hold the largest node."""
    for node in range(len(frontier.node)):
        rows = cases_of(frontier, node).row
        for index in range(len(lists.columns)):
            sort_column(cells, rows, lists.columns[index], space, list_of(lists, frontier.start, node, index))


@inline
def sort_column(cells: Cells, rows: np.ndarray, column: int, space: SortSpace, entries: np.ndarray) -> None:
    """Fill `entries` with the order of these rows in one column."""
    for case in range(len(rows)):
        space.values[case] = cell_in_turn(cells, rows, case, column)
    sort_values(space, entries)


@kernel
def _divide(
    lists: Lists, moves: Moves, start: np.ndarray, cursors: np.ndarray, open_branches: np.ndarray, divided: Lists
) -> None:
    """Fill in the lists of the new frontier, whose `start` is given. The two other arrays are scratch, per branch."""
    for node in range(len(moves.start) - 1):
        first = moves.first_child[node]
        stop = moves.first_child[node + 1]
        successors = moves.successor[first:stop]
        n_open = 0
        for branch in range(len(successors)):
            cursors[branch] = CLOSED
            if successors[branch] != NO_SUCCESSOR:
                cursors[branch] = start[successors[branch]] * len(lists.columns)
                open_branches[n_open] = branch
                n_open += 1
        if n_open == 0:
            continue
        branches = moves.branch[moves.start[node] : moves.start[node + 1]]
        positions = moves.position[moves.start[node] : moves.start[node + 1]]
        # A child's lists lie end to end, so its cursor runs on from each column into the next.
        entries = lists_between(lists, moves.start[node], moves.start[node + 1]).entries
        if len(successors) == 2 and moves.n_unrouted[node] == 0:
            divide_in_two(entries, branches, positions, cursors[0], cursors[1], divided.entries)
        else:
            n_routed = moves.n_routed[first:stop]
            opened = open_branches[:n_open]
            _divide_any(entries, branches, positions, successors, opened, n_routed, cursors, divided.entries)


@inline
def divide_in_two(
    entries: np.ndarray, branches: np.ndarray, positions: np.ndarray, left: int, right: int, divided: np.ndarray
) -> None:
    """The children's lists start at `left` and `right`, unless CLOSED. Free of jumps, which could not be foreseen."""
    if left != CLOSED and right != CLOSED:
        for index in range(len(entries)):
            case = case_in(entries[index])
            goes_right = np.int64(branches[case])
            divided[np.uint64(choose(goes_right, right, left + index))] = entries[index] & RANK_BITS | positions[case]
            left -= int(goes_right)
            right += int(goes_right)
        return
    # The last entry of the open child may be followed by others, which must not spill into its neighbour's lists.
    place = max(left, right)
    closed_branch = left != CLOSED
    stop = len(entries)
    while branches[case_in(entries[stop - 1])] == closed_branch:
        stop -= 1
    for index in range(stop):
        case = case_in(entries[index])
        divided[np.uint64(place)] = entries[index] & RANK_BITS | positions[case]
        place += branches[case] ^ closed_branch


@inline
def _divide_any(
    entries: np.ndarray,
    branches: np.ndarray,
    positions: np.ndarray,
    successors: np.ndarray,
    open_branches: np.ndarray,
    n_routed: np.ndarray,
    cursors: np.ndarray,
    divided: np.ndarray,
) -> None:
    """For any number of branches, and for cases that stay or are shared."""
    spare = len(divided) - 1
    for index in range(len(entries)):
        case = case_in(entries[index])
        moved = entries[index] & RANK_BITS | positions[case]
        branch = branches[case]
        if branch >= 0:
            divided[np.uint64(cursors[branch] if successors[branch] >= 0 else spare)] = moved
            cursors[branch] += 1
        elif branch == SHARE:
            for each in open_branches:
                divided[np.uint64(cursors[each])] = moved + n_routed[each]
                cursors[each] += 1
