"""A data set made ready for many fits: encoded once, and divided into folds."""

import hashlib
import time
import uuid
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from dtbench.data.load import Dataset
from dtbench.data.table import AnyTable, Table, conform, encode, is_dask
from dtbench.data.target import as_vector, encode_classes, encode_numbers, target_name
from dtbench.experiments.copies import find_copies, leaked_share
from dtbench.experiments.folds import Fold, Plan, make_folds
from dtbench.experiments.identity import data_digest
from dtbench.experiments.scorers import Scorer
from dtbench.learners.adapters import adapter_for
from dtbench.learners.decisions import Costs
from dtbench.runtime.errors import InputError, notify

_MOST_CELLS_MADE_DENSE = 50_000_000
_FEW_LABELS = 500  # so many are looked up in a dict sooner than pandas is ready to begin
_MOST_PROBE_ROWS = 5_000
_NOTABLE_LEAK = 0.1  # of the test rows


@dataclass(eq=False)
class Problem:
    """The rows, their target and their folds."""

    name: str
    target: str
    n_rows: int
    n_columns: int
    truth: np.ndarray  # class indices, or the numeric target
    classes: np.ndarray | None  # sorted; None in regression
    X: Any = None
    table: Table | None = None
    test_X: Any = None  # a separate test set, whose rows are numbered on from n_rows
    folds: list[Fold] = field(default_factory=list)
    encode_seconds: float = 0.0
    weights: np.ndarray | None = None  # one for each entry of `truth`
    costs: Costs | None = None
    scorer: Scorer | None = None  # the metric, where it is not built in
    scorer_digest: str = ""  # changes with the scorer's code
    copies: np.ndarray | None = None  # the number of each row's original, where many rows are copies
    scheme: str = "a separate test set"  # the folds, in words
    leaked_share: float = 0.0  # of the test rows that are copies of training rows, in folds that the caller set
    token: str = field(default_factory=lambda: uuid.uuid4().hex)  # by which another process knows that it has a copy

    @property
    def column_names(self) -> list[str]:
        """The names of the columns; x0, x1 and so on where they have none."""
        if self.table is not None:
            return self.table.schema.names
        return [str(name) for name in getattr(self.X, "columns", (f"x{i}" for i in range(self.n_columns)))]

    @property
    def n_classes(self) -> int:
        """0 in regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def strata(self) -> np.ndarray:
        """What samples keep in proportion: each row's class or, in regression, nothing."""
        return np.zeros(len(self.truth), np.int32) if self.classes is None else self.truth

    @property
    def is_on_workers(self) -> bool:
        """Whether the columns lie on a cluster, and not in this process."""
        return self.table is not None and self.table.cluster is not None

    @cached_property
    def positive(self) -> int:
        """Which of two classes is looked for: 1 or True, as in scikit-learn; among other labels, the rarer."""
        if self.classes is None or len(self.classes) != 2:
            return 0
        if 1 in (labels := self.classes.tolist()):
            return int(labels.index(1))
        first, second = np.bincount(self.truth, self.weights, 2)
        return int(second <= first)

    @property
    def scorer_labels(self) -> np.ndarray | None:
        """What the scorer is to call each class. A named one gets numbers, with 1 for the positive class."""
        if self.classes is None or self.scorer is None or not self.scorer.is_named:
            return self.classes
        numbers = np.arange(self.n_classes)
        return numbers[::-1] if self.n_classes == 2 and self.positive == 0 else numbers

    @cached_property
    def probe_rows(self) -> np.ndarray:
        """The rows that every fold's model is asked about: all of them, or a fixed sample of a large table."""
        if self.n_rows <= _MOST_PROBE_ROWS:
            return np.arange(self.n_rows)
        return np.sort(np.random.default_rng(0).choice(self.n_rows, _MOST_PROBE_ROWS, replace=False))

    def deciding(self, model: Any) -> Any:
        """The fitted model, made to predict the class of least expected cost if there are costs."""
        return model if self.costs is None else self.costs.applied_to(model)

    def as_table(self) -> Table | None:
        """The columns encoded, even if no learner reads them so; None if they are no table, as raw texts are not."""
        if self.table is not None:
            return self.table
        is_small_sparse = hasattr(self.X, "toarray") and self.n_rows * self.n_columns <= _MOST_CELLS_MADE_DENSE
        try:
            with warnings.catch_warnings(action="ignore"):
                return encode(self.X.toarray() if is_small_sparse else self.X)
        except (ValueError, TypeError):
            return None

    def look_for_copies(self) -> np.ndarray | None:
        """The number of each row's original, where many rows are copies. A test set's rows follow the others."""
        table = self.as_table()
        if table is None:
            return None
        if self.test_X is not None:
            if self.is_on_workers:
                return None
            try:
                table = Table(table.schema, np.concatenate([table.matrix, conform(self.test_X, table.schema)]))
            except (ValueError, TypeError):  # the learners will say what is wrong with it
                return None
        return find_copies(table, self.truth, self.strata)

    def features(self, rows: np.ndarray, estimator: Any) -> Any:
        """These rows, encoded for an estimator that shares the encoding, and otherwise as the user gave them."""
        adapter = adapter_for(estimator)
        if self.is_on_workers and not adapter.uses_engine:
            raise InputError(f"only dtbench's trees can learn from a table that lies on workers, as {self.name} does")
        if rows[0] >= self.n_rows:
            return self.test_X
        if self.table is not None and adapter.reads_tables:
            return self.table.take(rows)
        return _safe_indexing(self.X, rows)

    def training_rows(self, rows: np.ndarray, estimator: Any) -> Any:
        """These rows, in the form that the estimator learns from."""
        return adapter_for(estimator).training_form(estimator, self.features(rows, estimator))

    def test_rows(self, rows: np.ndarray, model: Any) -> Any:
        """These rows, in the form that the fitted model predicts from."""
        return adapter_for(model).test_form(model, self.features(rows, model))

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        """These rows' weights, if there are any."""
        return None if self.weights is None else self.weights[rows]

    def weighting(self, rows: np.ndarray, estimator: Any) -> dict[str, np.ndarray]:
        """The argument that gives these rows' weights to the estimator's `fit`, if there are any and it takes them."""
        if self.weights is None:
            return {}
        keyword = adapter_for(estimator).weight_keyword(estimator)
        return {keyword: self.weights[rows]} if keyword else {}

    def keep_what_is_read(self, estimators: Iterable[Any]) -> None:
        """Let go of the user's columns if all of these estimators read the encoded table."""
        if self.table is not None and all(adapter_for(estimator).reads_tables for estimator in estimators):
            self.X = None

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """These rows' classes or numbers."""
        return self.truth[rows] if self.classes is None else self.classes[self.truth[rows]]

    def indices_of(self, labels: Any) -> np.ndarray:
        """Each label's index among the classes."""
        labels = np.ravel(labels)
        if len(labels) <= _FEW_LABELS:
            indices = np.array([self._index_of_class.get(label, -1) for label in labels.tolist()], np.intp)
        else:
            indices = self._class_index.get_indexer(labels)
        if (indices < 0).any():
            raise ValueError(f"the estimator predicted {labels[indices.argmin()]}, which is not a class")
        return indices

    @cached_property
    def _index_of_class(self) -> dict[Any, int]:
        assert self.classes is not None
        return {label: index for index, label in enumerate(self.classes.tolist())}

    @cached_property
    def _class_index(self) -> pd.Index:
        index = pd.Index(self.classes, dtype=None if self.classes is None else self.classes.dtype)
        index.get_indexer(self.classes)  # builds the hash table, which threads must not race to do
        return index

    @property
    def digest(self) -> str:
        """All that a stored fit takes from the problem but its folds: the data, the costs and the scorer."""
        costs = "" if self.costs is None else data_digest(self.costs.matrix)
        return self.data_hash + costs + self.scorer_digest

    @cached_property
    def data_hash(self) -> str:
        """A hash of the columns as they were given, the target and the weights. Ask before `keep_what_is_read`."""
        parts = [None if self.classes is None else self.classes.tolist()]
        parts += [data_digest(each) for each in (self.truth, self.weights, self.test_X)]
        if self.X is None or isinstance(self.X, AnyTable):
            table = self.table if self.X is None else self.X
            assert table is not None
            parts += [table.schema, table.digest()]
        else:
            parts.append(data_digest(self.X))
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def read_problem(
    name: str, X: Any, y: Any, regression: bool, test: Dataset | None = None, weights: Any = None
) -> Problem:
    """Check and index the target; the columns stay as they are."""
    if is_dask(X):
        raise InputError("only fit, cross_validate and compare take a Dask collection, and they need client=")
    X = X.tocsr() if hasattr(X, "tocsr") else X
    targets = _targets(X, y)
    n_rows = len(targets)
    if test is not None:
        targets = _joined(targets, _targets(test.X, test.y))
    classes, truth = (None, encode_numbers(targets)) if regression else encode_classes(targets)
    if classes is not None:
        truth = truth.astype(np.int32)
        if not np.ptp(truth[:n_rows]):
            raise InputError(f"the target of {name} has one class only, {classes[truth[0]]}")
    n_columns = X.shape[1] if len(getattr(X, "shape", ())) > 1 else np.size(_safe_indexing(X, 0))
    problem = Problem(name, target_name(y), n_rows, n_columns, truth, classes, X, weights=weights)
    if test is not None:
        problem.test_X = test.X
        if weights is not None or test.weights is not None:
            problem.weights = np.ones(len(truth))
            problem.weights[:n_rows] = 1 if weights is None else weights
            problem.weights[n_rows:] = 1 if test.weights is None else test.weights
    return problem


