"""Gathers the outcomes of folds into tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.experiments.guessing import against_guessing, data_findings
from dtbench.experiments.metrics import per_class_scores
from dtbench.experiments.pooling import Pool
from dtbench.experiments.problem import Problem
from dtbench.experiments.significance import PAIR_COLUMNS, FoldSizes, average_ranks, pairwise_tests
from dtbench.experiments.trial import Failure, Outcome
from dtbench.report.measures import METRICS
from dtbench.report.standing import CONDITIONS_SEPARATOR
from dtbench.runtime.errors import InputError, notify

KEY = ["dataset", "learner"]
_VERDICT = ("learner_a", "learner_b", "significant", "verdict")
_COST_AND_SIZE = ["prepare_seconds", "fit_seconds", "predict_seconds", "leaves", "depth"]


class Scored(NamedTuple):
    """A learner that finished every fold of a data set."""

    problem: Problem
    learner: str
    estimator: Any
    outcomes: list[Outcome]

    @property
    def key(self) -> tuple[str, str]:
        return self.problem.name, self.learner


def fold_rows(problem: Problem, outcomes: list[Outcome]) -> list[dict[str, Any]]:
    """One learner's scores, with a row for each fold."""
    pairs = zip(problem.folds, outcomes, strict=True)
    return [{"repeat": fold.repeat, "fold": fold.number, **outcome.scores} for fold, outcome in pairs]


def overall_scores(problem: Problem, outcomes: list[Outcome]) -> dict[str, float]:
    """One learner's score over all of the folds, by each metric."""
    pool = Pool.of_folds(problem, problem.folds)
    return {metric: pool.score(outcomes, metric) for metric in METRICS if metric in outcomes[0].scores}


def joined_conditions(timed_on: pd.Series) -> str:
    """The distinct conditions under which some fits were timed."""
    return CONDITIONS_SEPARATOR.join(timed_on.dropna().unique())


def failure_table(failures: list[tuple[str, str, Failure]], anything_finished: bool) -> pd.DataFrame:
    """From rows of (data set, learner if any, failure). With nothing to show, bad input is raised."""
    lines = [f"{learner} failed on {name}: {why.cause}" if learner else why.cause for name, learner, why in failures]
    if not anything_finished and all(why.is_bad_input for *_, why in failures):
        raise InputError(lines[0])
    for line, (name, *_) in zip(lines, failures, strict=True):
        notify(line if name in line else f"{name}: {line}")
    rows = [(name, learner, why.cause, why.is_bad_input) for name, learner, why in failures]
    return pd.DataFrame(rows, columns=[*KEY, "cause", "bad_input"])


def tables(finished: list[Scored], metrics: dict[str, str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields of Results that come from the folds, and what else was found on each data set, for the record."""
    rows = [
        dict(zip(KEY, each.key, strict=True)) | row
        for each in finished
        for row in fold_rows(each.problem, each.outcomes)
    ]
    scored = [name for name in METRICS if any(name in each.outcomes[0].scores for each in finished)]
    columns = [*KEY, "repeat", "fold", "n_train", "n_test", *scored, *_COST_AND_SIZE, "fingerprint", "timed_on"]
    folds = pd.DataFrame(rows, columns=columns)
    problems = {each.problem.name: each.problem for each in finished}
    pools = {name: Pool.of_folds(problem, problem.folds) for name, problem in problems.items()}
    summary = _summary(folds, scored, finished, pools)

    pairs = []
    findings = {}
    for name, pool in pools.items():
        outcomes = {each.learner: each.outcomes for each in finished if each.problem.name == name}
        tests = _tests(pool, outcomes, metrics[name])
        pairs += [{"dataset": name, **pair} for pair in tests["pairs"]]
        findings[name] = {"pooled": pool.pooled, "guess": tests["guess"], **data_findings(pool.problem)}
        has_auc = "auc" in scored and summary.loc[summary["dataset"] == name, "auc"].notna().any()
        if has_auc and metrics[name] != "auc" and not tests["guess"]["beaten_by"]:
            by_auc = _tests(pool, outcomes, "auc")
            verdicts = [{key: pair[key] for key in _VERDICT} for pair in by_auc["pairs"]]
            findings[name]["by_auc"] = by_auc | {"pairs": verdicts}

    confusion = {each.key: _confusion(each) for each in finished if each.problem.classes is not None}
    fields = {
        "folds": folds,
        "summary": summary,
        "significance": pd.DataFrame(pairs, columns=["dataset", *PAIR_COLUMNS]),
        "ranks": average_ranks(summary, metrics),
        "confusion": confusion,
        "per_class": _per_class(confusion),
        "importances": _importances(finished),
    }
    return fields, findings


def _tests(pool: Pool, outcomes: dict[str, list[Outcome]], metric: str) -> dict[str, Any]:
    """The learners of one data set against each other, and against a guess."""
    problem = pool.problem
    scores = {learner: pool.by_fold(own, metric) for learner, own in outcomes.items()}
    return {
        "pairs": pairwise_tests(scores, FoldSizes.of(problem.folds, problem.n_rows), metric),
        "guess": against_guessing(problem, problem.folds, scores, metric),
    }


def _summary(folds: pd.DataFrame, scored: list[str], finished: list[Scored], pools: dict[str, Pool]) -> pd.DataFrame:
    rows = []
    for each in finished:
        row: dict[str, Any] = dict(zip(KEY, each.key, strict=True)) | {"folds": len(each.outcomes)}
        for metric in each.outcomes[0].scores.keys() & scored:
            row |= pools[each.problem.name].summary(each.outcomes, metric)
        rows.append(row)
    columns = [*KEY, "folds", *(name + suffix for name in scored for suffix in ("", "_std"))]
    groups = folds.groupby(KEY, sort=False)
    summary = pd.DataFrame(rows, columns=columns).join(groups[_COST_AND_SIZE].mean().reset_index(drop=True))
    spans = summary[["prepare_seconds", "fit_seconds", "predict_seconds"]]
    summary["total_seconds"] = spans.sum(axis=1) * summary["folds"]
    summary["encode_seconds"] = [each.problem.encode_seconds for each in finished]
    summary["fit_seconds_std"] = groups["fit_seconds"].std().to_numpy()
    summary["timed_on"] = [joined_conditions(own) for _, own in groups["timed_on"]]
    return summary


def _confusion(scored: Scored) -> pd.DataFrame:
    classes = pd.Index(scored.problem.classes)
    counts = np.zeros(len(classes) ** 2, np.int64 if scored.problem.weights is None else float)
    for outcome in scored.outcomes:
        cells, own = outcome.confusion
        counts[cells] += own
    return pd.DataFrame(counts.reshape(len(classes), -1), classes.rename("true"), classes.rename("predicted"))


def _per_class(confusion: dict[tuple[str, str], pd.DataFrame]) -> pd.DataFrame:
    rows = [
        (*key, *row)
        for key, counts in confusion.items()
        for row in zip(counts.index, *per_class_scores(counts.to_numpy()).values(), strict=True)
    ]
    return pd.DataFrame(rows, columns=[*KEY, "class", "support", "precision", "recall", "f1"])


def _importances(finished: list[Scored]) -> pd.DataFrame:
    rows = []
    for each in finished:
        if each.outcomes[0].importances is not None:
            means = np.mean([outcome.importances for outcome in each.outcomes], axis=0)
            rows += [(*each.key, *pair) for pair in zip(each.problem.column_names, means, strict=True)]
    return pd.DataFrame(rows, columns=[*KEY, "column", "importance"])
