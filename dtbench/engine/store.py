"""A table's columns, coded for the searches. The codes are made on first need and serve every tree grown from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dtbench.data.cells import Cells, cells_of
from dtbench.engine.job import Job
from dtbench.engine.plan import Search, Tuning
from dtbench.engine.search.bins import (
    BLOCK_COLUMNS,
    MAX_BINS,
    Block,
    code_categories,
    code_quantiles,
    code_values,
    few_values,
    join_blocks,
)
from dtbench.engine.search.groupings import Grouping
from dtbench.engine.search.sampled import SampledSearch
from dtbench.engine.search.searches import BoundSearch, ColumnSearch, ListSearch, TableSearch
from dtbench.engine.search.thresholds import cut_between_bins
from dtbench.runtime.runner import INLINE, Runner

_SAMPLE_PLACES = np.arange(64) * (5**0.5 - 1) / 2 % 1  # spread evenly, yet in step with no cycle in the rows


class Census(NamedTuple):
    """The last fields of Shape."""

    n_numeric: int
    n_few_valued: int = 0
    n_values: int = 0
    nonzero_share: float = 1.0


@dataclass
class Codes:
    """The blocks of each kind of column; None until they are made."""

    categorical: list[Block] | None = None
    few_valued: list[Block] | None = None
    many_valued: list[Block] | None = None
    single: dict[int, Block] = field(default_factory=dict)  # categorical columns one by one, for sampled searches


def join_codes(parts: list[Codes]) -> Codes:
    """The codes of stores that between them have every column once. A kind that any of them lacks is left unmade."""

    def joined(kinds: list[list[Block] | None]) -> list[Block] | None:
        made = [blocks for blocks in kinds if blocks is not None]
        return [block for blocks in made for block in blocks] if made and len(made) == len(kinds) else None

    return Codes(
        categorical=joined([part.categorical for part in parts]),
        few_valued=joined([part.few_valued for part in parts]),
        many_valued=joined([part.many_valued for part in parts]),
    )


class ColumnStore:
    """Makes the searches of a matrix's columns. The runner codes them."""

    def __init__(
        self,
        matrix: np.ndarray,
        n_levels: np.ndarray,
        tuning: Tuning,
        runner: Runner = INLINE,
        columns: np.ndarray | None = None,
        codes: Codes | None = None,
    ) -> None:
        """Given ascending `columns`, it reads and searches no others: a worker may not have them."""
        self.matrix = matrix
        self.n_levels = n_levels  # as in Schema
        self.tuning = tuning
        self.runner = runner
        self.columns = np.arange(len(n_levels), dtype=np.int32) if columns is None else columns.astype(np.int32)
        self.codes = codes or Codes()
        self._numeric = self.columns[n_levels[self.columns] < 0]

    @property
    def cells(self) -> Cells:
        """The matrix as kernels see it."""
        return cells_of(self.matrix)

    @cached_property
    def census(self) -> Census:
        """What the plan needs to know of the cells. A small table is not examined."""
        values = self._values.values() if len(self.matrix) >= self.tuning.rows_worth_coding else {}.values()
        nonzero_share = 1.0
        if self.matrix.size >= self.tuning.cells_worth_a_sparse_search:
            sample = self.matrix[(_SAMPLE_PLACES * len(self.matrix)).astype(np.intp)]
            nonzero_share = np.count_nonzero(sample) / sample.size
        return Census(len(self._numeric), len(values), sum(max(len(each), 1) for each in values), nonzero_share)

    def searches(self, search: Search, job: Job, n_tasks: int) -> list[ColumnSearch]:
        """Searches that between them cover every column. Sorted lists are divided into n_tasks."""
        if search is Search.SAMPLED:
            return [self._sampled(job, columns) for columns in _divide(self.columns, n_tasks)]
        subtract_from = self.tuning.cases_worth_subtracting
        tallied = self.categorical_searches(job.recipe.grouping)
        listed = self._numeric
        if search in (Search.TABLES, Search.BOUNDS):
            tallied += [TableSearch(block, cut_between_bins, subtract_from) for block in self._few_valued_blocks()]
            listed = self._many_valued
        if search is Search.BOUNDS:
            room = self.tuning.first_refining_room
            bounded = (
                BoundSearch(TableSearch(block, cut_between_bins, subtract_from), self.cells, room)
                for block in self._many_valued_blocks()
            )
            return [*bounded, *tallied]
        make = job.recipe.numeric_search or ListSearch
        return [*(make(self.cells, columns) for columns in _divide(listed, n_tasks)), *tallied]

    def categorical_searches(self, grouping: Grouping) -> list[ColumnSearch]:
        """Searches that between them cover every categorical column."""
        subtract_from = self.tuning.cases_worth_subtracting
        return [TableSearch(block, grouping.propose, subtract_from) for block in self._categorical_blocks()]

    def _sampled(self, job: Job, columns: np.ndarray) -> SampledSearch:
        """The draw is among the job's columns, of which a worker's shard knows only the first ones."""
        assert job.recipe.column_sample is not None
        n_drawn, seed = job.recipe.column_sample
        return SampledSearch(self.cells, columns, job.n_levels, n_drawn, seed, job.recipe.grouping, self._single_block)

    def _single_block(self, column: int) -> Block:
        if column not in self.codes.single:
            columns = np.array([column], np.int32)
            self.codes.single[column] = code_categories(self.matrix, columns, self.n_levels[columns])
        return self.codes.single[column]

    def _categorical_blocks(self) -> list[Block]:
        if len(self._numeric) == len(self.columns):
            return []
        if self.codes.categorical is None:
            n_levels = self.n_levels[self.columns]
            one_byte = self.columns[(n_levels >= 0) & (n_levels <= MAX_BINS)]
            wider = self.columns[n_levels > MAX_BINS]
            tasks = [(self.matrix, each, self.n_levels[each]) for each in self._blocks(one_byte) + self._blocks(wider)]
            self.codes.categorical = self.runner.map(code_categories, tasks)
        return self.codes.categorical

    @cached_property
    def _values(self) -> dict[int, np.ndarray]:
        """The sorted values of each few-valued column."""
        tasks = [(self.matrix, block, self.tuning.few_values) for block in self._blocks(self._numeric)]
        return {column: values for found in self.runner.map(few_values, tasks) for column, values in found.items()}

    @cached_property
    def _many_valued(self) -> np.ndarray:
        few_valued = {column for block in self._few_valued_blocks() for column in block.columns.tolist()}
        return np.array([column for column in self._numeric.tolist() if column not in few_valued], np.int32)

    def _few_valued_blocks(self) -> list[Block]:
        if self.codes.few_valued is None:
            blocks = self._blocks(np.array(list(self._values), np.int32))
            tasks = [(self.matrix, block, [self._values[column] for column in block.tolist()]) for block in blocks]
            self.codes.few_valued = self._code_numbers(code_values, tasks)
        return self.codes.few_valued

    def _many_valued_blocks(self) -> list[Block]:
        if self.codes.many_valued is None:
            tasks = [(self.matrix, block) for block in self._blocks(self._many_valued)]
            self.codes.many_valued = self._code_numbers(code_quantiles, tasks)
        return self.codes.many_valued

    def _code_numbers(self, code: Callable[..., Block], tasks: list[tuple[Any, ...]]) -> list[Block]:
        blocks = self.runner.map(code, tasks)
        n_columns = sum(len(block.columns) for block in blocks)
        fit_one = n_columns <= BLOCK_COLUMNS and n_columns * len(self.matrix) <= self.tuning.cells_tallied_alone
        return [join_blocks(blocks, len(self.matrix))] if fit_one and len(blocks) > 1 else blocks

    def _blocks(self, columns: np.ndarray) -> list[np.ndarray]:
        """These columns in even blocks: as many for each thread that their share of the table can keep busy."""
        if not len(columns):
            return []
        n_threads = -(-len(columns) * self.runner.threads // len(self.columns))
        blocks_per_thread = -(-len(columns) // (BLOCK_COLUMNS * n_threads))
        return _divide(columns, n_threads * blocks_per_thread)


def _divide(columns: np.ndarray, n_parts: int) -> list[np.ndarray]:
    n_parts = min(n_parts, len(columns))
    return [columns[len(columns) * part // n_parts : len(columns) * (part + 1) // n_parts] for part in range(n_parts)]
