"""One tree of C5.0, from growing to the last pruning. Winnowing, boosting and rule sets all start from such trees."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.grower import Grower
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.search.groupings import OnePerLevel
from dtbench.engine.specs import BranchMinima, Limits
from dtbench.learners.c50.chooser import BestPenalisedRatio, Standards
from dtbench.learners.c50.fusing import fuse_leaves, list_absent_levels
from dtbench.learners.c50.global_pruning import prune_within_budget, standard_error
from dtbench.learners.c50.regrowing import regrow
from dtbench.learners.c50.subsets import MergedLevels
from dtbench.learners.snapping import snap_thresholds
from dtbench.model.edits import with_class_weights
from dtbench.model.model import TIE, likeliest, merits
from dtbench.model.node_table import map_table
from dtbench.model.predict import Walker
from dtbench.model.tree import Tree
from dtbench.prune.confidence import Confidence
from dtbench.prune.pessimistic import saves_nothing
from dtbench.prune.raising import prune_and_raise
from dtbench.prune.raising_pass import Raising
from dtbench.prune.subtrees import node_labels, risks

_EMPTY = 0.05  # a lighter leaf counts as empty
_NEGLIGIBLE = 1e-3  # a node this pure, or a subtree that saves only this share of its root's errors, is a leaf
_SIDE_SHARE = 0.1  # of the known weight per class
_LEAST_LEAF_ALLOWANCE = 1.5  # which rounds to the two leaves that a split needs
_NUDGE = 100 * TIE  # of probability: enough to settle a tie, and too little to show


@dataclass(frozen=True)
class TreeMaker:
    """The table and the settings from which C5.0's trees are made."""

    grower: Grower
    matrix: np.ndarray  # the grower's table
    standards: Standards
    limits: Limits
    min_cases: float
    confidence: Confidence
    prunes_globally: bool
    regrows: bool = True
    costs: np.ndarray | None = None  # (true, predicted), where the cases' weights do not carry them

    @property
    def n_classes(self) -> int:
        """The grower's."""
        return self.grower.n_classes

    def make(self, cases: Cases, grown_from: Cases | None = None) -> Tree:
        """A finished tree. It may be grown from a part of the cases, and is pruned on them all."""
        tree = self.prune(self.grow(cases if grown_from is None else grown_from), cases)
        is_empty = (tree.weight < min(_EMPTY, self.min_cases / 2)) & (tree.n_children == 0)
        tree = with_class_weights(tree, map_table(np.multiply, tree.stats, ~is_empty[:, None]))
        tree = fuse_leaves(tree, node_labels(tree, self.costs), apart=is_empty & (not self.standards.subsets))
        tree = settle_ties(with_class_weights(tree, tree.stats), self.costs)
        return snap_thresholds(tree, self.grower.table, cases.row)

    def grow(self, cases: Cases) -> Tree:
        """The tree before pruning, without the subtrees that save no errors."""
        return self._collapse(self.grower.grow(self.recipe(), cases))

    def prune(self, tree: Tree, cases: Cases) -> Tree:
        """Locally, with raising and regrowing; then globally."""
        has_missing = self.grower.table.has_missing
        raising = Raising(self.confidence, has_missing, self.min_cases, as_c50=True)
        regrower = partial(regrow, self.grower, self.matrix, self.recipe(), partial(self._collapse, n_spared=1))
        tree = prune_and_raise(tree, self.matrix, cases, raising, regrower if self.regrows else None)
        if not self.prunes_globally:
            return tree
        errors = self.loss(tree, self.matrix, cases) if has_missing else leaf_errors(tree)[0]
        return prune_within_budget(tree, standard_error(errors, tree.weight[0]), tree.weight < _EMPTY)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The class to predict for each row of probabilities."""
        return likeliest(merits(probabilities, self.costs))

    def loss(self, tree: Tree, matrix: np.ndarray, cases: Cases) -> float:
        """The weight of the cases that the tree misclassifies, or their cost."""
        walker = Walker(tree)
        stops = walker.stops(matrix, self.grower.runner)
        labels = node_labels(tree, self.costs).take(stops)
        if len(divided := walker.divided(stops)):
            labels[divided] = self.decide(walker.mix(matrix, divided, stops)[0])
        labels = labels.take(cases.row)
        each = labels != cases.target if self.costs is None else self.costs[cases.target.astype(np.int64), labels]
        return float((cases.weight * each).sum())

    def recipe(self) -> Recipe:
        """How its trees are grown."""
        min_weight = max(2 * self.min_cases, _LEAST_LEAF_ALLOWANCE / self.standards.leaves_per_weight)
        return Recipe(
            criterion=Entropy(),
            chooser=BestPenalisedRatio(self.standards),
            grouping=MergedLevels() if self.standards.subsets else OnePerLevel(),
            missing=Missing.SHARE,
            minima=BranchMinima(weight=self.min_cases, known_share=_SIDE_SHARE / self.n_classes),
            limits=self.limits._replace(min_weight=max(self.limits.min_weight, min_weight), min_risk_share=_NEGLIGIBLE),
        )

    def _collapse(self, tree: Tree, n_spared: int = 0) -> Tree:
        """The first n_spared nodes stay as they are."""
        to_leaf = saves_nothing(tree, slack=0.0, share=_NEGLIGIBLE)
        to_leaf[:n_spared] = False
        return list_absent_levels(tree.cut(to_leaf), self.standards.n_levels)


def leaf_errors(tree: Tree) -> np.ndarray:
    """The training errors of the leaves under each node."""
    return tree.leaf_sums(risks(tree))


def size_of(tree: Tree) -> int:
    """The number of leaves, as C5.0 counts them."""
    return int(np.count_nonzero((tree.n_children == 0) & (tree.weight >= _EMPTY)))


def settle_ties(tree: Tree, costs: np.ndarray | None) -> Tree:
    """C5.0 gives a tie to the root's class or, with costs, to the first class that the node holds.

    A little more probability does that wherever the tree is used.
    """
    root_label = likeliest(merits(tree.value[:1], costs))[0]

    def nudged(value: np.ndarray) -> np.ndarray:
        merit = merits(value, costs)
        is_favoured = np.arange(value.shape[1]) == root_label if costs is None else value > 0
        wins = is_favoured & (merit >= merit.max(axis=1, keepdims=True) - TIE)
        nodes = np.flatnonzero(wins.any(axis=1) & (wins.argmax(axis=1) != likeliest(merit)))
        value = value.copy()
        value[nodes] *= 1 - _NUDGE
        value[nodes, wins[nodes].argmax(axis=1)] += _NUDGE
        return value

    return tree._replace(value=map_table(nudged, tree.value))
