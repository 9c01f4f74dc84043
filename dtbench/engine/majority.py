"""Missing.MAJORITY, by rpart's rules: a row that lacks the tested value follows a surrogate, or the heavier branch."""

import numpy as np

from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.search.surrogates import UNROUTED
from dtbench.engine.splits import Splits, make_splits
from dtbench.model.tree import STAY, Tree, join_tests, take_tests
from dtbench.runtime.jit import inline, kernel

_TIE = 1e-12  # of the routed weight: agreements this close are equal


def label_by_branch(frontier: Frontier, branches: np.ndarray) -> Frontier:
    """The frontier with each case's branch, or UNROUTED, for its class. Surrogates are searched on this."""
    cases = frontier.cases._replace(target=np.empty(len(branches)))
    sides = frontier._replace(cases=cases, stats=np.zeros((frontier.n_nodes, UNROUTED + 1)))
    _label(branches, sides)
    return sides


@kernel
def _label(branches: np.ndarray, sides: Frontier) -> None:
    """Fill in the targets and stats of `sides`."""
    for node in range(len(sides.node)):
        for case in range(sides.start[node], sides.start[node + 1]):
            side = UNROUTED if branches[case] < 0 else branches[case]
            sides.cases.target[case] = side
            sides.stats[node, side] += sides.cases.weight[case]


def heavier_branch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of weights, 0 or 1; or STAY, if they are equal."""
    return np.where(first == second, STAY, second > first).astype(np.int32)


def send_missing_to_heavier(tree: Tree) -> Tree:
    """Prediction goes by the children's final weights, which count the rows that surrogates sent."""
    tree.fallback[tree.n_children > 0] = heavier_branch(tree.weight[1::2], tree.weight[2::2])  # all splits are binary
    return tree


def add_surrogates(splits: Splits, offered: Proposals, routed: np.ndarray, n_levels: np.ndarray, most: int) -> Splits:
    """Put after each split the surrogates that agree with it more than its heavier branch alone does, best first.

    `routed` has the weight that each split sends down each branch.
    """
    n_nodes = len(routed)
    chosen = np.full((n_nodes, min(most, len(n_levels))), NO_COLUMN, np.int32)
    _rank_surrogates(splits, offered.best, routed, chosen)
    extra = make_splits(offered, chosen, n_levels, STAY)
    owners = np.concatenate([np.arange(n_nodes).repeat(each.n_tests) for each in (splits, extra)])
    return splits._replace(
        first_test=splits.first_test + extra.first_test,
        n_tests=splits.n_tests + extra.n_tests,
        tests=take_tests(join_tests([splits.tests, extra.tests]), owners.argsort(kind="stable")),
    )


@kernel
def _rank_surrogates(splits: Splits, best: np.ndarray, routed: np.ndarray, chosen: np.ndarray) -> None:
    """Fill `chosen`, and turn each one's gain from its agreement into its credit: a share of the split's own gain."""
    for node in range(len(best)):
        if splits.n_tests[node] == 0:
            continue
        primary = splits.first_test[node]
        heavier = max(routed[node, 0], routed[node, 1])
        lighter = min(routed[node, 0], routed[node, 1])
        for column in range(best.shape[1]):
            agreement = best[node, column].gain - _TIE * (heavier + lighter)
            if agreement > heavier and column != splits.tests.column[primary]:
                _insert(column, agreement, best[node], chosen[node])
        for column in chosen[node]:
            if column != NO_COLUMN:
                best[node, column].gain = splits.tests.gain[primary] * (best[node, column].gain - heavier) / lighter


@inline
def _insert(column: int, agreement: float, best: np.ndarray, ranked: np.ndarray) -> None:
    """Move the column up the ranking past all that agree less. The last one drops out."""
    place = len(ranked)
    while place and (ranked[place - 1] == NO_COLUMN or agreement > best[ranked[place - 1]].gain):
        place -= 1
        if place + 1 < len(ranked):
            ranked[place + 1] = ranked[place]
        ranked[place] = column
