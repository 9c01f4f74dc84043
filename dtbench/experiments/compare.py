"""Cross-validates one estimator, or compares several learners on several data sets."""

import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import is_classifier, is_regressor

from dtbench.data.load import Dataset
from dtbench.data.task import task_of
from dtbench.experiments import tabulate
from dtbench.experiments.execution import Execution, Progress, Task
from dtbench.experiments.folds import Plan
from dtbench.experiments.inputs import (
    as_test_set,
    estimators_for,
    listed_sources,
    name_unweighted,
    named_learners,
    reading_weights,
    seeded,
    split_off_weights,
    unused_name,
    with_weights,
)
from dtbench.experiments.judging import check_metric, judge_by, judging_options, with_costs
from dtbench.experiments.placing import placed, placed_dataset
from dtbench.experiments.pooling import Pool
from dtbench.experiments.predictions import origins_of, prediction_table
from dtbench.experiments.problem import Problem, prepare
from dtbench.experiments.record import describe_problem, describe_run
from dtbench.experiments.trial import (
    Failure,
    Outcome,
    Rules,
    fit_on_all_rows,
    run_fold,
    run_part_of_fold,
    trace_fit,
    with_threads,
)
from dtbench.learners.adapters import adapter_for
from dtbench.learners.registry import adopted, is_conventional, make_learner
from dtbench.report.results import Results
from dtbench.runtime.errors import InputError, notify

_FEWEST_CURVE_ROWS = 10
_CELLS_WORTH_SPREADING = 5_000_000  # in a smaller fit, round trips cost more than further workers save
_IDLE_THREADS_PER_FIT = 16  # a fit shared by many workers is at best some times faster
# The predictions of small folds are always kept, since their scores may have to be pooled.
_MOST_ROWS_ALWAYS_KEPT = 2_000
_MOST_PROBABILITIES_ALWAYS_KEPT = 100_000


class Entry(NamedTuple):
    """One learner on one data set."""

    problem: Problem
    learner: str
    estimator: Any


class _Terms(NamedTuple):
    """How each data set of a comparison is to be read and judged."""

    reading: Mapping[str, Any]
    test: Any
    sample_weight: Any
    costs: Any
    metric: Any


@dataclass
class _Roster:
    """What the learners and data sets of a comparison came to, before any fit."""

    entries: list[Entry] = field(default_factory=list)
    about: dict[str, Any] = field(default_factory=dict)  # by data set, for the record
    origins: dict[str, pd.DataFrame] = field(default_factory=dict)  # by data set, of the rows that can be tested
    failures: list[tuple[str, str, Failure]] = field(default_factory=list)


def cross_validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    order: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    metric: Any = None,
    return_train_score: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
) -> pd.DataFrame:
    """Score any scikit-learn estimator, with one row for each fold.

    `cv` is a number of stratified folds, a share of the rows to hold out, or a scikit-learn splitter. Rows of one of
    the `groups` stay in one fold; with an `order`, each fold is tested on rows later than those it trained on. Both
    are a column's name, or a value for each row. `sample_weight`, `costs` and `metric` are as for `compare`.
    `return_train_score` adds each metric on the training rows. `attrs["encode_seconds"]` is the time that the folds
    share. `attrs["summary"]` has each metric over all folds: their mean or, where they are too small, a pooled score.
    """
    plan = Plan(cv, repeats, groups, order, random_state)
    plan.check()
    execution = Execution(n_jobs, client)
    X, y, plan = placed(X, y, plan, execution.cluster)
    if isinstance(estimator, str):
        estimator = make_learner(estimator, regression=task_of(y) == "regression", seed=random_state)
    elif not is_conventional(estimator):
        estimator = adopted(estimator, task_of(y) == "regression")
    regression = is_regressor(estimator) or (not is_classifier(estimator) and task_of(y) == "regression")
    dataset = Dataset("the data", X, y, "regression" if regression else "classification", "")
    weigh = split_off_weights if isinstance(sample_weight, str) else with_weights
    dataset = weigh(dataset, sample_weight)
    estimators = {"the estimator": seeded(estimator, random_state)}
    name_unweighted(estimators, dataset)
    problem = prepare(dataset.name, dataset.X, y, regression, estimators.values(), plan, weights=dataset.weights)
    judge_by(problem, metric, costs)
    [estimator] = with_costs(problem, estimators).values()
    problem.keep_what_is_read([estimator])
    rules = Rules(seed=random_state, diagnose=return_train_score)
    [outcomes] = _run_entries([Entry(problem, "", estimator)], rules, execution)
    folds = pd.DataFrame(tabulate.fold_rows(problem, outcomes))
    folds.attrs["encode_seconds"] = problem.encode_seconds
    folds.attrs["summary"] = tabulate.overall_scores(problem, outcomes)
    return folds


