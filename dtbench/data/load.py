"""From the name of a data set to its columns and target."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.data.bundled import catalogue
from dtbench.data.generators import GENERATORS, generate
from dtbench.data.read.contents import Contents, Options, find_name, fold, listed, placeholder, quoted
from dtbench.data.read.formats import read_bundled, read_file, unpacked_name
from dtbench.data.read.kinds import typed_frame
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.table import encode
from dtbench.data.target import check_weights
from dtbench.data.task import Task, target_for, task_of
from dtbench.errors import InputError, notify

Source = str | os.PathLike[str]
Names = str | Iterable[str]

_ROW_NUMBER_NAME = re.compile(r"(?i:(?:.*[_ .])?id|index|row ?(?:names?|number)?|unnamed: 0|编号|序号)|.*[a-z]I[dD]")
_FEWEST_ROWS_FOR_IDENTIFIERS = 8
_COLUMN_OPTIONS = ("target", "task", "drop", "keep", "categorical")


@dataclass(frozen=True)
class Dataset:
    """A table and its target, with what else the source says of the rows."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    task: Task
    description: str  # one line on how the source was understood
    rows: np.ndarray | None = None  # each row's position among the source's rows of data, from 0
    identifiers: pd.DataFrame | None = None  # the columns that were left out as identifiers, as they are written
    weights: np.ndarray | None = None  # each row's weight, if the source gives any


def load(
    source: Source, target: str | None = None, task: str | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """The columns and the target of a data set.

    `source` is a bundled set ("iris"), a file, "-" for standard input, "openml:31", or a generator
    ("agrawal:rows=1000000"). `target` is by default the last column, and `task` is told from it. The options are
    drop, keep, categorical, missing, delimiter, decimal, date_format, encoding, header and sheet: see docs/data.md.
    """
    dataset = load_dataset(source, target, task, **options)
    if dataset.weights is not None:
        notify(
            f"{dataset.name} gives its rows weights, which X and y do not hold: "
            "pass dtbench.load_dataset(...).weights to fit as sample_weight"
        )
    return dataset.X, dataset.y


def load_dataset(
    source: Source,
    target: str | None = None,
    task: str | None = None,
    *,
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    **file_options: Any,
) -> Dataset:
    """As `load`, with the set's name, its task, how it was understood, and its rows' places and weights."""
    options = _options(file_options, as_text=bool(_several(categorical)))
    with _opened(source, options, task) as (name, contents):
        dropped, kept, categories = (_find_all(names, contents) for names in (drop, keep, categorical))
        target = _choose_target(contents, target, dropped)
        for column in set(dropped):
            del contents.columns[column]
        X, y, labelled = _split_off_target(_typed(contents, options, categories), target, task)
        weights = _weights(contents, labelled)
        identifiers = [column for column in X if column not in kept + categories and is_identifier(X[column])]
        if len(identifiers) == X.shape[1]:
            hint = "--keep keeps an identifier" if identifiers else "if it has more, name the --delimiter"
            raise InputError(f"it has no column to learn from beside the target {quoted(target)}; {hint}")
    keys = X[identifiers]
    X = X.drop(columns=identifiers) if identifiers else X
    left_out = LeftOut(dropped, identifiers, len(labelled) - len(y))
    dataset = described(name, X, y, map(kind_name, X.dtypes), contents.remarks, left_out)
    return replace(dataset, rows=_positions(contents, labelled), identifiers=keys, weights=weights)


def load_test_set(source: Source, training: Dataset, **reading: Any) -> Dataset:
    """A second source, read as the training set was. Of the options of `load`, those that choose columns are unused."""
    file_options = {key: value for key, value in reading.items() if key not in _COLUMN_OPTIONS}
    target = training.y.name
    X = read_for(source, encode(training.X.assign(**{target: training.y})).schema, **file_options)
    labelled = X[target].notna().to_numpy()
    if unlabelled := np.count_nonzero(~labelled):
        notify(f"left out {unlabelled:,} of the test rows, which have no target")
    X = X[labelled].reset_index(drop=True)
    y = X.pop(target)
    return Dataset(os.fspath(source), X, y, training.task, "", np.flatnonzero(labelled), X[[]])


def _positions(contents: Contents, kept: np.ndarray) -> np.ndarray:
    return np.flatnonzero(kept) if contents.rows is None else contents.rows[kept]


def _weights(contents: Contents, kept: np.ndarray) -> np.ndarray | None:
    if contents.weights is None:
        return None
    contents.remarks.append("weighted rows")
    return check_weights(np.asarray(contents.weights)[kept], int(kept.sum()))


class LeftOut(NamedTuple):
    dropped: list[str]
    identifiers: list[str]
    n_unlabelled: int


def described(name: str, X: Any, y: pd.Series, kinds: Iterable[str], remarks: list[str], left_out: LeftOut) -> Dataset:
    """The data set, once the user is told what was left out of it."""
    dropped, identifiers, unlabelled = left_out
    if unlabelled:
        notify(f"left out {_counted(unlabelled, 'row')} with no value for the target {quoted(y.name)}")
    if identifiers:
        notify(f"{name}: left out {listed(identifiers)}, different in each row like an identifier (--keep keeps it)")
    absent = [listed(dropped + identifiers), unlabelled and f"{_counted(unlabelled, 'row')} without a target"]
    return Dataset(name, X, y, task_of(y), _describe(name, Counter(kinds), y, remarks, list(filter(None, absent))))


def is_folder(source: Any) -> bool:
    is_path = isinstance(source, os.PathLike) or (isinstance(source, str) and source not in {*catalogue(), *GENERATORS})
    return is_path and os.path.isdir(source)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)


