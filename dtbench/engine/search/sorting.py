"""A stable radix sort of float64 values into ranked entries."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from dtbench.runtime.intrinsics import choose
from dtbench.runtime.jit import inline, subroutine

# An entry of a sorted list is an int64: a rank that only equal values share, then 32 bits of case index.
MISSING_RANK = 2**31 - 1
RANK_BITS = -(2**32)

_SHORT = 16  # runs up to this long are sorted by insertion
_WIDEST_DIGIT = 11
_SPARE_BITS = 7  # beyond those that could number a run's entries
_MAGNITUDE, _INFINITY = 2**63 - 1, 0x7FF << 52  # as a float's bits
_SCALES_KEPT = 30 << 52  # at first, values this many powers of two under the largest count as zero


class SortSpace(NamedTuple):
    values: np.ndarray  # float64: the caller puts the values here
    keys: np.ndarray  # int64: the same memory, overwritten with integers of the same order
    spare: np.ndarray  # int64
    runs: np.ndarray  # int32: a stack of the stretches still unsorted
    counts: np.ndarray  # uint32 (passes, digits)


def sort_space(size: int) -> SortSpace:
    values, counts = np.empty(size), np.empty((3, 1 << _WIDEST_DIGIT), np.uint32)
    return SortSpace(values, values.view(np.int64), np.empty(size, np.int64), np.empty(size + 2, np.int32), counts)


@inline
def case_in(entry: int) -> Any:
    """Unsigned, so that indexing with it needs no test for a negative index."""
    return np.uint32(entry & 0xFFFFFFFF)


@inline
def rank_in(entry: int) -> int:
    return entry >> 32


@inline
def count_known(entries: np.ndarray) -> int:
    n_known = len(entries)
    while n_known and rank_in(entries[n_known - 1]) == MISSING_RANK:
        n_known -= 1
    return n_known


@subroutine
def sort_values(space: SortSpace, entries: np.ndarray) -> None:
    """Fill entries with the order of the first len(entries) values, missing ones last."""
    keys, runs = space.keys, space.runs
    n_known, n_missing = 0, 0
    for case in range(len(entries)):
        magnitude, sign = keys[case] & _MAGNITUDE, keys[case] >> 63
        keys[case], entries[case] = (magnitude ^ sign) - sign, case
        n_missing += magnitude > _INFINITY
    for case in range(len(entries) if n_missing else 0):
        entries[np.uint64(n_known)], space.spare[np.uint64(case - n_known)] = case, case
        n_known += abs(keys[case]) <= _INFINITY
    for index in range(n_missing):
        entries[n_known + index] = MISSING_RANK << 32 | space.spare[index]

    runs[0], runs[1], height = 0, len(entries) - n_missing, 2
    scales_kept = _SCALES_KEPT
    while height:
        height -= 2
        start = runs[height]
        run = entries[start : runs[height + 1]]
        if len(run) <= _SHORT:
            _insertion_sort(keys, run)
        else:
            _sort_roughly(space, run, scales_kept)
        height, scales_kept = _rank(keys, run, start, runs, height), _INFINITY


@inline
def _insertion_sort(keys: np.ndarray, run: np.ndarray) -> None:
    for index in range(1, len(run)):
        entry, place = run[index], index
        while place and keys[case_in(run[np.uint64(place - 1)])] > keys[case_in(entry)]:
            run[np.uint64(place)] = run[np.uint64(place - 1)]
            place -= 1
        run[np.uint64(place)] = entry


@inline
def _rank(keys: np.ndarray, run: np.ndarray, start: int, runs: np.ndarray, height: int) -> int:
    """Rank a roughly sorted run that begins at `start`, and push the stretches of it that are still out of order."""
    index, first, rank, previous, rough = 0, 0, 0, -_MAGNITUDE, -1
    while index < len(run):
        entry = run[np.uint64(index)]
        key, first, rough = keys[case_in(entry)], choose(rank_in(entry) != rough, index, first), rank_in(entry)
        if key < previous:
            while index < len(run) and rank_in(run[index]) == rough:
                index += 1
            runs[height], runs[height + 1] = start + first, start + index
            height += 2
        else:
            rank, previous = choose(key != previous, start + index, rank), key
            run[np.uint64(index)] = rank << 32 | case_in(entry)
            index += 1
    return height


@inline
def _squeezed(key: int, negligible: int) -> int:
    """Most floats lie next to zero, but few data do: closing that gap leaves more bits to tell the data apart."""
    return key - max(min(key, negligible), -negligible)


@inline
def _sort_roughly(space: SortSpace, run: np.ndarray, scales_kept: int) -> None:
    """Sort by enough leading bits to leave few entries alike. Those bits take the place of each entry's rank."""
    keys = space.keys
    least = greatest = keys[case_in(run[0])]
    for index in range(len(run)):
        least, greatest = min(least, keys[case_in(run[index])]), max(greatest, keys[case_in(run[index])])
    negligible = max(max(greatest, -least) - scales_kept, 0)
    least, greatest = _squeezed(least, negligible), _squeezed(greatest, negligible)
    wanted = min(64 - leading_zeros(len(run)) + _SPARE_BITS, 30)
    n_passes = 2 if wanted <= 2 * _WIDEST_DIGIT else 3
    digit_bits = wanted // n_passes
    shift, mask = max(64 - leading_zeros(greatest - least) - n_passes * digit_bits, 0), (1 << digit_bits) - 1

    low, middle, high = space.counts[0], space.counts[1], space.counts[2]
    for digit in range(mask + 1):
        low[digit] = middle[digit] = high[digit] = 0
    source, target = (space.spare[: len(run)], run) if n_passes & 1 else (run, space.spare[: len(run)])
    for index in range(len(run)):
        case = case_in(run[index])
        rough = np.int64(np.uint64(_squeezed(keys[case], negligible) - least) >> np.uint64(shift))
        source[index] = rough << 32 | case
        low[np.uint64(rough & mask)] += 1
        middle[np.uint64(rough >> digit_bits & mask)] += 1
        if n_passes == 3:
            high[np.uint64(rough >> 2 * digit_bits)] += 1
    for done in range(n_passes):
        _sort_by_digit(source, 32 + done * digit_bits, space.counts[done, : mask + 1], target)
        source, target = target, source


@inline
def _sort_by_digit(source: np.ndarray, shift: int, counts: np.ndarray, target: np.ndarray) -> None:
    mask, total = len(counts) - 1, 0
    for digit in range(len(counts)):
        counts[digit], total = total, total + counts[digit]
    for index in range(len(source)):
        entry = source[index]
        bucket = np.uint64(entry >> shift & mask)
        place = counts[bucket]
        target[place], counts[bucket] = entry, place + 1
