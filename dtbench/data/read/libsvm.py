"""The sparse format of LIBSVM and SVMlight, which scikit-learn parses."""

import io
import re

import pandas as pd

from dtbench.data.limits import MAX_COLUMNS
from dtbench.data.read.contents import Contents, Options, quoted
from dtbench.data.read.numbers import PLAIN_NUMBER
from dtbench.data.read.stream import check_table_size, text_lines
from dtbench.runtime.errors import InputError

SUFFIXES = (".libsvm", ".svm", ".svmlight")

_LABELS = rf"(?>{PLAIN_NUMBER})(?:,(?>{PLAIN_NUMBER}))*+"
# Rows of zeros are bare labels, so the first pair may come late. Comments start with #.
_START = re.compile(rf"(?:\s|#[^\r\n]*+|{_LABELS}(?=[ \t]*+[\r\n#]))*+{_LABELS}[ \t]++(?:qid|[0-9]++):".encode())
_ROW = re.compile(rf"(?>{PLAIN_NUMBER})(?:\s+qid:\S+)?(?:\s+[0-9]+:(?>{PLAIN_NUMBER}|(?i:nan)))*+")


def is_libsvm(data: bytes) -> bool:
    """Whether the text starts with a label and a pair such as 3:0.5."""
    return bool(_START.match(data[:100_000]))


def read_libsvm(data: bytes, options: Options) -> Contents:
    """A dense table, whose columns are named after the file's own indices."""
    from sklearn.datasets import load_svmlight_file

    try:
        matrix, labels = load_svmlight_file(io.BytesIO(data.replace(b"\r", b"\n")), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise InputError(_fault(data) or f"it is not in LIBSVM's format: {str(error)[:100]}") from None
    if not len(labels):
        raise InputError("it holds no rows")

    # Columns of zeros at either end do not show in a file, so a model's columns count as well.
    first = 0 if 0 in matrix.indices or "column0" in options.expected else 1
    named = [int(name[6:]) for name in options.expected if re.fullmatch("column[0-9]{1,9}", name)]
    by_position = [int(name[1:]) + first for name in options.expected if re.fullmatch("x[0-9]{1,9}", name)]
    last = max([matrix.shape[1] - 1, *named, *by_position])
    if last > MAX_COLUMNS:
        raise InputError(f"it has {last:,} columns, and the limit is {MAX_COLUMNS:,}")
    check_table_size(len(labels), last + 1)
    matrix.resize((len(labels), last + 1))

    names = [f"column{index}" for index in range(first, last + 1)]
    frame = pd.DataFrame(matrix[:, first:].toarray(order="F"), columns=names, copy=False)
    frame["label"] = labels
    return Contents(frame, target="label", remarks=["LIBSVM"])


def _fault(data: bytes) -> str | None:
    """scikit-learn's errors name no line."""
    for number, line in enumerate(text_lines(data), 1):
        row = line.partition("#")[0].strip()
        if row and not _ROW.fullmatch(row):
            return f"line {number} should be one numeric label and pairs such as 3:0.5, as in LIBSVM: {quoted(row)}"
    return None
