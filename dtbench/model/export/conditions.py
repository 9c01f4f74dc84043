"""A test's branches as conditions on one cell, which every export words in its own way."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from dtbench.model.ruleset import HOLDS, RuleSet
from dtbench.model.tree import STAY, UNANSWERED, Tests, Tree


class SoftSpan(NamedTuple):
    """A soft threshold, and the bounds between which a row is shared by both branches."""

    low: float
    threshold: float
    high: float


@dataclass(frozen=True)
class Ranges:
    """Met where low < cell <= high for one of the spans, which ascend and do not touch."""

    column: int
    spans: tuple[tuple[float, float], ...] = ()
    missing: bool = False  # a missing cell meets it too

    def __and__(self, other: "Condition") -> "Ranges":
        assert isinstance(other, Ranges)
        overlaps = ((max(a, c), min(b, d)) for a, b in self.spans for c, d in other.spans)
        spans = tuple((low, high) for low, high in overlaps if low < high)
        return Ranges(self.column, spans, self.missing and other.missing)

    def holds(self, cell: float) -> bool:
        """Whether an encoded cell meets the condition."""
        if math.isnan(cell):
            return self.missing
        return any((low < cell or low == -math.inf) and cell <= high for low, high in self.spans)


@dataclass(frozen=True)
class Levels:
    """Met by the levels with these codes or, if `negated`, by every other level, unseen ones among them."""

    column: int
    codes: frozenset[int] = frozenset()
    missing: bool = False  # a missing cell meets it too
    negated: bool = False

    def __and__(self, other: "Condition") -> "Levels":
        assert isinstance(other, Levels)
        missing = self.missing and other.missing
        if self.negated and other.negated:
            return Levels(self.column, self.codes | other.codes, missing, negated=True)
        if self.negated:
            return other & self
        return Levels(self.column, self.codes - other.codes if other.negated else self.codes & other.codes, missing)

    def holds(self, cell: float) -> bool:
        """Whether an encoded cell meets the condition."""
        return self.missing if math.isnan(cell) else (cell in self.codes) != self.negated


Condition = Ranges | Levels


def outcomes(
    tests: Tests, test: int, otherwise: int = UNANSWERED, if_missing: int = UNANSWERED
) -> defaultdict[int, Condition]:
    """The condition for each branch of a test.

    Known cells that it cannot answer go to the branch `otherwise`, and missing ones to `if_missing`.
    """
    column = int(tests.column[test])
    entries = slice(tests.start[test], tests.start[test + 1])
    keys = tests.key[entries].tolist()
    branches = [otherwise if branch == UNANSWERED else branch for branch in tests.branch[entries].tolist()]
    if tests.on_levels[test]:
        codes: dict[int, set[int]] = defaultdict(set, {if_missing: set()})
        for key, branch in zip(keys, branches, strict=True):
            if branch != otherwise:
                codes[branch].add(int(key))
        codes[otherwise] = set().union(*codes.values())
        levels = {
            branch: Levels(column, frozenset(each), missing=branch == if_missing, negated=branch == otherwise)
            for branch, each in codes.items()
        }
        return defaultdict(lambda: Levels(column), levels)
    spans: dict[int, list[tuple[float, float]]] = {if_missing: []}
    previous_branch = None
    for low, high, branch in zip([-math.inf, *keys], keys, branches, strict=False):
        own = spans.setdefault(branch, [])
        if branch == previous_branch:
            low, _ = own.pop()
        own.append((low, high))
        previous_branch = branch
    ranges = {branch: Ranges(column, tuple(each), missing=branch == if_missing) for branch, each in spans.items()}
    return defaultdict(lambda: Ranges(column), ranges)


def fallbacks_at(tree: Tree, node: int) -> tuple[int, int]:
    """Where a row goes that the node's tests cannot answer: if its cell is known, and if it is missing."""
    fallback = int(tree.fallback[node])
    return STAY if tree.missing_is_value else fallback, fallback


def tests_at(tree: Tree, node: int) -> range:
    """A node's split, then its surrogates."""
    return range(tree.first_test[node], tree.first_test[node] + tree.n_tests[node])


def branch_conditions(tree: Tree, node: int) -> list[Condition]:
    """What sends a whole row to each child, leaving surrogates aside."""
    test = tree.first_test[node]
    fallback = int(tree.fallback[node])
    found = outcomes(tree.tests, test)
    if fallback >= 0 and (tree.n_tests[node] == 1 or fallback not in found):
        found = outcomes(tree.tests, test, *fallbacks_at(tree, node))
    return [found[branch] for branch in range(tree.n_children[node])]


def soft_span(tree: Tree, node: int) -> SoftSpan | None:
    """The lower bound, threshold and upper bound of a node whose threshold is soft."""
    if len(tree.soft_bounds) and tree.n_children[node]:
        low, high = tree.soft_bounds[node].tolist()
        if low < high:
            threshold = float(tree.tests.key[tree.tests.start[tree.first_test[node]]])
            return SoftSpan(low, threshold, high)
    return None


def narrowed(conditions: dict[int, Condition], extra: Condition) -> dict[int, Condition]:
    """Add a condition to those of a rule, which holds one for each column."""
    known = conditions.get(extra.column)
    return conditions | {extra.column: extra if known is None else known & extra}


def rule_conditions(rules: RuleSet, rule: int) -> list[Condition]:
    """What a row must meet for one rule of a set to apply, with one condition for each column."""
    conditions: dict[int, Condition] = {}
    for test in range(rules.start[rule], rules.start[rule + 1]):
        conditions = narrowed(conditions, outcomes(rules.conditions, test)[HOLDS])
    return list(conditions.values())
