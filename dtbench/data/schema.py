"""What each column holds, and how its cells become the numbers that trees test."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from dtbench.data.spelling import Reading


class Kind(StrEnum):
    """What a column holds, which decides how its cells are encoded."""

    NUMBER = "number"
    DATE = "date"  # encoded as microseconds since 1970; zoned times as UTC
    BIG_INTEGER = "big integer"  # past 2**53, where floats merge neighbours: encoded by rank among `levels`
    CATEGORY = "category"  # encoded by position in `levels`; an unseen level as -1


@dataclass(frozen=True)
class Column:
    """One column, as training found it."""

    name: str
    kind: Kind = Kind.NUMBER
    levels: tuple[Any, ...] = ()  # plain str, bool, int or float
    declared: bool = False  # the levels came from a pandas Categorical, so they stay even where no row has them
    ordered: bool = False  # ... and that Categorical was ordered
    empty: bool = field(default=False, compare=False, repr=False)  # it had no value, so its kind is not known

    @property
    def is_categorical(self) -> bool:
        """Whether it is tested by level, and not against a threshold."""
        return self.kind is Kind.CATEGORY

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers, as opposed to dates or categories."""
        return self.kind in (Kind.NUMBER, Kind.BIG_INTEGER)

    def decode_threshold(self, threshold: float) -> float | int | np.datetime64:
        """The t, in the user's terms, for which `cell <= t` is `encoded cell <= threshold`."""
        if self.kind is Kind.DATE:
            return np.datetime64(math.floor(threshold), "us")
        if self.kind is Kind.BIG_INTEGER:
            return int(self.levels[math.floor(threshold)])
        return float(threshold)


@dataclass(frozen=True)
class Schema:
    """The columns of a table, without its target."""

    columns: tuple[Column, ...]
    named: bool  # the names are the user's and are matched at prediction; otherwise x0, x1, ... by position
    reading: Reading | None = field(default=None, compare=False, repr=False)  # of the file that the table came from

    @property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return [column.name for column in self.columns]

    @cached_property
    def all_numbers(self) -> bool:
        """Whether every column holds plain numbers, which are their own encoding."""
        return all(column.kind is Kind.NUMBER for column in self.columns)

    @cached_property
    def n_levels(self) -> np.ndarray:
        """Each categorical column's number of levels; -1 for the others."""
        return np.array([len(column.levels) if column.is_categorical else -1 for column in self.columns], np.int32)
