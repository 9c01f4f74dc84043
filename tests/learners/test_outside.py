"""Other packages' learners: each runs by its name alone, and has the size that its own package gives it."""

import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dtbench
from dtbench import InputError
from dtbench.experiments.grids import settings_of
from dtbench.learners.adapters import adapter_for
from dtbench.learners.registry import make_learner, set_parameters, split_label


def trees(members):
    members = list(members)
    return (
        sum(each.get_n_leaves() for each in members),
        sum(each.tree_.node_count for each in members),
        max(each.get_depth() for each in members),
    )


def histogram_boosting(model):
    nodes = np.concatenate([tree.nodes for iteration in model._predictors for tree in iteration])
    return nodes["is_leaf"].sum(), len(nodes), nodes["depth"].max()


def lightgbm(model):
    nodes = model.booster_.trees_to_dataframe()
    return nodes["left_child"].isna().sum(), len(nodes), nodes["node_depth"].max() - 1


def xgboost(model):
    def depth(node):
        return max((1 + depth(child) for child in node.get("children", ())), default=0)

    nodes = model.get_booster().trees_to_dataframe()
    dumps = model.get_booster().get_dump(dump_format="json")
    return (nodes["Feature"] == "Leaf").sum(), len(nodes), max(depth(json.loads(dump)) for dump in dumps)


def catboost(fitted):
    leaves = fitted.model.get_tree_leaf_counts().sum()
    return leaves, 2 * leaves - fitted.model.tree_count_, None


def ydf(fitted):
    def leaves(node):
        return 1 if node.is_leaf else leaves(node.pos_child) + leaves(node.neg_child)

    return sum(leaves(tree.root) for tree in fitted.model.iter_trees()), fitted.model.num_nodes(), None


def figs(model):
    return model.complexity_ + len(model.trees_), 2 * model.complexity_ + len(model.trees_), None


def streed(model):
    return model.get_n_leaves(), model.get_n_leaves() + model.fit_result.tree_nodes(), model.get_depth()


def contree(model):
    return model.get_num_leaf_nodes(), model.get_num_leaf_nodes() + model.get_num_branching_nodes(), model.get_depth()


# Each learner, with its package's own count of leaves, nodes and depth.
OWN_COUNTS = {
    "sklearn.tree.DecisionTreeClassifier": lambda model: trees([model]),
    "sklearn.ensemble.RandomForestClassifier:n_estimators=5": lambda model: trees(model.estimators_),
    "sklearn.ensemble.GradientBoostingClassifier:n_estimators=5": lambda model: trees(model.estimators_.ravel()),
    "sklearn.ensemble.HistGradientBoostingClassifier:max_iter=10": histogram_boosting,
    "lightgbm.LGBMClassifier:n_estimators=10": lightgbm,
    "xgboost.XGBClassifier:n_estimators=5": xgboost,
    "imodels.FIGSClassifier": figs,
    "imodels.HSTreeClassifier": lambda model: trees([model.estimator_]),
    "pystreed.STreeDClassifier:max_depth=2": streed,
    "pycontree.ConTree:max_depth=2": contree,
}
REGRESSORS = ["lightgbm.LGBMRegressor", "xgboost.XGBRegressor", "imodels.FIGSRegressor", "pystreed.STreeDRegressor"]
# These two are large downloads, so the dev extra leaves them out.
if find_spec("catboost"):
    OWN_COUNTS["catboost.CatBoostClassifier:iterations=10"] = catboost
    REGRESSORS.append("catboost.CatBoostRegressor:iterations=20")
if find_spec("ydf"):
    OWN_COUNTS |= {"ydf.CartLearner:validation_ratio=0.0": ydf, "ydf.GradientBoostedTreesLearner:num_trees=10": ydf}
    REGRESSORS.append("ydf.CartLearner")


def structure(model):
    return adapter_for(model).structure(model)


@pytest.mark.parametrize("data", ["wine", "vote"])
@pytest.mark.parametrize("spec", OWN_COUNTS)
def test_it_learns_quietly_and_has_its_packages_own_size(spec, data, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = dtbench.load(data)
    model = make_learner(spec, seed=0).fit(X[::2], y[::2])
    assert np.mean(model.predict(X[1::2]) == y[1::2]) > 0.8
    assert np.mean(model.classes_[model.predict_proba(X[1::2]).argmax(axis=1)] == y[1::2]) > 0.8
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    leaves, nodes, depth = OWN_COUNTS[spec](model.estimator_)
    size = structure(model)
    assert (size.leaves, size.nodes) == (leaves, nodes)
    assert depth in (None, size.depth)


@pytest.mark.parametrize("spec", REGRESSORS)
def test_it_learns_numbers_from_categories_and_gaps(spec):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"colour": random.choice(["red", "blue", None], 300), "size": random.random(300)})
    X.loc[::9, "size"] = np.nan
    y = 10.0 * (X["colour"] == "red") + random.random(300)
    assert dtbench.cross_validate(spec, X, y, cv=2)["rmse"].max() < 2


