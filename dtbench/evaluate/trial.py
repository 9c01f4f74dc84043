"""One learner on one fold: the task that threads and workers run."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from dtbench.errors import InputError
from dtbench.evaluate import metrics
from dtbench.evaluate.folds import stratified_order
from dtbench.evaluate.problem import Problem
from dtbench.evaluate.timing import timed
from dtbench.learners.base import TreeEstimator
from dtbench.learners.baselines import Baseline, tree_size

_MOST_POOLED_ROWS = 2000  # a fold this small keeps its predictions, in case they must be pooled
_GRACE_SECONDS = 1.0  # for what a first fit imports


class Rules(NamedTuple):
    """What holds for every trial of a job."""

    time_limit: float | None = None
    keep_predictions: bool = False
    record_failures: bool = False  # rather than raise them


class Outcome(NamedTuple):
    """Small and plain, since it crosses networks and is kept as JSON. Its arrays may come back as lists."""

    scores: dict[str, Any]
    confusion: Any = None  # the flat positions of the cells that are not zero, and their counts
    importances: Any = None
    predicted: Any = None
    probabilities: Any = None
    margins: Any = None  # from a model that has no probabilities


class Failure(NamedTuple):
    cause: str
    is_bad_input: bool
    ran_out: bool = False  # of time or memory

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, OSError) and error.filename:
            return cls(f"{error.filename}: {error.strerror}", True)
        message = str(error).strip().partition("\n")[0]
        is_bad_input = isinstance(error, InputError) or type(error).__name__ == "InvalidParameterError"
        is_plain = is_bad_input or isinstance(error, TimeoutError)
        return cls(
            message if is_plain else f"{type(error).__name__}: {message}",
            is_bad_input,
            isinstance(error, TimeoutError | MemoryError),
        )


def with_threads(estimator: Any, threads: int) -> Any:
    """An unfitted copy that fits on this many threads. Other libraries' estimators keep their own settings."""
    copy = clone(estimator)
    for part in (copy, *copy.get_params().values()):
        if isinstance(part, TreeEstimator | Baseline):
            part.n_jobs = threads
    return copy


def run_fold(problem: Problem, estimator: Any, index: int, rules: Rules, **how: Any) -> Outcome | Failure:
    fold = problem.folds[index]
    return guarded(partial(trial, **how), problem, estimator, fold.train(problem.n_rows), fold.test, rules)


def run_part_of_fold(
    problem: Problem, estimator: Any, n_rows: int, seed: int | None, rules: Rules, **how: Any
) -> Outcome | Failure:
    """The first fold again, on only so many of its training rows."""
    fold = problem.folds[0]
    train = fold.train(problem.n_rows)
    order = stratified_order(problem.strata[train], np.random.default_rng(seed))
    return guarded(partial(trial, **how), problem, estimator, np.sort(train[order[:n_rows]]), fold.test, rules)


def guarded(
    function: Callable[..., Outcome],
    problem: Problem,
    estimator: Any,
    train: np.ndarray,
    test: np.ndarray,
    rules: Rules,
) -> Outcome | Failure:
    """Run a trial under the job's time limit and its rule for failures."""
    try:
        if not rules.time_limit or isinstance(estimator, TreeEstimator):
            return function(problem, estimator, train, test, rules)

        from dtbench.evaluate.isolated import in_child

        try:
            return in_child(function, problem, estimator, train, test, rules)
        except TimeoutError:
            raise TimeoutError(f"the time limit of {rules.time_limit:g} s was reached") from None
    except Exception as error:
        if not rules.record_failures:
            raise
        return Failure.of(error)


def trial(problem: Problem, estimator: Any, train: np.ndarray, test: np.ndarray, rules: Rules, **how: Any) -> Outcome:
    """Fit and score. `how` is passed to `fit`."""
    X, y = problem.features(train, estimator), problem.targets(train)
    model, fit_seconds = timed(partial(_fit, estimator, X, y, rules.time_limit, how), rules.time_limit)
    X = problem.features(test, estimator)
    predicted, predict_seconds = timed(partial(model.predict, X))
    outcome = _score(problem, model, X, problem.truth[test], predicted)
    scores = {"n_train": len(train), "n_test": len(test), **outcome.scores}
    scores |= {"fit_seconds": fit_seconds, "predict_seconds": predict_seconds}
    scores["leaves"], scores["depth"] = tree_size(model)
    scores["fingerprint"] = model.fingerprint() if isinstance(model, TreeEstimator) else None
    importances = model.feature_importances_ if isinstance(model, TreeEstimator) else None
    if rules.keep_predictions or len(test) <= _MOST_POOLED_ROWS:
        return outcome._replace(scores=scores, importances=importances)
    return Outcome(scores, outcome.confusion, importances)


def fit_on_all_rows(problem: Problem, estimator: Any) -> Any:
    rows = np.arange(problem.n_rows)
    return clone(estimator).fit(
        problem.features(rows, estimator), pd.Series(problem.targets(rows), name=problem.target)
    )


def _fit(estimator: Any, X: Any, y: np.ndarray, limit: float | None, how: dict[str, Any]) -> Any:
    model = clone(estimator)
    watchdog: AbstractContextManager[None] = nullcontext()
    if limit and not isinstance(estimator, TreeEstimator):
        from dtbench.evaluate.isolated import fatal_after

        watchdog = fatal_after(limit + _GRACE_SECONDS)
    with watchdog:
        model.fit(X, y, **how)
    return model


def _score(problem: Problem, model: Any, X: Any, truth: np.ndarray, predicted: Any) -> Outcome:
    if problem.classes is None:
        predicted = np.ravel(predicted).astype(float)
        return Outcome(metrics.regression_scores(truth, predicted), predicted=predicted)
    predicted = problem.indices_of(predicted)
    confusion = metrics.confusion_matrix(truth, predicted, len(problem.classes))
    scores = metrics.label_scores(confusion) | {"auc": math.nan, "log_loss": math.nan}
    probabilities = wide_margins = None
    if hasattr(model, "predict_proba"):
        probabilities = for_every_class(problem, model.classes_, model.predict_proba(X), 0.0)
        scores |= {"auc": metrics.auc(truth, probabilities), "log_loss": metrics.log_loss(truth, probabilities)}
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(model.classes_):
            wide_margins = for_every_class(problem, model.classes_, margins, -math.inf)
            scores["auc"] = metrics.auc(truth, wide_margins)
    return Outcome(scores, metrics.filled_cells(confusion), None, predicted, probabilities, wide_margins)


def score_one(problem: Problem, model: Any, X: Any, truth: np.ndarray) -> Outcome:
    """Predict these rows, and score the predictions."""
    return _score(problem, model, X, truth, model.predict(X))


def for_every_class(problem: Problem, known: np.ndarray, values: np.ndarray, filler: float) -> np.ndarray:
    """Widen a model's columns to all of the data set's classes, some of which its training rows may have lacked."""
    assert problem.classes is not None
    wide = np.full((len(values), len(problem.classes)), filler)
    wide[:, problem.indices_of(known)] = values
    return wide
