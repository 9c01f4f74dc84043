"""Scores of one set of predictions. They equal scikit-learn's, without its cost per call.

`weights` is scikit-learn's `sample_weight`: None, or a weight for each row.
"""

import math

import numpy as np

Weights = np.ndarray | None

_EPSILON = np.finfo(np.float64).eps


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, n_classes: int, weights: Weights = None) -> np.ndarray:
    """Counts or weights by (true class, predicted class), both given as indices."""
    cells = truth.astype(np.intp) * n_classes + predicted
    return np.bincount(cells, weights, minlength=n_classes**2).reshape(-1, n_classes)


def filled_cells(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of the cells that are not zero, and their counts."""
    cells = np.flatnonzero(confusion)
    return cells, confusion.ravel()[cells]


def per_class_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """A score with nothing to divide by is 0."""
    hits = confusion.diagonal()
    support = confusion.sum(axis=1)
    claims = confusion.sum(axis=0)
    return {
        "support": support,
        "precision": _ratios(hits, claims),
        "recall": _ratios(hits, support),
        "f1": _ratios(2 * hits, support + claims),
    }


def label_scores(confusion: np.ndarray) -> dict[str, float]:
    """Precision, recall and F1 are plain means over the classes that occur or are predicted."""
    each = per_class_scores(confusion)
    support = each["support"]
    claims = confusion.sum(axis=0)
    total = claims.sum()
    n_seen = np.count_nonzero(support + claims)
    accuracy = confusion.trace() / total
    by_chance = (support / total) @ (claims / total)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": each["recall"].sum() / np.count_nonzero(support),
        **{name: each[name].sum() / n_seen for name in ("precision", "recall", "f1")},
        "kappa": (accuracy - by_chance) / (1 - by_chance) if n_seen > 1 else math.nan,
        "mcc": _matthews(accuracy - by_chance, support / total, claims / total),
    }


def _matthews(covariance: float, true_shares: np.ndarray, claimed_shares: np.ndarray) -> float:
    """The correlation of the true and the predicted class, which is 0 where either is always the same."""
    if min(np.count_nonzero(true_shares), np.count_nonzero(claimed_shares)) < 2:
        return 0.0
    variances = (1 - true_shares @ true_shares) * (1 - claimed_shares @ claimed_shares)
    return covariance / math.sqrt(variances) if variances > 0 else 0.0


def mean_cost(confusion: np.ndarray, costs: np.ndarray) -> float:
    """The cost of a row, on average. Both matrices are (true class, predicted class)."""
    return float((confusion * costs).sum() / confusion.sum())


def auc(truth: np.ndarray, scores: np.ndarray, weights: Weights = None) -> float:
    """The area under the ROC curve: the mean of each present class against the rest. `scores` is (rows, classes)."""
    present = np.flatnonzero(np.bincount(truth, weights))
    if len(present) < 2:
        return math.nan
    labels = present[1:] if scores.shape[1] == 2 else present
    return sum(_area(truth == label, scores[:, label], weights) for label in labels) / len(labels)


def average_precision(truth: np.ndarray, scores: np.ndarray, positive: int, weights: Weights = None) -> float:
    """Of the `positive` one of two classes; with more, the mean of each present class against the rest."""
    present = np.flatnonzero(np.bincount(truth, weights))
    if len(present) < 2:
        return math.nan
    labels = [positive] if scores.shape[1] == 2 else present
    return sum(_mean_precision(truth == label, scores[:, label], weights) for label in labels) / len(labels)


def brier(truth: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    """The mean squared error of the probabilities: summed over the classes, or of one class where there are two."""
    errors = np.array(probabilities)
    errors[np.arange(len(truth)), truth] -= 1
    squared = np.einsum("ij,ij->i", errors, errors)
    total = squared.mean() if weights is None else np.average(squared, weights=weights)
    return total / 2 if errors.shape[1] == 2 else total


def log_loss(truth: np.ndarray, probabilities: np.ndarray, weights: Weights = None) -> float:
    """The mean of minus the logarithm of the true class's probability."""
    of_truth = probabilities[np.arange(len(truth)), truth].clip(_EPSILON, 1 - _EPSILON)
    return -np.average(np.log(of_truth), weights=weights)


def regression_scores(truth: np.ndarray, predicted: np.ndarray, weights: Weights = None) -> dict[str, float]:
    """RMSE, MAE and R². One row has no R²."""
    errors = predicted - truth
    squared = np.average(errors**2, weights=weights)
    return {
        "rmse": math.sqrt(squared),
        "mae": np.average(np.abs(errors), weights=weights),
        "r2": explained_share(squared, truth, weights),
    }


def explained_share(mean_squared_error: float, truth: np.ndarray, weights: Weights = None) -> float:
    """The R² of predictions that have this error."""
    if len(truth) < 2:
        return math.nan
    variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    return 1 - mean_squared_error / variance if variance else float(mean_squared_error == 0)


def _ratios(parts: np.ndarray, wholes: np.ndarray) -> np.ndarray:
    return parts / np.where(wholes > 0, wholes, 1)


def _mean_precision(is_own: np.ndarray, scores: np.ndarray, weights: Weights) -> float:
    """Over a class's own rows, the mean share of own rows among those that score at least as high."""
    if weights is None:
        own = np.sort(scores[is_own])
        n_own_as_high = len(own) - own.searchsorted(own)
        n_as_high = len(scores) - np.sort(scores).searchsorted(own)
        return (n_own_as_high / n_as_high).mean()
    step_of_row = np.unique(-scores, return_inverse=True)[1]
    own_weight = np.bincount(step_of_row, weights * is_own)
    precisions = _ratios(own_weight.cumsum(), np.bincount(step_of_row, weights).cumsum())
    return np.average(precisions, weights=own_weight)


def _area(is_own: np.ndarray, scores: np.ndarray, weights: Weights) -> float:
    """The chance that one of a class's own rows scores above one of the rest. A tie counts half."""
    own = scores[is_own]
    rest = scores[~is_own]
    if weights is None:
        own.sort()
        rest.sort()
        twice_wins = rest.searchsorted(own, "left").sum() + rest.searchsorted(own, "right").sum()
        return twice_wins / (2 * len(own) * len(rest))
    order = rest.argsort()
    rest = rest[order]
    weight_below = np.append(0, weights[~is_own][order].cumsum())
    twice_beaten = weight_below[rest.searchsorted(own, "left")] + weight_below[rest.searchsorted(own, "right")]
    return np.average(twice_beaten, weights=weights[is_own]) / (2 * weight_below[-1])
