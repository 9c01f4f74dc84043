"""Finds the best threshold along sorted lists."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at
from dtbench.intrinsics import window
from dtbench.jit import inline, kernel
from dtbench.search.criteria import (
    NO_SPLIT,
    SUMS,
    USUAL_WIDTH,
    WEIGHT,
    Criterion,
    Rules,
    clear,
    impurity,
    information,
    least_side,
    split_gain,
    xlogx,
)
from dtbench.search.frontier import Cases, Frontier, cases_of, gain_scale, number_classes
from dtbench.search.lists import Lists, lists_between
from dtbench.search.proposals import Proposals, blank, set_cut
from dtbench.search.sorting import case_in, count_known, rank_in
from dtbench.tree.tree import MEAN

_LN2 = math.log(2)


class ScanSpace(NamedTuple):
    slot_of: np.ndarray  # uint32 per class
    slot: np.ndarray  # uint32 per case: where in a tally it counts
    amount: np.ndarray  # float64 per case: what it adds to a tally's first sum
    tallies: np.ndarray  # float64 (4, widest tally): the node, its known cases, and two for a scan


class _Line(NamedTuple):
    """One column at one node. A cut may follow the entries first_cut, first_cut + 1, ... up to the last but one."""

    entries: np.ndarray
    first_cut: int
    weight: np.ndarray
    known: np.ndarray
    margin: float  # by how much a later cut must be better


def scan_space(n_cases: int, n_sums: int) -> ScanSpace:
    slots = np.empty(n_sums + n_cases, np.uint32)
    return ScanSpace(slots[:n_sums], slots[n_sums:], np.empty(n_cases), np.empty((4, SUMS + n_sums)))


def scan_lists(cells: Cells, lists: Lists, frontier: Frontier, rules: Rules, logs: np.ndarray) -> Proposals:
    best = blank(frontier.n_nodes, len(lists.columns))
    _scan(cells, lists, frontier, rules, logs, scan_space(len(frontier.cases.row), frontier.stats.shape[1]), best)
    return Proposals(best)


@kernel
def _scan(
    cells: Cells, lists: Lists, frontier: Frontier, rules: Rules, logs: np.ndarray, space: ScanSpace, best: np.ndarray
) -> None:
    for node in range(len(frontier.node)):
        own = lists_between(lists, frontier.start[node], frontier.start[node + 1])
        scan_node(cells, own, cases_of(frontier, node), frontier.stats[node], rules, logs, space, best[node])


@inline
def scan_node(
    cells: Cells,
    lists: Lists,
    cases: Cases,
    stats: np.ndarray,
    rules: Rules,
    logs: np.ndarray,
    space: ScanSpace,
    best: np.ndarray,
    to_beat: float = NO_SPLIT,
) -> float:
    """Fill in one node's proposals. Without Rules.each_column, only those that beat all before them.

    Returns what a later column would have to beat.
    """
    width, size = _label_cases(rules, cases, stats, space), len(cases.row)
    whole = space.tallies[0, :width]
    margin = rules.tolerance * gain_scale(whole[WEIGHT], stats, rules.n_classes)
    perfect = impurity(rules, whole, logs)
    for index in range(len(lists.columns)):
        proposal = best[index]
        proposal.gain = NO_SPLIT
        if to_beat > perfect and not rules.each_column:
            continue
        entries = window(lists.entries, index * size, size)
        n_known = count_known(entries)
        if n_known < 2 or rank_in(entries[0]) == rank_in(entries[n_known - 1]):
            continue
        if n_known < size:
            _tally_known(entries[n_known:], cases, rules, width, space)
        known = window(space.tallies[np.int64(n_known < size)], 0, width)
        first_cut, last_cut = _allowed_cuts(rules, window(entries, 0, n_known), cases.weight, known[WEIGHT])
        if first_cut > last_cut:
            continue
        line = _Line(window(entries, 0, last_cut + 2), first_cut, cases.weight, known, margin)
        if rules.each_column:
            proposal.n_cuts = _count_steps(line.entries[first_cut:])
            to_beat = math.log2(max(proposal.n_cuts, 1)) if rules.cut_penalty else NO_SPLIT

        if len(known) == USUAL_WIDTH:
            gain, cut, left = _scan_one_sum(line, rules, logs, space, to_beat)
        elif rules.criterion == Criterion.ENTROPY:
            gain, cut, left = _scan_entropy(line, logs, space, to_beat)
        else:
            gain, cut, left = _scan_gini(line, rules, logs, space, to_beat)
        if cut < 0:
            continue

        column = lists.columns[index]
        proposal.gain, to_beat = gain, gain + margin
        low, high = cases.row[case_in(entries[cut])], cases.row[case_in(entries[cut + 1])]
        set_cut(proposal, cell_at(cells, low, column), cell_at(cells, high, column), left, known[WEIGHT])
        if rules.each_column:
            least, greatest = cases.row[case_in(entries[0])], cases.row[case_in(entries[n_known - 1])]
            proposal.spread = cell_at(cells, greatest, column) - cell_at(cells, least, column)
    return to_beat


@inline
def _label_cases(rules: Rules, cases: Cases, stats: np.ndarray, space: ScanSpace) -> int:
    """Fill in each case's slot and amount, and the node's tally. Returns that tally's length."""
    if not rules.n_classes:
        total, summed, squares, mean = 0.0, 0.0, 0.0, stats[MEAN]
        for case in range(len(cases.row)):
            distance = cases.target[case] - mean
            space.amount[case] = amount = cases.weight[case] * distance
            total, summed, squares = total + cases.weight[case], summed + amount, squares + amount * distance
        space.tallies[0, WEIGHT], space.tallies[0, SUMS], space.tallies[0, SUMS + 1] = total, summed, squares
        return USUAL_WIDTH
    whole, first_label = space.tallies[0, : SUMS + number_classes(stats, space.slot_of)], 0.0
    clear(whole)
    for label in range(rules.n_classes - 1, -1, -1):
        if stats[label] > 0:
            whole[SUMS + space.slot_of[label]], first_label = stats[label], label
            whole[WEIGHT] += stats[label]
    for case in range(len(cases.row)):
        space.slot[case] = SUMS + space.slot_of[np.uint32(cases.target[case])]
    for case in range(len(cases.row)):
        weight = cases.weight[case]
        space.amount[case] = weight if cases.target[case] == first_label else 0.0
    return len(whole)


