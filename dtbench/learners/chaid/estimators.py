"""CHAID (Kass, 1980) and exhaustive CHAID (Biggs, de Ville and Suen, 1991), as the R package chaidr runs them."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from dtbench.engine.criteria.gini import Gini
from dtbench.engine.criteria.squared_error import SquaredError
from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import BranchMinima
from dtbench.learners.base import TreeClassifier, TreeRegressor
from dtbench.learners.chaid.chooser import MostSignificant
from dtbench.learners.chaid.merging import MergeAlike, Merging
from dtbench.learners.intervals.growing import BINS, BINS_ANY_TARGET, grow_on_intervals
from dtbench.learners.parameters import COMMON, FLAG, Parameter, one_of, positive
from dtbench.learners.pruning import PRUNE_ANY_TARGET, Pruned, Unpruned
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree

_AUTO_SPLIT = 100
_AUTO_LEAF = 50
# Below this many rows the minima shrink with the square. In plain proportion they would stay a tenth and a twentieth of
# the rows, so that a child holding one of the ten bins could hardly ever be split again.
_AUTO_IN_FULL_FROM = 1000


def _or_auto(name: str, size: int) -> Parameter:
    meaning = f"{COMMON[name].meaning} 'auto' is {size} from 1,000 rows on, and that times (rows / 1000)² below."
    return Parameter(COMMON[name].allowed | one_of("auto"), meaning)


class _CHAID(Pruned):
    alpha_merge: float
    alpha_split: float
    exhaustive: bool
    bins: Any

    parameters: ClassVar[dict[str, Parameter]] = Pruned.parameters | {
        "alpha_merge": Parameter(positive(1), "Two groups of categories merge while their p-value is above this."),
        "alpha_split": Parameter(positive(1), "The largest Bonferroni-adjusted p-value that splits a node."),
        "exhaustive": Parameter(FLAG, "Whether to merge down to two groups, and keep the most significant stage."),
        "bins": BINS,
        "min_samples_split": _or_auto("min_samples_split", _AUTO_SPLIT),
        "min_samples_leaf": _or_auto("min_samples_leaf", _AUTO_LEAF),
    }

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        grow = partial(grow_on_intervals, self._grow_on_categories, self.bins)
        return training.model(self.grow_and_prune(training, Unpruned(grow)))

    def _grow_on_categories(self, training: Training) -> Tree:
        total = float(training.cases.weight.sum())

        def least_weight(size: Any, auto: int) -> float:
            return auto * min(total / _AUTO_IN_FULL_FROM, 1.0) ** 2 if size == "auto" else training.count_rows(size)

        branch_weight = max(least_weight(self.min_samples_leaf, _AUTO_LEAF), self.min_weight_fraction_leaf * total)
        split_weight = max(least_weight(self.min_samples_split, _AUTO_SPLIT), 2 * branch_weight)
        columns = training.schema.columns
        merging = Merging(
            ordinal=np.array([column.ordered for column in columns]),
            missing_level=np.array([len(column.levels) - (column.levels[-1:] == (None,)) for column in columns]),
            alpha=float(self.alpha_merge),
            exhaustive=bool(self.exhaustive),
        )
        recipe = Recipe(
            criterion=Gini() if training.n_classes else SquaredError(),  # never asked: all splits come from merging
            chooser=MostSignificant(self.alpha_split),
            grouping=MergeAlike(merging),
            minima=BranchMinima(weight=branch_weight),
            limits=self.limits(min_weight=split_weight),
        )
        return training.grow(recipe)


class CHAIDClassifier(_CHAID, TreeClassifier):
    """CHAID for classes, as the R package chaidr runs it.

    Each column's categories or intervals merge until the groups differ by a chi-squared test. The column with the
    least Bonferroni-adjusted p-value splits the node, if that is significant.
    """

    def __init__(
        self,
        *,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        exhaustive: bool = False,
        bins: Any = "auto",
        prune: str | None = None,
        confidence: float = 0.25,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        max_depth: int | None = 3,
        min_samples_split: float | str = "auto",
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class CHAIDRegressor(_CHAID, TreeRegressor):
    """CHAID for a numeric target, as the R package chaidr runs it.

    Each column's categories or intervals merge until the groups differ by an F test. The column with the least
    Bonferroni-adjusted p-value splits the node, if that is significant.
    """

    parameters: ClassVar[dict[str, Parameter]] = _CHAID.parameters | {
        "bins": BINS_ANY_TARGET,
        "prune": PRUNE_ANY_TARGET,
    }

    def __init__(
        self,
        *,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        exhaustive: bool = False,
        bins: Any = "auto",
        prune: str | None = None,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        max_depth: int | None = 3,
        min_samples_split: float | str = "auto",
        min_samples_leaf: float | str = "auto",
        min_weight_fraction_leaf: float = 0.0,
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
