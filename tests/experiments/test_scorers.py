"""Metrics by name and by function, training scores, stability and the curves of two classes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench.experiments.diagnosis import importance_spread, root_agreement
from dtbench.report.two_class_plots import curves_of

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(240, 3))
NUMBERS = X[:, 0] + RANDOM.normal(size=240)
TWO = (NUMBERS > 0.5).astype(int)
THREE = np.digitize(NUMBERS, [-0.5, 0.5])
WEIGHTS = RANDOM.random(240) + 0.5
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)


def by_scikit_learn(scorer, estimator, y, weights, folds=FOLDS):
    scores = []
    for train, test in folds.split(X, TWO if y is NUMBERS else y):
        fitting, scoring = ({} if weights is None else {"sample_weight": weights[rows]} for rows in (train, test))
        scores.append(
            metrics.get_scorer(scorer)(estimator.fit(X[train], y[train], **fitting), X[test], y[test], **scoring)
        )
    return np.array(scores)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_built_in_metrics_equal_scikit_learns(y, weights):
    folds = dtbench.cross_validate(TREE, X, y, cv=FOLDS, sample_weight=weights)
    for own, scorer in (("mcc", "matthews_corrcoef"), ("brier", "neg_brier_score"), ("average_precision",) * 2):
        sign = -1 if own == "brier" else 1
        np.testing.assert_allclose(sign * folds[own], by_scikit_learn(scorer, TREE, y, weights))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "estimator", "y"),
    [
        ("jaccard", TREE, TWO),
        ("roc_auc", LinearSVC(), TWO),
        ("roc_auc", TREE, TWO),
        ("neg_log_loss", TREE, THREE),
        ("f1_weighted", TREE, THREE),
        ("top_k_accuracy", GaussianNB(), THREE),
        ("neg_median_absolute_error", LinearRegression(), NUMBERS),
    ],
)
def test_named_scorers_equal_scikit_learns(name, estimator, y, weights):
    splits = list(FOLDS.split(X, TWO if y is NUMBERS else y))
    folds = dtbench.cross_validate(estimator, X, y, cv=splits, metric=name, sample_weight=weights)
    np.testing.assert_allclose(folds[name], by_scikit_learn(name, estimator, y, weights))


@pytest.mark.parametrize(
    ("function", "column", "same"),
    [(metrics.roc_auc_score, "roc_auc_score", "auc"), (metrics.log_loss, "own_log_loss", "log_loss")],
)
def test_a_function_of_probabilities_gets_them(function, column, same):
    folds = dtbench.cross_validate(TREE, X, tuple(np.where(TWO, "ill", "well")), cv=3, metric=function)
    np.testing.assert_allclose(folds[column], folds[same])


def test_among_words_the_rarer_class_is_positive():
    words = np.where(TWO, "ill", "well")
    folds = dtbench.cross_validate(GaussianNB(), X, words, cv=list(FOLDS.split(X, TWO)), metric="jaccard")
    for name in ("jaccard", "average_precision"):
        np.testing.assert_allclose(folds[name], by_scikit_learn(name, GaussianNB(), TWO, None))


def test_functions_of_each_form_judge_a_comparison():
    def hits(model, rows, truth):
        return np.mean(model.predict(rows) == truth)

    forms = {
        "hits": hits,
        "accuracy_score": metrics.accuracy_score,
        "zero_one_loss": metrics.zero_one_loss,
        "neg_zero_one_loss": metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False),
    }
    for name, metric in forms.items():
        results = dtbench.compare("majority,c45", "iris", cv=3, metric=metric)
        accuracy = results.summary["accuracy"]
        expected = {"zero_one_loss": 1 - accuracy, "neg_zero_one_loss": accuracy - 1}.get(name, accuracy)
        np.testing.assert_allclose(results.summary[name], expected)
        assert f"c45 has the {'lowest' if name == 'zero_one_loss' else 'highest'} {name}" in results.conclusion
    assert "neg_zero_one_loss" in results.report()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "acuracy"}, "unknown metric"),
        ({"metric": "cost"}, "needs costs"),
        ({"metric": "jaccard"}, "jaccard cannot score data: .*multiclass"),
        ({"metric": lambda truth, predicted: 1.0, "sample_weight": WEIGHTS}, "sample_weight"),
        ({"metric": lambda model, rows, truth: 1.0, "sample_weight": WEIGHTS}, "sample_weight"),
        ({"sample_weight": -WEIGHTS}, "negative"),
    ],
)
def test_what_cannot_be_scored_is_refused(options, cause):
    with pytest.raises(dtbench.InputError, match=cause):
        dtbench.compare("c45", (X, THREE), **options)


def test_a_scorer_of_the_other_task_gives_way():
    with pytest.warns(dtbench.Notice, match="does not apply to classification"):
        assert "best accuracy" in dtbench.compare("c45,majority", "iris", metric="neg_max_error").conclusion


def test_a_scorer_pools_small_folds():
    results = dtbench.compare(GaussianNB(), (X[:40], TWO[:40]), cv=40, metric="jaccard", predictions=True)
    rows = results.predictions
    assert results.summary["jaccard"].item() == pytest.approx(metrics.jaccard_score(rows.truth, rows.prediction))
    expected = metrics.average_precision_score(rows.truth, rows["p(1)"])
    assert results.summary["average_precision"].item() == pytest.approx(expected)


@pytest.mark.parametrize(("metric", "scorer"), [("f1_weighted",) * 2, ("brier", "neg_brier_score")])
def test_tuning_chooses_as_a_grid_search_does(metric, scorer):
    grid = {"max_depth": [1, 2, 6]}
    tuning = dtbench.tune(dtbench.CARTClassifier(), (X, TWO), grid, cv=3, metric=metric)
    search = GridSearchCV(dtbench.CARTClassifier(), grid, scoring=scorer, cv=FOLDS).fit(X, TWO)
    assert tuning.best_params == search.best_params_
    assert tuning.settings[metric][0] == pytest.approx(abs(search.best_score_))
    assert metric.split("_")[0] in tuning.to_text().lower()


def test_training_scores_equal_scikit_learns():
    expected = cross_validate(TREE, X, TWO, cv=FOLDS, scoring=["accuracy", "roc_auc"], return_train_score=True)
    folds = dtbench.compare(TREE, (X, TWO), cv=3, metric="auc").folds
    np.testing.assert_allclose(folds["train_accuracy"], expected["train_accuracy"])
    np.testing.assert_allclose(folds["train_auc"], expected["train_roc_auc"])
    assert "train_accuracy" not in dtbench.cross_validate(TREE, X, TWO, cv=3)
    asked = dtbench.cross_validate(TREE, X, TWO, cv=3, return_train_score=True)
    np.testing.assert_allclose(asked["train_accuracy"], expected["train_accuracy"])


def test_a_tree_that_learns_by_heart_does_not_look_stable():
    summary = dtbench.compare("majority,cart:max_depth=1,cart", (X, TWO)).summary
    guess, stump, full = summary["prediction_agreement"]
    assert guess == 1 > stump > full
    assert full == pytest.approx(summary["accuracy"].iloc[2])  # the other folds' trees know each row's class


def test_the_summary_has_nodes_expected_tests_and_the_usual_root():
    table = pd.DataFrame(X, columns=["signal", "noise", "static"])
    summary = dtbench.compare("cart:max_depth=1,sklearn-tree:max_depth=1", (table, TWO), cv=3).summary
    expected = {"nodes": 3, "expected_tests": 1, "root": "signal", "root_agreement": 1}
    assert summary[list(expected)].to_dict("records") == [expected] * 2


def test_stability_of_roots_and_importances():
    assert root_agreement(["a", "b", "a", None]) == ("a", 0.5)
    assert importance_spread([[1, 0], [0, 1]]) == 0.5
    assert importance_spread([[0.3, 0.7]] * 3) == pytest.approx(0)


def test_peak_memory_is_measured_on_request():
    results = dtbench.compare("cart,sklearn-tree", "wdbc", cv=2, memory=True)
    assert (results.summary["peak_bytes"] > 10_000).all()
    assert "Memory" in results.to_text()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_the_curves_are_those_of_the_out_of_fold_predictions(tmp_path, weights):
    for _ in range(2):
        options = {"sample_weight": weights, "predictions": True, "journal": tmp_path / "journal"}
        results = dtbench.compare(LogisticRegression(), (X, TWO), cv=3, **options)
        curves = curves_of(results.rankings)
        scores = results.predictions["p(1)"]
        assert metrics.auc(*curves.roc) == pytest.approx(metrics.roc_auc_score(TWO, scores, sample_weight=weights))
        recall, precision = curves.precision_recall
        area = -np.diff(recall) @ precision[:-1]
        assert area == pytest.approx(metrics.average_precision_score(TWO, scores, sample_weight=weights))
    if weights is None:
        np.testing.assert_allclose(curves.calibration[::-1], calibration_curve(TWO, scores, n_bins=10))
        top_tenth = pd.Series(TWO)[scores.nlargest(24).index]
        assert np.interp(0.1, *curves.lift) == pytest.approx(top_tenth.mean() / TWO.mean())
    assert "ROC, precision-recall, lift and calibration" in results.report()


def test_a_large_folds_ranking_is_small_and_close():
    rows = np.random.default_rng(1).normal(size=(12_000, 2))
    truth = rows.sum(axis=1) > 1
    results = dtbench.compare(GaussianNB(), (rows[:, :1], truth), cv=2, predictions=True)
    assert len(results.rankings) <= 2000
    exact = metrics.roc_auc_score(truth, results.predictions["p(True)"])
    assert metrics.auc(*curves_of(results.rankings).roc) == pytest.approx(exact, abs=1e-4)
