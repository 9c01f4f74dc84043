"""The two examples of docs/architecture.md, taken from that page."""

import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench.learners.loading import LoadedClassifier
from tests.plans import fit_tuned
from tests.samples import awkward

ROOT = Path(__file__).parents[2]


def example(heading):
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    return re.search(rf"^## {heading}$.*?```python\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1]


def run(*arguments, folders):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folders[0], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def cautious(tmp_path, monkeypatch):
    (tmp_path / "cautious.py").write_text(example("Adding a learner"))
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("cautious").CautiousClassifier
    sys.modules.pop("cautious", None)


def test_the_learner_is_short_and_its_choice_is_made(cautious):
    assert len(example("Adding a learner").splitlines()) < 40
    y = np.arange(100) // 50
    X = pd.DataFrame({"gappy": np.where(np.arange(100) % 50, y, np.nan), "full": y ^ (np.arange(100) == 3)})
    assert cautious(share=1.0).fit(X, y).model_.members[0].tests.column[0] == 0
    assert cautious(share=0.9).fit(X, y).model_.members[0].tests.column[0] == 1


def test_the_learner_on_threads_and_through_every_export(cautious, tmp_path):
    X, y, _ = awkward(0, 3000, 3, missing=0.1)
    model = cautious(max_depth=5, n_jobs=1).fit(X, y)
    assert fit_tuned(cautious(max_depth=5, n_jobs=2), "tasks", X, y)[0].fingerprint() == model.fingerprint()
    for text in (model.to_text(), model.to_rules(), model.to_dot(), model.to_svg(), model.explain(X, 0)):
        assert "colour" in text
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("data", database)
        assert pd.read_sql(model.to_sql(), database).prediction.tolist() == model.predict(X).tolist()

    model.save(tmp_path / "model.json")
    loaded = dtbench.load_model(tmp_path / "model.json")
    assert (type(loaded), loaded.get_params()) == (cautious, model.get_params())
    del sys.modules["cautious"]
    stand_in = dtbench.load_model(tmp_path / "model.json")
    assert type(stand_in) is LoadedClassifier
    assert "cautious" not in sys.modules
    assert np.array_equal(stand_in.predict_proba(X), model.predict_proba(X))
    stand_in.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()
    with pytest.raises(dtbench.InputError, match=r"cautious\.CautiousClassifier"):
        stand_in.fit(X, y)


def test_the_learner_on_workers_and_in_the_commands(cautious, tmp_path):
    name, source, folders = "cautious.CautiousClassifier", "noisy:rows=7000:columns=6", [tmp_path, ROOT]
    run("-m", "dtbench", "fit", source, "--learner", name, "--workers", 2, "--out", "model.json", folders=folders)
    assert (
        dtbench.load_model(tmp_path / "model.json").fingerprint() == cautious().fit(*dtbench.load(source)).fingerprint()
    )
    run("-m", "dtbench", "run", "vote", "--learners", f"c45,{name}", "--out", "results", folders=folders)
    summary = pd.read_csv(tmp_path / "results" / "summary.csv")
    assert len(summary) == 2
    assert (summary.accuracy > 0.9).all()
    assert (summary.leaves > 1).all()


GROW_BY_TWOING = """
import numpy as np
from dtbench import CARTClassifier
from dtbench.engine.criteria.twoing import Twoing
from dtbench.engine.plan import Plan, Search, Stage
from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import Limits

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(6000, 2)), rng.integers(9, size=6000)])
y = np.digitize(X[:, 0] + X[:, 2] / 4 + rng.normal(size=6000), [0, 1, 2])
training = CARTClassifier(n_jobs=1).prepare(X, y)
recipe = Recipe(Twoing(), limits=Limits(max_depth=4))
tree = training.grow(recipe)
assert set(training.grower.n_searched) == {Search.TABLES}, training.grower.n_searched

def twoing(goes_left):
    left, right = (np.bincount(y[side], minlength=4) for side in (goes_left, ~goes_left))
    return left.sum() * right.sum() / len(y) * np.abs(left / left.sum() - right / right.sum()).sum() ** 2 / 4

best = max(twoing(column <= value) for column in X.T for value in np.unique(column)[:-1])
assert np.isclose(tree.tests.gain[0], best)
assert np.isclose(twoing(X[:, tree.tests.column[0]] <= tree.tests.key[0]), best)
by_lists = training.grower.grow(recipe, training.cases, Plan((Stage(Search.LISTS),), 10**6))
assert training.model(by_lists).fingerprint() == training.model(tree).fingerprint()
"""


def test_a_criterion_takes_one_file(tmp_path):
    shutil.copytree(ROOT / "dtbench", tmp_path / "dtbench", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "dtbench" / "engine" / "criteria" / "twoing.py").write_text(example("Adding a criterion"))
    run("-c", GROW_BY_TWOING, folders=[tmp_path])


def test_the_plan_on_the_page(tmp_path, capsys):
    (tmp_path / "plan.py").write_text(example("Which search a node gets"))
    runpy.run_path(tmp_path / "plan.py")
    assert capsys.readouterr().out.endswith("Search.BOUNDS\n")
