"""Recipes combine freely, or are refused when they are made."""

import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from dtbench import CARTClassifier, CARTRegressor
from dtbench.engine.chooser import Chooser, LargestGain
from dtbench.engine.criteria.base import Criterion
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.criteria.gini import Gini
from dtbench.engine.criteria.squared_error import SquaredError
from dtbench.engine.frontier import mix_bits
from dtbench.engine.plan import Search
from dtbench.engine.proposals import NO_COLUMN
from dtbench.engine.recipe import ColumnSample, Missing, Recipe
from dtbench.engine.search.groupings import OnePerLevel, TwoSubsets
from dtbench.engine.search.sampled import draw_columns
from dtbench.engine.specs import BranchMinima, Limits, Needs
from dtbench.learners.chaid.chooser import MostSignificant
from dtbench.learners.sliq.class_list import ClassListSearch
from tests.naive import trees as naive
from tests.plans import TUNINGS
from tests.samples import awkward


class EveryOther(Chooser):
    """The best of the odd columns, which is often not the node's best."""

    def choose(self, proposals, frontier, spec):
        gain = np.where(proposals.best["column"] % 2, proposals.best["gain"].round(6), -1)
        return np.where(gain.max(axis=1) > 0, gain.argmax(axis=1), NO_COLUMN)


class GainOnly(Criterion):
    def gain(self, left, known, prepared, logs):
        return 0.0


def prepared(X, y, tuning="lists", n_jobs=1):
    kind = CARTRegressor if y.dtype.kind == "f" else CARTClassifier
    return kind(n_jobs=n_jobs).prepare(X, y, tuning=TUNINGS[tuning])


@pytest.mark.parametrize("criterion", [Gini(), Entropy(), SquaredError()], ids=repr)
def test_every_combination_grows_one_tree_by_every_plan(criterion):
    X, y, _ = awkward(1, 600, 3 * criterion.for_classes, missing=0.05)
    trainings = [prepared(X, y, tuning, 2) for tuning in TUNINGS]
    n_grown = 0
    for chooser, grouping, missing, sample in itertools.product(
        [LargestGain(), EveryOther()], [TwoSubsets(), OnePerLevel()], Missing, [None, ColumnSample(3, seed=7)]
    ):
        if missing is Missing.MAJORITY and not grouping.is_binary:
            continue
        recipe = Recipe(criterion, chooser, grouping, missing, BranchMinima(weight=4), Limits(5), column_sample=sample)
        trees = [training.grow(recipe) for training in trainings]
        assert len({trainings[0].model(tree).fingerprint() for tree in trees}) == 1, recipe
        assert not np.isnan(trees[0].tests.key).any()
        n_grown += trees[0].n_leaves > 2
    assert n_grown >= 18


def test_a_branch_for_each_level_is_scored_by_the_criterion():
    X, y, _ = awkward(2, 400, 3)
    tree = prepared(X[["colour"]], y).grow(Recipe(Gini(), grouping=OnePerLevel()))
    impurity = tree.weight * (1 - (tree.value**2).sum(axis=1))
    assert tree.tests.gain.tolist() == pytest.approx([impurity[0] - impurity[1:].sum()])


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"grouping": OnePerLevel(), "missing": Missing.MAJORITY}, "two branches"),
        ({"grouping": OnePerLevel(), "minima": BranchMinima(rows=3)}, "not one of rows"),
        ({"grouping": OnePerLevel(), "criterion": GainOnly()}, "cannot score"),
        ({"chooser": MostSignificant(0.05)}, "does not supply"),
        ({"n_surrogates": 1}, "surrogates need"),
        ({"least_shared_weight": 0.1}, "needs Missing.SHARE"),
        ({"column_sample": ColumnSample(0)}, "at least one column"),
        ({"column_sample": ColumnSample(2), "n_surrogates": 1, "missing": Missing.MAJORITY}, "no column_sample"),
        ({"numeric_search": ClassListSearch, "missing": Missing.SHARE}, "shared rows"),
        ({"numeric_search": ClassListSearch, "chooser": EveryOther()}, "BEST_COLUMN"),
    ],
)
def test_parts_that_do_not_fit_are_refused(parts, cause):
    with pytest.raises(ValueError, match=cause):
        Recipe(**{"criterion": Gini()} | parts)


