"""A job: all that the growing of one tree needs besides the table and the cases. It travels with every task."""

from typing import NamedTuple

import numpy as np

from dtbench.engine.plan import Shape, Tuning
from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import BranchMinima, Limits, NodeSpec, SplitSpec


class Job(NamedTuple):
    """Make one with job_for."""

    recipe: Recipe
    split_spec: SplitSpec
    node_spec: NodeSpec
    n_levels: np.ndarray  # as in Schema
    shape: Shape
    level_cases: int  # as in Plan
    tuning: Tuning


def job_for(
    recipe: Recipe, shape: Shape, n_levels: np.ndarray, quantum: float, level_cases: int, tuning: Tuning
) -> Job:
    """Every number gets the type that kernels expect: a whole number in place of a float would compile them again."""
    minima = BranchMinima(*map(float, recipe.minima))
    max_depth, min_rows, *other_limits = recipe.limits
    limits = Limits(int(max_depth), max(float(min_rows), 2.0), *map(float, other_limits))  # fewer rows cannot be split
    split_spec = SplitSpec(
        recipe.criterion, shape.n_classes, minima, float(recipe.tolerance), int(recipe.chooser.needs)
    )
    node_spec = NodeSpec(limits, shape.n_classes, quantum, float(recipe.least_shared_weight))
    return Job(recipe, split_spec, node_spec, n_levels, shape, level_cases, tuning)
