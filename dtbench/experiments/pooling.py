"""One score from many folds: their mean or, where they are too small for the metric, that of all their predictions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dtbench.experiments import metrics
from dtbench.experiments.folds import Fold
from dtbench.experiments.problem import Problem
from dtbench.experiments.scorers import Answers
from dtbench.experiments.trial import Outcome, scorers_score
from dtbench.report.measures import METRICS, RANKING_METRICS, metrics_of

PoolScorer = Callable[[np.ndarray], float]  # from a mask of the folds to the score of their pooled predictions

_FEWEST_ROWS = 10  # in a test fold
_FEWEST_REGRESSION_ROWS = 20  # the R² of ten rows overstates the unexplained share by about two fifths
_LEAST_VARIANCE = 0.01  # of a fold's target, as a share of the whole's; R² divides by it
_FEWEST_OF_A_CLASS = 2
_BY_CLASS = ("balanced_accuracy", "precision", "recall", "f1", "kappa", "mcc")


class Pool:
    """Combines the outcomes that a learner had on these sets of test rows."""

    def __init__(self, problem: Problem, tests: Sequence[np.ndarray]) -> None:
        self.problem = problem
        self.tests = tests
        self.pooled = self._too_small_for() if len(tests) > 1 else []  # the metrics that are not means
        if self.pooled and problem.scorer is not None and not problem.scorer.needs_model:
            self.pooled.append(problem.scorer.name)

    @classmethod
    def of_folds(cls, problem: Problem, folds: Sequence[Fold]) -> "Pool":
        """For the test rows of these folds."""
        return cls(problem, [fold.test for fold in folds])

    def score(self, outcomes: Sequence[Outcome], metric: str) -> float:
        """The score over all of the folds."""
        if metric in self.pooled:
            return self._scorer(outcomes, metric)(np.ones(len(outcomes), bool))
        return _mean(_values(outcomes, metric))

    def summary(self, outcomes: Sequence[Outcome], metric: str) -> dict[str, float]:
        """That score, and the standard deviation over the folds, which a pooled score does not have."""
        values = _values(outcomes, metric)
        has_spread = metric not in self.pooled and np.count_nonzero(~np.isnan(values)) > 1
        spread = np.nanstd(values, ddof=1) if has_spread else np.nan
        return {metric: self.score(outcomes, metric), f"{metric}_std": spread}

    def by_fold(self, outcomes: Sequence[Outcome], metric: str) -> np.ndarray:
        """A value for each fold, for tests of significance. Their mean is the score.

        For a pooled metric these are the jackknife's pseudo-values, which say how far each fold moves the score.
        """
        if metric not in self.pooled:
            return _values(outcomes, metric)
        scorer = self._scorer(outcomes, metric)
        folds = np.arange(len(outcomes))
        without_each = np.array([scorer(folds != fold) for fold in folds])
        return self.score(outcomes, metric) + (len(folds) - 1) * (_mean(without_each) - without_each)

    def _too_small_for(self) -> list[str]:
        problem = self.problem
        fewest_rows = min(map(len, self.tests))
        if problem.classes is None:
            if fewest_rows < _FEWEST_REGRESSION_ROWS:
                return metrics_of(regression=True)
            least_variance = min(problem.truth[test].var() for test in self.tests)
            return ["r2"] if least_variance <= _LEAST_VARIANCE * problem.truth.var() else []
        counts = np.array([np.bincount(problem.truth[test], minlength=len(problem.classes)) for test in self.tests])
        # Each fold's model has a scale of its own, so AUC is pooled only where the folds cannot give it.
        has_auc = np.count_nonzero(counts, axis=1) > 1
        if fewest_rows < _FEWEST_ROWS:
            return [name for name in metrics_of(regression=False) if name not in RANKING_METRICS or not has_auc.all()]
        lacks_a_class = counts[:, counts.any(axis=0)].min() < _FEWEST_OF_A_CLASS
        return [*(_BY_CLASS if lacks_a_class else ()), *(RANKING_METRICS if has_auc.sum() < 2 else ())]

    def _scorer(self, outcomes: Sequence[Outcome], metric: str) -> PoolScorer:
        if metric in _BY_CLASS:
            return self._confusion_scorer(outcomes, metric)
        problem = self.problem
        rows = np.concatenate(self.tests)
        fold_of_row = np.repeat(np.arange(len(self.tests)), [len(test) for test in self.tests])
        truth = problem.truth[rows]
        weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]

        if metric in RANKING_METRICS or metric not in METRICS:
            if any(each.predicted is None for each in outcomes):
                return lambda folds: _mean(_values(outcomes, metric)[folds])
            answers = Answers(*(_joined(outcomes, part) for part in Answers._fields))
            return lambda folds: self._score_rows(metric, rows[folds[fold_of_row]], answers.of(folds[fold_of_row]))

        # The other metrics follow from a mean over the rows, and each fold has reported its own.
        means = _values(outcomes, "rmse") ** 2 if metric in ("rmse", "r2") else _values(outcomes, metric)
        fold_weights = np.bincount(fold_of_row, weights)

        def scorer(folds: np.ndarray) -> float:
            mean = np.average(means[folds], weights=fold_weights[folds])
            if metric == "r2":
                kept = folds[fold_of_row]
                return metrics.explained_share(mean, truth[kept], weights[kept])
            return np.sqrt(mean) if metric == "rmse" else mean

        return scorer

    def _score_rows(self, metric: str, rows: np.ndarray, answers: Answers) -> float:
        problem = self.problem
        if metric not in METRICS:
            return scorers_score(problem, rows, answers)
        if answers.class_scores is None:
            return np.nan
        if metric == "auc":
            return metrics.auc(problem.truth[rows], answers.class_scores, problem.weights_of(rows))
        return metrics.average_precision(
            problem.truth[rows], answers.class_scores, problem.positive, problem.weights_of(rows)
        )

    def _confusion_scorer(self, outcomes: Sequence[Outcome], metric: str) -> PoolScorer:
        assert self.problem.classes is not None
        n_classes = len(self.problem.classes)
        cells, counts = (np.concatenate(parts) for parts in zip(*(each.confusion for each in outcomes), strict=True))
        fold_of_cell = np.repeat(np.arange(len(outcomes)), [len(each.confusion[0]) for each in outcomes])

        def scorer(folds: np.ndarray) -> float:
            confusion = np.bincount(cells, counts * folds[fold_of_cell], n_classes**2)
            return metrics.label_scores(confusion.reshape(n_classes, n_classes))[metric]

        return scorer


def _joined(outcomes: Sequence[Outcome], field: str) -> Any:
    parts = [getattr(outcome, field) for outcome in outcomes]
    return None if any(part is None for part in parts) else np.concatenate(parts)


def _values(outcomes: Sequence[Outcome], metric: str) -> np.ndarray:
    return np.array([outcome.scores[metric] for outcome in outcomes], float)


def _mean(values: np.ndarray) -> float:
    """Of the values that are not NaN."""
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))
