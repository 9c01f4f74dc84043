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
from dtbench.experiments.diagnosis import ranking_of
from dtbench.experiments.folds import stratified_order
from dtbench.experiments.isolated import ProcessDied, fatal_after
from dtbench.experiments.memory import sampled_peak, traced_peak
from dtbench.experiments.problem import Problem
from dtbench.experiments.scorers import Answers
from dtbench.experiments.timing import timed
from dtbench.learners.adapters import adapter_for
from dtbench.learners.parts import limit_threads
from dtbench.model.unseen import unseen_expected
from dtbench.report.measures import PROBABILITY_METRICS
from dtbench.runtime.errors import InputError

_GRACE_SECONDS = 1.0  # for what a first call imports


class Rules(NamedTuple):
    """What holds for a trial, beside its data and its estimator."""

    time_limit: float | None = None  # on the fit, and on each kind of prediction
    keep_predictions: bool = False
    record_failures: bool = False  # rather than raise them
    seed: Any = None  # for a learner that draws from NumPy's or Python's global generator
    diagnose: bool = False  # also score training rows, and keep what stability and the curves need


class Outcome(NamedTuple):
    """Small and plain, since it crosses networks and is kept as JSON. Its arrays may come back as lists."""

    scores: dict[str, Any]
    confusion: Any = None  # the flat positions of the cells that are not zero, and their counts
    importances: Any = None
    predicted: Any = None
    probabilities: Any = None
    margins: Any = None  # of a classifier that has no probabilities
    longest_call: float = 0.0  # in seconds
    training_scores: dict[str, float] | None = None  # this and the rest come only with Rules.diagnose
    probed: Any = None  # the class index predicted for each of the problem's probe rows
    ranking: Any = None  # for two classes, what `ranking_of` gives

    def satisfies(self, rules: Rules) -> bool:
        """Whether a trial under these rules could have had this outcome."""
        is_complete = self.predicted is not None or not rules.keep_predictions
        is_diagnosed = self.training_scores is not None or not rules.diagnose
        return is_complete and is_diagnosed and self.longest_call <= (rules.time_limit or math.inf)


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
    if rules.diagnose:
        outcome = _diagnosed(outcome, problem, model, train, test, rules)

    structure = adapter.structure(model)
    scores = {"n_train": len(train), "n_test": len(test), **outcome.scores}
    scores["prepare_seconds"] = training_seconds + test_seconds
    scores["fit_seconds"] = fit_seconds
    scores["predict_seconds"] = scores.pop("predict_seconds")  # the columns follow the order of the steps
    scores |= {name: value for name, value in structure._asdict().items() if name != "importances"}
    longest_call = max(fit_seconds, outcome.longest_call)
    outcome = outcome._replace(scores=scores, importances=structure.importances, longest_call=longest_call)
    return outcome if rules.keep_predictions else outcome._replace(predicted=None, probabilities=None, margins=None)


def _diagnosed(
    outcome: Outcome, problem: Problem, model: Any, train: np.ndarray, test: np.ndarray, rules: Rules
) -> Outcome:
    """Add what the model says of the probe rows, its scores on those that it was trained on, and its ranking."""
    class_scores = outcome.margins if outcome.probabilities is None else outcome.probabilities
    if problem.n_classes == 2 and class_scores is not None:
        outcome = outcome._replace(ranking=ranking_of(problem, test, class_scores))
    probes = problem.probe_rows
    if rules.time_limit:  # which is meant for as many rows as a test fold has
        rules = rules._replace(time_limit=rules.time_limit * max(1, len(probes) / len(test)))
    is_trained = np.isin(probes, train, kind="table")
    if problem.weights is not None:
        is_trained &= problem.weights[probes] > 0
    trained = probes[is_trained]
    with unseen_expected():
        answers = _ask(problem, model, problem.test_rows(probes, model), len(probes), rules).answers
        scores = {}
        if len(trained):
            X = problem.test_rows(trained, model) if problem.scorer and problem.scorer.needs_model else None
            scores = _score_answers(problem, model, X, trained, answers.of(is_trained)).scores
    return outcome._replace(training_scores=scores, probed=answers.predicted if problem.n_classes else None)


