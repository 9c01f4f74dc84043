"""Reads what users say of the cost of errors, the cost of columns, and the priors of classes."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.limits import MAX_TARGET
from dtbench.data.schema import Schema
from dtbench.learners.parameters import NONE, Parameter, instance, number, positive
from dtbench.runtime.errors import InputError

COSTS = Parameter(
    instance(Mapping | pd.DataFrame, "a dict or DataFrame keyed by true and then predicted class") | NONE,
    "The cost of each error, as {true: {predicted: cost}}; one that is not listed costs 1. The model then predicts the "
    "class of least expected cost.",
)
FEATURE_COSTS = instance(Mapping | pd.Series, "a dict keyed by column") | NONE
PRIORS = instance(Mapping | pd.Series, "a dict keyed by class") | NONE

_COST = number(0, MAX_TARGET)
_CLASSES_SHOWN = 10  # in a message


def cost_matrix(costs: Any, classes: np.ndarray | None) -> np.ndarray | None:
    """The costs as (true, predicted); None if none are given, or no error among these classes costs anything.

    They are {true: {predicted: cost}}, {(true, predicted): cost}, or a DataFrame with a row for each true class. An
    error that is not listed costs 1.
    """
    if costs is None or classes is None:
        return None
    entries = cost_entries(costs)
    index = _class_indices("costs", (name for pair in entries for name in pair), classes)
    matrix = 1 - np.eye(len(classes))
    for (true, predicted), cost in entries.items():
        if not _COST.admits(cost):
            raise InputError(f"costs must each be {_COST.words}, but {true!r} taken for {predicted!r} costs {cost!r}")
        if cost and str(true) == str(predicted):
            raise InputError(f"costs must be 0 for a right answer, but {true!r} taken for itself costs {cost!r}")
        if true in index and predicted in index:
            matrix[index[true], index[predicted]] = cost
    if not matrix.any() and len(classes) > 1 and not any(entries.values()):
        raise InputError("costs must not all be 0")
    return matrix if matrix.any() else None


def cost_entries(costs: Any) -> dict[tuple[Any, Any], Any]:
    """The costs, in any of their forms, as {(true, predicted): cost}."""
    if isinstance(costs, pd.DataFrame):
        if not (costs.index.is_unique and costs.columns.is_unique):
            raise InputError("costs names a class twice in its rows or columns")
        costs = costs.to_dict("index")
    entries = {}
    for key, given in costs.items():
        if isinstance(given, Mapping | pd.Series):
            entries.update({(key, predicted): cost for predicted, cost in given.items()})
        elif isinstance(key, tuple) and len(key) == 2:
            entries[key] = given
        else:
            raise InputError(f"costs must be {{true: {{predicted: cost}}}} or {{(true, predicted): cost}}: see {key!r}")
    return entries


def class_priors(priors: Any, classes: np.ndarray) -> np.ndarray:
    """Each class's prior. They are scaled to sum to 1 over these classes."""
    given = dict(priors)
    index = _class_indices("priors", given, classes)
    shares = np.zeros(len(classes))
    for name, prior in given.items():
        if not positive(MAX_TARGET).admits(prior):
            raise InputError(f"priors must each be a number above 0, but that of {name!r} is {prior!r}")
        if name in index:
            shares[index[name]] = prior
    if not shares.all():
        raise InputError(f"priors has nothing for the class {classes.tolist()[shares.argmin()]!r}")
    return shares / shares.sum()


def _class_indices(parameter: str, names: Iterable[Any], classes: np.ndarray) -> dict[Any, int]:
    """The index of each name that is a class, as it stands or as text.

    A fold may lack a rare class, so a stray name counts as a mistake only where it leaves a class unnamed.
    """
    known = classes.tolist()
    position = {key: index for index, name in enumerate(known) for key in (str(name), name)}
    found = {name: position.get(name, position.get(str(name))) for name in names}
    indices = {name: index for name, index in found.items() if index is not None}
    if len(indices) < len(found) and len(set(indices.values())) < len(known):
        stray = next(name for name in found if name not in indices)
        raise InputError(
            f"{parameter} names {stray!r}, which is not among the classes {known[:_CLASSES_SHOWN]}; "
            "if these rows merely lack it, name every class"
        )
    return indices


def feature_costs(costs: Any, schema: Schema, default: float = 1.0) -> np.ndarray:
    """Each column's cost, from a mapping keyed by name or position. A column that is not listed costs the default."""
    position = {key: index for index, column in enumerate(schema.columns) for key in (index, column.name)}
    by_column = np.full(len(schema.columns), float(default))
    for key, cost in ({} if costs is None else costs).items():
        if (index := position.get(str(key), position.get(key))) is None:
            raise InputError(f"feature_costs names {key!r}, which is not a column")
        if not _COST.admits(cost):
            raise InputError(f"feature_costs must each be {_COST.words}, but that of {key!r} is {cost!r}")
        by_column[index] = cost
    return by_column
