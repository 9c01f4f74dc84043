"""From the name of a data set to its columns and target."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.data.identifiers import is_identifier, is_key, may_identify
from dtbench.data.levels import match_levels
from dtbench.data.new_rows import read_new_rows
from dtbench.data.read.contents import Contents, Options, find_name, fold, listed, quoted
from dtbench.data.read.kinds import as_written, typed_frame
from dtbench.data.read.labels import is_text, written_classes
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.sources import Source, is_built_in, make_options, opened, several
from dtbench.data.spelling import Reading, attach_reading
from dtbench.data.table import encode
from dtbench.data.target import check_weights
from dtbench.data.task import Task, target_for, task_of
from dtbench.runtime.errors import InputError, notify

Names = str | Iterable[str]

_TARGET_NAMES = ("class", "target", "label", "y")
_COLUMN_OPTIONS = ("target", "task", "drop", "keep", "categorical", "weight")
_MANY_LEVELS = 100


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


class Roles(NamedTuple):
    """What the user and the source say each column is for."""

    target: str
    is_guess: bool  # neither of them named the target
    dropped: list[str]
    aside: list[str]  # the source says not to learn from these
    categories: list[str]
    kept: list[str]  # even if they look like identifiers
    weight: str | None  # the column of row weights


class LeftOut(NamedTuple):
    """What a data set lacks of its source."""

    dropped: list[str]
    identifiers: list[str]
    n_unlabelled: int


def load(
    source: Source, target: str | None = None, task: str | None = None, **options: Any
) -> tuple[pd.DataFrame, pd.Series]:
    """The columns and the target of a data set.

    `source` is a bundled set ("iris"), a file, "-" for standard input, "openml:31", or a generator
    ("agrawal:rows=1000000"). `target` is by default the one column named class, target, label or y, or else the last;
    `task` is told from it. The options are drop, keep, categorical, weight, missing, delimiter, decimal,
    date_format, encoding, header and sheet: see docs/data.md.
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
    weight: str | None = None,
    **file_options: Any,
) -> Dataset:
    """As `load`, with the set's name, its task, how it was understood, and its rows' places and weights."""
    options = make_options(
        file_options,
        as_text=bool(several(categorical)) or task == "classification",
        as_written=_TARGET_NAMES if target is None else (fold(str(target)),),
    )
    with opened(source, options, task) as (name, contents):
        roles = _assign_roles(contents, target, drop, keep, categorical, weight)
        unused = {
            column: as_written(contents.columns.pop(column)) for column in dict.fromkeys(roles.aside + roles.dropped)
        }
        keys = {column: cells for column, cells in unused.items() if column in roles.aside or is_key(column, cells)}
        frame, labels = _typed(contents, options, roles, task)
        X, y, labelled = _split_off_target(frame, roles.target, task)
        weights = column_weights(X.pop(roles.weight)) if roles.weight else _kept_weights(contents.weights, labelled)
        identifiers = [column for column in X if column not in roles.kept and is_identifier(X[column])]
        if len(identifiers) == X.shape[1]:
            hint = "--keep keeps an identifier" if identifiers else "if it has more, name the --delimiter"
            raise InputError(f"it has no column to learn from beside the target {quoted(roles.target)}; {hint}")
    keys |= {column: as_written(contents.columns[column]) for column in identifiers}
    X = X.drop(columns=identifiers) if identifiers else X
    _note_many_levels(name, X, roles.categories)
    if options.missing or not is_built_in(source):
        attach_reading(X, _reading(contents, options, roles.target, list(keys), labels))
    remarks = contents.remarks + ["weighted rows"] * (weights is not None)
    left_out = LeftOut(roles.dropped + roles.aside, identifiers, len(labelled) - len(y))
    guesses = [] if is_built_in(source) else guesses_about(y, roles.is_guess, task)
    return replace(
        described(name, X, y, map(kind_name, X.dtypes), remarks, left_out, guesses),
        rows=np.flatnonzero(labelled) if contents.rows is None else contents.rows[labelled],
        identifiers=_kept_rows(pd.DataFrame(keys, pd.RangeIndex(len(labelled))), labelled),
        weights=weights,
    )


def read_for(source: Source, schema: Schema, **file_options: Any) -> pd.DataFrame:
    """The columns that a model needs, in its order and of its kinds. The source needs no target."""
    return read_new_rows(source, schema, (), **file_options).X


