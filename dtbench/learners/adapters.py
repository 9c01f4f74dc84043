"""What an experiment needs to know of an estimator: how to feed it, what it can do, and how to read its model."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from dtbench.data.table import AnyTable, Table, encode
from dtbench.learners.base import TreeEstimator
from dtbench.learners.baselines import Baseline, tree_size
from dtbench.learners.parts import weight_keyword
from dtbench.learners.registry import is_listed
from dtbench.model.unseen import encode_new_rows

_TAKE_ROWS = ("fit", "predict", "predict_proba")


class Structure(NamedTuple):
    """What can be told of a fitted model. A size that is unknown is NaN."""

    leaves: float
    depth: float
    fingerprint: str | None = None
    importances: np.ndarray | None = None


class Adapter(Protocol):
    """Stands between an experiment and one kind of estimator. The defaults suit one that is fed as the user gave it."""

    reads_tables: bool = False  # it shares the one encoding of the data set
    uses_engine: bool = False  # its fit is dtbench's: it takes a client, can be cut back, and stops at a time limit

    def check_size(self, estimator: Any, n_rows: int, n_classes: int) -> None:
        """Raise InputError if so many training rows or classes are too many."""
        return

    def has_bounded_memory(self, estimator: Any) -> bool:
        """Whether it is known to need memory only in proportion to the table and its model."""
        return self.uses_engine or is_listed(type(estimator))

    def weight_keyword(self, estimator: Any) -> str | None:
        """The argument of `fit` that takes row weights, if there is one."""
        return weight_keyword(estimator)

    def training_form(self, estimator: Any, X: Any) -> Any:
        """Training rows, in the form that `fit` learns from."""
        return X

    def test_form(self, model: Any, X: Any) -> Any:
        """New rows, in the form that the fitted model predicts from."""
        return X

    def structure(self, model: Any) -> Structure:
        """The fitted model's size and make-up."""
        return Structure(*tree_size(model))


class AsGiven(Adapter):
    """Any estimator that is passed as an object. It does its own preprocessing."""


class Preprocessed(Adapter):
    """Another library's estimator, behind a Baseline."""

    reads_tables = True

    def check_size(self, estimator: Baseline, n_rows: int, n_classes: int) -> None:
        estimator.check_size(n_rows, n_classes)

    def has_bounded_memory(self, estimator: Baseline) -> bool:
        return is_listed(type(estimator.estimator))

    def weight_keyword(self, estimator: Baseline) -> str | None:
        return weight_keyword(estimator.estimator) and "sample_weight"

    def training_form(self, estimator: Baseline, X: Any) -> Any:
        return estimator.prepare(X)

    def test_form(self, model: Baseline, X: Any) -> Any:
        return model.preparation_(X)


class ExtendedTree(Adapter):
    """A subclass of a dtbench learner with a fit or predict of its own, which expects the user's rows."""

    def structure(self, model: TreeEstimator) -> Structure:
        if "model_" not in vars(model):  # its fit keeps a model of another kind
            return Structure(np.nan, np.nan)
        # Its columns need not be the data set's, so its importances cannot be named.
        return Structure(model.get_n_leaves(), model.get_depth(), model.fingerprint())


class OwnTree(ExtendedTree):
    """One of dtbench's learners, or a subclass that takes rows as they do."""

    reads_tables = True
    uses_engine = True

    def training_form(self, estimator: TreeEstimator, X: Any) -> Table:
        return encode(X, getattr(estimator, "categorical_features", None))

    def test_form(self, model: TreeEstimator, X: Any) -> AnyTable:
        if isinstance(X, AnyTable) and X.cluster:
            return X
        return Table(model.model_.schema, encode_new_rows(model.model_, X))

    def structure(self, model: TreeEstimator) -> Structure:
        return super().structure(model)._replace(importances=model.feature_importances_)


def adapter_for(estimator: Any) -> Adapter:
    """The adapter that suits an estimator, fitted or not."""
    if isinstance(estimator, Baseline):
        return Preprocessed()
    if not isinstance(estimator, TreeEstimator):
        return AsGiven()
    methods = (getattr(type(estimator), name, TreeEstimator.fit) for name in _TAKE_ROWS)
    return OwnTree() if all(method.__module__.startswith("dtbench.") for method in methods) else ExtendedTree()
