"""How time, memory, accuracy and size grow with the number of rows."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import cycle, islice, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.data.generators import GENERATORS
from dtbench.data.limits import MAX_ROWS
from dtbench.data.load import Dataset
from dtbench.experiments.execution import Execution, Progress, Task
from dtbench.experiments.exponents import exponent_table, is_in_doubt, last_step
from dtbench.experiments.folds import Plan, first_rows, stratified_order
from dtbench.experiments.inputs import as_dataset, estimators_for, named_learners, reading_weights, with_weights
from dtbench.experiments.judging import check_metric, judge_by, judging_options, with_costs
from dtbench.experiments.pooling import Pool
from dtbench.experiments.problem import Problem, read_problem
from dtbench.experiments.record import describe_problem, describe_run
from dtbench.experiments.tabulate import KEY, failure_table, joined_conditions
from dtbench.experiments.trial import Failure, Outcome, Rules, trace_fit, trial, with_threads
from dtbench.learners.adapters import adapter_for
from dtbench.report.curve import Curve
from dtbench.runtime.errors import InputError, notify

MOST_TEST_ROWS = 20_000

_USUAL_REPEATS = 5
_MOST_REPEATS = 30  # at the sizes of the last step, while its verdict is in doubt
_PATIENCE_SECONDS = 30  # of fitting at those sizes, after which twice the usual repeats must do


class Series(NamedTuple):
    """Learners to time on samples of one data set."""

    dataset: Dataset
    learners: dict[str, Any]
    sizes: Sequence[int]
    costs: Any = None


class Sample(NamedTuple):
    """One seeded, stratified draw of so many rows."""

    n_rows: int
    repeat: int
    seed: int | None

    def rows(self, strata: np.ndarray, copies: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows to train and to test on. Within a repeat, each sample holds the smaller ones."""
        random = np.random.default_rng(None if self.seed is None else [self.seed, self.repeat])
        if copies is None:
            order = stratified_order(strata, random)
        else:
            place_of_original = stratified_order(strata[first_rows(copies)], random).argsort()
            order = place_of_original[copies].argsort(kind="stable")
        train = order[: self.n_rows]
        if self.n_rows <= _most_rows_with_hold_out(len(strata), copies):
            rest = order[self.n_rows :]
            if copies is not None:
                rest = rest[copies[rest] != copies[train[-1]]]
            return np.sort(train), np.sort(rest[-MOST_TEST_ROWS:])
        if self.n_rows > len(order):
            counts = np.bincount(strata)
            wanted = np.resize(strata[order], self.n_rows)
            train = strata.argsort(kind="stable")[(counts.cumsum() - counts)[wanted] + random.integers(counts[wanted])]
        return train, train[:MOST_TEST_ROWS]


