"""asv's result files for one machine and environment. They are only ever added to."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from asv.results import Results, get_filename
from asv.runner import BenchmarkResult
from asv.util import UserError

from dtbench.review.cases import Case
from dtbench.runtime.errors import InputError
from dtbench.runtime.files import write_file


class ResultStore:
    """The stored benchmark results of each commit."""

    def __init__(self, folder: Path, machine: str, environment: str) -> None:
        self._folder = folder
        self._results: dict[str, Results] = {}
        for path in sorted((folder / machine).glob("*.json")):
            if path.name != "machine.json" and (results := _read(path, machine)).env_name == environment:
                self._results[results.commit_hash] = results

    def __contains__(self, commit: str) -> bool:
        return commit in self._results

    def value(self, commit: str, case: Case) -> float | None:
        """A stored number. Failures, skips and results of another version of the benchmark do not count."""
        results = self._results.get(commit)
        benchmark = case.benchmark
        if results is None or results.benchmark_version.get(benchmark["name"]) != benchmark["version"]:
            return None
        value = results.get_result_value(benchmark["name"], benchmark["params"])[case.index]
        return None if value is None or math.isnan(value) else value

    def add(self, blank: Results, runs: Mapping[Case, Sequence[BenchmarkResult]]) -> None:
        """Keep the runs of cases that have no stored number. `blank` stands in if the commit has no file yet."""
        commit = blank.commit_hash
        new = {case: its_runs for case, its_runs in runs.items() if its_runs and self.value(commit, case) is None}
        if not new:
            return
        results = self._results.setdefault(commit, blank)
        for case, its_runs in new.items():
            results.add_result(case.benchmark, _pool(case, its_runs), record_samples=True, selected_idx={case.index})
        name = get_filename(results.params["machine"], commit, results.env_name)
        with TemporaryDirectory() as draft:  # asv writes in place
            results.save(draft)
            write_file(self._folder / name, Path(draft, name).read_bytes())


def _pool(case: Case, runs: Sequence[BenchmarkResult]) -> BenchmarkResult:
    """Several runs of a case as one."""
    at = case.index
    last = runs[-1]
    if last.result[at] is None:
        return last
    result = list(last.result)
    samples = list(last.samples)
    if samples[at]:
        samples[at] = [sample for run in runs for sample in run.samples[at] or ()]
    else:
        result[at] = median(run.result[at] for run in runs)
    return last._replace(result=result, samples=samples)


def _read(path: Path, machine: str) -> Results:
    try:
        results = Results.load(str(path), machine_name=machine)
        for name in results.get_all_result_keys():
            _check_row(name, results._results[name], results.get_result_params(name))
    except (UserError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = str(error).replace(f" '{path}'", "")
        raise InputError(
            f"the result file {path} is damaged ({cause}); restore it, or delete it to measure again"
        ) from None
    return results


def _check_row(name: str, values: list[object] | None, params: list[list[str]]) -> None:
    expected = math.prod(map(len, params))
    if values is not None and (len(values) != expected or not all(isinstance(v, int | float | None) for v in values)):
        raise ValueError(f"{name} should hold {expected} numbers")
