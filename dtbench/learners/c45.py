"""C4.5 (Quinlan, 1993), as Weka's J48 runs it."""

from functools import partial
from typing import Any, ClassVar

import numpy as np

from dtbench.errors import InputError
from dtbench.grow.choices import WEKA_TOLERANCE, best_gain_ratio
from dtbench.grow.recipe import Missing, Recipe
from dtbench.grow.snapping import snap_thresholds
from dtbench.learners.base import Training, TreeClassifier
from dtbench.learners.costs import FEATURE_COSTS, feature_costs
from dtbench.learners.parameters import FLAG, Allowed
from dtbench.learners.pruning import JUDGED_ON_OTHER_ROWS, Pruned
from dtbench.prune.confidence import weka_confidence
from dtbench.prune.pessimistic import collapse, prune_pessimistically
from dtbench.prune.raising import Method, prune_and_raise
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.groupings import one_per_level
from dtbench.tree.tree import Tree

_MANY_LEVELS = 0.3  # of the rows: such a column's gain is left out of the average
_SIDE_SHARE = 0.1  # of the known weight per class


class C45Classifier(Pruned, TreeClassifier):
    """Gain ratio, a branch per category, missing values shared out, pessimistic pruning. See docs/learners.md."""

    subtree_raising: bool
    feature_costs: Any

    _allowed: ClassVar[dict[str, Allowed]] = Pruned._allowed | {
        "subtree_raising": FLAG,
        "feature_costs": FEATURE_COSTS,
    }

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        prune: str | None = "pessimistic",
        subtree_raising: bool = True,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        feature_costs: Any = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())

    def _grow(self, training: Training) -> Tree:
        tree = super()._grow(training)
        if self.prune in JUDGED_ON_OTHER_ROWS:
            return tree
        return snap_thresholds(tree, training.grower.table, training.cases.row)

    def _grow_unpruned(self, training: Training) -> Tree:
        tree = collapse(training.grower.grow(self._recipe(training), training.cases))
        if self.prune in JUDGED_ON_OTHER_ROWS:  # which must meet the final thresholds; other methods snap what is left
            return snap_thresholds(tree, training.grower.table, training.cases.row)
        return tree

    def _prune_pessimistically(self, tree: Tree, training: Training) -> Tree:
        # Raising a subtree could put a dear test to rows that had no need of it.
        may_raise = self.subtree_raising and self._column_costs(training).max() == 1
        table: Any = training.grower.table
        if not may_raise:
            return prune_pessimistically(tree, self.confidence)
        method = Method(weka_confidence(self.confidence), table.has_missing)
        if table.cluster:
            from dtbench.cluster.raising import prune_on_workers

            return prune_on_workers(tree, method, table, training.cases)
        return prune_and_raise(tree, table.matrix, training.cases, method)

    def _column_costs(self, training: Training) -> np.ndarray:
        """As multiples of the cheapest."""
        costs = feature_costs(self.feature_costs, training.grower.schema)
        if not costs.all():
            raise InputError("feature_costs must be above 0 in C4.5, which divides each gain by its column's cost")
        return costs / costs.min()

    def _recipe(self, training: Training) -> Recipe:
        split_weight, *leaf_weights = self._size_minima(training.cases)
        n_levels, leaf_weight = training.grower.schema.n_levels, max(leaf_weights)
        has_many = n_levels >= _MANY_LEVELS * training.cases.weight.sum()
        averaged = ~has_many | has_many.all()
        return Recipe(
            rules=Rules(
                int(Criterion.ENTROPY),
                training.n_classes,
                min_weight=leaf_weight,
                side_share=_SIDE_SHARE / training.n_classes,
                tolerance=WEKA_TOLERANCE,
                each_column=True,
                cut_penalty=True,
            ),
            grouping=one_per_level,
            choose=partial(best_gain_ratio, n_levels=n_levels, averaged=averaged, costs=self._column_costs(training)),
            missing=Missing.SHARE,
            limits=self._limits(min_weight=max(split_weight, 2 * leaf_weight), min_risk=WEKA_TOLERANCE),
        )
