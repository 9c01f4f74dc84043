"""Parquet, as one file or as a folder of them."""

import re
from collections import defaultdict
from contextlib import suppress
from json import JSONDecodeError
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from dtbench.data.read.contents import Contents, Options, listed, quoted, tidy
from dtbench.data.read.layout import distinct_names
from dtbench.data.read.numbers import numbers_series
from dtbench.runtime.errors import InputError, notify

# Spark's and Hive's INT96 times would be read as nanoseconds, which wrap around outside the years 1677 to 2262.
_FORMAT = pyarrow.dataset.ParquetFileFormat(coerce_int96_timestamp_unit="us")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Tables whose log says which files count. The others hold rows that were changed or deleted.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def read_parquet(source: Path | bytes, options: Options) -> Contents:
    """Read a folder of files, or the bytes of one."""
    try:
        if isinstance(source, Path):
            dataset = _folder(source, options.files)
            fields = _fields(dataset.schema, options.only)
            table = dataset.to_table([dataset.schema.names[at] for at in fields.values()])
        else:
            table = pyarrow.parquet.ParquetFile(pa.BufferReader(source), coerce_int96_timestamp_unit="us").read()
            fields = _fields(table.schema, options.only)
            table = table.select(list(fields.values()))
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError, JSONDecodeError) as error:
        raise InputError(f"it is not Parquet that can be read: {quoted(error)}") from None
    columns = dict(zip(fields, table.columns, strict=True))
    if unusable := [name for name, cells in columns.items() if not _is_plain(cells.type)]:
        notify(f"left out {listed(unusable)}: trees cannot test lists, records or bytes")
    series = {name: _series(cells) for name, cells in columns.items() if name not in unusable}
    return Contents(series, decimal=".", remarks=["Parquet"])


def _fields(schema: pa.Schema, only: tuple[str, ...] | None) -> dict[str, int]:
    """The columns' names, with their positions in the schema."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    names = schema.names
    # pandas stores its index last, where the target is looked for.
    order = sorted(range(len(names)), key=lambda at: names[at] not in index)
    order = [at for at in order if not re.fullmatch(r"__\w*index\w*__", names[at])]
    fields = dict(zip(distinct_names([tidy(names[at]) for at in order]), order, strict=True))
    return fields if only is None else {name: fields[name] for name in only}


def parquet_files(folder: Path) -> list[str]:
    """The files that hold a folder's rows, in order."""
    files = [
        path
        for path in folder.rglob("*")
        if not any(_is_hidden(part) for part in path.relative_to(folder).parts) and _is_parquet(path)
    ]
    _refuse_logged_tables(folder, files)
    if not files:
        raise InputError("it is a folder that holds no Parquet files")
    # Numbers are padded, so that part.2 comes before part.10.
    return sorted(map(str, files), key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file))


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix:
        return path.suffix.lower() in (".parquet", ".parq", ".pq")
    with path.open("rb") as file:  # Hive gives its files no suffix
        return file.read(4) == b"PAR1"


def _refuse_logged_tables(folder: Path, files: list[Path]) -> None:
    places = {folder / inner for file in files for inner in file.relative_to(folder).parents}
    top = folder.resolve()
    while "=" in top.name or top.name == "data":  # the folder is only part of a table
        top = top.parent
        places.add(top)
    for log, product in _LOGS.items():
        if any(any(place.glob(log)) for place in {folder, *places}):
            raise InputError(
                f"it holds files of a {product} table ({log}), among which are deleted rows: "
                "export the table as plain Parquet"
            )


def _folder(folder: Path, chosen: tuple[int, int] | None) -> pyarrow.dataset.Dataset:
    files = parquet_files(folder)
    # By default the first file's schema would stand for all, and a column that it lacks would be lost.
    fragments = pyarrow.dataset.dataset(files, format=_FORMAT).get_fragments()
    stored = pa.unify_schemas([file.physical_schema for file in fragments], promote_options="permissive")
    keys = [
        pa.field(name, _partition_type(values))
        for name, values in _partitions(folder, files).items()
        if name not in stored.names
    ]
    return pyarrow.dataset.dataset(
        files[slice(*chosen)] if chosen else files,
        pa.schema([*keys, *stored], stored.metadata),  # the files' last column stays last, as the target
        format=_FORMAT,
        partitioning=pyarrow.dataset.partitioning(pa.schema(keys), flavor="hive"),
        partition_base_dir=str(folder),
    )


def _partitions(folder: Path, files: list[str]) -> dict[str, list[str]]:
    """Each key in folder names such as year=2024, with its values."""
    partitions: dict[str, list[str]] = defaultdict(list)
    for file in files:
        for part in Path(file).parent.relative_to(folder).parts:
            key, equals, value = part.partition("=")
            if equals:
                partitions[unquote(key)] += [] if value == _HIVE_NULL else [unquote(value)]
    return partitions


def _partition_type(values: list[str]) -> pa.DataType:
    """Left to itself, Arrow takes all but small whole numbers for text."""
    for kind in (pa.int64(), pa.float64(), pa.bool_(), pa.date32(), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):
            return pa.array(values, pa.string()).cast(kind).type
    return pa.string()


def _is_plain(kind: pa.DataType) -> bool:
    return not (pa.types.is_nested(kind) or "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType))


def _series(cells: pa.ChunkedArray) -> pd.Series:
    kind = cells.type
    if pa.types.is_decimal(kind):
        cells = cells.cast(pa.string()).cast(pa.float64())  # rounded as the same digits in a text file are
    elif pa.types.is_null(kind):
        cells = cells.cast(pa.float64())
    elif pa.types.is_time(kind):
        cells = cells.cast(pa.string())
    elif pa.types.is_date(kind):
        cells = cells.cast(pa.timestamp("us"))
    elif pa.types.is_duration(kind):
        return cells.to_pandas().dt.total_seconds()
    if pa.types.is_integer(kind):
        return numbers_series(cells)
    return cells.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get if cells.null_count else None)
