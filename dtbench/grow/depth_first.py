"""Finishes small subtrees of plain thresholds in one compiled call, a node at a time, so that its lists stay in cache.

Each step is the one that a level takes for all its nodes, so the tree is the same.
"""

from typing import Any, NamedTuple, cast

import numpy as np

from dtbench.data.cells import Cells
from dtbench.grow.choices import LargestGain, largest_gain
from dtbench.grow.growth import Growth, Piece
from dtbench.grow.partition import Children, Settings, depth_of, is_open, put_case, summarise_two
from dtbench.grow.recipe import NO_COLUMN, Recipe
from dtbench.grow.splits import put_threshold
from dtbench.intrinsics import choose, window
from dtbench.jit import inline, kernel
from dtbench.parallel.runner import Runner, checkpoint
from dtbench.search.criteria import Rules, clear
from dtbench.search.frontier import Cases, Frontier, cases_between
from dtbench.search.lists import CLOSED, Lists, divide_in_two, sort_lists
from dtbench.search.nonzeros import Nonzeros, list_nonzeros, route_nonzeros, scan_nonzeros
from dtbench.search.proposals import blank
from dtbench.search.scan import ScanSpace, scan_node, scan_space
from dtbench.search.searches import logs_for
from dtbench.search.sorting import case_in
from dtbench.tree.tree import STAY, Tests, blank_tests

_CELLS_PER_CALL = 30_000_000
_NOT_BEGUN = -1
_EVERY_SPLIT = np.array([[2], [1], [STAY]], np.int32)  # its n_children, n_tests and fallback

# An open node. Its cases are start:stop of one layer and its entries first:end; its children's take the same places
# in the other. `child` is its place among the children made so far; for a root, the complement of its place in the
# frontier.
_OPEN = np.dtype([(name, np.int64) for name in ("child", "layer", "start", "stop", "first", "end", "depth")])


class _Work(NamedTuple):
    cases: tuple[Cases, Cases]
    columns: np.ndarray  # int32: all of them
    entries: tuple[np.ndarray, np.ndarray]
    first_entry: np.ndarray  # int64 per root, one longer
    stack: np.ndarray  # _OPEN
    branch: np.ndarray  # int32 per case of a node
    position: np.ndarray  # uint32 per case of a node
    best: np.ndarray  # PROPOSAL per column
    scan: ScanSpace


class _Made(NamedTuple):
    """Split i has the children 2i and 2i + 1."""

    parent: np.ndarray  # int64 per split, as _OPEN's `child`
    tests: Tests
    children: Children


def is_plain(recipe: Recipe, n_levels: np.ndarray) -> bool:
    return recipe.is_complete and recipe.can_bound and isinstance(recipe.choose, LargestGain) and n_levels.max() < 0


def grow_depth_first(
    cells: Cells,
    n_columns: int,
    nonzeros_per_row: float,
    batches: list[Frontier],
    recipe: Recipe,
    settings: Settings,
    growth: Growth,
    runner: Runner,
) -> None:
    """Each batch of nodes is a task. Unless nonzeros_per_row is 0, the lists leave out the zeros."""
    tasks = [(cells, n_columns, nonzeros_per_row, roots, recipe, settings) for roots in batches]
    for roots, piece in zip(batches, runner.map(finish_subtrees, tasks), strict=True):
        names = np.where(piece.node < 0, roots.node.take(~piece.node, mode="clip"), piece.node + growth.n_nodes)
        growth.add(piece._replace(node=names))


def finish_subtrees(
    cells: Cells, n_columns: int, nonzeros_per_row: float, roots: Frontier, recipe: Recipe, settings: Settings
) -> Piece:
    """The piece names its nodes as _OPEN does."""
    n_cases, n_sums, largest = len(roots.cases.row), roots.stats.shape[1], roots.sizes.max()
    columns, nonzeros = np.arange(n_columns, dtype=np.int32), None
    if nonzeros_per_row:
        nonzeros, entries, first_entry = list_nonzeros(cells, n_columns, roots, nonzeros_per_row)
    else:
        entries, first_entry = sort_lists(cells, columns, roots).entries, roots.start * n_columns
    work = _Work(
        (Cases(*map(np.copy, roots.cases)), Cases(*map(np.empty_like, roots.cases))),
        columns,
        (entries, np.empty_like(entries)),
        first_entry,
        np.empty(roots.n_nodes + largest, _OPEN),
        np.empty(largest, np.int32),
        np.empty(largest, np.uint32),
        blank(1, n_columns)[0],
        scan_space(largest, n_sums),
    )
    weight, stats, size = np.empty(2 * n_cases), np.empty((2 * n_cases, n_sums)), np.empty(2 * n_cases, np.int64)
    made = _Made(
        np.empty(n_cases, np.int64), blank_tests(n_cases, 2 * n_cases), Children(weight, stats, size, weight[:0])
    )
    height, count, logs, choice = _NOT_BEGUN, 0, logs_for(roots, recipe.rules), cast(LargestGain, recipe.choose)
    while height:
        checkpoint()
        height, count = _grow(cells, nonzeros, roots, recipe.rules, choice, settings, logs, work, made, height, count)
    lengths = count, count, count, count + 1, 2 * count, 2 * count
    tests = Tests._make([each[:length].copy() for each, length in zip(made.tests, lengths, strict=True)])
    alike = _EVERY_SPLIT.repeat(count, axis=1)
    return Piece(
        made.parent[:count], alike[0], alike[1], alike[2], weight[: 2 * count].copy(), stats[: 2 * count].copy(), tests
    )


