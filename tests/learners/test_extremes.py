"""Infinite cells, extreme weights, and values that fill a column."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier

import dtbench
from dtbench import CARTClassifier, CHAIDClassifier
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.intervals.cuts import quantile_cuts
from dtbench.learners.registry import make_learner
from tests.samples import awkward

every_learner = pytest.mark.parametrize("name", LEARNERS)


@every_learner
@pytest.mark.parametrize(("low", "high"), [(3.0, np.inf), (-np.inf, 3.0), (-np.inf, np.inf)])
def test_infinity_lies_beyond_all_other_values(name, low, high):
    model = make_learner(name).fit(np.repeat([low, high], 20)[:, None], np.repeat(["a", "b"], 20))
    assert model.predict([[-np.inf], [low], [high], [np.inf]]).tolist() == list("aabb")
    for member in model.model_.members:
        tests = getattr(member, "tests", None) or member.conditions
        assert np.isfinite(tests.key[tests.start[:-1]]).all()


@every_learner
@pytest.mark.parametrize("scale", [1e80, 1e300])
def test_huge_weights_are_as_if_scaled_down(tmp_path, name, scale):
    X, y, weights = awkward(0, 200, 3, missing=0.05, weighted=True)
    weights = weights.round() + 1
    huge = make_learner(name).fit(X, y, weights * scale)
    plain = make_learner(name).fit(X, y, weights / weights.mean())
    np.testing.assert_allclose(huge.feature_importances_, plain.feature_importances_, atol=1e-9)
    huge.save(tmp_path / "model.json")
    np.testing.assert_allclose(
        dtbench.load_model(tmp_path / "model.json").predict_proba(X), plain.predict_proba(X), atol=1e-9
    )


@pytest.mark.parametrize("name", [*LEARNERS, "cart:costs={('a','c'):5,('b','a'):1,('c','a'):1}"])
def test_a_class_whose_rows_all_weigh_nothing_stays_with_probability_0(tmp_path, name):
    X, y, _ = awkward(1, 300, 3, missing=0.05)
    y = np.take(list("abc"), y)
    make_learner(name).fit(X, y, y != "b").save(tmp_path / "model.json")
    model, dropped = dtbench.load_model(tmp_path / "model.json"), make_learner(name).fit(X[y != "b"], y[y != "b"])
    assert model.classes_.tolist() == list("abc")
    assert np.array_equal(model.predict_proba(X), np.insert(dropped.predict_proba(X), 1, 0, axis=1))
    assert np.array_equal(model.predict(X), dropped.predict(X))


def test_bagging_with_out_of_bag_scores_on_rare_classes():
    X, y = dtbench.load("zoo")
    X = X.apply(lambda column: pd.factorize(column)[0])
    assert (
        BaggingClassifier(CARTClassifier(), n_estimators=60, oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.85
    )


def test_chaid_gives_a_frequent_value_its_own_interval():
    rng = np.random.default_rng(0)
    claims = np.where(np.arange(2000) < 160, rng.uniform(1, 9000, 2000), 0)[:, None]
    assert CHAIDClassifier().fit(claims, claims[:, 0] > 0).score(claims, claims[:, 0] > 0) == 1
    assert CHAIDClassifier(bins=10).fit(claims, claims[:, 0] > 0).get_n_leaves() == 1


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_just_the_values_that_fill_an_interval_are_set_apart(seed, weighted):
    rng = np.random.default_rng(seed)
    values = (
        np.where(rng.random(200) < 0.4, rng.choice(rng.integers(50, size=3), 200), rng.integers(50, size=200)) * 1.0
    )
    weights = rng.integers(1, 4, 200) * 1.0 if weighted else None
    distinct, which = np.unique(values, return_inverse=True)
    shares = np.bincount(which, weights) / np.bincount(which, weights).sum()
    heavy = np.flatnonzero(shares >= 0.1)
    around = distinct[[place for place in (*heavy - 1, *heavy) if 0 <= place < len(distinct) - 1]]
    expected = np.union1d(quantile_cuts(values, weights, 10), around)
    assert quantile_cuts(values, weights, 10, isolates=True).tolist() == expected.tolist()
