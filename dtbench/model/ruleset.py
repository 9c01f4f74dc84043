"""Unordered rules that vote, as C5.0 makes them."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at, cells_of
from dtbench.model.routing import answer
from dtbench.model.tree import Tests
from dtbench.runtime.jit import kernel

HOLDS = 1  # the branch of a condition that is met; any other answer, or none, fails it


class RuleSet(NamedTuple):
    """Rule r covers the rows that meet the conditions start[r]:start[r + 1]."""

    start: np.ndarray  # int64, one longer
    conditions: Tests
    label: np.ndarray  # int32: the class that the rule votes for
    vote: np.ndarray  # float64, positive
    covered: np.ndarray  # float64: training weight
    correct: np.ndarray  # float64: training weight of the rule's class
    default: np.ndarray  # float64 (classes,): the probabilities of a row that no rule covers

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """Each class's share of the votes, as (rows, classes)."""
        votes = np.zeros((len(matrix), len(self.default)))
        _add_votes(self, cells_of(matrix), votes)
        totals = votes.sum(axis=1, keepdims=True)
        return np.divide(votes, totals, out=np.tile(self.default, (len(matrix), 1)), where=totals > 0)


@kernel
def _add_votes(rules: RuleSet, cells: Cells, votes: np.ndarray) -> None:
    """Add to votes[row, class] the vote of every rule that covers the row."""
    conditions = rules.conditions
    for row in range(len(votes)):
        for rule in range(len(rules.label)):
            for test in range(rules.start[rule], rules.start[rule + 1]):
                if answer(conditions, test, cell_at(cells, row, conditions.column[test])) != HOLDS:
                    break
            else:
                votes[row, rules.label[rule]] += rules.vote[rule]
