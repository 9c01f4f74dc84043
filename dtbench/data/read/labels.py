"""A target's classes, as the file writes them."""

import numpy as np
import pandas as pd
import pyarrow as pa

from dtbench.data.read.contents import Options
from dtbench.data.read.text import TextColumn
from dtbench.data.task import task_of

_PLAIN_LABEL = r"(?i:true|false)|[-+]?(?:0|[1-9]\d*)(?:[.,]0*)?"


def is_text(cells: pa.ChunkedArray | pd.Series) -> bool:
    """Whether a file's column is still as it was written."""
    return not isinstance(cells, pd.Series) and pa.types.is_string(cells.type)


def written_classes(
    cells: pa.ChunkedArray, typed: pd.Series, task: str | None, options: Options
) -> tuple[pd.Series, dict[str, str]]:
    """The target, and how the file writes those of its classes that print otherwise, such as TRUE and +1.

    Classes such as 01, 1.10 and 31/01/2024 are text, since reading them as values would respell or merge them.
    """
    is_guessed = task is None and typed.dtype.kind != "O" and task_of(typed) == "classification"
    if typed.dtype == "category" or not (is_guessed or task == "classification"):
        return typed, {}
    text = TextColumn(str(typed.name), cells, options)
    if not (is_guessed and text.all_match(_PLAIN_LABEL)):
        typed = text.as_labels().where(typed.notna())
    if typed.dtype == "str":
        return typed, {}
    firsts = typed.dropna().drop_duplicates()
    printed = [str(label if isinstance(label, bool | np.bool_) else int(label)) for label in firsts]
    written = text.written.take(text.codes[firsts.index]).to_pylist()
    return typed, {label: spelling for label, spelling in zip(printed, written, strict=True) if label != spelling}
