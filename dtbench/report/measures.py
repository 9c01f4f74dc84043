"""The metrics by name, and how figures are written."""

import math
from collections.abc import Iterable
from typing import NamedTuple

LEVEL = 0.05  # of significance
ABSENT = "-"


class Metric(NamedTuple):
    """How a score is named, ordered and written."""

    label: str
    sign: int = 1  # 1 where higher is better, -1 where lower is
    is_share: bool = False  # written as a percentage
    regression: bool = False
    has_unit: bool = False  # the target's, so it may be of any size
    counts_rows: bool = True  # so it moves in steps, and 1 is perfect

    def words(self, value: float) -> str:
        if math.isnan(value):
            return ABSENT
        return f"{value:.1%}" if self.is_share else figure(value, 4) if self.has_unit else f"{value:.3f}"

    def with_spread(self, mean: float, spread: float) -> str:
        return self.words(mean) + ("" if math.isnan(spread) else f" ± {self.words(spread).removesuffix('%')}")

    def share_gained(self, score: float, baseline: float) -> float:
        """How far a score has come from a baseline towards a perfect score."""
        room = 1 - baseline if self.sign > 0 else baseline
        return self.sign * (score - baseline) / room if room else 0.0

    @property
    def heading(self) -> str:
        return self.label[0].upper() + self.label[1:]


METRICS = {
    "accuracy": Metric("accuracy", is_share=True),
    "balanced_accuracy": Metric("balanced accuracy", is_share=True),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "f1": Metric("F1"),
    "kappa": Metric("kappa"),
    "auc": Metric("AUC"),
    "log_loss": Metric("log loss", -1, counts_rows=False),
    "rmse": Metric("RMSE", -1, regression=True, has_unit=True, counts_rows=False),
    "mae": Metric("MAE", -1, regression=True, has_unit=True, counts_rows=False),
    "r2": Metric("R²", regression=True, counts_rows=False),
}


def metrics_of(regression: bool) -> list[str]:
    """The names of one task's metrics."""
    return [name for name, metric in METRICS.items() if metric.regression == regression]


def listed(names: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def with_verb(names: Iterable[str], singular: str, plural: str) -> str:
    """As in "a is", or "a and b are"."""
    names = list(names)
    return f"{listed(names)} {plural if len(names) > 1 else singular}"


def figure(value: float, digits: int = 3) -> str:
    """A number to a few significant digits, with no exponent at everyday sizes."""
    if math.isnan(value):
        return ABSENT
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ABSENT
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1e3, 3 if seconds >= 1e-3 else 2)} ms"


def memory(size: float) -> str:
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return ABSENT if math.isnan(size) else f"{figure(size / unit)} {name}"


def p_value(p: float) -> str:
    return ABSENT if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
