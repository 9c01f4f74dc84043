"""How each database quotes names and writes exact constants."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dtbench.model.export.sql.templates import DUCKDB, POSTGRESQL, SQLITE, CellTemplates
from dtbench.runtime.errors import InputError

_MOST_TERMS = 40  # in one chain of operators; databases limit an expression's depth to about 1,000
_SQLITE_LISTS = 500  # it takes so many terms in a UNION
_SQLITE_LIST_LENGTH = 10_000
_SQLITE_ARGUMENTS = 100  # of one function
_CONTROL = re.compile(r"([\x00-\x1f\x7f-\x9f])")


@dataclass(frozen=True)
class Dialect:
    """What differs from one database to the next."""

    title: str
    real: str  # the type of a 64-bit float
    cells: CellTemplates
    fence: str  # ends a subquery, so that its expressions are not copied to each use
    character: str  # the function from a code point to text
    max_columns: int
    max_bytes: int  # of a statement

    def name(self, name: str) -> str:
        """The name of a column or table, quoted."""
        if "\0" in name:
            raise InputError(f"{self.title} cannot name a column or table {name!r}")
        return '"' + name.replace('"', '""') + '"'

    def fold(self, name: str) -> bytes:
        """Equal for names that the database cannot tell apart, even in quotes."""
        return name.encode(errors="replace").lower()

    def text(self, text: str) -> str:
        """Control characters are spelled out, so that the query is safe to print and survives any line ends."""
        parts = enumerate(_CONTROL.split(text))
        terms = [f"{self.character}({ord(part)})" if index % 2 else self._quoted(part) for index, part in parts]
        return chained(terms, " || ")

    def escaped(self, text: str) -> str:
        """Text as a constant in ASCII alone, which suits a database in any encoding."""
        raise NotImplementedError

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def number(self, number: float) -> str:
        """A constant that the database reads as exactly this float."""
        return repr(float(number)) if math.isfinite(number) else f"CAST('{number}' AS {self.real})"

    def integer(self, integer: int) -> str:
        """A constant that the database reads as exactly this integer."""
        return str(integer)

    def constant(self, value: Any) -> str:
        """None, a truth value or a number as such, and anything else as text."""
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int):
            return self.integer(value)
        return self.number(value) if isinstance(value, float) else self.text(str(value))

    def lookup(self, expression: str, results: Mapping[str, int]) -> str:
        """The result for the constant that an expression equals; NULL if there is none."""
        whens = "".join(f" WHEN {constant} THEN {result}" for constant, result in results.items())
        return f"CASE {expression}{whens} END"

    def table(self, rows: Iterable[Sequence[Any]], reals: Sequence[int]) -> str:
        """A VALUES list. Casting the first row's `reals` settles those columns' type."""
        first, *others = ([self.constant(value) for value in row] for row in rows)
        for index in reals:
            first[index] = f"CAST({first[index]} AS {self.real})"
        return "VALUES\n" + ",\n".join(f"  ({', '.join(row)})" for row in (first, *others))


class _SQLite(Dialect):
    def escaped(self, text: str) -> str:
        points = [str(ord(character)) for character in text]
        starts = range(0, len(points), _SQLITE_ARGUMENTS)
        return " || ".join(f"char({','.join(points[start : start + _SQLITE_ARGUMENTS])})" for start in starts)

    def number(self, number: float) -> str:
        """SQLite's reading of decimals is not correctly rounded, so a literal must leave it no room to err."""
        number = float(number)
        if math.isinf(number):
            return f"{'-' * (number < 0)}9e999"
        if number and not 1e-60 < abs(number) < 1e60:  # built from powers of two, which is exact
            fraction, exponent = math.frexp(number)
            n_steps, rest = divmod(abs(exponent - 53), 62)
            factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *[str(2**62)] * n_steps, str(2**rest)]
            return "(" + (" * " if exponent > 53 else " / ").join(factors) + ")"
        gap = abs(number - math.nextafter(number, 0))
        return repr(number) if abs(Decimal(repr(number)) - Decimal(number)) <= 0.45 * gap else f"{number:.17e}"

    def integer(self, integer: int) -> str:
        if not -(2**63) <= integer < 2**63:
            raise InputError(f"the model holds the integer {integer}, which is past SQLite's 64 bits")
        return str(integer)

    def table(self, rows: Iterable[Sequence[Any]], reals: Sequence[int]) -> str:
        """Its planner's row count overflows on a long VALUES list, and it then scans where it should search."""
        listed = list(rows)
        lists = []
        if len(listed) > (most := _SQLITE_LISTS * _SQLITE_LIST_LENGTH):
            raise InputError(f"the model is too large for SQLite: it needs a table of over {most:,} rows; prune it")
        for start in range(0, len(listed), _SQLITE_LIST_LENGTH):
            lists.append(super().table(listed[start : start + _SQLITE_LIST_LENGTH], reals))
        return lists[0] if len(lists) == 1 else "\nUNION ALL ".join(f"SELECT * FROM ({each})" for each in lists)


