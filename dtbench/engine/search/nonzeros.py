"""Sorted lists that leave out the zeros, for tables that hold little else.

A node's lists lie end to end as usual, but differ in length. An entry's rank says which column and value it is.
"""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cells_of
from dtbench.engine.cases import Cases, cases_between
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier, cases_of
from dtbench.engine.search.lists import Lists
from dtbench.engine.search.scan import ScanSpace, scan_node
from dtbench.engine.search.sorting import SortSpace, case_in, rank_in, sort_space, sort_values
from dtbench.engine.specs import SplitSpec
from dtbench.model.tree import MEAN
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, kernel

_CHUNK = 128  # rows read together, which suits a matrix in either order
_CELL = np.dtype([("case", np.uint32), ("column", np.uint32), ("value", np.float64)])
_ZERO = 0  # the rank of every column's zeros


class Nonzeros(NamedTuple):
    column: np.ndarray  # int32 per rank
    value: np.ndarray  # float64 per rank
    as_cells: Cells  # the values, as one column with a row for each rank
    first: np.ndarray  # int64: where each list of the node last scanned starts, and where the last one ends
    line: Lists  # one column at one node, with stand-ins for its zeros
    cases: Cases  # of the line
    stats: np.ndarray  # of the line: the node's, about a mean of 0
    zeros: np.ndarray  # float64 per class: the weight of the line's zeros


def list_nonzeros(
    cells: Cells, n_columns: int, roots: Frontier, per_row: float
) -> tuple[Nonzeros, np.ndarray, np.ndarray]:
    """Also returns the entries, and where each node's start. `per_row` is a guess at how many a row has."""
    start, room = np.zeros(roots.n_nodes + 1, np.int64), int(1.2 * max(per_row, 1.0) * len(roots.cases.row)) + _CHUNK
    while not _gather(cells, n_columns, roots, start, found := np.empty(room, _CELL)):
        room *= 2
    size, largest, n_sums = start[-1], roots.largest_size, roots.stats.shape[1]
    value, entries = np.zeros(size + 1), np.empty(size, np.int64)
    nonzeros = Nonzeros(
        np.empty(size + 1, np.int32),
        value,
        cells_of(value[:, None]),
        np.empty(n_columns + 1, np.int64),
        Lists(np.zeros(1, np.int32), np.empty(largest, np.int64)),
        Cases(np.empty(largest, np.uint32), np.empty(largest), np.empty(largest)),
        np.empty(n_sums),
        np.empty(n_sums),
    )
    _sort(found, start, np.empty(size, _CELL), sort_space(largest), nonzeros, entries)
    return nonzeros, entries, start


@kernel
def _gather(cells: Cells, n_columns: int, roots: Frontier, start: np.ndarray, found: np.ndarray) -> bool:
    """Returns whether there was room."""
    n_found = 0
    for node in range(len(roots.node)):
        rows = cases_of(roots, node).row
        for first in range(0, len(rows), _CHUNK):
            chunk = window(rows, first, min(_CHUNK, len(rows) - first))
            for column in range(n_columns):
                if n_found + _CHUNK > len(found):
                    return False
                for index in range(len(chunk)):
                    cell, value = found[np.uint64(n_found)], cell_at(cells, chunk[index], column)
                    cell.case, cell.column, cell.value = first + index, column, value
                    n_found += value != 0
        start[node + 1] = n_found
    return True


