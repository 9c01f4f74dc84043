"""One tree of C5.0, from growing to the last pruning. Winnowing, boosting and rule sets all start from such trees."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtbench.grow.c50 import Standards, best_penalised_ratio, list_absent_levels
from dtbench.grow.grower import Grower
from dtbench.grow.growth import with_values
from dtbench.grow.recipe import Limits, Missing, Recipe
from dtbench.grow.regrowing import regrow
from dtbench.grow.snapping import snap_thresholds
from dtbench.prune.budget import prune_within_budget, standard_error
from dtbench.prune.confidence import Confidence
from dtbench.prune.fusing import fuse_leaves
from dtbench.prune.pessimistic import saves_nothing
from dtbench.prune.raising import Method, prune_and_raise
from dtbench.prune.subtrees import risks
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.frontier import Cases
from dtbench.search.groupings import one_per_level
from dtbench.search.subsets import merged_levels
from dtbench.tree.model import TIE, likeliest, merits
from dtbench.tree.predict import Walker
from dtbench.tree.tree import Tree

_EMPTY = 0.05  # a lighter leaf counts as empty
_NEGLIGIBLE = 1e-3  # a node this pure, or a subtree that saves only this share of its root's errors, is a leaf
_SIDE_SHARE = 0.1  # of the known weight per class


@dataclass(frozen=True)
class TreeMaker:
    grower: Grower
    n_classes: int
    standards: Standards
    limits: Limits
    min_cases: float
    confidence: Confidence
    prunes_globally: bool
    regrows: bool = True
    costs: np.ndarray | None = None  # (true, predicted), where the cases' weights do not carry them

    def make(self, cases: Cases, grown_from: Cases | None = None) -> Tree:
        """A finished tree. It may be grown from a part of the cases, and is pruned on them all."""
        tree = self.prune(self.grow(cases if grown_from is None else grown_from), cases)
        is_empty = (tree.weight < min(_EMPTY, self.min_cases / 2)) & (tree.n_children == 0)
        tree = with_stats(tree, tree.stats * ~is_empty[:, None])
        tree = fuse_leaves(tree, self.decide(tree.value), apart=is_empty & (not self.standards.subsets))
        tree = settle_ties(with_stats(tree, tree.stats), self.costs)
        return snap_thresholds(tree, self.grower.table, cases.row)

    def grow(self, cases: Cases) -> Tree:
        return self._collapse(self.grower.grow(self._recipe(), cases))

    def prune(self, tree: Tree, cases: Cases) -> Tree:
        table = self.grower.table
        method = Method(self.confidence, table.has_missing, self.min_cases, raises_as_c50=True)
        regrower = partial(regrow, self.grower, self._recipe(), partial(self._collapse, spared=1))
        tree = prune_and_raise(tree, table.matrix, cases, method, regrower if self.regrows else None)
        if not self.prunes_globally:
            return tree
        errors = self.loss(tree, table.matrix, cases) if table.has_missing else leaf_errors(tree)[0]
        return prune_within_budget(tree, standard_error(errors, tree.weight[0]), tree.weight < _EMPTY)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return likeliest(merits(probabilities, self.costs))

    def loss(self, tree: Tree, matrix: np.ndarray, cases: Cases) -> float:
        """The weight of the cases that the tree misclassifies, or their cost."""
        labels = self.decide(Walker(tree).values(matrix, self.grower.runner)).take(cases.row)
        each = labels != cases.target if self.costs is None else self.costs[cases.target.astype(np.int64), labels]
        return float((cases.weight * each).sum())

    def _recipe(self) -> Recipe:
        side_share = _SIDE_SHARE / self.n_classes
        return Recipe(
            Rules(int(Criterion.ENTROPY), self.n_classes, 0.0, self.min_cases, side_share, each_column=True),
            merged_levels if self.standards.subsets else one_per_level,
            partial(best_penalised_ratio, standards=self.standards),
            Missing.SHARE,
            self.limits._replace(
                min_weight=max(self.limits.min_weight, 2 * self.min_cases, 1.5 / self.standards.leaves_per_weight),
                min_risk_share=_NEGLIGIBLE,
            ),
        )

    def _collapse(self, tree: Tree, spared: int = 0) -> Tree:
        """`spared` counts the first nodes, which stay as they are."""
        to_leaf = saves_nothing(tree, slack=0.0, share=_NEGLIGIBLE)
        to_leaf[:spared] = False
        return list_absent_levels(tree.cut(to_leaf), self.standards.n_levels)


def with_stats(tree: Tree, stats: np.ndarray) -> Tree:
    return with_values(tree._replace(stats=stats, weight=stats.sum(axis=1)), stats.shape[1])


def leaf_errors(tree: Tree) -> np.ndarray:
    """The training errors of the leaves under each node."""
    return tree.leaf_sums(risks(tree))


def size_of(tree: Tree) -> int:
    """The number of leaves, as C5.0 counts them."""
    return int(np.count_nonzero((tree.n_children == 0) & (tree.weight >= _EMPTY)))


def settle_ties(tree: Tree, costs: np.ndarray | None) -> Tree:
    """C5.0 gives a tie to the root's class or, with costs, to the first class that the node holds.

    A hair more probability does that wherever the tree is used.
    """
    merit, value, hair = merits(tree.value, costs), tree.value.copy(), 100 * TIE
    labels = likeliest(merit)
    is_favoured = np.arange(value.shape[1]) == labels[0] if costs is None else value > 0
    wins = is_favoured & (merit >= merit.max(axis=1, keepdims=True) - TIE)
    nodes = np.flatnonzero(wins.any(axis=1) & (wins.argmax(axis=1) != labels))
    value[nodes] *= 1 - hair
    value[nodes, wins[nodes].argmax(axis=1)] += hair
    return tree._replace(value=value)
