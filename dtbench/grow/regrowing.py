"""Works on a grown tree a batch of nodes at a time: hands their cases down, or grows their branches anew."""

from collections.abc import Callable

import numpy as np

from dtbench.data.cells import cells_of
from dtbench.grow.grower import Grower
from dtbench.grow.growth import Growth
from dtbench.grow.partition import Children, Settings, partition, route
from dtbench.grow.recipe import Recipe
from dtbench.grow.splits import Splits
from dtbench.search.frontier import Frontier, weight_quantum
from dtbench.tree.tree import STAY, Tree, join_tests, offsets, take_tests


def hand_down(tree: Tree, matrix: np.ndarray, frontier: Frontier, settings: Settings) -> tuple[Children, Frontier]:
    """Divide the cases of these nodes of the tree by their tests. The children are named in turn from 1."""
    links = (each[frontier.node] for each in (tree.n_children, tree.first_test, tree.n_tests, tree.fallback))
    splits = Splits._make([*links, tree.tests])
    branches = route(cells_of(matrix), frontier, splits)
    return partition(frontier, splits.n_children, branches, settings, 1, 0)[:2]


def regrow(grower: Grower, recipe: Recipe, finish: Callable[[Tree], Tree], tree: Tree, frontier: Frontier) -> Tree:
    """Keep these nodes' tests and grow all below them anew. The new nodes follow the old, which keep their numbers.

    The new subtrees grow together, under a root of their own, and `finish` must leave that root's children in place.
    """
    settings = Settings(recipe.limits, recipe.rules.n_classes, weight_quantum(tree.weight[0]))
    children, opened = hand_down(tree, grower.table.matrix, frontier, settings)
    growth, zero = Growth(n_nodes=1), np.zeros(1, np.int32)
    n_subtrees, first_test = np.full(1, len(children.weight), np.int32), tree.first_test[frontier.node[:1]]
    growth.add_level(
        zero, Splits(n_subtrees, zero, zero + 1, zero + STAY, take_tests(tree.tests, first_test)), children
    )
    if opened.n_nodes:
        grower.grow_below(opened, recipe, settings, growth)
    root = children._replace(weight=tree.weight[:1], stats=tree.stats[:1])
    forest = finish(growth.tree(root, settings.n_classes))

    forest = forest._replace(
        first_child=forest.first_child + tree.n_nodes, first_test=forest.first_test + len(tree.tests.column)
    )
    per_node = (np.concatenate(pair) for pair in zip(tree[:8], forest[:8], strict=True))
    grafted = Tree._make([*per_node, join_tests([tree.tests, forest.tests]), *tree[9:]])
    grafted.first_child[frontier.node] = tree.n_nodes + 1 + offsets(tree.n_children[frontier.node])[:-1]
    return grafted
