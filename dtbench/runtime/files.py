"""Safe output: files written whole or not at all, and text that no terminal or spreadsheet will run."""

import os
import re
import secrets
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Signed numbers and bare signs (the classes "+" and "-") are no formulas, and stay as they are.
_FORMULA = re.compile(r"(?![+-]+\Z|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\Z)\s*[=+\-@]")
# What would move a terminal's cursor, reorder a line, or is barred from XML.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(value: Any) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace a file in one step, making its folder if need be. Text is written as UTF-8."""
    content = content.encode() if isinstance(content, str) else content
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device must not be replaced
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def csv_text(frame: "pd.DataFrame") -> str:
    """A table as CSV without its index. Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    safe = frame.rename(columns=_defuse)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OUT":
            cells = frame.iloc[:, position]
            if any(_defuse(cell) is not cell for cell in cells.unique()):
                safe.isetitem(position, cells.astype(object).map(_defuse))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _defuse(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
