"""Groupings: ways to turn a categorical column's levels into branches. Some learners bring their own."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, Criterion, impurity, prepare, split_gain
from dtbench.engine.criteria.entropy import xlogx
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import Proposals, blank
from dtbench.engine.search.bins import Block
from dtbench.engine.search.sorting import SortSpace, case_in, sort_space, sort_values
from dtbench.engine.search.tables import CountTable, CountTables, table_of, tally_of
from dtbench.engine.specs import SplitSpec, allows, tie_margin
from dtbench.engine.tally import SUMS, USUAL_WIDTH, WEIGHT, WEIGHT_SLACK, add, clear
from dtbench.runtime.jit import inline, kernel

MAX_LEVELS_TRIED_IN_FULL = 12


class Grouping(ABC):
    """Proposes a split for each categorical column, from its count tables."""

    is_binary: ClassVar[bool] = False  # every split has two branches
    figures: ClassVar[frozenset[str]] = frozenset()  # what its proposals hold for a chooser, beyond gain and known

    def serves(self, criterion: Criterion) -> bool:
        """Whether it can be used with this criterion."""
        return True

    @abstractmethod
    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """A proposal for each node and column of the block. A split must send rows down at least two branches."""


def listing_present_levels(block: Block, tables: CountTables) -> Proposals:
    """Blank proposals in which a table's run of levels is the codes that it has, from its first_code."""
    return Proposals(blank(len(tables.width), block.columns), tables.codes, np.empty_like(tables.codes))


class OnePerLevel(Grouping):
    """A branch for every level, if two reach the minimum weight.

    In a column of more than most_levels_listed, only the levels that are present at the node get a branch.
    """

    figures = frozenset({"split_information"})

    def __init__(self, most_levels_listed: float = np.inf) -> None:
        self.most_levels_listed = float(most_levels_listed)

    def serves(self, criterion: Criterion) -> bool:
        """The gain of many branches is a fall in impurity."""
        return criterion.defines("impurity")

    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """As in Grouping."""
        proposals = listing_present_levels(block, tables)
        logs = spec.logs_for(frontier.n_cases)
        any_listed = _score_levels(block.n_bins, self.most_levels_listed, tables, spec, logs, proposals)
        return proposals if any_listed else Proposals(proposals.best)


@kernel
def _score_levels(
    n_levels: np.ndarray,
    most_levels_listed: float,
    tables: CountTables,
    spec: SplitSpec,
    logs: np.ndarray,
    proposals: Proposals,
) -> bool:
    """Fill in the proposals. Returns whether any of them lists its levels."""
    any_listed = False
    for node in range(len(proposals.best)):
        for index in range(len(n_levels)):
            proposal = proposals.best[node, index]
            table = table_of(tables, node, index)
            known = table.known[WEIGHT]
            missing = table.missing[WEIGHT]
            gain = impurity(spec.criterion, table.known, logs)
            split_bits = xlogx(known + missing, logs)
            n_heavy = 0
            for level in range(len(table.codes)):
                tally = tally_of(table, level)
                gain -= impurity(spec.criterion, tally, logs)
                split_bits -= xlogx(tally[WEIGHT], logs)
                n_heavy += tally[WEIGHT] >= spec.minima.weight - WEIGHT_SLACK
            proposal.gain = max(gain, 0.0) if n_heavy >= 2 else NO_SPLIT
            proposal.known = known
            proposal.split_information = split_bits - xlogx(missing, logs)
            proposal.n_levels = 0
            proposal.n_branches = n_levels[index]
            if n_levels[index] > most_levels_listed:
                branch_per_present_level(tables, node, index, proposals)
                any_listed = True
    return any_listed


@inline
def branch_per_present_level(tables: CountTables, node: int, index: int, proposals: Proposals) -> None:
    """In proposals from listing_present_levels, give each of one table's levels a branch of its own."""
    proposal = proposals.best[node, index]
    proposal.first_level = tables.first_code[node, index]
    proposal.n_levels = proposal.n_branches = tables.n_present[node, index]
    for level in range(proposal.n_levels):
        proposals.branch[proposal.first_level + level] = level


class _SubsetSpace(NamedTuple):
    left: np.ndarray  # float64: a tally
    entries: np.ndarray  # int64: an order of the levels
    sorting: SortSpace


