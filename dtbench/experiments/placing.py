"""Leaves on a cluster's workers the tables that no process is to hold: Dask collections, and Parquet folders."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dtbench.data.load import Dataset
from dtbench.data.sources import is_folder
from dtbench.data.table import is_dask
from dtbench.experiments.folds import Plan
from dtbench.experiments.inputs import as_dataset, is_pair, without_weightless_rows
from dtbench.runtime.errors import InputError


def placed(X: Any, y: Any, plan: Plan, cluster: Any) -> tuple[Any, Any, Plan]:
    """The target and the plan's groups and order come to this process, which deals out the folds."""
    if cluster is None:
        return X, y, plan
    from dtbench.cluster.frames import on_workers

    if is_dask(X) and (named := plan.named_columns):
        if absent := [name for name in named.values() if name not in getattr(X, "columns", ())]:
            raise InputError(f"the data has no column {absent[0]!r}")
        plan = plan._replace(**{key: X[name] for key, name in named.items()})
        X = X.drop(columns=[*named.values()])
    X, (y, groups, order) = on_workers(cluster, X, [y, plan.groups, plan.order])
    return X, y, plan._replace(groups=groups, order=order)


def placed_dataset(source: Any, reading: Mapping[str, Any], plan: Plan, cluster: Any) -> tuple[Dataset, Plan]:
    """A source's data set, which stays on the workers if it can, and the plan for it."""
    reading = plan.keeping(reading)
    if cluster is not None and is_folder(source):
        from dtbench.cluster.folder import read_folder

        named = plan.named_columns
        dataset, beside = read_folder(cluster, Path(source), reading, list(named.values()))
        if dataset.weights is not None:
            beside = beside[dataset.weights > 0]
        plan = plan._replace(**{key: beside[name] for key, name in named.items()})
        return without_weightless_rows(dataset), plan
    if is_pair(source):
        X, y, plan = placed(source[0], source[1], plan, cluster)
        source = X, y
    return as_dataset(source, reading), plan
