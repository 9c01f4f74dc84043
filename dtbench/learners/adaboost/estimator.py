"""AdaBoost over any of dtbench's trees. The data is encoded, and its columns coded, once for all rounds."""

from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from dtbench.engine.cases import Cases
from dtbench.learners.adaboost.samme import samme
from dtbench.learners.base import TreeClassifier
from dtbench.learners.cart.estimators import CARTClassifier
from dtbench.learners.parameters import NONE, Allowed, Parameter, positive, whole
from dtbench.learners.training import Training
from dtbench.model.model import Model, Voting
from dtbench.model.tree import Tree
from dtbench.runtime.errors import InputError

_TREE = Allowed(
    "one of dtbench's tree classifiers",
    lambda value: isinstance(value, TreeClassifier) and not isinstance(value, AdaBoostClassifier),
)
# With any other value, the estimator's model is more than one tree that predicts its likeliest class.
_PLAIN_TREE = {"costs": None, "rules": False, "trials": 1}


class AdaBoostClassifier(TreeClassifier):
    """AdaBoost for any number of classes (SAMME), over any of dtbench's trees.

    It ends early at a perfect tree, or at one that is no better than chance. predict_proba gives shares of the votes.
    """

    estimator: Any
    n_estimators: int
    learning_rate: float

    parameters: ClassVar[dict[str, Parameter]] = TreeClassifier.parameters | {
        "estimator": Parameter(
            _TREE | NONE,
            "The tree to boost; None is a CART stump. Tree settings, class_weight and categorical_features go on it.",
        ),
        "n_estimators": Parameter(whole(1), "The most rounds."),
        "learning_rate": Parameter(positive(1000), "Multiplies each tree's vote."),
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

    def prepare(self, *data: Any, **options: Any) -> Training:
        """The data as its estimator reads it."""
        training: Training = self._tree().prepare(*data, **options)
        return training

    def learn(self, training: Training) -> Model:
        """As in TreeEstimator."""
        tree = self._tree()
        if getattr(tree, "priors", None) is not None:  # they set the first round's weights, and no later ones
            training = tree.with_priors(training)
            tree.priors = None
        runner = training.grower.runner

        def grow_and_classify(cases: Cases) -> tuple[Tree, np.ndarray]:
            model = tree.learn(training.with_cases(cases))
            [grown] = model.members
            labels = training.table.by_rows(partial(model.labels, runner=runner), columns=grown.tests.column)
            return grown, np.concatenate(labels)

        rounds = samme(grow_and_classify, training.cases, training.n_classes, self.learning_rate)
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
            tree.model_ = replace(model, members=(member,), weights=(1.0,), voting=Voting.SINGLE)
        return trees

    def _tree(self) -> Any:
        tree = _stump() if self.estimator is None else clone(self.estimator)
        tree.n_jobs = self.n_jobs
        return tree

    def _check_parameters(self) -> None:
        super()._check_parameters()
        tree = self._tree()
        tree._check_parameters()
        for name, plain in _PLAIN_TREE.items():
            given = getattr(tree, name, plain)
            if given is not plain and (plain is None or given != plain):
                raise InputError(f"AdaBoostClassifier: its estimator must be a plain tree, with {name}={plain}")


def _stump() -> CARTClassifier:
    return CARTClassifier(max_depth=1, max_surrogates=0)
