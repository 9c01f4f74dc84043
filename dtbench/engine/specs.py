"""A recipe as kernels see it: named tuples of numbers, and the rules that read them."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dtbench.engine.criteria.base import Criterion
from dtbench.engine.criteria.entropy import NO_LOGS, xlogx_table
from dtbench.engine.tally import ROWS, WEIGHT, WEIGHT_SLACK
from dtbench.model.tree import SQUARED_ERROR
from dtbench.runtime.jit import inline

UNLIMITED = 2**31 - 1
_MOST_SIDE_WEIGHT = 25.0  # C4.5 asks no more than this of a side, however large the node


class Needs(IntEnum):
    """Which proposals a chooser needs to be exact. The fewer, the faster the search."""

    BEST_COLUMN = 0  # the first of largest gain. Any other may be missing, or lack its threshold
    PAYING_COLUMNS = 1  # each column's own best cut, unless it gains less than lg(number of cuts)
    EVERY_COLUMN = 2  # each column's own best cut


class BranchMinima(NamedTuple):
    """What each side of a two-way split must hold, counting only the cases that have the tested value."""

    rows: float = 0.0
    weight: float = 0.0  # where each level has a branch, two of them must reach it
    known_share: float = 0.0  # thresholds only: this share of the known weight too, up to a weight of 25


class Limits(NamedTuple):
    """A node is open, and so is searched, only if it passes all of these."""

    max_depth: int = UNLIMITED
    min_rows: float = 2.0
    min_weight: float = 0.0
    min_risk: float = 0.0  # its misclassified weight, or squared error, must exceed this ...
    min_risk_share: float = 0.0  # ... and this share of its weight
    risk_per_level: float = 0.0  # rpart: a node's risk must exceed this for each level of splits from it downwards


class SplitSpec(NamedTuple):
    """What the searches need to know."""

    criterion: Criterion
    n_classes: int  # 0 in regression
    minima: BranchMinima
    tolerance: float  # a later cut or column wins only if it is better by this share of the node's gain_scale
    needs: int  # one of Needs

    def logs_for(self, n_cases: int) -> np.ndarray:
        """The `logs` to pass to the criterion's methods."""
        return xlogx_table(n_cases) if self.criterion.uses_logs else NO_LOGS


class NodeSpec(NamedTuple):
    """What the making of children needs to know."""

    limits: Limits
    n_classes: int  # 0 in regression
    quantum: float  # of weight
    least_shared_weight: float = 0.0  # as in Recipe


@inline
def gain_scale(weight: float, stats: np.ndarray, n_classes: int) -> float:
    """The size against which two gains at a node are near or far: its weight, or its squared error."""
    return weight if n_classes else stats[SQUARED_ERROR]


@inline
def tie_margin(spec: SplitSpec, weight: float, stats: np.ndarray) -> float:
    """By how much a later cut or column must be better, at a node of this weight and these stats."""
    return spec.tolerance * gain_scale(weight, stats, spec.n_classes)


@inline
def least_side(minima: BranchMinima, known_weight: float) -> float:
    """The weight that each side of a threshold needs."""
    return max(minima.weight, min(minima.known_share * known_weight, _MOST_SIDE_WEIGHT)) - WEIGHT_SLACK


@inline
def allows(minima: BranchMinima, left: np.ndarray, known: np.ndarray, least_weight: float) -> bool:
    """Whether both sides have this weight, and enough rows."""
    heavy_enough = min(left[WEIGHT], known[WEIGHT] - left[WEIGHT]) >= least_weight
    return heavy_enough and min(left[ROWS], known[ROWS] - left[ROWS]) >= minima.rows


@inline
def threshold_between(low: float, high: float) -> float:
    """A finite t with low <= t < high: the midpoint, or beside an infinite value the nearest to the finite one."""
    if low == -math.inf:
        return 0.0 if high == math.inf else np.nextafter(high, low)
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
