"""Reads the user's columns in SQL as the model's schema reads them, and words conditions on them."""

import math
import re
from collections import defaultdict
from decimal import Decimal
from functools import cache
from typing import Any

from dtbench.data.levels import UNSEEN
from dtbench.data.schema import Column, Kind, Schema
from dtbench.export.conditions import Condition, Levels
from dtbench.export.sql.dialects import Dialect, chained

_TRUTH_CELL = (
    "CASE WHEN lower(CAST({0} AS TEXT)) IN ('true', '1', '1.0') THEN 1"
    " WHEN lower(CAST({0} AS TEXT)) IN ('false', '0', '0.0') THEN 0 END"
)
_TEXT_CELL = "CAST({0} AS TEXT)"
# SQLite stores truth values as 1 and 0; DuckDB's CSV reader takes yes, no, t and f for them too.
_TRUTH_SPELLINGS = {"true": ["true", "1"], "false": ["false", "0"]}
_TRUTH_SPELLINGS |= {"yes": ["true"], "t": ["true"], "no": ["false"], "f": ["false"]}
_DECIMAL = re.compile(r"[+-]?[0-9]{1,20}(\.[0-9]{1,8})?")


def _spellings(level: str) -> list[str]:
    """How a database may print a level that it did not store as text."""
    if level.lower() in _TRUTH_SPELLINGS:
        return _TRUTH_SPELLINGS[level.lower()]
    return [f"{Decimal(level).normalize() + 0:f}"] if _DECIMAL.fullmatch(level) else []


class CellReader:
    """Cells are read from a table with the alias `source`."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self._form = cache(self._find_form)

    def _find_form(self, index: int) -> tuple[str, type]:
        """A column's template, and the type of the constants that it is compared with."""
        column = self.schema.columns[index]
        dialect, types = self.dialect, set(map(type, column.levels))
        if column.kind is Kind.DATE:
            return dialect.date_cell, int
        if types == {bool}:
            return _TRUTH_CELL, int
        if types == {int} and max(map(abs, column.levels)) >= 2**53:
            return dialect.integer_cell, int
        return (dialect.number_cell, float) if types <= {int, float} else (self._text_cell(column), str)

    def _text_cell(self, column: Column) -> str:
        """Importers take levels such as 01 and TRUE for numbers and truth values, which must find their level again."""
        found = defaultdict(list)
        for level in map(str, column.levels):
            for spelling in _spellings(level):
                found[spelling].append(level)
        text = _TEXT_CELL if "" in column.levels else f"NULLIF({_TEXT_CELL}, '')"
        if not found:
            return text
        whens = "".join(
            f" WHEN '{spelling}' THEN '{levels[0]}'"
            for spelling, levels in found.items()
            if len(levels) == 1 and levels[0] != spelling
        )
        spelled = self.dialect.spelled_cell
        retyped = f"CASE {spelled}{whens} ELSE {spelled} END" if whens else spelled
        return f"CASE WHEN {self.dialect.is_text} THEN {text} ELSE {retyped} END"

    def name(self, column: int) -> str:
        return self.dialect.name(self.schema.columns[column].name)

    def cell(self, column: int) -> str:
        # Unqualified, the name of an absent column would pass for a string in SQLite.
        return self._form(column)[0].format(f"source.{self.name(column)}")

    def constant(self, column: int, encoded: float) -> str:
        """A threshold or level, to compare with `cell`."""
        levels = self.schema.columns[column].levels
        value: Any = levels[math.floor(encoded)] if levels else encoded
        convert = self._form(column)[1]
        return self.dialect.constant(math.floor(value) if convert is int else convert(value))

    def encoded(self, column: int, codes: list[int]) -> str:
        """The cell as trees see it. Only these ascending level codes, or ranks of big integers, are told apart."""
        cell, kind = self.cell(column), self.schema.columns[column].kind
        if kind is Kind.CATEGORY:
            whens = "".join(f" WHEN {self.constant(column, code)} THEN {code}" for code in codes)
            cell = f"CASE {cell}{whens} ELSE CASE WHEN {cell} IS NOT NULL THEN {UNSEEN} END END"
        elif kind is Kind.BIG_INTEGER:
            whens = "".join(f" WHEN {cell} <= {self.constant(column, rank)} THEN {rank}" for rank in codes)
            cell = f"CASE{whens} WHEN {cell} IS NOT NULL THEN {len(self.schema.columns[column].levels)} END"
        return f"CAST({cell} AS {self.dialect.real})"

    def predicate(self, condition: Condition, cell: str) -> str:
        """True where the condition holds; otherwise false or NULL."""
        column = condition.column
        if isinstance(condition, Levels):
            levels = ", ".join(self.constant(column, code) for code in sorted(condition.codes))
            if levels:
                choices = [f"{cell} {'NOT IN' if condition.negated else 'IN'} ({levels})"]
            else:
                choices = [f"{cell} IS NOT NULL"] * condition.negated
        else:
            choices = [self._span(column, cell, low, high) for low, high in condition.spans]
        choices += [f"{cell} IS NULL"] * condition.missing
        return f"({chained(choices, ' OR ')})" if len(choices) > 1 else choices[0] if choices else "FALSE"

    def _span(self, column: int, cell: str, low: float, high: float) -> str:
        ends = ((">", low), ("<=", high))
        terms = [f"{cell} {sign} {self.constant(column, end)}" for sign, end in ends if math.isfinite(end)]
        return " AND ".join(terms) or f"{cell} IS NOT NULL"
