"""The open nodes of one level, with the rows that reach them."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.intrinsics import window
from dtbench.jit import inline
from dtbench.tree.tree import SQUARED_ERROR, offsets, spans


class Cases(NamedTuple):
    """Rows with their weights. A row with a missing value may be a case of several nodes, with a part of its weight."""

    row: np.ndarray  # uint32
    target: np.ndarray  # float64: the class's index, or the number to predict
    weight: np.ndarray  # float64, positive; from exact_weights

    def take(self, chosen: np.ndarray | slice) -> "Cases":
        return Cases(self.row[chosen], self.target[chosen], self.weight[chosen])


class Frontier(NamedTuple):
    """Node i holds the cases start[i]:start[i + 1]."""

    start: np.ndarray  # int64, one longer
    cases: Cases
    weight: np.ndarray  # float64
    stats: np.ndarray  # float64, as in Tree
    depth: np.ndarray  # int32; greater than the true depth where Limits.risk_per_level leaves fewer levels
    node: np.ndarray  # int64: the grower's name for it

    @property
    def n_nodes(self) -> int:
        return len(self.node)

    @property
    def sizes(self) -> np.ndarray:
        return self.start[1:] - self.start[:-1]

    def take(self, nodes: np.ndarray) -> "Frontier":
        sizes = self.sizes[nodes]
        cases = self.cases.take(spans(self.start[nodes], sizes))
        return Frontier(offsets(sizes), cases, *(each[nodes] for each in self[2:]))

    def between(self, first: int, stop: int) -> "Frontier":
        """A run of nodes, sharing this frontier's memory."""
        start = self.start[first : stop + 1]
        cases = self.cases.take(slice(start[0], start[-1]))
        return Frontier(start - start[0], cases, *(each[first:stop] for each in self[2:]))


def join_frontiers(parts: list[Frontier]) -> Frontier:
    """One frontier of all their nodes, in memory of its own."""
    cases = Cases(*map(np.concatenate, zip(*(part.cases for part in parts), strict=True)))
    per_node = map(np.concatenate, zip(*(part[2:] for part in parts), strict=True))
    return Frontier(offsets(np.concatenate([part.sizes for part in parts])), cases, *per_node)


class Moves(NamedTuple):
    """How one frontier's cases became the next one's, so that a search can carry its state over."""

    start: np.ndarray  # int64: the former frontier's
    cases: Cases  # the former frontier's; none if every child has a successor
    branch: np.ndarray  # int32 per former case: a branch, STAY or SHARE
    position: np.ndarray  # uint32 per former case: its place in its child; if shared, among its node's shared cases
    first_child: np.ndarray  # int64 per former node, one longer
    n_unrouted: np.ndarray  # int64 per former node: the cases that stayed or were shared
    n_routed: np.ndarray  # int64 per child: its own cases, which come before the shared ones
    successor: np.ndarray  # int64 per child: its index in the new frontier, or -1


_NO_CASES = Cases(np.empty(0, np.uint32), np.empty(0), np.empty(0))
NO_MOVES = Moves(np.zeros(1, np.int64), _NO_CASES, np.empty(0, np.int32), _NO_CASES.row, *np.zeros((4, 1), np.int64))


def weight_quantum(total: float) -> float:
    """Weights that are multiples of this add up exactly, so neither row order nor subtraction changes a sum."""
    return math.ldexp(1.0, math.frexp(total)[1] - 52)


def exact_weights(weights: np.ndarray) -> np.ndarray:
    """Positive weights, rounded to the last bit of their total."""
    quantum = weight_quantum(2 * weights.sum())  # still exact should the rounding push the total past a power of two
    return np.maximum(np.rint(weights / quantum), 1.0) * quantum


@inline
def quantise(weight: float, quantum: float) -> float:
    return max(np.rint(weight / quantum), 1.0) * quantum


@inline
def cases_between(cases: Cases, start: int, stop: int) -> Cases:
    size = stop - start
    return Cases(window(cases.row, start, size), window(cases.target, start, size), window(cases.weight, start, size))


@inline
def cases_of(frontier: Frontier, node: int) -> Cases:
    return cases_between(frontier.cases, frontier.start[node], frontier.start[node + 1])


@inline
def gain_scale(weight: float, stats: np.ndarray, n_classes: int) -> float:
    """The size against which two gains at a node are near or far."""
    return weight if n_classes else stats[SQUARED_ERROR]


@inline
def number_classes(stats: np.ndarray, slot_of: np.ndarray) -> int:
    """Give the classes present at a node the slots 0, 1, ...: deep nodes hold few of many. Returns how many."""
    n_present = 0
    for label in range(len(stats)):
        slot_of[label] = n_present
        n_present += stats[label] > 0
    return n_present
