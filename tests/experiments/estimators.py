"""Estimators that misbehave in known ways. They live in a module so that other processes can import them."""

import os
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.dummy import DummyClassifier

from dtbench import C45Classifier


class Logged(DummyClassifier):
    """Adds a line to a file for each fit, and is interrupted once the file has `stop_at` of them."""

    def __init__(self, log=None, stop_at=None):
        super().__init__()
        self.log, self.stop_at = log, stop_at

    def fit(self, X, y):
        with Path(self.log).open("a+") as file:
            file.write("fit\n")
            file.seek(0)
            if len(file.readlines()) == self.stop_at:
                raise KeyboardInterrupt
        return super().fit(X, y)


class Broken(DummyClassifier):
    def fit(self, X, y):
        raise ArithmeticError("cannot fit\nat all")


class Endless(Logged):
    def fit(self, X, y):
        super().fit(X, y)
        time.sleep(600)


class Fatal(DummyClassifier):
    """Ends its process in the way that `how` names."""

    def __init__(self, how=None):
        super().__init__()
        self.how = how

    def fit(self, X, y):
        if self.how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif self.how == "exit":
            os._exit(1)
        elif self.how == "raise":
            sys.exit(3)
        return super().fit(X, y)


class Dawdling(DummyClassifier):
    """Takes so many seconds in one of its methods."""

    def __init__(self, method="predict", seconds=600):
        super().__init__()
        self.method, self.seconds = method, seconds

    def predict(self, X):
        time.sleep(self.seconds * (self.method == "predict"))
        return super().predict(X)

    def predict_proba(self, X):
        time.sleep(self.seconds * (self.method == "predict_proba"))
        return super().predict_proba(X)


class Gambler(DummyClassifier):
    """Guesses with NumPy's global generator, and warns."""

    def fit(self, X, y):
        warnings.warn("only guessing", RuntimeWarning, stacklevel=1)
        return super().fit(X, y)

    def predict(self, X):
        return np.random.choice(self.classes_, len(X))


class ThreadCounter(DummyClassifier):
    """Reports as its leaves the threads that OpenMP would use in its fit, and as its depth its n_jobs."""

    def __init__(self, n_jobs=-1):
        super().__init__()
        self.n_jobs = n_jobs

    def fit(self, X, y):
        from sklearn.utils._openmp_helpers import _openmp_effective_n_threads

        self.threads_ = _openmp_effective_n_threads()
        return super().fit(X, y)

    def get_n_leaves(self):
        return self.threads_

    def get_depth(self):
        return self.n_jobs


class Mine(C45Classifier):
    pass


class FirstColumnOnly(C45Classifier):
    """Handles its rows as a DataFrame."""

    def fit(self, X, y):
        return super().fit(X.iloc[:, :1], y)
