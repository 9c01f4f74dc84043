"""Pruning that judges a subtree by rows that it was not grown from."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cells_of
from dtbench.engine.cases import Cases
from dtbench.model.routing import Pending, descend, pending_for
from dtbench.model.tree import Skeleton, Tree
from dtbench.prune.subtrees import cheapest_subtree, child_sums, node_labels
from dtbench.runtime.jit import kernel

_TIE = 1e-12  # losses this close, relatively, are equal


class Losses(NamedTuple):
    """Weighted sums of the held-out rows' losses and of their squares, as (2, nodes), by each node's own prediction."""

    reaching: np.ndarray  # over the rows that reach the node
    ending: np.ndarray  # over those that go no further


def held_out_losses(tree: Tree, matrix: np.ndarray, cases: Cases, costs: np.ndarray | None, unit: float = 1) -> Losses:
    """A loss is a squared error, an error or its cost, in the given unit. A divided row counts in parts."""
    if tree.is_regression:
        predictions = tree.value[:, 0].copy()
        costs = np.empty((0, 0))
    else:
        predictions = node_labels(tree, costs).astype(np.float64)
        costs = 1 - np.eye(tree.stats.shape[1]) if costs is None else costs
    losses = Losses(reaching=np.zeros((2, tree.n_nodes)), ending=np.zeros((2, tree.n_nodes)))
    pending = pending_for(tree.n_nodes)
    _add_losses(tree.skeleton, cells_of(matrix), cases, predictions, costs, float(unit), pending, losses)
    return losses


@kernel
def _add_losses(
    tree: Skeleton,
    cells: Cells,
    cases: Cases,
    predictions: np.ndarray,
    costs: np.ndarray,
    unit: float,
    pending: Pending,
    losses: Losses,
) -> None:
    """Add each case to the losses of the nodes that it visits. `costs` is empty in regression."""
    for case in range(len(cases.row)):
        target = cases.target[case]
        pending.node[0] = 0
        pending.share[0] = cases.weight[case]
        height = 1
        while height:
            below = height - 1
            node = pending.node[below]
            weight = pending.share[below]
            predicted = predictions[node]
            loss = (costs[int(target), int(predicted)] if len(costs) else (target - predicted) ** 2) / unit
            losses.reaching[0, node] += weight * loss
            losses.reaching[1, node] += weight * loss * loss
            height = descend(tree, node, weight, cells, cases.row[case], pending, below)
            if height == below:
                losses.ending[0, node] += weight * loss
                losses.ending[1, node] += weight * loss * loss


def reduce_error(tree: Tree, losses: Losses) -> Tree:
    """Quinlan (1987): from the bottom up, a subtree becomes a leaf unless that raises the held-out loss."""
    return cheapest_subtree(tree, losses.reaching[0], losses.ending[0])


def stop_where_no_better(tree: Tree, losses: Losses) -> Tree:
    """The tree that comes of making a split only if, with leaves for children, it lowers the held-out loss."""
    as_leaf = losses.reaching[0]
    return tree.cut(losses.ending[0] + child_sums(tree, as_leaf) >= as_leaf * (1 - _TIE))


def deal(cases: Cases, stratify: bool, random: np.random.RandomState) -> np.ndarray:
    """Each case's place in a shuffled order that keeps a class together, so that every n-th place is a fair sample."""
    order = random.permutation(len(cases.row))
    if stratify:
        order = order[cases.target[order].astype(np.uint16).argsort(kind="stable")]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
