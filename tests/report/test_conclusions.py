from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dtbench

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")

RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(RANDOM.normal(size=(1500, 3)), columns=["debt", "age", "income"])
IS_BAD = RANDOM.random(1500) < np.where(LOANS["debt"] > 0, 0.24, 0.04)


@pytest.fixture(scope="module")
def iris():
    return dtbench.compare({"a": "c45", "b": "c45", "cart": "cart"}, "iris")


def conclusion_with(results, **columns):
    return replace(results, summary=results.summary.assign(**columns)).conclusion


def test_where_nothing_beats_the_commonest_class_auc_decides():
    results = dtbench.compare("c45,chaid,cart", (LOANS, IS_BAD))
    assert results.conclusion.startswith("On data, nothing beats the commonest class")
    assert "chaid has the best AUC" in results.conclusion
    assert "best accuracy" not in results.conclusion
    assert "AUC" in results.grids()[0].header
    assert results.best_tree("data")[0] == "chaid"


def test_noise_has_no_winner():
    conclusion = dtbench.compare("c45,cart", (LOANS[["age", "income"]], IS_BAD)).conclusion
    assert "Nor is any learner clearly better than chance by AUC" in conclusion
    assert "best" not in conclusion
    assert "nothing beats the mean" in dtbench.compare("cart,chaid", (LOANS[["age"]], LOANS["debt"])).conclusion


def test_tuning_says_so_too():
    conclusion = dtbench.tune("c45", (LOANS, IS_BAD), {"max_depth": [1, 2]}).conclusion
    assert conclusion.startswith("On data, nothing beats the commonest class")
    assert "It ties with 1 other." in conclusion


@pytest.mark.parametrize("cv", [2, 0.3])
def test_few_folds_do_not_hide_that_learners_beat_a_guess(cv):
    assert "Always predicting the commonest class scores 33.3%" in dtbench.compare("c45,cart", "iris", cv=cv).conclusion


@pytest.mark.parametrize(
    "leak", [IS_BAD * RANDOM.random(1500), np.where(IS_BAD, 1.0, np.nan), np.where(IS_BAD, "written off", "paid")]
)
def test_a_column_that_gives_the_target_away_is_named_even_among_many_sets(leak):
    sets = {"loans": (LOANS.assign(recovered=leak), IS_BAD), "a": "iris", "b": "vote", "c": "wine"}
    conclusion = dtbench.compare("c45,cart", sets, cv=5).conclusion
    assert "The column 'recovered' alone gives the target away" in conclusion
    assert conclusion.count("away") == 1


def test_so_is_a_numeric_target_in_other_units():
    results = dtbench.compare("cart", (LOANS, np.exp(LOANS["income"])), cv=2)
    assert results.run["datasets"]["data"]["giveaways"] == ["income"]


def test_no_superlative_covers_a_learner_that_was_not_counted():
    X, y = dtbench.load("vote")
    results = dtbench.compare({"c45": "c45", "c50": "c50", "linear": LogisticRegression()}, (X == "y", y))
    assert results.summary["leaves"].isna().tolist() == [False, False, True]
    assert not results.standings[0].worse
    assert "fewest leaves" not in results.conclusion
    assert "svm has no log loss" in dtbench.compare("svm,naive-bayes,knn", "iris", metric="log_loss").conclusion


def test_a_far_worse_learner_is_not_level_just_because_two_folds_show_nothing():
    results = dtbench.compare({"c45": "c45", "cart": "cart", "stump": "cart:max_depth=1"}, "iris", cv=2)
    assert not results.standings[0].worse
    assert "stump" not in results.conclusion.partition("Among those level")[2]
    assert "fewest leaves" in results.conclusion or "equal number of leaves" in results.conclusion


def test_ties_are_named(iris):
    conclusion = conclusion_with(iris, fit_seconds=[1.0, 1.05, 2.0], fit_seconds_std=0.01)
    assert "a and b fit fastest (1 s to 1.05 s), and a and b share the fewest leaves" in conclusion
    assert "fit about equally fast" in conclusion_with(iris, fit_seconds=[1.0, 1.3, 1.4], fit_seconds_std=1.0)


@pytest.mark.parametrize("timed_on", [["here", "here", "there"], "here | there"])
def test_unlike_timings_are_not_ranked(iris, timed_on):
    conclusion = conclusion_with(iris, fit_seconds=[1.0, 5.0, 9.0], timed_on=timed_on)
    assert "fastest" not in conclusion
    assert "timed under unlike conditions" in conclusion


def test_over_many_sets_only_those_level_with_the_best_compete_on_cost():
    results = dtbench.compare("c45,cart,majority,cart:max_depth=1", ["iris", "wine"])
    overall = conclusion_with(results, fit_seconds=[2.0, 3.0, 0.1, 0.2] * 2).splitlines()[-1]
    assert "could be chance" in overall
    assert "c45 typically fits fastest (2 s), and c45 has the fewest leaves" in overall


def test_a_poor_grid_is_not_blamed_on_the_data():
    conclusion = dtbench.tune("cart", "iris", {"min_samples_split": [500, 1000]}).conclusion
    assert "nothing beats" not in conclusion
    assert "That difference is significant" in conclusion
