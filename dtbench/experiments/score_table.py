"""Ranks learners from anybody's table of scores."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.read.contents import find_name, fold, quoted
from dtbench.data.read.kinds import typed_frame
from dtbench.data.sources import Source, make_options, opened
from dtbench.experiments.across import control_table, pair_table, rank_table
from dtbench.report.ranks import Ranking
from dtbench.runtime.environment import versions
from dtbench.runtime.errors import InputError, notify

MAX_LEARNERS = 100  # each pair gets a test and a line

_NAMES_HEADING = re.compile(
    r"(.*[_ .])?(data ?sets?|data|tasks?|problems?|names?|ids?|index)|unnamed: \d+|column\d+|#|no\.?"
)
_SUMMARY_ROW = re.compile(r"(mean|average|avg\.?|median|total)([ _](ranks?|scores?))?|ranks?|wins")


def rank(
    scores: pd.DataFrame | Source,
    *,
    control: str | None = None,
    lower_is_better: bool = False,
    margin: float | None = None,
    **file_options: Any,
) -> Ranking:
    """Rank learners over many data sets, and test their differences.

    `scores` is a file or a DataFrame with a row for each data set and a column for each learner. A column of words,
    or else the index, names the data sets. An empty cell is a failure, which ranks last. With `control`, every other
    learner is also tested against that one. With `margin`, each pair is tested for differing by less than that.
    """
    if margin is not None and not 0 < margin < math.inf:
        raise InputError(f"the margin must be a number above 0, not {margin}")
    if isinstance(scores, pd.DataFrame):
        table = _by_data_set(scores.rename(columns=str))
    else:
        options = make_options(file_options)
        with opened(scores, options) as (_, contents):
            frame = typed_frame(contents, options, contents.declared)
            table = _by_data_set(frame.set_axis([f"row {number + 1}" for number in range(len(frame))]))
    control = None if control is None else find_name(str(control), table.columns, "learner")

    merits = -table if lower_is_better else table
    ranks = rank_table(merits)
    failures = [(table.index[row], table.columns[column], "no score") for row, column in np.argwhere(table.isna())]
    return Ranking(
        scores=table,
        ranks=ranks,
        pairs=pair_table(merits[ranks["learner"]], margin),
        control=None if control is None else control_table(ranks, control),
        failures=pd.DataFrame(failures, columns=["dataset", "learner", "cause"]),
        run={
            "options": {"control": control, "lower_is_better": lower_is_better, "margin": margin},
            "versions": versions(),
        },
    )


def _by_data_set(frame: pd.DataFrame) -> pd.DataFrame:
    """The scores alone, checked, under the names of their data sets."""
    if not frame.columns.is_unique:
        raise InputError(f"two columns are named {quoted(frame.columns[frame.columns.duplicated()][0])}")
    labels = [name for name in frame if _is_label(frame[name])]
    naming = [name for name in labels if frame[name].notna().all()]
    if naming:  # a saved index may stand before the names
        best = max(naming, key=lambda name: (frame[name].dtype.kind == "O", bool(_NAMES_HEADING.fullmatch(fold(name)))))
        frame = frame.set_index(best, drop=False)
    for remarks in (name for name in labels if name != frame.index.name and frame[name].dtype.kind == "O"):
        notify(f"left out the column {quoted(remarks)}, which holds no scores")
    frame = frame.drop(columns=labels)
    frame = frame.set_axis(pd.Index([str(name) for name in frame.index], name="dataset"))
    frame = _without_summaries(frame.apply(_as_scores) if len(frame) else frame)
    if not frame.index.is_unique:
        repeated = quoted(frame.index[frame.index.duplicated()][0])
        raise InputError(f"{repeated} has several rows; give one for each data set, such as the mean over its folds")
    if min(frame.shape) < 2:
        raise InputError("ranks need two or more data sets, a row each, and two or more learners, a column each")
    if frame.shape[1] > MAX_LEARNERS:
        raise InputError(f"it has {frame.shape[1]:,} learners, past the limit of {MAX_LEARNERS}; are they its rows?")
    if unscored := frame.columns[frame.isna().all()].tolist():
        raise InputError(f"the learner {quoted(unscored[0])} has no scores")
    return frame


def _is_label(cells: pd.Series) -> bool:
    """Whether a column holds only words, or at most whole numbers under a heading that no learner would have."""
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").dropna()
    if _NAMES_HEADING.fullmatch(fold(cells.name)) and (numbers % 1 == 0).all():
        return True
    return numbers.empty and bool(cells.dropna().astype(str).str.match(r"[^\W\d]").any())


def _as_scores(cells: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    if (is_faulty := cells.notna() & ~np.isfinite(numbers)).any():
        name, cell = next(iter(cells[is_faulty].items()))
        raise InputError(
            f"the score of {quoted(cells.name)} on {quoted(name)} is {quoted(cell)}; "
            "write a plain number, or leave the cell empty for a failure"
        )
    return numbers


def _without_summaries(frame: pd.DataFrame) -> pd.DataFrame:
    """A paper's table ends in rows such as "Average", and a spreadsheet's may hold headings with no scores."""
    is_left_out = frame.index.map(lambda name: bool(_SUMMARY_ROW.fullmatch(fold(name)))).to_numpy(bool)
    is_left_out = is_left_out | frame.isna().all(axis=1).to_numpy()
    for name in frame.index[is_left_out]:
        notify(f"left out {quoted(name)}, which is not a data set's scores")
    return frame[~is_left_out]
