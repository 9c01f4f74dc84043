"""Each column's best surrogate for a node's binary split, by rpart's rules.

These work on a frontier whose classes are the split's two branches and UNROUTED. A proposal's gain is the weight that
it sends the same way as the split.
"""

import numpy as np

from dtbench.data.cells import Cells, cell_at
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier, cases_of
from dtbench.engine.proposals import Proposals, blank, set_cut
from dtbench.engine.search.bins import Block
from dtbench.engine.search.lists import Lists, list_of
from dtbench.engine.search.sorting import case_in, count_known, rank_in
from dtbench.engine.search.tables import CountTables, table_of, tally_of
from dtbench.engine.tally import SUMS, WEIGHT_SLACK
from dtbench.runtime.jit import inline, kernel

UNROUTED = 2
_LEAST_SIDE = 2 - WEIGHT_SLACK


def surrogates_along_lists(cells: Cells, lists: Lists, sides: Frontier) -> Proposals:
    best = blank(sides.n_nodes, lists.columns)
    _surrogates_along_lists(cells, lists, sides, np.empty(len(sides.cases.row)), best)
    return Proposals(best)


def surrogates_between_bins(block: Block, tables: CountTables) -> Proposals:
    best = blank(len(tables.width), block.columns)
    _surrogates_between_bins(block.value, tables, best)
    return Proposals(best)


def surrogates_on_levels(block: Block, tables: CountTables) -> Proposals:
    proposals = Proposals(
        blank(len(tables.width), block.columns), np.empty_like(tables.codes), np.empty_like(tables.codes)
    )
    _surrogates_on_levels(tables, proposals)
    return proposals


@inline
def _agreement(low_first: float, low_second: float, known_first: float, known_second: float) -> tuple[float, int]:
    """A cut's agreement and the branch of its low side, from the weight of each branch under it and in all."""
    same, opposite = low_first + known_second - low_second, low_second + known_first - low_first
    low = low_first + low_second
    allowed = min(low, known_first + known_second - low) >= _LEAST_SIDE
    return max(same, opposite) if allowed else NO_SPLIT, int(opposite > same)


@kernel
def _surrogates_along_lists(cells: Cells, lists: Lists, sides: Frontier, leads: np.ndarray, best: np.ndarray) -> None:
    for node in range(len(best)):
        cases = cases_of(sides, node)
        for case in range(len(cases.row)):
            leads[case] = cases.weight[case] * (int(cases.target[case] == 0) - int(cases.target[case] == 1))
        for index in range(len(lists.columns)):
            proposal, entries = best[node, index], list_of(lists, sides.start, node, index)
            proposal.gain = NO_SPLIT
            if sides.stats[node, 0] == 0:
                continue
            n_known, first, second = count_known(entries), sides.stats[node, 0], sides.stats[node, 1]
            most = max(first, second)
            for place in range(n_known, len(entries)):
                first -= max(leads[case_in(entries[place])], 0.0)
                second += min(leads[case_in(entries[place])], 0.0)
            if first + second <= most:
                continue
            most, cut, low_branch = _most_agreeing_cut(entries[:n_known], leads, first, second, most)
            if cut >= 0:
                low = cell_at(cells, cases.row[case_in(entries[cut])], lists.columns[index])
                high = cell_at(cells, cases.row[case_in(entries[cut + 1])], lists.columns[index])
                set_cut(proposal, low, high, np.nan, first + second)
                proposal.gain, proposal.low_branch = most, low_branch


@inline
def _most_agreeing_cut(
    entries: np.ndarray, leads: np.ndarray, first: float, second: float, most: float
) -> tuple[float, int, int]:
    """A case's lead is its weight if it takes the first branch, and minus that if it takes the second."""
    lead, low, cut, low_branch = 0.0, 0.0, -1, 0
    for place in range(len(entries) - 1):
        lead += leads[case_in(entries[place])]
        low += abs(leads[case_in(entries[place])])
        same, opposite = second + lead, first - lead
        if same > most or opposite > most:
            is_cut = rank_in(entries[place]) != rank_in(entries[place + 1])
            if is_cut and min(low, first + second - low) >= _LEAST_SIDE:
                most, cut, low_branch = max(same, opposite), place, int(opposite > same)
    return most, cut, low_branch


@kernel
def _surrogates_between_bins(value: np.ndarray, tables: CountTables, best: np.ndarray) -> None:
    for node in range(len(best)):
        for index in range(best.shape[1]):
            proposal, table = best[node, index], table_of(tables, node, index)
            proposal.gain = NO_SPLIT
            if tables.stats[node, 0] == 0:
                continue
            first, second, known_first, known_second = 0.0, 0.0, table.known[SUMS], table.known[SUMS + 1]
            for level in range(len(table.codes) - 1):
                first += tally_of(table, level)[SUMS]
                second += tally_of(table, level)[SUMS + 1]
                agreement, low_branch = _agreement(first, second, known_first, known_second)
                if agreement > proposal.gain:
                    low, high = value[index, table.codes[level]], value[index, table.codes[level + 1]]
                    set_cut(proposal, low, high, np.nan, known_first + known_second)
                    proposal.gain, proposal.low_branch = agreement, low_branch


@kernel
def _surrogates_on_levels(tables: CountTables, proposals: Proposals) -> None:
    for node in range(len(proposals.best)):
        majority = tables.stats[node, 1] >= tables.stats[node, 0]
        for index in range(proposals.best.shape[1]):
            proposal, table = proposals.best[node, index], table_of(tables, node, index)
            proposal.gain = NO_SPLIT
            if tables.stats[node, 0] == 0:
                continue
            listed = proposal.first_level = tables.first_code[node, index]
            agreeing, disagreeing = 0.0, 0.0
            for level in range(len(table.codes)):
                first, second = tally_of(table, level)[SUMS], tally_of(table, level)[SUMS + 1]
                if first + second > 0:
                    proposals.level[listed] = table.codes[level]
                    proposals.branch[listed] = majority if first == second else second > first
                    listed += 1
                    agreeing += max(first, second)
                    disagreeing += min(first, second)
            proposal.n_levels, proposal.n_branches = listed - proposal.first_level, 2
            # rpart wants two rows to disagree, and so rejects a perfect surrogate; that one is kept here.
            if agreeing >= _LEAST_SIDE and not 0 < disagreeing < _LEAST_SIDE:
                proposal.gain = agreeing
