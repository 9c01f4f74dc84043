"""A stack of cases for a depth-first pass over a tree, and the step that hands one node's down to its children."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.cases import Cases, branch_share, part_of
from dtbench.model.routing import route_rows
from dtbench.model.tree import SHARE, Skeleton, Tree
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import inline, subroutine

NO_ROOM = -1

# A row that lacks no cell is complete: it is never shared out, so it keeps its weight whatever the tree's shape.
# The slot of a complete case is its class; that of any other is its class plus the number of classes.
_CASE = np.dtype([("row", np.uint32), ("slot", np.uint32), ("weight", np.float64)])

# A node's cases on the stack: start:stop, and a share of each of first_shared:stop_shared until they are gathered.
HOLDING = [
    ("start", np.int64),
    ("stop", np.int64),
    ("first_shared", np.int64),
    ("stop_shared", np.int64),
    ("share", np.float64),
]
# What went down one branch. A leaf's cases are counted, but not kept.
_BRANCH = np.dtype([*HOLDING, ("size", np.int64), ("is_kept", np.int64), ("weight", np.float64)])

_FIRST_ROOM = 6  # times the cases
_MOST_COPIES = 2  # times a node's cases. If sharing would copy more, each child takes its parts only in its turn


class CaseStack(NamedTuple):
    """The cases of the nodes on the way down, and what is known of the last one handed down."""

    cases: np.ndarray  # _CASE; the last place takes those that are not kept
    route: np.ndarray  # int32 per case: its branch, once its node has handed it down
    quantum: float
    branches: np.ndarray  # _BRANCH
    tallies: np.ndarray  # float64 (branches, slots)


def stack_of(cases: Cases, is_complete: np.ndarray | None, tree: Tree, quantum: float) -> CaseStack:
    """A stack that starts with these cases. `is_complete` is by row, or None if all are."""
    room = _FIRST_ROOM * len(cases.row) + 64
    stack = CaseStack(np.empty(room, _CASE), np.empty(room, np.int32), quantum, *_room_for_branches(tree))
    own = stack.cases[: len(cases.row)]
    own["row"] = cases.row
    own["weight"] = cases.weight
    n_classes = tree.stats.shape[1]
    own["slot"] = cases.target if is_complete is None else cases.target + n_classes * ~is_complete.take(cases.row)
    return stack


def _room_for_branches(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    most = tree.n_children.max()
    return np.empty(most, _BRANCH), np.empty((most, 2 * tree.stats.shape[1]))


def fitted_to(tree: Tree, stack: CaseStack) -> CaseStack:
    """The same cases, with room for the branches of a tree that has changed."""
    return CaseStack(stack.cases, stack.route, stack.quantum, *_room_for_branches(tree))


def enlarged(stack: CaseStack) -> CaseStack:
    """The same cases, with more room above them."""
    size = len(stack.cases)
    cases = np.empty(3 * size, _CASE)
    route = np.empty(3 * size, np.int32)
    cases.view(np.uint8)[: stack.cases.nbytes] = stack.cases.view(np.uint8)  # as bytes, many times faster
    route[:size] = stack.route
    return stack._replace(cases=cases, route=route)


def plain_cases(cases: np.ndarray, n_classes: int) -> Cases:
    """Some of a stack's cases, as the engine takes them."""
    return Cases(cases["row"].copy(), (cases["slot"] % n_classes).astype(np.float64), cases["weight"].copy())


@subroutine
def gather(holding: Any, top: int, stack: CaseStack) -> int:
    """If a HOLDING has parts yet to take, copy all its cases from `top` on. Returns the new top, or NO_ROOM."""
    if holding.first_shared == holding.stop_shared:
        return top
    n_own = holding.stop - holding.start
    stop = top + n_own + holding.stop_shared - holding.first_shared
    if stop >= len(stack.cases):
        return NO_ROOM
    for case in range(n_own):
        stack.cases[top + case] = stack.cases[holding.start + case]
    for place in range(top + n_own, stop):
        shared = stack.cases[holding.first_shared + place - top - n_own]
        _copy_case(shared, part_of(shared.weight, holding.share, stack.quantum), stack.cases[place])
    holding.start = top
    holding.stop = stop
    holding.stop_shared = holding.first_shared
    return stop


