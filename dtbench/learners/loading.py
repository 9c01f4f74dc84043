"""Estimators from model files. A file holds only plain values, and nothing that it names is ever imported."""

import os
import sys
from typing import Any

import pandas as pd

from dtbench.learners.base import TreeClassifier, TreeEstimator, TreeRegressor
from dtbench.learners.saving import own_class
from dtbench.learners.training import Training
from dtbench.model.export.modelfile import read_model, refuse_damaged
from dtbench.model.model import Model
from dtbench.runtime.errors import InputError


class _StandIn(TreeEstimator):
    def __init__(self, description: dict[str, Any] | None = None) -> None:
        self.description = description

    def learn(self, training: Training) -> Model:
        home = ".".join(str((self.description or {}).get(part)) for part in ("module", "class"))
        raise InputError(f"this model was fitted by {home}; to fit it again, import that class before load_model")


class LoadedClassifier(_StandIn, TreeClassifier):
    """Holds the model of an outside learner whose class is not imported. It predicts and exports as that would."""


class LoadedRegressor(_StandIn, TreeRegressor):
    """Holds the model of an outside learner whose class is not imported. It predicts and exports as that would."""


def load_model(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that `save` wrote to a file. Loading runs no code from the file."""
    model, description = read_model(path)
    try:
        estimator = _build(description)
    except (KeyError, ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        refuse_damaged(path, f"its estimator cannot be restored: {error}")
    if hasattr(estimator, "predict_proba") == (model.classes is None):
        refuse_damaged(path, f"its model does not suit {type(estimator).__name__}")
    if not isinstance(estimator.n_jobs, int | None):  # the one parameter that predicting uses
        refuse_damaged(path, "its n_jobs is not a whole number")
    estimator.model_ = model
    return estimator


def _build(description: dict[str, Any]) -> Any:
    name = description["class"]
    parameters = {key: _unpack(value) for key, value in description["parameters"].items()}
    if "module" not in description:
        if (built_in := own_class(name)) is None:
            raise ValueError(f"{name!r} is not one of dtbench's estimators")
        return built_in(**parameters)
    imported = getattr(sys.modules.get(description["module"]), "__dict__", {}).get(name)
    if isinstance(imported, type) and issubclass(imported, TreeEstimator):
        return imported(**parameters)
    return {"classification": LoadedClassifier, "regression": LoadedRegressor}[description["task"]](description)


def _unpack(value: Any) -> Any:
    match value:
        case {"float": text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_unpack(items))
        case {"dict": list(pairs)}:
            return dict(_unpack(pairs))
        case {"frame": [list(cells), list(index), list(columns)]}:
            return pd.DataFrame(_unpack(cells), _unpack(index), _unpack(columns))
        case {"estimator": description}:
            return _build(description)
        case dict():
            raise ValueError("a parameter has an unknown type")
        case list():
            return [_unpack(each) for each in value]
    return value
