"""The classic Iris experiment: ID3's build time on 10 to 100 rows, and whether its conclusion holds at scale."""

import os
from typing import Any

import pandas as pd

from dtbench.data.load import Dataset, load_dataset
from dtbench.experiments.execution import Execution, Progress
from dtbench.experiments.exponents import fit_exponent
from dtbench.experiments.scaling import MOST_TEST_ROWS, Series, measure
from dtbench.learners.id3 import ID3Classifier
from dtbench.report.iris import IrisExperiment
from dtbench.runtime.errors import InputError

CUTS = (5.84, 3.05, 3.76, 1.20)  # the columns' means over all 150 flowers
REPORTED_SECONDS = {10: 0.05, 40: 0.167, 70: 0.369, 100: 0.646}  # by a course report, on unstated hardware


def iris_experiment(
    up_to: int = 1_000_000,
    *,
    repeats: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
) -> IrisExperiment:
    """ID3 on the setosa and versicolor rows; then on up to `up_to` rows, drawn from those and generated."""
    if up_to < 1000:
        raise InputError(f"the test of scale needs at least 1,000 rows, not {up_to}")
    iris = load_dataset("iris")
    X, y = iris.X[:100], iris.y[:100]
    id3 = ID3Classifier(bins={column: [cut] for column, cut in zip(X, CUTS, strict=True)})
    sizes = [size for power in range(2, 10) if 2 * (size := 10**power) <= up_to] + [up_to]
    noisy = load_dataset(f"noisy:rows={up_to + MOST_TEST_ROWS}")
    classic = Dataset("Iris", X, y, iris.task, "Iris: the first 100 rows of iris, setosa and versicolor")
    drawn = Dataset("redrawn Iris", X, y, iris.task, "redrawn Iris: the same rows, drawn with replacement")
    all_series = [
        Series(classic, {"id3": id3}, list(REPORTED_SECONDS)),
        Series(drawn, {"id3": id3}, sizes),
        Series(Dataset("noisy", noisy.X, noisy.y, noisy.task, noisy.description), {"id3": "id3"}, sizes),
    ]
    curve = measure(all_series, repeats, None, None, random_state, Execution(n_jobs, client, progress, journal))

    result = IrisExperiment(curve)
    result.run, result.failures, result.exponents = curve.run, curve.failures, curve.exponents
    result.model = ID3Classifier(bins=id3.bins).fit(X, y)
    result.n_correct = int((result.model.predict(X) == y).sum())
    result.reported = pd.Series(REPORTED_SECONDS)
    result.reported_exponent = fit_exponent(list(REPORTED_SECONDS), list(REPORTED_SECONDS.values()))
    halves = pd.DataFrame({column: X[column] > cut for column, cut in zip(X, CUTS, strict=True)})
    gains = ID3Classifier().fit(halves, y).gains(halves, y)["gain"]
    result.root_gains = pd.DataFrame({"cut": CUTS, "gain": gains})
    return result
