"""Two checks that need no fit: whether the learners beat a plain guess, and whether one column is the answer."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from dtbench.data.table import Table
from dtbench.experiments.folds import Fold, first_rows
from dtbench.experiments.pooling import Pool
from dtbench.experiments.problem import Problem
from dtbench.experiments.scorers import Answers
from dtbench.experiments.significance import FoldSizes, holm, paired_test
from dtbench.experiments.trial import Outcome, score_predictions
from dtbench.report.measures import LEVEL, METRICS, PROBABILITY_METRICS, metric_named

_FEWEST_FOLDS = 5  # with fewer the t-test finds little, and the binomial test of the tested rows joins it
_SAMPLED_ROWS = 5000
_MOST_DISORDER = 0.05  # of the classes along a column that gives them away, as a share of that in shuffled rows
_MOST_NUMERIC_DISORDER = 0.01  # likewise for a numeric target: an R² of 0.99 on its ranks
_FEWEST_CHANGES = 15  # that shuffled rows must show; with fewer, some column could sort them by luck


def against_guessing(
    problem: Problem, folds: Sequence[Fold], scores: Mapping[str, np.ndarray], metric: str
) -> dict[str, Any]:
    """The score of always predicting the commonest class, the cheapest or the mean, and the learners that do better.

    `scores` are each learner's, by fold. Better means better than chance would give.
    """
    if metric == "auc":
        guessed = np.full(len(folds), 0.5)
    else:
        guessed = Pool.of_folds(problem, folds).by_fold(_guesses(problem, folds, metric), metric)
    score = float(pd.Series(guessed).mean())
    sizes = FoldSizes.of(folds, problem.n_rows)
    tests = [paired_test(own, guessed, sizes, metric) for own in scores.values()]
    gains = metric_named(metric).sign * np.array([test.difference for test in tests])
    p = np.array([test.p for test in tests])
    if metric == "accuracy" and len(folds) < _FEWEST_FOLDS:
        n_tested = len(np.unique(np.concatenate([fold.test for fold in folds])))
        p = np.fmin(p, 2 * stats.binom.sf(np.rint((score + gains) * n_tested) - 1, n_tested, score))
    is_better = (gains > 0) & ~(holm(p) >= LEVEL)  # with no test at all, any gain counts
    return {"score": score, "beaten_by": list(compress(scores, is_better))}


def data_findings(problem: Problem) -> dict[str, Any]:
    """For the record, what in a data set would make every score on it too good."""
    return {"giveaways": _giveaways(problem), "leaked_share": problem.leaked_share}


def _giveaways(problem: Problem) -> list[str]:
    """The columns that each predict the target almost perfectly: in their order, neighbours have the same target."""
    table = problem.as_table()
    if table is None:
        return []
    originals = np.arange(problem.n_rows) if problem.copies is None else first_rows(problem.copies)
    rows = np.random.default_rng(0).choice(originals, min(len(originals), _SAMPLED_ROWS), replace=False)
    truth = problem.truth[rows]
    counts = np.unique(truth, return_counts=True)[1]
    changes_by_chance = len(rows) - counts @ counts / len(rows)
    if changes_by_chance < _FEWEST_CHANGES:
        return []
    if problem.classes is None:
        truth = stats.rankdata(truth)
        limit = _MOST_NUMERIC_DISORDER * 2 * len(rows) * truth.var()
    else:
        unavoidable = min(len(counts) - 1, _MOST_DISORDER * changes_by_chance)
        limit = _MOST_DISORDER * changes_by_chance + unavoidable
    disorder = table.by_columns(_disorder, dict.fromkeys(range(problem.n_columns)), rows, truth)
    return [name for column, name in enumerate(table.schema.names) if disorder[column] <= limit]


def _disorder(table: Table, columns: Iterable[int], rows: np.ndarray, truth: np.ndarray) -> dict[int, float]:
    """With the rows sorted by each column: the changes of class, or the sum of the squared steps in a number."""
    disorder: dict[int, Any] = {}
    for column in columns:
        steps = np.diff(truth[table.matrix[rows, column].argsort(kind="stable")])
        disorder[column] = steps @ steps if truth.dtype.kind == "f" else np.count_nonzero(steps)
    return disorder


def _guesses(problem: Problem, folds: Sequence[Fold], metric: str) -> list[Outcome]:
    """The outcome of the guess on each fold."""
    if problem.classes is None:
        guesses = (_mean_guess(problem, fold) for fold in folds)
    else:
        # Chosen on all rows: where classes are even, a fold's commonest is the one that its test rows lack.
        rows = np.arange(problem.n_rows)
        totals = np.bincount(problem.truth[rows], problem.weights_of(rows), problem.n_classes)
        label = (totals @ problem.costs.matrix).argmin() if problem.costs and metric == "cost" else totals.argmax()
        needs_shares = metric in PROBABILITY_METRICS or metric not in METRICS
        shares = totals / totals.sum() if needs_shares else None
        guesses = (_class_guess(len(fold.test), int(label), shares) for fold in folds)
    with warnings.catch_warnings(action="ignore"):  # scikit-learn's scorers warn of classes that are never predicted
        return [score_predictions(problem, fold.test, guess) for fold, guess in zip(folds, guesses, strict=True)]


def _mean_guess(problem: Problem, fold: Fold) -> Answers:
    train = fold.train(problem.n_rows)
    return Answers(np.full(len(fold.test), np.average(problem.truth[train], weights=problem.weights_of(train))))


def _class_guess(n_rows: int, label: int, shares: np.ndarray | None) -> Answers:
    probabilities = None if shares is None else np.broadcast_to(shares, (n_rows, len(shares)))
    return Answers(np.full(n_rows, label), probabilities)
