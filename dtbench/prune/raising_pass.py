"""The compiled pass of subtree raising: depth first, stopping between steps for Ctrl-C or for more room.

A row that lacks no cell keeps its path and weight whatever else arrives at a node. So each node keeps those rows' class
totals, and to judge a raising only the siblings' rows and the rows with gaps are sent down again.
"""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.tally import add, clear
from dtbench.model.tree import Skeleton
from dtbench.prune.case_stack import HOLDING, NO_ROOM, CaseStack, gather, hand_down
from dtbench.prune.confidence import TOLERANCE, Confidence, expected_errors
from dtbench.prune.pessimistic import MAKE_LEAF, RAISE, fate_of
from dtbench.runtime.jit import inline, kernel

NO_CHILD = -1
ENTERING, _LEAVING = 0, 1

_RAISED_SHARE = 0.1  # of its parent's weight: C5.0 raises no lighter child
_REGROWN_SHARE = 0.95  # a raised child with less of the weight is grown anew below its test
_CASES_PER_CALL = 20_000_000

VISIT = np.dtype(
    [
        ("node", np.int64),
        *HOLDING,
        ("top", np.int64),  # the stack is free for its children's cases from here on
        ("phase", np.int64),
        ("is_raised", np.int64),  # it lies in a raised subtree, which is pruned afresh and in which nothing is regrown
    ]
)
PROGRESS = np.dtype(
    [
        ("height", np.int64),  # the visits under way
        ("n_waiting", np.int64),
        ("reserved", np.int64),  # the waiting visits' cases all lie below this place on the stack
        ("first_reserved", np.int64),  # what that was once the first of them waited
        ("most_held", np.int64),  # the pass stops when the two are further apart
    ]
)


class Raising(NamedTuple):
    """How to prune. The defaults are J48's."""

    confidence: Confidence
    has_missing: bool = True
    pooled_under: float = 0.0  # a node's branches that are lighter than this are estimated as one leaf
    as_c50: bool = False  # which child is tried
    regrows: bool = False


class Nodes(NamedTuple):
    """What the pass knows of each node, once its parent has handed it its cases."""

    estimate: np.ndarray  # float64: the errors expected of its pruned subtree
    is_settled: np.ndarray  # bool
    stats: np.ndarray  # float64 (nodes, classes): the tree's
    complete: np.ndarray  # likewise, of the rows that lack no cell; the same array if none does


class Work(NamedTuple):
    """The state of a pass."""

    stack: CaseStack
    nodes: Nodes
    visits: np.ndarray  # VISIT
    waiting: np.ndarray  # VISIT, children before parents: the nodes to regrow (ENTERING), and those above them
    progress: np.ndarray  # PROGRESS (1,)
    stats: np.ndarray  # float64 per class: scratch
    pool: np.ndarray  # likewise


@kernel
def prune_for_a_while(tree: Skeleton, cells: Cells, raising: Raising, work: Work) -> bool:
    """Take up the visits, changing the tree in place. Returns False if a step found no room; it can be repeated."""
    progress = work.progress[0]
    nodes = work.nodes
    effort = 0
    while progress.height and effort < _CASES_PER_CALL:
        if progress.reserved - progress.first_reserved > progress.most_held:
            break
        visit = work.visits[progress.height - 1]
        visit.top = max(visit.top, progress.reserved)
        node = visit.node
        if visit.phase == ENTERING:
            if not _enter(tree, cells, raising, work):
                return False
            effort += visit.stop - visit.start
            continue
        if not _children_are_settled(tree, node, nodes):
            _put_off(work)
            continue

        as_leaf = expected_errors(nodes.stats[node], raising.confidence)
        as_tree = _children_estimate(tree, node, raising, work) if tree.n_children[node] else as_leaf
        as_raised = np.inf
        child = child_to_raise(tree, node, raising.as_c50)
        if child != NO_CHILD:
            if not _push_newcomers(tree, child, work):
                return False
            as_raised, cost = estimate_raised(tree, cells, raising, progress.height, work)
            if cost == NO_ROOM:
                return False
            effort += cost

        fate = fate_of(as_leaf, as_tree, as_raised)
        if fate == RAISE:
            is_light = tree.weight[child] < _REGROWN_SHARE * tree.weight[node]
            regrows = raising.regrows and is_light and not visit.is_raised
            _take_split_of(child, node, tree)
            visit.phase = ENTERING
            visit.is_raised = True
            if regrows:
                _put_off(work)
            continue
        if fate == MAKE_LEAF:
            tree.n_children[node] = 0
        nodes.estimate[node] = as_leaf if fate == MAKE_LEAF else as_tree
        nodes.is_settled[node] = True
        progress.height -= 1
    return True


