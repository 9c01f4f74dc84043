import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import dtbench
from dtbench import InputError, Notice
from dtbench.learners.registry import make_learner
from tests.experiments.estimators import Broken, Endless, Logged

FOLDS = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)


def test_scores_equal_scikit_learns():
    X, y = dtbench.load("wine")
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    scoring = {"accuracy": "accuracy", "f1": "f1_macro", "auc": "roc_auc_ovr", "log_loss": "neg_log_loss"}
    ours, theirs = (
        dtbench.cross_validate(tree, X, y),
        model_selection.cross_validate(tree, X, y, cv=FOLDS, scoring=scoring),
    )
    for name in scoring:
        np.testing.assert_allclose(ours[name], np.abs(theirs[f"test_{name}"]))
    assert ours["depth"].eq(2).all()


def test_a_regressor_makes_whole_numbers_a_regression():
    X, y = np.random.default_rng(0).normal(size=(50, 2)), np.arange(50) % 3
    tree, folds = DecisionTreeRegressor(random_state=0), model_selection.KFold(10, shuffle=True, random_state=0)
    expected = -model_selection.cross_val_score(tree, X, y, cv=folds, scoring="neg_root_mean_squared_error")
    np.testing.assert_allclose(dtbench.cross_validate(tree, X, y)["rmse"], expected)


def test_other_estimators_get_the_data_as_it_was_given():
    X, y = dtbench.load("iris")
    by_name = make_pipeline(make_column_transformer(("passthrough", [X.columns[3]])), DecisionTreeClassifier())
    assert dtbench.cross_validate(by_name, X, y, cv=3)["accuracy"].mean() > 0.9
    assert dtbench.cross_validate(LogisticRegression(C=0.1), sparse.coo_array(X), list(y), cv=3)["auc"].mean() > 0.9


@pytest.mark.parametrize("learner", ["id3", "c45", "cart"])
def test_a_folds_model_equals_a_plain_fit(learner):
    X, y = dtbench.load("penguins")
    X["rare"] = ["only here", *np.where(np.arange(len(X) - 1) % 3, "x", "y")]
    estimator = make_learner(learner)
    plain = [estimator.fit(X.iloc[train], y.iloc[train]).fingerprint() for train, _ in FOLDS.split(X, y)]
    assert dtbench.cross_validate(estimator, X, y)["fingerprint"].tolist() == plain


def test_threads_change_nothing_but_the_times():
    X, y = dtbench.load("noisy:rows=1500")
    one, two = (dtbench.cross_validate(dtbench.CARTClassifier(max_depth=4), X, y, cv=4, n_jobs=n) for n in (1, 2))
    times = ["prepare_seconds", "fit_seconds", "predict_seconds", "timed_on"]
    pd.testing.assert_frame_equal(one.drop(columns=times), two.drop(columns=times))


def test_nothing_is_chosen_on_test_rows():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    assert dtbench.cross_validate(dtbench.ID3Classifier(bins="mdl"), X, y, cv=2)["accuracy"].mean() < 0.7


def test_winnowing_never_sees_the_test_rows():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    accuracy = dtbench.cross_validate(dtbench.C50Classifier(winnow=True), X, y)["accuracy"].mean()
    assert accuracy == pytest.approx(0.5, abs=0.18)


def test_probabilities_cover_a_class_that_training_lacks():
    X, y = np.arange(41.0)[:, None], np.repeat(["b", "c", "a"], [20, 20, 1])
    with pytest.warns(Notice, match="rarest"):
        results = dtbench.compare("cart", (X, y), predictions=True)
    rows = results.predictions
    assert rows["row"].tolist() == list(range(41))
    assert rows.iloc[-1][["truth", "prediction", "p(a)", "p(b)", "p(c)"]].tolist() == ["a", "c", 0, 0, 1]
    expected = pd.crosstab(rows["truth"], rows["prediction"]).reindex(columns=list("abc"), fill_value=0)
    assert (results.confusion["data", "cart"].to_numpy() == expected.to_numpy()).all()


def test_learners_share_folds_and_skip_what_they_cannot_do():
    with pytest.warns(Notice, match="cpu: skipping c45"):
        results = dtbench.compare(["cart", "cart", "c45", "majority"], ["iris", "cpu"], repeats=2, cv=3)
    iris = results.folds[results.folds["dataset"] == "iris"].groupby("learner")["fingerprint"].agg(list)
    assert iris["cart"] == iris["cart (2)"]
    assert len(results.folds) == 7 * 6
    verdicts = results.significance.set_index(["dataset", "learner_a", "learner_b"])["verdict"]
    assert verdicts["iris", "cart", "cart (2)"] == "no difference"
    assert verdicts["iris", "c45", "majority"] == "c45 is better"


