"""What counts as worse, and how much evidence it takes to say so."""

import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from dtbench.review.cases import Value

MOST_PAIRS = 24


class Verdict(StrEnum):
    """In the order of a report."""

    WORSE = "worse"
    CHANGED = "changed"
    FAILED = "failed"
    LOST = "no longer runs"
    UNCLEAR = "too noisy to tell"
    BETTER = "better"
    NEW = "new"
    SAME = "same"
    SKIPPED = "skipped"


class Pair(NamedTuple):
    """One case's value on each of the two commits."""

    base: Value
    head: Value


class Rule(NamedTuple):
    """How one unit is judged. Higher is always worse."""

    worse: str
    better: str
    tolerance: float
    absolute: bool = False  # the tolerance is a difference, not a share of the lower value
    blame_at: int = 1  # the score at which the head is blamed: see judge
    clear_at: int = -1
    drifts: bool = False  # depends on how fast the machine is at that minute

    def exceeds(self, high: float, low: float, share: float = 1.0) -> bool:
        """Whether `high` is above `low` by more than this share of the tolerance."""
        return high - low > share * self.tolerance * (1 if self.absolute else abs(low))

    def agrees(self, pair: Pair) -> bool:
        """Whether the values lie well inside the tolerance of each other."""
        base, head = pair
        if base is None or head is None or not math.isfinite(base - head):
            return False
        return not self.exceeds(max(base, head), min(base, head), share=0.5)


FINGERPRINT = Rule("tree changed", "tree changed", 0.0)
ERROR_UNITS = ("percent", "rmse")

_RULES = {
    "seconds": Rule("slower", "faster", 0.10, blame_at=8, clear_at=-2, drifts=True),
    "exponent": Rule("steeper growth", "gentler growth", 0.10, absolute=True, blame_at=8, clear_at=-2, drifts=True),
    "bytes": Rule("more memory", "less memory", 0.10, blame_at=3),
    "tasks": Rule("more tasks", "fewer tasks", 0.10, blame_at=3),
    "percent": Rule("less accurate", "more accurate", 0.5, absolute=True),
    "rmse": Rule("less accurate", "more accurate", 0.01),
    "leaves": Rule("larger tree", "smaller tree", 0.05),
    "levels": Rule("deeper tree", "shallower tree", 0.05),
    "fingerprint": FINGERPRINT,
}
_ANY_OTHER_UNIT = Rule("higher", "lower", 0.10, blame_at=3)


def rule_for(unit: str) -> Rule:
    """How results in this unit are judged."""
    return _RULES.get(unit, _ANY_OTHER_UNIT)


def measured(pairs: Sequence[Pair]) -> list[tuple[float, float]]:
    """The base's and the head's value in each pair where neither failed."""
    return [(base, head) for base, head in pairs if base is not None and head is not None]


def judge(rule: Rule, pairs: Sequence[Pair]) -> Verdict | None:
    """The verdict on these pairs of measurements, or None if it takes another pair.

    This is a sequential sign test. A pair scores +1 if the head is worse by more than the tolerance, -1 if the two
    are within it, and -2 if the head is that much better, which shows noise as large as the change suspected. So the
    noisier the machine, the more pairs it takes, and no single wild measurement decides.
    """
    if any(None in pair for pair in pairs):
        return Verdict.FAILED
    values = measured(pairs)
    for base, head in values:
        if math.isnan(head):
            return Verdict.SKIPPED if math.isnan(base) else Verdict.LOST
        if math.isnan(base):
            return Verdict.NEW
    if len(values) < -rule.clear_at:
        return None
    if rule is FINGERPRINT:
        return Verdict.SAME if all(base == head for base, head in values) else Verdict.CHANGED
    worse = sum(rule.exceeds(head, base) for base, head in values)
    better = sum(rule.exceeds(base, head) for base, head in values)
    score = worse - (len(values) - worse) - better
    if score >= rule.blame_at:
        return Verdict.WORSE
    if better == len(values):
        return Verdict.BETTER if better >= min(rule.blame_at, 4) else None
    if score <= rule.clear_at:
        return Verdict.SAME
    return Verdict.UNCLEAR if len(values) >= MOST_PAIRS else None
