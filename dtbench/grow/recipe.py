"""A learner, declared as data. The grower never asks which learner it serves."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from dtbench.search.criteria import Rules
from dtbench.search.frontier import Frontier
from dtbench.search.groupings import Grouping
from dtbench.search.proposals import Proposals
from dtbench.search.store import Sorter

NO_COLUMN = -1
UNLIMITED = 2**31 - 1


class Choice(Protocol):
    def __call__(self, proposals: Proposals, frontier: Frontier, rules: Rules, /) -> np.ndarray:
        """Each open node's winning column as int32, or NO_COLUMN. It may amend the winners' proposals."""


class Missing(Enum):
    """Where a row goes when it lacks the value that a node tests."""

    STAY = auto()  # nowhere: the node predicts for it
    SHARE = auto()  # down every branch, in parts
    MAJORITY = auto()  # by the first surrogate that it can answer, else to the heavier of two branches


class Limits(NamedTuple):
    """A node is searched only if it passes all of these."""

    max_depth: int = UNLIMITED
    min_rows: float = 2.0
    min_weight: float = 0.0
    min_risk: float = 0.0  # its misclassified weight, or squared error, must exceed this ...
    min_risk_share: float = 0.0  # ... and this share of its weight
    risk_per_level: float = 0.0  # rpart: a node's risk must exceed this for each level of splits from it downwards


@dataclass(frozen=True)
class Recipe:
    """Its callables must pickle: module-level functions, or partials of them."""

    rules: Rules
    grouping: Grouping
    choose: Choice
    missing: Missing
    limits: Limits
    n_surrogates: int = 0
    sorter: Sorter | None = None  # a search of its own for all numeric columns; by default the fastest is picked
    is_complete: bool = False  # no cell is missing

    @property
    def can_bound(self) -> bool:
        """Bounds pass over columns that cannot win, so they serve only where the winner is all that matters."""
        return not (self.rules.each_column or self.n_surrogates or self.sorter)
