"""One learner on one fold: the task that threads, child processes and workers run."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from dtbench.experiments import metrics
from dtbench.experiments.folds import stratified_order
from dtbench.experiments.isolated import ProcessDied, fatal_after
from dtbench.experiments.problem import Problem
from dtbench.experiments.timing import timed
from dtbench.learners.adapters import adapter_for
from dtbench.learners.parts import limit_threads
from dtbench.model.unseen import unseen_expected
from dtbench.runtime.errors import InputError

_GRACE_SECONDS = 1.0  # for what a first call imports


class Rules(NamedTuple):
    """What holds for a trial, beside its data and its estimator."""

    time_limit: float | None = None  # on the fit, and on each kind of prediction
    keep_predictions: bool = False
    record_failures: bool = False  # rather than raise them
    seed: Any = None  # for a learner that draws from NumPy's or Python's global generator


class Outcome(NamedTuple):
    """Small and plain, since it crosses networks and is kept as JSON. Its arrays may come back as lists."""

    scores: dict[str, Any]
    confusion: Any = None  # the flat positions of the cells that are not zero, and their counts
    importances: Any = None
    predicted: Any = None
    probabilities: Any = None
    margins: Any = None  # of a classifier that has no probabilities
    longest_call: float = 0.0  # in seconds

    def satisfies(self, rules: Rules) -> bool:
        """Whether a trial under these rules could have had this outcome."""
        is_complete = self.predicted is not None or not rules.keep_predictions
        return is_complete and self.longest_call <= (rules.time_limit or math.inf)


class Failure(NamedTuple):
    """Why a trial has no outcome."""

    cause: str
    is_bad_input: bool
    ran_out: bool = False  # of time or memory, or lost its process: more of the same is not worth trying

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """An exception in one line."""
        if isinstance(error, OSError) and error.filename:
            return cls(f"{error.filename}: {error.strerror}", True)
        message = str(error).strip().partition("\n")[0]
        is_bad_input = isinstance(error, InputError) or type(error).__name__ == "InvalidParameterError"
        is_plain = is_bad_input or isinstance(error, TimeoutError | ProcessDied)
        return cls(
            message if is_plain else f"{type(error).__name__}: {message}",
            is_bad_input,
            isinstance(error, TimeoutError | MemoryError | ProcessDied),
        )


def with_threads(estimator: Any, threads: int) -> Any:
    """An unfitted copy that fits on at most this many threads."""
    copy = clone(estimator)
    limit_threads(copy, threads)
    return copy


def run_fold(problem: Problem, estimator: Any, index: int, rules: Rules, **how: Any) -> Outcome:
    """The trial on one of the problem's folds."""
    fold = problem.folds[index]
    return trial(problem, estimator, fold.train(problem.n_rows), fold.test, rules, **how)


def run_part_of_fold(problem: Problem, estimator: Any, n_rows: int, seed: Any, rules: Rules, **how: Any) -> Outcome:
    """The first fold again, on only so many of its training rows."""
    fold = problem.folds[0]
    train = fold.train(problem.n_rows)
    order = stratified_order(problem.strata[train], np.random.default_rng(seed))
    with unseen_expected():  # even of a test set, which the whole fold reports on
        return trial(problem, estimator, np.sort(train[order[:n_rows]]), fold.test, rules, **how)


def trial(problem: Problem, estimator: Any, train: np.ndarray, test: np.ndarray, rules: Rules, **how: Any) -> Outcome:
    """Fit and score. `how` is passed to `fit`.

    Fitting and predicting are timed from rows that are in the learner's own form. Getting them there is timed apart.
    """
    adapter = adapter_for(estimator)
    X, training_seconds = timed(partial(problem.training_rows, train, estimator))
    options = problem.weighting(train, estimator) | how
    model, fit_seconds = _limited(partial(fitted_copy, estimator, X, problem.targets(train), options), rules)
    X, test_seconds = timed(partial(problem.test_rows, test, model))
    outcome = predict_and_score(problem, model, X, test, rules)

    structure = adapter.structure(model)
    scores = {"n_train": len(train), "n_test": len(test), **outcome.scores}
    scores["prepare_seconds"] = training_seconds + test_seconds
    scores["fit_seconds"] = fit_seconds
    scores["predict_seconds"] = scores.pop("predict_seconds")  # the columns follow the order of the steps
    scores |= {"leaves": structure.leaves, "depth": structure.depth, "fingerprint": structure.fingerprint}
    longest_call = max(fit_seconds, outcome.longest_call)
    outcome = outcome._replace(scores=scores, importances=structure.importances, longest_call=longest_call)
    return outcome if rules.keep_predictions else outcome._replace(predicted=None, probabilities=None, margins=None)


