"""Finishes small subtrees of plain thresholds in one compiled call, a node at a time, so that its lists stay in cache.

Each step is the one that a level takes for all its nodes, so the tree is the same.
"""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.cases import Cases, cases_between, put_case, unfilled_cases
from dtbench.engine.children import Children, depth_of, is_open, summarise_two
from dtbench.engine.chooser import GainFloor, largest_gain
from dtbench.engine.frontier import Frontier
from dtbench.engine.growth import Piece, Subtrees
from dtbench.engine.job import Job
from dtbench.engine.plan import Search
from dtbench.engine.proposals import NO_COLUMN, blank
from dtbench.engine.search.lists import CLOSED, Lists, divide_in_two, sort_lists
from dtbench.engine.search.nonzeros import Nonzeros, list_nonzeros, route_nonzeros, scan_nonzeros
from dtbench.engine.search.scan import ScanSpace, scan_node, scan_space
from dtbench.engine.search.sorting import case_in
from dtbench.engine.specs import NodeSpec, SplitSpec, gain_scale
from dtbench.engine.splits import put_threshold
from dtbench.engine.tally import clear
from dtbench.model.node_table import node_table
from dtbench.model.tree import Tests, blank_tests
from dtbench.runtime.intrinsics import choose, window
from dtbench.runtime.jit import inline, kernel
from dtbench.runtime.runner import checkpoint

_CELLS_PER_CALL = 30_000_000  # between two checkpoints
_NOT_BEGUN = -1

# Cases and entries lie in two layers. A node's are in one, and its children's take the same places in the other.
_OPEN_NODE = np.dtype(
    [
        ("number", np.int64),  # among the children made so far; for the i-th root, ~i
        ("depth", np.int64),
        ("layer", np.int64),
        ("first_case", np.int64),
        ("stop_case", np.int64),
        ("first_entry", np.int64),
        ("stop_entry", np.int64),
    ]
)


class _Work(NamedTuple):
    cases: tuple[Cases, Cases]
    entries: tuple[np.ndarray, np.ndarray]  # the sorted lists
    columns: np.ndarray  # int32: all of them
    first_entry: np.ndarray  # int64 per root, one longer
    stack: np.ndarray  # _OPEN_NODE
    branch: np.ndarray  # int32 per case of a node
    position: np.ndarray  # uint32 per case of a node
    best: np.ndarray  # PROPOSAL per column
    scan: ScanSpace


class _Made(NamedTuple):
    """Split i has the children 2i and 2i + 1."""

    parent: np.ndarray  # int64 per split: the number of the node that it splits
    tests: Tests
    children: Children


class _Progress(NamedTuple):
    height: int  # of the stack
    n_splits: int
    n_searched: int


def grow_depth_first(cells: Cells, roots: Frontier, search: Search, job: Job) -> Subtrees:
    """These nodes' whole subtrees. The table must be complete and numeric, and the chooser have a gain_floor."""
    n_columns = job.shape.n_columns
    columns = np.arange(n_columns, dtype=np.int32)
    if search is Search.NONZEROS:
        nonzeros, entries, first_entry = list_nonzeros(cells, n_columns, roots, job.shape.nonzero_share * n_columns)
    else:
        nonzeros = None
        entries = sort_lists(cells, columns, roots).entries
        first_entry = roots.start * n_columns
    work = _work_for(roots, columns, entries, first_entry)
    made = _room_for_splits(roots.n_cases, roots.stats.shape[1])
    floor = job.recipe.chooser.gain_floor
    assert floor is not None
    logs = job.split_spec.logs_for(roots.n_cases)
    progress = _Progress(_NOT_BEGUN, 0, 0)
    while progress.height:
        checkpoint()
        found = _grow(cells, nonzeros, roots, job.split_spec, floor, job.node_spec, logs, work, made, progress)
        progress = _Progress(*found)
    piece = _piece_of(made, progress.n_splits, job.recipe.missing.fallback)
    return Subtrees(piece, {search: progress.n_searched})


def _work_for(roots: Frontier, columns: np.ndarray, entries: np.ndarray, first_entry: np.ndarray) -> _Work:
    largest = roots.largest_size
    return _Work(
        cases=(Cases(*map(np.copy, roots.cases)), unfilled_cases(roots.n_cases)),
        entries=(entries, np.empty_like(entries)),
        columns=columns,
        first_entry=first_entry,
        stack=np.empty(roots.n_nodes + largest, _OPEN_NODE),
        branch=np.empty(largest, np.int32),
        position=np.empty(largest, np.uint32),
        best=blank(1, columns)[0],
        scan=scan_space(largest, roots.stats.shape[1]),
    )


def _room_for_splits(n_cases: int, n_sums: int) -> _Made:
    """There are fewer splits than cases."""
    n_children = 2 * n_cases
    children = Children(
        weight=np.empty(n_children),
        stats=np.empty((n_children, n_sums)),
        size=np.empty(n_children, np.int64),
        share=np.empty(0),
    )
    return _Made(np.empty(n_cases, np.int64), blank_tests(n_cases, n_children), children)


def _piece_of(made: _Made, n_splits: int, fallback: int) -> Piece:
    """Copies, so that the unused room is freed."""
    n_children = 2 * n_splits
    tests = Tests(
        column=made.tests.column[:n_splits].copy(),
        on_levels=made.tests.on_levels[:n_splits].copy(),
        gain=made.tests.gain[:n_splits].copy(),
        start=made.tests.start[: n_splits + 1].copy(),
        key=made.tests.key[:n_children].copy(),
        branch=made.tests.branch[:n_children].copy(),
    )
    alike = np.array((2, 1, fallback), np.int32)[:, None].repeat(n_splits, axis=1)
    return Piece(
        node=made.parent[:n_splits],
        n_children=alike[0],
        n_tests=alike[1],
        fallback=alike[2],
        tests=tests,
        weight=made.children.weight[:n_children].copy(),
        stats=node_table(made.children.stats[:n_children].copy()),
    )