@inline
def _tally_known(missing: np.ndarray, cases: Cases, rules: Rules, width: int, space: ScanSpace) -> None:
    known = space.tallies[1]
    for slot in range(width):
        known[slot] = space.tallies[0, slot]
    for index in range(len(missing)):
        case = case_in(missing[index])
        known[WEIGHT] -= cases.weight[case]
        if rules.n_classes:
            known[space.slot[case]] -= cases.weight[case]
        else:
            known[SUMS] -= space.amount[case]


@inline
def _allowed_cuts(rules: Rules, entries: np.ndarray, weight: np.ndarray, known_weight: float) -> tuple[int, int]:
    """The first and last entry that a cut may follow."""
    least = least_side(rules, known_weight)
    if least <= 0 and rules.min_rows <= 1:
        return 0, len(entries) - 2
    n_left, left = 0, 0.0
    while n_left < len(entries) and (n_left < max(rules.min_rows, 1) or left < least):
        left += weight[case_in(entries[n_left])]
        n_left += 1
    n_right, right = 0, 0.0
    while n_right < len(entries) and (n_right < max(rules.min_rows, 1) or right < least):
        n_right += 1
        right += weight[case_in(entries[len(entries) - n_right])]
    return n_left - 1, len(entries) - n_right - 1


@inline
def _count_steps(entries: np.ndarray) -> int:
    n_steps = 0
    for index in range(len(entries) - 1):
        n_steps += rank_in(entries[index]) != rank_in(entries[index + 1])
    return n_steps


@inline
def _is_cut(line: _Line, index: int) -> bool:
    return index >= line.first_cut and rank_in(line.entries[index]) != rank_in(line.entries[index + 1])


