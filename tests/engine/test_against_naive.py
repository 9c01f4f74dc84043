"""Every search, held against trying every split."""

import numpy as np
import pytest

from dtbench import C45Classifier, CARTClassifier, CARTRegressor
from dtbench.data.table import encode
from dtbench.engine.plan import Search
from dtbench.engine.search import bins
from dtbench.prune import case_stack
from tests.naive import trees as naive
from tests.plans import fit_tuned
from tests.samples import awkward

TASKS = [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 4), ("squared_error", 0)]


def cart(criterion, **options):
    return (CARTRegressor if criterion == "squared_error" else CARTClassifier)(criterion=criterion, **options)


def tree_by(search, learner, *data):
    fitted, n_searched = fit_tuned(learner, search, *data)
    assert set(n_searched) == {Search[search.upper()]}
    return fitted.model_.members[0]


def branches_by(tree, test, matrix):
    tests, x = tree.tests, matrix[:, tree.tests.column[test]]
    outcomes = slice(tests.start[test], tests.start[test + 1])
    keys, branches = tests.key[outcomes], tests.branch[outcomes]
    answered = np.isin(x, keys) if tests.on_levels[test] else ~np.isnan(x)
    return np.where(answered, branches[np.minimum(keys.searchsorted(x), len(keys) - 1)], -1)


def nodes_with_rows(tree, matrix, w):
    """Each node with the training rows that reach it."""
    reached = [(0, np.arange(len(matrix)))]
    for node, rows in reached:
        yield node, rows
        if tree.n_children[node]:
            first = tree.first_test[node]
            branch = branches_by(tree, first, matrix[rows])
            lead = w[rows][branch == 1].sum() - w[rows][branch == 0].sum()
            for test in range(first + 1, first + tree.n_tests[node]):
                branch = np.where(branch < 0, branches_by(tree, test, matrix[rows]), branch)
            branch = np.where((branch < 0) & (lead != 0), lead > 0, branch)
            reached += [(child, rows[branch == index]) for index, child in enumerate(tree.children(node))]


@pytest.mark.parametrize("search", ["lists", "tables", "bounds"])
@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize(
    ("missing", "weighted", "min_rows"), [(0, False, 1), (0.15, True, 1), (0.1, True, 4), (0, False, 5)]
)
def test_cart_takes_the_first_best_split(monkeypatch, search, criterion, n_classes, missing, weighted, min_rows):
    monkeypatch.setattr(bins, "_QUANTILES", np.arange(1, 8) / 8)  # wide bins, so that cuts fall inside them
    X, y, w = awkward(n_classes + min_rows, 110, n_classes, missing, weighted)
    X = X.drop(columns="colour") if min_rows > 1 and n_classes <= 2 else X  # ordering levels is exact only unhindered
    tree = tree_by(search, cart(criterion, min_samples_leaf=min_rows, max_surrogates=0), X, y, w)
    table = encode(X)
    categorical = table.schema.n_levels >= 0
    for node, rows in nodes_with_rows(tree, table.matrix, w):
        assert tree.weight[node] == pytest.approx(w[rows].sum())
        best = naive.best_binary_gains(table.matrix[rows], y[rows], w[rows], categorical, criterion, min_rows)
        top = max(gain for gain, _ in best)
        if not tree.n_children[node]:
            assert len(set(y[rows])) == 1 or top < 1e-9
            continue
        test = tree.first_test[node]
        assert tree.tests.gain[test] == pytest.approx(top, abs=1e-9)
        column = tree.tests.column[test]
        if top > 1e-9:
            assert column == next(index for index, (gain, _) in enumerate(best) if gain >= top - 1e-9)
        if not categorical[column]:
            x, (low, high) = table.matrix[rows, column], best[column][1]
            assert tree.tests.key[tree.tests.start[test]] == x[low].max() / 2 + x[high].min() / 2


@pytest.mark.parametrize("search", ["lists", "tables"])
@pytest.mark.parametrize("seed", range(3))
def test_numeric_surrogates_agree_as_much_as_any_could(search, seed):
    X, y, w = awkward(seed, 150, 3, missing=0.15, weighted=seed > 0)
    tree = tree_by(search, CARTClassifier(max_depth=4, max_surrogates=8), X, y, w)
    table = encode(X)
    for node, rows in nodes_with_rows(tree, table.matrix, w):
        assert tree.weight[node] == pytest.approx(w[rows].sum())
        if not tree.n_children[node]:
            continue
        matrix, first = table.matrix[rows], tree.first_test[node]
        primary = branches_by(tree, first, matrix)
        found = {
            tree.tests.column[test]: w[rows][(branches_by(tree, test, matrix) == primary) & (primary >= 0)].sum()
            for test in range(first + 1, first + tree.n_tests[node])
        }
        assert np.all(np.diff(list(found.values())) <= 1e-9)
        majority = max(w[rows][primary == branch].sum() for branch in (0, 1))
        for column in set(range(matrix.shape[1])) - {tree.tests.column[first]}:
            categorical = table.schema.n_levels[column] >= 0
            best = naive.best_agreement(matrix[:, column], categorical, w[rows], primary)
            if column in found:
                assert found[column] == pytest.approx(best)
            elif not categorical:
                assert best <= majority + 1e-9


@pytest.mark.parametrize("search", ["lists", "tables"])
@pytest.mark.parametrize("pruned", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_c45(monkeypatch, search, pruned, seed):
    monkeypatch.setattr(case_stack, "_FIRST_ROOM", 1)
    n_classes = 2 + seed % 3
    X, y, w = awkward(seed, 160, n_classes, missing=0.15 * (seed % 2), weighted=seed > 3)
    tree = tree_by(search, C45Classifier(prune="pessimistic" if pruned else None), X, y, w)
    table = encode(X)
    expected = naive.c45(table.matrix, y, w, table.schema.n_levels, n_classes)
    nodes = naive.breadth_first(naive.prune_c45(expected, y, w) if pruned else expected)
    assert tree.tests.column.tolist() == [node["column"] for node in nodes if node["children"]]
    np.testing.assert_allclose(tree.stats, [node["counts"] for node in nodes], atol=1e-9)
