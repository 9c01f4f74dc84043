import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import dtbench
from dtbench import InputError
from dtbench.learners.adapters import adapter_for
from dtbench.learners.catalogue import BASELINES
from dtbench.learners.registry import make_learner, parse_spec, split_specs


def test_specs():
    assert split_specs("c45:confidence=0.1, id3:bins={'a,b': [1, 2]},") == [
        "c45:confidence=0.1",
        "id3:bins={'a,b': [1, 2]}",
    ]
    settings = {"bins": {"a": [1]}, "max_depth": None, "class_weight": "balanced"}
    assert parse_spec("id3:bins={'a':[1]}:max_depth=none:class_weight=balanced") == ("id3", settings)
    assert make_learner("knn:n_neighbors=3").new().n_neighbors == 3
    assert make_learner("cart:max_depth=2", regression=True).max_depth == 2


def test_a_setting_reaches_the_class_that_was_named():
    bagging = make_learner("sklearn.ensemble.BaggingClassifier:estimator=cart:random_state=3", seed=0).new()
    assert (type(bagging).__name__, type(bagging.estimator).__name__) == ("BaggingClassifier", "CARTClassifier")
    assert bagging.random_state == 3


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("c4", "did you mean 'c45'"),
        ("c45:confidense=0.1", "did you mean 'confidence'"),
        ("c45:0.1", "write its parameters"),
        ("c45:confidence=high", "confidence must be"),
        ("os.getcwd", "is not a class"),
        ("no.such.Class", "cannot import the learner no.such.Class: ModuleNotFoundError"),
        ("sklearn.svm.SVR", "does not do classification"),
    ],
)
def test_bad_specs_name_their_cause(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_learner(spec)


def mixed(n_rows, seed):
    random = np.random.default_rng(seed)
    size, colour = (
        random.normal(size=n_rows),
        random.choice(["red", "蓝", f"only in {seed}"], n_rows, p=[0.45, 0.5, 0.05]),
    )
    X = pd.DataFrame({"size [mm]": size * 1e6, "colour": colour, "empty": np.nan})
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, n_rows), "D")
    return X.mask(random.random(X.shape) < 0.03), 1000 * (size + 2 * (colour == "red"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", [*BASELINES, "sklearn.ensemble.GradientBoostingClassifier:n_estimators=10"])
def test_baselines_learn_from_text_dates_and_gaps(name):
    (X, y), (new_X, new_y) = mixed(300, 0), mixed(100, 1)
    labels, new_labels = np.where(y > 1000, "high", "low"), np.where(new_y > 1000, "high", "low")
    model = make_learner(name, seed=0).fit(X, labels)
    assert np.mean(model.predict(new_X) == new_labels) > (0.4 if name == "majority" else 0.78)
    assert (adapter_for(model).structure(model).leaves > 1) == any(
        word in name for word in ("tree", "forest", "oosting")
    )
    if name in BASELINES.keys() - {"naive-bayes", "majority"}:
        errors = make_learner(name, regression=True, seed=0).fit(X, y).predict(new_X) - new_y
        assert errors.std() < 0.6 * new_y.std()


def test_naive_bayes_is_scikit_learns_on_columns_of_one_kind():
    X, y = dtbench.load("iris")
    ours = make_learner("naive-bayes").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(ours, GaussianNB().fit(X, y).predict_proba(X), atol=1e-5)
    codes = X.gt(X.mean()).astype(int)
    ours = make_learner("naive-bayes").fit(codes.astype(str), y).predict_proba(codes.astype(str))
    np.testing.assert_allclose(ours, CategoricalNB(min_categories=3).fit(codes, y).predict_proba(codes))
