"""Sorted lists that leave out the zeros, for tables that hold little else.

A node's lists lie end to end as usual, but differ in length. An entry's rank says which column and value it is.
To be scanned, a list is expanded into a full one, in which a few stand-in cases carry the weight of all the zeros.
Indices are cast to unsigned in the inner loops, which spares Numba's test for a negative index.
"""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cells_of
from dtbench.engine.cases import Cases, cases_between
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier, cases_of
from dtbench.engine.search.lists import Lists
from dtbench.engine.search.scan import ScanSpace, scan_node
from dtbench.engine.search.sorting import RANK_SHIFT, SortSpace, case_in, rank_in, sort_space, sort_values
from dtbench.engine.specs import SplitSpec
from dtbench.model.tree import MEAN
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, kernel

_CHUNK = 128  # rows read together, which suits a matrix in either order
_CELL = np.dtype([("case", np.uint32), ("column", np.uint32), ("value", np.float64)])
_ZERO = 0  # the rank of every column's zeros
_SPARE_ROOM = 1.2  # times the number of nonzeros that is expected


class Nonzeros(NamedTuple):
    """What the ranks stand for, and scratch space for one expanded list."""

    column: np.ndarray  # int32 per rank
    value: np.ndarray  # float64 per rank
    as_cells: Cells  # the values, as one column with a row for each rank
    first: np.ndarray  # int64: where each list of the node last scanned starts, and where the last one ends
    expanded: Lists  # one column at one node, with stand-ins for its zeros
    cases: Cases  # of the expanded list
    stats: np.ndarray  # of the expanded list: the node's, about a mean of 0
    zeros: np.ndarray  # float64 per class: the weight of the expanded list's zeros


def list_nonzeros(
    cells: Cells, n_columns: int, roots: Frontier, per_row: float
) -> tuple[Nonzeros, np.ndarray, np.ndarray]:
    """Sort the nonzeros of each root. Returns their Nonzeros, the entries, and where each node's entries start.

    `per_row` is a guess at how many nonzeros a row has.
    """
    start = np.zeros(roots.n_nodes + 1, np.int64)
    room = int(_SPARE_ROOM * max(per_row, 1.0) * len(roots.cases.row)) + _CHUNK
    found = np.empty(room, _CELL)
    while not _gather(cells, n_columns, roots, start, found):
        found = np.empty(2 * len(found), _CELL)
    size = start[-1]
    largest = roots.largest_size
    n_sums = roots.stats.shape[1]
    value = np.zeros(size + 1)
    entries = np.empty(size, np.int64)
    nonzeros = Nonzeros(
        column=np.empty(size + 1, np.int32),
        value=value,
        as_cells=cells_of(value[:, None]),
        first=np.empty(n_columns + 1, np.int64),
        expanded=Lists(columns=np.zeros(1, np.int32), entries=np.empty(largest, np.int64)),
        cases=Cases(row=np.empty(largest, np.uint32), target=np.empty(largest), weight=np.empty(largest)),
        stats=np.empty(n_sums),
        zeros=np.empty(n_sums),
    )
    _sort(found, start, np.empty(size, _CELL), sort_space(largest), nonzeros, entries)
    return nonzeros, entries, start


@kernel
def _gather(cells: Cells, n_columns: int, roots: Frontier, start: np.ndarray, found: np.ndarray) -> bool:
    """Fill `found` with the nonzero cells, and `start` with where each node's begin. Returns whether they fit."""
    n_found = 0
    for node in range(len(roots.node)):
        rows = cases_of(roots, node).row
        for first in range(0, len(rows), _CHUNK):
            chunk = window(rows, first, min(_CHUNK, len(rows) - first))
            for column in range(n_columns):
                if n_found + _CHUNK > len(found):
                    return False
                for index in range(len(chunk)):
                    cell = found[np.uint64(n_found)]
                    value = cell_at(cells, chunk[index], column)
                    cell.case = first + index
                    cell.column = column
                    cell.value = value
                    n_found += value != 0  # a zero is written too, and then overwritten, to avoid a branch
        start[node + 1] = n_found
    return True


@kernel
def _sort(
    found: np.ndarray, start: np.ndarray, grouped: np.ndarray, space: SortSpace, nonzeros: Nonzeros, entries: np.ndarray
) -> None:
    """Fill in the entries, and each rank's column and value, from the cells that _gather found.

    A counting sort first puts a node's cells into `grouped`, column by column. Then each column is sorted by value.
    """
    place = nonzeros.first
    for node in range(len(start) - 1):
        for column in range(len(place)):
            place[column] = 0
        for index in range(start[node], start[node + 1]):
            place[found[index].column + 1] += 1
        first = start[node]
        place[0] = first
        for column in range(1, len(place)):
            place[column] += place[column - 1]
        for index in range(start[node], start[node + 1]):
            grouped[place[found[index].column]] = found[index]
            place[found[index].column] += 1

        for column in range(len(place) - 1):
            own = grouped[first : place[column]]
            order = entries[first : place[column]]
            for index in range(len(own)):
                space.values[index] = own[index].value
            if len(own):
                sort_values(space, order)
            for index in range(len(own)):
                cell = own[case_in(order[index])]
                rank = _ZERO + 1 + first + rank_in(order[index])
                order[index] = rank << RANK_SHIFT | cell.case
                nonzeros.column[rank] = column
                nonzeros.value[rank] = cell.value
            first = place[column]


