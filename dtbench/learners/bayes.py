"""Naive Bayes over numbers and categories together, which scikit-learn offers only apart."""

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB


class MixedNaiveBayes(ClassifierMixin, BaseEstimator):
    """Gaussian in each number, with the median in its gaps. A missing category is ignored."""

    def __init__(self, alpha: float = 1.0, var_smoothing: float = 1e-9) -> None:
        self.alpha = alpha
        self.var_smoothing = var_smoothing

    def fit(self, X: pd.DataFrame, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "MixedNaiveBayes":
        """Learn from a DataFrame of numeric and categorical columns."""
        self.classes_, labels = np.unique(y, return_inverse=True)
        totals = np.bincount(labels, sample_weight)
        self.log_prior_ = np.log(totals / totals.sum())
        numbers = X.select_dtypes("number").astype(float)
        numbers = numbers.loc[:, numbers.std() > 0]
        # Scaled, because the smoothing is a share of the largest variance: one date column would drown the rest.
        self.centre_ = numbers.median()
        self.scale_ = numbers.std()
        self.gaussian_ = None
        if numbers.shape[1]:
            self.gaussian_ = GaussianNB(var_smoothing=self.var_smoothing).fit(self._numbers(X), y, sample_weight)
        self.log_shares_ = {
            name: self._log_shares(X[name], labels, sample_weight) for name in X.select_dtypes("category")
        }
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's probabilities, in the order of classes_."""
        if self.gaussian_ is None:
            joint = np.tile(self.log_prior_, (len(X), 1))
        else:
            joint = self.gaussian_.predict_joint_log_proba(self._numbers(X))
        for name, log_shares in self.log_shares_.items():
            levels = X[name].cat.codes.to_numpy()
            joint[levels >= 0] += log_shares[levels[levels >= 0]]
        return softmax(joint, axis=1)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's likeliest class."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _numbers(self, X: pd.DataFrame) -> np.ndarray:
        return ((X[self.centre_.index] - self.centre_) / self.scale_).fillna(0).to_numpy(float)

    def _log_shares(self, cells: pd.Series, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        """Log P(level | class), as (levels, classes). CategoricalNB gives the same, but holds rows times classes."""
        shape = len(cells.cat.categories), len(self.classes_)
        levels = cells.cat.codes.to_numpy(np.intp)
        is_known = levels >= 0
        positions = np.ravel_multi_index((levels[is_known], labels[is_known]), shape)
        counts = np.bincount(positions, None if weights is None else weights[is_known], minlength=shape[0] * shape[1])
        smoothed = counts.reshape(shape) + self.alpha
        return np.log(smoothed / smoothed.sum(axis=0))
