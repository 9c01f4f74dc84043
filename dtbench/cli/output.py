"""Sends a command's result to a file or to standard output."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from dtbench.runtime.errors import InputError
from dtbench.runtime.files import printable, write_file

_FORMAT_ENDINGS = (
    "csv tsv tab json jsonl xml yaml yml toml sql dot gv svg html htm tex pdf eps ps png jpg jpeg gif tif tiff webp "
    "doc docx pptx xls xlsx ods parquet feather arff names data test cases db sqlite pkl pickle joblib onnx pmml npy "
    "npz h5 rds py gz bz2 xz zst zip"
)

out_option = click.option("--out", metavar="FILE", help="Write here.  [default: standard output]")


def check_out(out: str | None, *inputs: str) -> None:
    """Refuse, before any work is done, to write over a folder or a command's own input."""
    if out is None or not Path(out).exists():
        return
    if Path(out).is_dir():
        raise InputError(f"--out names a file, and {out!r} is a folder")
    if any(_is_same_file(source, out) for source in inputs):
        raise InputError(f"--out would overwrite the input {out}")


def check_ending(out: str | None, what: str, *own: str) -> None:
    """Refuse a name that promises another format than `what`, whose own endings are `own`."""
    ending = Path(out or "").suffix.lower()
    if ending[1:] in _FORMAT_ENDINGS.split() and ending not in own:
        raise InputError(f"--out ends in {ending}, but {what}: end it in {own[0]}")


def _is_same_file(source: str, out: str) -> bool:
    with suppress(OSError, ValueError, RuntimeError):  # most sources that are not files are names of data sets
        status = os.fstat(sys.stdin.fileno()) if source == "-" else Path(source).expanduser().stat()
        return Path(out).is_file() and os.path.samestat(status, Path(out).stat())
    return False


def emit(text: str, out: str | None = None) -> None:
    """Files and pipes get UTF-8, as it is. A terminal gets what it can show, and nothing that it would obey."""
    if out is not None:
        write_file(out, text)
    elif sys.stdout.isatty():
        shown = "\n".join(map(printable, text.split("\n")))
        click.echo(shown.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), nl=False)
    else:
        click.echo(text.encode(), nl=False)
