"""The `prune` parameter: one choice of pruning methods for any tree learner. See docs/pruning.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from dtbench.engine.cases import Cases
from dtbench.learners.base import TreeEstimator
from dtbench.learners.parameters import NONE, Allowed, Parameter, instance, number, one_of, positive, whole
from dtbench.learners.training import Training
from dtbench.model.tree import Tree
from dtbench.prune import complexity as paths
from dtbench.prune.estimates import prune_by_description_length, prune_to_minimum_error
from dtbench.prune.held_out import Losses, deal, held_out_losses, reduce_error, stop_where_no_better
from dtbench.prune.pessimistic import prune_pessimistically
from dtbench.prune.subtrees import risks
from dtbench.runtime.errors import InputError

_BY_COUNTS = {"mdl": prune_by_description_length, "minimum-error": prune_to_minimum_error}
_BY_HELD_OUT_ROWS = {"reduced-error": reduce_error, "pre-pruning": stop_where_no_better}
JUDGED_ON_OTHER_ROWS = ("cv", *_BY_HELD_OUT_ROWS)

_SPLITS = Allowed(
    "a scikit-learn splitter or a list of its splits",
    lambda value: hasattr(value, "get_n_splits") or isinstance(value, list | tuple),
)
_ON_OTHER_ROWS = (
    "'cv' keeps the smallest cost-complexity subtree whose cross-validated error is within one standard error of the "
    "best. 'reduced-error' and 'pre-pruning' judge each subtree, or each split, on held-out rows. None keeps the tree "
    "as it was grown."
)
PRUNE_ANY_TARGET = Parameter(one_of(*JUDGED_ON_OTHER_ROWS, None), f"How to prune. {_ON_OTHER_ROWS}")
PRUNE_CLASSES = Parameter(
    one_of("pessimistic", *_BY_COUNTS) | PRUNE_ANY_TARGET.allowed,
    "How to prune. 'pessimistic' is C4.5's method, 'mdl' SLIQ's and 'minimum-error' Niblett and Bratko's; all three go "
    f"by the training counts. {_ON_OTHER_ROWS}",
)


class Nested(NamedTuple):
    """A tree with its nested subtrees, as prune/complexity.py describes them."""

    tree: Tree
    complexity: np.ndarray
    least_price: float = 0.0  # of a leaf; it was grown no further than is worth that


@dataclass(frozen=True)
class Unpruned:
    """How a learner grows the trees that are to be pruned. The callables must pickle."""

    grow: Callable[[Training], Tree]
    costs: np.ndarray | None = None  # of each error, as (true, predicted), if they differ
    # For a learner with complexities of its own. A fold is given the whole tree's least price, and that gets None.
    grow_nested: Callable[[Training, float | None], Nested] | None = None

    def nested(self, training: Training, least_price: float | None = None) -> Nested:
        """The unpruned tree with its complexities, which are Breiman's unless the learner has its own."""
        if self.grow_nested:
            return self.grow_nested(training, least_price)
        tree = self.grow(training)
        return Nested(tree, paths.weakest_links(tree, paths.risk_falls(tree, risks(tree, self.costs))))


