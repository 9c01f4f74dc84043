"""Tuning's task: fits a family of settings on one set of rows, and scores each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import clone

from dtbench.data.table import Table, conform
from dtbench.errors import InputError
from dtbench.evaluate import metrics
from dtbench.evaluate.problem import Problem
from dtbench.evaluate.regrow import fit_together, only_cuts, predict_together
from dtbench.evaluate.trial import Failure, Outcome, score_one
from dtbench.learners.baselines import tree_size

LeftOut = tuple[int, ...]  # one or two folds, none of whose test rows a model is trained on


def score_family(
    problem: Problem, untuned: Any, family: list[Any], left_out: LeftOut, metric: str, pooled: bool
) -> Outcome:
    """Each setting's leaves, and its value on each fold left out. For a `pooled` metric, its outcomes there too."""
    folds = [problem.folds[number] for number in left_out]
    train = folds[0].train(problem.n_rows)
    train = train[~np.isin(train, folds[-1].test, kind="table")]
    X, y = problem.features(train, untuned), problem.targets(train)
    tests = [(problem.features(fold.test, untuned), problem.truth[fold.test]) for fold in folds]
    if isinstance(X, Table):
        tests = [(Table(X.schema, conform(test, X.schema)), truth) for test, truth in tests]
    values = np.empty((len(folds), len(family)))
    leaves = np.empty(len(family))
    kept: list[list[Outcome]] = [[] for _ in family]
    try:
        for index, n_leaves, outcomes in _scores(problem, family, X, y, tests, metric):
            values[:, index] = [outcome.scores[metric] for outcome in outcomes]
            leaves[index] = n_leaves
            if pooled:
                kept[index] = [each if metric == "auc" else Outcome(each.scores, each.confusion) for each in outcomes]
    except (ValueError, TypeError) as error:
        raise InputError(f"a setting could not be fitted: {Failure.of(error).cause}") from error
    return Outcome({"values": values, "leaves": leaves, "outcomes": kept})


def _scores(
    problem: Problem, family: list[Any], X: Any, y: np.ndarray, tests: list[tuple[Any, np.ndarray]], metric: str
) -> Iterator[tuple[int, float, list[Outcome]]]:
    """Each setting's index, its leaves, and its outcome on each test set."""
    if all(map(only_cuts, family)) and metric not in ("auc", "log_loss"):
        matrices, truths = [test.matrix for test, _ in tests], [truth for _, truth in tests]
        for index, n_leaves, predictions in predict_together(family, X, y, matrices, problem.classes):
            yield index, n_leaves, [_score(problem, *pair, metric) for pair in zip(truths, predictions, strict=True)]
        return
    for index, model in fit_together(family, X, y) if len(family) > 1 else [(0, clone(family[0]).fit(X, y))]:
        yield index, tree_size(model)[0], [score_one(problem, model, *test) for test in tests]


def _score(problem: Problem, truth: np.ndarray, predicted: np.ndarray, metric: str) -> Outcome:
    if problem.classes is None:
        return Outcome(metrics.regression_scores(truth, predicted))
    if metric == "accuracy":
        return Outcome({metric: np.count_nonzero(truth == predicted) / len(truth)})
    confusion = metrics.confusion_matrix(truth, predicted, len(problem.classes))
    return Outcome(metrics.label_scores(confusion), metrics.filled_cells(confusion))
