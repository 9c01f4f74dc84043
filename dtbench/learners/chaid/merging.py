"""CHAID's grouping: merge a column's levels for as long as they do not differ significantly."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import PROPOSAL, Proposals
from dtbench.engine.search.bins import Block
from dtbench.engine.search.groupings import Grouping, listing_present_levels
from dtbench.engine.search.sorting import SortSpace, case_in, rank_in, sort_space, sort_values
from dtbench.engine.search.tables import CountTable, CountTables, table_of, tally_of
from dtbench.engine.specs import SplitSpec
from dtbench.engine.tally import SUMS, WEIGHT, WEIGHT_SLACK, add, clear
from dtbench.learners.chaid.significance import Verdict, compare_groups, log_exhaustive_multiplier, log_multiplier
from dtbench.runtime.jit import inline, kernel, subroutine

MAX_LEVELS_MERGED = 256  # merging takes cubic time, so more levels than this are pooled first

# A PROPOSAL that holds a test's results in the places of figures that CHAID has no use for.
_TEST_RESULTS = {"split_information": "log_adjusted_p", "gap": "log_p", "spread": "statistic"}
TESTED_PROPOSAL = np.dtype([(_TEST_RESULTS.get(field[0], field[0]), field[1]) for field in PROPOSAL.descr])

_TIE = 1e-10  # p-values whose logarithms are relatively this close are equal
_LOG_OF_ZERO = -1075 * math.log(2)  # as in chaidr, the stages of an exhaustive search tie where p rounds to 0
_NOWHERE = -1  # as the place of a group


class Merging(NamedTuple):
    """The rules of merging, for all the columns of a table."""

    ordinal: np.ndarray  # bool per column: only neighbours may merge
    missing_level: np.ndarray  # int64 per column. If the column is ordinal this level floats: it may join any group
    alpha: float  # a pair merges while its p-value is above this
    exhaustive: bool  # merge down to two groups instead, and keep the most significant stage


class _Space(NamedTuple):
    """A group is named by one of its pools, and a pool is one level unless there are too many."""

    pool_of: np.ndarray  # int64 per level
    order: np.ndarray  # int64 per level
    sorting: SortSpace
    tallies: np.ndarray  # float64 (groups + 1, widest tally); the last is spare
    group_of: np.ndarray  # int64 per pool
    groups: np.ndarray  # int64: those that remain, in the order of their branches
    trial: np.ndarray  # int64: some groups to compare
    pair_log_p: np.ndarray  # float64 (groups, groups): a pair's log p, or NaN until it is needed
    joins: np.ndarray  # int64 (groups, 2): the pairs merged so far, as places in `groups`
    ways: np.ndarray  # float64: scratch space for log_multiplier


class _Column(NamedTuple):
    """One column at one node."""

    width: int
    n_classes: int
    ordinal: bool
    floating: bool  # its last level is the missing one, and floats


class MergeAlike(Grouping):
    """Its proposals are TESTED_PROPOSAL.

    The test's results are those before light groups were joined to others, which may leave just one branch.
    """

    figures = frozenset(_TEST_RESULTS.values())

    def __init__(self, merging: Merging) -> None:
        self.merging = merging

    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """As in Grouping."""
        n_levels = block.n_bins.max()
        size = min(n_levels, MAX_LEVELS_MERGED) + 1
        space = _Space(
            pool_of=np.empty(n_levels, np.int64),
            order=np.empty(n_levels, np.int64),
            sorting=sort_space(n_levels),
            tallies=np.empty((size + 1, SUMS + frontier.stats.shape[1])),
            group_of=np.empty(size, np.int64),
            groups=np.empty(size, np.int64),
            trial=np.empty(size, np.int64),
            pair_log_p=np.empty((size, size)),
            joins=np.empty((size, 2), np.int64),
            ways=np.empty(size + 1),
        )
        proposals = listing_present_levels(block, tables)
        tested = proposals._replace(best=proposals.best.view(TESTED_PROPOSAL))
        _merge_levels(block.columns, tables, spec.n_classes, spec.minima.weight, self.merging, space, tested)
        return proposals


@kernel
def _merge_levels(
    columns: np.ndarray,
    tables: CountTables,
    n_classes: int,
    min_weight: float,
    merging: Merging,
    space: _Space,
    proposals: Proposals,
) -> None:
    """Fill in each column's proposal at each node, and the branch of each of its levels.

    The proposals must list the levels that are present, as the tables do.
    """
    for node in range(len(proposals.best)):
        for index in range(len(columns)):
            proposal = proposals.best[node, index]
            table = table_of(tables, node, index)
            first = tables.first_code[node, index]
            n_levels = len(table.codes)
            proposal.gain = NO_SPLIT
            proposal.known = table.known[WEIGHT]
            if n_levels < 2:
                continue
            ordinal = merging.ordinal[columns[index]]
            floating = ordinal and table.codes[-1] == merging.missing_level[columns[index]]
            column = _Column(width=len(table.known), n_classes=n_classes, ordinal=ordinal, floating=floating)
            n_groups = _form_groups(table, column, merging, space)
            if n_groups < 2:
                continue

            verdict = _compare(column, space, space.groups[:n_groups])
            if merging.exhaustive:
                log_bonferroni = log_exhaustive_multiplier(n_levels, ordinal)
            else:
                log_bonferroni = log_multiplier(n_levels, n_groups, ordinal, floating, space.ways)
            proposal.log_adjusted_p = min(verdict.log_p + log_bonferroni, 0.0)
            proposal.log_p = verdict.log_p
            proposal.statistic = verdict.statistic

            n_groups = _join_light_groups(column, space, n_groups, space.pool_of[n_levels - 1], min_weight)
            proposal.gain = _compare(column, space, space.groups[:n_groups]).gain
            proposal.first_level = first
            proposal.n_levels = n_levels
            proposal.n_branches = n_groups
            branch_of = space.trial  # free now that the comparisons are over
            for branch in range(n_groups):
                branch_of[space.groups[branch]] = branch
            for level in range(n_levels):
                proposals.branch[first + level] = branch_of[space.group_of[space.pool_of[level]]]


@inline
def _compare(column: _Column, space: _Space, groups: np.ndarray) -> Verdict:
    """Test these groups against each other."""
    return compare_groups(space.tallies, groups, column.width, column.n_classes)


@inline
def _is_below(log_p: float, other: float) -> bool:
    """Whether one p-value is smaller than another by more than rounding, given their logarithms."""
    return log_p * (1 - _TIE) < other


@subroutine
def _form_groups(table: CountTable, column: _Column, merging: Merging, space: _Space) -> int:
    """Merge a table's levels, and leave the groups in the space. Returns how many there are."""
    n_pools = _pool_levels(table, column, space)
    _start_afresh(table, column, space, n_pools)
    n_groups = n_pools
    best_log_p = math.inf
    n_best = n_groups
    while True:
        n_merging = n_groups - column.floating
        if merging.exhaustive:
            log_p = max(_compare(column, space, space.groups[:n_merging]).log_p, _LOG_OF_ZERO)
            if _is_below(log_p, best_log_p):
                best_log_p = log_p
                n_best = n_groups
        if n_merging <= 2:
            break
        low, high, log_p = _most_alike_pair(column, space, n_merging)
        if not merging.exhaustive and log_p <= math.log(merging.alpha):
            break
        space.joins[n_pools - n_groups, 0] = low
        space.joins[n_pools - n_groups, 1] = high
        n_groups = _join(space, n_groups, low, high)
    if merging.exhaustive:  # replay the merges as far as the best stage
        _start_afresh(table, column, space, n_pools)
        n_groups = n_pools
        for step in range(n_pools - n_best):
            n_groups = _join(space, n_groups, space.joins[step, 0], space.joins[step, 1])
    if column.floating and n_groups > 2:
        return _place_floating(column, space, n_groups)
    return n_groups


