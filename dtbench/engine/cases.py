"""Cases: the rows that reach a node, each with its target and its weight there."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline


class Cases(NamedTuple):
    """Rows with their weights. A row with a missing value may be a case of several nodes, with a part of its weight."""

    row: np.ndarray  # uint32
    target: np.ndarray  # float64: the class's index, or the number to predict
    weight: np.ndarray  # float64, positive; from exact_weights

    def take(self, chosen: np.ndarray | slice) -> "Cases":
        """The chosen cases; a slice shares their memory."""
        return Cases(self.row[chosen], self.target[chosen], self.weight[chosen])


def unfilled_cases(n_cases: int) -> Cases:
    """Room for this many cases."""
    return Cases(np.empty(n_cases, np.uint32), np.empty(n_cases), np.empty(n_cases))


def join_cases(parts: list[Cases]) -> Cases:
    """All their cases in turn, in memory of their own."""
    return Cases(*map(np.concatenate, zip(*parts, strict=True)))


def weight_quantum(total: float) -> float:
    """Weights that are multiples of this add up exactly, so neither row order nor subtraction changes a sum."""
    return math.ldexp(1.0, math.frexp(total)[1] - 52)


def exact_weights(weights: np.ndarray) -> np.ndarray:
    """Positive weights, rounded to the last bit of their total."""
    quantum = weight_quantum(2 * weights.sum())  # still exact should the rounding push the total past a power of two
    return np.maximum(np.rint(weights / quantum), 1.0) * quantum


@inline
def part_of(weight: float, share: float, quantum: float) -> float:
    """The weight times a share, as a positive multiple of the quantum."""
    return max(np.rint(weight * share / quantum), 1.0) * quantum


@inline
def branch_share(routed_to_branch: float, routed: float, n_branches: int) -> float:
    """A branch's share of the cases that lack the tested value: its share of the weight of those that have it."""
    return routed_to_branch / routed if routed > 0 else 1 / n_branches


@inline
def cases_between(cases: Cases, start: int, stop: int) -> Cases:
    """A view of the cases start:stop."""
    size = stop - start
    return Cases(window(cases.row, start, size), window(cases.target, start, size), window(cases.weight, start, size))


@inline
def put_case(destination: Cases, place: int, source: Cases, case: int, weight: float) -> None:
    """Copy one case to a place, with this weight."""
    index = np.uint64(place)  # unsigned, which spares the test for a negative index
    row = source.row[case]
    target = source.target[case]
    destination.row[index] = row
    destination.target[index] = target
    destination.weight[index] = weight
