"""scikit-learn's trees and ensembles, and whatever builds on its base class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import BaseDecisionTree

from dtbench.learners.outside.lookup import package_adapter
from dtbench.learners.outside.protocol import PackageAdapter, Structure, binary_trees, combined

_HISTOGRAM_BOOSTING = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)


class ScikitLearn(PackageAdapter):
    """Only histogram boosting reads categories, each level of which takes one of its bins."""

    most_levels = 255

    def form(self, kind: type) -> str | None:
        return "categories" if issubclass(kind, _HISTOGRAM_BOOSTING) else None

    def structure(self, model: Any) -> Structure:
        if isinstance(model, BaseDecisionTree):
            return _tree_structure(model.tree_)
        if isinstance(model, _HISTOGRAM_BOOSTING):
            trees = [tree for iteration in model._predictors for tree in iteration]  # it has no public way to them
            return combined([binary_trees(tree.get_n_leaf_nodes(), depth=tree.get_max_depth()) for tree in trees])
        if hasattr(model, "steps"):
            return _size_of_part(model.steps[-1][1])
        if hasattr(model, "best_estimator_"):
            return _size_of_part(model.best_estimator_)
        members = getattr(model, "estimators_", None)
        if isinstance(members, np.ndarray):  # gradient boosting has a column for each class
            members = members.ravel().tolist()
        if isinstance(members, list) and members and not hasattr(model, "get_n_leaves"):
            return combined([_size_of_part(member) for member in members])
        return super().structure(model)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        if "max_bins" in parameters:
            return {"learning_rate": [0.03, 0.1, 0.3], "max_leaf_nodes": [4, 15, 31], "min_samples_leaf": [5, 20]}
        if "oob_score" in parameters and "min_samples_leaf" in parameters:  # a forest only gains from more trees
            return {"max_features": ["sqrt", 0.5, 1.0], "min_samples_leaf": [1, 3, 10]}
        return {}


def _size_of_part(part: Any) -> Structure:
    """Its columns need not be those of the whole."""
    return package_adapter(type(part)).structure(part)._replace(root=None)


def _tree_structure(tree: Any) -> Structure:
    is_test = tree.children_left >= 0
    weight = tree.weighted_n_node_samples
    return Structure(
        leaves=tree.node_count - int(np.count_nonzero(is_test)),
        depth=tree.max_depth,
        nodes=tree.node_count,
        root=int(tree.feature[0]) if is_test[0] else None,
        expected_tests=float(weight[is_test].sum() / weight[0]),
    )
