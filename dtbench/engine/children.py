"""New nodes: what their cases add up to, and whether they are open for a search."""

from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases
from dtbench.engine.frontier import Frontier
from dtbench.engine.specs import NodeSpec
from dtbench.engine.tally import WEIGHT_SLACK
from dtbench.model.tree import MEAN, SQUARED_ERROR
from dtbench.runtime.intrinsics import add_exactly, choose
from dtbench.runtime.jit import inline, kernel


class Children(NamedTuple):
    """The nodes that some splits have made, in the order of their parents and branches."""

    weight: np.ndarray  # float64
    stats: np.ndarray  # float64, as in Tree
    size: np.ndarray  # int64: cases, the shared ones included
    share: np.ndarray  # float64: of the weight that was routed; set only where cases are shared


def root_of(cases: Cases, spec: NodeSpec) -> tuple[Frontier, bool]:
    """A frontier of the root alone, which is node 0, and whether the root is open."""
    n_cases = len(cases.row)
    root = Children(np.zeros(1), np.zeros((1, spec.n_classes or 2)), np.array([n_cases]), np.ones(1))
    depth, is_searched = _summarise_root(cases, spec, root)
    frontier = Frontier(
        start=np.array([0, n_cases]),
        cases=cases,
        weight=root.weight,
        stats=root.stats,
        depth=np.array([depth], np.int32),
        path=np.zeros(1, np.uint64),
        node=np.zeros(1, np.int64),
    )
    return frontier, is_searched


@kernel
def _summarise_root(cases: Cases, spec: NodeSpec, root: Children) -> tuple[int, bool]:
    """Fill in the root's weight and stats. Returns the depth that it counts as, and whether it is open."""
    weight = 0.0
    if spec.n_classes == 2:  # both sums fit in registers
        second_class = 0.0
        for case in range(len(cases.row)):
            weight = add_exactly(weight, cases.weight[case])
            second_class = add_exactly(second_class, cases.weight[case] * cases.target[case])
        root.stats[0, 0] = weight - second_class
        root.stats[0, 1] = second_class
    else:
        for case in range(len(cases.row)):
            count_case(root.stats[0], spec.n_classes, weight, cases.target[case], cases.weight[case])
            weight += cases.weight[case]
    root.weight[0] = weight
    depth = depth_of(root, 0, -1, spec)
    return depth, is_open(root, 0, depth, spec)


@inline
def count_case(stats: np.ndarray, n_classes: int, weight_before: float, target: float, weight: float) -> None:
    """Add one case to the stats of a node that had weight_before."""
    if n_classes:
        stats[np.uint32(target)] += weight
    elif weight_before == 0:
        stats[MEAN] = target
    else:  # Welford's update: equal targets leave exactly no error
        distance = target - stats[MEAN]
        step = distance * (weight / (weight_before + weight))
        stats[MEAN] += step
        stats[SQUARED_ERROR] += weight_before * distance * step


@inline
def summarise_two(
    cases: Cases, branches: np.ndarray, n_classes: int, positions: np.ndarray, children: Children, first: int
) -> None:
    """The usual split, where every branch is 0 or 1. Fill in the children `first` and the next, and the positions."""
    weights = children.weight[first : first + 2]
    stats = children.stats[first : first + 2]
    n_right = 0
    for case in range(len(branches)):
        positions[case] = choose(branches[case], n_right, case - n_right)
        n_right += branches[case]
    children.size[first] = len(branches) - n_right
    children.size[first + 1] = n_right
    if n_classes == 2:
        _count_two_classes(cases, branches, weights, stats)
        return
    for case in range(len(branches)):
        side = np.uint32(branches[case])
        count_case(stats[side], n_classes, weights[side], cases.target[case], cases.weight[case])
        weights[side] += cases.weight[case]


@inline
def _count_two_classes(cases: Cases, branches: np.ndarray, weights: np.ndarray, stats: np.ndarray) -> None:
    """Four sums fit in registers. They are exact, so the others come from them by subtraction."""
    total = 0.0
    total_second = 0.0
    right = 0.0
    right_second = 0.0
    for case in range(len(branches)):
        weight = cases.weight[case]
        on_right = weight * branches[case]
        total = add_exactly(total, weight)
        total_second = add_exactly(total_second, weight * cases.target[case])
        right = add_exactly(right, on_right)
        right_second = add_exactly(right_second, on_right * cases.target[case])
    weights[0] = total - right
    weights[1] = right
    stats[0, 1] = total_second - right_second
    stats[0, 0] = weights[0] - stats[0, 1]
    stats[1, 1] = right_second
    stats[1, 0] = right - right_second


@inline
def _risk(children: Children, child: int, n_classes: int) -> float:
    """The child's misclassified weight as a leaf, or its squared error."""
    if not n_classes:
        return children.stats[child, SQUARED_ERROR]
    majority = 0.0
    for label in range(n_classes):
        majority = max(majority, children.stats[child, label])
    return children.weight[child] - majority


@inline
def depth_of(children: Children, child: int, parent_depth: int, spec: NodeSpec) -> int:
    """The depth that a child counts as: deeper than it is, if its risk can pay for fewer levels than are left."""
    limits = spec.limits
    if limits.risk_per_level == 0:
        return parent_depth + 1
    n_levels = np.ceil(_risk(children, child, spec.n_classes) / limits.risk_per_level) - 1
    return int(max(parent_depth + 1, limits.max_depth - max(n_levels, 0)))


@inline
def is_open(children: Children, child: int, depth: int, spec: NodeSpec) -> bool:
    """Whether a child at this depth passes all the limits."""
    limits = spec.limits
    weight = children.weight[child]
    if depth >= limits.max_depth or children.size[child] < limits.min_rows or weight < limits.min_weight - WEIGHT_SLACK:
        return False
    return _risk(children, child, spec.n_classes) > max(limits.min_risk, limits.min_risk_share * weight)
