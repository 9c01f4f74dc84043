"""Assistant (Kononenko, Bratko and Roškar, 1984; Cestnik, Kononenko and Bratko, 1987)."""

from typing import Any

from dtbench.engine.chooser import WEKA_TOLERANCE, LargestGain
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.specs import BranchMinima
from dtbench.learners.base import TreeClassifier
from dtbench.learners.pruning import Pruned, Unpruned
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree

# Nothing but size stops Assistant's growth, so with many gaps the parts of rows would multiply at every level.
_LEAST_SHARED_WEIGHT = 1 / 128


class AssistantClassifier(Pruned, TreeClassifier):
    """Assistant: a binary tree by information gain, pruned to the least expected error.

    A row that lacks the tested value goes down both branches in parts.
    """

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

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        return training.model(self.grow_and_prune(training, Unpruned(self._grow)))

    def _grow(self, training: Training) -> Tree:
        split_weight, branch_weight = self.size_minima(training).as_strict_weights()
        recipe = Recipe(
            criterion=Entropy(),
            chooser=LargestGain(min_gain_share=WEKA_TOLERANCE),
            missing=Missing.SHARE,
            least_shared_weight=_LEAST_SHARED_WEIGHT,
            minima=BranchMinima(weight=branch_weight),
            limits=self.limits(min_weight=split_weight),
        )
        return training.grow(recipe)
