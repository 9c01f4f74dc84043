"""The one tree type: flat arrays, with any number of children per node."""

from typing import Any, NamedTuple

import numpy as np

from dtbench.model.node_table import NodeTable
from dtbench.runtime.jit import kernel

# Where a row goes when none of a node's tests can answer. Values from 0 up name a branch.
STAY = -1  # it ends at this node
SHARE = -2  # it goes down every branch, in proportion to the children's weights

UNANSWERED = -1

# The columns of a regression tree's `stats`.
MEAN, SQUARED_ERROR = 0, 1

# The fields of Tree that have an entry for each node. The last two may instead be empty.
PER_NODE = ("first_child", "n_children", "first_test", "n_tests", "fallback", "weight", "stats", "value")
OPTIONAL_PER_NODE = ("soft_bounds", "n_omitted")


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


class Skeleton(NamedTuple):
    """The fields of a Tree that routing reads, which is how kernels take a tree. It shares the tree's memory."""

    first_child: np.ndarray
    n_children: np.ndarray
    first_test: np.ndarray
    n_tests: np.ndarray
    fallback: np.ndarray
    weight: np.ndarray
    tests: Tests
    soft_bounds: np.ndarray
    missing_is_value: bool


class Tree(NamedTuple):
    """Node 0 is the root. Nodes are numbered breadth first, so siblings are adjacent and follow their parent."""

    first_child: np.ndarray  # int32
    n_children: np.ndarray  # int32; 0 in a leaf
    first_test: np.ndarray  # int32
    n_tests: np.ndarray  # int32; the split, then its surrogates. The first that answers decides
    fallback: np.ndarray  # int32: a branch, STAY or SHARE
    weight: np.ndarray  # float64: training weight; 0 in an empty leaf
    stats: NodeTable  # (nodes, classes) of training weight, or (nodes, 2) of MEAN and SQUARED_ERROR
    value: NodeTable  # the prediction, as (nodes, classes) of probabilities or (nodes, 1) of means
    tests: Tests
    # float64 (nodes, 2), or (0, 2) where all thresholds are hard. Strictly between a node's two bounds, the first
    # branch's share of a row falls linearly from 1 to 1/2 at the threshold, and on to 0. NaN at other nodes.
    soft_bounds: np.ndarray = np.empty((0, 2))
    # Whether missing was learned as a value of its own. The fallback is then that value's branch, and no place for a
    # level that the split does not list: such a row stays at the node.
    missing_is_value: bool = False
    # int32 per node, or empty if all are 0: empty leaves that count among its children but are not stored. Their
    # levels are not listed, so such a row stays at the node, whose prediction an empty leaf would repeat.
    n_omitted: np.ndarray = np.empty(0, np.int32)

    @property
    def n_nodes(self) -> int:
        """How many are stored."""
        return len(self.n_children)

    @property
    def n_leaves(self) -> int:
        """Empty ones count, whether they are stored or not."""
        return int(np.count_nonzero(self.n_children == 0) + self.n_omitted.sum())

    @property
    def n_branches(self) -> np.ndarray:
        """Each node's children, the omitted ones included."""
        return self.n_children + self.n_omitted if len(self.n_omitted) else self.n_children

    @property
    def is_regression(self) -> bool:
        """Whether it predicts a number."""
        return bool(self.value.shape[1] < self.stats.shape[1])

    @property
    def skeleton(self) -> Skeleton:
        """The tree as kernels take it."""
        return Skeleton(
            self.first_child,
            self.n_children,
            self.first_test,
            self.n_tests,
            self.fallback,
            self.weight,
            self.tests,
            self.soft_bounds,
            self.missing_is_value,
        )

    def children(self, node: int) -> range:
        """The numbers of a node's children, in the order of its branches."""
        return range(self.first_child[node], self.first_child[node] + self.n_children[node])

    def parents(self) -> np.ndarray:
        """Each node's parent; the root is its own."""
        return np.concatenate(([0], np.repeat(np.arange(self.n_nodes), self.n_children)))

    def depths(self) -> np.ndarray:
        """Each node's number of tests from the root."""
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

    def reachable(self, root: int = 0) -> np.ndarray:
        """The nodes that hang from this one, breadth first."""
        order = np.empty(self.n_nodes, np.int64)
        order[0] = root
        return order[: _list_breadth_first(self.first_child, self.n_children, order)]

    def compact(self, root: int = 0) -> "Tree":
        """The subtree of this node, numbered afresh. That restores the order after links were edited."""
        order = self.reachable(root)
        links = blank_links(len(order))
        tests = np.empty(len(self.tests.column), np.int64)
        n_kept = _renumber(order, self.n_children, self.first_test, self.n_tests, self.fallback, links, tests)
        return Tree(
            *links,
            weight=self.weight.take(order),
            stats=self.stats.take(order, axis=0),
            value=self.value.take(order, axis=0),
            tests=take_tests(self.tests, tests[:n_kept]),
            soft_bounds=self.soft_bounds[order] if len(self.soft_bounds) else self.soft_bounds,
            missing_is_value=self.missing_is_value,
            n_omitted=self.n_omitted[order] * (links.n_children > 0) if len(self.n_omitted) else self.n_omitted,
        )

    def per_node(self) -> dict[str, Any]:
        """By name, the fields that have an entry for each node."""
        optional = (name for name in OPTIONAL_PER_NODE if len(getattr(self, name)))
        return {name: getattr(self, name) for name in (*PER_NODE, *optional)}


