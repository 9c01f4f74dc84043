"""CLS's choice: the first test of the cheapest subtree of a few levels."""

from dataclasses import dataclass

import numpy as np

from dtbench.engine.chooser import Chooser
from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier
from dtbench.engine.partition import partition
from dtbench.engine.proposals import NO_COLUMN, Proposals, merge
from dtbench.engine.search.searches import ColumnSearch
from dtbench.engine.specs import Needs, NodeSpec, SplitSpec
from dtbench.engine.splits import make_splits, route
from dtbench.engine.store import ColumnStore
from dtbench.learners.cls.savings import ErrorsSaved
from dtbench.model.tree import STAY
from dtbench.runtime.runner import checkpoint


@dataclass(frozen=True)
class Lookahead(Chooser):
    """Tries splits as the engine makes them, and adds what the best splits below them would save."""

    needs = Needs.EVERY_COLUMN
    figures = ErrorsSaved.figures
    takes_thresholds = False
    takes_sampled_columns = False

    store: ColumnStore
    grouping: ErrorsSaved
    node_spec: NodeSpec
    feature_costs: np.ndarray  # per column, for each unit of weight that is measured
    depth: int
    unit: float  # the cost of the dearest error, against which two savings are near or far

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """Of tests that save as much in the end, takes the one that saves most soonest; then the first."""
        margin = spec.tolerance * self.unit * frontier.weight[:, None]
        searches = self.store.categorical_searches(self.grouping)
        savings = self._savings(proposals, frontier, spec, searches, self.depth)
        in_running = savings[-1] > margin
        for saving in savings[::-1]:
            in_running &= saving >= np.where(in_running, saving, -np.inf).max(axis=1, keepdims=True) - margin
        proposals.best["gain"][in_running] = savings[-1][in_running]  # a test that prepares for others is credited too
        return np.where(in_running.any(axis=1), in_running.argmax(axis=1), NO_COLUMN)

    def _savings(
        self, proposals: Proposals, frontier: Frontier, spec: SplitSpec, searches: list[ColumnSearch], depth: int
    ) -> np.ndarray:
        """The most that each node saves by testing each column first, within 1, 2, ... depth levels."""
        gain = proposals.best["gain"]
        is_allowed = gain != NO_SPLIT
        at_once = np.where(is_allowed, gain - frontier.weight[:, None] * self.feature_costs, -np.inf)
        savings = np.stack([at_once] * depth)
        if depth == 1:
            return savings
        cells = self.store.cells
        for column in is_allowed.any(axis=0).nonzero()[0]:
            checkpoint()
            chosen = np.where(is_allowed[:, [column]], np.int32(column), np.int32(NO_COLUMN))
            splits = make_splits(proposals, chosen, self.store.n_levels, STAY)
            branches = route(cells, frontier.start, frontier.cases.row, splits)
            children = partition(frontier, splits.n_children, branches, self.node_spec, 0, 0, frontier.n_cases).large
            if children is None:
                continue
            parents = np.arange(frontier.n_nodes).repeat(splits.n_children)[children.node]
            next_proposals = merge([search.propose(children, None, spec)[1] for search in searches])
            below = self._savings(next_proposals, children, spec, searches, depth - 1)
            for level, saved in enumerate(below.max(axis=2, initial=0.0), 1):
                savings[level, :, column] += np.bincount(parents, saved, frontier.n_nodes)
        return savings
