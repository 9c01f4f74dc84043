"""C5.0's rule sets: every node of a pruned tree proposes a rule, and the most useful are kept."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.learners.c50.rules.conditions import Coding, Condition, among, as_tests, branch_conditions
from dtbench.learners.c50.rules.generalise import WORD, Paths, Sample, generalise
from dtbench.learners.c50.rules.selection import FULL_VOTE, Candidates, select_rules
from dtbench.learners.c50.rules.size_limit import refuse_past_limit
from dtbench.learners.c50.trees import TreeMaker, leaf_errors
from dtbench.model.node_table import map_rows
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree, offsets

_CELLS_PER_TASK = 100_000_000  # nodes times cases
_TASKS_PER_THREAD = 3


class Rule(NamedTuple):
    label: int
    conditions: tuple[Condition, ...]
    bits: float
    covered: float
    right: float
    cases: np.ndarray

    @property
    def vote(self) -> int:
        return max(round(FULL_VOTE * (self.right + 1) / (self.covered + 2)), 1)


def rules_from_tree(tree: Tree, maker: TreeMaker, cases: Cases) -> RuleSet:
    labels, n_classes = cases.target.astype(np.int32), maker.n_classes
    rules, is_covered = propose_rules(tree, maker, cases), np.zeros(len(labels), np.bool_)
    if rules:
        error_rate = (leaf_errors(tree)[0] + n_classes - 1) / (tree.weight[0] + n_classes)
        error_rate = 0.45 if error_rate > 0.5 else error_rate
        losses = _losses(maker.costs, tree.stats[0])
        chosen, is_covered = select_rules(_table(rules), labels, cases.weight, losses, maker.min_cases, error_rate)
        rules = sorted((rules[index] for index in chosen.nonzero()[0]), key=lambda rule: (rule.label, -rule.vote))
    uncovered = np.bincount(labels, cases.weight * ~is_covered, n_classes)
    default = (uncovered + 1) / (uncovered.sum() + 2) + tree.stats[0] / tree.weight[0]
    lengths = np.array([len(rule.conditions) for rule in rules], np.int64)
    right = np.array([rule.right for rule in rules])
    return RuleSet(
        offsets(lengths),
        as_tests([each for rule in rules for each in rule.conditions], (right / lengths).repeat(lengths)),
        np.array([rule.label for rule in rules], np.int32),
        np.array([rule.vote / FULL_VOTE for rule in rules]),
        np.array([rule.covered for rule in rules]),
        right,
        default / default.sum(),
    )


def propose_rules(tree: Tree, maker: TreeMaker, cases: Cases) -> list[Rule]:
    """The distinct rules that are worth their bits. A set of levels shrinks to those that its rule covers."""
    nodes, runner, standards = _children_first(tree), maker.grower.runner, maker.standards
    if not len(nodes):
        return []
    refuse_past_limit(len(nodes), len(cases.row))
    columns, conditions = np.unique(tree.tests.column), branch_conditions(tree)
    sample = _sample(maker.matrix, columns, cases, tree.stats[0], max(standards.n_levels[columns].max(), 0))
    coding = Coding(columns, sample.values, cases, standards.n_levels, standards.usable)
    bits, tests = [0.0, *map(coding.bits, conditions[1:])], as_tests(conditions, np.empty(0))
    tests = tests._replace(column=columns.searchsorted(tests.column))
    paths = Paths(tree.parents(), tree.depths(), map_rows(maker.decide, tree.stats), np.array(bits), tests)
    n_tasks = max(len(nodes) * len(cases.row) // _CELLS_PER_TASK + 1, (runner.threads - 1) * _TASKS_PER_THREAD)
    batches = np.array_split(nodes, min(n_tasks, len(nodes)))
    may_shrink = (tests.on_levels & (np.diff(tests.start) > 1)).tolist()

    def narrowed(node: int, covered: np.ndarray) -> Condition:
        levels = np.bincount(sample.values[tests.column[node]].take(covered).astype(np.int64)).nonzero()[0]
        return among(conditions[node].column, levels)

    rules: dict[tuple[int, frozenset[Condition]], Rule] = {}
    results = runner.map(generalise, [(paths, sample, batch) for batch in batches])
    for batch, (found, covers) in zip(batches, results, strict=True):
        for index in found.n_conditions.nonzero()[0].tolist():
            label, kept = int(paths.label[batch[index]]), found.conditions[index, : found.n_conditions[index]].tolist()
            premise = tuple(narrowed(node, covers[index]) if may_shrink[node] else conditions[node] for node in kept)
            if (key := (label, frozenset(premise))) not in rules:
                length = sum(map(coding.bits, premise)) - math.log2(math.factorial(len(premise) - 1))
                covered, right = found.weights[index].tolist()
                rules[key] = Rule(label, premise, length, covered, right, covers[index])
    return list(rules.values())


def _children_first(tree: Tree) -> np.ndarray:
    """The nodes under the root that hold a row's weight, depth first."""
    order, pending = [], [0]
    first_child, n_children = tree.first_child.tolist(), tree.n_children.tolist()
    while pending:
        order.append(node := pending.pop())
        pending += range(first_child[node], first_child[node] + n_children[node])
    nodes = np.array(order[:0:-1], np.int64)
    return nodes[tree.weight[nodes] >= 1 - 1e-6]


def _sample(matrix: np.ndarray, columns: np.ndarray, cases: Cases, class_weight: np.ndarray, n_levels: int) -> Sample:
    n_cases = len(cases.row)
    padding = (0, -n_cases % WORD)
    values = np.full((len(columns), n_cases + padding[1]), np.nan)
    for cells, column in zip(values, columns, strict=True):
        cells[:n_cases] = matrix[:, column].take(cases.row)
    labels = np.pad(cases.target.astype(np.int32), padding)
    return Sample(values, labels, np.pad(cases.weight, padding), class_weight, int(n_levels))


def _losses(costs: np.ndarray | None, class_weight: np.ndarray) -> np.ndarray:
    """Scaled so that the average error costs 1. A last column, for no answer, holds each class's average."""
    costs = 1 - np.eye(len(class_weight)) if costs is None else costs
    per_class = costs.sum(axis=1) / (len(costs) - 1)
    return np.column_stack([costs, per_class]) / np.average(per_class, weights=class_weight)


def _table(rules: list[Rule]) -> Candidates:
    return Candidates(
        np.array([rule.label for rule in rules]),
        np.array([rule.vote for rule in rules]),
        np.array([rule.bits for rule in rules]),
        np.array([rule.right for rule in rules]),
        offsets(np.array([len(rule.cases) for rule in rules])),
        np.concatenate([rule.cases for rule in rules]),
    )
