"""A frontier: open nodes that are searched together, with the cases that reach them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtbench.engine.cases import Cases, cases_between, join_cases, unfilled_cases
from dtbench.model.tree import offsets, spans
from dtbench.runtime.jit import inline


class Frontier(NamedTuple):
    """Node i holds the cases start[i]:start[i + 1]."""

    start: np.ndarray  # int64, one longer
    cases: Cases
    weight: np.ndarray  # float64
    stats: np.ndarray  # float64, as in Tree
    depth: np.ndarray  # int32; greater than the true depth where Limits.risk_per_level leaves fewer levels
    path: np.ndarray  # uint64: a hash of the branches taken from the root, the same however the tree is scheduled
    node: np.ndarray  # int64: the node's number in its Growth

    @property
    def n_nodes(self) -> int:
        """How many nodes it has."""
        return len(self.node)

    @property
    def n_cases(self) -> int:
        """How many cases its nodes have together."""
        return int(self.start[-1])

    @property
    def sizes(self) -> np.ndarray:
        """Each node's number of cases."""
        return self.start[1:] - self.start[:-1]

    @property
    def largest_size(self) -> int:
        """The most cases of any one node."""
        return int(self.start[1] if self.n_nodes == 1 else self.sizes.max())

    def take(self, nodes: np.ndarray) -> "Frontier":
        """The nodes at these positions, in memory of their own."""
        sizes = self.sizes[nodes]
        return self._with_nodes(nodes, offsets(sizes), self.cases.take(spans(self.start[nodes], sizes)))

    def between(self, first: int, stop: int) -> "Frontier":
        """A run of nodes, sharing this frontier's memory."""
        start = self.start[first : stop + 1]
        return self._with_nodes(slice(first, stop), start - start[0], self.cases.take(slice(start[0], start[-1])))

    def by_size(self, n_cases: int) -> tuple["Frontier | None", "Frontier | None"]:
        """The nodes with more cases than this, and the others. None stands for no nodes."""
        if n_cases == 0:
            return self, None
        is_large = self.sizes > n_cases
        n_large = np.count_nonzero(is_large)
        if n_large == self.n_nodes:
            return self, None
        if n_large == 0:
            return None, self
        return self.take(is_large.nonzero()[0]), self.take((~is_large).nonzero()[0])

    def _with_nodes(self, nodes: np.ndarray | slice, start: np.ndarray, cases: Cases) -> "Frontier":
        return Frontier(
            start, cases, self.weight[nodes], self.stats[nodes], self.depth[nodes], self.path[nodes], self.node[nodes]
        )


def join_frontiers(parts: list[Frontier]) -> Frontier:
    """One frontier of all their nodes, in memory of its own."""
    return Frontier(
        start=offsets(np.concatenate([part.sizes for part in parts])),
        cases=join_cases([part.cases for part in parts]),
        weight=np.concatenate([part.weight for part in parts]),
        stats=np.concatenate([part.stats for part in parts]),
        depth=np.concatenate([part.depth for part in parts]),
        path=np.concatenate([part.path for part in parts]),
        node=np.concatenate([part.node for part in parts]),
    )


class Batcher:
    """Regroups nodes into frontiers that just reach a number of cases. With 0, frontiers stay as they come."""

    def __init__(self, n_cases: int) -> None:
        self._n_cases = n_cases
        self._room = n_cases
        self._parts: list[Frontier] = []

    def add(self, frontier: Frontier) -> Iterator[Frontier]:
        """Take these nodes, and yield each batch that they fill."""
        if self._n_cases == 0:
            yield frontier
            return
        first = 0
        while first < frontier.n_nodes:
            stop = min(int(frontier.start.searchsorted(frontier.start[first] + self._room)), frontier.n_nodes)
            part = frontier if stop - first == frontier.n_nodes else frontier.between(first, stop)
            self._parts.append(part)
            self._room -= part.n_cases
            first = stop
            if self._room <= 0:
                yield from self.flush()

    def flush(self) -> Iterator[Frontier]:
        """Yield the nodes that are waiting, if there are any."""
        parts = self._parts
        self._parts = []
        self._room = self._n_cases
        if parts:
            yield parts[0] if len(parts) == 1 else join_frontiers(parts)


class Moves(NamedTuple):
    """How one frontier's cases became the next one's, so that a search can carry its state over."""

    start: np.ndarray  # int64: the former frontier's
    cases: Cases  # the former frontier's; none if every child has a successor
    branch: np.ndarray  # int32 per former case: a branch, STAY or SHARE
    position: np.ndarray  # uint32 per former case: its place in its child; if shared, among its node's shared cases
    first_child: np.ndarray  # int64 per former node, one longer
    n_unrouted: np.ndarray  # int64 per former node: the cases that stayed or were shared
    n_routed: np.ndarray  # int64 per child: its own cases, which come before the shared ones
    successor: np.ndarray  # int64 per child: its position in the new frontier, or NO_SUCCESSOR


NO_SUCCESSOR = -1
NO_CASES = unfilled_cases(0)
NO_MOVES = Moves(np.zeros(1, np.int64), NO_CASES, np.empty(0, np.int32), NO_CASES.row, *np.zeros((4, 1), np.int64))


@inline
def cases_of(frontier: Frontier, node: int) -> Cases:
    """A view of one node's cases."""
    return cases_between(frontier.cases, frontier.start[node], frontier.start[node + 1])


@inline
def mix_bits(state: int | np.uint64, number: int) -> np.uint64:
    """A well-stirred hash of two integers: the output step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = np.uint64(state) + np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
