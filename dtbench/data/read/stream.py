"""A file's bytes, unpacked, and its text."""

import bz2
import codecs
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from dtbench.runtime.errors import InputError, notify

_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda packed: pa.input_stream(packed, "zstd"),
}
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030")


def read_bytes(path: Path) -> bytes:
    """The unpacked content of a file, or of standard input for "-"."""
    data = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    return unpacked(data, path.suffix.lower())


def unpacked(data: bytes, suffix: str = "") -> bytes:
    """The content of a packed file; any other bytes as they are."""
    unpack: Any = {".zip": _only_member, ".bz2": bz2.open}.get(suffix)
    unpack = unpack or next((opener for magic, opener in _UNPACKERS.items() if data.startswith(magic)), None)
    if unpack is None:
        return data
    limit = largest_unpacked_size()
    content = io.BytesIO()
    try:
        with unpack(io.BytesIO(data)) as stream:
            while block := stream.read(1 << 24):
                content.write(block)
                if content.tell() > limit:
                    raise InputError(f"it unpacks to over {limit // 10**6:,} MB, a quarter of this machine's memory")
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"it cannot be unpacked: {error}") from None
    return content.getvalue()


def largest_unpacked_size() -> int:
    """The most bytes that a file may stand for."""
    return psutil.virtual_memory().total // 4


def check_table_size(n_rows: int, n_columns: int) -> None:
    """A small sparse file can stand for a vast table, which is held dense and copied once."""
    if 16 * n_rows * n_columns > largest_unpacked_size():
        raise InputError(f"{n_rows:,} rows of {n_columns:,} columns do not fit in this machine's memory")


def _only_member(packed: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(packed)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise InputError(f"the archive holds {len(members)} files: unpack it, and name the one to read")
    return archive.open(members[0])


def to_utf8(data: bytes, encoding: str | None, trained: str | None = None) -> bytes:
    """Text as UTF-8. `trained`, the encoding given for a model's training file, stands for any that is not Unicode."""
    if encoding is None and data.isascii() and 0 not in data[:2]:  # spares large files a slower pass
        return data
    guessed = encoding is None
    if guessed:
        import chardet

        encoding = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
        if trained and not str(encoding).lower().startswith("utf"):
            return to_utf8(data, trained)
    if encoding is None:
        raise InputError("it is not text, a workbook or Parquet; if it is text, name its --encoding")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"unknown --encoding {encoding!r}") from None
    except UnicodeError as error:
        raise InputError(f"it is not {encoding} text ({error}): name its --encoding") from None
    if guessed and not encoding.lower().startswith("utf"):
        notify(f"the text is read as {encoding}; if letters look wrong, name its --encoding")
    return text.encode(errors="replace").removeprefix(codecs.BOM_UTF8)


def text_lines(data: bytes) -> io.TextIOWrapper:
    """UTF-8 bytes as lazy lines, with their ends, whichever kind those are."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
