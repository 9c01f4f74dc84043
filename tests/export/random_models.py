"""Seeded models that use everything the Model type can express, with rows that probe their edges."""

import numpy as np
import pandas as pd

from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Column, Kind, Schema
from dtbench.model import tree as trees
from dtbench.model.model import Model, Voting
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, STAY, Tree, offsets

DAY = 86_400e6
BIG = tuple(2**53 + step for step in (0, 1, 2, 3, 5, 8, 9))
SCHEMA = Schema(
    (
        Column("R&D<5"),
        Column('a"b'),
        Column("order", Kind.CATEGORY, ("l'eau", "a, b", "<b>", "back\\slash", "是", "missing", "--", "x\x1b[2J")),
        Column("年龄", Kind.CATEGORY, (1, 2, 30)),
        Column("paid", Kind.CATEGORY, (False, True)),
        Column("when", Kind.DATE),
        Column("id", Kind.BIG_INTEGER, BIG),
    ),
    named=True,
)
CLASSES = np.array(["it's", "line\nbreak", "好"], object)
# The encoded values of each ordered column. Thresholds are drawn from them too, so rows land exactly on thresholds.
GRIDS = {
    0: np.array([-1.5e308, -2.5, 0, 1e-300, 1e-9, 2e-5, np.nextafter(2e-5, 1), 0.3, 0.1 + 0.2, 20240103, 1.6e308]),
    1: np.sort(np.random.default_rng(0).normal(size=12)),
    5: np.array([-400 * DAY - 1, 0, 19_000 * DAY - 1, 19_000 * DAY, 19_000 * DAY + 1, 19_000 * DAY + 1e6, 2e4 * DAY]),
    6: np.arange(len(BIG), dtype=float),
}


def make_tests(entries):
    """From (column, on_levels, keys, branches) for each test."""
    column, on_levels, keys, branches = zip(*entries, strict=True) if entries else ([], [], [], [])
    return trees.Tests(
        np.array(column, np.int32),
        np.array(on_levels, bool),
        np.ones(len(entries)),
        offsets(np.array([len(each) for each in keys], np.int64)),
        np.array([key for each in keys for key in each], float),
        np.array([branch for each in branches for branch in each], np.int32),
    )


def make_tree(n_children, tests, fallback, stats, regression=False, soft_bounds=()):
    """From lists by node, breadth first; `tests` holds a list for each node."""
    n_children, stats = np.array(n_children, np.int32), np.array(stats, float)
    n_tests, weight = np.array([len(each) for each in tests], np.int32), stats.sum(axis=1)
    even = np.full_like(stats, 1 / stats.shape[1])
    return Tree(
        first_child=(n_children.cumsum(dtype=np.int32) - n_children + 1) * (n_children > 0),
        n_children=n_children,
        first_test=n_tests.cumsum(dtype=np.int32) - n_tests,
        n_tests=n_tests,
        fallback=np.array(fallback, np.int32),
        weight=weight,
        stats=stats,
        value=stats[:, :1] / 3 - 1
        if regression
        else np.divide(stats, weight[:, None], even, where=weight[:, None] > 0),
        tests=make_tests([test for each in tests for test in each]),
        soft_bounds=np.array(soft_bounds, float).reshape(-1, 2),
    )


def stump(column, threshold, stats=((20, 20), (20, 0), (0, 20)), fallback=SHARE):
    tree = make_tree([2, 0, 0], [[(0, False, [threshold, np.inf], [0, 1])], [], []], [fallback, STAY, STAY], stats)
    return Model(Schema((column,), True), "y", np.array(["a", "b"]), (tree,))


def chain(depth, fallback):
    """Tells x = 0..depth apart by parity, one value at each level."""
    n_children, tests, stats = [], [], []
    for x in range(depth):
        n_children += [2, 0]
        tests += [[(0, False, [x + 0.5, np.inf], [0, 1])], []]
        stats += [[(depth + 1 - x) / 2] * 2, [1 - x % 2, x % 2]]
    fallbacks = [fallback, STAY] * depth + [STAY]
    tree = make_tree([*n_children, 0], [*tests, []], fallbacks, [*stats, [1 - depth % 2, depth % 2]])
    return Model(Schema((Column("x"),), True), "y", np.array([0, 1]), (tree,))


def random_test(rng, n_branches):
    column = int(rng.integers(len(SCHEMA.columns)))
    if column in GRIDS:
        cuts = np.sort(rng.choice(GRIDS[column][:-1], rng.integers(1, n_branches + 1), replace=False))
        return column, False, [*cuts, np.inf], (np.arange(len(cuts) + 1) + rng.integers(2)) % n_branches
    n_levels = len(SCHEMA.columns[column].levels)
    codes = np.sort(rng.choice(n_levels, rng.integers(1, n_levels + 1), replace=False))
    return column, True, codes, rng.integers(n_branches, size=len(codes))


