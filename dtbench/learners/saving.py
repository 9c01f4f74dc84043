"""Estimators to and from model files. A file can name only dtbench's own estimators, and plain parameter values."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import dtbench
from dtbench.errors import InputError, notify
from dtbench.export.modelfile import read_model, refuse_damaged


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


def describe(estimator: Any) -> dict[str, Any]:
    """An estimator's class and parameters, for JSON. A user's subclass is described as the class that it extends."""
    home = next((each for each in type(estimator).__mro__ if _own_class(each.__name__) is each), None)
    if home is None:
        raise InputError(f"{type(estimator).__name__} is not one of dtbench's estimators, so it cannot be saved")
    parameters, known = {}, home().get_params(deep=False)
    for name, value in estimator.get_params(deep=False).items():
        try:
            if name in known:
                parameters[name] = _pack(value)
        except InputError:
            notify(
                f"the parameter {name} is left out of the file, which holds only plain values; predictions are the same"
            )
    return {"class": home.__name__, "parameters": parameters}


def _own_class(name: str) -> type[BaseEstimator] | None:
    is_listed = name in dtbench.__all__ and name.endswith(("Classifier", "Regressor"))
    return getattr(dtbench, name) if is_listed else None


def _build(description: dict[str, Any]) -> Any:
    home = _own_class(description["class"])
    if home is None:
        raise ValueError(f"{description['class']!r} is not one of dtbench's estimators")
    return home(**{name: _unpack(value) for name, value in description["parameters"].items()})


def _pack(value: Any) -> Any:
    """What JSON lacks becomes an object with one key, which names the type."""
    if isinstance(value, np.generic | np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | range):
        return [_pack(each) for each in value]
    if isinstance(value, tuple):
        return {"tuple": [_pack(each) for each in value]}
    if isinstance(value, Mapping):
        return {"dict": [[_pack(key), _pack(each)] for key, each in value.items()]}
    if isinstance(value, pd.DataFrame):
        return {"frame": [_pack(value.to_numpy()), _pack(value.index), _pack(value.columns)]}
    if isinstance(value, BaseEstimator):
        return {"estimator": describe(value)}
    raise InputError(f"{type(value).__name__} is not a plain value")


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
