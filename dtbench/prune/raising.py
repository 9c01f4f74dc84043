"""Pessimistic pruning with subtree raising, which sends cases down the tree anew, and C5.0's regrowing."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cells_of
from dtbench.grow.growth import with_values
from dtbench.jit import inline, kernel
from dtbench.parallel.runner import checkpoint
from dtbench.prune.confidence import TOLERANCE, Confidence, expected_errors
from dtbench.prune.handing import NO_ROOM, Stack, enlarged, fitted_to, hand_down, plain_cases, stack_of
from dtbench.prune.pessimistic import LEEWAY
from dtbench.search.criteria import add, clear
from dtbench.search.frontier import Cases, Frontier, weight_quantum
from dtbench.tree.tree import Tree, offsets

_RAISED_SHARE = 0.1  # of its parent's weight: C5.0 raises no lighter child
_REGROWN_SHARE = 0.95  # a raised child with less of the weight is grown anew below its test
_CASES_PER_CALL = 20_000_000
_NO_CHILD = -1
_ENTERING, _LEAVING = 0, 1

# A node with its cases start:stop. The stack from `top` on is free for its children's. `raised` marks a visit within
# a subtree that was raised: it is pruned afresh, and nothing in it is regrown.
_VISIT = np.dtype([(name, np.int64) for name in ("node", "start", "stop", "top", "phase", "raised")])
# How many visits are under way and how many wait; the cases of those that wait all lie below `reserved`.
_PROGRESS = np.dtype([(name, np.int64) for name in ("height", "n_waiting", "reserved")])

# Grows all below these nodes' tests anew, and puts the new nodes after the old.
Regrower = Callable[[Tree, Frontier], Tree]


class Method(NamedTuple):
    """The defaults are J48's."""

    confidence: Confidence
    has_missing: bool = True
    pooled_under: float = 0.0  # a node's branches that are lighter than this are estimated as one leaf
    raises_as_c50: bool = False
    regrows: bool = False


class _Nodes(NamedTuple):
    estimate: np.ndarray  # float64: the errors expected of its pruned subtree
    is_settled: np.ndarray  # bool
    whole: np.ndarray  # float64 (nodes, classes): the part of its stats that comes from whole rows


class _Work(NamedTuple):
    """The state of a depth-first pass, which stops between steps so that Ctrl-C is heard and the stack can grow."""

    stack: Stack
    nodes: _Nodes
    visits: np.ndarray  # _VISIT
    waiting: np.ndarray  # _VISIT, children before parents: the nodes to regrow (entering), and those above them
    progress: np.ndarray  # _PROGRESS (1,)
    stats: np.ndarray  # float64 per class
    pool: np.ndarray  # likewise


def prune_and_raise(
    tree: Tree, matrix: np.ndarray, cases: Cases, method: Method, regrow: Regrower | None = None
) -> Tree:
    """The cases need not be those that the tree was grown from: every node is counted afresh.

    Subtrees are regrown in batches. A pass settles all that does not wait for one, and the next takes up the rest.
    """
    tree, method = deepcopy(tree), method._replace(regrows=regrow is not None)
    work = _one_pass(tree, matrix, method, _begin(tree, matrix, cases, method, weight_quantum(cases.weight.sum())))
    while regrow and work.progress["n_waiting"][0]:
        tree, work = _regrown(tree, work, regrow)
        work = _one_pass(tree, matrix, method, work)
    return with_values(tree.compact(), tree.stats.shape[1])


def prune_subtree(tree: Tree, matrix: np.ndarray, cases: Cases, method: Method, quantum: float) -> tuple[Tree, float]:
    """Prune a part of a tree that shares weights out by this quantum. Also returns the errors expected of it."""
    tree = deepcopy(tree)
    work = _one_pass(tree, matrix, method, _begin(tree, matrix, cases, method, quantum))
    return tree.compact(), float(work.nodes.estimate[0])


