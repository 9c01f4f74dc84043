"""Whether differences between learners on one data set are larger than chance would give."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from dtbench.experiments.folds import Fold
from dtbench.report.measures import LEVEL, metric_named

PAIR_COLUMNS = ["learner_a", "learner_b", "metric", "difference", "t", "p", "p_holm", "significant", "verdict"]

_ROUNDING = 1e-12  # scores this close, relative to their size, are equal


class Test(NamedTuple):
    statistic: float
    p: float


class PairedTest(NamedTuple):
    difference: float
    t: float
    p: float


class FoldSizes(NamedTuple):
    """The mean numbers of rows in a fold."""

    n_train: float
    n_test: float

    @classmethod
    def of(cls, folds: Sequence[Fold], n_rows: int) -> "FoldSizes":
        """For the folds of a table with so many rows."""
        n_train = [n_rows - len(fold.test) if fold.listed_train is None else len(fold.listed_train) for fold in folds]
        return cls(float(np.mean(n_train)), float(np.mean([len(fold.test) for fold in folds])))


def corrected_t_test(differences: np.ndarray, test_to_train: float, least_variance: float = 0.0) -> Test:
    """Nadeau and Bengio's (2003) two-sided test, which allows for the overlap between training sets.

    Differences with no variance have no t. They get the p of the sign test.
    """
    n = len(differences)
    if n < 2:
        return Test(math.nan, math.nan)
    if not differences.any():
        return Test(0.0, 1.0)
    if not least_variance and np.allclose(differences, differences[0], rtol=1e-9, atol=0):
        return Test(math.nan, stats.binomtest(n, n).pvalue)
    variance = max(differences.var(ddof=1), least_variance)
    t = differences.mean() / math.sqrt((1 / n + test_to_train) * variance)
    return Test(t, 2 * stats.t.sf(abs(t), n - 1))


def paired_test(first: np.ndarray, second: np.ndarray, sizes: FoldSizes, metric: str) -> PairedTest:
    """The corrected t-test of two learners' scores on the same folds."""
    differences = np.where(np.isclose(first, second, rtol=_ROUNDING, atol=0), 0.0, first - second)
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return PairedTest(math.nan, math.nan, math.nan)
    mean = differences.mean()
    least_variance = 0.0
    # Scores that count rows move in steps, so folds can agree by luck, but for one being a row longer than another.
    if metric_named(metric).counts_rows and np.ptp(differences) * max(sizes.n_test - 1, 10) <= abs(differences).max():
        if len(differences) == 2:
            differences = np.full(2, mean)
        else:  # the variance of a share of rows, drawn in a little from 0 and 1
            share = (min(abs(mean), 1) * sizes.n_test + 0.5) / (sizes.n_test + 1)
            least_variance = share * (1 - share) / sizes.n_test
    return PairedTest(mean, *corrected_t_test(differences, sizes.n_test / sizes.n_train, least_variance))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjust p-values so that the chance of any false finding among them stays at the level. NaN stays NaN."""
    order = p.argsort()
    remaining = np.count_nonzero(~np.isnan(p)) - np.arange(len(p))
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * remaining), 1)
    return adjusted


def pairwise_tests(scores: Mapping[str, np.ndarray], sizes: FoldSizes, metric: str) -> list[dict[str, Any]]:
    """A row for every pair of learners on one data set, from their scores by fold."""
    pairs = list(combinations(scores, 2))
    tests = [paired_test(scores[a], scores[b], sizes, metric) for a, b in pairs]
    rows = []
    for (a, b), test, p in zip(pairs, tests, holm(np.array([test.p for test in tests])), strict=True):
        better = a if test.difference * metric_named(metric).sign > 0 else b
        verdict = "not tested" if math.isnan(p) else f"{better} is better" if p < LEVEL else "no difference"
        rows.append(dict(zip(PAIR_COLUMNS, (a, b, metric, *test, p, p < LEVEL, verdict), strict=True)))
    return rows
