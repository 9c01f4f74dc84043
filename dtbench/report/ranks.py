"""The result of ranking learners from a table of their scores."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dtbench.report.conclusions import ranks_opening
from dtbench.report.document import Document
from dtbench.report.folder import holds_experiment
from dtbench.report.grid import Grid
from dtbench.report.measures import ABSENT, LEVEL, figure, listed, p_value, with_verb
from dtbench.runtime.errors import InputError

_PAIR_TEST = f"Wilcoxon's signed-rank test with Holm's adjustment, at {LEVEL:.0%}"


@dataclass(eq=False, repr=False)
class Ranking(Document):
    """What `rank` found. It prints as tables and a conclusion, and `save` writes them to a folder."""

    scores: pd.DataFrame  # as they were read: a row for each data set and a column for each learner
    ranks: pd.DataFrame  # a row for each learner, best first, with Friedman's test
    pairs: pd.DataFrame  # ... for each pair of learners, the better ranked first
    control: pd.DataFrame | None  # ... for each learner but the control
    failures: pd.DataFrame  # ... for each empty cell
    run: dict[str, Any]

    def conclusions(self) -> list[list[str]]:
        """As in Document."""
        overall = ranks_opening(self.ranks) + self._leader_against_others() + self._equivalence() + self._failed()
        return [overall] if self.control is None else [overall, self._against_control(self.control)]

    def grids(self) -> list[Grid]:
        """As in Document."""
        against_control = [] if self.control is None else [self._control_grid(self.control)]
        return [self._ranks_grid(), self._pairs_grid(), *against_control]

    def report(self) -> str:
        """As in Document."""
        from dtbench.report.page import render
        from dtbench.report.plots import looks_of
        from dtbench.report.rank_diagram import rank_diagram

        place = pd.Index(self.ranks["learner"]).get_indexer
        differing = self.pairs[self.pairs["p_holm"] < LEVEL]
        are_apart = np.zeros((len(self.ranks), len(self.ranks)), bool)
        are_apart[place(differing["first"]), place(differing["second"])] = True
        diagram = rank_diagram(self.ranks, are_apart | are_apart.T, looks_of(self.scores.columns))
        return render(
            "ranks.html", title=f"Learners ranked over {len(self.scores)} data sets", result=self, plot=diagram
        )

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """As in Document, but never in place of an experiment's results, from which the scores may have come."""
        if holds_experiment(folder):
            raise InputError(f"{folder} holds an experiment's results, which would be lost; choose another folder")
        return super().save(folder)

    def _csv_files(self) -> dict[str, pd.DataFrame]:
        files = {"ranks.csv": self.ranks, "pairs.csv": self.pairs}
        return files if self.control is None else files | {"control.csv": self.control}

    def _leader_against_others(self) -> list[str]:
        leader, *others = self.ranks["learner"]
        decided = self.pairs.dropna(subset="better")
        if decided.empty:
            return [f"No pair of learners is shown to differ ({_PAIR_TEST})."]
        beaten = decided.loc[(decided["first"] == leader) & (decided["better"] == leader), "second"].tolist()
        sentences = [f"{len(decided)} of the {len(self.pairs)} pairs differ ({_PAIR_TEST})."] if len(others) > 1 else []
        if beaten:
            sentences.append(f"{leader} is significantly better than {listed(beaten)}.")
        if rest := [name for name in others if name not in beaten]:
            sentences.append(f"{leader} is not shown to be better than {listed(rest)}.")
        return sentences

    def _equivalence(self) -> list[str]:
        if (margin := self.run["options"]["margin"]) is None:
            return []
        alike = [f"{pair.first} and {pair.second}" for pair in self.pairs[self.pairs["equivalent"]].itertuples()]
        if not alike:
            return [f"No pair is shown to be equivalent within {margin:g}."]
        return [f"These are equivalent within {margin:g}: {'; '.join(alike)}."]

    def _failed(self) -> list[str]:
        by_learner = self.failures.groupby("learner", sort=False)["dataset"]
        return [
            f"{learner} has no score on {listed(names)}, and is ranked last there." for learner, names in by_learner
        ]

    def _against_control(self, table: pd.DataFrame) -> list[str]:
        differing = table[table["significant"]]
        sides = {"better": differing[differing["z"] > 0], "worse": differing[differing["z"] < 0]}
        findings = [
            f"{with_verb(rows['learner'], 'is', 'are')} significantly {word}"
            for word, rows in sides.items()
            if len(rows)
        ]
        found = ", and ".join(findings) or "no learner is shown to differ"
        return [f"Against the control {self.run['options']['control']}, {found}."]

    def _ranks_grid(self) -> Grid:
        rows = [
            [learner, f"{rank:.2f}", figure(self.scores[learner].median(), 4)]
            for learner, rank in zip(self.ranks["learner"], self.ranks["rank"], strict=True)
        ]
        note = (
            f"Rank 1 is best, and {'lower' if self.run['options']['lower_is_better'] else 'higher'} scores are better."
        )
        return Grid(["Learner", "Average rank", "Median score"], rows, f"Ranks over {len(self.scores)} data sets", note)

    def _pairs_grid(self) -> Grid:
        rows = [
            [
                f"{pair['first']} against {pair['second']}",
                f"{pair['wins']}/{pair['ties']}/{pair['losses']}",
                figure(pair["median"]),
                ABSENT if np.isnan(pair["low"]) else f"{figure(pair['low'])} to {figure(pair['high'])}",
                p_value(pair["p"]),
                p_value(pair["p_holm"]),
            ]
            for pair in self.pairs.to_dict("records")
        ]
        header = ["Pair", "W/T/L", "Median lead", f"{1 - LEVEL:.0%} interval", "p", "Adjusted p"]
        bold = [(int(row), len(header) - 1) for row in np.flatnonzero(self.pairs["p_holm"] < LEVEL)]
        return Grid(header, rows, "Every pair", f"The first learner's wins, ties and losses; {_PAIR_TEST}.", bold)

    def _control_grid(self, table: pd.DataFrame) -> Grid:
        rows = [[row.learner, f"{row.z:.2f}", p_value(row.p), p_value(row.p_holm)] for row in table.itertuples()]
        note = "By average ranks, with Holm's adjustment. A positive z is better than the control."
        bold = [(int(row), 3) for row in np.flatnonzero(table["significant"])]
        return Grid(["Learner", "z", "p", "Adjusted p"], rows, f"Against {self.run['options']['control']}", note, bold)
