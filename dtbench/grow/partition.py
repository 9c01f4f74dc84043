"""Sends a level's cases to the children, and opens those worth searching."""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.grow.recipe import Limits
from dtbench.grow.splits import Splits
from dtbench.intrinsics import add_exactly, choose
from dtbench.jit import inline, kernel
from dtbench.search.criteria import WEIGHT_SLACK
from dtbench.search.frontier import NO_MOVES, Cases, Frontier, Moves, cases_of, quantise
from dtbench.tree.predict import all_routed, route_rows
from dtbench.tree.tree import MEAN, SHARE, SQUARED_ERROR, STAY, offsets


class Children(NamedTuple):
    weight: np.ndarray  # float64
    stats: np.ndarray  # float64, as in Tree
    size: np.ndarray  # int64: cases, the shared ones included
    share: np.ndarray  # float64: of the weight that was routed; set only where cases are shared


class Settings(NamedTuple):
    limits: Limits
    n_classes: int
    quantum: float  # of weight


def route(cells: Cells, frontier: Frontier, splits: Splits) -> np.ndarray:
    """Each case's branch, or STAY or SHARE."""
    branches = np.empty(len(frontier.cases.row), np.int32)
    _route(cells, frontier.start, frontier.cases.row, splits, branches)
    return branches


@kernel
def _route(cells: Cells, start: np.ndarray, all_rows: np.ndarray, splits: Splits, all_branches: np.ndarray) -> None:
    for node in range(len(splits.n_tests)):
        rows, branches = all_rows[start[node] : start[node + 1]], all_branches[start[node] : start[node + 1]]
        if splits.n_tests[node] == 0:
            for case in range(len(rows)):
                branches[case] = STAY
        else:
            route_rows(splits, node, cells, rows, branches)


def first_frontier(cases: Cases, settings: Settings) -> tuple[Children, Frontier]:
    """The root, and a frontier that holds it if it is open."""
    root = Children(np.zeros(1), np.zeros((1, settings.n_classes or 2)), np.array([len(cases.row)]), np.ones(1))
    start, depth, name = np.array([0, len(cases.row)]), np.zeros(1, np.int32), np.zeros(1, np.int64)
    depth[0], searched = _summarise_root(cases, settings, root)
    frontier = Frontier(start, cases, root.weight, root.stats, depth, name)
    return root, frontier if searched else frontier.between(0, 0)


def partition(
    frontier: Frontier, n_children: np.ndarray, branches: np.ndarray, settings: Settings, first_name: int, small: int
) -> tuple[Children, Frontier, Frontier | None, Moves]:
    """The children, named from first_name; the open ones of more than `small` cases; and the other open ones."""
    first_child = offsets(n_children)
    count = first_child[-1]
    stats = np.zeros((count, frontier.stats.shape[1]))
    children = Children(np.zeros(count), stats, np.empty(count, np.int64), np.empty(count))
    moves = Moves(
        frontier.start,
        frontier.cases,
        branches,
        np.empty(len(branches), np.uint32),
        first_child,
        np.zeros(frontier.n_nodes, np.int64),
        np.zeros(count, np.int64),
        np.empty(count, np.int64),
    )
    _summarise(frontier, moves, settings, children)
    n_large, n_open, n_cases = _number_open(frontier.depth, moves, settings, small, children)
    opened = Frontier(
        np.zeros(n_open + 1, np.int64),
        _unfilled_cases(n_cases + 1),  # the last place takes the cases of closed children
        np.empty(n_open),
        np.empty((n_open, frontier.stats.shape[1])),
        np.empty(n_open, np.int32),
        np.empty(n_open, np.int64),
    )
    _move(frontier, moves, children, settings, first_name, opened)
    opened = opened._replace(cases=opened.cases.take(slice(n_cases)))
    if n_large == count:
        moves = moves._replace(cases=NO_MOVES.cases)  # frees them a level sooner
    if n_large == n_open:
        return children, opened, None, moves
    moves.successor[moves.successor >= n_large] = -1
    return children, opened.between(0, n_large), opened.between(n_large, n_open), moves


def _unfilled_cases(n_cases: int) -> Cases:
    return Cases(np.empty(n_cases, np.uint32), np.empty(n_cases), np.empty(n_cases))


