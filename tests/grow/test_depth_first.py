"""Subtrees that are finished in one call equal those grown level by level."""

import numpy as np
import pytest
from sklearn.base import clone

from dtbench import CARTClassifier, CARTRegressor
from dtbench.grow import grower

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


def assert_same_as_by_levels(monkeypatch, learner, *data):
    (tree,) = clone(learner).fit(*data).model_.members
    with monkeypatch.context() as patch:
        patch.setattr(grower, "is_plain", lambda *_: False)
        (expected,) = clone(learner).fit(*data).model_.members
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
def test_every_setting(monkeypatch, settings, criterion, n_classes, weighted):
    X, y = numbers(n_classes, 700, n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else None
    learner = CARTClassifier(criterion=criterion, **settings) if n_classes else CARTRegressor(**settings)
    assert assert_same_as_by_levels(monkeypatch, learner, X, y, weights).n_leaves > 5


@pytest.mark.parametrize("n_jobs", [1, 3])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_batches_of_subtrees_below_bounds_and_tables(monkeypatch, n_classes, n_jobs):
    assert_same_as_by_levels(monkeypatch, CARTClassifier(n_jobs=n_jobs), *numbers(1, 20_000, n_classes))


def test_a_chain_that_takes_several_calls(monkeypatch):
    rows = np.arange(1900.0)
    tree = assert_same_as_by_levels(monkeypatch, CARTClassifier(), np.tile(rows[:, None], 40), rows % 2)
    assert tree.depths().max() == len(rows) - 1
