"""Chooses a learner's parameters, and scores that choice by nested cross-validation.

An outer fold's inner folds are the other outer folds. So the model trained without folds i and j serves twice: to
choose for i by its score on j, and to choose for j by its score on i.
"""

import os
import time
from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from dtbench.experiments.conditions import library_threads
from dtbench.experiments.execution import Execution, Progress, Task
from dtbench.experiments.family import LeftOut, score_family
from dtbench.experiments.folds import Plan
from dtbench.experiments.grids import default_grid, settings_of
from dtbench.experiments.guessing import against_guessing, data_findings
from dtbench.experiments.identity import Identifier
from dtbench.experiments.inputs import as_dataset, estimators_for, named_learners, reading_weights, seeded, with_weights
from dtbench.experiments.judging import check_metric, judge_by, judging_options, with_costs
from dtbench.experiments.pooling import Pool
from dtbench.experiments.problem import Problem, prepare
from dtbench.experiments.record import describe_problem, describe_run
from dtbench.experiments.regrow import AFTER_GROWTH
from dtbench.experiments.significance import FoldSizes, paired_test
from dtbench.experiments.tabulate import failure_table
from dtbench.experiments.trial import Failure, Outcome, Rules, fit_on_all_rows, with_threads
from dtbench.learners.adapters import adapter_for
from dtbench.learners.registry import parse_spec, set_parameters
from dtbench.report.measures import LEVEL, metric_named
from dtbench.report.tuning import Tuning
from dtbench.runtime.errors import InputError

Fit = tuple[LeftOut, int]  # the folds that a model was trained without, and the one that it was tested on


class _Scores(NamedTuple):
    """What every candidate scored."""

    problem: Problem
    metric: str
    values: dict[Fit, np.ndarray]  # by candidate
    leaves: dict[LeftOut, np.ndarray]
    outcomes: dict[tuple[Fit, int], Outcome]  # by fit and candidate; only where the metric is pooled

    def of(self, candidates: list[int]) -> "_Scores":
        """The scores of only these candidates, numbered anew."""
        number = {candidate: position for position, candidate in enumerate(candidates)}
        return self._replace(
            values={fit: each[candidates] for fit, each in self.values.items()},
            leaves={left_out: each[candidates] for left_out, each in self.leaves.items()},
            outcomes={(fit, number[old]): each for (fit, old), each in self.outcomes.items() if old in number},
        )

    def outcome(self, fit: Fit, candidate: int) -> Outcome:
        return self.outcomes.get((fit, candidate)) or Outcome({self.metric: self.values[fit][candidate]})

    def pool(self, folds: Iterable[int]) -> Pool:
        """For some of the folds, which are pooled just where all of them are."""
        pool = Pool.of_folds(self.problem, [self.problem.folds[fold] for fold in folds])
        pool.pooled = [self.metric] if self.outcomes else []
        return pool

    def of_settings(self, fits: list[Fit]) -> np.ndarray:
        """Each setting's score over these fits."""
        values = pd.DataFrame([self.values[fit][:-1] for fit in fits])
        if not self.outcomes:
            return values.mean().to_numpy()
        pool = self.pool([fold for _, fold in fits])
        return np.array([pool.score([self.outcome(fit, setting) for fit in fits], self.metric) for setting in values])

    def by_merit(self, fits: list[Fit]) -> np.ndarray:
        """The settings from best to worst. Among equals, the smallest leads."""
        scores = self.of_settings(fits)
        if np.isnan(scores).all():
            raise InputError(f"{self.metric} cannot be computed for this learner on these folds")
        leaves = np.mean([self.leaves[left_out][:-1] for left_out, _ in fits], axis=0)
        return np.lexsort((leaves, -metric_named(self.metric).sign * scores.astype(np.float32)))


