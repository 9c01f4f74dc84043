"""A stable radix sort of float64 values into ranked entries.

The values become integer keys of the same order. A run of entries is sorted roughly, by its keys' leading bits, and
any stretch that this leaves out of order becomes a run of its own. Indices are cast to unsigned in the inner loops,
which spares Numba's test for a negative index.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from dtbench.runtime.intrinsics import choose
from dtbench.runtime.jit import inline, subroutine

# An entry of a sorted list is an int64: a rank that only equal values share, then 32 bits of case index.
MISSING_RANK = 2**31 - 1
RANK_BITS = -(2**32)  # masks an entry's rank
RANK_SHIFT = 32
_CASE_BITS = 2**32 - 1

_SHORT = 16  # runs up to this long are sorted by insertion
_WIDEST_DIGIT = 11  # bits sorted in one pass
_MOST_PASSES = 3
_MOST_ROUGH_BITS = 30  # they must fit in the place of a rank
_KEY_BITS = 64
_SPARE_BITS = 7  # beyond those that could number a run's entries
_MAGNITUDE = 2**63 - 1  # masks all of a float's bits but its sign
_INFINITY = 0x7FF << 52  # as a float's bits; only NaN has a greater magnitude
_SCALES_KEPT = 30 << 52  # at first, values this many powers of two under the largest count as zero


class SortSpace(NamedTuple):
    """Scratch space for sort_values."""

    values: np.ndarray  # float64: the caller puts the values here
    keys: np.ndarray  # int64: the same memory, overwritten with integers of the same order
    spare: np.ndarray  # int64
    runs: np.ndarray  # int32: a stack of the stretches still unsorted
    counts: np.ndarray  # uint32 (passes, digits)


def sort_space(size: int) -> SortSpace:
    """Space to sort up to `size` values."""
    values = np.empty(size)
    return SortSpace(
        values=values,
        keys=values.view(np.int64),
        spare=np.empty(size, np.int64),
        runs=np.empty(size + 2, np.int32),
        counts=np.empty((_MOST_PASSES, 1 << _WIDEST_DIGIT), np.uint32),
    )


@inline
def case_in(entry: int) -> Any:
    """An entry's case. It is unsigned, so that indexing with it needs no test for a negative index."""
    return np.uint32(entry & _CASE_BITS)


@inline
def rank_in(entry: int) -> int:
    """An entry's rank, which is MISSING_RANK for a missing value."""
    return entry >> RANK_SHIFT


@inline
def count_known(entries: np.ndarray) -> int:
    """How many of a sorted list's entries come before the missing values."""
    n_known = len(entries)
    while n_known and rank_in(entries[n_known - 1]) == MISSING_RANK:
        n_known -= 1
    return n_known


@subroutine
def sort_values(space: SortSpace, entries: np.ndarray) -> None:
    """Fill entries with the order of the first len(entries) of space.values, missing ones last.

    The values are overwritten.
    """
    keys = space.keys
    n_missing = 0
    for case in range(len(entries)):
        magnitude = keys[case] & _MAGNITUDE
        sign = keys[case] >> (_KEY_BITS - 1)  # -1 or 0
        keys[case] = (magnitude ^ sign) - sign  # negated without a branch; both zeros get one key
        entries[case] = case
        n_missing += magnitude > _INFINITY
    if n_missing:
        _put_missing_last(keys, space.spare, entries)

    runs = space.runs
    runs[0] = 0
    runs[1] = len(entries) - n_missing
    height = 2
    scales_kept = _SCALES_KEPT
    while height:
        height -= 2
        start = runs[height]
        run = entries[start : runs[height + 1]]
        if len(run) <= _SHORT:
            _insertion_sort(keys, run)
        else:
            _sort_roughly(space, run, scales_kept)
        height = _rank(keys, run, start, runs, height)
        scales_kept = _INFINITY  # later runs keep every scale, so that tiny values are told apart too


@inline
def _put_missing_last(keys: np.ndarray, spare: np.ndarray, entries: np.ndarray) -> None:
    """Fill entries with the cases whose keys are known, and then the others under MISSING_RANK."""
    n_known = 0
    for case in range(len(entries)):  # each case is written to both lists and counted in one, to avoid a branch
        entries[np.uint64(n_known)] = case
        spare[np.uint64(case - n_known)] = case
        n_known += abs(keys[case]) <= _INFINITY
    for index in range(len(entries) - n_known):
        entries[n_known + index] = MISSING_RANK << RANK_SHIFT | spare[index]


