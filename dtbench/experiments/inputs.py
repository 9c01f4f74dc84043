"""The learners and data sets of an experiment, in the forms that callers give them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from dtbench.data.load import Dataset, load_dataset, load_test_set
from dtbench.data.task import task_of
from dtbench.learners.adapters import adapter_for
from dtbench.learners.parts import seed_parts
from dtbench.learners.registry import WrongTask, make_learner, split_specs
from dtbench.report.measures import METRICS
from dtbench.runtime.errors import InputError, notify


def named_learners(learners: Any) -> dict[str, Any]:
    """Specs or estimators, by name. A bad spec is refused here, before any data is read."""
    if not isinstance(learners, Mapping):
        learners = split_specs(learners) if isinstance(learners, str) else learners
        learners = [learners] if hasattr(learners, "fit") else list(learners)
        learners = numbered(
            (each if isinstance(each, str) else " ".join(repr(each).split()), each) for each in learners
        )
    if not learners:
        raise InputError("name at least one learner")
    for name, learner in learners.items():
        if isinstance(learner, str):
            _check_spec(learner)
        elif isinstance(learner, type) or not hasattr(learner, "fit"):
            raise InputError(f"{name} is neither a learner's name nor an estimator")
    return {str(name): learner for name, learner in learners.items()}


def estimators_for(learners: dict[str, Any], dataset: Dataset, seed: int | None) -> dict[str, Any]:
    """The learners that apply to a data set's task, seeded."""
    regression = dataset.task == "regression"
    estimators = {}
    for name, learner in learners.items():
        if not isinstance(learner, str):
            if not (is_classifier if regression else is_regressor)(learner):
                estimators[name] = seeded(learner, seed)
            continue
        try:
            estimators[name] = make_learner(learner, regression=regression, seed=seed)
        except WrongTask:
            continue
    if skipped := [name for name in learners if name not in estimators]:
        if not estimators:
            raise InputError(f"{dataset.name} needs {dataset.task}, which {', '.join(skipped)} cannot do")
        notify(f"{dataset.name}: skipping {', '.join(skipped)}, which cannot do {dataset.task}")
    if dataset.weights is not None:
        for name, estimator in estimators.items():
            if not adapter_for(estimator).weight_keyword(estimator):
                notify(
                    f"{dataset.name}: {name} cannot take row weights, so it is fitted without them and scored with them"
                )
    return estimators


def seeded(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy, in which each part that had no seed has this one."""
    copy = clone(estimator)
    seed_parts(copy, seed)
    return copy


def listed_sources(datasets: Any) -> list[tuple[str | None, Any]]:
    """Each source, with the name that the caller gave it, if any."""
    if isinstance(datasets, Mapping):
        sources = [(str(name), source) for name, source in datasets.items()]
    elif isinstance(datasets, str | os.PathLike | Dataset) or is_pair(datasets):
        return [(None, datasets)]
    else:
        sources = [(None, source) for source in datasets]  # type: ignore[misc]
    if not sources:
        raise InputError("name at least one data set")
    return list(sources)


def as_dataset(source: Any, reading: Mapping[str, Any]) -> Dataset:
    """A source is whatever `load` takes, or a pair (X, y)."""
    if isinstance(source, Dataset):
        return _without_weightless_rows(source)
    if isinstance(source, str | os.PathLike):
        return _without_weightless_rows(load_dataset(source, **reading))
    if not is_pair(source):
        raise InputError(f"a data set is a name, a path or a pair (X, y), not a {type(source).__name__}")
    return Dataset("data", source[0], source[1], reading.get("task") or task_of(source[1]), "")


def as_test_set(source: Any, training: Dataset, reading: Mapping[str, Any]) -> Dataset:
    """A test set. A file is read as the training set was."""
    if is_pair(source):
        return Dataset("test", source[0], source[1], training.task, "")
    if not training.description:
        raise InputError("with training data given as (X, y), give the test set as (X, y) too")
    return _without_weightless_rows(load_test_set(source, training, **reading))


def _without_weightless_rows(dataset: Dataset) -> Dataset:
    """Such rows count neither in fitting nor in scoring, and a fold of nothing else would have no score."""
    if dataset.weights is None or dataset.weights.all():
        return dataset
    kept = dataset.weights.nonzero()[0]
    notify(f"{dataset.name}: left out {len(dataset.weights) - len(kept):,} of the rows, whose weight is 0")
    return replace(
        dataset,
        X=dataset.X.iloc[kept],
        y=dataset.y.iloc[kept],
        rows=kept if dataset.rows is None else dataset.rows[kept],
        identifiers=None if dataset.identifiers is None else dataset.identifiers.iloc[kept],
        weights=dataset.weights[kept],
    )


def check_metric(metric: str | None) -> None:
    if metric is not None and metric not in METRICS:
        raise InputError(f"unknown metric {metric!r}; choose from {', '.join(METRICS)}")


def metric_for(metric: str | None, regression: bool) -> str:
    """The metric asked for where it fits the task, and otherwise the usual one."""
    check_metric(metric)
    usual = "rmse" if regression else "accuracy"
    if metric is not None and METRICS[metric].regression != regression:
        notify(f"{metric} does not apply to {'regression' if regression else 'classification'}; using {usual}")
        return usual
    return metric or usual


def numbered(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        found[unused_name(name, found)] = value
    return found


def unused_name(name: str, taken: Iterable[str]) -> str:
    taken, candidate, number = set(taken), name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


def is_pair(source: Any) -> bool:
    if not isinstance(source, tuple) or len(source) != 2:
        return False
    return not any(isinstance(part, str | os.PathLike | Dataset | tuple) for part in source)


def _check_spec(spec: str) -> None:
    """A spec must be sound for at least one task."""
    try:
        make_learner(spec)
    except InputError as error:
        try:
            make_learner(spec, regression=True)
        except InputError as other:
            raise (other if isinstance(error, WrongTask) else error) from None
