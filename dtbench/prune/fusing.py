"""C5.0's tidying of a pruned tree, whose tests on categories list every level."""

import numpy as np

from dtbench.jit import kernel
from dtbench.tree.tree import UNANSWERED, Tree, offsets


def fuse_leaves(tree: Tree, labels: np.ndarray, apart: np.ndarray) -> Tree:
    """Drop the levels that cannot reach a test, and fuse the leaves of a test on levels that have the same label.

    Leaves marked `apart` fuse only with each other. The values are left for the caller to set again.
    """
    tests, parents, nodes = tree.tests, tree.parents(), np.arange(tree.n_nodes)
    if not tests.on_levels.any():
        return tree
    inner, branch = tree.n_children.nonzero()[0], tests.branch.copy()
    _rule_out_levels(tree, parents, branch)
    listed = branch != UNANSWERED
    owner = np.arange(len(inner)).repeat(np.diff(tests.start))[listed]
    child = tree.first_child[inner][owner] + branch[listed]

    fuses = (tree.n_children == 0) & tests.on_levels[tree.first_test[parents]]
    is_void = (np.bincount(child, minlength=tree.n_nodes) == 0) & (tree.weight == 0)
    kind = np.where(fuses & ~is_void, (parents * tree.stats.shape[1] + labels) * 2 + apart, -1 - nodes)
    _, first, kind = np.unique(kind, return_index=True, return_inverse=True)
    into, stats = first[kind], np.zeros_like(tree.stats)
    np.add.at(stats, into, tree.stats)
    kept = (into == nodes) & ~is_void

    n_children = np.bincount(parents[1:][kept[1:]], minlength=tree.n_nodes).astype(np.int32)
    number = kept.cumsum(dtype=np.int32) - 1
    first_child = n_children.cumsum(dtype=np.int32) - n_children + 1
    tests = tests._replace(
        start=offsets(np.bincount(owner, minlength=len(inner))),
        key=tests.key[listed],
        branch=number[into[child]] - first_child[inner][owner],
    )
    fused = tree._replace(first_child=first_child, n_children=n_children, weight=stats.sum(axis=1), stats=stats)
    return Tree._make([*(each[kept] for each in fused[:8]), tests, *tree[9:]]).cut(n_children[kept] == 1)


@kernel
def _rule_out_levels(tree: Tree, parents: np.ndarray, branch: np.ndarray) -> None:
    """Top down, so the nearest test above on the same column already accounts for those above it."""
    tests = tree.tests
    for node in range(len(parents)):
        test, below = tree.first_test[node], node
        if tree.n_children[node] == 0 or not tests.on_levels[test]:
            continue
        while below and tests.column[tree.first_test[parents[below]]] != tests.column[test]:
            below = parents[below]
        if below:
            first, taken = tests.start[tree.first_test[parents[below]]], below - tree.first_child[parents[below]]
            for level in range(tests.start[test + 1] - tests.start[test]):
                if branch[first + level] != taken:
                    branch[tests.start[test] + level] = UNANSWERED
