"""The options that say how DATA is read, shared by every command that takes it."""

import functools
from collections.abc import Callable
from typing import Any

import click

_TARGET_OPTIONS: dict[str, dict[str, Any]] = {
    "target": {
        "metavar": "COLUMN",
        "help": "The column to predict.  [default: class, target, label or y; else the last]",
    },
    "task": {"type": click.Choice(["classification", "regression"]), "help": "[default: told from the target]"},
    "drop": {"metavar": "COLUMNS", "multiple": True, "help": "Leave these columns out."},
    "keep": {"metavar": "COLUMNS", "multiple": True, "help": "Keep these columns, though they look like identifiers."},
    "categorical": {"metavar": "COLUMNS", "multiple": True, "help": "Read these columns as categories."},
    "weight": {"metavar": "COLUMN", "help": "Weigh each row by this column, which is not learned from."},
}
_FILE_OPTIONS: dict[str, dict[str, Any]] = {
    "missing": {"metavar": "TEXT", "multiple": True, "help": "One more spelling of a missing cell."},
    "delimiter": {"metavar": "CHAR", "help": "What separates cells: a character, tab or space."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "date-format": {"metavar": "FORMAT", "help": "How dates are written, such as %d/%m/%Y."},
    "encoding": {"metavar": "NAME", "help": "The text encoding, such as cp1252 or gbk."},
    "header": {"type": click.IntRange(min=0), "metavar": "LINE", "help": "The line of column names; 0 for none."},
    "sheet": {"metavar": "NAME", "help": "The sheet of a workbook."},
}


def _gathered(options: dict[str, dict[str, Any]]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(*args: Any, **kwargs: Any) -> Any:
            values = {key: kwargs.pop(key) for key in (name.replace("-", "_") for name in options)}
            reading = {key: value for key, value in values.items() if value not in (None, ())}
            return command(*args, reading=reading, **kwargs)

        for name, settings in reversed(options.items()):
            click.option(f"--{name}", **settings)(gather)
        return gather

    return decorate


# Each gives the command one argument, `reading`: a dict of the options that were set.
reading_options = _gathered(_TARGET_OPTIONS | _FILE_OPTIONS)  # for load_dataset(source, **reading)
file_options = _gathered(_FILE_OPTIONS)  # for read_for(source, schema, **reading)
