"""Works out what one column holds, and turns its cells into numbers."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from dtbench.data.levels import match_levels, plain_level
from dtbench.data.limits import MAX_CATEGORIES
from dtbench.data.schema import Column, Kind
from dtbench.runtime.errors import InputError, notify

LARGEST_EXACT_INTEGER = 2**53
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}


def describe(name: str, cells: pd.Series, categorical: bool = False) -> tuple[Column, np.ndarray]:
    """A training column's description and its encoded cells."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        levels = _plain_levels(name, cells.cat.categories)
        column = Column(name, Kind.CATEGORY, levels, declared=True, ordered=bool(cells.dtype.ordered))
        return column, recode(cells.array.codes, np.arange(len(levels)))
    held = infer_dtype(cells if cells.dtype != object else cells.dropna())
    if held == "complex":
        raise InputError(f"Complex data not supported: column {name!r}")
    if categorical or held not in _NUMBERS | _DATES | _DURATIONS:
        if held.startswith("mixed") and held not in _NUMBERS:
            notify(f"column {name!r} mixes text with other values, and is read as categories")
            cells = cells.map(str, na_action="ignore")
        codes, found = pd.factorize(cells)
        plain = _plain_levels(name, found)
        levels = tuple(sorted(set(plain) - {""}))
        position = {level: code for code, level in enumerate(levels)}
        return Column(name, Kind.CATEGORY, levels), recode(codes, [position.get(level, np.nan) for level in plain])
    column = Column(name, Kind.DATE if held in _DATES else Kind.NUMBER)
    if held == "integer" and cells.count() and max(int(cells.max()), -int(cells.min())) > LARGEST_EXACT_INTEGER:
        column = Column(name, Kind.BIG_INTEGER, tuple(sorted(map(int, cells.dropna().unique()))))
    return column, encode_as(column, cells)


def encode_as(column: Column, cells: pd.Series) -> np.ndarray:
    """Encode cells as the column was encoded in training."""
    try:
        if column.kind is Kind.NUMBER:
            return _numbers(cells)
        if column.kind is Kind.DATE:
            return _microseconds(cells)
        codes, found = pd.factorize(cells)
        if column.kind is Kind.CATEGORY:
            return recode(codes, match_levels(column.levels, [plain_level(level) for level in found.tolist()]))
        exact = [int(number) if isinstance(number, str) else number for number in found.tolist()]
        return recode(codes, np.searchsorted(np.array(column.levels, object), np.array(exact, object)), np.float64)
    except (ValueError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"column {column.name!r} should hold a {column.kind} in each cell: {cause}") from error


def recode(codes: np.ndarray, new_codes: Any, dtype: type = np.float32) -> np.ndarray:
    """Look codes up in new_codes; -1 is missing."""
    return np.append(new_codes, np.nan).astype(dtype)[codes]


def _numbers(cells: pd.Series) -> np.ndarray:
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub":
        return cells.to_numpy()
    held = infer_dtype(cells)
    if held in _DURATIONS:
        return pd.to_timedelta(cells).dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
    if held in _DATES and cells.count():
        raise ValueError("it holds dates")
    if cells.dtype.kind not in "fiub":
        cells = cells.astype(object).where(cells.notna() & (cells != ""), np.nan)
    return cells.to_numpy(np.float64, na_value=np.nan)


def _microseconds(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "fiub" and cells.count():
        raise ValueError("it holds numbers")
    # Only ISO text is taken: 01/02/2024 could be either of two days.
    moments = pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(moments), np.nan, moments.view(np.int64))


def _plain_levels(name: str, levels: pd.Index) -> tuple[Any, ...]:
    if len(levels) > MAX_CATEGORIES:
        raise InputError(
            f"column {name!r} has {len(levels):,} categories, past the limit of {MAX_CATEGORIES:,}; "
            "is it an identifier, or numbers stored as text?"
        )
    return tuple(map(plain_level, levels.tolist()))