@kernel
def _grow(
    cells: Cells,
    nonzeros: Nonzeros | None,
    roots: Frontier,
    rules: Rules,
    choice: LargestGain,
    settings: Settings,
    logs: np.ndarray,
    work: _Work,
    made: _Made,
    height: int,
    n_made: int,
) -> tuple[int, int]:
    """Returns the stack's height and the number of splits, once the stack is empty or it is time for a checkpoint."""
    if height == _NOT_BEGUN:
        height = len(roots.node)
        for root in range(height):
            spans = roots.start[root], roots.start[root + 1], work.first_entry[root], work.first_entry[root + 1]
            _push(work.stack[root], ~root, 0, spans, roots.depth[root])
    effort = 0
    while height and effort < _CELLS_PER_CALL:
        height -= 1
        node = work.stack[height]
        cases = cases_between(work.cases[node.layer], node.start, node.stop)
        entries, size = window(work.entries[node.layer], node.first, node.end - node.first), len(cases.row)
        weight = roots.weight[~node.child] if node.child < 0 else made.children.weight[node.child]
        stats = roots.stats[~node.child] if node.child < 0 else made.children.stats[node.child]
        effort += len(entries) + size
        if nonzeros is None:
            scan_node(cells, Lists(work.columns, entries), cases, stats, rules, logs, work.scan, work.best)
            n_lists = len(work.columns)
        else:
            n_lists = scan_nonzeros(nonzeros, entries, cases, stats, rules, logs, work.scan, work.best)
        winner = largest_gain(window(work.best, 0, n_lists), weight, stats, rules, choice)
        if winner == NO_COLUMN:
            continue
        proposal, branches = work.best[winner], window(work.branch, 0, size)
        if nonzeros is None:
            column = winner
            n_right = len(work.columns) * _route_along(window(entries, column * size, size), cases, proposal, branches)
        else:
            column, n_right = route_nonzeros(nonzeros, entries, winner, proposal.threshold, branches)
        made.parent[n_made] = node.child
        put_threshold(made.tests, n_made, column, proposal)
        height = _divide(cases, entries, n_right, height, made.children, 2 * n_made, settings, work)
        n_made += 1
    return height, n_made


@inline
def _divide(
    cases: Cases,
    entries: np.ndarray,
    n_right: int,
    height: int,
    children: Children,
    first: int,
    settings: Settings,
    work: _Work,
) -> int:
    """Put the open children of the node at this height in its place. Returns the stack's new height.

    n_right of its entries go right. A child without any has only zeros, and cannot be split.
    """
    node, branches, positions = work.stack[height], window(work.branch, 0, len(cases.row)), work.position
    layer, start, stop, depth = 1 - node.layer, node.start, node.stop, node.depth
    first_entry, middle_entry, end = node.first, node.end - n_right, node.end
    for child in range(first, first + 2):
        children.weight[child] = 0.0
        clear(children.stats[child])
    summarise_two(cases, branches, settings.n_classes, positions, children, first)
    middle, left, right = start + children.size[first], CLOSED, CLOSED
    left_depth, right_depth = depth_of(children, first, depth, settings), depth_of(children, first + 1, depth, settings)
    if middle_entry < end and is_open(children, first + 1, right_depth, settings):
        _push(work.stack[height], first + 1, layer, (middle, stop, middle_entry, end), right_depth)
        height, right = height + 1, middle_entry
    if first_entry < middle_entry and is_open(children, first, left_depth, settings):
        _push(work.stack[height], first, layer, (start, middle, first_entry, middle_entry), left_depth)
        height, left = height + 1, first_entry
    if left != CLOSED or right != CLOSED:
        divide_in_two(entries, branches, positions, left, right, work.entries[layer])
        moved = work.cases[layer]
        for case in range(len(branches)):
            put_case(moved, choose(branches[case], middle, start) + positions[case], cases, case, cases.weight[case])
    return height


@inline
def _push(node: Any, child: int, layer: int, spans: tuple[int, int, int, int], depth: int) -> None:
    node.child, node.layer, node.depth = child, layer, depth
    node.start, node.stop, node.first, node.end = spans


@inline
def _route_along(entries: np.ndarray, cases: Cases, proposal: Any, branches: np.ndarray) -> int:
    """By the winning column's list, without a look at the cells: weights add up exactly. Returns how many go right."""
    passed, left_weight, n_right = 0.0, proposal.left, 0
    for index in range(len(entries)):
        case = case_in(entries[index])
        branches[case] = passed >= left_weight
        n_right += passed >= left_weight
        passed += cases.weight[case]
    return n_right
