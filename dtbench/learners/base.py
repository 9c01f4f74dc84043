"""What all estimators share: checking the input, and predicting with the fitted Model. A learner supplies `learn`."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from dtbench.data.identifiers import note_identifiers
from dtbench.data.schema import Schema
from dtbench.data.table import AnyTable, Table, conform, encode, is_dask
from dtbench.engine.plan import DEFAULT_TUNING, Tuning
from dtbench.engine.specs import UNLIMITED, Limits
from dtbench.learners.exports import Exports
from dtbench.learners.parameters import COMMON, Parameter, parameters_section
from dtbench.learners.training import Training, make_training
from dtbench.model.absent_classes import with_absent_classes
from dtbench.model.model import Model
from dtbench.model.unseen import encode_new_rows
from dtbench.runtime.errors import InputError
from dtbench.runtime.runner import INLINE, Runner, count_threads

Answer = Callable[[Model, np.ndarray, Runner], np.ndarray]

_ATTRIBUTES = """Attributes
----------
{classes}feature_importances_ : ndarray of shape (n_features,)
    Each column's share of the splits' gains.
n_features_in_ : int
    The number of columns seen in training.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if they had any."""
_CLASSES = """classes_ : ndarray of shape (n_classes,)
    The classes, sorted. This is the order of predict_proba's columns.
"""


class SizeMinima(NamedTuple):
    """An estimator's three minima, with shares turned into amounts."""

    split: float  # min_samples_split
    leaf: float  # min_samples_leaf
    leaf_weight: float  # min_weight_fraction_leaf

    def as_weights(self) -> tuple[float, float]:
        """The least weight of a node to split and of a branch, where the defaults, 2 and 1, set no minimum.

        Rows lighter than 1 can then still be told apart.
        """
        branch = max(self.leaf if self.leaf > 1 else 0.0, self.leaf_weight)
        return max(self.split if self.split > 2 else 0.0, 2 * branch), branch

    def as_strict_weights(self) -> tuple[float, float]:
        """The same, where even the defaults bind: the parts of shared rows could be split without end."""
        branch = max(self.leaf, self.leaf_weight)
        return max(self.split, 2 * branch), branch


