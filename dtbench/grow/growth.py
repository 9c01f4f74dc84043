"""Collects the levels and subtrees of a growing tree, and puts them together."""

from typing import NamedTuple

import numpy as np

from dtbench.grow.partition import Children
from dtbench.grow.splits import Splits
from dtbench.tree.tree import MEAN, Tests, Tree, blank_tests, join_tests, offsets

_NONE, _NO_TESTS = np.empty(0, np.int32), blank_tests(0, 0)


class Piece(NamedTuple):
    """Some nodes' splits, and then the children of those nodes in turn."""

    node: np.ndarray
    n_children: np.ndarray
    n_tests: np.ndarray
    fallback: np.ndarray
    weight: np.ndarray
    stats: np.ndarray
    tests: Tests


class Growth:
    """Nodes are named in the order of their making. A subtree task counts from 0, and calls a given node n ~n."""

    def __init__(self, n_nodes: int = 0) -> None:
        self.n_nodes = n_nodes
        self._pieces: list[Piece] = []

    def add_level(self, nodes: np.ndarray, splits: Splits, children: Children) -> None:
        self.add(Piece(nodes, splits.n_children, splits.n_tests, splits.fallback, *children[:2], splits.tests))

    def add_subtrees(self, piece: Piece) -> None:
        self.add(piece._replace(node=np.where(piece.node < 0, ~piece.node, piece.node + self.n_nodes)))

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self.n_nodes += len(piece.weight)

    def joined(self) -> Piece:
        if len(self._pieces) == 1:
            return self._pieces[0]
        *arrays, tests = zip(*self._pieces, strict=True)
        return Piece._make([*map(np.concatenate, arrays), join_tests(list(tests))])

    def tree(self, root: Children, n_classes: int) -> Tree:
        """The tree whose node 0 is this root."""
        whole = self.joined() if self._pieces else Piece(_NONE, _NONE, _NONE, _NONE, _NONE, root.stats[:0], _NO_TESTS)
        weight, stats = np.concatenate([root.weight, whole.weight]), np.concatenate([root.stats, whole.stats])
        first_child, n_children, first_test, n_tests, fallback = np.zeros((5, self.n_nodes), np.int32)
        first_child[whole.node] = offsets(whole.n_children)[:-1] + 1
        first_test[whole.node] = offsets(whole.n_tests)[:-1]
        n_children[whole.node], n_tests[whole.node], fallback[whole.node] = whole[1:4]
        links = first_child, n_children, first_test, n_tests, fallback
        return with_values(Tree(*links, weight, stats, stats[:, :0], whole.tests).compact(), n_classes)


def with_values(tree: Tree, n_classes: int) -> Tree:
    """Set the predictions from the stats. An empty leaf predicts as its parent does."""
    empty = (tree.weight == 0).nonzero()[0]
    value = tree.stats / np.maximum(tree.weight, 1e-300)[:, None] if n_classes else tree.stats[:, [MEAN]].copy()
    if len(empty):
        value[empty] = value[tree.parents()[empty]]
    return tree._replace(value=value)
