"""Yggdrasil Decision Forests, whose learners have `train` in place of `fit`, and take the target as a column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtbench.learners.outside.protocol import PackageAdapter, Structure, binary_trees, linked_tree

_TARGET = "target"
_WEIGHT = "weight"


class YDF(PackageAdapter):
    """Its learners do either task."""

    releases_gil = True

    def build(self, kind: type, settings: Mapping[str, Any], regression: bool) -> Any:
        return _YDFModel(kind, settings, regression)

    def form(self, kind: type) -> str:
        return "categories"

    def convert(self, cells: pd.DataFrame) -> dict[str, np.ndarray]:
        """To YDF, text is categorical, and the empty text is a gap."""
        columns = {}
        for position, column in cells.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                texts = np.array([*(f"level {level}" for level in column.cat.categories), ""], bytes)
                columns[f"x{position}"] = texts[column.cat.codes]
            else:
                columns[f"x{position}"] = column.to_numpy(np.float32)
        return columns

    def structure(self, model: Any) -> Structure:
        forest = model.model
        n_trees = forest.num_trees()
        if n_trees > 1:  # to find the depth, every node would have to be copied into Python
            return binary_trees((forest.num_nodes() + n_trees) // 2, n_trees)
        return linked_tree(forest.get_tree(0).root, _children) if n_trees else binary_trees(0, 0, 0)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        return {"max_depth": [3, 6, 16], "min_examples": [2, 5, 20]}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"growing_strategy": "BEST_FIRST_GLOBAL", "max_num_nodes": leaves}


class _YDFModel:
    """A learner and, once it is fitted, its model."""

    def __init__(self, kind: type, settings: Mapping[str, Any], regression: bool) -> None:
        from ydf import Task

        self._kind = kind
        self._settings = settings
        self._regression = regression
        self._task = Task.REGRESSION if regression else Task.CLASSIFICATION
        self._learner()  # so that it refuses bad settings now

    def fit(self, X: dict[str, np.ndarray], y: np.ndarray, sample_weight: np.ndarray | None = None) -> None:
        columns = X | {_TARGET: y}
        if sample_weight is not None:
            columns[_WEIGHT] = sample_weight
        self.model = self._learner(None if sample_weight is None else _WEIGHT).train(columns, verbose=0)

    def predict(self, X: dict[str, np.ndarray]) -> np.ndarray:
        return self._answers(X) if self._regression else self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: dict[str, np.ndarray]) -> np.ndarray:
        answers = self._answers(X)
        if answers.ndim == 1:  # of two classes, it gives the second's probability alone
            answers = np.column_stack([1 - answers, answers])
        return answers[:, np.argsort([int(label) for label in self.model.label_classes()])]

    def _answers(self, X: dict[str, np.ndarray]) -> np.ndarray:
        return self.model.predict(X, num_threads=self._settings.get("num_threads")).astype(float)

    def _learner(self, weights: str | None = None) -> Any:
        return self._kind(label=_TARGET, task=self._task, weights=weights, **self._settings)


def _children(node: Any) -> list[Any]:
    return [] if node.is_leaf else [node.neg_child, node.pos_child]
