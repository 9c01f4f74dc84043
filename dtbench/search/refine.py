"""Bound and refine: sorts only the rows of those bins that might hold a node's best cut.

The idea is that of CLOUDS (Alsabti, Ranka and Singh, 1998), with bounds that keep the result exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.data.cells import Cells, cell_in_turn
from dtbench.intrinsics import outside_ranges, window
from dtbench.jit import inline, kernel
from dtbench.search.bins import BLOCK_COLUMNS, MAX_BINS, Block, send_for_codes
from dtbench.search.bounds import may_reach
from dtbench.search.criteria import (
    NO_SPLIT,
    ROWS,
    SUMS,
    USUAL_WIDTH,
    WEIGHT,
    Rules,
    add,
    allows,
    clear,
    known_information,
    least_side,
    split_gain,
)
from dtbench.search.frontier import Cases, Frontier, cases_of, gain_scale, number_classes
from dtbench.search.proposals import Proposals, set_cut
from dtbench.search.sorting import SortSpace, case_in, sort_space, sort_values
from dtbench.search.tables import CountTable, Tables, of_usual_width, table_of, tally_of
from dtbench.tree.tree import MEAN

_GAPS = 4
_FIRST_ROOM = 1 << 18  # cases
_MARGINS_KEPT = 4  # bins that only tie with the best are refined too, or the tie would go to the wrong cut


class _Space(NamedTuple):
    left: np.ndarray  # float64: a tally
    slot_of: np.ndarray  # uint32 per class
    marked: np.ndarray  # uint8 (columns, codes)
    gap_weight: np.ndarray  # float64 per gap, for one column. A gap is one of its heaviest stretches of unmarked codes
    gap_first: np.ndarray  # uint8 (gaps, columns): its first code ...
    gap_span: np.ndarray  # uint8 (gaps, columns): ... and how many follow
    suspects: np.ndarray  # uint32: the cases that lie in no gap of some column
    outside: np.ndarray  # uint32 per suspect: a bit for each such column


class _Picks(NamedTuple):
    """The cases in one column's marked bins."""

    case: np.ndarray  # uint32
    value: np.ndarray  # float64
    weight: np.ndarray  # float64
    target: np.ndarray  # float64
    entries: np.ndarray  # int64: their order
    sorting: SortSpace


class _Site(NamedTuple):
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
    tables: Tables,
    frontier: Frontier,
    rules: Rules,
    logs: np.ndarray,
    at_edges: Proposals,
    floors: np.ndarray,
    run: tuple[int, int],
) -> np.ndarray:
    """Make exact every proposal that can reach its node's floor: the best gain that any column has shown.

    Returns the proposals of the run of the block's columns that is asked for.
    """
    size, n_sums = frontier.sizes.max() + 1, frontier.stats.shape[1]
    space = _Space(
        np.empty(SUMS + n_sums),
        np.empty(n_sums, np.uint32),
        np.zeros((len(block.columns), MAX_BINS + 1), np.uint8),
        np.empty(_GAPS),
        np.empty((_GAPS, BLOCK_COLUMNS), np.uint8),
        np.empty((_GAPS, BLOCK_COLUMNS), np.uint8),
        np.empty(size, np.uint32),
        np.empty(size, np.uint32),
    )
    best, node, room = at_edges.best.copy(), 0, min(size, _FIRST_ROOM)
    while room:
        value, weight, target = np.empty((3, room))
        picks = _Picks(np.empty(room, np.uint32), value, weight, target, np.empty(room, np.int64), sort_space(room))
        node, room = _refine(cells, block, tables, frontier, rules, logs, floors, run, node, space, picks, best)
    return best[:, slice(*run)]


@kernel
def _refine(
    cells: Cells,
    block: Block,
    tables: Tables,
    frontier: Frontier,
    rules: Rules,
    logs: np.ndarray,
    floors: np.ndarray,
    run: tuple[int, int],
    first_node: int,
    space: _Space,
    picks: _Picks,
    best: np.ndarray,
) -> tuple[int, int]:
    """Returns a node that must be taken up again with more room for picks, and that room; or zeros."""
    for node in range(first_node, len(best)):
        cases, stats = cases_of(frontier, node), frontier.stats[node]
        margin = rules.tolerance * gain_scale(frontier.weight[node], stats, rules.n_classes)
        floor, wanted = floors[node] - _MARGINS_KEPT * margin, 0
        for index in range(run[0], run[1]):
            table = table_of(tables, node, index)
            if len(table.known) == USUAL_WIDTH:
                wanted |= _mark_bins(of_usual_width(table), block, index, rules, logs, floor, space) << index
            else:
                wanted |= _mark_bins(table, block, index, rules, logs, floor, space) << index
        n_suspects = _find_suspects(block.codes, cases.row, wanted, space) if wanted else 0
        number_classes(stats, space.slot_of)
        while wanted:
            index = trailing_zeros(wanted)
            wanted &= wanted - 1
            n_picked = _pick(block.codes, cases.row, index, n_suspects, space, picks.case)
            if n_picked >= len(picks.case):
                return node, 2 * n_picked
            _sort_picks(cells, block.columns[index], cases, n_picked, picks)
            site = _Site(table_of(tables, node, index), block.value[index], space.marked[index], stats, floor, margin)
            _sweep(site, picks, rules, logs, space, best[node, index])
    return 0, 0


