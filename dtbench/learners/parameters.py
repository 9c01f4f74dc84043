"""What each parameter of an estimator may be, so that a bad one is named before any work starts."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    words: str
    admits: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(f"{self.words} or {other.words}", lambda value: self.admits(value) or other.admits(value))


_WHOLE, _REAL = (int, Integral), (float, int, Real)  # the plain types first: abstract ones are slow to check


def _is(value: Any, kind: tuple[type, ...]) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def whole(least: int, most: float = math.inf) -> Allowed:
    words = f"a whole number from {least}" + (f" to {most}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _WHOLE) and least <= value <= most)


def number(least: float, most: float = math.inf) -> Allowed:
    words = f"a number from {least:g}" + (f" to {most:g}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _REAL) and least <= value <= most and value < math.inf)


def positive(most: float = math.inf) -> Allowed:
    words = "a number above 0" + (f" and at most {most:g}" if most < math.inf else "")
    return Allowed(words, lambda value: _is(value, _REAL) and 0 < value <= most and value < math.inf)


def one_of(*choices: str | None) -> Allowed:
    words = " or ".join(map(repr, choices))
    return Allowed(words, lambda value: (value is None or isinstance(value, str)) and value in choices)


def instance(kind: Any, words: str) -> Allowed:
    return Allowed(words, lambda value: isinstance(value, kind))


NONE = one_of(None)
FLAG = instance(bool | np.bool_, "True or False")
SHARE_OF_ROWS = Allowed("a share of the rows in (0, 1]", lambda value: isinstance(value, float) and 0 < value <= 1)
N_JOBS = Allowed("a whole number other than 0", lambda value: _is(value, _WHOLE) and value != 0) | NONE
