"""CatBoost, which reads categories and numeric gaps."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtbench.learners.outside.protocol import PackageAdapter, Structure, binary_trees, full_depth

_GAP = -1
_LOUDNESS = {"verbose", "silent", "logging_level"}  # it refuses more than one of them


class CatBoost(PackageAdapter):
    """Unless told otherwise, it would write a folder of progress files wherever it runs."""

    defaults = {"allow_writing_files": False}  # noqa: RUF012 (a Mapping is not changed)
    releases_gil = True

    def build(self, kind: type, settings: Mapping[str, Any], regression: bool) -> Any:
        quiet = {} if _LOUDNESS & settings.keys() else {"verbose": False}
        return _CatBoostModel(kind(**settings, **quiet))

    def task(self, kind: type) -> str | None:
        from catboost import CatBoostClassifier

        return "classification" if issubclass(kind, CatBoostClassifier) else "regression"

    def form(self, kind: type) -> str:
        return "categories"

    def convert(self, cells: pd.DataFrame) -> pd.DataFrame:
        """It takes no gap in a categorical column, so a gap becomes a level."""
        for name in _categorical_columns(cells):
            cells[name] = cells[name].cat.add_categories(_GAP).fillna(_GAP)
        return cells

    def structure(self, model: Any) -> Structure:
        model = model.model if isinstance(model, _CatBoostModel) else model
        leaves = model.get_tree_leaf_counts()
        is_symmetric = model.get_all_params()["grow_policy"] == "SymmetricTree"
        return binary_trees(int(leaves.sum()), len(leaves), full_depth(leaves.max()) if is_symmetric else math.nan)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        depth = "depth" if parameters.get("max_depth") is None else "max_depth"  # it refuses both names at once
        return {depth: [4, 6, 8], "l2_leaf_reg": [1, 3, 10]}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"grow_policy": "Lossguide", "max_leaves": leaves}


class _CatBoostModel:
    """Names the categorical columns to `fit`, and keeps predictions to the threads that the fit had."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._threads = model.get_params().get("thread_count", -1)

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> None:
        self.model.fit(X, y, cat_features=_categorical_columns(X), sample_weight=sample_weight)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict(X, thread_count=self._threads)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(X, thread_count=self._threads)


def _categorical_columns(cells: pd.DataFrame) -> list[int]:
    return cells.select_dtypes("category").columns.tolist()
