"""The rows of C4.5's and C5.0's .data, .test and .cases files, read as their .names file declares them."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.read.contents import Contents, Options, fold, listed, quoted
from dtbench.data.read.delimited import as_csv, parse_rows
from dtbench.data.read.layout import distinct_names, find_delimiter
from dtbench.data.read.names import Declarations, split_items, uncommented, without_period
from dtbench.data.read.numbers import NO_NUMBER, PLAIN_NUMBER
from dtbench.data.read.stream import text_lines
from dtbench.data.schema import Column, Kind
from dtbench.runtime.errors import InputError, notify

_NOT_APPLICABLE = "N/A"
_WEIGHT = "case weight"
_KINDS = {"continuous": Kind.NUMBER, "time": Kind.NUMBER, "date": Kind.DATE, "timestamp": Kind.DATE}
_KINDS |= dict.fromkeys(["discrete", "ignore", "label"], Kind.CATEGORY)

_Rows = Iterator[tuple[int, list[str]]]


def read_cases(data: bytes, declarations: Declarations, options: Options) -> Contents:
    """Read UTF-8 rows, with or without a line of names above them."""
    names = distinct_names([name for name, _ in declarations.attributes])
    definitions = dict(zip(names, (values for _, values in declarations.attributes), strict=True))
    target = declarations.target
    delimiter = _delimiter(data, len(names), options)
    decimal = None if delimiter == ";" else "."
    contents = Contents({}, target=target, decimal=decimal, remarks=["C4.5 format"], order=tuple(names))
    contents.declared = {name: _column(name, values) for name, values in definitions.items()}
    # C4.5 takes quotes as part of a value, so they set off cells only where no declared value has any.
    may_quote = not any('"' in value for values in definitions.values() for value in values)
    table = _table(_rows(data, delimiter, options.header or 1, may_quote), contents.declared, target, options)
    if table.num_columns < len(names):
        names.remove(target)
    for name in names:
        keyword = _keyword(definitions[name])
        cells = _with_not_applicable(table[name], name, contents)
        contents.columns[name] = _seconds(cells, name) if keyword == "time" else cells
        if name != target and (keyword in ("ignore", "label") or name in declarations.excluded):
            contents.aside.append(name)
        if keyword in ("ignore", "label"):  # which say nothing of its kind, should the user keep it
            del contents.declared[name]

    if _WEIGHT in contents.columns and _WEIGHT not in (target, *contents.aside):
        contents.weights = _weights(table[_WEIGHT])
        del contents.columns[_WEIGHT]
        contents.declared.pop(_WEIGHT, None)
    if declarations.thresholds and target in contents.columns:
        contents.columns[target] = _classes(table[target], target, declarations.thresholds)
        contents.declared.pop(target, None)
    return contents


def _keyword(values: list[str]) -> str | None:
    word = re.sub(r"^discrete \d+$", "discrete", values[0].lower())
    return word if len(values) == 1 and word in _KINDS else None


def _column(name: str, values: list[str]) -> Column:
    if keyword := _keyword(values):
        return Column(name, _KINDS[keyword])
    first, *others = values
    levels = tuple(dict.fromkeys(filter(None, [first.removeprefix("[ordered]").strip(), *others])))
    return Column(name, Kind.CATEGORY, levels, declared=bool(levels), ordered=first.startswith("[ordered]"))


def _delimiter(data: bytes, width: int, options: Options) -> str:
    """A comma, unless another program has saved the file."""
    lines = list(islice(filter(None, map(uncommented, text_lines(data))), 20))
    if options.delimiter is None and all(len(split_items(line)) == width for line in lines[:2]):
        return ","
    return find_delimiter("\n".join(lines).encode(), options.delimiter)


def _table(rows: _Rows, columns: dict[str, Column], target: str, options: Options) -> pa.Table:
    first = next(rows, None)
    if first is None:
        raise InputError("it holds no rows of data")
    _, first_cells = first
    if options.expected and len(first_cells) == len(columns) - 1:  # new cases need no class
        columns = {name: column for name, column in columns.items() if name != target}
    names = list(columns)
    if options.header or (options.header is None and _is_header(first_cells, columns, target, options)):
        names = _in_order_of(first_cells, names)
    else:
        rows = chain([first], rows)
    return parse_rows(as_csv(_fitted(cells, len(names), number) for number, cells in rows), names, {})


def _rows(data: bytes, delimiter: str, first_line: int, may_quote: bool) -> _Rows:
    """Each line's number and cells."""
    for number, line in enumerate(map(uncommented, text_lines(data)), 1):
        line = without_period(" ".join(line.split()) if delimiter == " " else line)
        is_quoted = may_quote and '"' in line and "\\" not in line
        cells = _unquoted(line, delimiter, number) if is_quoted else split_items(line, delimiter)
        if number >= first_line and any(cells):
            yield number, cells


