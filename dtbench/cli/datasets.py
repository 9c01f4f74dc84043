"""`dtbench datasets`: what can be named as DATA, and how a given source is understood."""

from typing import Any

import click

from dtbench.cli.reading import reading_options
from dtbench.data.bundled import catalogue
from dtbench.runtime.files import printable

_OTHER_SOURCES = """
Also DATA:
  a file          CSV, Excel, Parquet, ARFF, .names, KEEL, LIBSVM or Orange; - is standard input
  openml:31       a set from openml.org, by number or name
  noisy           generated; settings as in noisy:rows=100000:classes=2:columns=28:seed=0
  agrawal         generated; settings as in agrawal:rows=100000:function=2:seed=0
  waveform        generated; settings as in waveform:rows=5000:useless=0:seed=0
  led             generated; settings as in led:rows=5000:noise=0.1:useless=0:seed=0
  monks           generated; settings as in monks:rows=432:problem=1:noise=0:seed=0

`dtbench datasets DATA` shows a set's columns, and a bundled set's credit and licence."""


@click.command()
@click.argument("data", nargs=-1)
@reading_options
def datasets(data: tuple[str, ...], reading: dict[str, Any]) -> None:
    """List the bundled data sets, or show how each DATA is read."""
    for source in data:
        _show_columns(source, reading)
    if not data:
        rows = [
            [name, *(f"{about[key]:,}" for key in ("rows", "columns")), about["classes"] or "-", about["title"]]
            for name, about in catalogue().items()
        ]
        _print_table([["name", "rows", "columns", "classes", "about"], *rows], "<>>><")
        click.echo(_OTHER_SOURCES)


def _show_columns(source: str, reading: dict[str, Any]) -> None:
    from dtbench.data.load import kind_name, load_dataset
    from dtbench.data.read.contents import listed

    dataset = load_dataset(source, **reading)
    click.echo(printable(dataset.description))
    if about := catalogue().get(source):
        click.echo(f"{about['title']}\nCredit: {about['credit']}\nLicence: {about['licence']}")
    rows = []
    for name, cells in [*dataset.X.items(), (dataset.y.name, dataset.y)]:
        kind = "target" if cells is dataset.y else kind_name(cells.dtype)
        if kind_name(cells.dtype) == "categorical" or not cells.count():
            values = listed(cells.value_counts().index, 4)
        else:
            values = f"{cells.min()!s} to {cells.max()!s}"
        rows.append([name, kind, f"{cells.isna().sum():,}", values])
    click.echo()
    _print_table([["column", "kind", "missing", "values"], *rows], "<<><")


def _print_table(rows: list[list[Any]], alignments: str) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths, strict=True))
        click.echo("  ".join(padded).rstrip())
