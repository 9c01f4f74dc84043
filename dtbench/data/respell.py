"""A table in memory, under what a model's training file settled about missing cells, numbers and dates."""

import pandas as pd
from pandas.api.types import infer_dtype

from dtbench.data.read.contents import Contents, Options
from dtbench.data.read.kinds import typed_frame
from dtbench.data.read.markers import without_markers
from dtbench.data.read.units import check_unit
from dtbench.data.schema import Kind, Schema
from dtbench.data.spelling import Reading


def respelled(frame: pd.DataFrame, schema: Schema, own: Reading | None) -> pd.DataFrame:
    """`frame` holds the schema's columns, in order. `own` is how it was read, if it came from `load`."""
    trained = schema.reading
    assert trained is not None
    columns = {}
    texts = {}
    for column, (_, cells) in zip(schema.columns, frame.items(), strict=True):
        name = column.name
        columns[name] = cells = without_markers(cells.reset_index(drop=True), trained.missing)
        if column.is_categorical or column.empty:
            continue
        if infer_dtype(cells) == "string":
            texts[name] = column
        elif column.kind is Kind.NUMBER and infer_dtype(cells) in ("floating", "integer", "mixed-integer-float"):
            check_unit(name, cells, own.of(name).unit if own else None, trained.of(name))
    if texts:
        options = Options(missing=trained.missing, expected=tuple(texts), trained=trained)
        contents = Contents({name: columns[name] for name in texts}, decimal=".", delimiter=trained.delimiter)
        columns.update(typed_frame(contents, options, texts).items())
    return pd.DataFrame(columns, copy=False)
