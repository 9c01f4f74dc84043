"""Where the learners stand on one data set and over many, and the tables that show it."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dtbench.model.export.words import counted
from dtbench.report.grid import WORSE, Grid
from dtbench.report.measures import (
    ABSENT,
    LEVEL,
    Metric,
    duration,
    figure,
    listed,
    memory,
    metric_named,
    metrics_of,
    p_value,
)

Row = dict[str, Any]

CONDITIONS_SEPARATOR = " | "  # in `timed_on`, for a learner whose folds were not all timed alike

_TEST = f"corrected t-test with Holm's adjustment, at {LEVEL:.0%}"
_SLIGHT_GAIN = 0.2  # of the way from a guess to a perfect score; a larger one may be real though too few rows show it


class Standing(NamedTuple):
    """The learners on one data set, judged by one metric."""

    dataset: str
    about: Row  # its entry in run.json
    rows: list[Row]  # of the summary
    pairs: list[Row]  # of the significance table
    failed: Sequence[str] = ()  # the learners that did not finish

    @property
    def key(self) -> str:
        """The metric's name, and so its column."""
        return str(self.about["metric"])

    @property
    def metric(self) -> Metric:
        """What the learners are judged by."""
        return metric_named(self.key)

    @property
    def ranked(self) -> list[Row]:
        """The learners that have a score, best first. Among equal scores, the smaller model leads."""
        scored = [row for row in self.rows if not math.isnan(row[self.key])]
        return sorted(scored, key=lambda row: (-self.metric.sign * _rounded(row[self.key]), _size(row)))

    @property
    def leaders(self) -> list[str]:
        """The best learner, and any with the very same score."""
        ranked = self.ranked
        return [row["learner"] for row in ranked if _rounded(row[self.key]) == _rounded(ranked[0][self.key])]

    @property
    def worse(self) -> list[str]:
        """The learners significantly behind the best."""
        names = [row["learner"] for row in self.ranked]
        apart = [{pair["learner_a"], pair["learner_b"]} for pair in self.pairs if pair["significant"]]
        return [name for name in names[1:] if {names[0], name} in apart]

    @property
    def is_tested(self) -> bool:
        """Whether there were folds enough to test the differences."""
        return any(pair["verdict"] != "not tested" for pair in self.pairs)

    @property
    def guess(self) -> Row:
        """The `score` of always predicting the commonest class or the mean, and the learners that it is `beaten_by`."""
        return dict(self.about["guess"])

    @property
    def laggards(self) -> list[str]:
        """The learners that score no better than the guess, or far below the best, whatever the test can show."""
        gains = {row["learner"]: self.metric.share_gained(row[self.key], self.guess["score"]) for row in self.ranked}
        least_gain = max(gains.values(), default=0.0) - _SLIGHT_GAIN if self.metric.judges_learning else 0.0
        return [name for name, gain in gains.items() if gain < max(least_gain, 1e-9)]

    @property
    def is_no_better_than_guessing(self) -> bool:
        """Whether no learner beats the guess, but for what chance could give."""
        return bool(self.ranked) and is_no_better(self.ranked[0][self.key], self.guess, self.metric)

    @property
    def by_auc(self) -> "Standing | None":
        """Where nothing beats the commonest class, the learners may still rank the rows well or badly."""
        if "by_auc" not in self.about or not self.is_no_better_than_guessing:
            return None
        findings = self.about["by_auc"]
        about = {"metric": "auc", "guess": findings["guess"]}
        return self._replace(about=about, pairs=findings["pairs"])

    def score_words(self, row: Row) -> str:
        """A learner's score, marked if it is significantly worse than the best."""
        words = self.metric.with_spread(row[self.key], row[f"{self.key}_std"])
        return f"{WORSE} {words}" if row["learner"] in self.worse else words

    def title(self) -> str:
        """The data set and its folds, in one line."""
        about = self.about
        task = counted(about["classes"], "class", "classes") if about["classes"] else "regression"
        return (
            f"{self.dataset}: {about['rows']:,} rows, {counted(about['columns'], 'column')}, {task}; {about['scheme']}"
        )

    def grid(self) -> Grid:
        """The three yardsticks: accuracy, cost and conciseness."""
        usual = ("accuracy", "precision", "recall", "f1") if self.about["classes"] else ("rmse", "mae", "r2")
        others = [key for key in usual if key != self.key] + (["auc"] if self.by_auc else [])
        spans = ("prepare", "fit", "predict", "total")
        has_memory = "peak_bytes" in self.rows[0]
        rows = [
            [
                row["learner"],
                self.score_words(row),
                self.metric.words(row[f"train_{self.key}"]),
                *(metric_named(key).words(row[key]) for key in others),
                *(duration(row[f"{span}_seconds"]) for span in spans),
                *(figure(row[size]) for size in ("leaves", "depth")),
                *([memory(row["peak_bytes"])] if has_memory else []),
            ]
            for row in self.rows
        ]
        header = ["Learner", self.metric.heading, "Train", *(metric_named(key).heading for key in others)]
        header += [*map(str.capitalize, spans), "Leaves", "Depth", *(["Memory"] if has_memory else [])]
        notes = []
        if self.rows[0]["folds"] > 1:
            spread = "" if self.key in self.about["pooled"] else ", ± one standard deviation"
            notes.append(f"Means over the folds{spread}; Total is for all folds.")
        notes.append(f"Train is the {self.metric.label} on the training rows.")
        notes += terms_note(self.about, [self.key])
        notes += pooling_note(self.about, [self.key, *others])
        notes.append(f"Encoding, done once, took {duration(self.about['encode_seconds'])}.")
        if not timed_alike(self.rows):
            notes.append("The times were taken under unlike conditions, and cannot be compared.")
        if self.worse:
            notes.append(f"{WORSE} significantly worse than the best.")
        bold = [(index, 1) for index, row in enumerate(self.rows) if row["learner"] in self.marked_best]
        return Grid(header, rows, self.title(), " ".join(notes), bold)

    @property
    def marked_best(self) -> list[str]:
        """The learners whose scores the tables set in bold."""
        return [] if self.is_no_better_than_guessing else self.leaders

    def metrics_grid(self) -> Grid:
        """Every metric of the task."""
        usual = [
            key for key in metrics_of(regression=not self.about["classes"]) if key != "cost" or "costs" in self.about
        ]
        keys = list(dict.fromkeys([*usual, self.key]))
        rows = [[row["learner"], *(metric_named(key).words(row[key]) for key in keys)] for row in self.rows]
        notes = ["Precision, recall, F1 and AUC are plain means over the classes."] if self.about["classes"] else []
        note = " ".join(notes + terms_note(self.about, keys) + pooling_note(self.about, keys))
        return Grid(
            ["Learner", *(metric_named(key).heading for key in keys)], rows, f"{self.dataset}: every metric", note
        )

    def stability_grid(self) -> Grid:
        """Each learner's size, and how much its model changes from fold to fold."""
        shares = ("root_agreement", "prediction_agreement", "importance_spread")
        rows = [
            [
                row["learner"],
                ABSENT if pd.isna(row["root"]) else row["root"],
                *(ABSENT if math.isnan(row[share]) else f"{row[share]:.0%}" for share in shares),
                *(figure(row[size]) for size in ("nodes", "expected_tests")),
            ]
            for row in self.rows
        ]
        header = ["Learner", "Usual root", "Same root", "Same prediction", "Importance spread", "Nodes", "Tests a row"]
        note = (
            "Same root is the share of the folds that test the usual column first. Same prediction is how often a test "
            "row gets its class from another fold's model too. The spread is the share of importance that moves."
        )
        return Grid(header, rows, f"{self.dataset}: stability over the folds, and size", note, n_labels=2)

    def pairs_grid(self) -> Grid:
        """The test of every pair of learners."""
        rows = [
            [
                f"{pair['learner_a']} against {pair['learner_b']}",
                pair["verdict"],
                self.metric.words(pair["difference"]),
                figure(pair["t"]),
                *(p_value(pair[key]) for key in ("p", "p_holm")),
            ]
            for pair in self.pairs
        ]
        header, title = ["Pair", "Verdict", "Difference", "t", "p", "Adjusted p"], f"{self.dataset}: every pair"
        return Grid(header, rows, title, f"Differences in {self.metric.label}, by the {_TEST}.", n_labels=2)


