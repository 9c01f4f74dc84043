"""C5.0's global pruning: the weakest subtrees go, until the training errors have risen by one standard error."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.model.tree import Tree
from dtbench.prune.subtrees import risks
from dtbench.runtime.jit import kernel
from dtbench.runtime.runner import checkpoint

_ROUNDING = 1e-9


class _Nodes(NamedTuple):
    first_child: np.ndarray
    n_children: np.ndarray  # changed as subtrees go
    errors: np.ndarray  # float64: of the node as a leaf
    errors_below: np.ndarray  # float64: of its leaves
    n_leaves: np.ndarray  # float64: not counting empty ones
    price: np.ndarray  # float64: errors added for each leaf removed; infinite if the budget cannot pay
    is_reached: np.ndarray  # bool


def standard_error(errors: float, weight: float) -> float:
    return math.sqrt(max(errors * (1 - errors / weight), 0.0))


def prune_within_budget(tree: Tree, budget: float, is_empty: np.ndarray) -> Tree:
    """Subtrees that add equally few errors per leaf go together, or else pruning stops."""
    errors, n_children = risks(tree), tree.n_children.copy()
    sums, is_reached = np.empty((3, tree.n_nodes)), np.empty(tree.n_nodes, np.bool_)
    nodes = _Nodes(tree.first_child, n_children, errors, sums[0], sums[1], sums[2], is_reached)
    while budget > 0:
        checkpoint()
        budget -= _remove_cheapest(nodes, is_empty, budget)
    return tree.cut(n_children == 0)


@kernel
def _remove_cheapest(nodes: _Nodes, is_empty: np.ndarray, budget: float) -> float:
    """Returns the errors added, or infinity if nothing could be removed."""
    for node in range(len(is_empty) - 1, -1, -1):
        first, n_children = nodes.first_child[node], nodes.n_children[node]
        errors, n_leaves = (0.0, 0.0) if n_children else (nodes.errors[node], 1.0 - is_empty[node])
        for child in range(first, first + n_children):
            errors, n_leaves = errors + nodes.errors_below[child], n_leaves + nodes.n_leaves[child]
        nodes.errors_below[node], nodes.n_leaves[node], added = errors, n_leaves, nodes.errors[node] - errors
        nodes.price[node] = added / (n_leaves - 1) if n_leaves > 1 and added <= budget else np.inf

    least = _reach(nodes, -np.inf)
    if least == np.inf:
        return np.inf
    _reach(nodes, least + _ROUNDING)
    added = 0.0
    for node in range(len(is_empty)):
        nodes.is_reached[node] &= nodes.price[node] <= least + _ROUNDING
        added += nodes.errors[node] - nodes.errors_below[node] if nodes.is_reached[node] else 0.0
    if added > budget:
        return np.inf
    for node in range(len(is_empty)):
        nodes.n_children[node] *= not nodes.is_reached[node]
    return added


@kernel
def _reach(nodes: _Nodes, stop_at: float) -> float:
    """Mark the nodes that hang from the root through none priced at most `stop_at`. Returns their least price."""
    least = np.inf
    for node in range(len(nodes.price)):
        nodes.is_reached[node] = node == 0
    for node in range(len(nodes.price)):
        if nodes.is_reached[node]:
            least = min(least, nodes.price[node])
            for branch in range(nodes.n_children[node] if nodes.price[node] > stop_at else 0):
                nodes.is_reached[nodes.first_child[node] + branch] = True
    return least
