"""Checks and encodes the target and the row weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dtbench.data.limits import MAX_CLASSES, MAX_TARGET
from dtbench.runtime.errors import InputError


def target_name(y: Any) -> str:
    """The name of a Series, or `y` for a target that has none."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) else "y"


def as_vector(y: Any, n_rows: int) -> Any:
    """The target as a 1-D NumPy or pandas array."""
    if y is None:
        raise InputError("fitting requires y to be passed, but the target y is None")
    if isinstance(y, pd.Series):
        y = y.to_numpy() if isinstance(y.dtype, np.dtype) else y.array
    elif type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        from sklearn.utils import column_or_1d

        y = column_or_1d(np.asarray(y), warn=True)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(y)}")
    return y


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them as float64."""
    if type(y) is pd.Categorical and len(y.categories) <= MAX_CLASSES and y.codes.min() >= 0:  # no need to hash
        present = np.bincount(y.codes).nonzero()[0]
        classes, index_of_present = _sorted_classes(np.asarray(y.categories)[present])
        index_of = np.empty(present[-1] + 1)
        index_of[present] = index_of_present
        return classes, index_of.take(y.codes)
    if type(y) is np.ndarray and y.dtype.kind == "i" and 0 <= y.min() <= y.max() < MAX_CLASSES:  # no need to hash
        found = np.bincount(y).nonzero()[0]
        index_of = np.empty(found[-1] + 1)
        index_of[found] = np.arange(len(found))
        return found.astype(y.dtype), index_of.take(y)
    codes, found = pd.factorize(y)
    if codes.min() < 0:
        raise InputError(f"the target is missing (NaN) in {np.count_nonzero(codes < 0)} rows; drop them or fill it in")
    classes, index_of = _sorted_classes(np.asarray(found, dtype=y.dtype if isinstance(y, np.ndarray) else None))
    return classes, index_of.take(codes)


def _sorted_classes(found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Check and sort distinct labels. Also returns where each one went, as float64."""
    if found.dtype == object and (held := infer_dtype(found)) != "string":
        if held not in ("integer", "floating", "mixed-integer-float", "boolean"):
            raise InputError(f"Unknown label type: classes must be all text or all numbers, not {held}")
        found = np.array(found.tolist())
    if found.dtype.kind == "f" and not (np.isfinite(found) & (found == np.floor(found))).all():
        raise InputError("Unknown label type: the target is continuous or holds infinity; use a regressor")
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"the target has {len(found):,} classes, past the limit of {MAX_CLASSES:,}; "
            "is it an identifier, or a number to be predicted by regression?"
        )
    order = found.argsort()
    return found[order], order.argsort().astype(np.float64)


def encode_numbers(y: Any) -> np.ndarray:
    """A regression target, checked, as float64."""
    try:
        numbers = np.array(y, np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"a regression target must hold numbers: {error}") from error
    if not np.abs(numbers).max() <= MAX_TARGET:
        raise InputError(f"the target is missing (NaN), infinite or past {MAX_TARGET:g} in some rows")
    return numbers


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """The rows' weights, checked, as float64. A single number is the weight of every row."""
    try:
        weights = np.array(sample_weight, np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        raise InputError("sample_weight must not be negative, missing or infinite")
    if not weights.any():
        raise InputError("sample_weight is zero in every row; at least one weight must be non-zero")
    return weights


def class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each class's multiplier, given its total weight."""
    if not isinstance(class_weight, Mapping):
        return totals.sum() / (len(classes) * totals)
    names = classes.tolist()
    # A fold may lack a rare class, so a stray key counts as a slip only where it leaves a class without a weight.
    if (unknown := set(class_weight) - set(names)) and set(names) - set(class_weight):
        raise InputError(f"class_weight names {unknown.pop()!r}, which is not among the classes {names[:10]}")
    multipliers = np.array([class_weight.get(name, 1.0) for name in names], np.float64)
    if not (np.isfinite(multipliers).all() and multipliers.min() >= 0 and multipliers.any()):
        raise InputError("class_weight must be finite and not negative, and not zero for every class")
    return multipliers
