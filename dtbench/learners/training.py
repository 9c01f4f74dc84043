"""Training data as a learner gets it: checked, encoded, and with a grower for its table."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.schema import Schema
from dtbench.data.table import AnyTable, Table
from dtbench.data.target import as_vector, check_weights, class_weights, encode_classes, encode_numbers, target_name
from dtbench.engine.cases import Cases, exact_weights
from dtbench.engine.driver import Threads
from dtbench.engine.grower import Grower
from dtbench.engine.plan import Tuning
from dtbench.engine.recipe import Recipe
from dtbench.model.model import Model
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError
from dtbench.runtime.runner import Runner

_MOST_COUNTABLE = 2.0**53  # heavier weights cannot be counts of rows, and their powers would overflow


@dataclass(frozen=True)
class Training:
    """What `learn` is given. Boosting and hold-outs replace the cases and keep the grower."""

    grower: Grower
    cases: Cases
    classes: np.ndarray | None  # those that have rows of some weight; None in regression
    target: str
    all_classes: np.ndarray | None = None  # if some others occur only in rows of weight 0

    @property
    def n_classes(self) -> int:
        """0 in regression."""
        return self.grower.n_classes

    @property
    def table(self) -> AnyTable:
        """The encoded cells, here or on a cluster's workers."""
        return self.grower.table

    @property
    def schema(self) -> Schema:
        """What the columns hold."""
        return self.grower.schema

    def grow(self, recipe: Recipe) -> Tree:
        """The recipe's tree for these cases."""
        return self.grower.grow(recipe, self.cases)

    def model(self, *members: Any, **details: Any) -> Model:
        """A Model of these trees or rule sets. The details are its other fields."""
        weighted = len(members) > 1 or bool(np.count_nonzero(self.cases.weight != 1))  # boosting weighs the rows itself
        return Model(self.schema, self.target, self.classes, members, weighted=weighted, **details)

    def with_cases(self, cases: Cases) -> "Training":
        """The same table, with other rows or weights."""
        return Training(self.grower, cases, self.classes, self.target, self.all_classes)

    def whole_matrix(self) -> np.ndarray:
        """The cells, for a learner that needs them all in one process."""
        if not isinstance(self.table, Table):
            raise InputError(
                "this learner needs the whole table in one process, so it cannot take a Dask collection or a folder "
                "that workers read; give it the table in memory or as one file, or choose another learner"
            )
        return self.table.matrix

    def count_rows(self, size: float) -> float:
        """A size that is given as a whole number, or as a share of the rows."""
        return float(size if isinstance(size, Integral) else math.ceil(size * len(self.cases.row)))


def make_training(
    table: AnyTable,
    y: Any,
    sample_weight: Any,
    *,
    has_classes: bool,
    class_weight: Any,
    runner: Runner,
    cluster: Any,
    tuning: Tuning,
) -> Training:
    """Check the target and weights, and drop the rows of weight 0. `cluster` is a ClusterRunner, or None."""
    name = target_name(y)
    y = as_vector(y, len(table))
    weights = None if sample_weight is None else _countable(check_weights(sample_weight, len(table)))
    all_classes = None
    if weights is not None and not weights.all():
        if has_classes:
            all_classes, _ = encode_classes(y[~np.asarray(pd.isna(y)) | (weights > 0)])
        kept = weights.nonzero()[0]
        table, y, weights = table.take(kept), y[kept], weights[kept]
    classes, target = encode_classes(y) if has_classes else (None, encode_numbers(y))
    if classes is not None and class_weight is not None:
        labels = target.astype(np.int64)
        multipliers = _countable(class_weights(class_weight, classes, np.bincount(labels, weights)))[labels]
        weights = multipliers if weights is None else weights * multipliers

    if cluster is None:
        backend: Any = Threads.of(table, runner, tuning)
    else:
        from dtbench.cluster.backend import backend_on

        backend = backend_on(cluster, table, tuning)
    grower = Grower(table, 0 if classes is None else len(classes), backend, tuning)
    return Training(grower, make_cases(target, weights), classes, name, all_classes)


def _countable(weights: np.ndarray) -> np.ndarray:
    return weights / weights.max() if weights.max() > _MOST_COUNTABLE else weights


def make_cases(target: np.ndarray, weights: np.ndarray | None) -> Cases:
    """A case for each row of positive weight. Weights that cannot be counts of rows are scaled to average 1."""
    rows = np.arange(len(target), dtype=np.uint32)
    if weights is None:
        return Cases(rows, target, np.ones(len(target)))
    cases = Cases(rows, target, weights)
    if not weights.all():
        cases = cases.take(weights > 0)
    if cases.weight.mean() < 1 or cases.weight.sum() > _MOST_COUNTABLE:
        relative = cases.weight / cases.weight.max()  # equal weights become exactly 1
        cases = cases._replace(weight=relative / relative.mean())
    return cases._replace(weight=exact_weights(cases.weight))
