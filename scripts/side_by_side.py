"""Times dtbench beside its peers, in one run, and prints a Markdown table.

    python -m scripts.side_by_side [--only REGEX] [--adult adult.csv] [--alone]

Run nothing else meanwhile. Each figure is the median of as many runs as fit in a few seconds, after a warm-up.
"""

import re
import statistics
import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn import model_selection, tree

import dtbench
from dtbench.data.generators import agrawal, noisy
from dtbench.learners.registry import make_learner
from scripts import interfaces, peers
from scripts.peers import Contest, Task, Timer, timed

_SECONDS_EACH = 3.0
_RPART = {"cp": 0.01, "min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30, "max_surrogates": 5}
_BINNED = {"LightGBM": peers.lightgbm, "XGBoost": peers.xgboost, "oneDAL": peers.onedal}
_ALL = {"scikit-learn": peers.scikit_learn} | _BINNED

Data = Callable[[], tuple[Any, np.ndarray]]
Job = tuple[str, Callable[[], Contest]]


@lru_cache(maxsize=1)
def generated(rows: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    X, y = noisy(rows, **options)
    return np.ascontiguousarray(X.to_numpy()), y.to_numpy()


def loaded(source: str) -> tuple[Any, np.ndarray]:
    X, y = dtbench.load(source)
    return X, pd.factorize(y, sort=True)[0]


def coded(source: str) -> tuple[np.ndarray, np.ndarray]:
    task = Task(*loaded(source))
    return task.codes(), task.y


def cart(data: Data, rivals: dict[str, Any], depth: int | None = None, criterion: str = "gini", **more: Any) -> Contest:
    X, y = data()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if more.get("weighted") else None
    task = Task(X, y, depth, criterion, weights)
    kind = dtbench.CARTRegressor if task.is_regression else dtbench.CARTClassifier
    X = task.codes() if more.get("as_codes") else X
    ours = timed(lambda: kind(criterion=criterion, max_depth=depth).fit(X, y, weights))
    return ours, {name: partial(rival, task) for name, rival in rivals.items()}


def learner(data: Data, make: Callable[[], Any], name: str, rival: Callable[[Task], Timer | None]) -> Contest:
    X, y = data()
    return timed(lambda: make().fit(X, y)), {name: partial(rival, Task(X, y))}


def fitting(make: Callable[[], Any]) -> Callable[[Task], Timer]:
    return lambda task: timed(lambda: make().fit(task.X, task.y))


_C50 = dtbench.C50Classifier
_LEARNERS = {
    "C4.5": (dtbench.C45Classifier, "J48", peers.j48),
    "C5.0 tree": (_C50, "C5.0", peers.c50),
    "C5.0 rules": (partial(_C50, rules=True), "C5.0", partial(peers.c50, options=", rules=TRUE")),
    "C5.0, 10 trials": (partial(_C50, trials=10), "C5.0", partial(peers.c50, options=", trials=10")),
    "CART as rpart": (partial(dtbench.CARTClassifier, **_RPART), "rpart", peers.rpart),
    "AdaBoost": (dtbench.AdaBoostClassifier, "scikit-learn", peers.adaboost),
    "CHAID": (dtbench.CHAIDClassifier, "dtbench's C4.5", fitting(dtbench.C45Classifier)),
}


def cross_validation() -> Contest:
    X, y = generated(100_000)
    folds = model_selection.StratifiedKFold(10, shuffle=True, random_state=0)
    theirs = timed(lambda: model_selection.cross_validate(tree.DecisionTreeClassifier(), X, y, cv=folds, n_jobs=2))
    return timed(lambda: dtbench.cross_validate(dtbench.CARTClassifier(), X, y)), {"scikit-learn": lambda: theirs}


def prediction(rows: int) -> Contest:
    (X, y), new = generated(100_000), generated(max(rows, 2), seed=1)[0][:rows]

    def predicting(model: Any) -> Timer:
        model.fit(X, y)
        return timed(lambda: model.predict(new))

    return predicting(dtbench.CARTClassifier()), {"scikit-learn": lambda: predicting(tree.DecisionTreeClassifier())}


def headline(adult: str | None) -> Iterator[Job]:
    for values in ("normal", "skewed", "tied"):
        data, name = partial(generated, 1_000_000, values=values), "noisy 1M" + f" {values}" * (values != "normal")
        yield f"CART, {name}, depth 8", partial(cart, data, _BINNED, depth=8)
        yield f"CART, {name}, full", partial(cart, data, _ALL)
    yield (
        "CART, noisy 1M, full, two threads",
        partial(
            learner,
            partial(generated, 1_000_000),
            partial(dtbench.CARTClassifier, n_jobs=2),
            "one thread",
            fitting(partial(dtbench.CARTClassifier, n_jobs=1)),
        ),
    )
    yield "CART, 10 folds of noisy 100k", cross_validation
    yield "Predicting 1M rows", partial(prediction, 1_000_000)
    yield "Predicting one row", partial(prediction, 1)
    real = {"Iris": "iris", "letter": "letter"} | ({"adult": adult} if adult else {})
    sets: dict[str, Data] = {name: partial(loaded, source) for name, source in real.items()}
    for name, data in sets.items():
        yield f"CART, {name}", partial(cart, data, {"scikit-learn": peers.scikit_learn}, as_codes=True)
    del sets["Iris"]
    sets["noisy 100k"] = partial(generated, 100_000)
    for title, contest in _LEARNERS.items():
        for name, data in sets.items():
            yield f"{title}, {name}", partial(learner, data, *contest)
    if adult:
        yield "AdaBoost, adult as codes", partial(learner, partial(coded, adult), *_LEARNERS["AdaBoost"])


def _with_categories(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    levels = rng.permutation(1000)[X[:, 3].argsort().argsort() * 1000 // len(X)]
    return pd.DataFrame(X).add_prefix("x").assign(x3=pd.Categorical(levels)), y


def _loans() -> tuple[pd.DataFrame, np.ndarray]:
    X, y = agrawal(100_000, function=7, seed=7)
    return X.astype(dict.fromkeys(X.select_dtypes("category"), str)), pd.factorize(y)[0]


def variations(rows: int) -> dict[str, Data]:
    """Noisy with one thing changed at a time."""
    usual = partial(generated, rows, seed=7)

    def altered(change: Callable[[np.ndarray, np.ndarray, np.random.Generator], Any]) -> Data:
        return lambda: change(*usual(), np.random.default_rng(7))

    return {
        "4 columns": altered(lambda X, y, _: (X[:, :4].copy(), y)),
        **{f"{classes} classes": partial(usual, classes=classes) for classes in (10, 100)},
        "float64": altered(lambda X, y, rng: (X + rng.random(X.shape) * 1e-9, y)),
        **{values: partial(usual, values=values) for values in ("skewed", "tied")},
        "95% zero": altered(lambda X, y, _: (X * (np.abs(X) > 1.96), y)),
        "sorted": altered(lambda X, y, _: (X[X[:, 3].argsort()], y[X[:, 3].argsort()])),
        "pure noise": altered(lambda X, y, rng: (X, rng.permutation(y))),
        "20% missing": altered(lambda X, y, rng: (np.where(rng.random(X.shape) < 0.2, np.nan, X), y)),
        "1,000 categories": altered(_with_categories),
        "a class of 1%": altered(lambda X, _, rng: (X, 1 * (X[:, 3] + rng.normal(size=len(X)) > 3.29))),
        "a frame with text (Agrawal)": _loans,
    }


def sweep() -> Iterator[Job]:
    usual = partial(generated, 100_000, seed=7)
    cells: dict[str, tuple[Data, dict[str, Any]]] = {
        **{f"{rows:,} rows": (partial(generated, rows, seed=7), {}) for rows in (100, 1000, 10_000, 100_000)},
        "1,000 columns, 10,000 rows": (partial(generated, 10_000, columns=1000), {}),
        "10,000 columns, 1,000 rows": (partial(generated, 1000, columns=10_000), {}),
        **{name: (data, {}) for name, data in variations(100_000).items()},
        "weights": (usual, {"weighted": True}),
        "entropy": (usual, {"criterion": "entropy"}),
        "regression": (partial(usual, task="regression"), {"criterion": "squared_error"}),
    }
    for name, (data, options) in cells.items():
        yield f"Sweep: {name}, depth 8", partial(cart, data, _ALL, depth=8, **options)
        yield f"Sweep: {name}, full", partial(cart, data, _ALL, **options)
    yield "Sweep: 10M rows, depth 8", partial(cart, partial(generated, 10_000_000), _BINNED, depth=8)


def other_learners() -> Iterator[Job]:
    """Their peers are slow, so they get fewer rows, and only the changes that send them down other paths."""
    sets = variations(20_000)
    for title in ("C4.5", "C5.0 tree", "CART as rpart", "AdaBoost"):
        for name in (
            "10 classes",
            "tied",
            "95% zero",
            "20% missing",
            "1,000 categories",
            "a frame with text (Agrawal)",
        ):
            yield f"Learners: {title}, {name}", partial(learner, sets[name], *_LEARNERS[title])
    usual, full_tree = partial(generated, 20_000, seed=7), peers.scikit_learn
    for name in ("id3", "sliq", "sprint", "assistant", "cls", "cart-pruned"):
        yield (
            f"Learners: {name}",
            partial(learner, usual, partial(make_learner, name), "scikit-learn's CART", full_tree),
        )


def measure(timer: Timer, warm_up: bool) -> float:
    """A first run too slow to repeat stands alone, unless it may have compiled kernels."""
    deadline = time.perf_counter() + _SECONDS_EACH
    first = timer()
    deadline = time.perf_counter() + _SECONDS_EACH if warm_up else deadline
    seconds = []
    while time.perf_counter() < deadline and len(seconds) < (200 if first < 0.005 else 7):
        seconds.append(timer())
    return statistics.median(seconds or [first])


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


@click.command(help=__doc__)
@click.option("--only", default="", help="Run the jobs whose name matches this regular expression.")
@click.option("--adult", help="UCI's Adult data, as a file or as openml:1590; its jobs are left out without it.")
@click.option("--alone", is_flag=True, help="Time dtbench only.")
def main(only: str, adult: str | None, alone: bool) -> None:
    print("| Job | dtbench | Peers, and how many times as long they take |\n|---|---|---|")
    for name, prepare in (*headline(adult), *sweep(), *other_learners(), *interfaces.jobs(_loans)):
        if re.search(only, name):
            ours, rivals = prepare()
            own = measure(ours, warm_up=True)
            timers = {} if alone else {rival: timer for rival, make in rivals.items() if (timer := make())}
            theirs = sorted((measure(timer, warm_up=False), rival) for rival, timer in timers.items())
            ratios = "; ".join(f"{rival} {_duration(seconds)}, **{seconds / own:.1f}x**" for seconds, rival in theirs)
            print(f"| {name} | {_duration(own)} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
