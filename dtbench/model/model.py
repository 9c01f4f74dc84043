"""A fitted model: all that prediction, export and saving need, and nothing of how it was learned."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import chain

import numpy as np

from dtbench.data.schema import Schema
from dtbench.model.node_table import chunks, map_rows
from dtbench.model.predict import Walker
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tests, Tree
from dtbench.runtime.intrinsics import choose
from dtbench.runtime.jit import kernel
from dtbench.runtime.runner import INLINE, Runner

TIE = 1e-9  # probabilities this close are equal, and the first class wins: rounding must not decide


class Voting(StrEnum):
    """How members are combined. With votes, a class's probability is its share of them."""

    SINGLE = "single"  # one member, whose values stand as they are
    WEIGHT = "weight"  # each member gives its weight to its likeliest class
    CONFIDENCE = "confidence"  # ... its weight times that class's probability


def likeliest(probabilities: np.ndarray) -> np.ndarray:
    """The index of the first class in each row whose probability is within TIE of the highest."""
    labels = np.empty(len(probabilities), np.int64)
    _find_likeliest(np.ascontiguousarray(probabilities), labels)
    return labels


@kernel
def _find_likeliest(probabilities: np.ndarray, labels: np.ndarray) -> None:
    """Fill in each row's label. The search runs backwards with `choose`, so that it has no branch to mispredict."""
    for row in range(len(labels)):
        own = probabilities[row]
        most = -np.inf
        first = 0
        for label in range(len(own)):
            most = own[label] if own[label] > most else most
        for label in range(len(own) - 1, -1, -1):
            first = choose(own[label] >= most - TIE, label, first)
        labels[row] = first


def merits(probabilities: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Highest for the class to predict: the probabilities, or the expected costs negated and scaled."""
    return probabilities if costs is None else probabilities @ (-costs / costs.max())


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or rule set, or several that vote, with the schema and classes that their numbers refer to."""

    schema: Schema
    target: str  # the target's name
    classes: np.ndarray | None  # None in regression
    members: tuple[Tree | RuleSet, ...]
    weights: tuple[float, ...] = (1.0,)
    voting: Voting = Voting.SINGLE
    costs: np.ndarray | None = None  # (true class, predicted class); predictions then minimise the expected cost
    weighted: bool = False  # the training rows had weights, so a node's weight is no count of rows

    def values(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """Each encoded row's class probabilities or mean, as (rows, outputs)."""
        outputs = (
            member.values(matrix, runner) if isinstance(member, Walker) else member.values(matrix)
            for member in self._predictors
        )
        if self.voting is Voting.SINGLE:
            return next(outputs)
        assert self.classes is not None
        votes = np.zeros((len(matrix), len(self.classes)))
        rows = np.arange(len(matrix))
        for weight, values in zip(self.weights, outputs, strict=True):
            labels = likeliest(values)
            if self.voting is Voting.CONFIDENCE:
                votes[rows, labels] += weight * values[rows, labels]
            else:
                votes[rows, labels] += weight
        return votes / votes.sum(axis=1, keepdims=True)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The index of the class to predict for each row of probabilities."""
        return map_rows(lambda rows: likeliest(merits(rows, self.costs)), probabilities)

    def predict(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """Each encoded row's class, or in regression its number."""
        if self.classes is None:
            return self.values(matrix, runner)[:, 0]
        return self.classes.take(self.labels(matrix, runner))

    def labels(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """The index of the class to predict for each encoded row."""
        walker = self._predictors[0]
        if self.voting is not Voting.SINGLE or not isinstance(walker, Walker):
            return self.decide(self.values(matrix, runner))
        stops = walker.stops(matrix, runner)
        labels = self._node_labels.take(stops)
        if len(divided := walker.divided(stops)):
            labels[divided] = self.decide(walker.mix(matrix, divided, stops)[0])
        return labels

    def apply(self, matrix: np.ndarray, runner: Runner = INLINE) -> np.ndarray:
        """The node at which each row ends; one column a tree if there are several."""
        leaves = [walker.leaves(matrix, runner) for walker in self._predictors if isinstance(walker, Walker)]
        if not leaves:
            raise TypeError("a rule set has no leaves for rows to end in")
        return leaves[0] if self.voting is Voting.SINGLE else np.column_stack(leaves)

    @property
    def n_leaves(self) -> int:
        """Leaves, or rules, over all members."""
        return sum(member.n_leaves if isinstance(member, Tree) else len(member.label) for member in self.members)

    @property
    def depth(self) -> int:
        """The most tests on one path, or conditions in one rule."""
        lengths = (member.depths() if isinstance(member, Tree) else np.diff(member.start) for member in self.members)
        return int(max(each.max(initial=0) for each in lengths))

    def tested_columns(self) -> list[int]:
        """The positions of the columns that some test reads, in order."""
        return np.unique(np.concatenate([_tests_of(member).column for member in self.members])).tolist()

    def importances(self) -> np.ndarray:
        """Each column's share of the gain."""
        gains = np.zeros(len(self.schema.columns))
        for weight, tests in zip(self.weights, map(_tests_of, self.members), strict=True):
            if (total := tests.gain.sum()) > 0:
                gains += np.bincount(tests.column, tests.gain * (weight / total), len(gains))
        return gains / gains.sum() if gains.any() else gains

    def fingerprint(self) -> str:
        """A hash of the tests and predictions. Predictions count to single precision, which row order cannot move."""
        digest = hashlib.sha256(repr(None if self.classes is None else self.classes.tolist()).encode())
        for weight, member in zip(self.weights, self.members, strict=True):
            tests = _tests_of(member)
            tested = (self.schema.columns[column] for column in np.unique(tests.column))
            digest.update(repr([(column.kind.value, column.levels) for column in tested]).encode())
            if isinstance(member, Tree):
                shape = [member.n_children, member.n_tests, member.fallback, member.soft_bounds]
                if member.n_omitted.any():
                    shape.append(member.n_omitted)
                predictions: Iterable[np.ndarray] = (member.value[rows] for rows in chunks(member.value))
            else:
                shape = [member.start, member.label]
                predictions = [member.vote, member.default]
            keys = tests.key + 0.0  # turns -0.0 into 0.0
            for exact in (*shape, tests.column, tests.start, keys, tests.branch):
                digest.update(exact.tobytes())
            for rounded in chain(predictions, [weight, 0.0 if self.costs is None else self.costs]):
                mantissa, exponent = np.frexp(rounded)  # only the mantissa is rounded, so nothing overflows
                digest.update((np.float32(mantissa) * 2.0**exponent + 0.0).tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def _predictors(self) -> list[Walker | RuleSet]:
        """What answers for each member: a tree's walker, or the rule set itself."""
        return [Walker(member) if isinstance(member, Tree) else member for member in self.members]

    @cached_property
    def _node_labels(self) -> np.ndarray:
        """The class that each node of a single tree predicts."""
        assert isinstance(self.members[0], Tree)
        return self.decide(self.members[0].value)


def _tests_of(member: Tree | RuleSet) -> Tests:
    return member.tests if isinstance(member, Tree) else member.conditions
