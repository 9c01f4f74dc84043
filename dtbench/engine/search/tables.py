"""Count tables: each node's cases tallied by code and class."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.engine.cases import Cases
from dtbench.engine.frontier import NO_MOVES, NO_SUCCESSOR, Frontier, Moves, cases_of
from dtbench.engine.search.bins import Block, prefetch_codes
from dtbench.engine.tally import ROWS, SUMS, USUAL_WIDTH, WEIGHT, add, clear, number_classes
from dtbench.model.tree import MEAN
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, kernel, subroutine, view

_NO_PARENT = -1
_REGRESSION_WEIGHT = 2  # where the scratch counts keep a code's weight, after its two sums
_WORD = 64


class CountTables(NamedTuple):
    """A table for each node and column of a block. Read one with table_of."""

    width: np.ndarray  # int64 per node: the length of its tallies
    n_present: np.ndarray  # int64 (nodes, columns): how many codes occur, missing aside
    first_code: np.ndarray  # int64 (nodes, columns)
    first_tally: np.ndarray  # int64 (nodes, columns)
    codes: np.ndarray  # int32
    tallies: np.ndarray  # float64; for each table the known tally, the missing one, and one for each code
    stats: np.ndarray  # the frontier's, which say what classes the slots stand for


class CountTable(NamedTuple):
    """One column at one node. ROWS is counted only under a minimum of rows, and is 0 otherwise."""

    codes: np.ndarray  # those that occur, ascending
    tallies: np.ndarray  # one for each, end to end
    known: np.ndarray  # their sum
    missing: np.ndarray


class FormerLevel(NamedTuple):
    """The last level's tables and moves, from which a large child's tables can be had by subtraction."""

    tables: CountTables
    moves: Moves
    cases_worth_subtracting: int  # for each bin


@inline
def table_of(tables: CountTables, node: int, index: int) -> CountTable:
    """The table of the block's column `index` at a node."""
    width = tables.width[node]
    n_present = tables.n_present[node, index]
    first = tables.first_tally[node, index]
    codes = window(tables.codes, tables.first_code[node, index], n_present)
    known = window(tables.tallies, first, width)
    missing = window(tables.tallies, first + width, width)
    return CountTable(codes, window(tables.tallies, first + 2 * width, n_present * width), known, missing)


@inline
def of_usual_width(table: CountTable) -> CountTable:
    """The same table, with a width that the compiler knows."""
    return CountTable(table.codes, table.tallies, window(table.known, 0, USUAL_WIDTH), table.missing)


@view
def tally_of(table: CountTable, level: int) -> np.ndarray:
    """The tally of table.codes[level]."""
    return window(table.tallies, level * len(table.known), len(table.known))


class _Space(NamedTuple):
    """A node is first counted densely, with `step` numbers for every code of the block: its sums, then its rows."""

    counts: np.ndarray  # float64, zero between nodes
    present: np.ndarray  # uint64, zero between columns: a bit for each code
    slot_of: np.ndarray  # uint32 per class
    parent: np.ndarray  # int64 per node: the former node to subtract its siblings from, or _NO_PARENT
    n_classes: int
    with_rows: bool


