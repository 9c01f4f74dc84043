"""SLIQ, SPRINT and Assistant."""

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench import AssistantClassifier, CARTClassifier, SLIQClassifier, SPRINTClassifier
from dtbench.data.table import encode
from dtbench.engine.search import searches
from dtbench.learners.sliq import class_list
from tests.naive import family as naive
from tests.samples import awkward


@pytest.mark.parametrize(
    ("learner", "criterion"), [(SLIQClassifier, "gini"), (SPRINTClassifier, "gini"), (AssistantClassifier, "entropy")]
)
@pytest.mark.parametrize(("n_classes", "missing"), [(2, 0), (4, 0.1)])
def test_same_tree_as_the_naive_version(learner, criterion, n_classes, missing):
    X, y, w = awkward(0, 150, n_classes, missing, weighted=True)
    table = encode(X)
    (tree,) = learner(prune=None, min_samples_leaf=6, max_depth=5).fit(X, y, w).model_.members
    expected = naive.binary_tree(table.matrix, y, w, table.schema.n_levels >= 0, criterion, 6, 5)
    assert tree.n_leaves > 8
    assert naive.outline_of_tree(tree) == naive.outline(expected)


@pytest.mark.parametrize("prune", [None, "mdl", "reduced-error"])
@pytest.mark.parametrize("data", [(2, 0, False), (7, 0.1, False), (3, 0.1, True), "iris", "glass", "labor"], ids=str)
def test_sliq_and_sprint_give_one_tree(data, prune):
    data = dtbench.load(data) if isinstance(data, str) else awkward(1, 3000, *data)
    sliq, sprint = (learner(prune=prune).fit(*data) for learner in (SLIQClassifier, SPRINTClassifier))
    assert sliq.fingerprint() == sprint.fingerprint()
    if prune is None:
        assert sliq.fingerprint() == CARTClassifier(max_surrogates=0).fit(*data).fingerprint()


@pytest.mark.parametrize(("learner", "divides"), [(SLIQClassifier, False), (SPRINTClassifier, True)])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_column_is_sorted_once_and_only_sprint_divides_its_lists(monkeypatch, learner, divides, n_jobs):
    sort, divide, sorted_columns, divisions = searches.sort_lists, searches.divide_lists, [], []
    for module in (searches, class_list):
        monkeypatch.setattr(module, "sort_lists", lambda *given: sorted_columns.extend(given[1]) or sort(*given))
    monkeypatch.setattr(searches, "divide_lists", lambda *given: divisions.append(None) or divide(*given))
    X = np.random.default_rng(0).normal(size=(60_000, 8))
    learner(max_depth=5, n_jobs=n_jobs).fit(X, X.sum(axis=1) > 0)
    assert sorted(sorted_columns) == list(range(8))
    assert bool(divisions) == divides


@pytest.mark.parametrize("learner", [SLIQClassifier, SPRINTClassifier])
def test_a_small_insurance_table(learner):
    """Age up to 27.5 parts three high risks from the rest. Of the older three, the sports car alone is a high risk."""
    X = pd.DataFrame(
        {"age": [23, 17, 43, 68, 32, 20], "car": ["family", "sports", "sports", "family", "truck", "family"]}
    )
    risk = ["high", "high", "high", "low", "low", "high"]
    model = learner(prune=None).fit(X, risk)
    (tree,) = model.model_.members
    assert (tree.tests.column.tolist(), tree.tests.key[0], tree.tests.branch[2:].tolist()) == ([0, 1], 27.5, [0, 1, 0])
    assert tree.tests.gain == pytest.approx([4 / 3, 4 / 3])
    assert learner().fit(X, risk).get_n_leaves() == 1  # a node and two errors cost 3; three nodes and a cut cost more


@pytest.mark.parametrize(("n_odd", "n_leaves"), [(2, 1), (4, 2)])
def test_a_split_must_pay_for_two_nodes_and_a_threshold(n_odd, n_leaves):
    x = np.arange(20)
    assert SLIQClassifier().fit(x[:, None], x < n_odd).get_n_leaves() == n_leaves


def test_assistant_divides_levels_in_two_and_shares_out_missing_values():
    X = pd.DataFrame({"x": [*"aaaaaabbbbcccccc", None, None]})
    model = AssistantClassifier().fit(X, [*"yyyyyynnnnyyyyyy", "y", "n"])
    assert sorted(model.model_.members[0].stats[1:].tolist()) == [[0.75, 12.75], [4.25, 0.25]]
    assert model.predict_proba(X[-1:])[0] == pytest.approx([5 / 18, 13 / 18])


def test_assistant_prunes_to_the_least_expected_error():
    """As a leaf, 10 of one class and 1 of another err at 2/13. Split (9, 0) and (1, 1), they err at 20/121."""
    X, y = [[0]] * 9 + [[1]] * 2, [0] * 10 + [1]
    assert [AssistantClassifier(prune=prune).fit(X, y).get_n_leaves() for prune in (None, "minimum-error")] == [2, 1]