@inline
def _count(stats: np.ndarray, n_classes: int, weight_before: float, target: float, weight: float) -> None:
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
    """The usual split, with every case routed. Its children are `first` and the next."""
    n_right, weights, stats = 0, children.weight[first : first + 2], children.stats[first : first + 2]
    for case in range(len(branches)):
        positions[case] = choose(branches[case], n_right, case - n_right)
        n_right += branches[case]
    children.size[first], children.size[first + 1] = len(branches) - n_right, n_right
    if n_classes == 2:  # its sums fit in registers, and are exact, so they may be subtracted
        total, second, right, right_second = 0.0, 0.0, 0.0, 0.0
        for case in range(len(branches)):
            weight, target = cases.weight[case], cases.target[case]
            on_right = weight * branches[case]
            total, second = add_exactly(total, weight), add_exactly(second, weight * target)
            right, right_second = add_exactly(right, on_right), add_exactly(right_second, on_right * target)
        weights[0], weights[1], stats[0, 1], stats[1, 1] = total - right, right, second - right_second, right_second
        stats[0, 0], stats[1, 0] = weights[0] - stats[0, 1], right - right_second
        return
    for case in range(len(branches)):
        side = np.uint32(branches[case])
        _count(stats[side], n_classes, weights[side], cases.target[case], cases.weight[case])
        weights[side] += cases.weight[case]


@kernel
def _summarise(frontier: Frontier, moves: Moves, settings: Settings, children: Children) -> None:
    for node in range(len(frontier.node)):
        first, stop = moves.first_child[node], moves.first_child[node + 1]
        if first == stop:
            continue
        cases, span = cases_of(frontier, node), slice(frontier.start[node], frontier.start[node + 1])
        branches, positions = moves.branch[span], moves.position[span]
        n_routed, weights, stats = moves.n_routed[first:stop], children.weight[first:stop], children.stats[first:stop]
        if stop - first == 2 and all_routed(branches):
            summarise_two(cases, branches, settings.n_classes, positions, children, first)
            n_routed[0], n_routed[1] = children.size[first], children.size[first + 1]
            continue
        n_shared, routed_weight = 0, 0.0
        for case in range(len(branches)):
            if branches[case] >= 0:
                branch = np.uint32(branches[case])
                positions[case] = n_routed[branch]
                _count(stats[branch], settings.n_classes, weights[branch], cases.target[case], cases.weight[case])
                n_routed[branch] += 1
                weights[branch] += cases.weight[case]
                routed_weight += cases.weight[case]
            else:
                positions[case] = n_shared
                n_shared += branches[case] == SHARE
                moves.n_unrouted[node] += 1
        for each in range(len(weights)):
            children.share[first + each] = share = weights[each] / routed_weight
            children.size[first + each] = n_routed[each] + (n_shared if share > 0 else 0)
            for case in range(len(branches) if n_shared and share > 0 else 0):
                if branches[case] == SHARE:
                    part = quantise(cases.weight[case] * share, settings.quantum)
                    _count(stats[each], settings.n_classes, weights[each], cases.target[case], part)
                    weights[each] += part


@inline
def _risk(children: Children, child: int, n_classes: int) -> float:
    majority = 0.0
    for label in range(n_classes):
        majority = max(majority, children.stats[child, label])
    return children.weight[child] - majority if n_classes else children.stats[child, SQUARED_ERROR]


@inline
def depth_of(children: Children, child: int, parent_depth: int, settings: Settings) -> int:
    limits = settings.limits
    if limits.risk_per_level == 0:
        return parent_depth + 1
    n_levels = np.ceil(_risk(children, child, settings.n_classes) / limits.risk_per_level) - 1
    return int(max(parent_depth + 1, limits.max_depth - max(n_levels, 0)))


@inline
def is_open(children: Children, child: int, depth: int, settings: Settings) -> bool:
    limits, weight, risk = settings.limits, children.weight[child], _risk(children, child, settings.n_classes)
    is_large = children.size[child] >= limits.min_rows and weight >= limits.min_weight - WEIGHT_SLACK
    return is_large and depth < limits.max_depth and risk > max(limits.min_risk, limits.min_risk_share * weight)


