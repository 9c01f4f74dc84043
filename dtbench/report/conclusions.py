"""What a comparison shows, in plain words: on one data set, and over many."""

import math
from collections.abc import Sequence

import pandas as pd

from dtbench.report.measures import (
    LEVEL,
    METRICS,
    RANKING_METRICS,
    Metric,
    duration,
    figure,
    listed,
    metric_named,
    p_value,
    with_verb,
)
from dtbench.report.standing import Row, Standing, timed_alike, typical_costs

_FEW = 3  # data sets, whose ranks say too little to stand alone
_MOST_NAMED = 4
_AS_FAST = 1.1  # times within this factor do not keep their order from one run to the next


def paragraphs(standings: Sequence[Standing], ranks: pd.DataFrame) -> list[list[str]]:
    """The conclusion for data sets that share a metric."""
    if not len(ranks):
        return [dataset_conclusion(standing) for standing in standings]
    if len(standings) <= _FEW:
        return [*map(dataset_conclusion, standings), _ranking_conclusion(ranks, standings)]
    in_doubt = [each for each in standings if each.is_no_better_than_guessing or data_caveats(each.about)]
    return [*map(dataset_conclusion, in_doubt), _ranking_conclusion(ranks, standings)]


def dataset_conclusion(standing: Standing) -> list[str]:
    """Which learners lead on one data set, and how far that can be trusted."""
    if not standing.ranked:
        return [f"On {standing.dataset}, no learner has a score for {standing.metric.label}."]
    if not standing.is_no_better_than_guessing:
        sentences = _lead(standing, f"On {standing.dataset}") + _against_guessing(standing)
    else:
        best = standing.ranked[0][standing.key]
        sentences = nothing_beats_guessing(standing.dataset, standing.about, best, listed(standing.leaders))
        if by_auc := standing.by_auc:
            sentences += _turn_to_auc(by_auc)
    return sentences + data_caveats(standing.about) + _left_out(standing.by_auc or standing)


def nothing_beats_guessing(dataset: str, about: Row, best: float, leaders: str) -> list[str]:
    """How a conclusion begins, where the `best` score, that of the `leaders`, is no better than a guess's."""
    metric = metric_named(about["metric"])
    guessed = about["guess"]["score"]
    sentences = [
        f"On {dataset}, nothing beats {_guess(metric)}: "
        f"with no learning at all, the {metric.label} is {metric.words(guessed)}."
    ]
    if metric.share_gained(best, guessed) > 0 and metric.words(best) != metric.words(guessed):
        sentences.append(f"The {metric.words(best)} of {leaders} could be chance.")
    return sentences


def against_cheapest_class(guess: Row, least_cost: float) -> str:
    """How the least cost of any learner stands to that of always predicting the cheapest class."""
    opening = f"Always predicting the cheapest class costs {METRICS['cost'].words(guess['score'])} a row"
    if guess["beaten_by"]:
        return f"{opening}."
    if least_cost >= guess["score"]:
        return f"{opening}, so learning saves nothing here."
    return f"{opening}, and the saving over that could be chance."


def data_caveats(about: Row) -> list[str]:
    """What in a data set makes every score on it too good."""
    sentences = []
    if columns := [repr(name) for name in about.get("giveaways", [])]:
        shown = columns if len(columns) <= _MOST_NAMED else [*columns[:_MOST_NAMED], "others"]
        subject = f"columns {listed(shown)} each give" if len(columns) > 1 else f"column {columns[0]} alone gives"
        sentences.append(f"The {subject} the target away; drop any column that is not known until the target is.")
    if share := about.get("leaked_share"):
        sentences.append(f"{share:.0%} of the test rows are copies of training rows, so the scores are too good.")
    return sentences


def _guess(metric: Metric) -> str:
    if metric.regression:
        return "the mean"
    if metric in map(metric_named, RANKING_METRICS):
        return "chance"
    return "the commonest class" if metric.judges_learning else "a constant guess"


def _lead(standing: Standing, opening: str) -> list[str]:
    ranked = standing.ranked
    label = standing.metric.label
    score = standing.metric.words(ranked[0][standing.key])
    if len(ranked) == 1:
        return [f"{opening}, the {label} of {ranked[0]['learner']} is {score}."]
    # A scorer's direction is told from its name, so the sentence shows which was taken.
    best = "best" if standing.key in METRICS else "highest" if standing.metric.sign > 0 else "lowest"
    sentences = [f"{opening}, {with_verb(standing.leaders, 'has', 'share')} the {best} {label}, {score}."]
    if not standing.is_tested:
        return [*sentences, "One split cannot show whether the differences are real."]
    if standing.worse:
        sentences.append(f"{with_verb(standing.worse, 'is', 'are')} significantly worse.")
    level = [row for row in ranked if row["learner"] not in standing.worse]
    if close := [row["learner"] for row in level if row["learner"] not in standing.leaders]:
        sentences.append(f"The lead over {listed(close) if len(close) <= _MOST_NAMED else 'the rest'} could be chance.")
    # A learner that learns little is the fastest and smallest of all, and can look level for want of rows or folds.
    level = [row for row in level if row["learner"] not in standing.laggards]
    return sentences + _cheapest(pd.DataFrame(level), timed_alike(level), "")


def _turn_to_auc(standing: Standing) -> list[str]:
    if standing.guess["beaten_by"]:
        return _lead(standing, "Judged instead by how they rank the rows")
    highest = f"{standing.metric.words(standing.ranked[0]['auc'])} ({listed(standing.leaders)})"
    return [f"Nor is any learner clearly better than chance by AUC: the highest is {highest}, against 0.5."]


