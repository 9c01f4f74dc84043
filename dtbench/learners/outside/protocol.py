"""What a package can tell dtbench about its learners."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np


class Structure(NamedTuple):
    """What can be told of a fitted model. A number that is unknown is NaN. Counts are summed over several trees.

    A PackageAdapter gives `root` as a position among the columns that the model was fed. An experiment gets its name.
    """

    leaves: float = math.nan
    depth: float = math.nan  # the most tests on one path
    fingerprint: str | None = None
    importances: np.ndarray | None = None  # of dtbench's own trees only
    nodes: float = math.nan  # tests and leaves
    root: int | str | None = None  # the column that a single tree tests first
    expected_tests: float = math.nan  # the mean number that a training row meets


class PackageAdapter:
    """Tells dtbench about one package's learners. The defaults suit any class with `fit` and `predict`.

    A package registers a subclass in the entry-point group "dtbench.adapters", under its own import name.
    """

    defaults: Mapping[str, Any] = {}  # keywords for the constructor, unless the user gives them
    most_levels: int | None = None  # of a categorical column; its rarer levels then share the last
    releases_gil: bool = False  # while it fits, so that threads pay even on a small table

    def task(self, kind: type) -> str | None:
        """The one task, "classification" or "regression", of a class that does not declare it as scikit-learn's do."""
        return None

    def keywords(self, kind: type) -> Iterable[str] | None:
        """What a constructor with `**kwargs` takes beside the keywords that it names. None stands for anything."""
        return None

    def build(self, kind: type, settings: Mapping[str, Any], regression: bool) -> Any:
        """A new object with `fit(X, y)` and `predict(X)`. Its classes are numbered from 0."""
        return kind(**settings)

    def form(self, kind: type) -> str | None:
        """The form of table that it takes: see Preparation. With None, its scikit-learn tags decide."""
        return None

    def convert(self, cells: Any) -> Any:
        """A last change to rows that are in that form, before `fit` or `predict`. It is not timed as part of them."""
        return cells

    def structure(self, model: Any) -> Structure:
        """The size of a fitted model."""
        leaves = model.get_n_leaves() if hasattr(model, "get_n_leaves") else math.nan
        depth = model.get_depth() if hasattr(model, "get_depth") else math.nan
        return Structure(leaves, depth)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        """The values to tune a learner with these parameters on. With none, they go by the parameters' names."""
        return {}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any] | None:
        """The settings that keep each tree to at most so many leaves, if there are any."""
        return {"max_leaf_nodes": leaves} if "max_leaf_nodes" in parameters else None


def binary_trees(leaves: int, n_trees: int = 1, depth: float = math.nan) -> Structure:
    """The size of trees whose tests all have two branches."""
    return Structure(leaves, depth, nodes=2 * leaves - n_trees)


def linked_tree(root: Any, children: Callable[[Any], Sequence[Any]]) -> Structure:
    """The size of a tree that is given as its root, and a way to each node's children."""
    leaves = 0
    nodes = 0
    depth = -1
    level = [root]
    while level:
        families = [children(node) for node in level]
        leaves += sum(not family for family in families)
        nodes += len(level)
        depth += 1
        level = [child for family in families for child in family]
    return Structure(leaves, depth, nodes=nodes)


def combined(members: Sequence[Structure]) -> Structure:
    """The size of a model that asks each of these trees about every row."""
    if len(members) == 1:
        return members[0]
    return Structure(
        leaves=sum(member.leaves for member in members),
        depth=np.max([member.depth for member in members], initial=0).item(),
        nodes=sum(member.nodes for member in members),
        expected_tests=sum(member.expected_tests for member in members),
    )


def full_depth(leaves: int) -> int:
    """The greatest depth at which no binary tree has more than so many leaves."""
    return int(leaves).bit_length() - 1


@cache
def constructor_keywords(kind: type) -> tuple[dict[str, Any], bool]:
    """The keywords that a class names, with their defaults or None, and whether it takes others too."""
    try:
        parameters = inspect.signature(kind).parameters.values()
    except ValueError:  # a compiled class need not have a signature
        return {}, True
    named = (each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY))
    defaults = {each.name: None if each.default is each.empty else each.default for each in named}
    return defaults, any(each.kind is each.VAR_KEYWORD for each in parameters)
