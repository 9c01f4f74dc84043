import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, PredefinedSplit, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench import InputError
from dtbench.engine.grower import Grower
from dtbench.experiments.grids import settings_of
from dtbench.experiments.regrow import fit_together
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.registry import make_learner

STOPS = {"max_depth": [1, 3, None], "min_samples_split": [2, 30]}


def same_as_plain_fits(estimator, data, grid):
    X, y = dtbench.load(data)
    family = [clone(estimator).set_params(**setting) for setting in settings_of(grid)]
    together = {index: model.fingerprint() for index, model in fit_together(family, X, y)}
    return together == {index: each.fit(X, y).fingerprint() for index, each in enumerate(family)}


@pytest.mark.parametrize(
    ("learner", "data", "grid"),
    [
        ("cart", "credit-g", STOPS | {"ccp_alpha": [0, 0.004], "max_leaf_nodes": [None, 6]}),
        ("cart:min_samples_leaf=3", "vote", STOPS),
        ("cart:class_weight=balanced", "glass", STOPS),
        ("cart", "cpu", STOPS | {"ccp_alpha": [0, 100]}),
        ("cart:min_samples_leaf=2", "vote", STOPS | {"cp": [None, 0.001, 0.05], "prune": [None, "cv"]}),
        ("c50", "credit-g", STOPS | {"confidence": [0.01, 0.25]}),
        ("c45", "soybean", STOPS | {"confidence": [0.01, 0.25]}),
    ],
)
def test_cutting_back_gives_the_very_tree_of_a_plain_fit(learner, data, grid):
    assert same_as_plain_fits(make_learner(learner, regression=data == "cpu"), data, grid)


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_can_be_cut_back_and_has_a_default_grid(learner):
    estimator = make_learner(learner, seed=0)
    if STOPS.keys() <= estimator.get_params().keys():
        assert same_as_plain_fits(estimator, "labor", STOPS)
    assert dtbench.tune(learner, "iris", cv=2, nested=False).settings["accuracy"].iloc[0] > 0.8


def test_a_family_is_grown_once(monkeypatch):
    grown, grow = [], Grower.grow
    monkeypatch.setattr(Grower, "grow", lambda *arguments: grown.append(None) or grow(*arguments))
    dtbench.tune("cart", "wine", STOPS | {"ccp_alpha": [0, 0.01]}, n_jobs=1)
    assert len(grown) == 10 + 5 + 1  # without each pair of folds, without each fold, and on all rows


def shallowest_of_the_best(results):
    return int(results["mean_test_score"].round(9).argmax())


def test_nested_scores_equal_grid_search_inside_each_fold():
    X, y = dtbench.load("noisy:rows=400:columns=6")
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 4, 7]}
    result = dtbench.tune(tree, (X, y), grid)
    fold_of = np.empty(len(y), int)
    for fold, (_, test) in enumerate(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)):
        fold_of[test] = fold
    for row in result.folds.itertuples():
        train = fold_of != row.fold
        search = GridSearchCV(tree, grid, cv=PredefinedSplit(fold_of[train]), refit=shallowest_of_the_best)
        search.fit(X[train], y[train])
        assert (row.max_depth, row.accuracy) == (search.best_params_["max_depth"], search.score(X[~train], y[~train]))
    search = GridSearchCV(tree, grid, cv=PredefinedSplit(fold_of)).fit(X, y)
    assert result.best_params == search.best_params_
    assert (result.estimator.predict(X) == search.predict(X)).all()


@pytest.mark.parametrize(
    ("data", "metric"), [("vote", "accuracy"), ("glass", "f1"), ("wine", "log_loss"), ("cpu", "mae")]
)
def test_each_settings_score_is_its_cross_validated_score(data, metric):
    grid = {"max_depth": [2, None], "min_samples_split": [2, 25], "ccp_alpha": [0, 0.01], "max_leaf_nodes": [None, 5]}
    (X, y), result = dtbench.load(data), dtbench.tune("cart", data, grid, cv=3, metric=metric, nested=False)
    for row in result.settings.to_dict("records"):
        plain = dtbench.cross_validate(
            clone(result.estimator).set_params(**{name: row[name] for name in grid}), X, y, cv=3
        )
        assert [row[metric], row["leaves"]] == pytest.approx(plain[[metric, "leaves"]].mean().tolist())


def test_tuning_on_noise_scores_as_chance():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2
    assert dtbench.tune("cart", (X, y)).score == pytest.approx(0.5, abs=0.18)


def test_in_time_order_each_choice_is_made_on_earlier_folds():
    X, y = dtbench.load("noisy:rows=300:task=regression")
    result = dtbench.tune("cart:min_samples_split=5", (X.assign(day=range(300)), y), order="day")
    assert result.folds["fold"].tolist() == [1, 2, 3, 4]
    assert list(result.best_params) == ["ccp_alpha", "max_depth"]
    assert result.estimator.min_samples_split == 5


@pytest.mark.parametrize(
    ("learner", "grid", "cause"),
    [
        ("c45", {"depth": [1]}, "no parameter 'depth'"),
        ("c45", {"confidence": [7]}, "confidence must be"),
        ("c45", {"max_depth": []}, "not 0"),
        ("knn", {"n_neighbors": [500]}, "could not be fitted"),
        ("majority", None, "no default grid"),
    ],
)
def test_bad_grids_are_refused(learner, grid, cause):
    with pytest.raises(InputError, match=cause):
        dtbench.tune(learner, "iris", grid)
