"""What a format's reader is told, and what it hands back."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa

from dtbench.data.schema import Column
from dtbench.data.spelling import Reading, Spelling
from dtbench.runtime.errors import InputError


@dataclass(frozen=True)
class Options:
    """How a file is written. Whatever is left at None is told from the file."""

    missing: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    header: int | None = None  # the line of names, from 1; 0 if there is none
    sheet: str | None = None
    # Set by the caller, not the user:
    as_text: bool = False  # some cells are needed as they are written, so none may be parsed ahead
    expected: tuple[str, ...] = ()  # when reading for a model, the names of its columns
    trained: Reading | None = None  # ... and how its training file was read, if that is known
    as_written: tuple[str, ...] = ()  # the folded names of columns that may hold labels, and so are not parsed ahead
    only: tuple[str, ...] | None = None  # of a Parquet folder, just these columns ...
    files: tuple[int, int] | None = None  # ... and just this range of its files


@dataclass
class Contents:
    """Named columns. An Arrow array is text as it was written, or numbers parsed from text; a Series has its type."""

    columns: dict[str, pa.ChunkedArray | pd.Series] | pd.DataFrame
    declared: dict[str, Column] = field(default_factory=dict)  # kinds that the file itself states
    target: str | None = None  # likewise
    weight: str | None = None  # likewise: the column, among `columns`, that holds the rows' weights
    # Columns, among `columns`, that the file says not to learn from: labels of rows, further targets, partitions.
    aside: list[str] = field(default_factory=list)
    decimal: str | None = None  # the mark that the format implies, for numbers such as 1.234 that read both ways
    remarks: list[str] = field(default_factory=list)  # how the file is written, where that is not plain
    delimiter: str | None = None  # of delimited text
    rows: np.ndarray | None = None  # each row's position among the file's rows of data, if any were left out
    weights: np.ndarray | None = None  # each row's weight, if the file gives any
    order: tuple[str, ...] = ()  # the name of each cell of a row, ignored ones too, if the rows have no header
    missing: tuple[str, ...] = ()  # further spellings of a missing cell that the file is seen to use
    spellings: dict[str, Spelling] = field(default_factory=dict)  # as the file states them, then as they are found


def tidy(text: str) -> str:
    """Text with its accents composed, plain spaces for no-break ones, and no blanks around it."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def fold(name: str) -> str:
    """A name without the differences that come from typing it again."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def quoted(text: object) -> str:
    """A user's text, short and on one line, for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(names: Iterable[object], most: int = 5) -> str:
    """The first few names, quoted for a message, and how many more there are."""
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def placeholder(position: int) -> str:
    """The name of a column that has none."""
    return f"column{position + 1}"


def find_name(wanted: str, names: Iterable[str], what: str = "column") -> str:
    """The name that is `wanted`: exactly, or but for case and spacing, or by its position from 1."""
    names = list(names)
    if wanted in names:
        return wanted
    matches = [name for name in names if fold(name) == fold(wanted)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{what} {quoted(wanted)} could be any of {listed(matches)}: spell it exactly")
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    close = get_close_matches(wanted, names, n=1)
    hint = f"did you mean {quoted(close[0])}?" if close else f"it has {listed(names, 8)}"
    raise InputError(f"no {what} {quoted(wanted)}; {hint}")
