"""AdaBoost for any number of classes: SAMME (Zhu, Zou, Rosset and Hastie, 2009)."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases, part_of, weight_quantum
from dtbench.model.tree import Tree
from dtbench.runtime.errors import notify
from dtbench.runtime.intrinsics import add_exactly
from dtbench.runtime.jit import kernel
from dtbench.runtime.runner import checkpoint

_TIE = 1e-12


class Round(NamedTuple):
    """One round's tree, and its weight in the vote."""

    tree: Tree
    vote: float
    error: float  # the share of the round's weight that the tree gets wrong


def samme(
    grow_and_classify: Callable[[Cases], tuple[Tree, np.ndarray]], cases: Cases, n_classes: int, rate: float
) -> Iterator[Round]:
    """Rounds, until a tree is perfect or no better than chance. A tree comes with every row's class index.

    The total weight stays as it was, so that a tree's size minima mean the same in every round.
    """
    total = cases.weight.sum()
    is_first = True
    quantum = weight_quantum(2 * total)
    is_wrong = np.empty(len(cases.row), np.uint8)
    while True:
        checkpoint()
        tree, labels = grow_and_classify(cases)
        error = _mark_errors(cases, labels, is_wrong) / total
        if error == 0:
            yield Round(tree=tree, vote=1.0, error=error)
            return
        if error >= 1 - 1 / n_classes - _TIE:
            if is_first:
                notify("AdaBoost's first tree is no better than chance, so it stands alone; try a deeper estimator")
                yield Round(tree=tree, vote=1.0, error=error)
            return
        vote = rate * math.log((n_classes - 1) * (1 - error) / error)
        yield Round(tree=tree, vote=vote, error=error)
        shrink = math.exp(-vote)  # lightening the right rows cannot overflow, as weighting the wrong ones could
        normaliser = error + (1 - error) * shrink
        weights = np.empty(len(is_wrong))
        _reweigh(cases.weight, is_wrong, shrink / normaliser, 1.0 / normaliser, quantum, weights)
        cases = cases._replace(weight=weights)
        is_first = False


@kernel
def _mark_errors(cases: Cases, labels: np.ndarray, is_wrong: np.ndarray) -> float:
    """Fill in is_wrong for each case, from the label given to each row. Returns the weight that is wrong."""
    wrong_weight = 0.0
    for case in range(len(is_wrong)):
        is_wrong[case] = labels[cases.row[case]] != np.int32(cases.target[case])
    for case in range(len(is_wrong)):  # apart, so that neither loop has a branch to guess
        wrong_weight = add_exactly(wrong_weight, cases.weight[case] * is_wrong[case])
    return wrong_weight


@kernel
def _reweigh(
    old: np.ndarray, is_wrong: np.ndarray, if_right: float, if_wrong: float, quantum: float, new: np.ndarray
) -> None:
    """Fill `new` with each old weight times its factor, in whole quanta so that the weights add up exactly."""
    for case in range(len(old)):
        new[case] = part_of(old[case], if_wrong if is_wrong[case] else if_right, quantum)
