"""Other libraries' estimators, made able to read the tables that the trees read."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import Tags, _safe_indexing, gen_batches, get_tags
from sklearn.utils.metaestimators import available_if

from dtbench.data.table import encode
from dtbench.learners.outside.blueprint import Blueprint
from dtbench.learners.parts import limit_threads, seed_parts, weight_keyword
from dtbench.learners.preparation import Preparation, Prepared
from dtbench.runtime.errors import InputError
from dtbench.runtime.runner import count_threads

_MOST_PAIR_MARGINS = 10_000_000  # held at once by an estimator that sets each pair of classes against each other


def _inner_has(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator_ if hasattr(self, "estimator_") else self.new(), method))


class Baseline(BaseEstimator):
    """An estimator behind preprocessing that is learned from the training rows alone.

    `preparation` is "codes", "categories", "levels", "indicators" or "standardised": see Preparation. The last scales a
    numeric target too. The estimator uses at most `n_jobs` threads, and gets `random_state` if it has none. More than
    `max_rows` training rows, or `max_classes` classes, are refused.
    """

    def __init__(
        self,
        estimator: Any,
        preparation: str = "indicators",
        n_jobs: int = -1,
        random_state: Any = None,
        max_rows: int | None = None,
        max_classes: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.preparation = preparation
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.max_rows = max_rows
        self.max_classes = max_classes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags = inner.classifier_tags
        tags.regressor_tags = inner.regressor_tags
        return tags

    def new(self) -> Any:
        """An unfitted object of the class that does the learning."""
        return self.estimator.build() if isinstance(self.estimator, Blueprint) else self.estimator

    def check_size(self, n_rows: int, n_classes: int = 0) -> None:
        """Refuse more training rows or classes than the method can finish."""
        for name, count, noun in (("max_rows", n_rows, "training rows"), ("max_classes", n_classes, "classes")):
            limit = getattr(self, name)
            if not isinstance(limit, Real | None):
                raise InputError(f"{name} must be a number or none, not {limit!r}")
            if limit is not None and count > float(limit):
                raise InputError(f"{count:,} {noun} are past its limit of {limit:,}; {name}=none lifts the limit")

    def prepare(self, X: Any) -> Prepared:
        """Learn the preprocessing from these training rows, and apply it. `fit` takes the result in place of X."""
        table = encode(X)
        self.check_size(len(table))
        return Preparation(self.preparation, table, self.estimator)(table)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Baseline":
        """Learn from a table, or from what `prepare` made of one."""
        prepared = X if isinstance(X, Prepared) else self.prepare(X)
        self.preparation_ = prepared.preparation
        estimator = self._settled(clone(self.estimator))
        y = self._index_classes(np.asarray(y), estimator) if is_classifier(self) else self._scale_target(np.asarray(y))
        # The constructor may make parts of its own.
        self.estimator_ = self._settled(estimator.build()) if isinstance(estimator, Blueprint) else estimator
        weighting = {} if sample_weight is None else {weight_keyword(self.estimator_) or "sample_weight": sample_weight}
        self.estimator_.fit(prepared.cells, y, **weighting)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or value."""
        predicted = np.ravel(self.estimator_.predict(self._cells(X)))
        if not is_classifier(self):
            return predicted * self.scale_ + self.centre_
        indices = predicted.astype(int)
        is_class = (indices == predicted) & (indices >= 0) & (indices < len(self.classes_))
        if not is_class.all():
            raise ValueError(
                f"the estimator predicted {predicted[is_class.argmin()]}, "
                f"but was given the classes as the numbers 0 to {len(self.classes_) - 1}"
            )
        return self.classes_[indices]

    @_inner_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of classes_."""
        probabilities = np.asarray(self.estimator_.predict_proba(self._cells(X)))
        own_order = getattr(self.estimator_, "classes_", None)
        return probabilities if own_order is None else probabilities[:, np.argsort(own_order)]

    @_inner_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Each row's margins. A support vector machine first finds one for each pair of classes, so rows go in runs."""
        cells = self._cells(X)
        n_pairs = len(getattr(self, "classes_", ())) ** 2 // 2
        runs = gen_batches(cells.shape[0], max(1, _MOST_PAIR_MARGINS // max(n_pairs, 1)))
        return np.concatenate([self.estimator_.decision_function(_safe_indexing(cells, run)) for run in runs])

    def _cells(self, X: Any) -> Any:
        return (X if isinstance(X, Prepared) else self.preparation_(X)).cells

    def _settled(self, estimator: Any) -> Any:
        limit_threads(estimator, count_threads(self.n_jobs))
        seed_parts(estimator, self.random_state)
        return estimator

    def _index_classes(self, y: np.ndarray, estimator: Any) -> np.ndarray:
        indices, self.classes_ = pd.factorize(y, sort=True)
        self.check_size(len(y), len(self.classes_))
        by_class = estimator.get_params(deep=False).get("class_weight")
        if isinstance(by_class, dict):
            by_index = {index: by_class.get(label, 1) for index, label in enumerate(self.classes_)}
            estimator.set_params(class_weight=by_index)
        return indices

    def _scale_target(self, y: np.ndarray) -> np.ndarray:
        is_scaled = self.preparation == "standardised"
        self.centre_ = y.mean() if is_scaled else 0.0
        self.scale_ = (y.std() or 1.0) if is_scaled else 1.0
        return (y - self.centre_) / self.scale_
