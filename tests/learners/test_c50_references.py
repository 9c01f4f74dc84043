"""C5.0 against R's C50: its stored models, and the package itself where it is installed."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from dtbench import C50Classifier, load
from dtbench.learners.c50.trees import size_of
from tests import truth

SETTINGS = {
    "c50": {},
    "c50-plain": {"subset": False, "global_pruning": False},
    "c50-winnow": {"winnow": True},
    "c50-rules": {"rules": True},
    "c50-boost": {"trials": 10},
}
# Two columns tie exactly at one node.
OTHER_SHAPE = {("c50", "soybean"), ("c50-plain", "soybean"), ("c50-winnow", "soybean")}
# The misses that docs/c50.md lists.
NEARLY = {("c50-plain", "adult"), ("c50-winnow", "adult")} | {
    ("c50-boost", each) for each in ("soybean", "segment", "letter")
}


def sizes(model):
    return [len(each.label) if model.rules else size_of(each) for each in model.model_.members]


@pytest.mark.parametrize(("program", "name"), [(each, name) for each in SETTINGS for name in truth.sets_with(each)])
def test_same_model_as_c50(program, name):
    (X, y), expected = truth.dataset(name), truth.reference(program, name)
    model, extra = C50Classifier(**SETTINGS[program]).fit(X, y), expected["extra"]
    agreement = np.mean(model.predict(X) == truth.reference_predictions(program, name))
    expected_sizes = extra.get("trial_sizes") or [extra.get("n_rules", extra.get("reported_size"))]
    if (program, name) in NEARLY:
        assert sum(sizes(model)) == pytest.approx(sum(expected_sizes), rel=0.1)
        assert agreement > 0.999
        return
    assert (sizes(model), agreement) == (expected_sizes, 1)
    if expected["shape_sha256"] and (program, name) not in OTHER_SHAPE:
        assert truth.shape_hash(model.model_.members[0]) == expected["shape_sha256"]


@pytest.mark.parametrize("program", ["c50", "c50-rules", "c50-boost"])
def test_accuracy_and_size_on_the_fixed_folds_of_the_smaller_sets(program):
    gaps, ratios = [], []
    for name in (name for name in truth.sets_with(program) if truth.SETS[name]["rows"] < 800):
        (X, y), folds, expected = truth.dataset(name), truth.folds(name), truth.cv_result(program, name)
        models = [C50Classifier(**SETTINGS[program]).fit(X[folds != fold], y[folds != fold]) for fold in range(10)]
        right = sum(np.sum(model.predict(X[folds == fold]) == y[folds == fold]) for fold, model in enumerate(models))
        gaps.append(right / len(y) - expected["score"])
        ratios.append(np.mean([np.mean(sizes(model)) for model in models]) / expected["mean_leaves"])
    assert abs(np.mean(gaps)) < 0.003
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)


@pytest.fixture(scope="module")
def fit_in_r(tmp_path_factory):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(C50)"], capture_output=True).returncode:
        pytest.skip("no Rscript with the C50 package on PATH")
    folder = tmp_path_factory.mktemp("c50")

    def fit(X, y, weights, arguments):
        """R's predictions on the training rows, and its tree as text."""
        X = X.apply(
            lambda column: (
                column if column.dtype.kind in "fi" else "v" + column.astype("category").cat.codes.astype(str)
            )
        )
        X.set_axis([f"x{index}" for index in range(X.shape[1])], axis=1).to_csv(folder / "X.csv", index=False)
        pd.DataFrame({"y": y, "w": weights}).to_csv(folder / "y.csv", index=False)
        script = (
            "X <- read.csv('X.csv', stringsAsFactors=TRUE); d <- read.csv('y.csv'); y <- factor(paste0('c', d$y));"
            f"m <- C50::C5.0(X, y, {arguments}); cat(as.integer(predict(m, X)) - 1, '\\\\n', m$tree)"
        )
        output = subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, text=True, check=True)
        predictions, tree = output.stdout.split("id=", 1)
        return np.array(re.findall(r"\d+", predictions), int), tree

    return fit


@pytest.mark.parametrize("name", ["credit-g", "wine"])
@pytest.mark.parametrize("option", ["costs", "soft_thresholds", "weights"])
def test_costs_soft_thresholds_and_weights_against_r(fit_in_r, name, option):
    X, y = load(name)
    y, rng = np.unique(y, return_inverse=True)[1], np.random.default_rng(0)
    costs = rng.uniform(1, 5, (y.max() + 1, y.max() + 1)).round(1) * (1 - np.eye(y.max() + 1))
    weights = rng.uniform(0.3, 2, len(y)) if option == "weights" else np.ones(len(y))
    settings, arguments = {
        # R's matrix has a column for each true class.
        "costs": (
            {"costs": pd.DataFrame(costs)},
            f"costs=matrix(c{tuple(costs.ravel().tolist())}, nlevels(y), dimnames=list(levels(y), levels(y)))",
        ),
        "soft_thresholds": ({"soft_thresholds": True}, "control=C50::C5.0Control(fuzzyThreshold=TRUE)"),
        "weights": ({}, "weights=d$w"),
    }[option]
    model = C50Classifier(**settings).fit(X, y, weights / weights.mean())
    (tree,), (predictions, text) = model.model_.members, fit_in_r(X, y, weights, arguments)
    assert model.predict(X).tolist() == predictions.tolist()
    assert len(tree.tests.column) == text.count("att=")
    bounds = np.array(re.findall(r'low="(.*?)" mid=".*?" high="(.*?)"', text), float).reshape(-1, 2)
    ours = tree.soft_bounds[~np.isnan(tree.soft_bounds[:, 0])]
    np.testing.assert_allclose(np.sort(ours, axis=0), np.sort(bounds, axis=0), rtol=1e-5)
