"""C5.0 (Quinlan), as R's C50 package runs it."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from dtbench.engine.cases import Cases, exact_weights
from dtbench.learners.base import TreeClassifier
from dtbench.learners.c50.boosting import boost
from dtbench.learners.c50.chooser import Standards, floor_shares
from dtbench.learners.c50.rules.from_tree import rules_from_tree
from dtbench.learners.c50.rules.size_limit import refuse_by_forecast
from dtbench.learners.c50.softening import soften_thresholds
from dtbench.learners.c50.trees import TreeMaker, settle_ties
from dtbench.learners.c50.winnowing import winnow
from dtbench.learners.costs import COSTS, cost_matrix
from dtbench.learners.parameters import FLAG, Parameter, positive, whole
from dtbench.learners.training import Training
from dtbench.model.edits import with_scaled_classes
from dtbench.model.model import Model, Voting
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tree
from dtbench.prune.confidence import quinlan_confidence

_MANY_LEVELS = 0.3  # of the rows: without subsets, such a column is not tested
_LEAST_CLASS_COST = 1e-6  # of the greatest; a class whose errors are free must still have some weight


class C50Classifier(TreeClassifier):
    """Quinlan's C5.0, as R's C50 package runs it.

    It extends C4.5 with subsets of categories, global pruning, rule sets, boosting, winnowing and costs.
    """

    rules: bool
    trials: int
    winnow: bool
    subset: bool
    global_pruning: bool
    soft_thresholds: bool
    costs: Any
    confidence: float

    parameters: ClassVar[dict[str, Parameter]] = TreeClassifier.parameters | {
        "rules": Parameter(FLAG, "Whether to turn the tree into unordered rules that vote."),
        "trials": Parameter(whole(1), "The most trees or rule sets to boost."),
        "winnow": Parameter(FLAG, "Whether first to drop the columns that a trial tree does not need."),
        "subset": Parameter(FLAG, "Whether several categories may share a branch."),
        "global_pruning": Parameter(
            FLAG, "Whether to prune further, by up to a standard error of the training errors."
        ),
        "soft_thresholds": Parameter(FLAG, "Whether a row near a cut goes down both branches. Rules ignore it."),
        "costs": COSTS,
        "confidence": Parameter(positive(1), "The confidence of pessimistic pruning. Lower values prune more."),
    }

    def __init__(
        self,
        *,
        rules: bool = False,
        trials: int = 1,
        winnow: bool = False,
        subset: bool = True,
        global_pruning: bool = True,
        soft_thresholds: bool = False,
        costs: Any = None,
        confidence: float = 0.25,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        categorical_features: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        maker = self.tree_maker(training)
        cases = training.cases
        costs = cost_matrix(self.costs, training.classes)
        class_cost = np.ones(training.n_classes)
        if costs is not None and training.n_classes > 2:
            maker = replace(maker, prunes_globally=False, costs=costs)
        elif costs is not None:
            class_cost = _class_costs(costs, cases)
            maker, cases = _weighted_by_cost(maker, cases, class_cost)
        if self.rules:
            refuse_by_forecast(maker, cases)
        if self.winnow:
            maker = winnow(maker, cases)

        def member_from(tree: Tree, weighted: Cases) -> Tree | RuleSet:
            if self.rules:
                return rules_from_tree(tree, maker, weighted)
            return soften_thresholds(tree, maker, weighted) if self.soft_thresholds else tree

        members = boost(maker, cases, training.cases.weight, self.trials, member_from)
        if len(members) > 1:
            vote_costs = None if self.rules else maker.costs
            return training.model(*members, weights=(1.0,) * len(members), voting=Voting.CONFIDENCE, costs=vote_costs)
        [member] = members
        if costs is None:
            return training.model(member)
        if isinstance(member, RuleSet):
            return training.model(_rules_counting_rows(member, class_cost))
        return training.model(settle_ties(with_scaled_classes(member, class_cost), costs), costs=costs)

    def tree_maker(self, training: Training) -> TreeMaker:
        """What makes this estimator's trees, before any costs or winnowing."""
        minima = self.size_minima(training)
        n_levels = training.schema.n_levels
        weight = float(training.cases.weight.sum())
        is_barred = (n_levels + 1 >= _MANY_LEVELS * weight) & (not self.subset)
        usable = ~is_barred | is_barred.all()
        return TreeMaker(
            grower=training.grower,
            matrix=training.whole_matrix(),
            standards=Standards(n_levels, usable, bool(self.subset), *floor_shares(weight, training.n_classes)),
            limits=self.limits(min_weight=minima.split),
            min_cases=max(minima.leaf, minima.leaf_weight),
            confidence=quinlan_confidence(self.confidence),
            prunes_globally=self.global_pruning,
        )


def _class_costs(costs: np.ndarray, cases: Cases) -> np.ndarray:
    """What it costs to misclassify a row of each class, scaled to average 1 over the cases."""
    per_class = np.maximum(costs.sum(axis=1) / costs.sum(axis=1).max(), _LEAST_CLASS_COST)
    return per_class / np.average(per_class[cases.target.astype(np.int64)], weights=cases.weight)


def _weighted_by_cost(maker: TreeMaker, cases: Cases, class_cost: np.ndarray) -> tuple[TreeMaker, Cases]:
    """With two classes the weights can carry the costs whole."""
    maker = replace(
        maker,
        prunes_globally=False,
        min_cases=maker.min_cases * float(class_cost.min()),
        confidence=maker.confidence._replace(class_cost=class_cost),
    )
    weight = exact_weights(cases.weight * class_cost[cases.target.astype(np.int64)])
    return maker, cases._replace(weight=weight)


def _rules_counting_rows(rules: RuleSet, class_cost: np.ndarray) -> RuleSet:
    """Undo _weighted_by_cost in the figures that are shown with each rule."""
    correct = rules.correct / class_cost[rules.label]
    wrong = (rules.covered - rules.correct) / class_cost[::-1][rules.label]
    return rules._replace(covered=correct + wrong, correct=correct)