@kernel
def child_to_raise(tree: Skeleton, node: int, as_c50: bool) -> int:
    """The inner child to try in a node's place, or NO_CHILD.

    J48 tries the heaviest, the last on ties. C5.0 tries the first heaviest that does not cut the same column.
    """
    tests = tree.tests
    test = tree.first_test[node]
    best = NO_CHILD
    to_reach = _RAISED_SHARE * tree.weight[node] - TOLERANCE if as_c50 else 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        if tree.weight[child] < to_reach:
            continue
        if not as_c50:
            best = child
            to_reach = tree.weight[child] - TOLERANCE
        elif tree.n_children[child]:
            cuts_same_column = not tests.on_levels[test] and tests.column[test] == tests.column[tree.first_test[child]]
            if not cuts_same_column:
                best = child
                to_reach = tree.weight[child] + TOLERANCE
    return best if best != NO_CHILD and tree.n_children[best] else NO_CHILD


@inline
def _take_split_of(child: int, node: int, tree: Skeleton) -> None:
    """Give a node its child's test and children."""
    tree.first_child[node] = tree.first_child[child]
    tree.n_children[node] = tree.n_children[child]
    tree.first_test[node] = tree.first_test[child]
    tree.n_tests[node] = tree.n_tests[child]
    tree.fallback[node] = tree.fallback[child]


@inline
def _enter(tree: Skeleton, cells: Cells, raising: Raising, work: Work) -> bool:
    """Count the cases of the visited node's children, and push the inner ones. Returns whether there was room."""
    progress = work.progress[0]
    stack = work.stack
    nodes = work.nodes
    visit = work.visits[progress.height - 1]
    node = visit.node
    top = gather(visit, visit.top, stack)
    if top == NO_ROOM:
        return False
    visit.top = top
    if tree.weight[node] == 0:
        tree.n_children[node] = 0
    if tree.n_children[node]:
        for index in range(tree.n_children[node]):
            clear(stack.tallies[index])
        top = hand_down(tree, cells, node, visit.start, visit.stop, top, stack)
        if top == NO_ROOM:
            return False
    visit.phase = _LEAVING
    for index in range(tree.n_children[node]):
        child = tree.first_child[node] + index
        branch = stack.branches[index]
        for label in range(nodes.stats.shape[1]):
            nodes.complete[child, label] = stack.tallies[index, label]
        _sum_classes(stack.tallies[index], nodes.stats[child])
        tree.weight[child] = branch.weight
        nodes.is_settled[child] = not branch.is_kept
        if branch.is_kept:
            _start_visit(work.visits[progress.height], child, branch, top, visit.is_raised)
            progress.height += 1
        else:
            nodes.estimate[child] = expected_errors(nodes.stats[child], raising.confidence)
    return True


@inline
def _sum_classes(tally: np.ndarray, stats: np.ndarray) -> None:
    """Fill in each class's weight from a branch's slots, which keep complete rows apart from the others."""
    for label in range(len(stats)):
        stats[label] = tally[label] + tally[len(stats) + label]


@inline
def _start_visit(visit: Any, node: int, holding: Any, top: int, is_raised: int) -> None:
    """Fill in a VISIT of a node that has the cases of this HOLDING."""
    visit.node = node
    visit.start = holding.start
    visit.stop = holding.stop
    visit.first_shared = holding.first_shared
    visit.stop_shared = holding.stop_shared
    visit.share = holding.share
    visit.top = top
    visit.phase = ENTERING
    visit.is_raised = is_raised