@inline
def _pool_levels(table: CountTable, column: _Column, space: _Space) -> int:
    """Fill in each level's pool, and return the number of pools.

    Each level has a pool of its own unless they are too many. Then runs of neighbours, or of similar levels, share one.
    """
    n_levels = len(table.codes) - column.floating
    n_pools = 0
    if n_levels <= MAX_LEVELS_MERGED:
        for level in range(len(table.codes)):
            space.pool_of[level] = level
        return len(table.codes)
    for level in range(n_levels):
        space.sorting.values[level] = (
            level if column.ordinal else _pooling_key(tally_of(table, level), column.n_classes)
        )
    order = space.order[:n_levels]
    next_start = 0
    sort_values(space.sorting, order)
    for place in range(n_levels):
        if place == 0 or (place >= next_start and rank_in(order[place]) != rank_in(order[place - 1])):
            next_start = place + (n_levels + MAX_LEVELS_MERGED - 1) // MAX_LEVELS_MERGED
            n_pools += 1
        space.pool_of[case_in(order[place])] = n_pools - 1
    if column.floating:
        space.pool_of[n_levels] = n_pools
    return n_pools + column.floating


@inline
def _pooling_key(tally: np.ndarray, n_classes: int) -> float:
    """A key that orders levels by their mean, or by their commonest class and then its share."""
    if not n_classes:
        return tally[SUMS] / tally[WEIGHT]
    commonest = SUMS
    for slot in range(SUMS, len(tally)):
        if tally[slot] > tally[commonest]:
            commonest = slot
    return commonest - SUMS + tally[commonest] / tally[WEIGHT]


