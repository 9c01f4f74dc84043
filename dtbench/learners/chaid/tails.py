"""Upper tails of the chi-squared and F distributions, as natural logarithms so that they never underflow.

The series and continued fractions are those of the incomplete gamma and beta functions.
"""

import math

from dtbench.runtime.jit import inline, subroutine

_PRECISION = 1e-15
_TINY = 1e-300  # stands in for a zero that would be divided by
_MOST_TERMS = 100_000
_AS_GOOD_AS_INFINITE = 1e9  # degrees of freedom; past this, differences of lgamma lose more than the limit does


@subroutine
def log_chi_squared_tail(statistic: float, freedom: float) -> float:
    """ln P(X >= statistic), where X is chi-squared with these degrees of freedom."""
    if statistic <= 0:
        return 0.0
    if statistic == math.inf:
        return -math.inf
    a = freedom / 2
    x = statistic / 2
    log_factor = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:  # the series for the lower tail converges quickly here, and the continued fraction elsewhere
        term = 1 / a
        total = term
        while term > total * _PRECISION:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(log_factor))
    fraction = x + 1 - a
    upper = fraction
    lower = 0.0
    for step in range(1, _MOST_TERMS):
        upper, lower = _lentz_step(step * (a - step), x + 1 - a + 2 * step, upper, lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            break
    return log_factor - math.log(fraction)


@subroutine
def log_f_tail(statistic: float, between: float, within: float) -> float:
    """ln P(F >= statistic), with `between` degrees of freedom in the numerator and `within` in the denominator."""
    if statistic <= 0 or statistic == math.inf or within > _AS_GOOD_AS_INFINITE:
        return log_chi_squared_tail(statistic * between, between)
    a = within / 2
    b = between / 2
    odds = statistic * between / within
    log_factor = b * math.log(odds) - (a + b) * math.log1p(odds) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    if odds > (b + 1) / (a + 1):
        return log_factor - math.log(a * _beta_fraction(a, b, 1 / (1 + odds)))
    return math.log1p(-math.exp(log_factor) / (b * _beta_fraction(b, a, odds / (1 + odds))))


@inline
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction that divides x^a (1 - x)^b / (a B(a, b)) to give the incomplete beta function.

    It converges quickly where x < (a + 1) / (a + b + 2).
    """
    fraction = 1.0
    upper = 1.0
    lower = 0.0
    for step in range(1, _MOST_TERMS):
        half = step // 2
        numerator = -(a + half) * (a + b + half) if step & 1 else half * (b - half)
        upper, lower = _lentz_step(numerator * x / ((a + step - 1) * (a + step)), 1.0, upper, lower)
        fraction *= upper * lower
        if step & 1 and abs(upper * lower - 1) < _PRECISION:
            break
    return fraction


@inline
def _lentz_step(numerator: float, denominator: float, upper: float, lower: float) -> tuple[float, float]:
    """One more term of a continued fraction, by Lentz's method. Returns the new `upper` and `lower`.

    They are the ratio of successive numerators and the inverse ratio of successive denominators, so the fraction's
    value changes by their product.
    """
    upper = denominator + numerator / upper
    lower = denominator + numerator * lower
    if upper == 0:
        upper = _TINY
    if lower == 0:
        lower = _TINY
    return upper, 1 / lower