@pytest.mark.parametrize("spec", OWN_COUNTS)
def test_its_leaves_can_be_limited_and_its_grid_is_accepted(spec):
    X, y = dtbench.load("vote")
    learner = make_learner(spec, seed=0)
    adapter = adapter_for(learner)
    size = structure(set_parameters(clone(learner), adapter.leaf_limit(learner, 3), spec).fit(X, y))
    n_trees = 2 * size.leaves - size.nodes
    assert 1 < size.leaves / n_trees <= 3
    if grid := adapter.default_grid(learner):
        assert structure(set_parameters(clone(learner), settings_of(grid)[0], spec).fit(X, y)).leaves > 1


@pytest.mark.parametrize("spec", OWN_COUNTS)
def test_weights_reach_those_that_take_them(spec):
    learner = make_learner(spec, seed=0)
    takes_weights = adapter_for(learner).weight_keyword(learner) is not None
    assert takes_weights != spec.startswith(("pystreed", "pycontree"))
    if takes_weights:
        X = np.repeat([[0.0], [1.0]], 150, axis=0)
        y = np.array(["a", "a", "b"] * 50 + ["a"] * 150)
        assert learner.fit(X, y, sample_weight=np.where(y == "b", 20.0, 1.0)).predict(X[:1]) == "b"


@pytest.mark.parametrize("spec", OWN_COUNTS)
def test_a_wrong_keyword_is_refused(spec):
    with pytest.raises(InputError, match="has no parameter 'max_deth'"):
        make_learner(f"{spec}:max_deth=2")


def test_keywords_that_get_params_hides_are_taken():
    assert make_learner("lightgbm.LGBMClassifier:min_data_in_leaf=7").new().get_params()["min_data_in_leaf"] == 7
    assert make_learner("xgboost.XGBClassifier:eta=0.5").new().get_params()["eta"] == 0.5
    shrunk = make_learner("imodels.HSTreeClassifier:max_leaf_nodes=3:random_state=4").new().estimator_
    assert (shrunk.max_leaf_nodes, shrunk.random_state) == (3, 4)
    each = make_learner("sklearn.multiclass.OneVsRestClassifier:estimator=cart:estimator__max_depth=1").new()
    assert each.estimator.max_depth == 1


@pytest.mark.parametrize("spec", ["cart", "c45", "sklearn-tree", "lightgbm-tree", "pycontree.ConTree:max_depth=1"])
def test_the_root_is_named_as_in_the_data(spec):
    X, y = dtbench.load("vote")
    X.insert(5, "noise", np.random.default_rng(0).random(len(X)))
    assert structure(make_learner(spec, seed=0).fit(X, y)).root == "physician-fee-freeze"


@pytest.mark.parametrize("spec", ["cart", "sklearn-tree"])
def test_expected_tests_are_the_mean_depth_of_the_training_rows(spec):
    X = pd.DataFrame({"x": [0.0] * 6 + [1, 2]})
    size = structure(make_learner(spec).fit(X, list("aaaaaabc")))
    assert (size.leaves, size.nodes, size.expected_tests) == (3, 5, 1.25)


def test_an_object_has_the_size_of_the_trees_within_it():
    X, y = dtbench.load("iris")
    model = make_pipeline(StandardScaler(), BaggingClassifier(dtbench.CARTClassifier(max_depth=1), 4)).fit(X, y)
    size = structure(model)
    assert (size.leaves, size.nodes, size.depth, size.root) == (8, 12, 1, None)


def test_histogram_boosting_takes_more_levels_than_it_has_bins():
    codes = np.r_[np.arange(400), np.repeat([398, 399], 100)]
    X = pd.DataFrame({"code": pd.Categorical(codes)})
    model = make_learner("gradient-boosting").fit(X, codes == 399)
    assert (model.predict(X) == (codes == 399)).all()


def test_a_gap_that_training_lacked_gets_the_training_median():
    X = np.array([[0.0], [1], [2], [10], [11]])
    model = make_learner("sklearn.linear_model.LinearRegression", regression=True).fit(X, X[:, 0])
    assert model.predict(np.array([[np.nan]])) == pytest.approx(2)


@pytest.mark.parametrize(("learners", "at_a_time"), [("lightgbm-tree", 2), ("lightgbm-tree,c45", 1)])
def test_compiled_learners_use_threads_on_a_small_table_unless_others_are_timed_beside_them(learners, at_a_time):
    results = dtbench.compare(learners, "iris", cv=2, n_jobs=2)
    assert results.folds["timed_on"].str.endswith(f"{at_a_time} at a time").all()
    assert "lightgbm" in results.run["versions"]


def test_labels():
    assert split_label("my tree = c45:confidence=0.1") == ("my tree", "c45:confidence=0.1")
    assert split_label("c45:confidence=0.1") == ("c45:confidence=0.1", "c45:confidence=0.1")
    with pytest.raises(InputError, match="label one as in"):
        split_label("mine=")