def estimate_subtree(tree: Tree, matrix: np.ndarray, cases: Cases, method: Method, quantum: float) -> float:
    """The errors expected of it as it stands, had it these cases."""
    if tree.n_nodes == 1:
        return prune_subtree(tree, matrix, cases, method, quantum)[1]
    work = _begin(deepcopy(tree), matrix, cases, method, quantum)
    while (found := _estimate(tree, cells_of(matrix), method, 0, work._replace(visits=work.visits.copy())))[1] < 0:
        work = work._replace(stack=enlarged(work.stack))
    return found[0]


def _begin(tree: Tree, matrix: np.ndarray, cases: Cases, method: Method, quantum: float) -> _Work:
    """Counts the root's cases into the tree."""
    is_whole = None
    if method.has_missing and tree.n_nodes > 1:
        with np.errstate(all="ignore"):  # should a sum overflow to NaN, its row is only handed down more often
            is_whole = ~np.isnan(matrix.sum(axis=1))
    tree.stats[0] = np.bincount(cases.target.astype(np.intp), cases.weight, tree.stats.shape[1])
    tree.weight[0], n_cases = tree.stats[0].sum(), len(cases.row)
    nodes = _Nodes(np.zeros(tree.n_nodes), np.zeros(tree.n_nodes, np.bool_), np.zeros_like(tree.stats))
    root = np.array([(0, 0, n_cases, n_cases, _ENTERING, False)], _VISIT)
    return _work(tree, stack_of(cases, is_whole, tree, quantum), nodes, root, 0)


def _work(tree: Tree, stack: Stack, nodes: _Nodes, to_visit: np.ndarray, reserved: int) -> _Work:
    visits, progress = np.empty(2 * tree.n_nodes + 2, _VISIT), np.array([(len(to_visit), 0, reserved)], _PROGRESS)
    visits[: len(to_visit)] = to_visit[::-1]
    return _Work(stack, nodes, visits, np.empty(tree.n_nodes, _VISIT), progress, *np.empty((2, tree.stats.shape[1])))


def _one_pass(tree: Tree, matrix: np.ndarray, method: Method, work: _Work) -> _Work:
    """Prune in place."""
    while work.progress["height"][0]:
        checkpoint()
        if not _prune(tree, cells_of(matrix), method, work):
            work = work._replace(stack=enlarged(work.stack))
    return work


def _regrown(tree: Tree, work: _Work, regrow: Regrower) -> tuple[Tree, _Work]:
    (_, n_waiting, reserved), stack, order = work.progress[0].item(), work.stack, tree.reachable()
    renumbered = np.empty(tree.n_nodes, np.int64)
    renumbered[order] = np.arange(len(order))
    tree, waiting = tree.compact(), work.waiting[:n_waiting]
    waiting["node"] = renumbered[waiting["node"]]
    roots = np.sort(waiting[waiting["phase"] == _ENTERING], order="node")
    nodes, parts = roots["node"].copy(), [stack.cases[root["start"] : root["stop"]] for root in roots]
    start, cases = offsets(roots["stop"] - roots["start"]), plain_cases(np.concatenate(parts), tree.stats.shape[1])
    tree = regrow(tree, Frontier(start, cases, tree.weight[nodes], tree.stats[nodes], tree.depths()[nodes], nodes))
    # What is known of the new nodes is set when they are handed their cases.
    known = _Nodes._make(np.resize(each[order], (tree.n_nodes, *each.shape[1:])) for each in work.nodes)
    return tree, _work(tree, fitted_to(tree, stack), known, waiting, reserved)


