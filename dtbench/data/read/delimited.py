"""CSV and its relatives. Every text format ends up here, to be parsed by Arrow."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from dtbench.data.read.contents import Contents, Options, fold, quoted
from dtbench.data.read.layout import Layout, distinct_names, find_delimiter, find_layout, split_rows
from dtbench.data.read.numbers import NO_NUMBER, PLAIN_NUMBER, reads_both_ways
from dtbench.data.read.quoting import has_bare_na, without_bare_na
from dtbench.data.read.stream import text_lines
from dtbench.data.read.units import names_a_unit
from dtbench.runtime.errors import InputError, notify

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum(?:me)?|gesamt|合计|总计", re.IGNORECASE)
_DELIMITER_NAMES = {";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_EMPTY_CELLS = ["", "?", "NA", "NaN", "nan", " ", " ?"]  # the commonest; the others take the slower way, as text
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)
_PADDED = re.compile(r"0\d+")
_RESPELLED_WHOLE = re.compile(r"\+\d+|[-+]?\d+\.0*")


def read_delimited(data: bytes, options: Options, *, usually_named: bool = True) -> Contents:
    """Read UTF-8 text in rows and cells."""
    written_with = delimiter = find_delimiter(data, options.delimiter or _trained_delimiter(data, options))
    missing: tuple[str, ...] = ()
    if has_bare_na(data, delimiter):
        missing = () if b'"NA"' in data else ("NA",)
        data = without_bare_na(data, delimiter)
    # Arrow knows neither runs of blanks nor blanks before a quote.
    if delimiter == " " or data.find(f'{delimiter} "'.encode(), 0, data.rfind(b'"') + 1) >= 0:
        data = as_csv(row.cells for row in split_rows(data, delimiter))
        delimiter = ","
    layout = find_layout(data, delimiter, options, usually_named=usually_named and not _trained_bare(options))
    names = distinct_names(layout.names)
    decimal = None if written_with == ";" else "."
    types = _plain_number_types(layout, names, options, decimal)
    if options.expected and len(names) == 1:
        data = _with_blank_lines_as_cells(data, layout.lines_above)
    table = parse_rows(data, names, types, delimiter, layout.lines_above)
    rows = _rows_of_data(table, layout, options)
    if rows is not None:
        table = table.take(rows)
    columns = dict(zip(names, table.columns, strict=True))
    for name, written in zip(names, layout.names, strict=True):
        if not written and (any(layout.names) or name == names[-1]) and _holds(columns[name], "").all():
            del columns[name]  # a margin, or a separator that ends every line
    remarks = [_DELIMITER_NAMES.get(written_with, repr(written_with))] if written_with != "," else []
    contents = Contents(columns, decimal=decimal, remarks=remarks, delimiter=written_with, rows=rows, missing=missing)
    if not any(layout.names):
        contents.remarks.append("no header")
        contents.order = tuple(columns)
        if not usually_named:
            columns[contents.order[-1]] = _without_full_stops(columns[contents.order[-1]])
    return contents


def _trained_delimiter(data: bytes, options: Options) -> str | None:
    """The delimiter of a model's training file, if the first line shows that this file has it too."""
    if options.trained is None or (delimiter := options.trained.delimiter) in (None, " "):
        return None
    cells = next(text_lines(data), "").split(delimiter)
    names = {fold(cell.strip().strip('"')) for cell in cells}
    is_alike = names >= set(map(fold, options.expected)) or 1 < len(cells) == len(options.trained.order)
    return delimiter if is_alike else None


def _trained_bare(options: Options) -> bool:
    """Whether a model's training file had no header."""
    return bool(options.trained and options.trained.order)


def _with_blank_lines_as_cells(data: bytes, lines_above: int) -> bytes:
    """In a file of one column, a blank line between others is a missing cell, whose row needs its prediction."""
    lines = data.rstrip().splitlines()
    return b"\n".join(line or b'""' * (number >= lines_above) for number, line in enumerate(lines)) + b"\n"


