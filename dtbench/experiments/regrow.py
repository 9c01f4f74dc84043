"""Fits many settings of one learner from few grown trees."""

import math
import pickle
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.engine.grower import Grower
from dtbench.engine.plan import Plan
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.specs import Limits
from dtbench.engine.tally import WEIGHT_SLACK
from dtbench.learners.base import TreeEstimator
from dtbench.learners.cart.estimators import CARTClassifier, CARTRegressor
from dtbench.model.predict import Walker
from dtbench.model.tree import Tree
from dtbench.runtime.jit import kernel
from dtbench.runtime.runner import checkpoint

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


class _Grown(NamedTuple):
    limits: Limits
    tree: Tree
    depths: np.ndarray


class _Regrower(Grower):
    """Where a recipe differs from an earlier one only in stopping sooner, cuts that one's tree back."""

    whole: Tree  # what the latest tree was cut from

    def __init__(self, grower: Grower, cases: Cases) -> None:
        super().__init__(grower.table, grower.n_classes, grower.backend, grower.tuning)
        self._cases = cases
        self._is_unweighted = bool((cases.weight == 1).all())
        self._grown: dict[bytes, _Grown] = {}

    def grow(self, recipe: Recipe, cases: Cases, plan: Plan | None = None) -> Tree:
        if cases is not self._cases:  # a boosting round or a hold-out
            return super().grow(recipe, cases, plan)
        limits = recipe.limits
        weight_counts_rows = self._is_unweighted and recipe.missing is not Missing.SHARE
        others = limits._replace(max_depth=0, min_weight=0.0, min_rows=0.0 if weight_counts_rows else limits.min_rows)
        key = pickle.dumps(replace(recipe, limits=others))
        if key not in self._grown or not _goes_as_far(self._grown[key].limits, limits):
            tree = super().grow(recipe, cases, plan)
            self._grown[key] = _Grown(limits, tree, tree.depths())
        grown = self._grown[key]
        self.whole = grown.tree
        least_weight = max(limits.min_weight - WEIGHT_SLACK, limits.min_rows if weight_counts_rows else 0.0)
        return grown.tree.cut((grown.depths >= limits.max_depth) | (grown.tree.weight < least_weight))


def _goes_as_far(one: Limits, other: Limits) -> bool:
    return one.max_depth >= other.max_depth and one.min_rows <= other.min_rows and one.min_weight <= other.min_weight


def fit_together(
    estimators: Sequence[TreeEstimator], X: Any, y: Any, weights: Any = None
) -> Iterator[tuple[int, TreeEstimator]]:
    """Each estimator's index and fitted copy, as a plain fit gives it. They may differ only in AFTER_GROWTH."""
    return ((index, fitted) for index, fitted, _ in _fit_each(estimators, X, y, weights))


def only_cuts(estimator: Any) -> bool:
    """Whether the estimator does nothing to its grown tree but turn nodes into leaves, and never divides a row."""
    prunes_otherwise = any(getattr(estimator, name, None) is not None for name in ("prune", "cp", "costs", "priors"))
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
    for index, fitted, grower in _fit_each(estimators, X, y, weights):
        model = fitted.model_
        tree: Any = model.members[0]
        if grower.whole is not walked:
            walked = grower.whole
            stops = list(map(Walker(walked).stops, matrices))
        if classes is None or model.classes is None:
            predictions = tree.value[:, 0]
        else:
            predictions = classes.searchsorted(model.classes)[model.decide(tree.value)]
        ends = np.zeros(walked.n_nodes, np.int64)
        _find_ends(walked.first_child, walked.n_children, tree.first_child, tree.n_children, ends)
        yield index, tree.n_leaves, [predictions.take(ends.take(each)) for each in stops]


@kernel
def _find_ends(
    first_child: np.ndarray, n_children: np.ndarray, first_kept: np.ndarray, n_kept: np.ndarray, ends: np.ndarray
) -> None:
    """For each node of a whole tree, fill in where its rows end in one that was cut from it. ends[0] must be 0."""
    for node in range(len(ends)):
        end = ends[node]
        for branch in range(n_children[node]):
            ends[first_child[node] + branch] = first_kept[end] + branch if n_kept[end] else end


def _fit_each(
    estimators: Sequence[TreeEstimator], X: Any, y: Any, weights: Any
) -> Iterator[tuple[int, TreeEstimator, _Regrower]]:
    training = estimators[0].prepare(X, y, weights)
    grower = _Regrower(training.grower, training.cases)
    training = replace(training, grower=grower)
    for index in sorted(range(len(estimators)), key=lambda index: _restraint(estimators[index])):
        checkpoint()
        yield index, copy(estimators[index]).fit_prepared(training), grower


def _restraint(estimator: Any) -> tuple[float, ...]:
    """Sorts the settings that grow furthest first, so that their tree serves the others."""
    depth, leaves, split = (
        getattr(estimator, name, None) for name in ("max_depth", "max_leaf_nodes", "min_samples_split")
    )
    most = [-math.inf if limit is None else -limit for limit in (depth, leaves)]
    return (*most, split if isinstance(split, int | float) else 0)
