"""What a review found, in words and numbers."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import median

from dtbench.report.measures import ABSENT, duration, figure, memory
from dtbench.review.cases import Case
from dtbench.review.verdicts import FINGERPRINT, Pair, Rule, Verdict, measured, rule_for
from dtbench.runtime.files import printable

CLEAN = 0
REGRESSION = 1
COULD_NOT_TELL = 2
COLUMNS = ("verdict", "benchmark", "base", "head", "change", "evidence")


@dataclass(frozen=True)
class Finding:
    """The verdict on one case, with the measurements behind it."""

    case: Case
    verdict: Verdict
    pairs: tuple[Pair, ...]
    note: str = ""

    @property
    def rule(self) -> Rule:
        """How the case's unit is judged."""
        return rule_for(self.case.unit)

    @property
    def typical(self) -> tuple[float, float]:
        """Each commit's median, or NaN."""
        base, head = (
            [v for v in side if v is not None and not math.isnan(v)] for side in zip(*self.pairs, strict=True)
        )
        return median(base or [math.nan]), median(head or [math.nan])

    def cells(self) -> tuple[str, ...]:
        """One text for each of COLUMNS."""
        words = {Verdict.WORSE: self.rule.worse, Verdict.CHANGED: self.rule.worse, Verdict.BETTER: self.rule.better}
        base, head = (_with_unit(value, self.case.unit) for value in self.typical)
        return words.get(self.verdict, self.verdict), self.case.name, base, head, self._change(), self._evidence()

    def _change(self) -> str:
        """The median over the pairs, each of which saw the machine at one speed."""
        values = measured(self.pairs)
        if self.rule is FINGERPRINT or not values or any(math.isnan(base - head) for base, head in values):
            return ""
        if self.rule.absolute or not all(base for base, _ in values):
            return f"{median(head - base for base, head in values):+.2f}"
        return f"{median(head / base - 1 for base, head in values):+.1%}"

    def _evidence(self) -> str:
        if self.note or len(self.pairs) == 1:
            return self.note
        values = measured(self.pairs)
        if self.verdict is Verdict.BETTER:
            return f"in all {len(values)} pairs"
        return f"worse in {sum(self.rule.exceeds(head, base) for base, head in values)} of {len(values)} pairs"


def _with_unit(value: float, unit: str) -> str:
    if math.isnan(value):
        return ABSENT
    if unit == "fingerprint":
        return f"{round((value - 1) * 100 * 2**32) % 2**32:08x}"
    if unit == "percent":
        return f"{value:.2f}%"
    if unit == "seconds":
        return duration(value)
    return memory(value) if unit == "bytes" else figure(value, 4)


@dataclass(frozen=True)
class Review:
    """All that was found of the head commit against the base."""

    base: str
    head: str
    machine: str
    findings: tuple[Finding, ...]
    yardstick: Finding | None
    history: dict[str, dict[Case, float]]  # the stored results along the head's ancestry, oldest first
    allow_tree_changes: bool = False

    def _status_for(self, verdict: Verdict) -> int:
        if verdict is Verdict.WORSE or (verdict is Verdict.CHANGED and not self.allow_tree_changes):
            return REGRESSION
        return COULD_NOT_TELL if verdict in (Verdict.FAILED, Verdict.LOST, Verdict.UNCLEAR) else CLEAN

    @property
    def status(self) -> int:
        """The exit status: CLEAN, REGRESSION or COULD_NOT_TELL."""
        statuses = {self._status_for(finding.verdict) for finding in self.findings}
        if REGRESSION in statuses:
            return REGRESSION
        return COULD_NOT_TELL if COULD_NOT_TELL in statuses or not self._compared_any else CLEAN

    @property
    def _compared_any(self) -> bool:
        return any(finding.verdict not in (Verdict.NEW, Verdict.SKIPPED) for finding in self.findings)

    @property
    def notable(self) -> list[Finding]:
        """All but the unchanged and the skipped, gravest first."""
        notable = (finding for finding in self.findings if finding.verdict not in (Verdict.SAME, Verdict.SKIPPED))
        return sorted(notable, key=lambda finding: list(Verdict).index(finding.verdict))

    @property
    def headline(self) -> str:
        """The conclusion, and the two commits."""
        words = {CLEAN: "No regression", REGRESSION: "Regression", COULD_NOT_TELL: "Could not tell"}
        return f"{words[self.status]}: {self.base[:8]} to {self.head[:8]}"

    def remarks(self) -> list[str]:
        """Sentences that count the verdicts and say how to read them."""
        counts = Counter(finding.verdict for finding in self.findings)
        tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
        remarks = [f"Benchmarks on {printable(self.machine)}: {tally}."]
        if not self._compared_any:
            remarks.append("None of them runs on both commits.")
        if self._status_for(Verdict.CHANGED) and counts[Verdict.CHANGED]:
            remarks.append("If the trees were meant to change, pass --allow-tree-changes.")
        if self.yardstick:
            _, _, base, head, *_ = self.yardstick.cells()
            remarks.append(f"The yardstick, which no commit affects, took {base} and {head}.")
        return remarks
