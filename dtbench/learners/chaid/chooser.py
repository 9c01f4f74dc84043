"""CHAID's choice among the columns."""

import math

import numpy as np

from dtbench.engine.chooser import Chooser
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.specs import Needs, SplitSpec
from dtbench.learners.chaid.merging import TESTED_PROPOSAL, MergeAlike

_TIE = 1e-12


class MostSignificant(Chooser):
    """The least adjusted p-value, then the least raw one, then the largest statistic, then the first column."""

    needs = Needs.EVERY_COLUMN
    figures = MergeAlike.figures
    takes_thresholds = False

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """The winners that are significant at `alpha`, as in Chooser."""
        best = proposals.best.view(TESTED_PROPOSAL)
        in_running = best["gain"] != NO_SPLIT
        for field in ("log_adjusted_p", "log_p"):
            p = np.exp(np.where(in_running, best[field], 0.0))
            in_running &= p <= p.min(axis=1, keepdims=True) + _TIE
        statistic = np.where(in_running, best["statistic"], 0.0)
        in_running &= statistic >= statistic.max(axis=1, keepdims=True) * (1 - _TIE)
        chosen = in_running.argmax(axis=1)
        winners = best[np.arange(len(best)), chosen]
        is_significant = in_running.any(axis=1) & (winners["log_adjusted_p"] <= math.log(self.alpha))
        return np.where(is_significant & (winners["n_branches"] > 1), chosen, NO_COLUMN)
