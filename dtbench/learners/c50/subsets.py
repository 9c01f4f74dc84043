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
_TOO_MANY = -1  # as a number of groups
_UNMERGED = -1  # as a stage: before even like levels are joined
_KEPT = 0  # the columns of the merges
_GONE = 1


class _Space(NamedTuple):
    """A group is known by the place of its first level among the groups that are left once like levels are joined."""

    tallies: np.ndarray  # float64 (groups, widest tally)
    bits: np.ndarray  # float64 per group: its information
    live: np.ndarray  # int64: the groups not yet merged away, ascending
    loss: np.ndarray  # float64, groups by groups: the gain that is lost by merging with a later group
    least_loss: np.ndarray  # float64 per group: at most the least of its row of losses
    merges: np.ndarray  # int64 (groups, 2): the group kept and the group merged into it, in order
    branch_of: np.ndarray  # int64 per group
    logs: np.ndarray  # for xlogx
    stirling: np.ndarray  # for division_bits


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
        proposals = Proposals(best=unmerged, level=tables.codes, branch=np.empty_like(tables.codes))
        _merge_levels(block.n_bins, tables, spec.minima.weight - WEIGHT_SLACK, space, proposals)
        return proposals


@kernel
def _merge_levels(
    n_levels: np.ndarray, tables: CountTables, min_weight: float, space: _Space, proposals: Proposals
) -> None:
    """Replace each proposal, which comes with a branch for each level, by the best division into subsets.

    `n_levels` has each column's declared levels. A group is heavy if it weighs at least `min_weight`.
    """
    for node in range(len(proposals.best)):
        for index in range(len(n_levels)):
            if n_levels[index] < FEWEST_LEVELS:
                continue
            proposal = proposals.best[node, index]
            table = table_of(tables, node, index)
            first = tables.first_code[node, index]
            n_present = len(table.codes)
            proposal.gain = NO_SPLIT
            heaviest = 0.0
            for level in range(n_present):
                heaviest = max(heaviest, tally_of(table, level)[WEIGHT])
            if n_present >= 2 and heaviest >= min_weight:
                _divide(table, min_weight, space, proposals.branch[first : first + n_present], proposal)
                proposal.first_level = first
                proposal.n_levels = n_present
                proposal.n_branches += n_present < n_levels[index]


@subroutine
def _divide(table: CountTable, min_weight: float, space: _Space, branches: np.ndarray, proposal: Any) -> None:
    """Fill in the proposal and each level's branch from the stage of merging with the best gain ratio.

    The later stage wins a tie. The proposal must come with the split information of the unmerged levels.
    """
    n_levels = len(table.codes)
    width = len(table.known)
    logs = space.logs
    known = table.known[WEIGHT]
    total = known + table.missing[WEIGHT]
    gain = information(table.known, logs)
    for level in range(n_levels):
        gain -= information(tally_of(table, level), logs)
    proposal.gain = max(gain, 0.0)
    proposal.n_branches = n_levels
    best_ratio = gain / proposal.split_information
    best_stage = _UNMERGED

    # Stage 0 joins like levels. It keeps the unmerged gain, as in C5.0, unless the tolerance had to be loosened.
    tolerance = _ALIKE / 2
    n_groups = _TOO_MANY
    while n_groups == _TOO_MANY:
        tolerance *= 2
        n_groups = _join_alike(table, tolerance, space, branches)
    is_loosened = tolerance != _ALIKE
    if is_loosened:
        gain = information(table.known, logs)
    split_bits = xlogx(total, logs) - xlogx(total - known, logs)
    n_heavy = 0
    for group in range(n_groups):
        tally = space.tallies[group, :width]
        space.live[group] = group
        space.bits[group] = information(tally, logs)
        space.least_loss[group] = -np.inf
        if is_loosened:
            gain -= space.bits[group]
        split_bits -= xlogx(tally[WEIGHT], logs)
        n_heavy += tally[WEIGHT] >= min_weight
        if n_groups > 2:
            for earlier in range(group):
                _score_pair(earlier, group, n_groups, width, space)

    # Each later stage merges the pair that loses the least gain.
    for n_left in range(n_groups, 1, -1):
        stage = n_groups - n_left
        cost = division_bits(n_levels, n_left, space.stirling)
        ratio = (gain - cost) / split_bits
        if (stage > 0 or n_heavy >= 2) and ratio >= best_ratio - _ROUNDING:
            best_ratio = ratio
            best_stage = stage
            proposal.gain = max(gain - cost * total / known, 0.0)
            proposal.split_information = split_bits
        if n_left == 2:
            break
        kept_apart = min_weight if n_heavy == 2 else np.inf  # the last two heavy groups may not merge
        kept, gone = _best_pair(n_left, n_groups, kept_apart, _PAIR_MARGIN * total, space)
        one = space.tallies[kept, WEIGHT]
        other = space.tallies[gone, WEIGHT]
        gain -= space.loss[kept * n_groups + gone]
        split_bits += xlogx(one, logs) + xlogx(other, logs) - xlogx(one + other, logs)
        n_heavy += int(one + other >= min_weight) - int(one >= min_weight) - int(other >= min_weight)
        space.merges[stage, _KEPT] = kept
        space.merges[stage, _GONE] = gone
        _merge(kept, gone, n_left, n_groups, width, space)

    if best_stage == _UNMERGED:
        for level in range(n_levels):
            branches[level] = level
    else:
        proposal.n_branches = _number_groups(n_groups, best_stage, space)
        for level in range(n_levels):
            branches[level] = space.branch_of[branches[level]]


