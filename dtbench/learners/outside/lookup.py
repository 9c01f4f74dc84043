"""Finds a class by its dotted name, and the adapter of its package."""

import io
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, redirect_stdout, suppress
from functools import cache
from importlib import import_module, invalidate_caches, metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dtbench.learners.outside.protocol import PackageAdapter
from dtbench.runtime.errors import InputError

ENTRY_POINT_GROUP = "dtbench.adapters"

# By the import name of the package that each is for. A package's own entry point takes its place.
_SHIPPED = {
    "catboost": "catboost.CatBoost",
    "dtbench": "own.OwnTrees",
    "imodels": "imodels.IModels",
    "lightgbm": "boosters.LightGBM",
    "pycontree": "optimal.ConTree",
    "pystreed": "optimal.STreeD",
    "sklearn": "scikit_learn.ScikitLearn",
    "xgboost": "boosters.XGBoost",
    "ydf": "ydf.YDF",
}

searched_folders: list[str] = []  # those that were put on the import path, which workers need on theirs


def find(path: str) -> Any:
    """What `package.module.Name` names."""
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def find_class(path: str) -> type:
    """The class that a user named, from an installed package or else the current folder."""
    try:
        package = path.partition(".")[0]
        if package not in sys.modules and find_spec(package) is None:
            _search_folders([str(Path.cwd())])
        with _unheard():
            found = find(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import the learner {path}: {first_line(error)}") from None
    if not isinstance(found, type):
        raise InputError(f"{path} is not a class")
    return found


def import_on_worker(folders: list[str], packages: Iterable[str]) -> None:
    """Let a worker find the user's modules as its client did. One that is not there fails with its first task."""
    _search_folders(folders)
    for package in packages:
        with suppress(ImportError), _unheard():
            import_module(package)


def _unheard() -> AbstractContextManager[Any]:
    """For an import. The process that fits the learner imports it again, and what that prints goes to the log."""
    return redirect_stdout(io.StringIO())


def _search_folders(folders: list[str]) -> None:
    """Let modules be imported from these folders too. They come last, so they hide no installed package."""
    for folder in folders:
        if folder not in sys.path:
            sys.path.append(folder)
            searched_folders.append(folder)
    invalidate_caches()


def package_adapter(kind: type) -> PackageAdapter:
    """The adapter of a class's package, or else that of the nearest class that it inherits from."""
    for ancestor in kind.__mro__:
        package = str(ancestor.__module__).partition(".")[0]
        if adapter := _adapter_of(package):
            return adapter
    return PackageAdapter()


def first_line(error: BaseException) -> str:
    """An error of someone else's code, in one line."""
    return f"{type(error).__name__}: {error}".strip().partition("\n")[0]


@cache
def _adapter_of(package: str) -> PackageAdapter | None:
    if package != "dtbench" and package in _entry_points().names:  # a run of dtbench's own trees is spared the search
        return _load(_entry_points()[package])
    return find(f"dtbench.learners.outside.{_SHIPPED[package]}")() if package in _SHIPPED else None


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=ENTRY_POINT_GROUP)


def _load(entry_point: metadata.EntryPoint) -> PackageAdapter:
    try:
        return entry_point.load()()
    except Exception as error:
        raise InputError(f"cannot load the adapter {entry_point.value}: {first_line(error)}") from None