@kernel
def _summarise_root(cases: Cases, settings: Settings, root: Children) -> tuple[int, bool]:
    """Returns the depth that it counts as, and whether it is open."""
    weight, second = 0.0, 0.0
    if settings.n_classes == 2:
        for case in range(len(cases.row)):
            weight = add_exactly(weight, cases.weight[case])
            second = add_exactly(second, cases.weight[case] * cases.target[case])
        root.stats[0, 0], root.stats[0, 1] = weight - second, second
    else:
        for case in range(len(cases.row)):
            _count(root.stats[0], settings.n_classes, weight, cases.target[case], cases.weight[case])
            weight += cases.weight[case]
    root.weight[0] = weight
    depth = depth_of(root, 0, -1, settings)
    return depth, is_open(root, 0, depth, settings)


@kernel
def _number_open(
    depth: np.ndarray, moves: Moves, settings: Settings, small: int, children: Children
) -> tuple[int, int, int]:
    """Fill in the successors, large children first. Returns how many are large, how many open, and their cases."""
    n_large, n_cases = 0, 0
    for node in range(len(depth)):
        for child in range(moves.first_child[node], moves.first_child[node + 1]):
            moves.successor[child] = -1
            if is_open(children, child, depth_of(children, child, depth[node], settings), settings):
                moves.successor[child] = n_large
                n_large += children.size[child] > small
                n_cases += children.size[child]
    n_open = n_large
    for child in range(len(children.size)):
        if moves.successor[child] >= 0 and children.size[child] <= small:
            moves.successor[child] = n_open
            n_open += 1
    return n_large, n_open, n_cases


@kernel
def _move(
    frontier: Frontier, moves: Moves, children: Children, settings: Settings, first_name: int, opened: Frontier
) -> None:
    for node in range(len(frontier.node)):
        for child in range(moves.first_child[node], moves.first_child[node + 1]):
            successor = moves.successor[child]
            if successor >= 0:
                opened.start[successor + 1], opened.weight[successor] = children.size[child], children.weight[child]
                opened.depth[successor] = depth_of(children, child, frontier.depth[node], settings)
                opened.node[successor] = first_name + child
                for slot in range(children.stats.shape[1]):
                    opened.stats[successor, slot] = children.stats[child, slot]
    for successor in range(len(opened.node)):
        opened.start[successor + 1] += opened.start[successor]

    for node in range(len(frontier.node)):
        first, stop = moves.first_child[node], moves.first_child[node + 1]
        cases, span = cases_of(frontier, node), slice(frontier.start[node], frontier.start[node + 1])
        branches, positions, successors = moves.branch[span], moves.position[span], moves.successor[first:stop]
        if stop - first == 2 and moves.n_unrouted[node] == 0:
            _move_two(cases, branches, successors, opened)
            continue
        for case in range(len(branches) if stop > first and len(opened.node) else 0):
            if branches[case] >= 0:
                successor = successors[np.uint32(branches[case])]
                if successor >= 0:
                    place = opened.start[np.uint64(successor)] + positions[case]
                    put_case(opened.cases, place, cases, case, cases.weight[case])
            elif branches[case] == SHARE:
                for child in range(first, stop):
                    if moves.successor[child] >= 0:
                        place = opened.start[moves.successor[child]] + moves.n_routed[child] + positions[case]
                        part = quantise(cases.weight[case] * children.share[child], settings.quantum)
                        put_case(opened.cases, place, cases, case, part)


@inline
def _move_two(cases: Cases, branches: np.ndarray, successors: np.ndarray, opened: Frontier) -> None:
    """Free of branches: a closed child's cases all land on the spare last place."""
    left_step, right_step = np.int64(successors[0] >= 0), np.int64(successors[1] >= 0)
    left, right = opened.start[successors[0]], opened.start[successors[1]]
    for case in range(len(branches) if left_step or right_step else 0):
        goes_right = np.int64(branches[case])
        put_case(opened.cases, choose(goes_right, right, left), cases, case, cases.weight[case])
        left += left_step & ~goes_right
        right += right_step & goes_right


@inline
def put_case(target: Cases, place: int, source: Cases, case: int, weight: float) -> None:
    index = np.uint64(place)
    target.row[index], target.target[index], target.weight[index] = source.row[case], source.target[case], weight
