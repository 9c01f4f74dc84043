"""C4.5's pruning with subtree raising, for a table that no process holds.

Nodes whose rows fit in one task are pruned there, by the usual code. The few above them are settled here.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dtbench.cluster.table import ShardedTable
from dtbench.data.cells import cells_of
from dtbench.data.table import Table
from dtbench.grow.growth import with_values
from dtbench.grow.partition import route
from dtbench.grow.splits import Splits
from dtbench.prune.confidence import TOLERANCE
from dtbench.prune.pessimistic import LEEWAY
from dtbench.prune.raising import Method, estimate_subtree, prune_subtree
from dtbench.search.frontier import Cases, Frontier, weight_quantum
from dtbench.tree.tree import SHARE, Tree, join_tests, offsets

_NO_CELLS = np.empty((0, 0))
_PER_NODE = ("first_child", "n_children", "first_test", "n_tests", "fallback", "weight", "stats", "value")


def prune_on_workers(tree: Tree, method: Method, table: ShardedTable, cases: Cases) -> Tree:
    pruned, _ = _Pruner(table, method, weight_quantum(cases.weight.sum())).prune(tree, cases)
    return with_values(pruned, tree.stats.shape[1])


class _Pruner:
    def __init__(self, table: ShardedTable, method: Method, quantum: float) -> None:
        self._table, self._method, self._quantum = table, method, quantum

    def prune(self, tree: Tree, cases: Cases) -> tuple[Tree, float]:
        """The pruned tree, and the errors expected of it."""
        large, small = self._descend(tree, cases)
        subtrees, estimates = zip(*self._map(prune_subtree, tree, small), strict=True)
        tree, estimate = (
            _grafted(tree, dict(zip(small, subtrees, strict=True))),
            dict(zip(small, estimates, strict=True)),
        )
        while large:
            node, own = large.popitem()  # children before their parents
            leaf, as_leaf = prune_subtree(*self._as_leaf(tree, own), self._method, self._quantum)
            tree.stats[node], tree.weight[node] = leaf.stats[0], leaf.weight[0]
            as_tree, heaviest = sum(estimate[child] for child in tree.children(node)), tree.first_child[node]
            for child in tree.children(node):
                heaviest = child if tree.weight[child] >= tree.weight[heaviest] - TOLERANCE else heaviest
            raised = _subtree(tree, heaviest)
            as_branch = self._estimate(raised, own) if raised.n_nodes > 1 else np.inf
            if as_leaf <= min(as_tree, as_branch) + LEEWAY:
                tree.n_children[node], estimate[node] = 0, as_leaf
            elif as_branch <= as_tree + LEEWAY:
                raised, estimate[node] = self.prune(raised, own)
                tree = _grafted(tree, {node: raised})
            else:
                estimate[node] = as_tree
        return tree.compact(), estimate[0]

    def _estimate(self, tree: Tree, cases: Cases) -> float:
        return sum(self._map(estimate_subtree, tree, self._descend(tree, cases)[1]))

    def _descend(self, tree: Tree, cases: Cases) -> tuple[dict[int, Cases], dict[int, Cases]]:
        """The cases of the inner nodes that are too large for a task, from the top; and of the nodes just below."""
        large, small, reached = {}, {}, [(0, cases)]
        while reached:
            node, own = reached.pop()
            if tree.n_children[node] and len(own.row) > self._table.piece_rows:
                large[node] = own
                reached += zip(tree.children(node), self._hand_down(tree, node, own), strict=True)
            else:
                small[node] = own
        return large, small

    def _hand_down(self, tree: Tree, node: int, cases: Cases) -> list[Cases]:
        stump = _subtree(tree, node)
        stump = stump.cut(np.arange(stump.n_nodes) > 0)
        [branches] = self._table.by_columns(route_rows, {int(stump.tests.column[0]): (stump, cases.row)}).values()
        n_children, shared, children = int(stump.n_children[0]), cases.take(branches == SHARE), []
        routed = np.bincount(branches[branches >= 0], cases.weight[branches >= 0], n_children)
        for branch, share in enumerate(routed / routed.sum() if routed.any() else np.full(n_children, 1 / n_children)):
            parts = [cases.take(branches == branch)]
            if share:
                weight = np.maximum(np.rint(shared.weight * share / self._quantum), 1.0) * self._quantum
                parts.append(shared._replace(weight=weight))
            children.append(Cases(*map(np.concatenate, zip(*parts, strict=True))))
        return children

    def _map(self, function: Any, tree: Tree, nodes: dict[int, Cases]) -> list[Any]:
        """A task for each node. Leaves read no cells, and are dealt with here."""
        tasks, results, how = {}, {}, (self._method, self._quantum)
        for node, cases in nodes.items():
            if tree.n_children[node] and len(cases.row):
                subtree, in_piece = _subtree(tree, node), np.arange(len(cases.row), dtype=np.uint32)
                piece = self._table.piece(cases.row, subtree.tests.column)
                tasks[node] = (subtree, piece, cases._replace(row=in_piece), *how)
            else:
                results[node] = function(*self._as_leaf(tree, cases), *how)
        results.update(zip(tasks, self._table.cluster.map(function, list(tasks.values())), strict=True))
        return [results[node] for node in nodes]

    def _as_leaf(self, tree: Tree, cases: Cases) -> tuple[Tree, np.ndarray, Cases]:
        """A lone leaf, with one case for each class."""
        n_classes = tree.stats.shape[1]
        weights = np.bincount(cases.target.astype(np.intp), cases.weight, n_classes).astype(np.float64)
        by_class = Cases(np.zeros(n_classes, np.uint32), np.arange(n_classes, dtype=np.float64), weights)
        return tree.cut(np.ones(tree.n_nodes, bool)), _NO_CELLS, by_class


def route_rows(part: Table, given: Mapping[int, tuple[Tree, np.ndarray]]) -> dict[int, np.ndarray]:
    branches = {}
    for column, (stump, rows) in given.items():
        tests = stump.tests._replace(column=np.full_like(stump.tests.column, column))
        splits = Splits(stump.n_children[:1], stump.first_test[:1], stump.n_tests[:1], stump.fallback[:1], tests)
        unused = np.empty(0)
        frontier = Frontier(np.array([0, len(rows)]), Cases(rows, unused, unused), unused, unused, unused, unused)
        branches[column] = route(cells_of(part.matrix), frontier, splits)
    return branches


def _subtree(tree: Tree, node: int) -> Tree:
    rooted = tree._replace(**{name: getattr(tree, name).copy() for name in _PER_NODE})
    _copy_nodes(rooted, node, 0)
    return rooted.compact()


def _grafted(tree: Tree, subtrees: dict[int, Tree]) -> Tree:
    """With these in place of its own. Its nodes keep their numbers, so it is left to be compacted."""
    parts = [tree, *subtrees.values()]
    sizes, n_tests = np.array([(part.n_nodes, len(part.tests.column)) for part in parts]).T
    nodes: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _PER_NODE}
    joined = tree._replace(tests=join_tests([part.tests for part in parts]), **nodes)
    joined.first_child[:] += offsets(sizes)[:-1].repeat(sizes)
    joined.first_test[:] += offsets(n_tests)[:-1].repeat(sizes)
    _copy_nodes(joined, offsets(sizes)[1:-1], list(subtrees))
    return joined


def _copy_nodes(tree: Tree, sources: Any, targets: Any) -> None:
    for name in _PER_NODE:
        getattr(tree, name)[targets] = getattr(tree, name)[sources]
