"""The nodes of a tree that are shown, in reading order."""

import heapq
from collections.abc import Iterator
from numbers import Integral
from typing import NamedTuple

import numpy as np

from dtbench.model.export.conditions import Condition, branch_conditions
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError


class Entry(NamedTuple):
    """A node that is shown."""

    node: int
    parent: int  # -1 at the root
    depth: int
    condition: Condition | None  # what leads here from the parent
    n_hidden: int  # the leaves below, if they are not shown


def outline(tree: Tree, max_depth: int | None = None, max_leaves: int | None = None) -> Iterator[Entry]:
    """The nodes within the limits, each followed by all those below it."""
    check_limits(max_depth, max_leaves)
    is_open = _open_nodes(tree, max_depth, max_leaves)
    n_leaves = _count_leaves(tree)
    pending = [Entry(0, -1, 0, None, 0)]
    while pending:
        entry = pending.pop()
        node = entry.node
        if is_open[node]:
            branches = zip(tree.children(node), branch_conditions(tree, node), strict=True)
            pending += reversed([Entry(child, node, entry.depth + 1, condition, 0) for child, condition in branches])
        elif tree.n_children[node]:
            entry = entry._replace(n_hidden=int(n_leaves[node]))
        yield entry


def _count_leaves(tree: Tree) -> np.ndarray:
    """The leaves below each node, with the empty ones that the tree does not store."""
    counts = tree.leaf_sums(np.ones(tree.n_nodes))
    if tree.n_omitted.any():
        omitted = tree.n_omitted.astype(np.int64)
        parents = tree.parents()
        for node in tree.n_children.nonzero()[0][:0:-1]:
            omitted[parents[node]] += omitted[node]
        counts += omitted
    return counts


def check_limits(max_depth: int | None, max_leaves: int | None) -> None:
    """Refuse a limit that is neither None nor a whole number in its range."""
    for name, limit, least in (("max_depth", max_depth, 0), ("max_leaves", max_leaves, 1)):
        if limit is not None and not (isinstance(limit, Integral) and limit >= least):
            raise InputError(f"{name} must be a whole number from {least} up, not {limit!r}")


def check_index(name: str, index: int, count: int) -> None:
    """Refuse an index that is not that of one of `count` things called `name`."""
    if not (isinstance(index, Integral) and 0 <= index < count):
        raise InputError(f"there is no {name} {index!r}: they are numbered from 0 to {count - 1}")


def _open_nodes(tree: Tree, max_depth: int | None, max_leaves: int | None) -> np.ndarray:
    """The nodes whose children are shown. Under max_leaves, the heaviest open first."""
    may_open = tree.n_children > 0
    if max_depth is not None:
        may_open &= tree.depths() < max_depth
    if max_leaves is None:
        return may_open
    is_open = np.zeros_like(may_open)
    n_shown = 1
    closed = [(0.0, 0)]  # a heap of (negated weight, node)
    while closed:
        _, node = heapq.heappop(closed)
        # The root opens however many children it has: a lone box would show nothing.
        if may_open[node] and (n_shown + tree.n_children[node] - 1 <= max_leaves or node == 0):
            is_open[node] = True
            n_shown += tree.n_children[node] - 1
            for child in tree.children(node):
                heapq.heappush(closed, (-tree.weight[child], child))
    return is_open
