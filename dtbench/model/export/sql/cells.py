"""Reads the user's columns in SQL as the model's schema reads them, and words conditions on them."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dtbench.data.columns import LARGEST_EXACT_INTEGER
from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Kind
from dtbench.model.export.conditions import Condition, Levels
from dtbench.model.export.sql import values
from dtbench.model.export.sql.dialects import Dialect, chained
from dtbench.model.export.sql.levels import TextLevels
from dtbench.model.export.sql.source import Source
from dtbench.model.model import Model
from dtbench.model.tree import Tree, join_tests


class _Form(NamedTuple):
    """How one column is read."""

    cell: str
    values_of: Callable[[float], Sequence[str | float]]  # what the cell may be, at an encoded threshold or level


class CellReader:
    """`table` is what follows FROM, and gives the user's table the alias `source`."""

    def __init__(self, model: Model, dialect: Dialect, table: str) -> None:
        self.schema = model.schema
        self.dialect = dialect
        self._table = table
        self._thresholds = _keys_by_column(model)
        self._form = cache(self._find_form)

    def _find_form(self, index: int) -> _Form:
        column = self.schema.columns[index]
        source = Source(self._table, column.name, self.dialect, self.schema.reading)
        levels = column.levels
        types = set(map(type, levels))
        if column.kind is Kind.NUMBER:
            return _Form(values.number_cell(source, self._thresholds[index]), lambda threshold: [float(threshold)])
        if column.kind is Kind.DATE:
            return _Form(values.date_cell(source), lambda threshold: [math.floor(threshold)])
        if types == {bool}:
            return _Form(values.truth_cell(source), lambda code: [int(levels[int(code)])])
        if types == {int} and max(map(abs, levels)) >= LARGEST_EXACT_INTEGER:
            return _Form(values.integer_cell(source), lambda rank: [levels[math.floor(rank)]])
        if types <= {int, float}:
            return _Form(values.numbered_level_cell(source, levels), lambda code: [float(levels[int(code)])])
        texts = TextLevels(source, list(map(str, levels)))
        return _Form(texts.cell(), lambda code: texts.keys[int(code)])

    def name(self, column: int) -> str:
        """The column's name, quoted."""
        return self.dialect.name(self.schema.columns[column].name)

    def cell(self, column: int) -> str:
        """The expression that reads a column. It is NULL for a missing cell."""
        return self._form(column).cell

    def _constants(self, column: int, encoded: float) -> list[str]:
        return [self.dialect.constant(value) for value in self._form(column).values_of(encoded)]

    def _threshold(self, column: int, encoded: float) -> str:
        return self._constants(column, encoded)[0]

    def encoded(self, column: int, codes: list[int], cell: str) -> str:
        """A cell as trees see it. Only these ascending level codes, or ranks of big integers, are told apart."""
        kind = self.schema.columns[column].kind
        if kind is Kind.CATEGORY:
            found = self.dialect.lookup(cell, {key: code for code in codes for key in self._constants(column, code)})
            cell = f"CASE WHEN {cell} IS NOT NULL THEN COALESCE({found}, {UNSEEN}) END"
        elif kind is Kind.BIG_INTEGER:
            whens = "".join(f" WHEN {cell} <= {self._threshold(column, rank)} THEN {rank}" for rank in codes)
            cell = f"CASE{whens} WHEN {cell} IS NOT NULL THEN {len(self.schema.columns[column].levels)} END"
        return f"CAST({cell} AS {self.dialect.real})"

    def predicate(self, condition: Condition, cell: str) -> str:
        """True where the condition holds; otherwise false or NULL."""
        column = condition.column
        if not isinstance(condition, Levels):
            choices = [self._span(column, cell, low, high) for low, high in condition.spans]
        elif condition.codes:
            levels = ", ".join(key for code in sorted(condition.codes) for key in self._constants(column, code))
            choices = [f"{cell} {'NOT IN' if condition.negated else 'IN'} ({levels})"]
        else:
            choices = [f"{cell} IS NOT NULL"] * condition.negated
        choices += [f"{cell} IS NULL"] * condition.missing
        if len(choices) > 1:
            return f"({chained(choices, ' OR ')})"
        return choices[0] if choices else "FALSE"

    def _span(self, column: int, cell: str, low: float, high: float) -> str:
        ends = ((">", low), ("<=", high))
        terms = [f"{cell} {sign} {self._threshold(column, end)}" for sign, end in ends if math.isfinite(end)]
        return " AND ".join(terms) or f"{cell} IS NOT NULL"


def _keys_by_column(model: Model) -> list[np.ndarray]:
    """The thresholds, or level codes, of all tests on each column."""
    tests = join_tests([each.tests if isinstance(each, Tree) else each.conditions for each in model.members])
    columns = tests.column.repeat(np.diff(tests.start))
    counts = np.bincount(columns, minlength=len(model.schema.columns))
    return np.split(tests.key[columns.argsort()], counts.cumsum()[:-1])
