"""ID3 and C4.5 against Weka's own trees."""

import numpy as np
import pytest

from dtbench import C45Classifier, ID3Classifier
from tests import truth

LEARNERS = {"id3": ID3Classifier(), "j48": C45Classifier(), "j48-unpruned": C45Classifier(prune=None)}
# J48 does not cut between values that lie within 1e-5. Given glass and segment times 2**30, it makes these errors.
ERRORS_AT_ANY_SCALE = {"glass": 73, "segment": 65}
DEPARTURES = {("j48", "glass"), ("j48-unpruned", "glass")}


def differing_nodes(tree, reference_root, names):
    n_differing, pairs = 0, [(0, reference_root)]
    for node, twin in pairs:
        if (names[tree.tests.column[tree.first_test[node]]] if tree.n_children[node] else None) == twin.get("feature"):
            pairs += zip(tree.children(node), twin.get("children", []), strict=True)
        else:
            n_differing += 1
    return n_differing


def thresholds(reference_node):
    found, pending = [], [reference_node]
    for node in pending:
        found += [node["threshold"]] if "threshold" in node else []
        pending += node.get("children", [])
    return found


@pytest.mark.parametrize(("program", "name"), [(p, name) for p in LEARNERS for name in truth.sets_with(p)])
def test_same_tree_as_weka(program, name):
    X, y = truth.dataset(name)
    model = LEARNERS[program].fit(X, y)
    (tree,), expected = model.model_.members, truth.reference(program, name)
    agreement = np.mean(model.predict(X) == truth.reference_predictions(program, name))
    if (program, name) in DEPARTURES:
        assert differing_nodes(tree, expected["tree"], X.columns) == 1
        return
    assert tree.n_nodes == expected["n_nodes"]
    assert truth.shape_hash(tree) == expected["shape_sha256"]
    assert agreement == 1
    if expected["tree"]:
        tests = tree.tests
        assert tests.key[tests.start[:-1][~tests.on_levels]].tolist() == thresholds(expected["tree"])


@pytest.mark.parametrize("name", truth.sets_with("j48"))
def test_same_errors_as_j48_on_fixed_folds(name):
    (X, y), folds = truth.dataset(name), truth.folds(name)
    errors = sum(
        np.sum(C45Classifier().fit(X[folds != fold], y[folds != fold]).predict(X[folds == fold]) != y[folds == fold])
        for fold in range(10)
    )
    assert errors == ERRORS_AT_ANY_SCALE.get(name, truth.cv_result("j48", name)["errors"])
