"""Settles what a problem's learners are judged by, and refuses before any fit what could not be scored."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from dtbench.experiments.identity import Identifier
from dtbench.experiments.problem import Problem
from dtbench.experiments.scorers import Answers, Scorer, scorer_for
from dtbench.experiments.sources import code_digests
from dtbench.experiments.trial import Failure
from dtbench.learners.decisions import Costs
from dtbench.report.measures import METRICS
from dtbench.runtime.errors import InputError, notify


def check_metric(metric: Any, costs: Any) -> None:
    """Refuse a metric that would do for no data set."""
    scorer_for(metric)
    if metric == "cost" and costs is None:
        raise InputError("the metric cost needs costs, as in --costs TRUE:PREDICTED=5")


def judging_options(metric: Any, costs: Any, sample_weight: Any) -> dict[str, Any]:
    """For the record. The costs themselves are recorded with each data set."""
    scorer = scorer_for(metric)
    options = {"metric": scorer.name if scorer else metric}
    if costs is not None:
        options["costs"] = costs if isinstance(costs, str | tuple | list) else "given by class"
    if sample_weight is not None:
        options["weight"] = sample_weight if isinstance(sample_weight, str) else "given by row"
    return options


def judge_by(problem: Problem, metric: Any, costs: Any) -> str:
    """Give the problem its costs and its scorer, and name the metric: the one asked for where it fits the task."""
    check_metric(metric, costs)
    regression = problem.classes is None
    if costs is not None:
        problem.costs = Costs(costs, problem.classes)
    usual = "cost" if problem.costs else "rmse" if regression else "accuracy"
    if metric is None:
        return usual
    scorer = scorer_for(metric)
    if not (scorer.suits(regression) if scorer else METRICS[metric].regression == regression):
        notify(f"{metric} does not apply to {'regression' if regression else 'classification'}; using {usual}")
        return usual
    if scorer is None:
        return str(metric)
    problem.scorer = scorer
    _try_out(problem, scorer)
    identity = Identifier()(scorer.function)
    problem.scorer_digest = ascii([scorer.name, identity.digest, sorted(code_digests(identity.packages).items())])
    return scorer.name


def with_costs(problem: Problem, estimators: Mapping[str, Any]) -> dict[str, Any]:
    """The estimators, of which those that learn from costs have the problem's. One that cannot use them is named."""
    if problem.costs is None:
        return dict(estimators)
    for name, estimator in estimators.items():
        if not hasattr(estimator, "predict_proba"):
            notify(
                f"{problem.name}: {name} cannot take costs, having no probabilities, "
                "so it predicts without them and is scored with them"
            )
    return {name: problem.costs.given_to(estimator) for name, estimator in estimators.items()}


def _try_out(problem: Problem, scorer: Scorer) -> None:
    """Score the right answers, so that a scorer that does not suit the target fails now."""
    if scorer.needs_model:
        parameters = inspect.signature(scorer.function).parameters.values()
        takes_weights = any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)
        if problem.weights is not None and not takes_weights:
            raise InputError(f"the metric {scorer.name} has no parameter sample_weight, but the rows have weights")
        return
    rows = np.arange(len(problem.truth))
    probabilities = None
    if problem.n_classes:  # a row of each class will do
        rows = np.unique(problem.truth, return_index=True)[1].repeat(2)
        probabilities = np.eye(problem.n_classes).repeat(2, axis=0)
    weights = None if problem.weights is None else np.ones(len(rows))
    truth = problem.truth[rows]
    try:
        with warnings.catch_warnings(action="ignore"):
            scorer.of_answers(Answers(truth, probabilities), truth, weights, problem.scorer_labels)
    except ZeroDivisionError:  # perfect answers may leave a ratio undefined
        return
    except Exception as error:
        raise InputError(f"the metric {scorer.name} cannot score {problem.name}: {Failure.of(error).cause}") from error
