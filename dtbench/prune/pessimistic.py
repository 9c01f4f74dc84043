"""The pruning of C4.5 and C5.0, short of raising subtrees: collapse, then pessimistic estimates of the errors."""

from functools import partial

import numpy as np

from dtbench.model.node_table import map_rows
from dtbench.model.tree import Tree
from dtbench.prune.confidence import TOLERANCE, Confidence, expected_errors, weka_confidence
from dtbench.prune.subtrees import risks
from dtbench.runtime.jit import kernel

KEEP, MAKE_LEAF, RAISE = 0, 1, 2
_LEEWAY = 0.1 + TOLERANCE  # the simpler tree wins unless its estimate is worse by more than this


def saves_nothing(tree: Tree, slack: float, share: float) -> np.ndarray:
    """Mark the subtrees that err as much as their root alone, give or take slack or a share of its errors."""
    errors = risks(tree)
    return tree.leaf_sums(errors) >= errors * (1 - share) - slack


def collapse(tree: Tree, slack: float = 1e-3, share: float = 0.0) -> Tree:
    """Cut the subtrees that save no training errors."""
    return tree.cut(saves_nothing(tree, slack, share))


@kernel
def fate_of(as_leaf: float, as_tree: float, as_raised: float) -> int:
    """KEEP, MAKE_LEAF or RAISE, from a node's expected errors as a leaf, as it is, and with a child in its place."""
    if as_leaf <= min(as_tree, as_raised) + _LEEWAY:
        return MAKE_LEAF
    return RAISE if as_raised <= as_tree + _LEEWAY else KEEP


def prune_pessimistically(tree: Tree, confidence: float) -> Tree:
    """From the bottom up, cut the subtrees of which no fewer errors are expected than of a leaf."""
    estimates = map_rows(partial(leaf_estimates, confidence=weka_confidence(confidence)), tree.stats)
    to_leaf = np.zeros(tree.n_nodes, np.bool_)
    _mark_leaves(tree.first_child, tree.n_children, estimates, to_leaf)
    return tree.cut(to_leaf)


def leaf_estimates(stats: np.ndarray, confidence: Confidence) -> np.ndarray:
    """The errors expected of a leaf with each of these rows of class weights."""
    estimates = np.empty(len(stats))
    _estimate_leaves(stats, confidence, estimates)
    return estimates


@kernel
def _estimate_leaves(stats: np.ndarray, confidence: Confidence, estimates: np.ndarray) -> None:
    """Fill in the estimates."""
    for node in range(len(stats)):
        estimates[node] = expected_errors(stats[node], confidence)


@kernel
def _mark_leaves(first_child: np.ndarray, n_children: np.ndarray, estimates: np.ndarray, to_leaf: np.ndarray) -> None:
    """Fill in to_leaf. The estimates come as each node's as a leaf, and are left as its pruned subtree's."""
    for node in range(len(estimates) - 1, -1, -1):
        as_tree = 0.0
        for branch in range(n_children[node]):
            as_tree += estimates[first_child[node] + branch]
        to_leaf[node] = n_children[node] == 0 or fate_of(estimates[node], as_tree, np.inf) == MAKE_LEAF
        if not to_leaf[node]:
            estimates[node] = as_tree