def _against_guessing(standing: Standing) -> list[str]:
    metric = standing.metric
    score = metric.words(standing.guess["score"])
    if standing.key == "cost":
        return [against_cheapest_class(standing.guess, standing.ranked[0]["cost"])]
    if math.isnan(standing.guess["score"]):  # the scorer needs a model
        return []
    if not standing.guess["beaten_by"]:
        return [f"The test cannot show that any learner beats {_guess(metric)}, whose {metric.label} is {score}."]
    return [f"Always predicting the commonest class scores {score}."] if standing.key == "accuracy" else []


def _left_out(standing: Standing) -> list[str]:
    sentences = []
    if unscored := [row["learner"] for row in standing.rows if math.isnan(row[standing.key])]:
        sentences.append(f"{with_verb(unscored, 'has', 'have')} no {standing.metric.label}.")
    if standing.failed:
        sentences.append(f"{listed(standing.failed)} did not finish, and may be better or worse.")
    return sentences


def _cheapest(level: pd.DataFrame, is_timed_alike: bool, adverb: str) -> list[str]:
    """Which of the learners that are level with the best cost least. A cost counts only if all of them have it."""
    if len(level) < 2:
        return []
    facts = []
    if is_timed_alike:
        fastest = _fastest(level)
        times = " to ".join(dict.fromkeys(map(duration, fastest["fit_seconds"].agg(["min", "max"]))))
        pace = "about equally fast" if len(fastest) == len(level) else "fastest"
        facts.append(f"{with_verb(fastest['learner'], f'{adverb}fits', f'{adverb}fit')} {pace} ({times})")
    if level["leaves"].notna().all():
        fewest = figure(level["leaves"].min())
        smallest = level[level["leaves"].map(figure) == fewest]
        size = "an equal number of" if len(smallest) == len(level) else "the fewest"
        facts.append(f"{with_verb(smallest['learner'], 'has', 'share')} {size} leaves ({fewest})")
    sentences = [f"Among those level with the best, {', and '.join(facts)}."] if facts else []
    if not is_timed_alike:
        sentences.append(
            "Their fits were timed under unlike conditions, and cannot be ranked; --fresh times them again."
        )
    return sentences


def _fastest(level: pd.DataFrame) -> pd.DataFrame:
    """The learner with the least time, and those within a tenth or two standard errors of it."""
    seconds = level["fit_seconds"]
    first = seconds.idxmin()
    is_as_fast = seconds <= _AS_FAST * seconds[first]
    if "fit_seconds_std" in level:
        variance = level["fit_seconds_std"] ** 2 / level["folds"]
        is_as_fast |= seconds - seconds[first] <= 2 * (variance + variance[first]) ** 0.5
    return level[is_as_fast]


def ranks_opening(ranks: pd.DataFrame, by: str = "") -> list[str]:
    """Who leads a rank table, and what Friedman's test says of it. `by` names the metric, as in " by accuracy"."""
    first = ranks.iloc[0]
    leaders = ranks.loc[ranks["rank"] == first["rank"], "learner"]
    lead = (
        f"Over {first['datasets']} data sets, {with_verb(leaders, 'ranks', 'rank')} best{by}, "
        f"with an average rank of {first['rank']:.2f} among {len(ranks)} learners."
    )
    name = "Friedman's test" if len(ranks) > 2 else "sign test"
    test = f"{name}, p {'= ' if first['p'] >= 0.001 else ''}{p_value(first['p'])}"
    if first["p"] >= LEVEL:
        return [lead, f"The differences in rank could be chance ({test})."]
    return [lead, f"The learners differ significantly ({test})."]


def _ranking_conclusion(ranks: pd.DataFrame, standings: Sequence[Standing]) -> list[str]:
    """What Friedman's and Nemenyi's tests say of the ranks under one metric."""
    first = ranks.iloc[0]
    gaps = ranks.set_index("learner")["rank"] - first["rank"]
    leaders = list(gaps.index[gaps == 0])
    sentences = ranks_opening(ranks, f" by {metric_named(first['metric']).label}")
    behind = []
    if first["p"] < LEVEL:
        behind = list(gaps.index[gaps > significant_gap(ranks)])
        if behind:
            sentences.append(f"{with_verb(behind, 'ranks', 'rank')} significantly lower.")
        if close := [name for name in gaps.index if name not in leaders + behind]:
            sentences.append(f"The lead over {listed(close)} could be chance.")

    counted = [each for each in standings if {row["learner"] for row in each.ranked} >= set(gaps.index)]
    if all(standing.is_tested for standing in counted):
        level = _level_over(counted, [name for name in gaps.index if name not in behind])
        rows = [row for standing in counted for row in standing.rows if row["learner"] in level]
        sentences += _cheapest(typical_costs(counted, level).reset_index(), timed_alike(rows), "typically ")
    if uncounted := [each.dataset for each in standings if each.dataset not in {one.dataset for one in counted}]:
        sentences.append(f"The ranks leave out {listed(uncounted)}, where some learner has no score.")
    return sentences


def significant_gap(ranks: pd.DataFrame) -> float:
    """The gap in average rank that sets two learners apart, once some are known to differ. With two, any gap does."""
    return float(ranks["critical_difference"].iloc[0]) if len(ranks) > 2 else 0.0


def _level_over(standings: Sequence[Standing], learners: list[str]) -> list[str]:
    """Of learners in order of rank, those that fall behind on no more of the data sets than the first does.

    Ranks alone will not do: over a few data sets, no gap in rank is significant.
    """
    n_behind = {name: sum(name in each.worse or name in each.laggards for each in standings) for name in learners}
    return [name for name in learners if n_behind[name] <= n_behind[learners[0]]]
