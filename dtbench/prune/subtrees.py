"""What the pruning methods share: the errors of a node, and the search for the cheapest subtree."""

import numpy as np

from dtbench.jit import kernel
from dtbench.tree.model import likeliest, merits
from dtbench.tree.tree import SQUARED_ERROR, Tree


def risks(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    """Each node's training loss as a leaf: its squared error, its misclassified weight, or the cost of that."""
    if is_regression(tree):
        return tree.stats[:, SQUARED_ERROR].copy()
    return tree.weight - tree.stats.max(axis=1) if costs is None else (tree.stats @ costs).min(axis=1)


def is_regression(tree: Tree) -> bool:
    return tree.value.shape[1] < tree.stats.shape[1]


def node_labels(tree: Tree, costs: np.ndarray | None = None) -> np.ndarray:
    return likeliest(merits(tree.value, costs))


def child_sums(tree: Tree, amounts: np.ndarray) -> np.ndarray:
    return np.bincount(tree.parents()[1:], amounts[1:], tree.n_nodes)


def staying_errors(tree: Tree) -> np.ndarray:
    """The training errors of the rows that end at an inner node, because its tests cannot send them on."""
    parents, labels = tree.parents()[1:], node_labels(tree)
    passed_on = tree.weight[1:] - tree.stats[np.arange(1, tree.n_nodes), labels[parents]]
    return np.maximum(risks(tree) - np.bincount(parents, passed_on, tree.n_nodes), 0.0)


def cheapest_subtree(tree: Tree, as_leaf: np.ndarray, as_split: np.ndarray) -> Tree:
    """The smallest subtree of least total cost, given what each node costs as a leaf and as an inner node."""
    to_leaf = np.empty(tree.n_nodes, np.bool_)
    _mark_leaves(tree.first_child, tree.n_children, as_leaf.astype(np.float64), as_split.astype(np.float64), to_leaf)
    return tree.cut(to_leaf)


@kernel
def _mark_leaves(
    first_child: np.ndarray, n_children: np.ndarray, as_leaf: np.ndarray, cost: np.ndarray, to_leaf: np.ndarray
) -> None:
    for node in range(len(cost) - 1, -1, -1):
        for branch in range(n_children[node]):
            cost[node] += cost[first_child[node] + branch]
        to_leaf[node] = n_children[node] == 0 or as_leaf[node] <= cost[node] + 1e-12 * abs(cost[node])
        if to_leaf[node]:
            cost[node] = as_leaf[node]
