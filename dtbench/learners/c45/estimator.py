"""C4.5 (Quinlan, 1993), as Weka's J48 runs it."""

from typing import Any, ClassVar

import numpy as np

from dtbench.engine.chooser import WEKA_TOLERANCE
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.search.groupings import OnePerLevel
from dtbench.engine.specs import BranchMinima
from dtbench.learners.base import TreeClassifier
from dtbench.learners.c45.chooser import BestGainRatio
from dtbench.learners.costs import FEATURE_COSTS, feature_costs
from dtbench.learners.parameters import FLAG, Parameter
from dtbench.learners.pruning import JUDGED_ON_OTHER_ROWS, Pruned, Unpruned
from dtbench.learners.snapping import snap_thresholds
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree
from dtbench.prune.confidence import weka_confidence
from dtbench.prune.pessimistic import collapse
from dtbench.prune.raising import prune_and_raise
from dtbench.prune.raising_pass import Raising
from dtbench.runtime.errors import InputError

_MANY_LEVELS = 0.3  # of the rows: such a column's gain is left out of the average
_SIDE_SHARE = 0.1  # of the known weight per class


class C45Classifier(Pruned, TreeClassifier):
    """Quinlan's C4.5, as Weka's J48 runs it with -C 0.25 -M 2.

    Among the tests whose gain reaches the average, the best gain ratio wins. Each category gets a branch, and a row
    that lacks the tested value goes down every branch in parts. The tree is pruned by pessimistic estimates.
    """

    subtree_raising: bool
    feature_costs: Any

    parameters: ClassVar[dict[str, Parameter]] = Pruned.parameters | {
        "subtree_raising": Parameter(
            FLAG, "Whether 'pessimistic' pruning may put a node's heaviest child in its place."
        ),
        "feature_costs": Parameter(
            FEATURE_COSTS,
            "Each column's gain is divided by its cost, 1 where none is given. Unequal costs stop subtree raising.",
        ),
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

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        if self.prune in JUDGED_ON_OTHER_ROWS:  # which must meet the final thresholds
            return training.model(self.grow_and_prune(training, Unpruned(self._grow_and_snap)))
        # Raising a subtree could put a dear test to rows that had no need of it.
        if self.prune == "pessimistic" and self.subtree_raising and self._column_costs(training).max() == 1:
            tree = self._prune_and_raise(self._grow(training), training)
        else:
            tree = self.grow_and_prune(training, Unpruned(self._grow))
        return training.model(snap_thresholds(tree, training.table, training.cases.row))

    def _grow(self, training: Training) -> Tree:
        split_weight, branch_weight = self.size_minima(training).as_strict_weights()
        n_levels = training.schema.n_levels
        has_many_levels = n_levels >= _MANY_LEVELS * training.cases.weight.sum()
        averaged = ~has_many_levels | has_many_levels.all()
        recipe = Recipe(
            criterion=Entropy(),
            chooser=BestGainRatio(n_levels, averaged, self._column_costs(training)),
            grouping=OnePerLevel(),
            missing=Missing.SHARE,
            minima=BranchMinima(weight=branch_weight, known_share=_SIDE_SHARE / training.n_classes),
            limits=self.limits(min_weight=split_weight, min_risk=WEKA_TOLERANCE),
            tolerance=WEKA_TOLERANCE,
        )
        return collapse(training.grow(recipe))

    def _grow_and_snap(self, training: Training) -> Tree:
        return snap_thresholds(self._grow(training), training.table, training.cases.row)

    def _prune_and_raise(self, tree: Tree, training: Training) -> Tree:
        table: Any = training.table
        raising = Raising(weka_confidence(self.confidence), table.has_missing)
        if table.cluster:
            from dtbench.cluster.raising import prune_on_workers

            return prune_on_workers(tree, raising, table, training.cases)
        return prune_and_raise(tree, table.matrix, training.cases, raising)

    def _column_costs(self, training: Training) -> np.ndarray:
        """As multiples of the cheapest."""
        costs = feature_costs(self.feature_costs, training.schema)
        if not costs.all():
            raise InputError("feature_costs must be above 0 in C4.5, which divides each gain by its column's cost")
        return costs / costs.min()
