"""What all estimators share: checking and encoding the input, and predicting with the fitted Model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from dtbench.data.identifiers import note_identifiers
from dtbench.data.schema import Schema
from dtbench.data.table import Table, conform, encode, is_dask
from dtbench.data.target import as_vector, check_weights, class_weights, encode_classes, encode_numbers, target_name
from dtbench.errors import InputError
from dtbench.grow.grower import Grower
from dtbench.grow.recipe import UNLIMITED, Limits
from dtbench.learners.exports import Exports
from dtbench.learners.minima import count_rows
from dtbench.learners.parameters import N_JOBS, NONE, SHARE_OF_ROWS, Allowed, instance, number, one_of, whole
from dtbench.parallel.runner import INLINE, Runner, count_threads
from dtbench.search.frontier import Cases, exact_weights
from dtbench.tree.model import Model
from dtbench.tree.tree import Tree
from dtbench.tree.unseen import encode_new_rows

Answer = Callable[[Model, np.ndarray, Runner], np.ndarray]


@dataclass(frozen=True)
class Training:
    """Checked and encoded training data. Boosting and hold-outs replace the cases and keep the grower."""

    grower: Grower
    cases: Cases
    classes: np.ndarray | None
    target: str

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def model(self, *members: Any, **details: Any) -> Model:
        weighted = len(members) > 1 or bool((self.cases.weight != 1).any())  # boosting weighs the rows itself
        return Model(self.grower.schema, self.target, self.classes, members, weighted=weighted, **details)


class TreeEstimator(Exports, BaseEstimator):
    """A learner supplies _grow, or _learn if its model is more than one plain tree."""

    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    categorical_features: Any
    n_jobs: int | None
    model_: Model

    # Entries for parameters that a learner lacks are passed over.
    _allowed: ClassVar[dict[str, Allowed]] = {
        "max_depth": whole(0) | NONE,
        "min_samples_split": whole(2) | SHARE_OF_ROWS,
        "min_samples_leaf": whole(1) | SHARE_OF_ROWS,
        "min_weight_fraction_leaf": number(0, 0.5),
        "class_weight": instance(Mapping, "a dict keyed by class") | one_of("balanced", None),
        "n_jobs": N_JOBS,
    }

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of __init__ unchanged, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(self, X: Any, y: Any, sample_weight: Any = None, client: Any = None) -> Self:
        """Learn from an array or DataFrame, with text, dates and missing cells as they are.

        A weight counts as that many rows, unless the weights average under 1: then they are scaled to average 1.
        With a distributed.Client the tree is grown on its workers, and X, y and the weights may be Dask collections.
        """
        self._check_parameters()
        self.model_ = self._learn(self._training(X, y, sample_weight, client))
        return self

    def _learn(self, training: Training) -> Model:
        return training.model(self._grow(training))

    def _grow(self, training: Training) -> Tree:
        """The finished tree, pruned if the learner prunes."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        given = vars(self)
        for name, allowed in self._allowed.items():
            if name in given and not allowed.admits(given[name]):
                raise InputError(f"{type(self).__name__}: {name} must be {allowed.words}, not {given[name]!r}")

    def _training(self, X: Any, y: Any, sample_weight: Any, client: Any = None) -> Training:
        cluster = X.cluster if isinstance(X, Table) else None
        if cluster is None and client is not None:
            from dtbench.cluster.frames import on_workers
            from dtbench.cluster.runner import ClusterRunner

            cluster = ClusterRunner(client)
            X, (y, sample_weight) = on_workers(cluster, X, [y, sample_weight])
        table = encode(X, self.categorical_features)
        if not isinstance(X, Table):
            note_identifiers(table)
        name, y, weights = target_name(y), as_vector(y, len(table)), None
        if sample_weight is not None:
            weights = check_weights(sample_weight, len(table))
            if not weights.all():
                kept = weights.nonzero()[0]
                table, y, weights = table.take(kept), y[kept], weights[kept]
        classes, target = encode_classes(y) if isinstance(self, ClassifierMixin) else (None, encode_numbers(y))
        if classes is not None and (class_weight := getattr(self, "class_weight", None)) is not None:
            labels = target.astype(np.int64)
            multipliers = class_weights(class_weight, classes, np.bincount(labels, weights))[labels]
            weights = multipliers if weights is None else weights * multipliers
        table.has_missing  # noqa: B018 - refuses infinite cells
        return Training(self._grower(table, cluster), make_cases(target, weights), classes, name)

    def _grower(self, table: Table, cluster: Any) -> Grower:
        if cluster is None:
            return Grower(table, self._runner())
        from dtbench.cluster.grower import cluster_grower

        return cluster_grower(table, cluster)

    def _runner(self) -> Runner:
        return Runner(count_threads(self.n_jobs))

    def _size_minima(self, cases: Cases) -> tuple[float, float, float]:
        """The least size of a node to split and of a branch, and the least weight of a branch."""
        split, leaf = count_rows(self.min_samples_split, cases), count_rows(self.min_samples_leaf, cases)
        return split, leaf, float(self.min_weight_fraction_leaf and self.min_weight_fraction_leaf * cases.weight.sum())

    def _limits(self, **limits: float) -> Limits:
        return Limits(UNLIMITED if self.max_depth is None else min(int(self.max_depth), UNLIMITED), **limits)

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self.model_

    def _answer(self, method: Answer, X: Any) -> np.ndarray:
        model = self._fitted()
        if isinstance(X, Table) and X.cluster:
            return np.concatenate(X.by_rows(partial(answer_cells, method, model, X.schema)))
        if is_dask(X):
            from dtbench.cluster.frames import lazily

            example = method(model, np.full((1, len(model.schema.columns)), np.nan), INLINE)
            return lazily(partial(answer_rows, method, model), X, example)
        return method(model, encode_new_rows(model, X), self._runner())

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class or value. For a Dask collection, a Dask Array that is yet to be computed."""
        return self._answer(Model.predict, X)

    def apply(self, X: Any) -> np.ndarray:
        """The number of the node at which each row ends, or at which most of a divided row does."""
        return self._answer(Model.apply, X)

    def get_depth(self) -> int:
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
        return len(self._fitted().schema.columns)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self._fitted().schema.named:
            raise AttributeError("the training data had no column names")
        return np.array(self.model_.schema.names, object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class TreeClassifier(ClassifierMixin, TreeEstimator):
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of classes_."""
        return self._answer(Model.values, X)

    @property
    def classes_(self) -> np.ndarray:
        classes = self._fitted().classes
        assert classes is not None
        return classes


class TreeRegressor(RegressorMixin, TreeEstimator):
    pass


def answer_rows(method: Answer, model: Model, X: Any) -> np.ndarray:
    return method(model, conform(X, model.schema), INLINE)


def answer_cells(method: Answer, model: Model, schema: Schema, matrix: np.ndarray) -> np.ndarray:
    return answer_rows(method, model, Table(schema, matrix))


def make_cases(target: np.ndarray, weights: np.ndarray | None) -> Cases:
    """A case for each row of positive weight. Weights that average under 1 are scaled to average 1."""
    rows = np.arange(len(target), dtype=np.uint32)
    if weights is None:
        return Cases(rows, target, np.ones(len(target)))
    cases = Cases(rows, target, weights) if weights.all() else Cases(rows, target, weights).take(weights > 0)
    relative = cases.weight / cases.weight.max()  # equal weights become exactly 1
    return cases._replace(weight=exact_weights(relative / relative.mean() if cases.weight.mean() < 1 else cases.weight))
