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
    tree: Tree
    vote: float
    error: float  # the share of the round's weight that the tree gets wrong


def samme(
    grow_and_classify: Callable[[Cases], tuple[Tree, np.ndarray]], cases: Cases, n_classes: int, rate: float
) -> Iterator[Round]:
    """Rounds, until a tree is perfect or no better than chance. A tree comes with every row's class index.

    The total weight stays as it was, so that a tree's size minima mean the same in every round.
    """
    total, is_first = cases.weight.sum(), True
    quantum, is_wrong = weight_quantum(2 * total), np.empty(len(cases.row), np.uint8)
    while True:
        checkpoint()
        tree, labels = grow_and_classify(cases)
        error = _mark_errors(cases, labels, is_wrong) / total
        if error == 0:
            yield Round(tree, 1.0, error)
            return
        if error >= 1 - 1 / n_classes - _TIE:
            if is_first:
                notify("AdaBoost's first tree is no better than chance, so it stands alone; try a deeper estimator")
                yield Round(tree, 1.0, error)
            return
        vote = rate * math.log((n_classes - 1) * (1 - error) / error)
        yield Round(tree, vote, error)
        shrink = math.exp(-vote)  # lightening the right rows cannot overflow, as weighting the wrong ones could
        factors, weights = np.array([shrink, 1.0]) / (error + (1 - error) * shrink), np.empty(len(is_wrong))
        _reweigh(cases.weight, is_wrong, factors, quantum, weights)
        cases, is_first = cases._replace(weight=weights), False


@kernel
def _mark_errors(cases: Cases, labels: np.ndarray, is_wrong: np.ndarray) -> float:
    wrong_weight = 0.0
    for case in range(len(is_wrong)):
        is_wrong[case] = labels[cases.row[case]] != np.int32(cases.target[case])
    for case in range(len(is_wrong)):  # apart, so that neither loop has a branch to guess
        wrong_weight = add_exactly(wrong_weight, cases.weight[case] * is_wrong[case])
    return wrong_weight


@kernel
def _reweigh(old: np.ndarray, is_wrong: np.ndarray, factors: np.ndarray, quantum: float, new: np.ndarray) -> None:
    if_right, if_wrong = factors[0], factors[1]
    for case in range(len(old)):
        new[case] = part_of(old[case], if_wrong if is_wrong[case] else if_right, quantum)
