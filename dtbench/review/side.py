"""One commit of a review: runs its benchmarks one case at a time, so that two commits can take turns."""

import logging
import shutil
from collections import defaultdict
from typing import Any

from asv.runner import BenchmarkResult, Spawner, fail_benchmark, get_spawner, run_benchmark
from asv.util import check_output

from dtbench.review.cases import Benchmark, Case, Value
from dtbench.review.project import Project

_LONGEST_CAUSE = 100  # the log has the rest


class _Interpreter:
    """asv's environment, with one commit's package ahead of whichever is installed."""

    def __init__(self, project: Project, commit: str) -> None:
        self._python = project.environment.find_executable("python")
        # asv's launcher obeys the first of these paths, and the processes that a benchmark starts the second.
        paths = dict.fromkeys(["ASV_PYTHONPATH", "PYTHONPATH"], str(project.package(commit)))
        self.env_vars = {**project.environment.env_vars, **paths, "ASV": "true", "ASV_COMMIT": commit}

    def run(self, arguments: list[str], **options: Any) -> Any:
        return check_output([self._python, *arguments], **options)


class Side:
    """The base or the head, with the runs that were made on it. Close it to store them."""

    def __init__(self, project: Project, commit: str) -> None:
        self.commit = commit
        self._project = project
        self._spawner: Spawner | None = None
        self._caches: dict[str, tuple[str | None, str | None]] = {}  # each setup_cache's folder, or why it has none
        self._runs: dict[Case, list[BenchmarkResult]] = defaultdict(list)

    def stored(self, case: Case) -> float | None:
        """The case's number in this commit's result file, if it has one."""
        return self._project.store.value(self.commit, case)

    def measure(self, case: Case) -> Value:
        """Run the case in a new process. Of its timed samples the least counts, as interference only adds time."""
        run = self._run({"timeout": self._project.conf.default_benchmark_timeout, **case.benchmark}, case.index)
        if not isinstance(value := run.result[case.index], int | float | None):
            run = run._replace(stderr=f"it returned {value!r}, not a number")
            run.result[case.index] = None
        if run.result[case.index] is None:
            logging.error("%s failed on %s:\n%s", case.name, self.commit, run.stderr)
        self._runs[case].append(run)
        samples = run.samples[case.index]
        return min(samples) if samples else run.result[case.index]

    def failure(self, case: Case) -> str | None:
        """The last line that the case printed, if it failed."""
        failed = [run for run in self._runs.get(case, ()) if run.result[case.index] is None]
        if not failed:
            return None
        _, _, last_line = failed[0].stderr.strip().rpartition("\n")
        return last_line[:_LONGEST_CAUSE]

    def stop(self) -> None:
        """End the process that benchmarks are forked from. The next measurement starts another."""
        if self._spawner:
            self._spawner.close()
            self._spawner = None

    def close(self) -> None:
        """Store what was measured, and clear up."""
        self._project.store.add(self._project.blank_results(self.commit), self._runs)
        self.stop()
        for folder, _ in self._caches.values():
            if folder:
                shutil.rmtree(folder, ignore_errors=True)

    def _run(self, benchmark: Benchmark, index: int) -> BenchmarkResult:
        if self._spawner is None:
            conf = self._project.conf
            interpreter = _Interpreter(self._project, self.commit)
            self._spawner = get_spawner(interpreter, conf.benchmark_dir, conf.launch_method)
            imported, output = self._spawner.preimport()
            if not imported:
                self.stop()
                return fail_benchmark(benchmark, output)
        folder = None
        if key := benchmark.get("setup_cache_key"):
            if key not in self._caches:
                self._caches[key] = self._spawner.create_setup_cache(benchmark["name"], benchmark["timeout"], "{}")
            folder, output = self._caches[key]
            if folder is None:
                return fail_benchmark(benchmark, output)
        return run_benchmark(benchmark, self._spawner, profile=False, selected_idx={index}, cwd=folder)
