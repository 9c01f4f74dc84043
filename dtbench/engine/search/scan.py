"""Finds the best threshold along sorted lists."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at
from dtbench.engine.cases import Cases
from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, SortedColumn, impurity, scan
from dtbench.engine.frontier import Frontier, cases_of
from dtbench.engine.proposals import PROPOSAL, Proposals, set_cut
from dtbench.engine.search.lists import Lists, lists_between
from dtbench.engine.search.sorting import case_in, count_known, rank_in
from dtbench.engine.specs import BranchMinima, Needs, SplitSpec, least_side, tie_margin
from dtbench.engine.tally import SQUARED, SUMS, USUAL_WIDTH, WEIGHT, clear, number_classes
from dtbench.model.tree import MEAN
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, kernel

_WHOLE, _KNOWN = 0, 1  # the rows of ScanSpace.tallies


class ScanSpace(NamedTuple):
    """Scratch for scan_node."""

    slot_of: np.ndarray  # uint32 per class
    slot: np.ndarray  # uint32 per case, as in SortedColumn
    amount: np.ndarray  # float64 per case, likewise
    tallies: np.ndarray  # float64 (2, widest tally): the whole node, and the cases that have a column's value
    scratch: np.ndarray  # as in SortedColumn


def scan_space(n_cases: int, n_sums: int) -> ScanSpace:
    """For nodes of up to this many cases."""
    slots = np.empty(n_sums + n_cases, np.uint32)
    tallies = np.empty((4, SUMS + n_sums))
    return ScanSpace(slots[:n_sums], slots[n_sums:], np.empty(n_cases), tallies[:2], tallies[2:])


def scan_lists(cells: Cells, lists: Lists, frontier: Frontier, spec: SplitSpec) -> Proposals:
    """The proposals of the lists' columns at every node."""
    n_cases = len(frontier.cases.row)
    best = np.empty((frontier.n_nodes, len(lists.columns)), PROPOSAL)
    _scan(cells, lists, frontier, spec, spec.logs_for(n_cases), scan_space(n_cases, frontier.stats.shape[1]), best)
    return Proposals(best)


@kernel
def _scan(
    cells: Cells,
    lists: Lists,
    frontier: Frontier,
    spec: SplitSpec,
    logs: np.ndarray,
    space: ScanSpace,
    best: np.ndarray,
) -> None:
    """Fill in `best`, a node at a time."""
    for node in range(len(frontier.node)):
        own = lists_between(lists, frontier.start[node], frontier.start[node + 1])
        scan_node(cells, own, cases_of(frontier, node), frontier.stats[node], spec, logs, space, best[node])


@inline
def scan_node(
    cells: Cells,
    lists: Lists,
    cases: Cases,
    stats: np.ndarray,
    spec: SplitSpec,
    logs: np.ndarray,
    space: ScanSpace,
    best: np.ndarray,
    to_beat: float = NO_SPLIT,
) -> float:
    """Fill in one node's proposals from its own lists. With Needs.BEST_COLUMN, only those that beat all before them.

    Returns what a later column would have to beat.
    """
    size = len(cases.row)
    width = _label_cases(spec.n_classes, cases, stats, space)
    whole = space.tallies[_WHOLE, :width]
    margin = tie_margin(spec, whole[WEIGHT], stats)
    perfect = impurity(spec.criterion, whole, logs)
    needs_each = spec.needs != Needs.BEST_COLUMN
    for index in range(len(lists.columns)):
        proposal = best[index]
        proposal.gain = NO_SPLIT
        proposal.column = lists.columns[index]
        if to_beat > perfect and not needs_each:
            continue
        entries = window(lists.entries, index * size, size)
        n_known = count_known(entries)
        if n_known < 2 or rank_in(entries[0]) == rank_in(entries[n_known - 1]):
            continue
        if n_known < size:
            _tally_known(entries[n_known:], cases, spec.n_classes, width, space)
        known = window(space.tallies[_KNOWN if n_known < size else _WHOLE], 0, width)
        first_cut, last_cut = _allowed_cuts(spec.minima, window(entries, 0, n_known), cases.weight, known[WEIGHT])
        if first_cut > last_cut:
            continue
        in_reach = window(entries, 0, last_cut + 2)
        if needs_each:
            proposal.n_cuts = _count_steps(in_reach[first_cut:])
            to_beat = math.log2(max(proposal.n_cuts, 1)) if spec.needs == Needs.PAYING_COLUMNS else NO_SPLIT

        ordered = SortedColumn(
            in_reach, first_cut, cases.weight, space.slot, space.amount, spec.n_classes, known, margin, space.scratch
        )
        cut = scan(spec.criterion, ordered, logs, to_beat)
        if cut.after == NO_CUT:
            continue

        column = lists.columns[index]
        low = _value_of(cells, cases, entries[cut.after], column)
        high = _value_of(cells, cases, entries[cut.after + 1], column)
        set_cut(proposal, low, high, cut.left, known[WEIGHT])
        proposal.gain = cut.gain
        to_beat = cut.gain + margin
        if needs_each:
            least = _value_of(cells, cases, entries[0], column)
            proposal.spread = _value_of(cells, cases, entries[n_known - 1], column) - least
    return to_beat


