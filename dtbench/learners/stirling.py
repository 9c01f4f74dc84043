"""lg S(n, k), where S counts the ways to divide n things into k groups. CHAID and C5.0 both charge for that choice."""

import math
from functools import cache

import numpy as np

from dtbench.runtime.jit import inline, kernel

_TABULATED = 256  # the most things in the table
_NEWTON_STEPS = 30


@inline
def _add_a_thing(n: int, bits: np.ndarray) -> None:
    """Turn lg S(n - 1, k) into lg S(n, k) for every k, in place, by the recurrence.

    The closed form is of no use here, as its alternating sum would cancel.
    """
    for k in range(min(n, len(bits) - 1), 0, -1):
        bits[k] = np.logaddexp2(bits[k - 1], bits[k] + math.log2(k))
    bits[0] = -math.inf


@inline
def exact_division_bits(n: int, k: int, space: np.ndarray) -> float:
    """lg S(n, k), exactly. It takes n times k steps, and space for k + 1 numbers."""
    bits = space[: k + 1]
    for groups in range(k + 1):
        bits[groups] = -math.inf if groups else 0.0
    for things in range(1, n + 1):
        _add_a_thing(things, bits)
    return bits[k]


@cache
def stirling_table() -> np.ndarray:
    """lg S(n, k) at [n, k], for division_bits. It is shared, and must not be changed."""
    table = np.full((_TABULATED + 1, _TABULATED + 1), -np.inf)
    table[0, 0] = 0.0
    _tabulate(table)
    return table


@kernel
def _tabulate(table: np.ndarray) -> None:
    """Fill in each row from the one before. The first must be set, and the others hold minus infinity."""
    for n in range(1, len(table)):
        for k in range(n):
            table[n, k] = table[n - 1, k]
        _add_a_thing(n, table[n])


@kernel
def division_bits(n: int, k: int, table: np.ndarray) -> float:
    """lg S(n, k) for 1 <= k <= n, given stirling_table().

    Past the table it is the saddle-point approximation, which is good to an eighth of a bit.
    """
    if n < len(table):
        return table[n, k]
    if k == n:
        return 0.0
    mean = n / k
    rate = mean
    for _ in range(_NEWTON_STEPS):  # Newton's method on rate = mean · (1 - e^-rate)
        rate -= (rate + mean * math.expm1(-rate)) / (1 - mean * math.exp(-rate))
    nats = math.lgamma(n + 1.0) - math.lgamma(k + 1.0) + k * (rate + math.log(-math.expm1(-rate))) - n * math.log(rate)
    return (nats - math.log(2 * math.pi * n * (1 + rate - mean)) / 2) / math.log(2)
