"""Any trees as a table of edges, along which a recursive query sends shares of each row.

A state is a test about to be asked, a row about to be shared out, or an end. The query's depth is fixed, and its
length linear in the trees' size.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dtbench.data.schema import Kind
from dtbench.model.export.conditions import fallbacks_at, soft_span, tests_at
from dtbench.model.export.sql.cells import CellReader
from dtbench.model.node_table import nonzeros
from dtbench.model.tree import STAY, UNANSWERED, Tests, Tree

_START = -1
_LEAST_SHARE = 1e-100  # far below rounding, and PostgreSQL raises an error where a product underflows


class _Edge(NamedTuple):
    """Taken by a missing cell if there are no bounds, else where low < cell <= high."""

    state: int
    target: int
    low: float | None = None
    high: float | None = None
    part: float = 1.0  # of the row's share. Near a soft threshold, (threshold - cell) / width is added
    threshold: float | None = None
    width: float | None = None


class Walk:
    """The states and edges of some trees, and the steps of the query that follows them."""

    def __init__(self, trees: list[Tree], reader: CellReader) -> None:
        self._reader = reader
        self._edges: list[_Edge] = []
        self._ends: list[tuple[int, int, int, float]] = []  # state, member, class (0 in regression), value
        self._asks: dict[int, int] = {}  # the column that a state tests
        self._codes: dict[int, set[int]] = defaultdict(set)  # the levels or ranks that matter in a column
        self._n_states = 0
        for member, tree in enumerate(trees):
            root = self._new_states(tree.n_nodes)
            self._edges.append(_Edge(_START, root))
            for node in range(tree.n_nodes):
                self._add_node(member, tree, root, node)

    def _new_states(self, count: int = 1) -> int:
        self._n_states += count
        return self._n_states - count

    def _add_end(self, state: int, member: int, tree: Tree, node: int) -> None:
        values = nonzeros(tree.value, node) or {0: 0.0}
        self._ends += [(state, member, label, value) for label, value in values.items()]

    def _add_node(self, member: int, tree: Tree, root: int, node: int) -> None:
        if not tree.n_children[node]:
            self._add_end(root + node, member, tree, node)
            return
        first = root + int(tree.first_child[node])
        fallbacks = fallbacks_at(tree, node)
        states = {each: self._add_fallback(member, tree, node, first, each) for each in set(fallbacks)}
        otherwise, if_missing = (states[each] for each in fallbacks)
        for rank, test in reversed(list(enumerate(tests_at(tree, node)))):
            state = self._new_states() if rank else root + node
            column = self._asks[state] = int(tree.tests.column[test])
            soft = None if rank else soft_span(tree, node)
            self._edges += (
                _soft_edges(state, first, *soft) if soft else _edges(tree.tests, test, state, first, otherwise)
            )
            self._edges.append(_Edge(state, if_missing))
            if self._reader.schema.columns[column].kind in (Kind.CATEGORY, Kind.BIG_INTEGER):
                keys = tree.tests.key[tree.tests.start[test] : tree.tests.start[test + 1]]
                self._codes[column].update(keys[np.isfinite(keys)].astype(int).tolist())
                if soft:
                    self._codes[column].update(range(math.floor(soft.low), math.floor(soft.high) + 1))
            otherwise = if_missing = state

    def _add_fallback(self, member: int, tree: Tree, node: int, first_child: int, fallback: int) -> int:
        """The state to which a fallback leads. `first_child` is the state of the node's first child."""
        if fallback >= 0:
            return first_child + fallback
        state = self._new_states()
        if fallback == STAY:
            self._add_end(state, member, tree, node)
        else:
            weights = tree.weight[tree.children(node)]
            parts = enumerate((weights / weights.sum()).tolist(), first_child)
            self._edges += [_Edge(state, child, part=part) for child, part in parts if part > 0]
        return state

    def _encoded_cells(self) -> str:
        """The query that encodes each tested cell as trees see it."""
        cells = [
            f"{self._reader.encoded(column, sorted(self._codes[column]) or [0], f'c{column}')} AS c{column}"
            for column in sorted(set(self._asks.values()))
        ]
        return "SELECT " + ",\n  ".join(["id", *cells]) + "\nFROM dtbench_cells"

    def steps(self) -> dict[str, str]:
        """From dtbench_cells to dtbench_values."""
        dialect = self._reader.dialect
        is_soft = any(edge.width for edge in self._edges)
        rows = (
            [edge.state, edge.target, self._asks.get(edge.target, -1), int(edge.high is None)]
            + [None if bound is None or math.isinf(bound) else bound for bound in (edge.low, edge.high)]
            + [edge.part, *[edge.threshold, edge.width] * is_soft]
            for edge in self._edges
        )
        soft_columns = ", threshold, width" * is_soft
        part = "(e.part + COALESCE((e.threshold - w.cell) / e.width, 0))" if is_soft else "e.part"
        no_cell = f"CAST(NULL AS {dialect.real})"
        whens = "".join(f" WHEN {column} THEN c.c{column}" for column in sorted(set(self._asks.values())))
        walk = f"""SELECT id, {_START}, CAST(1 AS {dialect.real}), {no_cell} FROM dtbench_cells
UNION ALL
SELECT w.id, e.target, w.share * {part}, {f"CASE e.next_column{whens} END" if whens else no_cell}
FROM dtbench_walk AS w CROSS JOIN dtbench_edges AS e CROSS JOIN dtbench_encoded AS c
WHERE e.state = w.state AND c.id = w.id AND w.share > {_LEAST_SHARE:.0e} AND CASE
  WHEN w.cell IS NULL THEN e.for_missing = 1
  ELSE e.for_missing = 0 AND (e.low IS NULL OR w.cell > e.low) AND (e.high IS NULL OR w.cell <= e.high)
END"""
        return {
            "dtbench_encoded AS MATERIALIZED": self._encoded_cells(),
            f"dtbench_edges (state, target, next_column, for_missing, low, high, part{soft_columns}) AS MATERIALIZED": (
                dialect.table(rows, range(4, 7 + 2 * is_soft))
            ),
            "dtbench_ends (state, member, label, p) AS MATERIALIZED": dialect.table(self._ends, [3]),
            "dtbench_walk (id, state, share, cell) AS": walk,
            "dtbench_values AS": """SELECT w.id, e.member, e.label, SUM(w.share * e.p) AS p
FROM dtbench_walk AS w CROSS JOIN dtbench_ends AS e WHERE e.state = w.state
GROUP BY w.id, e.member, e.label""",
        }


