"""CLS's choice: the first test of the cheapest subtree of a few levels."""

from dataclasses import dataclass

import numpy as np

from dtbench.grow.partition import Settings, partition
from dtbench.grow.recipe import NO_COLUMN
from dtbench.grow.searcher import LocalSearcher
from dtbench.grow.splits import make_splits
from dtbench.parallel.runner import INLINE
from dtbench.search.criteria import NO_SPLIT, Rules
from dtbench.search.frontier import Frontier
from dtbench.search.groupings import Grouping
from dtbench.search.proposals import Proposals
from dtbench.search.store import Store
from dtbench.tree.tree import STAY


@dataclass(frozen=True)
class Lookahead:
    """A Choice for a grouping whose gain is the cost that a split saves. It tries splits as the grower makes them."""

    store: Store
    grouping: Grouping
    settings: Settings
    feature_costs: np.ndarray  # per column, for each unit of weight that is measured
    depth: int
    unit: float  # the cost of the dearest error, against which two savings are near or far

    def __call__(self, proposals: Proposals, frontier: Frontier, rules: Rules) -> np.ndarray:
        """Of tests that save as much in the end, takes the one that saves most soonest; then the first."""
        margin = rules.tolerance * self.unit * frontier.weight[:, None]
        savings = self._savings(proposals, frontier, rules, self.depth)
        running = savings[-1] > margin
        for saving in savings[::-1]:
            running &= saving >= np.where(running, saving, -np.inf).max(axis=1, keepdims=True) - margin
        proposals.best["gain"][running] = savings[-1][running]  # a test that only prepares for others is credited too
        return np.where(running.any(axis=1), running.argmax(axis=1), NO_COLUMN).astype(np.int32)

    def _savings(self, proposals: Proposals, frontier: Frontier, rules: Rules, depth: int) -> np.ndarray:
        """The most that each node saves by testing each column first, within 1, 2, ... depth levels."""
        gain = proposals.best["gain"]
        allowed = gain != NO_SPLIT
        at_once = np.where(allowed, gain - frontier.weight[:, None] * self.feature_costs, -np.inf)
        savings = np.stack([at_once] * depth)
        searcher = LocalSearcher(self.store.cells, self.store.searches(self.grouping, None, False, 1), rules, INLINE)
        for column in allowed.any(axis=0).nonzero()[0] if depth > 1 else ():
            chosen = np.where(allowed[:, [column]], np.int32(column), np.int32(NO_COLUMN))
            splits = make_splits(proposals, chosen, self.store.n_levels, STAY)
            _, opened, _, _ = partition(
                frontier, splits.n_children, searcher.route(frontier, splits), self.settings, 0, 0
            )
            if opened.n_nodes:
                parents = np.arange(frontier.n_nodes).repeat(splits.n_children)[opened.node]
                below = self._savings(searcher.propose(opened, None), opened, rules, depth - 1)
                for level, saved in enumerate(below.max(axis=2, initial=0.0), 1):
                    savings[level, :, column] += np.bincount(parents, saved, frontier.n_nodes)
        return savings
