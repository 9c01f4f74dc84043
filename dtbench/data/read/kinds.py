"""Giving each column of a file its kind."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.read import numbers
from dtbench.data.read.contents import Contents, Options, listed, quoted
from dtbench.data.read.text import TextColumn
from dtbench.data.schema import Column, Kind
from dtbench.errors import InputError


def typed_frame(contents: Contents, options: Options, wanted: Mapping[str, Column]) -> pd.DataFrame:
    """The file as a DataFrame. A column in `wanted` takes that kind; the others take the one that they appear to have.

    A wanted category without levels is kept as text.
    """

    if isinstance(contents.columns, pd.DataFrame) and not wanted and not options.missing:
        return contents.columns  # left in one block, which learners take without a copy

    def examine(name: str) -> pd.Series | TextColumn:
        return _typed_or_text(name, contents.columns[name], wanted.get(name), options)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow's kernels release the GIL
        columns = dict(zip(contents.columns, pool.map(examine, contents.columns), strict=True))
    decimal = _decimal_of_file(columns, contents)
    for name, text in columns.items():
        if not isinstance(text, TextColumn):
            continue
        if (column := wanted.get(name)) is None:
            columns[name] = text.inferred(decimal)
        elif column.is_categorical and not column.levels and not options.expected:
            columns[name] = text.as_text()
        else:
            columns[name] = series = text.conformed(column, decimal)
            if column.declared and not options.expected and len(extra := series.cat.categories[len(column.levels) :]):
                raise InputError(f"column {quoted(name)} holds {listed(extra)}, not among its declared values")
    return pd.DataFrame(columns, copy=False)


def _typed_or_text(
    name: str, cells: pa.ChunkedArray | pd.Series, column: Column | None, options: Options
) -> pd.Series | TextColumn:
    if isinstance(cells, pd.Series):
        if options.missing and cells.dtype.kind in "iufO":
            cells = cells.mask(cells.astype("str").str.removesuffix(".0").isin(options.missing))
        if column is None or _already_is(cells, column):
            return cells
        return TextColumn(name, pa.chunked_array([pa.array(cells.astype("str"))]).cast(pa.string()), options)
    if not pa.types.is_string(cells.type):
        return numbers.numbers_series(cells)
    may_be_numbers = column is None or column.kind in (Kind.NUMBER, Kind.BIG_INTEGER)
    if may_be_numbers and (plain := _plain_numbers(cells, options)) is not None:
        return plain
    return TextColumn(name, cells, options)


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


def _decimal_of_file(columns: dict[str, pd.Series | TextColumn], contents: Contents) -> str | None:
    """The mark on which the clear columns agree; failing that, the one that the format implies."""
    texts = [column for column in columns.values() if isinstance(column, TextColumn)]
    if not texts:
        return contents.decimal
    marks = {text.evident_decimal() for text in texts} - {None}
    parsed = (column for column in columns.values() if isinstance(column, pd.Series) and column.dtype.kind == "f")
    if any((column > np.floor(column)).any() for column in parsed):
        marks.add(".")
    if "," in marks:
        contents.remarks.append("decimal commas")
    return marks.pop() if len(marks) == 1 else contents.decimal