@kernel
def _sort(
    found: np.ndarray, start: np.ndarray, grouped: np.ndarray, space: SortSpace, nonzeros: Nonzeros, entries: np.ndarray
) -> None:
    place = nonzeros.first
    for node in range(len(start) - 1):
        for column in range(len(place)):
            place[column] = 0
        for index in range(start[node], start[node + 1]):
            place[found[index].column + 1] += 1
        place[0] = first = start[node]
        for column in range(1, len(place)):
            place[column] += place[column - 1]
        for index in range(start[node], start[node + 1]):
            grouped[place[found[index].column]] = found[index]
            place[found[index].column] += 1
        for column in range(len(place) - 1):
            own, order = grouped[first : place[column]], entries[first : place[column]]
            for index in range(len(own)):
                space.values[index] = own[index].value
            if len(own):
                sort_values(space, order)
            for index in range(len(own)):
                cell, rank = own[case_in(order[index])], _ZERO + 1 + first + rank_in(order[index])
                order[index], nonzeros.column[rank], nonzeros.value[rank] = rank << 32 | cell.case, column, cell.value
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
    mean, weight, summed = 0.0 if spec.n_classes else stats[MEAN], 0.0, 0.0
    for slot in range(len(stats)):
        nonzeros.stats[slot] = stats[slot]
    if not spec.n_classes:  # distances from the mean lose no digits when they are subtracted
        nonzeros.stats[MEAN] = 0.0
        for case in range(len(cases.row)):
            weight, summed = weight + cases.weight[case], summed + cases.weight[case] * (cases.target[case] - mean)
    n_lists, stop, to_beat = 0, 0, NO_SPLIT
    while stop < len(entries):
        first, column = stop, _column_in(nonzeros, entries[stop])
        while stop < len(entries) and _column_in(nonzeros, entries[np.uint64(stop)]) == column:
            stop += 1
        size = _lay_line(nonzeros, window(entries, first, stop - first), cases, spec, mean, weight, summed)
        line, on_line, own = nonzeros.line, cases_between(nonzeros.cases, 0, size), window(best, n_lists, 1)
        to_beat = scan_node(nonzeros.as_cells, line, on_line, nonzeros.stats, spec, logs, space, own, to_beat)
        nonzeros.first[n_lists], nonzeros.first[n_lists + 1] = first, stop
        n_lists += 1
    return n_lists


@inline
def _column_in(nonzeros: Nonzeros, entry: int) -> int:
    return nonzeros.column[np.uint64(rank_in(entry))]


@inline
def _lay_line(
    nonzeros: Nonzeros, entries: np.ndarray, cases: Cases, spec: SplitSpec, mean: float, weight: float, summed: float
) -> int:
    """Between the negative and the positive entries, one case stands in for each class's zeros. Returns the length."""
    zeros, n_negative, n_zeros = nonzeros.zeros, 0, len(cases.row) - len(entries)
    for label in range(spec.n_classes):
        zeros[label] = nonzeros.stats[label]
    for index in range(len(entries)):
        case = case_in(entries[index])
        n_negative += nonzeros.value[np.uint64(rank_in(entries[index]))] < 0
        if spec.n_classes:
            zeros[np.uint32(cases.target[case])] -= cases.weight[case]
        else:
            weight, summed = weight - cases.weight[case], summed - cases.weight[case] * (cases.target[case] - mean)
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
        case, place = case_in(entries[index]), index + n_stand_ins * (index >= n_negative)
        _put(nonzeros, place, rank_in(entries[index]), cases.target[case] - mean, cases.weight[case])
    return len(entries) + n_stand_ins


@inline
def _put(nonzeros: Nonzeros, place: int, rank: int, target: float, weight: float) -> int:
    index, cases = np.uint64(place), nonzeros.cases
    nonzeros.line.entries[index] = rank << 32 | place
    cases.row[index], cases.target[index], cases.weight[index] = rank, target, weight
    return place + 1


@inline
def route_nonzeros(
    nonzeros: Nonzeros, entries: np.ndarray, winner: int, threshold: float, branches: np.ndarray
) -> tuple[int, int]:
    """By the list of the last scan's proposal `winner`. Returns its column, and how many of all entries go right."""
    own, n_right = entries[nonzeros.first[winner] : nonzeros.first[winner + 1]], 0
    for case in range(len(branches)):
        branches[case] = threshold < 0
    for index in range(len(own)):
        branches[case_in(own[index])] = nonzeros.value[np.uint64(rank_in(own[index]))] > threshold
    for index in range(len(entries)):
        n_right += branches[case_in(entries[index])]
    return _column_in(nonzeros, own[0]), n_right
