"""What a comparison learns of each model beyond its test scores: overfitting, stability and how it ranks the rows."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtbench.experiments.problem import Problem

_MOST_STEPS = 1_000  # in one fold's ranking


def ranking_of(problem: Problem, rows: np.ndarray, class_scores: np.ndarray) -> list[np.ndarray]:
    """For two classes: the positive one's distinct scores, and the weight of positive and negative rows at each.

    That is all that the curves need. Where the scores are too many, neighbours are joined at their mean.
    """
    scores, step_of_row, counts = np.unique(class_scores[:, problem.positive], return_inverse=True, return_counts=True)
    if len(scores) > _MOST_STEPS:
        joined = np.unique((counts.cumsum() - counts) * _MOST_STEPS // len(rows), return_inverse=True)[1]
        scores = np.bincount(joined, scores * counts) / np.bincount(joined, counts)
        step_of_row = joined[step_of_row]
    cells = 2 * step_of_row + (problem.truth[rows] != problem.positive)
    weights = np.bincount(cells, problem.weights_of(rows), 2 * len(scores))
    return [scores, weights[0::2], weights[1::2]]


def root_agreement(roots: Sequence[str | None]) -> tuple[str | None, float]:
    """The column that most of the folds' trees test first, and the share of the folds in which they do."""
    counts = Counter(root for root in roots if root is not None)
    if not counts:
        return None, math.nan
    [(root, count)] = counts.most_common(1)
    return root, count / len(roots) if len(roots) > 1 else math.nan


def prediction_agreement(problem: Problem, probed: Sequence[Any]) -> float:
    """How often a fold's model gives one of its test rows the class that another fold's model gives it.

    `probed` has each model's classes for the problem's probe rows. Rows that both models were trained on do not count:
    a tree that learns them by heart would look the steadiest of all.
    """
    if len(probed) < 2 or any(each is None for each in probed):
        return math.nan
    classes = np.array(probed)
    alike = 0.0
    total = 0.0
    for own, fold in zip(classes, problem.folds, strict=True):
        is_tested = np.isin(problem.probe_rows, fold.test, kind="table")
        weights = problem.weights_of(problem.probe_rows[is_tested])
        weights = np.ones(np.count_nonzero(is_tested)) if weights is None else weights
        n_others_alike = (classes[:, is_tested] == own[is_tested]).sum(axis=0) - 1
        alike += n_others_alike @ weights
        total += (len(classes) - 1) * weights.sum()
    return alike / total if total else math.nan


def importance_spread(importances: Sequence[Any]) -> float:
    """The share of a fold's importance that lies on other columns than in the mean over the folds, on average."""
    if len(importances) < 2 or any(each is None for each in importances):
        return math.nan
    shares = np.array(importances)
    return float(np.abs(shares - shares.mean(axis=0)).sum(axis=1).mean() / 2)
