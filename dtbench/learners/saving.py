"""Describes an estimator for its model file, in plain values. loading.py reads the description back."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import dtbench
from dtbench.learners.catalogue import estimator_modules
from dtbench.runtime.errors import InputError, notify


def describe(estimator: Any) -> dict[str, Any]:
    """An estimator's class and parameters, for JSON.

    A subclass of a built-in learner is described as that learner. Any other also has its module, and its task.
    """
    if stored := getattr(estimator, "description", None):
        return dict(stored)
    built_in = next((each for each in type(estimator).__mro__ if own_class(each.__name__) is each), None)
    known = (built_in() if built_in else estimator).get_params(deep=False)
    parameters = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            if name in known:
                parameters[name] = _pack(value)
        except InputError:
            notify(
                f"the parameter {name} is left out of the file, which holds only plain values; predictions are the same"
            )
    if built_in:
        return {"class": built_in.__name__, "parameters": parameters}
    if not hasattr(estimator, "learn"):
        raise InputError(f"{type(estimator).__name__} is not built on dtbench's estimators, so it cannot be saved")
    task = "classification" if hasattr(estimator, "predict_proba") else "regression"
    return {
        "class": type(estimator).__name__,
        "module": type(estimator).__module__,
        "task": task,
        "parameters": parameters,
    }


def own_class(name: str) -> type[BaseEstimator] | None:
    """The built-in estimator of this name, if there is one."""
    return getattr(dtbench, name) if name in estimator_modules() else None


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
