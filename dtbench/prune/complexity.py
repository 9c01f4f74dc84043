"""Cost-complexity pruning: the nested subtrees of a tree, and the choice among them by cross-validation.

A split's complexity is the price of a leaf at which it is cut. It never exceeds its parent's, and a leaf's is 0.
"""

from typing import NamedTuple

import numpy as np

from dtbench.model.tree import Tree
from dtbench.prune.held_out import Losses
from dtbench.prune.subtrees import child_sums
from dtbench.runtime.jit import inline, kernel

_TIE = 1e-12  # complexities this close, relatively, are one
_NONE = -1
_LEFT = 0  # the columns of a heap's links
_RIGHT = 1


class Path(NamedTuple):
    """Nested subtrees, from the root alone to the largest. Each is the best from its price up to the one before."""

    price: np.ndarray
    n_splits: np.ndarray
    n_leaves: np.ndarray
    risk: np.ndarray


def risk_falls(tree: Tree, risks: np.ndarray) -> np.ndarray:
    """How much each split lowers the risk."""
    falls = risks - child_sums(tree, risks)
    return np.where((tree.n_children > 0) & (falls > _TIE * risks), falls, 0.0)


class _Groups(NamedTuple):
    """Each split with those that are cut together with it. The groups under a node form a skew max-heap."""

    complexity: np.ndarray
    fall: np.ndarray
    n_added: np.ndarray  # of leaves
    links: np.ndarray  # int32 (nodes, 2): its children in the heap, or _NONE
    top: np.ndarray  # int32: of the node's own heap


def weakest_links(tree: Tree, falls: np.ndarray) -> np.ndarray:
    """Breiman's complexities, exactly. Bottom up, a split absorbs the groups below it that would outlast it."""
    groups = _Groups(
        complexity=np.zeros(tree.n_nodes),
        fall=falls.copy(),
        n_added=tree.n_branches - 1.0,
        links=np.full((tree.n_nodes, 2), _NONE, np.int32),
        top=np.full(tree.n_nodes, _NONE, np.int32),
    )
    _form_groups(tree.first_child, tree.n_children, groups)
    return capped_by_parents(tree, groups.complexity)


@kernel
def _form_groups(first_child: np.ndarray, n_children: np.ndarray, groups: _Groups) -> None:
    """Fill in the groups, which start with one split each. Children must be numbered after their parents."""
    for node in range(len(n_children) - 1, -1, -1):
        if n_children[node] == 0:
            continue
        top = _NONE
        for child in range(first_child[node], first_child[node] + n_children[node]):
            top = _meld(groups, top, groups.top[child])
        while top != _NONE and groups.complexity[top] * groups.n_added[node] >= groups.fall[node]:
            groups.fall[node] += groups.fall[top]
            groups.n_added[node] += groups.n_added[top]
            top = _meld(groups, groups.links[top, _LEFT], groups.links[top, _RIGHT])
        groups.complexity[node] = groups.fall[node] / max(groups.n_added[node], 1.0)
        groups.top[node] = node
        groups.links[node, _LEFT] = top


@inline
def _meld(groups: _Groups, one: int, other: int) -> int:
    """Join two heaps, and return the new top."""
    top = _NONE
    last = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and groups.complexity[other] > groups.complexity[one]):
            one, other = other, one
        if last == _NONE:
            top = one
        else:
            groups.links[last, _LEFT] = one
        if other == _NONE:
            break
        last = one
        one = groups.links[one, _RIGHT]
        groups.links[last, _RIGHT] = groups.links[last, _LEFT]
    return top


def capped_by_parents(tree: Tree, complexity: np.ndarray) -> np.ndarray:
    """A copy of the complexities in which none exceeds its parent's."""
    capped = complexity.copy()
    _cap_by_parents(tree.first_child, tree.n_children, capped)
    return capped


@kernel
def _cap_by_parents(first_child: np.ndarray, n_children: np.ndarray, complexity: np.ndarray) -> None:
    """Lower each complexity to its parent's, in place. Children must be numbered after their parents."""
    for node in range(len(complexity)):
        for child in range(first_child[node], first_child[node] + n_children[node]):
            complexity[child] = min(complexity[child], complexity[node])


def cut_at(tree: Tree, complexity: np.ndarray, price: float) -> Tree:
    """The subtree that is best at this price of a leaf."""
    return tree.cut(complexity <= price * (1 + _TIE))


def pruning_path(tree: Tree, complexity: np.ndarray, falls: np.ndarray, root_risk: float, floor: float = 0.0) -> Path:
    """A subtree for each distinct complexity above the floor, and one for the floor."""
    kept = np.flatnonzero(complexity > floor * (1 + _TIE))
    kept = kept[np.argsort(-complexity[kept], kind="stable")]
    prices = np.append(complexity[kept], floor)
    n_splits = np.flatnonzero(np.append(True, prices[1:] * (1 + _TIE) < prices[:-1]))
    leaves_added = np.append(0, (tree.n_branches - 1)[kept].cumsum())[n_splits]
    risk_removed = np.append(0, falls[kept].cumsum())[n_splits]
    return Path(
        price=prices[n_splits],
        n_splits=n_splits,
        n_leaves=1 + leaves_added,
        risk=np.maximum(root_risk - risk_removed, 0.0),
    )


def typical_prices(prices: np.ndarray) -> np.ndarray:
    """A price that stands for each subtree of a path: the geometric mean of its range's ends."""
    return np.append(np.inf, np.sqrt(prices[1:]) * np.sqrt(prices[:-1]))


def losses_at(tree: Tree, complexity: np.ndarray, losses: Losses, prices: np.ndarray) -> np.ndarray:
    """The summed losses and squared losses, as (2, prices), of the tree when cut at each of these falling prices."""
    inner = tree.n_children.nonzero()[0]
    first_kept = np.searchsorted(-prices * (1 + _TIE), -complexity[inner], "right")
    sums = np.empty((2, len(prices)))
    for power, (reaching, ending) in enumerate(zip(losses.reaching, losses.ending, strict=True)):
        changes = (ending + child_sums(tree, reaching) - reaching)[inner]
        sums[power] = reaching[0] + np.bincount(first_kept, changes, len(prices) + 1)[:-1].cumsum()
    return np.maximum(sums, 0.0)


def within_one_standard_error(errors: np.ndarray, deviations: np.ndarray) -> int:
    """The first, and so smallest, subtree whose error is within a standard error of the least."""
    best = errors.argmin()
    return int(np.argmax(errors <= (errors[best] + deviations[best]) * (1 + _TIE)))
