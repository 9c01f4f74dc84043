"""The original programs' constants that no bundled set comes near. Each is tried from just below and just above."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq
from scipy.stats import chi2

from dtbench import C45Classifier, C50Classifier, CARTClassifier, CARTRegressor, CHAIDClassifier
from dtbench.learners.c50.boosting import boost
from dtbench.learners.c50.chooser import floor_shares
from dtbench.learners.c50.trees import TreeMaker, size_of
from dtbench.learners.cart.cp import rpart_complexities
from dtbench.prune.confidence import quinlan_confidence
from dtbench.prune.pessimistic import leaf_estimates
from dtbench.prune.raising_pass import NO_CHILD, child_to_raise
from tests.learners.test_c50_steps import root_subsets
from tests.naive import c50 as naive


def table(**columns):
    """Rows, classes and weights, from each column's (levels, classes) weights. Columns are independent in a class."""
    counts = [np.array(each, float) for each in columns.values()]
    totals = counts[0].sum(axis=0)
    cells = np.array(list(product(*(range(len(each)) for each in counts), range(len(totals)))))
    y = cells[:, -1]
    weights = totals[y] * np.prod([each[cells[:, at], y] / totals[y] for at, each in enumerate(counts)], axis=0)
    X = pd.DataFrame(cells[:, :-1], columns=list(columns)).astype("category")
    return X[weights > 0], y[weights > 0], weights[weights > 0]


