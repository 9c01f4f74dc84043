"""Impurity and its fall, by which scikit-learn's max_leaf_nodes and ccp_alpha cut a tree back."""

import heapq
import math

import numpy as np
from scipy.special import entr

from dtbench.model.node_table import map_rows
from dtbench.model.tree import Tree
from dtbench.prune.subtrees import risks


def split_gains(tree: Tree) -> np.ndarray:
    """The gain of each node's split, and 0 for a leaf."""
    gains = np.zeros(tree.n_nodes)
    inner = tree.n_children > 0
    gains[inner] = tree.tests.gain[tree.first_test[inner]]
    return gains


def keep_best_first(tree: Tree, max_leaves: int) -> Tree:
    """The tree that comes of always making the best split available, until there are max_leaves."""
    gains = split_gains(tree)
    to_leaf = np.ones(tree.n_nodes, bool)
    candidates = [(0.0, 0)]  # a heap of (negated gain, node)
    n_leaves = 1
    while candidates:
        _, node = heapq.heappop(candidates)
        if tree.n_children[node] and n_leaves + tree.n_children[node] - 1 <= max_leaves:
            to_leaf[node] = False
            n_leaves = n_leaves + tree.n_children[node] - 1
            for child in tree.children(node):
                heapq.heappush(candidates, (-gains[child], child))
    return tree.cut(to_leaf)


def impurities(tree: Tree, entropy: bool) -> np.ndarray:
    """Each node's squared error, Gini index or entropy in bits, times its weight."""
    if tree.is_regression:
        return risks(tree)
    if entropy:
        return tree.weight * map_rows(lambda shares: (entr(shares) / math.log(2)).sum(axis=1), tree.value)
    return tree.weight * map_rows(lambda shares: (shares * (1 - shares)).sum(axis=1), tree.value)