class TwoSubsets(Grouping):
    """The best division in two of the levels present (Breiman and others, 1984, with rpart's order of trial).

    With two classes or a numeric target only the cuts of one order are tried, which is exact for a concave impurity.
    """

    is_binary = True

    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """As in Grouping."""
        size = block.n_bins.max()
        space = _SubsetSpace(np.empty(SUMS + frontier.stats.shape[1]), np.empty(size, np.int64), sort_space(size))
        proposals = listing_present_levels(block, tables)
        _divide_levels(tables, frontier, spec, spec.logs_for(frontier.n_cases), space, proposals)
        return proposals


@kernel
def _divide_levels(
    tables: CountTables,
    frontier: Frontier,
    spec: SplitSpec,
    logs: np.ndarray,
    space: _SubsetSpace,
    proposals: Proposals,
) -> None:
    """Fill in proposals from listing_present_levels."""
    for node in range(len(frontier.node)):
        margin = tie_margin(spec, frontier.weight[node], frontier.stats[node])
        for index in range(proposals.best.shape[1]):
            table = table_of(tables, node, index)
            first = tables.first_code[node, index]
            n_levels = len(table.codes)
            proposal = proposals.best[node, index]
            proposal.first_level = first
            proposal.n_levels = n_levels
            proposal.n_branches = 2
            proposal.gain = NO_SPLIT
            proposal.known = table.known[WEIGHT]
            if n_levels < 2:
                continue
            branches = proposals.branch[first : first + n_levels]
            if n_levels == 2 or (spec.n_classes > 2 and n_levels <= MAX_LEVELS_TRIED_IN_FULL):
                proposal.gain = _try_every_subset(table, spec, logs, margin, space.left, branches)
                continue
            n_orders = len(table.known) - SUMS if len(table.known) > USUAL_WIDTH else 1
            for slot in range(SUMS, SUMS + n_orders):
                proposal.gain = _try_in_order(table, slot, spec, logs, margin, proposal.gain, space, branches)


@inline
def _try_every_subset(
    table: CountTable, spec: SplitSpec, logs: np.ndarray, margin: float, scratch: np.ndarray, branches: np.ndarray
) -> float:
    """Fill in the branches, and return the gain. In Gray-code order, one level changes sides at each step."""
    left = scratch[: len(table.known)]
    clear(left)
    prepared = prepare(spec.criterion, table.known, logs)
    best_gain = to_beat = NO_SPLIT
    best_subset = subset = 0
    for step in range(1, 1 << len(branches) - 1):
        level = trailing_zeros(step)
        subset ^= 1 << level
        add(left, tally_of(table, level), 1.0 if subset >> level & 1 else -1.0)
        if allows(spec.minima, left, table.known, spec.minima.weight - WEIGHT_SLACK):
            gain = split_gain(spec.criterion, left, table.known, prepared, logs)
            if gain > to_beat:
                best_gain = gain
                best_subset = subset
                to_beat = gain + margin
    for level in range(len(branches)):
        branches[level] = 1 - (best_subset >> level & 1)
    return best_gain


@inline
def _try_in_order(
    table: CountTable,
    slot: int,
    spec: SplitSpec,
    logs: np.ndarray,
    margin: float,
    best_gain: float,
    space: _SubsetSpace,
    branches: np.ndarray,
) -> float:
    """Cut the levels, ordered by one class's share or by their mean. Changes branches only if that beats best_gain."""
    order = space.entries[: len(branches)]
    for level in range(len(order)):
        space.sorting.values[level] = tally_of(table, level)[slot] / tally_of(table, level)[WEIGHT]
    sort_values(space.sorting, order)
    left = space.left[: len(table.known)]
    clear(left)
    prepared = prepare(spec.criterion, table.known, logs)
    to_beat = best_gain + margin if best_gain != NO_SPLIT else NO_SPLIT
    best_cut = NO_CUT
    for cut in range(len(order) - 1):
        add(left, tally_of(table, case_in(order[cut])), 1.0)
        if allows(spec.minima, left, table.known, spec.minima.weight - WEIGHT_SLACK):
            gain = split_gain(spec.criterion, left, table.known, prepared, logs)
            if gain > to_beat:
                best_gain = gain
                best_cut = cut
                to_beat = gain + margin
    if best_cut != NO_CUT:
        for place in range(len(order)):
            branches[case_in(order[place])] = place > best_cut
    return best_gain
