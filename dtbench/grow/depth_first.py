"""Finishes small subtrees of plain thresholds in one compiled call, a node at a time, so that its lists stay in cache.

Each step is the one that a level takes for all its nodes, so the tree is the same.
"""

from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.grow.choices import LargestGain, largest_gain
from dtbench.grow.growth import Growth
from dtbench.grow.partition import Children, Settings, depth_of, is_open, put_case, summarise_two
from dtbench.grow.recipe import NO_COLUMN, Recipe
from dtbench.grow.splits import Splits, blank_splits, put_threshold
from dtbench.jit import inline, kernel
from dtbench.parallel.runner import checkpoint
from dtbench.search.criteria import Rules, clear
from dtbench.search.frontier import Cases, Frontier, cases_between
from dtbench.search.lists import CLOSED, Lists, divide_in_two, lists_between, sort_lists
from dtbench.search.proposals import blank
from dtbench.search.scan import ScanSpace, scan_node, scan_space
from dtbench.search.searches import logs_for
from dtbench.search.sorting import case_in
from dtbench.tree.tree import STAY, Tests

_CELLS_PER_CALL = 30_000_000

# An open node. Its cases are start:stop of one layer, and its children's take the same places in the other.
# `child` is its place among the children made so far; for a root, the complement of its place in the frontier.
_OPEN = np.dtype([(name, np.int64) for name in ("child", "layer", "start", "stop", "depth")])


class _Work(NamedTuple):
    cases: tuple[Cases, Cases]
    lists: tuple[Lists, Lists]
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


def grow_depth_first(cells: Cells, n_columns: int, roots: Frontier, recipe: Recipe, settings: Settings, growth: Growth) -> None:
    n_cases, n_sums, largest = len(roots.cases.row), roots.stats.shape[1], roots.sizes.max()
    lists = sort_lists(cells, np.arange(n_columns, dtype=np.int32), roots)
    work = _Work(
        (Cases(*map(np.copy, roots.cases)), Cases(*map(np.empty_like, roots.cases))),
        (lists, lists._replace(entries=np.empty_like(lists.entries))),
        np.empty(roots.n_nodes + largest, _OPEN),
        np.empty(largest, np.int32),
        np.empty(largest, np.uint32),
        blank(1, n_columns)[0],
        scan_space(largest, n_sums),
    )
    children = Children(np.empty(2 * n_cases), np.empty((2 * n_cases, n_sums)), np.empty(2 * n_cases, np.int64), roots.weight)
    made = _Made(np.empty(n_cases, np.int64), blank_splits(0, n_cases, 2 * n_cases).tests, children)
    height, n_made, logs = 0, 0, logs_for(roots, recipe.rules)
    how = recipe.rules, recipe.choose, settings, logs
    height, n_made = _grow(cells, roots, *how, work, made, -1, 0)
    while height:
        checkpoint()
        height, n_made = _grow(cells, roots, *how, work, made, height, n_made)
    _add_to(growth, roots, made, n_made)


def _add_to(growth: Growth, roots: Frontier, made: _Made, count: int) -> None:
    parent, tests = made.parent[:count], made.tests
    names = np.where(parent < 0, roots.node.take(~parent, mode="clip"), parent + growth.n_nodes)
    n_children, n_tests, fallback = np.array([[2], [1], [STAY]], np.int32).repeat(count, axis=1)
    sizes = count, count, count, count + 1, 2 * count, 2 * count
    tests = Tests._make(each[:size].copy() for each, size in zip(tests, sizes, strict=True))
    children = made.children._replace(weight=made.children.weight[: 2 * count].copy(), stats=made.children.stats[: 2 * count].copy())
    growth.add_level(names, Splits(n_children, n_tests, n_tests, fallback, tests), children)


@kernel
def _grow(
    cells: Cells,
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
    if height < 0:
        height = len(roots.node)
        for root in range(height):
            _push(work.stack[root], ~root, 0, roots.start[root], roots.start[root + 1], roots.depth[root])
    effort = 0
    while height and effort < _CELLS_PER_CALL:
        height -= 1
        node = work.stack[height]
        child, layer, start, stop, depth = node.child, node.layer, node.start, node.stop, node.depth
        cases, lists = cases_between(work.cases[layer], start, stop), lists_between(work.lists[layer], start, stop)
        weight = roots.weight[~child] if child < 0 else made.children.weight[child]
        stats = roots.stats[~child] if child < 0 else made.children.stats[child]
        effort += len(lists.entries)
        scan_node(cells, lists, cases, stats, rules, logs, work.scan, work.best)
        column = largest_gain(work.best, weight, stats, rules, choice)
        if column == NO_COLUMN:
            continue
        made.parent[n_made], first = child, 2 * n_made
        put_threshold(made.tests, n_made, column, work.best[column])
        n_made += 1

        size, children = stop - start, made.children
        branches, positions = work.branch[:size], work.position[:size]
        _route_along(lists.entries[column * size : (column + 1) * size], cases.weight, work.best[column].left, branches)
        for side in range(2):
            children.weight[first + side] = 0.0
            clear(children.stats[first + side])
        summarise_two(cases, branches, rules.n_classes, positions, children, first)
        middle, left, right = start + children.size[first], CLOSED, CLOSED
        right_depth, left_depth = depth_of(children, first + 1, depth, settings), depth_of(children, first, depth, settings)
        if is_open(children, first + 1, right_depth, settings):
            _push(work.stack[height], first + 1, 1 - layer, middle, stop, right_depth)
            height, right = height + 1, middle * len(lists.columns)
        if is_open(children, first, left_depth, settings):
            _push(work.stack[height], first, 1 - layer, start, middle, left_depth)
            height, left = height + 1, start * len(lists.columns)
        if left != CLOSED or right != CLOSED:
            divide_in_two(lists.entries, branches, positions, left, right, work.lists[1 - layer].entries)
            moved = work.cases[1 - layer]
            for case in range(size):
                put_case(moved, start + branches[case] * (middle - start) + positions[case], cases, case, cases.weight[case])
    return height, n_made


@inline
def _push(node: np.void, child: int, layer: int, start: int, stop: int, depth: int) -> None:
    node.child, node.layer, node.start, node.stop, node.depth = child, layer, start, stop, depth


@inline
def _route_along(entries: np.ndarray, weight: np.ndarray, left_weight: float, branches: np.ndarray) -> None:
    """By the winning column's list, without a look at the cells. Weights add up exactly."""
    passed = 0.0
    for index in range(len(entries)):
        case = case_in(entries[index])
        branches[case] = passed >= left_weight
        passed += weight[case]
