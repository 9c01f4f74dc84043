"""CART (Breiman, Friedman, Olshen and Stone, 1984), with scikit-learn's parameters, and rpart's surrogates and cp."""

from dataclasses import replace
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Bunch

from dtbench.data.table import AnyTable, Table
from dtbench.engine.cases import Cases, exact_weights
from dtbench.engine.chooser import LargestGain
from dtbench.engine.criteria.entropy import Entropy
from dtbench.engine.criteria.gini import Gini
from dtbench.engine.criteria.squared_error import SquaredError
from dtbench.engine.recipe import Missing, Recipe
from dtbench.engine.specs import BranchMinima, Limits
from dtbench.learners.base import TreeClassifier, TreeRegressor
from dtbench.learners.cart.cp import rpart_complexities
from dtbench.learners.cart.impurity import impurities, keep_best_first, split_gains
from dtbench.learners.costs import COSTS, PRIORS, class_priors, cost_matrix
from dtbench.learners.parameters import NONE, Parameter, number, one_of, whole
from dtbench.learners.pruning import PRUNE_ANY_TARGET, Nested, Pruned, Unpruned
from dtbench.learners.training import Training
from dtbench.model.edits import with_scaled_classes
from dtbench.model.model import Model
from dtbench.model.tree import Tree
from dtbench.prune.complexity import cut_at, pruning_path, risk_falls, weakest_links
from dtbench.prune.subtrees import risks

_CRITERIA = {"gini": Gini(), "entropy": Entropy(), "log_loss": Entropy(), "squared_error": SquaredError()}
_SURROGATES_WHERE_NEEDED = 5
_LEAST_GAIN_SHARE = 1e-10  # rpart, unlike scikit-learn, makes no split that gains nothing
_LEAST_ALTERED_PRIOR = 1e-6  # of the largest: a class whose errors are free must still have some weight


class _CART(Pruned):
    criterion: str
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    cp: float | None
    max_surrogates: int | str

    parameters: ClassVar[dict[str, Parameter]] = Pruned.parameters | {
        "max_leaf_nodes": Parameter(whole(2) | NONE, "The most leaves. The splits of largest gain are made first."),
        "min_impurity_decrease": Parameter(number(0), "The least gain of a split, divided by all the training weight."),
        "ccp_alpha": Parameter(
            number(0), "scikit-learn's price of a leaf, paid in impurity. Higher values prune more."
        ),
        "cp": Parameter(
            number(0) | NONE,
            "rpart's price of a leaf, paid in errors as a share of the root's. It also stops growth early, and sets "
            "the attribute cp_table_.",
        ),
        "max_surrogates": Parameter(
            whole(0) | one_of("auto"),
            "How many other tests stand in for a split where a row lacks its value. 'auto' is five if a training cell "
            "is missing, and otherwise none.",
        ),
    }

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        costs = self._costs(training)
        training = self.with_priors(training)
        if self.cp is None:
            unpruned = Unpruned(partial(self._grow_at_price, costs, 0.0), costs)
        else:
            if training.table.has_missing:
                training = training.with_cases(_with_some_value(training.cases, training.table))
            unpruned = Unpruned(partial(self._grow_as_rpart, costs), costs, partial(self._nest_as_rpart, costs))
        return training.model(self.grow_and_prune(training, unpruned), costs=costs)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Each value of ccp_alpha at which the tree shrinks, rising from 0, with its leaves' impurity and number."""
        self._check_parameters()
        training = self.with_priors(self.prepare(X, y, sample_weight))
        altered, _ = _with_altered_priors(training, self._costs(training))
        tree = self._grow_within_limits(altered, 0.0)
        impurity = impurities(tree, entropy=_CRITERIA[self.criterion] == Entropy())
        path = pruning_path(tree, weakest_links(tree, split_gains(tree)), risk_falls(tree, impurity), impurity[0])
        total = tree.weight[0]
        return Bunch(
            ccp_alphas=path.price[::-1] / total, impurities=path.risk[::-1] / total, n_leaves=path.n_leaves[::-1]
        )

    def _costs(self, training: Training) -> np.ndarray | None:
        return cost_matrix(getattr(self, "costs", None), training.classes)

    def with_priors(self, training: Training) -> Training:
        """The training with its classes reweighted to `priors`, if the estimator has any."""
        priors = getattr(self, "priors", None)
        if priors is None or training.classes is None:
            return training
        totals = np.bincount(training.cases.target.astype(np.intp), training.cases.weight, training.n_classes)
        return _reweigh(training, class_priors(priors, training.classes) / np.where(totals, totals, 1))[0]

    def _grow_as_rpart(self, costs: np.ndarray | None, training: Training) -> Tree:
        nested = self._nest_as_rpart(costs, training, None)
        self._tabulate(nested, costs)
        return cut_at(*nested)

    def _nest_as_rpart(self, costs: np.ndarray | None, training: Training, price: float | None) -> Nested:
        if price is None:
            root = training.grow(replace(self._recipe(training), limits=Limits(max_depth=0)))
            price = float((self.cp or 0.0) * risks(root, costs)[0])
        tree = self._grow_at_price(costs, price, training)
        return Nested(tree, rpart_complexities(tree, risks(tree, costs), price), price)

    def _grow_at_price(self, costs: np.ndarray | None, price: float, training: Training) -> Tree:
        """Growth stops where rpart's would, if a leaf had this price in risk."""
        altered, multipliers = _with_altered_priors(training, costs)
        if costs is not None:  # scale apart, a node's misclassified altered weight is at least its risk
            price *= float(multipliers.max() / costs.sum(axis=1).max())
        tree = self._grow_within_limits(altered, price)
        if self.ccp_alpha:
            tree = cut_at(tree, weakest_links(tree, split_gains(tree)), self.ccp_alpha * tree.weight[0])
        return tree if costs is None else with_scaled_classes(tree, multipliers)

    def _grow_within_limits(self, training: Training, price: float) -> Tree:
        recipe = self._recipe(training, price)
        if self.max_leaf_nodes is None:
            return training.grow(recipe)
        most_leaves = int(self.max_leaf_nodes)
        most_splits = most_leaves - 1

        def grow_to(depth: int, recipe: Recipe) -> Tree:
            limits = recipe.limits._replace(max_depth=min(depth, recipe.limits.max_depth))
            return keep_best_first(training.grow(replace(recipe, limits=limits)), most_leaves)

        # A shallow tree is often enough. If not, and it has all its leaves, no split weaker than its own is needed.
        shallow = min(most_leaves.bit_length() + 1, most_splits)
        tree = grow_to(shallow, recipe)
        if tree.depths().max() < shallow or shallow >= min(most_splits, recipe.limits.max_depth):
            return tree
        gains = split_gains(tree)[tree.n_children > 0]
        return grow_to(most_splits, self._recipe(training, price, gains.min()) if len(gains) == most_splits else recipe)

    def _recipe(self, training: Training, price: float = 0.0, min_gain: float = 0.0) -> Recipe:
        weights = training.cases.weight
        sizes = self.size_minima(training)
        if sizes.leaf == 1:
            minima = BranchMinima(weight=sizes.leaf_weight)
        elif (weights == 1).all():  # weight then counts the rows, and they need no tally of their own
            minima = BranchMinima(weight=max(sizes.leaf, sizes.leaf_weight))
        else:
            minima = BranchMinima(rows=sizes.leaf, weight=sizes.leaf_weight)
        if self.min_impurity_decrease:
            min_gain = max(min_gain, self.min_impurity_decrease * weights.sum())
        needed = _SURROGATES_WHERE_NEEDED if training.table.has_missing else 0
        min_rows = max(sizes.split, 2 * sizes.leaf)
        return Recipe(
            criterion=_CRITERIA[self.criterion],
            chooser=LargestGain(min_gain, 0.0 if self.cp is None else _LEAST_GAIN_SHARE),
            missing=Missing.MAJORITY,
            minima=minima,
            limits=self.limits(min_rows=min_rows, min_weight=2 * sizes.leaf_weight, risk_per_level=price),
            n_surrogates=needed if self.max_surrogates == "auto" else int(self.max_surrogates),
        )