def random_tree(rng, regression, divides, surrogates):
    n_children, tests, fallback, soft_bounds = [], [], [], []
    n_nodes, size = 1, rng.choice([1, 8, 40], p=[0.05, 0.25, 0.7])
    while len(n_children) < n_nodes:
        width = int(rng.choice([2, 2, 3, 4])) if n_nodes < size and (n_nodes == 1 or rng.random() < 0.8) else 0
        own = [random_test(rng, width) for _ in range(rng.integers(1, 4 if surrogates else 2))] if width else []
        bounds = [np.nan, np.nan]
        if divides and width == 2 and rng.random() < 0.5:
            column = int(rng.choice([1, 5, 6]))
            low, cut, high = np.sort(rng.choice(GRIDS[column][:-1], 3))
            own[0], bounds = (column, False, [cut, np.inf], [0, 1]), [low, high]
        n_children.append(width)
        tests.append(own)
        fallback.append(rng.choice([STAY, 0, width - 1, *[SHARE] * 3 * divides]) if width else STAY)
        soft_bounds.append(bounds)
        n_nodes += width
    stats = rng.integers(4, size=(n_nodes, 2 if regression else len(CLASSES))).astype(float)
    for node in range(n_nodes):  # a first child is never empty, so there is always weight to share by
        stats[min(sum(n_children[:node]) + 1, n_nodes - 1), 0] += n_children[node] > 0
    return make_tree(n_children, tests, fallback, stats, regression, soft_bounds if divides else ())


def random_rules(rng):
    lengths = rng.integers(1, 4, size=rng.choice([0, 3, 12], p=[0.1, 0.3, 0.6]))
    covered = rng.integers(2, 30, len(lengths)).astype(float)
    return RuleSet(
        start=offsets(lengths),
        conditions=make_tests([random_test(rng, 2) for _ in range(lengths.sum())]),
        label=rng.integers(len(CLASSES), size=len(lengths)).astype(np.int32),
        vote=rng.choice([0.5, 0.75, 0.9], len(lengths)),
        covered=covered,
        correct=covered - 1,
        default=rng.dirichlet(np.ones(len(CLASSES))),
    )


KINDS = ["plain", "surrogates", "divided", "regression", "divided regression", "rules", "boosted", "boosted rules"]
KINDS += ["binned", "boosted binned"]


def random_model(kind, seed):
    rng = np.random.default_rng([KINDS.index(kind), seed])
    regression, n_members = "regression" in kind, 4 if "boosted" in kind else 1
    has_surrogates = kind != "plain" and "binned" not in kind
    members = tuple(
        random_rules(rng)
        if "rules" in kind
        else random_tree(rng, regression, "divided" in kind or kind == "boosted", has_surrogates)
        for _ in range(n_members)
    )
    if "binned" in kind:
        members = tuple(member._replace(missing_is_value=True) for member in members)
    voting = Voting.SINGLE if n_members == 1 else [Voting.WEIGHT, Voting.CONFIDENCE][seed % 2]
    weights = (1.0,) if n_members == 1 else tuple(rng.choice([0.5, 1.0, 1.5], n_members).tolist())
    costs = rng.integers(1, 4, (3, 3)) * (1 - np.eye(3)) if seed % 3 == 2 and not regression else None
    return Model(SCHEMA, "y<", None if regression else CLASSES, members, weights, voting, costs)


def random_rows(n_rows=150, seed=0):
    """The same rows encoded and as a user holds them, with missing cells and unseen levels."""
    rng = np.random.default_rng(seed)
    matrix, frame = np.empty((n_rows, len(SCHEMA.columns))), {}
    for index, column in enumerate(SCHEMA.columns):
        cells = rng.choice(GRIDS.get(index, len(column.levels)), n_rows).astype(float)
        missing = rng.random(n_rows) < 0.2
        matrix[:, index] = np.where(missing, np.nan, cells)
        if column.kind is Kind.NUMBER:
            values = pd.Series(cells)
        elif column.kind is Kind.DATE:
            values = pd.Series(cells.astype(np.int64).astype("datetime64[us]"))
        else:
            values = pd.Series([column.levels[int(cell)] for cell in cells]).convert_dtypes()
        frame[column.name] = values.mask(missing)
    for name, unseen in (("order", "new"), ("年龄", 7)):
        is_unseen = frame[name].isna() & (rng.random(n_rows) < 0.5)
        frame[name] = frame[name].mask(is_unseen, unseen)
        matrix[is_unseen, SCHEMA.names.index(name)] = UNSEEN
    return matrix, pd.DataFrame(frame)
