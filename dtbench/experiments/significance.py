"""Whether differences between learners are larger than chance would give."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from dtbench.experiments.folds import Fold
from dtbench.report.measures import LEVEL, metric_named

PAIR_COLUMNS = ["learner_a", "learner_b", "metric", "difference", "t", "p", "p_holm", "significant", "verdict"]

_RANK_COLUMNS = ["metric", "learner", "rank", "datasets", "friedman", "p", "critical_difference"]
_ROUNDING = 1e-12  # scores this close, relative to their size, are equal
_MOST_ENUMERATED = 1_000_000  # vectors of rank sums, in all, that Friedman's exact test may go through
_N_SHUFFLES = 19_999  # that stand in for them beyond that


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


def friedman_test(ranks: np.ndarray) -> Test:
    """On ranks as (data sets, learners), with the correction for ties. For two learners it is the sign test.

    The p is the share of all ways to deal out each data set's ranks that sets the learners as far apart. The usual
    chi-squared approximation to it is wrong for as few data sets as most studies have.
    """
    n_learners = ranks.shape[1]
    centred = np.rint(2 * ranks - (n_learners + 1)).astype(np.int64)  # doubled, since tied ranks end in a half
    centred = centred[centred.any(axis=1)]
    if not len(centred):
        return Test(0.0, 1.0)
    spread = (centred.sum(axis=0) ** 2).sum()
    statistic = (n_learners - 1) * spread / (centred**2).sum()
    if (distribution := _rank_sums(centred)) is None:
        return Test(statistic, _shuffled_p(centred))
    sums, chances = distribution
    return Test(statistic, min(chances[(sums**2).sum(axis=1) >= spread].sum(), 1.0))


def critical_difference(n_learners: int, n_datasets: int) -> float:
    """The gap between two average ranks that Nemenyi's test needs (Demšar 2006)."""
    quantile = stats.studentized_range.ppf(1 - LEVEL, n_learners, math.inf) / math.sqrt(2)
    return quantile * math.sqrt(n_learners * (n_learners + 1) / (6 * n_datasets))


def average_ranks(summary: pd.DataFrame, metrics: dict[str, str]) -> pd.DataFrame:
    """Ranks over the data sets that share a metric and on which every learner has a score. 1 is best."""
    rows = []
    for metric in dict.fromkeys(metrics.values()):
        if len(datasets := [name for name in metrics if metrics[name] == metric]) < 2:
            continue
        scores = summary[summary["dataset"].isin(datasets)].pivot(index="dataset", columns="learner", values=metric)
        scores = scores.dropna(axis=1, how="all").dropna()
        if min(scores.shape) < 2:
            continue
        # Single precision, so that the order in which fold scores were added breaks no tie.
        ranks = stats.rankdata(-metric_named(metric).sign * scores.to_numpy(np.float32), axis=1).astype(float)
        shared = (len(scores), *friedman_test(ranks), critical_difference(scores.shape[1], len(scores)))
        rows += [(metric, name, rank, *shared) for rank, name in sorted(zip(ranks.mean(axis=0), scores, strict=True))]
    return pd.DataFrame(rows, columns=_RANK_COLUMNS)


def _rank_sums(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Every vector of rank sums that chance can give, with its probability; None if there are too many.

    The learners are interchangeable, so the vectors are kept sorted, and equal ones are merged after each data set.
    """
    n_learners = ranks.shape[1]
    sums = ranks[:1]
    chances = np.ones(1)
    n_enumerated = 0
    for row in ranks[1:]:
        n_enumerated += len(sums) * math.factorial(n_learners)
        if n_enumerated > _MOST_ENUMERATED:
            return None
        deals = np.array(list(permutations(row)))
        reached = pd.DataFrame(np.sort((sums[:, None] + deals).reshape(-1, n_learners), axis=1))
        reached["chance"] = chances.repeat(len(deals)) / len(deals)
        merged = reached.groupby(list(range(n_learners)), as_index=False, sort=False).sum()
        chances = merged.pop("chance").to_numpy()
        sums = merged.to_numpy()
    return sums, chances


def _shuffled_p(centred: np.ndarray) -> float:
    def spread(*ranks_by_learner: np.ndarray, axis: int) -> np.ndarray:
        return np.sum([ranks.sum(axis=axis) ** 2 for ranks in ranks_by_learner], axis=0)

    options = {"permutation_type": "samples", "alternative": "greater", "n_resamples": _N_SHUFFLES, "batch": 1000}
    return stats.permutation_test(list(centred.T), spread, rng=0, **options).pvalue