def is_no_better(score: float, guess: Row, metric: Metric) -> bool:
    """Whether the best learner's score is neither significantly nor much better than a guess."""
    if guess["beaten_by"] or not metric.judges_learning:
        return False
    return metric.share_gained(score, guess["score"]) < _SLIGHT_GAIN


def terms_note(about: Row, shown: Iterable[str]) -> list[str]:
    """Sentences on the weights, the costs and the positive class, where they bear on the metrics shown."""
    sentences = ["The rows are weighted."] if about.get("weighted") else []
    if "costs" in about:
        sentences.append(f"Errors cost {about['costs']} (true:predicted) or else 1, and a cost is the mean for a row.")
    if "positive" in about and "average_precision" in shown:
        sentences.append(f"Average precision is for the class {about['positive']!r}.")
    return sentences


def pooling_note(about: Row, shown: Iterable[str]) -> list[str]:
    """A sentence on those of the metrics shown that are not means over the folds, if there are any."""
    pooled = [metric_named(key).label for key in shown if key in about["pooled"]]
    return [f"The folds are too small for {listed(pooled)}, so their predictions are pooled."] if pooled else []


def timed_alike(rows: Iterable[Row]) -> bool:
    """Whether, within each data set, all the fits of these rows were timed under the same conditions."""
    conditions = {
        (row["dataset"], each) for row in rows for each in row.get("timed_on", "").split(CONDITIONS_SEPARATOR)
    }
    return len(conditions) == len({dataset for dataset, _ in conditions})