@inline
def _join_alike(table: CountTable, tolerance: float, space: _Space, group_of: np.ndarray) -> int:
    """Put each level in the first group of like class proportions. Returns how many groups, or _TOO_MANY.

    Fills in `group_of` and the groups' tallies.
    """
    n_groups = 0
    for level in range(len(table.codes)):
        tally = tally_of(table, level)
        group = 0
        while group < n_groups and not _are_alike(tally, space.tallies[group], tolerance):
            group += 1
        if group == len(space.tallies):
            return _TOO_MANY
        for slot in range(len(tally)):
            space.tallies[group, slot] = tally[slot] + (space.tallies[group, slot] if group < n_groups else 0.0)
        group_of[level] = group
        n_groups = max(n_groups, group + 1)
    return n_groups


@inline
def _are_alike(one: np.ndarray, other: np.ndarray, tolerance: float) -> bool:
    """Whether every class's share of two tallies agrees within the tolerance. Cross-multiplying spares a division."""
    slot = SUMS
    leeway = tolerance * one[WEIGHT] * other[WEIGHT]
    while slot < len(one) and abs(one[slot] * other[WEIGHT] - other[slot] * one[WEIGHT]) <= leeway:
        slot += 1
    return slot == len(one)


@inline
def _score_pair(earlier: int, later: int, n_groups: int, width: int, space: _Space) -> None:
    """Record the gain that is lost by merging two groups, and keep the earlier one's least loss a lower bound."""
    one = space.tallies[earlier]
    other = space.tallies[later]
    loss = xlogx(one[WEIGHT] + other[WEIGHT], space.logs) - space.bits[earlier] - space.bits[later]
    for slot in range(SUMS, width):
        loss -= xlogx(one[slot] + other[slot], space.logs)
    space.loss[earlier * n_groups + later] = loss
    space.least_loss[earlier] = min(space.least_loss[earlier], loss)


@inline
def _best_pair(n_live: int, n_groups: int, kept_apart: float, margin: float, space: _Space) -> tuple[int, int]:
    """The pair of live groups that loses least. A later pair must be better by the margin.

    Two groups that both weigh `kept_apart` may not merge. The least losses let most rows be skipped, and are renewed
    for the others.
    """
    to_beat = np.inf
    best_earlier = 0
    best_later = 0
    for place in range(n_live - 1):
        earlier = space.live[place]
        least = np.inf
        if space.least_loss[earlier] >= to_beat:
            continue
        for later_place in range(place + 1, n_live):
            later = space.live[later_place]
            loss = space.loss[earlier * n_groups + later]
            least = min(least, loss)
            if loss < to_beat and min(space.tallies[earlier, WEIGHT], space.tallies[later, WEIGHT]) < kept_apart:
                to_beat = loss - margin
                best_earlier = earlier
                best_later = later
        space.least_loss[earlier] = least
    return best_earlier, best_later


@inline
def _merge(kept: int, gone: int, n_live: int, n_groups: int, width: int, space: _Space) -> None:
    """Add one group to another, take it off the live list, and score the merged group's pairs if more are to merge."""
    add(space.tallies[kept, :width], space.tallies[gone], 1.0)
    space.bits[kept] = information(space.tallies[kept, :width], space.logs)
    n_left = n_live - 1
    for place in range(n_left):
        other = space.live[place + (space.live[place] >= gone)]
        space.live[place] = other
        if other != kept and n_left > 2:
            _score_pair(min(kept, other), max(kept, other), n_groups, width, space)


@inline
def _number_groups(n_groups: int, n_merges: int, space: _Space) -> int:
    """Fill in each group's branch after this many merges. Returns the number of branches."""
    branch_of = space.branch_of
    n_branches = 0
    for group in range(n_groups):
        branch_of[group] = group
    for merge in range(n_merges):
        branch_of[space.merges[merge, _GONE]] = space.merges[merge, _KEPT]
    for group in range(n_groups):
        is_first = branch_of[group] == group
        branch_of[group] = n_branches if is_first else branch_of[branch_of[group]]
        n_branches += is_first
    return n_branches