@inline
def _mark_bins(
    table: CountTable, block: Block, index: int, rules: Rules, logs: np.ndarray, floor: float, space: _Space
) -> int:
    """Returns 1 if any is marked."""
    left, known_bits = window(space.left, 0, len(table.known)), known_information(rules, table.known, logs)
    value, marked, any_marked = block.value[index], space.marked[index], 0
    clear(left)
    first_code, weight_before = 0, 0.0
    for gap in range(_GAPS):  # the last code is never marked: it stands for missing, or for nothing
        space.gap_weight[gap], space.gap_first[gap, index], space.gap_span[gap, index] = 0.0, MAX_BINS, 0
    for level in range(len(table.codes)):
        code, inside = table.codes[level], tally_of(table, level)
        marked[code] = np.isnan(value[code]) and may_reach(floor, rules, left, inside, table.known, known_bits, logs)
        if marked[code]:
            _note_gap(first_code, code - 1, left[WEIGHT] - weight_before, index, space)
            any_marked, first_code, weight_before = 1, code + 1, left[WEIGHT] + inside[WEIGHT]
        add(left, inside, 1.0)
    _note_gap(first_code, MAX_BINS, left[WEIGHT] - weight_before + table.missing[WEIGHT], index, space)
    return any_marked


@inline
def _note_gap(first: int, last: int, weight: float, index: int, space: _Space) -> None:
    lightest = 0
    for gap in range(1, _GAPS):
        lightest = gap if space.gap_weight[gap] < space.gap_weight[lightest] else lightest
    if weight > space.gap_weight[lightest]:
        space.gap_weight[lightest] = weight
        space.gap_first[lightest, index], space.gap_span[lightest, index] = first, last - first


@inline
def _find_suspects(codes: np.ndarray, rows: np.ndarray, wanted: int, space: _Space) -> int:
    """One pass over the rows serves all the block's columns."""
    for case in range(len(rows)):
        send_for_codes(codes, rows, case)
        first_code = np.int64(rows[case]) * codes.shape[1]
        outside = wanted
        for gap in range(_GAPS):
            outside &= outside_ranges(codes, first_code, space.gap_first[gap], space.gap_span[gap])
        space.outside[case] = outside
    n_suspects = 0
    for case in range(len(rows)):
        outside = space.outside[case]
        space.suspects[np.uint64(n_suspects)], space.outside[np.uint64(n_suspects)] = case, outside
        n_suspects += outside != 0
    return n_suspects


@inline
def _pick(codes: np.ndarray, rows: np.ndarray, index: int, n_suspects: int, space: _Space, picked: np.ndarray) -> int:
    """List the cases in the column's marked bins. Returns how many, or what room to try for if they may not fit."""
    n_outside, n_picked, marked = 0, 0, space.marked[index]
    for suspect in range(n_suspects):
        picked[np.uint64(min(n_outside, len(picked) - 1))] = space.suspects[suspect]
        n_outside += space.outside[suspect] >> index & 1
    if n_outside >= len(picked):
        return n_outside
    for place in range(n_outside):
        case = picked[np.uint64(n_picked)] = picked[place]
        n_picked += marked[codes[rows[case], index]]
    return n_picked


@inline
def _sort_picks(cells: Cells, column: int, cases: Cases, n_picked: int, picks: _Picks) -> None:
    for pick in range(n_picked):
        case = picks.case[pick]
        picks.case[pick], picks.weight[pick], picks.target[pick] = (
            cases.row[case],
            cases.weight[case],
            cases.target[case],
        )
    rows = picks.case[:n_picked]
    for pick in range(n_picked):
        picks.value[pick] = picks.sorting.values[pick] = cell_in_turn(cells, rows, pick, column)
    sort_values(picks.sorting, picks.entries[:n_picked])


@inline
def _sweep(site: _Site, picks: _Picks, rules: Rules, logs: np.ndarray, space: _Space, proposal: Any) -> None:
    """Score the cuts that may reach the floor, passing over marked bins a case at a time and over the others whole."""
    table, known = site.table, site.table.known
    left, least = space.left[: len(known)], least_side(rules, known[WEIGHT])
    known_bits, one_row = known_information(rules, known, logs), int(rules.min_rows > 0)
    clear(left)
    proposal.gain, to_beat = NO_SPLIT, max(site.floor, NO_SPLIT)
    n_passed, low = 0, np.nan
    for level in range(len(table.codes)):
        code, inside = table.codes[level], tally_of(table, level)
        is_marked, passed = site.marked[code], left[WEIGHT]
        end = passed + inside[WEIGHT]
        while passed < end:  # weights add up exactly
            pick = case_in(picks.entries[np.uint64(n_passed)])
            high = picks.value[pick] if is_marked else site.value[code]
            if high > low:  # not so beside an unmarked bin of many values, where no cut can reach the floor
                gain = split_gain(rules, left, known, known_bits, logs)
                if gain > to_beat and allows(rules, left, known, least):
                    proposal.gain, to_beat = gain, gain + site.margin
                    set_cut(proposal, low, high, passed, known[WEIGHT])
            low = high
            if not is_marked:
                add(left, inside, 1.0)
                break
            n_passed += 1
            weight, target = picks.weight[pick], picks.target[pick]
            left[WEIGHT] = passed = passed + weight
            left[ROWS] += one_row
            if rules.n_classes:
                left[np.uint32(SUMS + space.slot_of[np.uint32(target)])] += weight
            else:
                left[SUMS] += weight * (target - site.stats[MEAN])
