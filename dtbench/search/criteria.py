"""What a split is worth, which splits are allowed, and where a threshold lies.

A gain is the fall in impurity times weight, over the rows whose value is known: bits for entropy.
"""

import math
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np

from dtbench.jit import inline, kernel

NO_SPLIT = -1.0  # the gain of a column that has no allowed split
WEIGHT_SLACK = 1e-6  # shared-out weights that should reach a minimum may miss it by rounding

# A tally sums some cases. From SUMS on it holds the weight of each class present at the node or, in regression, the
# weighted sum of the target's distance from the node's mean and then of that distance squared.
WEIGHT, ROWS, SUMS = 0, 1, 2
# The length with two classes, and in regression. Hot loops get a copy of their own for it, which the compiler unrolls.
USUAL_WIDTH = SUMS + 2


class Criterion(IntEnum):
    VARIANCE = 0  # of the target, which is squared error; or of the class indicators, which is the Gini index
    ENTROPY = 1


class Rules(NamedTuple):
    """What the searches need to know of a learner."""

    criterion: int = Criterion.VARIANCE
    n_classes: int = 0  # 0 in regression
    min_rows: float = 0.0  # on each side of a cut, counting known values only
    min_weight: float = 0.0
    side_share: float = 0.0  # C4.5: each side also needs this share of the known weight, up to 25
    tolerance: float = 1e-12  # a later cut or column wins only if better by this share of the node's gain_scale
    each_column: bool = False  # find every column's own best cut, not only the node's
    cut_penalty: bool = False  # J48: a gain under lg(number of cuts) is of no use


@cache
def _xlogx_table(size: int) -> np.ndarray:
    table = np.empty(size)
    _fill_xlogx(table)
    return table


def xlogx_table(largest_weight: float) -> np.ndarray:
    """w·lg w for whole weights, which most are."""
    return _xlogx_table(1 << 12 if largest_weight < 1 << 12 else 1 << 17 if largest_weight < 1 << 17 else 1 << 21)


@kernel
def _fill_xlogx(table: np.ndarray) -> None:
    for whole in range(len(table)):
        table[whole] = xlogx(float(whole), table[:0])


@inline
def xlogx(weight: float, logs: np.ndarray) -> float:
    whole = np.int64(min(weight, 1e18))
    if whole == weight and 0 <= whole < len(logs):
        return logs[np.uint64(whole)]
    return weight * math.log2(weight) if weight > 0 else 0.0


@inline
def information(tally: np.ndarray, logs: np.ndarray) -> float:
    """A tally's entropy times its weight."""
    bits = xlogx(tally[WEIGHT], logs)
    for slot in range(SUMS, len(tally)):
        bits -= xlogx(tally[slot], logs)
    return bits


@inline
def impurity(rules: Rules, tally: np.ndarray, logs: np.ndarray) -> float:
    """Times the tally's weight: no split can gain more."""
    if not rules.n_classes:
        return tally[SUMS + 1]
    if rules.criterion == Criterion.ENTROPY:
        return information(tally, logs)
    squares = 0.0
    for slot in range(SUMS, len(tally)):
        squares += tally[slot] * tally[slot]
    return tally[WEIGHT] - squares / tally[WEIGHT]


@inline
def clear(tally: np.ndarray) -> None:
    for slot in range(len(tally)):
        tally[slot] = 0.0


@inline
def add(tally: np.ndarray, other: np.ndarray, sign: float) -> None:
    for slot in range(len(tally)):
        tally[slot] += sign * other[slot]


@inline
def known_information(rules: Rules, known: np.ndarray, logs: np.ndarray) -> float:
    """The part of split_gain that all cuts of a column share."""
    return information(known, logs) if rules.criterion == Criterion.ENTROPY else 0.0


@inline
def split_gain(rules: Rules, left: np.ndarray, known: np.ndarray, known_bits: float, logs: np.ndarray) -> float:
    """The gain from parting the known cases into `left` and the rest."""
    total, left_weight = known[WEIGHT], left[WEIGHT]
    if rules.criterion == Criterion.ENTROPY:
        gain = known_bits - xlogx(left_weight, logs) - xlogx(total - left_weight, logs)
        for slot in range(SUMS, len(known)):
            gain += xlogx(left[slot], logs) + xlogx(known[slot] - left[slot], logs)
        return gain
    squares = 0.0
    for slot in range(SUMS, len(known) if rules.n_classes else SUMS + 1):
        excess = left[slot] * total - left_weight * known[slot]
        squares += excess * excess
    return squares / (total * left_weight * (total - left_weight))


@inline
def least_side(rules: Rules, known_weight: float) -> float:
    """The weight that each side of a threshold needs."""
    return max(rules.min_weight, min(rules.side_share * known_weight, 25.0)) - WEIGHT_SLACK


@inline
def allows(rules: Rules, left: np.ndarray, known: np.ndarray, least_weight: float) -> bool:
    heavy_enough = min(left[WEIGHT], known[WEIGHT] - left[WEIGHT]) >= least_weight
    return heavy_enough and min(left[ROWS], known[ROWS] - left[ROWS]) >= rules.min_rows


@inline
def midpoint(low: float, high: float) -> float:
    """A finite t with low <= t < high."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low