def scale(
    learners: Any,
    data: Any,
    sizes: Iterable[float] | None = None,
    *,
    repeats: int | None = None,
    sample_weight: Any = None,
    costs: Any = None,
    metric: Any = None,
    time_limit: float | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Curve:
    """Time whole fits, one at a time, on `repeats` stratified samples of each size.

    By default there are five, and more at the largest sizes while the verdict on growth is in doubt.
    The result is a DataFrame with a row for each learner and size. It also has `exponents` and `save`. Learners, data
    and the other options are as for `compare`.
    """
    check_metric(metric, costs)
    learners = named_learners(learners)
    wanted = None if sizes is None else _checked_sizes(sizes)
    if wanted and isinstance(data, str) and data.partition(":")[0] in GENERATORS and "rows=" not in data:
        data += f":rows={wanted[-1] + MOST_TEST_ROWS}"
    dataset = with_weights(as_dataset(data, reading_weights(reading, sample_weight)), sample_weight)
    series = Series(dataset, learners, wanted or _default_sizes(len(dataset.y)), costs)
    execution = Execution(n_jobs, client, progress, journal)
    curve = measure([series], repeats, metric, time_limit, random_state, execution)
    curve.run["options"] |= judging_options(metric, costs, sample_weight) | {"sizes": series.sizes, **reading}
    return curve


def measure(
    all_series: list[Series],
    repeats: int | None,
    metric: Any,
    limit: float | None,
    seed: int | None,
    execution: Execution,
) -> Curve:
    """Time each series' learners at its sizes."""
    started = time.perf_counter()
    rules = Rules(limit, record_failures=True, seed=seed)
    n_rounds = _USUAL_REPEATS if repeats is None else repeats
    Plan(repeats=n_rounds).check()
    about = {}
    timings = {}
    for dataset, learners, sizes, costs in all_series:
        problem = _read(dataset, sizes[-1])
        own_metric = judge_by(problem, metric, costs)
        execution.progress.read(dataset.description)
        about[dataset.name] = describe_problem(problem, dataset) | {"metric": own_metric}
        for learner, estimator in with_costs(problem, estimators_for(learners, dataset, seed)).items():
            timings[dataset.name, learner] = _Timing(problem, estimator, sizes, n_rounds, rules, execution)

    rows = []
    failures = []
    for key, timing in timings.items():
        timing.measure()
        if repeats is None:
            timing.settle()
        rows += [dict(zip(KEY, key, strict=True)) | row for row in timing.summary(about[key[0]]["metric"])]
        failures += [(*key, failure) for failure in timing.failures]

    curve = Curve(rows or pd.DataFrame(columns=[*KEY, "rows", "fit_seconds"]))
    curve.failures = failure_table(failures, anything_finished=bool(rows))
    curve.exponents = exponent_table({key: timing.seconds for key, timing in timings.items()})
    named = {name: learner for series in all_series for name, learner in series.learners.items()}
    curve.run = describe_run({"repeats": repeats, "time_limit": limit}, seed, named, about, execution, started)
    return curve


def _read(dataset: Dataset, largest_size: int) -> Problem:
    problem = read_problem(dataset.name, dataset.X, dataset.y, dataset.task == "regression", weights=dataset.weights)
    problem.copies = problem.look_for_copies()
    if problem.copies is not None:
        notify(f"{dataset.name}: many rows are copies of others, so a sample's copies are kept out of its test rows")
    if largest_size > (most := _most_rows_with_hold_out(problem.n_rows, problem.copies)):
        drawn = "; larger samples are drawn with replacement" if largest_size > problem.n_rows else ""
        notify(f"{dataset.name}: from {most + 1:,} rows up, scores are on training rows{drawn}")
    return problem


def _most_rows_with_hold_out(n_rows: int, copies: np.ndarray | None) -> int:
    """The largest sample that is sure to leave a row to test on."""
    return n_rows - (1 if copies is None else int(np.bincount(copies).max()))


class _Timing:
    """One learner's fits on one data set. The sizes take turns, so that a busy spell slows all of them alike."""

    def __init__(
        self, problem: Problem, estimator: Any, sizes: Sequence[int], n_rounds: int, rules: Rules, execution: Execution
    ) -> None:
        self.failures: list[Failure] = []
        self._problem = problem
        self._estimator = with_threads(estimator, execution.threads)
        self._rules = rules
        self._execution = execution
        self._outcomes: dict[int, list[Outcome]] = {size: [] for size in sizes}  # of the sizes that have not failed
        self._peak_bytes: dict[int, float] = {}
        self._steps = [self._time] * n_rounds
        if execution.client is None:  # tracing memory takes time, so it has a fit of its own
            self._steps.append(self._trace)
        execution.expect(len(self._steps) * len(sizes))

    @property
    def seconds(self) -> dict[int, list[float]]:
        """Each fit's time, by size."""
        return {size: [each.scores["fit_seconds"] for each in own] for size, own in self._outcomes.items()}

    def measure(self) -> None:
        """Make the planned fits."""
        for step, size in product(self._steps, list(self._outcomes)):
            if size not in self._outcomes:
                self._execution.expect(-1)
            elif failure := step(size):
                self.failures.append(failure)
                # Once a learner runs out of time or memory, larger samples would fare no better.
                lost = [each for each in self._outcomes if each == size or (failure.ran_out and each > size)]
                for each in lost:
                    del self._outcomes[each]

    def settle(self) -> None:
        """Time the last step further, while its verdict is in doubt and patience lasts."""
        if not is_in_doubt(self.seconds):
            return
        sizes = last_step(self.seconds)
        n_left = len(sizes) * (_MOST_REPEATS - _USUAL_REPEATS)
        self._execution.expect(n_left)
        for size in islice(cycle(sizes), n_left):
            if size == sizes[0] and not self._is_worth_a_round(sizes):
                break
            n_left -= 1
            if failure := self._time(size):
                self.failures.append(failure)
                break
        self._execution.expect(-n_left)

    def _is_worth_a_round(self, sizes: tuple[int, int]) -> bool:
        seconds = self.seconds
        is_patient = sum(sum(seconds[size]) for size in sizes) < _PATIENCE_SECONDS
        return is_in_doubt(seconds) and (is_patient or len(seconds[sizes[0]]) < 2 * _USUAL_REPEATS)

    def summary(self, metric: str) -> Iterator[dict[str, Any]]:
        """A row for each size."""
        problem = self._problem
        for size, outcomes in self._outcomes.items():
            scores = pd.DataFrame([outcome.scores for outcome in outcomes])
            seconds = scores["fit_seconds"]
            row = {"rows": size, "repeats": len(scores), "fit_seconds": seconds.median()}
            row |= {f"fit_seconds_{name}": seconds.agg(name) for name in ("min", "max", "std")}
            row["peak_bytes"] = self._peak_bytes.get(size, math.nan)
            samples = [Sample(size, repeat, self._rules.seed) for repeat in range(len(outcomes))]
            may_be_pooled = scores["n_test"].max() < MOST_TEST_ROWS and self._rules.seed is not None
            pool = Pool(problem, [each.rows(problem.strata, problem.copies)[1] for each in samples if may_be_pooled])
            for name in dict.fromkeys(["rmse" if problem.classes is None else "accuracy", metric]):
                row |= pool.summary(outcomes, name)
            is_held_out = size <= _most_rows_with_hold_out(problem.n_rows, problem.copies)
            row["scored_on"] = "held-out" if is_held_out else "training"
            row |= scores[["leaves", "depth", "nodes", "prepare_seconds"]].mean().to_dict()
            yield row | {"timed_on": joined_conditions(scores["timed_on"])}

    def _time(self, size: int) -> Failure | None:
        outcome = self._run(_time_fit, Sample(size, len(self._outcomes[size]), self._rules.seed))
        if isinstance(outcome, Failure):
            return outcome
        self._outcomes[size].append(outcome)
        return None

    def _trace(self, size: int) -> Failure | None:
        outcome = self._run(_trace_fit, Sample(size, 0, self._rules.seed))
        if isinstance(outcome, Failure):
            return outcome
        self._peak_bytes[size] = outcome.scores["peak_bytes"]
        return None

    def _run(self, function: Callable[..., Outcome], sample: Sample) -> Outcome | Failure:
        spread = self._execution.client is not None and adapter_for(self._estimator).uses_engine
        task = Task(self._problem, self._estimator, (sample,), self._rules, alone=True, spread=spread, is_timing=True)
        [outcome] = self._execution.run(function, [task])
        if isinstance(outcome, Failure):
            return outcome._replace(cause=f"at {sample.n_rows:,} rows, {outcome.cause}")
        return outcome


def _time_fit(problem: Problem, estimator: Any, sample: Sample, rules: Rules, **how: Any) -> Outcome:
    return trial(problem, estimator, *sample.rows(problem.strata, problem.copies), rules, **how)


def _trace_fit(problem: Problem, estimator: Any, sample: Sample, _rules: Rules) -> Outcome:
    train, _ = sample.rows(problem.strata, problem.copies)
    return trace_fit(problem, estimator, train)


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
