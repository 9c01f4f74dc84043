"""Seeded tables of any size."""

import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from dtbench.runtime.errors import InputError

_BLOCK_ROWS = 1 << 14  # keeps the float64 temporaries in cache
_DIGITS_BY_SEGMENT = {
    "top": (0, 2, 3, 5, 6, 7, 8, 9),
    "upper_left": (0, 4, 5, 6, 8, 9),
    "upper_right": (0, 1, 2, 3, 4, 7, 8, 9),
    "middle": (2, 3, 4, 5, 6, 8, 9),
    "lower_left": (0, 2, 6, 8),
    "lower_right": (0, 1, 3, 4, 5, 6, 7, 8, 9),
    "bottom": (0, 2, 3, 5, 6, 8, 9),
}
_MONKS_LEVELS = (3, 3, 2, 3, 4, 2)


def noisy(
    rows: int = 100_000,
    classes: int = 2,
    columns: int = 28,
    seed: int = 0,
    values: str = "normal",
    task: str = "classification",
) -> tuple[pd.DataFrame, pd.Series]:
    """Standard normal float32 columns, of which the first 14 make a noisy, non-linear score.

    The target is the score cut into equally frequent classes or, for regression, the score itself. `values` changes
    the columns and not the target: "skewed" gives exp(3x); "tied" sets the 69% of cells below 0.5 to 0 and rounds the
    rest to tenths.
    """
    _require(rows >= 1 and columns >= 5, "noisy needs at least 1 row and 5 columns")
    _require(classes >= 2, "noisy needs at least 2 classes")
    _require(values in ("normal", "skewed", "tied"), "noisy's values are normal, skewed or tied")
    _require(task in ("classification", "regression"), "noisy's task is classification or regression")
    _require_memory(rows * (4 * columns + 24))
    cell_rng, noise_rng = np.random.default_rng(seed).spawn(2)
    matrix = cell_rng.standard_normal((rows, columns), dtype=np.float32)
    score = noise_rng.standard_normal(rows)
    for start in range(0, rows, _BLOCK_ROWS):
        block = matrix[start : start + _BLOCK_ROWS]
        score[start : start + _BLOCK_ROWS] += _signal(block[:, :14].T.astype(np.float64))
        if values == "skewed":
            block[:] = np.exp(3 * block)
        elif values == "tied":
            block[:] = np.where(block < 0.5, 0, block.round(1))
    X = pd.DataFrame(matrix, columns=[f"x{i}" for i in range(columns)], copy=False)
    if task == "regression":
        return X, pd.Series(score, name="score")
    _require(classes <= rows, "noisy needs at least as many rows as classes")
    return X, pd.Series(np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score), name="class")


def _signal(x: np.ndarray) -> np.ndarray:
    linear = sum(weight * column for weight, column in zip(np.linspace(0.5, 0.1, 9), x[5:], strict=False))
    return x[0] * x[1] + np.sin(2 * x[2]) + 0.7 * x[3] - 0.5 * np.abs(x[4]) + linear


