"""From the name of a source and the user's options to its contents."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dtbench.data.bundled import catalogue
from dtbench.data.generators import GENERATORS, generate
from dtbench.data.read.contents import Contents, Options, quoted, tidy
from dtbench.data.read.formats import read_bundled, read_file, unpacked_name
from dtbench.runtime.errors import InputError

Source = str | os.PathLike[str]


def is_built_in(source: Any) -> bool:
    """Whether this names a bundled or a generated set."""
    return isinstance(source, str) and (source in catalogue() or source.partition(":")[0] in GENERATORS)


def is_folder(source: Any) -> bool:
    """Whether this names a folder, and not a built-in set of the same name."""
    is_path = isinstance(source, str | os.PathLike) and not is_built_in(source)
    return is_path and os.path.isdir(source)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)


def make_options(given: dict[str, Any], **own: Any) -> Options:
    """The user's options, checked, with the caller's `own`."""
    missing = tuple(map(tidy, several(given.get("missing"))))
    options = Options(**{**given, **own, "missing": missing})
    if options.decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not {quoted(options.decimal)}")
    return options


def several(values: Any) -> tuple[str, ...]:
    """None, one value or many, as texts."""
    if values is None:
        return ()
    return (str(values),) if isinstance(values, str | int | float) else tuple(map(str, values))


@contextmanager
def opened(source: Source, options: Options, task: str | None = None) -> Iterator[tuple[str, Contents]]:
    """A source's short name and its contents. Errors inside the block are prefixed with the source."""
    try:
        yield _read(source, options, task)
    except (InputError, OSError) as error:
        text = os.fspath(source)
        label = text if text.isprintable() and text else repr(text)
        raise InputError(f"{'stdin' if text == '-' else label}: {getattr(error, 'strerror', None) or error}") from None


def _read(source: Source, options: Options, task: str | None) -> tuple[str, Contents]:
    text = os.fspath(source)
    if is_built_in(source):
        return text, _read_built_in(text, task)
    if isinstance(source, str) and text.startswith("openml:"):
        from dtbench.data.read.openml import read_openml

        return text, read_openml(text.removeprefix("openml:"), options)
    path = Path(text).expanduser() if text.startswith("~/") else Path(text)
    if text == "-":
        return "stdin", read_file(path, options)
    if text and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return unpacked_name(path.absolute()).stem, read_file(path, options)
    close = get_close_matches(text.lower(), [*catalogue(), *GENERATORS], n=1)
    hint = f"did you mean {close[0]}?" if close else "`dtbench datasets` lists the bundled ones"
    raise InputError(f"no such file or data set; {hint}")


def _read_built_in(name: str, task: str | None) -> Contents:
    if name not in catalogue():
        X, y = generate(name, task)
        return Contents(X.assign(**{y.name: y}), target=y.name)
    contents = read_bundled(name)
    contents.target = catalogue()[name]["target"]
    return contents
