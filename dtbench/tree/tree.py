"""The one tree type: flat arrays, with any number of children per node."""

from typing import NamedTuple

import numpy as np

from dtbench.jit import inline, kernel

# Where a row goes when none of a node's tests can answer. Values from 0 up name a branch.
STAY = -1  # it ends at this node
SHARE = -2  # it goes down every branch, in proportion to the children's weights

UNANSWERED = -1

# The columns of a regression tree's `stats`.
MEAN, SQUARED_ERROR = 0, 1


class Tests(NamedTuple):
    """Questions about one encoded cell. Test t maps key[o] to branch[o] for o in start[t]:start[t + 1].

    Keys ascend. On a categorical column they are level codes, and a level that is not listed goes unanswered. On any
    other they are inclusive upper bounds, the last one infinite: `x <= 3` is the keys (3, inf) with branches (0, 1).
    """

    column: np.ndarray  # int32
    on_levels: np.ndarray  # bool
    gain: np.ndarray  # float64: the test's credit in feature importances
    start: np.ndarray  # int64, one longer
    key: np.ndarray  # float64
    branch: np.ndarray  # int32


class Tree(NamedTuple):
    """Node 0 is the root. Nodes are numbered breadth first, so siblings are adjacent and follow their parent."""

    first_child: np.ndarray  # int32
    n_children: np.ndarray  # int32; 0 in a leaf
    first_test: np.ndarray  # int32
    n_tests: np.ndarray  # int32; the split, then its surrogates. The first that answers decides
    fallback: np.ndarray  # int32: a branch, STAY or SHARE
    weight: np.ndarray  # float64: training weight; 0 in an empty leaf
    stats: np.ndarray  # float64 (nodes, classes) of training weight, or (nodes, 2) of MEAN and SQUARED_ERROR
    value: np.ndarray  # float64: the prediction, as (nodes, classes) of probabilities or (nodes, 1) of means
    tests: Tests
    # float64 (nodes, 2), or (0, 2) where all thresholds are hard. Strictly between a node's two bounds, the first
    # branch's share of a row falls linearly from 1 to 1/2 at the threshold, and on to 0. NaN at other nodes.
    soft_bounds: np.ndarray = np.empty((0, 2))
    # Whether missing was learned as a value of its own. The fallback is then that value's branch, and no place for a
    # level that the split does not list: such a row stays at the node.
    missing_is_value: bool = False

    @property
    def n_nodes(self) -> int:
        return len(self.n_children)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.n_children == 0))

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def parents(self) -> np.ndarray:
        """Each node's parent; the root is its own."""
        return np.concatenate(([0], np.repeat(np.arange(self.n_nodes), self.n_children)))

    def depths(self) -> np.ndarray:
        depths = np.zeros(self.n_nodes, np.int32)
        _fill_depths(self.first_child, self.n_children, depths)
        return depths

    def leaf_sums(self, amounts: np.ndarray) -> np.ndarray:
        """For each node, the sum of these amounts over its leaves."""
        sums = amounts.astype(np.float64)
        _sum_upwards(self.first_child, self.n_children, sums)
        return sums

    def cut(self, to_leaf: np.ndarray) -> "Tree":
        """Turn the marked nodes into leaves."""
        return self._replace(n_children=np.where(to_leaf, np.int32(0), self.n_children)).compact()

    def reachable(self) -> np.ndarray:
        """The nodes that hang from the root, breadth first."""
        order = np.zeros(self.n_nodes, np.int64)
        return order[: _list_breadth_first(self.first_child, self.n_children, order)]

    def compact(self) -> "Tree":
        """Restore the numbering after links were edited, and drop what no longer hangs from the root."""
        order = self.reachable()
        first_child, n_children, first_test, n_tests, fallback = links = np.empty((5, len(order)), np.int32)
        tests = np.empty(self.n_tests.sum(), np.int64)
        n_kept = _renumber(order, self.n_children, self.first_test, self.n_tests, self.fallback, links, tests)
        return Tree(
            first_child,
            n_children,
            first_test,
            n_tests,
            fallback,
            weight=self.weight.take(order),
            stats=self.stats.take(order, axis=0),
            value=self.value.take(order, axis=0),
            tests=take_tests(self.tests, tests[:n_kept]),
            soft_bounds=self.soft_bounds[order] if len(self.soft_bounds) else self.soft_bounds,
            missing_is_value=self.missing_is_value,
        )


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, then where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=starts[1:], dtype=np.int64)
    return starts


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these starts and lengths, end to end."""
    shifts = (starts - offsets(lengths)[:-1]).repeat(lengths)
    return shifts + np.arange(len(shifts))


def blank_tests(n_tests: int, n_keys: int) -> Tests:
    return Tests(
        np.empty(n_tests, np.int32),
        np.empty(n_tests, np.bool_),
        np.empty(n_tests),
        np.zeros(n_tests + 1, np.int64),
        np.empty(n_keys),
        np.empty(n_keys, np.int32),
    )


def take_tests(tests: Tests, chosen: np.ndarray) -> Tests:
    starts = tests.start.take(chosen)
    lengths = tests.start[1:].take(chosen) - starts
    outcomes = spans(starts, lengths)
    return Tests(
        tests.column.take(chosen),
        tests.on_levels.take(chosen),
        tests.gain.take(chosen),
        offsets(lengths),
        tests.key.take(outcomes),
        tests.branch.take(outcomes),
    )


def join_tests(parts: list[Tests]) -> Tests:
    column, on_levels, gain, starts, key, branch = zip(*parts, strict=True)
    lengths = np.concatenate([start[1:] - start[:-1] for start in starts])
    join = np.concatenate
    return Tests(join(column), join(on_levels), join(gain), offsets(lengths), join(key), join(branch))


@inline
def answer(tests: Tests, test: int, cell: float) -> int:
    """The branch that a test gives an encoded cell, or UNANSWERED."""
    if np.isnan(cell):
        return UNANSWERED
    position = tests.start[test]
    remaining = tests.start[test + 1] - position
    if tests.on_levels[test] and 0 <= cell < remaining and tests.key[position + int(cell)] == cell:
        return tests.branch[position + int(cell)]  # every level up to this one is listed, as is usual
    while remaining > 1:
        half = remaining >> 1
        position += half * (tests.key[position + half - 1] < cell)
        remaining -= half
    if tests.on_levels[test] and tests.key[position] != cell:
        return UNANSWERED
    return tests.branch[position]


@kernel
def _fill_depths(first_child: np.ndarray, n_children: np.ndarray, depths: np.ndarray) -> None:
    for node in range(len(depths)):
        for branch in range(n_children[node]):
            depths[first_child[node] + branch] = depths[node] + 1


@kernel
def _list_breadth_first(first_child: np.ndarray, n_children: np.ndarray, order: np.ndarray) -> int:
    visited, listed = 0, 1
    while visited < listed:
        node = order[visited]
        for branch in range(n_children[node]):
            order[listed + branch] = first_child[node] + branch
        listed += n_children[node]
        visited += 1
    return listed


@kernel
def _renumber(
    order: np.ndarray,
    n_children: np.ndarray,
    first_test: np.ndarray,
    n_tests: np.ndarray,
    fallback: np.ndarray,
    links: np.ndarray,
    tests: np.ndarray,
) -> int:
    """Fill in Tree's first five fields for the nodes in this order, and list their tests. Returns how many."""
    next_child, next_test = 1, 0
    for place in range(len(order)):
        node = order[place]
        is_inner = n_children[node] > 0
        links[0, place], links[1, place] = next_child * is_inner, n_children[node]
        links[2, place], links[3, place] = next_test, n_tests[node] * is_inner
        links[4, place] = fallback[node] if is_inner else STAY
        for rank in range(links[3, place]):
            tests[next_test + rank] = first_test[node] + rank
        next_child, next_test = next_child + n_children[node], next_test + links[3, place]
    return next_test


@kernel
def _sum_upwards(first_child: np.ndarray, n_children: np.ndarray, sums: np.ndarray) -> None:
    for node in range(len(sums) - 1, -1, -1):
        if n_children[node]:
            sums[node] = 0.0
            for branch in range(n_children[node]):
                sums[node] += sums[first_child[node] + branch]