@kernel
def _prune(tree: Tree, cells: Cells, method: Method, work: _Work) -> bool:
    """Bottom up, for a while. Returns False if a step found no room; it may then be repeated."""
    progress, nodes, effort = work.progress[0], work.nodes, 0
    while progress.height and effort < _CASES_PER_CALL:
        visit = work.visits[progress.height - 1]
        node, visit.top = visit.node, max(visit.top, progress.reserved)
        if visit.phase == _ENTERING:
            effort += visit.stop - visit.start
            if not _enter(tree, cells, method, work):
                return False
            continue
        if not _children_are_settled(tree, node, nodes):
            _put_off(work)
            continue

        as_leaf = as_tree = expected_errors(tree.stats[node], method.confidence)
        as_branch, child = np.inf, _child_to_raise(tree, node, method)
        if tree.n_children[node]:
            as_tree = _children_estimate(tree, node, method, work)
        if child != _NO_CHILD:
            if not _push_newcomers(tree, child, work):
                return False
            as_branch, cost = _estimate(tree, cells, method, progress.height, work)
            if cost == NO_ROOM:
                return False
            effort += cost
        if as_leaf <= min(as_tree, as_branch) + LEEWAY:
            tree.n_children[node], nodes.estimate[node] = 0, as_leaf
        elif as_branch <= as_tree + LEEWAY:
            tree.first_child[node], tree.n_children[node] = tree.first_child[child], tree.n_children[child]
            tree.first_test[node], tree.n_tests[node] = tree.first_test[child], tree.n_tests[child]
            tree.fallback[node] = tree.fallback[child]
            regrows = method.regrows and not visit.raised and tree.weight[child] < _REGROWN_SHARE * tree.weight[node]
            visit.phase, visit.raised = _ENTERING, True
            if regrows:
                _put_off(work)
            continue
        else:
            nodes.estimate[node] = as_tree
        nodes.is_settled[node] = True
        progress.height -= 1
    return True


@inline
def _enter(tree: Tree, cells: Cells, method: Method, work: _Work) -> bool:
    """Count the cases of the visited node's children, and push the inner ones. Returns whether there was room."""
    progress, stack, nodes, n_classes = work.progress[0], work.stack, work.nodes, tree.stats.shape[1]
    visit = work.visits[progress.height - 1]
    node, top = visit.node, visit.top
    if tree.weight[node] == 0:
        tree.n_children[node] = 0
    for index in range(tree.n_children[node]):
        clear(stack.tallies[index])
    if tree.n_children[node]:
        top = hand_down(tree, cells, node, visit.start, visit.stop, top, stack)
    if top == NO_ROOM:
        return False
    visit.phase = _LEAVING
    for index in range(tree.n_children[node]):
        child, branch = tree.first_child[node] + index, stack.branches[index]
        _sum_classes(stack.tallies[index], tree.stats[child])
        for label in range(n_classes):
            nodes.whole[child, label] = stack.tallies[index, label]
        tree.weight[child], nodes.is_settled[child] = branch.weight, not branch.kept
        if branch.kept:
            _push(work.visits[progress.height], child, branch.start, branch.stop, top, visit.raised)
            progress.height += 1
        else:
            nodes.estimate[child] = expected_errors(tree.stats[child], method.confidence)
    return True


@inline
def _sum_classes(tally: np.ndarray, stats: np.ndarray) -> None:
    for label in range(len(stats)):
        stats[label] = tally[label] + tally[len(stats) + label]


@inline
def _push(visit: Any, node: int, start: int, stop: int, top: int, raised: int) -> None:
    visit.node, visit.start, visit.stop, visit.top, visit.phase, visit.raised = (
        node,
        start,
        stop,
        top,
        _ENTERING,
        raised,
    )


@inline
def _put_off(work: _Work) -> None:
    """Leave the visit, with its cases, to the next pass."""
    progress = work.progress[0]
    progress.height -= 1
    work.waiting[progress.n_waiting] = work.visits[progress.height]
    progress.n_waiting += 1
    progress.reserved = max(progress.reserved, work.visits[progress.height].stop)


@inline
def _children_are_settled(tree: Tree, node: int, nodes: _Nodes) -> bool:
    n_settled = 0
    for branch in range(tree.n_children[node]):
        n_settled += nodes.is_settled[tree.first_child[node] + branch]
    return n_settled == tree.n_children[node]


