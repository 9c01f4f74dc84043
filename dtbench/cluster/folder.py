"""A folder of Parquet files, which the workers read as `load` would, a few columns at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from distributed import Client, Future

from dtbench.cluster.runner import ClusterRunner
from dtbench.cluster.shard import Shard
from dtbench.cluster.table import ShardedTable, shard_spans
from dtbench.data.identifiers import is_identifier
from dtbench.data.load import (
    Dataset,
    LeftOut,
    Outline,
    column_weights,
    described,
    guesses_about,
    kind_name,
    load_columns,
    outline_folder,
)
from dtbench.data.read.parquet import parquet_files
from dtbench.data.schema import Kind
from dtbench.data.sources import Source
from dtbench.data.spelling import Reading
from dtbench.data.table import encode
from dtbench.runtime.errors import InputError

_KINDS = {Kind.CATEGORY: "categorical", Kind.DATE: "date"}


def load_on_workers(folder: Source, client: Client, **reading: Any) -> tuple[ShardedTable, pd.Series]:
    """As `load`, for a folder of Parquet files that every worker can read. The columns stay on the workers."""
    dataset, _ = read_folder(ClusterRunner(client), Path(folder), reading)
    return dataset.X, dataset.y


def count_files(folder: Path) -> int:
    """A task: the number of files that hold the folder's rows."""
    return len(parquet_files(folder))


def read_folder(
    runner: ClusterRunner, folder: Path, reading: Mapping[str, Any], beside: Sequence[str] = ()
) -> tuple[Dataset, pd.DataFrame]:
    """The data set, whose X stays on the workers; and the columns named `beside`, which are not among X's."""
    folder = folder.absolute()
    [outline] = runner.map(partial(outline_folder, folder, **reading), [()], names=["outline_folder"])
    if absent := [name for name in beside if name not in outline.columns]:
        raise InputError(f"{folder.name} has no column {absent[0]!r}")
    identifiers = [
        name for found in runner.map(find_identifiers, [(outline, name) for name in outline.suspects]) for name in found
    ]
    names = [name for name in outline.columns if name not in {*identifiers, *beside}]
    if not names:
        raise InputError(f"{folder}: it has no column to learn from beside the target {outline.roles.target!r}")
    weight = outline.roles.weight
    wanted_here = dict.fromkeys([*beside, *identifiers, *([weight] if weight else [])])
    [(fetched, y, labelled)] = runner.map(load_columns, [(outline, list(wanted_here))])
    weights = column_weights(fetched[weight]) if weight else None
    others = fetched[list(beside)]
    spans = shard_spans(len(names), len(runner.workers.threads))

    def make(wanted: dict[int, str]) -> list[Future]:
        return [runner.submit(worker, read_shard, outline, names, spans[number]) for number, worker in wanted.items()]

    roles = outline.roles
    settled = Reading(outline.options.missing, target=roles.target, identifiers=tuple(identifiers))
    table = ShardedTable(runner, spans, make, named=True, reading=settled)
    kinds = [_KINDS.get(column.kind, "numeric") for column in table.schema.columns]
    kinds += map(kind_name, others.dtypes)
    left_out = LeftOut(roles.dropped + roles.aside, identifiers, len(labelled) - len(y))
    guesses = guesses_about(y, roles.is_guess, outline.task)
    dataset = described(folder.name, table, y, kinds, ["Parquet, on the workers"], left_out, guesses)
    return replace(dataset, rows=labelled.nonzero()[0], identifiers=fetched[identifiers], weights=weights), others


def find_identifiers(outline: Outline, name: str) -> list[str]:
    """A task: a list of this column's name if it only identifies the rows; otherwise an empty one."""
    frame, _, _ = load_columns(outline, [name])
    return [name] if is_identifier(frame[name]) else []


def read_shard(outline: Outline, names: list[str], span: range) -> Shard:
    """A task: read and encode the columns at these positions among `names`."""
    frame, _, _ = load_columns(outline, names[span.start : span.stop])
    return Shard(encode(frame), span.start)
