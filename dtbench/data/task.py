"""Whether a target holds classes or quantities."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from dtbench.runtime.errors import InputError

Task = Literal["classification", "regression"]

MOST_NUMBERED_CLASSES = 30
_FEW_VALUES = 4  # so few are classes even if they do not recur, as in a toy table


def task_of(y: Any) -> Task:
    """A numeric target means regression, unless it holds at most 30 distinct whole numbers, which recur.

    A target from `load` also remembers a task that was asked for against this rule.
    """
    values = y if isinstance(y, pd.Series) else pd.Series(y if np.ndim(y) == 1 else np.ravel(y), copy=False)
    values = values.infer_objects()
    if values.dtype.kind not in "iuf":
        return "classification"
    if values.attrs.get("task") == "regression":
        return "regression"
    for part in (values.iloc[:1000], values):  # the first rows settle most regressions
        distinct = part.dropna().unique()
        if len(distinct) > MOST_NUMBERED_CLASSES or not all(float(value).is_integer() for value in distinct):
            return "regression"
    recur = len(distinct) <= _FEW_VALUES or 2 * len(distinct) <= values.count()
    return "classification" if recur else "regression"


def target_for(y: pd.Series, task: str | None) -> pd.Series:
    """The target, without gaps, in a form from which `task_of` tells `task` (by default, its own)."""
    if task not in (None, "classification", "regression"):
        raise InputError(f"unknown task {task!r}: use classification or regression")
    if (task or task_of(y)) == "regression":
        return _as_quantities(y)
    if y.dtype.kind in "iuf" and (y % 1 == 0).all() and y.abs().max() < 2**63:
        y = y.astype("int64")
        return y if task_of(y) == "classification" else y.astype("category")
    if y.dtype.kind == "b":
        return y.astype(bool)
    return y if y.dtype == "category" else y.astype(str)  # scikit-learn takes no fractions or dates as classes


def _as_quantities(y: pd.Series) -> pd.Series:
    try:
        numbers = (y if y.dtype.kind in "iufb" else y.astype(str)).astype("float64")
    except ValueError as error:
        raise InputError(f"regression needs a numeric target, which {y.name!r} is not: {error}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"the target {y.name!r} holds an infinite value")
    if task_of(numbers) != "regression":
        numbers.attrs["task"] = "regression"
    return numbers