def agrawal(
    rows: int = 100_000, function: int = 2, perturbation: float = 0.05, seed: int = 0
) -> tuple[pd.DataFrame, pd.Series]:
    """Loan applicants in groups A and B, by one of the ten functions of Agrawal, Imielinski and Swami (1993).

    Once the group is decided, each numeric cell moves by up to half of `perturbation` times its column's range.
    """
    _require(rows >= 1, "agrawal needs at least 1 row")
    _require(1 <= function <= 10, "agrawal's function is a number from 1 to 10")
    _require(0 <= perturbation <= 1, "agrawal's perturbation lies between 0 and 1")
    _require_memory(rows * 160)
    rng = np.random.default_rng(seed)
    salary = rng.uniform(20_000, 150_000, rows)
    zipcode = rng.integers(0, 9, rows, dtype=np.int8)
    typical_house = 100_000.0 * (zipcode + 1)
    people = {
        "salary": salary,
        "commission": np.where(salary < 75_000, rng.uniform(10_000, 75_000, rows), 0),
        "age": rng.uniform(20, 80, rows),
        "elevel": rng.integers(0, 5, rows, dtype=np.int8),
        "car": rng.integers(0, 20, rows, dtype=np.int8),
        "zipcode": zipcode,
        "hvalue": typical_house * rng.uniform(0.5, 1.5, rows),
        "hyears": rng.uniform(1, 30, rows),
        "loan": rng.uniform(0, 500_000, rows),
    }
    in_a = _in_group_a(function, people)
    ranges: dict[str, tuple[Any, Any]] = {
        "salary": (20_000, 150_000),
        "commission": (10_000, 75_000),
        "age": (20, 80),
        "hvalue": (0.5 * typical_house, 1.5 * typical_house),
        "hyears": (1, 30),
        "loan": (0, 500_000),
    }
    for name, (low, high) in ranges.items():
        moved = np.clip(people[name] + perturbation * (high - low) * rng.uniform(-0.5, 0.5, rows), low, high)
        people[name] = np.where(people[name] == 0, 0, moved).astype(np.float32)  # no commission stays none
    for name, levels in {"elevel": range(5), "car": range(1, 21), "zipcode": range(9)}.items():
        people[name] = pd.Categorical.from_codes(people[name], list(levels))
    group = pd.Categorical.from_codes((~in_a).astype(np.int8), ["A", "B"])
    return pd.DataFrame(people, copy=False), pd.Series(group, name="group")


def _in_group_a(function: int, people: dict[str, np.ndarray]) -> np.ndarray:
    salary = people["salary"]
    elevel = people["elevel"]
    loan = people["loan"]
    income = salary + people["commission"]
    age_band = np.digitize(people["age"], [40, 60])

    def within(values: np.ndarray, lows: tuple[int, int, int], width: int, unit: int = 1000) -> np.ndarray:
        """Whether each value lies in an interval whose low end depends on the age band."""
        low = np.take(lows, age_band)
        return (low * unit <= values) & (values <= (low + width) * unit)

    if function == 1:
        return age_band != 1
    if function in (2, 5, 6):
        in_band = within(income if function == 6 else salary, (50, 75, 25), 50)
        if function == 5:
            return np.where(in_band, within(loan, (100, 200, 300), 200), within(loan, (200, 300, 100), 200))
        return in_band
    if function in (3, 4):
        educated = within(elevel, (-1, 1, 2), 2, unit=1)
        if function == 4:
            return np.where(educated, within(salary, (25, 50, 50), 50), within(salary, (50, 75, 25), 50))
        return educated
    equity = 0.1 * people["hvalue"] * np.maximum(people["hyears"] - 20, 0)
    per_level, per_loan, per_equity, living = {
        7: (0.0, 0.2, 0.0, 20_000),
        8: (5000.0, 0.0, 0.0, 20_000),
        9: (5000.0, 0.2, 0.0, 10_000),
        10: (5000.0, 0.0, 0.2, 10_000),
    }[function]
    return 0.67 * income - per_level * elevel - per_loan * loan + per_equity * equity > living


