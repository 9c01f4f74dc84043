"""ID3 (Quinlan, 1986), as Weka's Id3 runs it, with numeric columns cut into intervals first."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from dtbench.engine.chooser import WEKA_TOLERANCE, LargestGain
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.recipe import Recipe
from dtbench.engine.search.groupings import OnePerLevel
from dtbench.engine.specs import BranchMinima
from dtbench.learners.base import TreeClassifier
from dtbench.learners.intervals.growing import BINS, grow_on_intervals
from dtbench.learners.parameters import Parameter
from dtbench.learners.pruning import Pruned, Unpruned
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree

# A column's empty leaves are counted but not stored if its levels times the rows pass this, unless the levels are few.
_MOST_STORED_LEAVES = 4_000_000
_FEW_LEVELS = 16


class ID3Classifier(Pruned, TreeClassifier):
    """Quinlan's ID3: the column of highest information gain gets a branch for each of its values.

    Numeric columns are cut into intervals first, and missing counts as one more value. By default it is not pruned.
    """

    bins: Any

    parameters: ClassVar[dict[str, Parameter]] = Pruned.parameters | {"bins": BINS}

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

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        grow = partial(grow_on_intervals, self._grow_on_categories, self.bins)
        return training.model(self.grow_and_prune(training, Unpruned(grow)))

    def _grow_on_categories(self, training: Training) -> Tree:
        split_weight, branch_weight = self.size_minima(training).as_weights()
        most_levels_listed = max(_FEW_LEVELS, _MOST_STORED_LEAVES / len(training.table))
        recipe = Recipe(
            criterion=Entropy(),
            chooser=LargestGain(min_gain_share=WEKA_TOLERANCE),
            grouping=OnePerLevel(most_levels_listed),
            minima=BranchMinima(weight=branch_weight),
            limits=self.limits(min_weight=split_weight),
        )
        tree = training.grow(recipe)
        n_levels = training.schema.n_levels
        return _counting_omitted_leaves(tree, n_levels) if n_levels.max() > most_levels_listed else tree


def _counting_omitted_leaves(tree: Tree, n_levels: np.ndarray) -> Tree:
    is_inner = tree.n_children > 0
    n_omitted = np.zeros(tree.n_nodes, np.int32)
    n_omitted[is_inner] = n_levels[tree.tests.column] - tree.n_children[is_inner]
    return tree._replace(n_omitted=n_omitted)
