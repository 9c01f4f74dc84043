"""Information gain, in bits times weight."""

import math
from bisect import bisect_right
from functools import cache

import numpy as np

from dtbench.engine.criteria.base import NO_CUT, NO_SPLIT, Criterion, Cut, SortedColumn, is_cut
from dtbench.engine.search.sorting import case_in
from dtbench.engine.tally import SUMS, USUAL_WIDTH, WEIGHT, clear
from dtbench.runtime.jit import inline, kernel

NO_LOGS = np.empty(0)

_LN2 = math.log(2)
_TABLE_SIZES = (1 << 12, 1 << 17, 1 << 21)


class Entropy(Criterion):
    """The fall in entropy times the weight."""

    uses_logs = True

    def gain(self, left: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray) -> float:
        """The known cases' information, less that of the two sides."""
        gain = prepared - _parted(left[WEIGHT], known[WEIGHT], logs)
        for slot in range(SUMS, len(known)):
            gain += _parted(left[slot], known[slot], logs)
        return gain

    def prepare(self, known: np.ndarray, logs: np.ndarray) -> float:
        """The known cases' information."""
        return information(known, logs)

    def impurity(self, tally: np.ndarray, logs: np.ndarray) -> float:
        """The tally's information."""
        return information(tally, logs)

    def may_reach(
        self, floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray
    ) -> bool:
        """docs/architecture.md derives these bounds."""
        if len(known) == USUAL_WIDTH:
            return _corner_reaches(floor, left, inside, known, prepared, logs)
        if _tangent_bound(left, inside, known, prepared, logs) < floor:
            return False
        return _gain_if_bin_were_pure(left, inside, known, prepared, logs) >= floor

    def scan(self, column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
        """Both scans avoid a pass over the classes at each cut."""
        if len(column.known) == USUAL_WIDTH:
            return _scan_two_classes(column, logs, to_beat)
        return _scan_many_classes(column, logs, to_beat)


def xlogx_table(largest_weight: float) -> np.ndarray:
    """w·lg w for whole weights, which most are. Tables come in a few sizes, so that they are made once."""
    return _table_of_size(_TABLE_SIZES[bisect_right(_TABLE_SIZES, largest_weight, hi=len(_TABLE_SIZES) - 1)])


@cache
def _table_of_size(size: int) -> np.ndarray:
    table = np.empty(size)
    _fill_table(table)
    return table


@kernel
def _fill_table(table: np.ndarray) -> None:
    """With the very arithmetic that xlogx uses past the table's end, so that its size changes no result."""
    for whole in range(len(table)):
        table[whole] = xlogx(float(whole), table[:0])


@inline
def xlogx(weight: float, logs: np.ndarray) -> float:
    """weight · lg(weight), from the table if that has it."""
    whole = np.int64(min(weight, 1e18))
    if whole == weight and 0 <= whole < len(logs):
        return logs[np.uint64(whole)]
    return weight * math.log2(weight) if weight > 0 else 0.0


@inline
def information(tally: np.ndarray, logs: np.ndarray) -> float:
    """A tally's entropy times its weight."""
    bits = xlogx(tally[WEIGHT], logs)
    for slot in range(SUMS, len(tally)):
        bits -= xlogx(tally[slot], logs)
    return bits


@inline
def split_information(left: float, known: float, total: float, logs: np.ndarray) -> float:
    """The information in the weights of a cut's two sides and of the cases that lack its value."""
    return xlogx(total, logs) - xlogx(total - known, logs) - _parted(left, known, logs)


@inline
def _parted(part: float, whole: float, logs: np.ndarray) -> float:
    """The terms that a weight contributes once a cut has divided it in two."""
    return xlogx(part, logs) + xlogx(whole - part, logs)


@inline
def _two_class_gain(first: float, second: float, known: np.ndarray, known_bits: float, logs: np.ndarray) -> float:
    """Entropy.gain for a left side whose two class weights are in registers rather than in a tally."""
    gain = known_bits - _parted(first + second, known[WEIGHT], logs)
    return gain + _parted(first, known[SUMS], logs) + _parted(second, known[SUMS + 1], logs)


@inline
def _chi_squared_divisor(known: np.ndarray) -> float:
    """With two classes, the gain is at most excess² / (left weight · right weight · this), which needs no logarithm."""
    return known[SUMS] * known[SUMS + 1] * _LN2 / known[WEIGHT]


@inline
def _corner_reaches(
    floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray, known_bits: float, logs: np.ndarray
) -> bool:
    """With two classes the gain is convex over the box of class weights that the bin spans: a corner is highest."""
    bar = floor * _chi_squared_divisor(known)
    for corner in range(4):
        first = left[SUMS] + inside[SUMS] * (corner & 1)
        second = left[SUMS + 1] + inside[SUMS + 1] * (corner >> 1)
        excess = first * known[SUMS + 1] - second * known[SUMS]
        sides = (first + second) * (known[WEIGHT] - first - second)
        passes_chi_squared = excess * excess >= bar * sides and sides > 0
        if passes_chi_squared and _two_class_gain(first, second, known, known_bits, logs) >= floor:
            return True
    return floor <= 0


@inline
def _gain_if_bin_were_pure(
    left: np.ndarray, inside: np.ndarray, known: np.ndarray, known_bits: float, logs: np.ndarray
) -> float:
    """The gain if each of the bin's rows had a leaf to itself. Loose, but it holds at the two end bins."""
    gain = known_bits - _parted(left[WEIGHT], known[WEIGHT] - inside[WEIGHT], logs)
    for slot in range(SUMS, len(known)):
        gain += _parted(left[slot], known[slot] - inside[slot], logs)
    return gain


@inline
def _tangent_bound(
    left: np.ndarray, inside: np.ndarray, known: np.ndarray, known_bits: float, logs: np.ndarray
) -> float:
    """The gain at the bin's lower edge, plus the most that the tangent there and its remainder can add.

    The remainder is a Kullback-Leibler divergence, which is at most its chi-squared.
    """
    before = left[WEIGHT]
    within = inside[WEIGHT]
    rest = known[WEIGHT] - before
    if before == 0 or rest == within:
        return math.inf
    per_before = 1 / before
    per_rest = 1 / rest
    bound = known_bits - _parted(before, known[WEIGHT], logs)
    tilt = math.log2(rest * per_before)
    left_remainder = 0.0
    right_remainder = 0.0
    for slot in range(SUMS, len(known)):
        on_left = left[slot]
        on_right = known[slot] - on_left
        moving = inside[slot]
        left_bits = xlogx(on_left, logs)
        right_bits = xlogx(on_right, logs)
        bound += left_bits + right_bits
        if on_left > 0:
            left_remainder += max(moving, within * on_left * per_before) ** 2 / on_left
        elif moving > 0:
            return math.inf  # a class new to the left side has no tangent
        if on_right > 0:
            right_remainder += max(moving, within * on_right * per_rest) ** 2 / on_right
            if on_left > 0:
                bound += moving * max(0.0, left_bits / on_left - right_bits / on_right + tilt)
    return bound + (left_remainder + right_remainder * rest / (rest - within)) / _LN2


@inline
def _scan_two_classes(column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
    """Two bounds by chi-squared spare the logarithms at most cuts."""
    known = column.known
    total = known[WEIGHT]
    total_first = known[SUMS]
    class_product = total_first * known[SUMS + 1]
    divisor = _chi_squared_divisor(known)
    known_bits = information(known, logs)
    best = Cut(NO_SPLIT, NO_CUT, 0.0)
    left = 0.0
    first = 0.0
    bar = to_beat * divisor
    for index in range(len(column.entries) - 1):
        case = case_in(column.entries[index])
        left += column.weight[case]
        first += column.amount[case]
        excess = first * total - left * total_first
        sides = left * (total - left)
        if excess * excess > bar * sides and is_cut(column, index):
            # While the class shares move little the gain is near half of chi-squared, which is a closer bound.
            room = class_product * min(left, total - left)
            if excess * excess * room < 2 * bar * sides * max(room - abs(excess) * total, 0.0):
                continue
            gain = _two_class_gain(first, left - first, known, known_bits, logs)
            if gain > to_beat:
                best = Cut(gain, index, left)
                to_beat = gain + column.margin
                bar = to_beat * divisor
    return best


@inline
def _scan_many_classes(column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
    """A case changes only its own class's terms, so a running sum of all the terms is kept."""
    known = column.known
    tally = column.scratch[0, : len(known)]
    terms = column.scratch[1]
    clear(tally)
    for slot in range(SUMS, len(known)):
        terms[slot] = xlogx(known[slot], logs)
    best = Cut(NO_SPLIT, NO_CUT, 0.0)
    left = 0.0
    total = known[WEIGHT]
    bits = xlogx(total, logs)
    for index in range(len(column.entries) - 1):
        case = case_in(column.entries[index])
        weight = column.weight[case]
        slot = column.slot[case]
        left += weight
        tally[slot] += weight
        term = _parted(tally[slot], known[slot], logs)
        bits += term - terms[slot]
        terms[slot] = term
        if is_cut(column, index):
            gain = bits - _parted(left, total, logs)
            if gain > to_beat:
                best = Cut(gain, index, left)
                to_beat = gain + column.margin
    return best