def test_a_column_of_groups_is_not_learned_from():
    patient = np.arange(200) // 5
    X = pd.DataFrame(
        {"patient": patient, "x": np.random.default_rng(0).normal(size=40)[patient] + np.arange(200) / 1e6}
    )
    y = np.random.default_rng(1).integers(0, 2, 40)[patient]
    leaky, grouped = (dtbench.compare("cart", (X, y), **more) for more in ({}, {"groups": "patient"}))
    assert leaky.summary["accuracy"].item() > 0.95 > 0.75 > grouped.summary["accuracy"].item()
    assert grouped.importances["column"].tolist() == ["x"]


def test_a_test_file_is_read_as_the_training_file_was(tmp_path):
    (tmp_path / "train.csv").write_text("code,grade\n" + "1,1\n2,2\nX,X\n" * 5)
    (tmp_path / "test.csv").write_text("grade,code\n1,1\n2,2\n2,1\n3,1\n")
    results = dtbench.compare("cart,knn", tmp_path / "train.csv", test=tmp_path / "test.csv", predictions=True)
    assert results.folds[["n_train", "n_test", "accuracy"]].to_numpy().tolist() == [[15, 4, 0.5]] * 2
    assert results.predictions["truth"].tolist()[:4] == ["1", "2", "2", "3"]
    assert "One split" in results.conclusion


def test_failures_are_recorded_and_the_rest_finish():
    with pytest.warns(Notice) as heard:
        results = dtbench.compare({"broken": Broken(), "cart": "cart"}, ["absent.csv", "iris"], cv=2)
    assert results.summary["learner"].tolist() == ["cart"]
    assert results.failures[["dataset", "learner", "bad_input"]].to_numpy().tolist() == [
        ["absent.csv", "", True],
        ["iris", "broken", False],
    ]
    assert str(heard[-1].message) == "broken failed on iris: ArithmeticError: cannot fit"
    with pytest.raises(ArithmeticError):
        dtbench.cross_validate(Broken(), *dtbench.load("iris"))


def test_the_time_limit_stops_any_estimator_and_is_spent_once(tmp_path):
    learners = {"endless": Endless(tmp_path / "log"), "cart": "cart"}
    with pytest.warns(Notice, match="endless failed on iris: the time limit of 1 s"):
        results = dtbench.compare(learners, "iris", time_limit=1)
    assert len(results.folds) == 10
    assert (tmp_path / "log").read_text() == "fit\n"
    with pytest.warns(Notice, match="cart failed on iris: the time limit"):
        assert "No learner finished" in dtbench.compare("cart", "iris", time_limit=1e-9).report()


def test_an_interrupted_job_does_only_what_is_left(tmp_path):
    log, journal = tmp_path / "log", tmp_path / "journal"
    X, y = dtbench.load("iris")

    def run(X=X, **options):
        return dtbench.compare(["c45", Logged(log, stop_at=4)], (X, y), journal=journal, predictions=True, **options)

    with pytest.raises(KeyboardInterrupt):
        run()
    journal.write_bytes(journal.read_bytes()[:-9])  # as if the crash came in mid-write
    with pytest.warns(Notice, match="12 of 20 fits were kept"):
        resumed = run()
    assert len(log.read_text().split()) == 4 + 8
    fresh = dtbench.compare("c45", (X, y), predictions=True)
    pd.testing.assert_frame_equal(resumed.predictions[:150], fresh.predictions)
    pd.testing.assert_frame_equal(resumed.importances, fresh.importances)
    changed = X.copy()
    changed.iloc[7, 0] += 1
    assert [run(changed).run["resumed_fits"], run(random_state=1).run["resumed_fits"]] == [0, 0]


def test_changed_parameters_or_code_are_not_resumed(tmp_path, monkeypatch):
    def resumed(learner):
        return dtbench.compare(learner, "iris", cv=2, journal=tmp_path / "journal").run["resumed_fits"]

    assert [resumed("c45"), resumed("c45:confidence=0.1")] == [0, 0]
    monkeypatch.setattr("dtbench.runtime.environment.source_hash", lambda: "edited")
    assert resumed("c45") == 0


@pytest.mark.parametrize(
    ("y", "cause"), [(["a"] * 20, "one class only"), (["a", "b"] * 9 + [None, "a"], "missing"), (["a", "b"], "20 rows")]
)
def test_bad_targets_are_refused(y, cause):
    with pytest.raises(InputError, match=cause):
        dtbench.cross_validate(dtbench.C45Classifier(), np.eye(20), pd.Series(y))
