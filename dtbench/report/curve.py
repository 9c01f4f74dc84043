"""The results of timing learners at several sizes."""

import math
from bisect import bisect
from typing import Any, ClassVar

import pandas as pd

from dtbench.report.document import Document
from dtbench.report.grid import Grid
from dtbench.report.measures import ABSENT, duration, figure, memory, metric_named
from dtbench.report.standing import terms_note

_BOUNDS = (0.3, 0.85, 1.15)  # of the exponent, between the verdicts; n log n, at about 1.1, is in proportion
_VERDICTS = (
    "hardly depends on the rows",
    "grows more slowly than the rows",
    "grows about in proportion to the rows",
    "grows faster than the rows",
)
_BETWEEN = (  # where the interval crosses one bound
    "grows more slowly than the rows, if at all",
    "grows at most about as fast as the rows",
    "grows at least about as fast as the rows",
)


class Curve(Document, pd.DataFrame):
    """A DataFrame with a row for each learner and size. `fit_seconds` is the median over the samples."""

    _metadata: ClassVar[list[str]] = ["run", "failures", "exponents"]
    exponents: pd.DataFrame

    def conclusions(self) -> list[list[str]]:
        return [growth_conclusion(row) for row in self.exponents.to_dict("records")] or [
            ["No learner finished two sizes, so nothing can be said of growth."]
        ]

    def grids(self) -> list[Grid]:
        by_size = [self._size_grid(dataset, part) for dataset, part in self.groupby("dataset", sort=False)]
        return by_size + [self._exponent_grid()] * bool(len(self.exponents))

    def report(self) -> str:
        from dtbench.report.scaling import scaling_page

        return scaling_page(self, f"Time against rows on {', '.join(self.run['datasets'])}")

    def _csv_files(self) -> dict[str, pd.DataFrame]:
        return {"scale.csv": pd.DataFrame(self), "exponents.csv": self.exponents}

    def _size_grid(self, dataset: str, part: pd.DataFrame) -> Grid:
        about = self.run["datasets"][dataset]
        key = about["metric"]
        rows = [
            [
                row["learner"],
                f"{row['rows']:,}",
                str(row["repeats"]),
                *(duration(row[f"fit_seconds{which}"]) for which in ("", "_min", "_max")),
                memory(row["peak_bytes"]),
                metric_named(key).with_spread(row[key], row[f"{key}_std"]),
                row["scored_on"],
                figure(row["leaves"]),
            ]
            for row in part.to_dict("records")
        ]
        header = ["Learner", "Rows", "Fits", "Fit", "Fastest", "Slowest", "Memory"]
        header += [metric_named(key).heading, "Scored on", "Leaves"]
        return Grid(header, rows, f"{dataset}: median time of a fit", " ".join(terms_note(about, [key])))

    def _exponent_grid(self) -> Grid:
        rows = [
            [
                row["dataset"],
                row["learner"],
                with_interval(row["exponent"], row["low"], row["high"]),
                with_interval(row["last_exponent"], row["last_low"], row["last_high"]),
            ]
            for row in self.exponents.to_dict("records")
        ]
        note = "Time grows as rows to this power: 1 is proportional. In brackets, the 95% confidence interval."
        return Grid(["Data set", "Learner", "All sizes", "Last step"], rows, "Exponents", note, n_labels=2)


def with_interval(value: float, low: float, high: float) -> str:
    """As in "1.05 (0.98 to 1.12)"."""
    if math.isnan(value):
        return ABSENT
    return f"{value:.2f}" + ("" if math.isnan(low) else f" ({low:.2f} to {high:.2f})")


def is_clear(low: float, high: float) -> bool:
    """Whether every exponent in an interval has the same verdict."""
    return not math.isnan(low) and _band(low) == _band(high)


def growth_words(low: float, high: float) -> str:
    """What holds for every exponent in an interval."""
    if is_clear(low, high):
        return _VERDICTS[_band(low)]
    if not math.isnan(low) and _band(high) == _band(low) + 1:
        return _BETWEEN[_band(low)]
    return "was not measured closely enough to say how it grows"


def _band(exponent: float) -> int:
    return bisect(_BOUNDS, round(exponent, 2))  # as it is printed


def growth_conclusion(row: dict[str, Any]) -> list[str]:
    """The verdict on one row of the exponents."""
    last = row["last_exponent"], row["last_low"], row["last_high"]
    return [
        f"On {row['dataset']}, from {row['last_from']:,} to {row['last_to']:,} rows, the time of {row['learner']} "
        f"{growth_words(*last[1:])}.",
        f"Its exponent there is {with_interval(*last)}, and "
        f"{with_interval(row['exponent'], row['low'], row['high'])} over all sizes.",
    ]
