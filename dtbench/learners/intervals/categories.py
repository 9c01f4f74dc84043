"""For learners that see only categories: numeric columns cut into intervals, and a missing value as one more level."""

from collections.abc import Mapping

import numpy as np

from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.table import Table
from dtbench.model.tree import Tests, Tree, offsets
from dtbench.runtime.jit import kernel
from dtbench.runtime.runner import checkpoint

# For each numeric column's position, its ascending cuts. A value equal to a cut goes low.
Cuts = Mapping[int, np.ndarray]

_FEW_CUTS = 32  # up to here a vectorised pass for each cut beats a binary search, whose branches cannot be foreseen
_RUN = 1024  # cells


def as_categories(table: Table, cuts: Cuts) -> Table:
    """The table with every column categorical.

    Levels are numbered as before, or by interval and in order. A column with missing values gets a last level, None.
    """
    matrix = np.empty(table.shape, np.float32, order="F")
    columns = []
    for index, column in enumerate(table.schema.columns):
        checkpoint()
        cells = np.ascontiguousarray(table.matrix[:, index])
        levels: tuple[int | None, ...] = tuple(range(_count_levels(column, index, cuts)))
        matrix[:, index] = cells if column.is_categorical else _interval_of(cells, cuts[index])
        if table.has_missing and (missing := np.isnan(cells)).any():
            matrix[missing, index] = len(levels)
            levels = (*levels, None)
        ordered = column.ordered or not column.is_categorical
        columns.append(Column(column.name, Kind.CATEGORY, levels, declared=True, ordered=ordered))
    return Table(Schema(tuple(columns), table.schema.named), matrix)


def _interval_of(cells: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """The number of each cell's interval, which is how many cuts lie under it."""
    if len(cuts) > _FEW_CUTS:
        return cuts.searchsorted(cells)
    n_below = np.zeros(len(cells), np.float32)
    _count_cuts_below(np.array(cells, np.float64), np.array(cuts), n_below)
    return n_below


@kernel
def _count_cuts_below(cells: np.ndarray, cuts: np.ndarray, n_below: np.ndarray) -> None:
    """Add to each cell's count the cuts that lie under it, in runs of cells that stay in cache for all the cuts."""
    for start in range(0, len(cells), _RUN):
        run = cells[start : start + _RUN]
        counts = n_below[start : start + _RUN]
        for cut in cuts:
            for index in range(len(run)):
                counts[index] += np.float32(run[index] > cut)


def _count_levels(column: Column, index: int, cuts: Cuts) -> int:
    """How many levels or intervals a column has, missing aside."""
    return len(column.levels) if column.is_categorical else len(cuts[index]) + 1


def restore_columns(tree: Tree, schema: Schema, cuts: Cuts) -> Tree:
    """Rewrite a tree grown from as_categories, one test to a node, to test the original columns.

    An interval that no row of a node fell in goes with the next one up that some did, or else with the last.
    """
    tests = tree.tests
    n_tests = len(tree.tests.column)
    n_levels = np.array([_count_levels(column, index, cuts) for index, column in enumerate(schema.columns)])
    test_of_key = np.arange(n_tests).repeat(np.diff(tests.start))

    # The branch of the missing level becomes the node's fallback.
    is_missing = tests.key == n_levels[tests.column[test_of_key]]
    fallback = tree.fallback.copy()
    fallback[tree.n_children.nonzero()[0][test_of_key[is_missing]]] = tests.branch[is_missing]

    test_of_key = test_of_key[~is_missing]
    key = tests.key[~is_missing]
    branch = tests.branch[~is_missing]
    on_levels = schema.n_levels[tests.column] >= 0
    column = tests.column[test_of_key]

    # An interval's number becomes its upper bound.
    bounds = np.concatenate([np.append(cuts.get(index, ()), np.inf) for index in range(len(n_levels))])
    first_bound = offsets(np.array([len(cuts.get(index, ())) + 1 for index in range(len(n_levels))]))
    is_interval = ~on_levels[test_of_key]
    is_last = test_of_key != np.append(test_of_key[1:], -1)
    key[is_interval] = bounds[first_bound[column[is_interval]] + key[is_interval].astype(np.int64)]
    key[is_interval & is_last] = np.inf
    kept = ~is_interval | is_last | (branch != np.append(branch[1:], -1))  # neighbours of one branch join
    start = offsets(np.bincount(test_of_key[kept], minlength=n_tests))
    restored = Tests(
        column=tests.column, on_levels=on_levels, gain=tests.gain, start=start, key=key[kept], branch=branch[kept]
    )
    return tree._replace(fallback=fallback, tests=restored, missing_is_value=True)