@inline
def _is_light(weight: float, method: Method) -> bool:
    return weight < method.pooled_under - TOLERANCE


@inline
def _children_estimate(tree: Tree, node: int, method: Method, work: _Work) -> float:
    total = 0.0
    clear(work.pool)
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        if _is_light(tree.weight[child], method):
            add(work.pool, tree.stats[child], 1.0)
        else:
            total += work.nodes.estimate[child]
    return total + expected_errors(work.pool, method.confidence)


@inline
def _child_to_raise(tree: Tree, node: int, method: Method) -> int:
    """J48 tries the heaviest, the last on ties. C5.0 tries the first heaviest that does not cut the same column."""
    best, tests, test = _NO_CHILD, tree.tests, tree.first_test[node]
    to_reach = _RAISED_SHARE * tree.weight[node] - TOLERANCE if method.raises_as_c50 else 0.0
    for child in range(tree.first_child[node], tree.first_child[node] + tree.n_children[node]):
        if tree.weight[child] < to_reach:
            continue
        if not method.raises_as_c50:
            best, to_reach = child, tree.weight[child] - TOLERANCE
        elif tree.n_children[child] and (
            tests.on_levels[test] or tests.column[test] != tests.column[tree.first_test[child]]
        ):
            best, to_reach = child, tree.weight[child] + TOLERANCE
    return best if best != _NO_CHILD and tree.n_children[best] else _NO_CHILD


@inline
def _push_newcomers(tree: Tree, child: int, work: _Work) -> bool:
    """Above the visit, put one of this child with all of its parent's cases but its own whole ones, which stay put."""
    height, cases, routes = work.progress[0].height, work.stack.cases, work.stack.branch
    visit = work.visits[height - 1]
    stop, own_branch, n_classes = visit.top, child - tree.first_child[visit.node], tree.stats.shape[1]
    if stop + visit.stop - visit.start >= len(cases):
        return False
    for case in range(np.uint64(visit.start), np.uint64(visit.stop)):
        cases[np.uint64(stop)] = cases[case]
        stop += (routes[case] != own_branch) | (cases[case].slot >= n_classes)
    _push(work.visits[height], child, visit.top, stop, stop, False)
    return True


@kernel
def _estimate(tree: Tree, cells: Cells, method: Method, base: int, work: _Work) -> tuple[float, int]:
    """The errors expected of the inner node in visits[base], with those cases and its whole ones; and the effort."""
    stack, nodes, n_classes = work.stack, work.nodes, tree.stats.shape[1]
    height, estimate, effort = base + 1, 0.0, 0
    while height > base:
        height -= 1
        visit = work.visits[height]
        first, n_children = tree.first_child[visit.node], tree.n_children[visit.node]
        for index in range(n_children):
            for label in range(n_classes):
                stack.tallies[index, label], stack.tallies[index, n_classes + label] = (
                    nodes.whole[first + index, label],
                    0.0,
                )
        top = hand_down(tree, cells, visit.node, visit.start, visit.stop, visit.top, stack)
        if top == NO_ROOM:
            return 0.0, NO_ROOM
        effort += visit.stop - visit.start
        clear(work.pool)
        for index in range(n_children):
            child, branch = first + index, stack.branches[index]
            if _is_light(branch.weight, method):
                _sum_classes(stack.tallies[index], work.stats)
                add(work.pool, work.stats, 1.0)
            elif branch.size == 0 and branch.weight == tree.weight[child]:
                estimate += nodes.estimate[child]
            elif branch.kept:
                _push(work.visits[height], child, branch.start, branch.stop, top, False)
                height += 1
            else:
                _sum_classes(stack.tallies[index], work.stats)
                estimate += expected_errors(work.stats, method.confidence)
        estimate += expected_errors(work.pool, method.confidence)
    return estimate, effort