def tune(
    learner: Any,
    data: Any,
    grid: Mapping[str, Any] | None = None,
    *,
    cv: int = 5,
    nested: bool = True,
    groups: Any = None,
    order: Any = None,
    sample_weight: Any = None,
    costs: Any = None,
    metric: Any = None,
    journal: str | os.PathLike[str] | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
    client: Any = None,
    progress: Progress | None = None,
    **reading: Any,
) -> Tuning:
    """Try every combination in `grid`, a list of values for each parameter, and fit the best on all of the rows.

    The best setting's own score is optimistic, having been chosen on; the `nested` score is not. The learner, the data
    and the other options are as for `compare`. A setting that cannot be fitted is listed in `failures`.
    """
    started = time.perf_counter()
    plan = Plan(cv, 1, groups, order, random_state)
    if not isinstance(cv, int | np.integer) or cv < 2 + nested:
        raise InputError(f"{'nested ' * nested}tuning needs {2 + nested} or more folds, not {cv!r}")
    plan.check()
    check_metric(metric, costs)
    learners = named_learners([learner])
    dataset = with_weights(as_dataset(data, plan.keeping(reading_weights(reading, sample_weight))), sample_weight)
    [(name, untuned)] = estimators_for(learners, dataset, random_state).items()
    problem = prepare(
        dataset.name, dataset.X, dataset.y, dataset.task == "regression", [untuned], plan, weights=dataset.weights
    )
    judging = judging_options(metric, costs, sample_weight)
    metric = judge_by(problem, metric, costs)
    untuned = with_costs(problem, {name: untuned})[name]
    about = describe_problem(problem, dataset) | {"metric": metric}
    problem.keep_what_is_read([untuned])
    if grid is None:
        grid = default_grid(untuned, problem, parse_spec(learner)[1] if isinstance(learner, str) else ())
    settings = settings_of(grid)

    def candidate(setting: dict[str, Any], threads: int) -> Any:
        return with_threads(seeded(set_parameters(clone(untuned), setting, name), random_state), threads)

    candidates = [candidate(setting, 1) for setting in [*settings, {}]]  # the last is only there to be compared with
    adapter_for(candidates[0]).check_size(candidates[0], problem.n_rows, problem.n_classes)
    execution = Execution(n_jobs, client, progress, journal)
    execution.progress.read(dataset.description)
    inner = _inner_fits(problem) if nested else {}
    rules = Rules(record_failures=True, seed=random_state)
    scores, failures = _score_all(problem, candidates, set(inner.values()), metric, rules, execution)

    specs = [":".join([name, *(f"{key}={value}" for key, value in each.items())]) for each in [*settings, {}]]
    finished = [index for index in range(len(settings)) if index not in failures]
    if not finished:
        raise InputError(f"{specs[0]} failed on {dataset.name}: {failures[0].cause}")
    causes = [(dataset.name, specs[index], failure) for index, failure in sorted(failures.items())]
    failed = failure_table(causes, anything_finished=True)
    scores = scores.of([*finished, len(settings)])
    settings = [settings[index] for index in finished]
    table, by_fold, findings = _choose(settings, scores, inner)
    best = settings[table.index[0]]
    with (
        library_threads("blas", execution.threads),
        library_threads("openmp", execution.threads),
        execution.log.listening("The chosen setting, on all rows"),
    ):
        model = fit_on_all_rows(problem, candidate(best, execution.threads), random_state)

    options = plan.settings() | judging | {"nested": nested, "metric": metric, "grid": dict(grid), **reading}
    run = describe_run(options, random_state, learners, {dataset.name: about | findings}, execution, started)
    return Tuning(best, model, table.reset_index(drop=True), by_fold, failed, run | {"best_params": best})


