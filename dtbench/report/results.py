"""The results of comparing learners."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dtbench.report.conclusions import paragraphs
from dtbench.report.document import Document
from dtbench.report.grid import Grid
from dtbench.report.standing import Row, Standing, overview_grid
from dtbench.runtime.errors import InputError


@dataclass(eq=False, repr=False)
class Results(Document):
    """What `compare` found. It prints as tables and a conclusion, and `save` writes them to a folder."""

    folds: pd.DataFrame  # a row for each data set, learner and fold
    summary: pd.DataFrame  # ... for each data set and learner
    significance: pd.DataFrame  # ... for each data set and pair of learners
    ranks: pd.DataFrame  # ... for each learner, over the data sets, with Friedman's test
    confusion: dict[tuple[str, str], pd.DataFrame]  # by (data set, learner), summed over the folds
    per_class: pd.DataFrame
    importances: pd.DataFrame  # means over the folds
    rankings: pd.DataFrame  # for two classes: the positive and negative rows at each out-of-fold score
    predictions: pd.DataFrame | None
    curves: pd.DataFrame | None
    failures: pd.DataFrame
    run: dict[str, Any]
    refit: Callable[[str, str], Any]  # fits (data set, learner) on all of the rows

    @cached_property
    def standings(self) -> list[Standing]:
        """Where the learners stand on each data set."""
        rows = _by_dataset(self.summary)
        pairs = _by_dataset(self.significance)
        failed = {name: [row["learner"] for row in own] for name, own in _by_dataset(self.failures).items()}
        return [
            Standing(name, self.run["datasets"][name], rows[name], pairs.get(name, []), failed.get(name, []))
            for name in rows
        ]

    def by_metric(self) -> list[tuple[list[Standing], pd.DataFrame]]:
        """The data sets that can be set side by side, with the learners' ranks over them."""
        return [
            ([each for each in self.standings if each.key == key], self.ranks[self.ranks["metric"] == key])
            for key in dict.fromkeys(each.key for each in self.standings)
        ]

    def best_tree(self, dataset: str) -> tuple[str, Any] | None:
        """The best of dtbench's own learners on a data set: its name, and its model fitted on all of the rows."""
        standing = next((each for each in self.standings if each.dataset == dataset), None)
        if standing is None:
            raise InputError(f"there are no results for {dataset!r}")
        own = set(self.importances.loc[self.importances["dataset"] == dataset, "learner"])
        ranked = (standing.by_auc or standing).ranked
        best = next((row["learner"] for row in ranked if row["learner"] in own), None)
        return None if best is None else (best, self.refit(dataset, best))

    def conclusions(self) -> list[list[str]]:
        return [each for group in self.by_metric() for each in paragraphs(*group)] or [["No learner finished."]]

    def grids(self) -> list[Grid]:
        overviews = [overview_grid(standings, ranks) for standings, ranks in self.by_metric() if len(standings) > 1]
        return [*(standing.grid() for standing in self.standings), *overviews]

    def report(self) -> str:
        from dtbench.report.comparison import comparison_page

        return comparison_page(self)

    def _csv_files(self) -> dict[str, pd.DataFrame]:
        names = ("folds", "summary", "significance", "ranks", "per_class", "importances", "predictions")
        return {f"{name}.csv": getattr(self, name) for name in names if getattr(self, name) is not None}


def _by_dataset(table: pd.DataFrame) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in table.to_dict("records"):
        rows.setdefault(row["dataset"], []).append(row)
    return rows
