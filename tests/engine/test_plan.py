"""A plan is a function of the shape, the recipe and the threads; and the driver follows the one that it is given."""

import itertools

import numpy as np
import pytest

from dtbench import CARTClassifier
from dtbench.engine.criteria.gini import Gini
from dtbench.engine.plan import DEFAULT_TUNING, Parallelism, Plan, Search, Shape, Stage, Tasks, can_serve, make_plan
from dtbench.engine.recipe import ColumnSample, Missing, Recipe
from dtbench.engine.search.searches import ListSearch
from dtbench.engine.specs import Limits

PLAIN = Recipe(Gini())
SURROGATES = Recipe(Gini(), missing=Missing.MAJORITY, n_surrogates=5)
SMOOTH = Shape(n_rows=10**6, n_cases=10**6, n_columns=20, n_classes=2, has_missing=False, n_numeric=20)
TIED = SMOOTH._replace(n_few_valued=20, n_values=400)


@pytest.mark.parametrize(
    ("shape", "recipe", "n_cases", "expected"),
    [
        (SMOOTH, PLAIN, 2401, Search.BOUNDS),
        (SMOOTH, PLAIN, 2400, Search.DEPTH_FIRST),
        (SMOOTH._replace(n_classes=10), PLAIN, 5000, Search.DEPTH_FIRST),
        (SMOOTH._replace(has_missing=True), PLAIN, 2400, Search.LISTS),
        (SMOOTH, SURROGATES, 5000, Search.LISTS),
        (TIED, PLAIN, 101, Search.TABLES),
        (TIED, PLAIN, 100, Search.DEPTH_FIRST),
        (TIED, SURROGATES, 2, Search.TABLES),
        (SMOOTH._replace(nonzero_share=0.05), PLAIN, 5000, Search.NONZEROS),
        (SMOOTH._replace(nonzero_share=0.05), Recipe(Gini(), limits=Limits(max_depth=3)), 5000, Search.BOUNDS),
        (SMOOTH._replace(n_classes=1000), PLAIN, 5000, Search.LISTS),
        (SMOOTH, Recipe(Gini(), column_sample=ColumnSample(4)), 5000, Search.SAMPLED),
        (SMOOTH, Recipe(Gini(), numeric_search=ListSearch), 5000, Search.OWN),
    ],
)
def test_which_search_a_node_gets(shape, recipe, n_cases, expected):
    assert make_plan(shape, recipe, Parallelism(), DEFAULT_TUNING).search_for(n_cases) is expected


def test_every_plan_reaches_the_leaves_with_searches_that_serve():
    recipes = (
        PLAIN,
        SURROGATES,
        Recipe(Gini(), column_sample=ColumnSample(1)),
        Recipe(Gini(), numeric_search=ListSearch),
    )
    means = Parallelism(), Parallelism(8), Parallelism(1, True), Parallelism(8, True), Parallelism(2, True, 500)
    for n_rows, n_columns, n_classes, share, few, recipe, parallelism in itertools.product(
        [1, 2, 2400, 10**5, 10**8], [1, 30, 10**5], [2, 2000], [0.0, 0.1, 1.0], [0, 1], recipes, means
    ):
        shape = Shape(n_rows, n_rows, n_columns, n_classes, False, n_columns, few, 9 * few, share)
        stages = make_plan(shape, recipe, parallelism, DEFAULT_TUNING).stages
        sizes = [stage.down_to for stage in stages]
        assert sizes == sorted(sizes, reverse=True)
        assert sizes[-1] == 0
        assert all(can_serve(stage.search, shape, recipe) for stage in stages)
        if parallelism.on_workers:  # the client searches nothing itself
            above_subtrees = itertools.takewhile(lambda stage: stage.tasks is not Tasks.SUBTREES, stages)
            assert all(stage.tasks is Tasks.COLUMNS and not stage.search.is_depth_first for stage in above_subtrees)


@pytest.fixture(scope="module")
def training():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(3000, 3)) * (rng.random((3000, 3)) < 0.5), rng.integers(5, size=3000)])
    return CARTClassifier(n_jobs=2).prepare(X, X.sum(axis=1) + rng.normal(size=3000) > 2)


@pytest.mark.parametrize(
    "stages",
    [
        *([Stage(search)] for search in (Search.BOUNDS, Search.TABLES, Search.DEPTH_FIRST, Search.NONZEROS)),
        [Stage(Search.BOUNDS, 900), Stage(Search.TABLES, 200, 500), Stage(Search.LISTS, 20), Stage(Search.NONZEROS)],
        [
            Stage(Search.BOUNDS, 900, tasks=Tasks.COLUMNS),
            Stage(Search.LISTS, 50, 0, Tasks.SUBTREES, 300),
            Stage(Search.DEPTH_FIRST, 0, 70),
        ],
    ],
    ids=lambda stages: "-".join(stage.search.name for stage in stages),
)
def test_a_given_plan_is_followed_and_changes_nothing(training, stages):
    grower = training.grower
    expected = grower.grow(PLAIN, training.cases, Plan((Stage(Search.LISTS),), 3000))
    plan = Plan(tuple(stages), 3000)
    grower.n_searched.clear()
    tree = grower.grow(PLAIN, training.cases, plan)
    assert training.model(tree).fingerprint() == training.model(expected).fingerprint()
    sizes = expected.weight[expected.n_children > 0]
    for search in {stage.search for stage in stages}:
        n_split = sum(plan.search_for(size) is search for size in sizes)
        n_impure = sum(plan.search_for(size) is search for size in expected.weight[expected.stats.min(axis=1) > 0])
        assert 0 < n_split <= grower.n_searched[search] <= n_impure


def test_a_plan_that_cannot_grow_the_recipe_is_refused(training):
    with pytest.raises(ValueError, match="BOUNDS cannot grow"):
        training.grower.grow(SURROGATES, training.cases, Plan((Stage(Search.BOUNDS),), 3000))
    with pytest.raises(ValueError, match="down to 0"):
        training.grower.grow(PLAIN, training.cases, Plan((Stage(Search.LISTS, 100),), 3000))
