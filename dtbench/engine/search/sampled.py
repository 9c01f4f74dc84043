"""The search of a recipe that samples columns: each node sorts or tallies its own draw, and touches no other."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier, Moves, cases_of, mix_bits
from dtbench.engine.proposals import NO_COLUMN, Proposals, blank
from dtbench.engine.search.bins import Block
from dtbench.engine.search.groupings import Grouping
from dtbench.engine.search.lists import Lists, sort_column
from dtbench.engine.search.scan import ScanSpace, scan_node, scan_space
from dtbench.engine.search.searches import ColumnSearch
from dtbench.engine.search.sorting import SortSpace, sort_space
from dtbench.engine.search.tables import tally
from dtbench.engine.specs import SplitSpec
from dtbench.runtime.intrinsics import window
from dtbench.runtime.jit import kernel


def draw_columns(paths: np.ndarray, n_columns: int, n_drawn: int, seed: int) -> np.ndarray:
    """Each node's columns, ascending, as int32 (nodes, drawn). Every set of that size is as likely as any other."""
    drawn = np.empty((len(paths), min(n_drawn, n_columns)), np.int32)
    _draw(paths, np.uint64(seed % 2**64), np.zeros(n_columns, np.bool_), drawn)
    drawn.sort(axis=1)
    return drawn


@kernel
def _draw(paths: np.ndarray, seed: np.uint64, is_drawn: np.ndarray, drawn: np.ndarray) -> None:
    """Fill `drawn` by Floyd's method, in one step for each column drawn. is_drawn starts and ends all False."""
    n_drawn = drawn.shape[1]
    for node in range(len(paths)):
        state = mix_bits(paths[node] ^ mix_bits(seed, 0), -2)  # no branch has this number, so no child shares it
        for place in range(n_drawn):
            last = len(is_drawn) - n_drawn + place
            column = np.int64(mix_bits(state, place) % np.uint64(last + 1))
            drawn[node, place] = last if is_drawn[column] else column
            is_drawn[drawn[node, place]] = True
        for place in range(n_drawn):
            is_drawn[drawn[node, place]] = False


@dataclass(frozen=True)
class SampledSearch:
    """Proposes for those of each node's draw that are among its `columns`, and leaves NO_COLUMN in the other places."""

    cells: Cells
    columns: np.ndarray
    n_levels: np.ndarray  # as in Schema, for all the table's columns
    n_drawn: int
    seed: int
    grouping: Grouping
    block_of: Callable[[int], Block]  # a categorical column's codes

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple[ColumnSearch, Proposals]:
        """As in ColumnSearch. Nothing is carried from one level to the next."""
        drawn = draw_columns(frontier.path, len(self.n_levels), self.n_drawn, self.seed)
        is_own = self.columns.take(self.columns.searchsorted(drawn), mode="clip") == drawn
        is_numeric = self.n_levels[drawn] < 0
        best = blank(frontier.n_nodes, np.where(is_own, drawn, NO_COLUMN))

        largest = frontier.largest_size
        spaces = sort_space(largest), scan_space(largest, frontier.stats.shape[1]), np.empty(largest, np.int64)
        _scan_drawn(self.cells, drawn, is_own & is_numeric, frontier, spec, spec.logs_for(largest), *spaces, best)
        nodes, places = (is_own & ~is_numeric).nonzero()
        return self, self._with_categories(best, nodes, places, frontier, spec)

    def _with_categories(
        self, best: np.ndarray, nodes: np.ndarray, places: np.ndarray, frontier: Frontier, spec: SplitSpec
    ) -> Proposals:
        """Fill in these proposals, a column at a time for all the nodes that drew it."""
        if not len(nodes):
            return Proposals(best)
        columns = best["column"][nodes, places]
        order = columns.argsort(kind="stable")
        parts = []
        n_listed = 0
        for drawers in np.split(order, np.flatnonzero(np.diff(columns[order])) + 1):
            block = self.block_of(int(columns[drawers[0]]))
            own = frontier.take(nodes[drawers])
            part = self.grouping.propose(block, tally(block, own, spec.n_classes, spec.minima.rows > 0), own, spec)
            part.best["first_level"] += n_listed
            best[nodes[drawers], places[drawers]] = part.best[:, 0]
            parts.append(part)
            n_listed += len(part.level)
        level = np.concatenate([part.level for part in parts])
        branch = np.concatenate([part.branch for part in parts])
        return Proposals(best, level, branch)


@kernel
def _scan_drawn(
    cells: Cells,
    drawn: np.ndarray,
    is_wanted: np.ndarray,
    frontier: Frontier,
    spec: SplitSpec,
    logs: np.ndarray,
    sorting: SortSpace,
    scanning: ScanSpace,
    entries: np.ndarray,
    best: np.ndarray,
) -> None:
    """Fill in the wanted proposals, each from a sorted list that is made in `entries` and then forgotten."""
    for node in range(len(drawn)):
        cases = cases_of(frontier, node)
        own = window(entries, 0, len(cases.row))
        to_beat = NO_SPLIT
        for place in range(drawn.shape[1]):
            if is_wanted[node, place]:
                sort_column(cells, cases.row, drawn[node, place], sorting, own)
                lists = Lists(window(drawn[node], place, 1), own)
                proposal = window(best[node], place, 1)
                to_beat = scan_node(cells, lists, cases, frontier.stats[node], spec, logs, scanning, proposal, to_beat)
