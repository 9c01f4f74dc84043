"""Count tables: each node's cases tallied by code and class."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.intrinsics import window
from dtbench.jit import inline, kernel, subroutine, view
from dtbench.search.bins import Block, send_for_codes
from dtbench.search.criteria import ROWS, SUMS, USUAL_WIDTH, WEIGHT, Rules, add, clear
from dtbench.search.frontier import NO_MOVES, Cases, Frontier, Moves, cases_of, number_classes
from dtbench.tree.tree import MEAN

_SUBTRACT_FROM = 3  # cases per code that must be spared for the largest child to be its parent minus its siblings
_REGRESSION_WEIGHT = 2  # where the scratch counts keep a code's weight, after its two sums


class Tables(NamedTuple):
    """A table for each node and column of a block. Read one with table_of."""

    width: np.ndarray  # int64 per node: the length of its tallies
    n_present: np.ndarray  # int64 (nodes, columns): how many codes occur, missing aside
    first_code: np.ndarray  # int64 (nodes, columns)
    first_tally: np.ndarray  # int64 (nodes, columns)
    codes: np.ndarray  # int32
    tallies: np.ndarray  # float64
    stats: np.ndarray  # the frontier's, which say what classes the slots stand for


class CountTable(NamedTuple):
    """ROWS is counted only under Rules.min_rows, and is 0 otherwise."""

    codes: np.ndarray  # those that occur, ascending
    tallies: np.ndarray  # one for each, end to end
    known: np.ndarray  # their sum
    missing: np.ndarray


@inline
def table_of(tables: Tables, node: int, index: int) -> CountTable:
    width, n_present = tables.width[node], tables.n_present[node, index]
    first_code, first = tables.first_code[node, index], tables.first_tally[node, index]
    known, missing = window(tables.tallies, first, width), window(tables.tallies, first + width, width)
    tallies = window(tables.tallies, first + 2 * width, n_present * width)
    return CountTable(window(tables.codes, first_code, n_present), tallies, known, missing)


@inline
def of_usual_width(table: CountTable) -> CountTable:
    """The same table, with a width that the compiler knows."""
    return CountTable(table.codes, table.tallies, window(table.known, 0, USUAL_WIDTH), table.missing)


@view
def tally_of(table: CountTable, level: int) -> np.ndarray:
    """The tally of table.codes[level]."""
    return window(table.tallies, level * len(table.known), len(table.known))


class _Space(NamedTuple):
    counts: np.ndarray  # float64, zero between nodes: for every code of the block, the sums and then the rows
    present: np.ndarray  # uint64, zero between columns: a bit for each code
    slot_of: np.ndarray  # uint32 per class
    parent: np.ndarray  # int64 per node: the former node to subtract its siblings from, or -1


def tally(block: Block, frontier: Frontier, rules: Rules, former: tuple[Tables, Moves] | None = None) -> Tables:
    """`former` is the last level's tables, and how its cases moved."""
    n_nodes, n_sums, shape = frontier.n_nodes, frontier.stats.shape[1], (3, frontier.n_nodes, len(block.columns))
    width = np.empty(n_nodes, np.int64)
    n_codes, n_cells, most_bins = _measure(block.n_bins, frontier.start, frontier.stats, rules.n_classes, width)
    n_present, first_code, first_tally = np.empty(shape, np.int64)
    codes, tallies = np.empty(n_codes, np.int32), np.empty(n_cells)
    tables = Tables(width, n_present, first_code, first_tally, codes, tallies, frontier.stats)
    space = _Space(
        np.zeros(block.first_bin[-1] * (n_sums + 2)),
        np.zeros(most_bins // 64 + 1, np.uint64),
        np.empty(n_sums, np.uint32),
        np.full(n_nodes, -1),
    )
    former_tables, moves = tables, NO_MOVES  # stand-ins that are never read
    # Regression sums are taken about each node's own mean, to keep their precision, so they cannot be subtracted.
    if former and rules.n_classes:
        former_tables, moves = former
        _choose_subtracted(moves, _SUBTRACT_FROM * block.first_bin[-1] // len(block.columns), space.parent)
    _tally(block, frontier, rules, former_tables, moves, space, tables)
    return tables


@kernel
def _measure(
    n_bins: np.ndarray, start: np.ndarray, stats: np.ndarray, n_classes: int, width: np.ndarray
) -> tuple[int, int, int]:
    """Fill in the widths. Returns the room that codes and tallies may need, and the most bins of any column."""
    n_codes, n_cells, most_bins = 0, 0, 0
    for node in range(len(width)):
        width[node] = SUMS if n_classes else SUMS + 2
        for label in range(n_classes):
            width[node] += stats[node, label] > 0
        for index in range(len(n_bins)):
            room = min(n_bins[index], start[node + 1] - start[node]) + 1
            n_codes += room
            n_cells += (room + 2) * width[node]
            most_bins = max(most_bins, n_bins[index])
    return n_codes, n_cells, most_bins


@kernel
def _choose_subtracted(moves: Moves, least_saving: int, parent: np.ndarray) -> None:
    for node in range(len(moves.start) - 1):
        largest, stop, n_untallied = moves.first_child[node], moves.first_child[node + 1], 0
        if largest == stop or moves.n_unrouted[node]:
            continue
        for child in range(largest, stop):
            n_untallied += moves.n_routed[child] if moves.successor[child] < 0 else 0
            largest = child if moves.n_routed[child] > moves.n_routed[largest] else largest
        if moves.n_routed[largest] - 2 * n_untallied >= least_saving:
            parent[moves.successor[largest]] = node


@kernel
def _tally(
    block: Block, frontier: Frontier, rules: Rules, former: Tables, moves: Moves, space: _Space, tables: Tables
) -> None:
    next_code, next_tally, with_rows = 0, 0, rules.min_rows > 0
    for subtracting in range(2):  # siblings first
        for node in range(len(frontier.node)):
            parent = space.parent[node]
            if (parent >= 0) != subtracting:
                continue
            cases, stats, width = cases_of(frontier, node), frontier.stats[node], tables.width[node]
            step = (number_classes(stats, space.slot_of) if rules.n_classes else 3) + with_rows
            if subtracting:
                for child in range(moves.first_child[parent] - 1, moves.first_child[parent + 1]):
                    is_parent = child < moves.first_child[parent]
                    other = parent if is_parent else moves.successor[child]
                    if is_parent or (other >= 0 and other != node):
                        source, sign = (former, 1.0) if is_parent else (tables, -1.0)
                        _add_tables(block, source, other, sign, stats, step, with_rows, space)
                _remove_untallied(block, moves, parent, stats, step, with_rows, space)
            else:
                _count_cases(block, cases, stats, rules, step, space)
            for index in range(len(block.columns)):
                tables.first_code[node, index], tables.first_tally[node, index] = next_code, next_tally
                counts = window(space.counts, block.first_bin[index] * step, (block.n_bins[index] + 1) * step)
                n_listed = _list_codes(block, index, cases.row, space.present, tables.codes[next_code:])
                codes = window(tables.codes, next_code, n_listed)
                tallies = window(tables.tallies, next_tally, (n_listed + 2) * width)
                if step == 2 and width == USUAL_WIDTH:
                    n_present = _collect(counts, 2, False, False, codes, USUAL_WIDTH, tallies)
                else:
                    n_present = _collect(counts, step, not rules.n_classes, with_rows, codes, width, tallies)
                _sum_known(tallies, n_present, width, len(cases.row) if with_rows else 0, stats, rules)
                tables.n_present[node, index] = n_present
                next_code += n_present
                next_tally += (n_present + 2) * width


@subroutine
def _count_cases(block: Block, cases: Cases, stats: np.ndarray, rules: Rules, step: int, space: _Space) -> None:
    """Apart from its caller, its loops have the registers to themselves."""
    if rules.n_classes == 2 and step == 2 and rules.min_rows == 0:  # each class is its own slot
        _count_classes(block.codes, block.first_bin, cases, None, 2, space.counts)
    elif rules.n_classes:
        _count_classes(block.codes, block.first_bin, cases, space.slot_of, step, space.counts)
    for case in range(0 if rules.n_classes else len(cases.row)):
        send_for_codes(block.codes, cases.row, case)
        codes, weight, distance = block.codes[cases.row[case]], cases.weight[case], cases.target[case] - stats[MEAN]
        for index in range(len(codes)):
            sums = window(space.counts, (block.first_bin[index] + codes[index]) * step, step)
            sums[0] += weight * distance
            sums[1] += weight * distance * distance
            sums[_REGRESSION_WEIGHT] += weight
    for case in range(len(cases.row) if rules.min_rows > 0 else 0):
        send_for_codes(block.codes, cases.row, case)
        codes = block.codes[cases.row[case]]
        for index in range(len(codes)):
            space.counts[np.uint64((block.first_bin[index] + codes[index] + 1) * step - 1)] += 1


@inline
def _count_classes(
    codes: np.ndarray, first_bin: np.ndarray, cases: Cases, slot_of: np.ndarray | None, step: int, counts: np.ndarray
) -> None:
    for case in range(len(cases.row)):
        send_for_codes(codes, cases.row, case)
        own, weight, label = codes[cases.row[case]], cases.weight[case], np.uint32(cases.target[case])
        slot = label if slot_of is None else slot_of[label]
        for index in range(len(own)):
            counts[np.uint64((first_bin[index] + own[index]) * step + slot)] += weight


@inline
def _remove_untallied(
    block: Block, moves: Moves, parent: int, stats: np.ndarray, step: int, with_rows: bool, space: _Space
) -> None:
    """Take out the cases of the siblings that have no table: leaves, and nodes left for later."""
    first, stop, n_left = moves.first_child[parent], moves.first_child[parent + 1], 0
    for child in range(first, stop):
        n_left += moves.n_routed[child] if moves.successor[child] < 0 else 0
    case = moves.start[parent]
    while n_left:
        if moves.successor[first + moves.branch[case]] < 0:
            codes, label = block.codes[moves.cases.row[case]], np.uint32(moves.cases.target[case])
            slot, weight = space.slot_of[label], moves.cases.weight[case]
            for index in range(len(codes) if stats[label] > 0 else 0):
                space.counts[np.uint64((block.first_bin[index] + codes[index]) * step + slot)] -= weight
            for index in range(len(codes) if with_rows else 0):
                space.counts[np.uint64((block.first_bin[index] + codes[index] + 1) * step - 1)] -= 1
            n_left -= 1
        case += 1


@inline
def _add_tables(
    block: Block, source: Tables, node: int, sign: float, stats: np.ndarray, step: int, with_rows: bool, space: _Space
) -> None:
    """Add another node's tables to the counts of a node with these stats, leaving out the classes that it lacks."""
    width = source.width[node]
    for index in range(len(block.columns)):
        table = table_of(source, node, index)
        counts = window(space.counts, block.first_bin[index] * step, (block.n_bins[index] + 1) * step)
        slot = SUMS - 1
        for label in range(-1, len(stats)):
            if label < 0:
                wanted, from_slot, to_slot = with_rows, ROWS, step - 1
            else:
                held = source.stats[node, label] > 0
                slot += held
                wanted, from_slot, to_slot = held and stats[label] > 0, slot, space.slot_of[label] + 0
            if wanted:
                for level in range(len(table.codes)):
                    amount = table.tallies[np.uint64(level * width + from_slot)]
                    counts[np.uint64(table.codes[level] * step + to_slot)] += sign * amount
                counts[len(counts) - step + to_slot] += sign * table.missing[from_slot]


@inline
def _list_codes(block: Block, index: int, rows: np.ndarray, present: np.ndarray, codes: np.ndarray) -> int:
    """List the codes that may occur, ascending. They are never more than the rows, which is the room that they have."""
    n_bins = block.n_bins[index]
    if len(rows) >= n_bins:
        for code in range(n_bins):
            codes[code] = code
        return n_bins
    for case in range(len(rows)):
        held = np.uint64(block.codes[rows[case], index])
        present[held >> np.uint64(6)] |= np.uint64(1) << (held & np.uint64(63))
    n_listed = 0
    for word in range(n_bins // 64 + 1):
        bits, present[word] = np.int64(present[word]), 0
        while bits:
            codes[n_listed] = 64 * word + trailing_zeros(bits)
            n_listed += codes[n_listed] < n_bins
            bits &= bits - 1
    return n_listed


@inline
def _collect(
    counts: np.ndarray, step: int, regression: bool, with_rows: bool, codes: np.ndarray, width: int, tallies: np.ndarray
) -> int:
    """Move one column's counts into its table, keeping the codes that have weight. Returns how many do."""
    _move_counts(window(counts, len(counts) - step, step), regression, with_rows, window(tallies, width, width))
    n_present = 0
    for listed in range(len(codes)):
        code = codes[np.uint64(n_present)] = codes[listed]
        tally = window(tallies, (n_present + 2) * width, width)
        n_present += _move_counts(window(counts, code * step, step), regression, with_rows, tally) > 0
    return n_present


@inline
def _move_counts(counts: np.ndarray, regression: bool, with_rows: bool, tally: np.ndarray) -> float:
    weight, rows = 0.0, 0.0
    for slot in range(len(tally) - SUMS):
        amount, counts[slot] = counts[slot], 0.0
        tally[SUMS + slot] = amount
        weight += amount
    if regression:
        weight, counts[_REGRESSION_WEIGHT] = counts[_REGRESSION_WEIGHT], 0.0
    if with_rows:
        rows, counts[-1] = counts[-1], 0.0
    tally[WEIGHT], tally[ROWS] = weight, rows
    return weight


@inline
def _sum_known(tallies: np.ndarray, n_present: int, width: int, n_rows: int, stats: np.ndarray, rules: Rules) -> None:
    known, missing = window(tallies, 0, width), window(tallies, width, width)
    clear(known)
    if not rules.n_classes:
        for level in range(n_present):
            add(known, window(tallies, (level + 2) * width, width), 1.0)
        return
    known[ROWS], slot = n_rows - missing[ROWS], SUMS
    for label in range(len(stats)):  # weights add up exactly, so the node's less the missing ones will do
        if stats[label] > 0:
            known[slot] = stats[label] - missing[slot]
            known[WEIGHT] += known[slot]
            slot += 1
