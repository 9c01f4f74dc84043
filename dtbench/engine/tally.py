"""A tally sums some cases in a short float64 array.

It holds their WEIGHT and, where a minimum counts them, their ROWS. From SUMS on it holds the weight of each class that
is present at the node. For a numeric target it holds instead the weighted sum of the target's distance from the node's
mean, and then that of the distance SQUARED.
"""

import numpy as np

from dtbench.runtime.jit import inline

WEIGHT = 0
ROWS = 1
SUMS = 2
SQUARED = 3
# The length with two classes, and in regression. Hot loops get a copy of their own for it, which the compiler unrolls.
USUAL_WIDTH = SUMS + 2

WEIGHT_SLACK = 1e-6  # shared-out weights that should reach a minimum may miss it by rounding


@inline
def clear(tally: np.ndarray) -> None:
    """Set every entry to 0."""
    for slot in range(len(tally)):
        tally[slot] = 0.0


@inline
def add(tally: np.ndarray, other: np.ndarray, sign: float) -> None:
    """Add another tally, at least as long, to this one; or subtract it, if the sign is -1."""
    for slot in range(len(tally)):
        tally[slot] += sign * other[slot]


@inline
def number_classes(stats: np.ndarray, slot_of: np.ndarray) -> int:
    """Fill slot_of with 0, 1, ... for the classes present at a node: deep nodes hold few of many. Returns how many."""
    n_present = 0
    for label in range(len(stats)):
        slot_of[label] = n_present
        n_present += stats[label] > 0
    return n_present
