"""SLIQ's search: each column is sorted once and never rearranged, and one pass over it serves a whole level."""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at
from dtbench.engine.criteria.base import NO_SPLIT, prepare, split_gain
from dtbench.engine.frontier import Frontier, Moves, cases_of
from dtbench.engine.proposals import Proposals, blank, set_cut
from dtbench.engine.search.lists import sort_lists
from dtbench.engine.search.searches import ColumnSearch
from dtbench.engine.search.sorting import RANK_BITS, case_in, count_known, rank_in
from dtbench.engine.specs import SplitSpec, allows, least_side, tie_margin
from dtbench.engine.tally import SUMS, WEIGHT, clear, number_classes
from dtbench.runtime.jit import inline, kernel
from dtbench.runtime.runner import checkpoint

_CLOSED = -1  # the leaf of a row that is in no open node

# An entry of the class list. The slot is where the row's class counts in its leaf's tallies.
_ROW = np.dtype([("leaf", np.int32), ("slot", np.uint32), ("weight", np.float64)])

# How far the pass over a column has come in one leaf. `last`, `low` and `high` are entries of the column.
_LEAF = np.dtype(
    [
        ("width", np.int64),
        ("margin", np.float64),
        ("prepared", np.float64),
        ("to_beat", np.float64),
        ("last", np.int64),
        ("low", np.int64),
        ("high", np.int64),
    ]
)


class _Level(NamedTuple):
    class_list: np.ndarray  # _ROW per row
    leaves: np.ndarray  # _LEAF per open node
    whole: np.ndarray  # float64 (leaves, widest tally)
    known: np.ndarray  # likewise: the cases that have a value in this column
    below: np.ndarray  # likewise: those already passed


@dataclass(frozen=True)
class ClassListSearch:
    """A NumericSearch. The class list gives each row one leaf, so no row may be shared out."""

    is_general: ClassVar[bool] = False

    cells: Cells
    columns: np.ndarray
    entries: np.ndarray | None = None  # int64 (columns, cases): as in a sorted list, with rows in place of cases
    n_rows: int = 0

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple[ColumnSearch, Proposals]:
        """As in ColumnSearch."""
        search = self._sorted(frontier) if moves is None else self
        assert search.entries is not None
        whole, known, below = np.zeros((3, frontier.n_nodes, SUMS + spec.n_classes))
        level = _Level(np.empty(search.n_rows, _ROW), np.empty(frontier.n_nodes, _LEAF), whole, known, below)
        _fill_class_list(frontier, spec, np.empty(spec.n_classes, np.uint32), level)
        best = blank(frontier.n_nodes, self.columns)
        logs = spec.logs_for(frontier.n_cases)
        for index, column in enumerate(self.columns.tolist()):
            checkpoint()
            _scan_column(self.cells, column, search.entries[index], spec, logs, level, best, index)
        return search, Proposals(best)

    def _sorted(self, frontier: Frontier) -> "ClassListSearch":
        rows = frontier.cases.row
        as_one_node = frontier._replace(start=frontier.start[[0, -1]], node=frontier.node[:1])
        entries = sort_lists(self.cells, self.columns, as_one_node).entries[:-1].reshape(len(self.columns), len(rows))
        for column in entries:
            column[:] = column & RANK_BITS | rows.take(column & ~RANK_BITS)
        return replace(self, entries=entries, n_rows=int(rows.max()) + 1)


@kernel
def _fill_class_list(frontier: Frontier, spec: SplitSpec, slot_of: np.ndarray, level: _Level) -> None:
    """Fill in the class list, and each leaf's width, margin and whole tally. slot_of is scratch."""
    for row in range(len(level.class_list)):
        level.class_list[row].leaf = _CLOSED
    for node in range(len(level.leaves)):
        leaf = level.leaves[node]
        leaf.width = SUMS + number_classes(frontier.stats[node], slot_of)
        leaf.margin = tie_margin(spec, frontier.weight[node], frontier.stats[node])
        cases = cases_of(frontier, node)
        for case in range(len(cases.row)):
            listed = level.class_list[cases.row[case]]
            listed.leaf = node
            listed.weight = cases.weight[case]
            listed.slot = SUMS + slot_of[np.uint32(cases.target[case])]
            _count(level.whole[node], listed.slot, listed.weight)


@inline
def _count(tally: np.ndarray, slot: int, weight: float) -> None:
    """Add one row to a tally."""
    tally[WEIGHT] += weight
    tally[slot] += weight


@inline
def _begin_column(missing: np.ndarray, spec: SplitSpec, logs: np.ndarray, level: _Level) -> None:
    """Start every leaf's pass, with a known tally that leaves out these entries."""
    for node in range(len(level.leaves)):
        level.leaves[node].to_beat = NO_SPLIT
        clear(level.below[node])
        for slot in range(level.leaves[node].width):
            level.known[node, slot] = level.whole[node, slot]
    for entry in missing:
        listed = level.class_list[case_in(entry)]
        if listed.leaf != _CLOSED:
            _count(level.known[listed.leaf], listed.slot, -listed.weight)
    for node in range(len(level.leaves)):
        leaf = level.leaves[node]
        leaf.prepared = prepare(spec.criterion, level.known[node, : leaf.width], logs)


@kernel
def _scan_column(
    cells: Cells,
    column: int,
    entries: np.ndarray,
    spec: SplitSpec,
    logs: np.ndarray,
    level: _Level,
    best: np.ndarray,
    index: int,
) -> None:
    """Fill in best[:, index] for every leaf, in one pass over the column's sorted entries."""
    n_known = count_known(entries)
    _begin_column(entries[n_known:], spec, logs, level)
    for place in range(n_known):
        entry = entries[place]
        listed = level.class_list[case_in(entry)]
        if listed.leaf == _CLOSED:
            continue
        node = np.uint32(listed.leaf)
        leaf = level.leaves[node]
        below = level.below[node, : leaf.width]
        known = level.known[node, : leaf.width]
        is_cut = below[WEIGHT] > 0 and rank_in(entry) != rank_in(leaf.last)
        if is_cut and allows(spec.minima, below, known, least_side(spec.minima, known[WEIGHT])):
            gain = split_gain(spec.criterion, below, known, leaf.prepared, logs)
            if gain > leaf.to_beat:
                leaf.to_beat = gain + leaf.margin
                leaf.low = leaf.last
                leaf.high = entry
                best[node, index].gain = gain
                best[node, index].left = below[WEIGHT]
        _count(below, listed.slot, listed.weight)
        leaf.last = entry

    for each in range(len(level.leaves)):
        leaf = level.leaves[each]
        proposal = best[each, index]
        if leaf.to_beat == NO_SPLIT:
            proposal.gain = NO_SPLIT
        else:
            low = cell_at(cells, case_in(leaf.low), column)
            high = cell_at(cells, case_in(leaf.high), column)
            set_cut(proposal, low, high, proposal.left, level.known[each, WEIGHT])
