"""New data, read as a model's training data was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.data.read.contents import Contents, find_name, fold, listed, placeholder
from dtbench.data.read.kinds import as_written, typed_frame
from dtbench.data.schema import Schema
from dtbench.data.sources import Source, make_options, opened
from dtbench.data.spelling import Reading
from dtbench.runtime.errors import InputError


class NewRows(NamedTuple):
    """What a source holds for a model."""

    X: pd.DataFrame  # the model's columns, in its order and of its kinds
    copied: pd.DataFrame  # the columns that were asked for, as they are written
    rows: np.ndarray  # each row's position among the source's rows of data, from 0
    weights: np.ndarray | None


def read_new_rows(source: Source, schema: Schema, copy: Sequence[str] | None = None, **file_options: Any) -> NewRows:
    """`copy` names columns of the source; by default, those that it has of the training data's identifiers."""
    trained = schema.reading or Reading()
    options = make_options(file_options, as_text=True, expected=tuple(schema.names), trained=schema.reading)
    options = replace(options, missing=(*options.missing, *trained.missing))
    with opened(source, options) as (_, contents):
        columns = _named_as_in_training(contents, trained)
        if copy is None:
            copies = {name: match for name, match in _matches(trained.identifiers, list(columns)).items() if match}
        else:
            copies = {name: find_name(name, columns) for name in copy}
        found = _match_columns(schema, list(columns), list(copies.values()))
        contents.columns = {name: columns[match] for name, match in found.items()}
        contents.spellings = {name: contents.spellings[at] for name, at in found.items() if at in contents.spellings}
        X = typed_frame(contents, options, {column.name: column for column in schema.columns})
    copied = pd.DataFrame({name: as_written(columns[match]) for name, match in copies.items()}, X.index)
    return NewRows(X, copied, np.arange(len(X)) if contents.rows is None else contents.rows, contents.weights)


def _named_as_in_training(contents: Contents, trained: Reading) -> dict[str, Any]:
    """Rows without a header hold what the training file's did, with or without the target."""
    columns = dict(contents.columns.items())
    if not contents.order or list(columns) != [placeholder(at) for at in range(len(columns))]:
        return columns
    unlabelled = [name for name in trained.order if name != trained.target]
    for names in (trained.order, unlabelled):
        if len(names) == len(columns):
            return dict(zip(names, columns.values(), strict=True))
    return columns


def _matches(wanted: Sequence[str], names: list[str]) -> dict[str, str | None]:
    """For each wanted name, the one among `names` that is the same, or the same but for case and spacing."""
    exact = set(names)
    folded = {fold(name): name for name in sorted(exact - set(wanted))}
    return {name: name if name in exact else folded.get(fold(name)) for name in wanted}


def _match_columns(schema: Schema, names: list[str], copied: list[str]) -> dict[str, str]:
    """For each of a model's columns, the name that it has in a file."""
    found = _matches(schema.names, names)
    absent = [name for name, match in found.items() if match is None]
    if not absent:
        return {name: match for name, match in found.items() if match is not None}
    if schema.named:
        raise InputError(f"it lacks the model's column{'s' * (len(absent) > 1)} {listed(absent)}")
    if len(names) - len(copied) >= len(found):
        names = [name for name in names if name not in copied]
    if len(names) - len(found) not in (0, 1):
        raise InputError(f"it has {len(names)} columns; the model takes {len(found)} by position, then any target")
    return dict(zip(schema.names, names, strict=False))
