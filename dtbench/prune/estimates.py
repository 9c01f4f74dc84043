"""Pruning that judges a subtree by its training counts alone."""

import numpy as np

from dtbench.model.tree import Tree
from dtbench.prune.subtrees import cheapest_subtree, risks, staying_errors

_NODE_BITS = 1.0  # says whether the node is a leaf
_THRESHOLD_BITS = 1.0


def prune_by_description_length(tree: Tree) -> Tree:
    """SLIQ's full strategy (Mehta, Agrawal and Rissanen, 1996).

    A node, an error and a threshold cost 1 each; a test on levels costs ln of how often its column is tested.
    """
    inner = tree.n_children.nonzero()[0]
    splits = tree.first_test[inner]
    columns = tree.tests.column[splits]
    on_levels = tree.tests.on_levels[splits]
    test_bits = np.zeros(tree.n_nodes)
    test_bits[inner] = np.where(on_levels, np.log(np.bincount(columns)[columns]), _THRESHOLD_BITS)
    node_bits = _NODE_BITS * (1 + tree.n_branches - tree.n_children)  # with the empty leaves that are not stored
    return cheapest_subtree(tree, _NODE_BITS + risks(tree), node_bits + test_bits + staying_errors(tree))


def prune_to_minimum_error(tree: Tree) -> Tree:
    """Niblett and Bratko (1986): a leaf of weight n with e errors errs at the rate (e + k - 1) / (n + k)."""
    n_classes = tree.stats.shape[1]
    rates = (risks(tree) + n_classes - 1) / (tree.weight + n_classes)
    return cheapest_subtree(tree, tree.weight * rates, staying_errors(tree))
