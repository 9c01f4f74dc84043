"""How a node's split is chosen from all the columns' proposals."""

import math
from typing import NamedTuple

import numpy as np

from dtbench.grow.recipe import NO_COLUMN
from dtbench.jit import inline, kernel
from dtbench.search.criteria import NO_SPLIT, Rules, xlogx
from dtbench.search.frontier import Frontier, gain_scale
from dtbench.search.proposals import Proposals

WEKA_TOLERANCE = 1e-6
_AVERAGE_SLACK = 1e-3


class LargestGain(NamedTuple):
    """Chooses the first column of largest gain, if that reaches min_gain and this share of the node's gain_scale."""

    min_gain: float = 0.0
    min_gain_share: float = 0.0

    def __call__(self, proposals: Proposals, frontier: Frontier, rules: Rules) -> np.ndarray:
        chosen = np.empty(frontier.n_nodes, np.int32)
        _largest_gains(proposals.best, frontier.weight, frontier.stats, rules, self, chosen)
        return chosen


@kernel
def _largest_gains(
    best: np.ndarray, weight: np.ndarray, stats: np.ndarray, rules: Rules, choice: LargestGain, chosen: np.ndarray
) -> None:
    for node in range(len(best)):
        chosen[node] = largest_gain(best[node], weight[node], stats[node], rules, choice)


@inline
def largest_gain(best: np.ndarray, weight: float, stats: np.ndarray, rules: Rules, choice: LargestGain) -> int:
    winner, to_beat, scale = NO_COLUMN, NO_SPLIT, gain_scale(weight, stats, rules.n_classes)
    for column in range(len(best)):
        if best[column].gain > to_beat:
            winner, to_beat = column, best[column].gain + rules.tolerance * scale
    return winner if to_beat >= max(choice.min_gain, choice.min_gain_share * scale) else NO_COLUMN


def best_gain_ratio(
    proposals: Proposals,
    frontier: Frontier,
    _rules: Rules,
    n_levels: np.ndarray,
    averaged: np.ndarray,
    costs: np.ndarray,
) -> np.ndarray:
    """J48's choice: the best gain ratio among the tests whose gain reaches the average of the `averaged` columns.

    Both comparisons are of the gain per unit of its column's cost.
    """
    chosen = np.empty(frontier.n_nodes, np.int32)
    _best_gain_ratio(proposals.best, frontier.weight, n_levels, averaged, costs, np.empty(0), chosen)
    return chosen


@kernel
def _best_gain_ratio(
    best: np.ndarray,
    weight: np.ndarray,
    n_levels: np.ndarray,
    averaged: np.ndarray,
    costs: np.ndarray,
    logs: np.ndarray,
    chosen: np.ndarray,
) -> None:
    for node in range(len(best)):
        total, summed, n_summed = weight[node], 0.0, 0
        for column in range(best.shape[1]):
            proposal = best[node, column]
            if proposal.gain != NO_SPLIT and n_levels[column] < 0:
                gain, left, known = proposal.gain - math.log2(proposal.n_cuts), proposal.left, proposal.known
                proposal.gain = gain if gain > WEKA_TOLERANCE * total else NO_SPLIT
                proposal.score = xlogx(total, logs) - xlogx(total - known, logs)
                proposal.score -= xlogx(left, logs) + xlogx(known - left, logs)
            if proposal.gain != NO_SPLIT and averaged[column]:
                summed += proposal.gain / costs[column]
                n_summed += 1
        winner, best_ratio = NO_COLUMN, 0.0
        for column in range(best.shape[1] if n_summed else 0):
            proposal, cost = best[node, column], costs[column]
            if proposal.gain > 0 and proposal.gain >= cost * summed / n_summed - _AVERAGE_SLACK * total:
                ratio = proposal.gain / proposal.score if proposal.score > WEKA_TOLERANCE else 0.0
                if ratio > cost * best_ratio + WEKA_TOLERANCE:
                    winner, best_ratio = column, ratio / cost
        chosen[node] = winner
