"""The three exact ways to search a block of columns, behind one interface.

A search is never changed: each level makes a new one, so that a step can be a task on any thread or worker.
"""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from dtbench.data.cells import Cells
from dtbench.search.bins import Block
from dtbench.search.criteria import Criterion, Rules, xlogx_table
from dtbench.search.frontier import Frontier, Moves
from dtbench.search.groupings import Grouping
from dtbench.search.lists import Lists, divide_lists, sort_lists
from dtbench.search.proposals import Proposals
from dtbench.search.refine import refine
from dtbench.search.scan import scan_lists
from dtbench.search.surrogates import UNROUTED, imitate_along_lists, imitate_between_bins, imitate_with_levels
from dtbench.search.tables import Tables, tally
from dtbench.search.thresholds import cut_between_bins

_SIDES = Rules(criterion=int(Criterion.VARIANCE), n_classes=UNROUTED + 1)


class Search(Protocol):
    @property
    def columns(self) -> np.ndarray:
        """Ascending positions in the cells."""

    def propose(self, frontier: Frontier, moves: Moves | None, rules: Rules) -> tuple["Search", Proposals]:
        """Follow the cases to this frontier (moves is None at the first), and find each column's best split."""

    def imitate(self, sides: Frontier) -> Proposals:
        """Find surrogates at the frontier last proposed for."""


def logs_for(frontier: Frontier, rules: Rules) -> np.ndarray:
    return xlogx_table(len(frontier.cases.row) if rules.criterion == Criterion.ENTROPY else 0)


@dataclass(frozen=True)
class ListSearch:
    cells: Cells
    columns: np.ndarray
    lists: Lists | None = None

    def propose(self, frontier: Frontier, moves: Moves | None, rules: Rules) -> tuple[Search, Proposals]:
        if self.lists is None or moves is None:
            lists = sort_lists(self.cells, self.columns, frontier)
        else:
            lists = divide_lists(self.lists, moves, frontier)
        proposals = scan_lists(self.cells, lists, frontier, rules, logs_for(frontier, rules))
        return ListSearch(self.cells, self.columns, lists), proposals

    def imitate(self, sides: Frontier) -> Proposals:
        assert self.lists is not None
        return imitate_along_lists(self.cells, self.lists, sides)


@dataclass(frozen=True)
class TableSearch:
    """For categorical columns, and for numeric ones with a bin for each value."""

    block: Block
    grouping: Grouping = cut_between_bins
    tables: Tables | None = None

    @property
    def columns(self) -> np.ndarray:
        return self.block.columns

    def propose(self, frontier: Frontier, moves: Moves | None, rules: Rules) -> tuple[Search, Proposals]:
        tables = tally(self.block, frontier, rules, (self.tables, moves) if self.tables and moves else None)
        proposals = self.grouping(self.block, tables, frontier, rules, logs_for(frontier, rules))
        return replace(self, tables=tables), proposals

    def imitate(self, sides: Frontier) -> Proposals:
        tables = tally(self.block, sides, _SIDES)
        return imitate_between_bins(self.block, tables) if len(self.block.value) else imitate_with_levels(tables)


@dataclass(frozen=True, kw_only=True)
class BoundSearch(TableSearch):
    """Its proposals are rough until refined, and then exact only where they can win. It finds no surrogates."""

    cells: Cells

    def refine(
        self, frontier: Frontier, rules: Rules, at_edges: Proposals, floors: np.ndarray, run: tuple[int, int]
    ) -> np.ndarray:
        assert self.tables is not None
        logs = logs_for(frontier, rules)
        return refine(self.cells, self.block, self.tables, frontier, rules, logs, at_edges, floors, run)
