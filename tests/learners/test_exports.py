"""Saving and every export, for each of our own learners in the registry."""

import json
import pickle
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import dtbench
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.exports import Exports
from dtbench.learners.registry import make_learner
from dtbench.model.export.modelfile import checksum
from tests import truth
from tests.export.databases import assert_same_predictions, run_duckdb, run_sqlite


def own_learners(regression):
    found = {}
    for name in LEARNERS:
        with suppress(dtbench.InputError):  # the wrong task, or a baseline that is not installed
            if isinstance(estimator := make_learner(name, regression=regression, seed=0), Exports):
                found[name] = estimator
    return found


pytestmark = pytest.mark.filterwarnings("ignore:some cells hold unseen levels")
CLASSIFIERS, REGRESSORS = own_learners(False), own_learners(True)
each_classifier = pytest.mark.parametrize("name", CLASSIFIERS)


def spoiled(X, seed=0):
    """With a fifth of the cells blank, and some levels unseen."""
    rng = np.random.default_rng(seed)
    X = X.astype({name: "str" for name in X if X[name].dtype == "category"})
    for name in X:
        if X[name].dtype == "str":
            X[name] = X[name].mask(rng.random(len(X)) < 0.05, "unseen")
    return X.mask(rng.random(X.shape) < 0.2)


def assert_travels(model, X, folder):
    """The SQL, and the model read back from its file, answer as the model does."""
    expected = model.predict(X)
    assert_same_predictions(run_sqlite(model.to_sql(), X).prediction, expected)
    assert_same_predictions(run_duckdb(model.to_sql(dialect="duckdb"), X).prediction, expected)
    model.save(folder / "model.json")
    loaded = dtbench.load_model(folder / "model.json")
    assert (type(loaded), repr(loaded), loaded.fingerprint()) == (type(model), repr(model), model.fingerprint())
    np.testing.assert_array_equal(loaded.predict(X), expected, strict=True)
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    if is_classifier(model):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def pair(low, high):
    return pd.DataFrame({"x": [low] * 20 + [high] * 20}), pd.Series(["a"] * 20 + ["b"] * 20)


@pytest.mark.parametrize(
    ("estimator", "data"),
    [
        pytest.param(each, data, id=f"{name}-{data}")
        for name, each in CLASSIFIERS.items()
        for data in ("labor", "penguins")
    ]
    + [pytest.param(each, "cpu", id=f"{name}-cpu") for name, each in REGRESSORS.items()],
)
def test_bundled_data(estimator, data, tmp_path):
    X, y = dtbench.load(data)
    model, new = clone(estimator).fit(X, y), spoiled(X)
    assert_travels(model, pd.concat([X, new], ignore_index=True), tmp_path)
    assert ElementTree.fromstring(model.to_svg()).tag.endswith("svg")
    assert sum(line.startswith("IF ") for line in model.to_rules().splitlines()) == model.get_n_leaves()
    assert model.explain(new.iloc[3]) == model.explain(new, 3)
    if is_classifier(model):
        assert f"= {model.predict(new)[3]}  [" in model.explain(new, 3).splitlines()[-1]


@pytest.mark.parametrize(
    "spec",
    [
        "id3:bins={'duration': [1.5, 2.5]}",
        "c45:prune=reduced-error:feature_costs={'duration': 2}",
        "c50:soft_thresholds=true:costs={('bad', 'good'): 4}",
        "c50-boost:rules=true:winnow=true",
        "c50-boost:soft_thresholds=true",
        "cart:costs={('bad', 'good'): 4}:class_weight=balanced",
        "chaid:exhaustive=true",
        "adaboost:estimator=c45:estimator__max_depth=2:n_estimators=5",
    ],
)
def test_other_settings_with_weights(spec, tmp_path):
    X, y = dtbench.load("labor")
    model = make_learner(spec).fit(X, y, sample_weight=np.random.default_rng(0).lognormal(size=len(X)))
    assert_travels(model, spoiled(X), tmp_path)


@pytest.mark.parametrize("data", truth.SETS)
def test_reference_data(data, tmp_path):
    """Each set with one learner, in rotation; scripts/check_exports.py tries every pair on every row."""
    X, y = truth.dataset(data)
    estimators = list((REGRESSORS if y.dtype.kind == "f" else CLASSIFIERS).values())
    rows = np.random.default_rng(0).permutation(len(X))[:300]
    model = clone(estimators[list(truth.SETS).index(data) % len(estimators)]).fit(X.iloc[rows], y[rows])
    assert_travels(model, spoiled(X.iloc[rows[:100]]), tmp_path)


@each_classifier
@pytest.mark.parametrize(
    ("low", "high"),
    [
        (1e-9, 3e-9),
        (1e-5, 3e-5),
        (20240103, 20240104),
        (2**53, 2**53 + 1),
        (1.0, np.nextafter(1, 2)),
        (1.5e308, 1.7e308),
        (pd.Timestamp("2024-01-03 10:00:00"), pd.Timestamp("2024-01-03 10:00:01")),
    ],
)
def test_close_values_stay_apart(name, low, high, tmp_path):
    X, y = pair(low, high)
    model = clone(CLASSIFIERS[name]).fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    written = next(line for line in model.to_rules().splitlines() if "x <= " in line).split("x <= ")[1]
    written = written.split(" THEN")[0].split(" or ")[0]
    threshold = (float if low == 20240103 else type(high))(written)
    assert low <= threshold < high
    assert all(written in text for text in (model.to_text(), model.to_dot(), model.to_svg()))
    if isinstance(low, float):
        X = pd.DataFrame({"x": [low, np.nextafter(threshold, 0), threshold, np.nextafter(threshold, np.inf), high]})
        assert model.predict(X).tolist() == list("aaabb")
    assert_travels(model, X, tmp_path)


