"""Each step of C5.0 against its naive version."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtbench import C50Classifier
from dtbench.engine.chooser import Chooser
from dtbench.engine.proposals import NO_COLUMN
from dtbench.learners.c50.global_pruning import prune_within_budget
from dtbench.learners.c50.rules import from_tree, selection
from dtbench.learners.c50.rules.conditions import Coding, branch_conditions
from dtbench.learners.c50.subsets import MAX_GROUPS
from dtbench.learners.stirling import division_bits, stirling_table
from tests.naive import c50 as naive
from tests.samples import awkward

each_table = pytest.mark.parametrize(
    ("n_classes", "missing", "weighted"), [(2, 0, False), (4, 0, True), (2, 0.1, True), (3, 0.1, False)]
)


def prepared(X, y, weights=None):
    learner = C50Classifier(global_pruning=False)
    training = learner.prepare(X, y, weights)
    return learner.tree_maker(training), training.cases


def root_subsets(codes, y):
    """The groups of levels that the only column proposes, and their gain."""
    maker, cases = prepared(pd.DataFrame({"x": pd.Categorical.from_codes(codes, range(codes.max() + 1))}), y)
    seen = []

    class Note(Chooser):
        def choose(self, proposals, *_):
            seen.append(proposals)
            return [NO_COLUMN]

    maker.grower.grow(replace(maker.recipe(), chooser=Note()), cases)
    best = seen[0].best[0, 0]
    branches = seen[0].branch[best["first_level"] :][: best["n_levels"]]
    return [np.flatnonzero(branches == branch).tolist() for branch in range(best["n_branches"])], best["gain"]


@pytest.mark.parametrize("seed", range(40))
def test_value_subsets(seed):
    rng = np.random.default_rng(seed)
    n_levels, n_classes = rng.integers(3, 13), rng.integers(2, 5)
    codes = np.r_[np.arange(n_levels), [0] * 3, rng.integers(-(seed % 2), n_levels, rng.choice([4, 30, 300]))]
    y = np.where(rng.random(len(codes)) < 0.6, codes % n_classes, rng.integers(n_classes, size=len(codes)))
    groups, gain = naive.value_subsets(pd.crosstab(codes[codes >= 0], y[codes >= 0]).to_numpy(), (codes < 0).sum(), 2)
    assert root_subsets(codes, y) == (groups, pytest.approx(gain, abs=1e-9))


def test_more_unlike_levels_than_can_be_paired():
    rng = np.random.default_rng(0)
    codes = np.arange(2 * MAX_GROUPS).repeat(30)
    y = 6 * (codes % 2) + rng.integers(6, size=len(codes))
    groups, gain = root_subsets(codes, y)
    assert groups == [list(range(parity, 2 * MAX_GROUPS, 2)) for parity in (0, 1)]
    assert gain == pytest.approx(len(y) - 2 * MAX_GROUPS, rel=1e-4)


@pytest.mark.parametrize("n", [7, 256, 257, 600])
def test_the_bits_that_name_a_division(n):
    for k in (2, 3, n // 2, n - 2, n - 1, n):
        exact = math.log2(naive.stirling(n, k))
        assert division_bits(n, k, stirling_table()) == pytest.approx(exact, abs=1e-9 if n <= 256 else 0.125)


@each_table
def test_local_pruning_with_regrowing(n_classes, missing, weighted):
    n_regrown = 0
    for seed in range(3):
        maker, cases = prepared(*awkward(seed, 700, n_classes, missing, weighted))
        grown, slow = maker.grow(cases), naive.LocalPruning(maker)
        assert naive.nested(maker.prune(grown, cases)) == slow.prune(naive.nested(grown), cases)
        n_regrown += slow.n_regrown
    assert n_regrown


@each_table
@pytest.mark.parametrize("budget", [0.5, 6, 40])
def test_global_pruning(n_classes, missing, weighted, budget):
    maker, cases = prepared(*awkward(0, 700, n_classes, missing, weighted))
    tree = maker.grow(cases)
    pruned = prune_within_budget(tree, budget, tree.weight == 0)
    assert naive.nested(pruned) == naive.nested(naive.prune_within_budget(tree, budget))
    assert budget < 6 or pruned.n_nodes < tree.n_nodes


@each_table
def test_rules_are_generalised_paths(n_classes, missing, weighted, monkeypatch):
    monkeypatch.setattr(from_tree, "_CELLS_PER_TASK", 5000)
    maker, cases = prepared(*awkward(1, 500, n_classes, missing, weighted))
    tree, matrix, standards = maker.make(cases), maker.grower.table.matrix, maker.standards
    columns = np.arange(matrix.shape[1])
    coding = Coding(columns, matrix.T.astype(float), cases, standards.n_levels, standards.usable)
    paths, expected = [()], set()
    for node, (parent, condition) in list(enumerate(zip(tree.parents(), branch_conditions(tree), strict=True)))[1:]:
        paths.append((*paths[parent], condition))
        label = tree.stats[node].argmax()
        if tree.weight[node] >= 1:
            covered = naive.generalise(paths[node], coding.bits, matrix, cases.target == label, cases.weight)
            expected |= set() if covered is None else {(label, *covered.nonzero()[0])}
    rules = from_tree.propose_rules(tree, maker, cases)
    assert {(rule.label, *rule.cases) for rule in rules} == expected != set()
    for rule in rules:
        covered = np.all([naive.meets(condition, matrix) for condition in rule.conditions], axis=0)
        assert covered.nonzero()[0].tolist() == rule.cases.tolist()
        assert (rule.covered, rule.right) == (
            cases.weight @ covered,
            cases.weight @ (covered & (cases.target == rule.label)),
        )


@each_table
def test_rule_selection(n_classes, missing, weighted, monkeypatch):
    monkeypatch.setattr(selection, "_batches", lambda efforts: (slice(at, at + 1) for at in range(len(efforts))))
    maker, cases = prepared(*awkward(2, 400, n_classes, missing, weighted))
    rules, labels = from_tree.propose_rules(maker.make(cases), maker, cases), cases.target.astype(np.int32)
    losses = 1 - np.eye(n_classes, n_classes + 1)
    chosen, _ = selection.select_rules(from_tree._as_arrays(rules), labels, cases.weight, losses, 2.0, 0.15)
    assert chosen.nonzero()[0].tolist() == naive.select_rules(rules, labels, cases.weight, n_classes, 2, 0.15)
    assert 0 < chosen.sum() < len(rules)
