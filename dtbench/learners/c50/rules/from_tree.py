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
_WORST_ERROR_RATE = 0.5  # past this, an error between two classes would take fewer bits than a right answer
_SUBSTITUTE_ERROR_RATE = 0.45  # C5.0 then takes this instead
_ONE_ROW = 1 - 1e-6  # a weight of 1, less rounding


class CandidateRule(NamedTuple):
    """A rule that a node has proposed, before the rule set is chosen."""

    label: int
    conditions: tuple[Condition, ...]
    bits: float  # that it takes to state
    covered: float  # the weight that meets its conditions
    right: float  # the part of that weight in its class
    cases: np.ndarray  # uint32: those that it covers

    @property
    def vote(self) -> int:
        """Laplace's estimate of its accuracy, out of FULL_VOTE."""
        return max(round(FULL_VOTE * (self.right + 1) / (self.covered + 2)), 1)


def rules_from_tree(tree: Tree, maker: TreeMaker, cases: Cases) -> RuleSet:
    """The rule set of a pruned tree, given the maker and the cases that it was made with."""
    labels = cases.target.astype(np.int32)
    n_classes = maker.n_classes
    rules = propose_rules(tree, maker, cases)
    is_covered = np.zeros(len(labels), np.bool_)
    if rules:
        error_rate = (leaf_errors(tree)[0] + n_classes - 1) / (tree.weight[0] + n_classes)
        if error_rate > _WORST_ERROR_RATE:
            error_rate = _SUBSTITUTE_ERROR_RATE
        losses = _losses(maker.costs, tree.stats[0])
        chosen, is_covered = select_rules(_as_arrays(rules), labels, cases.weight, losses, maker.min_cases, error_rate)
        rules = sorted((rules[index] for index in chosen.nonzero()[0]), key=lambda rule: (rule.label, -rule.vote))
    uncovered = np.bincount(labels, cases.weight * ~is_covered, n_classes)
    default = (uncovered + 1) / (uncovered.sum() + 2) + tree.stats[0] / tree.weight[0]
    lengths = np.array([len(rule.conditions) for rule in rules], np.int64)
    right = np.array([rule.right for rule in rules])
    gains = (right / lengths).repeat(lengths)  # for importances: a rule's conditions share its right weight
    return RuleSet(
        start=offsets(lengths),
        conditions=as_tests([each for rule in rules for each in rule.conditions], gains),
        label=np.array([rule.label for rule in rules], np.int32),
        vote=np.array([rule.vote / FULL_VOTE for rule in rules]),
        covered=np.array([rule.covered for rule in rules]),
        correct=right,
        default=default / default.sum(),
    )


def propose_rules(tree: Tree, maker: TreeMaker, cases: Cases) -> list[CandidateRule]:
    """The distinct rules that are worth their bits. A set of levels shrinks to those that its rule covers."""
    nodes = _children_first(tree)
    runner = maker.grower.runner
    standards = maker.standards
    if not len(nodes):
        return []
    refuse_past_limit(len(nodes), len(cases.row))
    columns = np.unique(tree.tests.column)
    conditions = branch_conditions(tree)
    sample = _sample(maker.matrix, columns, cases, tree.stats[0], max(standards.n_levels[columns].max(), 0))
    coding = Coding(columns, sample.values, cases, standards.n_levels, standards.usable)
    bits = [0.0, *map(coding.bits, conditions[1:])]
    tests = as_tests(conditions, np.empty(0))
    tests = tests._replace(column=columns.searchsorted(tests.column))
    paths = Paths(
        parent=tree.parents(),
        depth=tree.depths(),
        label=map_rows(maker.decide, tree.stats),
        bits=np.array(bits),
        conditions=tests,
    )
    n_tasks = max(len(nodes) * len(cases.row) // _CELLS_PER_TASK + 1, (runner.threads - 1) * _TASKS_PER_THREAD)
    batches = np.array_split(nodes, min(n_tasks, len(nodes)))
    may_shrink = (tests.on_levels & (np.diff(tests.start) > 1)).tolist()

    def narrowed(node: int, covered: np.ndarray) -> Condition:
        """A node's condition, with only the levels that these cases have."""
        levels = np.bincount(sample.values[tests.column[node]].take(covered).astype(np.int64)).nonzero()[0]
        return among(conditions[node].column, levels)

    rules: dict[tuple[int, frozenset[Condition]], CandidateRule] = {}
    results = runner.map(generalise, [(paths, sample, batch) for batch in batches])
    for batch, (found, covers) in zip(batches, results, strict=True):
        for index in found.n_conditions.nonzero()[0].tolist():
            label = int(paths.label[batch[index]])
            kept = found.conditions[index, : found.n_conditions[index]].tolist()
            premise = tuple(narrowed(node, covers[index]) if may_shrink[node] else conditions[node] for node in kept)
            key = (label, frozenset(premise))
            if key not in rules:
                length = sum(map(coding.bits, premise)) - math.log2(math.factorial(len(premise) - 1))
                covered, right = found.weights[index].tolist()
                rules[key] = CandidateRule(
                    label=label, conditions=premise, bits=length, covered=covered, right=right, cases=covers[index]
                )
    return list(rules.values())


def _children_first(tree: Tree) -> np.ndarray:
    """The nodes under the root that hold a row's weight, depth first."""
    order = []
    pending = [0]
    first_child = tree.first_child.tolist()
    n_children = tree.n_children.tolist()
    while pending:
        node = pending.pop()
        order.append(node)
        pending += range(first_child[node], first_child[node] + n_children[node])
    nodes = np.array(order[:0:-1], np.int64)  # reversed, and without the root
    return nodes[tree.weight[nodes] >= _ONE_ROW]


def _sample(matrix: np.ndarray, columns: np.ndarray, cases: Cases, class_weight: np.ndarray, n_levels: int) -> Sample:
    """The cases' cells in these columns, padded to whole words of a bit set."""
    n_cases = len(cases.row)
    n_padding = -n_cases % WORD
    values = np.full((len(columns), n_cases + n_padding), np.nan)
    for cells, column in zip(values, columns, strict=True):
        cells[:n_cases] = matrix[:, column].take(cases.row)
    return Sample(
        values=values,
        label=np.pad(cases.target.astype(np.int32), (0, n_padding)),
        weight=np.pad(cases.weight, (0, n_padding)),
        class_weight=class_weight,
        n_levels=int(n_levels),
    )


def _losses(costs: np.ndarray | None, class_weight: np.ndarray) -> np.ndarray:
    """The costs, scaled so that the average error costs 1. A last column, for no answer, has each class's average."""
    costs = 1 - np.eye(len(class_weight)) if costs is None else costs
    per_class = costs.sum(axis=1) / (len(costs) - 1)
    return np.column_stack([costs, per_class]) / np.average(per_class, weights=class_weight)


def _as_arrays(rules: list[CandidateRule]) -> Candidates:
    """The rules as the kernels of selection take them."""
    return Candidates(
        label=np.array([rule.label for rule in rules]),
        vote=np.array([rule.vote for rule in rules]),
        bits=np.array([rule.bits for rule in rules]),
        right=np.array([rule.right for rule in rules]),
        start=offsets(np.array([len(rule.cases) for rule in rules])),
        case=np.concatenate([rule.cases for rule in rules]),
    )
