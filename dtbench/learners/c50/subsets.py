"""C5.0's value subsets: levels merge pair by pair, and a division pays for the bits that it takes to name."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.engine.criteria.base import NO_SPLIT, Criterion
from dtbench.engine.criteria.entropy import Entropy, information, xlogx
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import Proposals
from dtbench.engine.search.bins import Block
from dtbench.engine.search.groupings import Grouping, OnePerLevel
from dtbench.engine.search.tables import CountTable, CountTables, table_of, tally_of
from dtbench.engine.specs import SplitSpec
from dtbench.engine.tally import SUMS, WEIGHT, WEIGHT_SLACK, add
from dtbench.learners.stirling import division_bits, stirling_table
from dtbench.runtime.jit import inline, kernel, subroutine

FEWEST_LEVELS = 3  # a column with fewer gets a branch for each
MAX_GROUPS = 1024  # merging takes their square in time and memory; with more, "alike" is loosened until they fit

_ALIKE = 1e-3  # class proportions this close are the same
_PAIR_MARGIN = 1e-4  # bits per unit of weight by which a later pair must be better
_ROUNDING = 1e-12


class _Space(NamedTuple):
    """A group is known by the place of its first level among the groups that are left once like levels are joined."""

    tallies: np.ndarray  # float64 (groups, widest tally)
    bits: np.ndarray  # float64 per group: its information
    live: np.ndarray  # int64: the groups not yet merged away, ascending
    loss: np.ndarray  # float64, groups by groups: the gain that is lost by merging with a later group
    least_loss: np.ndarray  # float64 per group: at most the least of its row of losses
    merges: np.ndarray  # int64 (groups, 2): who took in whom, in order
    branch_of: np.ndarray  # int64 per group
    logs: np.ndarray
    stirling: np.ndarray


class MergedLevels(Grouping):
    """The gain is net of the division's cost.

    If some of the column's levels are absent, a last branch is counted for them, but they are not listed.
    """

    figures = frozenset({"split_information"})

    def serves(self, criterion: Criterion) -> bool:
        """The cost of a division is in bits."""
        return criterion == Entropy()

    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """As in Grouping."""
        unmerged = OnePerLevel().propose(block, tables, frontier, spec).best
        size = min(tables.n_present.max(), MAX_GROUPS)
        space = _Space(
            tallies=np.empty((size, SUMS + frontier.stats.shape[1])),
            bits=np.empty(size),
            live=np.empty(size, np.int64),
            loss=np.empty(size * size),
            least_loss=np.empty(size),
            merges=np.empty((size, 2), np.int64),
            branch_of=np.empty(size, np.int64),
            logs=spec.logs_for(frontier.n_cases),
            stirling=stirling_table(),
        )
        proposals = Proposals(unmerged, tables.codes, np.empty_like(tables.codes))
        _merge_levels(block.n_bins, tables, spec.minima.weight - WEIGHT_SLACK, space, proposals)
        return proposals


@kernel
def _merge_levels(n_levels: np.ndarray, tables: CountTables, heavy: float, space: _Space, proposals: Proposals) -> None:
    for node in range(len(proposals.best)):
        for index in range(len(n_levels)):
            if n_levels[index] < FEWEST_LEVELS:
                continue
            proposal, table = proposals.best[node, index], table_of(tables, node, index)
            first, n_present = tables.first_code[node, index], len(table.codes)
            proposal.gain, heaviest = NO_SPLIT, 0.0
            for level in range(n_present):
                heaviest = max(heaviest, tally_of(table, level)[WEIGHT])
            if n_present >= 2 and heaviest >= heavy:
                _divide(table, heavy, space, proposals.branch[first : first + n_present], proposal)
                proposal.first_level, proposal.n_levels = first, n_present
                proposal.n_branches += n_present < n_levels[index]


@subroutine
def _divide(table: CountTable, heavy: float, space: _Space, branches: np.ndarray, proposal: Any) -> None:
    """Keep the stage of merging with the best gain ratio, the later on ties. The proposal comes scored unmerged."""
    n_levels, width, known, logs = len(table.codes), len(table.known), table.known[WEIGHT], space.logs
    total, gain = known + table.missing[WEIGHT], information(table.known, logs)
    for level in range(n_levels):
        gain -= information(tally_of(table, level), logs)
    proposal.gain, proposal.n_branches = max(gain, 0.0), n_levels
    best_ratio, best_stage = gain / proposal.split_information, -1

    alike, n_groups = _ALIKE / 2, -1
    while n_groups < 0:
        alike *= 2
        n_groups = _join_alike(table, alike, space, branches)
    gain = gain if alike == _ALIKE else information(table.known, logs)
    split_bits, n_heavy = xlogx(total, logs) - xlogx(total - known, logs), 0
    for group in range(n_groups):
        tally = space.tallies[group, :width]
        space.live[group], space.bits[group], space.least_loss[group] = group, information(tally, logs), -np.inf
        gain -= 0.0 if alike == _ALIKE else space.bits[group]
        split_bits -= xlogx(tally[WEIGHT], logs)
        n_heavy += tally[WEIGHT] >= heavy
        for earlier in range(group if n_groups > 2 else 0):
            _score_pair(earlier, group, n_groups, width, space)

    for n_left in range(n_groups, 1, -1):
        stage, cost = n_groups - n_left, division_bits(n_levels, n_left, space.stirling)
        if (stage or n_heavy >= 2) and (gain - cost) / split_bits >= best_ratio - _ROUNDING:
            best_ratio, best_stage = (gain - cost) / split_bits, stage
            proposal.gain, proposal.split_information = max(gain - cost * total / known, 0.0), split_bits
        if n_left == 2:
            break
        kept, gone = _best_pair(n_left, n_groups, heavy if n_heavy == 2 else np.inf, _PAIR_MARGIN * total, space)
        one, other = space.tallies[kept, WEIGHT], space.tallies[gone, WEIGHT]
        gain -= space.loss[kept * n_groups + gone]
        split_bits += xlogx(one, logs) + xlogx(other, logs) - xlogx(one + other, logs)
        n_heavy += int(one + other >= heavy) - int(one >= heavy) - int(other >= heavy)
        space.merges[stage, 0], space.merges[stage, 1] = kept, gone
        _merge(kept, gone, n_left, n_groups, width, space)

    if best_stage >= 0:
        proposal.n_branches = _number_groups(n_groups, best_stage, space)
    for level in range(n_levels):
        branches[level] = space.branch_of[branches[level]] if best_stage >= 0 else level


@inline
def _join_alike(table: CountTable, alike: float, space: _Space, group_of: np.ndarray) -> int:
    """Put each level in the first group of like class proportions. Returns how many groups, or -1 if too many."""
    n_groups = 0
    for level in range(len(table.codes)):
        tally, group = tally_of(table, level), 0
        while group < n_groups and not _are_alike(tally, space.tallies[group], alike):
            group += 1
        if group == len(space.tallies):
            return -1
        for slot in range(len(tally)):
            space.tallies[group, slot] = tally[slot] + (space.tallies[group, slot] if group < n_groups else 0.0)
        group_of[level], n_groups = group, max(n_groups, group + 1)
    return n_groups


@inline
def _are_alike(one: np.ndarray, other: np.ndarray, alike: float) -> bool:
    slot, leeway = SUMS, alike * one[WEIGHT] * other[WEIGHT]
    while slot < len(one) and abs(one[slot] * other[WEIGHT] - other[slot] * one[WEIGHT]) <= leeway:
        slot += 1
    return slot == len(one)


@inline
def _score_pair(earlier: int, later: int, n_groups: int, width: int, space: _Space) -> None:
    one, other = space.tallies[earlier], space.tallies[later]
    loss = xlogx(one[WEIGHT] + other[WEIGHT], space.logs) - space.bits[earlier] - space.bits[later]
    for slot in range(SUMS, width):
        loss -= xlogx(one[slot] + other[slot], space.logs)
    space.loss[earlier * n_groups + later] = loss
    space.least_loss[earlier] = min(space.least_loss[earlier], loss)


@inline
def _best_pair(n_live: int, n_groups: int, kept_apart: float, margin: float, space: _Space) -> tuple[int, int]:
    """The pair that loses least. Two groups that both weigh `kept_apart` may not merge."""
    to_beat, best_earlier, best_later = np.inf, 0, 0
    for place in range(n_live - 1):
        earlier, least = space.live[place], np.inf
        if space.least_loss[earlier] >= to_beat:
            continue
        for later_place in range(place + 1, n_live):
            later = space.live[later_place]
            loss = space.loss[earlier * n_groups + later]
            least = min(least, loss)
            if loss < to_beat and min(space.tallies[earlier, WEIGHT], space.tallies[later, WEIGHT]) < kept_apart:
                to_beat, best_earlier, best_later = loss - margin, earlier, later
        space.least_loss[earlier] = least
    return best_earlier, best_later


@inline
def _merge(kept: int, gone: int, n_live: int, n_groups: int, width: int, space: _Space) -> None:
    add(space.tallies[kept, :width], space.tallies[gone], 1.0)
    space.bits[kept] = information(space.tallies[kept, :width], space.logs)
    for place in range(n_live - 1):
        other = space.live[place] = space.live[place + (space.live[place] >= gone)]
        if other != kept and n_live > 3:
            _score_pair(min(kept, other), max(kept, other), n_groups, width, space)


@inline
def _number_groups(n_groups: int, n_merges: int, space: _Space) -> int:
    """Fill in each group's branch after this many merges. Returns the number of branches."""
    branch_of, n_branches = space.branch_of, 0
    for group in range(n_groups):
        branch_of[group] = group
    for merge in range(n_merges):
        branch_of[space.merges[merge, 1]] = space.merges[merge, 0]
    for group in range(n_groups):
        is_first = branch_of[group] == group
        branch_of[group] = n_branches if is_first else branch_of[branch_of[group]]
        n_branches += is_first
    return n_branches