def overview_grid(standings: Sequence[Standing], ranks: pd.DataFrame) -> Grid:
    """Data sets that share a metric, against learners."""
    learners = list(dict.fromkeys(row["learner"] for standing in standings for row in standing.rows))
    rows, bold = [], []
    for index, standing in enumerate(standings):
        scores = {row["learner"]: standing.score_words(row) for row in standing.rows}
        rows.append([standing.dataset, *(scores.get(learner, ABSENT) for learner in learners)])
        bold += [(index, 1 + learners.index(learner)) for learner in standing.marked_best]
    if len(ranks):
        rank_of = dict(zip(ranks["learner"], ranks["rank"], strict=True))
        rows.append(["Average rank", *(f"{rank_of[name]:.2f}" if name in rank_of else ABSENT for name in learners)])
    note = f"Mean ± standard deviation over the folds. {WORSE} significantly worse than the best in its row ({_TEST})."
    if any(standing.key in standing.about["pooled"] for standing in standings):
        note += " A score with no ± is of pooled predictions, since the folds were too small."
    return Grid(["Data set", *learners], rows, f"{standings[0].metric.heading} by data set", note, bold)


def typical_costs(standings: Sequence[Standing], learners: Sequence[str]) -> pd.DataFrame:
    """These learners' geometric means of time and size, over the data sets that all of them finished."""
    complete = [each for each in standings if {row["learner"] for row in each.rows} >= set(learners)]
    rows = pd.DataFrame([row for each in complete for row in each.rows if row["learner"] in learners])
    logs = np.log(rows.set_index("learner")[["fit_seconds", "leaves"]].clip(lower=1e-9))
    return np.exp(logs.groupby(level=0, sort=False).mean(skipna=False))


def _rounded(score: float) -> float:
    return float(f"{score:.12g}")


def _size(row: Row) -> float:
    return math.inf if math.isnan(row["leaves"]) else float(row["leaves"])
