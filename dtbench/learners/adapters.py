"""What an experiment needs to know of an estimator: how to feed it, what it can do, and how to read its model."""

from typing import Any, Protocol

from dtbench.data.table import AnyTable, Table, encode
from dtbench.learners.base import TreeEstimator
from dtbench.learners.baselines import Baseline
from dtbench.learners.outside.lookup import package_adapter
from dtbench.learners.outside.own import OwnTrees
from dtbench.learners.outside.protocol import Structure
from dtbench.learners.parts import class_of, weight_keyword
from dtbench.learners.registry import is_listed
from dtbench.model.unseen import encode_new_rows

_TAKE_ROWS = ("fit", "predict", "predict_proba")


class Adapter(Protocol):
    """Stands between an experiment and one kind of estimator. The defaults suit one that is fed as the user gave it.

    What differs from one package to the next is left to that package's PackageAdapter.
    """

    reads_tables: bool = False  # it shares the one encoding of the data set
    uses_engine: bool = False  # its fit is dtbench's: it takes a client, can be cut back, and stops at a time limit

    def check_size(self, estimator: Any, n_rows: int, n_classes: int) -> None:
        """Raise InputError if so many training rows or classes are too many."""
        return

    def has_bounded_memory(self, estimator: Any) -> bool:
        """Whether it is known to need memory only in proportion to the table and its model."""
        return self.uses_engine or is_listed(type(estimator))

    def releases_gil(self, estimator: Any) -> bool:
        """Whether even a small fit is spent mostly outside the interpreter."""
        return package_adapter(class_of(estimator)).releases_gil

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
        structure = package_adapter(type(model)).structure(model)
        return _with_named_root(structure, getattr(model, "feature_names_in_", None))

    def default_grid(self, estimator: Any) -> dict[str, list[Any]]:
        """The values that its package would tune it on, if it names any."""
        return package_adapter(class_of(estimator)).grid(estimator.get_params())

    def leaf_limit(self, estimator: Any, leaves: int) -> dict[str, Any] | None:
        """The settings that keep each of its trees to at most so many leaves, if there are any."""
        return package_adapter(class_of(estimator)).leaf_limit(estimator.get_params(), leaves)


class AsGiven(Adapter):
    """Any estimator that is passed as an object. It does its own preprocessing."""


class Preprocessed(Adapter):
    """Another library's estimator, behind a Baseline."""

    reads_tables = True

    def check_size(self, estimator: Baseline, n_rows: int, n_classes: int) -> None:
        estimator.check_size(n_rows, n_classes)

    def has_bounded_memory(self, estimator: Baseline) -> bool:
        return is_listed(class_of(estimator.estimator))

    def releases_gil(self, estimator: Baseline) -> bool:
        return super().releases_gil(estimator.estimator)

    def weight_keyword(self, estimator: Baseline) -> str | None:
        return weight_keyword(estimator.new()) and "sample_weight"

    def training_form(self, estimator: Baseline, X: Any) -> Any:
        return estimator.prepare(X)

    def test_form(self, model: Baseline, X: Any) -> Any:
        return model.preparation_(X)

    def structure(self, model: Baseline) -> Structure:
        structure = package_adapter(class_of(model.estimator)).structure(model.estimator_)
        return _with_named_root(structure, model.preparation_.source_names())

    def default_grid(self, estimator: Baseline) -> dict[str, list[Any]]:
        return super().default_grid(estimator.estimator)

    def leaf_limit(self, estimator: Baseline, leaves: int) -> dict[str, Any] | None:
        return super().leaf_limit(estimator.estimator, leaves)


class ExtendedTree(Adapter):
    """A subclass of a dtbench learner with a fit or predict of its own, which expects the user's rows."""

    def structure(self, model: TreeEstimator) -> Structure:
        if "model_" not in vars(model):  # its fit keeps a model of another kind
            return Structure()
        # Its columns need not be the data set's, so its importances cannot be named.
        structure = _with_named_root(OwnTrees().structure(model), model.model_.schema.names)
        return structure._replace(fingerprint=model.fingerprint())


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


def _with_named_root(structure: Structure, names: Any) -> Structure:
    if structure.root is None:
        return structure
    return structure._replace(root=f"x{structure.root}" if names is None else str(names[structure.root]))


def adapter_for(estimator: Any) -> Adapter:
    """The adapter that suits an estimator, fitted or not."""
    if isinstance(estimator, Baseline):
        return Preprocessed()
    if not isinstance(estimator, TreeEstimator):
        return AsGiven()
    methods = (getattr(type(estimator), name, TreeEstimator.fit) for name in _TAKE_ROWS)
    return OwnTree() if all(method.__module__.startswith("dtbench.") for method in methods) else ExtendedTree()
