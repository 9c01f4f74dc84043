"""SLIQ's search: each column is sorted once and never rearranged, and one pass over it serves a whole level."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cell_at
from dtbench.jit import inline, kernel
from dtbench.parallel.runner import checkpoint
from dtbench.search.criteria import (
    NO_SPLIT,
    SUMS,
    WEIGHT,
    Rules,
    allows,
    clear,
    least_side,
    split_gain,
)
from dtbench.search.frontier import Frontier, Moves, cases_of, gain_scale, number_classes
from dtbench.search.lists import sort_lists
from dtbench.search.proposals import Proposals, blank, set_cut
from dtbench.search.searches import Search
from dtbench.search.sorting import RANK_BITS, case_in, count_known, rank_in

_CLOSED = -1  # the leaf of a row that is in no open node

# An entry of the class list. The slot is where the row's class counts in its leaf's tallies.
_ROW = np.dtype([("leaf", np.int32), ("slot", np.uint32), ("weight", np.float64)])

# How far the pass over a column has come in one leaf. `last`, `low` and `high` are entries of the column.
_LEAF = np.dtype(
    [
        ("width", np.int64),
        ("margin", np.float64),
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
    """For the Gini index, with minima on weight. A row must be in at most one node, so none may be shared out."""

    cells: Cells
    columns: np.ndarray
    entries: np.ndarray | None = None  # int64 (columns, cases): as in a sorted list, with rows in place of cases
    n_rows: int = 0

    def propose(self, frontier: Frontier, moves: Moves | None, rules: Rules) -> tuple[Search, Proposals]:
        search = self._sorted(frontier) if moves is None else self
        assert search.entries is not None
        whole, known, below = np.zeros((3, frontier.n_nodes, SUMS + rules.n_classes))
        level = _Level(np.empty(search.n_rows, _ROW), np.empty(frontier.n_nodes, _LEAF), whole, known, below)
        _fill_class_list(frontier, rules, np.empty(rules.n_classes, np.uint32), level)
        best, no_logs = blank(frontier.n_nodes, len(self.columns)), np.empty(0)
        for index, column in enumerate(self.columns.tolist()):
            checkpoint()
            _scan_column(self.cells, column, search.entries[index], rules, no_logs, level, best, index)
        return search, Proposals(best)

    def imitate(self, sides: Frontier) -> Proposals:
        raise NotImplementedError("SLIQ has no surrogates")

    def _sorted(self, frontier: Frontier) -> "ClassListSearch":
        rows = frontier.cases.row
        as_one_node = frontier._replace(start=frontier.start[[0, -1]], node=frontier.node[:1])
        entries = sort_lists(self.cells, self.columns, as_one_node).entries[:-1].reshape(len(self.columns), len(rows))
        for column in entries:
            column[:] = column & RANK_BITS | rows.take(column & ~RANK_BITS)
        return replace(self, entries=entries, n_rows=int(rows.max()) + 1)


@kernel
def _fill_class_list(frontier: Frontier, rules: Rules, slot_of: np.ndarray, level: _Level) -> None:
    for row in range(len(level.class_list)):
        level.class_list[row].leaf = _CLOSED
    for node in range(len(level.leaves)):
        cases, leaf = cases_of(frontier, node), level.leaves[node]
        leaf.width = SUMS + number_classes(frontier.stats[node], slot_of)
        leaf.margin = rules.tolerance * gain_scale(frontier.weight[node], frontier.stats[node], rules.n_classes)
        for case in range(len(cases.row)):
            listed = level.class_list[cases.row[case]]
            listed.leaf, listed.weight = node, cases.weight[case]
            listed.slot = SUMS + slot_of[np.uint32(cases.target[case])]
            _count(level.whole[node], listed.slot, listed.weight)


@inline
def _count(tally: np.ndarray, slot: int, weight: float) -> None:
    tally[WEIGHT] += weight
    tally[slot] += weight


@inline
def _begin_column(missing: np.ndarray, level: _Level) -> None:
    for node in range(len(level.leaves)):
        level.leaves[node].to_beat = NO_SPLIT
        clear(level.below[node])
        for slot in range(level.leaves[node].width):
            level.known[node, slot] = level.whole[node, slot]
    for entry in missing:
        listed = level.class_list[case_in(entry)]
        if listed.leaf != _CLOSED:
            _count(level.known[listed.leaf], listed.slot, -listed.weight)


@kernel
def _scan_column(
    cells: Cells,
    column: int,
    entries: np.ndarray,
    rules: Rules,
    logs: np.ndarray,
    level: _Level,
    best: np.ndarray,
    index: int,
) -> None:
    n_known = count_known(entries)
    _begin_column(entries[n_known:], level)
    for place in range(n_known):
        entry = entries[place]
        listed = level.class_list[case_in(entry)]
        if listed.leaf == _CLOSED:
            continue
        node = np.uint32(listed.leaf)
        leaf = level.leaves[node]
        below, known = level.below[node, : leaf.width], level.known[node, : leaf.width]
        is_cut = below[WEIGHT] > 0 and rank_in(entry) != rank_in(leaf.last)
        if is_cut and allows(rules, below, known, least_side(rules, known[WEIGHT])):
            gain = split_gain(rules, below, known, 0.0, logs)
            if gain > leaf.to_beat:
                leaf.to_beat, leaf.low, leaf.high = gain + leaf.margin, leaf.last, entry
                best[node, index].gain, best[node, index].left = gain, below[WEIGHT]
        _count(below, listed.slot, listed.weight)
        leaf.last = entry

    for each in range(len(level.leaves)):
        leaf, proposal = level.leaves[each], best[each, index]
        if leaf.to_beat == NO_SPLIT:
            proposal.gain = NO_SPLIT
        else:
            low, high = cell_at(cells, case_in(leaf.low), column), cell_at(cells, case_in(leaf.high), column)
            set_cut(proposal, low, high, proposal.left, level.known[each, WEIGHT])
