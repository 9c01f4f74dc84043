"""CART (Breiman, Friedman, Olshen and Stone, 1984), with scikit-learn's parameters, and rpart's surrogates and cp."""

from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import Bunch

from dtbench.data.table import Table
from dtbench.grow.choices import LargestGain
from dtbench.grow.growth import with_values
from dtbench.grow.recipe import Limits, Missing, Recipe
from dtbench.learners.base import Training, TreeClassifier, TreeRegressor
from dtbench.learners.costs import COSTS, PRIORS, class_priors, cost_matrix
from dtbench.learners.parameters import NONE, Allowed, number, one_of, whole
from dtbench.learners.pruning import PRUNE_ANY_TARGET, Pruned
from dtbench.prune.complexity import cut_at, pruning_path, risk_falls, weakest_links
from dtbench.prune.cp import rpart_complexities
from dtbench.prune.impurity import impurities, keep_best_first, split_gains
from dtbench.prune.subtrees import risks
from dtbench.search.criteria import Criterion, Rules
from dtbench.search.frontier import Cases, exact_weights
from dtbench.search.groupings import two_subsets
from dtbench.tree.tree import Tree

_SURROGATES_WHERE_NEEDED = 5
_LEAST_GAIN_SHARE = 1e-10  # rpart, unlike scikit-learn, makes no split that gains nothing
_LEAST_STAKE = 1e-6  # of the largest: a class whose errors are free must still have some weight


class _CART(Pruned):
    criterion: str
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    cp: float | None
    max_surrogates: int | str

    _allowed: ClassVar[dict[str, Allowed]] = Pruned._allowed | {
        "max_leaf_nodes": whole(2) | NONE,
        "min_impurity_decrease": number(0),
        "ccp_alpha": number(0),
        "cp": number(0) | NONE,
        "max_surrogates": whole(0) | one_of("auto"),
    }

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Each value of ccp_alpha at which the tree shrinks, rising from 0, with its leaves' impurity and number."""
        self._check_parameters()
        training = self._training(X, y, sample_weight)
        tree = self._grow_within_limits(_with_stakes(training, self._costs(training))[0], 0.0)
        impurity, total = impurities(tree, self._uses_entropy), tree.weight[0]
        path = pruning_path(tree, weakest_links(tree, split_gains(tree)), risk_falls(tree, impurity), impurity[0])
        alphas, left = path.price[::-1] / total, path.risk[::-1] / total
        return Bunch(ccp_alphas=alphas, impurities=left, n_leaves=path.n_leaves[::-1])

    def _grow(self, training: Training) -> Tree:
        if self.cp is not None and training.grower.table.has_missing:
            training = replace(training, cases=_with_some_value(training.cases, training.grower.table))
        return super()._grow(training)

    def _grow_unpruned(self, training: Training) -> Tree:
        if self.cp is None:
            return self._grow_at_price(training, 0.0)
        tree, complexity, price = self._grow_with_complexities(training)
        self._tabulate(training, tree, complexity, price)
        return cut_at(tree, complexity, price)

    def _grow_with_complexities(self, training: Training, price: float | None = None) -> tuple[Tree, np.ndarray, float]:
        if self.cp is None:
            return super()._grow_with_complexities(training)
        costs = self._costs(training)
        if price is None:
            root = training.grower.grow(replace(self._recipe(training), limits=Limits(max_depth=0)), training.cases)
            price = float(self.cp * risks(root, costs)[0])
        tree = self._grow_at_price(training, price)
        return tree, rpart_complexities(tree, risks(tree, costs), price), price

    def _grow_at_price(self, training: Training, price: float) -> Tree:
        """Growth stops where rpart's would, if a leaf had this price in risk."""
        costs = self._costs(training)
        altered, stakes = _with_stakes(training, costs)
        if costs is not None:  # scale apart, a node's misclassified stakes are at least its risk
            price *= float(stakes.max() / costs.sum(axis=1).max())
        tree = self._grow_within_limits(altered, price)
        if self.ccp_alpha:
            tree = cut_at(tree, weakest_links(tree, split_gains(tree)), self.ccp_alpha * tree.weight[0])
        if costs is None:
            return tree
        stats = tree.stats / stakes
        return with_values(tree._replace(stats=stats, weight=stats.sum(axis=1)), training.n_classes)

    def _grow_within_limits(self, training: Training, price: float) -> Tree:
        recipe, most = self._recipe(training, price), self.max_leaf_nodes
        if most is None:
            return training.grower.grow(recipe, training.cases)

        def grow(depth: int) -> Tree:
            limits = recipe.limits._replace(max_depth=min(depth, recipe.limits.max_depth))
            return keep_best_first(training.grower.grow(replace(recipe, limits=limits), training.cases), most)

        # A shallow tree is often enough. If not, and it has all its leaves, no split weaker than its own is needed.
        tree = grow(shallow := min(int(most).bit_length() + 1, int(most) - 1))
        if tree.depths().max() < shallow or shallow >= min(most - 1, recipe.limits.max_depth):
            return tree
        if len(gains := split_gains(tree)[tree.n_children > 0]) == most - 1:
            recipe = self._recipe(training, price, gains.min())
        return grow(int(most) - 1)

    @property
    def _uses_entropy(self) -> bool:
        return self.criterion in ("entropy", "log_loss")

    def _recipe(self, training: Training, price: float = 0.0, min_gain: float = 0.0) -> Recipe:
        weights = training.cases.weight
        split_rows, leaf_rows, leaf_weight = self._size_minima(training.cases)
        limits = self._limits(min_rows=max(split_rows, 2 * leaf_rows), min_weight=2 * leaf_weight, risk_per_level=price)
        if leaf_rows == 1:
            leaf_rows = 0.0
        elif (weights == 1).all():  # weight then counts the rows, and they need no tally of their own
            leaf_rows, leaf_weight = 0.0, max(leaf_rows, leaf_weight)
        criterion = Criterion.ENTROPY if self._uses_entropy else Criterion.VARIANCE
        needed = _SURROGATES_WHERE_NEEDED if training.grower.table.has_missing else 0
        min_gain = float(max(min_gain, self.min_impurity_decrease and self.min_impurity_decrease * weights.sum()))
        min_gain_share = 0.0 if self.cp is None else _LEAST_GAIN_SHARE
        return Recipe(
            rules=Rules(int(criterion), training.n_classes, min_rows=leaf_rows, min_weight=leaf_weight),
            grouping=two_subsets,
            choose=LargestGain(min_gain, min_gain_share),
            missing=Missing.MAJORITY,
            limits=limits,
            n_surrogates=needed if self.max_surrogates == "auto" else int(self.max_surrogates),
            is_complete=not training.grower.table.has_missing,
        )


