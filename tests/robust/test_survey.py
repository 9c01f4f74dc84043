"""A small node whose tables come by subtraction has room for a code per row, not for every level of a column."""

import numpy as np
import pandas as pd
import pytest

from dtbench.learners.registry import make_learner


def survey(seed, rows=500):
    rng = np.random.default_rng(seed)
    answers = rng.random((rows, 20)) < rng.uniform(0.1, 0.5, 20)
    X = pd.DataFrame(np.where(answers, "yes", "no"), columns=[f"q{each}" for each in range(20)])
    X["country"] = [f"country {each}" for each in rng.integers(200, size=rows)]
    return X, answers[:, 0] | (answers[:, 1] & answers[:, 2]) | (answers[:, 3] & answers[:, 4])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("learner", ["id3", "c45", "cart"])
def test_two_level_columns_beside_one_of_200(learner, seed):
    X, y = survey(seed)
    assert make_learner(learner).fit(X, y).score(X, y) > 0.97
