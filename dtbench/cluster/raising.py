"""C4.5's pruning with subtree raising, for a table that no process holds.

Nodes whose rows fit in one task are pruned there, by the usual pass. The few above them are settled here, by its rules.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dtbench.cluster.table import ShardedTable
from dtbench.data.cells import cells_of
from dtbench.data.table import Table
from dtbench.engine.cases import Cases, weight_quantum
from dtbench.engine.children import root_of
from dtbench.engine.frontier import NO_CASES
from dtbench.engine.replay import EVERY_NODE, hand_down
from dtbench.engine.specs import NodeSpec
from dtbench.engine.splits import Splits, route, splits_of
from dtbench.model.edits import graft, with_values
from dtbench.model.tree import Tree, take_tests
from dtbench.prune.pessimistic import MAKE_LEAF, RAISE, fate_of, leaf_estimates
from dtbench.prune.raising import estimate_subtree, prune_subtree
from dtbench.prune.raising_pass import NO_CHILD, Raising, child_to_raise


def prune_on_workers(tree: Tree, raising: Raising, table: ShardedTable, cases: Cases) -> Tree:
    """As prune.raising.prune_and_raise, without regrowing."""
    n_classes = tree.stats.shape[1]
    spec = NodeSpec(EVERY_NODE, n_classes, weight_quantum(cases.weight.sum()))
    pruned, _ = _Pruner(table, raising, spec).prune(tree, cases)
    return with_values(pruned, n_classes)


class _Pruner:
    def __init__(self, table: ShardedTable, raising: Raising, spec: NodeSpec) -> None:
        self._table = table
        self._raising = raising
        self._spec = spec

    def prune(self, tree: Tree, cases: Cases) -> tuple[Tree, float]:
        """The pruned tree, and the errors expected of it."""
        large, small, leaves = self._descend(tree, cases)
        pruned = dict(zip(small, self._run(prune_subtree, tree, small), strict=True))
        tree = graft(tree, {node: subtree for node, (subtree, _) in pruned.items()})
        tree = tree._replace(stats=np.asarray(tree.stats))
        tree.n_children[list(leaves)] = 0
        for node, own in (large | small | leaves).items():
            tree.stats[node] = self._class_weights(own)
            tree.weight[node] = tree.stats[node].sum()
        estimates = {node: estimate for node, (_, estimate) in pruned.items()}
        estimates |= {node: self._as_leaf(own) for node, own in leaves.items()}

        for node, own in reversed(large.items()):  # children before their parents
            as_leaf = self._as_leaf(own)
            as_tree = sum(estimates[child] for child in tree.children(node))
            child = child_to_raise(tree.skeleton, node, False)
            as_raised = np.inf if child == NO_CHILD else self._estimate(tree.compact(child), own)
            fate = fate_of(as_leaf, as_tree, as_raised)
            if fate == RAISE:
                raised, estimates[node] = self.prune(tree.compact(child), own)
                tree = graft(tree, {node: raised})
            elif fate == MAKE_LEAF:
                tree.n_children[node] = 0
                estimates[node] = as_leaf
            else:
                estimates[node] = as_tree
        return tree.compact(), estimates[0]

    def _estimate(self, tree: Tree, cases: Cases) -> float:
        _, small, leaves = self._descend(tree, cases)
        return sum(self._run(estimate_subtree, tree, small)) + sum(map(self._as_leaf, leaves.values()))

    def _descend(self, tree: Tree, cases: Cases) -> tuple[dict[int, Cases], ...]:
        """The cases of the inner nodes too large for a task, from the top; then of the subtrees and leaves below."""
        large: dict[int, Cases] = {}
        small: dict[int, Cases] = {}
        leaves: dict[int, Cases] = {}
        reached = [(0, cases)]
        while reached:
            node, own = reached.pop()
            if not (tree.n_children[node] and len(own.row)):
                leaves[node] = self._by_class(own)
            elif len(own.row) <= self._table.piece_rows:
                small[node] = own
            else:
                large[node] = own
                reached += zip(tree.children(node), self._hand_down(tree, node, own), strict=True)
        return large, small, leaves

    def _hand_down(self, tree: Tree, node: int, cases: Cases) -> list[Cases]:
        """Each child's cases. The worker that has the tested column says which branch each takes."""
        splits = splits_of(tree, np.array([node]))
        splits = splits._replace(first_test=np.zeros(1, np.int32), tests=take_tests(tree.tests, splits.first_test))
        [branches] = self._table.by_columns(route_column, {int(splits.tests.column[0]): (splits, cases.row)}).values()
        parent, _ = root_of(cases, self._spec)
        children = [NO_CASES] * tree.n_children[node]
        for frontier in hand_down(parent, splits.n_children, branches, self._spec).open_children():
            for index, number in enumerate(frontier.node):
                children[number - 1] = frontier.between(index, index + 1).cases
        return children

    def _run(self, function: Callable[..., Any], tree: Tree, nodes: dict[int, Cases]) -> list[Any]:
        """A task for each of these nodes' subtrees, which is given just their rows of the tested columns."""
        tasks = []
        for node, cases in nodes.items():
            subtree = tree.compact(node)
            piece = self._table.piece(cases.row, subtree.tests.column)
            in_piece = cases._replace(row=np.arange(len(cases.row), dtype=np.uint32))
            tasks.append((subtree, piece, in_piece, self._raising, self._spec.quantum))
        return self._table.cluster.map(function, tasks)

    def _class_weights(self, cases: Cases) -> np.ndarray:
        return np.bincount(cases.target.astype(np.intp), cases.weight, self._spec.n_classes).astype(np.float64)

    def _by_class(self, cases: Cases) -> Cases:
        """One case for each class, which is all that a leaf needs to keep."""
        labels = np.arange(self._spec.n_classes)
        return Cases(np.zeros(len(labels), np.uint32), labels.astype(np.float64), self._class_weights(cases))

    def _as_leaf(self, cases: Cases) -> float:
        return float(leaf_estimates(self._class_weights(cases)[None], self._raising.confidence)[0])


def route_column(part: Table, given: Mapping[int, tuple[Splits, np.ndarray]]) -> dict[int, np.ndarray]:
    """For Table.by_columns: the branches of some rows at one split."""
    branches = {}
    for column, (splits, rows) in given.items():
        own = splits._replace(tests=splits.tests._replace(column=np.full_like(splits.tests.column, column)))
        branches[column] = route(cells_of(part.matrix), np.array([0, len(rows)]), rows, own)
    return branches
