"""What the pruning methods share: the errors of a node, and the search for the cheapest subtree."""

import numpy as np

from dtbench.model.model import likeliest, merits
from dtbench.model.node_table import map_rows
from dtbench.model.tree import SQUARED_ERROR, Tree
from dtbench.runtime.jit import kernel

_TIE = 1e-12


def risks(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """Each node's training loss as a leaf: its squared error, its misclassified weight, or the cost of that."""
    if tree.is_regression:
        return tree.stats[:, SQUARED_ERROR].copy()
    if costs is None:
        return tree.weight - map_rows(lambda stats: stats.max(axis=1), tree.stats)
    return map_rows(lambda stats: (stats @ costs).min(axis=1), tree.stats)


def node_labels(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """The class that each node predicts."""
    return map_rows(lambda value: likeliest(merits(value, costs)), tree.value)


def child_sums(tree: Tree, amounts: np.ndarray) -> np.ndarray:
    """For each node, the sum of these amounts over its children."""
    return np.bincount(tree.parents()[1:], amounts[1:], tree.n_nodes)


def staying_errors(tree: Tree) -> np.ndarray:
    """The training errors of the rows that end at an inner node, because its tests cannot send them on."""
    parents_label = node_labels(tree)[tree.parents()]
    passed_on = tree.weight - tree.stats[np.arange(tree.n_nodes), parents_label]
    return np.maximum(risks(tree) - child_sums(tree, passed_on), 0.0)


def cheapest_subtree(tree: Tree, as_leaf: np.ndarray, as_split: np.ndarray) -> Tree:
    """The smallest subtree of least total cost, given what each node costs as a leaf and as an inner node."""
    to_leaf = np.empty(tree.n_nodes, np.bool_)
    _mark_leaves(tree.first_child, tree.n_children, as_leaf.astype(np.float64), as_split.astype(np.float64), to_leaf)
    return tree.cut(to_leaf)


@kernel
def _mark_leaves(
    first_child: np.ndarray, n_children: np.ndarray, as_leaf: np.ndarray, cost: np.ndarray, to_leaf: np.ndarray
) -> None:
    """Fill in to_leaf from the bottom up. `cost` comes as each split's own, and is left as its cheapest subtree's."""
    for node in range(len(cost) - 1, -1, -1):
        for branch in range(n_children[node]):
            cost[node] += cost[first_child[node] + branch]
        to_leaf[node] = n_children[node] == 0 or as_leaf[node] <= cost[node] + _TIE * abs(cost[node])
        if to_leaf[node]:
            cost[node] = as_leaf[node]
