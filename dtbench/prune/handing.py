"""A stack of cases, and the step that hands one node's down to its children."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.intrinsics import window
from dtbench.jit import inline, subroutine
from dtbench.search.frontier import Cases, quantise
from dtbench.tree.predict import route_rows
from dtbench.tree.tree import SHARE, Tree

# A row that lacks no cell is whole: it is never shared out, so it keeps its weight whatever the tree's shape.
# The slot of a whole case is its class; that of any other is its class plus the number of classes.
_CASE = np.dtype([("row", np.uint32), ("slot", np.uint32), ("weight", np.float64)])

# What went down one branch. A leaf's cases are counted, but not kept.
_BRANCH = np.dtype(
    [("start", np.int64), ("stop", np.int64), ("size", np.int64), ("kept", np.int64), ("weight", np.float64)]
)
NO_ROOM = -1
_FIRST_ROOM = 6  # times the cases


class Stack(NamedTuple):
    cases: np.ndarray  # _CASE; the last place takes those that are not kept
    branch: np.ndarray  # int32 per case, once its node has handed it down
    quantum: float
    branches: np.ndarray  # _BRANCH, of the last node handed down
    tallies: np.ndarray  # float64 (branches, slots), likewise
    shares: np.ndarray  # float64 per branch


def stack_of(cases: Cases, is_whole: np.ndarray | None, tree: Tree, quantum: float) -> Stack:
    """`is_whole` is by row, or None if all are."""
    room, n_classes = _FIRST_ROOM * len(cases.row) + 64, tree.stats.shape[1]
    stack = Stack(np.empty(room, _CASE), np.empty(room, np.int32), quantum, *_room_for_branches(tree))
    own = stack.cases[: len(cases.row)]
    own["row"], own["weight"] = cases.row, cases.weight
    own["slot"] = cases.target if is_whole is None else cases.target + n_classes * ~is_whole.take(cases.row)
    return stack


def _room_for_branches(tree: Tree) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    most = tree.n_children.max()
    return np.empty(most, _BRANCH), np.empty((most, 2 * tree.stats.shape[1])), np.empty(most)


def fitted_to(tree: Tree, stack: Stack) -> Stack:
    return Stack(stack.cases, stack.branch, stack.quantum, *_room_for_branches(tree))


def enlarged(stack: Stack) -> Stack:
    size = len(stack.cases)
    cases, branch = np.empty(3 * size, _CASE), np.empty(3 * size, np.int32)
    cases.view(np.uint8)[: stack.cases.nbytes], branch[:size] = stack.cases.view(np.uint8), stack.branch
    return stack._replace(cases=cases, branch=branch)


def plain_cases(cases: np.ndarray, n_classes: int) -> Cases:
    return Cases(cases["row"].copy(), (cases["slot"] % n_classes).astype(np.float64), cases["weight"].copy())


@subroutine
def hand_down(tree: Tree, cells: Cells, node: int, start: int, stop: int, top: int, stack: Stack) -> int:
    """Add the cases start:stop to the branches' tallies, and copy them from `top` on. Returns the new top, or NO_ROOM.

    Shares go by the tallies, so whatever those hold beforehand counts too.
    """
    cases, routes = window(stack.cases, start, stop - start), window(stack.branch, start, stop - start)
    branches, tallies = window(stack.branches, 0, tree.n_children[node]), stack.tallies
    route_rows(tree, node, cells, cases["row"], routes)
    for index in range(len(branches)):
        branches[index].size = 0
    n_shared = 0
    for case in range(len(cases)):
        if routes[case] >= 0:
            branches[np.uint32(routes[case])].size += 1
            tallies[np.uint32(routes[case]), cases[case].slot] += cases[case].weight
        else:
            n_shared += routes[case] == SHARE
    top = _lay_out(tree, node, n_shared, top, stack)
    if top >= len(stack.cases):
        return NO_ROOM
    for case in range(len(cases)):
        if routes[case] >= 0:
            _keep(stack, np.uint32(routes[case]), cases[case], cases[case].weight)
        elif routes[case] == SHARE:
            for index in range(len(branches)):
                if stack.shares[index] > 0:
                    part = quantise(cases[case].weight * stack.shares[index], stack.quantum)
                    tallies[index, cases[case].slot] += part
                    branches[index].weight += part
                    _keep(stack, index, cases[case], part)
    return top


@inline
def _lay_out(tree: Tree, node: int, n_shared: int, top: int, stack: Stack) -> int:
    n_branches, routed = tree.n_children[node], 0.0
    for index in range(n_branches):
        weight = 0.0
        for slot in range(stack.tallies.shape[1]):
            weight += stack.tallies[index, slot]
        stack.branches[index].weight = weight
        routed += weight
    for index in range(n_branches):
        branch = stack.branches[index]
        stack.shares[index] = branch.weight / routed if routed > 0 else 1 / n_branches
        branch.size += n_shared if stack.shares[index] > 0 else 0
        branch.kept = tree.n_children[tree.first_child[node] + index] > 0
        branch.start = branch.stop = top if branch.kept else len(stack.cases) - 1
        top += branch.size * branch.kept
    return top


@inline
def _keep(stack: Stack, index: Any, case: Any, weight: float) -> None:
    branch = stack.branches[index]
    copy = stack.cases[np.uint64(branch.stop)]
    branch.stop += branch.kept
    copy.row, copy.slot, copy.weight = case.row, case.slot, weight
