import numpy as np
import pytest
from scipy.stats import rankdata

from dtbench.data.cells import cells_of
from dtbench.engine.cases import Cases
from dtbench.engine.children import root_of
from dtbench.engine.search.bins import code_quantiles, code_values, few_values
from dtbench.engine.search.lists import sort_lists
from dtbench.engine.search.sorting import MISSING_RANK
from dtbench.engine.specs import Limits, NodeSpec


def hard_columns(size):
    rng = np.random.default_rng(size)
    extremes = [0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308, 1.0, np.nextafter(1.0, 2), np.nan]
    return np.column_stack(
        [
            rng.normal(size=size),
            rng.integers(-3, 9, size),
            np.where(rng.random(size) < 0.2, 0, 1000 + rng.random(size) * 1e-9),
            np.where(rng.random(size) < 0.2, np.nan, np.exp(40 * rng.normal(size=size))),
            rng.choice(extremes, size),
            np.full(size, np.nan),
        ]
    )


@pytest.mark.parametrize("size", [1, 2, 16, 17, 127, 700, 9000, 70_000])
def test_lists_are_stable_and_ranked(size):
    matrix = hard_columns(size)
    cases = Cases(np.arange(size, dtype=np.uint32), np.zeros(size), np.ones(size))
    root, _ = root_of(cases, NodeSpec(Limits(), 2, 1.0))
    lists = sort_lists(cells_of(matrix), np.arange(matrix.shape[1], dtype=np.int32), root)
    for entries, column in zip(lists.entries[:-1].reshape(-1, size), matrix.T, strict=True):
        order, known = column.argsort(kind="stable"), np.sort(column[~np.isnan(column)])
        assert np.array_equal(entries & 0xFFFFFFFF, order)
        assert (entries >> 32).tolist() == [*rankdata(known, "min") - 1, *[MISSING_RANK] * (size - len(known))]


@pytest.mark.parametrize("size", [3, 700, 9000])
def test_bins_keep_the_order_and_know_their_values(size):
    matrix = hard_columns(size)
    columns = np.arange(matrix.shape[1], dtype=np.int32)
    few = few_values(matrix, columns, 128)
    assert set(few) == ({1, 4, 5} if size > 3 else set(columns))
    for block in (code_quantiles(matrix, columns), code_values(matrix, columns[list(few)], list(few.values()))):
        for index, column in enumerate(matrix.T[block.columns]):
            codes, known = block.codes[:size, index].astype(int), ~np.isnan(column)
            assert np.array_equal(codes == block.n_bins[index], ~known)
            assert np.all(np.diff(codes[column.argsort()]) >= 0)
            claimed = block.value[index, codes[known]]
            assert np.all(np.isnan(claimed) | (claimed == column[known]))
    assert not np.isnan(claimed).any()
