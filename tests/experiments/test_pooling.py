import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

import dtbench

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 2))
Y = X[:, 0] + RANDOM.normal(size=30)


@pytest.mark.parametrize(("n_rows", "cv"), [(30, LeaveOneOut()), (14, KFold(10))])
def test_small_regression_folds_are_pooled(n_rows, cv):
    data = X[:n_rows], Y[:n_rows]
    predicted = cross_val_predict(LinearRegression(), *data, cv=cv)
    scorers = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    expected = {name: score(data[1], predicted) for name, score in scorers.items()}
    results = dtbench.compare(LinearRegression(), data, cv=cv)
    assert results.summary[list(expected)].iloc[0].to_dict() == pytest.approx(expected)
    assert "their predictions are pooled" in " ".join(results.to_text().split())
    assert dtbench.cross_validate(LinearRegression(), *data, cv=cv).attrs["summary"] == pytest.approx(expected)


def test_leave_one_out_has_kappa_and_auc_also_when_resumed(tmp_path):
    for _ in range(2):
        results = dtbench.compare("c45", "iris", cv=150, predictions=True, journal=tmp_path / "journal")
        rows = results.predictions
        [row] = results.summary.itertuples()
        assert row.kappa == pytest.approx(metrics.cohen_kappa_score(rows["truth"], rows["prediction"]))
        assert row.auc == pytest.approx(metrics.roc_auc_score(rows["truth"], rows.filter(like="p("), multi_class="ovr"))


def test_margins_are_pooled_too():
    assert dtbench.compare("svm", (X, X[:, 0] > 0), cv=30).summary["auc"].item() > 0.9


def test_a_class_too_rare_for_the_folds_pools_only_the_scores_by_class():
    results = dtbench.compare("cart", "glass", predictions=True)
    rows = results.predictions
    assert results.summary["f1"].item() == pytest.approx(metrics.f1_score(rows.truth, rows.prediction, average="macro"))
    assert results.summary["accuracy"].item() == pytest.approx(results.folds["accuracy"].mean())


def test_the_test_is_of_the_pooled_difference():
    results = dtbench.compare("c45,majority", "iris", cv=50, metric="kappa")
    [pair] = results.significance.itertuples()
    assert pair.difference == pytest.approx(-results.summary["kappa"].diff().iloc[1])
    assert pair.verdict == "c45 is better"


def test_tuning_chooses_and_scores_by_pooled_predictions(tmp_path):
    grid = {"n_neighbors": [1, 3, 9]}
    cv = KFold(10, shuffle=True, random_state=0)
    expected = {k: metrics.r2_score(Y, cross_val_predict(KNeighborsRegressor(k), X, Y, cv=cv)) for k in (1, 3, 9)}
    nested = np.empty(30)
    for train, test in cv.split(X):
        inner = [(np.setdiff1d(train, other), other) for _, other in cv.split(X) if other[0] in train]
        best = GridSearchCV(KNeighborsRegressor(), grid, scoring="neg_mean_squared_error", cv=inner).fit(X, Y)
        nested[test] = KNeighborsRegressor(**best.best_params_).fit(X[train], Y[train]).predict(X[test])
    for _ in range(2):
        tuning = dtbench.tune(KNeighborsRegressor(), (X, Y), grid, cv=10, metric="r2", journal=tmp_path / "journal")
        assert tuning.settings.set_index("n_neighbors")["r2"].to_dict() == pytest.approx(expected)
        assert tuning.score == pytest.approx(metrics.r2_score(Y, nested))
