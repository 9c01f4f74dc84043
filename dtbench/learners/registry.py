"""Learners by name: `c45`, `c45:confidence=0.1:max_depth=5`, or `package.module.Class`."""

import ast
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from dtbench.learners.catalogue import BASELINES, LEARNERS
from dtbench.runtime.errors import InputError

_WORDS = {"none": None, "true": True, "false": False}


class WrongTask(InputError):
    """The learner cannot predict this kind of target."""


def split_specs(text: str) -> list[str]:
    """Split a list of learners at the commas that lie outside brackets and quotes."""
    specs, depth = [""], 0
    for token in re.findall(r"""'[^']*'|"[^"]*"|.""", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "," and not depth:
            specs.append("")
        else:
            specs[-1] += token
    return [spec.strip() for spec in specs if spec.strip()]


def parse_value(text: str) -> Any:
    """A Python literal; `none`, `true` or `false`; or else the text itself."""
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.strip().lower(), text.strip())


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    name, *settings = re.split(r":(?=\s*\w+\s*=)", spec.strip())
    if ":" in name:
        raise InputError(f"cannot read the learner {spec!r}; write its parameters as in c45:confidence=0.1")
    pairs = (setting.split("=", 1) for setting in settings)
    return name, {key.strip(): parse_value(value) for key, value in pairs}


def make_learner(spec: str, *, regression: bool = False, seed: int | None = None) -> Any:
    """The unfitted estimator that a spec names. `seed` is its random_state, unless the spec gives one."""
    name, settings = parse_spec(spec)
    estimator = _from_path(name, regression) if "." in name else _from_table(name.lower(), regression)
    if seed is not None and "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    if isinstance(settings.get("estimator"), str):
        settings["estimator"] = make_learner(settings["estimator"], regression=regression, seed=seed)
    return set_parameters(estimator, settings, name)


def set_parameters(estimator: Any, settings: Mapping[str, Any], name: str) -> Any:
    """set_params, with a one-line error for a parameter that the learner lacks. An inner estimator's need no prefix."""
    from dtbench.learners.baselines import Baseline

    if isinstance(estimator, Baseline):
        # Its own parameters must not hide those of the estimator that the user named.
        inner = estimator.estimator.get_params()
        settings = {f"estimator__{key}" if key in inner else key: value for key, value in settings.items()}
        if "estimator__estimator" in settings:
            estimator.set_params(estimator__estimator=settings["estimator__estimator"])
    if "estimator" in settings and "estimator" in estimator.get_params():
        estimator.set_params(estimator=settings["estimator"])
    full_names = estimator.get_params()
    known = {full.removeprefix("estimator__"): full for full in sorted(full_names, key=len, reverse=True)}
    for key in settings:
        if key not in known and key not in full_names:
            raise InputError(f"{name} has no parameter {key!r}; {_suggest(key, sorted(known))}")
    estimator.set_params(**{key if key in full_names else known[key]: value for key, value in settings.items()})
    if hasattr(estimator, "_check_parameters"):  # a bad value should not wait for the data to be read
        estimator._check_parameters()
    return estimator


def is_listed(kind: type) -> bool:
    """Whether a class is one that a named baseline uses."""
    paths = (path for learner in BASELINES.values() for path in (learner.classifier, learner.regressor) if path)
    return any(path.endswith(f".{kind.__name__}") for path in paths)


def _from_table(name: str, regression: bool) -> Any:
    if not (learner := (LEARNERS | BASELINES).get(name)):
        raise InputError(f"unknown learner {name!r}; {_suggest(name, LEARNERS | BASELINES)}")
    path = learner.regressor if regression else learner.classifier
    if path is None:
        raise _wrong_task(name, regression)
    if learner.preparation is None:
        return _find(f"dtbench.learners.{path}")(**learner.settings)
    try:
        return _prepared(_find(path)(**learner.settings), learner.preparation, **learner.limits)
    except ModuleNotFoundError as error:
        raise InputError(f"{name} needs {error.name}; install dtbench with its peers extra") from None


def _from_path(path: str, regression: bool) -> Any:
    from sklearn.base import is_classifier, is_regressor

    from dtbench.learners.base import TreeEstimator

    try:
        found = _find(path)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"unknown learner {path!r}: {error}") from None
    if not isinstance(found, type) or not all(hasattr(found, method) for method in ("fit", "get_params")):
        raise InputError(f"{path} is not a scikit-learn estimator")
    try:
        estimator = found()
    except TypeError as error:
        raise InputError(f"{path} cannot be made from its name alone: {error}") from None
    if not (is_regressor if regression else is_classifier)(estimator):
        raise _wrong_task(path, regression)
    return estimator if issubclass(found, TreeEstimator) else _prepared(estimator, "indicators")


def _prepared(estimator: Any, preparation: str, **limits: int) -> Any:
    from dtbench.learners.baselines import Baseline

    return Baseline(estimator, preparation, **limits)


def _find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def _wrong_task(name: str, regression: bool) -> WrongTask:
    return WrongTask(f"{name} does not do {'regression' if regression else 'classification'}")


def _suggest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
