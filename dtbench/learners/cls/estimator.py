"""CLS, the Concept Learning System (Hunt, Marin and Stone, 1966), as Quinlan (1986) describes it."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from dtbench.engine.cases import weight_quantum
from dtbench.engine.criteria.gini import Gini
from dtbench.engine.recipe import Recipe
from dtbench.engine.specs import BranchMinima, NodeSpec
from dtbench.learners.base import TreeClassifier
from dtbench.learners.cls.lookahead import Lookahead
from dtbench.learners.cls.savings import ErrorsSaved
from dtbench.learners.costs import COSTS, FEATURE_COSTS, cost_matrix, feature_costs
from dtbench.learners.intervals.growing import BINS, grow_on_intervals
from dtbench.learners.parameters import Parameter, whole
from dtbench.learners.pruning import Pruned, Unpruned
from dtbench.learners.training import Training
from dtbench.model.model import Model
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError

MAX_SEQUENCES = 100_000  # of tests to try at each level, before the last test, which all columns make at once
MAX_CELLS_TRIED = 20_000_000_000  # at each level: those sequences times the table's cells


class CLSClassifier(Pruned, TreeClassifier):
    """Hunt's Concept Learning System: the least cost of measurements and errors together.

    At each node it tries every subtree of a few levels, and makes the first test of the cheapest.
    """

    feature_costs: Any
    costs: Any
    lookahead: int
    bins: Any

    parameters: ClassVar[dict[str, Parameter]] = Pruned.parameters | {
        "feature_costs": Parameter(
            FEATURE_COSTS, "The cost of measuring a column for one row. Those not listed are free."
        ),
        "costs": COSTS,
        "lookahead": Parameter(whole(1), "The levels to try. Each further one multiplies the time by the columns."),
        "bins": BINS,
    }

    def __init__(
        self,
        *,
        feature_costs: Any = None,
        costs: Any = None,
        lookahead: int = 2,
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
        self._refuse_too_wide(*training.whole_matrix().shape)
        costs = cost_matrix(self.costs, training.classes)
        grow = partial(grow_on_intervals, partial(self._grow_on_categories, costs), self.bins)
        return training.model(self.grow_and_prune(training, Unpruned(grow, costs)), costs=costs)

    def _grow_on_categories(self, costs: np.ndarray | None, training: Training) -> Tree:
        split_weight, branch_weight = self.size_minima(training).as_weights()
        limits = self.limits(min_weight=split_weight)
        grouping = ErrorsSaved(costs)
        store = training.grower.backend.store
        assert store is not None
        lookahead = Lookahead(
            store=store,
            grouping=grouping,
            node_spec=NodeSpec(limits, training.n_classes, weight_quantum(training.cases.weight.sum())),
            feature_costs=feature_costs(self.feature_costs, training.schema, default=0.0),
            depth=self._depth(int(np.count_nonzero(training.schema.n_levels > 1))),
            unit=1.0 if costs is None else costs.max(),
        )
        recipe = Recipe(
            criterion=Gini(),  # never asked: all splits are scored by their savings
            chooser=lookahead,
            grouping=grouping,
            minima=BranchMinima(weight=branch_weight),
            limits=limits,
        )
        return training.grow(recipe)

    def _depth(self, n_columns: int) -> int:
        """The levels to look ahead: no path tests a column twice."""
        return max(1, min(int(self.lookahead), n_columns, self.limits().max_depth))

    def _refuse_too_wide(self, n_rows: int, n_columns: int) -> None:
        n_sequences = math.perm(n_columns, min(self._depth(n_columns) - 1, MAX_SEQUENCES.bit_length()))
        asked = f"lookahead={self.lookahead} over {n_columns:,} columns"
        if n_sequences > MAX_SEQUENCES:
            raise InputError(
                f"{asked} would try more than {MAX_SEQUENCES:,} sequences of tests at each level; lower it"
            )
        if n_sequences > 1 and n_sequences * n_rows * n_columns > MAX_CELLS_TRIED:
            raise InputError(
                f"{asked} and {n_rows:,} rows would pass CLS's limit of {MAX_CELLS_TRIED:,} cells read at each level; "
                "lower it, or use fewer columns"
            )
