"""rpart's complexities (Therneau and Atkinson, 1997). They only approximate Breiman's, and shape its trees."""

import numpy as np

from dtbench.model.node_table import map_rows
from dtbench.model.tree import Tree
from dtbench.prune.complexity import capped_by_parents
from dtbench.runtime.jit import inline, kernel

# A node's state: which of its subtrees are finished when the walk next comes to it.
_UNSEEN = 0
_LEFT_DONE = 1
_BOTH_DONE = 2

_ABOVE_ROOT = -1
_TIE = 1 + 1e-12  # a risk must be this many times another to count as greater

_NODE = np.dtype(
    [
        ("risk", np.float64),  # as a leaf
        ("cap", np.float64),  # the most that its complexity is thought to be, before it is split
        ("complexity", np.float64),
        ("subtree_risk", np.float64),
        ("n_splits", np.int64),
        ("left", np.int64),  # the child of lower mean, which rpart grows first; 0 in a leaf
        ("right", np.int64),
        ("parent", np.int64),
        ("state", np.int64),
    ]
)


def rpart_complexities(tree: Tree, risks: np.ndarray, price: float) -> np.ndarray:
    """For a binary tree. The splits that rpart would not make or keep, at this price of a leaf, get 0."""
    if tree.is_regression:
        means = tree.value[:, 0]
    else:  # rpart orders children by their mean class index
        means = map_rows(lambda rows: rows @ np.arange(rows.shape[1]), tree.value)
    inner = tree.n_children.nonzero()[0]
    first = tree.first_child[inner]
    swapped = means[first] >= means[first + 1]
    nodes = np.zeros(tree.n_nodes, _NODE)
    nodes["risk"] = nodes["subtree_risk"] = nodes["cap"] = risks
    nodes["left"][inner] = first + swapped
    nodes["right"][inner] = first + ~swapped
    nodes["parent"] = tree.parents()
    _replay_growth(nodes, float(price))
    return capped_by_parents(tree, nodes["complexity"])


@kernel
def _replay_growth(nodes: np.ndarray, price: float) -> None:
    """Fill in the nodes' complexities by visiting them as rpart would grow them. They start as leaves.

    The walk is depth first, because what rpart allows a right child depends on how its sibling turned out.
    """
    at = 0
    while at != _ABOVE_ROOT:
        node = nodes[at]
        left = nodes[node.left]
        right = nodes[node.right]
        if node.state == _UNSEEN and node.left and min(node.risk, node.cap) > price * _TIE:
            left.cap = min(node.risk, node.cap) - price
            node.state = _LEFT_DONE
            at = node.left
        elif node.state == _LEFT_DONE:
            estimated_complexity = max((node.risk - left.subtree_risk) / (left.n_splits + 1), node.risk - left.risk)
            right.cap = min(estimated_complexity, node.cap) - price
            node.state = _BOTH_DONE
            at = node.right
        else:
            if node.state == _BOTH_DONE:
                _settle(nodes, at, price)
            at = node.parent if at else _ABOVE_ROOT


@inline
def _settle(nodes: np.ndarray, at: int, price: float) -> None:
    """Set the complexity, subtree risk and splits of a node whose subtrees are finished, if its split pays the price.

    A child that would be cut before the node itself counts as a leaf: the weaker one, and then perhaps the other.
    """
    node = nodes[at]
    left = nodes[node.left]
    right = nodes[node.right]
    risk = left.subtree_risk + right.subtree_risk
    n_splits = left.n_splits + right.n_splits + 1
    weaker_first = (node.left, node.right) if left.complexity < right.complexity else (node.right, node.left)
    for index in weaker_first:
        child = nodes[index]
        if (node.risk - risk) / n_splits <= child.complexity:
            break
        risk = risk + child.risk - child.subtree_risk
        n_splits -= child.n_splits
    if node.risk > (risk + price * n_splits) * _TIE:
        node.complexity = (node.risk - risk) / n_splits
        node.subtree_risk = risk
        node.n_splits = n_splits
