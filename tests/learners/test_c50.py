"""C5.0 as its users meet it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from dtbench import C50Classifier, InputError, load
from dtbench.data.generators import noisy
from dtbench.model.export.validate import check_model
from tests.learners.test_exports import assert_travels, spoiled
from tests.samples import awkward

SETTINGS = [
    {},
    {"rules": True},
    {"trials": 5},
    {"rules": True, "trials": 4},
    {"winnow": True},
    {"subset": False, "global_pruning": False},
    {"soft_thresholds": True},
    {"soft_thresholds": True, "trials": 3},
]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=str)


@parametrize_with_checks([C50Classifier(rules=True), C50Classifier(trials=10), C50Classifier(soft_thresholds=True)])
def test_estimator_checks(estimator, check):
    check(estimator)


@each_setting
@pytest.mark.parametrize(("n_classes", "costs"), [(3, None), (2, {(1, 0): 4}), (3, {(1, 0): 4, (2, 1): 0})])
def test_saving_and_sql(settings, n_classes, costs, tmp_path):
    X, y, weights = awkward(0, 300, n_classes, missing=0.1, weighted=True)
    model = C50Classifier(costs=costs, **settings).fit(X, y, weights)
    assert model.get_n_leaves() > 2
    assert_travels(model, spoiled(X), tmp_path)


@each_setting
def test_tiny_and_degenerate_tables_give_sound_models(settings):
    for seed in range(25):
        X, y, weights = awkward(seed, 1 + seed * 2, 1 + seed % 4, missing=seed % 3 * 0.4, weighted=True)
        costs = {(y.min(), y.max()): seed % 4 * 30} if seed % 2 and np.ptp(y) else None
        model = C50Classifier(min_samples_leaf=1 + seed % 2, costs=costs, **settings).fit(X, y, weights**5)
        check_model(model.model_)
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("settings", SETTINGS[:4], ids=str)
def test_neither_threads_nor_row_order_change_the_model(settings):
    X, y = noisy(15_000, 3)
    order, learner = np.random.default_rng(0).permutation(len(y)), C50Classifier(min_samples_leaf=30, **settings)
    serial = learner.set_params(n_jobs=1).fit(X, y).fingerprint()
    assert learner.set_params(n_jobs=3).fit(X.iloc[order], y.iloc[order]).fingerprint() == serial


@pytest.mark.parametrize("settings", SETTINGS[:4], ids=str)
def test_a_weight_counts_as_that_many_rows(settings):
    X, y, _ = awkward(0, 300, 3)
    times = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.arange(len(y)).repeat(times)
    weighted, repeated = (
        C50Classifier(**settings).fit(X, y, times),
        C50Classifier(**settings).fit(X.iloc[rows], y[rows]),
    )
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_the_depth_limit_holds_in_regrown_subtrees():
    X, y, _ = awkward(0, 2000, 3)
    assert [C50Classifier(max_depth=depth).fit(X, y).get_depth() for depth in range(9)] == list(range(9))


def test_like_levels_share_a_branch_and_an_identifier_is_never_tested():
    levels = np.arange(3000) % 60
    X = pd.DataFrame({"id": np.arange(3000).astype(str), "level": levels.astype(str)})
    model = C50Classifier().fit(X, levels % 3)
    assert (model.get_n_leaves(), model.score(X, levels % 3), model.feature_importances_[0]) == (3, 1, 0)


def test_an_unseen_level_goes_with_the_weight():
    model = C50Classifier().fit(pd.DataFrame({"x": ["r"] * 30 + ["g"] * 10}), ["a"] * 30 + ["b"] * 10)
    assert model.predict_proba(pd.DataFrame({"x": ["z"]})).tolist() == [[0.75, 0.25]]


def test_a_tie_goes_to_the_class_of_the_root():
    X, y = np.repeat([0, 1, 2], [200, 300, 30])[:, None], np.repeat(list("aba"), [100, 400, 30])
    model = C50Classifier().fit(X, y)
    assert model.predict_proba([[0]])[0] == pytest.approx([0.5, 0.5])
    assert model.predict([[0]]).tolist() == ["b"]


def test_soft_thresholds_on_iris():
    X, y = load("iris")
    model = C50Classifier(soft_thresholds=True).fit(X, y)
    bounds = model.model_.members[0].soft_bounds
    assert bounds[~np.isnan(bounds[:, 0])].tolist() == [[1.9, 3.3], [1.5, 1.8], [4.9, 5.8]]
    rows = pd.DataFrame([[5.2, 2.7, length, 1.4] for length in (1.9, 2.6, 3.3)], columns=X.columns)
    assert model.predict_proba(rows)[:, 0] == pytest.approx([1, 0.25, 0])


@pytest.mark.parametrize("settings", SETTINGS[:4], ids=str)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_costly_errors_become_rarer_on_new_rows(settings, n_classes):
    X, y, _ = awkward(0, 4000, n_classes)
    learners = (C50Classifier(costs=costs, **settings) for costs in (None, {1: {0: 10}}))
    plain, careful = (np.sum(each.fit(X[:1000], y[:1000]).predict(X[1000:])[y[1000:] == 1] == 0) for each in learners)
    assert careful < 0.9 * plain


def test_costs_leave_the_counts_in_rows():
    X, y, _ = awkward(0, 500, 2)
    tree, rules = (C50Classifier(costs={1: {0: 5}}, rules=each).fit(X, y).model_.members[0] for each in (False, True))
    assert tree.stats[0] == pytest.approx(np.bincount(y))
    assert rules.covered == pytest.approx(rules.covered.round())


def test_winnowing_drops_columns_of_noise():
    X = np.random.default_rng(0).normal(size=(400, 40))
    y = (X[:, 0] + X[:, 1] > 0) ^ (np.arange(400) % 12 == 0)
    plain, winnowed = (C50Classifier(winnow=each).fit(X, y).feature_importances_ for each in (False, True))
    assert winnowed[:2].all()
    assert np.count_nonzero(winnowed) < np.count_nonzero(plain)


def test_boosting_a_perfect_tree_leaves_it_alone():
    X, y = np.arange(40)[:, None], np.arange(40) // 20
    assert C50Classifier(trials=10).fit(X, y).fingerprint() == C50Classifier().fit(X, y).fingerprint()


@pytest.mark.parametrize(
    "settings", [{"trials": 0}, {"confidence": 0}, {"costs": {"a": {"z": 2}}}, {"costs": {("a", "b"): -1}}], ids=str
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        C50Classifier(**settings).fit([[0], [1]], ["a", "b"])
