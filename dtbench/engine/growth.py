"""Collects the levels and subtrees of a growing tree, and puts them together."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from dtbench.engine.children import Children
from dtbench.engine.plan import Search
from dtbench.engine.splits import Splits
from dtbench.model.edits import with_values
from dtbench.model.node_table import NodeTable, join_tables, node_table
from dtbench.model.tree import Tests, Tree, blank_tests, join_tests, offsets

_NONE = np.empty(0, np.int32)
_NO_TESTS = blank_tests(0, 0)


class Piece(NamedTuple):
    """Some nodes' splits, and then the children of those nodes in turn."""

    node: np.ndarray  # int64 per split
    n_children: np.ndarray  # per split, as in Tree
    n_tests: np.ndarray
    fallback: np.ndarray
    tests: Tests
    weight: np.ndarray  # per child, as in Tree
    stats: NodeTable


class Subtrees(NamedTuple):
    """What was grown below some roots. Its piece numbers new nodes from 0, and calls the i-th root ~i."""

    piece: Piece
    n_searched: Counter[Search]


class Growth:
    """A tree in the making. Nodes are numbered in the order in which they are added."""

    def __init__(self, n_nodes: int = 0) -> None:
        self.n_nodes = n_nodes
        self.n_searched: Counter[Search] = Counter()  # how many nodes each search has taken
        self._pieces: list[Piece] = []

    def copy(self) -> "Growth":
        """One that can be added to without changing this one."""
        other = Growth(self.n_nodes)
        other.n_searched = self.n_searched.copy()
        other._pieces = self._pieces.copy()
        return other

    def add_level(self, nodes: np.ndarray, splits: Splits, children: Children) -> None:
        """Record these nodes' splits. Their children get the next numbers."""
        stats = node_table(children.stats)
        self._add(
            Piece(nodes, splits.n_children, splits.n_tests, splits.fallback, splits.tests, children.weight, stats)
        )

    def add_subtrees(self, roots: np.ndarray, subtrees: Subtrees) -> None:
        """Record what was grown below the nodes of these numbers."""
        own = subtrees.piece.node
        numbers = np.where(own < 0, roots.take(~own, mode="clip"), own + self.n_nodes)
        self._add(subtrees.piece._replace(node=numbers))
        self.n_searched.update(subtrees.n_searched)

    def as_subtrees(self) -> Subtrees:
        """For a growth that began with no nodes, below roots that were numbered ~0, ~1, ..."""
        return Subtrees(self._joined(), self.n_searched)

    def as_tree(self, root_weight: np.ndarray, root_stats: np.ndarray, n_classes: int) -> Tree:
        """For a growth that began with one node, whose weight and stats are these one-row arrays."""
        root_table = node_table(root_stats)
        if not self._pieces:
            self._pieces.append(Piece(_NONE, _NONE, _NONE, _NONE, _NO_TESTS, root_weight[:0], root_stats[:0]))
        whole = self._joined()
        first_child, n_children, first_test, n_tests, fallback = np.zeros((5, self.n_nodes), np.int32)
        first_child[whole.node] = offsets(whole.n_children)[:-1] + 1
        n_children[whole.node] = whole.n_children
        first_test[whole.node] = offsets(whole.n_tests)[:-1]
        n_tests[whole.node] = whole.n_tests
        fallback[whole.node] = whole.fallback
        weight = np.concatenate([root_weight, whole.weight])
        stats = join_tables([root_table, whole.stats])
        no_values = np.empty((self.n_nodes, 0))
        tree = Tree(first_child, n_children, first_test, n_tests, fallback, weight, stats, no_values, whole.tests)
        return with_values(tree.compact(), n_classes)

    def _add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self.n_nodes += len(piece.weight)

    def _joined(self) -> Piece:
        pieces = self._pieces
        if len(pieces) == 1:
            return pieces[0]
        return Piece(
            node=np.concatenate([piece.node for piece in pieces]),
            n_children=np.concatenate([piece.n_children for piece in pieces]),
            n_tests=np.concatenate([piece.n_tests for piece in pieces]),
            fallback=np.concatenate([piece.fallback for piece in pieces]),
            tests=join_tests([piece.tests for piece in pieces]),
            weight=np.concatenate([piece.weight for piece in pieces]),
            stats=join_tables([piece.stats for piece in pieces]),
        )
