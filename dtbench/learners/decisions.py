"""Makes any classifier that has probabilities predict the class of least expected cost."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from dtbench.data.levels import match_levels
from dtbench.data.read.contents import listed, quoted
from dtbench.learners.base import TreeEstimator
from dtbench.learners.costs import cost_entries, cost_matrix
from dtbench.model.model import likeliest, merits
from dtbench.runtime.errors import InputError

_NUMBER = r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\s*"
_ONE_COST = re.compile(rf"(.*:.*)=({_NUMBER})")
_LISTED_COST = re.compile(rf"(.+?={_NUMBER}|.+)(?:,|$)")


class Costs:
    """What each error costs among the classes of one data set.

    They are given as the estimators' `costs` are, or as texts of the form TRUE:PREDICTED=COST.
    """

    def __init__(self, given: Any, classes: np.ndarray | None) -> None:
        if classes is None:
            raise InputError("costs are for classes, but this target is a number; --task classification overrides that")
        self.classes = classes
        names = classes.tolist()
        # Every class is named, so that a fold may lack any of them.
        self.entries = {(name, name): 0 for name in names} | _named_entries(given, names)
        matrix = cost_matrix(self.entries, classes)
        assert matrix is not None
        self.matrix = matrix  # (true, predicted)

    def __str__(self) -> str:
        return ",".join(f"{true}:{other}={cost:g}" for (true, other), cost in self.entries.items() if true != other)

    def given_to(self, estimator: Any) -> Any:
        """The estimator or, if it can learn from costs and has none of its own, a copy that has these."""
        if _learns_from_costs(estimator) and estimator.costs is None:
            return clone(estimator).set_params(costs=self.entries)
        return estimator

    def applied_to(self, model: Any) -> Any:
        """The fitted model, made to predict by these costs if it can. One of dtbench's is changed in place."""
        if _learns_from_costs(model) or not hasattr(model, "predict_proba"):
            return model
        known = pd.Index(self.classes).get_indexer(model.classes_)
        matrix = self.matrix[np.ix_(known, known)]
        if not matrix.any():
            return model
        if isinstance(model, TreeEstimator) and type(model).predict is TreeEstimator.predict:
            model.model_ = replace(model.model_, costs=matrix)
            return model
        return LeastCostClassifier(model, matrix)


class LeastCostClassifier(ClassifierMixin, BaseEstimator):
    """A fitted classifier, made to predict the class of least expected cost. `costs` is (true, predicted)."""

    def __init__(self, estimator: Any, costs: np.ndarray) -> None:
        self.estimator = estimator
        self.costs = costs

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the costs and of the probabilities."""
        return np.asarray(self.estimator.classes_)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's class of least expected cost."""
        return self.classes_[likeliest(merits(self.predict_proba(X), self.costs))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's own probabilities."""
        return np.asarray(self.estimator.predict_proba(X), np.float64)


def _learns_from_costs(estimator: Any) -> bool:
    """Such a learner's own predictions stand: its probabilities may already lean towards the dear classes."""
    return isinstance(estimator, TreeEstimator) and "costs" in vars(estimator)


def _named_entries(given: Any, classes: list[Any]) -> dict[tuple[Any, Any], Any]:
    """The costs by (true, predicted), with the classes spelled as the data has them."""
    if isinstance(given, Mapping | pd.DataFrame):
        entries = cost_entries(given).items()
        return {(_class(true, classes), _class(other, classes)): cost for (true, other), cost in entries}
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError("costs must be keyed by class, as {true: {predicted: cost}} or 'TRUE:PREDICTED=5'")
    return {pair: cost for text in texts for pair, cost in _read_list(text, classes)}


def _read_list(text: str, classes: list[Any]) -> list[tuple[tuple[Any, Any], float]]:
    """Commas part the costs, unless they lie within the names of classes."""
    try:
        return [_read_cost(text, classes)]
    except InputError:
        return [_read_cost(part, classes) for part in _LISTED_COST.findall(text) or [text]]


def _read_cost(text: str, classes: list[Any]) -> tuple[tuple[Any, Any], float]:
    match = _ONE_COST.fullmatch(text)
    if not match:
        raise InputError(f"cannot read the cost {quoted(text)}; write it as TRUE:PREDICTED=5")
    names = match[1]
    # A class's name may hold a colon too.
    readings = [[names[: colon.start()], names[colon.end() :]] for colon in re.finditer(":", names)]
    true, predicted = max(readings, key=lambda pair: sum(code >= 0 for code in match_levels(classes, pair)))
    return (_class(true, classes), _class(predicted, classes)), float(match[2])


def _class(name: Any, classes: list[Any]) -> Any:
    [code] = match_levels(classes, [name])
    if not code >= 0:
        raise InputError(f"the costs name {quoted(name)}, which is not among the classes {listed(classes)}")
    return classes[int(code)]