@subroutine
def _start_afresh(table: CountTable, column: _Column, space: _Space, n_pools: int) -> None:
    """Make each pool a group of its own, with its levels' tallies and no pair tested yet."""
    for pool in range(n_pools):
        space.groups[pool] = space.group_of[pool] = pool
        clear(space.tallies[pool])
        for other in range(n_pools):
            space.pair_log_p[pool, other] = np.nan
    for level in range(len(table.codes)):
        add(space.tallies[space.pool_of[level], : column.width], tally_of(table, level), 1.0)


@subroutine
def _join(space: _Space, n_groups: int, destination: int, source: int) -> int:
    """Merge the group at the place `source` into that at `destination`. Returns how many groups remain."""
    kept = space.groups[destination]
    gone = space.groups[source]
    add(space.tallies[kept], space.tallies[gone], 1.0)
    for place in range(source, n_groups - 1):
        space.groups[place] = space.groups[place + 1]
    for pool in range(len(space.group_of)):
        space.pair_log_p[kept, pool] = space.pair_log_p[pool, kept] = np.nan
        if space.group_of[pool] == gone:
            space.group_of[pool] = kept
    return n_groups - 1


@inline
def _pair_log_p(column: _Column, space: _Space, low: int, high: int) -> float:
    """The log p of the groups at two places, which is kept until one of them changes. It is high if they are alike."""
    first = space.groups[low]
    second = space.groups[high]
    if np.isnan(space.pair_log_p[first, second]):
        space.trial[0] = first
        space.trial[1] = second
        space.pair_log_p[first, second] = _compare(column, space, space.trial[:2]).log_p
    return space.pair_log_p[first, second]


@inline
def _most_alike_pair(column: _Column, space: _Space, n_groups: int) -> tuple[int, int, float]:
    """The places and log p of the pair that differs least among those that may merge; the first on ties."""
    best_low = 0
    best_high = 1
    best_log_p = -math.inf
    for low in range(n_groups - 1):
        last_partner = low + 1 if column.ordinal else n_groups - 1
        for high in range(low + 1, last_partner + 1):
            log_p = _pair_log_p(column, space, low, high)
            if _is_below(best_log_p, log_p):
                best_low = low
                best_high = high
                best_log_p = log_p
    return best_low, best_high, best_log_p


@subroutine
def _most_alike_to(column: _Column, space: _Space, n_groups: int, place: int, floating_place: int) -> int:
    """The place of the group that differs least from the one at this place, among those that it may join.

    The group at the place `floating_place` stands outside the order: it neighbours all, and parts no others.
    """
    best = _NOWHERE
    best_log_p = -math.inf
    for other in range(n_groups):
        low = min(place, other)
        high = max(place, other)
        are_neighbours = floating_place in (low, high) or high - low == 1 + (low < floating_place < high)
        if low < high and (are_neighbours or not column.ordinal):
            log_p = _pair_log_p(column, space, low, high)
            if best == _NOWHERE or _is_below(best_log_p, log_p):
                best = other
                best_log_p = log_p
    return best


@inline
def _place_floating(column: _Column, space: _Space, n_groups: int) -> int:
    """Join the missing level to the group most like it, unless the table is more significant with it apart.

    It must be the last group, on its own. Returns how many groups remain.
    """
    last = n_groups - 1
    spare = len(space.tallies) - 1
    destination = _most_alike_to(column, space, n_groups, last, last)
    clear(space.tallies[spare])
    add(space.tallies[spare], space.tallies[space.groups[destination]], 1.0)
    add(space.tallies[spare], space.tallies[space.groups[last]], 1.0)
    for place in range(last):
        space.trial[place] = spare if place == destination else space.groups[place]
    joined = _compare(column, space, space.trial[:last])
    apart = _compare(column, space, space.groups[:n_groups])
    if _is_below(apart.log_p, joined.log_p):
        return n_groups
    return _join(space, n_groups, destination, last)


@inline
def _join_light_groups(column: _Column, space: _Space, n_groups: int, last_pool: int, min_weight: float) -> int:
    """Join the lightest group to the one most like it, until all have min_weight. Returns how many remain.

    `last_pool` is the pool of the missing level, if that floats.
    """
    while n_groups > 1:
        lightest = 0
        floating_place = _NOWHERE
        for place in range(n_groups):
            if column.floating and space.groups[place] == space.group_of[last_pool]:
                floating_place = place
            if space.tallies[space.groups[place], WEIGHT] < space.tallies[space.groups[lightest], WEIGHT]:
                lightest = place
        if space.tallies[space.groups[lightest], WEIGHT] >= min_weight - WEIGHT_SLACK:
            break
        partner = _most_alike_to(column, space, n_groups, lightest, floating_place)
        destination = floating_place if floating_place in (lightest, partner) else min(lightest, partner)
        source = partner if destination == lightest else lightest
        n_groups = _join(space, n_groups, destination, source)
    return n_groups
