"""The searches of a block of columns, behind one interface.

A search is never changed: each level makes a new one, so that a step can be a task on any thread or worker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from dtbench.data.cells import Cells
from dtbench.engine.frontier import Frontier, Moves
from dtbench.engine.proposals import Proposals
from dtbench.engine.search.bins import Block
from dtbench.engine.search.lists import Lists, divide_lists, sort_lists
from dtbench.engine.search.refine import refine
from dtbench.engine.search.scan import scan_lists
from dtbench.engine.search.surrogates import (
    UNROUTED,
    surrogates_along_lists,
    surrogates_between_bins,
    surrogates_on_levels,
)
from dtbench.engine.search.tables import CountTables, FormerLevel, tally
from dtbench.engine.specs import SplitSpec


class ColumnSearch(Protocol):
    """Finds the best splits of some columns, level after level."""

    @property
    def columns(self) -> np.ndarray:
        """Ascending positions in the cells."""

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple["ColumnSearch", Proposals]:
        """Follow the cases to this frontier (moves is None at the first), and find each column's best split."""


class NumericSearch(ColumnSearch, Protocol):
    """A search that a recipe may name for all its numeric columns."""

    is_general: ClassVar[bool]  # it serves every recipe; otherwise Recipe says which it does

    def __init__(self, cells: Cells, columns: np.ndarray) -> None: ...


@dataclass(frozen=True)
class ListSearch:
    """Sorts each column at the first frontier, then divides the sorted lists among the children."""

    is_general: ClassVar[bool] = True

    cells: Cells
    columns: np.ndarray
    lists: Lists | None = None

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple[ColumnSearch, Proposals]:
        """As in ColumnSearch."""
        if self.lists is None or moves is None:
            lists = sort_lists(self.cells, self.columns, frontier)
        else:
            lists = divide_lists(self.lists, moves, frontier)
        return ListSearch(self.cells, self.columns, lists), scan_lists(self.cells, lists, frontier, spec)

    def propose_surrogates(self, sides: Frontier) -> Proposals:
        """At the frontier last proposed for."""
        assert self.lists is not None
        return surrogates_along_lists(self.cells, self.lists, sides)


@dataclass(frozen=True)
class TableSearch:
    """Tallies count tables, for categorical columns and for numeric ones with a bin for each value."""

    block: Block
    read_tables: Callable[[Block, CountTables, Frontier, SplitSpec], Proposals]
    cases_worth_subtracting: int  # as in Tuning
    tables: CountTables | None = None

    @property
    def columns(self) -> np.ndarray:
        """As in ColumnSearch."""
        return self.block.columns

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple["TableSearch", Proposals]:
        """As in ColumnSearch."""
        former = FormerLevel(self.tables, moves, self.cases_worth_subtracting) if self.tables and moves else None
        tables = tally(self.block, frontier, spec.n_classes, spec.minima.rows > 0, former)
        search = TableSearch(self.block, self.read_tables, self.cases_worth_subtracting, tables)
        return search, self.read_tables(self.block, tables, frontier, spec)

    def propose_surrogates(self, sides: Frontier) -> Proposals:
        """At the frontier last proposed for."""
        tables = tally(self.block, sides, UNROUTED + 1, with_rows=False)
        is_numeric = len(self.block.value) > 0
        return surrogates_between_bins(self.block, tables) if is_numeric else surrogates_on_levels(self.block, tables)


@dataclass(frozen=True)
class BoundSearch:
    """Tallies quantile bins. Its proposals are rough until refined, and then exact only where they can win."""

    between_bins: TableSearch
    cells: Cells
    first_room: int  # Tuning.first_refining_room

    @property
    def columns(self) -> np.ndarray:
        """As in ColumnSearch."""
        return self.between_bins.columns

    def propose(self, frontier: Frontier, moves: Moves | None, spec: SplitSpec) -> tuple[ColumnSearch, Proposals]:
        """The best cuts at the bins' edges."""
        between_bins, at_edges = self.between_bins.propose(frontier, moves, spec)
        return BoundSearch(between_bins, self.cells, self.first_room), at_edges

    def refine(
        self, frontier: Frontier, spec: SplitSpec, at_edges: Proposals, floors: np.ndarray, run: tuple[int, int]
    ) -> tuple[np.ndarray, int]:
        """As search.refine.refine."""
        block, tables = self.between_bins.block, self.between_bins.tables
        assert tables is not None
        return refine(self.cells, block, tables, frontier, spec, at_edges, floors, run, self.first_room)
