"""Collects the levels and subtrees of a growing tree, and puts them together."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dtbench.engine.children import Children
from dtbench.engine.plan import Search
from dtbench.engine.splits import Splits
from dtbench.model.edits import with_values
from dtbench.model.node_table import NodeTable, join_tables, node_table
from dtbench.model.tree import Links, Tests, Tree, blank_links, blank_tests, join_tests
from dtbench.runtime.jit import kernel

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
    n_searched: dict[Search, int]


class Growth:
    """A tree in the making. Nodes are numbered in the order in which they are added."""

    def __init__(self, n_nodes: int = 0) -> None:
        self.n_nodes = n_nodes
        self.n_searched: dict[Search, int] = defaultdict(int)  # how many nodes each search has taken
        self._pieces: list[Piece] = []

    def copy(self) -> "Growth":
        """One that can be added to without changing this one."""
        other = Growth(self.n_nodes)
        other.n_searched.update(self.n_searched)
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
        numbers = np.empty_like(subtrees.piece.node)
        _renumber(subtrees.piece.node, roots, self.n_nodes, numbers)
        self._add(subtrees.piece._replace(node=numbers))
        for search, n_nodes in subtrees.n_searched.items():
            self.n_searched[search] += n_nodes

    def as_subtrees(self) -> Subtrees:
        """For a growth that began with no nodes, below roots that were numbered ~0, ~1, ..."""
        return Subtrees(self._joined(), self.n_searched)

    def as_tree(self, root_weight: np.ndarray, root_stats: np.ndarray, n_classes: int) -> Tree:
        """For a growth that began with one node, whose weight and stats are these one-row arrays."""
        root_table = node_table(root_stats)
        if not self._pieces:
            self._pieces.append(
                Piece(np.empty(0, np.int64), _NONE, _NONE, _NONE, _NO_TESTS, root_weight[:0], root_stats[:0])
            )
        whole = self._joined()
        links = blank_links(self.n_nodes)
        _link(whole.node, whole.n_children, whole.n_tests, whole.fallback, links)
        weight = np.concatenate([root_weight, whole.weight])
        stats = join_tables([root_table, whole.stats])
        no_values = np.empty((self.n_nodes, 0))
        tree = Tree(*links, weight, stats, no_values, whole.tests)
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


@kernel
def _renumber(own: np.ndarray, roots: np.ndarray, first_number: int, numbers: np.ndarray) -> None:
    """Fill in the growth's numbers for the nodes that some Subtrees number in their own way."""
    for index in range(len(own)):
        numbers[index] = roots[~own[index]] if own[index] < 0 else own[index] + first_number


@kernel
def _link(nodes: np.ndarray, n_children: np.ndarray, n_tests: np.ndarray, fallback: np.ndarray, links: Links) -> None:
    """Fill in the links of the nodes that a whole tree's piece splits. Its children follow the root in turn."""
    next_child = 1
    next_test = 0
    for split in range(len(nodes)):
        node = nodes[split]
        links.first_child[node] = next_child
        links.n_children[node] = n_children[split]
        links.first_test[node] = next_test
        links.n_tests[node] = n_tests[split]
        links.fallback[node] = fallback[split]
        next_child += n_children[split]
        next_test += n_tests[split]
