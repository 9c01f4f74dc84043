import numpy as np
import pandas as pd
import pytest

from dtbench import CHAIDClassifier, CHAIDRegressor
from dtbench.data.table import encode
from tests import truth
from tests.naive import family as naive
from tests.samples import awkward


def counted(**levels):
    """A column and its classes, from each level's counts of the classes 0 and 1."""
    counts = np.array(list(levels.values()))
    return pd.DataFrame({"x": np.repeat(list(levels), counts.sum(axis=1))}), np.tile([0, 1], len(counts)).repeat(
        counts.ravel()
    )


def groups(model, X):
    return sorted(X.x.fillna("?").groupby(model.apply(X)).agg(lambda cells: "".join(sorted(set(cells)))))


@pytest.mark.parametrize(
    ("program", "name"), [(p, n) for p in ("chaid", "chaid-exhaustive") for n in truth.sets_with(p)]
)
def test_same_tree_as_chaidr(program, name):
    X, y = truth.dataset(name)
    learner = CHAIDRegressor if y.dtype == float else CHAIDClassifier
    model = learner(exhaustive=program != "chaid", bins=10, min_samples_split=100, min_samples_leaf=50).fit(X, y)
    assert truth.shape_hash(model.model_.members[0]) == truth.reference(program, name)["shape_sha256"]
    if name == "vote":  # chaidr leaves out its one empty row, which changes no prediction
        assert model.model_.members[0].weight[0] == truth.reference(program, name)["tree"]["n"] + 1
    np.testing.assert_allclose(model.predict(X), truth.reference_predictions(program, name), rtol=1e-5)


@pytest.mark.parametrize("exhaustive", [False, True])
@pytest.mark.parametrize(("seed", "n_classes", "missing"), [(0, 2, 0), (1, 3, 0.1), (2, 0, 0.1)])
def test_same_tree_as_the_naive_version(seed, n_classes, missing, exhaustive):
    X, y, _ = awkward(seed, 500, n_classes, missing)
    X = X.drop(columns=["copy", "constant", "zeros"])
    ordinal = (X.dtypes == "float64").tolist()
    coded = [naive.quantile_bins(x, 6) if cut else x for x, cut in zip(encode(X).matrix.T, ordinal, strict=True)]
    expected = naive.chaid(np.nan_to_num(np.transpose(coded), nan=naive.MISSING), y, ordinal, exhaustive, 25)
    learner = CHAIDClassifier if n_classes else CHAIDRegressor
    (tree,) = learner(bins=6, exhaustive=exhaustive, min_samples_leaf=25).fit(X, y).model_.members
    assert tree.n_leaves > 4
    assert naive.outline_of_tree(tree) == naive.outline(expected)


def test_any_categories_merge_but_only_neighbours_of_ordered_ones():
    X, y = counted(a=(80, 20), b=(20, 80), c=(78, 22), d=(76, 24))
    assert groups(CHAIDClassifier(max_depth=1).fit(X, y), X) == ["acd", "b"]
    assert groups(CHAIDClassifier(max_depth=1).fit(X.astype(pd.CategoricalDtype(ordered=True)), y), X) == [
        "a",
        "b",
        "cd",
    ]


@pytest.mark.parametrize(("counts", "expected"), [((79, 21), ["?a", "b", "c"]), ((0, 100), ["?", "a", "b", "c"])])
def test_missing_floats_to_its_like_or_stays_apart(counts, expected):
    X, y = counted(a=(80, 20), b=(55, 45), c=(30, 70), z=counts)
    X = X.where(X != "z")
    assert groups(CHAIDClassifier(max_depth=1).fit(X.astype(pd.CategoricalDtype(ordered=True)), y), X) == expected


def test_the_split_must_be_significant_after_adjustment():
    X, y = counted(a=(30, 20), b=(30, 20), c=(45, 55))  # a and b against c: p = 0.0337, one of 3 groupings
    assert [CHAIDClassifier(alpha_split=alpha).fit(X, y).get_n_leaves() for alpha in (0.100, 0.102)] == [1, 2]


def test_noise_is_seldom_split():
    rng = np.random.default_rng(0)
    draws = [(rng.integers(12, size=(400, 1)), rng.integers(2, size=400)) for _ in range(100)]
    assert sum(CHAIDClassifier(categorical_features=[0]).fit(X, y).get_depth() > 0 for X, y in draws) <= 5


@pytest.mark.parametrize(("rows", "split", "leaf"), [(200, 4, 2), (400, 16, 8), (1000, 100, 50), (3000, 100, 50)])
def test_automatic_minima(rows, split, leaf):
    X, y, _ = awkward(0, rows, 3)
    given = CHAIDClassifier(min_samples_split=split, min_samples_leaf=leaf, max_depth=None)
    assert CHAIDClassifier(max_depth=None).fit(X, y).fingerprint() == given.fit(X, y).fingerprint()


def test_new_rows():
    x = np.arange(300.0)[:, None]
    model = CHAIDRegressor().fit(x, np.repeat([1.0, 2.0, 6.0], [90, 90, 120]))
    assert model.predict([[-1e9], [89], [89.5], [1e9], [np.nan]]) == pytest.approx([1, 1, 2, 6, 3.3])


@pytest.mark.parametrize("learner", [CHAIDClassifier, CHAIDRegressor])
@pytest.mark.parametrize("ordered", [False, True])
def test_thousands_of_levels_are_pooled(learner, ordered):
    levels = np.arange(60_000) % 3000
    y = levels // 1500 if ordered else levels % 3
    X = pd.DataFrame({"x": pd.Categorical(levels, ordered=ordered)})
    model = learner().fit(X, y)
    assert model.get_n_leaves() == len(set(y))
    assert model.score(X, y) == pytest.approx(1)
