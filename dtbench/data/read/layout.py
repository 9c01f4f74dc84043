"""Where the table lies in delimited text, judged from its first rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dtbench.data.limits import MAX_COLUMNS
from dtbench.data.read.contents import Options, fold, placeholder, quoted, tidy
from dtbench.data.read.numbers import NO_NUMBER
from dtbench.data.read.stream import text_lines
from dtbench.runtime.errors import InputError, notify

_SAMPLE_ROWS = 500
_SAMPLE_CELLS = 50_000
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"\W*\d[\W\d]*(?:[eE][-+]?\d+)?|[-+]?(?i:inf)")  # digits and no letters: amounts and dates too


class Row(NamedTuple):
    """One row of cells, which may take up several lines."""

    cells: list[str]
    line: int  # where it starts, from 1
    last_line: int


class Layout(NamedTuple):
    """The columns of a table in text, and where its data begins."""

    names: list[str]  # "" where a column has none
    lines_above: int  # the number of lines before the first row of data
    sample: list[list[str]]  # the first rows of data


def find_delimiter(data: bytes, given: str | None) -> str:
    """The character between cells; a space stands for any run of blanks."""
    if given is not None:
        delimiter = {"tab": "\t", "\\t": "\t", "space": " "}.get(given.lower(), given)
        if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
            raise InputError(f"--delimiter takes one ASCII character, tab or space, not {quoted(given)}")
        return delimiter
    lines = [line.rstrip("\r\n") for line in islice(text_lines(data), 2 * _MOST_TITLE_ROWS) if line.strip()]
    if lines and (told := re.fullmatch(r'"?sep=(?P<delimiter>[,;|\t])"?\s*', lines[0])):  # Excel's hint
        return told["delimiter"]
    sample = "\n".join(line[:2000] for line in lines).replace("\0", "")
    candidates = [char for char in ",;\t|" if char in sample]
    widths = {len(re.findall(r'"[^"]*"|\S+', line)) for line in lines}
    if len(widths) == 1 and min(widths) > 1 and (not candidates or (candidates == ["\t"] and "  " in sample)):
        return " "
    if len(candidates) < 2:
        return next(iter(candidates), ",")
    import clevercsv

    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    if dialect is None:
        raise InputError(f"cells could be separated by {' or '.join(map(repr, candidates))}: name the --delimiter")
    return dialect.delimiter or candidates[0]


def split_rows(data: bytes, delimiter: str) -> Iterator[Row]:
    """Every row, slowly."""
    lines: Iterator[str] = text_lines(data)
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(cells, line, reader.line_num)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line} cannot be split into cells ({error}): is a quote left open?") from None


def find_layout(data: bytes, delimiter: str, options: Options, *, usually_named: bool) -> Layout:
    """Find the header, if any, and the data. `usually_named` says that files of this kind tend to have a header."""
    rows = _first_rows(data, delimiter, options.header or 1)
    if not rows:
        raise InputError("it holds no rows" + (f" from line {options.header} on" if options.header else ""))
    # On a tie the later rows decide, since titles come first.
    widths = Counter(len(row.cells) for row in reversed(rows[bool(options.header) :] or rows))
    [(width, _)] = widths.most_common(1)
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}: is it transposed?")
    if options.header is None:
        start, named = _find_top(rows, width, options, usually_named)
        if start:
            notify(
                f"the table starts at line {rows[start].line}; left out what is above, from "
                f"{quoted(next(filter(None, rows[0].cells)))} (--header names another line)"
            )
        if usually_named and not named:
            notify("the first row looks like data, so the columns are numbered (--header 1 takes it as their names)")
    else:
        start = 0
        named = options.header > 0
    top = rows[start]
    body = [row.cells for row in rows[start + named :]]
    if not named:
        return Layout([""] * width, top.line - 1, body)
    return Layout(_names(top.cells, width, body), top.last_line, body)


def _first_rows(data: bytes, delimiter: str, first_line: int) -> list[Row]:
    rows: list[Row] = []
    cells = 0
    for row in split_rows(data, delimiter):
        if row.line >= first_line and any(cell.strip() for cell in row.cells):
            rows.append(row._replace(cells=[tidy(cell) for cell in row.cells]))
            cells += len(row.cells)
            if len(rows) == _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and len(rows) > _MOST_TITLE_ROWS):
                break
    return rows


def _find_top(rows: list[Row], width: int, options: Options, usually_named: bool) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row holds names."""
    tops = range(min(len(rows), _MOST_TITLE_ROWS))
    expected = {fold(name) for name in options.expected}
    for at in tops:
        if expected and expected <= {fold(cell) for cell in rows[at].cells}:
            return at, True

    def filled(at: int) -> int:  # the corner above row labels counts, though it is often empty
        cells = rows[at].cells
        return 1 + sum(map(bool, cells[1:width])) if len(cells) >= width - 1 else 0

    def words(at: int) -> list[tuple[str, list[str]]]:
        return _words_over_columns(rows[at].cells, [row.cells for row in rows[at + 1 :]], width, options.missing)

    fullest = max(tops, key=filled)
    # Names stand over numbers. They may have gaps, or follow a blank line under notes that are as wide as they are.
    after_blank = [at for at in tops[1:] if rows[at].line > rows[at - 1].last_line + 1 and filled(at) == width]
    candidates = list(range(fullest, -1, -1))
    if after_blank and len(words(after_blank[0])) == width:
        candidates.insert(0, after_blank[0])
    for at in candidates:
        if (at == fullest or 2 * filled(at) > width) and _heads_numbers(rows[at].cells, words(at)):
            return at, True
    # Otherwise they are words that do not come again below. The fullest row may be data under rows with gaps.
    at = fullest
    while True:
        recurs = [word in column for word, column in words(at)]
        if recurs:
            named = usually_named and not (recurs[-1] and 2 * sum(recurs) >= len(recurs))
        else:
            named = usually_named and rows[at].cells == [str(number) for number in range(width)]  # pandas's default
        if named or not at or not _may_be_in_table(rows[at - 1].cells, width):
            return at, named
        at -= 1


