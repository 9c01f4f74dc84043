"""Reaches the seeds, threads and weights of any estimator, however deeply its parts are nested."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.utils.validation import has_fit_parameter

_SEEDS = ("random_state", "random_seed", "seed")
THREAD_COUNTS = ("n_jobs", "nthread", "n_threads", "num_threads", "thread_count")


def parts_of(value: Any) -> Iterator[Any]:
    """An estimator, and the estimators and splitters among its parameters, as in a pipeline or a search's grid."""
    if isinstance(value, type):
        return
    if hasattr(value, "get_params"):
        yield value
        yield from parts_of(value.get_params(deep=False))
    elif hasattr(value, "get_n_splits"):
        yield value
    elif isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from parts_of(member)


def seed_parts(estimator: Any, seed: Any) -> None:
    """Give this seed, in place, to each part that has none."""
    if seed is None:
        return
    for part in parts_of(estimator):
        parameters = _parameters(part)
        names = [name for name in _SEEDS if name in parameters]
        if names and all(parameters[name] is None for name in names):
            _set(part, names[0], seed)


def limit_threads(estimator: Any, threads: int) -> None:
    """Keep each part, in place, to at most this many threads. One that asks for every core gets them all."""
    for part in parts_of(estimator):
        parameters = _parameters(part)
        for name in THREAD_COUNTS:
            asked = parameters.get(name)
            # None is one thread to scikit-learn, and every core to LightGBM and XGBoost.
            is_open = asked is None and name in parameters and not _follows_scikit_learn(part)
            if is_open or (isinstance(asked, int) and not 0 < asked <= threads):
                _set(part, name, threads)


def class_of(estimator: Any) -> type:
    """An estimator's class, or the one that a Blueprint stands for."""
    return getattr(estimator, "stands_for", type(estimator))


def is_verbose(estimator: Any) -> bool:
    """Whether some part was asked to print its progress."""
    return any(_parameters(part).get("verbose") for part in parts_of(estimator))


def weight_keyword(estimator: Any) -> str | None:
    """The argument of `fit` that takes row weights, if there is one. A pipeline's go to its last step."""
    if hasattr(estimator, "steps"):
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        return keyword and f"{name}__{keyword}"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):  # a search passes them on
        return weight_keyword(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _follows_scikit_learn(part: Any) -> bool:
    """Whether its parameters are those of a class of scikit-learn's or of dtbench's."""
    constructor = inspect.getattr_static(class_of(part), "__init__")
    return str(getattr(constructor, "__module__", "")).startswith(("sklearn.", "dtbench."))


def _parameters(part: Any) -> dict[str, Any]:
    return part.get_params(deep=False) if hasattr(part, "get_params") else getattr(part, "__dict__", {})


def _set(part: Any, name: str, value: Any) -> None:
    if hasattr(part, "set_params"):
        part.set_params(**{name: value})
    else:
        setattr(part, name, value)
