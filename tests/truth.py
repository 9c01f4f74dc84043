"""Public data sets, with what the reference programs made of them.

tests/references holds the results for the bundled sets. DTBENCH_TRUTH may name a folder with further sets, laid out as
the README there describes.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from dtbench import load
from dtbench.data.bundled import catalogue

STORED = Path(__file__).parent / "references"
BUNDLED = sorted(path.stem for path in STORED.glob("*.json"))

FOLDER = Path(os.environ["DTBENCH_TRUTH"]) if os.environ.get("DTBENCH_TRUTH") else None
IN_FOLDER = json.loads((FOLDER / "datasets" / "datasets.json").read_text()) if FOLDER else {}

SETS = IN_FOLDER | {name: catalogue()[name] for name in BUNDLED}


def sets_with(program):
    return [name for name in SETS if program in _results(name)["programs"]]


def reference(program, name):
    return _results(name)["programs"][program]


def reference_predictions(program, name):
    predictions = reference(program, name)["predictions"]
    return np.array([int(char, 36) for char in predictions] if isinstance(predictions, str) else predictions)


def folds(name):
    return np.array([int(digit) for digit in _results(name)["folds"]])


def cv_result(program, name):
    return reference(program, name)["cv"]


@cache
def dataset(name):
    """Levels come in their declared order, and classes as their index, so that ties break as in the references."""
    if name not in BUNDLED:
        return dataset_in_folder(name)
    X, y = load(name)
    X = X.astype(dict.fromkeys(X.select_dtypes("number"), float))
    return X, y.cat.codes.to_numpy(int) if y.dtype == "category" else y.to_numpy(float)


def shape_hash(tree):
    """The references' `shape_sha256`: a hash of the split columns in pre-order, with -1 for a leaf."""
    columns = []
    pending = [0]
    while pending:
        node = pending.pop()
        columns.append(int(tree.tests.column[tree.first_test[node]]) if tree.n_children[node] else -1)
        pending += reversed(tree.children(node))
    return hashlib.sha256(",".join(map(str, columns)).encode()).hexdigest()


def dataset_in_folder(name):
    """The very file that the reference programs were given, in the form of `dataset`."""
    about = IN_FOLDER[name]
    X = pd.read_csv(FOLDER / "datasets" / about["file"], dtype=str, keep_default_na=False, na_values=[""])
    y = X.pop(about["target"])
    for column in X:
        levels = about["categorical"].get(column)
        X[column] = X[column].astype(float) if levels is None else pd.Categorical(X[column], levels)
    return X, y.to_numpy(float) if about["task"] == "regression" else y.map(about["classes"].index).to_numpy(int)


def results_in_folder(name):
    """All that the folder has on a set, in the form of a file in tests/references."""
    paths = sorted(FOLDER.glob(f"reference/*/{name}.json"))
    programs = {path.parent.name: json.loads(path.read_text()) for path in paths}
    scores = pd.read_csv(FOLDER / "cv.csv", index_col=["dataset", "program"]).loc[name]
    for program in scores.index.intersection(list(programs)):
        programs[program]["cv"] = scores.loc[program, ["score", "errors", "mean_leaves"]].dropna().to_dict()
    return {"folds": "".join((FOLDER / "folds" / f"{name}.txt").read_text().split()), "programs": programs}


@cache
def _results(name):
    return json.loads((STORED / f"{name}.json").read_text()) if name in BUNDLED else results_in_folder(name)
