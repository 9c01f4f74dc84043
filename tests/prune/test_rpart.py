"""CART with rpart's settings against rpart's own trees."""

import io
import shutil
import subprocess
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit

from dtbench import CARTClassifier, CARTRegressor, load
from dtbench.engine.grower import Grower
from dtbench.learners import pruning
from dtbench.learners.cart.cp import rpart_complexities
from dtbench.prune.complexity import cut_at
from dtbench.prune.subtrees import risks
from tests import truth
from tests.samples import awkward

RPART = {"cp": 0.01, "min_samples_split": 20, "min_samples_leaf": 7, "max_depth": 30, "max_surrogates": 5}
# In soybean two columns tie exactly at one node, and rpart rejects categorical surrogates that are perfect.
SETS = [name for name in truth.sets_with("rpart") if name != "soybean"]


def fit(name, **settings):
    X, y = truth.dataset(name)
    return (CARTRegressor if y.dtype == float else CARTClassifier)(**RPART, **settings).fit(X, y)


def describe(model, test):
    """A test's column, and its threshold or the levels on each branch."""
    tests = model.model_.members[0].tests
    column, span = model.model_.schema.columns[tests.column[test]], slice(*tests.start[test : test + 2])
    if not tests.on_levels[test]:
        return column.name, tests.key[span][0]
    return column.name, [[column.levels[int(key)] for key in tests.key[span][tests.branch[span] == b]] for b in (0, 1)]


def paired_nodes(model, root):
    """Each node with rpart's, whether they test the same column, and whether their subsets of levels are swapped."""
    tree, pairs = model.model_.members[0], [(0, root)]
    for node, twin in pairs:
        name, test = describe(model, tree.first_test[node]) if tree.n_children[node] else (None, None)
        is_same = name == twin.get("feature")
        swapped = is_same and "levels" in twin and test != twin["levels"]
        yield node, twin, is_same, swapped
        if is_same and name:
            pairs += zip(tree.children(node), twin["children"][:: -1 if swapped else 1], strict=True)


@pytest.mark.parametrize("name", SETS)
def test_same_tree_surrogates_table_and_importances(name):
    model, expected, (X, _) = fit(name), truth.reference("rpart", name), truth.dataset(name)
    tree = model.model_.members[0]
    for node, twin, is_same, swapped in paired_nodes(model, expected["tree"]):
        assert is_same
        assert tree.weight[node] == twin["n"]
        first, splits = tree.first_test[node], [twin, *twin["surrogates"]] if "feature" in twin else []
        for test, split in zip(range(first, first + tree.n_tests[node]), splits, strict=True):
            wanted = (
                split["levels"][:: -1 if swapped else 1] if "levels" in split else pytest.approx(split["threshold"])
            )
            if "adj" in split and "levels" in split and len({child["n"] for child in twin["children"]}) == 1:
                wanted = ANY  # a level with as many rows on each of two equal branches may go either way
            assert describe(model, test) == (split["feature"], wanted)
            assert tree.tests.gain[test] / tree.tests.gain[first] == pytest.approx(split.get("adj", 1))
            if "below_goes_to" in split:
                assert tree.tests.branch[tree.tests.start[test]] == split["below_goes_to"] ^ swapped
    np.testing.assert_allclose(model.predict(X), truth.reference_predictions("rpart", name))
    table = pd.DataFrame(expected["extra"]["cptable"])
    np.testing.assert_allclose(model.cp_table_[["cp", "splits", "rel_error"]], table, atol=1e-11)
    importances = pd.Series(expected["extra"]["variable_importance"] or {}, X.columns, float).fillna(0)
    np.testing.assert_allclose(model.feature_importances_, importances / (importances.sum() or 1), atol=1e-9)


def test_soybean_departs_at_one_tie():
    model = fit("soybean")
    tree, pairs = model.model_.members[0], paired_nodes(model, truth.reference("rpart", "soybean")["tree"])
    ((node, twin),) = [(node, twin) for node, twin, is_same, _ in pairs if not is_same]
    assert tree.tests.gain[tree.first_test[node]] == pytest.approx(twin["improve"], rel=1e-10)