def tally(
    block: Block, frontier: Frontier, n_classes: int, with_rows: bool, former: FormerLevel | None = None
) -> CountTables:
    """The count tables of the block's columns at every node of the frontier."""
    n_sums = frontier.stats.shape[1]
    width = np.empty(frontier.n_nodes, np.int64)
    n_codes, n_cells, most_bins = _measure(block.n_bins, frontier.start, frontier.stats, n_classes, width)
    per_table = np.empty((3, len(width), len(block.columns)), np.int64)
    codes = np.empty(n_codes, np.int32)
    tables = CountTables(width, per_table[0], per_table[1], per_table[2], codes, np.empty(n_cells), frontier.stats)
    n_bins = int(block.first_bin[-1])
    space = _Space(
        counts=np.zeros(n_bins * (n_sums + 2)),
        present=np.zeros(most_bins // _WORD + 1, np.uint64),
        slot_of=np.empty(n_sums, np.uint32),
        parent=np.empty(len(width), np.int64),
        n_classes=n_classes,
        with_rows=with_rows,
    )
    # Regression sums are taken about each node's own mean, to keep their precision, so they cannot be subtracted.
    if former and n_classes:
        least_saving = max(1, former.cases_worth_subtracting * n_bins // len(block.columns))
        _tally(block, frontier, former.tables, former.moves, least_saving, space, tables)
    else:
        _tally(block, frontier, tables, NO_MOVES, 1, space, tables)  # stand-ins that are never read
    return tables


@kernel
def _measure(
    n_bins: np.ndarray, start: np.ndarray, stats: np.ndarray, n_classes: int, width: np.ndarray
) -> tuple[int, int, int]:
    """Fill in the widths. Returns the room that codes and tallies may need, and the most bins of any column."""
    n_codes = 0
    n_cells = 0
    most_bins = 0
    for node in range(len(width)):
        width[node] = SUMS if n_classes else USUAL_WIDTH
        for label in range(n_classes):
            width[node] += stats[node, label] > 0
        for index in range(len(n_bins)):
            room = min(n_bins[index], start[node + 1] - start[node]) + 1  # one is written before it is known to count
            n_codes += room
            n_cells += (room + 2) * width[node]
            most_bins = max(most_bins, n_bins[index])
    return n_codes, n_cells, most_bins


@inline
def _choose_subtracted(moves: Moves, least_saving: int, parent: np.ndarray) -> None:
    """Give each largest child its parent, if subtracting spares at least this many cases a pass."""
    for node in range(len(parent)):
        parent[node] = _NO_PARENT
    for node in range(len(moves.start) - 1):
        first = moves.first_child[node]
        stop = moves.first_child[node + 1]
        if first == stop or moves.n_unrouted[node]:
            continue
        largest = first
        for child in range(first, stop):
            if moves.n_routed[child] > moves.n_routed[largest]:
                largest = child
        if moves.n_routed[largest] - 2 * _count_untallied(moves, node) >= least_saving:
            parent[moves.successor[largest]] = node


@inline
def _count_untallied(moves: Moves, parent: int) -> int:
    """The cases of the children that get no table: leaves, and nodes left for a later stage."""
    n_cases = 0
    for child in range(moves.first_child[parent], moves.first_child[parent + 1]):
        if moves.successor[child] == NO_SUCCESSOR:
            n_cases += moves.n_routed[child]
    return n_cases


@kernel
def _tally(
    block: Block,
    frontier: Frontier,
    former: CountTables,
    moves: Moves,
    least_saving: int,
    space: _Space,
    tables: CountTables,
) -> None:
    """Fill in the tables, whose widths are set. Those that come by subtraction are made last, after their siblings'."""
    _choose_subtracted(moves, least_saving, space.parent)
    next_code = 0
    next_tally = 0
    for subtracting in range(2):
        for node in range(len(frontier.node)):
            if (space.parent[node] != _NO_PARENT) != subtracting:
                continue
            cases = cases_of(frontier, node)
            stats = frontier.stats[node]
            width = tables.width[node]
            step = (number_classes(stats, space.slot_of) if space.n_classes else 3) + space.with_rows
            if subtracting:
                _subtract_siblings(block, former, moves, tables, node, step, space)
            else:
                _count_cases(block, cases, stats, step, space)
            for index in range(len(block.columns)):
                counts = _counts_of(block, index, step, space)
                n_listed = _list_codes(block, index, cases.row, space.present, tables.codes[next_code:])
                codes = window(tables.codes, next_code, n_listed)
                tallies = window(tables.tallies, next_tally, (n_listed + 2) * width)
                if step == 2 and width == USUAL_WIDTH:  # with constants, the compiler unrolls it
                    n_present = _collect(counts, 2, False, False, codes, USUAL_WIDTH, tallies)
                else:
                    n_present = _collect(counts, step, not space.n_classes, space.with_rows, codes, width, tallies)
                _sum_known(tallies, n_present, width, len(cases.row) * space.with_rows, stats, space.n_classes)
                tables.first_code[node, index] = next_code
                tables.first_tally[node, index] = next_tally
                tables.n_present[node, index] = n_present
                next_code += n_present
                next_tally += (n_present + 2) * width


@view
def _counts_of(block: Block, index: int, step: int, space: _Space) -> np.ndarray:
    """One column's part of the dense counts. Its last code stands for missing."""
    return window(space.counts, block.first_bin[index] * step, (block.n_bins[index] + 1) * step)


@subroutine
def _count_cases(block: Block, cases: Cases, stats: np.ndarray, step: int, space: _Space) -> None:
    """Add a node's cases to the dense counts. Apart from its caller, its loops have the registers to themselves."""
    if space.n_classes == 2 and step == 2 and not space.with_rows:  # each class is its own slot
        _count_classes(block.codes, block.first_bin, cases, None, 2, space.counts)
    elif space.n_classes:
        _count_classes(block.codes, block.first_bin, cases, space.slot_of, step, space.counts)
    else:
        _count_numbers(block.codes, block.first_bin, cases, stats[MEAN], step, space.counts)
    if space.with_rows:
        for case in range(len(cases.row)):
            prefetch_codes(block.codes, cases.row, case)
            _count_row(block.codes[cases.row[case]], block.first_bin, step, step - 1, 1.0, space.counts)


@inline
def _count_classes(
    codes: np.ndarray, first_bin: np.ndarray, cases: Cases, slot_of: np.ndarray | None, step: int, counts: np.ndarray
) -> None:
    """Add each case's weight to its class."""
    for case in range(len(cases.row)):
        prefetch_codes(codes, cases.row, case)
        label = np.uint32(cases.target[case])
        slot = label if slot_of is None else slot_of[label]
        _count_row(codes[cases.row[case]], first_bin, step, slot, cases.weight[case], counts)


@inline
def _count_row(own: np.ndarray, first_bin: np.ndarray, step: int, slot: Any, amount: float, counts: np.ndarray) -> None:
    """Add an amount to one slot of each of a row's codes."""
    for index in range(len(own)):
        counts[np.uint64((first_bin[index] + own[index]) * step + slot)] += amount


@inline
def _count_numbers(
    codes: np.ndarray, first_bin: np.ndarray, cases: Cases, mean: float, step: int, counts: np.ndarray
) -> None:
    """Add each case's weighted distance from the mean, its weighted square, and the weight."""
    for case in range(len(cases.row)):
        prefetch_codes(codes, cases.row, case)
        own = codes[cases.row[case]]
        weight = cases.weight[case]
        distance = cases.target[case] - mean
        for index in range(len(own)):
            sums = window(counts, (first_bin[index] + own[index]) * step, step)
            sums[0] += weight * distance
            sums[1] += weight * distance * distance
            sums[_REGRESSION_WEIGHT] += weight


@inline
def _subtract_siblings(
    block: Block, former: CountTables, moves: Moves, tables: CountTables, node: int, step: int, space: _Space
) -> None:
    """Make the dense counts of a node: its parent's tables, less its siblings' tables or cases."""
    parent = space.parent[node]
    stats = tables.stats[node]
    _add_tables(block, former, parent, 1.0, stats, step, space)
    first = moves.first_child[parent]
    for sibling in moves.successor[first : moves.first_child[parent + 1]]:
        if sibling != NO_SUCCESSOR and sibling != node:
            _add_tables(block, tables, sibling, -1.0, stats, step, space)

    n_left = _count_untallied(moves, parent)
    case = moves.start[parent]
    while n_left:
        if moves.successor[first + moves.branch[case]] == NO_SUCCESSOR:
            own = block.codes[moves.cases.row[case]]
            label = np.uint32(moves.cases.target[case])
            if stats[label] > 0:
                _count_row(own, block.first_bin, step, space.slot_of[label], -moves.cases.weight[case], space.counts)
            if space.with_rows:
                _count_row(own, block.first_bin, step, step - 1, -1.0, space.counts)
            n_left -= 1
        case += 1


@subroutine
def _add_tables(
    block: Block, source: CountTables, node: int, sign: float, stats: np.ndarray, step: int, space: _Space
) -> None:
    """Add another node's tables to the counts of a node with these stats, leaving out the classes that it lacks."""
    for index in range(len(block.columns)):
        table = table_of(source, node, index)
        counts = _counts_of(block, index, step, space)
        if space.with_rows:
            _add_slot(table, ROWS, sign, counts, step, step - 1)
        slot = SUMS
        for label in range(len(stats)):
            if source.stats[node, label] > 0:
                if stats[label] > 0:
                    _add_slot(table, slot, sign, counts, step, np.int64(space.slot_of[label]))
                slot += 1


@inline
def _add_slot(table: CountTable, from_slot: int, sign: float, counts: np.ndarray, step: int, to_slot: Any) -> None:
    """Add one slot of each of a table's tallies to one column's dense counts."""
    width = len(table.known)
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
        present[held // np.uint64(_WORD)] |= np.uint64(1) << (held % np.uint64(_WORD))
    n_listed = 0
    for word in range(n_bins // _WORD + 1):
        bits = np.int64(present[word])
        present[word] = 0
        while bits:
            codes[n_listed] = _WORD * word + trailing_zeros(bits)
            n_listed += codes[n_listed] < n_bins  # the code for missing is not listed
            bits &= bits - 1
    return n_listed


@inline
def _collect(
    counts: np.ndarray, step: int, regression: bool, with_rows: bool, codes: np.ndarray, width: int, tallies: np.ndarray
) -> int:
    """Move one column's counts into its table, keeping the listed codes that have weight. Returns how many do."""
    _move_counts(window(counts, len(counts) - step, step), regression, with_rows, window(tallies, width, width))
    n_present = 0
    for listed in range(len(codes)):
        code = codes[listed]
        codes[np.uint64(n_present)] = code
        tally = window(tallies, (n_present + 2) * width, width)
        n_present += _move_counts(window(counts, code * step, step), regression, with_rows, tally) > 0
    return n_present


@inline
def _move_counts(counts: np.ndarray, regression: bool, with_rows: bool, tally: np.ndarray) -> float:
    """Turn one code's dense counts into a tally, and zero them. Returns its weight."""
    weight = 0.0
    rows = 0.0
    for slot in range(len(tally) - SUMS):
        amount = counts[slot]
        counts[slot] = 0.0
        tally[SUMS + slot] = amount
        weight += amount
    if regression:
        weight = counts[_REGRESSION_WEIGHT]
        counts[_REGRESSION_WEIGHT] = 0.0
    if with_rows:
        rows = counts[len(counts) - 1]
        counts[len(counts) - 1] = 0.0
    tally[WEIGHT] = weight
    tally[ROWS] = rows
    return weight


@inline
def _sum_known(tallies: np.ndarray, n_present: int, width: int, n_rows: int, stats: np.ndarray, n_classes: int) -> None:
    """Fill in a table's first tally, once the others are there."""
    known = window(tallies, 0, width)
    missing = window(tallies, width, width)
    clear(known)
    if not n_classes:
        for level in range(n_present):
            add(known, window(tallies, (level + 2) * width, width), 1.0)
        return
    known[ROWS] = n_rows - missing[ROWS]
    slot = SUMS
    for label in range(len(stats)):  # weights add up exactly, so the node's less the missing ones will do
        if stats[label] > 0:
            known[slot] = stats[label] - missing[slot]
            known[WEIGHT] += known[slot]
            slot += 1
