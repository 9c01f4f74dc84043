"""The settings that tuning tries."""

import math
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

from dtbench.experiments.problem import Problem
from dtbench.learners.adapters import adapter_for
from dtbench.runtime.errors import InputError

MOST_SETTINGS = 10_000

_DEPTHS = [3, 5, 8, 12, None]

# Each applies to the learners that have its first parameter; the first that applies is used.
_GRIDS: list[dict[str, list[Any]]] = [
    {"n_estimators": [25, 50, 100], "max_depth": [1, 2, 4]},
    {"alpha_split": [0.01, 0.05], "max_depth": [2, 3, 5, 8]},
    {"bins": ["mean", "mdl", 4], "max_depth": [2, 3, 5, None], "min_samples_split": [2, 20]},
    {"confidence": [0.01, 0.05, 0.1, 0.25, 0.5], "min_samples_leaf": [2, 5, 20], "max_depth": [4, None]},
    {"ccp_alpha": [0.0, 0.0002, 0.002, 0.01], "max_depth": _DEPTHS, "min_samples_split": [2, 20, 100]},
    {"min_samples_leaf": [1, 5, 20], "max_depth": _DEPTHS},
    {"max_depth": [2, 4, 8, 12]},
    {"n_neighbors": [1, 3, 5, 11, 21]},
    {"C": [0.1, 1.0, 10.0, 100.0]},
    {"alpha": [0.0001, 0.01, 1.0]},
]


def default_grid(estimator: Any, problem: Problem, fixed: Iterable[str]) -> dict[str, list[Any]]:
    """The grid of the learner's package or else depth, minimum sizes and pruning, without what is `fixed`."""
    grid = adapter_for(estimator).default_grid(estimator) or _grid_by_names(estimator.get_params())
    grid = {name: values for name, values in grid.items() if name not in set(fixed)}
    if not grid:
        raise InputError("there is no default grid for this learner; give one, as in max_depth=3,5,8")
    if "ccp_alpha" in grid and problem.classes is None:  # it is in the target's squared unit
        unit = 10.0 ** round(math.log10(problem.truth.var() or 1.0))
        grid["ccp_alpha"] = [float(f"{alpha * unit:.1g}") for alpha in grid["ccp_alpha"]]
    return grid


def _grid_by_names(parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
    known = {name.removeprefix("estimator__") for name in parameters}
    if parameters.get("prune", "pessimistic") != "pessimistic":
        known.discard("confidence")  # it would change nothing
    if parameters.get("estimator__n_estimators") == 1:
        known.discard("n_estimators")  # a single tree stays one
    if parameters.get("prune"):
        known.discard("ccp_alpha")  # the tree is pruned already
    grid = next((grid for grid in _GRIDS if next(iter(grid)) in known), {})
    return {name: values for name, values in grid.items() if name in known}


def settings_of(grid: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the grid's values."""
    is_list = {name: isinstance(v, Iterable) and not isinstance(v, str | Mapping) for name, v in grid.items()}
    choices = [list(values) if is_list[name] else [values] for name, values in grid.items()]
    choices = [[value.item() if hasattr(value, "item") else value for value in values] for values in choices]
    if not choices or not 0 < (count := math.prod(map(len, choices))) <= MOST_SETTINGS:
        raise InputError(f"a grid must give from 1 to {MOST_SETTINGS:,} settings, not {count if choices else 0:,}")
    return [dict(zip(grid, values, strict=True)) for values in product(*choices)]
