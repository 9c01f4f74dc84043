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
    judges_learning: bool = True  # a score near a guess's means that nothing was learned, so no learner is called best

    def words(self, value: float) -> str:
        """A score as it is written."""
        if math.isnan(value):
            return ABSENT
        return f"{value:.1%}" if self.is_share else figure(value, 4) if self.has_unit else f"{value:.3f}"

    def with_spread(self, mean: float, spread: float) -> str:
        """A score with its standard deviation, if it has one."""
        return self.words(mean) + ("" if math.isnan(spread) else f" ± {self.words(spread).removesuffix('%')}")

    def share_gained(self, score: float, baseline: float) -> float:
        """How far a score has come from a baseline towards a perfect score."""
        room = 1 - baseline if self.sign > 0 else baseline
        return self.sign * (score - baseline) / abs(room) if room else 0.0

    @property
    def heading(self) -> str:
        """The label, for the top of a column. A scorer's name stays as it is typed."""
        return self.label if "_" in self.label else self.label[0].upper() + self.label[1:]


METRICS = {
    "accuracy": Metric("accuracy", is_share=True),
    "balanced_accuracy": Metric("balanced accuracy", is_share=True),
    "precision": Metric("precision"),
    "recall": Metric("recall"),
    "f1": Metric("F1"),
    "kappa": Metric("kappa"),
    "mcc": Metric("MCC"),
    "auc": Metric("AUC"),
    "average_precision": Metric("average precision"),
    "log_loss": Metric("log loss", -1, counts_rows=False),
    "brier": Metric("Brier score", -1, counts_rows=False),
    "cost": Metric("cost", -1, has_unit=True, counts_rows=False, judges_learning=False),
    "rmse": Metric("RMSE", -1, regression=True, has_unit=True, counts_rows=False),
    "mae": Metric("MAE", -1, regression=True, has_unit=True, counts_rows=False),
    "r2": Metric("R²", regression=True, counts_rows=False),
}
RANKING_METRICS = ("auc", "average_precision")  # which margins give as well as probabilities do
PROBABILITY_METRICS = (*RANKING_METRICS, "log_loss", "brier")

_LOSS_WORDS = ("loss", "error", "cost", "deviance")


def metric_named(name: str) -> Metric:
    """A built-in metric, or else a scorer. Higher is better for a scorer, unless its name ends as that of a loss."""
    if name in METRICS:
        return METRICS[name]
    is_loss = name.endswith(_LOSS_WORDS) and not name.startswith("neg_")
    return Metric(name, -1 if is_loss else 1, has_unit=True, counts_rows=False, judges_learning=False)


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
    """Seconds, or milliseconds where they are under one."""
    if math.isnan(seconds):
        return ABSENT
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1e3, 3 if seconds >= 1e-3 else 2)} ms"


def memory(size: float) -> str:
    """Bytes, in the largest unit that they fill."""
    unit, name = (1e9, "GB") if size >= 1e9 else (1e6, "MB") if size >= 1e6 else (1e3, "kB")
    return ABSENT if math.isnan(size) else f"{figure(size / unit)} {name}"


def p_value(p: float) -> str:
    """To three places."""
    return ABSENT if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
