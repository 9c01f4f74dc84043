"""How time, memory, accuracy and size grow with the number of rows."""

import math
import os
import time
from collections.abc import Iterable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from dtbench.data.generators import GENERATORS
from dtbench.data.limits import MAX_ROWS
from dtbench.data.load import Dataset
from dtbench.errors import InputError, notify
from dtbench.evaluate.execution import Execution, Progress, Task
from dtbench.evaluate.folds import Plan, stratified_order
from dtbench.evaluate.inputs import as_dataset, estimators_for, metric_for, named_learners
from dtbench.evaluate.memory import sampled_peak, traced_peak
from dtbench.evaluate.problem import Problem, read_problem
from dtbench.evaluate.record import describe_problem, describe_run
from dtbench.evaluate.tabulate import KEY, failure_table, joined_conditions
from dtbench.evaluate.timing import timed
from dtbench.evaluate.trial import Failure, Outcome, Rules, fitted_copy, trial, with_threads
from dtbench.learners.adapters import adapter_for
from dtbench.report.curve import Curve
from dtbench.report.measures import LEVEL

MOST_TEST_ROWS = 20_000


class Series(NamedTuple):
    """Learners to time on samples of one data set."""

    dataset: Dataset
    learners: dict[str, Any]
    sizes: Sequence[int]


