"""Other programs' trees, each as a function that fits once and returns the seconds it took.

A peer that is not installed, or cannot do the job, gives None. Libraries are timed from the caller's array or frame
to the fitted model. Weka and R are credited with their own clocks, which leave out start-up and reading.
"""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

THREADS = os.cpu_count() or 1
WEKA_JAR = Path(os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar"))

Timer = Callable[[], float]
Contest = tuple[Timer, dict[str, Callable[[], Timer | None]]]  # dtbench, and each rival's set-up


@dataclass(frozen=True)
class Task:
    X: Any
    y: np.ndarray
    depth: int | None = None
    criterion: str = "gini"
    weights: np.ndarray | None = None

    @property
    def is_regression(self) -> bool:
        return self.criterion == "squared_error"

    @property
    def fits_one_boosting_round(self) -> bool:
        """With more classes a round is a tree for each."""
        return self.is_regression or len(np.unique(self.y)) == 2

    def codes(self) -> np.ndarray:
        """For peers that take only numbers. Making the ordinal codes is not charged to them."""
        if not isinstance(self.X, pd.DataFrame):
            return self.X
        coded = {name: pd.factorize(cells, sort=True)[0] for name, cells in self.X.items() if cells.dtype.kind == "O"}
        return self.X.assign(**coded).to_numpy(np.float32)


def timed(action: Callable[[], object]) -> Timer:
    def run() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return run


def scikit_learn(task: Task) -> Timer:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    kind, X = DecisionTreeRegressor if task.is_regression else DecisionTreeClassifier, task.codes()
    return timed(lambda: kind(criterion=task.criterion, max_depth=task.depth).fit(X, task.y, task.weights))


def adaboost(task: Task) -> Timer:
    """scikit-learn's refuses missing cells, so they are filled in for it, free of charge."""
    from sklearn.ensemble import AdaBoostClassifier

    X = np.nan_to_num(task.codes())
    return timed(lambda: AdaBoostClassifier().fit(X, task.y))


def lightgbm(task: Task) -> Timer | None:
    if not (find_spec("lightgbm") and task.depth and task.fits_one_boosting_round):
        return None
    from lightgbm import Dataset, train

    options = {"objective": "l2" if task.is_regression else "binary", "max_depth": task.depth, "verbose": -1}
    options |= {"num_leaves": 2**task.depth, "min_data_in_leaf": 1, "num_threads": THREADS}
    X = task.codes()
    return timed(lambda: train(options, Dataset(X, task.y, weight=task.weights), num_boost_round=1))


def xgboost(task: Task) -> Timer | None:
    if not (find_spec("xgboost") and task.depth and task.fits_one_boosting_round):
        return None
    from xgboost import QuantileDMatrix, train

    options = {"max_depth": task.depth, "min_child_weight": 0, "lambda": 0, "nthread": THREADS}
    X = task.codes()
    return timed(lambda: train(options, QuantileDMatrix(X, task.y, weight=task.weights), num_boost_round=1))


def onedal(task: Task) -> Timer | None:
    """A binned forest of one tree, from the package scikit-learn-intelex."""
    X = task.codes()
    if not find_spec("sklearnex") or task.criterion == "entropy" or np.isnan(X).any():
        return None
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if task.is_regression else RandomForestClassifier
    options = {"bootstrap": False, "max_features": None, "max_depth": task.depth, "n_jobs": THREADS}
    return timed(lambda: kind(1, **options).fit(X, task.y, task.weights))


def _plain_frame(task: Task) -> pd.DataFrame:
    """Names and levels that need no quoting, with the class last."""
    frame = pd.DataFrame(task.X).assign(label=pd.Categorical(task.y))
    for name, cells in frame.items():
        if cells.dtype.kind == "O":
            levels = pd.Categorical(cells)
            frame[name] = levels.rename_categories([f"v{code}" for code in range(len(levels.categories))])
    return frame.set_axis([f"c{index}" for index in range(frame.shape[1] - 1)] + ["label"], axis=1)


def _own_clock(text: str, suffix: str, command: Callable[[str], list[str]], pattern: str) -> Timer:
    def run() -> float:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / f"data{suffix}"
            path.write_text(text)
            output = subprocess.run(command(str(path)), capture_output=True, text=True, check=True).stdout
        return float(re.findall(pattern, output)[0])

    return run


def j48(task: Task) -> Timer | None:
    if not (WEKA_JAR.exists() and shutil.which("java")):
        return None
    frame = _plain_frame(task)
    kinds = {n: "{" + ",".join(c.cat.categories) + "}" if c.dtype.kind == "O" else "numeric" for n, c in frame.items()}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    text = f"@relation data\n{header}@data\n" + frame.to_csv(header=False, index=False, na_rep="?")
    java = ["java", "-Xss64m", "-cp", str(WEKA_JAR), "weka.classifiers.trees.J48", "-no-cv", "-t"]
    return _own_clock(text, ".arff", lambda path: [*java, path], r"Time taken to build model: ([\d.]+)")


def _in_r(task: Task, package: str, program: str) -> Timer | None:
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True).returncode
    ):
        return None
    script = f"library({package}); d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors=TRUE); {program}"
    text = _plain_frame(task).to_csv(index=False, na_rep="NA")
    return _own_clock(text, ".csv", lambda path: ["Rscript", "-e", script, path], r"Time: ([\d.]+)")


def c50(task: Task, options: str = "") -> Timer | None:
    """The time that the C core prints, to a tenth of a second."""
    return _in_r(task, "C50", f"cat(C5.0(d[-ncol(d)], d$label{options})$output)")


def rpart(task: Task) -> Timer | None:
    return _in_r(task, "rpart", 'cat("Time:", system.time(rpart(label ~ ., d, xval=0))[["elapsed"]])')
