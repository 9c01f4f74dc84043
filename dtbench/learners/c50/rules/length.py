"""Description lengths, in bits."""

import math

from dtbench.runtime.jit import inline

THEORY_SHARE = 0.23  # rules are redundant, so only this share of their bits is charged


@inline
def lg_factorial(count: int) -> float:
    """lg(count!): the bits that a list saves because its order does not matter."""
    return math.lgamma(count + 1.0) / math.log(2)


@inline
def two_class_bits(part: float, whole: float) -> float:
    """The bits that say which cases form the part."""
    if part <= 0 or part >= whole:
        return 0.0
    return part * math.log2(whole / part) + (whole - part) * math.log2(whole / (whole - part))
