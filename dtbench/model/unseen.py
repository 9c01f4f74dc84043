"""Tells the user of cells whose level a model never saw."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from dtbench.data.levels import UNSEEN
from dtbench.data.table import AnyTable, conform
from dtbench.model.model import Model
from dtbench.runtime.errors import InputError, notify

_MOST_NAMED = 10  # columns in a notice
_N_EXAMPLES = 3  # levels in an error
_is_expected = ContextVar("unseen levels are expected", default=False)


@contextmanager
def unseen_expected() -> Iterator[None]:
    """Report nothing within: a fold's test rows may well hold levels that its training rows lack."""
    token = _is_expected.set(True)
    try:
        yield
    finally:
        _is_expected.reset(token)


def encode_new_rows(model: Model, X: Any) -> np.ndarray:
    """Encode the user's rows for a model, and report their unseen cells. A Table is a fold, and is not reported on."""
    matrix = conform(X, model.schema)
    if not model.schema.all_numbers and not isinstance(X, AnyTable):
        report_unseen(model, count_levels(model, matrix))
    return matrix


def count_levels(model: Model, matrix: np.ndarray) -> np.ndarray:
    """How many encoded cells of each column hold a known level, and how many an unseen one, as (2, columns).

    The counts of a table's parts can be added up.
    """
    counts = np.zeros((2, len(model.schema.columns)), np.int64)
    for column in np.flatnonzero(model.schema.n_levels > 0):
        cells = matrix[:, column]
        counts[:, column] = np.count_nonzero(cells >= 0), np.count_nonzero(cells == UNSEEN)
    return counts


def report_unseen(model: Model, counts: np.ndarray) -> None:
    """Give a notice of the unseen cells, or refuse them where a tested column has several and no known one."""
    n_known, n_unseen = counts
    if not n_unseen.any() or _is_expected.get():
        return
    columns = model.schema.columns
    is_foreign = (n_known == 0) & (n_unseen > 1)
    if is_foreign.any() and (refused := [index for index in model.tested_columns() if is_foreign[index]]):
        column = columns[refused[0]]
        examples = ", ".join(map(repr, column.levels[:_N_EXAMPLES]))
        raise InputError(
            f"none of the {n_unseen[refused[0]]:,} values in column {column.name!r} is a level seen in training, "
            f"such as {examples}: write them as in training, or leave them empty to predict without them"
        )
    affected = n_unseen.nonzero()[0]
    parts = [f"{n_unseen[index]:,} in {columns[index].name!r}" for index in affected[:_MOST_NAMED]]
    if len(others := affected[_MOST_NAMED:]):
        parts.append(f"{n_unseen[others].sum():,} in other columns")
    notify(f"some cells hold unseen levels, which the training data lacked: {', '.join(parts)}")