class TreeEstimator(Exports, BaseEstimator, ABC):
    """The base of every learner. A learner's constructor may take any of the settings below, or leave them be."""

    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    categorical_features: Any = None
    n_jobs: int | None = -1
    model_: Model

    # What the constructor's arguments may be, and what they mean. Entries that it does not take are passed over.
    parameters: ClassVar[dict[str, Parameter]] = COMMON

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__ and cls.__init__ is not object.__init__ and "Parameters\n" not in cls.__doc__:
            attributes = _ATTRIBUTES.format(classes=_CLASSES if issubclass(cls, ClassifierMixin) else "")
            sections = inspect.cleandoc(cls.__doc__), parameters_section(cls.__init__, cls.parameters), attributes
            cls.__doc__ = "\n\n".join(sections)

    @abstractmethod
    def learn(self, training: Training) -> Model:
        """The one hook: the finished model for checked and encoded data. Users call `fit`, which calls this."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, client: Any = None) -> Self:
        """Learn from a table, with text, dates and missing cells as they are.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_features)
            The table. With a client it may be a Dask collection, as may y and sample_weight.
        y : array or Series of shape (n_rows,)
            The classes or numbers to predict.
        sample_weight : array of shape (n_rows,), default=None
            A weight counts as that many rows. Weights that average under 1, or sum to more than 2**53, are scaled to
            average 1.
        client : distributed.Client, default=None
            The tree is then grown on its workers. It is the same tree.

        Returns
        -------
        self
        """
        self._check_parameters()
        return self.fit_prepared(self.prepare(X, y, sample_weight, client))

    def prepare(
        self, X: Any, y: Any, sample_weight: Any = None, client: Any = None, tuning: Tuning = DEFAULT_TUNING
    ) -> Training:
        """The first half of `fit`: check and encode the data. Estimators that read it alike can share the result."""
        cluster = X.cluster if isinstance(X, AnyTable) else None
        if cluster is None and client is not None:
            from dtbench.cluster.frames import on_workers
            from dtbench.cluster.runner import ClusterRunner

            cluster = ClusterRunner(client)
            X, (y, sample_weight) = on_workers(cluster, X, [y, sample_weight])
        table = encode(X, self.categorical_features)
        if not isinstance(X, AnyTable):
            note_identifiers(table)
        return make_training(
            table,
            y,
            sample_weight,
            has_classes=isinstance(self, ClassifierMixin),
            class_weight=getattr(self, "class_weight", None),
            runner=self._runner(),
            cluster=cluster,
            tuning=tuning,
        )

    def fit_prepared(self, training: Training) -> Self:
        """The second half of `fit`."""
        self.model_ = with_absent_classes(self.learn(training), training.all_classes)
        return self

    def size_minima(self, training: Training) -> SizeMinima:
        """For `learn`: the three minima, for these cases."""
        share = self.min_weight_fraction_leaf
        leaf_weight = float(share * training.cases.weight.sum()) if share else 0.0
        split = training.count_rows(self.min_samples_split)
        return SizeMinima(split, training.count_rows(self.min_samples_leaf), leaf_weight)

    def limits(self, **others: float) -> Limits:
        """For `learn`: a recipe's limits, with this estimator's max_depth."""
        return Limits(UNLIMITED if self.max_depth is None else min(int(self.max_depth), UNLIMITED), **others)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or value. For a Dask collection, a Dask Array that is yet to be computed."""
        return self._answer(Model.predict, X)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the node at which each row ends, or at which most of a divided row does."""
        return self._answer(Model.apply, X)

    def get_depth(self) -> int:
        """The most tests on one path, or conditions in one rule."""
        return self._fitted().depth

    def get_n_leaves(self) -> int:
        """The number of leaves, empty ones included."""
        return self._fitted().n_leaves

    def fingerprint(self) -> str:
        """A hash of the model's tests and predictions: equal for equal trees."""
        return self._fitted().fingerprint()

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the splits' gains. A surrogate earns a part of its split's."""
        return self._fitted().importances()

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in training."""
        return len(self._fitted().schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns seen in training."""
        if not self._fitted().schema.named:
            raise AttributeError("the training data had no column names")
        return np.array(self.model_.schema.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of __init__ unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _check_parameters(self) -> None:
        given = vars(self)
        for name, (allowed, _) in self.parameters.items():
            if name in given and not allowed.admits(given[name]):
                raise InputError(f"{type(self).__name__}: {name} must be {allowed.words}, not {given[name]!r}")

    def _runner(self) -> Runner:
        return Runner(count_threads(self.n_jobs))

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.model_

    def _answer(self, method: Answer, X: Any) -> np.ndarray:
        model = self._fitted()
        if isinstance(X, AnyTable) and X.cluster:
            return np.concatenate(X.by_rows(partial(answer_cells, method, model, X.schema)))
        if is_dask(X):
            from dtbench.cluster.frames import lazily

            example = method(model, np.full((1, len(model.schema.columns)), np.nan), INLINE)
            return lazily(partial(answer_rows, method, model), X, example)
        return method(model, encode_new_rows(model, X), self._runner())


class TreeClassifier(ClassifierMixin, TreeEstimator):
    """The base of a learner that predicts classes."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of classes_."""
        return self._answer(Model.values, X)

    @property
    def classes_(self) -> np.ndarray:
        """The classes, sorted."""
        classes = self._fitted().classes
        assert classes is not None
        return classes


class TreeRegressor(RegressorMixin, TreeEstimator):
    """The base of a learner that predicts a number."""


def answer_rows(method: Answer, model: Model, X: Any) -> np.ndarray:
    """A task: one of Model's methods, for a block of the user's rows."""
    return method(model, conform(X, model.schema), INLINE)


def answer_cells(method: Answer, model: Model, schema: Schema, matrix: np.ndarray) -> np.ndarray:
    """A task: the same, for a block that was encoded by this schema."""
    return answer_rows(method, model, Table(schema, matrix))
