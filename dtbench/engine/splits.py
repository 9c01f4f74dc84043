"""Turns the chosen proposals into the tests of a tree, and routes cases by them."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.model.routing import route_rows
from dtbench.model.tree import STAY, Tests, Tree, blank_tests
from dtbench.runtime.jit import inline, kernel

_BAD_CHOICE = -1


class Splits(NamedTuple):
    """For each node of a frontier, the fields of the same names in Tree."""

    n_children: np.ndarray
    first_test: np.ndarray
    n_tests: np.ndarray
    fallback: np.ndarray
    tests: Tests


def splits_of(tree: Tree, nodes: np.ndarray) -> Splits:
    """The splits that a tree has at these nodes."""
    return Splits(tree.n_children[nodes], tree.first_test[nodes], tree.n_tests[nodes], tree.fallback[nodes], tree.tests)


def make_splits(proposals: Proposals, chosen: np.ndarray, n_levels: np.ndarray, fallback: int) -> Splits:
    """`chosen` lists each node's candidates in order of use, as int32 (nodes, any), padded with NO_COLUMN."""
    n_tests, n_keys = _measure(proposals.best, chosen, n_levels)
    if n_tests == _BAD_CHOICE:
        raise ValueError("the chooser picked a column that has no split, or another than its `needs` declare")
    per_node = np.zeros((4, len(chosen)), np.int32)
    splits = Splits(per_node[0], per_node[1], per_node[2], per_node[3], blank_tests(n_tests, n_keys))
    _fill(proposals, chosen, n_levels, fallback, splits)
    return splits


@kernel
def _measure(best: np.ndarray, chosen: np.ndarray, n_levels: np.ndarray) -> tuple[int, int]:
    """Returns the number of tests and of their keys; or _BAD_CHOICE, if a chosen proposal is not a whole split."""
    n_tests = 0
    n_keys = 0
    for node in range(len(chosen)):
        for candidate in chosen[node]:
            if candidate == NO_COLUMN:
                break
            if not 0 <= candidate < best.shape[1] or best[node, candidate].gain == NO_SPLIT:
                return _BAD_CHOICE, 0
            proposal = best[node, candidate]
            n_tests += 1
            if n_levels[proposal.column] >= 0:
                n_keys += proposal.n_levels or n_levels[proposal.column]
            elif np.isnan(proposal.threshold):
                return _BAD_CHOICE, 0
            else:
                n_keys += 2
    return n_tests, n_keys


@kernel
def _fill(proposals: Proposals, chosen: np.ndarray, n_levels: np.ndarray, fallback: int, splits: Splits) -> None:
    """Fill in the splits, whose fields start at 0 and whose tests have the room that _measure gave."""
    test = 0
    for node in range(len(chosen)):
        splits.first_test[node] = test
        splits.fallback[node] = fallback
        for candidate in chosen[node]:
            if candidate == NO_COLUMN:
                break
            proposal = proposals.best[node, candidate]
            if n_levels[proposal.column] < 0:
                splits.n_children[node] = 2
                put_threshold(splits.tests, test, proposal.column, proposal)
            else:
                splits.n_children[node] = proposal.n_branches
                _put_levels(splits.tests, test, proposals, proposal, n_levels[proposal.column])
            test += 1
        splits.n_tests[node] = test - splits.first_test[node]


@inline
def _begin_test(tests: Tests, test: int, column: int, on_levels: bool, gain: float, n_keys: int) -> int:
    """Fill in all of a test but its keys and branches. Returns where those start."""
    tests.column[test] = column
    tests.on_levels[test] = on_levels
    tests.gain[test] = max(gain, 0.0)
    tests.start[test + 1] = tests.start[test] + n_keys
    return tests.start[test]


@inline
def put_threshold(tests: Tests, test: int, column: int, proposal: Any) -> None:
    """Write the next test, from a proposal for a numeric column."""
    first = _begin_test(tests, test, column, False, proposal.gain, 2)
    tests.key[first] = proposal.threshold
    tests.key[first + 1] = np.inf
    tests.branch[first] = proposal.low_branch
    tests.branch[first + 1] = 1 - proposal.low_branch


@inline
def _put_levels(tests: Tests, test: int, proposals: Proposals, proposal: Any, n_levels: int) -> None:
    """Write the next test, from a proposal for a categorical column of n_levels."""
    first = _begin_test(tests, test, proposal.column, True, proposal.gain, proposal.n_levels or n_levels)
    if proposal.n_levels == 0:
        for level in range(n_levels):
            tests.key[first + level] = level
            tests.branch[first + level] = level
    for listed in range(proposal.n_levels):
        tests.key[first + listed] = proposals.level[proposal.first_level + listed]
        tests.branch[first + listed] = proposals.branch[proposal.first_level + listed]


def route(cells: Cells, start: np.ndarray, rows: np.ndarray, splits: Splits) -> np.ndarray:
    """Each case's branch, or STAY or SHARE. Node i of the splits has the rows start[i]:start[i + 1]."""
    branches = np.empty(len(rows), np.int32)
    _route(cells, start, rows, splits, branches)
    return branches


@kernel
def _route(cells: Cells, start: np.ndarray, all_rows: np.ndarray, splits: Splits, all_branches: np.ndarray) -> None:
    """Fill in all_branches. The cases of a node without a split STAY."""
    for node in range(len(splits.n_tests)):
        rows = all_rows[start[node] : start[node + 1]]
        branches = all_branches[start[node] : start[node + 1]]
        if splits.n_tests[node] == 0:
            for case in range(len(rows)):
                branches[case] = STAY
        else:
            route_rows(splits, node, cells, rows, branches)
