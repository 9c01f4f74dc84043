"""The baselines at the edges: infinity, many rows, levels and classes, and what their times cover."""

import time

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench import InputError, Notice
from dtbench.experiments.memory import traced_peak
from dtbench.learners import preparation
from dtbench.learners.adapters import adapter_for
from dtbench.learners.catalogue import BASELINES
from dtbench.learners.registry import make_learner

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("name", [name for name in BASELINES if name != "majority"])
def test_infinity_is_a_value_beyond_all_others(name):
    ratio = np.r_[np.linspace(0, 1, 100), [np.inf] * 50, [-np.inf] * 50]
    X = pd.DataFrame({"ratio": ratio, "always": np.inf, "text": "a"})
    y = np.repeat(["finite", "high", "low"], [100, 50, 50])
    model = make_learner(name, seed=0).fit(X, y)
    assert model.predict(X.iloc[[50, 100, 150]]).tolist() == ["finite", "high", "low"]
    model = make_learner(name, seed=0).fit(X[:100], ratio[:100] > 0.5)
    assert model.predict(X.iloc[[100, 150]]).tolist() == [True, False]


def test_svm_refuses_a_large_table_and_the_others_go_on():
    data = dtbench.load("noisy:rows=130000:columns=5")
    with pytest.warns(Notice, match="svm failed on data: 104,000 training rows are past its limit of 100,000"):
        results = dtbench.compare("svm,majority", data, cv=5)
    assert results.summary["learner"].tolist() == ["majority"]
    with pytest.raises(InputError, match="past its limit"):
        dtbench.tune("svm", data)
    with pytest.warns(Notice, match="at 100 rows, 100 training rows are past its limit of 50"):
        assert dtbench.scale("svm:max_rows=50", "iris", [50, 100], repeats=1)["rows"].tolist() == [50]


def test_svm_refuses_very_many_classes():
    X = np.arange(1000.0)[:, None]
    with pytest.raises(InputError, match="500 classes are past its limit of 300"):
        dtbench.compare("svm", (X, (np.arange(1000) % 500).astype(str)), cv=2)


def many_levels(n_rows, n_columns):
    codes = np.random.default_rng(0).integers(0, 100, (n_rows, n_columns))
    return pd.DataFrame(codes).astype("category").add_prefix("c"), codes[:, 0] < 3


def test_many_indicators_are_sparse_or_refused(monkeypatch):
    X, y = many_levels(3000, 20)
    dense = make_learner("sklearn-tree", seed=0).fit(X, y)
    monkeypatch.setattr(preparation, "_MOST_DENSE_INDICATORS", 1000)
    monkeypatch.setattr(preparation, "_MOST_INDICATOR_CELLS", 1000)
    sparse = make_learner("sklearn-tree", seed=0)
    assert traced_peak(lambda: sparse.fit(X, y)) < 3000 * 2000 * 8 / 4
    assert (sparse.predict(X) == dense.predict(X)).all()
    with pytest.raises(InputError, match="3,000 rows of 2,000 columns, past the limit"):
        make_learner("sklearn.naive_bayes.GaussianNB").fit(X, y)


def test_naive_bayes_does_not_hold_rows_times_classes():
    X, _ = many_levels(20_000, 2)
    y = np.arange(len(X)) % 1000
    assert traced_peak(lambda: make_learner("naive-bayes").fit(X, y)) < len(X) * 1000


def test_svm_does_not_hold_rows_times_pairs_of_classes(monkeypatch):
    monkeypatch.setattr("dtbench.learners.baselines._MOST_PAIR_MARGINS", 100_000)
    X = np.random.default_rng(0).normal(size=(1000, 2))
    model = make_learner("svm").fit(X[:200], np.arange(200) % 50)
    assert traced_peak(lambda: model.decision_function(X)) < 1000 * 1225 * 8 / 2
    whole = model.estimator_.decision_function(model.preparation_(X).cells)
    np.testing.assert_allclose(model.decision_function(X), whole)


def test_an_unseen_level_tells_naive_bayes_nothing():
    X = pd.DataFrame({"plan": ["p"] * 45 + ["q"] * 45 + [None] * 10})
    model = make_learner("naive-bayes").fit(X, ["stay"] * 90 + ["leave"] * 10)
    unseen, missing = model.predict_proba(pd.DataFrame({"plan": ["new", None]}))[:, 0]
    assert unseen == pytest.approx(0.1)
    assert missing > 0.8


@pytest.mark.parametrize("learner", ["cart", "sklearn-tree"])
def test_preparing_the_rows_is_timed_apart(learner, monkeypatch):
    """Each preparation takes an hour by the clock."""
    hours = []
    clock = time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * len(hours))
    adapter = type(adapter_for(make_learner(learner)))
    for name in ("training_form", "test_form"):
        form = getattr(adapter, name)
        monkeypatch.setattr(adapter, name, lambda *arguments, form=form: hours.append(1) or form(*arguments))
    if learner == "sklearn-tree":  # which must not encode again while it fits or predicts
        encode = preparation.conform
        monkeypatch.setattr(preparation, "conform", lambda *arguments: hours.append(1) or encode(*arguments))
    for times in (dtbench.compare(learner, "vote", cv=2).folds, dtbench.scale(learner, "vote", [100], repeats=1)):
        assert times["prepare_seconds"].min() >= 7200
        assert times.filter(["fit_seconds", "predict_seconds"]).max(axis=None) < 3600