@kernel
def _grow(
    cells: Cells,
    nonzeros: Nonzeros | None,
    roots: Frontier,
    split_spec: SplitSpec,
    floor: GainFloor,
    node_spec: NodeSpec,
    logs: np.ndarray,
    work: _Work,
    made: _Made,
    progress: _Progress,
) -> tuple[int, int, int]:
    """Split the nodes on the stack, filling `made`, until it is empty or a checkpoint is due. Returns the _Progress."""
    height, n_splits, n_searched = progress
    if height == _NOT_BEGUN:
        height = len(roots.node)
        for root in range(height):
            own_cases = roots.start[root], roots.start[root + 1]
            own_entries = work.first_entry[root], work.first_entry[root + 1]
            _describe(work.stack[root], ~root, roots.depth[root], 0, own_cases, own_entries)
    effort = 0
    while height and effort < _CELLS_PER_CALL:
        height -= 1
        n_searched += 1
        node = work.stack[height]
        cases = cases_between(work.cases[node.layer], node.first_case, node.stop_case)
        size = len(cases.row)
        entries = window(work.entries[node.layer], node.first_entry, node.stop_entry - node.first_entry)
        weight = roots.weight[~node.number] if node.number < 0 else made.children.weight[node.number]
        stats = roots.stats[~node.number] if node.number < 0 else made.children.stats[node.number]
        effort += len(entries) + size

        if nonzeros is None:
            scan_node(cells, Lists(work.columns, entries), cases, stats, split_spec, logs, work.scan, work.best)
            n_lists = len(work.columns)
        else:
            n_lists = scan_nonzeros(nonzeros, entries, cases, stats, split_spec, logs, work.scan, work.best)
        scale = gain_scale(weight, stats, split_spec.n_classes)
        winner = largest_gain(window(work.best, 0, n_lists), scale, split_spec.tolerance, floor)
        if winner == NO_COLUMN:
            continue

        proposal = work.best[winner]
        branches = window(work.branch, 0, size)
        if nonzeros is None:
            column = winner
            n_right = _route_along(window(entries, column * size, size), cases, proposal.left, branches)
            n_right_entries = len(work.columns) * n_right
        else:
            column, n_right_entries = route_nonzeros(nonzeros, entries, winner, proposal.threshold, branches)
        made.parent[n_splits] = node.number
        put_threshold(made.tests, n_splits, column, proposal)
        height = _divide(cases, entries, n_right_entries, height, made.children, 2 * n_splits, node_spec, work)
        n_splits += 1
    return height, n_splits, n_searched


@inline
def _divide(
    cases: Cases,
    entries: np.ndarray,
    n_right_entries: int,
    height: int,
    children: Children,
    left: int,
    spec: NodeSpec,
    work: _Work,
) -> int:
    """Make the children `left` and the next, and put the open ones in the place of their parent at this height.

    Returns the stack's new height. A child without entries has only zeros, and cannot be split.
    """
    parent = work.stack[height]  # read whole before a child overwrites it
    layer = 1 - parent.layer
    first_case, stop_case = parent.first_case, parent.stop_case
    first_entry, stop_entry = parent.first_entry, parent.stop_entry
    branches = window(work.branch, 0, len(cases.row))
    right = left + 1
    for child in range(left, right + 1):
        children.weight[child] = 0.0
        clear(children.stats[child])
    summarise_two(cases, branches, spec.n_classes, work.position, children, left)
    left_depth = depth_of(children, left, parent.depth, spec)
    right_depth = depth_of(children, right, parent.depth, spec)

    middle_case = first_case + children.size[left]
    middle_entry = stop_entry - n_right_entries
    left_lists = right_lists = CLOSED
    if middle_entry < stop_entry and is_open(children, right, right_depth, spec):
        _describe(work.stack[height], right, right_depth, layer, (middle_case, stop_case), (middle_entry, stop_entry))
        right_lists = middle_entry
        height += 1
    if first_entry < middle_entry and is_open(children, left, left_depth, spec):
        _describe(work.stack[height], left, left_depth, layer, (first_case, middle_case), (first_entry, middle_entry))
        left_lists = first_entry
        height += 1
    if left_lists != CLOSED or right_lists != CLOSED:
        divide_in_two(entries, branches, work.position, left_lists, right_lists, work.entries[layer])
        moved = work.cases[layer]
        for case in range(len(branches)):
            place = choose(branches[case], middle_case, first_case) + work.position[case]
            put_case(moved, place, cases, case, cases.weight[case])
    return height


@inline
def _describe(node: Any, number: int, depth: int, layer: int, cases: tuple[int, int], entries: tuple[int, int]) -> None:
    """Fill in an _OPEN_NODE."""
    node.number = number
    node.depth = depth
    node.layer = layer
    node.first_case, node.stop_case = cases
    node.first_entry, node.stop_entry = entries


@inline
def _route_along(entries: np.ndarray, cases: Cases, left_weight: float, branches: np.ndarray) -> int:
    """Fill in the branches by the winning column's list, without a look at the cells. Returns how many go right."""
    passed = 0.0
    n_right = 0
    for index in range(len(entries)):
        case = case_in(entries[index])
        goes_right = passed >= left_weight  # weights add up exactly
        branches[case] = goes_right
        n_right += goes_right
        passed += cases.weight[case]
    return n_right
