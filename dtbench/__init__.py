"""Fast, faithful decision-tree learners and a parallel benchmark suite for them."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use: importing scikit-learn and Numba takes seconds, which `dtbench --help` must not pay.
_HOMES = {
    "AdaBoostClassifier": "learners.adaboost",
    "C45Classifier": "learners.c45",
    "C50Classifier": "learners.c50",
    "CARTClassifier": "learners.cart",
    "CARTRegressor": "learners.cart",
    "CHAIDClassifier": "learners.chaid",
    "CHAIDRegressor": "learners.chaid",
    "CLSClassifier": "learners.cls",
    "AssistantClassifier": "learners.assistant",
    "SLIQClassifier": "learners.sliq",
    "SPRINTClassifier": "learners.sliq",
    "ID3Classifier": "learners.id3",
    "InputError": "errors",
    "Notice": "errors",
    "load_model": "learners.saving",
    "compare": "evaluate.compare",
    "cross_validate": "evaluate.compare",
    "iris_experiment": "evaluate.iris",
    "scale": "evaluate.scaling",
    "tune": "evaluate.tuning",
    "load": "data.load",
    "load_dataset": "data.load",
    "load_on_workers": "cluster.folder",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dtbench' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"dtbench.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(_HOMES)
