"""New trees from old: with other counts, or with subtrees grafted on."""

from collections.abc import Mapping

import numpy as np

from dtbench.model.node_table import NodeTable, join_tables, map_rows, map_table, node_table
from dtbench.model.tree import MEAN, PER_NODE, Tree, join_tests, offsets


def with_values(tree: Tree, n_classes: int) -> Tree:
    """Set the predictions from the stats. An empty leaf predicts as its parent does."""
    stats = tree.stats
    weight = tree.weight
    if np.count_nonzero(weight) < len(weight):
        source = np.where(weight == 0, tree.parents(), np.arange(tree.n_nodes))
        stats = stats.take(source, axis=0)
        weight = np.maximum(weight[source], 1e-300)
    value = map_table(np.divide, stats, weight[:, None]) if n_classes else stats[:, [MEAN]].copy()
    return tree._replace(stats=node_table(tree.stats), value=value)


def with_class_weights(tree: Tree, stats: NodeTable) -> Tree:
    """A classification tree with other stats, and the weights and predictions that follow from them."""
    weight = map_rows(lambda rows: rows.sum(axis=1), stats)
    return with_values(tree._replace(stats=stats, weight=weight), stats.shape[1])


def with_scaled_classes(tree: Tree, divisors: np.ndarray) -> Tree:
    """Each class's weights divided by its own number."""
    return with_class_weights(tree, map_table(lambda rows: rows / divisors, tree.stats))


def graft(tree: Tree, subtrees: Mapping[int, Tree]) -> Tree:
    """These nodes take the splits, and so the subtrees, of the given trees' roots. They keep their own stats.

    The old nodes keep their numbers and the new ones follow them, so the result is left to be compacted.
    """
    joined, roots = side_by_side([tree, *subtrees.values()])
    nodes = list(subtrees)
    for links in (joined.first_child, joined.n_children, joined.first_test, joined.n_tests, joined.fallback):
        links[nodes] = links[roots[1:]]
    return joined


def side_by_side(trees: list[Tree]) -> tuple[Tree, np.ndarray]:
    """The nodes of trees with hard thresholds in one set of arrays, not yet linked; and where their roots are."""
    sizes = np.array([tree.n_nodes for tree in trees])
    roots = offsets(sizes)[:-1]
    first_tests = offsets(np.array([len(tree.tests.column) for tree in trees]))[:-1]
    fields = {name: join_tables([getattr(tree, name) for tree in trees]) for name in PER_NODE}
    fields["first_child"] += roots.repeat(sizes)
    fields["first_test"] += first_tests.repeat(sizes)
    return trees[0]._replace(tests=join_tests([tree.tests for tree in trees]), **fields), roots
