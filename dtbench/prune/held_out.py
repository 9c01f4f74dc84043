"""Pruning that judges a subtree by rows that it was not grown from."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cells_of
from dtbench.jit import kernel
from dtbench.prune.subtrees import cheapest_subtree, child_sums, is_regression, node_labels
from dtbench.search.frontier import Cases
from dtbench.tree.predict import way_for
from dtbench.tree.tree import SHARE, STAY, Tree


class Losses(NamedTuple):
    """Weighted sums of the held-out rows' losses and of their squares, as (2, nodes), by each node's own prediction."""

    reaching: np.ndarray  # over the rows that reach the node
    ending: np.ndarray  # over those that go no further


def held_out_losses(tree: Tree, matrix: np.ndarray, cases: Cases, costs: np.ndarray | None, unit: float = 1) -> Losses:
    """A loss is a squared error, an error or its cost, in the given unit. A divided row counts in parts."""
    if is_regression(tree):
        predictions, costs = tree.value[:, 0].copy(), np.empty((0, 0))
    else:
        predictions = node_labels(tree, costs).astype(np.float64)
        costs = 1 - np.eye(tree.stats.shape[1]) if costs is None else costs
    losses = Losses(np.zeros((2, tree.n_nodes)), np.zeros((2, tree.n_nodes)))
    stack = np.empty(tree.n_nodes, np.int64), np.empty(tree.n_nodes)
    shares = tree.weight / np.maximum(child_sums(tree, tree.weight), 1e-300)[tree.parents()]
    _add_losses(tree, cells_of(matrix), cases, predictions, costs, float(unit), shares, stack, losses)
    return losses


@kernel
def _add_losses(
    tree: Tree,
    cells: Cells,
    cases: Cases,
    predictions: np.ndarray,
    costs: np.ndarray,
    unit: float,
    shares: np.ndarray,
    stack: tuple[np.ndarray, np.ndarray],
    losses: Losses,
) -> None:
    nodes, weights = stack
    for case in range(len(cases.row)):
        nodes[0], weights[0], height, target = 0, cases.weight[case], 1, cases.target[case]
        while height:
            height -= 1
            node, weight = nodes[height], weights[height]
            predicted = predictions[node]
            loss = (costs[int(target), int(predicted)] if len(costs) else (target - predicted) ** 2) / unit
            losses.reaching[0, node] += weight * loss
            losses.reaching[1, node] += weight * loss * loss
            branch = way_for(tree, node, cells, cases.row[case]) if tree.n_children[node] else STAY
            if branch == STAY:
                losses.ending[0, node] += weight * loss
                losses.ending[1, node] += weight * loss * loss
            elif branch == SHARE:
                for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
                    nodes[height], weights[height] = child, weight * shares[child]
                    height += shares[child] > 0
            else:
                nodes[height] = tree.first_child[node] + branch
                height += 1


def reduce_error(tree: Tree, losses: Losses) -> Tree:
    """Quinlan (1987): from the bottom up, a subtree becomes a leaf unless that raises the held-out loss."""
    return cheapest_subtree(tree, losses.reaching[0], losses.ending[0])


def stop_where_no_better(tree: Tree, losses: Losses) -> Tree:
    """The tree that comes of making a split only if, with leaves for children, it lowers the held-out loss."""
    as_leaf = losses.reaching[0]
    return tree.cut(losses.ending[0] + child_sums(tree, as_leaf) >= as_leaf * (1 - 1e-12))


def deal(cases: Cases, stratify: bool, random: np.random.RandomState) -> np.ndarray:
    """Each case's place in a shuffled order that keeps a class together, so that every n-th place is a fair sample."""
    order = random.permutation(len(cases.row))
    if stratify:
        order = order[cases.target[order].astype(np.uint16).argsort(kind="stable")]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