class Links(NamedTuple):
    """The first five fields of Tree."""

    first_child: np.ndarray
    n_children: np.ndarray
    first_test: np.ndarray
    n_tests: np.ndarray
    fallback: np.ndarray


def blank_links(n_nodes: int) -> Links:
    """For this many nodes, all of them leaves."""
    fields = np.zeros((len(Links._fields), n_nodes), np.int32)
    return Links(fields[0], fields[1], fields[2], fields[3], fields[4])


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, then where the last one stops."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=starts[1:], dtype=np.int64)
    return starts


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges of these starts and lengths, end to end."""
    shifts = (starts - offsets(lengths)[:-1]).repeat(lengths)
    shifts += np.arange(len(shifts))
    return shifts


def blank_tests(n_tests: int, n_keys: int) -> Tests:
    """Room for tests that have this many keys in all."""
    return Tests(
        column=np.empty(n_tests, np.int32),
        on_levels=np.empty(n_tests, np.bool_),
        gain=np.empty(n_tests),
        start=np.zeros(n_tests + 1, np.int64),
        key=np.empty(n_keys),
        branch=np.empty(n_keys, np.int32),
    )


def take_tests(tests: Tests, chosen: np.ndarray) -> Tests:
    """The tests at these positions."""
    chosen = chosen.astype(np.int64, copy=False)
    taken = blank_tests(len(chosen), _count_keys(tests.start, chosen))
    _copy_tests(tests, chosen, taken)
    return taken


@kernel
def _count_keys(start: np.ndarray, chosen: np.ndarray) -> int:
    """How many keys these tests have together."""
    n_keys = 0
    for test in chosen:
        n_keys += start[test + 1] - start[test]
    return n_keys


@kernel
def _copy_tests(tests: Tests, chosen: np.ndarray, taken: Tests) -> None:
    """Fill in `taken`, which has just the room for the chosen tests."""
    place = 0
    for index in range(len(chosen)):
        test = chosen[index]
        taken.column[index] = tests.column[test]
        taken.on_levels[index] = tests.on_levels[test]
        taken.gain[index] = tests.gain[test]
        for key in range(tests.start[test], tests.start[test + 1]):
            taken.key[place] = tests.key[key]
            taken.branch[place] = tests.branch[key]
            place += 1
        taken.start[index + 1] = place


def join_tests(parts: list[Tests]) -> Tests:
    """All their tests in turn."""
    column, on_levels, gain, starts, key, branch = zip(*parts, strict=True)
    lengths = np.concatenate([start[1:] - start[:-1] for start in starts])
    join = np.concatenate
    return Tests(join(column), join(on_levels), join(gain), offsets(lengths), join(key), join(branch))


@kernel
def _fill_depths(first_child: np.ndarray, n_children: np.ndarray, depths: np.ndarray) -> None:
    """Fill in the depths below the root's. Parents must come before their children."""
    for node in range(len(depths)):
        for branch in range(n_children[node]):
            depths[first_child[node] + branch] = depths[node] + 1


@kernel
def _list_breadth_first(first_child: np.ndarray, n_children: np.ndarray, order: np.ndarray) -> int:
    """Fill `order` with the nodes below order[0]. Returns how many it then holds."""
    n_visited = 0
    n_listed = 1
    while n_visited < n_listed:
        node = order[n_visited]
        for branch in range(n_children[node]):
            order[n_listed + branch] = first_child[node] + branch
        n_listed += n_children[node]
        n_visited += 1
    return n_listed


@kernel
def _renumber(
    order: np.ndarray,
    n_children: np.ndarray,
    first_test: np.ndarray,
    n_tests: np.ndarray,
    fallback: np.ndarray,
    links: Links,
    tests: np.ndarray,
) -> int:
    """Fill in the links of the nodes in this order, and list their tests, which no two may share. Returns how many."""
    next_child = 1
    next_test = 0
    for place in range(len(order)):
        node = order[place]
        is_inner = n_children[node] > 0
        n_own_tests = n_tests[node] * is_inner
        links.first_child[place] = next_child * is_inner
        links.n_children[place] = n_children[node]
        links.first_test[place] = next_test
        links.n_tests[place] = n_own_tests
        links.fallback[place] = fallback[node] if is_inner else STAY
        for rank in range(n_own_tests):
            tests[next_test + rank] = first_test[node] + rank
        next_child += n_children[node]
        next_test += n_own_tests
    return next_test


@kernel
def _sum_upwards(first_child: np.ndarray, n_children: np.ndarray, sums: np.ndarray) -> None:
    """Replace each inner node's entry by the sum of its children's, from the bottom up."""
    for node in range(len(sums) - 1, -1, -1):
        if n_children[node]:
            sums[node] = 0.0
            for branch in range(n_children[node]):
                sums[node] += sums[first_child[node] + branch]