class Outline(NamedTuple):
    """What `load` would make of a Parquet folder, as far as that shows without reading a row."""

    folder: Path
    options: Options
    task: str | None
    target: str
    columns: list[str]
    dropped: list[str]
    categories: list[str]
    suspects: list[str]  # the columns that may prove to be identifiers


def outline_folder(
    folder: Path,
    target: str | None = None,
    task: str | None = None,
    *,
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    **file_options: Any,
) -> Outline:
    options = _options(file_options, as_text=bool(_several(categorical)))
    with _opened(folder, replace(options, files=(0, 0))) as (_, contents):
        dropped, kept, categories = (_find_all(names, contents) for names in (drop, keep, categorical))
        target = _choose_target(contents, target, dropped)
    columns = [name for name in contents.columns if name not in (target, *dropped)]
    suspects = [
        name for name in columns if name not in kept + categories and _may_identify(contents.columns[name].rename(name))
    ]
    return Outline(folder, options, task, target, columns, dropped, categories, suspects)


def load_columns(outline: Outline, names: list[str]) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """Some of a folder's columns, its target, and which of its rows are kept because they have one."""
    options = replace(outline.options, only=(*names, outline.target))
    with _opened(outline.folder, options) as (_, contents):
        return _split_off_target(_typed(contents, options, outline.categories), outline.target, outline.task)


def _typed(contents: Contents, options: Options, categories: list[str]) -> pd.DataFrame:
    asked = {column: Column(column, Kind.CATEGORY) for column in categories if not _has_levels(contents, column)}
    return typed_frame(contents, options, contents.declared | asked)


def read_for(source: Source, schema: Schema, **file_options: Any) -> pd.DataFrame:
    """The columns that a model needs, in its order and of its kinds. The source needs no target."""
    options = _options(file_options, as_text=True, expected=tuple(schema.names))
    with _opened(source, options) as (_, contents):
        found = _match_columns(schema, list(contents.columns))
        contents.columns = {name: contents.columns[match] for name, match in zip(schema.names, found, strict=True)}
        return typed_frame(contents, options, {column.name: column for column in schema.columns})


def _options(given: dict[str, Any], **own: Any) -> Options:
    options = Options(missing=_several(given.pop("missing", None)), **given, **own)
    if options.decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {quoted(options.decimal)}")
    return options


def _several(values: Any) -> tuple[str, ...]:
    return (
        (str(values),) if isinstance(values, str | int | float) else tuple(map(str, () if values is None else values))
    )


