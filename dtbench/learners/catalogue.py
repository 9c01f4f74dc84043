"""The one list of learners. The command line, `dtbench.<Class>` and model files all go by it. It imports none."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple


class Learner(NamedTuple):
    """Classes are given as `module.Class` under dtbench.learners, and imported on use."""

    about: str
    classifier: str | None
    regressor: str | None = None
    settings: Mapping[str, Any] = {}
    preparation: str | None = None  # of a baseline's data; its classes are then full import paths
    limits: Mapping[str, int] = {}  # of a baseline whose time explodes


LEARNERS = {
    "id3": Learner("ID3: information gain, unpruned", "id3.ID3Classifier"),
    "c45": Learner("C4.5: gain ratio, pessimistic pruning (Weka's J48)", "c45.estimator.C45Classifier"),
    "c50": Learner("C5.0: value subsets, local and global pruning (R's C50)", "c50.estimator.C50Classifier"),
    "c50-rules": Learner("C5.0's rule set", "c50.estimator.C50Classifier", None, {"rules": True}),
    "c50-boost": Learner("C5.0 boosted for 10 trials", "c50.estimator.C50Classifier", None, {"trials": 10}),
    "cart": Learner(
        "CART: binary splits, grown in full", "cart.estimators.CARTClassifier", "cart.estimators.CARTRegressor"
    ),
    "chaid": Learner(
        "CHAID: merged categories, significance tests",
        "chaid.estimators.CHAIDClassifier",
        "chaid.estimators.CHAIDRegressor",
    ),
    "sliq": Learner("SLIQ: Gini, MDL pruning, lists sorted once", "sliq.estimators.SLIQClassifier"),
    "sprint": Learner("SPRINT: SLIQ's tree, from lists divided among the children", "sliq.estimators.SPRINTClassifier"),
    "assistant": Learner("Assistant: binary tests, minimum-error pruning", "assistant.AssistantClassifier"),
    "cls": Learner("CLS: least cost, with lookahead", "cls.estimator.CLSClassifier"),
    "cart-pruned": Learner(
        "CART, pruned by cross-validation and the 1-SE rule",
        "cart.estimators.CARTClassifier",
        "cart.estimators.CARTRegressor",
        {"prune": "cv"},
    ),
    "adaboost": Learner(
        "AdaBoost (SAMME): 50 stumps, or any tree as its estimator", "adaboost.estimator.AdaBoostClassifier"
    ),
}


def _baseline(about: str, preparation: str, classifier: str, regressor: str | None, **settings: Any) -> Learner:
    return Learner(about, classifier, regressor, settings, preparation)


_ONE_ROUND = {"n_estimators": 1, "learning_rate": 1.0, "n_jobs": -1}
BASELINES = {
    "majority": _baseline(
        "The commonest class, or the mean",
        "codes",
        "sklearn.dummy.DummyClassifier",
        "sklearn.dummy.DummyRegressor",
    ),
    "naive-bayes": _baseline("Naive Bayes", "levels", "dtbench.learners.bayes.MixedNaiveBayes", None),
    "knn": _baseline(
        "Five nearest neighbours",
        "standardised",
        "sklearn.neighbors.KNeighborsClassifier",
        "sklearn.neighbors.KNeighborsRegressor",
    ),
    "svm": Learner(
        "Support vector machine, RBF kernel",
        "sklearn.svm.SVC",
        "sklearn.svm.SVR",
        preparation="standardised",
        limits={"max_rows": 100_000, "max_classes": 300},  # its time grows at least as the square of each
    ),
    "mlp": _baseline(
        "Neural network, 100 hidden units",
        "standardised",
        "sklearn.neural_network.MLPClassifier",
        "sklearn.neural_network.MLPRegressor",
        max_iter=500,
    ),
    "sklearn-tree": _baseline(
        "scikit-learn's tree", "indicators", "sklearn.tree.DecisionTreeClassifier", "sklearn.tree.DecisionTreeRegressor"
    ),
    "sklearn-forest": _baseline(
        "scikit-learn's random forest, 100 trees",
        "indicators",
        "sklearn.ensemble.RandomForestClassifier",
        "sklearn.ensemble.RandomForestRegressor",
        n_jobs=-1,
    ),
    "gradient-boosting": _baseline(
        "scikit-learn's histogram gradient boosting",
        "categories",
        "sklearn.ensemble.HistGradientBoostingClassifier",
        "sklearn.ensemble.HistGradientBoostingRegressor",
    ),
    "linear": Learner(
        "Logistic or ridge regression",
        "sklearn.linear_model.LogisticRegression",
        "sklearn.linear_model.Ridge",
        {"max_iter": 1000},
        preparation="standardised",
    ),
    "lightgbm-tree": _baseline(
        "One round of LightGBM",
        "categories",
        "lightgbm.LGBMClassifier",
        "lightgbm.LGBMRegressor",
        **_ONE_ROUND,
    ),
    "xgboost-tree": _baseline(
        "One round of XGBoost",
        "categories",
        "xgboost.XGBClassifier",
        "xgboost.XGBRegressor",
        **_ONE_ROUND,
    ),
}


@cache
def estimator_modules() -> dict[str, str]:
    """The module of each built-in estimator, by the name of its class."""
    paths = (path for learner in LEARNERS.values() for path in (learner.classifier, learner.regressor) if path)
    return {name: f"dtbench.learners.{module}" for module, name in (path.rsplit(".", 1) for path in paths)}
