from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dtbench.experiments import across, significance


def pairs_of(metric="accuracy", n_train=90, n_test=10, **scores):
    scores = {name: np.array(values) for name, values in scores.items()}
    return pd.DataFrame(significance.pairwise_tests(scores, significance.FoldSizes(n_train, n_test), metric))


def test_the_correction_undoes_a_plain_tests_false_finding():
    [pair] = pairs_of(a=[0.85] * 5 + [0.8] * 5, b=[0.8] * 10).itertuples()
    assert (round(pair.t, 2), round(pair.p, 3), pair.verdict) == (2.06, 0.069, "no difference")


def test_without_overlap_it_is_the_plain_test():
    differences = np.random.default_rng(0).normal(0.3, 1, 15)
    assert significance.corrected_t_test(differences, 0) == pytest.approx(tuple(stats.ttest_1samp(differences, 0)))


def test_equal_scores_are_no_difference_even_after_rounding():
    [pair] = pairs_of(a=[0.1 + 0.2] * 10, b=[0.3] * 10).itertuples()
    assert (pair.t, pair.p, pair.p_holm, pair.verdict) == (0, 1, 1, "no difference")


def test_the_verdict_follows_the_metrics_direction():
    low, high = np.linspace(0.1, 0.2, 10), np.linspace(0.5, 0.7, 10)
    assert pairs_of(a=low, b=high)["verdict"].item() == "b is better"
    assert pairs_of("rmse", a=low, b=high)["verdict"].item() == "a is better"
    assert pairs_of(a=[0.1], b=[0.9])["verdict"].item() == "not tested"


@pytest.mark.parametrize(
    ("metric", "first", "second"),
    [
        ("accuracy", [72 / 75, 70 / 75], [71 / 75, 69 / 75]),
        ("accuracy", [70 / 75, 70 / 74], [40 / 75, 40 / 74]),
        ("rmse", [1.1, 2.2], [2.1, 3.2]),
    ],
)
def test_two_folds_with_equal_differences_show_nothing(metric, first, second):
    assert pairs_of(metric, 74.5, 74.5, a=first, b=second)["p"].item() == 0.5


def test_equal_differences_count_by_their_size():
    assert pairs_of(n_train=200, n_test=50, a=[0.96] * 5, b=[0.94] * 5)["p"].item() > 0.2
    assert 0 < pairs_of(n_train=200, n_test=50, a=[1.0] * 5, b=[0.5] * 5)["p"].item() < 0.001


def test_holm_by_hand():
    adjusted = significance.holm(np.array([0.04, 0.01, np.nan, 0.03, 0.6]))
    np.testing.assert_allclose(adjusted, [0.09, 0.04, np.nan, 0.09, 0.6])


def test_friedmans_statistic_equals_scipys_with_ties():
    scores = np.random.default_rng(0).integers(0, 5, (12, 4)) / 10
    summary = pd.DataFrame([(f"d{i}", f"l{j}", score) for (i, j), score in np.ndenumerate(scores)])
    summary.columns = ["dataset", "learner", "accuracy"]
    ranks = across.average_ranks(summary, dict.fromkeys(summary["dataset"], "accuracy"))
    assert ranks["friedman"].iloc[0] == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)
    assert ranks.sort_values("learner")["rank"].tolist() == pytest.approx(stats.rankdata(-scores, axis=1).mean(axis=0))


def test_friedmans_p_is_exact():
    test = across.friedman_test(np.array([[1, 2, 3], [1, 2, 3], [1, 3, 2], [1, 3, 2]]))
    assert test == pytest.approx((6, 90 / 1296))  # chi-squared gives 0.0498


def test_friedmans_p_with_ties_is_that_of_every_deal(monkeypatch):
    ranks = np.array([[1, 2.5, 2.5, 4], [1, 2, 3, 4], [2, 2, 2, 4]])
    deals = np.array(list(product(*map(permutations, ranks))))
    expected = np.mean((deals.sum(axis=1) ** 2).sum(axis=1) >= (ranks.sum(axis=0) ** 2).sum())
    assert across.friedman_test(ranks).p == pytest.approx(expected)
    monkeypatch.setattr(across, "_MOST_ENUMERATED", 0)
    monkeypatch.setattr(across, "_N_SHUFFLES", 9999)
    assert across.friedman_test(ranks).p == pytest.approx(expected, abs=0.01)


def test_four_wins_of_four_are_not_yet_a_finding():
    assert across.friedman_test(np.array([[1, 2]] * 4 + [[1.5, 1.5]])).p == 2 / 2**4


def test_critical_difference_of_two_learners_is_the_normal_quantile():
    assert across.critical_difference(2, 16) == pytest.approx(stats.norm.ppf(0.975) / 4)
    assert across.critical_difference(4, 14) == pytest.approx(1.25, abs=0.005)
