"""How names, values and conditions read. Thresholds are exact; weights and means are rounded."""

import math
import re

import numpy as np

from dtbench.data.schema import Column, Kind, Schema
from dtbench.model.export.conditions import Condition, Levels, Ranges
from dtbench.model.model import Model, Voting, likeliest
from dtbench.model.node_table import map_rows
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError
from dtbench.runtime.files import printable

_USUAL_DIGITS = 6
_NOISE = 2e-15  # means that differ by no larger a share differ only by the rounding of their sums
_AMBIGUOUS_LEVEL = re.compile(r'^$|^\s|\s$|[,{}"]|\bmissing$| AND | THEN ')


def amount(weight: float) -> str:
    """A weight, to at most two decimals."""
    return f"{weight:.2f}".rstrip("0").rstrip(".")


def counted(count: float, noun: str, plural: str = "") -> str:
    """For instance `1 leaf` or `2.5 rows`."""
    return f"1 {noun}" if amount(count) == "1" else f"{amount(count)} {plural or noun + 's'}"


def rounded(number: float, digits: int = _USUAL_DIGITS) -> str:
    """To this many significant digits, or to a whole number if that shows more."""
    return f"{number:.0f}" if 10 ** (digits - 1) <= abs(number) < 1e16 else f"{number:.{digits}g}"


def mean_words(tree: Tree, means: np.ndarray) -> list[str]:
    """Each mean, rounded, but with the digits that tell the nearest leaf's mean from those of all other leaves."""
    leaves = np.unique(tree.value[tree.n_children == 0, 0])
    nearest = leaves[(leaves[:-1] / 2 + leaves[1:] / 2).searchsorted(means)]
    noise = _NOISE * np.abs(nearest)
    below = np.append(-np.inf, leaves)[leaves.searchsorted(nearest - noise)]
    above = np.append(leaves, np.inf)[leaves.searchsorted(nearest + noise, side="right")]
    gaps = np.minimum(nearest - below, above - nearest)
    with np.errstate(divide="ignore"):
        # The last digit's unit is at most half the gap, so that rounding cannot bring the two together.
        digits = np.floor(np.log10(np.abs(nearest))) - np.floor(np.log10(gaps) - math.log10(2)) + 1
    return list(map(rounded, means.tolist(), np.maximum(digits, _USUAL_DIGITS).astype(int).tolist()))


def value_words(column: Column, encoded: float) -> str:
    """A threshold or a known cell, in the user's terms."""
    if column.is_categorical:
        level = printable(column.levels[int(encoded)])
        return '"' + level.replace('"', '""') + '"' if _AMBIGUOUS_LEVEL.search(level) else level
    value = column.decode_threshold(encoded)
    if column.kind is Kind.DATE:
        # The time stays even at midnight, since `<= 2024-01-03` would seem to take in that whole day.
        return str(value).replace("T", " ").removesuffix(".000000")
    return repr(value).removesuffix(".0")


def condition_words(schema: Schema, condition: Condition, named: bool = True) -> str:
    """For instance `age <= 30 or missing`; without the name, `<= 30 or missing`."""
    column = schema.columns[condition.column]
    name = printable(column.name) + " " if named else ""
    if isinstance(condition, Levels):
        choices = _level_choices(column, name, condition)
    else:
        choices = [_span_words(column, name, low, high) for low, high in condition.spans]
    if not choices:
        return name + ("is missing" if condition.missing else "has no such value")
    return " or ".join(choices + ["missing"] * condition.missing)


def conjunct_words(schema: Schema, condition: Condition) -> str:
    """A condition that can stand beside an AND."""
    words = condition_words(schema, condition)
    if isinstance(condition, Ranges):
        has_choices = len(condition.spans) + condition.missing > 1
    else:
        n_codes_if_none = len(schema.columns[condition.column].levels) if condition.negated else 0
        has_choices = condition.missing and len(condition.codes) != n_codes_if_none
    return f"({words})" if has_choices else words


def _level_choices(column: Column, name: str, condition: Levels) -> list[str]:
    codes = condition.codes
    lists_excluded = condition.negated and 0 < 2 * len(codes) < len(column.levels)  # if that is the shorter list
    if condition.negated and not lists_excluded:
        codes = frozenset(range(len(column.levels))) - codes
    levels = [value_words(column, code) for code in sorted(codes)]
    if len(levels) > 1:
        operator = "not in" if lists_excluded else "in"
        return [f"{name}{operator} {{{', '.join(levels)}}}"]
    operator = "!=" if lists_excluded else "="
    return [f"{name}{operator} {level}" for level in levels]


def _span_words(column: Column, name: str, low: float, high: float) -> str:
    if low == -math.inf:
        return f"{name}is known" if high == math.inf else f"{name}<= {value_words(column, high)}"
    if high == math.inf:
        return f"{name}> {value_words(column, low)}"
    low_words = value_words(column, low)
    high_words = value_words(column, high)
    return f"{low_words} < {name}<= {high_words}" if name else f"> {low_words}, <= {high_words}"


def class_words(model: Model) -> list[str]:
    """The name of each class; empty in regression."""
    return [] if model.classes is None else [printable(label) for label in model.classes]


def probability_names(model: Model) -> list[str]:
    """The headings of the columns that hold each class's probability."""
    if model.classes is None:
        raise InputError("this model predicts a number, so it has no probabilities")
    return [f"probability_{label}" for label in class_words(model)]


def labels_of(model: Model, probabilities: np.ndarray) -> np.ndarray:
    """The class that a member gives for each row of probabilities. An ensemble's costs apply only after the vote."""
    return model.decide(probabilities) if model.voting is Voting.SINGLE else map_rows(likeliest, probabilities)


def node_predictions(model: Model, tree: Tree) -> list[str]:
    """The class or mean that each node predicts."""
    if model.classes is None:
        return mean_words(tree, tree.value[:, 0])
    classes = class_words(model)
    return [classes[label] for label in labels_of(model, tree.value)]


def member_heading(model: Model, index: int) -> str:
    """Empty unless the model is an ensemble."""
    if model.voting is Voting.SINGLE:
        return ""
    kind = "Tree" if isinstance(model.members[index], Tree) else "Rule set"
    return f"{kind} {index + 1} of {len(model.members)}, weight {rounded(model.weights[index])}"