def _without_full_stops(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """C4.5 lets a full stop end each row, and some of UCI's files have it without the .names file that would say so."""
    if not pa.types.is_string(labels.type) or not pc.all(pc.match_substring_regex(labels, r"[^.]\.\s*$")).as_py():
        return labels
    return pc.replace_substring_regex(labels, r"\.\s*$", "")


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """The rows as comma-separated UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def parse_rows(
    data: bytes, names: list[str], types: dict[str, pa.DataType], delimiter: str = ",", lines_above: int = 0
) -> pa.Table:
    """Parse the columns in `types` as numbers if all their cells allow it; everything else stays text."""
    start = sum(len(line.encode()) for line in islice(text_lines(data), lines_above))
    if start == len(data):
        raise InputError("it holds no rows of data")
    if types:
        with suppress(pa.ArrowInvalid):
            return _parse(data, start, names, types, delimiter)
    with suppress(pa.ArrowInvalid):
        return _parse(data, start, names, {}, delimiter)
    even = as_csv(_even_rows(data, len(names), delimiter, lines_above))
    try:
        return _parse(even, 0, names, {}, ",")
    except pa.ArrowInvalid as error:
        raise InputError(f"it cannot be split into rows: {quoted(error)}" if even else "it holds no rows") from None


def _parse(data: bytes, start: int, names: list[str], types: dict[str, pa.DataType], delimiter: str) -> pa.Table:
    has_quotes = data.find(b'"', start) >= 0
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data)[start:],
        pyarrow.csv.ReadOptions(column_names=names, block_size=max(1 << 22, 5000 * len(names))),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=has_quotes),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()) | types, null_values=_EMPTY_CELLS, check_utf8=False
        ),
    )
    texts = (column for column in table.itercolumns() if has_quotes and pa.types.is_string(column.type))
    if any(pc.any(pc.match_substring_regex(column, "[\r\n]")).as_py() for column in texts):
        _refuse_open_quote(data, delimiter)
    return table


def _even_rows(data: bytes, width: int, delimiter: str, lines_above: int) -> Iterator[list[str]]:
    """The rows without lines of blanks and separators to spare, which Arrow refuses."""
    for cells, line, last_line in split_rows(data, delimiter):
        if line <= lines_above or (len(cells) != width and not "".join(cells).strip(" \t\x1a")):
            continue
        if len(cells) != width and last_line > line:
            _refuse_open_quote(data, delimiter)
        if len(cells) < width or "".join(cells[width:]).strip():
            raise InputError(
                f"line {line} has {len(cells)} cell{'s' * (len(cells) > 1)} for {width} column{'s' * (width > 1)}: "
                f"{quoted(delimiter.join(cells))}; mend the line, or name the --delimiter or --header"
            )
        yield cells[:width]


def _refuse_open_quote(data: bytes, delimiter: str) -> None:
    """Arrow takes all up to the next quote as one cell, and would lose those rows without a word."""
    line = 1
    reader = csv.reader(text_lines(data), delimiter=delimiter, strict=True)
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"a quote in line {line} is not closed") from None


def _plain_number_types(
    layout: Layout, names: list[str], options: Options, decimal: str | None
) -> dict[str, pa.DataType]:
    """The columns that start as plain numbers. Parsing these at once, not by way of text, makes reading fast."""
    if options.missing or options.as_text:
        return {}
    types = {}
    sample = [row for row in layout.sample if len(row) == len(names)]
    points_are_safe = decimal == "." and not re.search(r"\d,\d", " ".join(map(" ".join, sample)))
    for name, cells in zip(names, zip(*sample, strict=True), strict=False):
        values = {cell for cell in cells if cell.lower() not in NO_NUMBER}
        if not values or not all(map(_PLAIN_NUMBER.fullmatch, values)):
            continue
        may_be_target = name == names[-1] or fold(name) in options.as_written
        if any(map(_PADDED.fullmatch, values)) or (may_be_target and any(map(_RESPELLED_WHOLE.fullmatch, values))):
            continue  # labels and keys such as 007 and +1 are needed as they are written
        if all(value.lstrip("+-").isdigit() for value in values):
            types[name] = pa.int64()
        elif options.decimal != "," and (points_are_safe or not all(map(reads_both_ways, values))):
            types[name] = pa.float64()
    return types


def _holds(column: pa.ChunkedArray, text: str) -> np.ndarray:
    if pa.types.is_string(column.type):
        return pc.equal(pc.utf8_trim_whitespace(column), text).to_numpy()
    return np.zeros(len(column), bool) if text else column.is_null().to_numpy()


def _rows_that_are(table: pa.Table, cells: list[str]) -> np.ndarray:
    alike = np.ones(len(table), bool)
    for column, text in zip(table.itercolumns(), cells, strict=True):
        alike &= _holds(column, text)
        if not alike.any():
            break
    return alike


def _rows_of_data(table: pa.Table, layout: Layout, options: Options) -> np.ndarray | None:
    """The positions of all rows but headers, bare separators and closing totals; None if that is all."""
    is_header = _repeats_of_header(table, layout.names)
    if _starts_with_units(layout):
        notify("left out the row under the header, as a row of units")
        is_header[_rows_that_are(table, [""] * table.num_columns).argmin()] = True
    used = np.flatnonzero(~is_header & ~_rows_that_are(table, [""] * table.num_columns))
    if not len(used) and not options.expected:
        raise InputError("it holds no rows of data")
    has_totals = len(used) > 1 and _is_row_of_totals(table, used[-1])
    if has_totals:
        used = used[:-1]
    if options.expected:  # predictions must line up with the rows that the user sees
        is_trimmed = has_totals or (len(used) and table.num_columns > 1)
        end = used[-1] + 1 if is_trimmed else len(table)
        if end < len(table) and not has_totals:
            notify(f"left out the empty rows at the end, from data row {end + 1:,}")
        used = np.flatnonzero(~is_header[:end])
    return None if len(used) == len(table) else used


def _repeats_of_header(table: pa.Table, names: list[str]) -> np.ndarray:
    if sum(map(bool, names)) < 2:
        return np.zeros(len(table), bool)
    repeats = _rows_that_are(table, names)
    if repeats.any():
        notify(f"left out rows that repeat the header, from data row {repeats.argmax() + 1:,}")
    return repeats


def _starts_with_units(layout: Layout) -> bool:
    """Whether the first row holds nothing but units, each over a column of numbers."""
    if not any(layout.names) or len(layout.names) < 2 or len(layout.sample) < 2:
        return False
    first, *below = layout.sample
    filled = {at: cell for at, cell in enumerate(first) if cell}
    if not all(map(names_a_unit, filled.values())):
        return False
    columns = ([row[at] for row in below if at < len(row) and row[at]] for at in filled)
    return all(2 * sum(any(map(str.isdigit, cell)) for cell in column) > len(column) for column in columns)


def _is_row_of_totals(table: pa.Table, row: int) -> bool:
    label = _totals_label(table, row)
    if label:
        notify(f"left out the last row, {quoted(label)}, as a row of totals")
    return bool(label)


def _totals_label(table: pa.Table, row: int) -> str | None:
    """The label of a row that starts with a word for totals, found nowhere above, and holds no other word."""
    cells = [(str(column[row].as_py() or "").strip(), column) for column in table.itercolumns()]
    words = [(cell, column) for cell, column in cells if any(map(str.isalpha, cell)) and not cell[-1].isdigit()]
    if len(words) != 1 or not _TOTAL.fullmatch(fold(words[0][0])) or words[0][0] != next(c for c, _ in cells if c):
        return None
    label, column = words[0]
    return label if _holds(column, label).sum() == 1 else None
