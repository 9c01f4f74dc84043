"""Choosers: how a node's split is picked from all its proposals."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from dtbench.engine.criteria.base import NO_SPLIT
from dtbench.engine.frontier import Frontier
from dtbench.engine.proposals import NO_COLUMN, Proposals
from dtbench.engine.specs import Needs, SplitSpec, gain_scale
from dtbench.runtime.jit import inline, kernel

WEKA_TOLERANCE = 1e-6  # Weka takes two figures for equal unless they differ by more than this


class GainFloor(NamedTuple):
    """The least gain that is worth a split."""

    gain: float = 0.0
    share: float = 0.0  # of the node's gain_scale


class Chooser(ABC):
    """Picks each open node's split, and declares what it needs of the search. The defaults are safe, if not fastest."""

    needs: ClassVar[Needs] = Needs.EVERY_COLUMN
    figures: ClassVar[frozenset[str]] = frozenset()  # those that it reads, and that the grouping must supply
    takes_thresholds: ClassVar[bool] = True  # otherwise all columns must be categorical
    takes_sampled_columns: ClassVar[bool] = True
    # Set only if the choice is exactly LargestGain's with this floor. It can then be made inside a kernel.
    gain_floor: GainFloor | None = None

    def __init_subclass__(cls) -> None:
        if "choose" in vars(cls) and "needs" not in vars(cls):  # a parent's declaration was about another choice
            cls.needs = Needs.EVERY_COLUMN

    @abstractmethod
    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """For each node, the winner's position in its row of proposals.best, or NO_COLUMN to make it a leaf.

        The winner's gain must not be NO_SPLIT. The chooser may amend it, and it is the split's credit in importances.
        """


class LargestGain(Chooser):
    """Chooses the first column of largest gain, if that reaches min_gain and this share of the node's gain_scale."""

    needs = Needs.BEST_COLUMN

    def __init__(self, min_gain: float = 0.0, min_gain_share: float = 0.0) -> None:
        self.gain_floor = GainFloor(float(min_gain), float(min_gain_share))

    def __init_subclass__(cls) -> None:
        raise TypeError("small subtrees make LargestGain's choice without calling it, so extend Chooser instead")

    def choose(self, proposals: Proposals, frontier: Frontier, spec: SplitSpec) -> np.ndarray:
        """The winners, as in Chooser."""
        assert self.gain_floor is not None
        chosen = np.empty(frontier.n_nodes, np.int32)
        _choose(
            proposals.best, frontier.weight, frontier.stats, spec.n_classes, spec.tolerance, self.gain_floor, chosen
        )
        return chosen


@kernel
def _choose(
    best: np.ndarray,
    weight: np.ndarray,
    stats: np.ndarray,
    n_classes: int,
    tolerance: float,
    floor: GainFloor,
    chosen: np.ndarray,
) -> None:
    """Fill `chosen` with each node's largest_gain."""
    for node in range(len(best)):
        chosen[node] = largest_gain(best[node], gain_scale(weight[node], stats[node], n_classes), tolerance, floor)


@inline
def largest_gain(best: np.ndarray, scale: float, tolerance: float, floor: GainFloor) -> int:
    """The position of the winner among one node's proposals, or NO_COLUMN. `scale` is the node's gain_scale."""
    winner = NO_COLUMN
    to_beat = NO_SPLIT
    for candidate in range(len(best)):
        if best[candidate].gain > to_beat:
            winner = candidate
            to_beat = best[candidate].gain + tolerance * scale
    return winner if to_beat >= max(floor.gain, floor.share * scale) else NO_COLUMN
