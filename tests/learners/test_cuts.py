import numpy as np
import pandas as pd
import pytest

from dtbench import CHAIDClassifier, ID3Classifier
from dtbench.learners.intervals.cuts import quantile_cuts
from tests.naive.family import quantile_bins


@pytest.mark.parametrize("n_bins", [2, 3, 10, 40, 10**9])
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_quantile_cuts_count_a_weight_as_that_many_rows(n_bins, digits):
    rng = np.random.default_rng(digits)
    values, weights = rng.normal(size=120).round(digits), rng.integers(1, 4, 120)
    repeated = values.repeat(weights)
    expected = pd.Series(repeated).groupby(quantile_bins(repeated, n_bins)).max().tolist()[:-1]
    assert quantile_cuts(repeated, None, n_bins).tolist() == expected
    assert quantile_cuts(values, weights.astype(float), n_bins).tolist() == expected


def test_a_rare_flag_is_not_lost_in_binning():
    flag = np.arange(2000) < 100
    assert CHAIDClassifier().fit(flag[:, None] * 1.0, flag).score(flag[:, None] * 1.0, flag) == 1


@pytest.mark.parametrize("n_bins", [4, 100, 400])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_value_on_a_cut_goes_low(n_bins, dtype):
    X = (np.arange(400)[:, None] / 10).astype(dtype)
    y = np.arange(400) * n_bins // 400 % 2
    model = ID3Classifier(bins=n_bins).fit(X, y)
    assert (model.get_n_leaves(), model.score(X, y)) == (n_bins, 1)
