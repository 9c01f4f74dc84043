"""One column of the user's table, as the expressions from which its readings are built."""

from collections.abc import Iterable

from dtbench.data.read.markers import marker_texts
from dtbench.data.spelling import Reading
from dtbench.model.export.sql.dialects import Dialect
from dtbench.runtime.files import printable

When = tuple[str, str]  # a condition, and the result where it holds


class Source:
    """A column of the table that has the alias `source`."""

    def __init__(self, table: str, name: str, dialect: Dialect, reading: Reading | None) -> None:
        self.table = table
        self.name = name
        self.dialect = dialect
        self.templates = dialect.cells
        self.reading = reading or Reading()
        # Unqualified, the name of an absent column would pass for a string in SQLite.
        self.cell = f"source.{dialect.name(name)}"
        self.text = self.fill(self.templates.text)
        self.trimmed = f"trim({self.text}, ' ')"
        self.is_number = self.fill(self.templates.is_number)
        self.is_marker_text = self.is_among(self.trimmed, dict.fromkeys(marker_texts(self.reading.missing)))

    def fill(self, template: str) -> str:
        """One of the dialect's templates, for this column."""
        return template.format(self.cell)

    def is_among(self, expression: str, values: Iterable[str | float]) -> str:
        """The condition that an expression has one of these values."""
        constants = ", ".join(map(self.dialect.constant, values))
        return f"{expression} IN ({constants})" if constants else "FALSE"

    def failure(self, expected: str) -> str:
        """An expression that stops the query, and names the column and the cell."""
        message = self.dialect.text(f"dtbench: column {printable(self.name)} should hold {expected}, but has ")
        return self.templates.failure.format(f"{message} || {self.text}")


def first_of(whens: Iterable[When], otherwise: str) -> str:
    """A CASE, with a line for each condition that can hold."""
    lines = "".join(f"\n    WHEN {condition} THEN {result}" for condition, result in whens if condition != "FALSE")
    return f"CASE{lines}\n    ELSE {otherwise} END" if lines else otherwise
