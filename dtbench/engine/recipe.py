"""A learner's way of growing, declared as data. The engine never asks which learner it serves."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from dtbench.engine.chooser import Chooser, LargestGain
from dtbench.engine.criteria.base import Criterion
from dtbench.engine.search.groupings import Grouping, TwoSubsets
from dtbench.engine.search.searches import NumericSearch
from dtbench.engine.specs import BranchMinima, Limits, Needs
from dtbench.model.tree import SHARE, STAY


class Missing(Enum):
    """Where a row goes when it lacks the value that a node tests."""

    STAY = auto()  # nowhere: the node predicts for it
    SHARE = auto()  # down every branch, in parts
    MAJORITY = auto()  # by the first surrogate that it can answer, else to the heavier of two branches

    @property
    def fallback(self) -> int:
        """What a new split does with such a row. The heavier branch is known only once the others are routed."""
        return SHARE if self is Missing.SHARE else STAY


class ColumnSample(NamedTuple):
    """Each node searches only this many columns, drawn by the seed and the node's path from the root."""

    n_columns: int
    seed: int = 0


_LARGEST_GAIN = LargestGain()
_TWO_SUBSETS = TwoSubsets()
_NO_MINIMA = BranchMinima()
_NO_LIMITS = Limits()


@dataclass(frozen=True)
class Recipe:
    """Its parts must pickle, so that workers can use them. Parts that do not fit together raise ValueError."""

    criterion: Criterion  # what a split is worth
    chooser: Chooser = _LARGEST_GAIN  # which column's proposal wins
    grouping: Grouping = _TWO_SUBSETS  # how a categorical column's levels become branches
    missing: Missing = Missing.STAY
    minima: BranchMinima = _NO_MINIMA
    limits: Limits = _NO_LIMITS
    tolerance: float = 1e-12  # gains within this share of the node's weight, or squared error, are tied
    n_surrogates: int = 0  # with Missing.MAJORITY
    # With Missing.SHARE: at a node whose cases weigh less than this on average, lighter ones stay instead.
    least_shared_weight: float = 0.0
    column_sample: ColumnSample | None = None
    numeric_search: type[NumericSearch] | None = None  # for a method that is defined by its search, as SLIQ is

    def __post_init__(self) -> None:
        parts = (self.criterion, Criterion), (self.chooser, Chooser), (self.grouping, Grouping), (self.missing, Missing)
        for part, kind in parts:
            if not isinstance(part, kind):
                raise TypeError(f"a recipe needs an instance of {kind.__name__}, not {part!r}")
        if conflict := self._conflict() or self._sampling_conflict() or self._search_conflict():
            raise ValueError(f"this recipe cannot be grown: {conflict}")

    @property
    def only_winner_matters(self) -> bool:
        """Whether a search may pass over the columns that cannot have a node's largest gain."""
        return self.chooser.needs is Needs.BEST_COLUMN and not self.n_surrogates

    def _conflict(self) -> str | None:
        grouping = type(self.grouping).__name__
        if not self.grouping.serves(self.criterion):
            return f"{grouping} cannot score its splits by {type(self.criterion).__name__}"
        if lacking := self.chooser.figures - self.grouping.figures:
            return f"{type(self.chooser).__name__} reads {min(lacking)}, which {grouping} does not supply"
        if self.missing is Missing.MAJORITY and not self.grouping.is_binary:
            return f"Missing.MAJORITY picks one of two branches, but {grouping} may make more"
        if self.minima.rows > 1 and not self.grouping.is_binary:
            return f"{grouping} takes a minimum of weight, but not one of rows"
        if self.n_surrogates and self.missing is not Missing.MAJORITY:
            return "surrogates need Missing.MAJORITY"
        if self.least_shared_weight and self.missing is not Missing.SHARE:
            return "least_shared_weight needs Missing.SHARE"
        return None

    def _sampling_conflict(self) -> str | None:
        if self.column_sample is None:
            return None
        if self.column_sample.n_columns < 1:
            return "a column_sample needs at least one column"
        if self.n_surrogates or self.numeric_search or not self.chooser.takes_sampled_columns:
            return "its surrogates, numeric_search or chooser read every column, so it can have no column_sample"
        return None

    def _search_conflict(self) -> str | None:
        if self.numeric_search is None or self.numeric_search.is_general:
            return None
        is_simple = self.criterion.for_classes and self.only_winner_matters and self.minima.rows <= 1
        if not is_simple or self.missing is Missing.SHARE:
            return (
                f"{self.numeric_search.__name__} serves only classes, Needs.BEST_COLUMN and minima of weight, "
                "without surrogates or shared rows"
            )
        return None
