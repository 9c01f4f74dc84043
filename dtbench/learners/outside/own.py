"""dtbench's own trees, which may also be parts of another package's model."""

from typing import Any

import numpy as np

from dtbench.learners.outside.protocol import PackageAdapter, Structure, combined
from dtbench.model.model import Model
from dtbench.model.tree import Tree


class OwnTrees(PackageAdapter):
    """Reads the one tree type."""

    def structure(self, model: Any) -> Structure:
        fitted = vars(model).get("model_")
        if not isinstance(fitted, Model):  # a subclass's fit may keep a model of another kind
            return Structure()
        trees = [_tree_structure(member) for member in fitted.members if isinstance(member, Tree)]
        return combined(trees) if trees else Structure(fitted.n_leaves, fitted.depth)


def _tree_structure(tree: Tree) -> Structure:
    is_test = tree.n_children > 0
    return Structure(
        leaves=tree.n_leaves,
        depth=int(tree.depths().max()),
        nodes=tree.n_leaves + int(np.count_nonzero(is_test)),
        root=int(tree.tests.column[tree.first_test[0]]) if is_test[0] else None,
        expected_tests=float(tree.weight[is_test].sum() / tree.weight[0]),
    )
