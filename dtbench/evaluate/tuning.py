"""Chooses a learner's parameters, and scores that choice by nested cross-validation.

An outer fold's inner folds are the other outer folds. So the model trained without folds i and j serves twice: to
choose for i by its score on j, and to choose for j by its score on i.
"""

import os
import time
from collections.abc import Mapping
from itertools import permutations
from typing import Any

import cloudpickle
import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone

from dtbench.errors import InputError
from dtbench.evaluate.execution import Execution, Progress, Task
from dtbench.evaluate.family import LeftOut, score_family
from dtbench.evaluate.folds import Plan
from dtbench.evaluate.grids import default_grid, settings_of
from dtbench.evaluate.inputs import as_dataset, estimators_for, metric_for, named_learners
from dtbench.evaluate.problem import Problem, prepare
from dtbench.evaluate.record import describe_problem, describe_run
from dtbench.evaluate.regrow import AFTER_GROWTH
from dtbench.evaluate.tabulate import failure_table
from dtbench.evaluate.trial import fit_on_all_rows, with_threads
from dtbench.learners.base import TreeEstimator
from dtbench.learners.registry import parse_spec, set_parameters
from dtbench.report.measures import METRICS
from dtbench.report.tuning import Tuning


def tune(
    learner: Any,
    data: Any,
    grid: Mapping[str, Any] | None = None,
    *,
    cv: int = 5,
    nested: bool = True,
    groups: Any = None,
    order: Any = None,
    metric: str | None = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Tuning:
    """Try every combination in `grid`, a list of values for each parameter, and fit the best on all of the rows.

    The best setting's own score is optimistic, having been chosen on; the `nested` score is not. The learner, the data
    and the other options are as for `compare`.
    """
    started, plan = time.perf_counter(), Plan(cv, 1, groups, order, random_state)
    if not isinstance(cv, int | np.integer) or cv < 2 + nested:
        raise InputError(f"{'nested ' * nested}tuning needs {2 + nested} or more folds, not {cv!r}")
    plan.check()
    learners, dataset = named_learners([learner]), as_dataset(data, plan.keeping(reading))
    [(name, untuned)] = estimators_for(learners, dataset, random_state).items()
    metric = metric_for(metric, dataset.task == "regression")
    problem = prepare(dataset.name, dataset.X, dataset.y, dataset.task == "regression", [untuned], plan)
    if grid is None:
        grid = default_grid(untuned, problem, parse_spec(learner)[1] if isinstance(learner, str) else ())
    settings, serial = settings_of(grid), with_threads(untuned, 1)
    candidates = [set_parameters(clone(serial), setting, name) for setting in settings]

    execution = Execution(n_jobs, client, progress, journal)
    execution.progress.read(dataset.description)
    table, by_fold = _search(problem, settings, [*candidates, serial], nested, metric, execution)
    best = settings[table.index[0]]
    model = fit_on_all_rows(problem, set_parameters(with_threads(untuned, execution.threads), best, name))

    about = describe_problem(problem, dataset) | {"scheme": plan.describe(), "metric": metric}
    options = plan.settings() | {"nested": nested, "metric": metric, "grid": dict(grid), **reading}
    run = describe_run(options, random_state, learners, {dataset.name: about}, execution, started)
    no_failures = failure_table([], anything_finished=True)
    return Tuning(best, model, table.reset_index(drop=True), by_fold, no_failures, run | {"best_params": best})


def _search(
    problem: Problem,
    settings: list[dict[str, Any]],
    candidates: list[Any],
    nested: bool,
    metric: str,
    execution: Execution,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The settings from best to worst, and the choice made for each outer fold."""
    inner, numbers = _inner_fits(problem) if nested else {}, range(len(problem.folds))
    scores, leaves = _score_all(problem, candidates, set(inner.values()), metric, execution)

    def by_merit(fits: list[tuple[LeftOut, int]]) -> np.ndarray:
        sizes = np.mean([leaves[left_out] for left_out, _ in fits], axis=0)
        return _by_merit(np.array([scores[fit] for fit in fits])[:, :-1], sizes[:-1], metric)

    outer = np.array([scores[(fold,), fold] for fold in numbers])
    folds = sorted({fold for fold, _ in inner})
    chosen = [by_merit([(fit, other) for (own, other), fit in inner.items() if own == fold])[0] for fold in folds]
    table = pd.DataFrame(settings, dtype=object)
    by_fold = table.iloc[chosen].assign(**{metric: outer[folds, chosen], "untuned": outer[folds, -1]})
    by_fold.insert(0, "fold", folds)
    each = pd.DataFrame(outer[:, :-1])
    table[metric], table[f"{metric}_std"] = each.mean(), each.std()
    table["leaves"] = np.mean([leaves[(fold,)] for fold in numbers], axis=0)[:-1]
    return table.iloc[by_merit([((fold,), fold) for fold in numbers])], by_fold.reset_index(drop=True)


def _inner_fits(problem: Problem) -> dict[tuple[int, int], LeftOut]:
    """For each outer fold and each fold that lies in its training rows, the model that is tested on the latter."""
    trains = [np.bincount(fold.train(problem.n_rows), minlength=problem.n_rows) > 0 for fold in problem.folds]
    fits: dict[tuple[int, int], LeftOut] = {}
    for outer, inner in permutations(range(len(trains)), 2):
        if trains[outer][problem.folds[inner].test].all():
            # In time order an earlier fold's own model has seen nothing of the later fold.
            is_clean = not trains[inner][problem.folds[outer].test].any()
            fits[outer, inner] = (inner,) if is_clean else (min(outer, inner), max(outer, inner))
    return fits


def _score_all(
    problem: Problem, candidates: list[Any], inner: set[LeftOut], metric: str, execution: Execution
) -> tuple[dict[tuple[LeftOut, int], np.ndarray], dict[LeftOut, np.ndarray]]:
    """Every candidate's score by (folds left out, fold tested on), and its leaves by folds left out.

    The last candidate is the untuned learner, which is only there to be compared with, on the outer folds.
    """
    jobs, families = [], _families(candidates)
    for left_out in sorted(inner | {(fold,) for fold in range(len(problem.folds))}, key=lambda key: (len(key), key)):
        for family in families:
            if members := [index for index in family if len(left_out) == 1 or index < len(candidates) - 1]:
                jobs.append((left_out, members))
    folds_hash = joblib.hash(problem.folds)
    tasks = [
        Task(problem, candidates[-1], ([candidates[i] for i in members], left_out, metric), folds_hash)
        for left_out, members in jobs
    ]
    execution.expect(len(tasks))
    scores: dict[tuple[LeftOut, int], np.ndarray] = {}
    leaves: dict[LeftOut, np.ndarray] = {}
    for (left_out, members), outcome in zip(jobs, execution.run(score_family, tasks), strict=True):
        leaves.setdefault(left_out, np.full(len(candidates), np.nan))[members] = outcome.scores["leaves"]
        for fold, values in zip(left_out, outcome.scores["values"], strict=True):
            scores.setdefault((left_out, fold), np.full(len(candidates), np.nan))[members] = values
    return scores, leaves


def _families(candidates: list[Any]) -> list[list[int]]:
    """The candidates in groups that can share their grown trees."""
    families: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        growth = [value for name, value in vars(candidate).items() if name not in AFTER_GROWTH]
        key = cloudpickle.dumps(growth) if isinstance(candidate, TreeEstimator) else index
        families.setdefault(key, []).append(index)
    return list(families.values())


def _by_merit(scores: np.ndarray, leaves: np.ndarray, metric: str) -> np.ndarray:
    """The candidates from best to worst, by scores as (folds, candidates). Among equals, the smallest leads."""
    scores = scores[~np.isnan(scores).all(axis=1)]
    if not len(scores):
        raise InputError(f"{metric} cannot be computed for this learner on these folds")
    return np.lexsort((leaves, -METRICS[metric].sign * scores.mean(axis=0).astype(np.float32)))
