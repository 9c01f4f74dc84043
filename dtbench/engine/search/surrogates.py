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

UNROUTED = 2  # the class of the cases that lack the split's own column
_LEAST_SIDE = 2 - WEIGHT_SLACK  # rpart wants two rows on each side of a surrogate
_NO_CUT = -1


def surrogates_along_lists(cells: Cells, lists: Lists, sides: Frontier) -> Proposals:
    """The best surrogate cut of each column that has sorted lists, at each node."""
    best = blank(sides.n_nodes, lists.columns)
    _surrogates_along_lists(cells, lists, sides, np.empty(len(sides.cases.row)), best)
    return Proposals(best)


def surrogates_between_bins(block: Block, tables: CountTables) -> Proposals:
    """The best surrogate cut of each numeric column of a block that has a bin for each value."""
    best = blank(len(tables.width), block.columns)
    _surrogates_between_bins(block.value, tables, best)
    return Proposals(best)


def surrogates_on_levels(block: Block, tables: CountTables) -> Proposals:
    """The best surrogate division of the levels of each column of a categorical block."""
    proposals = Proposals(
        best=blank(len(tables.width), block.columns),
        level=np.empty_like(tables.codes),
        branch=np.empty_like(tables.codes),
    )
    _surrogates_on_levels(tables, proposals)
    return proposals


@inline
def _agreement(low_first: float, low_second: float, known_first: float, known_second: float) -> tuple[float, int]:
    """A cut's agreement and the branch of its low side, from the weight of each branch under it and in all."""
    same = low_first + known_second - low_second
    opposite = low_second + known_first - low_first
    low = low_first + low_second
    allowed = min(low, known_first + known_second - low) >= _LEAST_SIDE
    agreement = max(same, opposite) if allowed else NO_SPLIT
    return agreement, int(opposite > same)


@kernel
def _surrogates_along_lists(
    cells: Cells, lists: Lists, sides: Frontier, signed_weights: np.ndarray, best: np.ndarray
) -> None:
    """Fill in `best` with the cuts that agree with more weight than the split's heavier branch has.

    `signed_weights` is scratch space. It holds a case's weight if the case takes the first branch, minus its weight if
    it takes the second, and 0 if it is unrouted; so a scan needs no test of the branch.
    """
    for node in range(len(best)):
        cases = cases_of(sides, node)
        for case in range(len(cases.row)):
            sign = int(cases.target[case] == 0) - int(cases.target[case] == 1)
            signed_weights[case] = cases.weight[case] * sign
        for index in range(len(lists.columns)):
            proposal = best[node, index]
            proposal.gain = NO_SPLIT
            if sides.stats[node, 0] == 0:
                continue
            entries = list_of(lists, sides.start, node, index)
            n_known = count_known(entries)
            first = sides.stats[node, 0]
            second = sides.stats[node, 1]
            majority = max(first, second)
            for place in range(n_known, len(entries)):  # a case that lacks this column cannot agree
                signed_weight = signed_weights[case_in(entries[place])]
                first -= max(signed_weight, 0.0)
                second += min(signed_weight, 0.0)
            if first + second <= majority:
                continue
            agreement, cut, low_branch = _most_agreeing_cut(entries[:n_known], signed_weights, first, second, majority)
            if cut != _NO_CUT:
                low = cell_at(cells, cases.row[case_in(entries[cut])], lists.columns[index])
                high = cell_at(cells, cases.row[case_in(entries[cut + 1])], lists.columns[index])
                set_cut(proposal, low, high, np.nan, first + second)
                proposal.gain = agreement
                proposal.low_branch = low_branch


@inline
def _most_agreeing_cut(
    entries: np.ndarray, signed_weights: np.ndarray, first: float, second: float, most: float
) -> tuple[float, int, int]:
    """The best cut's agreement, the place of the entry under it, and the branch of its low side.

    The entries are the known ones, and `first` and `second` are their weights in the two branches. The place is _NO_CUT
    unless some cut agrees with more weight than `most`.
    """
    signed_low = 0.0  # under the cut, the first branch's weight less the second's
    low = 0.0
    cut = _NO_CUT
    low_branch = 0
    for place in range(len(entries) - 1):
        signed_low += signed_weights[case_in(entries[place])]
        low += abs(signed_weights[case_in(entries[place])])
        same = second + signed_low
        opposite = first - signed_low
        if same > most or opposite > most:
            is_cut = rank_in(entries[place]) != rank_in(entries[place + 1])
            if is_cut and min(low, first + second - low) >= _LEAST_SIDE:
                most = max(same, opposite)
                cut = place
                low_branch = int(opposite > same)
    return most, cut, low_branch


@kernel
def _surrogates_between_bins(value: np.ndarray, tables: CountTables, best: np.ndarray) -> None:
    """Fill in `best` with the cut between bins that agrees most. `value` has each bin's one value."""
    for node in range(len(best)):
        for index in range(best.shape[1]):
            proposal = best[node, index]
            table = table_of(tables, node, index)
            proposal.gain = NO_SPLIT
            if tables.stats[node, 0] == 0:
                continue
            first = 0.0
            second = 0.0
            known_first = table.known[SUMS]
            known_second = table.known[SUMS + 1]
            for level in range(len(table.codes) - 1):
                first += tally_of(table, level)[SUMS]
                second += tally_of(table, level)[SUMS + 1]
                agreement, low_branch = _agreement(first, second, known_first, known_second)
                if agreement > proposal.gain:
                    low = value[index, table.codes[level]]
                    high = value[index, table.codes[level + 1]]
                    set_cut(proposal, low, high, np.nan, known_first + known_second)
                    proposal.gain = agreement
                    proposal.low_branch = low_branch


@kernel
def _surrogates_on_levels(tables: CountTables, proposals: Proposals) -> None:
    """Fill in the proposals: each level takes the branch that most of its weight takes, or on a tie the heavier one."""
    for node in range(len(proposals.best)):
        majority = tables.stats[node, 1] >= tables.stats[node, 0]
        for index in range(proposals.best.shape[1]):
            proposal = proposals.best[node, index]
            table = table_of(tables, node, index)
            proposal.gain = NO_SPLIT
            if tables.stats[node, 0] == 0:
                continue
            listed = tables.first_code[node, index]
            proposal.first_level = listed
            agreeing = 0.0
            disagreeing = 0.0
            for level in range(len(table.codes)):
                first = tally_of(table, level)[SUMS]
                second = tally_of(table, level)[SUMS + 1]
                if first + second > 0:
                    proposals.level[listed] = table.codes[level]
                    proposals.branch[listed] = majority if first == second else second > first
                    listed += 1
                    agreeing += max(first, second)
                    disagreeing += min(first, second)
            proposal.n_levels = listed - proposal.first_level
            proposal.n_branches = 2
            # rpart wants two rows to disagree, and so rejects a perfect surrogate; that one is kept here.
            if agreeing >= _LEAST_SIDE and not 0 < disagreeing < _LEAST_SIDE:
                proposal.gain = agreeing
