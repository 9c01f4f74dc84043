"""Subtrees that are finished in one call equal those grown level by level."""

from dataclasses import replace

import numpy as np
import pytest

from dtbench import CARTClassifier, CARTRegressor
from dtbench.engine.plan import DEFAULT_TUNING, Plan, Search, Stage
from dtbench.engine.store import ColumnStore

SETTINGS = [
    {},
    {"max_depth": 4},
    {"min_samples_leaf": 4, "min_samples_split": 11},
    {"min_weight_fraction_leaf": 0.01},
    {"min_impurity_decrease": 1e-3},
    {"cp": 0.002},
]


def numbers(seed, n_rows, n_classes):
    """Smooth, tied, constant and repeated columns. A numeric target has values that differ only by rounding."""
    rng = np.random.default_rng(seed)
    smooth = rng.normal(size=(n_rows, 4))
    X = np.column_stack([smooth, smooth.round(), np.zeros(n_rows), smooth[:, 0], smooth[:, 1] * (smooth[:, 2] > 1)])
    score = smooth[:, 0] * smooth[:, 1] + smooth[:, 2] + rng.normal(size=n_rows)
    if n_classes:
        return X, score.argsort().argsort() * n_classes // n_rows
    return X, score.round(1) + rng.choice([0.1, 0.2], n_rows)


def assert_same_as_by_levels(learner, *data, search=Search.DEPTH_FIRST, **thresholds):
    """The finisher must have been `search`, under these thresholds."""
    training = learner.prepare(*data, tuning=replace(DEFAULT_TUNING, **thresholds))
    grow = training.grower.grow
    (tree,) = learner.learn(training).members
    assert {each for each in training.grower.n_searched if each.is_depth_first} == {search}
    training.grower.n_searched.clear()
    training.grower.grow = lambda recipe, cases: grow(recipe, cases, Plan((Stage(Search.LISTS),), 10**9))
    (expected,) = learner.learn(training).members
    assert set(training.grower.n_searched) == {Search.LISTS}
    for name in ("n_children", "fallback", "weight", "stats"):
        np.testing.assert_array_equal(getattr(tree, name), getattr(expected, name))
    np.testing.assert_array_equal(tree.tests.column, expected.tests.column)
    np.testing.assert_array_equal(tree.tests.key, expected.tests.key)
    np.testing.assert_allclose(tree.tests.gain, expected.tests.gain, atol=1e-9)
    return tree


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 2), ("gini", 9), ("entropy", 9), ("", 0)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_setting(settings, criterion, n_classes, weighted):
    X, y = numbers(n_classes, 700, n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else None
    learner = CARTClassifier(criterion=criterion, **settings) if n_classes else CARTRegressor(**settings)
    assert assert_same_as_by_levels(learner, X, y, weights).n_leaves > 5


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_batches_of_subtrees_below_bounds_and_tables(n_classes, n_jobs):
    assert_same_as_by_levels(CARTClassifier(n_jobs=n_jobs), *numbers(1, 20_000, n_classes))


def test_a_chain_that_takes_several_calls():
    rows = np.arange(1900.0)
    tree = assert_same_as_by_levels(CARTClassifier(), np.tile(rows[:, None], 40), rows % 2)
    assert tree.depths().max() == len(rows) - 1


def mostly_zero(seed, n_rows, n_classes, n_columns=30):
    """Columns of either sign, of one sign, of counts and of nothing; one is half full, and one is repeated."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)) * (rng.random((n_rows, n_columns)) < 0.08)
    X[:, :4], X[:, 4:8], X[:, 8:12], X[:, 12] = abs(X[:, :4]), -abs(X[:, 4:8]), X[:, 8:12].round(), 0
    X[: n_rows // 2, 13], X[:, 14] = rng.choice([-1, 1], n_rows // 2), X[:, 0]
    score = X @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    return X, score.argsort().argsort() * n_classes // n_rows if n_classes else score.round(1)


def assert_same_without_zeros(*arguments, **options):
    return assert_same_as_by_levels(*arguments, search=Search.NONZEROS, least_sparse_depth=1, **options)


@pytest.mark.parametrize("settings", [*SETTINGS, {"min_samples_leaf": 30}], ids=str)
@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("gini", 2), ("entropy", 2), ("gini", 9), ("entropy", 9), ("", 0)]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_setting_without_zeros(settings, criterion, n_classes, weighted):
    X, y = mostly_zero(n_classes, 1500, n_classes)
    weights = np.random.default_rng(0).choice([0, 1e-30, 0.3, 1, 2.7], len(y)) if weighted else None
    learner = CARTClassifier(criterion=criterion, **settings) if n_classes else CARTRegressor(**settings)
    assert assert_same_without_zeros(learner, X, y, weights).n_leaves > 5


@pytest.mark.parametrize(
    "change",
    [
        lambda X, y: (np.asfortranarray(X, np.float32), y),
        lambda X, y: (X, y + 1e9),
        lambda X, y: (np.sign(X) * 5e-324, y),
        lambda X, y: (X * (np.arange(len(X)) < 3)[:, None], y),
    ],
    ids=["by columns", "far from zero", "next to zero", "three rows"],
)
def test_odd_tables_without_zeros(change):
    assert assert_same_without_zeros(CARTRegressor(), *change(*mostly_zero(2, 900, 0))).n_leaves > 2


def test_far_more_nonzeros_than_the_sample_showed(monkeypatch):
    X, y = numbers(3, 700, 3)
    census = ColumnStore(X, np.full(X.shape[1], -1), DEFAULT_TUNING).census
    monkeypatch.setattr(ColumnStore, "census", census._replace(nonzero_share=0.01))
    assert_same_without_zeros(CARTClassifier(), X, y)


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("batch", [20_000, 10_000_000])
def test_subtrees_without_zeros_below_bounds_and_tables(batch, n_jobs):
    assert_same_without_zeros(CARTClassifier(n_jobs=n_jobs), *mostly_zero(1, 20_000, 3), batch_nonzeros=batch)


@pytest.mark.parametrize(("depth", "n_classes"), [(3, 2), (None, 150)])
def test_shallow_trees_and_many_classes_keep_the_zeros(depth, n_classes):
    assert_same_as_by_levels(CARTClassifier(max_depth=depth), *mostly_zero(4, 900, n_classes))


@pytest.mark.parametrize("cycle", [2, 7, 24, 100])
def test_a_cycle_of_zero_rows_does_not_make_a_table_sparse(cycle):
    X = np.ones((64 * 61 * cycle, 6), np.float32)
    X[::cycle] = 0
    assert ColumnStore(X, np.full(6, -1), DEFAULT_TUNING).census.nonzero_share > DEFAULT_TUNING.most_nonzero_share
