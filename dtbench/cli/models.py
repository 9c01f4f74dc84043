"""The commands that work from a model file. They need no estimator, so they do not wait for scikit-learn to load."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from dtbench.cli.cluster import cluster_options
from dtbench.cli.output import check_ending, check_out, emit, out_option
from dtbench.cli.reading import file_options
from dtbench.data.load import read_for
from dtbench.data.new_rows import read_new_rows
from dtbench.data.schema import Column, Kind
from dtbench.data.sources import is_folder
from dtbench.data.table import conform
from dtbench.model.export import dot, svg, text
from dtbench.model.export.explain import explain as explain_row
from dtbench.model.export.gains import gain_table, gain_text
from dtbench.model.export.modelfile import read_model
from dtbench.model.export.sql.dialects import DIALECTS
from dtbench.model.export.sql.query import to_sql
from dtbench.model.export.words import probability_names
from dtbench.model.model import Model
from dtbench.model.unseen import count_levels, report_unseen
from dtbench.runtime.errors import InputError
from dtbench.runtime.files import csv_text

# Each format's function, and the options that it takes.
_FORMATS: dict[str, tuple[Any, set[str]]] = {
    "text": (text.to_text, {"max_depth", "details"}),
    "rules": (text.to_rules, set()),
    "sql": (to_sql, {"table", "dialect", "proba", "keep"}),
    "dot": (dot.to_dot, {"max_depth", "max_leaves"}),
    "svg": (svg.to_svg, {"max_depth", "max_leaves"}),
}
# The endings that choose each format. The first is its usual one.
_ENDINGS = {
    "text": (".txt", ".text", ".log", ".out", ""),
    "rules": (".rules",),
    "sql": (".sql",),
    "dot": (".dot", ".gv"),
    "svg": (".svg",),
}

_model_argument = click.argument("path", metavar="MODEL")


def _encoded(model: Model, frame: pd.DataFrame) -> np.ndarray:
    """The matrix of rows that were read for this model, and so need no respelling."""
    return conform(frame[model.schema.names], replace(model.schema, reading=None))


def _format_for(out: str | None) -> str:
    ending = Path(out or "").suffix.lower()
    for form, endings in _ENDINGS.items():
        if ending in endings:
            return form
    known = ", ".join(f"{form} ({endings[0]})" for form, endings in _ENDINGS.items())
    raise InputError(f"--out ends in {ending}, and the formats are {known}: use one of these, or give --format")


@click.command()
@_model_argument
@click.argument("data")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Copy this column of DATA.  [default: its identifiers]")
@out_option
@cluster_options
@file_options
def predict(
    path: str, data: str, proba: bool, keep: tuple[str, ...], out: str | None, client: Any, reading: dict[str, Any]
) -> None:
    """Write a CSV with the prediction for each row of DATA, in order. Columns are matched by name."""
    check_out(out, path, data)
    check_ending(out, "predictions are written as CSV", ".csv")
    model = read_model(path)[0]
    if client is None:
        parts = [predictions(model, data, proba, keep, reading)]
    else:
        parts = _predictions_on_cluster(client, model, data, proba, keep, reading)
    tables, counts = zip(*parts, strict=True)
    report_unseen(model, np.sum(counts, axis=0))
    emit(csv_text(pd.concat(tables)), out)


def _predictions_on_cluster(
    client: Any, model: Model, data: str, proba: bool, keep: tuple[str, ...], reading: dict[str, Any]
) -> list[tuple[pd.DataFrame, np.ndarray]]:
    if not is_folder(data):
        raise InputError("on a cluster, DATA must be a folder of Parquet files, which the workers read one by one")

    from dtbench.cluster.folder import count_files
    from dtbench.cluster.runner import ClusterRunner

    cluster = ClusterRunner(client)
    folder = Path(data).absolute()
    sent = cluster.send(model)
    [n_files] = cluster.map(count_files, [(folder,)])
    tasks = [(sent, str(folder), proba, keep, reading | {"files": (file, file + 1)}) for file in range(n_files)]
    return cluster.map(predictions, tasks)


def predictions(
    model: Model, data: str, proba: bool, keep: tuple[str, ...], reading: dict[str, Any]
) -> tuple[pd.DataFrame, np.ndarray]:
    """The table to write, and the counts of known and unseen levels."""
    headings = probability_names(model) if proba else []
    new = read_new_rows(data, model.schema, keep or None, **reading)
    matrix = _encoded(model, new.X)
    parts = [_as_written(model, model.predict(matrix)).to_frame("prediction")]
    if proba:
        parts.append(pd.DataFrame(model.values(matrix), columns=headings))
    if (new.rows != np.arange(len(matrix))).any():  # rows were left out, so a position no longer tells which is which
        parts.append(pd.DataFrame({"file_row" if "row" in new.copied else "row": new.rows}))
    return pd.concat([*parts, new.copied], axis=1), count_levels(model, matrix)


def _as_written(model: Model, predicted: np.ndarray) -> pd.Series:
    """Predictions as the training file wrote its classes."""
    reading = model.schema.reading
    if model.classes is None or reading is None or not reading.labels or reading.target != model.target:
        return pd.Series(predicted)
    labels = reading.labels
    return pd.Series(predicted).map({each: labels.get(str(each), str(each)) for each in model.classes})


@click.command()
@_model_argument
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), help="[default: by --out's ending, else text]")
@click.option("--max-depth", type=click.IntRange(min=0), metavar="N", help="text, dot, svg: show this many levels.")
@click.option("--max-leaves", type=click.IntRange(min=1), metavar="N", help="dot, svg: show the heaviest branches.")
@click.option("--details", is_flag=True, help="text: add node numbers, surrogates and where missing cells go.")
@click.option("--table", metavar="NAME", help="sql: the table to score.  [default: data]")
@click.option("--dialect", type=click.Choice(list(DIALECTS)), help="sql: the database.  [default: sqlite]")
@click.option("--proba", is_flag=True, help="sql: add each class's probability.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="sql: copy this column of the table.")
@out_option
def show(path: str, form: str | None, out: str | None, **options: Any) -> None:
    """Print a saved model as text, rules, SQL, Graphviz DOT or an SVG picture."""
    check_out(out, path)
    form = form or _format_for(out)
    check_ending(out, f"--format is {form}", *_ENDINGS[form])
    export, known = _FORMATS[form]
    given = {name: value for name, value in options.items() if value is not False and value not in (None, ())}
    if stray := sorted(given.keys() - known):
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to --format {form}")
    emit(export(read_model(path)[0], **given), out)


@click.command()
@_model_argument
@click.argument("data")
@click.option("--row", type=click.IntRange(min=1), default=1, metavar="N", help="Counted from 1.  [default: 1]")
@file_options
def explain(path: str, data: str, row: int, reading: dict[str, Any]) -> None:
    """Show the tests behind the prediction for one row of DATA."""
    model = read_model(path)[0]
    matrix = _encoded(model, read_for(data, model.schema, **reading))
    if row > len(matrix):
        raise InputError(f"there is no row {row}: {data} has {len(matrix):,}")
    report_unseen(model, count_levels(model, matrix))
    emit(explain_row(model, matrix, row - 1))


@click.command()
@_model_argument
@click.argument("data")
@click.option("--node", type=int, default=0, metavar="N", help="As numbered by show --details.  [default: the root]")
@click.option("--member", type=int, default=0, metavar="N", help="The tree of an ensemble, counted from 0.")
@file_options
def gains(path: str, data: str, node: int, member: int, reading: dict[str, Any]) -> None:
    """Tabulate each column's gain, gain ratio and Gini index over the rows of DATA that reach a node."""
    model = read_model(path)[0]
    target = [Column(model.target, Kind.CATEGORY)] * (model.target not in model.schema.names)
    frame = read_for(data, replace(model.schema, columns=(*model.schema.columns, *target)), **reading)
    matrix = _encoded(model, frame)
    report_unseen(model, count_levels(model, matrix))
    y = frame[model.target]
    emit(gain_text(gain_table(model, matrix, y.to_numpy(), y.notna().to_numpy(float), node, member)))
