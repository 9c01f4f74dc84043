"""Tuning's task: fits a family of settings on one set of rows, and scores each."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from dtbench.data.table import conform
from dtbench.experiments.problem import Problem
from dtbench.experiments.regrow import fit_together, only_cuts, predict_together
from dtbench.experiments.scorers import Answers
from dtbench.experiments.trial import (
    Failure,
    Outcome,
    Rules,
    fitted_copy,
    predict_and_score,
    score_predictions,
    seeded_generators,
)
from dtbench.learners.adapters import adapter_for
from dtbench.report.measures import METRICS, PROBABILITY_METRICS, RANKING_METRICS
from dtbench.runtime.errors import InputError

LeftOut = tuple[int, ...]  # one or two folds, none of whose test rows a model is trained on


def score_family(
    problem: Problem, first: Any, others: list[Any], left_out: LeftOut, metric: str, pooled: bool, rules: Rules
) -> Outcome:
    """Each setting's leaves, and its value on each fold left out. For a `pooled` metric, its outcomes there too."""
    family = [first, *others]
    tests = [problem.folds[number].test for number in left_out]
    train = problem.folds[left_out[0]].train(problem.n_rows)
    train = train[~np.isin(train, tests[-1], kind="table")]
    values = np.empty((len(tests), len(family)))
    leaves = np.empty(len(family))
    kept: list[list[Outcome]] = [[] for _ in family]
    pools_rows = metric in RANKING_METRICS or metric not in METRICS
    try:
        for index, n_leaves, outcomes in _scores(problem, family, train, tests, metric, rules):
            values[:, index] = [outcome.scores[metric] for outcome in outcomes]
            leaves[index] = n_leaves
            if pooled:
                kept[index] = [each if pools_rows else Outcome(each.scores, each.confusion) for each in outcomes]
    except (ValueError, TypeError) as error:
        raise InputError(f"a setting could not be fitted: {Failure.of(error).cause}") from error
    return Outcome({"values": values, "leaves": leaves, "outcomes": kept})


def _scores(
    problem: Problem, family: list[Any], train: np.ndarray, tests: list[np.ndarray], metric: str, rules: Rules
) -> Iterator[tuple[int, float, list[Outcome]]]:
    """Each setting's index, its leaves, and its outcome on each set of test rows."""
    first = family[0]
    X = problem.training_rows(train, first)
    y = problem.targets(train)
    weights = problem.weights_of(train)
    if all(map(only_cuts, family)) and metric in METRICS and metric not in PROBABILITY_METRICS:
        matrices = [conform(problem.features(rows, first), X.schema) for rows in tests]
        for index, n_leaves, predictions in predict_together(family, X, y, matrices, problem.classes, weights):
            pairs = zip(tests, predictions, strict=True)
            yield index, n_leaves, [_score(problem, rows, predicted, metric) for rows, predicted in pairs]
        return
    models: Iterable[tuple[int, Any]]
    if len(family) > 1:
        models = fit_together(family, X, y, weights)
    else:
        with seeded_generators(rules.seed):
            models = [(0, fitted_copy(first, X, y, problem.weighting(train, first)))]
    test_forms = None
    for index, model in models:
        test_forms = test_forms or [problem.test_rows(rows, model) for rows in tests]  # a family shares its schema
        outcomes = [predict_and_score(problem, model, *test, rules) for test in zip(test_forms, tests, strict=True)]
        yield index, adapter_for(model).structure(model).leaves, outcomes


def _score(problem: Problem, rows: np.ndarray, predicted: np.ndarray, metric: str) -> Outcome:
    if metric == "accuracy" and problem.weights is None:  # the usual case, which a large grid meets very often
        return Outcome({metric: np.count_nonzero(problem.truth[rows] == predicted) / len(rows)})
    return score_predictions(problem, rows, Answers(predicted))
