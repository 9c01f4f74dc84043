"""A results folder, which holds one run's files, whole, and never loses anything else."""

import csv
import hashlib
import io
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from dtbench.runtime.errors import InputError
from dtbench.runtime.files import write_file

RECORD = "run.json"
DOCUMENTS = ("report.html", "tables.md", "tables.tex", RECORD)
# By command. The first of each has a row for each thing that finished.
TABLES = {
    "run": ("summary.csv", "folds.csv", "significance.csv", "ranks.csv", "per_class.csv", "importances.csv"),
    "scale": ("scale.csv", "exponents.csv"),
    "tune": ("tune.csv", "nested.csv"),
}
PREDICTIONS = "predictions.csv"

_LOCK = ".dtbench.lock"
_DRAFT = ".dtbench-draft"  # the new files, while they are being written
_READY = ".dtbench-ready"  # ... and once they all are


class WouldLoseResults(InputError):
    """A run in which something failed lacks results that the folder holds."""


@contextmanager
def claimed(folder: Path, names: Iterable[str]) -> Iterator[None]:
    """Keep other runs out of a folder, having checked that these files can be written there without loss."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / _LOCK, blocking=False, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is using {folder}; wait for it to end, or choose another folder") from None
    try:
        _move_in(folder)  # a crash may have left this half done
        _check_free(folder, names)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows removes no open file, but there filelock does it on release
                (folder / _LOCK).unlink()
        lock.release()


def save_run(folder: str | os.PathLike[str], files: Mapping[str, str], record: Mapping[str, Any]) -> None:
    """Put these files and their record in place of those of the folder's earlier run: all of them, or none."""
    folder = Path(folder)
    contents = {name: text.encode() for name, text in files.items()}
    record = {**record, "files": {name: _digest(content) for name, content in contents.items()}}
    contents[RECORD] = (json.dumps(record, indent=2, ensure_ascii=False, default=_plain) + "\n").encode()
    with claimed(folder, contents):
        if record["failures"] and _finished_in(folder) - _finished(files):
            raise WouldLoseResults(f"{folder} is left as it was, since it holds results that this run did not finish")
        shutil.rmtree(folder / _DRAFT, ignore_errors=True)
        try:
            for name, content in contents.items():
                write_file(folder / _DRAFT / name, content)
                if (folder / name).exists():
                    shutil.copymode(folder / name, folder / _DRAFT / name)
            (folder / _DRAFT).rename(folder / _READY)
        finally:
            shutil.rmtree(folder / _DRAFT, ignore_errors=True)
            _move_in(folder)


def _move_in(folder: Path) -> None:
    """Replace the earlier run's files with those that are ready. The record goes last, so this can be done again."""
    ready = folder / _READY
    if not ready.exists():
        return
    if (ready / RECORD).exists():
        new = _listed(ready).keys() - {RECORD}
        for name in _intact(folder) - new - {RECORD}:
            (folder / name).unlink()
        for name in [*new, RECORD]:
            if (ready / name).exists():
                (ready / name).replace(folder / name)
    ready.rmdir()


def _check_free(folder: Path, names: Iterable[str]) -> None:
    intact = _intact(folder)
    for name in names:
        if os.path.lexists(folder / name) and name not in intact:
            why = "was changed after dtbench wrote it" if name in _listed(folder) else "is not from an earlier run"
            raise InputError(f"{folder / name} {why}, and would be overwritten; move it, or choose another folder")


def _listed(folder: Path) -> dict[str, str | None]:
    """The files that the folder's record accounts for, with their hashes where it has them."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if "dtbench" not in record["versions"]:
            return {}
        files = record.get("files") or dict.fromkeys(_names_without_list(record["options"]))
        return {name: digest for name, digest in files.items() if name == Path(name).name} | {RECORD: None}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _names_without_list(options: Mapping[str, Any]) -> list[str]:
    """Version 0.1.0 did not list its files, but its options show the command."""
    command = "tune" if "grid" in options else "run" if "cv" in options else "scale"
    return [*DOCUMENTS, *TABLES[command], *([PREDICTIONS] if options.get("predictions") else [])]


def _intact(folder: Path) -> set[str]:
    """The earlier run's files that are still as it wrote them."""
    present = {name: digest for name, digest in _listed(folder).items() if (folder / name).is_file()}
    return {name for name, digest in present.items() if not digest or digest == _digest((folder / name).read_bytes())}


def _digest(content: bytes) -> str:
    """Version control may have changed the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def holds_experiment(folder: str | os.PathLike[str]) -> bool:
    """Whether the folder has the results of fitting something."""
    return bool(_finished_in(Path(folder)))


def _finished_in(folder: Path) -> Counter[Any]:
    names = _intact(folder) & {tables[0] for tables in TABLES.values()}
    return _finished({name: (folder / name).read_text("utf-8", "replace") for name in names})


def _finished(files: Mapping[str, str]) -> Counter[Any]:
    """What a run's files have results for: each learner on a data set, at a size; or so many settings."""
    return Counter(
        (name, row.get("dataset"), row.get("learner"), row.get("rows"))
        for name, *_ in TABLES.values()
        for row in csv.DictReader(io.StringIO(files.get(name, "")))
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
