"""The results of tuning a learner."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dtbench.model.export.words import counted
from dtbench.report.conclusions import against_cheapest_class, data_caveats, nothing_beats_guessing
from dtbench.report.document import Document
from dtbench.report.grid import Grid
from dtbench.report.measures import RANKING_METRICS, figure, metric_named
from dtbench.report.standing import Row, is_no_better, pooling_note, terms_note

_MOST_SETTINGS_SHOWN = 10


@dataclass(eq=False, repr=False)
class Tuning(Document):
    """What `tune` found: the best setting, its model, and the score to expect of it."""

    best_params: dict[str, Any]
    estimator: Any  # with those parameters, fitted on all of the rows
    settings: pd.DataFrame  # every setting's cross-validated score, best first
    folds: pd.DataFrame  # each outer fold: the setting chosen without it, its score there, and the untuned learner's
    failures: pd.DataFrame
    run: dict[str, Any]

    @property
    def metric(self) -> str:
        """The name of the metric that the settings were chosen by."""
        return str(self.run["options"]["metric"])

    @property
    def score(self) -> float:
        """The nested estimate: what to expect of the tuned learner on new rows. NaN if tuning was not nested."""
        return float(self._about["tuned"]) if len(self.folds) else math.nan

    @property
    def _about(self) -> Row:
        [about] = self.run["datasets"].values()
        return dict(about)

    def conclusions(self) -> list[list[str]]:
        [dataset] = self.run["datasets"]
        [learner] = self.run["learners"]
        metric = metric_named(self.metric)
        about = self._about
        sentences = []
        if all(is_no_better(about[which], about["guess"], metric) for which in ("tuned", "untuned")):
            sentences += nothing_beats_guessing(dataset, about, about["tuned"], f"tuned {learner}")
            if not metric.regression and self.metric not in RANKING_METRICS:
                sentences.append("Tuning by AUC (--metric auc) may still find a model that ranks the rows well.")
        spec = ":".join([learner, *(f"{name}={value}" for name, value in self.best_params.items())])
        sentences.append(f"On {dataset}, the best of {len(self.settings)} settings is {spec}.")
        scores = self.settings[self.metric].to_numpy(np.float32)
        if n_tied := int((scores[1:] == scores[0]).sum()):
            sentences.append(f"It ties with {counted(n_tied, 'other')}.")
        if len(self.folds):
            sentences.append(
                f"On new rows, expect {metric.label} of about {metric.words(self.score)}, against "
                f"{metric.words(about['untuned'])} untuned (nested cross-validation)."
            )
            if metric.words(self.score) != metric.words(about["untuned"]):
                sentences.append(f"That difference {'is significant' if about['significant'] else 'could be chance'}.")
        if self.metric == "cost":
            sentences.append(against_cheapest_class(about["guess"], min(about["tuned"], about["untuned"])))
        own = self.settings[self.metric].iloc[0]
        if not len(self.folds) or metric.sign * own > metric.sign * self.score:
            sentences.append(
                f"The setting's own {metric.words(own)} is optimistic, since it was chosen on those folds."
            )
        return [sentences + data_caveats(about)]

    def grids(self) -> list[Grid]:
        key = self.metric
        metric = metric_named(key)
        names = list(self.best_params)
        best = [
            [
                *(str(row[name]) for name in names),
                metric.with_spread(row[key], row[f"{key}_std"]),
                figure(row["leaves"]),
            ]
            for row in self.settings.head(_MOST_SETTINGS_SHOWN).to_dict("records")
        ]
        title = f"The best {len(best)} of {len(self.settings)} settings, by {self._about['scheme']}"
        note = " ".join(terms_note(self._about, [key]) + pooling_note(self._about, [key]))
        grids = [Grid([*names, metric.heading, "Leaves"], best, title, note, [(0, len(names))], len(names))]
        outer = [
            [*(str(row[name]) for name in ("fold", *names)), metric.words(row[key]), metric.words(row["untuned"])]
            for row in self.folds.to_dict("records")
        ]
        title = "Nested cross-validation: each setting was chosen without the fold that scores it"
        if outer:
            grids.append(Grid(["Fold", *names, metric.heading, "Untuned"], outer, title, n_labels=1 + len(names)))
        return grids

    def report(self) -> str:
        from dtbench.report.page import render
        from dtbench.report.picture import picture_of

        [dataset], [learner] = self.run["datasets"], self.run["learners"]
        picture = picture_of(learner, self.estimator) if hasattr(self.estimator, "to_svg") else None
        parts = {"plot": self._plot(), "picture": picture, "picture_title": "The tuned tree"}
        return render("experiment.html", title=f"Tuning {learner} on {dataset}", result=self, **parts)

    def _csv_files(self) -> dict[str, pd.DataFrame]:
        return {"tune.csv": self._spelled(self.settings), "nested.csv": self._spelled(self.folds)}

    def _spelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """A parameter of None would be written as an empty cell."""
        return table.assign(**{name: table[name].map(str) for name in self.best_params})

    def _plot(self) -> str:
        from dtbench.report import plots

        metric = metric_named(self.metric)
        table = self.settings
        if not table["leaves"].gt(0).all():
            return ""
        with plots.drawing(10, 3.6) as canvas:
            [axes] = plots.panels(canvas, 1, 2)
            looks = plots.looks_of(["each setting", "the best"])
            axes.plot(table["leaves"], table[self.metric], linestyle="", alpha=0.5, **looks["each setting"])
            axes.plot(table["leaves"][:1], table[self.metric][:1], linestyle="", markersize=8, **looks["the best"])
            axes.set_title(f"{metric.heading} against size")
            plots.log_axis(axes, "x", "Leaves")
            plots.metric_axis(axes, "y", metric)
            plots.legend(canvas, axes)
            return plots.to_svg(canvas, f"{metric.heading} of each setting against its number of leaves")
