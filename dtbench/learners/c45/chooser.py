"""How J48 chooses a node's test."""

import math

import numpy as np

from dtbench.engine.chooser import WEKA_TOLERANCE, Chooser
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.criteria.entropy import NO_LOGS, split_information
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.specs import Needs, SplitSpec
from dtbench.runtime.jit import kernel

_AVERAGE_SLACK = 1e-3  # bits per unit of weight by which a gain may miss the average


class BestGainRatio(Chooser):
    """The best gain ratio among the tests whose gain reaches the average of the `averaged` columns.

    Both comparisons are of the gain per unit of its column's cost. All three arrays have an entry for each column.
    """

    needs = Needs.PAYING_COLUMNS
    figures = frozenset({"split_information"})

    def __init__(self, n_levels: np.ndarray, averaged: np.ndarray, costs: np.ndarray) -> None:
        self.n_levels = n_levels
        self.averaged = averaged
        self.costs = costs

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """The winners, as in Chooser."""
        chosen = np.empty(frontier.n_nodes, np.int32)
        _choose(proposals.best, frontier.weight, self.n_levels, self.averaged, self.costs, NO_LOGS, chosen)
        return chosen


@kernel
def _choose(
    best: np.ndarray,
    weight: np.ndarray,
    n_levels: np.ndarray,
    averaged: np.ndarray,
    costs: np.ndarray,
    logs: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Fill `chosen`. A threshold's gain is first lowered by the bits that name its cut among the others."""
    for node in range(len(best)):
        total = weight[node]
        summed = 0.0
        n_summed = 0
        for candidate in range(best.shape[1]):
            proposal = best[node, candidate]
            if proposal.gain != NO_SPLIT and n_levels[proposal.column] < 0:
                gain = proposal.gain - math.log2(proposal.n_cuts)
                proposal.gain = gain if gain > WEKA_TOLERANCE * total else NO_SPLIT
                proposal.split_information = split_information(proposal.left, proposal.known, total, logs)
            if proposal.gain != NO_SPLIT and averaged[proposal.column]:
                summed += proposal.gain / costs[proposal.column]
                n_summed += 1

        chosen[node] = NO_COLUMN
        if n_summed == 0:
            continue
        best_ratio = 0.0
        for candidate in range(best.shape[1]):
            proposal = best[node, candidate]
            cost = costs[proposal.column]
            if proposal.gain > 0 and proposal.gain >= cost * summed / n_summed - _AVERAGE_SLACK * total:
                divides = proposal.split_information > WEKA_TOLERANCE
                ratio = proposal.gain / proposal.split_information if divides else 0.0
                if ratio > cost * best_ratio + WEKA_TOLERANCE:
                    chosen[node] = candidate
                    best_ratio = ratio / cost
