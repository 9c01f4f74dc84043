"""Two searches for optimal trees: STreeD, which cuts numbers into bins itself, and ConTree."""

from collections.abc import Mapping
from typing import Any

from dtbench.learners.outside.protocol import PackageAdapter, Structure, binary_trees, full_depth


class STreeD(PackageAdapter):
    """Its time grows exponentially with the depth, so a limit on leaves keeps the depth that it has."""

    def task(self, kind: type) -> str:
        return "regression" if any("Regressor" in each.__name__ for each in kind.__mro__) else "classification"

    def structure(self, model: Any) -> Structure:
        return binary_trees(model.get_n_leaves(), depth=model.get_depth())

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        return {"max_depth": [1, 2, 3, 4], "min_leaf_node_size": [1, 10]}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"max_num_nodes": min(leaves, 2 ** parameters["max_depth"]) - 1}  # it counts tests only


class ConTree(PackageAdapter):
    """It limits nothing but the depth."""

    def task(self, kind: type) -> str:
        return "classification"

    def structure(self, model: Any) -> Structure:
        tree = model.get_tree()
        root = None if tree.is_leaf_node() else tree.get_split_feature()
        return binary_trees(model.get_num_leaf_nodes(), depth=model.get_depth())._replace(root=root)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        return {"max_depth": [1, 2, 3], "complexity_cost": [0.0, 0.005, 0.02]}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any]:
        return {"max_depth": min(full_depth(leaves), parameters["max_depth"])}
