"""C5.0's soft thresholds: a row near a cut goes down both branches."""

from collections.abc import Iterator

import numpy as np

from dtbench.data.cells import cells_of
from dtbench.engine.cases import Cases, weight_quantum
from dtbench.engine.children import root_of
from dtbench.engine.frontier import Frontier
from dtbench.engine.replay import EVERY_NODE, hand_down
from dtbench.engine.specs import NodeSpec
from dtbench.engine.splits import route, splits_of
from dtbench.learners.c50.global_pruning import standard_error
from dtbench.learners.c50.trees import TreeMaker, leaf_errors
from dtbench.model.predict import Walker
from dtbench.model.tree import Tree, spans
from dtbench.runtime.runner import checkpoint

_ROUNDING = 1e-9


def soften_thresholds(tree: Tree, maker: TreeMaker, cases: Cases) -> Tree:
    """Each bound lies as far out as the other branch classifies the rows in between nearly as well as their own."""
    softener = _Softener(tree, maker)
    spec = NodeSpec(EVERY_NODE, maker.n_classes, weight_quantum(cases.weight.sum()))
    bounds = np.full((tree.n_nodes, 2), np.nan)
    pending = [iter([root_of(cases, spec)[0]])]
    while pending:
        if (frontier := next(pending[-1], None)) is None:
            pending.pop()
            continue
        for index, node in enumerate(frontier.node):
            if tree.n_children[node] and not tree.tests.on_levels[tree.first_test[node]]:
                checkpoint()
                bounds[node] = softener.bounds(node, frontier.between(index, index + 1).cases)
        pending.append(_children_of(frontier, tree, maker.matrix, spec))
    return tree._replace(soft_bounds=bounds)


def _children_of(frontier: Frontier, tree: Tree, matrix: np.ndarray, spec: NodeSpec) -> Iterator[Frontier]:
    """The children that have cases, under their numbers in the tree."""
    splits = splits_of(tree, frontier.node)
    numbers = spans(tree.first_child[frontier.node], splits.n_children)
    branches = route(cells_of(matrix), frontier.start, frontier.cases.row, splits)
    division = hand_down(frontier, splits.n_children, branches, spec)
    return (children._replace(node=numbers[children.node - 1]) for children in division.open_children())


class _Softener:
    def __init__(self, tree: Tree, maker: TreeMaker) -> None:
        self._tree = tree
        self._maker = maker
        self._walker = Walker(tree)
        self._subtree_errors = leaf_errors(tree)
        self._starts = np.empty(len(maker.matrix), np.uint32)

    def bounds(self, node: int, cases: Cases) -> tuple[float, float]:
        """The two bounds of a node that has these cases. They are finite, so infinite cells are never divided."""
        tree = self._tree
        test = tree.first_test[node]
        threshold = tree.tests.key[tree.tests.start[test]]
        values = self._maker.matrix[cases.row, tree.tests.column[test]].astype(np.float64)
        if_low, if_high = (self._errors(child, cases) for child in tree.children(node))
        known = cases.weight[~np.isnan(values)].sum()
        leeway = standard_error(self._subtree_errors[node], known) if known else 0.0
        is_low = np.isfinite(values) & (values <= threshold)
        is_high = np.isfinite(values) & (values > threshold)
        low = -_reach(-values[is_low], if_low[is_low], if_high[is_low], leeway) if is_low.any() else threshold
        high = _reach(values[is_high], if_high[is_high], if_low[is_high], leeway) if is_high.any() else threshold
        return low, high

    def _errors(self, node: int, cases: Cases) -> np.ndarray:
        """Each case's weight if this node's subtree misclassifies it, or else 0."""
        rows = cases.row.astype(np.int64)
        self._starts[rows] = node
        labels = self._maker.decide(self._walker.mix(self._maker.matrix, rows, self._starts)[0])
        return cases.weight * (labels != cases.target)


def _reach(values: np.ndarray, own_errors: np.ndarray, other_errors: np.ndarray, leeway: float) -> float:
    """The first value, going up, at which the other branch has erred too often; or else the last."""
    distinct, which = np.unique(values, return_inverse=True)
    own, other = (np.bincount(which, errors).cumsum() for errors in (own_errors, other_errors))
    too_often = other - own > np.minimum(own + 1, leeway) + _ROUNDING
    return distinct[too_often.argmax() if too_often.any() else -1]
