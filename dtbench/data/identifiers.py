"""Columns that name rows rather than describe them."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from dtbench.data.table import Table
from dtbench.runtime.errors import notify

_KEY_NAME = re.compile(r"(?i:(?:.*[_ .])?id|index|row ?(?:names?|number)?|unnamed: 0|编号|序号)|.*[a-z]I[dD]")
_UNNAMED_FIRST = "column1"
_FEWEST_ROWS = 8
_FEWEST_LONE_VALUES = 20  # in a smaller table, any category may happen to be seen once
_SAMPLE_ROWS = 1000


def may_identify(cells: pd.Series) -> bool:
    """Whether a column's name and type allow it to be an identifier."""
    is_named_so = cells.name == _UNNAMED_FIRST or _is_key_name(cells.name)
    return cells.dtype == "str" or (cells.dtype.kind in "iu" and is_named_so)


def is_identifier(cells: pd.Series) -> bool:
    """Text of which most rows hold a value of their own, or distinct whole numbers that are a key or count the rows.

    A tree learns nothing from the first; from the second it learns the order of the file, often sorted by class.
    """
    if len(cells) < _FEWEST_ROWS or not may_identify(cells):
        return False
    if cells.dtype == "str":
        sample = cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]
        return 4 * sample.nunique() > len(sample) and _are_mostly_lone(cells.value_counts().to_numpy(), len(cells))
    if cells.name == _UNNAMED_FIRST:
        return cells.is_monotonic_increasing and cells.is_unique and cells.iloc[0] in (0, 1)
    return cells.is_unique


def is_key(name: str, cells: pd.Series) -> bool:
    """Whether a column that was not read, so that its numbers may still be text, tells the rows apart."""
    has_words = cells.dtype == "str" and cells.iloc[:_SAMPLE_ROWS].str.contains("[A-DF-Za-df-z]").any()
    return _is_key_name(name) or bool(has_words and is_identifier(cells.rename(name)))


def note_identifiers(table: Table) -> None:
    """Name the identifiers in a table that is about to be learned from. Only a likely column's cells are read."""
    n_rows = len(table)
    if n_rows < _FEWEST_ROWS or (table.schema.all_numbers and not table.schema.named):
        return
    found = []
    for position, column in enumerate(table.schema.columns):
        if column.is_categorical:
            is_found = 2 * len(column.levels) > n_rows and _are_mostly_lone(_counts(table, position), n_rows)
        else:
            is_found = _is_key_name(column.name) and _are_distinct_and_whole(table.matrix[:, position])
        if is_found:
            found.append(column.name)
    if found:
        notify(
            f"most rows have a value of their own in {', '.join(map(repr, found[:5]))}, like an identifier: "
            "a tree can only memorise it, so leave it out"
        )


@lru_cache(maxsize=4096)
def _is_key_name(name: str) -> bool:
    return bool(_KEY_NAME.fullmatch(name))


def _are_mostly_lone(counts: np.ndarray, n_rows: int) -> bool:
    """`counts` says how many rows hold each value."""
    n_lone = np.count_nonzero(counts == 1)
    return bool(np.count_nonzero(counts) >= 0.95 * n_rows or (2 * n_lone > n_rows and n_lone >= _FEWEST_LONE_VALUES))


def _counts(table: Table, position: int) -> np.ndarray:
    codes = table.matrix[:, position]
    return np.bincount(codes[~np.isnan(codes)].astype(np.int64))


def _are_distinct_and_whole(cells: np.ndarray) -> bool:
    """Judged on a sample, which is enough for a notice."""
    sample = cells[:: len(cells) // _SAMPLE_ROWS + 1]
    return bool((sample == np.floor(sample)).all()) and len(np.unique(sample)) == len(sample)
