"""Learners by name: `c45`, `c45:confidence=0.1:max_depth=5`, `package.module.Class`, or `label=` before any."""

import ast
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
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


def split_label(text: str) -> tuple[str, str]:
    """The label and the spec of `label=spec`. A spec without a label is its own."""
    label, equals, spec = text.partition("=")
    if not equals or ":" in label:
        return text, text
    if not label.strip() or not spec.strip():
        raise InputError(f"cannot read the learner {text!r}; label one as in mine=c45:confidence=0.1")
    return label.strip(), spec.strip()


def parse_spec(spec: str) -> tuple[str, dict[str, Any]]:
    """The learner's name and its settings."""
    name, *settings = re.split(r":(?=\s*\w+\s*=)", split_label(spec)[1].strip())
    if ":" in name:
        raise InputError(f"cannot read the learner {spec!r}; write its parameters as in c45:confidence=0.1")
    pairs = (setting.split("=", 1) for setting in settings)
    return name, {key.strip(): parse_value(value) for key, value in pairs}


def make_learner(spec: str, *, regression: bool = False, seed: int | None = None) -> Any:
    """The unfitted estimator that a spec names. `seed` is its random_state, unless the spec gives one."""
    name, settings = parse_spec(spec)
    if isinstance(settings.get("estimator"), str):
        settings["estimator"] = make_learner(settings["estimator"], regression=regression, seed=seed)
    make = _from_path if "." in name else _from_table
    estimator = make(name, regression, settings)
    is_unseeded = "random_state" not in settings or estimator.get_params().get("random_state") is None
    if seed is not None and is_unseeded and "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def is_conventional(estimator: Any) -> bool:
    """Whether an object can be used as scikit-learn's own are: copied, asked its task, and given any labels."""
    from sklearn.utils import get_tags

    from dtbench.learners.outside.lookup import package_adapter

    if not hasattr(estimator, "get_params") or not hasattr(estimator, "__sklearn_tags__"):
        return False
    kind = type(estimator)
    return get_tags(estimator).estimator_type is not None or package_adapter(kind).task(kind) is None


def adopted(estimator: Any, regression: bool) -> Any:
    """A caller's object, ready for an experiment. One that is not conventional is fed as it would be by name."""
    from sklearn.base import is_classifier, is_regressor

    from dtbench.learners.outside.blueprint import Copied

    name = type(estimator).__name__
    if not is_conventional(estimator):
        return _outside(Copied(estimator, regression), name, {})
    if (is_classifier if regression else is_regressor)(estimator):
        raise _wrong_task(name, regression)
    return estimator


def set_parameters(estimator: Any, settings: Mapping[str, Any], name: str) -> Any:
    """set_params, with a one-line error for a parameter that the learner lacks. An inner estimator's need no prefix."""
    from dtbench.learners.baselines import Baseline

    if isinstance(estimator, Baseline):
        return _set_outside_parameters(estimator, settings, name)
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


def _from_table(name: str, regression: bool, settings: Mapping[str, Any]) -> Any:
    from dtbench.learners.outside.blueprint import Blueprint
    from dtbench.learners.outside.lookup import find

    name = name.lower()
    if not (learner := (LEARNERS | BASELINES).get(name)):
        raise InputError(f"unknown learner {name!r}; {_suggest(name, LEARNERS | BASELINES)}")
    path = learner.regressor if regression else learner.classifier
    if path is None:
        raise _wrong_task(name, regression)
    if learner.preparation is None:
        return set_parameters(find(f"dtbench.learners.{path}")(**learner.settings), settings, name)
    try:
        kind = find(path)
    except ModuleNotFoundError as error:
        raise InputError(f"{name} needs {error.name}; install dtbench with its peers extra") from None
    usual = {"preparation": learner.preparation, **learner.limits, **learner.settings}
    return _outside(Blueprint(kind, regression), name, usual | dict(settings))


def _from_path(path: str, regression: bool, settings: Mapping[str, Any]) -> Any:
    from sklearn.base import is_classifier, is_regressor

    from dtbench.learners.base import TreeEstimator
    from dtbench.learners.outside.blueprint import Blueprint
    from dtbench.learners.outside.lookup import find_class

    kind = find_class(path)
    if not issubclass(kind, TreeEstimator):
        return _outside(Blueprint(kind, regression), path, settings)
    try:
        estimator = kind()
    except TypeError as error:
        raise InputError(f"{path} cannot be made from its name alone: {error}") from None
    if not (is_regressor if regression else is_classifier)(estimator):
        raise _wrong_task(path, regression)
    return set_parameters(estimator, settings, path)


def _outside(blueprint: Any, name: str, settings: Mapping[str, Any]) -> Any:
    """Another package's learner, behind the preprocessing that it needs."""
    from dtbench.learners.baselines import Baseline

    baseline = _set_outside_parameters(Baseline(blueprint, preparation=""), settings, name)
    return baseline.set_params(preparation=baseline.preparation or blueprint.form())


def _set_outside_parameters(baseline: Any, settings: Mapping[str, Any], name: str) -> Any:
    """The Baseline's own parameters do not hide those of the class that the user named."""
    blueprint = baseline.estimator
    keywords, takes_any = blueprint.keywords()
    own = baseline.get_params(deep=False).keys() - {"estimator"} - keywords
    for key, value in settings.items():
        if "estimator" not in keywords:
            key = key.removeprefix("estimator__")
        if key in own:
            baseline.set_params(**{key: value})
        elif takes_any or key.partition("__")[0] in keywords:
            blueprint.set_params(**{key: value})
        else:
            raise InputError(f"{name} has no parameter {key!r}; {_suggest(key, sorted(keywords | own))}")
    if blueprint.try_out(name) not in (None, "regression" if blueprint.regression else "classification"):
        raise _wrong_task(name, blueprint.regression)
    return baseline


def _wrong_task(name: str, regression: bool) -> WrongTask:
    return WrongTask(f"{name} does not do {'regression' if regression else 'classification'}")


def _suggest(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word, list(known), n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
