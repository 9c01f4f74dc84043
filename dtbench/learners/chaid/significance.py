"""Whether groups of cases differ in their target, and Bonferroni's allowance for having picked the groups."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.engine.tally import SUMS, WEIGHT
from dtbench.learners.chaid.tails import log_chi_squared_tail, log_f_tail
from dtbench.learners.stirling import exact_division_bits
from dtbench.runtime.jit import inline, subroutine

_ROUNDING = 1e-12  # a smaller share of a sum of squares is taken for zero


class Verdict(NamedTuple):
    log_p: float
    statistic: float  # Pearson's chi-squared, or F
    gain: float  # chi-squared again, or the fall in squared error


@subroutine
def compare_groups(tallies: np.ndarray, groups: np.ndarray, width: int, n_classes: int) -> Verdict:
    """Test these rows of tallies against each other."""
    total = 0.0
    for group in groups:
        total += tallies[group, WEIGHT]
    return _chi_squared(tallies, groups, width, total) if n_classes else _anova(tallies, groups, total)


@inline
def _chi_squared(tallies: np.ndarray, groups: np.ndarray, width: int, total: float) -> Verdict:
    statistic, n_present = 0.0, 0
    for slot in range(SUMS, width):
        in_class = 0.0
        for group in groups:
            in_class += tallies[group, slot]
        if in_class > 0:
            n_present += 1
            for group in groups:
                expected = tallies[group, WEIGHT] * in_class  # times the total, so that equal shares give exactly 0
                excess = tallies[group, slot] * total - expected
                statistic += excess / expected * excess
    statistic /= total
    return Verdict(log_chi_squared_tail(statistic, (len(groups) - 1.0) * (n_present - 1)), statistic, statistic)


@inline
def _anova(tallies: np.ndarray, groups: np.ndarray, total: float) -> Verdict:
    mean, squares, between, within = 0.0, 0.0, 0.0, 0.0
    for group in groups:
        mean += tallies[group, SUMS] / total
        squares += tallies[group, SUMS + 1]
    for group in groups:
        own_mean = tallies[group, SUMS] / tallies[group, WEIGHT]
        between += tallies[group, WEIGHT] * (own_mean - mean) ** 2
        within += tallies[group, SUMS + 1] - own_mean * tallies[group, SUMS]
    freedom = total - len(groups)
    if freedom <= 0 or between <= _ROUNDING**2 * squares:
        return Verdict(0.0, 0.0, 0.0)
    if within <= _ROUNDING * squares:
        return Verdict(-math.inf, math.inf, between)
    statistic = between / within * freedom / (len(groups) - 1)
    return Verdict(log_f_tail(statistic, len(groups) - 1.0, freedom), statistic, between)


@subroutine
def log_multiplier(n_levels: int, n_groups: int, ordinal: bool, floating: bool, space: np.ndarray) -> float:
    """Kass's count of the ways to form the groups. The space holds n_groups + 1 numbers."""
    if not ordinal:
        return exact_division_bits(n_levels, n_groups, space) * math.log(2)
    ways = math.lgamma(n_levels) - math.lgamma(n_groups) - math.lgamma(n_levels - n_groups + 1)  # C(c - 1, r - 1)
    if floating:  # C(c - 2, r - 2) + r C(c - 2, r - 1)
        ways += math.log((n_groups - 1.0 + n_groups * (n_levels - n_groups)) / (n_levels - 1))
    return ways


@inline
def log_exhaustive_multiplier(n_levels: int, ordinal: bool) -> float:
    """SPSS's count of the tests that merging down to two groups makes."""
    return math.log(n_levels * (n_levels - 1.0) / 2 * (1 if ordinal else n_levels + 1))