@inline
def _insertion_sort(keys: np.ndarray, run: np.ndarray) -> None:
    """Sort a short run of entries by their cases' keys, in place."""
    for index in range(1, len(run)):
        entry = run[index]
        place = index
        while place and keys[case_in(run[np.uint64(place - 1)])] > keys[case_in(entry)]:
            run[np.uint64(place)] = run[np.uint64(place - 1)]
            place -= 1
        run[np.uint64(place)] = entry


@inline
def _rank(keys: np.ndarray, run: np.ndarray, start: int, runs: np.ndarray, height: int) -> int:
    """Rank a roughly sorted run that begins at `start`, and push the stretches of it that are still out of order.

    `runs` is the stack of starts and stops, and its new height is returned. `choose` avoids branches on equal values,
    which the processor could not predict.
    """
    index = 0
    rank = 0
    previous_key = -_MAGNITUDE
    rough = -1  # the leading bits that the entries of the current stretch share
    stretch_start = 0
    while index < len(run):
        entry = run[np.uint64(index)]
        key = keys[case_in(entry)]
        stretch_start = choose(rank_in(entry) != rough, index, stretch_start)
        rough = rank_in(entry)
        if key < previous_key:
            while index < len(run) and rank_in(run[index]) == rough:
                index += 1
            runs[height] = start + stretch_start
            runs[height + 1] = start + index
            height += 2
        else:
            rank = choose(key != previous_key, start + index, rank)
            previous_key = key
            run[np.uint64(index)] = rank << RANK_SHIFT | case_in(entry)
            index += 1
    return height


@inline
def _squeezed(key: int, negligible: int) -> int:
    """The key, moved towards zero by `negligible` but not past it.

    Most floats lie next to zero, but few data do: closing that gap leaves more bits to tell the data apart.
    """
    return key - max(min(key, negligible), -negligible)


@inline
def _sort_roughly(space: SortSpace, run: np.ndarray, scales_kept: int) -> None:
    """Sort by enough leading bits to leave few entries alike. Those bits take the place of each entry's rank."""
    keys = space.keys
    least = greatest = keys[case_in(run[0])]
    for index in range(len(run)):
        key = keys[case_in(run[index])]
        least = min(least, key)
        greatest = max(greatest, key)
    negligible = max(max(greatest, -least) - scales_kept, 0)
    least = _squeezed(least, negligible)
    greatest = _squeezed(greatest, negligible)
    rough_bits = min(_KEY_BITS - leading_zeros(len(run)) + _SPARE_BITS, _MOST_ROUGH_BITS)
    n_passes = 2 if rough_bits <= 2 * _WIDEST_DIGIT else _MOST_PASSES
    digit_bits = rough_bits // n_passes
    range_bits = _KEY_BITS - leading_zeros(greatest - least)
    shift = max(range_bits - n_passes * digit_bits, 0)
    mask = (1 << digit_bits) - 1

    low = space.counts[0]
    middle = space.counts[1]
    high = space.counts[2]
    for digit in range(mask + 1):
        low[digit] = middle[digit] = high[digit] = 0
    source = run
    target = space.spare[: len(run)]
    if n_passes & 1:  # the two swap after each pass, and the last must fill the run
        source, target = target, source
    for index in range(len(run)):
        case = case_in(run[index])
        rough = np.int64(np.uint64(_squeezed(keys[case], negligible) - least) >> np.uint64(shift))
        source[index] = rough << RANK_SHIFT | case
        low[np.uint64(rough & mask)] += 1
        middle[np.uint64(rough >> digit_bits & mask)] += 1
        if n_passes == _MOST_PASSES:
            high[np.uint64(rough >> 2 * digit_bits)] += 1
    for done in range(n_passes):
        _sort_by_digit(source, RANK_SHIFT + done * digit_bits, space.counts[done, : mask + 1], target)
        source, target = target, source


@inline
def _sort_by_digit(source: np.ndarray, shift: int, counts: np.ndarray, target: np.ndarray) -> None:
    """One stable pass from source to target. `counts` comes with each digit's count, and is overwritten."""
    mask = len(counts) - 1
    total = 0
    for digit in range(len(counts)):
        count = counts[digit]
        counts[digit] = total
        total += count
    for index in range(len(source)):
        entry = source[index]
        bucket = np.uint64(entry >> shift & mask)
        place = counts[bucket]
        target[place] = entry
        counts[bucket] = place + 1
