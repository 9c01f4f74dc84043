"""What reading a file settled about how its cells are written. A model keeps this, and reads new data the same way."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import pandas as pd

PERCENT = "%"
_ATTRIBUTE = "dtbench.reading"


@dataclass(frozen=True)
class Spelling:
    """How one column's numbers or dates are written."""

    decimal: str | None = None  # the decimal mark, where the cells or the user settled one
    unit: str = ""  # a currency sign, a unit such as mm, or PERCENT, under which cells are divided by 100
    largest: float | None = None  # of percentages, the greatest magnitude, which tells 0.837 from 83.7
    date_format: str | None = None  # for strptime; None for ISO 8601


@dataclass(frozen=True)
class Reading:
    """How a whole file was read."""

    missing: tuple[str, ...] = ()  # further spellings of a missing cell
    decimal: str | None = None  # the mark of the columns that have none of their own
    delimiter: str | None = None  # of delimited text
    target: str | None = None
    order: tuple[str, ...] = ()  # what each cell of a row is, where the rows have no header
    identifiers: tuple[str, ...] = ()  # the columns that were left out as such
    labels: Mapping[str, str] = field(default_factory=dict)  # classes written otherwise than they print, as TRUE is
    spellings: Mapping[str, Spelling] = field(default_factory=dict)  # only the columns that are not plain
    encoding: str | None = None  # as the user gave it

    def of(self, name: str) -> Spelling:
        """The spelling of one column."""
        return self.spellings.get(name) or Spelling(self.decimal)

    @cached_property
    def is_plain(self) -> bool:
        """Whether every cell meant what it would to pandas."""
        return not (self.missing or self.spellings or self.decimal == ",")

    @cached_property
    def missing_numbers(self) -> tuple[float, ...]:
        """The numbers that stand for a missing cell, however they are written."""
        return numbers_among(self.missing)

    def as_json(self) -> dict[str, Any]:
        """Plain values, from which `from_json` makes it again."""
        return asdict(self)

    @classmethod
    def from_json(cls, plain: Mapping[str, Any]) -> "Reading":
        """The reading that `as_json` described."""
        lists = {key: tuple(plain[key]) for key in ("missing", "order", "identifiers")}
        spellings = {name: Spelling(**each) for name, each in dict(plain["spellings"]).items()}
        return cls(**{**plain, **lists, "labels": dict(plain["labels"]), "spellings": spellings})


def numbers_among(markers: tuple[str, ...]) -> tuple[float, ...]:
    """The values of those texts that are plain numbers."""
    numbers = []
    for marker in markers:
        with suppress(ValueError):
            numbers.append(float(marker))
    return tuple(numbers)


def attach_reading(frame: pd.DataFrame, reading: Reading) -> None:
    """Let a DataFrame carry its reading to `fit`.

    It is kept as text, since pandas copies `attrs` deeply at every step and writes them into Parquet files as JSON.
    """
    frame.attrs[_ATTRIBUTE] = json.dumps(reading.as_json())


def reading_of(X: Any) -> Reading | None:
    """How a table was read, if it came from `load`."""
    text = X.attrs.get(_ATTRIBUTE) if isinstance(X, pd.DataFrame) else None
    return None if text is None else _parsed(text)


@lru_cache(maxsize=8)
def _parsed(text: str) -> Reading:
    return Reading.from_json(json.loads(text))
