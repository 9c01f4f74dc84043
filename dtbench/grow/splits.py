"""Turns the chosen proposals into the tests of a tree."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.grow.recipe import NO_COLUMN
from dtbench.jit import inline, kernel
from dtbench.search.frontier import Frontier
from dtbench.search.proposals import Proposals
from dtbench.search.surrogates import UNROUTED
from dtbench.tree.tree import STAY, Tests, blank_tests, join_tests, take_tests


class Splits(NamedTuple):
    """For each open node, the fields of the same names in Tree."""

    n_children: np.ndarray
    first_test: np.ndarray
    n_tests: np.ndarray
    fallback: np.ndarray
    tests: Tests


def make_splits(proposals: Proposals, chosen: np.ndarray, n_levels: np.ndarray, fallback: int) -> Splits:
    """`chosen` lists each node's columns in order of use, as (nodes, any), padded with NO_COLUMN."""
    per_node, tests = np.zeros((4, len(chosen)), np.int32), blank_tests(*_measure(proposals.best, chosen, n_levels))
    splits = Splits(per_node[0], per_node[1], per_node[2], per_node[3], tests)
    _fill(proposals, chosen, n_levels, fallback, splits)
    return splits


@kernel
def _measure(best: np.ndarray, chosen: np.ndarray, n_levels: np.ndarray) -> tuple[int, int]:
    n_tests, n_keys = 0, 0
    for node in range(len(chosen)):
        for column in chosen[node]:
            if column != NO_COLUMN:
                n_tests += 1
                n_keys += 2 if n_levels[column] < 0 else best[node, column].n_levels or n_levels[column]
    return n_tests, n_keys


@kernel
def _fill(proposals: Proposals, chosen: np.ndarray, n_levels: np.ndarray, fallback: int, splits: Splits) -> None:
    tests, test = splits.tests, 0
    for node in range(len(chosen)):
        splits.first_test[node], splits.fallback[node] = test, fallback
        for column in chosen[node]:
            if column == NO_COLUMN:
                break
            proposal, first = proposals.best[node, column], tests.start[test]
            if n_levels[column] < 0:
                splits.n_children[node] = 2
                put_threshold(tests, test, column, proposal)
            else:
                n_keys, splits.n_children[node] = proposal.n_levels or n_levels[column], proposal.n_branches
                tests.column[test], tests.on_levels[test], tests.gain[test] = column, True, max(proposal.gain, 0.0)
                tests.start[test + 1] = first + n_keys
                for key in range(n_keys):
                    listed = proposal.first_level + key
                    tests.key[first + key] = proposals.level[listed] if proposal.n_levels else key
                    tests.branch[first + key] = proposals.branch[listed] if proposal.n_levels else key
            test += 1
        splits.n_tests[node] = test - splits.first_test[node]


@inline
def put_threshold(tests: Tests, test: int, column: int, proposal: Any) -> None:
    first = tests.start[test]
    tests.column[test], tests.on_levels[test], tests.gain[test] = column, False, max(proposal.gain, 0.0)
    tests.key[first], tests.branch[first] = proposal.threshold, proposal.low_branch
    tests.key[first + 1], tests.branch[first + 1] = np.inf, 1 - proposal.low_branch
    tests.start[test + 1] = first + 2


def sides_of(frontier: Frontier, branches: np.ndarray) -> Frontier:
    """The frontier with each case's branch, or UNROUTED, for its class."""
    sides = frontier._replace(
        cases=frontier.cases._replace(target=np.empty(len(branches))), stats=np.zeros((frontier.n_nodes, UNROUTED + 1))
    )
    _label_sides(branches, sides)
    return sides


@kernel
def _label_sides(branches: np.ndarray, sides: Frontier) -> None:
    for node in range(len(sides.node)):
        for case in range(sides.start[node], sides.start[node + 1]):
            sides.cases.target[case] = side = UNROUTED if branches[case] < 0 else branches[case]
            sides.stats[node, side] += sides.cases.weight[case]


def heavier_branch(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.where(first == second, STAY, second > first).astype(np.int32)


def add_surrogates(splits: Splits, imitations: Proposals, sides: Frontier, n_levels: np.ndarray, most: int) -> Splits:
    """Put after each split the imitations that agree with it more than its heavier branch alone does, best first."""
    chosen = np.full((sides.n_nodes, min(most, len(n_levels))), NO_COLUMN, np.int32)
    _rank_surrogates(splits, imitations.best, sides.stats, chosen)
    extra = make_splits(imitations, chosen, n_levels, STAY)
    owners = np.concatenate([np.arange(sides.n_nodes).repeat(each.n_tests) for each in (splits, extra)])
    tests = take_tests(join_tests([splits.tests, extra.tests]), owners.argsort(kind="stable"))
    return splits._replace(
        first_test=splits.first_test + extra.first_test, n_tests=splits.n_tests + extra.n_tests, tests=tests
    )


@kernel
def _rank_surrogates(splits: Splits, best: np.ndarray, sides: np.ndarray, chosen: np.ndarray) -> None:
    """Also turns the gain of each one chosen from its agreement into its credit: a share of the split's own gain."""
    for node in range(len(best)):
        if splits.n_tests[node] == 0:
            continue
        primary, ranked = splits.first_test[node], chosen[node]
        heavier, lighter = max(sides[node, 0], sides[node, 1]), min(sides[node, 0], sides[node, 1])
        margin = 1e-12 * (heavier + lighter)
        for column in range(best.shape[1]):
            agreement, place = best[node, column].gain - margin, len(ranked)
            if agreement > heavier and column != splits.tests.column[primary]:
                while place and (ranked[place - 1] == NO_COLUMN or agreement > best[node, ranked[place - 1]].gain):
                    place -= 1
                    if place + 1 < len(ranked):
                        ranked[place + 1] = ranked[place]
                    ranked[place] = column
        for column in ranked:
            if column != NO_COLUMN:
                best[node, column].gain = splits.tests.gain[primary] * (best[node, column].gain - heavier) / lighter
