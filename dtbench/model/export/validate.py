"""The invariants of a model. Kernels check no bounds, so a model from a file must pass here first."""

import re
from itertools import pairwise

import numpy as np

from dtbench.data.schema import Kind, Schema
from dtbench.data.spelling import Reading
from dtbench.model.model import Model, Voting
from dtbench.model.node_table import chunks
from dtbench.model.ruleset import HOLDS, RuleSet
from dtbench.model.tree import SHARE, UNANSWERED, Tests, Tree

_DATE_RANGE = 2.0**63
_ROUNDING = 1e-6


class Inconsistent(ValueError):
    """The message says which invariant fails."""


def require(condition: object, problem: str) -> None:
    """Raise Inconsistent unless the condition holds, in every element if it is an array."""
    if not np.all(np.asarray(condition)):
        raise Inconsistent(problem)


def check_model(model: Model) -> None:
    """Raise Inconsistent unless the model is safe to predict with and to export."""
    _check_schema(model.schema)
    n_members = len(model.members)
    require(n_members and len(model.weights) == n_members, "it needs one weight for each of one or more members")
    require(model.voting is not Voting.SINGLE or n_members == 1, "several members need a way to vote")
    weights = np.array(model.weights)
    require(_are_weights(weights) and weights.any(), "a member's weight is out of range")
    require(len({type(member) for member in model.members}) == 1, "it mixes trees and rule sets")
    n_classes = 0 if model.classes is None else len(model.classes)
    if model.classes is None:
        is_one_tree = model.voting is Voting.SINGLE and isinstance(model.members[0], Tree)
        require(is_one_tree and model.costs is None, "votes, rules and costs need classes")
    else:
        require(0 < n_classes == len(set(model.classes.tolist())), "its classes are absent or repeated")
    if model.costs is not None:
        require(model.costs.shape == (n_classes, n_classes), "its costs do not match its classes")
        require(np.isfinite(model.costs).all() and model.costs.max() > 0, "its costs are out of range")
    columns = _Columns(model.schema)
    for member in model.members:
        if isinstance(member, Tree):
            _check_tree(member, columns, n_classes)
        else:
            _check_rules(member, columns, n_classes)


def _check_schema(schema: Schema) -> None:
    require(0 < len(schema.columns) == len(set(schema.names)), "its columns are absent or repeated")
    for column in schema.columns:
        levels = column.levels
        if column.kind is Kind.BIG_INTEGER:
            are_whole = all(type(level) is int for level in levels)
            require(are_whole and all(a < b for a, b in pairwise(levels)), "a column's integers are out of order")
        else:
            require(len(set(levels)) == len(levels), "a column's levels are repeated")
            require(column.is_categorical or not levels, "a numeric column has levels")
    if schema.reading is not None:
        _check_reading(schema.reading)


def _check_reading(reading: Reading) -> None:
    texts = [*reading.missing, *reading.order, *reading.identifiers, *reading.labels.values()]
    optional_texts = [reading.target, reading.encoding]
    marks = [reading.decimal]
    for spelling in reading.spellings.values():
        texts.append(spelling.unit)
        optional_texts.append(spelling.date_format)
        marks.append(spelling.decimal)
        require(spelling.largest is None or type(spelling.largest) is float, "a column's size is not a number")
    require(all(type(text) is str for text in texts), "a spelling is not text")
    require(all(text is None or type(text) is str for text in optional_texts), "a spelling is not text")
    from_file = "".join([*reading.missing, *(spelling.unit for spelling in reading.spellings.values())])
    require(not re.search(r"[\ud800-\udfff]", from_file), "a spelling is not valid Unicode")
    require(all(mark in (None, ".", ",") for mark in marks), "a decimal mark is unknown")
    delimiter = reading.delimiter
    require(delimiter is None or (type(delimiter) is str and len(delimiter) == 1), "its delimiter is not a character")


class _Columns:
    """For each column, the range low <= key < high within which a key can be decoded."""

    def __init__(self, schema: Schema) -> None:
        ranges = {Kind.NUMBER: (-np.inf, np.inf), Kind.DATE: (np.nextafter(-_DATE_RANGE, 0), _DATE_RANGE)}
        self.low, self.high = np.array([ranges.get(each.kind, (0, len(each.levels))) for each in schema.columns]).T
        self.is_categorical = np.array([column.is_categorical for column in schema.columns])

    def admit(self, column: np.ndarray, keys: np.ndarray) -> np.ndarray:
        return np.isfinite(keys) & (self.low[column] <= keys) & (keys < self.high[column])


def _are_weights(values: np.ndarray) -> bool:
    """None is negative, and no sum of them overflows."""
    return bool(((values >= 0) & (values <= np.finfo(float).max / (values.size + 1))).all())


def _are_probabilities(values: np.ndarray) -> bool:
    return _are_weights(values) and bool((abs(values.sum(axis=-1) - 1) < _ROUNDING).all())


def _check_offsets(start: np.ndarray, n_runs: int, total: int, shortest: int) -> None:
    require(start.shape == (n_runs + 1,) and start[0] == 0 and start[-1] == total, "offsets do not span their array")
    require(((start >= 0) & (start <= total)).all() and (np.diff(start) >= shortest).all(), "offsets are out of order")


