"""Runs a task in a child process, so that a learner that crashes or cannot be stopped takes nothing else with it.

Each child is the one worker of a loky executor, which makes it plain whose task it died of. Children are kept for
further tasks, and each holds on to the last data that it was sent. The loky is joblib's, which scikit-learn loads
in any case: a second copy would share its name in multiprocessing, and get its locks.
"""

import atexit
import faulthandler
import gc
import multiprocessing
import multiprocessing.util
import os
import pickle
import re
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

import cloudpickle
import psutil

from dtbench.runtime.runner import checkpoint

_IDLE_SECONDS = 300  # after which a child ends
_POLL_SECONDS = 0.1
# Libraries read these when they are loaded, which may be in the middle of a fit.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)


class ProcessDied(Exception):
    """The child ended in the middle of a task."""


class CannotSend(Exception):
    """The task cannot be rebuilt in another process."""


class Job(NamedTuple):
    """function(data, *arguments), and what a child must be like to run it."""

    function: Callable[..., Any]
    data: Any
    data_key: str  # equal only for equal data
    arguments: tuple[Any, ...]
    threads: int
    code: Mapping[str, str]  # a hash of each outside package that it may import
    has_time_limit: bool
    hear: Callable[[str], None]  # is given what the child printed meanwhile, even if it died


class _Reply(NamedTuple):
    result: Any
    warnings: list[tuple[str, type[Warning], str, int]]


class _Child:
    """The parent's side of one child."""

    def __init__(self, threads: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self._threads = threads
        self._surroundings: tuple[Any, ...] | None = _surroundings()
        self._code: dict[str, str] = {}
        descriptor, name = tempfile.mkstemp(prefix="dtbench-")
        self._printed = os.fdopen(descriptor, "rb")
        self._printed_path = Path(name)
        # Unbuffered holds for C's streams too, so what a learner prints is in the file even if it then crashes.
        variables = dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {"PYTHONFAULTHANDLER": "", "PYTHONUNBUFFERED": "1"}
        arguments = os.getpid(), _import_path(), self._printed_path
        self._executor = ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, initializer=_settle_in, initargs=arguments, env=variables
        )

    def suits(self, job: Job) -> bool:
        """Whether it is as a new child would be. It may have imported a package that was edited since."""
        is_current = all(self._code.get(package, digest) == digest for package, digest in job.code.items())
        return is_current and self._threads == job.threads and self._surroundings in (None, _surroundings())

    def warm_up(self) -> None:
        """Start now, for a command whose surroundings change only by what its libraries set as they are imported."""
        self._surroundings = None
        with _allowing_children():
            self._executor.submit(_import, "dtbench.experiments.conditions")

    def run(self, job: Job, last_words: Path | None) -> _Reply:
        self._code.update(job.code)
        self._surroundings = self._surroundings or _surroundings()
        request = _pickled((job.function, job.arguments))
        try:
            reply = self._call(request, job.data_key, None, last_words)
            return reply or self._call(request, job.data_key, _pickled(job.data), last_words)
        finally:
            if not self._printed.closed:  # by Ctrl-C, in another thread
                job.hear(self._printed.read().decode(errors="replace"))

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._printed.close()
        self._printed_path.unlink(missing_ok=True)

    def _call(self, *arguments: Any) -> Any:
        with _allowing_children():
            future = self._executor.submit(_serve, _import_path(), *arguments)
        while not wait([future], _POLL_SECONDS).done:
            checkpoint()
        return future.result()


_lock = threading.RLock()
_idle: list[_Child] = []
_busy: set[_Child] = set()
_warned: dict[Any, Any] = {}


def in_child(job: Job) -> Any:
    """The job's result. Within it, `fatal_after` raises TimeoutError here; any other death raises ProcessDied."""
    from joblib.externals.loky import BrokenProcessPool

    with ExitStack() as stack:
        # An exit status does not tell the watchdog from a learner that exits, but only the watchdog writes here.
        last_words = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stack") if job.has_time_limit else None
        try:
            with _borrowed_child(job) as child:
                reply = child.run(job, last_words)
        except BrokenProcessPool as error:
            if last_words and last_words.exists() and last_words.stat().st_size:
                raise TimeoutError from None
            raise ProcessDied(_cause_of_death(error)) from None
    for warning in reply.warnings:
        warnings.warn_explicit(*warning, registry=_warned)
    return reply.result


def start_child(threads: int) -> None:
    """Have a child do its imports while this process does its own."""
    with _lock:
        if not _idle:
            _idle.append(_new_child(threads))
            _idle[0].warm_up()


def stop_children() -> None:
    """End every child at once, whatever it is doing."""
    with _lock:
        for child in (*_idle, *_busy):
            child.stop()
        _forget_children()


