import math

import numba
import numpy as np
import pytest
from scipy import special, stats

from dtbench.learners.chaid.significance import log_multiplier
from dtbench.learners.chaid.tails import log_chi_squared_tail, log_f_tail

TAILS = [1 - 1e-9, 0.99, 0.7, 0.5, 0.3, 0.05, 1e-4, 1e-12, 1e-100]


@numba.njit
def chi_squared(statistic, freedom):
    return log_chi_squared_tail(statistic, freedom)


@numba.njit
def f(statistic, between, within):
    return log_f_tail(statistic, between, within)


@numba.njit
def multiplier(n_levels, n_groups, ordinal, floating):
    return log_multiplier(n_levels, n_groups, ordinal, floating, np.empty(n_groups + 1))


@pytest.mark.parametrize("freedom", [1.0, 2.0, 3.0, 9.0, 225.0, 50_000.0])
def test_chi_squared_tail(freedom):
    for statistic in stats.chi2.isf(TAILS, freedom):
        assert chi_squared(statistic, freedom) == pytest.approx(stats.chi2.logsf(statistic, freedom), rel=1e-9, abs=0)


@pytest.mark.parametrize("between", [1.0, 2.0, 9.0, 255.0])
@pytest.mark.parametrize("within", [0.5, 1.0, 2.0, 7.3, 1e3, 1e7, 1e12])
def test_f_tail(between, within):
    for statistic in stats.chi2.isf(TAILS, between) / between:
        expected = stats.f.logsf(statistic, between, within)
        assert f(statistic, between, within) == pytest.approx(expected, rel=1e-6 if within > 1e3 else 1e-9, abs=1e-15)


def test_tails_go_on_where_floats_underflow():
    assert chi_squared(1e6, 2.0) == pytest.approx(-5e5, rel=1e-12)
    assert chi_squared(1e4, 1.0) == pytest.approx(math.log(2) + special.log_ndtr(-100), rel=1e-12)
    assert f(1e4, 2.0, 1e4) == pytest.approx(-5e3 * math.log(3), rel=1e-12)
    assert (chi_squared(0.0, 3.0), f(0.0, 1.0, 5.0), f(math.inf, 1.0, 5.0)) == (0, 0, -math.inf)


@pytest.mark.parametrize(("c", "r"), [(2, 2), (3, 2), (5, 3), (11, 4), (12, 12), (40, 39), (900, 7)])
def test_multipliers(c, r):
    floating = math.comb(c - 2, r - 2) + r * math.comb(c - 2, r - 1)
    assert multiplier(c, r, False, False) == pytest.approx(math.log(special.stirling2(c, r, exact=True)))
    assert multiplier(c, r, True, False) == pytest.approx(math.log(math.comb(c - 1, r - 1)))
    assert multiplier(c, r, True, True) == pytest.approx(math.log(floating))
