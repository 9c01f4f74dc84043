"""Other people's learners: their crashes, their time, their threads and their seeds."""

import multiprocessing
import sys
import types

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection
from sklearn.tree import ExtraTreeClassifier

import dtbench
from dtbench import Notice
from dtbench.experiments import conditions
from dtbench.experiments.isolated import ProcessDied
from tests.experiments.estimators import Dawdling, Fatal, FirstColumnOnly, Gambler, ThreadCounter

pytestmark = pytest.mark.filterwarnings("ignore:only guessing")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_a_learner_that_kills_its_process_is_named_and_the_others_finish(tmp_path):
    learners = {
        "killed": Fatal("kill"),
        "exits": Fatal("exit"),
        "raises": Fatal("raise"),
        "sound": Fatal(),
        "c45": "c45",
    }
    with pytest.warns(Notice):
        results = dtbench.compare(learners, "iris", time_limit=60)
    assert results.summary["learner"].tolist() == ["sound", "c45"]
    assert results.failures[["learner", "cause"]].to_numpy().tolist() == [
        ["killed", "its process was killed by SIGKILL, perhaps for lack of memory"],
        ["exits", "its process ended with status 1"],
        ["raises", "SystemExit: 3"],
    ]


def test_scale_and_tune_outlive_a_learner():
    with pytest.warns(Notice, match="fatal failed on iris: at 30 rows, its process ended"):
        curve = dtbench.scale({"fatal": Fatal("exit"), "cart": "cart"}, "iris", [30, 60], repeats=1)
    assert set(curve["learner"]) == {"cart"}
    with pytest.warns(Notice, match="how=exit failed on iris: its process ended"):
        tuning = dtbench.tune(Fatal(), "iris", {"how": ["exit", "not at all"]}, cv=3)
    assert tuning.settings["how"].tolist() == ["not at all"]
    assert tuning.score == pytest.approx(1 / 3, abs=0.02)


@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_the_time_limit_covers_predicting(method):
    with pytest.warns(Notice, match="slow failed on iris: the time limit of 0.5 s"):
        results = dtbench.compare({"slow": Dawdling(method), "majority": DummyClassifier()}, "iris", time_limit=0.5)
    assert results.summary["learner"].tolist() == ["majority"]


def test_our_own_learners_and_scikit_learns_start_no_process(monkeypatch):
    monkeypatch.setattr(conditions, "in_child", None)
    assert len(dtbench.compare(["c45", "knn", ExtraTreeClassifier()], "iris", cv=2).summary) == 3


def test_on_a_large_table_any_unlisted_estimator_is_isolated(monkeypatch):
    def out_of_memory(_job):
        raise ProcessDied("killed")

    monkeypatch.setattr(conditions, "in_child", out_of_memory)
    learners = ["majority", "sklearn.gaussian_process.GaussianProcessClassifier"]
    with pytest.warns(Notice, match="GaussianProcessClassifier failed on .*: killed"):
        results = dtbench.compare(learners, "noisy:rows=20000:columns=5", cv=2)
    assert results.summary["learner"].tolist() == ["majority"]


def test_the_tuned_model_is_fitted_on_the_threads_that_were_asked_for():
    assert dtbench.tune(ThreadCounter(), "iris", {"n_jobs": [-1]}, cv=3, n_jobs=1).estimator.threads_ == 1


def test_a_class_that_no_other_process_can_import_runs_here(monkeypatch):
    module = types.ModuleType("made_up")
    module.Local = type("Local", (DummyClassifier,), {"__module__": "made_up"})
    monkeypatch.setitem(sys.modules, "made_up", module)
    with pytest.warns(Notice, match="Local runs in this process"):
        assert len(dtbench.compare(module.Local(), "iris", cv=2).folds) == 2


def count_folds(_):
    return len(dtbench.compare(Fatal(), "iris", cv=2).folds)


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_pools_worker_can_have_children_and_still_end():
    count_folds(None)
    pool = multiprocessing.get_context("fork").Pool(1)
    assert pool.map(count_folds, [None]) == [2]
    pool.close()
    pool.join()


@pytest.mark.parametrize(("data", "n_jobs"), [("iris", 1), ("iris", 2), ("noisy:rows=2000", 2)])
def test_a_fold_has_one_thread(data, n_jobs):
    X, y = dtbench.load(data)
    in_child = dtbench.compare(ThreadCounter(), (X, y), cv=2, n_jobs=n_jobs).folds
    here = dtbench.cross_validate(ThreadCounter(), X, y, cv=2, n_jobs=n_jobs)
    assert in_child[["leaves", "depth"]].to_numpy().tolist() == [[1, 1]] * 2
    assert here[["leaves", "depth"]].to_numpy().tolist() == [[1, 1]] * 2


def test_a_lone_fit_has_the_threads_that_were_asked_for():
    for n_jobs in (1, 2):
        curve = dtbench.scale(ThreadCounter(), "iris", [30], repeats=1, n_jobs=n_jobs)
        assert curve[["leaves", "depth"]].to_numpy().tolist() == [[n_jobs, n_jobs]]


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreeClassifier(),
        make_pipeline(GaussianRandomProjection(2), BaggingClassifier(ExtraTreeClassifier(), 2)),
        GridSearchCV(dtbench.CARTClassifier(), {"max_depth": [2, 3, 4, 6]}, cv=KFold(2, shuffle=True)),
        Gambler(),
    ],
    ids=["plain", "nested", "splitter", "global"],
)
def test_an_object_is_seeded_and_left_as_it_was(estimator):
    X, y = dtbench.load("wine")
    before = repr(estimator)
    first, again = (dtbench.compare(estimator, (X, y), cv=3).folds["accuracy"].tolist() for _ in range(2))
    assert first == again == dtbench.cross_validate(estimator, X, y, cv=3)["accuracy"].tolist()
    assert repr(estimator) == before


def test_an_object_gets_the_seed_of_a_named_learner_unless_it_has_its_own():
    learners = ["sklearn.tree.ExtraTreeClassifier", *(ExtraTreeClassifier(random_state=seed) for seed in (None, 5, 6))]
    named, unseeded, same, other = dtbench.compare(learners, "wdbc", cv=3, random_state=5).summary["leaves"]
    assert named == unseeded == same != other
    first, again = (dtbench.tune(ExtraTreeClassifier(), "wine", {"max_depth": [2, 5]}, cv=3) for _ in range(2))
    assert first.settings.equals(again.settings)


def test_a_childs_warnings_are_heard():
    with pytest.warns(RuntimeWarning, match="only guessing"):
        dtbench.compare(Gambler(), "iris", cv=2)


def test_a_subclass_by_dotted_name_is_its_parent():
    folds = dtbench.compare("c45,tests.experiments.estimators.Mine", "credit-g", cv=3).folds
    parent, child = folds.groupby("learner", sort=False)["fingerprint"].agg(list)
    assert child == parent


def test_a_subclass_with_its_own_fit_gets_the_users_rows():
    X, y = dtbench.load("iris")
    expected = dtbench.cross_validate("c45", X.iloc[:, :1], y, cv=3)
    tuning = dtbench.tune(FirstColumnOnly(), (X, y), {"confidence": [0.25, 0.01]}, cv=3, nested=False)
    assert dtbench.cross_validate(FirstColumnOnly(), X, y, cv=3)["fingerprint"].equals(expected["fingerprint"])
    assert tuning.settings.set_index("confidence")["accuracy"][0.25] == pytest.approx(expected["accuracy"].mean())
