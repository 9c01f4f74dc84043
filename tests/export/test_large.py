"""Exports of trees that are stored without their zeros, or without their empty leaves."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench.data.schema import Column, Kind, Schema
from dtbench.model.export.text import to_text
from dtbench.model.model import Model
from dtbench.model.node_table import SparseRows
from dtbench.model.tree import STAY
from tests.export.random_models import make_tree


@pytest.fixture(scope="module", params=[dtbench.CARTClassifier, dtbench.C45Classifier])
def fitted(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(400)})
    model = request.param().fit(X, rng.integers(100, size=len(X)))
    assert isinstance(model.model_.members[0].value, SparseRows)
    return model, X.mask(X.x > 0.95)[:40]


def test_many_classes_are_exported_as_a_dense_tree_would_be(fitted):
    model, X = fitted
    tree = model.model_.members[0]
    dense = type(model)()
    dense.model_ = replace(model.model_, members=(tree._replace(stats=tree.stats[:], value=tree.value[:]),))
    for export in ("to_text", "to_rules", "to_dot", "to_svg", "to_sql"):
        assert getattr(model, export)() == getattr(dense, export)()
    assert model.explain(X, 0) == dense.explain(X, 0)


def test_sql_agrees_on_many_classes(database, fitted):
    model, X = fitted
    found = database.run(model.to_sql(dialect=database.dialect, proba=True, keep="x"), X)
    assert found.prediction.tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(found.filter(like="probability").to_numpy(float), model.predict_proba(X), atol=1e-12)


def test_a_closed_node_counts_the_empty_leaves_that_are_not_stored():
    tests = [[(0, True, [0, 1], [0, 1])], [(1, True, [0, 1], [0, 1])], [], [], []]
    tree = make_tree([2, 2, 0, 0, 0], tests, [STAY] * 5, [(2, 1), (1, 1), (1, 0), (1, 0), (0, 1)])
    schema = Schema(tuple(Column(name, Kind.CATEGORY, tuple(range(10))) for name in "uv"), True)
    model = Model(schema, "y", np.array(["a", "b"]), (tree._replace(n_omitted=np.int32([8, 8, 0, 0, 0])),))
    assert to_text(model, max_depth=0) == f"a (3/1) ... {model.n_leaves} leaves\n"
    assert to_text(model, max_depth=1).startswith("u = 0: a (2/1) ... 10 leaves\n")