@contextmanager
def _opened(source: Source, options: Options, task: str | None = None) -> Iterator[tuple[str, Contents]]:
    """A source's short name and its contents. Errors inside the block are prefixed with the source."""
    text = os.fspath(source)
    path, scheme = Path(text).expanduser() if text.startswith("~/") else Path(text), text.partition(":")[0]
    is_name = isinstance(source, str)
    try:
        if is_name and text in catalogue():
            yield text, read_bundled(text)
        elif is_name and scheme in GENERATORS:
            X, y = generate(text, task)
            yield text, Contents(X.assign(**{y.name: y}))
        elif is_name and text.startswith("openml:"):
            from dtbench.data.read.openml import read_openml

            yield text, read_openml(text.removeprefix("openml:"))
        elif text == "-":
            yield "stdin", read_file(path, options)
        elif text and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            yield unpacked_name(path.absolute()).stem, read_file(path, options)
        else:
            close = get_close_matches(text.lower(), [*catalogue(), *GENERATORS], n=1)
            hint = f"did you mean {close[0]}?" if close else "`dtbench datasets` lists the bundled ones"
            raise InputError(f"no such file or data set; {hint}")
    except (InputError, OSError) as error:
        label = text if text.isprintable() and text else repr(text)
        raise InputError(f"{'stdin' if text == '-' else label}: {getattr(error, 'strerror', None) or error}") from None


def _find_all(names: Names, contents: Contents) -> list[str]:
    """Columns named one by one, or in lists with commas."""
    lists = ([name] if name in contents.columns else name.split(",") for name in _several(names))
    return [find_name(name, contents.columns) for names in lists for name in names]


def _has_levels(contents: Contents, name: str) -> bool:
    return name in contents.declared and contents.declared[name].declared


def _choose_target(contents: Contents, asked: str | None, dropped: list[str]) -> str:
    if asked is not None:
        target = find_name(str(asked), contents.columns)
    else:
        target = contents.target or next((name for name in reversed(list(contents.columns)) if name not in dropped), "")
    if target in dropped or target not in contents.columns:
        raise InputError("no column is left to be the target")
    return target


def _split_off_target(frame: pd.DataFrame, target: str, task: str | None) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    labelled = frame[target].notna().to_numpy()
    if not labelled.any():
        raise InputError(f"the target {quoted(target)} has no values; --target names another column")
    if not labelled.all():
        frame = frame[labelled].reset_index(drop=True)
    return frame, target_for(frame.pop(target), task), labelled


def _may_identify(cells: pd.Series) -> bool:
    is_named_so = cells.name == placeholder(0) or bool(_ROW_NUMBER_NAME.fullmatch(cells.name))
    return cells.dtype == "str" or (cells.dtype.kind in "iu" and is_named_so)


def is_identifier(cells: pd.Series) -> bool:
    """Text that hardly ever repeats, or whole numbers that never do and are named as a key or count the rows.

    A tree learns nothing from the first; from the second it learns the order of the file, often sorted by class.
    """
    if len(cells) < _FEWEST_ROWS_FOR_IDENTIFIERS or not _may_identify(cells):
        return False
    if cells.dtype == "str":
        return all(part.nunique() >= 0.95 * len(part) for part in (cells.iloc[:1000], cells))
    if cells.name == placeholder(0):
        return cells.is_monotonic_increasing and cells.is_unique and cells.iloc[0] in (0, 1)
    return cells.is_unique


def _match_columns(schema: Schema, names: list[str]) -> list[str]:
    """For each of a model's columns, the name that it has in a file."""
    exact, folded = set(names), {fold(name): name for name in sorted(set(names) - set(schema.names))}
    found = [name if name in exact else folded.get(fold(name)) for name in schema.names]
    absent = [name for name, match in zip(schema.names, found, strict=True) if match is None]
    if not absent:
        return [name for name in found if name is not None]
    if schema.named:
        raise InputError(f"it lacks the model's column{'s' * (len(absent) > 1)} {listed(absent)}")
    if len(names) - len(found) not in (0, 1):
        raise InputError(f"it has {len(names)} columns; the model takes {len(found)} by position, then any target")
    return names[: len(found)]


def kind_name(dtype: Any) -> str:
    return "numeric" if dtype.kind in "iuf" else "date" if dtype.kind == "M" else "categorical"


def _describe(name: str, kinds: Counter[str], y: pd.Series, remarks: list[str], left_out: list[Any]) -> str:
    columns = ", ".join(f"{kinds[kind]:,} {kind}" for kind in ("numeric", "categorical", "date") if kinds[kind])
    task = "regression" if task_of(y) == "regression" else f"classification, {_counted(y.nunique(), 'class', 'es')}"
    return (
        f"{name}{' (' + ', '.join(remarks) + ')' if remarks else ''}: {_counted(len(y), 'row')}; "
        f"{_counted(kinds.total(), 'column')} ({columns}); target {quoted(y.name)} ({task})"
        f"{'; left out ' + ' and '.join(left_out) if left_out else ''}"
    )


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"
