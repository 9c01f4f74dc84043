"""Finds rows that are copies of each other, as after oversampling or a faulty join.

A learner that is tested on a copy of a training row is scored on its memory. But in a table of few values rows repeat
by chance, and new rows will repeat them too. Near misses tell the two apart: where chance makes equal rows, it also
makes rows that differ in only a few columns. Copying makes none.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.table import Table

_LEAST_SHARE = 0.2  # of all rows, that must be copies
_LEAST_SHARE_OF_CLASS = 0.8  # ... or of one class's, since oversampling copies the rare classes alone
_FEWEST_ORIGINALS = 5  # in such a class
_COMMON_CASE = 0.1  # the least share of a table that one kind of case, such as "never bought", fills
_FEW = 20  # distinct rows or values, which are then all that there are
_SATURATED = 10  # rows for each distinct one, past which a table of few values is taken to have shown them all
_N_BLOCKS = 4  # a near miss differs within one such run of the columns, or in the target
_PLAUSIBLE = 0.03  # chance explains a row's copies if it would make this share of them
_CHUNK_CELLS = 1 << 16  # hashed at a time, so that the temporaries stay in cache


def find_copies(table: Table, truth: np.ndarray, strata: np.ndarray) -> np.ndarray | None:
    """For each row, the number of its original, counted from 0; None unless many copies are beyond chance.

    Copies agree in every column and in `truth`. `strata` are the classes, or zeros in regression.
    """
    n_rows, n_columns = table.shape
    blocks = np.array_split(np.arange(n_columns), min(n_columns, _N_BLOCKS))
    rows = np.arange(n_rows)
    hashes = [pd.util.hash_array(truth)]
    for block in blocks:
        hashes.append(np.concatenate(table.by_rows(partial(_hash_rows, columns=block), rows, columns=block)))
        n_equal = _n_equal(sum(hashes))
        if not _are_many(n_equal > 1, n_equal, strata):
            return None  # most tables leave here, after one block

    filled = table.by_columns(_filled_shares, dict.fromkeys(range(n_columns)))
    if min(filled.values()) == 1 and n_rows > _SATURATED * (1 / n_equal).sum():
        return None
    is_repeated = (n_equal > 1) & ~_is_common_case(n_equal, strata)
    by_chance = _expected_copies(hashes, [1.0, *(np.prod([filled[i] for i in block]) for block in blocks)], n_equal)
    is_copy = is_repeated & (by_chance < _PLAUSIBLE * n_equal)
    # Among rows that repeat by chance, some lack a near miss, also by chance. Such rows are a minority.
    is_mostly_copied = 2 * np.bincount(strata, is_copy) > np.bincount(strata, is_repeated)
    if not _are_many(is_repeated & is_mostly_copied[strata], n_equal, strata):
        return None
    return pd.factorize(np.where(is_repeated, pd.factorize(sum(hashes))[0], n_rows + rows))[0]


def leaked_share(copies: np.ndarray, splits: Iterable[tuple[np.ndarray, np.ndarray]]) -> float:
    """The share of the test rows that have a copy among the rows that their model was trained on."""
    return float(np.concatenate([np.isin(copies[test], copies[train]) for train, test in splits]).mean())


def _are_many(is_copy: np.ndarray, n_equal: np.ndarray, strata: np.ndarray) -> bool:
    is_oversampled = np.bincount(strata, is_copy) >= _LEAST_SHARE_OF_CLASS * np.bincount(strata)
    n_originals = np.bincount(strata, is_copy / n_equal).round()
    return bool(is_copy.mean() >= _LEAST_SHARE or (is_oversampled & (n_originals >= _FEWEST_ORIGINALS)).any())


def _is_common_case(n_equal: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Whether each row is of a kind that new rows will be of too: the whole of its class, or a large and lone heap."""
    is_whole_class = n_equal == np.bincount(strata)[strata]
    is_lone = 2 * n_equal > np.bincount(strata, n_equal > 1)[strata]
    has_few_kinds = (1 / n_equal).sum() < _FEW
    return is_whole_class | ((n_equal >= _COMMON_CASE * len(n_equal)) & (is_lone | has_few_kinds))


def _expected_copies(hashes: list[np.ndarray], filled_by_block: list[Any], n_equal: np.ndarray) -> np.ndarray:
    """For each row, how many equal rows chance would make, by the block of columns that makes the most.

    Of the rows that agree with it outside a block, chance lets a share agree inside too: the share that the row's
    values in that block have in the whole table.
    """
    n_rows = len(n_equal)
    expected = np.zeros(n_rows)
    for inside, filled_share in zip(hashes, filled_by_block, strict=True):
        n_near = _n_equal(sum(hashes) - inside) - n_equal
        n_inside = _n_equal(inside)
        # Its own copies make a row's values look common, which counts only as far as such values can recur.
        n_alike = n_inside - n_equal + filled_share * n_equal
        expected = np.maximum(expected, n_near * n_alike / np.maximum(n_rows - n_inside, 1))
    return expected


def _filled_shares(table: Table, columns: Iterable[int]) -> dict[int, float]:
    """The share of each column's possible values that occur: 1 for categories and counts, near 0 for measurements."""
    shares = {}
    for column in columns:
        cells = table.matrix[:, column]
        gaps = np.diff(np.unique(cells[np.isfinite(cells)]))
        shares[column] = gaps.min() / np.median(gaps) if len(gaps) >= _FEW else 1.0
    return shares


def _n_equal(hashes: Any) -> np.ndarray:
    """For each row, the number of rows with its hash, itself included."""
    codes = pd.factorize(hashes)[0]
    return np.bincount(codes)[codes]


def _hash_rows(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A hash of each row's cells in these columns. Hashes of different columns may be added."""
    factors = pd.util.hash_array(columns + 2) | np.uint64(1)
    hashes = []
    for chunk in np.array_split(rows, 1 + len(rows) * len(columns) // _CHUNK_CELLS):
        cells = matrix[chunk[:, None], columns] + 0.0  # -0.0 becomes 0.0
        cells[np.isnan(cells)] = np.nan  # which has many bit patterns
        hashes.append(pd.util.hash_array(cells.ravel()).reshape(cells.shape) @ factors)
    return np.concatenate(hashes)
