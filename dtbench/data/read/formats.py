"""Which reader a file needs."""

from dataclasses import replace
from pathlib import Path

from dtbench.data import bundled
from dtbench.data.read import libsvm
from dtbench.data.read.arff import is_arff, read_arff
from dtbench.data.read.cases import read_cases
from dtbench.data.read.contents import Contents, Options
from dtbench.data.read.delimited import read_delimited
from dtbench.data.read.names import parse_names
from dtbench.data.read.orange import read_orange
from dtbench.data.read.stream import PACKED_SUFFIXES, read_bytes, to_utf8
from dtbench.data.schema import Column, Kind
from dtbench.runtime.errors import InputError, notify

_ROW_SUFFIXES = (".data", ".test", ".cases")


def unpacked_name(path: Path) -> Path:
    """The path without its suffix of compression, if it has one."""
    return path.with_suffix("") if path.suffix.lower() in PACKED_SUFFIXES else path


def read_bundled(name: str) -> Contents:
    """A data set that comes with the package, with the levels that are declared for it."""
    data = read_bytes(bundled.FOLDER / bundled.catalogue()[name]["file"])
    contents = read_delimited(data, Options(delimiter=",", header=1, as_text=True))
    for column, levels in bundled.levels()[name].items():
        contents.declared[column] = Column(column, Kind.CATEGORY, tuple(levels), declared=True)
    return contents


def read_file(path: Path, options: Options) -> Contents:
    """Read a file or folder in the format that its content shows, or failing that its suffix."""
    suffix = unpacked_name(path).suffix.lower()
    if suffix == ".names":
        rows = _beside(path, ".data")
        if rows is None:
            raise InputError("it declares columns, but no .data file of the same name lies beside it")
        return read_file(rows, options)
    data = path if path.is_dir() else read_bytes(path)
    if isinstance(data, Path) or suffix == ".parquet" or (data.startswith(b"PAR1") and data.endswith(b"PAR1")):
        from dtbench.data.read.parquet import read_parquet

        return read_parquet(data, options)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from dtbench.data.read.workbook import read_workbook

        return read_workbook(data, options)
    trained = options.trained.encoding if options.trained else None
    return _read_text(to_utf8(data, options.encoding, trained), path, options)


def _read_text(data: bytes, path: Path, options: Options) -> Contents:
    suffix = unpacked_name(path).suffix.lower()
    if suffix == ".arff" or is_arff(data):
        return read_arff(data, options)
    if options.delimiter is None and (suffix in libsvm.SUFFIXES or libsvm.is_libsvm(data)):
        return libsvm.read_libsvm(data, options)
    if data[:100].lstrip().lower().startswith((b'{"', b'[{"', b"{\n", b"[\n", b"<?xml", b"<!doctype", b"<html")):
        raise InputError("it holds JSON, XML or a web page, not a table: save it as CSV")
    if suffix in _ROW_SUFFIXES and (names := _beside(path, ".names")):
        if declarations := parse_names(to_utf8(read_bytes(names), options.encoding)):
            return read_cases(data, declarations, options)
        notify(f"{names.name!r} is not in C4.5's format, so the columns' kinds are told from their cells")
    if contents := read_orange(data, options, is_tab_file=suffix == ".tab"):
        return contents
    if suffix in (".tsv", ".tab") and options.delimiter is None and b"\t" in data[:4096]:
        options = replace(options, delimiter="\t")
    numbered = options.expected[:1] == ("column1",)
    return read_delimited(data, options, usually_named=suffix not in _ROW_SUFFIXES and not numbered)


def _beside(path: Path, suffix: str) -> Path | None:
    stem = unpacked_name(path).stem
    endings = (case + packed for case in (suffix, suffix.upper()) for packed in ("", *PACKED_SUFFIXES))
    return next(filter(Path.is_file, (path.with_name(stem + ending) for ending in endings)), None)
