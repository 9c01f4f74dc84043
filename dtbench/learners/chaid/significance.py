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
    """The result of a test of whether groups differ."""

    log_p: float
    statistic: float  # Pearson's chi-squared, or F
    gain: float  # chi-squared again, or the fall in squared error


@subroutine
def compare_groups(tallies: np.ndarray, groups: np.ndarray, width: int, n_classes: int) -> Verdict:
    """Test the rows `groups` of the tallies against each other. Each must have weight, in its first `width` slots.

    The test is Pearson's chi-squared or, where n_classes is 0, the F test.
    """
    total = 0.0
    for group in groups:
        total += tallies[group, WEIGHT]
    return _chi_squared(tallies, groups, width, total) if n_classes else _anova(tallies, groups, total)


@inline
def _chi_squared(tallies: np.ndarray, groups: np.ndarray, width: int, total: float) -> Verdict:
    """Pearson's test, without a continuity correction. Classes that none of the groups holds are left out."""
    statistic = 0.0
    n_present = 0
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
    freedom = (len(groups) - 1.0) * (n_present - 1)
    return Verdict(log_p=log_chi_squared_tail(statistic, freedom), statistic=statistic, gain=statistic)


@inline
def _anova(tallies: np.ndarray, groups: np.ndarray, total: float) -> Verdict:
    """The F test of a one-way analysis of variance. A tally holds a sum at SUMS, and a sum of squares after it."""
    mean = 0.0
    squares = 0.0
    between = 0.0
    within = 0.0
    for group in groups:
        mean += tallies[group, SUMS] / total
        squares += tallies[group, SUMS + 1]
    for group in groups:
        own_mean = tallies[group, SUMS] / tallies[group, WEIGHT]
        between += tallies[group, WEIGHT] * (own_mean - mean) ** 2
        within += tallies[group, SUMS + 1] - own_mean * tallies[group, SUMS]
    freedom = total - len(groups)
    if freedom <= 0 or between <= _ROUNDING**2 * squares:
        return Verdict(log_p=0.0, statistic=0.0, gain=0.0)
    if within <= _ROUNDING * squares:
        return Verdict(log_p=-math.inf, statistic=math.inf, gain=between)
    statistic = between / within * freedom / (len(groups) - 1)
    return Verdict(log_p=log_f_tail(statistic, len(groups) - 1.0, freedom), statistic=statistic, gain=between)


@subroutine
def log_multiplier(n_levels: int, n_groups: int, ordinal: bool, floating: bool, space: np.ndarray) -> float:
    """The logarithm of Kass's count of the ways to form r groups of c levels. The space holds r + 1 numbers."""
    if not ordinal:
        return exact_division_bits(n_levels, n_groups, space) * math.log(2)
    ways = math.lgamma(n_levels) - math.lgamma(n_groups) - math.lgamma(n_levels - n_groups + 1)  # C(c - 1, r - 1)
    if floating:  # C(c - 2, r - 2) + r C(c - 2, r - 1)
        ways += math.log((n_groups - 1.0 + n_groups * (n_levels - n_groups)) / (n_levels - 1))
    return ways


@inline
def log_exhaustive_multiplier(n_levels: int, ordinal: bool) -> float:
    """The logarithm of SPSS's count of the tests that merging down to two groups makes."""
    return math.log(n_levels * (n_levels - 1.0) / 2 * (1 if ordinal else n_levels + 1))
