"""The pruning of C4.5 and C5.0, short of raising subtrees: collapse, then pessimistic estimates of the errors."""

import numpy as np

from dtbench.jit import kernel
from dtbench.prune.confidence import TOLERANCE, Confidence, expected_errors, weka_confidence
from dtbench.prune.subtrees import risks
from dtbench.tree.tree import Tree

LEEWAY = 0.1 + TOLERANCE  # the simpler tree wins unless its estimate is worse by more than this


def saves_nothing(tree: Tree, slack: float, share: float) -> np.ndarray:
    """Mark the subtrees that err as much as their root alone, give or take slack or a share of its errors."""
    errors = risks(tree)
    return tree.leaf_sums(errors) >= errors * (1 - share) - slack


def collapse(tree: Tree, slack: float = 1e-3, share: float = 0.0) -> Tree:
    return tree.cut(saves_nothing(tree, slack, share))


def prune_pessimistically(tree: Tree, confidence: float) -> Tree:
    to_leaf = np.zeros(tree.n_nodes, np.bool_)
    _replace_by_leaves(tree, weka_confidence(confidence), np.empty(tree.n_nodes), to_leaf)
    return tree.cut(to_leaf)


@kernel
def _replace_by_leaves(tree: Tree, confidence: Confidence, estimate: np.ndarray, to_leaf: np.ndarray) -> None:
    for node in range(len(estimate) - 1, -1, -1):
        as_leaf, as_tree = expected_errors(tree.stats[node], confidence), 0.0
        for branch in range(tree.n_children[node]):
            as_tree += estimate[tree.first_child[node] + branch]
        to_leaf[node] = tree.n_children[node] == 0 or as_leaf <= as_tree + LEEWAY
        estimate[node] = as_leaf if to_leaf[node] else as_tree
