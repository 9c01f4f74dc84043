"""Contests for side_by_side: the same work through a frame with text, the command line and a cluster."""

import atexit
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import Any

import joblib
from sklearn import model_selection, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import dtbench
from dtbench.cluster.connect import local_cluster
from dtbench.data.generators import noisy
from scripts.peers import Contest, timed

# What a user of pandas and scikit-learn would write for each command. Its arguments are the data and the model.
_READ = "import sys, joblib, pandas; X = pandas.read_csv(sys.argv[1]); y = X.pop('target'); "
_TREE = "from sklearn.tree import DecisionTreeClassifier as Tree; "
_SCRIPTS = {
    "fit": _READ + _TREE + "joblib.dump(Tree().fit(X, y), sys.argv[2])",
    "predict": _READ + "pandas.Series(joblib.load(sys.argv[2]).predict(X)).to_csv(sys.argv[2] + '.csv', index=False)",
    "run": _READ + _TREE + "import sklearn.model_selection as m; m.cross_validate(Tree(), X, y, cv=10, n_jobs=2)",
}

_until_exit = ExitStack()
atexit.register(_until_exit.close)


def _pipeline() -> Any:
    text = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
    return make_pipeline(encoder, tree.DecisionTreeClassifier())


def frame_prediction(data: Callable[[], Any], rows: int) -> Contest:
    X, y = data()

    def predicting(model: Any) -> Any:
        return timed(partial(model.fit(X, y).predict_proba, X[:rows]))

    return predicting(dtbench.CARTClassifier()), {"scikit-learn": lambda: predicting(_pipeline())}


def frame_folds(data: Callable[[], Any]) -> Contest:
    X, y = data()
    theirs = timed(lambda: model_selection.cross_validate(_pipeline(), X, y, cv=10, n_jobs=2))
    return timed(lambda: dtbench.cross_validate("cart", X, y)), {"scikit-learn": lambda: theirs}


@cache
def _folder(rows: int) -> Path:
    folder, (X, y) = Path(_until_exit.enter_context(tempfile.TemporaryDirectory())), noisy(rows, seed=7)
    X.assign(target=y).to_csv(folder / "data.csv", index=False)
    return folder


def command(name: str, rows: int) -> Contest:
    """`predict` uses the models that `fit` left."""
    data, ours, theirs = (_folder(rows) / file for file in ("data.csv", "model.json", "model.joblib"))
    arguments = {
        "fit": [data, "--learner", "cart", "--out", ours],
        "predict": [ours, data, "--out", ours.with_suffix(".csv")],
        "run": [data, "--learners", "cart"],
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    script = timed(lambda: run([sys.executable, "-c", _SCRIPTS[name], data, theirs]))
    return timed(lambda: run([sys.executable, "-m", "dtbench", name, *arguments[name]])), {"a script": lambda: script}


def cluster_folds() -> Contest:
    (X, y), client = noisy(100_000, seed=7), _until_exit.enter_context(local_cluster(2))

    def theirs() -> None:
        with client.as_current(), joblib.parallel_config("dask", client=client):
            model_selection.cross_validate(tree.DecisionTreeClassifier(), X, y, cv=10, n_jobs=2)

    return timed(lambda: dtbench.cross_validate("cart", X, y, client=client)), {"scikit-learn": lambda: timed(theirs)}


def jobs(frame: Callable[[], Any]) -> Iterator[tuple[str, Callable[[], Contest]]]:
    """The cluster comes last, since it stays up."""
    yield "Interfaces: 10 folds of a frame with text", partial(frame_folds, frame)
    for rows in (1, 100_000):
        yield f"Interfaces: probabilities for {rows:,} of its rows", partial(frame_prediction, frame, rows)
    for rows in (1000, 100_000):
        for name in _SCRIPTS:
            yield f"Interfaces: `dtbench {name}`, a CSV of {rows:,} rows", partial(command, name, rows)
    yield "Interfaces: 10 folds of noisy 100k on two workers", cluster_folds
