"""SLIQ (Mehta, Agrawal and Rissanen, 1996) and SPRINT (Shafer, Agrawal and Mehta, 1996): one tree, two searches."""

from typing import Any, ClassVar

from dtbench.engine.criteria.gini import Gini
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.search.searches import ListSearch, NumericSearch
from dtbench.engine.specs import BranchMinima
from dtbench.learners.base import TreeClassifier
from dtbench.learners.pruning import Pruned, Unpruned
from dtbench.learners.sliq.class_list import ClassListSearch
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree


class _Presorted(Pruned, TreeClassifier):
    _numeric_search: ClassVar[type[NumericSearch]]

    def __init__(
        self,
        *,
        prune: str | None = "mdl",
        confidence: float = 0.25,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        return training.model(self.grow_and_prune(training, Unpruned(self._grow)))

    def _grow(self, training: Training) -> Tree:
        split_weight, branch_weight = self.size_minima(training).as_weights()
        recipe = Recipe(
            criterion=Gini(),
            missing=Missing.MAJORITY,
            minima=BranchMinima(weight=branch_weight),
            limits=self.limits(min_weight=split_weight),
            numeric_search=self._numeric_search,
        )
        return training.grow(recipe)


class SLIQClassifier(_Presorted):
    """SLIQ: a binary tree by the Gini index, pruned by description length.

    Each numeric column is sorted once and stays whole, and one pass over it serves a whole level.
    """

    _numeric_search = ClassListSearch


class SPRINTClassifier(_Presorted):
    """SPRINT: SLIQ's tree, from lists that are sorted once and then divided among the children."""

    _numeric_search = ListSearch
