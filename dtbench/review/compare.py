"""Gathers just enough measurements of two commits to judge every case."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

from dtbench.review.cases import Case
from dtbench.review.findings import Finding, Review
from dtbench.review.project import Project, open_project
from dtbench.review.side import Side
from dtbench.review.verdicts import ERROR_UNITS, Pair, Verdict, judge, rule_for
from dtbench.runtime.errors import InputError

Say = Callable[[str], None]  # hears of each stage
Track = Callable[[Sequence[Case]], Iterable[Case]]  # wraps the cases of one round, as a progress bar does

# A process can be lucky in its memory layout, and so are all that fork from it: blame must rest on more than one.
_ROUNDS_PER_LAUNCH = 4


def review(
    base: str,
    head: str,
    bench: Sequence[str] = (),
    *,
    machine: str | None = None,
    allow_tree_changes: bool = False,
    say: Say = lambda _: None,
    track: Track = iter,
) -> Review:
    """Judge `head` against `base` in the current repository, on the cases that match any regex in `bench`."""
    try:
        patterns = [re.compile(pattern) for pattern in bench or [""]]
    except re.error as error:
        raise InputError(f"{error.pattern!r} is not a regular expression: {error}") from None
    with open_project(Path.cwd(), machine) as project:
        base = project.resolve(base)
        head = project.resolve(head)
        say(f"building {head[:8]}; the first time, asv also makes its environment")
        every_case = project.discover(head)
        cases = [case for case in every_case if not case.is_yardstick and any(p.search(case.name) for p in patterns)]
        if not cases:
            raise InputError(f"no benchmark of the project's code matches {' or '.join(bench)}")
        timed = any(rule_for(case.unit).drifts for case in cases)
        yardstick = next((case for case in every_case if case.is_yardstick and timed), None)
        with closing(Side(project, base)) as base_side, closing(Side(project, head)) as head_side:
            findings = _find(base_side, head_side, cases, yardstick, say, track)
        return Review(
            base,
            head,
            project.machine,
            tuple(_tell_error(findings[case], findings.values()) for case in cases),
            findings.get(yardstick) if yardstick else None,
            _history(project, head, cases + ([yardstick] if yardstick else [])),
            allow_tree_changes,
        )


def _find(
    base: Side, head: Side, cases: list[Case], yardstick: Case | None, say: Say, track: Track
) -> dict[Case, Finding]:
    """Go round the undecided cases, measuring each on both commits back to back, until none is left."""
    cases = [yardstick, *cases] if yardstick else cases
    findings = _settled_by_store(base, head, cases, yardstick)
    pairs: dict[Case, list[Pair]] = {case: [] for case in cases if case not in findings}
    for number in count(1):
        if not pairs:
            break
        say(f"round {number}: {next(iter(pairs)).name if len(pairs) == 1 else f'{len(pairs)} benchmarks'}")
        for case in track(list(pairs)):
            reuse = number == 1 and not rule_for(case.unit).drifts
            pairs[case].append(_reuse(base, head, case) if reuse else _measure(base, head, case, number % 2 == 0))
            verdict = judge(rule_for(case.unit), pairs[case])
            if verdict or (case is yardstick and number == 2):
                findings[case] = Finding(case, verdict or Verdict.SAME, tuple(pairs.pop(case)), _why(base, head, case))
        if number % _ROUNDS_PER_LAUNCH == 0:
            base.stop()
            head.stop()
    return findings


def _settled_by_store(base: Side, head: Side, cases: list[Case], yardstick: Case | None) -> dict[Case, Finding]:
    """Timings from separate runs can only clear a case, and only if the machine ran at one speed in both."""
    stored = {case: Pair(base.stored(case), head.stored(case)) for case in cases if rule_for(case.unit).drifts}
    agreed = [case for case, pair in stored.items() if rule_for(case.unit).agrees(pair)]
    if yardstick not in agreed:
        return {}
    return {case: Finding(case, Verdict.SAME, (stored[case],), "stored") for case in agreed}


def _reuse(base: Side, head: Side, case: Case) -> Pair:
    after = head.stored(case)
    after = head.measure(case) if after is None else after
    # A skip may be due to today's settings, under which the base would skip too.
    before = None if after is not None and math.isnan(after) else base.stored(case)
    return Pair(base.measure(case) if before is None else before, after)


def _measure(base: Side, head: Side, case: Case, head_first: bool) -> Pair:
    """The order alternates, so that a machine that is slowing down favours neither commit."""
    if head_first:
        return Pair(head=head.measure(case), base=base.measure(case))
    return Pair(base.measure(case), head.measure(case))


def _why(base: Side, head: Side, case: Case) -> str:
    failures = {"head": head.failure(case), "base": base.failure(case)}
    return "; ".join(f"{side}: {line}" for side, line in failures.items() if line is not None)


def _tell_error(finding: Finding, findings: Iterable[Finding]) -> Finding:
    """Say of a changed tree what became of its error."""
    if finding.verdict is Verdict.CHANGED:
        for other in findings:
            if other.case.unit in ERROR_UNITS and _subject(other.case) == _subject(finding.case):
                held = other.verdict is Verdict.SAME
                return replace(finding, note="though its accuracy held" if held else other.cells()[0])
    return finding


def _subject(case: Case) -> tuple[str, dict[str, str]]:
    return case.benchmark["name"].rpartition(".")[0], case.params


def _history(project: Project, head: str, cases: list[Case]) -> dict[str, dict[Case, float]]:
    history = {
        commit: {case: value for case in cases if (value := project.store.value(commit, case)) is not None}
        for commit in project.ancestry(head)
        if commit in project.store
    }
    return {commit: values for commit, values in history.items() if values}