def _is_word(cell: str, missing: tuple[str, ...]) -> bool:
    return not (cell.lower() in NO_NUMBER or cell in missing or _NUMBER.fullmatch(cell))


def _words_over_columns(
    cells: list[str], below: list[list[str]], width: int, missing: tuple[str, ...]
) -> list[tuple[str, list[str]]]:
    """Each word of a row, with the cells under it."""
    below = [row for row in below if len(row) == width and row != cells]  # joined files repeat their header
    shift = int(len(cells) == width - 1 and any(row[-1] for row in below))
    words = [(at + shift, cell) for at, cell in enumerate(cells[:width]) if _is_word(cell, missing)]
    return [(word, [row[at] for row in below if row[at].lower() not in NO_NUMBER]) for at, word in words]


def _heads_numbers(cells: list[str], words: list[tuple[str, list[str]]]) -> bool:
    """Whether a word stands over numbers, in a row that is not plainly data with one bad cell."""
    new = [column for word, column in words if word not in column]
    if len(new) < len(words) and any(map(_NUMBER.fullmatch, cells)):
        return False
    return any(2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in column) > len(column) for column in new)


def _may_be_in_table(cells: list[str], width: int) -> bool:
    """False for a title: a short row, or a lone word in the first cell."""
    return len(cells) >= width - 1 and (any(cells[1:]) or not _is_word(cells[0], ()))


def _names(cells: list[str], width: int, body: list[list[str]]) -> list[str]:
    """The header, made as wide as the rows where the difference has a harmless cause."""
    rows = [row for row in body if len(row) == width]
    if len(cells) == width - 1 and not any(row[-1] for row in rows):  # a separator ends every row
        return [*cells, ""]
    if len(cells) == width - 1 > 1 and len({row[0] for row in rows}) == len(rows):
        notify("the header is one name short, so the first column is taken as R's row names")
        return ["", *cells]
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    return cells


def distinct_names(names: list[str]) -> list[str]:
    """Unnamed columns get their number, and so do repeats of a name."""
    taken = set(names)
    result = {}
    for position, name in enumerate(names):
        new = name
        if not name or name in result:
            new = f"{name}_{position + 1}" if name else placeholder(position)
            while new in taken:
                new += "_"
            taken.add(new)
        result[new] = name
    if renamed := [new for new, name in result.items() if name and new != name]:
        notify(f"columns that repeat a name are given their number, as in {quoted(renamed[0])}")
    return list(result)