def _edges(tests: Tests, test: int, state: int, first_child: int, otherwise: int) -> list[_Edge]:
    """Edges that cover every known cell. The level k is the interval (k - 1, k]."""
    entries = slice(tests.start[test], tests.start[test + 1])
    bounds: list[tuple[float, int]] = []
    for key, branch in zip(tests.key[entries].tolist(), tests.branch[entries].tolist(), strict=True):
        if tests.on_levels[test]:
            bounds.append((key - 1, otherwise))
        bounds.append((key, otherwise if branch == UNANSWERED else first_child + branch))
    edges: list[_Edge] = []
    low = -math.inf
    for high, target in [*bounds, (math.inf, otherwise)]:
        if low < high:
            joins_last = edges and edges[-1].target == target
            edges.append(_Edge(state, target, edges.pop().low if joins_last else low, high))
            low = high
    return edges


def _soft_edges(state: int, first_child: int, low: float, threshold: float, high: float) -> Iterator[_Edge]:
    yield _Edge(state, first_child, -math.inf, low)
    for start, stop in ((low, threshold), (threshold, high)):
        if start < stop:
            end = math.nextafter(stop, start) if stop == high else stop  # the bounds themselves are hard
            yield _Edge(state, first_child, start, end, 0.5, threshold, 2 * (stop - start))
            yield _Edge(state, first_child + 1, start, end, 0.5, threshold, 2 * (start - stop))
    yield _Edge(state, first_child + (threshold < high), math.nextafter(high, low), high)
    yield _Edge(state, first_child + 1, high, math.inf)
