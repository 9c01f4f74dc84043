"""imodels: sums of trees (FIGS), and trees with hierarchical shrinkage."""

from collections.abc import Mapping
from typing import Any

from dtbench.learners.outside.lookup import package_adapter
from dtbench.learners.outside.protocol import Structure, combined, linked_tree
from dtbench.learners.outside.scikit_learn import ScikitLearn


class IModels(ScikitLearn):
    """Its other trees are scikit-learn's underneath."""

    def structure(self, model: Any) -> Structure:
        from imodels.tree.figs import FIGS, FIGSCV
        from imodels.tree.hierarchical_shrinkage import HSTree

        if isinstance(model, FIGS | FIGSCV):
            return combined([linked_tree(root, _children)._replace(root=int(root.feature)) for root in model.trees_])
        if isinstance(model, HSTree):  # shrinkage changes the values alone
            return package_adapter(type(model.estimator_)).structure(model.estimator_)
        return super().structure(model)

    def grid(self, parameters: Mapping[str, Any]) -> dict[str, list[Any]]:
        if "max_rules" in parameters:
            return {"max_rules": [4, 8, 12, 20, 30]}
        if "reg_param" in parameters:
            return {"reg_param": [0.1, 1, 10, 50, 100], "max_leaf_nodes": [8, 20, 50]}
        return {}

    def leaf_limit(self, parameters: Mapping[str, Any], leaves: int) -> dict[str, Any] | None:
        if "max_rules" in parameters and "max_trees" in parameters:  # a rule is a test, and each tree adds a leaf
            return {"max_rules": leaves - 1, "max_trees": 1}
        return super().leaf_limit(parameters, leaves)


def _children(node: Any) -> list[Any]:
    return [] if node.left is None else [node.left, node.right]
