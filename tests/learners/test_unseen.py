"""Levels that the training data lacked."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import dtbench
from dtbench import (
    AdaBoostClassifier,
    C45Classifier,
    CARTClassifier,
    CHAIDClassifier,
    CHAIDRegressor,
    CLSClassifier,
    ID3Classifier,
    InputError,
)
from dtbench.data.levels import UNSEEN, match_levels
from dtbench.runtime.errors import Notice
from tests.export.databases import run_sqlite

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")
each_binned = pytest.mark.parametrize("learner", [ID3Classifier, CHAIDClassifier, CLSClassifier])

PLANS = pd.DataFrame({"plan": ["p"] * 45 + ["q"] * 45 + [None] * 10})
CHURN = np.array(["stay"] * 90 + ["leave"] * 10)
NEW = pd.DataFrame({"plan": ["new", None, "", "p"]})


@each_binned
@pytest.mark.parametrize("prune", [None, "pessimistic", "cv", "reduced-error", "minimum-error"])
def test_the_node_answers_for_an_unseen_level(learner, prune):
    model = learner(prune=prune).fit(PLANS, CHURN)
    assert model.predict_proba(NEW)[:, 0] == pytest.approx([0.1, 1, 1, 0], abs=0.01)
    assert model.predict(NEW).tolist() == ["stay", "leave", "leave", "stay"]
    assert (model.apply(NEW) == 0).tolist() == [True, False, False, False]


def test_the_node_gives_its_mean_in_regression():
    model = CHAIDRegressor().fit(PLANS, (CHURN == "leave") * 100.0 + np.arange(100) % 2)
    assert model.predict(NEW[:2]) == pytest.approx([10.5, 100.5])


def test_a_level_that_only_the_node_lacks_is_not_missing_either():
    others = pd.DataFrame({"plan": ["p", "q", "r", None] * 100})
    X = pd.concat([PLANS.assign(area="north"), others.assign(area="south")])
    model = CHAIDClassifier(min_samples_leaf=1).fit(X, [*CHURN, *["other"] * 400])
    assert model.predict_proba(pd.DataFrame({"plan": ["r"], "area": ["north"]}))[0] == pytest.approx([0.1, 0, 0.9])


@each_binned
def test_the_exports_tell_unseen_from_missing(learner):
    model = learner().fit(PLANS, CHURN)
    assert model.explain(NEW, 0).startswith("plan has a level not seen in training\n-> stay  [node 0, 100 training")
    assert model.explain(NEW, 1).startswith("plan is missing\nso it follows plan is missing\n-> leave")
    assert "# if unanswered: stay" in model.to_text(details=True)
    assert "takes the prediction for all training rows that reached that test" in model.to_rules()
    assert run_sqlite(model.to_sql(), NEW).prediction.tolist() == ["stay", "leave", "leave", "stay"]
    assert run_sqlite(model.to_sql(proba=True), NEW).probability_leave.tolist() == [0.1, 1, 1, 0]


@pytest.mark.parametrize("estimator", [ID3Classifier(), CHAIDClassifier(), AdaBoostClassifier(CLSClassifier())])
def test_a_saved_model_tells_them_apart(estimator, tmp_path):
    estimator.fit(PLANS, CHURN).save(tmp_path / "model.json")
    assert dtbench.load_model(tmp_path / "model.json").predict(NEW).tolist() == ["stay", "leave", "leave", "stay"]


@each_binned
def test_a_fold_tells_them_apart(learner):
    X = pd.concat([PLANS, pd.DataFrame({"plan": ["new"] * 5})])
    folds = dtbench.cross_validate(learner(), X, [*CHURN, *["stay"] * 5], cv=[(np.arange(100), np.arange(100, 105))])
    assert folds.accuracy.tolist() == [1]


COLOURS = pd.DataFrame({"colour": ["red"] * 20 + ["blue"] * 20, "shop": ["x", "y"] * 20})
HALVES = ["a"] * 20 + ["b"] * 20


@pytest.mark.parametrize(
    ("levels", "cells", "codes"),
    [
        (["blue", "red"], ["RED", " Blue ", "red.", "red\xa0", "\uff32\uff25\uff24", "rot"], [1, 0, 1, 1, 1, UNSEEN]),
        (["New York", "l'été"], ["NEW  YORK", "L\u2019ÉTÉ", "l'e\u0301te\u0301", "l'ete"], [0, 1, 1, UNSEEN]),
        (["Straße", "οδός", "\u0131l\u0131k"], ["STRASSE", "ΟΔΌΣ", "ILIK"], [0, 1, 2]),
        (["Maße", "Masse"], ["MASSE", "maße"], [1, 0]),
        (["RED", "red"], ["red", "RED  ", "Red"], [1, 0, UNSEEN]),
        (["01", "A-"], ["1", "A", 1], [UNSEEN, UNSEEN, 0]),
        ([False, True], [" TRUE", "0", "maybe"], [1, 0, UNSEEN]),
        (["a"], ["", "  ", "?", "NA"], [np.nan, np.nan, np.nan, UNSEEN]),
        (["?", "a"], ["?", ""], [0, np.nan]),
    ],
)
def test_a_cell_takes_the_one_level_that_it_can_mean(levels, cells, codes):
    np.testing.assert_array_equal(match_levels(levels, cells), codes)


@pytest.mark.parametrize("learner", [ID3Classifier, C45Classifier, CARTClassifier])
def test_another_case_gives_the_same_predictions_and_no_notice(learner):
    model = learner().fit(COLOURS, HALVES)
    with warnings.catch_warnings(action="error"):
        assert model.predict(COLOURS.map(str.upper)).tolist() == HALVES


def test_unseen_cells_are_counted_by_column():
    new = pd.DataFrame({"colour": ["green", "blue", "pink", None], "shop": ["z"] * 4})
    with pytest.warns(Notice, match="unseen levels.*: 2 in 'colour', 4 in 'shop'$"):
        assert C45Classifier().fit(COLOURS, HALVES).predict(new).tolist() == ["a", "b", "a", "a"]


def test_a_tested_column_of_unseen_cells_is_refused_unless_there_is_just_one():
    model = C45Classifier().fit(COLOURS, HALVES)
    new = pd.DataFrame({"colour": ["rouge", None, "bleu"], "shop": "x"})
    with pytest.raises(InputError, match=r"none of the 2 values in column 'colour' .* such as 'blue', 'red'"):
        model.predict(new)
    with pytest.warns(Notice, match="1 in 'colour'"):
        assert model.predict(new[:2]).tolist() == ["a", "a"]


def test_a_fold_of_unseen_levels_is_scored_without_a_word():
    X = pd.concat([COLOURS, pd.DataFrame({"colour": ["green"] * 4, "shop": "x"})])
    with warnings.catch_warnings(action="error", category=Notice):
        folds = dtbench.cross_validate(C45Classifier(), X, [*HALVES, *"aaab"], cv=[(np.arange(40), np.arange(40, 44))])
    assert folds.accuracy.tolist() == [0.75]


def test_so_is_the_fold_of_a_tree_inside_a_pipeline():
    X = pd.concat([COLOURS, pd.DataFrame({"colour": ["green"] * 4, "shop": "x"})])
    pipeline = make_pipeline(FunctionTransformer(), C45Classifier())
    with warnings.catch_warnings(action="error", category=Notice):
        folds = dtbench.cross_validate(pipeline, X, [*HALVES, *"aaab"], cv=[(np.arange(40), np.arange(40, 44))])
    assert folds.accuracy.tolist() == [0.75]
