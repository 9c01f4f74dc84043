"""Says on standard error how a job is going."""

import math
import sys
import time
from contextlib import AbstractContextManager
from typing import Any, Self

from numba.core import event

from dtbench.cli.main import tell
from dtbench.experiments.execution import Progress


class _Announcer(event.Listener):
    said = False

    def on_start(self, _event: event.Event) -> None:
        if not self.said:
            self.said = True
            tell("First use: compiling kernels. They are kept for later runs, and this is not counted as fitting.")

    def on_end(self, _event: event.Event) -> None:
        pass


def saying_if_compiling() -> AbstractContextManager[Any]:
    """A context that tells the user, once, if Numba starts to compile."""
    return event.install_listener("numba:compile", _Announcer())


class ShownProgress(Progress):
    """A bar on a terminal, and otherwise a line now and then. No thread draws it: that would disturb timed fits."""

    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._shown_at = -math.inf
        self._shown = (0, 0)
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        if self._bar:
            self._bar.stop()

    def read(self, description: str) -> None:
        tell(description)

    def count(self, done: int, total: int) -> None:
        is_due = done == total or time.monotonic() - self._shown_at > (0.1 if self._on_terminal else 10)
        if not is_due or (done, total) == self._shown:
            return
        self._shown_at = time.monotonic()
        self._shown = (done, total)
        if self._on_terminal:
            self._bar = self._bar or _started_bar()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)
        else:
            tell(f"{done} of {total} fits done")


def _started_bar() -> Any:
    from rich import console, progress

    columns = ("Fitting", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    bar = progress.Progress(*columns, console=console.Console(stderr=True), auto_refresh=False, transient=True)
    bar.add_task("fits")
    bar.start()
    return bar
