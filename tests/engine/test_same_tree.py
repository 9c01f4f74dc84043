"""The tree depends on the data alone: not on the search, the threads, or the order of the rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from dtbench import (
    AssistantClassifier,
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    CHAIDClassifier,
    CHAIDRegressor,
    CLSClassifier,
    ID3Classifier,
    SLIQClassifier,
    SPRINTClassifier,
)
from dtbench.data.table import encode
from dtbench.engine.plan import Search
from tests.plans import fit_tuned
from tests.samples import awkward

LEARNERS = [
    (CARTClassifier(max_surrogates=0), 2),
    (CARTClassifier(max_surrogates=0), 7),
    (CARTClassifier(max_surrogates=0, criterion="entropy"), 2),
    (CARTClassifier(max_surrogates=0, criterion="entropy", min_samples_leaf=3), 7),
    (CARTClassifier(), 3),
    (CARTRegressor(max_surrogates=0), 0),
    (C45Classifier(), 3),
    (ID3Classifier(bins=4), 3),
    (CHAIDClassifier(), 3),
    (CHAIDRegressor(exhaustive=True), 0),
    (SLIQClassifier(), 3),
    (SPRINTClassifier(), 3),
    (AssistantClassifier(), 3),
    (CLSClassifier(), 3),
]


@pytest.mark.parametrize(("learner", "n_classes"), LEARNERS, ids=str)
@pytest.mark.parametrize(("missing", "weighted"), [(0, False), (0.1, True)])
def test_every_search_and_thread_count_grows_one_tree(learner, n_classes, missing, weighted):
    X, y, w = awkward(1, 5000, n_classes, missing, weighted)
    X["many"] = pd.Categorical(np.random.default_rng(0).integers(300, size=len(X)))
    prints = {"default": clone(learner).fit(X, y, w).fingerprint()}
    for search, n_jobs in [("lists", 1), ("tables", 1), ("bounds", 1), ("tasks", 2), ("tasks", 5), ("batches", 1)]:
        fitted, _ = fit_tuned(clone(learner).set_params(n_jobs=n_jobs), search, X, y, w)
        prints[search, n_jobs] = fitted.fingerprint()
    assert len(set(prints.values())) == 1, prints


@pytest.mark.parametrize(("learner", "n_classes"), LEARNERS, ids=str)
def test_row_order_does_not_matter(learner, n_classes):
    X, y, w = awkward(2, 3000, n_classes, missing=0.05, weighted=True)
    order = np.random.default_rng(0).permutation(len(X))
    assert (
        clone(learner).fit(X, y, w).fingerprint() == clone(learner).fit(X.iloc[order], y[order], w[order]).fingerprint()
    )


@pytest.mark.parametrize(("learner", "n_classes"), LEARNERS, ids=str)
def test_a_fold_of_an_encoded_table_equals_a_plain_fit(learner, n_classes):
    X, y, _ = awkward(3, 300, n_classes, missing=0.05)
    X["colour"] = X.colour.astype(object).where(X.index >= 20, "0 only in the test rows")
    X["serial"] = 2**60 + np.random.default_rng(0).permutation(len(X))
    table, train, test = encode(X), np.arange(30, 300), np.arange(30)
    on_table, plain = clone(learner).fit(table.take(train), y[train]), clone(learner).fit(X.iloc[train], y[train])
    assert on_table.fingerprint() == plain.fingerprint()
    assert np.array_equal(on_table.predict(table.take(test)), plain.predict(X.iloc[test]))


@pytest.mark.parametrize(
    "arrange", [np.asfortranarray, lambda X: X.astype(float), lambda X: X.repeat(2, axis=1)[:, ::2]]
)
def test_memory_layout_does_not_matter(arrange):
    X = np.random.default_rng(0).normal(size=(4000, 5)).astype(np.float32)
    y = X[:, 0] * X[:, 1] > X[:, 2]
    assert CARTClassifier().fit(arrange(X), y).fingerprint() == CARTClassifier().fit(X, y).fingerprint()


@pytest.mark.parametrize("n_columns", [1, 31, 32, 33, 70])
def test_bounds_serve_blocks_of_any_width(n_columns):
    rng = np.random.default_rng(n_columns)
    X = rng.normal(size=(1500, n_columns)) * (rng.random((1500, n_columns)) < 0.7)
    y = X[:, -1] + rng.normal(size=len(X)) > 0
    expected = CARTClassifier().fit(X, y).fingerprint()
    fitted, n_searched = fit_tuned(CARTClassifier(), "bounds", X, y)
    assert set(n_searched) == {Search.BOUNDS}
    assert fitted.fingerprint() == expected


@pytest.mark.parametrize("labels", [[0, 1, 2], [3, 9, 1999], [-1, 0, 7], [5, 2000, 10**12]])
def test_the_numbers_that_name_the_classes_do_not_matter(labels):
    X, y, _ = awkward(4, 200, 3)
    model = CARTClassifier(max_depth=3).fit(X, np.take(labels, y))
    assert model.classes_.tolist() == labels
    assert np.array_equal(model.predict_proba(X), CARTClassifier(max_depth=3).fit(X, y.astype(str)).predict_proba(X))