def load_test_set(source: Source, training: Dataset, **reading: Any) -> Dataset:
    """A second source, read as the training set was. Of the options of `load`, those that choose columns are unused."""
    file_options = {key: value for key, value in reading.items() if key not in _COLUMN_OPTIONS}
    target = training.y.name
    has_classes = training.task == "classification"
    example = training.y.astype("category") if has_classes else training.y
    weight = reading.get("weight")
    beside = {target: example} | ({weight: 1.0} if weight else {})
    new = read_new_rows(source, encode(training.X.assign(**beside)).schema, **file_options)
    labelled = new.X[target].notna().to_numpy()
    if not labelled.any():
        raise InputError(f"{os.fspath(source)}: the target {quoted(target)} has no values")
    if not labelled.all():
        notify(f"left out {np.count_nonzero(~labelled):,} of the test rows, which have no target")
    X = _kept_rows(new.X, labelled)
    y = X.pop(target)
    if has_classes:
        y = _as_training_classes(y, training.y, os.fspath(source))
    identifiers = _kept_rows(new.copied, labelled)
    weights = column_weights(X.pop(weight)) if weight else _kept_weights(new.weights, labelled)
    return Dataset(os.fspath(source), X, y, training.task, "", new.rows[labelled], identifiers, weights)


def _as_training_classes(y: pd.Series, training: pd.Series, name: str) -> pd.Series:
    """Each label as the training class that it means, as `>50K.` means `>50K`. The others stay, and are named."""
    classes = training.drop_duplicates().tolist()
    codes, labels = pd.factorize(y)
    matches = match_levels(classes, labels.tolist())
    strangers = [label for label, match in zip(labels, matches, strict=True) if not match >= 0]
    if len(strangers) == len(labels):
        raise InputError(f"{name}: its classes, {listed(strangers)}, are none of the training set's: {listed(classes)}")
    if strangers:
        notify(f"{name} has classes that the training set lacks, and no model can predict: {listed(strangers)}")
    meant = pd.Series(
        [classes[int(match)] if match >= 0 else label for label, match in zip(labels, matches, strict=True)]
    )
    if strangers and not isinstance(classes[0], str):
        meant = pd.to_numeric(meant, errors="coerce")
        if meant.isna().any():
            raise InputError(f"{name}: its classes {listed(strangers)} are not of the training set's kind")
    return meant.take(codes).reset_index(drop=True).rename(y.name)


class Outline(NamedTuple):
    """What `load` would make of a Parquet folder, as far as that shows without reading a row."""

    folder: Path
    options: Options
    task: str | None
    roles: Roles
    columns: list[str]
    suspects: list[str]  # the columns that may prove to be identifiers


def outline_folder(
    folder: Path,
    target: str | None = None,
    task: str | None = None,
    *,
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    weight: str | None = None,
    **file_options: Any,
) -> Outline:
    """Takes the arguments of `load`."""
    options = make_options(file_options, as_text=bool(several(categorical)))
    with opened(folder, replace(options, files=(0, 0))) as (_, contents):
        roles = _assign_roles(contents, target, drop, keep, categorical, weight)
    unlearned = {roles.target, roles.weight, *roles.dropped, *roles.aside}
    columns = [name for name in contents.columns if name not in unlearned]
    suspects = [
        name for name in columns if name not in roles.kept and may_identify(contents.columns[name].rename(name))
    ]
    return Outline(folder, options, task, roles, columns, suspects)


def load_columns(outline: Outline, names: list[str]) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """Some of a folder's columns, its target, and which of its rows are kept because they have one."""
    options = replace(outline.options, only=(*names, outline.roles.target))
    with opened(outline.folder, options) as (_, contents):
        frame, _ = _typed(contents, options, outline.roles, outline.task)
        return _split_off_target(frame, outline.roles.target, outline.task)


def _assign_roles(
    contents: Contents, asked: str | None, drop: Names, keep: Names, categorical: Names, weight: str | None
) -> Roles:
    dropped, kept, categories = (_find_all(names, contents) for names in (drop, keep, categorical))
    weight = None if weight is None else find_name(str(weight), contents.columns)
    dropped = [name for name in dropped if name != weight]
    target = contents.target if asked is None else find_name(str(asked), contents.columns)
    aside = [name for name in contents.aside if name not in (target, weight, *dropped, *kept, *categories)]
    is_guess = target is None or (asked is None and target in (weight, *dropped))
    if is_guess:
        target = _guess_target([name for name in contents.columns if name not in (weight, *dropped, *aside)])
    if target is None or target in dropped or target not in contents.columns:
        raise InputError("no column is left to be the target")
    if target == weight:
        raise InputError(f"{quoted(target)} cannot be both the target and the weight")
    return Roles(target, is_guess, dropped, aside, categories, kept + categories, weight)


def _find_all(names: Names, contents: Contents) -> list[str]:
    """Columns named one by one, or in lists with commas."""
    lists = ([name] if name in contents.columns else name.split(",") for name in several(names))
    return [find_name(name, contents.columns) for names in lists for name in names]


def _guess_target(names: list[str]) -> str | None:
    """The one column that is named like a target, or else the last."""
    likely = [name for name in names if fold(name) in _TARGET_NAMES]
    if len(likely) != 1 or likely[0] == names[-1]:
        return names[-1] if names else None
    notify(f"took {quoted(likely[0])} as the target for its name, not the last column; --target names another")
    return likely[0]


