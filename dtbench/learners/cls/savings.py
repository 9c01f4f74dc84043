"""CLS's grouping: a branch for each level present, worth the cost of the errors that it saves."""

import math

import numpy as np

from dtbench.engine.criteria.base import NO_SPLIT, Criterion
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import Proposals
from dtbench.engine.search.bins import Block
from dtbench.engine.search.groupings import Grouping, branch_per_present_level, listing_present_levels
from dtbench.engine.search.tables import CountTables, table_of, tally_of
from dtbench.engine.specs import SplitSpec
from dtbench.engine.tally import SUMS, WEIGHT, WEIGHT_SLACK
from dtbench.runtime.jit import inline, kernel


class ErrorsSaved(Grouping):
    """`costs` is (true, predicted); without it every error costs 1. Two branches must reach the minimum weight."""

    figures = frozenset({"cost saved"})

    def __init__(self, costs: np.ndarray | None) -> None:
        self._by_prediction = np.empty((0, 0)) if costs is None else np.ascontiguousarray(costs.T)

    def serves(self, criterion: Criterion) -> bool:
        """It has its own measure, and takes from the criterion only that the target has classes."""
        return criterion.for_classes

    def propose(self, block: Block, tables: CountTables, frontier: Frontier, spec: SplitSpec) -> Proposals:
        """As in Grouping."""
        proposals = listing_present_levels(block, tables)
        class_in = np.empty(SUMS + spec.n_classes, np.int64)
        _errors_saved(tables, spec.minima.weight, self._by_prediction, class_in, proposals)
        return proposals


@kernel
def _errors_saved(
    tables: CountTables, min_weight: float, costs: np.ndarray, class_in: np.ndarray, proposals: Proposals
) -> None:
    """Fill in the proposals. `costs` is (predicted, true) or empty, and class_in is scratch for each slot's class."""
    for node in range(len(proposals.best)):
        slot = SUMS
        for label in range(tables.stats.shape[1]):
            if tables.stats[node, label] > 0:
                class_in[slot] = label
                slot += 1
        for index in range(proposals.best.shape[1]):
            table = table_of(tables, node, index)
            saved = _least_cost(table.known, costs, class_in)
            n_heavy = 0
            for level in range(len(table.codes)):
                saved -= _least_cost(tally_of(table, level), costs, class_in)
                n_heavy += tally_of(table, level)[WEIGHT] >= min_weight - WEIGHT_SLACK
            proposal = proposals.best[node, index]
            proposal.gain = max(saved, 0.0) if n_heavy >= 2 else NO_SPLIT
            proposal.known = table.known[WEIGHT]
            branch_per_present_level(tables, node, index, proposals)


@inline
def _least_cost(tally: np.ndarray, costs: np.ndarray, class_in: np.ndarray) -> float:
    """Of giving all these cases one class, which need not be among theirs."""
    least = math.inf
    if len(costs) == 0:
        for slot in range(SUMS, len(tally)):
            least = min(least, tally[WEIGHT] - tally[slot])
    for predicted in range(len(costs)):
        cost = 0.0
        for slot in range(SUMS, len(tally)):
            cost += tally[slot] * costs[predicted, class_in[slot]]
        least = min(least, cost)
    return least
