"""The learners and data sets of an experiment, in the forms that callers give them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.base import clone

from dtbench.data.load import Dataset, column_weights, load_dataset, load_test_set
from dtbench.data.target import check_weights
from dtbench.data.task import task_of
from dtbench.learners.adapters import adapter_for
from dtbench.learners.parts import seed_parts
from dtbench.learners.registry import WrongTask, adopted, make_learner, split_label, split_specs
from dtbench.runtime.errors import InputError, notify


def named_learners(learners: Any) -> dict[str, Any]:
    """Specs or estimators, by name. A bad spec is refused here, before any data is read."""
    if not isinstance(learners, Mapping):
        learners = split_specs(learners) if isinstance(learners, str) else learners
        learners = [learners] if hasattr(learners, "fit") else list(learners)
        learners = numbered(map(_labelled, learners))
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
        try:
            if isinstance(learner, str):
                estimators[name] = make_learner(learner, regression=regression, seed=seed)
            else:
                estimators[name] = seeded(adopted(learner, regression), seed)
        except WrongTask:
            continue
    if skipped := [name for name in learners if name not in estimators]:
        if not estimators:
            raise InputError(f"{dataset.name} needs {dataset.task}, which {', '.join(skipped)} cannot do")
        notify(f"{dataset.name}: skipping {', '.join(skipped)}, which cannot do {dataset.task}")
    name_unweighted(estimators, dataset)
    return estimators


def name_unweighted(estimators: Mapping[str, Any], dataset: Dataset) -> None:
    """Tell the user which of the estimators cannot take the data set's weights."""
    if dataset.weights is None:
        return
    for name, estimator in estimators.items():
        if not adapter_for(estimator).weight_keyword(estimator):
            notify(f"{dataset.name}: {name} cannot take row weights, so it is fitted without them and scored with them")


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
        return without_weightless_rows(split_off_weights(source, reading.get("weight")))
    if isinstance(source, str | os.PathLike):
        return without_weightless_rows(load_dataset(source, **reading))
    if not is_pair(source):
        raise InputError(f"a data set is a name, a path or a pair (X, y), not a {type(source).__name__}")
    dataset = Dataset("data", source[0], source[1], reading.get("task") or task_of(source[1]), "")
    return split_off_weights(dataset, reading.get("weight"))


def reading_weights(reading: Mapping[str, Any], sample_weight: Any) -> dict[str, Any]:
    """The options of `load`, which reads the weights too where they are given as a column's name."""
    return {**reading, "weight": sample_weight} if isinstance(sample_weight, str) else dict(reading)


def with_weights(dataset: Dataset, sample_weight: Any) -> Dataset:
    """The data set with these weights, if they are given as a value for each row."""
    if sample_weight is None or isinstance(sample_weight, str):
        return dataset
    return replace(dataset, weights=check_weights(sample_weight, len(dataset.y)))


def split_off_weights(dataset: Dataset, column: str | None) -> Dataset:
    """For a table that is already in memory, what `load` does with the option `weight`."""
    if column is None:
        return dataset
    if not isinstance(dataset.X, pd.DataFrame) or column not in dataset.X:
        raise InputError(f"{dataset.name} has no column {column!r} to take the weights from")
    return replace(dataset, X=dataset.X.drop(columns=column), weights=column_weights(dataset.X[column]))


def as_test_set(source: Any, training: Dataset, reading: Mapping[str, Any]) -> Dataset:
    """A test set. A file is read as the training set was."""
    if is_pair(source):
        return split_off_weights(Dataset("test", source[0], source[1], training.task, ""), reading.get("weight"))
    if not training.description:
        raise InputError("with training data given as (X, y), give the test set as (X, y) too")
    return without_weightless_rows(load_test_set(source, training, **reading))


def without_weightless_rows(dataset: Dataset) -> Dataset:
    """Such rows count neither in fitting nor in scoring, and a fold of nothing else would have no score."""
    if dataset.weights is None or dataset.weights.all():
        return dataset
    kept = dataset.weights.nonzero()[0]
    notify(f"{dataset.name}: left out {len(dataset.weights) - len(kept):,} of the rows, whose weight is 0")
    return replace(
        dataset,
        X=dataset.X.take(kept),
        y=dataset.y.iloc[kept],
        rows=kept if dataset.rows is None else dataset.rows[kept],
        identifiers=None if dataset.identifiers is None else dataset.identifiers.iloc[kept],
        weights=dataset.weights[kept],
    )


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


def _labelled(learner: Any) -> tuple[str, Any]:
    if isinstance(learner, str):
        return split_label(learner)
    has_own_repr = type(learner).__repr__ is not object.__repr__
    return " ".join(repr(learner).split()) if has_own_repr else type(learner).__name__, learner


def _check_spec(spec: str) -> None:
    """A spec must be sound for at least one task."""
    try:
        make_learner(spec)
    except InputError as error:
        try:
            make_learner(spec, regression=True)
        except InputError as other:
            raise (other if isinstance(error, WrongTask) else error) from None
