"""Tests over many data sets, after Demšar's "Statistical Comparisons of Classifiers over Multiple Data Sets" (2006).

They take `scores` with a row for each data set and a column for each learner. Higher is better, and NaN is a failure,
which ranks below every score.
"""

import math
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from scipy import stats

from dtbench.experiments.significance import Test, holm
from dtbench.report.measures import LEVEL, metric_named

_RANK_COLUMNS = ["metric", "learner", "rank", "datasets", "friedman", "p", "critical_difference"]
_MOST_ENUMERATED = 1_000_000  # vectors of rank sums, in all, that Friedman's exact test may go through
_N_SHUFFLES = 19_999  # that stand in for them beyond that
_MOST_SIGNS_ENUMERATED = 13  # SciPy goes through the signs of as many data sets too, but takes half a second a pair
_FAILURE_GAP = 1e300  # between a failure and a score, where a test cannot take infinity


def rank_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Each learner's average rank, best first, with Friedman's test and Nemenyi's critical difference. 1 is best."""
    ranks = stats.rankdata(-_comparable(scores), axis=1).astype(float)
    test = friedman_test(ranks)
    table = pd.DataFrame({"learner": scores.columns, "rank": ranks.mean(axis=0), "datasets": len(scores)})
    critical = critical_difference(scores.shape[1], len(scores))
    table = table.assign(friedman=test.statistic, p=test.p, critical_difference=critical)
    return table.sort_values(["rank", "learner"], ignore_index=True)


def average_ranks(summary: pd.DataFrame, metrics: dict[str, str]) -> pd.DataFrame:
    """A rank table for each metric, over the data sets that share it and on which every learner has a score."""
    tables = []
    for metric in dict.fromkeys(metrics.values()):
        if len(datasets := [name for name in metrics if metrics[name] == metric]) < 2:
            continue
        scores = summary[summary["dataset"].isin(datasets)].pivot(index="dataset", columns="learner", values=metric)
        scores = scores.dropna(axis=1, how="all").dropna()
        if min(scores.shape) >= 2:
            tables.append(rank_table(metric_named(metric).sign * scores).assign(metric=metric))
    return pd.concat(tables, ignore_index=True)[_RANK_COLUMNS] if tables else pd.DataFrame(columns=_RANK_COLUMNS)


def pair_table(scores: pd.DataFrame, margin: float | None = None) -> pd.DataFrame:
    """A row for each pair of learners, in the columns' order, with Wilcoxon's signed-rank test and Holm's adjustment.

    With a margin, two one-sided tests also ask whether the pair differs by less than that.
    """
    rows = []
    for first, second in combinations(scores.columns, 2):
        differences = _differences(scores[[first, second]])
        row = {"first": first, "second": second}
        row |= {"wins": (differences > 0).sum(), "ties": (differences == 0).sum(), "losses": (differences < 0).sum()}
        row |= _median_with_interval(differences)
        row["better"] = first if _signed_ranks(differences).sum() >= 0 else second
        row["p"] = _wilcoxon(differences, "two-sided")
        if margin is not None:
            row["p_equivalent"] = max(
                _wilcoxon(differences + margin, "greater"), _wilcoxon(differences - margin, "less")
            )
        rows.append(row)
    table = pd.DataFrame(rows)
    table.insert(table.columns.get_loc("p") + 1, "p_holm", holm(table["p"].to_numpy()))
    table["better"] = table.pop("better").where(table["p_holm"] < LEVEL)
    if margin is not None:
        table["equivalent"] = holm(table["p_equivalent"].to_numpy()) < LEVEL
    return table


def control_table(ranks: pd.DataFrame, control: str) -> pd.DataFrame:
    """Each other learner against the control, by their average ranks in a rank table, with Holm's adjustment."""
    rank_of = ranks.set_index("learner")["rank"]
    lead = (rank_of[control] - rank_of).drop(control)
    z = lead.to_numpy() / _rank_error(len(ranks), ranks["datasets"].iloc[0])
    p = 2 * stats.norm.sf(abs(z))
    # z is only roughly normal over few data sets, so Friedman's exact test must first show that some learners differ.
    significant = (holm(p) < LEVEL) & (ranks["p"].iloc[0] < LEVEL)
    return pd.DataFrame({"learner": lead.index, "z": z, "p": p, "p_holm": holm(p), "significant": significant})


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
    return quantile * _rank_error(n_learners, n_datasets)


def _rank_error(n_learners: int, n_datasets: int) -> float:
    """The standard error of the gap between two average ranks, if the learners are alike."""
    return math.sqrt(n_learners * (n_learners + 1) / (6 * n_datasets))


def _comparable(scores: pd.DataFrame) -> np.ndarray:
    """To 12 digits, so that the order in which fold scores were added breaks no tie. A failure is minus infinity."""
    return _rounded(scores.fillna(-math.inf).to_numpy(float), 12)


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    return np.char.mod(f"%.{digits}g", values).astype(float)


def _differences(pair: pd.DataFrame) -> np.ndarray:
    """The first learner's lead on each data set. Two failures tie, and leads that are equal on paper are equal here."""
    first, second = _comparable(pair).T
    return _rounded(np.subtract(first, second, out=np.zeros(len(pair)), where=first != second), 9)


def _wilcoxon(differences: np.ndarray, alternative: str) -> float:
    """Ties are split evenly between the two learners, as Demšar advises."""
    if not differences.any():
        return 1.0
    if len(differences) > _MOST_SIGNS_ENUMERATED:
        finite = differences.clip(-_FAILURE_GAP, _FAILURE_GAP)
        return float(stats.wilcoxon(finite, zero_method="zsplit", alternative=alternative).pvalue)
    signed_ranks = _signed_ranks(differences)
    is_flipped = np.arange(2 ** len(differences))[:, None] >> np.arange(len(differences)) & 1
    by_chance = (1 - 2 * is_flipped) @ signed_ranks
    toward = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}[alternative]
    return float(np.mean(toward(by_chance) >= toward(signed_ranks.sum())))


def _signed_ranks(differences: np.ndarray) -> np.ndarray:
    return stats.rankdata(abs(differences)) * np.sign(differences)


def _median_with_interval(differences: np.ndarray) -> dict[str, float]:
    """Over the data sets on which neither failed. With under six of them, no interval is sure enough."""
    known = differences[np.isfinite(differences)]
    if not len(known):
        return dict.fromkeys(("median", "low", "high"), math.nan)
    interval = stats.quantile_test(known).confidence_interval(1 - LEVEL)
    return {"median": float(np.median(known)), "low": interval.low, "high": interval.high}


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