@inline
def _put_off(work: Work) -> None:
    """Leave the visit, with its cases, to the next pass."""
    progress = work.progress[0]
    progress.height -= 1
    work.waiting[progress.n_waiting] = work.visits[progress.height]
    progress.reserved = max(progress.reserved, work.visits[progress.height].stop)
    if progress.n_waiting == 0:
        progress.first_reserved = progress.reserved
    progress.n_waiting += 1


@inline
def _children_are_settled(tree: Skeleton, node: int, nodes: Nodes) -> bool:
    """Whether none of them waits."""
    n_settled = 0
    for branch in range(tree.n_children[node]):
        n_settled += nodes.is_settled[tree.first_child[node] + branch]
    return n_settled == tree.n_children[node]


@inline
def _is_pooled(weight: float, raising: Raising) -> bool:
    """Whether a branch of this weight is too light to be estimated alone."""
    return weight < raising.pooled_under - TOLERANCE


@inline
def _children_estimate(tree: Skeleton, node: int, raising: Raising, work: Work) -> float:
    """The errors expected of a node's settled children together."""
    total = 0.0
    clear(work.pool)
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        if _is_pooled(tree.weight[child], raising):
            add(work.pool, work.nodes.stats[child], 1.0)
        else:
            total += work.nodes.estimate[child]
    return total + expected_errors(work.pool, raising.confidence)


@inline
def _push_newcomers(tree: Skeleton, child: int, work: Work) -> bool:
    """Above the visit, put one of this child with all of its parent's cases but its own complete ones, which stay put.

    Returns whether there was room.
    """
    height = work.progress[0].height
    cases = work.stack.cases
    visit = work.visits[height - 1]
    if visit.top + visit.stop - visit.start >= len(cases):
        return False
    own_branch = child - tree.first_child[visit.node]
    n_classes = work.nodes.stats.shape[1]
    stop = visit.top
    for case in range(np.uint64(visit.start), np.uint64(visit.stop)):
        cases[np.uint64(stop)] = cases[case]
        stop += (work.stack.route[case] != own_branch) | (cases[case].slot >= n_classes)
    newcomers = work.visits[height]
    _start_visit(newcomers, child, visit, stop, False)
    newcomers.start = visit.top
    newcomers.stop = stop
    return True


@kernel
def estimate_raised(tree: Skeleton, cells: Cells, raising: Raising, base: int, work: Work) -> tuple[float, int]:
    """The errors expected of the inner node in visits[base], with those cases and its complete ones.

    Also returns how many cases it handed down, or NO_ROOM. It changes only the visits from `base` on.
    """
    stack = work.stack
    nodes = work.nodes
    n_classes = nodes.stats.shape[1]
    height = base + 1
    estimate = 0.0
    effort = 0
    while height > base:
        height -= 1
        visit = work.visits[height]
        first = tree.first_child[visit.node]
        n_children = tree.n_children[visit.node]
        for index in range(n_children):
            for label in range(n_classes):
                stack.tallies[index, label] = nodes.complete[first + index, label]
                stack.tallies[index, n_classes + label] = 0.0
        top = gather(visit, visit.top, stack)
        if top != NO_ROOM:
            top = hand_down(tree, cells, visit.node, visit.start, visit.stop, top, stack)
        if top == NO_ROOM:
            return 0.0, NO_ROOM
        effort += visit.stop - visit.start
        clear(work.pool)
        for index in range(n_children):
            child = first + index
            branch = stack.branches[index]
            if _is_pooled(branch.weight, raising):
                _sum_classes(stack.tallies[index], work.stats)
                add(work.pool, work.stats, 1.0)
            elif branch.size == 0 and branch.weight == tree.weight[child]:  # nothing has changed below
                estimate += nodes.estimate[child]
            elif branch.is_kept:
                _start_visit(work.visits[height], child, branch, top, False)
                height += 1
            else:
                _sum_classes(stack.tallies[index], work.stats)
                estimate += expected_errors(work.stats, raising.confidence)
        estimate += expected_errors(work.pool, raising.confidence)
    return estimate, effort
