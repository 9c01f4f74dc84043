"""Giving each column of a file its kind."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.read import numbers
from dtbench.data.read.contents import Contents, Options, listed, quoted
from dtbench.data.read.markers import without_markers
from dtbench.data.read.text import TextColumn
from dtbench.data.read.units import check_unit
from dtbench.data.schema import Column, Kind
from dtbench.data.spelling import Spelling
from dtbench.runtime.errors import InputError


def typed_frame(contents: Contents, options: Options, wanted: Mapping[str, Column]) -> pd.DataFrame:
    """The file as a DataFrame. A column in `wanted` takes that kind; the others take the one that they appear to have.

    A wanted category without levels is kept as text. What is settled about spelling is recorded in `contents`.
    """
    if isinstance(contents.columns, pd.DataFrame) and not wanted and not options.missing:
        return contents.columns  # left in one block, which learners take without a copy

    def examine(name: str) -> pd.Series | TextColumn:
        stated = contents.spellings.get(name)
        own = replace(options, date_format=stated.date_format) if stated and stated.date_format else options
        return _typed_or_text(name, contents.columns[name], wanted.get(name), own)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow's kernels release the GIL
        columns = dict(zip(contents.columns, pool.map(examine, contents.columns), strict=True))
    evident = _evident_decimal(columns, contents)
    for name, cells in columns.items():
        column = wanted.get(name)
        unit = None if isinstance(contents.columns[name], pd.Series) else ""
        if isinstance(cells, TextColumn):
            columns[name] = _typed_text(cells, evident or _assumed_decimal(name, contents, options))
            if cells.spelling:
                contents.spellings[name] = cells.spelling
                unit = cells.spelling.unit
        if options.expected and column and column.is_numeric:
            check_unit(name, columns[name], unit, options.trained.of(name) if options.trained else None)
    contents.decimal = options.decimal or evident or contents.decimal
    plain = (Spelling(), Spelling(contents.decimal))
    contents.spellings = {name: spelling for name, spelling in contents.spellings.items() if spelling not in plain}
    return pd.DataFrame(columns, copy=False)


def as_written(cells: pa.ChunkedArray | pd.Series) -> pd.Series:
    """A column that is only to be copied, so that 007 stays 007."""
    if isinstance(cells, pd.Series):
        return cells
    if not pa.types.is_string(cells.type):
        return numbers.numbers_series(cells)
    return pc.utf8_trim_whitespace(cells).to_pandas().astype("str")


def _typed_text(text: TextColumn, decimal: str | None) -> pd.Series:
    column = text.column
    is_training = not text.options.expected
    if column is None:
        return text.inferred(decimal)
    if column.is_categorical and not column.levels and is_training:
        return text.as_text()
    cells = text.conformed(column, decimal)
    if column.declared and is_training and len(extra := cells.cat.categories[len(column.levels) :]):
        raise InputError(f"column {quoted(text.name)} holds {listed(extra)}, not among its declared values")
    return cells


def _typed_or_text(
    name: str, cells: pa.ChunkedArray | pd.Series, column: Column | None, options: Options
) -> pd.Series | TextColumn:
    if column and column.empty:
        return pd.Series(np.full(len(cells), np.nan))  # no model tests it
    if isinstance(cells, pd.Series):
        cells = without_markers(cells, options.missing)
        if column is None or _already_is(cells, column):
            return cells
        return TextColumn(name, pa.chunked_array([pa.array(cells.astype("str"))]).cast(pa.string()), options, column)
    if not pa.types.is_string(cells.type):
        return without_markers(numbers.numbers_series(cells), options.missing)
    if (column is None or column.is_numeric) and (plain := _plain_numbers(cells, options)) is not None:
        return without_markers(plain, options.missing)
    return TextColumn(name, cells, options, column)


def _already_is(cells: pd.Series, column: Column) -> bool:
    if column.is_categorical:
        return not column.levels and cells.dtype == "category"
    return cells.dtype.kind in ("M" if column.kind is Kind.DATE else "iufb")


def _plain_numbers(cells: pa.ChunkedArray, options: Options) -> pd.Series | None:
    """A short cut for the usual case, which need not find the distinct cells."""
    gaps = pa.array(["", "?", "NA", *options.missing])
    first = cells.slice(0, 100)
    first = first.filter(pc.invert(pc.is_in(first, gaps)))
    if not pc.all(pc.match_substring_regex(first, f"^{numbers.PLAIN_NUMBER}$")).as_py():
        return None
    try:
        parsed = numbers.parse_plain(pc.if_else(pc.is_in(cells, gaps), None, cells))
    except pa.ArrowInvalid:
        return None
    is_doubtful = options.decimal == "," or all(map(numbers.reads_both_ways, first.to_pylist()))
    return None if pa.types.is_floating(parsed.type) and is_doubtful else numbers.numbers_series(parsed)


def _evident_decimal(columns: dict[str, pd.Series | TextColumn], contents: Contents) -> str | None:
    """The mark on which the clear columns agree."""
    texts = [column for column in columns.values() if isinstance(column, TextColumn)]
    if not texts and contents.decimal:
        return None
    marks = {text.evident_decimal() for text in texts} - {None}
    parsed = (cells for name, cells in columns.items() if not isinstance(contents.columns[name], pd.Series))
    floats = (cells for cells in parsed if isinstance(cells, pd.Series) and cells.dtype.kind == "f")
    if any((cells > np.floor(cells)).any() for cells in floats):
        marks.add(".")
    if "," in marks:
        contents.remarks.append("decimal commas")
    return marks.pop() if len(marks) == 1 else None


def _assumed_decimal(name: str, contents: Contents, options: Options) -> str | None:
    """The mark for cells that show none: that of a training file of the same form, or the one the format implies."""
    trained = options.trained
    if trained is None or (mark := trained.of(name).decimal) is None:
        return contents.decimal
    is_alike = contents.delimiter is not None and contents.delimiter == trained.delimiter
    return mark if is_alike or (mark == "," and contents.decimal is None) else contents.decimal