@contextmanager
def _borrowed_child(job: Job) -> Iterator[_Child]:
    with _lock:
        child = next((child for child in reversed(_idle) if child.suits(job)), None)
        if child:
            _idle.remove(child)
        else:
            if _idle:
                _idle.pop(0).stop()  # so there are never more children than have worked at once
            child = _new_child(job.threads)
        _busy.add(child)
    is_fit_for_more = False
    try:
        yield child
        is_fit_for_more = True
    except CannotSend:
        is_fit_for_more = True
        raise
    finally:
        with _lock:
            if child in _busy:
                _busy.remove(child)
                if is_fit_for_more:
                    _idle.append(child)
                else:
                    child.stop()


def _new_child(threads: int) -> _Child:
    if not _idle and not _busy:  # a process that multiprocessing started would wait at its exit for idle children
        multiprocessing.util.Finalize(None, stop_children, exitpriority=30)
        _start_quiet_tracker()
    return _Child(threads)


def _start_quiet_tracker() -> None:
    """loky's tracker frees its semaphores after Ctrl-C or a crash, and would then warn the user of a leak."""
    from joblib.externals.loky.backend.resource_tracker import ensure_running

    before = os.environ.get("PYTHONWARNINGS")
    os.environ["PYTHONWARNINGS"] = "ignore"
    try:
        ensure_running()
    finally:
        if before is None:
            del os.environ["PYTHONWARNINGS"]
        else:
            os.environ["PYTHONWARNINGS"] = before


def _forget_children() -> None:
    _idle.clear()
    _busy.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_children)


@contextmanager
def _allowing_children() -> Iterator[None]:
    """A pool's or cluster's worker may start no process, lest it be orphaned. These end with their parent."""
    process = multiprocessing.current_process()
    with _lock:
        was_daemon = process.daemon
        process.daemon = False
        try:
            yield
        finally:
            process.daemon = was_daemon


def _surroundings() -> tuple[Any, ...]:
    return Path.cwd(), list(sys.path), dict(os.environ)


def _import_path() -> list[str]:
    return [os.path.abspath(path) for path in sys.path]  # noqa: PTH100 (links are to stay)


def _pickled(value: Any) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise CannotSend(str(error)) from None


def _cause_of_death(error: Exception) -> str:
    """From loky's message, which lists exit codes as in {SIGSEGV(-11)} or {EXIT(3)}."""
    found = re.search(r"\{(\w+)\((-?\d+)\)\}", str(error))
    if not found:
        return "its process died"
    name, code = found.groups()
    if int(code) >= 0:
        return f"its process ended with status {code}"
    return f"its process was killed by {name}" + (", perhaps for lack of memory" if name == "SIGKILL" else "")


# All that follows runs in the child.

_held: dict[str, Any] = {}
_last_words: IO[str] | None = None


@contextmanager
def fatal_after(seconds: float | None) -> Iterator[None]:
    """In a child, end the process if the block takes longer, even inside compiled code. Compiling does not count."""
    file = _last_words
    if file is None or seconds is None:
        yield
        return

    from numba.core import event

    class Watchdog(event.Listener):
        depth = 1  # of the calls at the compiler's lock, and one until the block begins

        def on_start(self, _event: Any) -> None:
            self.depth += 1
            faulthandler.cancel_dump_traceback_later()

        def on_end(self, _event: Any) -> None:
            self.depth -= 1
            if not self.depth and seconds and file:
                faulthandler.dump_traceback_later(seconds, exit=True, file=file)

    watchdog = Watchdog()
    with event.install_listener("numba:compiler_lock", watchdog):
        watchdog.on_end(None)
        try:
            yield
        finally:
            watchdog.on_start(None)


def _settle_in(parent: int, paths: list[str], printed: Path) -> None:
    sys.path[:] = paths
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    with printed.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    gc.set_threshold(100_000)  # searching the libraries' objects for cycles slows start-up and exit
    atexit.register(gc.freeze)
    threading.Thread(target=_end_with, args=[parent, printed], daemon=True).start()

    import pandas as pd
    from sklearn.dummy import DummyClassifier

    # A fit that sets off imports is made twice, and scikit-learn imports more when it first meets a DataFrame.
    DummyClassifier().fit(pd.DataFrame({"x": [0]}), [0])


def _import(module: str) -> None:
    import_module(module)


def _end_with(parent: int, printed: Path) -> None:
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    finally:
        with suppress(OSError):
            printed.unlink()
        os._exit(1)


def _serve(
    paths: list[str], request: bytes, data_key: str, data: bytes | None, last_words: Path | None
) -> _Reply | None:
    """None if the data must be sent."""
    global _last_words
    sys.path[:] = paths  # a child that was started early has not heard of the current folder
    try:
        function, arguments = pickle.loads(request)
        if data is not None:
            _held.clear()
            _held[data_key] = pickle.loads(data)
    except Exception as error:
        raise CannotSend(str(error)) from None
    if data_key not in _held:
        return None
    with ExitStack() as stack:
        caught = stack.enter_context(warnings.catch_warnings(record=True))
        _last_words = stack.enter_context(last_words.open("w")) if last_words else None
        result = function(_held[data_key], *arguments)
    return _Reply(result, [(str(each.message), each.category, each.filename, each.lineno) for each in caught])