def trace_fit(problem: Problem, estimator: Any, train: np.ndarray) -> Outcome:
    """The peak memory of a fit on these rows. Tracing takes time, so this is never a fit that is timed."""
    X = problem.features(train, estimator)
    fit = partial(fitted_copy, estimator, X, problem.targets(train), problem.weighting(train, estimator))
    peak_of = traced_peak if adapter_for(estimator).uses_engine else sampled_peak
    peak, _ = timed(partial(peak_of, fit))  # which calls it again if it had to compile
    return Outcome({"peak_bytes": peak})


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
        model = fitted_copy(estimator, problem.training_rows(rows, estimator), y, problem.weighting(rows, estimator))
    return problem.deciding(model)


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
    asked = _ask(problem, model, X, len(rows), rules)
    outcome = _score_answers(problem, model, X, rows, asked.answers)
    outcome.scores["predict_seconds"] = asked.predict_seconds
    return outcome._replace(longest_call=asked.longest_call)


def score_predictions(problem: Problem, rows: np.ndarray, answers: Answers) -> Outcome:
    """The scores that need only what a model said of these rows."""
    truth = problem.truth[rows]
    weights = problem.weights_of(rows)
    predicted, probabilities, margins = answers
    if problem.classes is None:
        outcome = Outcome(metrics.regression_scores(truth, predicted, weights), predicted=predicted)
    else:
        confusion = metrics.confusion_matrix(truth, predicted, len(problem.classes), weights)
        scores = metrics.label_scores(confusion) | _probability_scores(problem, truth, weights, answers)
        if problem.costs is not None:
            scores["cost"] = metrics.mean_cost(confusion, problem.costs.matrix)
        outcome = Outcome(scores, metrics.filled_cells(confusion), None, predicted, probabilities, margins)
    if problem.scorer is not None:
        outcome.scores[problem.scorer.name] = scorers_score(problem, rows, answers)
    return outcome


def scorers_score(problem: Problem, rows: np.ndarray, answers: Answers) -> float:
    """The score that the problem's scorer gives these answers; NaN where they, or the rows, are not enough for it."""
    assert problem.scorer is not None
    if problem.scorer.needs_model:
        return math.nan
    truth = problem.truth[rows]
    try:
        return problem.scorer.of_answers(answers, truth, problem.weights_of(rows), problem.scorer_labels)
    except ValueError:
        if len(np.unique(truth)) < max(problem.n_classes, 2):
            return math.nan
        raise


def _score_answers(problem: Problem, model: Any, X: Any, rows: np.ndarray, answers: Answers) -> Outcome:
    outcome = score_predictions(problem, rows, answers)
    if problem.scorer is not None and problem.scorer.needs_model:
        score = problem.scorer.of_model(problem.deciding(model), X, problem.targets(rows), problem.weights_of(rows))
        outcome.scores[problem.scorer.name] = score
    return outcome


def _probability_scores(
    problem: Problem, truth: np.ndarray, weights: np.ndarray | None, answers: Answers
) -> dict[str, float]:
    """Margins give those that only rank the rows. The rest are NaN."""
    scores = dict.fromkeys(PROBABILITY_METRICS, math.nan)
    class_scores = answers.class_scores
    if class_scores is not None:
        scores["auc"] = metrics.auc(truth, class_scores, weights)
        scores["average_precision"] = metrics.average_precision(truth, class_scores, problem.positive, weights)
    if answers.probabilities is not None:
        scores["log_loss"] = metrics.log_loss(truth, answers.probabilities, weights)
        scores["brier"] = metrics.brier(truth, answers.probabilities, weights)
    return scores


class _Asked(NamedTuple):
    answers: Answers
    predict_seconds: float
    longest_call: float


def _ask(problem: Problem, model: Any, X: Any, n_rows: int, rules: Rules) -> _Asked:
    """A model's predictions and, for classes, its probabilities or else its margins."""
    model = problem.deciding(model)
    predicted, predict_seconds = _limited(partial(model.predict, X), rules)
    if np.size(predicted) != n_rows:
        raise ValueError(f"the estimator gave {np.size(predicted):,} predictions for {n_rows:,} rows")
    if problem.classes is None:
        return _Asked(Answers(np.ravel(predicted).astype(float)), predict_seconds, predict_seconds)
    answers = Answers(problem.indices_of(predicted))
    seconds = 0.0
    if hasattr(model, "predict_proba"):
        probabilities, seconds = _limited(partial(model.predict_proba, X), rules)
        answers = answers._replace(probabilities=_for_every_class(problem, model.classes_, probabilities, 0.0))
    elif hasattr(model, "decision_function"):
        margins, seconds = _limited(partial(model.decision_function, X), rules)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        if margins.shape[1] == len(model.classes_):
            answers = answers._replace(margins=_for_every_class(problem, model.classes_, margins, -math.inf))
    return _Asked(answers, predict_seconds, max(predict_seconds, seconds))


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
