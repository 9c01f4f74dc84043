"""What the exports of a fitted model call its figures."""

import json

import numpy as np
import pytest

import dtbench
from dtbench import AdaBoostClassifier, C45Classifier, C50Classifier, CARTClassifier, CARTRegressor
from dtbench.model.export.modelfile import checksum

X = np.arange(40.0)[:, None]
Y = ["a"] * 30 + ["b"] * 10


@pytest.mark.parametrize(
    ("means", "words"),
    [
        ([1000000.1, 1000000.4], ["1000000.1", "1000000.4"]),
        ([-1000000.4, -1000000.6], ["-1000000.4", "-1000000.6"]),
        ([0.12345671, 0.12345674], ["0.12345671", "0.12345674"]),
        ([1.0000001e20, 1.0000002e20], ["1.0000001e+20", "1.0000002e+20"]),
        ([0, 1 / 3], ["0", "0.333333"]),
        ([1234567.25, 2e6], ["1234567", "2000000"]),
    ],
)
def test_means_have_the_digits_that_tell_them_apart(means, words):
    model = CARTRegressor().fit(X, np.repeat(means, 20))
    assert model.to_text() == f"x0 <= 19.5: {words[0]} (20)\nx0 > 19.5: {words[1]} (20)\n"
    assert f"THEN y = {words[1]}  [" in model.to_rules().replace(model.model_.target, "y")
    assert model.explain(X, 0).endswith(f" = {words[0]}\n")
    assert f">{words[1]}</text>" in model.to_svg()
    assert f'"{words[1]}\\n' in model.to_dot()


@pytest.mark.parametrize(
    ("estimator", "sample_weight", "weight"),
    [
        (C45Classifier(class_weight={"a": 2, "b": 1}), None, 60),
        (CARTClassifier(class_weight="balanced"), None, 20),
        (CARTClassifier(priors={"a": 0.5, "b": 0.5}), None, 20),
        (C50Classifier(), [3] * 40, 90),
    ],
)
def test_weights_are_not_called_rows(estimator, sample_weight, weight, tmp_path):
    estimator.fit(X, Y, sample_weight).save(tmp_path / "model.json")
    for model in (estimator, dtbench.load_model(tmp_path / "model.json")):
        assert f"[node 1, training weight {weight}]" in model.explain(X, 0)
        assert f">weight {weight}, 100%<" in model.to_svg()
        assert "rows" not in model.to_dot()


def test_boosting_weighs_the_rows():
    model = AdaBoostClassifier(n_estimators=3).fit(X, [*Y[:-3], *"aaa"])
    assert model.explain(X, 0).count("training weight") == 3
    assert "training weight" in model.estimators_[1].explain(X, 0)


@pytest.mark.parametrize("learner", [CARTClassifier, C50Classifier])
def test_costs_leave_the_counts_of_rows(learner):
    assert "[node 1, 30 training rows]" in learner(costs={"a": {"b": 3}}).fit(X, Y).explain(X, 0)


def test_class_weights_are_known_in_a_file_of_the_first_format(tmp_path):
    path = tmp_path / "model.json"
    C45Classifier(class_weight={"a": 2, "b": 1}).fit(X, Y).save(path)
    document = json.loads(path.read_text()) | {"version": 1}
    del document["weighted"]
    path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    assert "training weight 60" in dtbench.load_model(path).explain(X, 0)


def test_a_big_integer_beyond_all_of_training_is_explained():
    model = CARTClassifier().fit(np.array([[2**53]] * 30 + [[2**53 + 1]] * 10), Y)
    assert model.explain(np.array([[2**53 + 9]])).startswith(f"x0 > {2**53}\n-> b")
