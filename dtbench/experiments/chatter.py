"""Keeps what learners print in a log, apart from the results."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from dtbench.runtime.errors import notify

LOG = "learners.log"


class ChatterLog:
    """A file in the folder of results or else a temporary one. It is made only if a learner prints."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._path: Path | None = None

    def add(self, heading: str, printed: str) -> None:
        """Append what one task printed."""
        if not printed.strip():
            return
        if self._path is None:
            self._path = self._folder / LOG if self._folder else _temporary_file()
            notify(f"what the learners print is in {self._path}")
        with self._path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"== {heading}\n{printed.rstrip()}\n")

    @contextmanager
    def listening(self, heading: str) -> Iterator[None]:
        """Add what this process prints on standard output within the block. Standard error has the progress on it."""
        with tempfile.TemporaryFile("a+", buffering=1, encoding="utf-8", errors="replace") as file:
            sys.stdout.flush()
            standard_output = os.dup(1)
            os.dup2(file.fileno(), 1)
            try:
                with redirect_stdout(file):
                    yield
            finally:
                os.dup2(standard_output, 1)
                os.close(standard_output)
                file.seek(0)
                self.add(heading, file.read())


def _temporary_file() -> Path:
    descriptor, name = tempfile.mkstemp(prefix="dtbench-", suffix=f"-{LOG}")
    os.close(descriptor)
    return Path(name)
