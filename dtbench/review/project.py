"""The repository as asv sees it: its commits, its environment and its suites."""

import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from asv.benchmarks import Benchmarks
from asv.config import Config
from asv.environment import get_environments
from asv.machine import Machine, MachineCollection
from asv.plugin_manager import plugin_manager
from asv.repo import NoSuchNameError, get_repo
from asv.results import Results
from asv.util import ProcessError, UserError
from filelock import FileLock, Timeout

from dtbench.review.cases import Case, cases_of
from dtbench.review.store import ResultStore
from dtbench.runtime.errors import InputError

_LOCATE = "import importlib.util, sys; print(importlib.util.find_spec(sys.argv[1]).submodule_search_locations[0])"


class Project:
    """Use it through open_project."""

    def __init__(self, conf: Config, machine: str | None, scratch: Path, log: Path) -> None:
        self.conf = conf
        self.scratch = scratch
        self._log = log
        self._repo = get_repo(conf)
        self._machine = _describe_machine(machine)
        self.machine = self._machine["machine"]
        environments = list(get_environments(conf, None))
        if len(environments) != 1:
            raise InputError(f"asv.conf.json must give one environment to review in, not {len(environments)}")
        self.environment = environments[0]
        self.store = ResultStore(Path(conf.results_dir).absolute(), self.machine, self.environment.name)

    def resolve(self, name: str) -> str:
        """A commit's full hash."""
        try:
            commit = str(self._repo.get_hash_from_name(name))
        except (NoSuchNameError, ProcessError):
            commit = ""
        if ".." in name or not commit.isalnum():  # git also answers for ranges and options
            raise InputError(f"unknown commit {name!r}")
        return commit

    def ancestry(self, commit: str) -> list[str]:
        """The commit and its first parents, oldest first."""
        return list(reversed(self._repo.get_hashes_from_range(commit)))

    def package(self, commit: str) -> Path:
        """A folder that holds this commit's build. The environment holds one at a time, and a review needs two."""
        folder = self.scratch / commit
        if not folder.exists():
            with self._explained("asv's environment could not be made"):
                self.environment.create()
            with self._explained(f"commit {commit[:8]} does not build"):
                self.environment.install_project(self.conf, self._repo, commit)
                installed = Path(self.environment.run(["-c", _LOCATE, self.conf.project], cwd=self.scratch).strip())
            shutil.copytree(installed, folder / installed.name)
        return folder

    def discover(self, commit: str) -> list[Case]:
        """Every case in the working tree's suites."""
        self.package(commit)
        benchmarks = Benchmarks.discover(self.conf, self._repo, [self.environment], [commit])
        benchmarks.save()
        machine = Machine()
        for name, value in self._machine.items():  # asv's own way to fill one in also writes to the home folder
            setattr(machine, name, value)
        machine.save(self.conf.results_dir)
        return [case for name in sorted(benchmarks) for case in cases_of(benchmarks[name])]

    def blank_results(self, commit: str) -> Results:
        """An empty asv result file for this commit, machine and environment."""
        env = self.environment
        params = {**self._machine, "python": env.python, **env.requirements}
        return Results(
            params, env.requirements, commit, self._repo.get_date(commit), env.python, env.name, env.env_vars
        )

    @contextmanager
    def _explained(self, problem: str) -> Iterator[None]:
        try:
            yield
        except ProcessError:
            raise InputError(f"{problem}; the output is in {self._log}") from None


def _describe_machine(name: str | None) -> dict[str, str]:
    """What `asv machine` stored or, without asking anything, what `asv machine --yes` would."""
    try:
        return dict(MachineCollection.load(name or Machine.get_unique_machine_name()))
    except UserError:
        return {"machine": name} if name else dict(Machine.get_defaults())


@contextmanager
def open_project(start: Path, machine: str | None = None) -> Iterator[Project]:
    """Work in the nearest folder, from `start` up, that has an asv.conf.json."""
    root = next((folder for folder in (start, *start.parents) if (folder / "asv.conf.json").exists()), None)
    if root is None:
        raise InputError("no asv.conf.json here or above; review works in a clone of the repository")
    log = root / ".asv" / "review.log"
    try:
        with chdir(root), FileLock(log.with_suffix(".lock"), timeout=0), _logged(log), TemporaryDirectory() as scratch:
            yield Project(_configure(), machine, Path(scratch), log)
    except Timeout:
        raise InputError(f"another review is running in {root}; two at once would spoil each other's timings") from None
    except UserError as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise InputError(f"asv: {str(error).rstrip('.')}; more is in {log}") from None


def _configure() -> Config:
    try:
        conf = Config.load()
    except ValueError as error:
        raise InputError(f"asv.conf.json is damaged: {error}") from None
    for plugin in conf.plugins:
        plugin_manager.import_plugin(plugin)
    if not hasattr(os, "fork"):
        conf.launch_method = "spawn"
    return conf


@contextmanager
def _logged(path: Path) -> Iterator[None]:
    """asv tells the root logger why a command failed, and prints dots of progress on standard output."""
    handler = logging.FileHandler(path, "w", encoding="utf-8")
    logging.getLogger().addHandler(handler)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        logging.getLogger().removeHandler(handler)
        handler.close()