def _check_tests(tests: Tests, columns: _Columns, n_branches: np.ndarray) -> None:
    n_tests = len(n_branches)
    require(tests.column.shape == tests.on_levels.shape == tests.gain.shape == (n_tests,), "tests are miscounted")
    require(tests.key.shape == tests.branch.shape == (tests.key.size,), "keys and branches are miscounted")
    _check_offsets(tests.start, n_tests, len(tests.key), shortest=1)
    require((tests.column >= 0) & (tests.column < len(columns.low)), "a test names a column that does not exist")
    require(tests.on_levels == columns.is_categorical[tests.column], "a test does not suit its column's kind")
    require(np.isfinite(tests.gain), "a gain is not a number")
    owner = np.repeat(np.arange(n_tests), np.diff(tests.start))
    require((tests.branch >= UNANSWERED) & (tests.branch < n_branches[owner]), "a branch does not exist")
    key = tests.key
    on_levels = tests.on_levels[owner]
    is_last = np.diff(owner, append=n_tests) > 0
    require((key[:-1] < key[1:]) | is_last[:-1], "a test's keys are out of order")
    is_valid = columns.admit(tests.column[owner], key) & (~on_levels | (key == np.floor(key)))
    require(np.where(is_last & ~on_levels, key == np.inf, is_valid), "a threshold or level is out of range")


def _check_tree(tree: Tree, columns: _Columns, n_classes: int) -> None:
    """`first_child` and `first_test` are not checked: a reader derives them from the counts."""
    n_nodes = tree.n_nodes
    n_children = tree.n_children
    shapes = {each.shape for each in (n_children, tree.n_tests, tree.fallback, tree.weight)}
    require(n_nodes and shapes == {(n_nodes,)}, "nodes are miscounted")
    require(tree.stats.shape == (n_nodes, n_classes or 2), "its counts do not match its nodes and classes")
    require(tree.value.shape == (n_nodes, n_classes or 1), "its predictions do not match its nodes and classes")
    n_linked = n_children.cumsum(dtype=np.int64)
    require(n_children.min() >= 0 and n_linked[-1] == n_nodes - 1, "children are miscounted")
    require(n_linked[:-1] >= np.arange(1, n_nodes), "a node does not hang from the root")
    inner = n_children > 0
    require(np.where(inner, tree.n_tests > 0, tree.n_tests == 0), "a split has no test, or a leaf has one")
    require(tree.n_tests.sum(dtype=np.int64) == len(tree.tests.column), "tests are miscounted")
    _check_tests(tree.tests, columns, np.repeat(n_children, tree.n_tests))
    require((tree.fallback >= SHARE) & (tree.fallback < n_children), "missing cells go to a branch that does not exist")
    require(not tree.missing_is_value or tree.n_tests.max() <= 1, "it has surrogates, yet missing is a value")
    require(_are_weights(tree.weight), "a weight is out of range")
    below = np.bincount(tree.parents()[1:], tree.weight[1:], n_nodes)
    require(below[inner & (tree.fallback == SHARE)] > 0, "rows are shared among branches that have no weight")
    if n_classes:
        for nodes in chunks(tree.stats):
            stats = tree.stats[nodes]
            weight = tree.weight[nodes]
            require(_are_weights(stats), "a class count is out of range")
            require(abs(stats.sum(axis=1) - weight) <= _ROUNDING * weight, "class counts do not add up")
            require(_are_probabilities(tree.value[nodes]), "probabilities do not add up")
    else:
        require(type(tree.stats) is type(tree.value) is np.ndarray, "its means are stored as classes are")
        require(np.isfinite(tree.value).all() and not np.isnan(tree.stats).any(), "a mean is not a number")
    if len(tree.n_omitted):
        require(tree.n_omitted.shape == (n_nodes,), "omitted leaves are miscounted")
        require(np.where(inner, tree.n_omitted >= 0, tree.n_omitted == 0), "omitted leaves are miscounted")
    _check_soft_bounds(tree, columns)


def _check_soft_bounds(tree: Tree, columns: _Columns) -> None:
    require(tree.soft_bounds.shape in ((0, 2), (tree.n_nodes, 2)), "soft bounds do not match its nodes")
    nodes = np.flatnonzero(~np.isnan(tree.soft_bounds).all(axis=1))
    require(tree.n_children[nodes] == 2, "soft bounds need two branches")
    tests = tree.tests
    test = tree.first_test[nodes]
    first = tests.start[test]
    require(~tests.on_levels[test] & (tests.start[test + 1] == first + 2), "soft bounds need a threshold")
    require((tests.branch[first] == 0) & (tests.branch[first + 1] == 1), "soft bounds need the low branch first")
    low, high = tree.soft_bounds[nodes].T
    require(columns.admit(tests.column[test], np.stack([low, high])), "a soft bound is out of range")
    require((low <= tests.key[first]) & (tests.key[first] <= high), "soft bounds do not enclose their threshold")


def _check_rules(rules: RuleSet, columns: _Columns, n_classes: int) -> None:
    n_rules = len(rules.label)
    n_tests = len(rules.conditions.column)
    shapes = {each.shape for each in (rules.label, rules.vote, rules.covered, rules.correct)}
    require(shapes == {(n_rules,)}, "rules are miscounted")
    _check_offsets(rules.start, n_rules, n_tests, shortest=0)
    _check_tests(rules.conditions, columns, np.full(n_tests, HOLDS + 1))
    require((rules.label >= 0) & (rules.label < n_classes), "a rule names a class that does not exist")
    require(_are_weights(rules.vote) and rules.vote.all(), "a rule's vote is out of range")
    require(_are_weights(rules.covered) and _are_weights(rules.correct), "a rule's support is out of range")
    require(rules.correct <= rules.covered * (1 + _ROUNDING), "a rule is right more often than it applies")
    require(rules.default.shape == (n_classes,) and _are_probabilities(rules.default), "the default does not add up")
