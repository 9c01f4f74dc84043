"""Sends a level's cases to the children, and opens those that are worth searching."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases, branch_share, part_of, put_case, unfilled_cases
from dtbench.engine.children import Children, count_case, depth_of, is_open, summarise_two
from dtbench.engine.frontier import NO_CASES, NO_SUCCESSOR, Frontier, Moves, cases_of, mix_bits
from dtbench.engine.specs import NodeSpec
from dtbench.model.routing import all_routed
from dtbench.model.tree import SHARE, STAY, offsets
from dtbench.runtime.intrinsics import choose
from dtbench.runtime.jit import inline, kernel

_BATCHES_IN_A_LEVEL = 2  # a postponed batch leaves room for its cases to multiply again


class Postponed(NamedTuple):
    """Open children whose cases would be too many to make all at once."""

    parents: Frontier
    moves: Moves
    children: Children
    spec: NodeSpec
    first_number: int
    batch_cases: int

    def frontiers(self) -> Iterator[Frontier]:
        """The children in batches, each made only when it is asked for."""
        waiting = np.flatnonzero(self.moves.successor != NO_SUCCESSOR)
        starts = offsets(self.children.size[waiting])
        bounds = np.flatnonzero(np.diff(starts[:-1] // self.batch_cases, prepend=-1, append=-1))
        for first, stop in pairwise(bounds.tolist()):
            successor = np.full_like(self.moves.successor, NO_SUCCESSOR)
            successor[waiting[first:stop]] = np.arange(stop - first)
            moves = self.moves._replace(successor=successor)
            n_cases = starts[stop] - starts[first]
            yield _open(self.parents, moves, self.children, self.spec, self.first_number, stop - first, n_cases)


class Division(NamedTuple):
    """A level's children. The open ones are either in `large` and `small`, or all postponed."""

    children: Children
    large: Frontier | None
    small: Frontier | None
    moves: Moves | None  # to `large`
    postponed: Postponed | None = None

    def open_children(self) -> Iterator[Frontier]:
        """All of them, in one frontier or several."""
        yield from filter(None, (self.large, self.small))
        if self.postponed:
            yield from self.postponed.frontiers()