def waveform(rows: int = 5000, useless: int = 0, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Breiman, Friedman, Olshen and Stone's (1984) waves: 21 points of a random blend of two triangles, with noise.

    Each of the three classes blends another pair of the three triangles. `useless` more columns hold noise alone.
    """
    _require(rows >= 1, "waveform needs at least 1 row")
    _require_memory(rows * (8 * useless + 700))
    rng = np.random.default_rng(seed)
    points = np.arange(1, 22)
    triangles = np.maximum(6 - np.abs(points - np.array([[7], [15], [11]])), 0)
    classes = rng.integers(3, size=rows)
    first, second = np.array([[0, 0, 1], [1, 2, 2]])[:, classes]
    blend = rng.random((rows, 1))
    matrix = rng.standard_normal((rows, len(points) + useless), dtype=np.float32)
    matrix[:, : len(points)] += blend * triangles[first] + (1 - blend) * triangles[second]
    X = pd.DataFrame(matrix, columns=[f"x{index + 1}" for index in range(matrix.shape[1])], copy=False)
    return X, pd.Series(classes, name="class")


def led(rows: int = 5000, noise: float = 0.1, useless: int = 0, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """The same book's faulty display: a digit's seven segments, each of which is wrong with the chance `noise`.

    `useless` more lights are on or off at random.
    """
    _require(rows >= 1, "led needs at least 1 row")
    _require(noise <= 1, "led's noise lies between 0 and 1")
    _require_memory(rows * (4 * useless + 100))
    rng = np.random.default_rng(seed)
    digits = rng.integers(10, size=rows)
    lights = {}
    for segment, lit_in in _DIGITS_BY_SEGMENT.items():
        lights[segment] = np.isin(digits, lit_in) ^ (rng.random(rows) < noise)
    lights |= {f"useless{index + 1}": rng.random(rows) < 0.5 for index in range(useless)}
    X = pd.DataFrame(
        {name: pd.Categorical.from_codes(on.astype(np.int8), ["off", "on"]) for name, on in lights.items()}
    )
    return X, pd.Series(pd.Categorical.from_codes(digits, range(10)), name="digit")


def monks(rows: int = 432, problem: int = 1, noise: float = 0.0, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Robots of six traits, classed by one of the three MONK's problems of Thrun and others (1991).

    Each of the 432 possible robots appears once before any appears again. A label is wrong with the chance `noise`.
    """
    _require(rows >= 1, "monks needs at least 1 row")
    _require(1 <= problem <= 3, "the problem of monks is 1, 2 or 3")
    _require(noise <= 1, "the noise of monks lies between 0 and 1")
    _require_memory(rows * 160)
    rng = np.random.default_rng(seed)
    robots = np.resize(rng.permutation(math.prod(_MONKS_LEVELS)), rows)
    traits = np.array(np.unravel_index(robots, _MONKS_LEVELS)) + 1
    a1, a2, _, a4, a5, _ = traits
    if problem == 1:
        is_member = (a1 == a2) | (a5 == 1)
    elif problem == 2:
        is_member = (traits == 1).sum(axis=0) == 2
    else:
        is_member = (a5 == 3) & (a4 == 1) | (a5 != 4) & (a2 != 3)
    is_member ^= rng.random(rows) < noise
    columns = (pd.Categorical(values, range(1, count + 1)) for values, count in zip(traits, _MONKS_LEVELS, strict=True))
    X = pd.DataFrame({f"a{index + 1}": column for index, column in enumerate(columns)})
    return X, pd.Series(is_member.astype(np.int64), name="class")


GENERATORS: dict[str, Callable[..., tuple[pd.DataFrame, pd.Series]]] = {
    generator.__name__: generator for generator in (noisy, agrawal, waveform, led, monks)
}


def settings_of(name: str) -> dict[str, Any]:
    """A generator's settings, with their defaults."""
    return {key: parameter.default for key, parameter in inspect.signature(GENERATORS[name]).parameters.items()}


def generate(spec: str, task: str | None = None) -> tuple[pd.DataFrame, pd.Series]:
    """Run a generator named with its settings, as in "agrawal:rows=1e6:function=7"."""
    name, *pairs = re.split("[:,]", spec)
    settings = settings_of(name)
    if task and "task" in settings:
        settings["task"] = task
    for pair in pairs:
        key, _, text = pair.partition("=")
        _require(key in settings, f"{name} has no setting {key!r}; it has {', '.join(settings)}")
        settings[key] = _setting(key, text, type(settings[key]))
    return GENERATORS[name](**settings)


def _setting(key: str, text: str, kind: type) -> Any:
    if kind is str:
        return text
    try:
        number = int(text) if text.isdecimal() else float(text)
        if number >= 0 and kind(number) == number:
            return kind(number)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{key} must be a {'whole ' if kind is int else ''}number of 0 or more, not {text!r}")


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


def _require_memory(size: int) -> None:
    import psutil

    total = psutil.virtual_memory().total
    _require(size <= total, f"so many rows need {size // 10**9:,} GB, and this machine has {total // 10**9} GB")