def _unquoted(line: str, delimiter: str, number: int) -> list[str]:
    try:
        [cells] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise InputError(f"line {number} cannot be split into cells: {error}") from None
    return [" ".join(cell.split()) for cell in cells]


def _fitted(cells: list[str], width: int, number: int) -> list[str]:
    if len(cells) < width or any(cells[width:]):
        raise InputError(f"line {number} has {len(cells)} values, and the .names file declares {width}")
    return cells[:width]


def _is_header(cells: list[str], columns: dict[str, Column], target: str, options: Options) -> bool:
    """Whether a row cannot be data, and either holds the columns' names or has no cell that suits its column."""
    suits = {
        name: cell in column.levels if column.levels else bool(re.match(r"\W*\d", cell))
        for cell, (name, column) in zip(cells, columns.items(), strict=False)
        if column.declared or not column.is_categorical
        if cell not in ("", "?", _NOT_APPLICABLE, *options.missing)
        if column.levels or cell.lower() not in NO_NUMBER
    }
    if all(suits.values()):
        return False
    if 2 * len(set(map(fold, cells)) & set(map(fold, columns))) >= len(columns):
        return True
    # Undeclared categories alone could be a new case.
    is_header = len(suits) > 1 and not any(suits.values())
    is_header &= any(name == target or not columns[name].declared for name in suits)
    if is_header:
        notify(f"the first row, from {quoted(cells[0])}, is taken as a header; the .names file names the columns")
    return is_header


def _in_order_of(header: list[str], names: list[str]) -> list[str]:
    """The declared names, each where the header has it. Those that it lacks take the other places, in order."""
    unplaced = {fold(name): name for name in names}
    found = [unplaced.pop(fold(cell), None) for cell in header[: len(names)]]
    found += [None] * (len(names) - len(found))
    others = iter(name for name in names if name not in found)
    return [name or next(others) for name in found]


def _with_not_applicable(cells: pa.ChunkedArray, name: str, contents: Contents) -> pa.ChunkedArray:
    """N/A is one more category. Among numbers and dates, and as a class that is not declared, it is missing."""
    column = contents.declared[name]
    is_marked = pc.equal(cells, _NOT_APPLICABLE)
    if _NOT_APPLICABLE in column.levels or not pc.any(is_marked).as_py():
        return cells
    if name in (contents.target, _WEIGHT):
        return pc.if_else(is_marked, "", cells)
    if not column.is_categorical:
        notify(f"column {quoted(name)} holds no categories, so its N/A cells are read as missing")
        return pc.if_else(is_marked, "", cells)
    if column.declared:  # first, where C5.0 has it
        contents.declared[name] = replace(column, levels=(_NOT_APPLICABLE, *column.levels))
    return cells


def _parsed(cells: pa.ChunkedArray, name: str, what: str, parse: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """The cells as floats. `parse` gives NaN for those that it cannot read."""
    text = cells.to_pandas()
    values = parse(text).astype(float)
    strays = text[values.isna() & ~text.isin(["", "?", _NOT_APPLICABLE])]
    if len(strays):
        raise InputError(f"column {quoted(name)} should hold {what}, but has {listed(strays.unique())}")
    return values


def _numbers(cells: pa.ChunkedArray, name: str) -> pd.Series:
    return _parsed(cells, name, "numbers", lambda text: text.where(text.str.fullmatch(PLAIN_NUMBER)))


def _seconds(cells: pa.ChunkedArray, name: str) -> pd.Series:
    """Times of day, as the seconds since midnight."""

    def parse(text: pd.Series) -> pd.Series:
        parts = text.str.extract(r"^([0-9]{1,2}):([0-5]?[0-9]):([0-5]?[0-9])$").astype(float)
        return parts @ [3600, 60, 1]

    return _parsed(cells, name, "times such as 09:30:00", parse)


def _weights(cells: pa.ChunkedArray) -> np.ndarray:
    """As in C5.0, a case whose weight is unknown or not positive gets the mean of the others."""
    weights = _numbers(cells, _WEIGHT)
    is_given = weights > 0
    if not is_given.all():
        notify(f"cases with no positive {_WEIGHT} ({(~is_given).sum():,} here) get the mean weight, as in C5.0")
    return weights.where(is_given, weights[is_given].mean() if is_given.any() else 1.0).to_numpy()


def _classes(cells: pa.ChunkedArray, name: str, thresholds: list[float]) -> pd.Series:
    """A continuous target, cut into classes."""
    cuts = [repr(threshold).removesuffix(".0") for threshold in thresholds]
    between = [f"{low} < {name} <= {high}" for low, high in pairwise(cuts)]
    labels = [f"{name} <= {cuts[0]}", *between, f"{name} > {cuts[-1]}"]
    return pd.cut(_numbers(cells, name), [-np.inf, *thresholds, np.inf], labels=labels, ordered=False)