def prepare(
    name: str,
    X: Any,
    y: Any,
    regression: bool,
    estimators: Iterable[Any],
    plan: Plan,
    test: Dataset | None = None,
    weights: Any = None,
) -> Problem:
    """With a test set, that is the one fold. Columns that the plan names are not learned from."""
    named = plan.named_columns
    for column in named.values():
        if column not in getattr(X, "columns", ()):
            raise InputError(f"{name} has no column {column!r}")
    if named:
        plan = plan._replace(**{key: X[column] for key, column in named.items()})
        X = X.drop(columns=list(named.values()))
    problem = read_problem(name, X, y, regression, test, weights)
    if any(adapter_for(estimator).reads_tables for estimator in estimators) or isinstance(X, AnyTable):
        start = time.perf_counter()
        problem.table = encode(X)
        problem.encode_seconds = time.perf_counter() - start
    _divide(problem, plan, np.ravel(y))
    if problem.weights is not None and not problem.weights.all():
        sides = (rows for fold in problem.folds for rows in (fold.test, fold.train(problem.n_rows)))
        if not all(problem.weights[rows].any() for rows in sides):
            raise InputError(f"a fold of {name} has only rows of weight 0; leave such rows out, or use fewer folds")
    return problem


def _divide(problem: Problem, plan: Plan, y: np.ndarray) -> None:
    """Make the folds. Shuffled ones keep copies together; any others stay as the caller asked."""
    copies = problem.look_for_copies()
    if problem.test_X is not None:
        problem.folds = [Fold(0, 0, np.arange(problem.n_rows, len(problem.truth)), np.arange(problem.n_rows))]
    else:
        problem.copies = copies
        if copies is not None and plan.is_shuffled:
            n_copies = problem.n_rows - (copies.max() + 1)
            notify(f"{problem.name}: {n_copies:,} rows are copies of others, so the folds keep copies together")
            plan = plan.keeping_together(copies)
        labels = None if problem.classes is None else problem.truth
        problem.folds = make_folds(plan, problem.X, y, labels, problem.name)
        problem.scheme = plan.describe()
    if copies is not None and plan.copies is None:
        share = leaked_share(copies, ((fold.train(problem.n_rows), fold.test) for fold in problem.folds))
        if share >= _NOTABLE_LEAK:
            problem.leaked_share = share
            notify(f"{problem.name}: {share:.0%} of the test rows are copies of training rows")


def _targets(X: Any, y: Any) -> Any:
    if not (n_rows := X.shape[0] if hasattr(X, "shape") else len(X)):
        raise InputError("the data has no rows")
    return as_vector(y, n_rows)


def _joined(training: Any, test: Any) -> np.ndarray:
    """Both sets' targets. A test file that holds only 1 and 2 of the classes 1, 2 and X was read as numbers."""
    training, test = (pd.Series(np.asarray(part)).infer_objects() for part in (training, test))
    if training.dtype.kind == "O":
        test = test.astype(str)
        if not test.isin(training.unique()).any():
            raise InputError(f"the test set's classes, such as {test.iloc[0]}, are none of the training set's")
    return pd.concat([training, test]).to_numpy()
