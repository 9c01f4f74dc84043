"""C5.0's regrowing: a raised child keeps its test, and all below that is grown anew from its new cases."""

from collections.abc import Callable

import numpy as np

from dtbench.data.cells import cells_of
from dtbench.engine.cases import weight_quantum
from dtbench.engine.frontier import Frontier
from dtbench.engine.grower import Grower
from dtbench.engine.growth import Growth
from dtbench.engine.recipe import Recipe
from dtbench.engine.replay import hand_down
from dtbench.engine.splits import Splits, route, splits_of
from dtbench.model.edits import side_by_side
from dtbench.model.tree import STAY, Tree, offsets, take_tests


def regrow(
    grower: Grower, matrix: np.ndarray, recipe: Recipe, finish: Callable[[Tree], Tree], tree: Tree, nodes: Frontier
) -> Tree:
    """Keep these nodes' tests and grow all below them anew. The new nodes follow the old, which keep their numbers.

    The new subtrees grow together, under a root of their own, and `finish` must leave that root's children in place.
    """
    quantum = weight_quantum(tree.weight[0])
    splits = splits_of(tree, nodes.node)
    branches = route(cells_of(matrix), nodes.start, nodes.cases.row, splits)
    job, _ = grower.prepare(recipe, nodes.n_cases, quantum)
    division = hand_down(nodes, splits.n_children, branches, job.node_spec)

    growth = Growth(n_nodes=1)
    growth.add_level(np.zeros(1, np.int64), _stand_in_split(splits), division.children)
    for roots in division.open_children():
        growth = grower.grow_below(roots, *grower.prepare(recipe, roots.n_cases, quantum), growth)
    forest = finish(growth.as_tree(tree.weight[:1], tree.stats[:1], grower.n_classes))

    joined, (_, forest_root) = side_by_side([tree, forest])
    joined.first_child[nodes.node] = forest_root + 1 + offsets(splits.n_children)[:-1]
    return joined


def _stand_in_split(splits: Splits) -> Splits:
    """One split that has the children of all these. Its test is borrowed, and is never asked."""
    return Splits(
        n_children=np.array([splits.n_children.sum()], np.int32),
        first_test=np.zeros(1, np.int32),
        n_tests=np.ones(1, np.int32),
        fallback=np.array([STAY], np.int32),
        tests=take_tests(splits.tests, splits.first_test[:1]),
    )
