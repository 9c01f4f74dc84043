import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

import dtbench
from dtbench import Notice
from dtbench.experiments.folds import Plan
from dtbench.experiments.problem import prepare, read_problem

RANDOM = np.random.default_rng(0)
NOISE = pd.DataFrame(RANDOM.normal(size=(100, 5)), columns=list("abcde"))
CLASSES = RANDOM.permutation(np.arange(100) % 2)
THRICE = RANDOM.permutation(np.arange(300) % 100)
COPIED = (NOISE.iloc[THRICE], CLASSES[THRICE])


def has_copies(X, y):
    return read_problem("data", X, y, False).look_for_copies() is not None


@pytest.mark.parametrize("options", [{}, {"cv": 0.3, "repeats": 5}])
def test_copied_noise_scores_as_noise(options):
    with pytest.warns(Notice, match="200 rows are copies of others"):
        results = dtbench.compare("cart", COPIED, **options)
    assert results.summary["accuracy"].item() == pytest.approx(0.5, abs=0.13)
    assert "with copies kept together" in results.to_text()


def test_an_outside_estimator_gets_the_same_folds():
    with pytest.warns(Notice, match="copies"):
        folds = dtbench.cross_validate(KNeighborsClassifier(1), COPIED[0].to_numpy(), COPIED[1])
    assert folds["accuracy"].mean() == pytest.approx(0.5, abs=0.13)


def test_tuning_does_not_reward_memory():
    with pytest.warns(Notice, match="copies"):
        tuning = dtbench.tune("cart", COPIED, {"max_depth": [1, None]})
    assert max(tuning.score, *tuning.settings["accuracy"]) < 0.65


def test_leave_one_out_leaves_out_an_original_with_its_copies():
    with pytest.warns(Notice):
        problem = prepare("data", *COPIED, False, [], Plan(cv=300))
    assert sorted(THRICE[fold.test].tolist() for fold in problem.folds) == [[row] * 3 for row in range(100)]


@pytest.mark.parametrize("options", [{"cv": KFold(10)}, {"test": (NOISE, CLASSES)}])
def test_the_callers_own_division_stands_and_its_leak_is_named(options):
    with pytest.warns(Notice, match="of the test rows are copies"):
        results = dtbench.compare("cart", COPIED, **options)
    assert results.summary["accuracy"].item() > 0.95
    assert "are copies of training rows, so the scores are too good" in results.conclusion


@pytest.mark.parametrize("name", ["vote", "zoo", "soybean", "letter", "iris"])
@pytest.mark.filterwarnings("ignore:.*rarest class", "ignore:The least populated")
def test_tables_of_few_values_keep_their_folds(name):
    X, y = dtbench.load(name)
    theirs = [test.tolist() for _, test in StratifiedKFold(10, shuffle=True, random_state=0).split(X, y)]
    assert [fold.test.tolist() for fold in prepare(name, X, y, False, [], Plan()).folds] == theirs
    assert not has_copies(pd.get_dummies(X), y)


def test_a_lookup_table_and_a_common_case_are_not_copies():
    shop = RANDOM.integers(0, 60, 1000)
    assert not has_copies(pd.DataFrame({"shop": shop.astype(str)}), shop % 2)
    kinds = RANDOM.integers(0, 4, (40, 8))
    assert not has_copies(kinds[shop % 40], shop % 2)
    assert not has_copies(np.vstack([NOISE, np.zeros((50, 5))]), np.append(CLASSES, [0] * 50))


def test_copies_are_found_among_text_and_gaps_and_in_one_rare_class():
    X, y = dtbench.load("labor")
    assert has_copies(pd.concat([X, X]), pd.concat([y, y]))
    rows = np.append(np.arange(1000), np.arange(20).repeat(3))
    assert has_copies(RANDOM.normal(size=(1000, 4))[rows], rows < 20)


def test_a_few_rows_oversampled_to_balance_are_copies_but_a_class_of_one_kind_is_not():
    rows = np.append(np.arange(97), np.arange(97, 100).repeat(32))
    assert has_copies(NOISE.iloc[rows], rows >= 97)
    rows = np.arange(30).repeat(10)
    assert not has_copies(NOISE.iloc[rows], rows)