def _with_some_value(cases: Cases, table: AnyTable) -> Cases:
    """rpart leaves out the rows in which every cell is missing."""
    blank = reduce(np.intersect1d, table.by_columns(_blank_rows, {}, cases.row).values())
    return Cases(*(np.delete(each, blank) for each in cases)) if 0 < len(blank) < len(cases.row) else cases


def _blank_rows(table: Table, _given: Any, rows: np.ndarray) -> dict[int, np.ndarray]:
    blank = np.arange(len(rows))
    for column in range(table.shape[1]):
        blank = blank[np.isnan(table.matrix[rows[blank], column])]
    return {0: blank}


def _with_altered_priors(training: Training, costs: np.ndarray | None) -> tuple[Training, np.ndarray]:
    """Breiman's altered priors: in splitting, a row weighs what all the errors on its class would cost."""
    if costs is None:
        return training, np.ones(training.n_classes)
    class_costs = costs.sum(axis=1)
    return _reweigh(training, np.maximum(class_costs / class_costs.max(), _LEAST_ALTERED_PRIOR))


def _reweigh(training: Training, multipliers: np.ndarray) -> tuple[Training, np.ndarray]:
    """Multiply each class's weights, keeping the total. Also returns the multipliers as they were scaled for that."""
    cases = training.cases
    labels = cases.target.astype(np.intp)
    multipliers = multipliers * (cases.weight.sum() / (cases.weight @ multipliers[labels]))
    weights = exact_weights(cases.weight * multipliers[labels])
    return training.with_cases(cases._replace(weight=weights)), multipliers


class CARTClassifier(_CART, TreeClassifier):
    """CART for classes: a binary tree, grown in full unless it is limited or pruned, as scikit-learn's is.

    It divides categories into two subsets, and sends a row that lacks the tested value by surrogate tests, as rpart
    does.
    """

    costs: Any
    priors: Any

    parameters: ClassVar[dict[str, Parameter]] = _CART.parameters | {
        "criterion": Parameter(one_of("gini", "entropy", "log_loss"), "What a split is worth. The last two are one."),
        "costs": COSTS,
        "priors": Parameter(PRIORS, "Reweights the classes to these shares. Every class must be named."),
    }

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        cp: float | None = None,
        prune: str | None = None,
        confidence: float = 0.25,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        max_surrogates: int | str = "auto",
        costs: Any = None,
        priors: Any = None,
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())


class CARTRegressor(_CART, TreeRegressor):
    """CART for a numeric target: a binary tree, grown in full unless it is limited or pruned, as scikit-learn's is.

    It divides categories into two subsets, and sends a row that lacks the tested value by surrogate tests, as rpart
    does.
    """

    parameters: ClassVar[dict[str, Parameter]] = _CART.parameters | {
        "criterion": Parameter(one_of("squared_error"), "What a split is worth."),
        "prune": PRUNE_ANY_TARGET,
    }

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        cp: float | None = None,
        prune: str | None = None,
        cv: Any = 10,
        validation_fraction: float = 1 / 3,
        max_surrogates: int | str = "auto",
        categorical_features: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self._keep(locals())
