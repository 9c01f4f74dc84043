"""Metrics that are not built in: scikit-learn's scorers by name, and the user's own functions."""

import inspect
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer
from sklearn.utils import Tags

from dtbench.report.measures import METRICS
from dtbench.runtime.errors import InputError

_SCORER_CLASS = type(get_scorer("accuracy"))
_TAKEN = {*METRICS, "dataset", "learner", "repeat", "fold", "folds", "rows", "leaves", "nodes", "depth", "untuned"}
# By what scikit-learn's metrics call their second parameter.
_RESPONSES = {
    "y_proba": "predict_proba",
    "y_prob": "predict_proba",
    "y_score": "decision_function",
    "pred_decision": "decision_function",
}


class Answers(NamedTuple):
    """What a model said of some rows. The scores by class have a column for each class of the data set."""

    predicted: np.ndarray  # class indices, or numbers
    probabilities: np.ndarray | None = None
    margins: np.ndarray | None = None

    @property
    def class_scores(self) -> np.ndarray | None:
        """What ranks the rows: the probabilities, or else the margins."""
        return self.margins if self.probabilities is None else self.probabilities

    def of(self, rows: np.ndarray) -> "Answers":
        """The answers for only some of the rows."""
        probabilities, margins = (None if part is None else part[rows] for part in (self.probabilities, self.margins))
        return Answers(self.predicted[rows], probabilities, margins)


class _NotAnswered(Exception):
    """A scorer asked for probabilities or margins that the model does not give."""


class _Replay(BaseEstimator):
    """Stands in for a model before a scorer, and gives the answers that the model gave."""

    def __init__(self, answers: Answers, labels: np.ndarray | None) -> None:
        self.answers = answers
        self.labels = labels
        if labels is not None:
            self._order = labels.argsort()
            self.classes_ = labels[self._order]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.labels is None else "classifier"
        return tags

    def predict(self, _X: Any) -> np.ndarray:
        return self.answers.predicted if self.labels is None else self.labels[self.answers.predicted]

    def predict_proba(self, _X: Any) -> np.ndarray:
        if self.answers.probabilities is None:
            raise _NotAnswered
        return self.answers.probabilities[:, self._order]

    def decision_function(self, X: Any) -> np.ndarray:
        """Probabilities rank the rows where there are no margins."""
        margins = self.answers.margins
        scores = self.predict_proba(X) if margins is None else margins[:, self._order]
        return scores[:, 1] if len(self._order) == 2 else scores


class Scorer(NamedTuple):
    """A metric that is called as scikit-learn's scorers are, with a model, rows and their targets."""

    name: str  # of its column in the results
    function: Callable[..., float]
    is_named: bool = False  # one of scikit-learn's own, which take 1 for the positive class

    @property
    def needs_model(self) -> bool:
        """Whether it may ask more of a model than its answers."""
        return not isinstance(self.function, _SCORER_CLASS)

    def suits(self, regression: bool) -> bool:
        """Whether it is for this task, as far as can be told."""
        if not self.is_named:
            return True
        return bool(self.function._score_func.__module__.endswith("_regression")) == regression  # type: ignore[attr-defined]

    def of_answers(
        self, answers: Answers, truth: np.ndarray, weights: np.ndarray | None, labels: np.ndarray | None
    ) -> float:
        """The score, or NaN if it needs answers that are lacking. `labels` are what it is to call the classes."""
        try:
            return self.of_model(_Replay(answers, labels), None, truth if labels is None else labels[truth], weights)
        except _NotAnswered:
            return np.nan

    def of_model(self, model: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> float:
        """The score of a fitted model on these rows."""
        weighting = {} if weights is None else {"sample_weight": weights}
        return float(self.function(model, X, y, **weighting))


def scorer_for(metric: Any) -> Scorer | None:
    """The scorer that a name or a function stands for. A built-in metric needs none."""
    if metric is None or (isinstance(metric, str) and metric in METRICS):
        return None
    if isinstance(metric, str) and metric in get_scorer_names():
        return Scorer(metric, get_scorer(metric), is_named=True)
    if not callable(metric):
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}, or name a scikit-learn scorer")
    if isinstance(metric, _SCORER_CLASS):
        return Scorer(_column_for(metric._score_func, "neg_" if metric._sign < 0 else ""), metric)
    return Scorer(_column_for(metric), _as_scorer(metric))


def _as_scorer(function: Callable[..., float]) -> Callable[..., float]:
    """A function's parameters tell what it scores: a model, predictions, probabilities or margins."""
    parameters = inspect.signature(function).parameters
    required = [
        each for each in parameters.values() if each.default is each.empty and each.kind is not each.VAR_KEYWORD
    ]
    if sum(each.name != "sample_weight" for each in required) == 3:
        return function
    second = next(islice(parameters, 1, None), "")
    return make_scorer(function, response_method=_RESPONSES.get(second, "predict"))


def _column_for(function: Any, prefix: str = "") -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")  # a partial function has its parent's
    name = prefix + (name if name.isidentifier() else "score")
    return f"own_{name}" if name in _TAKEN else name