class _DuckDB(Dialect):
    def escaped(self, text: str) -> str:
        return f"decode(unhex('{text.encode().hex()}'))"

    def number(self, number: float) -> str:
        """Without an exponent a literal is a DECIMAL, whose conversion can miss by a bit."""
        literal = super().number(number)
        return literal if "e" in literal or math.isinf(number) else f"{literal}e0"


class _PostgreSQL(Dialect):
    def escaped(self, text: str) -> str:
        return "E'" + "".join(f"\\x{byte:02x}" for byte in text.encode()) + "'"

    def fold(self, name: str) -> bytes:
        return name.encode(errors="replace")[:63]

    def lookup(self, expression: str, results: Mapping[str, int]) -> str:
        """It would spend a minute compiling a CASE of thousands of levels to machine code."""
        place = f"array_position(ARRAY[{', '.join(results)}], {expression})"
        return f"(ARRAY[{', '.join(map(str, results.values()))}])[{place}]"

    def _quoted(self, text: str) -> str:
        """E'...' reads the same whatever standard_conforming_strings is set to."""
        if not unicodedata.is_normalized("NFC", text):  # a database in Latin-1 would refuse a separate accent
            return self.escaped(text)
        return "E" + super()._quoted(text.replace("\\", "\\\\")) if "\\" in text else super()._quoted(text)


DIALECTS = {
    "sqlite": _SQLite(
        "SQLite",
        real="REAL",
        cells=SQLITE,
        fence=" LIMIT -1 OFFSET 0",
        character="char",
        max_columns=2000,
        max_bytes=10**9,
    ),
    "duckdb": _DuckDB(
        "DuckDB",
        real="DOUBLE",
        cells=DUCKDB,
        fence="",
        character="chr",
        max_columns=2**31,
        max_bytes=2**30,
    ),
    "postgresql": _PostgreSQL(
        "PostgreSQL",
        real="DOUBLE PRECISION",
        cells=POSTGRESQL,
        fence=" OFFSET 0",
        character="chr",
        max_columns=1600,
        max_bytes=2**30,
    ),
}


def dialect_named(name: str) -> Dialect:
    """The dialect that a user names, in any case."""
    key = str(name).lower()
    if found := DIALECTS.get("postgresql" if key == "postgres" else key):
        return found
    raise InputError(f"unknown SQL dialect {name!r}: use {', '.join(DIALECTS)}")


def chained(terms: list[str], operator: str) -> str:
    """Join terms by an associative operator, in brackets where there are many."""
    while len(terms) > _MOST_TERMS:
        terms = [f"({operator.join(terms[at : at + _MOST_TERMS])})" for at in range(0, len(terms), _MOST_TERMS)]
    return operator.join(terms)
