"""AdaBoost over any of dtbench's trees. The data is encoded, and its columns coded, once for all rounds."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from dtbench.boost.adaboost import samme
from dtbench.errors import InputError
from dtbench.learners.base import Training, TreeClassifier
from dtbench.learners.cart import CARTClassifier
from dtbench.learners.parameters import NONE, Allowed, positive, whole
from dtbench.tree.model import Model, Voting
from dtbench.tree.tree import Tree

_TREE = Allowed(
    "one of dtbench's tree classifiers",
    lambda value: isinstance(value, TreeClassifier) and not isinstance(value, AdaBoostClassifier),
)
# With any other value, the estimator's model is more than one tree that predicts its likeliest class.
_PLAIN_TREE = {"costs": None, "rules": False, "trials": 1}


class AdaBoostClassifier(TreeClassifier):
    """SAMME over `estimator`, by default a CART stump. See docs/pruning.md."""

    estimator: Any
    n_estimators: int
    learning_rate: float

    _allowed: ClassVar[dict[str, Allowed]] = TreeClassifier._allowed | {
        "estimator": _TREE | NONE,
        "n_estimators": whole(1),
        "learning_rate": positive(1000),
    }

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 50, learning_rate: float = 1.0, n_jobs: int | None = -1
    ) -> None:
        self._keep(locals())

    def set_params(self, **params: Any) -> "AdaBoostClassifier":
        """A setting such as estimator__max_depth applies to the default stump too."""
        if params.get("estimator", self.estimator) is None and any(name.startswith("estimator__") for name in params):
            params = params | {"estimator": _stump()}
        super().set_params(**params)
        return self

    def _tree(self) -> Any:
        return (_stump() if self.estimator is None else clone(self.estimator)).set_params(n_jobs=self.n_jobs)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        tree = self._tree()
        tree._check_parameters()
        for name, plain in _PLAIN_TREE.items():
            if (given := getattr(tree, name, plain)) is not plain and (plain is None or given != plain):
                raise InputError(f"AdaBoostClassifier: its estimator must be a plain tree, with {name}={plain}")

    def _training(self, *data: Any, **options: Any) -> Training:
        training: Training = self._tree()._training(*data, **options)
        return training

    def _learn(self, training: Training) -> Model:
        tree, grower = self._tree(), training.grower

        def classify(grown: Tree) -> np.ndarray:
            predict = partial(training.model(grown).labels, runner=grower.runner)
            return np.concatenate(grower.table.by_rows(predict, columns=grown.tests.column))

        rounds = samme(
            lambda cases: tree._grow(replace(training, cases=cases)),
            classify,
            training.cases,
            training.n_classes,
            self.learning_rate,
        )
        trees, votes, errors = zip(*islice(rounds, self.n_estimators), strict=True)
        self.estimator_errors_ = np.array(errors)
        return training.model(*trees, weights=tuple(map(float, votes)), voting=Voting.WEIGHT)

    @property
    def estimator_weights_(self) -> np.ndarray:
        """Each tree's vote."""
        return np.array(self._fitted().weights)

    @property
    def estimators_(self) -> list[Any]:
        """Each round's tree, as a fitted estimator."""
        model = self._fitted()
        trees = [self._tree() for _ in model.members]
        for tree, member in zip(trees, model.members, strict=True):
            tree.model_ = Model(model.schema, model.target, model.classes, (member,), weighted=True)
        return trees


def _stump() -> CARTClassifier:
    return CARTClassifier(max_depth=1, max_surrogates=0)
