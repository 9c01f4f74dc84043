import warnings

import numpy as np
import pytest
from sklearn import metrics as reference

from dtbench.experiments import metrics


@pytest.mark.parametrize("seed", range(12))
def test_label_scores_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, predicted = random.integers(0, [[random.integers(1, 6)], [random.integers(1, 7)]], (2, 12))
    confusion = metrics.confusion_matrix(truth, predicted, 7)
    with warnings.catch_warnings(action="ignore"):
        assert (confusion == reference.confusion_matrix(truth, predicted, labels=range(7))).all()
        macro = reference.precision_recall_fscore_support(truth, predicted, average="macro")
        each = reference.precision_recall_fscore_support(truth, predicted, labels=range(7))
        expected = {
            "accuracy": reference.accuracy_score(truth, predicted),
            "balanced_accuracy": reference.balanced_accuracy_score(truth, predicted),
            "kappa": reference.cohen_kappa_score(truth, predicted),
            "mcc": reference.matthews_corrcoef(truth, predicted),
            **dict(zip(("precision", "recall", "f1"), macro, strict=False)),
        }
    assert metrics.label_scores(confusion) == pytest.approx(expected, nan_ok=True)
    own = metrics.per_class_scores(confusion)
    np.testing.assert_allclose([own[name] for name in ("precision", "recall", "f1", "support")], each)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_probability_scores_equal_scikit_learns_with_ties_and_zeros(n_classes):
    random = np.random.default_rng(n_classes)
    truth, shares = random.integers(0, n_classes, 200), random.multinomial(4, [1 / n_classes] * n_classes, 200) / 4
    scores = shares[:, 1] if n_classes == 2 else shares
    assert metrics.auc(truth, shares) == pytest.approx(reference.roc_auc_score(truth, scores, multi_class="ovr"))
    assert metrics.log_loss(truth, shares) == pytest.approx(reference.log_loss(truth, shares))


def test_auc_covers_the_classes_that_are_present():
    shares = np.array([[0.8, 0.1, 0.1], [0.3, 0.3, 0.4]])
    assert metrics.auc(np.array([0, 2]), shares) == 1
    assert np.isnan(metrics.auc(np.array([2, 2]), shares))


@pytest.mark.parametrize(("truth", "predicted"), [([1, 2, 7], [1.5, 2, 3]), ([2, 2], [2, 2]), ([2, 2], [1, 2])])
def test_regression_scores_equal_scikit_learns(truth, predicted):
    scorers = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
    }
    expected = {name: score(truth, predicted) for name, score in scorers.items()}
    assert metrics.regression_scores(np.array(truth), np.array(predicted)) == pytest.approx(expected)


def test_weighted_scores_equal_scikit_learns():
    random = np.random.default_rng(0)
    truth, predicted = random.integers(0, 3, (2, 60))
    shares = random.multinomial(4, [1 / 3] * 3, 60) / 4
    weights = random.random(60) / 100
    weighted = {"sample_weight": weights}
    own = metrics.label_scores(metrics.confusion_matrix(truth, predicted, 3, weights))
    own |= metrics.regression_scores(truth, predicted, weights)
    own |= {"auc": metrics.auc(truth, shares, weights), "log_loss": metrics.log_loss(truth, shares, weights)}
    expected = {
        "f1": reference.f1_score(truth, predicted, average="macro", **weighted),
        "kappa": reference.cohen_kappa_score(truth, predicted, **weighted),
        "r2": reference.r2_score(truth, predicted, **weighted),
        "mae": reference.mean_absolute_error(truth, predicted, **weighted),
        "auc": reference.roc_auc_score(truth, shares, multi_class="ovr", **weighted),
        "log_loss": reference.log_loss(truth, shares, **weighted),
    }
    assert {name: own[name] for name in expected} == pytest.approx(expected)
