"""R's way of writing a missing cell: all text is quoted, and NA is bare."""

import re

import numpy as np

_SAMPLE_BYTES = 1 << 16
_QUOTED = re.compile(rb'"[^"]*"')
_BARE_VALUES = re.compile(rb"\b(?:NA|NaN|Inf|TRUE|FALSE)\b|(?<=\d)[eTZ]")
_LETTER = re.compile(rb"[A-Za-z\x80-\xff]")


def has_bare_na(data: bytes, delimiter: str) -> bool:
    """Whether a bare NA is missing here: the first rows quote all text, even where they need not."""
    sample = data[: data.rfind(b"\n", 0, _SAMPLE_BYTES) + 1] if len(data) > _SAMPLE_BYTES else data
    needs_no_quotes = re.compile(rb'"[^%b\r\n"]+"' % re.escape(delimiter.encode()))
    if not any(needs_no_quotes.fullmatch(cell[0]) for cell in _QUOTED.finditer(sample)):
        return False
    bare = _QUOTED.sub(b"", sample).partition(b'"')[0]  # the sample may end within a cell
    return not _LETTER.search(_BARE_VALUES.sub(b"", bare)) and b"NA" in data


def without_bare_na(data: bytes, delimiter: str) -> bytes:
    """The text with a question mark for each cell that is NA without quotes."""
    text = np.frombuffer(bytearray(b"\n" + data + b"\n"), np.uint8)
    starts = np.flatnonzero(text == ord("N"))
    starts = starts[text[starts + 1] == ord("A")]
    edges = list(f"{delimiter} \r\n".encode())
    starts = starts[np.isin(text[starts - 1], edges) & np.isin(text[starts + 2], edges)]
    quotes_before = np.searchsorted(np.flatnonzero(text == ord('"')), starts)
    starts = starts[quotes_before % 2 == 0]
    text[starts] = ord(" ")
    text[starts + 1] = ord("?")
    return text[1:-1].tobytes()