@each_classifier
def test_awkward_names_and_values(name, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"R&D<5": rng.random(200), 'a"b': rng.random(200), "年龄": rng.integers(9, size=200)})
    X["order"] = rng.choice(["l'eau", "NA", "None"], 200)
    y = np.where((X["order"] == "l'eau") ^ (X.iloc[:, :3].sum(axis=1) > 7), "line\nbreak", "<b>")
    model = clone(CLASSIFIERS[name]).fit(X, y)
    assert_travels(model, spoiled(X), tmp_path)
    assert {"line\\nbreak", "<b>"} <= set(ElementTree.fromstring(model.to_svg()).itertext())


@pytest.mark.parametrize("cells", [[1, 2], [1.0, 2.0, np.nan]])
def test_categories_that_now_look_like_numbers(cells, tmp_path):
    model = dtbench.C45Classifier().fit(pd.DataFrame({"x": ["1", "2", "X"] * 10}), list("abc") * 10)
    X = pd.DataFrame({"x": cells})
    assert model.predict(X)[:2].tolist() == ["a", "b"]
    assert_travels(model, X, tmp_path)


@pytest.mark.parametrize("data", ["weather-nominal", "labor", "vote", "zoo", "soybean"])
def test_a_csv_that_duckdb_typed_for_itself(data, tmp_path):
    X, y = dtbench.load(data)
    X.to_csv(path := tmp_path / "new.csv", index=False)
    model = dtbench.ID3Classifier().fit(X, y)
    found = run_duckdb(f"CREATE VIEW new AS FROM '{path}'; {model.to_sql('new', 'duckdb')}", X)
    assert_same_predictions(found.prediction, model.predict(X))


def test_c45_shares_a_missing_cell_in_sql_too():
    model = dtbench.C45Classifier().fit(pd.DataFrame({"x": [1] * 60 + [2] * 40}), ["a"] * 33 + ["b"] * 67)
    found = run_sqlite(model.to_sql(proba=True), pd.DataFrame({"x": [np.nan]})).iloc[0]
    assert model.get_n_leaves() == 2
    assert (found.prediction, found.probability_b) == ("b", pytest.approx(0.67))


def test_a_tree_2399_deep(tmp_path):
    X = pd.DataFrame({"x": np.arange(2400)})
    model = pickle.loads(pickle.dumps(dtbench.CARTClassifier().fit(X, X.x % 2)))
    assert model.get_depth() == 2399
    assert_travels(model, X.iloc[[0, 1, 1200, 2398, 2399]], tmp_path)
    assert all(len(text) < 3e6 for text in (model.to_text(), model.to_rules(), model.to_dot(), model.to_svg()))


def test_columns_without_names_are_numbered(tmp_path):
    X, y = dtbench.load("iris")
    model = dtbench.CARTClassifier().fit(X.to_numpy(np.float32), y)
    assert_travels(model, X.astype(np.float32).set_axis(["x0", "x1", "x2", "x3"], axis=1), tmp_path)
    assert model.explain([5, 3, 1, 0.2]) == model.explain(X.to_numpy(), 0)


def test_parameters_come_back_as_they_were(tmp_path):
    settings = {
        "class_weight": {"a": 2.0, "b": np.float64(1)},
        "categorical_features": ("x",),
        "max_depth": np.int64(3),
    }
    dtbench.C45Classifier(**settings).fit(*pair(1, 2)).save(tmp_path / "model.json")
    assert dtbench.load_model(tmp_path / "model.json").get_params().items() >= settings.items()


def test_a_subclass_is_saved_as_the_class_that_it_extends(tmp_path):
    class Mine(dtbench.C45Classifier):
        pass

    Mine().fit(*pair(1, 2)).save(tmp_path / "model.json")
    assert type(dtbench.load_model(tmp_path / "model.json")) is dtbench.C45Classifier


@pytest.mark.parametrize(
    "estimator",
    [
        {},
        {"class": "load_model", "parameters": {}},
        {"class": "sklearn.tree.DecisionTreeClassifier", "parameters": {}},
        {"class": "CARTRegressor", "parameters": {}},
        {"class": ["C45Classifier"], "parameters": {}},
        {"class": "C45Classifier", "parameters": {"model_": 1}},
        {"class": "C45Classifier", "parameters": {"max_depth": {"pickle": ""}}},
        {"class": "C45Classifier", "parameters": []},
    ],
)
def test_a_file_can_name_only_a_fitting_estimator_of_ours(estimator, tmp_path):
    dtbench.C45Classifier().fit(*pair(1, 2)).save(path := tmp_path / "model.json")
    document = json.loads(path.read_text()) | {"estimator": estimator}
    path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    with pytest.raises(dtbench.InputError, match="is damaged"):
        dtbench.load_model(path)


def test_gains():
    X, y = dtbench.load("weather-nominal")
    assert dtbench.ID3Classifier().fit(X, y).gains(X, y).gain.idxmax() == "outlook"


def test_a_notebook_shows_the_tree_once_there_is_one():
    model = dtbench.C45Classifier()
    assert "<svg xmlns" not in model._repr_mimebundle_()["text/html"]
    with pytest.raises(NotFittedError):
        model.to_text()
    assert model.fit(*pair(1, 2)).to_svg() in model._repr_mimebundle_()["text/html"]
