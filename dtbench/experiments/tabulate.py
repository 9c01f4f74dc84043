"""Gathers the outcomes of folds into tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.experiments.across import average_ranks
from dtbench.experiments.diagnosis import importance_spread, prediction_agreement, root_agreement
from dtbench.experiments.guessing import against_guessing, data_findings
from dtbench.experiments.metrics import per_class_scores
from dtbench.experiments.pooling import Pool
from dtbench.experiments.problem import Problem
from dtbench.experiments.significance import PAIR_COLUMNS, FoldSizes, pairwise_tests
from dtbench.experiments.trial import Failure, Outcome
from dtbench.report.measures import METRICS, metric_named
from dtbench.report.standing import CONDITIONS_SEPARATOR
from dtbench.runtime.errors import InputError, notify

KEY = ["dataset", "learner"]
_VERDICT = ("learner_a", "learner_b", "significant", "verdict")
_COST_AND_SIZE = ["prepare_seconds", "fit_seconds", "predict_seconds", "leaves", "depth", "nodes", "expected_tests"]
_STABILITY = ["root", "root_agreement", "prediction_agreement", "importance_spread"]


class Scored(NamedTuple):
    """A learner that finished every fold of a data set."""

    problem: Problem
    learner: str
    estimator: Any
    outcomes: list[Outcome]

    @property
    def key(self) -> tuple[str, str]:
        """Its values of the columns KEY."""
        return self.problem.name, self.learner


def fold_rows(problem: Problem, outcomes: list[Outcome]) -> list[dict[str, Any]]:
    """One learner's scores, with a row for each fold."""
    rows = []
    for fold, outcome in zip(problem.folds, outcomes, strict=True):
        on_training = {f"train_{metric}": score for metric, score in (outcome.training_scores or {}).items()}
        rows.append({"repeat": fold.repeat, "fold": fold.number, **outcome.scores, **on_training})
    return rows


def overall_scores(problem: Problem, outcomes: list[Outcome]) -> dict[str, float]:
    """One learner's score over all of the folds, by each metric."""
    pool = Pool.of_folds(problem, problem.folds)
    return {metric: pool.score(outcomes, metric) for metric in _metrics_in(problem, outcomes)}


def _metrics_in(problem: Problem, outcomes: list[Outcome]) -> list[str]:
    built_in = [metric for metric in METRICS if metric in outcomes[0].scores]
    return built_in if problem.scorer is None else [*built_in, problem.scorer.name]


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
    found = {name for each in finished for name in _metrics_in(each.problem, each.outcomes)}
    scored = [name for name in METRICS if name in found] + sorted(found - METRICS.keys())
    on_training = [f"train_{name}" for name in scored if name in ("accuracy", "rmse", *metrics.values())]
    columns = [*KEY, "repeat", "fold", "n_train", "n_test", *scored, *on_training, *_COST_AND_SIZE]
    columns += ["root", "fingerprint", "timed_on"]
    folds = pd.DataFrame(rows, columns=columns)
    problems = {each.problem.name: each.problem for each in finished}
    pools = {name: Pool.of_folds(problem, problem.folds) for name, problem in problems.items()}
    summary = _summary(folds, scored, on_training, finished, pools)

    pairs = []
    findings = {}
    for name, pool in pools.items():
        outcomes = {each.learner: each.outcomes for each in finished if each.problem.name == name}
        tests = _tests(pool, outcomes, metrics[name])
        pairs += [{"dataset": name, **pair} for pair in tests["pairs"]]
        findings[name] = {"pooled": pool.pooled, "guess": tests["guess"], **data_findings(pool.problem)}
        has_auc = "auc" in scored and summary.loc[summary["dataset"] == name, "auc"].notna().any()
        may_turn_to_auc = metrics[name] != "auc" and metric_named(metrics[name]).judges_learning
        if has_auc and may_turn_to_auc and not tests["guess"]["beaten_by"]:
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
        "rankings": _rankings(finished),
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


def _summary(
    folds: pd.DataFrame, scored: list[str], on_training: list[str], finished: list[Scored], pools: dict[str, Pool]
) -> pd.DataFrame:
    rows = []
    for each in finished:
        row: dict[str, Any] = dict(zip(KEY, each.key, strict=True)) | {"folds": len(each.outcomes)}
        for metric in each.outcomes[0].scores.keys() & scored:
            row |= pools[each.problem.name].summary(each.outcomes, metric)
        rows.append(row)
    columns = [*KEY, "folds", *(name + suffix for name in scored for suffix in ("", "_std"))]
    groups = folds.groupby(KEY, sort=False)
    means = groups[[*on_training, *_COST_AND_SIZE]].mean().reset_index(drop=True)
    stability = pd.DataFrame(list(map(_stability, finished)), columns=_STABILITY)
    summary = pd.DataFrame(rows, columns=columns).join(means).join(stability)
    spans = summary[["prepare_seconds", "fit_seconds", "predict_seconds"]]
    summary["total_seconds"] = spans.sum(axis=1) * summary["folds"]
    summary["encode_seconds"] = [each.problem.encode_seconds for each in finished]
    summary["fit_seconds_std"] = groups["fit_seconds"].std().to_numpy()
    summary["timed_on"] = [joined_conditions(own) for _, own in groups["timed_on"]]
    return summary


def _stability(scored: Scored) -> tuple[str | None, float, float, float]:
    """The values of the columns _STABILITY."""
    outcomes = scored.outcomes
    return (
        *root_agreement([outcome.scores["root"] for outcome in outcomes]),
        prediction_agreement(scored.problem, [outcome.probed for outcome in outcomes]),
        importance_spread([outcome.importances for outcome in outcomes]),
    )


def _rankings(finished: list[Scored]) -> pd.DataFrame:
    columns = [*KEY, "score", "positive", "negative", "is_probability"]
    tables = []
    for each in finished:
        if all(outcome.ranking is not None for outcome in each.outcomes):
            steps = np.concatenate([outcome.ranking for outcome in each.outcomes], axis=1)
            is_probability = not np.isnan(each.outcomes[0].scores["brier"])
            tables.append(pd.DataFrame(dict(zip(columns, (*each.key, *steps, is_probability), strict=True))))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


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
        if all(outcome.importances is not None for outcome in each.outcomes):
            by_fold = np.array([outcome.importances for outcome in each.outcomes])
            spreads = by_fold.std(axis=0, ddof=1) if len(by_fold) > 1 else np.full(by_fold.shape[1], np.nan)
            by_column = zip(each.problem.column_names, by_fold.mean(axis=0), spreads, strict=True)
            rows += [(*each.key, *row) for row in by_column]
    return pd.DataFrame(rows, columns=[*KEY, "column", "importance", "importance_std"])