class Sample(NamedTuple):
    n_rows: int
    repeat: int
    seed: int | None

    def rows(self, strata: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train and to test on. Within a repeat, each sample holds the smaller ones."""
        random = np.random.default_rng(None if self.seed is None else [self.seed, self.repeat])
        order = stratified_order(strata, random)
        if self.n_rows < len(order):
            return np.sort(order[: self.n_rows]), np.sort(order[self.n_rows :][-MOST_TEST_ROWS:])
        if self.n_rows > len(order):
            counts, wanted = np.bincount(strata), np.resize(strata[order], self.n_rows)
            order = strata.argsort(kind="stable")[(counts.cumsum() - counts)[wanted] + random.integers(counts[wanted])]
        return order, order[:MOST_TEST_ROWS]


def scale(
    learners: Any,
    data: Any,
    sizes: Iterable[float] | None = None,
    *,
    repeats: int = 5,
    metric: str | None = None,
    time_limit: float | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Curve:
    """Time whole fits, one at a time, on `repeats` stratified samples of each size.

    The result is a DataFrame with a row for each learner and size. It also has `exponents` and `save`. Learners, data
    and the other options are as for `compare`.
    """
    learners = named_learners(learners)
    wanted = None if sizes is None else _checked_sizes(sizes)
    if wanted and isinstance(data, str) and data.partition(":")[0] in GENERATORS and "rows=" not in data:
        data += f":rows={wanted[-1] + MOST_TEST_ROWS}"
    dataset = as_dataset(data, reading)
    series = Series(dataset, learners, wanted or _default_sizes(len(dataset.y)))
    execution = Execution(n_jobs, client, progress, journal)
    curve = measure([series], repeats, metric, time_limit, random_state, execution)
    curve.run["options"] |= {"sizes": series.sizes, **reading}
    return curve


def measure(
    all_series: list[Series],
    repeats: int,
    metric: str | None,
    limit: float | None,
    seed: int | None,
    execution: Execution,
) -> Curve:
    started, rules = time.perf_counter(), Rules(limit, record_failures=True, seed=seed)
    Plan(repeats=repeats).check()
    about, entries = {}, []
    for dataset, learners, sizes in all_series:
        regression = dataset.task == "regression"
        problem = read_problem(dataset.name, dataset.X, dataset.y, regression, weights=dataset.weights)
        about[dataset.name] = describe_problem(problem, dataset) | {"metric": metric_for(metric, regression)}
        execution.progress.read(dataset.description)
        if sizes[-1] >= problem.n_rows:
            drawn = "; larger samples are drawn with replacement" * (sizes[-1] > problem.n_rows)
            notify(f"{dataset.name}: from {problem.n_rows:,} rows up, scores are on training rows{drawn}")
        entries += [(problem, *pair, sizes) for pair in estimators_for(learners, dataset, seed).items()]

    fits_per_size = repeats + (execution.client is None)
    execution.expect(fits_per_size * sum(len(sizes) for *_, sizes in entries))
    rows, failures = [], []
    seconds: dict[tuple[str, str], dict[int, np.ndarray]] = {}
    for problem, learner, estimator, sizes in entries:
        key, estimator = (problem.name, learner), with_threads(estimator, execution.threads)
        for done, size in enumerate(sizes):
            scores = _measure_size(
                problem, estimator, [Sample(size, r, seed) for r in range(repeats)], rules, execution
            )
            if isinstance(scores, Failure):
                failures.append((*key, scores._replace(cause=f"at {size:,} rows, {scores.cause}")))
                if scores.ran_out:  # larger samples would fare no better
                    execution.expect(-fits_per_size * (len(sizes) - done - 1))
                    break
                continue
            rows.append(dict(zip(KEY, key, strict=True)) | _summarise(scores, problem, about[problem.name]["metric"]))
            seconds.setdefault(key, {})[size] = scores["fit_seconds"].to_numpy()

    curve = Curve(rows or pd.DataFrame(columns=[*KEY, "rows", "fit_seconds"]))
    curve.failures = failure_table(failures, anything_finished=bool(rows))
    curve.exponents = exponent_table(seconds)
    named = {name: learner for series in all_series for name, learner in series.learners.items()}
    curve.run = describe_run({"repeats": repeats, "time_limit": limit}, seed, named, about, execution, started)
    return curve


def _measure_size(
    problem: Problem, estimator: Any, samples: list[Sample], rules: Rules, execution: Execution
) -> pd.DataFrame | Failure:
    """A row for each sample. Memory is measured on one more fit, since tracing it takes time."""
    shared = execution.client is not None and adapter_for(estimator).uses_engine
    calls: list[tuple[Any, Sample]] = [(_time_fit, sample) for sample in samples]
    calls += [(_trace_fit, samples[0])] * (execution.client is None)
    rows: list[dict[str, Any]] = []
    for done, (function, sample) in enumerate(calls):
        task = Task(problem, estimator, (sample,), rules, alone=True, spread=shared, is_timing=True)
        [outcome] = execution.run(function, [task])
        if isinstance(outcome, Failure):
            execution.expect(done + 1 - len(calls))
            return outcome
        rows.append(outcome.scores)
    peak = rows.pop() if execution.client is None else {"peak_bytes": math.nan}
    return pd.DataFrame(rows).assign(**peak)


def _time_fit(problem: Problem, estimator: Any, sample: Sample, rules: Rules, **how: Any) -> Outcome:
    return trial(problem, estimator, *sample.rows(problem.strata), rules, **how)


def _trace_fit(problem: Problem, estimator: Any, sample: Sample, _rules: Rules) -> Outcome:
    train, _ = sample.rows(problem.strata)
    X, y = problem.features(train, estimator), problem.targets(train)
    peak_of = traced_peak if adapter_for(estimator).uses_engine else sampled_peak
    peak, _ = timed(lambda: peak_of(partial(fitted_copy, estimator, X, y, problem.weighting(train, estimator))))
    return Outcome({"peak_bytes": peak})


def _summarise(scores: pd.DataFrame, problem: Problem, metric: str) -> dict[str, Any]:
    n_rows, seconds = int(scores["n_train"].iloc[0]), scores["fit_seconds"]
    row = {"rows": n_rows, "repeats": len(scores), "fit_seconds": seconds.median(), "fit_seconds_min": seconds.min()}
    row |= {
        "fit_seconds_max": seconds.max(),
        "fit_seconds_std": seconds.std(),
        "peak_bytes": scores["peak_bytes"].max(),
    }
    for name in dict.fromkeys(["rmse" if problem.classes is None else "accuracy", metric]):
        row |= {name: scores[name].mean(), f"{name}_std": scores[name].std()}
    row["scored_on"] = "held-out" if n_rows < problem.n_rows else "training"
    row["prepare_seconds"] = scores["prepare_seconds"].median()
    row["timed_on"] = joined_conditions(scores["timed_on"])
    return row | {"leaves": scores["leaves"].mean(), "depth": scores["depth"].mean()}


def fit_exponent(rows: Sequence[float], seconds: Sequence[float]) -> tuple[float, float, float]:
    """The b of seconds = a * rows**b by least squares on logarithms, and the ends of its 95% confidence interval."""
    line = stats.linregress(np.log(rows), np.log(seconds))
    margin = line.stderr * stats.t.ppf(1 - LEVEL / 2, len(rows) - 2) if len(rows) > 2 else math.nan
    return line.slope, line.slope - margin, line.slope + margin


def exponent_table(seconds: dict[tuple[str, str], dict[int, Any]]) -> pd.DataFrame:
    """From each learner's times by size. Fixed costs flatten the small sizes, so the last step has its own exponent."""
    rows = []
    for key, times in seconds.items():
        if len(sizes := list(times)) > 1:
            overall = fit_exponent(sizes, [np.median(each) for each in times.values()])
            last = fit_exponent(*zip(*((size, each) for size in sizes[-2:] for each in times[size]), strict=True))
            rows.append((*key, *overall, sizes[-2], sizes[-1], *last))
    last_step = ["last_from", "last_to", "last_exponent", "last_low", "last_high"]
    return pd.DataFrame(rows, columns=[*KEY, "exponent", "low", "high", *last_step])


def _checked_sizes(sizes: Iterable[Any]) -> list[int]:
    sizes = list(sizes)
    for size in sizes or [None]:
        if not isinstance(size, Real) or not 2 <= float(size) <= MAX_ROWS or float(size) % 1:
            raise InputError(f"sizes are whole numbers of rows from 2 to {MAX_ROWS:,}, not {size!r}")
    return sorted({int(size) for size in sizes})


def _default_sizes(n_rows: int) -> list[int]:
    """Up to six round sizes, over as much as two decades, that leave a fifth of the rows to test on."""
    top = max(0.8 * n_rows, 2)
    sizes = np.geomspace(max(min(10, top / 2), top / 100, 2), top, 6)
    return sorted({int(float(f"{size:.2g}")) for size in sizes})