@inline
def _scan_one_sum(
    line: _Line, rules: Rules, logs: np.ndarray, space: ScanSpace, to_beat: float
) -> tuple[float, int, float]:
    """Two classes, or regression. Returns the gain, the entry before the cut (or -1), and the weight up to it.

    All three criteria are at most excess² / (left weight · right weight · divisor). Gini and squared error equal it;
    for entropy it is the chi-squared bound, which spares the logarithms at most cuts.
    """
    total, total_sum = line.known[WEIGHT], line.known[SUMS]
    is_entropy = rules.criterion == Criterion.ENTROPY
    divisor = total_sum * (total - total_sum) * _LN2 / total if is_entropy else total / 2 if rules.n_classes else total
    known_bits = information(line.known, logs) if is_entropy else 0.0
    best_gain, best_cut, best_left = NO_SPLIT, -1, 0.0
    left, left_sum, bar = 0.0, 0.0, to_beat * divisor
    for index in range(len(line.entries) - 1):
        case = case_in(line.entries[index])
        left += line.weight[case]
        left_sum += space.amount[case]
        excess, sides = left_sum * total - left * total_sum, left * (total - left)
        if excess * excess > bar * sides and _is_cut(line, index):
            if is_entropy:
                # While the class shares move little the gain is near half of chi-squared, which is a closer bound.
                room = total_sum * (total - total_sum) * min(left, total - left)
                if excess * excess * room < 2 * bar * sides * max(room - abs(excess) * total, 0.0):
                    continue
                gain = known_bits - xlogx(left, logs) - xlogx(total - left, logs)
                gain += xlogx(left_sum, logs) + xlogx(total_sum - left_sum, logs)
                gain += xlogx(left - left_sum, logs) + xlogx(total - total_sum - (left - left_sum), logs)
            else:
                gain = excess * excess / (sides * divisor)
            if gain > to_beat:
                best_gain, best_cut, best_left = gain, index, left
                to_beat = gain + line.margin
                bar = to_beat * divisor
    return best_gain, best_cut, best_left


@inline
def _scan_gini(
    line: _Line, rules: Rules, logs: np.ndarray, space: ScanSpace, to_beat: float
) -> tuple[float, int, float]:
    """Running sums give each cut's gain in constant time. They gather rounding, so a winner is scored afresh."""
    known, tally = line.known, space.tallies[2, : len(line.known)]
    clear(tally)
    total, known_squares = known[WEIGHT], 0.0
    for slot in range(SUMS, len(known)):
        known_squares += known[slot] * known[slot]
    best_gain, best_cut, best_left = NO_SPLIT, -1, 0.0
    left, squares, overlap = 0.0, 0.0, 0.0
    for index in range(len(line.entries) - 1):
        case = case_in(line.entries[index])
        weight, slot = line.weight[case], space.slot[case]
        left += weight
        squares += weight * (2 * tally[slot] + weight)
        overlap += weight * known[slot]
        tally[slot] += weight
        excess_squares = total * (total * squares - 2 * left * overlap) + left * left * known_squares
        if excess_squares > to_beat * total * left * (total - left) and _is_cut(line, index):
            tally[WEIGHT] = left
            gain = split_gain(rules, tally, known, 0.0, logs)
            if gain > to_beat:
                best_gain, best_cut, best_left, to_beat = gain, index, left, gain + line.margin
    return best_gain, best_cut, best_left


@inline
def _scan_entropy(line: _Line, logs: np.ndarray, space: ScanSpace, to_beat: float) -> tuple[float, int, float]:
    known, tally, terms = line.known, space.tallies[2, : len(line.known)], space.tallies[3]
    clear(tally)
    for slot in range(SUMS, len(known)):
        terms[slot] = xlogx(known[slot], logs)
    best_gain, best_cut, best_left = NO_SPLIT, -1, 0.0
    left, total = 0.0, known[WEIGHT]
    bits = xlogx(total, logs)
    for index in range(len(line.entries) - 1):
        case = case_in(line.entries[index])
        weight, slot = line.weight[case], space.slot[case]
        left += weight
        tally[slot] += weight
        term = xlogx(tally[slot], logs) + xlogx(known[slot] - tally[slot], logs)
        bits += term - terms[slot]
        terms[slot] = term
        if _is_cut(line, index):
            gain = bits - xlogx(left, logs) - xlogx(total - left, logs)
            if gain > to_beat:
                best_gain, best_cut, best_left, to_beat = gain, index, left, gain + line.margin
    return best_gain, best_cut, best_left