def fitted_copy(estimator: Any, X: Any, y: Any, options: dict[str, Any]) -> Any:
    """A copy of the estimator, fitted. Not every `fit` returns its model."""
    model = clone(estimator)
    model.fit(X, y, **options)
    return model


def fit_on_all_rows(problem: Problem, estimator: Any, seed: Any = None) -> Any:
    """The model to keep or to show, which knows its target's name."""
    rows = np.arange(problem.n_rows)
    y = pd.Series(problem.targets(rows), name=problem.target)
    with seeded_generators(seed):
        return fitted_copy(estimator, problem.training_rows(rows, estimator), y, problem.weighting(rows, estimator))


@contextmanager
def seeded_generators(seed: Any) -> Iterator[None]:
    """Seed NumPy's and Python's global generators for the block, if the seed is a number."""
    if not isinstance(seed, Integral):
        yield
        return
    numpy_state = np.random.get_state()
    python_state = random.getstate()
    np.random.seed(int(seed))
    random.seed(int(seed))
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)


def predict_and_score(problem: Problem, model: Any, X: Any, rows: np.ndarray, rules: Rules) -> Outcome:
    """A model's predictions of these rows, which X holds in its own form, and their scores."""
    predicted, predict_seconds = _limited(partial(model.predict, X), rules)
    if np.size(predicted) != len(rows):
        raise ValueError(f"the estimator gave {np.size(predicted):,} predictions for {len(rows):,} rows")
    if problem.classes is None:
        outcome = score_predictions(problem, rows, np.ravel(predicted).astype(float))
    else:
        outcome = score_predictions(problem, rows, problem.indices_of(predicted))
        outcome = _with_class_scores(outcome, problem, model, X, rows, rules)
    outcome.scores["predict_seconds"] = predict_seconds
    return outcome._replace(longest_call=max(predict_seconds, outcome.longest_call))


def score_predictions(problem: Problem, rows: np.ndarray, predicted: np.ndarray) -> Outcome:
    """The scores that need only each row's predicted value or class index."""
    truth = problem.truth[rows]
    weights = problem.weights_of(rows)
    if problem.classes is None:
        return Outcome(metrics.regression_scores(truth, predicted, weights), predicted=predicted)
    confusion = metrics.confusion_matrix(truth, predicted, len(problem.classes), weights)
    scores = metrics.label_scores(confusion) | {"auc": math.nan, "log_loss": math.nan}
    return Outcome(scores, metrics.filled_cells(confusion), predicted=predicted)


def _with_class_scores(
    outcome: Outcome, problem: Problem, model: Any, X: Any, rows: np.ndarray, rules: Rules
) -> Outcome:
    """Add a classifier's probabilities or else its margins, and the scores that come from them."""
    truth = problem.truth[rows]
    weights = problem.weights_of(rows)
    if hasattr(model, "predict_proba"):
        probabilities, seconds = _limited(partial(model.predict_proba, X), rules)
        probabilities = _for_every_class(problem, model.classes_, probabilities, 0.0)
        outcome.scores["auc"] = metrics.auc(truth, probabilities, weights)
        outcome.scores["log_loss"] = metrics.log_loss(truth, probabilities, weights)
        return outcome._replace(probabilities=probabilities, longest_call=seconds)
    if hasattr(model, "decision_function"):
        margins, seconds = _limited(partial(model.decision_function, X), rules)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(model.classes_):
            margins = _for_every_class(problem, model.classes_, margins, -math.inf)
            outcome.scores["auc"] = metrics.auc(truth, margins, weights)
            return outcome._replace(margins=margins, longest_call=seconds)
    return outcome


def _for_every_class(problem: Problem, known: np.ndarray, values: np.ndarray, filler: float) -> np.ndarray:
    """Widen a model's columns to all of the data set's classes, some of which its training rows may have lacked."""
    assert problem.classes is not None
    wide = np.full((len(values), len(problem.classes)), filler)
    wide[:, problem.indices_of(known)] = values
    return wide


def _limited(call: Callable[[], Any], rules: Rules) -> tuple[Any, float]:
    """The result and the seconds of a call to the learner, under the seed and the time limit."""

    @contextmanager
    def setting() -> Iterator[None]:
        with seeded_generators(rules.seed), fatal_after(rules.time_limit and rules.time_limit + _GRACE_SECONDS):
            yield

    return timed(call, rules.time_limit, setting)
