"""C5.0's global pruning: the weakest subtrees go, until the training errors have risen by one standard error."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.model.tree import Tree
from dtbench.prune.subtrees import risks
from dtbench.runtime.jit import inline, kernel
from dtbench.runtime.runner import checkpoint

_ROUNDING = 1e-9


class _Nodes(NamedTuple):
    """A tree as it is being pruned."""

    first_child: np.ndarray
    n_children: np.ndarray  # changed as subtrees go
    errors: np.ndarray  # float64: of the node as a leaf
    errors_below: np.ndarray  # float64: of its leaves
    n_leaves: np.ndarray  # float64: not counting empty ones
    price: np.ndarray  # float64: errors added for each leaf removed; infinite if the budget cannot pay
    is_reached: np.ndarray  # bool


def standard_error(errors: float, weight: float) -> float:
    """The binomial standard error of a count of errors among this much weight."""
    return math.sqrt(max(errors * (1 - errors / weight), 0.0))


def prune_within_budget(tree: Tree, budget: float, is_empty: np.ndarray) -> Tree:
    """Remove the subtrees that add the fewest errors per leaf, while the errors added stay within the budget.

    Subtrees that tie go together, or else pruning stops. Leaves that are marked in `is_empty` are not counted.
    """
    nodes = _Nodes(
        first_child=tree.first_child,
        n_children=tree.n_children.copy(),
        errors=risks(tree),
        errors_below=np.empty(tree.n_nodes),
        n_leaves=np.empty(tree.n_nodes),
        price=np.empty(tree.n_nodes),
        is_reached=np.empty(tree.n_nodes, np.bool_),
    )
    while budget > 0:
        checkpoint()
        budget -= _remove_cheapest(nodes, is_empty, budget)
    return tree.cut(nodes.n_children == 0)


@kernel
def _remove_cheapest(nodes: _Nodes, is_empty: np.ndarray, budget: float) -> float:
    """Make leaves of the subtrees of least price. Returns the errors added, or infinity if nothing could be removed."""
    _set_prices(nodes, is_empty, budget)
    least = _reach(nodes, -np.inf)
    if least == np.inf:
        return np.inf
    _reach(nodes, least + _ROUNDING)  # an ancestor supersedes the descendants that tie with it
    is_removed = nodes.is_reached
    added = 0.0
    for node in range(len(is_empty)):
        is_removed[node] &= nodes.price[node] <= least + _ROUNDING
        if is_removed[node]:
            added += nodes.errors[node] - nodes.errors_below[node]
    if added > budget:
        return np.inf
    for node in range(len(is_empty)):
        if is_removed[node]:
            nodes.n_children[node] = 0
    return added


@inline
def _set_prices(nodes: _Nodes, is_empty: np.ndarray, budget: float) -> None:
    """Fill in each node's errors below, leaves and price. Children must be numbered after their parents."""
    for node in range(len(is_empty) - 1, -1, -1):
        first = nodes.first_child[node]
        n_children = nodes.n_children[node]
        errors = 0.0
        n_leaves = 0.0
        if n_children == 0:
            errors = nodes.errors[node]
            n_leaves = 1.0 - is_empty[node]
        for child in range(first, first + n_children):
            errors += nodes.errors_below[child]
            n_leaves += nodes.n_leaves[child]
        nodes.errors_below[node] = errors
        nodes.n_leaves[node] = n_leaves
        added = nodes.errors[node] - errors
        nodes.price[node] = added / (n_leaves - 1) if n_leaves > 1 and added <= budget else np.inf


@kernel
def _reach(nodes: _Nodes, stop_at: float) -> float:
    """Mark the nodes that hang from the root through none priced at most `stop_at`. Returns their least price."""
    least = np.inf
    for node in range(len(nodes.price)):
        nodes.is_reached[node] = node == 0
    for node in range(len(nodes.price)):
        if nodes.is_reached[node]:
            least = min(least, nodes.price[node])
            if nodes.price[node] > stop_at:
                for branch in range(nodes.n_children[node]):
                    nodes.is_reached[nodes.first_child[node] + branch] = True
    return least