def _choose(
    settings: list[dict[str, Any]], scores: _Scores, inner: dict[tuple[int, int], LeftOut]
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    """The settings from best to worst, the choice made for each outer fold, and the findings for the record."""
    problem = scores.problem
    metric = scores.metric
    pooled = Pool.of_folds(problem, problem.folds).pooled
    outer: list[Fit] = [((fold,), fold) for fold in range(len(problem.folds))]
    values = np.array([scores.values[fit] for fit in outer])
    chosen = {
        fold: scores.by_merit([(fit, other) for (own, other), fit in inner.items() if own == fold])[0]
        for fold in sorted({fold for fold, _ in inner})
    }
    folds = list(chosen)
    choices = list(chosen.values())

    table = pd.DataFrame(settings, dtype=object)
    by_fold = table.iloc[choices].assign(**{metric: values[folds, choices], "untuned": values[folds, -1]})
    by_fold.insert(0, "fold", folds)
    table[metric] = scores.of_settings(outer)
    table[f"{metric}_std"] = np.nan if metric in pooled else pd.DataFrame(values[:, :-1]).std()
    table["leaves"] = np.mean([scores.leaves[left_out][:-1] for left_out, _ in outer], axis=0)
    order = scores.by_merit(outer)
    findings = _judged(scores, chosen or dict.fromkeys(range(len(outer)), order[0]), len(settings))
    return table.iloc[order], by_fold.reset_index(drop=True), findings | {"pooled": pooled} | data_findings(problem)


def _judged(scores: _Scores, chosen: dict[int, int], untuned: int) -> dict[str, Any]:
    """The candidates chosen for these outer folds, against the untuned one and against a guess."""
    problem = scores.problem
    folds = [problem.folds[fold] for fold in chosen]
    pool = scores.pool(chosen)
    own = pool.by_fold([scores.outcome(((fold,), fold), choice) for fold, choice in chosen.items()], scores.metric)
    plain = np.full(len(folds), np.nan)
    if not scores.outcomes or all((((fold,), fold), untuned) in scores.outcomes for fold in chosen):  # or it failed
        plain = pool.by_fold([scores.outcome(((fold,), fold), untuned) for fold in chosen], scores.metric)
    test = paired_test(own, plain, FoldSizes.of(folds, problem.n_rows), scores.metric)
    return {
        "tuned": pd.Series(own).mean(),
        "untuned": pd.Series(plain).mean(),
        "significant": bool(test.p < LEVEL),
        "guess": against_guessing(problem, folds, {"tuned": own, "untuned": plain}, scores.metric),
    }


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
    problem: Problem, candidates: list[Any], inner: set[LeftOut], metric: str, rules: Rules, execution: Execution
) -> tuple[_Scores, dict[int, Failure]]:
    """Fit every candidate without each outer fold, and without each of the `inner` sets of folds. Some may fail.

    The last candidate is the untuned learner, which is only there to be compared with, on the outer folds.
    """
    jobs = []
    families = _families(candidates)
    for left_out in sorted(inner | {(fold,) for fold in range(len(problem.folds))}, key=lambda key: (len(key), key)):
        for family in families:
            if members := [index for index in family if len(left_out) == 1 or index < len(candidates) - 1]:
                jobs.append((left_out, members))
    pooled = metric in Pool.of_folds(problem, problem.folds).pooled
    folds_digest = Identifier()(problem.folds).digest
    tasks = []
    for left_out, members in jobs:
        first, *others = (candidates[index] for index in members)
        details = others, left_out, metric, pooled
        tasks.append(Task(problem, first, details, rules, identity=(details, folds_digest)))
    execution.expect(len(tasks))
    scores = _Scores(problem, metric, {}, {}, {})
    failures: dict[int, Failure] = {}
    for (left_out, members), outcome in zip(jobs, execution.run(score_family, tasks), strict=True):
        if isinstance(outcome, Failure):
            failures = dict.fromkeys(members, outcome) | failures
            continue
        scores.leaves.setdefault(left_out, np.full(len(candidates), np.nan))[members] = outcome.scores["leaves"]
        for fold, values in zip(left_out, outcome.scores["values"], strict=True):
            scores.values.setdefault((left_out, fold), np.full(len(candidates), np.nan))[members] = values
        if pooled:
            for member, kept in zip(members, outcome.scores["outcomes"], strict=True):
                for fold, fields in zip(left_out, kept, strict=True):
                    scores.outcomes[(left_out, fold), member] = Outcome(*fields)
    return scores, failures


def _families(candidates: list[Any]) -> list[list[int]]:
    """The candidates in groups that can share their grown trees."""
    identify = Identifier()
    families: dict[Any, list[int]] = {}
    for index, candidate in enumerate(candidates):
        growth = [value for name, value in vars(candidate).items() if name not in AFTER_GROWTH]
        key = identify(growth) if adapter_for(candidate).uses_engine else index
        families.setdefault(key, []).append(index)
    return list(families.values())
