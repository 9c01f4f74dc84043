"""Assistant (Kononenko, Bratko and Roškar, 1984; Cestnik, Kononenko and Bratko, 1987)."""

from typing import Any

from dtbench.grow.choices import WEKA_TOLERANCE, LargestGain
from dtbench.grow.recipe import Missing, Recipe
from dtbench.learners.base import Training, TreeClassifier
from dtbench.learners.pruning import Pruned
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.groupings import two_subsets
from dtbench.tree.tree import Tree


class AssistantClassifier(Pruned, TreeClassifier):
    """Information gain, binary tests, missing values shared out, minimum-error pruning. See docs/learners.md."""

    def __init__(
        self,
        *,
        prune: str | None = "minimum-error",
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
        # A branch needs a whole row's weight even by default: the parts of shared rows could be split without end.
        split_weight, *leaf_weights = self._size_minima(training.cases)
        leaf_weight = max(leaf_weights)
        recipe = Recipe(
            rules=Rules(int(Criterion.ENTROPY), training.n_classes, min_weight=leaf_weight),
            grouping=two_subsets,
            choose=LargestGain(min_gain_share=WEKA_TOLERANCE),
            missing=Missing.SHARE,
            limits=self._limits(min_weight=max(split_weight, 2 * leaf_weight)),
        )
        return training.grower.grow(recipe, training.cases)
