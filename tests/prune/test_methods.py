"""Each pruning method against a naive version, and on trees small enough to work by hand."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from dtbench import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, InputError, load, load_model
from dtbench.data.generators import noisy
from dtbench.data.table import conform
from dtbench.engine.cases import Cases
from dtbench.learners.cart.impurity import keep_best_first
from dtbench.prune.complexity import cut_at, risk_falls, weakest_links
from dtbench.prune.held_out import deal, held_out_losses, reduce_error, stop_where_no_better
from dtbench.prune.subtrees import risks
from tests.naive import pruning as naive
from tests.samples import awkward

METHODS = ["pessimistic", "cv", "reduced-error", "pre-pruning", "mdl", "minimum-error"]
SMALL = [CARTClassifier(max_depth=4), ID3Classifier(max_depth=2), C45Classifier(max_depth=3, prune=None)]
seeds = pytest.mark.parametrize("seed", range(3))


def tree_of(model):
    return model.model_.members[0]


def assert_same(tree, expected):
    assert tree.n_children.tolist() == expected.n_children.tolist()
    np.testing.assert_array_equal(tree.stats, expected.stats)


def cases_for(y):
    return Cases(np.arange(len(y), dtype=np.uint32), np.asarray(y, float), np.ones(len(y)))


def two_leaves(low, high):
    """Rows of classes (0, 1) in these numbers, on either side of one cut."""
    return np.repeat([0.0, 1.0], [sum(low), sum(high)])[:, None], np.repeat([0, 1, 0, 1], [*low, *high])


@pytest.mark.parametrize(
    ("prune", "low", "high", "n_leaves"),
    [
        ("mdl", (10, 0), (0, 3), 1),  # a leaf and 3 errors, against three nodes and a threshold: a tie
        ("mdl", (10, 0), (0, 4), 2),
        ("minimum-error", (3, 2), (1, 0), 1),  # 6 · 3/8 = 2.25, against 5 · 3/7 + 1/3 = 2.48
        ("minimum-error", (4, 1), (0, 1), 2),  # 2.25, against 5 · 2/7 + 1/3 = 1.76
        ("pessimistic", (7, 3), (2, 2), 1),  # 6.76, against 4.56 + 3.07
        ("pessimistic", (8, 2), (1, 2), 2),  # 5.71, against 3.52 + 2.04 and the leeway of 0.1
    ],
)
def test_by_hand(prune, low, high, n_leaves):
    assert CARTClassifier(prune=prune).fit(*two_leaves(low, high)).get_n_leaves() == n_leaves


@seeds
@pytest.mark.parametrize("learner", SMALL, ids=str)
def test_methods_that_use_the_counts_find_the_cheapest_subtree(learner, seed):
    X, y, w = awkward(seed, 150, 3, weighted=True)
    tree = tree_of(clone(learner).fit(X, y, w))
    tested = {node: tree.tests.column[tree.first_test[node]] for node in tree.n_children.nonzero()[0]}

    def bits(split):
        ends, uses = naive.leaves(tree, split), list(tested.values())
        tests = [math.log(uses.count(tested[n])) if tree.tests.on_levels[tree.first_test[n]] else 1 for n in split]
        return len(split) + len(ends) + sum(tests) + sum(naive.errors(tree, node) for node in ends)

    def expected_errors(split):
        ends = naive.leaves(tree, split)
        return sum(tree.weight[node] * (naive.errors(tree, node) + 2) / (tree.weight[node] + 3) for node in ends)

    for prune, cost in [("mdl", bits), ("minimum-error", expected_errors)]:
        assert_same(tree_of(clone(learner).set_params(prune=prune).fit(X, y, w)), naive.cheapest(tree, cost))


@seeds
@pytest.mark.parametrize("learner", [CARTClassifier(max_depth=3), CARTRegressor(max_depth=3), SMALL[1]], ids=str)
def test_methods_that_use_held_out_rows(learner, seed):
    regression = isinstance(learner, CARTRegressor)
    X, y, _ = awkward(seed, 150, 0 if regression else 3, missing=0.1)
    model = clone(learner).fit(X[:90], y[:90])
    tree, matrix = tree_of(model), conform(X[90:], model.model_.schema)

    def loss(split):
        return naive.loss(naive.build(tree, split), matrix, y[90:], regression)

    losses = held_out_losses(tree, matrix, cases_for(y[90:]), None)
    assert_same(reduce_error(tree, losses), naive.cheapest(tree, loss))
    assert_same(stop_where_no_better(tree, losses), naive.grown_while_it_helps(tree, loss))


def test_a_held_out_row_that_lacks_a_value_counts_in_parts():
    tree = tree_of(C45Classifier().fit(*two_leaves((30, 0), (0, 10))))
    losses = held_out_losses(tree, np.array([[np.nan]]), cases_for([1]), None)
    assert losses.reaching[0].tolist() == [1, 0.75, 0]


def test_pre_pruning_misses_what_takes_two_splits():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    tree = tree_of(CARTClassifier().fit(X, y := X[:, 0] ^ X[:, 1]))
    losses = held_out_losses(tree, X.astype(float), cases_for(y), None)
    assert (stop_where_no_better(tree, losses).n_leaves, reduce_error(tree, losses).n_leaves) == (1, 4)


def test_a_stratified_share_is_held_out():
    model = CARTClassifier(prune="reduced-error", validation_fraction=0.25).fit(*two_leaves((80, 0), (0, 20)))
    assert tree_of(model).stats[0].tolist() == [60, 15]


@seeds
@pytest.mark.parametrize("learner", [CARTClassifier(), CARTRegressor(), ID3Classifier()], ids=str)
def test_weakest_links(learner, seed):
    tree = tree_of(clone(learner).fit(*awkward(seed, 70, 0 if isinstance(learner, CARTRegressor) else 3, 0, True)))
    found = weakest_links(tree, risk_falls(tree, risks(tree)))
    np.testing.assert_allclose(found, naive.weakest_links(tree, risks(tree)), atol=1e-9)


@pytest.mark.parametrize("learner", [CARTClassifier(), CARTRegressor(max_depth=4), ID3Classifier()], ids=str)
def test_cross_validation_is_that_of_refitting_and_cutting(learner):
    regression = isinstance(learner, CARTRegressor)
    X, y, _ = awkward(1, 200, 0 if regression else 2)
    folds = deal(cases_for(y), not regression, np.random.RandomState(0)) % 4
    model = clone(learner).set_params(prune="cv", cv=4).fit(X, y)
    table, root_risk = model.cp_table_, risks(tree_of(model))[0]
    prices, errors = np.r_[np.inf, np.sqrt(table.cp * table.cp.shift())[1:]] * root_risk, np.zeros(len(table))
    for held in (folds == fold for fold in range(4)):
        part = clone(learner).fit(X[~held], y[~held])
        tree, matrix = tree_of(part), conform(X[held], part.model_.schema)
        links = naive.weakest_links(tree, risks(tree)).round(12)
        errors += [naive.loss(cut_at(tree, links, p * (~held).mean()), matrix, y[held], regression) for p in prices]
    np.testing.assert_allclose(table.xerror, errors / root_risk)
    best = table.loc[table.xerror.idxmin()]
    assert model.get_n_leaves() == table.leaves[table.xerror <= best.xerror + best.xstd].min()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_the_pruning_path_is_scikit_learns(criterion):
    regression = criterion == "squared_error"
    X, y = noisy(1500, 3, columns=14, **({"task": "regression"} if regression else {}))
    kinds = (CARTRegressor, DecisionTreeRegressor) if regression else (CARTClassifier, DecisionTreeClassifier)
    ours, theirs = (kind(criterion=criterion, min_samples_leaf=40) for kind in kinds)
    path, expected = ours.cost_complexity_pruning_path(X, y), theirs.cost_complexity_pruning_path(X, y)
    np.testing.assert_allclose(path.ccp_alphas, expected.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path.impurities, expected.impurities)
    sizes = [ours.set_params(ccp_alpha=alpha).fit(X, y).get_n_leaves() for alpha in path.ccp_alphas]
    assert sizes == path.n_leaves.tolist()


@pytest.mark.parametrize("most", [2, 3, 5, 12, 30, 150, 10_000])
@pytest.mark.parametrize("steep", [False, True])
def test_max_leaf_nodes_stops_early_without_changing_the_tree(most, steep):
    X, y, _ = awkward(0, 600, 0, missing=0.05)
    y = np.exp(4 * y) if steep else y  # a steep target makes a long chain of splits
    expected = keep_best_first(tree_of(CARTRegressor().fit(X, y)), most)
    assert_same(tree_of(CARTRegressor(max_leaf_nodes=most).fit(X, y)), expected)


@pytest.mark.parametrize("prune", METHODS)
@pytest.mark.parametrize("kind", [ID3Classifier, C45Classifier, CARTClassifier])
def test_every_tree_takes_every_method(kind, prune, tmp_path):
    X, y, _ = awkward(0, 1500, 2, missing=0.05)
    model, full = kind(prune=prune).fit(X[:700], y[:700]), kind(prune=None).fit(X[:700], y[:700])
    assert 1 < model.get_n_leaves() < full.get_n_leaves()
    assert model.score(X[700:], y[700:]) > 0.6
    model.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").fingerprint() == clone(model).fit(X[:700], y[:700]).fingerprint()
    for X, y in [([[0]], [0]), ([[0], [1]], [0, 1]), ([[0], [1], [2]], [0, 0, 0]), ([[np.nan]] * 4, [0, 1, 2, 3])]:
        assert np.isfinite(clone(model).fit(X, y).predict_proba(X)).all()


def test_fold_trees_as_tasks_give_the_same_table():
    X, y = noisy(30_000, 2, columns=14)
    one, two = (CARTClassifier(prune="cv", cv=3, max_depth=6, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert one.fingerprint() == two.fingerprint()
    pd.testing.assert_frame_equal(one.cp_table_, two.cp_table_, check_exact=True)


def test_a_refit_leaves_no_stale_table():
    X, y = load("iris")
    assert not hasattr(CARTClassifier(cp=0.01).fit(X, y).set_params(cp=None).fit(X, y), "cp_table_")


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (CARTRegressor(prune="pessimistic"), "prune must be 'cv'"),
        (CARTClassifier(prune="cv", cv=[0, 1]), "cv cannot split"),
        (CARTClassifier(prune="cv", cv=[([0], [1]), ([1], [0])]), "cv must test each of the 3 rows"),
        (CARTClassifier(cp=-1), "cp must"),
    ],
)
def test_bad_settings(learner, cause):
    with pytest.raises(InputError, match=cause):
        learner.fit([[0], [1], [2]], [0, 1, 1])