@pytest.mark.parametrize("name", [name for name in SETS if not name.startswith("weather")])
def test_same_cross_validated_errors(name, monkeypatch):
    losses = pruning.held_out_losses

    def strictly_under(tree, *rest):
        """rpart tests x < t, which matters to a held-out row on a midpoint."""
        key, on_levels = tree.tests.key, tree.tests.on_levels.repeat(np.diff(tree.tests.start))
        lowered = np.where(on_levels | np.isinf(key), key, np.nextafter(key, -np.inf))
        return losses(tree._replace(tests=tree.tests._replace(key=lowered)), *rest)

    monkeypatch.setattr(pruning, "held_out_losses", strictly_under)
    expected = pd.DataFrame(truth.reference("rpart", name)["extra"]["cptable_on_folds"])[["xerror", "xstd"]]
    table = fit(name, prune="cv", cv=PredefinedSplit(truth.folds(name))).cp_table_[["xerror", "xstd"]]
    if name == "diabetes":  # two columns tie in one fold, which spares the two largest trees 2 errors
        np.testing.assert_allclose((expected.xerror - table.xerror)[5:] * 268, 2)
        table, expected = table[:5], expected[:5]
    np.testing.assert_allclose(table, expected)


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("cp", [0.008, 0.02])
def test_stopping_early_saves_nodes_and_loses_nothing(n_classes, cp, monkeypatch):
    X, y, w = awkward(2, 1500, n_classes, missing=0.1, weighted=True)
    X["copy"] = X["copy"].fillna(0)  # no row is blank
    kind, grown, grow = CARTClassifier if n_classes else CARTRegressor, [], Grower.grow
    costs = {"costs": {(0, 1): 4, (1, 0): 0.5}} if n_classes == 4 else {}
    full = kind(min_samples_leaf=5, **costs).fit(X, y, w).model_
    risk = risks(full.members[0], full.costs)
    expected = cut_at(full.members[0], rpart_complexities(full.members[0], risk, cp * risk[0]), cp * risk[0])
    monkeypatch.setattr(Grower, "grow", lambda *arguments: grown.append(grow(*arguments)) or grown[-1])
    (tree,) = kind(min_samples_leaf=5, cp=cp, **costs).fit(X, y, w).model_.members
    np.testing.assert_allclose(tree.stats, expected.stats)
    assert tree.n_nodes <= grown[-1].n_nodes < full.members[0].n_nodes


def test_a_node_gets_a_level_for_each_price_in_its_risk(monkeypatch):
    # Alternating classes are split off a row at a time. At 9.5 a leaf, 50 errors pay for five levels and not six.
    grown, grow, x = [], Grower.grow, np.arange(100)
    monkeypatch.setattr(Grower, "grow", lambda *arguments: grown.append(grow(*arguments)) or grown[-1])
    assert CARTClassifier(cp=0.19).fit(x[:, None], x % 2).get_n_leaves() == 1
    assert grown[-1].depths().max() == 5


R_SCRIPT = """
d <- read.csv(file("stdin"), stringsAsFactors = TRUE)
fit <- rpart::rpart(y ~ ., d, xval = 0, parms = list({parms}))
write.csv(fit$cptable, row.names = FALSE)
cat(as.integer(predict(fit, d, type = "class")) - 1)
"""


@pytest.mark.parametrize("name", ["credit-g", "glass", "wdbc"])
@pytest.mark.parametrize("given", ["prior", "loss", "prior loss"])
def test_priors_and_costs_as_in_r(name, given):
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not on PATH")
    X, y = load(name)
    y, rng = "c" + pd.Series(pd.factorize(y, sort=True)[0]).astype(str), np.random.default_rng(0)
    classes = sorted(set(y))
    priors = pd.Series(rng.dirichlet(np.full(len(classes), 8.0)), classes)
    costs = pd.DataFrame(rng.uniform(1, 4, (len(classes),) * 2) * (1 - np.eye(len(classes))), classes, classes)
    parms = {
        "prior": f"prior = (function(p) c(p, 1 - sum(p)))(c({', '.join(map(str, priors[:-1]))}))",
        "loss": f"loss = matrix(c({', '.join(map(str, costs.to_numpy().flat))}), {len(classes)}, byrow = TRUE)",
    }
    script = R_SCRIPT.format(parms=", ".join(parms[each] for each in given.split()))
    data = X.assign(y=y).to_csv(index=False)
    run = subprocess.run(["Rscript", "-e", script], input=data, text=True, capture_output=True, check=True)
    table, _, labels = run.stdout.rpartition("\n")
    model = CARTClassifier(
        **RPART, priors=priors if "prior" in given else None, costs=costs if "loss" in given else None
    )
    assert model.fit(X, y).predict(X).tolist() == [classes[int(label)] for label in labels.split()]
    table = pd.read_csv(io.StringIO(table)).drop_duplicates("CP")  # rounding can make rpart list one price twice
    np.testing.assert_allclose(model.cp_table_[["cp", "splits", "rel_error"]], table)
