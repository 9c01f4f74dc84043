"""Bound and refine: sorts only the rows of those bins that might hold a node's best cut.

The idea is that of CLOUDS (Alsabti, Ranka and Singh, 1998), with bounds that keep the result exact. At each node:

1. The criterion's bound marks the bins in which a cut might reach the floor, the best gain at any column's edges.
2. One pass over the node's rows finds the suspects: those that lie outside the long unmarked stretches of some column.
3. For each column with a marked bin, the suspects that are really in one are picked and sorted.
4. A sweep scores the cuts among the picks, and passes over the other bins whole.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.data.cells import Cells, cell_in_turn
from dtbench.engine.cases import Cases
from dtbench.engine.criteria.base import NO_SPLIT, may_reach, prepare, split_gain
from dtbench.engine.frontier import Frontier, cases_of
from dtbench.engine.proposals import Proposals, set_cut
from dtbench.engine.search.bins import BLOCK_COLUMNS, MAX_BINS, Block, prefetch_codes
from dtbench.engine.search.sorting import SortSpace, case_in, sort_space, sort_values
from dtbench.engine.search.tables import CountTable, CountTables, of_usual_width, table_of, tally_of
from dtbench.engine.specs import SplitSpec, allows, least_side, tie_margin
from dtbench.engine.tally import ROWS, SUMS, USUAL_WIDTH, WEIGHT, add, clear, number_classes
from dtbench.model.tree import MEAN
from dtbench.runtime.intrinsics import outside_ranges, window
from dtbench.runtime.jit import inline, kernel

_STRETCHES = 4  # of unmarked codes, kept for each column: the heaviest
_MARGINS_KEPT = 4  # bins that only tie with the best are refined too, or the tie would go to the wrong cut


class _Marks(NamedTuple):
    """One node's marked bins and suspects."""

    marked: np.ndarray  # uint8 (columns, codes)
    stretch_weight: np.ndarray  # float64 per stretch, for the column being marked
    stretch_first: np.ndarray  # uint8 (stretches, columns): its first code ...
    stretch_span: np.ndarray  # uint8 (stretches, columns): ... and how many follow
    suspects: np.ndarray  # uint32: cases
    outside: np.ndarray  # uint32 per suspect: a bit for each column in which it lies outside every stretch
    left: np.ndarray  # float64: a tally
    slot_of: np.ndarray  # uint32 per class


class _Picks(NamedTuple):
    """The cases in one column's marked bins. There is always room for one more than they are."""

    case: np.ndarray  # uint32: the case, and once it is sorted its row
    value: np.ndarray  # float64
    weight: np.ndarray  # float64
    target: np.ndarray  # float64
    entries: np.ndarray  # int64: their order
    sorting: SortSpace


class _MarkedColumn(NamedTuple):
    """One column at one node."""

    table: CountTable
    value: np.ndarray  # of each bin
    marked: np.ndarray  # likewise
    stats: np.ndarray
    floor: float
    margin: float


def refine(
    cells: Cells,
    block: Block,
    tables: CountTables,
    frontier: Frontier,
    spec: SplitSpec,
    at_edges: Proposals,
    floors: np.ndarray,
    run: tuple[int, int],
    first_room: int,
) -> tuple[np.ndarray, int]:
    """Make exact every proposal that can reach its node's floor: the best gain that any column has shown.

    Returns the proposals of the run of the block's columns that is asked for, and how many cases were sorted.
    """
    size = frontier.largest_size + 1
    n_sums = frontier.stats.shape[1]
    marks = _Marks(
        marked=np.zeros((len(block.columns), MAX_BINS + 1), np.uint8),
        stretch_weight=np.empty(_STRETCHES),
        stretch_first=np.empty((_STRETCHES, BLOCK_COLUMNS), np.uint8),
        stretch_span=np.empty((_STRETCHES, BLOCK_COLUMNS), np.uint8),
        suspects=np.empty(size, np.uint32),
        outside=np.empty(size, np.uint32),
        left=np.empty(SUMS + n_sums),
        slot_of=np.empty(n_sums, np.uint32),
    )
    logs = spec.logs_for(frontier.n_cases)
    best = at_edges.best.copy()
    node = n_sorted = 0
    room = min(size, first_room)
    while room:
        value, weight, target = np.empty((3, room))
        picks = _Picks(np.empty(room, np.uint32), value, weight, target, np.empty(room, np.int64), sort_space(room))
        node, room, n_picked = _refine(
            cells, block, tables, frontier, spec, logs, floors, run, node, marks, picks, best
        )
        n_sorted += n_picked
    return best[:, slice(*run)], n_sorted


