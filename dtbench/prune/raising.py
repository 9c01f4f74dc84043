"""Pessimistic pruning with subtree raising, which sends cases down the tree anew, and C5.0's regrowing.

At each inner node, from the bottom up, the errors expected of it are compared with those of a leaf and with those of
its heaviest child's subtree, had that all the node's cases. raising_pass.py holds the compiled pass.
"""

from collections.abc import Callable

import numpy as np

from dtbench.data.cells import cells_of
from dtbench.engine.cases import Cases, weight_quantum
from dtbench.engine.frontier import Frontier
from dtbench.model.edits import with_values
from dtbench.model.node_table import node_table
from dtbench.model.tree import Tree, offsets
from dtbench.prune.case_stack import NO_ROOM, CaseStack, enlarged, fitted_to, plain_cases, stack_of
from dtbench.prune.raising_pass import (
    ENTERING,
    PROGRESS,
    VISIT,
    Nodes,
    Raising,
    Work,
    estimate_raised,
    prune_for_a_while,
)
from dtbench.runtime.runner import checkpoint

# Nodes that wait to be regrown hold on to the stack. A pass stops for them once they hold this much of it.
_HELD_PER_CASE = 8
_LEAST_HELD = 1 << 20

# Grows all below these nodes' tests anew, and puts the new nodes after the old.
Regrower = Callable[[Tree, Frontier], Tree]


def prune_and_raise(
    tree: Tree, matrix: np.ndarray, cases: Cases, raising: Raising, regrow: Regrower | None = None
) -> Tree:
    """The cases need not be those that the tree was grown from: every node is counted afresh.

    Subtrees are regrown in batches. A pass settles all that does not wait for one, and the next takes up the rest.
    """
    raising = raising._replace(regrows=regrow is not None)
    tree, work = _begin(tree, matrix, cases, raising, weight_quantum(cases.weight.sum()))
    work = _one_pass(tree, matrix, raising, work)
    while regrow and work.progress["n_waiting"][0]:
        tree, work = _regrown(tree, work, raising, regrow)
        work = _one_pass(tree, matrix, raising, work)
    del work
    return with_values(tree._replace(stats=node_table(tree.stats)).compact(), tree.stats.shape[1])


def prune_subtree(tree: Tree, matrix: np.ndarray, cases: Cases, raising: Raising, quantum: float) -> tuple[Tree, float]:
    """Prune a part of a tree that shares weights out by this quantum. Also returns the errors expected of it."""
    tree, work = _begin(tree, matrix, cases, raising, quantum)
    work = _one_pass(tree, matrix, raising, work)
    return tree.compact(), float(work.nodes.estimate[0])


def estimate_subtree(tree: Tree, matrix: np.ndarray, cases: Cases, raising: Raising, quantum: float) -> float:
    """The errors expected of an inner node's subtree as it stands, had it these cases."""
    tree, work = _begin(tree, matrix, cases, raising, quantum)
    while True:
        attempt = work._replace(visits=work.visits.copy())
        estimate, effort = estimate_raised(tree.skeleton, cells_of(matrix), raising, 0, attempt)
        if effort != NO_ROOM:
            return estimate
        work = work._replace(stack=enlarged(work.stack))


def _begin(tree: Tree, matrix: np.ndarray, cases: Cases, raising: Raising, quantum: float) -> tuple[Tree, Work]:
    """A copy of the tree to change in place, with only the root's cases counted; and a visit of its root."""
    is_complete = None
    if raising.has_missing and tree.n_nodes > 1:
        with np.errstate(all="ignore"):  # should a sum overflow to NaN, its row is only handed down more often
            is_complete = ~np.isnan(matrix.sum(axis=1))
    stats = np.zeros(tree.stats.shape)
    stats[0] = np.bincount(cases.target.astype(np.intp), cases.weight, stats.shape[1])
    copies = {name: field.copy() for name, field in tree.per_node().items() if name not in ("stats", "value")}
    tree = tree._replace(stats=stats, **copies)
    tree.weight[0] = stats[0].sum()

    root = np.zeros(1, VISIT)
    root["stop"] = root["top"] = len(cases.row)
    root["phase"] = ENTERING
    complete = np.zeros_like(stats) if raising.has_missing else stats
    nodes = Nodes(np.zeros(tree.n_nodes), np.zeros(tree.n_nodes, np.bool_), stats, complete)
    most_held = max(_LEAST_HELD, _HELD_PER_CASE * len(cases.row))
    return tree, _work(tree, stack_of(cases, is_complete, tree, quantum), nodes, root, most_held)


