"""The levels of C5.0's tests on categories: all are listed while the tree is pruned, and it is tidied afterwards."""

import numpy as np

from dtbench.model.node_table import sum_rows
from dtbench.model.tree import UNANSWERED, Skeleton, Tests, Tree, blank_tests, offsets
from dtbench.runtime.jit import kernel


def list_absent_levels(tree: Tree, n_levels: np.ndarray) -> Tree:
    """Send the levels that a test does not list down its last branch, where pruning may yet bring their rows."""
    tests = tree.tests
    n_listed = np.diff(tests.start)
    n_keys = np.where(tests.on_levels, n_levels[tests.column], n_listed)
    if (n_keys == n_listed).all():
        return tree
    room = blank_tests(0, n_keys.sum())
    complete = tests._replace(start=offsets(n_keys), key=room.key, branch=room.branch)
    _list_every_level(tests, tree.n_children[tree.n_children > 0], complete)
    return tree._replace(tests=complete)


@kernel
def _list_every_level(tests: Tests, n_branches: np.ndarray, complete: Tests) -> None:
    """Fill in the keys and branches of `complete`, whose tests on levels have room for every level."""
    for test in range(len(n_branches)):
        first = complete.start[test]
        for level in range(complete.start[test + 1] - first):
            complete.key[first + level] = level
            complete.branch[first + level] = n_branches[test] - 1
        for listed in range(tests.start[test], tests.start[test + 1]):
            rank = np.int64(tests.key[listed]) if tests.on_levels[test] else listed - tests.start[test]
            complete.key[first + rank] = tests.key[listed]
            complete.branch[first + rank] = tests.branch[listed]


def fuse_leaves(tree: Tree, labels: np.ndarray, apart: np.ndarray) -> Tree:
    """Drop the levels that cannot reach a test, and fuse the leaves of a test on levels that have the same label.

    Leaves marked `apart` fuse only with each other. The weights and values are left for the caller to set again.
    """
    tests = tree.tests
    if not tests.on_levels.any():
        return tree
    parents = tree.parents()
    nodes = np.arange(tree.n_nodes)
    inner = tree.n_children.nonzero()[0]
    branch = tests.branch.copy()
    _rule_out_levels(tree.skeleton, parents, branch)
    listed = np.flatnonzero(branch != UNANSWERED)
    test_of = tests.start.searchsorted(listed, "right") - 1
    child_of = tree.first_child[inner][test_of] + branch[listed]

    is_unreachable = (np.bincount(child_of, minlength=tree.n_nodes) == 0) & (tree.weight == 0)
    may_fuse = (tree.n_children == 0) & tests.on_levels[tree.first_test[parents]] & ~is_unreachable
    kinds = np.where(may_fuse, (parents * tree.stats.shape[1] + labels) * 2 + apart, -1 - nodes)
    _, first_of_kind, kinds = np.unique(kinds, return_index=True, return_inverse=True)
    fused_into = first_of_kind[kinds]
    kept = np.flatnonzero((fused_into == nodes) & ~is_unreachable)

    n_children = np.bincount(parents[kept[1:]], minlength=tree.n_nodes).astype(np.int32)
    first_child = n_children.cumsum(dtype=np.int32) - n_children + 1
    new_branch = kept.searchsorted(fused_into[child_of]) - first_child[inner][test_of]
    start = offsets(np.bincount(test_of, minlength=len(inner)))
    fused = tree._replace(
        first_child=first_child,
        n_children=n_children,
        stats=sum_rows(tree.stats, fused_into),
        tests=tests._replace(start=start, key=tests.key[listed], branch=new_branch.astype(np.int32)),
    )
    fused = fused._replace(**{name: field.take(kept, axis=0) for name, field in fused.per_node().items()})
    return fused.cut(fused.n_children == 1)


@kernel
def _rule_out_levels(tree: Skeleton, parents: np.ndarray, branch: np.ndarray) -> None:
    """In `branch`, a copy of the tests', strike the levels that a test above on the same column sends elsewhere.

    It goes top down, so the nearest such test already accounts for those above it.
    """
    tests = tree.tests
    for node in range(len(parents)):
        test = tree.first_test[node]
        if tree.n_children[node] == 0 or not tests.on_levels[test]:
            continue
        below = node
        while below and tests.column[tree.first_test[parents[below]]] != tests.column[test]:
            below = parents[below]
        if below:
            first_above = tests.start[tree.first_test[parents[below]]]
            taken = below - tree.first_child[parents[below]]
            for level in range(tests.start[test + 1] - tests.start[test]):
                if branch[first_above + level] != taken:
                    branch[tests.start[test] + level] = UNANSWERED