def compare(
    learners: Any,
    datasets: Any,
    *,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    order: Any = None,
    test: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    metric: Any = None,
    predictions: bool = False,
    curves: bool = False,
    memory: bool = False,
    time_limit: float | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Results:
    """Score every learner on the same folds of every data set, and test the differences in `metric`.

    Learners are names or estimators; data sets are whatever `load` takes, read with `reading`, or pairs (X, y). Either
    may be a dict, whose keys name them. A `test` set takes the place of folds.

    `sample_weight` is a column's name, or a weight for each row. `costs` are {true: {predicted: cost}}; with them,
    learners predict the class of least expected cost, and are judged by cost. `metric` is the name of a built-in
    metric or of a scikit-learn scorer, a scorer, or a function of (truth, predictions).

    Finished fits are kept in the file `journal`, and are not repeated. What fails, or passes `time_limit` seconds in
    one fit or prediction, is listed in `failures`. `predictions` keeps each row's out-of-fold prediction; `curves` adds
    three fits on parts of a fold, and `memory` one whose peak memory is measured.
    """
    started = time.perf_counter()
    plan = Plan(cv, repeats, groups, order, random_state)
    plan.check()
    if time_limit is not None and not time_limit > 0:
        raise InputError(f"the time limit must be above 0 seconds, not {time_limit}")
    check_metric(metric, costs)
    learners = named_learners(learners)
    sources = listed_sources(datasets)
    if test is not None and (len(sources) > 1 or repeats > 1 or groups is not None or order is not None):
        raise InputError("a test set goes with one data set, and with no repeats, groups or time order")
    execution = Execution(n_jobs, client, progress, journal)
    terms = _Terms(reading_weights(reading, sample_weight), test, sample_weight, costs, metric)
    roster = _read_sources(sources, learners, plan, terms, execution.cluster)
    about = roster.about
    for each in about.values():
        execution.progress.read(each["description"])

    rules = Rules(time_limit, predictions, record_failures=True, seed=random_state, diagnose=True)
    entries = _within_limits(roster)
    extra_fits = [len(_curve_sizes(entry.problem)) if curves else 0 for entry in entries]
    execution.expect(sum(len(entry.problem.folds) for entry in entries) + sum(extra_fits))
    finished = []
    for entry, extra, outcomes in zip(entries, extra_fits, _run_entries(entries, rules, execution), strict=True):
        if failure := next((outcome for outcome in outcomes if isinstance(outcome, Failure)), None):
            roster.failures.append((entry.problem.name, entry.learner, failure))
            execution.expect(-extra)
        else:
            finished.append(tabulate.Scored(*entry, outcomes))
    failed = tabulate.failure_table(roster.failures, anything_finished=bool(finished))
    extra_rules = rules._replace(keep_predictions=False, diagnose=False)
    points = _run_curves(finished, extra_rules, execution) if curves else None

    metrics = {scored.problem.name: about[scored.problem.name]["metric"] for scored in finished}
    tables, findings = tabulate.tables(finished, metrics)
    if memory:
        tables["summary"]["peak_bytes"] = _peak_bytes(finished, extra_rules, execution)
    about = {name: each | findings.get(name, {}) for name, each in about.items()}
    tables["predictions"] = prediction_table(finished, roster.origins) if predictions else None
    options = plan.settings() | judging_options(metric, costs, sample_weight)
    options |= {"predictions": predictions, "memory": memory, "time_limit": time_limit, **reading}
    run = describe_run(options, random_state, learners, about, execution, started)
    by_name = {(entry.problem.name, entry.learner): entry for entry in entries}
    refit = partial(_refit, by_name, execution.threads)
    return Results(**tables, curves=points, failures=failed, run=run, refit=refit)


def _read_sources(
    sources: list[tuple[str | None, Any]], learners: dict[str, Any], plan: Plan, terms: _Terms, cluster: Any
) -> _Roster:
    roster = _Roster()
    for given_name, source in sources:
        name = given_name or (os.fspath(source) if isinstance(source, str | os.PathLike) else "data")
        try:
            dataset, own_plan = placed_dataset(source, terms.reading, plan, cluster)
            dataset = with_weights(dataset, terms.sample_weight)
            name = unused_name(given_name or dataset.name, roster.about)
            estimators = estimators_for(learners, replace(dataset, name=name), plan.seed)
            regression = dataset.task == "regression"
            held = None if terms.test is None else as_test_set(terms.test, dataset, terms.reading)
            problem = prepare(
                name, dataset.X, dataset.y, regression, estimators.values(), own_plan, held, dataset.weights
            )
            metric = judge_by(problem, terms.metric, terms.costs)
            estimators = with_costs(problem, estimators)
        except Exception as error:
            if len(sources) == 1:
                raise
            roster.failures.append((name, "", Failure.of(error)))
            continue
        roster.entries += [Entry(problem, learner, estimator) for learner, estimator in estimators.items()]
        roster.about[name] = describe_problem(problem, dataset) | {"metric": metric}
        roster.origins[name] = origins_of(held or dataset, list(own_plan.named_columns.values()))
        problem.keep_what_is_read(estimators.values())
    return roster


def _within_limits(roster: _Roster) -> list[Entry]:
    """The entries whose learners take so large a problem. The others fail now, and are named before any fit."""
    accepted = []
    for entry in roster.entries:
        problem = entry.problem
        n_train = len(problem.folds[-1].train(problem.n_rows))
        try:
            adapter_for(entry.estimator).check_size(entry.estimator, n_train, problem.n_classes)
        except InputError as error:
            roster.failures.append((problem.name, entry.learner, Failure.of(error)))
        else:
            accepted.append(entry)
    for name, learner, failure in roster.failures if accepted else ():
        if learner:
            notify(f"{learner} failed on {name}: {failure.cause}")
        else:
            notify(failure.cause if name in failure.cause else f"{name}: {failure.cause}")
    return accepted


def _blank_task(problem: Problem, estimator: Any, rules: Rules, n_entries: int, execution: Execution) -> Task:
    """Folds run side by side, on one thread each. Where they are too few, each fit has all the threads instead."""
    alone = len(problem.folds) == 1 and execution.client is None
    spread = (
        execution.cluster is not None
        and adapter_for(estimator).uses_engine
        and problem.n_rows * problem.n_columns >= _CELLS_WORTH_SPREADING
        and n_entries * len(problem.folds) <= max(1, execution.cluster.threads // _IDLE_THREADS_PER_FIT)
    )
    estimator = with_threads(estimator, execution.threads if alone else 1)
    return Task(problem, estimator, (), rules, alone=alone, spread=spread)


def _has_small_folds(problem: Problem) -> bool:
    n_rows = max(len(fold.test) for fold in problem.folds)
    return n_rows <= _MOST_ROWS_ALWAYS_KEPT and n_rows * problem.n_classes <= _MOST_PROBABILITIES_ALWAYS_KEPT


def _run_entries(entries: list[Entry], rules: Rules, execution: Execution) -> list[list[Any]]:
    """Each entry's outcomes, by fold."""
    tasks = []
    for problem, _, estimator in entries:
        pools_scorer = problem.scorer and problem.scorer.name in Pool.of_folds(problem, problem.folds).pooled
        keep_predictions = rules.keep_predictions or _has_small_folds(problem) or bool(pools_scorer)
        own_rules = rules._replace(keep_predictions=keep_predictions)
        blank = _blank_task(problem, estimator, own_rules, len(entries), execution)
        numbered = enumerate(problem.folds)
        tasks.append([blank._replace(details=(i,), identity=(fold.test, fold.listed_train)) for i, fold in numbered])
    outcomes: list[list[Outcome | Failure]] = [[] for _ in entries]
    # Under a time limit the first folds go ahead, so that a slow learner spends the limit once and not on every fold.
    for stage in (slice(1), slice(1, None)) if rules.time_limit else (slice(None),):
        going = [not any(isinstance(outcome, Failure) for outcome in own) for own in outcomes]
        batches = [own[stage] if goes else [] for own, goes in zip(tasks, going, strict=True)]
        execution.expect(sum(map(len, batches)) - sum(len(own[stage]) for own in tasks))
        results = iter(execution.run(run_fold, list(chain(*batches))))
        for own, batch in zip(outcomes, batches, strict=True):
            own += [next(results) for _ in batch]
    return outcomes


def _curve_sizes(problem: Problem) -> list[int]:
    n_train = len(problem.folds[0].train(problem.n_rows))
    return [n_train // part for part in (8, 4, 2) if n_train // part >= _FEWEST_CURVE_ROWS]


def _run_curves(finished: list[tabulate.Scored], rules: Rules, execution: Execution) -> pd.DataFrame:
    """The first fold's scores, with those of fits on an eighth, a quarter and half of its training rows."""
    tasks = []
    keys = []
    for each in finished:
        blank = _blank_task(each.problem, each.estimator, rules, len(finished), execution)
        fold = each.problem.folds[0]
        for size in _curve_sizes(each.problem):
            details = size, rules.seed
            tasks.append(blank._replace(details=details, identity=(details, fold.test, fold.listed_train)))
            keys.append(each.key)
    points = [*zip(keys, execution.run(run_part_of_fold, tasks), strict=True)]
    points += [(each.key, each.outcomes[0]) for each in finished]
    rows = [dict(zip(tabulate.KEY, key, strict=True)) | o.scores for key, o in points if isinstance(o, Outcome)]
    return pd.DataFrame(rows).rename(columns={"n_train": "rows"})


def _peak_bytes(finished: list[tabulate.Scored], rules: Rules, execution: Execution) -> list[float]:
    """For each learner, the peak memory of one more fit of the first fold, made here, alone and on one thread."""
    tasks = {}
    for each in finished:
        if not each.problem.is_on_workers:
            fold = each.problem.folds[0]
            estimator = with_threads(each.estimator, 1)
            tasks[each.key] = Task(each.problem, estimator, (), rules, (fold.test, fold.listed_train), alone=True)
    execution.expect(len(tasks))
    outcomes = dict(zip(tasks, execution.run(_trace_first_fold, list(tasks.values())), strict=True))
    peaks = {key: each.scores["peak_bytes"] for key, each in outcomes.items() if isinstance(each, Outcome)}
    return [peaks.get(each.key, math.nan) for each in finished]


def _trace_first_fold(problem: Problem, estimator: Any, _rules: Rules) -> Outcome:
    return trace_fit(problem, estimator, problem.folds[0].train(problem.n_rows))


def _refit(entries: dict[tuple[str, str], Entry], threads: int, dataset: str, learner: str) -> Any:
    problem, _, estimator = entries[dataset, learner]
    return fit_on_all_rows(problem, with_threads(estimator, threads))