@inline
def scan_nonzeros(
    nonzeros: Nonzeros,
    entries: np.ndarray,
    cases: Cases,
    stats: np.ndarray,
    spec: SplitSpec,
    logs: np.ndarray,
    space: ScanSpace,
    best: np.ndarray,
) -> int:
    """Fill in a proposal for each column that has entries at this node, in turn. Returns how many do."""
    mean = 0.0 if spec.n_classes else stats[MEAN]
    weight = 0.0
    summed = 0.0  # the weighted distances from the mean
    for slot in range(len(stats)):
        nonzeros.stats[slot] = stats[slot]
    if not spec.n_classes:  # distances from the mean lose no digits when they are subtracted
        nonzeros.stats[MEAN] = 0.0
        for case in range(len(cases.row)):
            weight += cases.weight[case]
            summed += cases.weight[case] * (cases.target[case] - mean)
    n_lists = 0
    stop = 0
    to_beat = NO_SPLIT
    while stop < len(entries):
        first = stop
        column = _column_in(nonzeros, entries[stop])
        while stop < len(entries) and _column_in(nonzeros, entries[np.uint64(stop)]) == column:
            stop += 1
        size = _expand_list(nonzeros, window(entries, first, stop - first), cases, spec, mean, weight, summed)
        listed = cases_between(nonzeros.cases, 0, size)
        own = window(best, n_lists, 1)
        to_beat = scan_node(
            nonzeros.as_cells, nonzeros.expanded, listed, nonzeros.stats, spec, logs, space, own, to_beat
        )
        nonzeros.first[n_lists] = first
        nonzeros.first[n_lists + 1] = stop
        n_lists += 1
    return n_lists


@inline
def _column_in(nonzeros: Nonzeros, entry: int) -> int:
    """The column that an entry belongs to."""
    return nonzeros.column[np.uint64(rank_in(entry))]


@inline
def _expand_list(
    nonzeros: Nonzeros, entries: np.ndarray, cases: Cases, spec: SplitSpec, mean: float, weight: float, summed: float
) -> int:
    """Fill in the expanded list and its cases from one column's entries. Returns its length.

    Between the negative and the positive entries, one case stands in for each class's zeros, or in regression for all
    of them. `weight` and `summed` are the node's weight and its weighted distances from `mean`; only regression uses
    them.
    """
    zeros = nonzeros.zeros
    n_negative = 0
    n_zeros = len(cases.row) - len(entries)
    for label in range(spec.n_classes):
        zeros[label] = nonzeros.stats[label]
    for index in range(len(entries)):
        case = case_in(entries[index])
        n_negative += nonzeros.value[np.uint64(rank_in(entries[index]))] < 0
        if spec.n_classes:
            zeros[np.uint32(cases.target[case])] -= cases.weight[case]
        else:
            weight -= cases.weight[case]
            summed -= cases.weight[case] * (cases.target[case] - mean)
    place = n_negative
    if n_zeros and not spec.n_classes:
        place = _put(nonzeros, place, _ZERO, summed / weight, weight)
    for label in range(spec.n_classes):
        if zeros[label] > 0:
            place = _put(nonzeros, place, _ZERO, label, zeros[label])
    while place - n_negative < min(n_zeros, spec.minima.rows):  # a scan counts rows by entries
        place = _put(nonzeros, place, _ZERO, nonzeros.cases.target[place - 1], 0.0)
    n_stand_ins = place - n_negative
    for index in range(len(entries)):
        case = case_in(entries[index])
        place = index + n_stand_ins * (index >= n_negative)
        _put(nonzeros, place, rank_in(entries[index]), cases.target[case] - mean, cases.weight[case])
    return len(entries) + n_stand_ins


@inline
def _put(nonzeros: Nonzeros, place: int, rank: int, target: float, weight: float) -> int:
    """Write one case of the expanded list. Its row is its rank, as as_cells expects. Returns the next place."""
    index = np.uint64(place)
    cases = nonzeros.cases
    nonzeros.expanded.entries[index] = rank << RANK_SHIFT | place
    cases.row[index] = rank
    cases.target[index] = target
    cases.weight[index] = weight
    return place + 1


@inline
def route_nonzeros(
    nonzeros: Nonzeros, entries: np.ndarray, winner: int, threshold: float, branches: np.ndarray
) -> tuple[int, int]:
    """Fill in each case's branch, by the column of the last scan's proposal `winner`.

    Returns that column, and how many of the node's entries go right.
    """
    own = entries[nonzeros.first[winner] : nonzeros.first[winner + 1]]
    n_right = 0
    for case in range(len(branches)):
        branches[case] = threshold < 0  # where a zero goes
    for index in range(len(own)):
        branches[case_in(own[index])] = nonzeros.value[np.uint64(rank_in(own[index]))] > threshold
    for index in range(len(entries)):
        n_right += branches[case_in(entries[index])]
    return _column_in(nonzeros, own[0]), n_right