def _work(tree: Tree, stack: CaseStack, nodes: Nodes, under_way: np.ndarray, most_held: int) -> Work:
    """The last of the visits under way is taken up first."""
    visits = np.empty(2 * tree.n_nodes + 2, VISIT)  # a node is in the pass's visits once, and once in an estimate's
    visits[: len(under_way)] = under_way
    progress = np.zeros(1, PROGRESS)
    progress["height"] = len(under_way)
    progress["most_held"] = most_held
    stats, pool = np.empty((2, tree.stats.shape[1]))
    return Work(stack, nodes, visits, np.empty(tree.n_nodes, VISIT), progress, stats, pool)


def _one_pass(tree: Tree, matrix: np.ndarray, raising: Raising, work: Work) -> Work:
    """Prune in place, until all that is left waits for a regrowing or those that wait hold too much."""
    progress = work.progress[0]
    while progress["height"] and progress["reserved"] - progress["first_reserved"] <= progress["most_held"]:
        checkpoint()
        if not prune_for_a_while(tree.skeleton, cells_of(matrix), raising, work):
            work = work._replace(stack=enlarged(work.stack))
    return work


def _regrown(tree: Tree, work: Work, raising: Raising, regrow: Regrower) -> tuple[Tree, Work]:
    """Regrow the nodes that wait for it, and put all the waiting visits back on top of those under way."""
    progress = work.progress[0]
    order = tree.reachable()
    renumbered = np.empty(tree.n_nodes, np.int64)
    renumbered[order] = np.arange(len(order))
    tree = tree.compact()
    waiting = work.waiting[: progress["n_waiting"]]
    waiting["top"] = np.maximum(waiting["top"], progress["reserved"])
    under_way = np.concatenate([work.visits[: progress["height"]], waiting[::-1]])
    under_way["node"] = renumbered[under_way["node"]]

    resumed = under_way[progress["height"] :]
    tree = regrow(tree, _frontier_of(np.sort(resumed[resumed["phase"] == ENTERING], order="node"), tree, work.stack))
    stats = np.asarray(tree.stats)
    tree = tree._replace(stats=stats)

    def extended(known: np.ndarray) -> np.ndarray:  # the new nodes' entries are set when they are handed their cases
        entries = np.zeros((tree.n_nodes, *known.shape[1:]), known.dtype)
        entries[: len(order)] = known[order]
        return entries

    complete = extended(work.nodes.complete) if raising.has_missing else stats
    nodes = Nodes(extended(work.nodes.estimate), extended(work.nodes.is_settled), stats, complete)
    return tree, _work(tree, fitted_to(tree, work.stack), nodes, under_way, progress["most_held"])


def _frontier_of(visits: np.ndarray, tree: Tree, stack: CaseStack) -> Frontier:
    nodes = visits["node"].copy()
    held = np.concatenate([stack.cases[visit["start"] : visit["stop"]] for visit in visits])
    return Frontier(
        start=offsets(visits["stop"] - visits["start"]),
        cases=plain_cases(held, tree.stats.shape[1]),
        weight=tree.weight[nodes],
        stats=tree.stats[nodes],
        depth=tree.depths()[nodes],
        path=np.zeros(len(nodes), np.uint64),
        node=nodes,
    )
