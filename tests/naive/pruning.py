"""Slow, obvious pruning. A pruned tree is the set of nodes that are still split."""

from itertools import product

import numpy as np

from dtbench.model.predict import Walker


def prunings(tree, node=0):
    """Every subtree that keeps the root."""
    below = product(*(prunings(tree, child) for child in tree.children(node))) if tree.n_children[node] else ()
    return [frozenset(), *(frozenset({node}).union(*parts) for parts in below)]


def leaves(tree, split):
    return [child for node in split for child in tree.children(node) if child not in split] or [0]


def build(tree, split):
    return tree.cut(~np.isin(np.arange(tree.n_nodes), list(split)))


def cheapest(tree, cost):
    """The smallest of the subtrees of least cost."""
    return build(tree, min(prunings(tree), key=lambda split: (round(cost(split), 9), len(split))))


def errors(tree, node):
    return tree.weight[node] - tree.stats[node].max()


def loss(tree, matrix, y, regression=False):
    values = Walker(tree).values(matrix)
    return np.sum((values[:, 0] - y) ** 2 if regression else values.argmax(axis=1) != y)


def subtree(tree, node, split):
    return {node}.union(*(subtree(tree, child, split) for child in tree.children(node))) if node in split else set()


def weakest_links(tree, risks):
    """Cut the link that saves least risk per leaf, again and again. Returns the price at which each node went."""
    split, prices = set(tree.n_children.nonzero()[0]), np.zeros(tree.n_nodes)

    def strength(node):
        ends = leaves(tree, subtree(tree, node, split))
        return (risks[node] - risks[ends].sum()) / (len(ends) - 1)

    while split:
        weakest = min(split, key=strength)
        gone = subtree(tree, weakest, split)
        prices[list(gone)] = strength(weakest)
        split -= gone
    return prices


def grown_while_it_helps(tree, held_out_loss):
    split, pending = set(), [0]
    for node in pending:
        if tree.n_children[node] and held_out_loss(split | {node}) < held_out_loss(split) - 1e-9:
            split.add(node)
            pending += tree.children(node)
    return build(tree, split)