def partition(
    frontier: Frontier,
    n_children: np.ndarray,
    branches: np.ndarray,
    spec: NodeSpec,
    first_number: int,
    down_to: int,
    most_cases: int,
) -> Division:
    """Make the children, numbered from first_number. An open one is large if it has more than down_to cases.

    `branches` has each case's branch, or STAY or SHARE.
    """
    if spec.least_shared_weight:
        branches = _hold_back_light_cases(frontier, branches, spec.least_shared_weight)
    first_child = offsets(n_children)
    count = int(first_child[-1])
    children = Children(
        weight=np.zeros(count),
        stats=np.zeros((count, frontier.stats.shape[1])),
        size=np.empty(count, np.int64),
        share=np.empty(count),
    )
    moves = Moves(
        start=frontier.start,
        cases=frontier.cases,
        branch=branches,
        position=np.empty(len(branches), np.uint32),
        first_child=first_child,
        n_unrouted=np.zeros(frontier.n_nodes, np.int64),
        n_routed=np.zeros(count, np.int64),
        successor=np.empty(count, np.int64),
    )
    shared = np.empty(len(branches), np.uint32)
    n_large, n_open, n_cases = _make_children(frontier, moves, spec, down_to, shared, children)
    if n_open == 0:
        return Division(children, None, None, None)
    if n_cases > most_cases:
        batch_cases = max(1, most_cases // _BATCHES_IN_A_LEVEL)
        return Division(
            children, None, None, None, Postponed(frontier, moves, children, spec, first_number, batch_cases)
        )

    opened = _open(frontier, moves, children, spec, first_number, n_open, n_cases)
    if n_large == 0:
        return Division(children, None, opened, None)
    if n_large == count:
        moves = moves._replace(cases=NO_CASES)  # frees them a level sooner
    if n_large == n_open:
        return Division(children, opened, None, moves)
    moves.successor[moves.successor >= n_large] = NO_SUCCESSOR
    return Division(children, opened.between(0, n_large), opened.between(n_large, n_open), moves)


def _hold_back_light_cases(frontier: Frontier, branches: np.ndarray, least_weight: float) -> np.ndarray:
    """Where a node's cases weigh less than this on average, the lighter ones stay and are not shared out again."""
    is_crowded = frontier.weight < least_weight * frontier.sizes
    if not is_crowded.any():
        return branches
    stays = is_crowded.repeat(frontier.sizes) & (branches == SHARE) & (frontier.cases.weight < least_weight)
    return np.where(stays, np.int32(STAY), branches)


def _open(
    parents: Frontier, moves: Moves, children: Children, spec: NodeSpec, first_number: int, n_open: int, n_cases: int
) -> Frontier:
    """The frontier of the children that have successors."""
    room = unfilled_cases(n_cases + 1)  # the last place takes the cases of closed children
    opened = Frontier(
        start=np.zeros(n_open + 1, np.int64),
        cases=room,
        weight=np.empty(n_open),
        stats=np.empty((n_open, parents.stats.shape[1])),
        depth=np.empty(n_open, np.int32),
        path=np.empty(n_open, np.uint64),
        node=np.empty(n_open, np.int64),
    )
    _move(parents, moves, children, spec, first_number, np.empty(len(moves.branch), np.uint32), opened)
    return opened._replace(cases=room.take(slice(n_cases)))


@kernel
def _make_children(
    frontier: Frontier, moves: Moves, spec: NodeSpec, down_to: int, shared: np.ndarray, children: Children
) -> tuple[int, int, int]:
    """_summarise and then _number_open, in one call from Python."""
    _summarise(frontier, moves, spec, shared, children)
    return _number_open(frontier.depth, moves, spec, down_to, children)


@inline
def _summarise(frontier: Frontier, moves: Moves, spec: NodeSpec, shared: np.ndarray, children: Children) -> None:
    """Fill in the children, whose weights and stats start at 0, and the positions and counts of `moves`.

    `shared` is scratch, as long as the largest node.
    """
    for node in range(len(frontier.node)):
        first = moves.first_child[node]
        stop = moves.first_child[node + 1]
        if first == stop:
            continue
        cases = cases_of(frontier, node)
        branches = moves.branch[frontier.start[node] : frontier.start[node + 1]]
        positions = moves.position[frontier.start[node] : frontier.start[node + 1]]
        n_routed = moves.n_routed[first:stop]
        if stop - first == 2 and all_routed(branches):
            summarise_two(cases, branches, spec.n_classes, positions, children, first)
            n_routed[0] = children.size[first]
            n_routed[1] = children.size[first + 1]
            continue

        weights = children.weight[first:stop]
        stats = children.stats[first:stop]
        n_shared = 0
        routed_weight = 0.0
        for case in range(len(branches)):
            if branches[case] >= 0:
                branch = np.uint32(branches[case])
                positions[case] = n_routed[branch]
                count_case(stats[branch], spec.n_classes, weights[branch], cases.target[case], cases.weight[case])
                n_routed[branch] += 1
                weights[branch] += cases.weight[case]
                routed_weight += cases.weight[case]
            else:
                positions[case] = n_shared
                shared[np.uint64(n_shared)] = case
                n_shared += branches[case] == SHARE
                moves.n_unrouted[node] += 1
        for each in range(len(weights)):
            share = branch_share(weights[each], routed_weight, len(weights))
            children.share[first + each] = share
            children.size[first + each] = n_routed[each]
            if share > 0:
                children.size[first + each] += n_shared
                for place in range(n_shared):
                    part = part_of(cases.weight[shared[place]], share, spec.quantum)
                    count_case(stats[each], spec.n_classes, weights[each], cases.target[shared[place]], part)
                    weights[each] += part


@inline
def _number_open(
    depth: np.ndarray, moves: Moves, spec: NodeSpec, down_to: int, children: Children
) -> tuple[int, int, int]:
    """Fill in the successors, large children first. Returns how many are large, how many open, and their cases."""
    n_large = 0
    n_cases = 0
    for node in range(len(depth)):
        for child in range(moves.first_child[node], moves.first_child[node + 1]):
            moves.successor[child] = NO_SUCCESSOR
            if is_open(children, child, depth_of(children, child, depth[node], spec), spec):
                moves.successor[child] = n_large
                n_large += children.size[child] > down_to
                n_cases += children.size[child]
    n_open = n_large
    for child in range(len(children.size)):
        if moves.successor[child] != NO_SUCCESSOR and children.size[child] <= down_to:
            moves.successor[child] = n_open
            n_open += 1
    return n_large, n_open, n_cases


@kernel
def _move(
    parents: Frontier,
    moves: Moves,
    children: Children,
    spec: NodeSpec,
    first_number: int,
    shared: np.ndarray,
    opened: Frontier,
) -> None:
    """Fill in the frontier of the children that have successors. Its cases have one spare place at their end."""
    _describe_successors(parents, moves, children, spec, first_number, opened)
    for node in range(len(parents.node)):
        first = moves.first_child[node]
        successors = moves.successor[first : moves.first_child[node + 1]]
        n_open = 0
        for successor in successors:
            n_open += successor != NO_SUCCESSOR
        if n_open == 0:
            continue
        cases = cases_of(parents, node)
        branches = moves.branch[parents.start[node] : parents.start[node + 1]]
        if len(successors) == 2 and moves.n_unrouted[node] == 0:
            _move_two(cases, branches, successors, opened)
            continue

        positions = moves.position[parents.start[node] : parents.start[node + 1]]
        n_shared = 0
        for case in range(len(branches)):
            if branches[case] >= 0:
                successor = successors[np.uint32(branches[case])]
                if successor != NO_SUCCESSOR:
                    place = opened.start[np.uint64(successor)] + positions[case]
                    put_case(opened.cases, place, cases, case, cases.weight[case])
            elif branches[case] == SHARE:
                shared[np.uint64(n_shared)] = case
                n_shared += 1
        for branch in range(len(successors)):
            if successors[branch] != NO_SUCCESSOR:
                first_place = opened.start[successors[branch]] + moves.n_routed[first + branch]
                for position in range(n_shared):
                    part = part_of(cases.weight[shared[position]], children.share[first + branch], spec.quantum)
                    put_case(opened.cases, first_place + position, cases, shared[position], part)


@inline
def _describe_successors(
    parents: Frontier, moves: Moves, children: Children, spec: NodeSpec, first_number: int, opened: Frontier
) -> None:
    """Fill in all of the new frontier but its cases."""
    for node in range(len(parents.node)):
        for child in range(moves.first_child[node], moves.first_child[node + 1]):
            successor = moves.successor[child]
            if successor != NO_SUCCESSOR:
                opened.start[successor + 1] = children.size[child]
                opened.weight[successor] = children.weight[child]
                opened.depth[successor] = depth_of(children, child, parents.depth[node], spec)
                opened.path[successor] = mix_bits(parents.path[node], child - moves.first_child[node])
                opened.node[successor] = first_number + child
                for slot in range(children.stats.shape[1]):
                    opened.stats[successor, slot] = children.stats[child, slot]
    for successor in range(len(opened.node)):
        opened.start[successor + 1] += opened.start[successor]


@inline
def _move_two(cases: Cases, branches: np.ndarray, successors: np.ndarray, opened: Frontier) -> None:
    """The usual split, without a jump that is hard to foresee: a closed child's cases all land on the spare place."""
    spare = len(opened.cases.row) - 1
    left_step = np.int64(successors[0] != NO_SUCCESSOR)
    right_step = np.int64(successors[1] != NO_SUCCESSOR)
    left = opened.start[successors[0]] if left_step else spare
    right = opened.start[successors[1]] if right_step else spare
    for case in range(len(branches)):
        goes_right = np.int64(branches[case])
        put_case(opened.cases, choose(goes_right, right, left), cases, case, cases.weight[case])
        left += left_step & ~goes_right
        right += right_step & goes_right
