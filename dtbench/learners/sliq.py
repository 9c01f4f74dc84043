"""SLIQ (Mehta, Agrawal and Rissanen, 1996) and SPRINT (Shafer, Agrawal and Mehta, 1996): one tree, two searches."""

from typing import Any, ClassVar

from dtbench.grow.choices import LargestGain
from dtbench.grow.recipe import Missing, Recipe
from dtbench.learners.base import Training, TreeClassifier
from dtbench.learners.minima import least_weights
from dtbench.learners.pruning import Pruned
from dtbench.search.classlist import ClassListSearch
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.groupings import two_subsets
from dtbench.search.searches import ListSearch
from dtbench.tree.tree import Tree


class _Presorted(Pruned, TreeClassifier):
    _sorter: ClassVar[type[ClassListSearch | ListSearch]]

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

    def _grow_unpruned(self, training: Training) -> Tree:
        split_weight, leaf_weight = least_weights(*self._size_minima(training.cases))
        recipe = Recipe(
            rules=Rules(int(Criterion.VARIANCE), training.n_classes, min_weight=leaf_weight),
            grouping=two_subsets,
            choose=LargestGain(),
            missing=Missing.MAJORITY,
            limits=self._limits(min_weight=split_weight),
            sorter=self._sorter,
        )
        return training.grower.grow(recipe, training.cases)


class SLIQClassifier(_Presorted):
    """A binary Gini tree with MDL pruning, from lists that are sorted once and stay whole. See docs/learners.md."""

    _sorter = ClassListSearch


class SPRINTClassifier(_Presorted):
    """SLIQ's tree, from lists that are sorted once and then divided among the children. See docs/learners.md."""

    _sorter = ListSearch
