"""Ways to turn a categorical column's levels into branches."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.jit import inline, kernel
from dtbench.search.bins import Block
from dtbench.search.criteria import (
    NO_SPLIT,
    SUMS,
    WEIGHT,
    WEIGHT_SLACK,
    Rules,
    add,
    allows,
    clear,
    information,
    known_information,
    split_gain,
    xlogx,
)
from dtbench.search.frontier import Frontier, gain_scale
from dtbench.search.proposals import Proposals, blank
from dtbench.search.sorting import SortSpace, case_in, sort_space, sort_values
from dtbench.search.tables import CountTable, Tables, table_of, tally_of

# Proposes a split for each node and column of a block of categorical columns. The last argument is an xlogx table.
Grouping = Callable[[Block, Tables, Frontier, Rules, np.ndarray], Proposals]

MAX_LEVELS_TRIED_IN_FULL = 12


def one_per_level(block: Block, tables: Tables, frontier: Frontier, rules: Rules, logs: np.ndarray) -> Proposals:
    """A branch for every level, if two reach the minimum weight. The score is the split information times weight."""
    best = blank(frontier.n_nodes, len(block.columns))
    _score_levels(block.n_bins, tables, rules.min_weight, logs, best)
    return Proposals(best)


@kernel
def _score_levels(n_levels: np.ndarray, tables: Tables, min_weight: float, logs: np.ndarray, best: np.ndarray) -> None:
    for node in range(len(best)):
        for index in range(best.shape[1]):
            proposal, table = best[node, index], table_of(tables, node, index)
            known, missing = table.known[WEIGHT], table.missing[WEIGHT]
            gain, split_bits, n_heavy = information(table.known, logs), xlogx(known + missing, logs), 0
            for level in range(len(table.codes)):
                tally = tally_of(table, level)
                gain -= information(tally, logs)
                split_bits -= xlogx(tally[WEIGHT], logs)
                n_heavy += tally[WEIGHT] >= min_weight - WEIGHT_SLACK
            proposal.gain = max(gain, 0.0) if n_heavy >= 2 else NO_SPLIT
            proposal.known, proposal.score = known, split_bits - xlogx(missing, logs)
            proposal.n_levels, proposal.n_branches = 0, n_levels[index]


class _Space(NamedTuple):
    left: np.ndarray  # float64: a tally
    entries: np.ndarray  # int64: an order of the levels
    sorting: SortSpace


def two_subsets(block: Block, tables: Tables, frontier: Frontier, rules: Rules, logs: np.ndarray) -> Proposals:
    """The best division in two of the levels present (Breiman and others, 1984, with rpart's order of trial)."""
    size = block.n_bins.max()
    space = _Space(np.empty(SUMS + frontier.stats.shape[1]), np.empty(size, np.int64), sort_space(size))
    proposals = Proposals(blank(frontier.n_nodes, len(block.columns)), tables.codes, np.empty_like(tables.codes))
    _divide_levels(tables, frontier, rules, logs, space, proposals)
    return proposals


@kernel
def _divide_levels(
    tables: Tables, frontier: Frontier, rules: Rules, logs: np.ndarray, space: _Space, proposals: Proposals
) -> None:
    for node in range(len(frontier.node)):
        margin = rules.tolerance * gain_scale(frontier.weight[node], frontier.stats[node], rules.n_classes)
        for index in range(proposals.best.shape[1]):
            proposal, table = proposals.best[node, index], table_of(tables, node, index)
            first, n_levels = tables.first_code[node, index], len(table.codes)
            branches = proposals.branch[first : first + n_levels]
            proposal.first_level, proposal.n_levels, proposal.n_branches = first, n_levels, 2
            proposal.gain, proposal.known = NO_SPLIT, table.known[WEIGHT]
            if n_levels < 2:
                continue
            if n_levels == 2 or (rules.n_classes > 2 and n_levels <= MAX_LEVELS_TRIED_IN_FULL):
                proposal.gain = _try_every_subset(table, rules, logs, margin, space.left, branches)
                continue
            # With two classes, or a numeric target, the best division follows this one order.
            for slot in range(SUMS, len(table.known) if len(table.known) > SUMS + 2 else SUMS + 1):
                proposal.gain = _try_in_order(table, slot, rules, logs, margin, proposal.gain, space, branches)


@inline
def _try_every_subset(
    table: CountTable, rules: Rules, logs: np.ndarray, margin: float, space: np.ndarray, branches: np.ndarray
) -> float:
    """In Gray-code order, so that one level changes sides at each step."""
    left, known_bits = space[: len(table.known)], known_information(rules, table.known, logs)
    clear(left)
    best_gain, to_beat, best_subset, subset = NO_SPLIT, NO_SPLIT, 0, 0
    for step in range(1, 1 << len(branches) - 1):
        level = trailing_zeros(step)
        subset ^= 1 << level
        add(left, tally_of(table, level), 1.0 if subset >> level & 1 else -1.0)
        if allows(rules, left, table.known, rules.min_weight - WEIGHT_SLACK):
            gain = split_gain(rules, left, table.known, known_bits, logs)
            if gain > to_beat:
                best_gain, to_beat, best_subset = gain, gain + margin, subset
    for level in range(len(branches)):
        branches[level] = 1 - (best_subset >> level & 1)
    return best_gain


@inline
def _try_in_order(
    table: CountTable,
    slot: int,
    rules: Rules,
    logs: np.ndarray,
    margin: float,
    best_gain: float,
    space: _Space,
    branches: np.ndarray,
) -> float:
    """Cut the levels, ordered by one class's share or by their mean. Changes branches only if that beats best_gain."""
    order = space.entries[: len(branches)]
    for level in range(len(order)):
        space.sorting.values[level] = tally_of(table, level)[slot] / tally_of(table, level)[WEIGHT]
    sort_values(space.sorting, order)
    left, known_bits = space.left[: len(table.known)], known_information(rules, table.known, logs)
    clear(left)
    to_beat, best_cut = best_gain + margin if best_gain != NO_SPLIT else NO_SPLIT, -1
    for cut in range(len(order) - 1):
        add(left, tally_of(table, case_in(order[cut])), 1.0)
        if allows(rules, left, table.known, rules.min_weight - WEIGHT_SLACK):
            gain = split_gain(rules, left, table.known, known_bits, logs)
            if gain > to_beat:
                best_gain, to_beat, best_cut = gain, gain + margin, cut
    if best_cut >= 0:
        for place in range(len(order)):
            branches[case_in(order[place])] = place > best_cut
    return best_gain
