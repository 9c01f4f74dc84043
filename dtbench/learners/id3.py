"""ID3 (Quinlan, 1986), as Weka's Id3 runs it, with numeric columns cut into intervals first."""

from typing import Any

from dtbench.grow.choices import WEKA_TOLERANCE, LargestGain
from dtbench.grow.recipe import Missing, Recipe
from dtbench.learners.base import Training, TreeClassifier
from dtbench.learners.binned import Binned
from dtbench.learners.minima import least_weights
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.groupings import one_per_level


class ID3Classifier(Binned, TreeClassifier):
    """Information gain, a branch per value, unpruned by default; missing is a value. See docs/learners.md."""

    def __init__(
        self,
        *,
        bins: Any = "mean",
        prune: str | None = None,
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

    def _recipe(self, training: Training) -> Recipe:
        split_weight, leaf_weight = least_weights(*self._size_minima(training.cases))
        return Recipe(
            rules=Rules(int(Criterion.ENTROPY), training.n_classes, min_weight=leaf_weight),
            grouping=one_per_level,
            choose=LargestGain(min_gain_share=WEKA_TOLERANCE),
            missing=Missing.STAY,
            limits=self._limits(min_weight=split_weight),
        )
