"""A table's columns, coded for the searches. The codes are made on first need and serve every tree grown from it."""

from collections.abc import Callable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from dtbench.data.cells import Cells, cells_of
from dtbench.parallel.runner import INLINE, Runner
from dtbench.search.bins import (
    BLOCK_COLUMNS,
    MAX_BINS,
    Block,
    code_categories,
    code_quantiles,
    code_values,
    few_values,
    join_blocks,
)
from dtbench.search.groupings import Grouping
from dtbench.search.searches import BoundSearch, ListSearch, Search, TableSearch

_ROWS_WORTH_CODING = 2000  # in a shorter table all numeric columns go to sorted lists
_CELLS_TALLIED_ALONE = 4_000_000  # on so few, a pass over the rows for each thread costs more than the threads save
_CELLS_WORTH_SAMPLING = 20_000
_SAMPLE_PLACES = np.arange(64) * (5**0.5 - 1) / 2 % 1  # spread evenly, yet in step with no cycle in the rows
_MOST_NONZERO = 0.25  # as a share of the cells, in a table that counts as sparse
_CODES = ("_categorical_blocks", "_few_valued", "_many_valued_blocks")

# Makes the search of some numeric columns.
Sorter = Callable[[Cells, np.ndarray], Search]


class Store:
    def __init__(
        self, matrix: np.ndarray, n_levels: np.ndarray, runner: Runner = INLINE, columns: np.ndarray | None = None
    ) -> None:
        """Given ascending `columns`, it reads and searches no others: a worker may not have them."""
        self.matrix = matrix
        self.n_levels = n_levels  # as in Schema
        self.runner = runner
        self.columns = np.arange(len(n_levels), dtype=np.int32) if columns is None else columns.astype(np.int32)

    @property
    def cells(self) -> Cells:
        return cells_of(self.matrix)

    def searches(self, grouping: Grouping, sorter: Sorter | None, bounded: bool, n_tasks: int) -> list[Search]:
        """Searches that between them cover every column. A sorter takes all the numeric ones."""
        searches: list[Search] = [TableSearch(block, grouping) for block in self._categorical_blocks]
        if sorter or len(self.matrix) < _ROWS_WORTH_CODING:
            listed = self._numeric
        else:
            blocks, listed = self._few_valued
            searches += [TableSearch(block) for block in blocks]
            if bounded:
                return [BoundSearch(block, cells=self.cells) for block in self._many_valued_blocks] + searches
        return [(sorter or ListSearch)(self.cells, columns) for columns in _divide(listed, n_tasks)] + searches

    @property
    def values_tallied(self) -> np.ndarray:
        """The number of values of each numeric column that has count tables."""
        blocks = self._few_valued[0] if len(self.matrix) >= _ROWS_WORTH_CODING else []
        return np.concatenate([block.n_bins for block in blocks]) if blocks else self.columns[:0]

    @cached_property
    def nonzeros_per_row(self) -> float:
        """Judged from a sample; 0 unless the table is large, and sparse enough for lists to leave the zeros out."""
        if self.matrix.size < _CELLS_WORTH_SAMPLING:
            return 0.0
        sample = self.matrix[(_SAMPLE_PLACES * len(self.matrix)).astype(np.intp)]
        per_row = np.count_nonzero(sample) / len(sample)
        return max(per_row, 1.0) if per_row <= _MOST_NONZERO * self.matrix.shape[1] else 0.0

    def codes(self) -> dict[str, Any]:
        """The codes made so far, without the matrix."""
        return {name: vars(self)[name] for name in _CODES if name in vars(self)}

    def adopt(self, parts: list[dict[str, Any]]) -> None:
        """Take over the codes of stores that between them have this one's columns."""
        for name in set(_CODES).intersection(*parts):
            found = [part[name] for part in parts]
            if name == "_few_valued":
                blocks, others = zip(*found, strict=True)
                vars(self)[name] = [*chain(*blocks)], np.sort(np.concatenate(others))
            else:
                vars(self)[name] = [*chain(*found)]

    @cached_property
    def _numeric(self) -> np.ndarray:
        return self.columns[self.n_levels[self.columns] < 0]

    @cached_property
    def _categorical_blocks(self) -> list[Block]:
        if len(self._numeric) == len(self.columns):
            return []
        n_levels = self.n_levels[self.columns]
        kinds = self.columns[(n_levels >= 0) & (n_levels <= MAX_BINS)], self.columns[n_levels > MAX_BINS]
        tasks = [(self.matrix, block, self.n_levels[block]) for columns in kinds for block in self._blocks(columns)]
        return self.runner.map(code_categories, tasks)

    @cached_property
    def _few_valued(self) -> tuple[list[Block], np.ndarray]:
        """The blocks of the numeric columns that have few values, and the other numeric columns."""
        found = self.runner.map(few_values, [(self.matrix, block) for block in self._blocks(self._numeric)])
        values = dict(zip(self._numeric, (each for block in found for each in block), strict=True))
        few = np.array([each is not None for each in values.values()], bool)
        tasks = [(self.matrix, block, [values[each] for each in block]) for block in self._blocks(self._numeric[few])]
        return self._coded(code_values, tasks), self._numeric[~few]

    @cached_property
    def _many_valued_blocks(self) -> list[Block]:
        return self._coded(code_quantiles, [(self.matrix, block) for block in self._blocks(self._few_valued[1])])

    def _coded(self, code: Callable[..., Block], tasks: list[tuple[Any, ...]]) -> list[Block]:
        blocks = self.runner.map(code, tasks)
        n_columns = sum(len(block.columns) for block in blocks)
        fit_one = n_columns <= BLOCK_COLUMNS and n_columns * len(self.matrix) <= _CELLS_TALLIED_ALONE
        return [join_blocks(blocks, len(self.matrix))] if fit_one and len(blocks) > 1 else blocks

    def _blocks(self, columns: np.ndarray) -> list[np.ndarray]:
        threads = self.runner.threads
        shares = -(-len(columns) * threads // len(self.columns))  # a few columns of a kind do not fill every thread
        return _divide(columns, shares * -(-len(columns) // (BLOCK_COLUMNS * max(shares, 1))))


def _divide(columns: np.ndarray, n_parts: int) -> list[np.ndarray]:
    n_parts = min(n_parts, len(columns))
    return [columns[len(columns) * part // n_parts : len(columns) * (part + 1) // n_parts] for part in range(n_parts)]
