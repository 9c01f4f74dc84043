"""The level loop: propose, choose, route and divide, for all the nodes of a frontier at once."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from dtbench.data.limits import MAX_EMPTY_LEAVES, MAX_NODES_SEARCHED_PER_ROW, MAX_SPARE_NODES_SEARCHED
from dtbench.engine.frontier import Frontier, Moves, join_frontiers
from dtbench.engine.growth import Growth
from dtbench.engine.job import Job
from dtbench.engine.majority import add_surrogates, heavier_branch
from dtbench.engine.partition import Postponed
from dtbench.engine.recipe import Missing
from dtbench.engine.search.surrogates import UNROUTED
from dtbench.engine.searcher import Searcher
from dtbench.engine.splits import Splits, make_splits
from dtbench.runtime.errors import InputError
from dtbench.runtime.jit import kernel


class Remainder(NamedTuple):
    """The open nodes that a run of levels leaves."""

    small: list[Frontier]
    postponed: Postponed | None


def grow_levels(searcher: Searcher, roots: Frontier, growth: Growth) -> Generator[Frontier, None, Remainder]:
    """Grow level by level, until the open nodes are too small for the searcher's stage or some are postponed.

    Small nodes wait for the end, when the searcher's memory is free for the next stage. Only if shared rows have made
    their cases too many are they yielded sooner.
    """
    frontier: Frontier | None = roots
    moves: Moves | None = None
    waiting: list[Frontier] = []
    n_waiting_cases = 0
    del roots  # each level is freed once the next is made
    while frontier is not None:
        splits = _choose_splits(searcher, frontier, moves)
        moves = None
        growth.n_searched[searcher.stage.search] += frontier.n_nodes
        check_size(growth, searcher.job, n_new_nodes=_count_children(splits.n_children))
        splits, branches = _route(searcher, frontier, splits)
        children, large, small, moves, postponed = searcher.divide(
            frontier, splits.n_children, branches, growth.n_nodes
        )
        growth.add_level(frontier.node, splits, children)
        frontier = large
        del branches, large
        if postponed:
            return Remainder(waiting, postponed)
        if small is not None:
            # A view would keep its whole level alive while it waits, and a deep tree has many levels.
            waiting.append(small if frontier is None else join_frontiers([small]))
            n_waiting_cases += small.n_cases
        if n_waiting_cases > searcher.job.level_cases:
            yield from waiting
            waiting = []
            n_waiting_cases = 0
    return Remainder(waiting, None)


def _choose_splits(searcher: Searcher, frontier: Frontier, moves: Moves | None) -> Splits:
    job = searcher.job
    proposals = searcher.propose(frontier, moves)
    chosen = np.ascontiguousarray(job.recipe.chooser.choose(proposals, frontier, job.split_spec), np.int32)
    return make_splits(proposals, chosen.reshape(frontier.n_nodes, 1), job.n_levels, job.recipe.missing.fallback)


def _route(searcher: Searcher, frontier: Frontier, splits: Splits) -> tuple[Splits, np.ndarray]:
    """The splits, with their surrogates and fallbacks if the recipe has those, and each case's branch."""
    job = searcher.job
    n_surrogates = job.recipe.n_surrogates
    branches = searcher.route(frontier, splits)
    if job.recipe.missing is not Missing.MAJORITY or not (n_surrogates or job.shape.has_missing):
        return splits, branches
    sides = searcher.label_by_branch(frontier, branches)
    if n_surrogates:
        splits = add_surrogates(splits, searcher.propose_surrogates(sides), sides.stats, job.n_levels, n_surrogates)
    if not sides.stats[splits.n_children > 0, UNROUTED].any():
        return splits, branches
    splits = splits._replace(fallback=heavier_branch(sides.stats[:, 0], sides.stats[:, 1]))
    return splits, searcher.route(frontier, splits)


@kernel
def _count_children(n_children: np.ndarray) -> int:
    """Their sum, which NumPy takes several times as long to find on a small level."""
    total = 0
    for count in n_children:
        total += count
    return total


def check_size(growth: Growth, job: Job, n_new_nodes: int = 0) -> None:
    """Refuse a tree that outgrows its table. Without empty leaves or shared rows, no tree can."""
    most_searched = MAX_SPARE_NODES_SEARCHED + MAX_NODES_SEARCHED_PER_ROW * job.shape.n_rows
    if sum(growth.n_searched.values()) > most_searched:
        raise InputError(
            f"the tree has passed the limit of {most_searched:,} inner nodes for {job.shape.n_rows:,} rows, because "
            "heavy rows with missing values are shared out again and again; scale the weights down, or raise "
            "min_samples_leaf"
        )
    if growth.n_nodes + n_new_nodes > MAX_EMPTY_LEAVES + 2 * most_searched:
        raise InputError(
            f"the tree would pass the limit of {MAX_EMPTY_LEAVES:,} empty leaves, because a column has up to "
            f"{job.n_levels.max():,} categories and each gets a branch; group them, or use cart or c50, which do"
        )
