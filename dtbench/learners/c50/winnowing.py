"""C5.0's winnowing: a trial tree on half of the rows says which columns to do without."""

from dataclasses import replace

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.learners.c50.trees import TreeMaker, settle_ties
from dtbench.model.tree import UNANSWERED, Tree

_LEAST_MIN_CASES = 2.0  # the trial tree's minimum is halved with its rows, but not below this


def winnow(maker: TreeMaker, cases: Cases) -> TreeMaker:
    """Bar the columns that the trial tree never tests, and those without which it does better on the other half."""
    if len(cases.row) < 2:
        return maker
    fitting, testing = _halves(cases)
    trial = replace(maker, min_cases=max(maker.min_cases / 2, _LEAST_MIN_CASES), prunes_globally=False)
    trial = replace(trial, standards=maker.standards._replace(average_share=0.0, naming_share=0.0))
    matrix = maker.matrix[testing.row]
    testing = testing._replace(row=np.arange(len(testing.row)))

    def loss(tree: Tree) -> float:
        """The tree's errors, or their cost, on the testing half."""
        return maker.loss(settle_ties(tree, maker.costs), matrix, testing)

    unpruned = trial.grow(fitting)
    tree = trial.prune(unpruned, fitting)
    is_tested = np.zeros_like(maker.standards.usable)
    is_tested[unpruned.tests.column] = True
    base_loss = loss(tree)
    helps = is_tested.copy()
    for column in np.unique(tree.tests.column):
        helps[column] = loss(_with_column_missing(column, tree)) >= base_loss
    if (helps != is_tested).any():
        trial = _limited_to(helps, trial)
        if loss(trial.prune(trial.grow(fitting), fitting)) > base_loss:
            return _limited_to(is_tested, maker)
    return _limited_to(helps, maker)


def _halves(cases: Cases) -> tuple[Cases, Cases]:
    """The rows of each class go to the two halves in turn. The odd ones that overfill the first go to the second."""
    by_class = cases.target.argsort(kind="stable")
    rank = np.arange(len(by_class)) - cases.target[by_class].searchsorted(cases.target[by_class])
    is_first = np.zeros(len(by_class), np.bool_)
    is_first[np.sort(by_class[rank % 2 == 0])[: len(by_class) // 2]] = True
    return cases.take(is_first), cases.take(~is_first)


def _with_column_missing(column: int, tree: Tree) -> Tree:
    """The tree as it would answer if this column were always missing."""
    tests = tree.tests
    branch = np.where((tests.column == column).repeat(np.diff(tests.start)), np.int32(UNANSWERED), tests.branch)
    return tree._replace(tests=tests._replace(branch=branch))


def _limited_to(usable: np.ndarray, maker: TreeMaker) -> TreeMaker:
    """The same maker, allowed to test only these columns."""
    return replace(maker, standards=maker.standards._replace(usable=usable))
