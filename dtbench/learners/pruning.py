"""The `prune` parameter: one choice of pruning methods for any tree learner. See docs/pruning.md."""

from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from dtbench.errors import InputError
from dtbench.learners.base import Training, TreeEstimator
from dtbench.learners.parameters import NONE, Allowed, instance, number, one_of, positive, whole
from dtbench.prune import complexity as paths
from dtbench.prune.estimates import prune_by_description_length, prune_to_minimum_error
from dtbench.prune.held_out import Losses, deal, held_out_losses, reduce_error, stop_where_no_better
from dtbench.prune.pessimistic import prune_pessimistically
from dtbench.prune.subtrees import risks
from dtbench.search.frontier import Cases
from dtbench.tree.model import Model
from dtbench.tree.tree import Tree

_BY_COUNTS = {"mdl": prune_by_description_length, "minimum-error": prune_to_minimum_error}
_BY_HELD_OUT_ROWS = {"reduced-error": reduce_error, "pre-pruning": stop_where_no_better}

JUDGED_ON_OTHER_ROWS = ("cv", *_BY_HELD_OUT_ROWS)
PRUNE_ANY_TARGET = one_of(*JUDGED_ON_OTHER_ROWS, None)
PRUNE_CLASSES = one_of("pessimistic", *_BY_COUNTS) | PRUNE_ANY_TARGET

_SEED = whole(0, 2**32 - 1)
_SPLITS = Allowed(
    "a scikit-learn splitter or a list of its splits",
    lambda value: hasattr(value, "get_n_splits") or isinstance(value, list | tuple),
)


class Pruned(TreeEstimator):
    """A learner supplies _grow_unpruned and takes `prune`. It may take the settings below, or leave them be."""

    prune: str | None
    confidence: float = 0.25
    cv: Any = 10
    validation_fraction: float = 1 / 3
    random_state: Any = 0
    cp_table_: pd.DataFrame

    _allowed: ClassVar[dict[str, Allowed]] = TreeEstimator._allowed | {
        "prune": PRUNE_CLASSES,
        "confidence": positive(0.5),
        "cv": whole(2) | _SPLITS,
        "validation_fraction": number(0.01, 0.9),
        "random_state": _SEED | instance(np.random.RandomState, "a RandomState") | NONE,
    }

    def _grow_unpruned(self, training: Training) -> Tree:
        raise NotImplementedError

    def _costs(self, training: Training) -> np.ndarray | None:
        """The cost of each error, as (true, predicted), if they differ."""
        return None

    def _learn(self, training: Training) -> Model:
        self.__dict__.pop("cp_table_", None)
        return training.model(self._grow(training), costs=self._costs(training))

    def _grow(self, training: Training) -> Tree:
        if self.prune == "cv":
            return self._grow_by_cross_validation(training)
        if self.prune in _BY_HELD_OUT_ROWS:
            return self._grow_with_held_out_rows(training, _BY_HELD_OUT_ROWS[self.prune])
        tree = self._grow_unpruned(training)
        if self.prune == "pessimistic":
            return self._prune_pessimistically(tree, training)
        return _BY_COUNTS[self.prune](tree) if self.prune else tree

    def _prune_pessimistically(self, tree: Tree, training: Training) -> Tree:
        return prune_pessimistically(tree, self.confidence)

    def _grow_with_held_out_rows(self, training: Training, prune: Any) -> Tree:
        cases, places = training.cases, self._deal(training)
        held = np.floor((places + 1) * self.validation_fraction) > np.floor(places * self.validation_fraction)
        tree = self._grow_unpruned(replace(training, cases=cases.take(~held)))
        if not held.any():
            return tree
        return prune(tree, _losses(tree, training, held, self._costs(training)))

    def _grow_with_complexities(self, training: Training, price: float | None = None) -> tuple[Tree, np.ndarray, float]:
        """The unpruned tree, its splits' complexities, and the least price of a leaf. A fold is given that price."""
        tree = self._grow_unpruned(training)
        return tree, paths.weakest_links(tree, paths.risk_falls(tree, risks(tree, self._costs(training)))), 0.0

    def _grow_by_cross_validation(self, training: Training) -> Tree:
        tree, complexity, floor = self._grow_with_complexities(training)
        path = self._tabulate(training, tree, complexity, floor)
        cases, folds, root_risk = training.cases, self._folds(training), path.risk[0]
        if not (root_risk and folds.any()):
            return paths.cut_at(tree, complexity, floor)
        total, alone = cases.weight.sum(), training.grower.alone()  # the folds are the tasks
        prices = paths.typical_prices(path.price) / total
        tasks = [
            (self, replace(training, grower=alone), folds == fold, prices, floor / total, root_risk / total)
            for fold in range(folds.max() + 1)
        ]
        errors, squares = np.sum(training.grower.coarse_runner.map(_fold_losses, tasks), axis=0)
        deviations = np.sqrt(np.maximum(squares - errors**2 / total, 0.0))
        self.cp_table_ = self.cp_table_.assign(xerror=errors / total, xstd=deviations / total)
        return paths.cut_at(tree, complexity, path.price[paths.within_one_standard_error(errors, deviations)])

    def _tabulate(self, training: Training, tree: Tree, complexity: np.ndarray, floor: float) -> paths.Path:
        """The tree's pruning path, which is also kept as cp_table_, with risks as shares of the root's."""
        risk = risks(tree, self._costs(training))
        path, unit = paths.pruning_path(tree, complexity, paths.risk_falls(tree, risk), risk[0], floor), risk[0] or 1
        columns = {"cp": path.price / unit, "splits": path.n_splits, "leaves": path.n_leaves}
        self.cp_table_ = pd.DataFrame(columns | {"rel_error": path.risk / unit})
        return path

    def _folds(self, training: Training) -> np.ndarray:
        """Each case's fold, from 0."""
        if isinstance(self.cv, Integral):
            return self._deal(training) % self.cv
        from sklearn.model_selection import check_cv

        rows, target = training.cases.row, np.zeros(len(training.grower.table))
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
    learner: Pruned, training: Training, held: np.ndarray, prices: np.ndarray, floor: float, unit: float
) -> np.ndarray:
    """Grow without the held cases, and sum their losses at each price. Prices are per unit of training weight."""
    cases = training.cases.take(~held)
    weight = cases.weight.sum()
    tree, complexity, _ = learner._grow_with_complexities(replace(training, cases=cases), floor * weight)
    losses = _losses(tree, training, held, learner._costs(training), unit)
    return paths.losses_at(tree, complexity, losses, prices * weight)


def _losses(tree: Tree, training: Training, held: np.ndarray, costs: np.ndarray | None, unit: float = 1) -> Losses:
    losses_of = partial(_losses_of_rows, tree, costs, unit)
    parts = training.grower.table.by_rows(losses_of, *training.cases.take(held), columns=tree.tests.column)
    return Losses._make(map(sum, zip(*parts, strict=True)))


def _losses_of_rows(tree: Tree, costs: np.ndarray | None, unit: float, matrix: np.ndarray, *cases: Any) -> Losses:
    return held_out_losses(tree, matrix, Cases(*cases), costs, unit)
