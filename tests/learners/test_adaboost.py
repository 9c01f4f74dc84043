"""AdaBoost by hand, against a loop of plain fits, and against scikit-learn's."""

import math

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench import AdaBoostClassifier, CARTClassifier, CARTRegressor, InputError, Notice, load_model
from dtbench.data.generators import noisy
from dtbench.engine import store
from dtbench.learners.registry import make_learner
from tests.samples import awkward

TREES = [getattr(dtbench, name) for name in dtbench.__all__ if name.endswith("Classifier") and "AdaBoost" not in name]


def test_by_hand():
    X, y = [[0, 1, 1], [1, 0, 1], [1, 1, 0], [1, 1, 1], [0, 0, 1]], [0, 1, 1, 0, 0]
    model = AdaBoostClassifier(n_estimators=2).fit(X, y)
    first, second = model.estimators_
    assert first.predict(X).tolist() == [0, 1, 1, 1, 0]
    assert model.estimator_weights_[0] == pytest.approx(math.log(4))
    # The fourth row now holds half of the weight, and each other row an eighth.
    np.testing.assert_allclose(second.model_.members[0].stats[0] / 5, [0.75, 0.25])
    np.testing.assert_allclose(model.estimator_errors_, [0.2, 0.125])


@pytest.mark.parametrize(("classes", "depth", "rate"), [(2, 1, 1.0), (5, 1, 1.0), (3, 2, 0.5)])
def test_same_rounds_as_scikit_learn(classes, depth, rate):
    X, y = noisy(3000, classes, columns=14)
    options = {"n_estimators": 20, "learning_rate": rate}
    ours = AdaBoostClassifier(CARTClassifier(max_depth=depth), **options).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), random_state=0, **options).fit(X, y)
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_)
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("kind", TREES)
def test_any_tree_is_boosted_as_by_refitting_it(kind, tmp_path):
    X, y, w = awkward(0, 400, 3, missing=0.1, weighted=True)
    model, votes = AdaBoostClassifier(kind(max_depth=2), n_estimators=4).fit(X, y, w), np.zeros((400, 3))
    for vote in model.estimator_weights_:
        labels = clone(model.estimator).fit(X, y, w).predict(X)
        error = np.average(labels != y, weights=w)
        assert vote == pytest.approx(math.log(2 * (1 - error) / error))
        votes[np.arange(400), labels] += vote
        raised = w * np.exp(vote * (labels != y))
        w = raised * w.sum() / raised.sum()
    assert len(model.estimators_) > 1
    model.save(tmp_path / "model.json")
    np.testing.assert_allclose(load_model(tmp_path / "model.json").predict_proba(X), votes / votes[0].sum())


def test_columns_are_coded_once(monkeypatch):
    calls, code = [], store.code_categories
    monkeypatch.setattr(store, "code_categories", lambda *arguments: calls.append(1) or code(*arguments))
    assert len(AdaBoostClassifier(n_estimators=5, n_jobs=1).fit(*awkward(0, 300, 2)).estimators_) == 5
    assert len(calls) == 1


def test_it_stops_at_a_perfect_tree_or_at_chance():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert AdaBoostClassifier().fit(X, [0, 0, 1, 1]).estimator_errors_.tolist() == [0]
    with pytest.warns(Notice, match="no better than chance"):
        assert AdaBoostClassifier().fit(X, [0, 1, 1, 0]).estimator_errors_.tolist() == [0.5]


@pytest.mark.parametrize("rate", [1e-9, 5, 1000])
def test_extreme_rates_keep_the_votes_finite(rate):
    X, y, _ = awkward(0, 200, 3)
    assert np.isfinite(AdaBoostClassifier(learning_rate=rate).fit(X, y).predict_proba(X)).all()


def test_the_tree_is_set_from_a_learner_name():
    assert make_learner("adaboost:estimator=c45:estimator__max_depth=2").estimator.max_depth == 2
    assert AdaBoostClassifier().set_params(estimator__max_depth=3).fit(*awkward(0, 200, 2)).get_depth() == 3


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        (DecisionTreeClassifier(), "estimator must be one of dtbench's"),
        (CARTRegressor(), "estimator must be one of dtbench's"),
        (CARTClassifier(max_depth=-1), "max_depth"),
        (CARTClassifier(costs={0: {1: 2}}), "costs=None"),
    ],
)
def test_an_unfit_tree_is_refused(tree, cause):
    with pytest.raises(InputError, match=cause):
        AdaBoostClassifier(tree).fit([[0], [1]], [0, 1])