def _typed(contents: Contents, options: Options, roles: Roles, task: str | None) -> tuple[pd.DataFrame, dict[str, str]]:
    """The columns in their kinds, and how the file writes the classes that print otherwise."""
    target = contents.columns[roles.target]
    texts = roles.categories + [roles.target] * (task == "classification" and is_text(target))
    with_levels = {name for name, column in contents.declared.items() if column.declared}
    asked = {name: Column(name, Kind.CATEGORY) for name in texts if name not in with_levels}
    frame = typed_frame(contents, options, contents.declared | asked)
    if not is_text(target) or roles.target in roles.categories:
        return frame, {}
    frame[roles.target], labels = written_classes(target, frame[roles.target], task, options)
    return frame, labels


def _split_off_target(frame: pd.DataFrame, target: str, task: str | None) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    labelled = frame[target].notna().to_numpy()
    if not labelled.any():
        raise InputError(f"the target {quoted(target)} has no values; --target names another column")
    frame = _kept_rows(frame, labelled)
    return frame, target_for(frame.pop(target), task), labelled


def _kept_rows(frame: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    return frame if kept.all() else frame[kept].reset_index(drop=True)


def column_weights(cells: pd.Series) -> np.ndarray:
    """A column as row weights, which are numbers from 0 up."""
    subject = f"the weight column {quoted(cells.name)}"
    if cells.dtype.kind not in "iufb":
        raise InputError(f"{subject} must hold numbers")
    weights = cells.to_numpy(np.float64, na_value=np.nan)
    faults = {"negative": weights < 0, "missing": np.isnan(weights), "infinite": np.isinf(weights)}
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(f"{subject} is {fault} in {np.count_nonzero(is_faulty):,} of the rows")
    if not weights.any():
        raise InputError(f"{subject} is 0 in every row")
    return check_weights(weights, len(weights))


def _kept_weights(weights: np.ndarray | None, kept: np.ndarray) -> np.ndarray | None:
    return None if weights is None else check_weights(np.asarray(weights)[kept], int(kept.sum()))


def _reading(contents: Contents, options: Options, target: str, keys: list[str], labels: dict[str, str]) -> Reading:
    return Reading(
        missing=(*options.missing, *contents.missing),
        decimal=contents.decimal,
        delimiter=contents.delimiter,
        target=target,
        order=tuple(contents.order),
        identifiers=tuple(keys),
        labels=labels,
        spellings=contents.spellings,
        encoding=options.encoding,
    )


def _note_many_levels(name: str, X: pd.DataFrame, asked_for: list[str]) -> None:
    texts = [column for column, dtype in X.dtypes.items() if dtype.kind == "O" and column not in asked_for]
    counts = {column: X[column].nunique() for column in texts}
    if many := [f"{quoted(column)} has {count:,}" for column, count in counts.items() if count >= _MANY_LEVELS]:
        notify(f"{name}: trees easily overfit very many levels, and {', '.join(many[:5])} (--drop leaves a column out)")


def guesses_about(y: pd.Series, is_target_guessed: bool, task: str | None) -> list[str]:
    """What was guessed about the target, each with the way to change it."""
    guesses = ["the target is a guess (--target names another)"] * is_target_guessed
    if task is None and y.dtype.kind in "iuf" and (y.iloc[:1000] % 1 == 0).all():
        guesses.append("the task is a guess (--task names the other)")
    return guesses


def described(
    name: str, X: Any, y: pd.Series, kinds: Iterable[str], remarks: list[str], left_out: LeftOut, guesses: list[str]
) -> Dataset:
    """The data set, once the user is told what was left out of it."""
    dropped, identifiers, unlabelled = left_out
    if unlabelled:
        notify(f"left out {_counted(unlabelled, 'row')} with no value for the target {quoted(y.name)}")
    if identifiers:
        notify(f"{name}: left out {listed(identifiers)}, different in most rows like an identifier (--keep keeps it)")
    task = task_of(y)
    counts = Counter(kinds)
    columns = ", ".join(f"{counts[kind]:,} {kind}" for kind in ("numeric", "categorical", "date") if counts[kind])
    classes = "" if task == "regression" else f", {_counted(y.nunique(), 'class', 'es')}"
    parts = [
        _counted(len(y), "row"),
        f"{_counted(counts.total(), 'column')} ({columns})",
        f"target {quoted(y.name)} ({task}{classes})",
    ]
    absent = [listed(dropped + identifiers), f"{_counted(unlabelled, 'row')} without a target" if unlabelled else ""]
    if any(absent):
        parts.append(f"left out {' and '.join(filter(None, absent))}")
    heading = f"{name} ({', '.join(remarks)})" if remarks else name
    return Dataset(name, X, y, task, f"{heading}: {'; '.join(parts + guesses)}")


def kind_name(dtype: Any) -> str:
    """What the description calls a column of this type."""
    return "numeric" if dtype.kind in "iuf" else "date" if dtype.kind == "M" else "categorical"


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"
