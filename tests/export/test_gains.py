import tracemalloc

import numpy as np
import pytest

import dtbench
from dtbench.data.schema import Column, Kind
from dtbench.data.table import encode
from dtbench.model.export import gains
from dtbench.model.model import Model
from dtbench.model.tree import SHARE, STAY
from dtbench.runtime.errors import InputError
from tests.export.random_models import make_tree, random_model, stump


def weather(name, node=0, blank=None):
    """The table at a node of a tree that tests outlook."""
    X, y = dtbench.load(name)
    if blank is not None:
        X.loc[blank, "outlook"] = np.nan
    table = encode(X)
    levels = table.schema.columns[0].levels
    test = (0, True, [0, 1, 2], [["sunny", "overcast", "rainy"].index(level) for level in levels])
    tree = make_tree([3, 0, 0, 0], [[test], [], [], []], [SHARE, *[STAY] * 3], [[5, 8], [3, 2], [0, 3], [2, 3]])
    model = Model(table.schema, "play", np.array(["no", "yes"]), (tree,))
    return gains.gain_table(model, table.matrix, y.to_numpy(), np.ones(14), node)


def test_the_textbook_figures_for_the_weather_data():
    table = weather("weather-nominal")
    np.testing.assert_allclose(table.gain, [0.247, 0.029, 0.152, 0.048], atol=5e-4)
    np.testing.assert_allclose(table.split_info, [1.577, 1.557, 1, 0.985], atol=5e-4)
    np.testing.assert_allclose(table.gain_ratio, [0.156, 0.019, 0.152, 0.049], atol=5e-4)
    np.testing.assert_allclose(table.gini, [0.343, 0.440, 0.367, 0.429], atol=5e-4)
    assert gains.gain_text(table).startswith("14 rows, entropy 0.940, Gini 0.459\n")
    np.testing.assert_allclose(weather("weather-nominal", node=1).gain, [0, 0.571, 0.971, 0.020], atol=5e-4)


def test_a_number_is_cut_where_it_gains_most():
    assert weather("weather-numeric", node=1).loc["humidity", "split"] == "<= 77.5"


def test_a_missing_cell_dilutes_the_gain_and_is_shared_below():
    row = weather("weather-nominal", blank=11).loc["outlook"]
    assert (row.gain, row.split_info) == pytest.approx((0.199, 1.809), abs=5e-4)
    assert weather("weather-nominal", node=1, blank=11).attrs["weight"] == pytest.approx(5 + 5 / 13)


def test_the_best_cut_is_that_of_a_plain_search(monkeypatch):
    monkeypatch.setattr(gains, "_CELLS_PER_BLOCK", 20)
    rng = np.random.default_rng(0)
    x, y, weights = rng.integers(40, size=200).astype(float), rng.integers(3, size=200), rng.random(200)

    def bits(rows):
        counts = np.bincount(y[rows], weights[rows])
        return -sum(count * np.log2(count / counts.sum()) for count in counts if count)

    best = max(bits(x >= 0) - bits(x <= cut) - bits(x > cut) for cut in np.unique(x)[:-1]) / weights.sum()
    assert gains.gain_table(stump(Column("x"), 0.0), x[:, None], y, weights).gain["x"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("model", "node", "message"),
    [
        (stump(Column("x"), 0.0), 3, "no node 3"),
        (stump(Column("x"), 0.0), 2, "none of these rows"),
        (random_model("regression", 0), 0, "predicts a number"),
        (random_model("rules", 0), 0, "no nodes"),
    ],
)
def test_refusals(model, node, message):
    with pytest.raises(InputError, match=message):
        gains.gain_table(model, np.zeros((2, 1)), np.arange(2), np.ones(2), node)


def test_memory_does_not_grow_with_levels_times_classes():
    codes = np.arange(20_000)
    model = stump(Column("x", Kind.CATEGORY, tuple(codes.tolist())), 0.0)
    matrix, weights = codes[:, None].astype(float), np.ones(len(codes))
    gains.gain_table(model, matrix[:2], codes[:2], weights[:2])  # compiles
    tracemalloc.start()
    table = gains.gain_table(model, matrix, codes % 1024, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table.gain["x"], table.gini["x"]) == pytest.approx((10, 0), abs=1e-3)
    assert peak < 10e6
