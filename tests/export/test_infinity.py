"""Infinity is a value beyond all others, in every export as in `predict`."""

import re

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench.learners.registry import make_learner

LEARNERS = ["id3", "c45", "c50:soft_thresholds=true", "c50-rules", "cart", "chaid", "sliq", "assistant", "adaboost"]
LARGEST = np.finfo(float).max
NEW = pd.DataFrame({"x": [-np.inf, -LARGEST, 0.0, 1.0, 1.5, 2.0, LARGEST, np.inf, np.nan], "other": 0})


@pytest.fixture(scope="module", params=[(-np.inf, 1.0, 2.0, np.inf), (-np.inf, np.inf)], ids=["mixed", "alone"])
def data(request):
    X = pd.DataFrame({"x": np.repeat(request.param, 30), "other": 0})
    return X, np.repeat(list("abcd"[: len(request.param)]), 30)


@pytest.fixture(scope="module", params=LEARNERS)
def model(request, data):
    return make_learner(request.param, regression=False, seed=0).fit(*data)


def test_sql_agrees(database, model):
    assert model.predict(NEW)[0] != model.predict(NEW)[-2]
    assert database.run(model.to_sql(dialect=database.dialect), NEW).prediction.tolist() == model.predict(NEW).tolist()
    found = database.run(model.to_sql(dialect=database.dialect, proba=True), NEW)
    np.testing.assert_allclose(found.filter(like="probability").to_numpy(float), model.predict_proba(NEW), atol=1e-12)


def test_the_saved_model_agrees(model, tmp_path):
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(
        dtbench.load_model(tmp_path / "model.json").predict_proba(NEW), model.predict_proba(NEW)
    )


def test_no_export_shows_a_threshold_that_is_not_finite(model, data):
    texts = [model.to_text(details=True), model.to_rules(), model.to_dot(), model.to_svg()]
    texts += [model.explain(NEW, row) for row in range(len(NEW))]
    assert not re.search(r"\b(inf|nan)\b", "".join(texts))


def test_the_explained_path_ends_where_the_row_does(data):
    model = dtbench.CARTClassifier().fit(*data)
    for row, node in enumerate(model.apply(NEW)):
        assert f"[node {node}," in model.explain(NEW, row)


def test_gains_cut_at_a_finite_threshold(data):
    model = dtbench.CARTClassifier().fit(*data)
    X = pd.DataFrame({"x": [-np.inf, data[0].x[30]], "other": 0})
    row = model.gains(X, ["a", "b"]).loc["x"]
    assert row.gain == 1
    assert -np.inf < float(row.split.removeprefix("<= ")) < X.x[1]
