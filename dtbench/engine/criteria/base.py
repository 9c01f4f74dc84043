"""What a criterion defines, and how kernels call it.

A gain is the fall in impurity times weight, over the cases whose value is known. The arguments are tallies (see
engine/tally.py): `known` sums those cases, `left` the ones before a cut or a bin, and `inside` the bin's own.
"""

import math
from collections import namedtuple
from typing import Any, ClassVar, NamedTuple

import numpy as np

from dtbench.engine.search.sorting import case_in, rank_in
from dtbench.engine.tally import SUMS, WEIGHT, clear
from dtbench.runtime.jit import inline, method

NO_SPLIT = -1.0  # the gain of a column that has no allowed split
NO_CUT = -1


class SortedColumn(NamedTuple):
    """One column at one node. A cut may follow the entries first_cut, first_cut + 1, ... up to the last but one."""

    entries: np.ndarray  # int64, as in a sorted list
    first_cut: int
    weight: np.ndarray  # float64 per case
    slot: np.ndarray  # uint32 per case: where its class counts in a tally
    amount: np.ndarray  # float64 per case: what it adds to a tally's first sum
    n_classes: int  # 0 in regression
    known: np.ndarray
    margin: float  # by how much a later cut must be better
    scratch: np.ndarray  # float64 (2, widest tally)


class Cut(NamedTuple):
    """The outcome of a scan."""

    gain: float
    after: int  # the entry before the cut, or NO_CUT
    left: float  # the weight up to it


class Criterion(namedtuple("Criterion", ())):
    """Subclass this and define `gain`. The other methods are optional, and only add speed or multiway splits.

    The methods are compiled by Numba, so they may loop and do arithmetic, but not allocate. A criterion is an empty
    named tuple because that gives it a type of its own, for which each kernel is compiled and cached.
    """

    for_classes: ClassVar[bool] = True  # otherwise it judges numeric targets, by the WEIGHT and SUMS of its tallies
    uses_logs: ClassVar[bool] = False  # whether `logs` should be a table for entropy.xlogx, rather than empty

    def __init_subclass__(cls) -> None:
        if cls.__bases__ != (Criterion,):
            raise TypeError("a criterion extends Criterion alone: another's bound and scan would not fit its gain")
        if cls.gain is Criterion.gain:
            raise TypeError(f"{cls.__name__} must define gain")
        if any(each.__name__ == cls.__name__ for each in Criterion.__subclasses__() if each is not cls):
            raise TypeError(f"there is already a criterion named {cls.__name__}, and Numba tells them apart by name")

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def defines(self, name: str) -> bool:
        """Whether it has its own version of an optional method."""
        return name in vars(type(self))

    def gain(self, left: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray) -> float:
        """The gain, not below 0, from parting the known cases into `left` and the rest. Both sides have weight."""
        raise NotImplementedError

    def prepare(self, known: np.ndarray, logs: np.ndarray) -> float:
        """A figure that all cuts of a column share. It is passed to `gain` and `may_reach` as `prepared`."""
        return 0.0

    def impurity(self, tally: np.ndarray, logs: np.ndarray) -> float:
        """The impurity times the weight, so that no split gains more. Splits with many branches need it."""
        return math.inf

    def may_reach(
        self, floor: float, left: np.ndarray, inside: np.ndarray, known: np.ndarray, prepared: float, logs: np.ndarray
    ) -> bool:
        """The bound: False only if no cut inside the bin, or at its edges, can gain as much as `floor`."""
        return True

    def scan(self, column: SortedColumn, logs: np.ndarray, to_beat: float) -> Cut:
        """The best cut that gains more than to_beat. A criterion's own scan must find the same one as this."""
        left = column.scratch[0, : len(column.known)]
        clear(left)
        prepared = prepare(self, column.known, logs)
        best = Cut(NO_SPLIT, NO_CUT, 0.0)
        for index in range(len(column.entries) - 1):
            case = case_in(column.entries[index])
            left[WEIGHT] += column.weight[case]
            if column.n_classes:
                left[column.slot[case]] += column.weight[case]
            else:
                left[SUMS] += column.amount[case]
            if is_cut(column, index):
                gain = split_gain(self, left, column.known, prepared, logs)
                if gain > to_beat:
                    best = Cut(gain, index, left[WEIGHT])
                    to_beat = gain + column.margin
        return best


# In a kernel, split_gain(criterion, ...) stands for criterion.gain(...), and so on.
split_gain: Any = method("gain")
prepare: Any = method("prepare")
impurity: Any = method("impurity")
may_reach: Any = method("may_reach")
scan: Any = method("scan")


@inline
def is_cut(column: SortedColumn, index: int) -> bool:
    """Whether a cut may follow this entry: it is far enough along, and the next entry has another value."""
    return index >= column.first_cut and rank_in(column.entries[index]) != rank_in(column.entries[index + 1])
