"""Keeps finished tasks on disk, so that an interrupted job can go on where it stopped."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from dtbench.runtime.errors import InputError

_START_OF_ENTRY = re.compile(rb'\[("[0-9a-f]{64}", |"[0-9a-f]{0,64}"?,?\s*\Z|\s*\Z)')  # which may be cut short


class Journal:
    """One line of JSON for each task, under a hash of all that its result depends on.

    A line counts once it is whole; one that a crash cut short does not parse, and its task is done again. Lines are
    only ever added, and the last with a key holds. A `fresh` journal gives nothing back.
    """

    def __init__(self, path: str | os.PathLike[str], fresh: bool = False) -> None:
        self.path = Path(path)
        self._fresh = fresh
        self._entries: dict[str, Any] = {}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            file.seek(0)
            first = next(filter(bytes.strip, file), None)
            if first and not _START_OF_ENTRY.match(first):
                raise InputError(f"{path} is not a journal of fits, and would be spoiled; move it or choose another")
            file.seek(0)
            for line in file:
                with suppress(ValueError, TypeError):
                    key, value = json.loads(line)
                    self._entries[key] = value

    def get(self, key: str) -> Any:
        """What is stored under the key, or None."""
        if not self._fresh:
            return self._entries.get(key)
        if self._entries.pop(key, None) is not None:
            self.add(key, None)  # if this job is interrupted, the one that resumes it must not find the old result
        return None

    def add(self, key: str, value: Any) -> None:
        """Store a value, in one write so that two jobs can share the file."""
        line = json.dumps([key, value], default=lambda array: array.tolist())
        with self.path.open("ab", buffering=0) as file:
            file.write(f"\n{line}".encode())