@kernel
def _refine(
    cells: Cells,
    block: Block,
    tables: CountTables,
    frontier: Frontier,
    spec: SplitSpec,
    logs: np.ndarray,
    floors: np.ndarray,
    run: tuple[int, int],
    first_node: int,
    marks: _Marks,
    picks: _Picks,
    best: np.ndarray,
) -> tuple[int, int, int]:
    """Amend `best` from first_node on.

    Returns a node that must be taken up again with more room for picks and that room, or two zeros; then how many
    cases were sorted.
    """
    n_sorted = 0
    for node in range(first_node, len(best)):
        cases = cases_of(frontier, node)
        stats = frontier.stats[node]
        margin = tie_margin(spec, frontier.weight[node], stats)
        floor = floors[node] - _MARGINS_KEPT * margin
        wanted = 0  # a bit for each column that has a marked bin
        for index in range(run[0], run[1]):
            table = table_of(tables, node, index)
            if len(table.known) == USUAL_WIDTH:
                wanted |= _mark_bins(of_usual_width(table), block, index, spec, logs, floor, marks) << index
            else:
                wanted |= _mark_bins(table, block, index, spec, logs, floor, marks) << index
        n_suspects = _find_suspects(block.codes, cases.row, wanted, marks) if wanted else 0
        number_classes(stats, marks.slot_of)
        while wanted:
            index = trailing_zeros(wanted)
            wanted &= wanted - 1
            n_picked = _pick(block.codes, cases.row, index, n_suspects, marks, picks.case)
            if n_picked >= len(picks.case):
                return node, 2 * n_picked, n_sorted
            _sort_picks(cells, block.columns[index], cases, n_picked, picks)
            n_sorted += n_picked
            table = table_of(tables, node, index)
            column = _MarkedColumn(table, block.value[index], marks.marked[index], stats, floor, margin)
            _sweep(column, picks, spec, logs, marks, best[node, index])
    return 0, 0, n_sorted


@inline
def _mark_bins(
    table: CountTable, block: Block, index: int, spec: SplitSpec, logs: np.ndarray, floor: float, marks: _Marks
) -> int:
    """Fill in one column's marks and stretches. Returns 1 if any bin is marked."""
    left = window(marks.left, 0, len(table.known))
    clear(left)
    prepared = prepare(spec.criterion, table.known, logs)
    value = block.value[index]
    marked = marks.marked[index]
    for stretch in range(_STRETCHES):  # the last code is never marked: it stands for missing, or for nothing
        marks.stretch_weight[stretch] = 0.0
        marks.stretch_first[stretch, index] = MAX_BINS
        marks.stretch_span[stretch, index] = 0
    any_marked = 0
    first_code = 0  # of the stretch under way
    weight_before = 0.0
    for level in range(len(table.codes)):
        code = table.codes[level]
        inside = tally_of(table, level)
        has_many_values = np.isnan(value[code])
        marked[code] = has_many_values and may_reach(spec.criterion, floor, left, inside, table.known, prepared, logs)
        if marked[code]:
            _note_stretch(first_code, code - 1, left[WEIGHT] - weight_before, index, marks)
            any_marked = 1
            first_code = code + 1
            weight_before = left[WEIGHT] + inside[WEIGHT]
        add(left, inside, 1.0)
    _note_stretch(first_code, MAX_BINS, left[WEIGHT] - weight_before + table.missing[WEIGHT], index, marks)
    return any_marked


@inline
def _note_stretch(first: int, last: int, weight: float, index: int, marks: _Marks) -> None:
    """Keep the codes first to last in place of the column's lightest stretch, if they weigh more."""
    lightest = 0
    for stretch in range(1, _STRETCHES):
        if marks.stretch_weight[stretch] < marks.stretch_weight[lightest]:
            lightest = stretch
    if weight > marks.stretch_weight[lightest]:
        marks.stretch_weight[lightest] = weight
        marks.stretch_first[lightest, index] = first
        marks.stretch_span[lightest, index] = last - first


