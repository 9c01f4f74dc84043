"""Fast, faithful decision-tree learners and a parallel benchmark suite for them."""

from importlib import import_module
from typing import Any

from dtbench.learners.catalogue import estimator_modules

__version__ = "0.1.0"

# Names load on first use: importing scikit-learn and Numba takes seconds, which `dtbench --help` must not pay.
_HOMES = estimator_modules() | {
    "InputError": "dtbench.runtime.errors",
    "Notice": "dtbench.runtime.errors",
    "PackageAdapter": "dtbench.learners.outside.protocol",
    "Structure": "dtbench.learners.outside.protocol",
    "load_model": "dtbench.learners.loading",
    "compare": "dtbench.experiments.compare",
    "cross_validate": "dtbench.experiments.compare",
    "iris_experiment": "dtbench.experiments.iris",
    "rank": "dtbench.experiments.score_table",
    "scale": "dtbench.experiments.scaling",
    "tune": "dtbench.experiments.tuning",
    "load": "dtbench.data.load",
    "load_dataset": "dtbench.data.load",
    "load_on_workers": "dtbench.cluster.folder",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dtbench' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
