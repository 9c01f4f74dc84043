"""Orange's tables: delimited text whose header gives each column's type and role."""

import re
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtbench.data.read.contents import Contents, Options, quoted, tidy
from dtbench.data.read.delimited import parse_rows
from dtbench.data.read.layout import Row, distinct_names, split_rows
from dtbench.data.schema import Column, Kind
from dtbench.runtime.errors import InputError

# Each of Orange's words, with the letter that is short for it.
_TYPES = {"continuous": "c", "numeric": "c", "n": "c", "discrete": "d", "categorical": "d"}
_TYPES |= {"string": "s", "text": "s", "time": "t"}
_ROLES = {"class": "c", "meta": "m", "ignore": "i", "weight": "w"}
_PREFIXED = re.compile(  # as in cD#species
    r"(?=[^#])(?P<role_before>[cimw]?)(?P<type>[CDST]?)(?P<role_after>[cimw]?)#(?P<name>\S.*)", re.DOTALL
)
_MOST_HEADER_ROWS = 10
_GAPS = ("?", "~", ".", "NA", "nan")


class _Variable(NamedTuple):
    name: str
    type: str  # a letter, or "" if it is to be told from the cells
    roles: str  # letters
    levels: tuple[str, ...] = ()


def read_orange(data: bytes, options: Options, *, is_tab_file: bool = False) -> Contents | None:
    """None unless the UTF-8 text starts with Orange's header of three lines, or with its prefixed names."""
    start = data[:4096].decode(errors="ignore")
    delimiter = "\t" if is_tab_file and "\t" in start else max("\t,;", key=start.count)
    if options.header == 0 or delimiter not in start:
        return None
    rows = (row for row in split_rows(data, delimiter) if row.line >= (options.header or 1))
    try:
        top = [row._replace(cells=list(map(tidy, row.cells))) for row in islice(rows, _MOST_HEADER_ROWS)]
    except InputError:
        return None
    header = _find_header(top, is_tab_file)
    if header is None:
        return None
    variables, lines_above = header
    names = distinct_names([variable.name for variable in variables])
    contents = _contents(parse_rows(data, names, {}, delimiter, lines_above), variables)
    contents.decimal = None if delimiter == ";" else "."
    return contents


def _find_header(top: list[Row], is_tab_file: bool) -> tuple[list[_Variable], int] | None:
    """The columns, and the header's last line. Titles and blank lines may come before the line of roles."""
    filled = [row for row in top if any(row.cells)]
    candidates = [filled[at : at + 3] for at in range(len(filled) - 2)]
    if len(top) > 2:
        candidates.append(top[:3])  # where no column has a role, that line is blank
    for names, types, flags in candidates:
        # Single letters and phrases may well be data, but for the top of a .tab file.
        has_types = any(types.cells) if is_tab_file else "continuous" in types.cells or "discrete" in types.cells
        is_header = (has_types and names is top[0]) or "class" in flags.cells
        if is_header and (variables := _three_lines(names.cells, types.cells, flags.cells)):
            return variables, flags.last_line
    if filled and (variables := _prefixed(filled[0].cells, is_tab_file)):
        return variables, filled[0].last_line
    return None


def _three_lines(names: list[str], types: list[str], flags: list[str]) -> list[_Variable] | None:
    variables = []
    for name, kind, flag in zip_longest(names, types, flags, fillvalue=""):
        kind_words = _words(kind)
        levels = tuple(dict.fromkeys(kind_words)) if len(kind_words) > 1 else ()
        letter = "d" if levels else _TYPES.get(kind.lower(), kind.lower())
        roles = [_ROLES.get(word, word) for word in _words(flag.lower()) if "=" not in word]  # key=value is a note
        if letter not in ("", *_TYPES.values()) or not set(roles) <= set(_ROLES.values()):
            return None
        variables.append(_Variable(name, letter, "".join(roles), levels))
    while variables and variables[-1] == _Variable("", "", ""):  # a separator ends the lines
        variables.pop()
    return variables


def _words(text: str) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) ", text) if word]


def _prefixed(names: list[str], is_tab_file: bool) -> list[_Variable] | None:
    matches = [_PREFIXED.fullmatch(name) for name in names]
    if sum(map(bool, matches)) < (1 if is_tab_file else 2):  # a lone C#jobs is just a name
        return None
    return [
        _Variable(match["name"], match["type"].lower(), match["role_before"] + match["role_after"])
        if match
        else _Variable(name, "", "")
        for name, match in zip(names, matches, strict=True)
    ]


def _contents(table: pa.Table, variables: list[_Variable]) -> Contents:
    contents = Contents({}, remarks=["Orange"])
    for name, cells, variable in zip(table.column_names, table.columns, variables, strict=True):
        gaps = pa.array([gap for gap in _GAPS if gap not in variable.levels], pa.string())
        contents.columns[name] = pc.if_else(pc.is_in(pc.utf8_trim_whitespace(cells), gaps), "", cells)
        if variable.type == "c":
            contents.declared[name] = Column(name)
        elif variable.type in ("d", "s"):
            contents.declared[name] = Column(name, Kind.CATEGORY, variable.levels, declared=bool(variable.levels))

        is_in_use = variable.type != "s" and "i" not in variable.roles and "m" not in variable.roles
        if is_in_use and "w" in variable.roles and contents.weights is None:
            contents.weights = _weights(contents.columns.pop(name), name)
            contents.declared.pop(name, None)
        elif is_in_use and "c" in variable.roles and contents.target is None:
            contents.target = name
        elif variable.roles or not is_in_use:
            contents.aside.append(name)
    return contents


def _weights(cells: pa.ChunkedArray, name: str) -> np.ndarray:
    try:
        return pc.utf8_trim_whitespace(cells).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid as error:
        raise InputError(f"column {quoted(name)} should hold a weight in every row: {quoted(error)}") from None
