"""Fits many settings of one learner from few grown trees."""

import math
import pickle
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, cast

import numpy as np

from dtbench.grow.grower import Grower
from dtbench.grow.recipe import Limits, Missing, Recipe
from dtbench.jit import kernel
from dtbench.learners.base import TreeEstimator
from dtbench.learners.cart import CARTClassifier, CARTRegressor
from dtbench.parallel.runner import checkpoint
from dtbench.search.criteria import WEIGHT_SLACK
from dtbench.search.frontier import Cases
from dtbench.tree.predict import Walker
from dtbench.tree.tree import Tree

# Parameters that only say where growth stops, or what is pruned afterwards.
AFTER_GROWTH = {
    "max_depth",
    "min_samples_split",
    "max_leaf_nodes",
    "ccp_alpha",
    "cp",
    "confidence",
    "subtree_raising",
    "prune",
}


class _Uncompacted(Tree):
    """Keeps its nodes' numbers when it is cut. The nodes below a cut stay in the arrays, out of reach."""

    def compact(self) -> Tree:
        return self


class _Regrower(Grower):
    """Where a recipe differs from an earlier one only in stopping sooner, cuts that one's tree back."""

    whole: Tree  # what the latest tree was cut from

    def __init__(self, grower: Grower, cases: Cases, kind: type[Tree]) -> None:
        vars(self).update(vars(grower))
        self._cases, self._kind = cases, kind
        self._unweighted = bool((cases.weight == 1).all())
        self._grown: dict[bytes, tuple[Limits, Tree, np.ndarray]] = {}

    def grow(self, recipe: Recipe, cases: Cases) -> Tree:
        if cases is not self._cases:  # a boosting round or a hold-out
            return super().grow(recipe, cases)
        limits = recipe.limits
        weight_counts_rows = self._unweighted and recipe.missing is not Missing.SHARE
        rest = limits._replace(max_depth=0, min_weight=0.0, min_rows=0.0 if weight_counts_rows else limits.min_rows)
        key = pickle.dumps(replace(recipe, limits=rest))
        if key not in self._grown or not _goes_as_far(self._grown[key][0], limits):
            tree = super().grow(recipe, cases)
            self._grown[key] = limits, tree, tree.depths()
        _, self.whole, depths = self._grown[key]
        least = max(limits.min_weight - WEIGHT_SLACK, limits.min_rows if weight_counts_rows else 0.0)
        return self._kind(*self.whole).cut((depths >= limits.max_depth) | (self.whole.weight < least))


def _goes_as_far(one: Limits, other: Limits) -> bool:
    return one.max_depth >= other.max_depth and one.min_rows <= other.min_rows and one.min_weight <= other.min_weight


def fit_together(
    estimators: Sequence[TreeEstimator], X: Any, y: Any, weights: Any = None
) -> Iterator[tuple[int, TreeEstimator]]:
    """Each estimator's index and fitted copy, as a plain fit gives it. They may differ only in AFTER_GROWTH."""
    return ((index, fitted) for index, fitted, _ in _fit_each(estimators, X, y, weights, Tree))


def only_cuts(estimator: Any) -> bool:
    """Whether the estimator does nothing to its grown tree but turn nodes into leaves, and never divides a row."""
    prunes_otherwise = any(getattr(estimator, name, None) is not None for name in ("prune", "cp", "costs"))
    return type(estimator) in (CARTClassifier, CARTRegressor) and not prunes_otherwise


def predict_together(
    estimators: Sequence[TreeEstimator],
    X: Any,
    y: Any,
    matrices: list[np.ndarray],
    classes: np.ndarray | None,
    weights: Any = None,
) -> Iterator[tuple[int, int, list[np.ndarray]]]:
    """For estimators that only cut: each one's index, its leaves, and its predictions for each encoded matrix.

    Rows go down a grown tree once. Under each setting a row ends at the highest cut above where it stopped.
    Predictions are means, or indices into `classes`.
    """
    walked = None
    for index, fitted, grower in _fit_each(estimators, X, y, weights, _Uncompacted):
        model, whole = fitted.model_, grower.whole
        if whole is not walked:
            walked, stops = whole, list(map(Walker(whole).stops, matrices))
            if classes is None or model.classes is None:
                predictions = whole.value[:, 0]
            else:
                predictions = classes.searchsorted(model.classes)[model.decide(whole.value)]
        ends = np.zeros(whole.n_nodes, np.int64)
        n_leaves = _find_ends(whole, cast(Tree, model.members[0]).n_children, ends)
        yield index, n_leaves, [predictions.take(ends.take(each)) for each in stops]


@kernel
def _find_ends(whole: Tree, n_children_left: np.ndarray, ends: np.ndarray) -> int:
    """Give each node its highest ancestor that was cut, or else itself. Returns the number of leaves left."""
    n_leaves = 0
    for node in range(len(ends)):
        is_reached = ends[node] == node
        goes_on = is_reached and n_children_left[node] > 0
        n_leaves += is_reached and not goes_on
        for child in range(whole.first_child[node], whole.first_child[node] + whole.n_children[node]):
            ends[child] = child if goes_on else ends[node]
    return n_leaves


def _fit_each(
    estimators: Sequence[TreeEstimator], X: Any, y: Any, weights: Any, kind: type[Tree]
) -> Iterator[tuple[int, TreeEstimator, _Regrower]]:
    training = estimators[0]._training(X, y, weights)
    grower = _Regrower(training.grower, training.cases, kind)
    training = replace(training, grower=grower)
    for index in sorted(range(len(estimators)), key=lambda index: _restraint(estimators[index])):
        checkpoint()
        fitted = copy(estimators[index])
        fitted.model_ = fitted._learn(training)
        yield index, fitted, grower


def _restraint(estimator: Any) -> tuple[float, ...]:
    """Sorts the settings that grow furthest first, so that their tree serves the others."""
    depth, leaves, split = (
        getattr(estimator, name, None) for name in ("max_depth", "max_leaf_nodes", "min_samples_split")
    )
    most = [-math.inf if limit is None else -limit for limit in (depth, leaves)]
    return (*most, split if isinstance(split, int | float) else 0)