class Pruned(TreeEstimator):
    """For a learner that takes `prune`: its `learn` calls grow_and_prune. It may take the settings below too."""

    prune: str | None = None
    confidence: float = 0.25
    cv: Any = 10
    validation_fraction: float = 1 / 3
    random_state: Any = 0
    cp_table_: pd.DataFrame

    parameters: ClassVar[dict[str, Parameter]] = TreeEstimator.parameters | {
        "prune": PRUNE_CLASSES,
        "confidence": Parameter(positive(0.5), "The confidence of 'pessimistic' pruning. Lower values prune more."),
        "cv": Parameter(whole(2) | _SPLITS, "The folds of 'cv' pruning. A splitter must test each row once."),
        "validation_fraction": Parameter(
            number(0.01, 0.9), "The share of the rows that 'reduced-error' and 'pre-pruning' hold out."
        ),
        "random_state": Parameter(
            whole(0, 2**32 - 1) | instance(np.random.RandomState, "a RandomState") | NONE,
            "Draws the folds and the held-out rows of pruning. Growing uses no chance.",
        ),
    }

    def grow_and_prune(self, training: Training, unpruned: Unpruned) -> Tree:
        """The finished tree, by the method that `prune` names."""
        self.__dict__.pop("cp_table_", None)
        if self.prune == "cv":
            return self._prune_by_cross_validation(training, unpruned)
        if self.prune in _BY_HELD_OUT_ROWS:
            return self._prune_on_held_out_rows(training, unpruned, _BY_HELD_OUT_ROWS[self.prune])
        tree = unpruned.grow(training)
        if self.prune == "pessimistic":
            return prune_pessimistically(tree, self.confidence)
        return _BY_COUNTS[self.prune](tree) if self.prune else tree

    def _prune_on_held_out_rows(
        self, training: Training, unpruned: Unpruned, prune: Callable[[Tree, Losses], Tree]
    ) -> Tree:
        places = self._deal(training)
        is_held = np.floor((places + 1) * self.validation_fraction) > np.floor(places * self.validation_fraction)
        tree = unpruned.grow(training.with_cases(training.cases.take(~is_held)))
        return prune(tree, _losses(tree, training, is_held, unpruned.costs)) if is_held.any() else tree

    def _prune_by_cross_validation(self, training: Training, unpruned: Unpruned) -> Tree:
        nested = unpruned.nested(training)
        path = self._tabulate(nested, unpruned.costs)
        folds = self._folds(training)
        root_risk = path.risk[0]
        if not (root_risk and folds.any()):
            return paths.cut_at(*nested)

        total = training.cases.weight.sum()
        alone = replace(training, grower=training.grower.alone())  # the folds are the tasks
        per_weight = paths.typical_prices(path.price) / total, nested.least_price / total, root_risk / total
        tasks = [(unpruned, alone, folds == fold, *per_weight) for fold in range(folds.max() + 1)]
        errors, squares = np.sum(training.grower.long_task_runner.map(_fold_losses, tasks), axis=0)
        deviations = np.sqrt(np.maximum(squares - errors**2 / total, 0.0))
        self.cp_table_ = self.cp_table_.assign(xerror=errors / total, xstd=deviations / total)
        price = path.price[paths.within_one_standard_error(errors, deviations)]
        return paths.cut_at(nested.tree, nested.complexity, price)

    def _tabulate(self, nested: Nested, costs: np.ndarray | None) -> paths.Path:
        """The tree's pruning path, which is also kept as cp_table_, with risks as shares of the root's."""
        tree = nested.tree
        risk = risks(tree, costs)
        path = paths.pruning_path(tree, nested.complexity, paths.risk_falls(tree, risk), risk[0], nested.least_price)
        unit = risk[0] or 1
        columns = {"cp": path.price / unit, "splits": path.n_splits, "leaves": path.n_leaves}
        self.cp_table_ = pd.DataFrame(columns | {"rel_error": path.risk / unit})
        return path

    def _folds(self, training: Training) -> np.ndarray:
        """Each case's fold, from 0."""
        if isinstance(self.cv, Integral):
            return self._deal(training) % self.cv
        from sklearn.model_selection import check_cv

        rows = training.cases.row
        target = np.zeros(len(training.table))
        target[rows] = training.cases.target
        try:
            tests = [np.asarray(test, np.intp) for _, test in check_cv(self.cv).split(target, target)]
            tested = np.concatenate(tests)
        except (ValueError, TypeError) as error:
            raise InputError(f"cv cannot split the rows: {error}") from error
        if len(tests) < 2 or not np.array_equal(np.sort(tested), np.arange(len(target))):
            raise InputError(f"cv must test each of the {len(target)} rows that have weight once, in two folds or more")
        folds = np.arange(len(tests)).repeat([len(test) for test in tests])[tested.argsort()]
        return pd.factorize(folds[rows])[0]

    def _deal(self, training: Training) -> np.ndarray:
        return deal(training.cases, training.classes is not None, check_random_state(self.random_state))


def _fold_losses(
    unpruned: Unpruned, training: Training, is_held: np.ndarray, prices: np.ndarray, least_price: float, unit: float
) -> np.ndarray:
    """Grow without the held cases, and sum their losses at each price. Prices are per unit of training weight."""
    cases = training.cases.take(~is_held)
    weight = cases.weight.sum()
    tree, complexity, _ = unpruned.nested(training.with_cases(cases), least_price * weight)
    return paths.losses_at(tree, complexity, _losses(tree, training, is_held, unpruned.costs, unit), prices * weight)


def _losses(tree: Tree, training: Training, is_held: np.ndarray, costs: np.ndarray | None, unit: float = 1) -> Losses:
    losses_of = partial(_losses_of_rows, tree, costs, unit)
    parts = training.table.by_rows(losses_of, *training.cases.take(is_held), columns=tree.tests.column)
    return Losses._make(map(sum, zip(*parts, strict=True)))


def _losses_of_rows(tree: Tree, costs: np.ndarray | None, unit: float, matrix: np.ndarray, *cases: Any) -> Losses:
    return held_out_losses(tree, matrix, Cases(*cases), costs, unit)
