"""How C5.0 chooses a node's test."""

import math
from typing import Any, NamedTuple

import numpy as np

from dtbench.engine.chooser import Chooser
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.criteria.entropy import NO_LOGS, split_information
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.specs import Needs, SplitSpec
from dtbench.learners.c50.subsets import FEWEST_LEVELS
from dtbench.runtime.jit import inline, kernel

_LEAST_GAIN = 1e-4  # bits per unit of weight
_NEARLY = 0.999
_BEYOND_ROUNDING = 1 + 1e-9
_BINARY_BRANCHES = 3  # C5.0 gives a test one more branch, for "not applicable", and counts it when it breaks ties
_FEW_ROWS_PER_CLASS = 500
_MOST_NAMING_SHARE = 0.9


class Standards(NamedTuple):
    """What a test must meet to be chosen."""

    n_levels: np.ndarray  # as in Schema
    usable: np.ndarray  # bool per column
    subsets: bool
    average_share: float  # the least gain is this share of the average gain ...
    naming_share: float  # ... plus this share of the bits that name one of the tests
    leaves_per_weight: float = np.inf  # a node's allowance of leaves, which also limits a test's branches


def floor_shares(weight: float, n_classes: int) -> tuple[float, float]:
    """The two shares of Standards. From 500 to 1,000 rows a class, the average gives way to the cost of naming."""
    blend = (round(weight) // n_classes - _FEW_ROWS_PER_CLASS) / _FEW_ROWS_PER_CLASS
    blend = min(max(blend, 0.0), 1.0)
    return 1 - blend, _MOST_NAMING_SHARE * blend


class BestPenalisedRatio(Chooser):
    """The best gain ratio among the tests whose gain reaches a floor. Near ties go to fewer branches."""

    needs = Needs.EVERY_COLUMN
    figures = frozenset({"split_information"})

    def __init__(self, standards: Standards) -> None:
        self.standards = standards

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """The winners, as in Chooser."""
        chosen = np.empty(frontier.n_nodes, np.int32)
        _choose(proposals.best, frontier.weight, self.standards, NO_LOGS, chosen)
        return chosen


@kernel
def _choose(best: np.ndarray, weight: np.ndarray, standards: Standards, logs: np.ndarray, chosen: np.ndarray) -> None:
    """Fill `chosen`. The proposals are left with their penalised gains, or NO_SPLIT if they do not count."""
    for node in range(len(best)):
        floor = _penalise(best[node], weight[node], standards, logs)
        winner = NO_COLUMN
        best_ratio = 0.0
        best_gain = 0.0
        best_branches = 0
        for candidate in range(best.shape[1]):
            proposal = best[node, candidate]
            if proposal.gain < floor:
                continue
            ratio = proposal.gain / proposal.split_information
            n_branches = _count_branches(standards, proposal)
            gains_more = proposal.gain > best_gain * _BEYOND_ROUNDING
            wins_a_tie = n_branches < best_branches or (n_branches == best_branches and gains_more)
            if ratio > best_ratio * (_NEARLY if wins_a_tie else _BEYOND_ROUNDING):
                winner = candidate
                best_ratio = ratio
                best_gain = proposal.gain
                best_branches = n_branches
        chosen[node] = winner


@inline
def _penalise(best: np.ndarray, total: float, standards: Standards, logs: np.ndarray) -> float:
    """Charge each of a node's thresholds for its cut, and strike the tests that do not count. Returns the floor."""
    leaf_allowance = np.rint(standards.leaves_per_weight * total)
    summed = 0.0
    n_counted = 0
    for candidate in range(len(best)):
        proposal = best[candidate]
        if proposal.gain == NO_SPLIT:
            continue
        if standards.n_levels[proposal.column] < 0:
            n_places = proposal.spread / proposal.gap  # NaN beside an infinite value, and then the cuts are counted
            proposal.gain -= math.log2(n_places if n_places < proposal.n_cuts else proposal.n_cuts)
            proposal.split_information = split_information(proposal.left, proposal.known, total, logs)
        fits = leaf_allowance >= max(2, _count_branches(standards, proposal) - 1)
        if fits and standards.usable[proposal.column] and proposal.gain >= _LEAST_GAIN * total:
            summed += proposal.gain
            n_counted += 1
        else:
            proposal.gain = NO_SPLIT
    n_counted = max(n_counted, 1)
    return _NEARLY * (standards.average_share * summed / n_counted + standards.naming_share * math.log2(n_counted))


@inline
def _count_branches(standards: Standards, proposal: Any) -> int:
    """As C5.0 counts them."""
    if standards.n_levels[proposal.column] < FEWEST_LEVELS:
        return _BINARY_BRANCHES
    return proposal.n_branches if standards.subsets else proposal.n_branches + 1
