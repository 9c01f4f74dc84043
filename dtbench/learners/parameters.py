"""What each parameter of an estimator may be and what it means. That names a bad value early, and writes help()."""

import inspect
import math
import textwrap
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    """A set of values. `one | other` admits those of both."""

    words: str
    admits: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.words} or {other.words}", lambda value: self.admits(value) or other.admits(value))


class Parameter(NamedTuple):
    """One argument of an estimator's constructor."""

    allowed: Allowed
    meaning: str


_WHOLE = (int, Integral)  # the plain types first: abstract ones are slow to check
_REAL = (float, int, Real)


def _is(value: Any, kind: tuple[type, ...]) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(least: int, most: float = math.inf) -> Allowed:
    """Integers in a range, its ends included."""
    words = f"a whole number from {least}" + (f" to {most}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _WHOLE) and least <= value <= most)


def number(least: float, most: float = math.inf) -> Allowed:
    """Finite numbers in a range, its ends included."""
    words = f"a number from {least:g}" + (f" to {most:g}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _REAL) and least <= value <= most and value < math.inf)


def positive(most: float = math.inf) -> Allowed:
    """Finite numbers above 0."""
    words = "a number above 0" + (f" and at most {most:g}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _REAL) and 0 < value <= most and value < math.inf)


def one_of(*choices: str | None) -> Allowed:
    """These words, or None."""
    words = " or ".join(map(repr, choices))
    return Allowed(words, lambda value: (value is None or isinstance(value, str)) and value in choices)


def instance(kind: Any, words: str) -> Allowed:
    """Any object of a type."""
    return Allowed(words, lambda value: isinstance(value, kind))


ANYTHING = Allowed("any value", lambda _: True)
NONE = one_of(None)
FLAG = instance(bool | np.bool_, "True or False")
SHARE_OF_ROWS = Allowed("a share of the rows in (0, 1]", lambda value: isinstance(value, float) and 0 < value <= 1)

COMMON = {
    "max_depth": Parameter(whole(0) | NONE, "The most tests on a path from the root to a leaf. None sets no limit."),
    "min_samples_split": Parameter(
        whole(2) | SHARE_OF_ROWS, "The least size of a node that is split. Size is rows in CART, and weight elsewhere."
    ),
    "min_samples_leaf": Parameter(
        whole(1) | SHARE_OF_ROWS,
        "The least size of a branch. Where each category has a branch of its own, two of them must reach it.",
    ),
    "min_weight_fraction_leaf": Parameter(
        number(0, 0.5), "The least weight of a branch, as a share of all the weight."
    ),
    "class_weight": Parameter(
        instance(Mapping, "a dict keyed by class") | one_of("balanced", None),
        "Multiplies the weight of each class's rows. 'balanced' makes the classes weigh the same.",
    ),
    "categorical_features": Parameter(
        ANYTHING._replace(words="names, positions, a mask or None"),
        "The numeric columns that hold categories. Text, boolean and pandas Categorical columns always do.",
    ),
    "n_jobs": Parameter(
        Allowed("a whole number other than 0", lambda value: _is(value, _WHOLE) and value != 0) | NONE,
        "The number of threads. -1 is every core, though small jobs stay on one. The model does not depend on it.",
    ),
}


def parameters_section(constructor: Callable[..., None], parameters: Mapping[str, Parameter]) -> str:
    """The numpydoc section for those of a constructor's arguments that are described."""
    lines = ["Parameters", "----------"]
    for name, argument in inspect.signature(constructor).parameters.items():
        if name in parameters:
            lines.append(f"{name} : {parameters[name].allowed.words}, default={argument.default!r}")
            lines += textwrap.wrap(parameters[name].meaning, 76, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)
