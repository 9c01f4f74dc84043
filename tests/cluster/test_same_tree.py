"""A tree depends on the data alone: not on the workers, nor on where the table lies."""

from dataclasses import replace

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from sklearn.base import clone

from dtbench import C45Classifier, CARTClassifier, CARTRegressor, InputError
from dtbench.cluster import raising
from dtbench.data.generators import noisy
from dtbench.engine.criteria.gini import Gini
from dtbench.engine.plan import DEFAULT_TUNING, Search
from dtbench.engine.recipe import ColumnSample, Recipe
from dtbench.learners.base import TreeEstimator
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.registry import make_learner
from tests.plans import fit_tuned
from tests.samples import awkward

FEWER_TREES = {"adaboost": ":n_estimators=3", "c50-boost": ":trials=2", "cart-pruned": ":cv=2"}
SPECS = [
    *((name + FEWER_TREES.get(name, ""), 3) for name in LEARNERS if isinstance(make_learner(name), TreeEstimator)),
    ("cart:max_surrogates=0", 2),
    ("cart", 0),
    ("chaid", 0),
    ("cart:cp=0.01", 2),
    ("c45:prune=reduced-error", 2),
]
NEED_THE_WHOLE_TABLE = ("cls", "c50")


def sample(n_classes):
    X, y, weights = awkward(1, 4000, n_classes, missing=0.05, weighted=True)
    X["text"] = np.random.default_rng(0).choice(["x", "y", "z", None], len(X))
    return X, pd.Series(y, name="target"), weights


def in_partitions(X, y):
    frame = dd.from_pandas(X.assign(target=y), npartitions=3)
    return frame.drop(columns="target"), frame["target"]


@pytest.mark.parametrize(("spec", "n_classes"), SPECS)
def test_every_learner_grows_one_tree_everywhere(client, only, spec, n_classes):
    X, y, weights = sample(n_classes)
    learner = make_learner(spec, regression=not n_classes)
    if spec in ("sliq", "sprint"):
        learner.set_params(max_depth=6)  # each of their levels is a round trip
    prints = {"inline": clone(learner).set_params(n_jobs=1).fit(X, y, weights).fingerprint()}
    for n_workers in (1, 2, 3):
        only(n_workers)
        prints[n_workers] = clone(learner).fit(X, y, weights, client=client).fingerprint()
    if spec.startswith(NEED_THE_WHOLE_TABLE):
        with pytest.raises(InputError, match="needs the whole table"):
            clone(learner).fit(*in_partitions(X, y), weights, client=client)
    else:
        prints["shards"] = clone(learner).fit(*in_partitions(X, y), weights, client=client).fingerprint()
    prints["threads"] = fit_tuned(clone(learner).set_params(n_jobs=2), "tasks", X, y, weights)[0].fingerprint()
    assert len(set(prints.values())) == 1, prints


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("batch", [5000, DEFAULT_TUNING.batch_nonzeros])
def test_a_mostly_zero_table_grows_one_tree_everywhere(client, kind, batch):
    X, y = noisy(8000)
    X, y = X * (X.abs() > 1.8), y.astype(int)
    expected = kind(n_jobs=1).fit(X, y).fingerprint()
    for data in ((X, y), in_partitions(X, y)):
        fitted, n_searched = fit_tuned(kind(), replace(DEFAULT_TUNING, batch_nonzeros=batch), *data, client=client)
        assert n_searched[Search.NONZEROS]
        assert fitted.fingerprint() == expected


@pytest.mark.parametrize("spec", ["c45", "assistant"])
def test_shared_rows_that_are_taken_up_in_batches(client, spec):
    X, y, _ = awkward(5, 1200, 2, missing=0.2)
    learner = make_learner(spec).set_params(max_depth=3, subtree_raising=False) if spec == "c45" else make_learner(spec)
    tuning = replace(DEFAULT_TUNING, level_growth=1.0, level_cells=0, cases_worth_a_round_trip=300)
    expected = clone(learner).fit(X, y).fingerprint()
    for data in ((X, y), in_partitions(X, pd.Series(y))):
        assert fit_tuned(learner, tuning, *data, client=client)[0].fingerprint() == expected