@subroutine
def hand_down(tree: Skeleton, cells: Cells, node: int, start: int, stop: int, top: int, stack: CaseStack) -> int:
    """Add the cases start:stop to the branches' tallies, and copy them from `top` on. Returns the new top, or NO_ROOM.

    Shares go by the tallies, so whatever those hold beforehand counts too.
    """
    cases = window(stack.cases, start, stop - start)
    routes = window(stack.route, start, stop - start)
    branches = window(stack.branches, 0, tree.n_children[node])
    route_rows(tree, node, cells, cases["row"], routes)
    n_kept = 0
    for index in range(len(branches)):
        branches[index].size = 0
        branches[index].is_kept = tree.n_children[tree.first_child[node] + index] > 0
        n_kept += branches[index].is_kept
    n_shared = 0
    for case in range(len(cases)):
        if routes[case] >= 0:
            branches[np.uint32(routes[case])].size += 1
            stack.tallies[np.uint32(routes[case]), cases[case].slot] += cases[case].weight
        else:
            n_shared += routes[case] == SHARE

    # Shared cases are either copied to every branch now, or set aside once for all of them.
    n_set_aside = n_shared if n_shared * n_kept > _MOST_COPIES * len(cases) else 0
    aside = top
    top = _lay_out(branches, n_shared, aside, n_set_aside, stack)
    if top >= len(stack.cases):
        return NO_ROOM
    for case in range(len(cases)):
        if routes[case] >= 0:
            _keep(stack, branches[np.uint32(routes[case])], cases[case], cases[case].weight)
        elif routes[case] == SHARE:
            if n_set_aside:
                stack.cases[aside] = cases[case]
                aside += 1
            _share_out(cases[case], branches, not n_set_aside, stack)
    return top


@inline
def _lay_out(branches: np.ndarray, n_shared: int, aside: int, n_set_aside: int, stack: CaseStack) -> int:
    """Fill in the branches' shares and places, after the room for the cases set aside. Returns the new top."""
    routed = 0.0
    for index in range(len(branches)):
        weight = 0.0
        for slot in range(stack.tallies.shape[1]):
            weight += stack.tallies[index, slot]
        branches[index].weight = weight
        routed += weight
    top = aside + n_set_aside
    for index in range(len(branches)):
        branch = branches[index]
        branch.share = branch_share(branch.weight, routed, len(branches))
        branch.first_shared = branch.stop_shared = aside
        if branch.share > 0:
            branch.size += n_shared
            branch.stop_shared += n_set_aside
        branch.start = branch.stop = top if branch.is_kept else len(stack.cases) - 1
        top += (branch.size - (branch.stop_shared - aside)) * branch.is_kept
    return top


@inline
def _share_out(case: Any, branches: np.ndarray, copies: bool, stack: CaseStack) -> None:
    """Count a part of the case in every branch that has a share and, if it `copies`, keep those parts."""
    for index in range(len(branches)):
        branch = branches[index]
        if branch.share > 0:
            part = part_of(case.weight, branch.share, stack.quantum)
            stack.tallies[index, case.slot] += part
            branch.weight += part
            if copies:
                _keep(stack, branch, case, part)


@inline
def _keep(stack: CaseStack, branch: Any, case: Any, weight: float) -> None:
    """Append a case to a branch. Those of a leaf all land on the stack's last place, which saves a jump."""
    _copy_case(case, weight, stack.cases[np.uint64(branch.stop)])
    branch.stop += branch.is_kept


@inline
def _copy_case(case: Any, weight: float, copy: Any) -> None:
    """Fill in a _CASE from another, with this weight."""
    copy.row = case.row
    copy.slot = case.slot
    copy.weight = weight
