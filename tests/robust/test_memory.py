"""Memory and work stay in proportion to the job, or a stated limit refuses it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench import AssistantClassifier, C45Classifier, C50Classifier, CLSClassifier, ID3Classifier, InputError
from dtbench.engine import levels
from dtbench.engine.searcher import LocalSearcher
from dtbench.learners import id3
from dtbench.learners.c50.rules import size_limit
from dtbench.learners.registry import make_learner
from dtbench.model import node_table
from dtbench.prune import raising
from tests.plans import fit_tuned
from tests.samples import awkward


def fit_with_peak(learner, X, y):
    """The model, and the most megabytes that its fit asked for at once. Kernels are loaded beforehand."""
    learner.fit(X[:3000], y[:3000])
    tracemalloc.start()
    try:
        return learner.fit(X, y), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def many_levels_with_gaps(n_rows, n_levels, gaps):
    """The levels decide much, and each has its own slope, so that their branches are split again."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 10))).add_prefix("x")
    codes = rng.integers(n_levels, size=n_rows)
    offset, slope = rng.normal(size=(2, n_levels))[:, codes]
    y = 3 * offset + 2 * slope * X.x0 + X.x1 > 0
    return X.assign(level=pd.Categorical.from_codes(np.where(rng.random(n_rows) < gaps, -1, codes), range(n_levels))), y


@pytest.mark.parametrize("name", ["c45", "c50"])
def test_gaps_in_a_column_of_2000_levels(name):
    model, peak = fit_with_peak(make_learner(name), *many_levels_with_gaps(100_000, 2000, 0.1))
    assert model.model_.members[0].tests.on_levels[0]
    assert peak < 500


@pytest.mark.parametrize("learner", [C45Classifier(), C50Classifier(subset=False), C50Classifier()], ids=str)
def test_shared_rows_in_batches_give_the_same_tree(monkeypatch, learner):
    X, y = many_levels_with_gaps(3000, 40, 0.4)
    expected = learner.fit(X, y).fingerprint()
    monkeypatch.setattr(raising, "_LEAST_HELD", 0)
    monkeypatch.setattr(raising, "_HELD_PER_CASE", 0)
    assert fit_tuned(learner, "batches", X, y)[0].fingerprint() == expected


def test_id3_on_two_columns_of_10000_levels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: pd.Categorical.from_codes(rng.integers(10_000, size=100_000), range(10_000)) for name in "ab"}
    )
    model, peak = fit_with_peak(ID3Classifier(), X, rng.integers(2, size=len(X)))
    n_splits = np.count_nonzero(model.model_.members[0].n_children)
    assert model.get_n_leaves() == 1 + n_splits * 9_999 > 90_000_000
    assert peak < 100


@pytest.mark.parametrize("prune", [None, "mdl", "cv", "pessimistic", "minimum-error", "reduced-error"])
def test_leaves_that_are_not_stored_count_and_predict_as_if_they_were(monkeypatch, tmp_path, prune):
    X, y = many_levels_with_gaps(2000, 30, 0.1)
    X = X[["x0", "x1", "level"]].assign(other=(X.x1 * 6).round().astype("category"))
    stored = ID3Classifier(prune=prune).fit(X[:1500], y[:1500])
    monkeypatch.setattr(id3, "_MOST_STORED_LEAVES", 0)
    ID3Classifier(prune=prune).fit(X[:1500], y[:1500]).save(tmp_path / "model.json")
    omitted = dtbench.load_model(tmp_path / "model.json")
    assert omitted.get_n_leaves() == stored.get_n_leaves()
    assert np.array_equal(omitted.predict_proba(X), stored.predict_proba(X))
    assert prune or omitted.model_.members[0].n_nodes < stored.model_.members[0].n_nodes


@pytest.mark.parametrize("name", ["cart", "c45"])
def test_1000_classes(name):
    rng = np.random.default_rng(0)
    model, peak = fit_with_peak(make_learner(name), rng.normal(size=(50_000, 10)), rng.integers(1000, size=50_000))
    assert model.get_n_leaves() > 15_000
    assert peak < 700


@pytest.mark.parametrize("name", ["id3", "c45", "c50-boost", "c50-rules", "cart-pruned", "chaid", "sliq", "assistant"])
def test_tables_without_zeros_give_the_same_model(monkeypatch, name):
    X, y, weights = awkward(0, 400, 5, missing=0.1, weighted=True)
    dense = make_learner(name).fit(X, y, weights)
    monkeypatch.setattr(node_table, "_MOST_DENSE_CLASSES", 2)
    monkeypatch.setattr(node_table, "_CELLS_PER_CHUNK", 50)
    sparse = make_learner(name).fit(X, y, weights)
    assert sparse.fingerprint() == dense.fingerprint()
    assert sparse.to_text() == dense.to_text()
    assert np.array_equal(sparse.predict_proba(X), dense.predict_proba(X))


def half_missing(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 10))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2 > 0
    return np.where(rng.random(X.shape) < 0.5, np.nan, X), y


def test_assistants_work_with_half_the_cells_missing(monkeypatch):
    searched, propose = [], LocalSearcher.propose
    monkeypatch.setattr(LocalSearcher, "propose", lambda *given: searched.append(given[1].n_cases) or propose(*given))
    AssistantClassifier().fit(*half_missing(3000))
    few = sum(searched)
    AssistantClassifier().fit(*half_missing(30_000))
    assert sum(searched) - few < 22 * few


def test_limits_name_their_cause(monkeypatch):
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="CLS's limit"):
        CLSClassifier().fit(np.zeros((1000, 5000)), np.arange(1000) % 2)

    X = rng.normal(size=(1_000_000, 5))
    y = (X[:, 0] + rng.normal(size=len(X)) / 3).argsort().argsort() // 50_000
    monkeypatch.setattr("dtbench.learners.c50.estimator.boost", None)  # the forecast alone refuses it
    with pytest.raises(InputError, match="rules would try"):
        C50Classifier(rules=True).fit(X, y)
    monkeypatch.undo()
    monkeypatch.setattr(size_limit, "MAX_NODES_TIMES_ROWS", 10_000)
    with pytest.raises(InputError, match="rules would try"):
        C50Classifier(rules=True).fit(X[:2000], y[:2000])

    monkeypatch.setattr(levels, "MAX_SPARE_NODES_SEARCHED", 0)
    with pytest.raises(InputError, match="scale the weights down"):
        AssistantClassifier().fit(*half_missing(100), np.full(100, 1e6))
    monkeypatch.setattr(levels, "MAX_EMPTY_LEAVES", 0)
    region = np.arange(4000) // 40
    shop = np.arange(4000) % 2
    X = pd.DataFrame({"region": pd.Categorical(region), "shop": pd.Categorical(shop, range(1000))})
    with pytest.raises(InputError, match="empty leaves"):
        C45Classifier().fit(X, 2 * region + shop)