def _with_some_value(cases: Cases, table: Table) -> Cases:
    """rpart leaves out the rows in which every cell is missing."""
    blank = reduce(np.intersect1d, table.by_columns(_blank_rows, {}, cases.row).values())
    return Cases(*(np.delete(each, blank) for each in cases)) if 0 < len(blank) < len(cases.row) else cases


def _blank_rows(table: Table, _given: Any, rows: np.ndarray) -> dict[int, np.ndarray]:
    blank = np.arange(len(rows))
    for column in range(table.shape[1]):
        blank = blank[np.isnan(table.matrix[rows[blank], column])]
    return {0: blank}


def _with_stakes(training: Training, costs: np.ndarray | None) -> tuple[Training, np.ndarray]:
    """Breiman's altered priors: in splitting, a row weighs what all the errors on its class would cost."""
    if costs is None:
        return training, np.ones(training.n_classes)
    stakes = costs.sum(axis=1)
    return _reweigh(training, np.maximum(stakes / stakes.max(), _LEAST_STAKE))


def _reweigh(training: Training, multipliers: np.ndarray) -> tuple[Training, np.ndarray]:
    """Multiply each class's weights, keeping the total. Also returns the multipliers as they were scaled for that."""
    cases = training.cases
    labels = cases.target.astype(np.intp)
    multipliers = multipliers * (cases.weight.sum() / (cases.weight @ multipliers[labels]))
    weights = exact_weights(cases.weight * multipliers[labels])
    return replace(training, cases=cases._replace(weight=weights)), multipliers


class CARTClassifier(_CART, TreeClassifier):
    """A binary tree by the Gini index or entropy, grown in full unless limited. See docs/learners.md."""

    costs: Any
    priors: Any

    _allowed: ClassVar[dict[str, Allowed]] = _CART._allowed | {
        "criterion": one_of("gini", "entropy", "log_loss"),
        "costs": COSTS,
        "priors": PRIORS,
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

    def _training(self, *data: Any, **options: Any) -> Training:
        training = super()._training(*data, **options)
        if self.priors is None or training.classes is None:
            return training
        totals = np.bincount(training.cases.target.astype(np.intp), training.cases.weight, training.n_classes)
        return _reweigh(training, class_priors(self.priors, training.classes) / np.where(totals, totals, 1))[0]

    def _costs(self, training: Training) -> np.ndarray | None:
        assert training.classes is not None
        return cost_matrix(self.costs, training.classes)


class CARTRegressor(_CART, TreeRegressor):
    """A binary tree by squared error, grown in full unless limited. See docs/learners.md."""

    _allowed: ClassVar[dict[str, Allowed]] = _CART._allowed | {
        "criterion": one_of("squared_error"),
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