def test_other_mistakes_are_refused():
    with pytest.raises(TypeError, match="instance of Criterion"):
        Recipe(2)
    with pytest.raises(TypeError, match="extends Criterion alone"):
        type("Other", (Gini,), {})
    X, y, _ = awkward(0, 3000, 2)
    with pytest.raises(ValueError, match="no criterion for classes"):
        prepared(X, y).grow(Recipe(SquaredError()))

    class Untruthful(Chooser):
        needs = Needs.BEST_COLUMN

        def choose(self, proposals, frontier, spec):
            return np.full(frontier.n_nodes, 2)

    with pytest.raises(ValueError, match="`needs`"):
        prepared(X, y, "bounds").grow(Recipe(Gini(), Untruthful()))
    assert type("Heir", (Untruthful,), {"choose": lambda *_: None}).needs is Needs.EVERY_COLUMN


def test_each_node_takes_the_best_split_of_its_own_draw():
    X, y, _ = awkward(3, 150, 3)
    training = prepared(X, y)
    tree = training.grow(Recipe(Gini(), column_sample=ColumnSample(3, seed=5)))
    assert set(training.grower.n_searched) == {Search.SAMPLED}
    matrix, is_categorical = training.table.matrix, training.schema.n_levels >= 0
    reached = [(0, 0, np.arange(len(y)))]
    for node, path, rows in reached:
        if not tree.n_children[node]:
            continue
        [drawn] = draw_columns(np.array([path], np.uint64), X.shape[1], 3, seed=5)
        gains = naive.best_binary_gains(
            matrix[rows][:, drawn], y[rows], np.ones(len(rows)), is_categorical[drawn], "gini", 1
        )
        test = tree.first_test[node]
        assert tree.tests.column[test] in drawn
        assert tree.tests.gain[test] == pytest.approx(max(gain for gain, _ in gains), abs=1e-9)
        own = slice(tree.tests.start[test], tree.tests.start[test + 1])
        branches = tree.tests.branch[own][tree.tests.key[own].searchsorted(matrix[rows, tree.tests.column[test]])]
        with np.errstate(over="ignore"):
            reached += [
                (child, mix_bits.py_func(path, branch), rows[branches == branch])
                for branch, child in enumerate(tree.children(node))
            ]
    assert tree.n_leaves > 20


def test_draws_are_even_and_depend_on_the_seed():
    paths = np.arange(6000, dtype=np.uint64)
    drawn = draw_columns(paths, 5, 2, seed=1)
    assert (drawn[:, 0] < drawn[:, 1]).all()
    _, counts = np.unique(drawn, axis=0, return_counts=True)
    assert len(counts) == 10
    assert chisquare(counts).pvalue > 0.001
    assert (drawn != draw_columns(paths, 5, 2, seed=2)).any()


def test_a_draw_of_every_column_is_no_restriction():
    X, y, _ = awkward(4, 500, 2, missing=0.1)
    training = prepared(X, y)
    trees = (training.grow(Recipe(Gini(), column_sample=sample)) for sample in (None, ColumnSample(99)))
    assert len({training.model(tree).fingerprint() for tree in trees}) == 1


def test_a_chooser_sees_only_the_draw():
    widths = set()

    class Watching(EveryOther):
        def choose(self, proposals, frontier, spec):
            widths.add(proposals.best.shape[1])
            return super().choose(proposals, frontier, spec)

    X = np.random.default_rng(0).normal(size=(200, 3000))
    prepared(X, X[:, 0] > 0).grow(Recipe(Gini(), Watching(), column_sample=ColumnSample(6)))
    assert widths == {6}
