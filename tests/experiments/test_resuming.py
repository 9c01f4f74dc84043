"""A stored fit is keyed on all that could change it, and on nothing else."""

import importlib
import platform
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench import InputError
from dtbench.experiments.identity import data_digest
from dtbench.experiments.journal import Journal
from tests.experiments.estimators import Dawdling

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")

LEARNER = """
from sklearn.tree import DecisionTreeClassifier

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        from {home} import DEPTH
        self.max_depth = DEPTH
        return super().fit(X, y)
"""


@pytest.fixture
def run(tmp_path):
    def run(learners, data="iris", **options):
        return dtbench.compare(learners, data, **{"cv": 2, "journal": tmp_path / "journal"} | options)

    return run


def resumed(results):
    return results.run["resumed_fits"]


@pytest.mark.parametrize(
    ("root", "name", "home"), [("site-packages", "fixed", "fixed.depths"), ("project", "importer", "beside")]
)
def test_a_fix_in_another_module_is_fitted_again(run, tmp_path, monkeypatch, root, name, home):
    (tmp_path / root / name).mkdir(parents=True)
    (tmp_path / root / name / "__init__.py").write_text(LEARNER.format(home=home))
    helper = tmp_path / root / f"{home.replace('.', '/')}.py"
    helper.write_text("DEPTH = 1")
    monkeypatch.syspath_prepend(tmp_path / root)
    importlib.invalidate_caches()
    learners = f"{name}.Tree,c45"
    assert run(learners).summary["depth"][0] == 1
    assert resumed(run(learners)) == 4
    helper.write_text("DEPTH = 2  # fixed")
    results = run(learners)
    assert (results.summary["depth"][0], resumed(results)) == (2, 2)


def test_a_scripts_own_class_is_resumed_until_it_or_its_helper_changes(tmp_path):
    script = """
import sys, dtbench
from sklearn.tree import DecisionTreeClassifier

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        self.max_depth = depth()
        return super().fit(X, y)

for DEPTH in eval(sys.argv[2]):
    depth = lambda: DEPTH
    results = dtbench.compare(Tree(), "iris", cv=2, journal=sys.argv[1])
    print(results.run["resumed_fits"], int(results.summary["depth"][0]))
"""
    command = [sys.executable, "-W", "ignore", "-c", script, tmp_path / "journal"]
    root = Path(dtbench.__file__).parents[1]
    said = [subprocess.check_output([*command, depths], cwd=root, text=True).split() for depths in ("[1]", "[1, 2]")]
    assert said == [["0", "1"], ["2", "1", "0", "2"]]


def test_a_function_among_the_parameters_counts_by_what_it_does(run):
    def pipeline(n_columns):
        return {"p": make_pipeline(FunctionTransformer(lambda X: X.iloc[:, :n_columns]), DecisionTreeClassifier())}

    assert [resumed(run(pipeline(n_columns))) for n_columns in (1, 1, 2)] == [0, 2, 0]


def test_only_what_is_new_is_fitted(run):
    tree = DecisionTreeClassifier()
    assert resumed(run([tree])) == 0
    assert resumed(run([tree, "c45"])) == 2
    assert resumed(run({"renamed": "c45"}, {"flowers": "iris"}, metric="f1")) == 2
    assert resumed(run([tree, "c45"], time_limit=100, predictions=True)) == 4
    assert resumed(run([tree, "c45"], repeats=2)) == 4


def test_other_threads_or_another_host_keep_the_fits_and_say_where_they_were_timed(run, monkeypatch):
    data = "noisy:rows=2000"
    run("cart:max_depth=2", data, n_jobs=1)
    with_threads = run("cart:max_depth=2,cart:max_depth=3", data, n_jobs=2)
    monkeypatch.setattr(platform, "release", lambda: "99.0")
    elsewhere = run("cart:max_depth=2,cart:max_depth=3,cart:max_depth=4", data, n_jobs=2)
    assert [resumed(with_threads), resumed(elsewhere)] == [2, 4]
    serial, threaded, moved = elsewhere.summary["timed_on"]
    assert serial.endswith("1 at a time")
    assert threaded.endswith("2 at a time")
    assert ["99.0" in each for each in (serial, threaded, moved)] == [False, False, True]
    assert "fits fastest" not in elsewhere.conclusion


@pytest.mark.parametrize("learner", ["c45", "knn", "lightgbm-tree", "xgboost-tree"])
def test_a_lone_fit_is_kept_though_its_own_threads_change(run, learner):
    if learner.endswith("-tree"):
        pytest.importorskip(learner.removesuffix("-tree"))
    assert [resumed(run(learner, cv=0.3, n_jobs=n_jobs)) for n_jobs in (1, 2)] == [0, 1]


def test_scale_never_mixes_unlike_timings(tmp_path):
    def scale(n_jobs):
        return dtbench.scale("cart", "iris", [30], repeats=1, n_jobs=n_jobs, journal=tmp_path / "journal")

    assert [resumed(scale(n_jobs)) for n_jobs in (1, 1, 2)] == [0, 2, 0]


def test_tuning_is_resumed_on_other_threads(tmp_path):
    first, again = (dtbench.tune("c45", "iris", cv=3, n_jobs=n, journal=tmp_path / "journal") for n in (1, 2))
    assert resumed(again) == len((tmp_path / "journal").read_text().strip().splitlines())
    assert again.settings.equals(first.settings)


def test_a_stored_fit_does_not_pass_a_limit_that_it_overran(run):
    slow = {"slow": Dawdling("predict_proba", 0.2)}
    assert run(slow).failures.empty
    assert run(slow, time_limit=0.1).failures["cause"].tolist() == ["the time limit of 0.1 s was reached"]


def test_data_is_hashed_by_its_cells_and_not_by_their_layout():
    X, _ = dtbench.load("credit-g")
    assert data_digest(X) == data_digest(pd.concat([X[:300], X[300:]]))
    assert data_digest(X) != data_digest(X[::-1].reset_index(drop=True))
    assert data_digest(pd.Series([1, "a"])) != data_digest(pd.Series(["1", "a"], dtype=object))


def test_a_fresh_start_voids_only_the_fits_that_it_asks_for(run, tmp_path):
    run("c45,cart")
    assert resumed(run("c45", journal=Journal(tmp_path / "journal", fresh=True))) == 0
    assert resumed(run("c45,cart")) == 4


def test_a_file_that_is_no_journal_is_left_alone(run, tmp_path):
    (tmp_path / "journal").write_text('{"day": 1}\n')
    with pytest.raises(InputError, match="not a journal"):
        run("c45")
    assert (tmp_path / "journal").read_text() == '{"day": 1}\n'
