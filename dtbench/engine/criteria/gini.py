"""The Gini index, which is the squared error of the class indicators."""

import math

import numpy as np

from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, Criterion, Cut, SortedColumn, is_cut
from dtbench.engine.criteria.squared_error import scan_one_sum, squares_between
from dtbench.engine.search.sorting import case_in
from dtbench.engine.tally import SUMS, USUAL_WIDTH, WEIGHT, clear
from dtbench.runtime.jit import inline


class Gini(Criterion):
    """The fall in the Gini index times the weight."""

    def gain(self, left: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray) -> float:
        """The squares between the two sides, over all classes."""
        return squares_between(left, known, len(known))

    def impurity(self, tally: np.ndarray, logs: np.ndarray) -> float:
        """The weight times one less the squared class shares."""
        return tally[WEIGHT] - _class_squares(tally) / tally[WEIGHT]

    def may_reach(
        self, floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray
    ) -> bool:
        """docs/architecture.md derives these bounds."""
        if len(known) == USUAL_WIDTH:
            return _corner_reaches(floor, left, inside, known)
        return _tangent_bound(left, inside, known) >= floor and _gain_if_bin_were_pure(left, inside, known) >= floor

    def scan(self, column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
        """With two classes both indicators have the same squares, so one sum is enough."""
        if len(column.known) == USUAL_WIDTH:
            return scan_one_sum(column, column.known[WEIGHT] / 2, to_beat)
        return _scan_many_classes(column, to_beat)


@inline
def _class_squares(tally: np.ndarray) -> float:
    """The sum of the squared class weights."""
    squares = 0.0
    for slot in range(SUMS, len(tally)):
        squares += tally[slot] * tally[slot]
    return squares


@inline
def _corner_reaches(floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray) -> bool:
    """With two classes the gain is convex over the box of class weights that the bin spans: a corner is highest."""
    total = known[WEIGHT]
    bar = floor * (total / 2)
    for corner in range(4):
        first = left[SUMS] + inside[SUMS] * (corner & 1)
        second = left[SUMS + 1] + inside[SUMS + 1] * (corner >> 1)
        excess = first * known[SUMS + 1] - second * known[SUMS]
        sides = (first + second) * (total - first - second)
        if excess * excess >= bar * sides and sides > 0:
            return True
    return floor <= 0


@inline
def _gain_if_bin_were_pure(left: np.ndarray, inside: np.ndarray, known: np.ndarray) -> float:
    """The gain if each of the bin's rows had a leaf to itself. Loose, but it holds at the two end bins."""
    right_squares = 0.0
    for slot in range(SUMS, len(known)):
        right_squares += (known[slot] - left[slot] - inside[slot]) ** 2
    after = known[WEIGHT] - left[WEIGHT] - inside[WEIGHT]
    gain = inside[WEIGHT] - _class_squares(known) / known[WEIGHT]
    if left[WEIGHT]:
        gain += _class_squares(left) / left[WEIGHT]
    if after:
        gain += right_squares / after
    return gain


@inline
def _tangent_bound(left: np.ndarray, inside: np.ndarray, known: np.ndarray) -> float:
    """The gain at the bin's lower edge, plus the most that the tangent there and its remainder can add."""
    before = left[WEIGHT]
    within = inside[WEIGHT]
    rest = known[WEIGHT] - before
    if before == 0 or rest == within:
        return math.inf
    per_before = 1 / before
    per_rest = 1 / rest
    tilt = 0.0
    distance = 0.0
    for slot in range(SUMS, len(known)):
        left_share = left[slot] * per_before
        right_share = (known[slot] - left[slot]) * per_rest
        tilt += right_share * right_share - left_share * left_share
        distance += (left_share - right_share) ** 2
    rise = 0.0
    left_remainder = 0.0
    right_remainder = 0.0
    for slot in range(SUMS, len(known)):
        left_share = left[slot] * per_before
        right_share = (known[slot] - left[slot]) * per_rest
        rise += inside[slot] * max(0.0, 2 * (left_share - right_share) + tilt)
        left_remainder += max(inside[slot], within * left_share) ** 2
        right_remainder += max(inside[slot], within * right_share) ** 2
    at_edge = distance * before * rest / known[WEIGHT]
    return at_edge + rise + left_remainder * per_before + right_remainder / (rest - within)


@inline
def _scan_many_classes(column: SortedColumn, to_beat: float) -> Cut:
    """Running sums give each cut's gain in constant time. They gather rounding, so a winner is scored afresh."""
    known = column.known
    tally = column.scratch[0, : len(known)]
    clear(tally)
    total = known[WEIGHT]
    known_squares = _class_squares(known)
    best = Cut(NO_SPLIT, NO_CUT, 0.0)
    left = 0.0
    left_squares = 0.0
    overlap = 0.0  # the dot product of the left and the known class weights
    for index in range(len(column.entries) - 1):
        case = case_in(column.entries[index])
        weight = column.weight[case]
        slot = column.slot[case]
        left += weight
        left_squares += weight * (2 * tally[slot] + weight)
        overlap += weight * known[slot]
        tally[slot] += weight
        excess_squares = total * (total * left_squares - 2 * left * overlap) + left * left * known_squares
        if excess_squares > to_beat * total * left * (total - left) and is_cut(column, index):
            tally[WEIGHT] = left
            gain = squares_between(tally, known, len(known))
            if gain > to_beat:
                best = Cut(gain, index, left)
                to_beat = gain + column.margin
    return best
