"""What is needed to repeat a run: the contents of run.json."""

import time
from datetime import UTC, datetime
from typing import Any

import numpy as np

from dtbench.data.load import Dataset
from dtbench.experiments.execution import Execution
from dtbench.experiments.problem import Problem
from dtbench.runtime.environment import versions


def describe_problem(problem: Problem, dataset: Dataset) -> dict[str, Any]:
    """A data set's entry in the record."""
    about = {
        "description": dataset.description,
        "rows": problem.n_rows,
        "columns": problem.n_columns,
        "target": problem.target,
        "task": dataset.task,
        "classes": None if problem.classes is None else len(problem.classes),
        "commonest_share": None if problem.classes is None else np.bincount(problem.truth).max() / len(problem.truth),
        "hash": problem.data_hash,
        "encode_seconds": problem.encode_seconds,
    }
    if problem.folds:
        about["scheme"] = problem.scheme
    if problem.classes is not None and len(problem.classes) == 2:
        about["positive"] = str(problem.classes[problem.positive])
    if problem.costs is not None:
        about["costs"] = str(problem.costs)
    if problem.weights is not None:
        about["weighted"] = True
    return about


def describe_run(
    options: dict[str, Any],
    seed: int | None,
    learners: dict[str, Any],
    datasets: dict[str, Any],
    execution: Execution,
    started: float,
) -> dict[str, Any]:
    """The whole record. `started` is a reading of time.perf_counter."""
    return {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "wall_seconds": time.perf_counter() - started,
        "options": options,
        "seed": seed,
        "learners": {name: " ".join(str(learner).split()) for name, learner in learners.items()},
        "datasets": datasets,
        "versions": versions(),
        **execution.finish(),
    }
