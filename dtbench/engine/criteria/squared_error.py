"""Squared error about the mean, for numeric targets."""

import math

import numpy as np

from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, Criterion, Cut, SortedColumn, is_cut
from dtbench.engine.search.sorting import case_in
from dtbench.engine.tally import SQUARED, SUMS, WEIGHT
from dtbench.runtime.jit import inline

_ROUNDING = 1e-12


class SquaredError(Criterion):
    """The fall in the sum of squares."""

    for_classes = False

    def gain(self, left: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray) -> float:
        """The squares between the two sides."""
        return squares_between(left, known, SUMS + 1)

    def impurity(self, tally: np.ndarray, logs: np.ndarray) -> float:
        """The squares about the tally's own mean."""
        return tally[SQUARED] - tally[SUMS] ** 2 / tally[WEIGHT]

    def may_reach(
        self, floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray
    ) -> bool:
        """By Cauchy-Schwarz, part of a bin strays from its share of the bin's sum by up to √(scatter · weight) / 2."""
        total = known[WEIGHT]
        before = left[WEIGHT]
        within = inside[WEIGHT]
        after = total - before - within
        mean = known[SUMS] / total
        excess_before = left[SUMS] - before * mean
        excess_within = inside[SUMS] - within * mean
        scatter = max(inside[SQUARED] - inside[SUMS] ** 2 / within, 0.0) + _ROUNDING * inside[SQUARED]
        most_excess = max(abs(excess_before), abs(excess_before + excess_within)) + math.sqrt(scatter * within) / 2
        least_sides = min(before * (within + after), (before + within) * after)
        if most_excess * most_excess * total < floor * least_sides:
            return False
        # No cut does better than one that could also fit each of the bin's own rows.
        perfect = scatter + excess_within**2 / within
        if before > 0:
            perfect += excess_before**2 / before
        if after > 0:
            perfect += (excess_before + excess_within) ** 2 / after
        return perfect >= floor

    def scan(self, column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
        """One running sum gives each cut's gain."""
        return scan_one_sum(column, column.known[WEIGHT], to_beat)


@inline
def squares_between(left: np.ndarray, known: np.ndarray, stop: int) -> float:
    """The squares between the two sides of a cut, added up over the tallies' sums from SUMS to `stop`."""
    total = known[WEIGHT]
    left_weight = left[WEIGHT]
    squares = 0.0
    for slot in range(SUMS, stop):
        excess = left[slot] * total - left_weight * known[slot]
        squares += excess * excess
    return squares / (total * left_weight * (total - left_weight))


@inline
def scan_one_sum(column: SortedColumn, divisor: float, to_beat: float) -> Cut:
    """The best cut by excess² / (left weight · right weight · divisor). Only a winner pays for the division."""
    total = column.known[WEIGHT]
    total_sum = column.known[SUMS]
    best = Cut(NO_SPLIT, NO_CUT, 0.0)
    left = 0.0
    left_sum = 0.0
    bar = to_beat * divisor
    for index in range(len(column.entries) - 1):
        case = case_in(column.entries[index])
        left += column.weight[case]
        left_sum += column.amount[case]
        excess = left_sum * total - left * total_sum
        sides = left * (total - left)
        if excess * excess > bar * sides and is_cut(column, index):
            gain = excess * excess / (sides * divisor)
            if gain > to_beat:
                best = Cut(gain, index, left)
                to_beat = gain + column.margin
                bar = to_beat * divisor
    return best
