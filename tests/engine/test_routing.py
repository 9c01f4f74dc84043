"""Every way of looking a level up gives the branch that a dictionary gives."""

import numpy as np
import pytest

from dtbench.data.cells import cells_of
from dtbench.engine.splits import Splits, route
from dtbench.model.tree import SHARE, blank_tests


@pytest.mark.parametrize("n_rows", [3, 2000])
@pytest.mark.parametrize("n_levels", [2, 40, 256, 257, 700])
@pytest.mark.parametrize("share_listed", [0.3, 1.0])
def test_levels_listed_unlisted_and_missing(n_rows, n_levels, share_listed):
    rng = np.random.default_rng(n_levels)
    listed = np.union1d(np.flatnonzero(rng.random(n_levels) < share_listed), [n_levels - 1])
    tests = blank_tests(1, len(listed))
    tests.column[0], tests.on_levels[0], tests.start[1] = 0, True, len(listed)
    tests.key[:], tests.branch[:] = listed, rng.integers(3, size=len(listed))
    splits = Splits(*np.array([[3], [0], [1], [SHARE]], np.int32), tests)
    cells = rng.choice([*range(n_levels + 5), np.nan], n_rows)
    branches = route(cells_of(cells[:, None]), np.array([0, n_rows]), np.arange(n_rows, dtype=np.uint32), splits)
    branch_of = dict(zip(tests.key, tests.branch, strict=True))
    assert branches.tolist() == [branch_of.get(each, SHARE) for each in cells]