@inline
def _find_suspects(codes: np.ndarray, rows: np.ndarray, wanted: int, marks: _Marks) -> int:
    """Fill in the suspects of all the wanted columns in one pass over the rows. Returns how many."""
    for case in range(len(rows)):
        prefetch_codes(codes, rows, case)
        first_code = np.int64(rows[case]) * codes.shape[1]
        outside = wanted
        for stretch in range(_STRETCHES):
            outside &= outside_ranges(codes, first_code, marks.stretch_first[stretch], marks.stretch_span[stretch])
        marks.outside[case] = outside
    n_suspects = 0
    for case in range(len(rows)):
        outside = marks.outside[case]
        marks.suspects[np.uint64(n_suspects)] = case
        marks.outside[np.uint64(n_suspects)] = outside
        n_suspects += outside != 0
    return n_suspects


@inline
def _pick(codes: np.ndarray, rows: np.ndarray, index: int, n_suspects: int, marks: _Marks, picked: np.ndarray) -> int:
    """List the cases in the column's marked bins. Returns how many, or what room to try for if they may not fit."""
    n_outside = 0
    for suspect in range(n_suspects):
        picked[np.uint64(min(n_outside, len(picked) - 1))] = marks.suspects[suspect]
        n_outside += marks.outside[suspect] >> index & 1
    if n_outside >= len(picked):
        return n_outside
    marked = marks.marked[index]
    n_picked = 0
    for place in range(n_outside):
        case = picked[place]
        picked[np.uint64(n_picked)] = case
        n_picked += marked[codes[rows[case], index]]
    return n_picked


@inline
def _sort_picks(cells: Cells, column: int, cases: Cases, n_picked: int, picks: _Picks) -> None:
    """Fill in the rest of the picks, from their cases."""
    for pick in range(n_picked):
        case = picks.case[pick]
        picks.weight[pick] = cases.weight[case]
        picks.target[pick] = cases.target[case]
        picks.case[pick] = cases.row[case]
    rows = picks.case[:n_picked]
    for pick in range(n_picked):
        picks.value[pick] = picks.sorting.values[pick] = cell_in_turn(cells, rows, pick, column)
    sort_values(picks.sorting, picks.entries[:n_picked])


@inline
def _sweep(
    column: _MarkedColumn, picks: _Picks, spec: SplitSpec, logs: np.ndarray, marks: _Marks, proposal: Any
) -> None:
    """Score the cuts that may reach the floor, passing over marked bins a case at a time and over the others whole."""
    table = column.table
    known = table.known
    left = marks.left[: len(known)]
    clear(left)
    least = least_side(spec.minima, known[WEIGHT])
    prepared = prepare(spec.criterion, known, logs)
    one_row = int(spec.minima.rows > 0)
    proposal.gain = NO_SPLIT
    to_beat = max(column.floor, NO_SPLIT)
    n_passed = 0
    low = np.nan
    for level in range(len(table.codes)):
        code = table.codes[level]
        inside = tally_of(table, level)
        is_marked = column.marked[code]
        passed = left[WEIGHT]
        end = passed + inside[WEIGHT]
        while passed < end:  # weights add up exactly
            pick = case_in(picks.entries[np.uint64(n_passed)])
            high = picks.value[pick] if is_marked else column.value[code]
            if high > low:  # not so beside an unmarked bin of many values, where no cut can reach the floor
                gain = split_gain(spec.criterion, left, known, prepared, logs)
                if gain > to_beat and allows(spec.minima, left, known, least):
                    proposal.gain = gain
                    to_beat = gain + column.margin
                    set_cut(proposal, low, high, passed, known[WEIGHT])
            low = high
            if not is_marked:
                add(left, inside, 1.0)
                break
            n_passed += 1
            weight = picks.weight[pick]
            target = picks.target[pick]
            passed += weight
            left[WEIGHT] = passed
            left[ROWS] += one_row
            if spec.n_classes:
                left[np.uint32(SUMS + marks.slot_of[np.uint32(target)])] += weight
            else:
                left[SUMS] += weight * (target - column.stats[MEAN])