def with_gain(gain, n_levels):
    """A column for 1,000 rows of two equal classes, whose equally heavy levels gain this many bits a row."""
    share = brentq(lambda share: 1 - naive.information([share, 1 - share]) - gain, 0.5, 1)
    return np.tile([[share, 1 - share], [1 - share, share]], (n_levels // 2, 1)) * 1000 / n_levels


def with_declared_levels(n_levels):
    """100 rows. `many` has the greater gain, and `two` the greater gain ratio."""
    return table(many=[[10, 0]] * 5 + [[0, 10]] * 5 + [[0, 0]] * (n_levels - 10), two=[[45, 5], [5, 45]])


def root_column_of_c45(X, y, weights):
    (tree,) = C45Classifier(prune=None, max_depth=1).fit(X, y, weights).model_.members
    return X.columns[tree.tests.column[0]]


def prepared(X, y, weights):
    """C5.0's tree maker, with a branch for each level, and its cases."""
    learner = C50Classifier(subset=False)
    training = learner.prepare(X, y, weights)
    return learner.tree_maker(training), training.cases


def grown_by_c50(X, y, weights):
    maker, cases = prepared(X, y, weights)
    return maker.grow(cases)


@pytest.mark.parametrize(("shortfall", "winner"), [(0.0009, "two"), (0.0011, "four")])
def test_c45_lets_a_gain_miss_the_average_by_a_thousandth(shortfall, winner):
    assert root_column_of_c45(*table(four=with_gain(0.3, 4), two=with_gain(0.3 - 2 * shortfall, 2))) == winner


@pytest.mark.parametrize(("n_levels", "winner"), [(29, "many"), (31, "two")])
def test_c45_leaves_a_column_with_three_levels_in_ten_rows_out_of_the_average(n_levels, winner):
    assert root_column_of_c45(*with_declared_levels(n_levels)) == winner


@pytest.mark.parametrize(("minority", "cut_off"), [(24, 25), (26, 26)])
def test_c45_asks_25_rows_of_each_side_of_a_large_node(minority, cut_off):
    x = np.arange(1000.0)
    (tree,) = C45Classifier(prune=None).fit(x[:, None], x < minority).model_.members
    assert tree.weight[tree.first_child[0]] == cut_off


@pytest.mark.parametrize(("n_levels", "winner"), [(28, "many"), (30, "two")])
def test_c50_bars_a_column_with_three_branches_in_ten_rows(n_levels, winner):
    X, y, weights = with_declared_levels(n_levels)
    assert X.columns[grown_by_c50(X, y, weights).tests.column[0]] == winner


@pytest.mark.parametrize(("rows", "shares"), [(1000, (1, 0)), (1500, (0.5, 0.45)), (2000, (0, 0.9)), (9000, (0, 0.9))])
def test_c50_moves_from_the_average_gain_to_the_cost_of_naming_a_test(rows, shares):
    assert floor_shares(rows, 2) == pytest.approx(shares)


@pytest.mark.parametrize(("minority", "size"), [(9, 1), (11, 2)])
def test_c50_does_not_split_off_a_thousandth_of_the_weight(minority, size):
    assert size_of(grown_by_c50(*table(x=[[10_000 - minority, 0], [0, minority]]))) == size


@pytest.mark.parametrize(("weight", "size"), [(0.045, 2), (0.055, 3)])
def test_c50_counts_a_leaf_under_a_twentieth_of_a_row_as_empty(weight, size):
    assert size_of(grown_by_c50(*table(x=[[50, 0], [0, 50], [weight, 0]]))) == size


@pytest.mark.parametrize(
    "counts",
    [
        pytest.param([[5000, 5000], [5009, 4991], [1000, 9000]], id="alike"),
        pytest.param([[5000, 5000], [5011, 4989], [1000, 9000]], id="just unlike"),
        pytest.param([[3000, 7000], [5000, 5000], [6996, 3004]], id="the later pair is barely better"),
        pytest.param([[3000, 7000], [5000, 5000], [6994, 3006]], id="the later pair is better"),
    ],
)
def test_c50_merges_levels_within_its_margins(counts):
    codes, y = np.divmod(np.arange(6).repeat(np.ravel(counts)), 2)
    groups, gain = naive.value_subsets(np.array(counts), missing=0, least=2)
    assert root_subsets(codes, y) == (groups, pytest.approx(gain, abs=1e-6))


@pytest.mark.parametrize(("percent", "is_tried"), [(9, False), (11, True)])
def test_c50_raises_no_child_under_a_tenth_of_the_weight(percent, is_tried):
    half = percent / 2
    rest = 100 - percent
    tree = grown_by_c50(*table(top=[[rest, 0, 0], [0, half, half]], below=[[rest / 2, half, 0], [rest / 2, 0, half]]))
    assert tree.tests.column.tolist() == [0, 1]
    assert (child_to_raise(tree.skeleton, 0, True) != NO_CHILD) == is_tried


def test_c50_expects_two_thirds_of_a_tiny_majority_to_be_wrong():
    assert leaf_estimates(np.full((1, 4), 0.4), quinlan_confidence(0.25)) == pytest.approx([1.2 + 0.67 * 0.4])


@pytest.fixture
def trials(monkeypatch):
    """For each tree that C5.0 makes: the cases that it is pruned on, and those that it is grown from."""
    seen = []
    make = TreeMaker.make

    def noting(maker, cases, grown_from=None):
        seen.append((cases, grown_from))
        return make(maker, cases, grown_from)

    monkeypatch.setattr(TreeMaker, "make", noting)
    return seen


@pytest.mark.parametrize(
    ("counts", "n_trees"),
    [
        pytest.param([[50, 0.09], [0, 50]], 1, id="under a tenth of a row wrong"),
        pytest.param([[50, 0.11], [0, 50]], 2, id="over a tenth of a row wrong"),
        pytest.param([[515, 485]], 2, id="under 49% wrong"),
        pytest.param([[505, 495]], 1, id="over 49% wrong"),
    ],
)
def test_c50_stops_boosting_a_tree_that_is_accurate_or_useless(counts, n_trees, trials):
    C50Classifier(trials=2).fit(*table(x=counts))
    assert len(trials) == n_trees


def second_trial(trials, n_rows, light):
    """The second trial's cases. The first tree is right on all rows but one, which is nothing beside 4,000.

    So the right rows lose a quarter of their weight. The first case is one of them, which starts with this weight.
    """
    X = pd.DataFrame({"x": pd.Categorical([0, 0, 1, 1])})
    rows = np.array([1.0, 2000, n_rows - 2002, 1])
    maker, cases = prepared(X, [0, 0, 1, 0], rows)
    weights = np.array([light, *rows[1:]])
    boost(maker, cases._replace(weight=weights), rows, 3, lambda tree, _: tree)
    return trials[1]


@pytest.mark.parametrize(
    ("n_rows", "weight", "sits_out"), [(4002, 0.19, True), (4002, 0.21, False), (4001, 0.19, False)]
)
def test_c50_grows_large_tables_without_their_easiest_rows(n_rows, weight, sits_out, trials):
    pruned_on, grown_from = second_trial(trials, n_rows, weight / 0.75)
    assert pruned_on.weight[0] == pytest.approx(weight, rel=0.01)
    assert grown_from.row.tolist() == ([1, 2, 3] if sits_out else [0, 1, 2, 3])


def test_c50_keeps_a_thousandth_of_a_row_in_boosting(trials):
    pruned_on, _ = second_trial(trials, 4000, 0.001)
    assert pruned_on.weight[0] == pytest.approx(0.001)


def test_cart_keeps_five_surrogates_where_values_are_missing():
    X = np.tile(np.arange(40.0)[:, None], 8)
    X[0, -1] = np.nan
    (tree,) = CARTClassifier().fit(X, np.arange(40) // 20).model_.members
    assert tree.tests.column.tolist() == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(("price", "is_split"), [(24, True), (26, False)])
def test_rpart_caps_a_right_child_by_what_its_sibling_saved(price, is_split):
    # The right child would save 30. But its cap, which must exceed the price, is 100 / 2 splits less the price.
    (tree,) = CARTRegressor().fit([[0], [1], [2], [3]], [0, 1, 10, 11]).model_.members
    risks = np.array([100.0, 70, 30, 0, 0, 0, 0])
    assert (rpart_complexities(tree, risks, price)[2] > 0) == is_split


def differing_at(p):
    """Two levels of 500 rows whose chi-squared test has this p-value."""
    excess = 250 * np.sqrt(chi2.isf(p, 1) / 1000)
    return [[250 + excess, 250 - excess], [250 - excess, 250 + excess]]


@pytest.mark.parametrize(("p", "n_leaves"), [(0.049, 2), (0.051, 1)])
def test_chaid_splits_at_five_percent(p, n_leaves):
    assert CHAIDClassifier().fit(*table(x=differing_at(p))).get_n_leaves() == n_leaves


@pytest.mark.parametrize(("p", "n_leaves"), [(0.049, 3), (0.051, 2)])
def test_chaid_merges_at_five_percent(p, n_leaves):
    assert CHAIDClassifier(max_depth=1).fit(*table(x=[*differing_at(p), [500, 0]])).get_n_leaves() == n_leaves
