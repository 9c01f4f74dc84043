"""Inputs that break other tree tools, through every classifier."""

import pickle

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError
from tests.samples import awkward

every_classifier = pytest.mark.parametrize(
    "learner", [getattr(dtbench, name) for name in dtbench.__all__ if name.endswith("Classifier")]
)
HALVES = np.repeat(["a", "b"], 20)
PAIRS = [
    (1e-9, 3e-9),
    (20240103, 20240104),
    (pd.Timestamp("2024-01-01 00:00:00"), pd.Timestamp("2024-01-01 00:00:01")),
    (2**53, 2**53 + 1),
    (1.0, np.nextafter(1.0, 2)),
    (np.nextafter(1.0, 0), 1.0),
    (1.5e308, 1.7e308),
    (-1.7e308, 1.7e308),
    (0.0, 5e-324),
    (False, True),
]


@every_classifier
@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_any_two_values_are_separated(learner, pair):
    X = pd.DataFrame({"x": [pair[0]] * 20 + [pair[1]] * 20})
    model = learner().fit(X, HALVES)
    assert np.array_equal(model.predict(X), HALVES)
    assert np.isfinite(model.model_.members[0].tests.key[0])


@every_classifier
def test_an_empty_column_is_ignored(learner):
    X = pd.DataFrame({"empty": np.nan, "blank": None, "x": np.repeat([0, 1], 20)})
    model = learner().fit(X, HALVES)
    assert model.feature_importances_.tolist() == [0, 0, 1]
    assert np.array_equal(model.predict(X), HALVES)


@every_classifier
def test_na_and_none_are_categories_and_only_empty_cells_are_missing(learner):
    X = pd.DataFrame({"x": ["NA"] * 20 + ["None"] * 18 + ["", None]})
    model = learner().fit(X, HALVES)
    assert model.model_.schema.columns[0].levels == ("NA", "None")
    assert np.array_equal(model.predict(X[:38]), HALVES[:38])


@pytest.mark.parametrize(
    ("learner", "probability"), [(ID3Classifier, 0.75), (C45Classifier, 0.75), (CARTClassifier, 1)]
)
@pytest.mark.parametrize("names", ["rg", "gr"])
def test_an_unseen_category_goes_with_the_weight(learner, probability, names):
    model = learner().fit(pd.DataFrame({"x": [names[0]] * 30 + [names[1]] * 10}), ["a"] * 30 + ["b"] * 10)
    assert model.predict_proba(pd.DataFrame({"x": ["z"]}))[0, 0] == probability


def test_c45_mixes_leaves_for_a_missing_value():
    model = C45Classifier().fit([[1]] * 60 + [[2]] * 40, ["a"] * 33 + ["b"] * 67)
    assert model.predict([[np.nan]])[0] == "b"
    assert model.predict_proba([[np.nan]])[0, 1] == pytest.approx(0.67)


def test_id3_treats_missing_as_a_value():
    X = [[0.0]] * 5 + [[1.0]] * 5 + [[np.nan]] * 2
    assert ID3Classifier().fit(X, list("aaaaabbbbbcc")).predict([[np.nan], [0.5], [0.6]]).tolist() == list("cab")


@every_classifier
@pytest.mark.parametrize("new", [[1, 2], [1.0, 2.0], ["1", "2"]], ids=str)
def test_categories_that_look_like_numbers_are_read_by_the_schema(learner, new):
    model = learner().fit(pd.DataFrame({"x": np.repeat(["1", "2", "X"], 20)}), np.repeat(["a", "b", "c"], 20))
    assert model.predict(pd.DataFrame({"x": new})).tolist() == ["a", "b"]


@every_classifier
def test_columns_are_matched_by_name(learner):
    X, y, _ = awkward(0, 200, 2)
    model = learner().fit(X, y)
    assert np.array_equal(model.predict(X[X.columns[::-1]].assign(extra="?")), model.predict(X))
    with pytest.raises(InputError, match="'tied'"):
        model.predict(X.drop(columns="tied"))
    with pytest.raises(InputError, match="'tied' should hold a number"):
        model.predict(X.assign(tied="seven"))


@pytest.mark.parametrize("learner", [ID3Classifier, C45Classifier, CARTClassifier])
def test_many_categories(learner):
    levels = np.arange(3000) % 60
    X = pd.DataFrame({"level": levels.astype(str), "id": np.arange(3000).astype(str)})
    assert learner().fit(X, levels % 3).score(X, levels % 3) == 1


def test_depth_needs_no_recursion():
    x = np.arange(2400)
    model = pickle.loads(pickle.dumps(CARTClassifier().fit(x[:, None], x % 2)))
    assert model.get_depth() == 2399
    assert model.score(x[:, None], x % 2) == 1


@every_classifier
def test_weights(learner):
    X, y, _ = awkward(0, 200, 3, missing=0.1)
    kept, plain = np.arange(200) % 4 > 0, learner().fit(X, y).fingerprint()
    assert learner().fit(X, y, kept * 1.0).fingerprint() == learner().fit(X[kept], y[kept]).fingerprint()
    assert learner().fit(X, y, np.full(200, 1 / 200)).fingerprint() == plain
    with pytest.raises(InputError, match="negative"):
        learner().fit(X, y, np.r_[-1, np.ones(199)])


def test_one_huge_target_does_not_blur_the_rest():
    X = np.random.default_rng(0).normal(size=(5000, 3))
    y = np.r_[1e30, X[1:, 1] > 0]
    X[0, 0] = 99
    assert CARTRegressor().fit(X, y).get_n_leaves() == 3


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[1.0], [2.0]], ["a", None], "missing"),
        ([[1.0], [2.0]], [0, 1, 1], "2 rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], "named 'a'"),
        (np.zeros((3000, 1)), np.arange(3000), "identifier"),
    ],
)
def test_bad_input_names_its_cause(X, y, cause):
    with pytest.raises(InputError, match=cause):
        CARTClassifier().fit(X, y)
