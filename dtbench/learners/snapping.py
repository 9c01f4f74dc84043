"""Lowers thresholds to values that occur in the training data, as C4.5 and C5.0 do."""

from collections.abc import Mapping

import numpy as np

from dtbench.data.table import AnyTable, Table
from dtbench.model.tree import Tree
from dtbench.runtime.runner import checkpoint


def snap_thresholds(tree: Tree, table: AnyTable, rows: np.ndarray) -> Tree:
    """Each becomes the largest finite value among these rows that is not above it, so no training row changes sides."""
    tests = tree.tests
    numeric = np.unique(tests.column[~tests.on_levels]).tolist()
    places = {column: tests.start[:-1][tests.column == column] for column in numeric}
    keys = tests.key.copy()
    thresholds = {column: keys[own] for column, own in places.items()}
    for column, lowered in table.by_columns(_lower, thresholds, rows).items():
        keys[places[column]] = lowered
    return tree._replace(tests=tests._replace(key=keys))


def _lower(table: Table, thresholds: Mapping[int, np.ndarray], rows: np.ndarray) -> dict[int, np.ndarray]:
    lowered = {}
    for column, own in thresholds.items():
        checkpoint()
        values = np.sort(table.matrix[:, column].take(rows)).astype(np.float64)
        below = values[values.searchsorted(own, "right") - 1]
        lowered[column] = np.where(np.isfinite(below), below, own)
    return lowered
