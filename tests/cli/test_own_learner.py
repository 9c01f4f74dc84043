"""A learner in the user's folder, which owes nothing to scikit-learn, through the command and in Python."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pycontree import ConTree

import dtbench

MODULE = """
import os
import numpy as np

print("imported")

class Nearest:
    def __init__(self, power, loud=False):
        self.exponent = power
        self.loud = loud

    def fit(self, X, y):
        if self.loud:
            print("said by Python")
            os.write(2, b"said below Python")
        self.X = X
        self.y = y

    def predict(self, X):
        return [self.y[(np.abs(self.X - row) ** self.exponent).sum(axis=1).argmin()] for row in X]

class Unfinished:
    def fit(self, X, y):
        pass
"""
ADAPTER = """
import dtbench

class Adapter(dtbench.PackageAdapter):
    defaults = {"power": 2}

    def form(self, kind):
        return "standardised"

    def structure(self, model):
        return dtbench.Structure(leaves=len(model.y))
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    return tmp_path


def run(folder, *arguments, path=()):
    """As the installed command does, -P keeps the current folder off the import path."""
    paths = os.pathsep.join(map(str, [Path(dtbench.__file__).parents[1], *path]))
    command = [sys.executable, "-P", "-m", "dtbench", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, capture_output=True, text=True)


@pytest.mark.parametrize("means", [[], ["--workers", "2"]])
def test_it_runs_on_either_task_under_its_label_and_prints_to_the_log(folder, means):
    pd.DataFrame({"x": np.arange(100), "y": np.arange(100) + 0.5}).to_csv(folder / "line.csv", index=False)
    learners = "near=mine.Nearest:power=1:loud=true"
    done = run(folder, "run", "vote", "line.csv", "--learners", learners, "--folds", "3", "--out", "out", *means)
    assert done.returncode == 0, done.stderr
    summary = pd.read_csv(folder / "out/summary.csv")
    assert summary["learner"].tolist() == ["near", "near"]
    assert summary["accuracy"][0] > 0.85
    assert summary["rmse"][1] < 3
    assert "said" not in done.stdout + done.stderr
    assert "imported" not in done.stdout
    assert "learners.log" in done.stderr
    log = (folder / "out/learners.log").read_text()
    assert "== Nearest on vote\n" in log
    assert "said by Python\nsaid below Python" in log


def test_tuning_keeps_its_chatter_out_of_the_results(folder):
    done = run(
        folder, "tune", "iris", "--learner", "mine.Nearest:power=1:loud=true", "--grid", "power=1,2", "--out", "o"
    )
    assert done.returncode == 0, done.stderr
    assert "said" not in done.stdout
    assert "== The chosen setting, on all rows\nsaid by Python" in (folder / "o/learners.log").read_text()


def test_a_package_brings_its_adapter_by_an_entry_point(folder):
    site = folder / "site"
    (site / "mine-1.dist-info").mkdir(parents=True)
    (site / "mine-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (site / "mine-1.dist-info/entry_points.txt").write_text("[dtbench.adapters]\nmine = mine_adapter:Adapter\n")
    (site / "mine_adapter.py").write_text(ADAPTER)
    done = run(folder, "run", "wine", "--learners", "mine.Nearest", "--folds", "2", "--out", "out", path=[site])
    assert done.returncode == 0, done.stderr
    folds = pd.read_csv(folder / "out/folds.csv")
    assert folds["leaves"].tolist() == [89, 89]
    assert folds["accuracy"].min() > 0.9  # unscaled, it is near 0.7


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mine.Nearest:powre=1", "mine.Nearest has no parameter 'powre'; did you mean 'power'?"),
        ("mine.Nearest", "missing 1 required positional argument: 'power'"),
        ("mine.Unfinished", "it has no predict method"),
        ("broken.Tree", "cannot import the learner broken.Tree: SyntaxError"),
    ],
)
def test_a_fault_gets_one_line(folder, spec, cause):
    (folder / "broken.py").write_text("class Tree(")
    done = run(folder, "run", "iris", "--learners", f"c45,{spec}")
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in line


class Constant:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.full(len(X), self.answer)


def test_an_object_needs_only_fit_and_predict():
    X, y = dtbench.load("vote")
    assert dtbench.cross_validate(ConTree(max_depth=1), X, y, cv=3)["accuracy"].min() > 0.9
    assert dtbench.cross_validate(Constant(0), X, y, cv=3)["accuracy"].mean() == pytest.approx(267 / 435)
    with pytest.raises(ValueError, match="predicted -1, but was given the classes as the numbers 0 to 1"):
        dtbench.cross_validate(Constant(-1), X, y, cv=3)
    assert dtbench.compare([Constant(0)], "iris", cv=2).summary["learner"].tolist() == ["Constant"]


def test_a_verbose_learner_of_scikit_learns_goes_to_the_log_too(tmp_path, capfd):
    learner = "sklearn.ensemble.GradientBoostingClassifier:n_estimators=2:verbose=1"
    with pytest.warns(dtbench.Notice, match="learners.log"):
        dtbench.compare(learner, "iris", cv=2, journal=tmp_path / "journal.jsonl")
    assert "Train Loss" in (tmp_path / "learners.log").read_text()
    assert capfd.readouterr() == ("", "")