@inline
def _value_of(cells: Cells, cases: Cases, entry: int, column: int) -> float:
    """The cell that an entry of a sorted list stands for."""
    return cell_at(cells, cases.row[case_in(entry)], column)


@inline
def _label_cases(n_classes: int, cases: Cases, stats: np.ndarray, space: ScanSpace) -> int:
    """Fill in each case's slot and amount, and the whole node's tally. Returns that tally's length."""
    if not n_classes:
        _label_numbers(cases, stats[MEAN], space)
        return USUAL_WIDTH
    whole = space.tallies[_WHOLE, : SUMS + number_classes(stats, space.slot_of)]
    clear(whole)
    first_label = 0.0
    for label in range(n_classes - 1, -1, -1):
        if stats[label] > 0:
            whole[SUMS + space.slot_of[label]] = stats[label]
            whole[WEIGHT] += stats[label]
            first_label = label
    for case in range(len(cases.row)):
        space.slot[case] = SUMS + space.slot_of[np.uint32(cases.target[case])]
    for case in range(len(cases.row)):  # apart, so that this loop is vectorised
        weight = cases.weight[case]
        space.amount[case] = weight if cases.target[case] == first_label else 0.0
    return len(whole)


@inline
def _label_numbers(cases: Cases, mean: float, space: ScanSpace) -> None:
    """As _label_cases, for a numeric target: an amount is the weighted distance from the mean."""
    total = 0.0
    summed = 0.0
    squares = 0.0
    for case in range(len(cases.row)):
        weight = cases.weight[case]
        distance = cases.target[case] - mean
        amount = weight * distance
        space.amount[case] = amount
        total += weight
        summed += amount
        squares += amount * distance
    space.tallies[_WHOLE, WEIGHT] = total
    space.tallies[_WHOLE, SUMS] = summed
    space.tallies[_WHOLE, SQUARED] = squares


@inline
def _tally_known(missing: np.ndarray, cases: Cases, n_classes: int, width: int, space: ScanSpace) -> None:
    """Fill in the known cases' tally: the whole node's, less these entries."""
    known = space.tallies[_KNOWN]
    for slot in range(width):
        known[slot] = space.tallies[_WHOLE, slot]
    for index in range(len(missing)):
        case = case_in(missing[index])
        known[WEIGHT] -= cases.weight[case]
        if n_classes:
            known[space.slot[case]] -= cases.weight[case]
        else:
            known[SUMS] -= space.amount[case]


@inline
def _allowed_cuts(minima: BranchMinima, entries: np.ndarray, weight: np.ndarray, known: float) -> tuple[int, int]:
    """The first and last of the known entries that a cut may follow."""
    least = least_side(minima, known)
    if least <= 0 and minima.rows <= 1:
        return 0, len(entries) - 2
    least_rows = max(minima.rows, 1)
    n_left = 0
    left = 0.0
    while n_left < len(entries) and (n_left < least_rows or left < least):
        left += weight[case_in(entries[n_left])]
        n_left += 1
    n_right = 0
    right = 0.0
    while n_right < len(entries) and (n_right < least_rows or right < least):
        n_right += 1
        right += weight[case_in(entries[len(entries) - n_right])]
    return n_left - 1, len(entries) - n_right - 1


@inline
def _count_steps(entries: np.ndarray) -> int:
    """How often the value changes along these entries."""
    n_steps = 0
    for index in range(len(entries) - 1):
        n_steps += rank_in(entries[index]) != rank_in(entries[index + 1])
    return n_steps
