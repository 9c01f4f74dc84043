"""The conditions of rules, and the bits that it takes to state them."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.model.ruleset import HOLDS
from dtbench.model.tree import Tests, Tree, offsets

_FAILS = 0  # the branch of a condition that is not met


class Condition(NamedTuple):
    """One test, as in Tests. A condition on levels lists only those for which it holds."""

    column: int
    keys: tuple[float, ...]
    branches: tuple[int, ...]

    @property
    def on_levels(self) -> bool:
        """Whether the column is categorical. A numeric test's last key is always infinite."""
        return self.keys[-1] != math.inf


def among(column: int, levels: np.ndarray) -> Condition:
    """The condition that a column has one of these levels, which ascend."""
    return Condition(column=column, keys=tuple(levels.tolist()), branches=(HOLDS,) * len(levels))


def branch_conditions(tree: Tree) -> list[Condition]:
    """What a row must meet to go from each node's parent to it. The root's entry is a stand-in."""
    tests = tree.tests
    conditions = [Condition(column=0, keys=(math.inf,), branches=(HOLDS,))]
    for test, n_branches in enumerate(tree.n_children[tree.n_children > 0].tolist()):
        column = int(tests.column[test])
        span = slice(tests.start[test], tests.start[test + 1])
        if tests.on_levels[test]:
            conditions += [among(column, tests.key[span][tests.branch[span] == each]) for each in range(n_branches)]
        else:
            keys = tuple(tests.key[span].tolist())
            conditions.append(Condition(column=column, keys=keys, branches=(HOLDS, _FAILS)))
            conditions.append(Condition(column=column, keys=keys, branches=(_FAILS, HOLDS)))
    return conditions


def as_tests(conditions: list[Condition], gains: np.ndarray) -> Tests:
    """The conditions as flat arrays, which kernels and models hold."""
    return Tests(
        column=np.array([each.column for each in conditions], np.int32),
        on_levels=np.array([each.on_levels for each in conditions], np.bool_),
        gain=gains,
        start=offsets(np.array([len(each.keys) for each in conditions], np.int64)),
        key=np.array([key for each in conditions for key in each.keys], np.float64),
        branch=np.array([branch for each in conditions for branch in each.branches], np.int32),
    )


class Coding:
    """Prices the conditions on some columns, whose cells come as a row of `values` each."""

    def __init__(
        self, columns: np.ndarray, values: np.ndarray, cases: Cases, n_levels: np.ndarray, usable: np.ndarray
    ) -> None:
        is_testable = usable & ((n_levels < 0) | (n_levels > 1))
        self._column_bits = math.log2(max(int(is_testable.sum()), 1))
        self._n_observed: dict[int, int] = {}
        self._value_bits: dict[int, float] = {}
        for column, cells in zip(columns.tolist(), values[:, : len(cases.row)], strict=True):
            known = ~np.isnan(cells)
            if n_levels[column] < 0:
                ordered = np.sort(cells[known])
                n_cuts = np.count_nonzero(ordered[1:] != ordered[:-1])
                self._value_bits[column] = 1 + math.log2(n_cuts) / 2 if n_cuts > 1 else 0.0
            else:
                weights = np.bincount(cells[known].astype(np.int64), cases.weight[known])
                shares = weights[weights > 0] / weights.sum()
                self._n_observed[column] = len(shares)
                self._value_bits[column] = -float(shares @ np.log2(shares))

    def bits(self, condition: Condition) -> float:
        """The bits that name the condition's column, and then its threshold, its level or its subset of levels."""
        if not condition.on_levels or len(condition.keys) == 1:
            return self._column_bits + self._value_bits[condition.column]
        n_observed = self._n_observed[condition.column]
        return self._column_bits + math.log2(math.comb(n_observed, min(len(condition.keys), n_observed - 1)))
