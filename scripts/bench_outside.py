"""Times 10 folds of other packages' learners through dtbench, beside scikit-learn's cross_validate.

    python -m scripts.bench_outside [--threads 2]

scikit-learn gets the same folds and the same number of threads, with each fit on one. It is timed twice: asked for the
scores that dtbench always finds, and for accuracy alone. Run nothing else meanwhile.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import click
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_validate

import dtbench
from dtbench.learners.registry import make_learner

_JOBS = [
    ("wine", "sklearn.tree.DecisionTreeClassifier"),
    ("wdbc", "sklearn.ensemble.RandomForestClassifier:n_estimators=20"),
    ("wdbc", "lightgbm.LGBMClassifier:n_estimators=50:n_jobs=1"),
    ("noisy:rows=50000:columns=10", "sklearn.tree.DecisionTreeClassifier:max_depth=4"),
    ("noisy:rows=50000:columns=10", "lightgbm.LGBMClassifier:n_estimators=15:n_jobs=1"),
]
_SCORES = ["accuracy", "f1_macro", "roc_auc_ovr", "neg_log_loss"]
_FOLDS = StratifiedKFold(10, shuffle=True, random_state=0)


def on_threads(estimator: Any, X: Any, y: Any, threads: int, scoring: Any) -> None:
    """scikit-learn's cross-validation."""
    with parallel_config("threading"):
        cross_validate(clone(estimator), X, y, cv=_FOLDS, scoring=scoring, n_jobs=threads, error_score="raise")


def median_seconds(calls: list[Callable[[], Any]], rounds: int) -> list[float]:
    """The calls take turns, so that a busy spell slows them alike."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in seconds]


def contenders(spec: str, X: Any, y: Any, threads: int) -> list[Callable[[], Any]]:
    """The calls, in the order of the table's columns."""
    estimator = make_learner(spec).new().set_params(random_state=0)
    return [
        partial(on_threads, estimator, X, y, threads, _SCORES),
        partial(on_threads, estimator, X, y, threads, "accuracy"),
        partial(dtbench.cross_validate, spec, X, y, n_jobs=threads),
        partial(dtbench.compare, [spec], (X, y), n_jobs=threads),
    ]


@click.command(help=__doc__)
@click.option("--threads", default=2, show_default=True)
@click.option("--rounds", default=2, show_default=True, help="The median counts.")
def main(threads: int, rounds: int) -> None:
    print("| Data | Learner | scikit-learn | for accuracy alone | `dtbench.cross_validate` | `dtbench.compare` |")
    print("|---|---|---|---|---|---|")
    for data, spec in _JOBS:
        X, y = dtbench.load(data)
        # Imports, kernels and child processes are made ready on a table that is just large enough to use the threads.
        median_seconds(contenders(spec, X[:3000], y[:3000], threads)[2:], 1)
        theirs, *others = median_seconds(contenders(spec, X, y, threads), rounds)
        cells = " | ".join(f"{seconds:.2f} s, {seconds / theirs:.2f}x" for seconds in others)
        print(f"| {data} | {spec} | {theirs:.2f} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
