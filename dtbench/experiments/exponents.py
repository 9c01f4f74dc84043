"""The b of seconds = a * rows**b, from timed fits, with its confidence interval."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from dtbench.report.curve import is_clear
from dtbench.report.measures import LEVEL

Times = Mapping[int, Sequence[float]]  # one learner's seconds for each fit, by rows, in ascending order of rows

_COLUMNS = ["dataset", "learner", "exponent", "low", "high"]
_LAST_STEP_COLUMNS = ["last_from", "last_to", "last_exponent", "last_low", "last_high"]
_TRIMMED = 0.2  # of the fits at each end
_DRIFT = 0.05  # by which the ratio of two times differs between runs, though the fits within each run agree
_LEAST_STEP = 3  # between closer sizes, noise swamps the growth


class Exponent(NamedTuple):
    """With the ends of its 95% confidence interval, which are NaN if there were too few fits."""

    value: float
    low: float
    high: float


def fit_exponent(rows: Sequence[float], seconds: Sequence[float]) -> Exponent:
    """By least squares on logarithms."""
    line = stats.linregress(np.log(rows), np.log(seconds))
    margin = line.stderr * stats.t.ppf(1 - LEVEL / 2, len(rows) - 2) if len(rows) > 2 else math.nan
    return Exponent(line.slope, line.slope - margin, line.slope + margin)


def last_step(times: Times) -> tuple[int, int]:
    """The largest size, after the nearest that is at most a third of it, or else after the smallest."""
    *others, largest = times
    return max((size for size in others if size * _LEAST_STEP <= largest), default=others[0]), largest


def last_exponent(times: Times) -> Exponent:
    """From the median times of the last step. The interval is Yuen's, so a stray fit moves neither."""
    small, large = last_step(times)
    step = math.log(large / small)
    before = np.log(times[small])
    after = np.log(times[large])
    value = (np.median(after) - np.median(before)) / step
    if min(len(before), len(after)) < 2:
        return Exponent(value, math.nan, math.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of times that are all but equal
        interval = stats.ttest_ind(after, before, equal_var=False, trim=_TRIMMED).confidence_interval(1 - LEVEL)
    margin = math.hypot(np.nan_to_num(interval.high - interval.low) / 2, _DRIFT) / step
    return Exponent(value, value - margin, value + margin)


def is_in_doubt(times: Times) -> bool:
    """Whether more fits at the last step could change its verdict."""
    if len(times) < 2:
        return False
    small, large = last_step(times)
    value, low, high = last_exponent(times)
    is_as_close_as_can_be = (high - value) * math.log(large / small) < 1.2 * _DRIFT
    return not is_clear(low, high) and not is_as_close_as_can_be


def exponent_table(seconds: Mapping[tuple[str, str], Times]) -> pd.DataFrame:
    """By data set and learner. Fixed costs flatten the small sizes, so the last step has its own exponent."""
    rows = []
    for key, times in seconds.items():
        if len(times) > 1:
            overall = fit_exponent(list(times), [float(np.median(each)) for each in times.values()])
            rows.append((*key, *overall, *last_step(times), *last_exponent(times)))
    return pd.DataFrame(rows, columns=_COLUMNS + _LAST_STEP_COLUMNS)
