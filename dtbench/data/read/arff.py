"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from dtbench.data.read.contents import Contents, Options, find_name, quoted, tidy
from dtbench.data.read.delimited import as_csv, parse_rows
from dtbench.data.read.layout import distinct_names
from dtbench.data.read.stream import check_table_size, text_lines
from dtbench.data.schema import Column, Kind
from dtbench.data.spelling import Spelling
from dtbench.runtime.errors import InputError

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|%.*|[{},]|[^\s{},%'"][^\s{},%]*|\S""")
_NEEDS_TOKENS = re.compile(r"""['"{%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_GAPS = ("?", "<null>")  # Weka's and KEEL's. In quotes they are values.
_KINDS = {"numeric": Kind.NUMBER, "real": Kind.NUMBER, "integer": Kind.NUMBER, "string": Kind.CATEGORY}
_WEIGHT = " weight"  # no attribute's name starts with a blank

_ISO_DATE = "%Y-%m-%d"
_JAVA_FIELD = re.compile(r"'[^']*'|([A-Za-z])\1*|%")
# The fields of Java's date patterns, as strptime writes them. A lone letter stands for any other number of it.
_STRPTIME = {"yy": "%y", "y": "%Y", "MM": "%m", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j"}
_STRPTIME |= {"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f"}
_STRPTIME |= {"Z": "%z", "X": "%z", "z": "%z", "%": "%%"}

_Lines = Iterator[tuple[int, str]]


class _Attribute(NamedTuple):
    name: str
    kind: Kind
    levels: tuple[str, ...] | None = None
    date_format: str = _ISO_DATE

    @property
    def zero(self) -> str:
        """The cell that a sparse row leaves out."""
        if self.kind is Kind.DATE:
            return datetime.fromtimestamp(0, UTC).strftime(self.date_format)
        return self.levels[0] if self.levels else "0"


class _Header(NamedTuple):
    attributes: list[_Attribute]
    inputs: list[str]  # only KEEL names these two
    outputs: list[str]


def is_arff(data: bytes) -> bool:
    """Whether the text starts with ARFF's declarations."""
    return bool(re.match(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", data, re.IGNORECASE))


def read_arff(data: bytes, options: Options) -> Contents:
    """Read UTF-8 text in ARFF."""
    lines = enumerate(map(str.strip, text_lines(data)), 1)
    header = _header(lines)
    names = distinct_names([attribute.name for attribute in header.attributes])
    zeros = [attribute.zero for attribute in header.attributes]
    table = parse_rows(as_csv(_rows(lines, zeros)), [*names, _WEIGHT], {_WEIGHT: pa.float64()})

    contents = Contents({}, decimal=".", remarks=["KEEL" if header.inputs or header.outputs else "ARFF"])
    for name, attribute in zip(names, header.attributes, strict=True):
        is_date = attribute.kind is Kind.DATE
        contents.columns[name] = _dates(table[name], attribute, options) if is_date else table[name]
        contents.declared[name] = Column(name, attribute.kind, attribute.levels or (), bool(attribute.levels))
        if attribute.date_format != _ISO_DATE:
            contents.spellings[name] = Spelling(date_format=attribute.date_format)
    if table[_WEIGHT].null_count < len(table):
        contents.weights = table[_WEIGHT].fill_null(1.0).to_numpy()
    _give_roles(contents, names, header)
    return contents


def _give_roles(contents: Contents, names: list[str], header: _Header) -> None:
    """KEEL's first output is the target, and only its inputs are learned from."""
    inputs = {find_name(name, names, "attribute") for name in header.inputs}
    outputs = [find_name(name, names, "attribute") for name in header.outputs]
    others = [name for name in names if name not in inputs] if inputs else outputs
    if others or outputs:
        contents.target = outputs[0] if outputs else others[-1]
        contents.aside = [name for name in others if name != contents.target]


def _header(lines: _Lines) -> _Header:
    header = _Header([], [], [])
    for number, line in lines:
        if line.lower().startswith("@relation"):
            continue
        tokens = _tokens(line, number)
        match tokens[0].lower() if tokens else None:
            case "@data":
                break
            case "@attribute":
                header.attributes.append(_attribute(tokens[1:], number))
            case "@inputs" | "@input":
                header.inputs.extend(_listed(tokens[1:]))
            case "@outputs" | "@output":
                header.outputs.extend(_listed(tokens[1:]))
            case str():
                raise InputError(f"line {number} should start with @attribute or @data: {quoted(line)}")
    if not header.attributes:
        raise InputError("it declares no @attribute")
    return header


def _attribute(tokens: list[str], number: int) -> _Attribute:
    if len(tokens) >= 2:
        written_name, written_kind = tokens[:2]
        name = tidy(_unquoted(written_name))
        kind, _, _ = written_kind.lower().partition("[")  # KEEL adds a range, as in real[0, 1]
        if kind == "{" and "}" in tokens:
            return _Attribute(name, Kind.CATEGORY, _listed(tokens[2 : tokens.index("}")]))
        if kind == "date":
            pattern = " ".join(map(_unquoted, tokens[2:]))
            return _Attribute(name, Kind.DATE, date_format=_date_format(pattern, number) or _ISO_DATE)
        if kind in _KINDS:
            return _Attribute(name, _KINDS[kind])
    raise InputError(f"the attribute in line {number} is not numeric, string, date or {{a, list}}")


def _date_format(pattern: str, number: int) -> str:
    """A Java date pattern in strptime's terms."""

    def translated(field: re.Match[str]) -> str:
        text = field[0]
        if text.startswith("'"):
            return text[1:-1].replace("%", "%%") or "'"
        if text[0] not in _STRPTIME:
            raise InputError(f"the date pattern in line {number} has the field {quoted(text)}, which is not supported")
        return _STRPTIME.get(text, _STRPTIME[text[0]])

    return _JAVA_FIELD.sub(translated, pattern.replace("\0", ""))


def _dates(cells: pa.ChunkedArray, attribute: _Attribute, options: Options) -> pa.ChunkedArray | pd.Series:
    """The cells read by their pattern. They stay text where they are ISO 8601, or where none follows the pattern."""
    if attribute.date_format == _ISO_DATE:
        return cells
    text = cells.to_pandas().str.strip()
    text = text.mask(text.isin(["", "?", *options.missing]))
    try:
        read = partial(pd.to_datetime, text, errors="coerce", utc=True)
        dates = read(format=attribute.date_format)
        if "%z" in attribute.date_format:  # Java takes a zone's name in place of its offset
            dates = dates.fillna(read(format=attribute.date_format.replace("%z", "%Z")))
    except (ValueError, re.error) as error:
        raise InputError(f"the date pattern of {quoted(attribute.name)} cannot be used: {quoted(error)}") from None
    if not dates.count():
        return cells
    strays = text[dates.isna()].dropna()
    if len(strays):
        raise InputError(
            f"column {quoted(attribute.name)} has {quoted(strays.iloc[0])} (data row {strays.index[0] + 1:,}), "
            "which does not follow its date pattern"
        )
    return dates.dt.tz_localize(None).dt.as_unit("us")


def _tokens(line: str, number: int) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "'" in tokens or '"' in tokens:
        raise InputError(f"a quote in line {number} is not closed")
    return tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _cell(token: str) -> str:
    return "" if token in _GAPS else _unquoted(token)


def _grouped(tokens: list[str]) -> list[list[str]]:
    """The tokens of each value. Commas separate values; where there are none, blanks do."""
    if "," not in tokens:
        return [[token] for token in tokens]
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def _listed(tokens: list[str]) -> tuple[str, ...]:
    """The distinct items of a list in the header."""
    items = (tidy(" ".join(map(_unquoted, group))) for group in _grouped(tokens))
    return tuple(dict.fromkeys(filter(None, items)))


def _rows(lines: _Lines, zeros: list[str]) -> Iterator[list[str]]:
    """Each row's cells, and then its weight if it has one."""
    width = len(zeros)
    for count, (number, line) in enumerate(lines):
        if count % 1000 == 0:
            check_table_size(count, width)
        weight = ""
        plain = line.replace(", ", ",")
        if plain and not _NEEDS_TOKENS.search(plain):
            cells = ["" if cell in _GAPS else cell for cell in plain.split(",")]
        elif tokens := _tokens(line, number):
            tokens, weight = _split_off_weight(tokens, number)
            if tokens[0] == "{":
                cells = _sparse_row(tokens, zeros, number)
            else:
                cells = [" ".join(map(_cell, group)) for group in _grouped(tokens)]
        else:
            continue
        if len(cells) == width + 1 and line.endswith(","):
            cells.pop()
        if len(cells) != width:
            raise InputError(f"line {number} has {len(cells)} values for {width} attributes: {quoted(line)}")
        yield [*cells, weight]


def _split_off_weight(tokens: list[str], number: int) -> tuple[list[str], str]:
    """A row may end in its weight, as in `5, yes, {2}`."""
    if "{" not in tokens[1:]:
        return tokens, ""
    start = tokens.index("{", 1)
    try:
        _, text, closing = tokens[start:]
        is_weight = closing == "}" and 0 <= float(text) < math.inf
    except ValueError:
        is_weight = False
    if not is_weight:
        raise InputError(f"line {number} should end in a weight of 0 or more, as in {{2}}, or quote its braces")
    has_comma = start > 1 and tokens[start - 1] == ","
    return tokens[: start - has_comma], repr(float(text))


def _sparse_row(tokens: list[str], zeros: list[str], number: int) -> list[str]:
    cells = zeros.copy()
    pairs = [token for token in tokens[1:-1] if token != ","]
    positions = [int(token) if re.fullmatch("[0-9]{1,9}", token) else len(cells) for token in pairs[::2]]
    if tokens[-1] != "}" or len(pairs) % 2 or max(positions, default=0) >= len(cells):
        raise InputError(f"line {number} should be {{position value, ...}}, with positions from 0 to {len(cells) - 1}")
    for position, token in zip(positions, pairs[1::2], strict=True):
        cells[position] = _cell(token)
    return cells