@pytest.mark.parametrize(("seed", "missing"), [(1, 0.0), (3, 0.1)])
def test_subtrees_are_raised_on_the_workers_as_in_memory(client, monkeypatch, seed, missing):
    X, y, _ = awkward(seed, 150, 2, missing)
    grafts, grafted = [], raising.graft
    monkeypatch.setattr(raising, "graft", lambda tree, new: grafts.append(len(new)) or grafted(tree, new))
    model = C45Classifier().fit(*in_partitions(X, y), client=client)
    assert 1 in grafts  # a node too large for a task took its child's place
    assert model.fingerprint() == C45Classifier().fit(X, y).fingerprint()


def test_sampled_columns_are_drawn_alike_on_workers(client):
    X, y, _ = sample(3)
    recipe = Recipe(Gini(), column_sample=ColumnSample(3, seed=1))
    tuning = replace(DEFAULT_TUNING, cases_worth_a_round_trip=100)
    trainings = [
        CARTClassifier().prepare(*data, tuning=tuning)
        for data in [(X, y), (X, y, None, client), (*in_partitions(X, y), None, client)]
    ]
    assert len({each.model(each.grow(recipe)).fingerprint() for each in trainings}) == 1


def test_one_fit_searches_on_several_workers(client):
    X, y = noisy(20_000)
    with get_task_stream(client) as stream:
        CARTClassifier().fit(X, y, client=client)
    for name in ("search_level", "grow_subtrees"):
        assert len({task["worker"] for task in stream.data if task["key"].startswith(name)}) == 3


@pytest.mark.parametrize("n_workers", [1, 2])
def test_an_array_is_fitted_and_predicted_in_place(client, only, n_workers):
    only(n_workers)
    X, y = (each.to_numpy() for each in noisy(6000, columns=20, values="tied"))
    weights, blocks = np.arange(len(y)) % 3, da.from_array(X, chunks=(2500, 7))
    learner = CARTClassifier(categorical_features=[2, 19], max_depth=4)
    model = clone(learner).fit(blocks, da.from_array(y, chunks=999), da.from_array(weights), client=client)
    assert model.fingerprint() == learner.fit(X, y, weights).fingerprint()
    for method in ("predict", "predict_proba", "apply"):
        lazy = getattr(model, method)(blocks)
        assert np.array_equal(client.compute(lazy).result(), getattr(learner, method)(X))


def test_a_frame_with_empty_partitions_is_predicted(client):
    X, y, _ = sample(0)
    model = CARTRegressor(max_depth=5).fit(X, y)
    frame = dd.from_pandas(X.assign(row=X.index), npartitions=4)
    predicted = client.compute(model.predict(frame[frame.row >= 2500])).result()
    assert np.array_equal(predicted, model.predict(X[2500:]))


def test_the_target_of_a_shuffled_frame_stays_with_its_rows(client):
    X, y = noisy(5000, columns=6)
    frame = dd.from_pandas(X.assign(target=y), npartitions=4).shuffle("x0", shuffle_method="tasks")
    model = CARTClassifier(max_depth=3).fit(frame.drop(columns="target"), frame["target"], client=client)
    assert model.fingerprint() == CARTClassifier(max_depth=3).fit(X, y).fingerprint()


def test_bad_collections_are_refused(client):
    X, y = noisy(100, columns=5)
    with pytest.raises(InputError, match="client="):
        C45Classifier().fit(*in_partitions(X, y))
    with pytest.raises(InputError, match="100 rows, but y has 99"):
        C45Classifier().fit(in_partitions(X, y)[0], y[1:], client=client)
    with pytest.raises(InputError, match=r"distributed\.Client"):
        C45Classifier().fit(X, y, client="tcp://scheduler")
