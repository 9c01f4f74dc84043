"""Row weights and the costs of errors, from the options to the conclusion."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench.cli.main import main
from dtbench.learners.decisions import Costs
from dtbench.report.measures import metrics_of

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")

COSTS = {"bad": {"good": 5}}


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cost_of_rows(truth, predicted):
    return np.where(truth == predicted, 0, np.where(truth == "bad", 5, 1))


@pytest.fixture
def weighted_file(tmp_path):
    X, y = dtbench.load("iris")
    weights = np.random.default_rng(0).integers(1, 6, len(y))
    X.assign(species=y, w=weights).to_csv(tmp_path / "flowers.csv", index=False)
    return tmp_path / "flowers.csv"


def test_the_cheapest_learner_is_called_best():
    learners = "c45,cart:max_depth=3,naive-bayes,majority"
    results = dtbench.compare(learners, "credit-g", costs=COSTS, predictions=True)
    rows = results.predictions
    margin = 5 * rows["p(bad)"] - rows["p(good)"]
    is_clear = margin.abs() > 1e-6
    assert (rows["prediction"] == np.where(margin > 0, "bad", "good"))[is_clear].all()
    expected = rows.assign(cost=cost_of_rows(rows["truth"], rows["prediction"])).groupby("learner")["cost"].mean()
    assert results.summary.set_index("learner")["cost"].to_dict() == pytest.approx(expected.to_dict())
    assert f"{expected.idxmin()} has the best cost" in results.conclusion
    assert "the cheapest class costs 0.7 a row" in results.conclusion
    assert results.refit("credit-g", "cart:max_depth=3").costs["bad", "good"] == 5


def test_a_learner_without_probabilities_is_named():
    with pytest.warns(dtbench.Notice, match="svm cannot take costs"):
        dtbench.compare("svm", "iris", cv=2, costs="Iris-setosa:Iris-virginica=3")


@pytest.mark.parametrize("learner", ["c45", "cart", "sklearn-tree"])
def test_tuning_chooses_by_cost(learner):
    tuning = dtbench.tune(learner, "credit-g", {"max_depth": [1, 3, None]}, costs="bad:good=5")
    specs = {depth: f"{learner}:max_depth={depth}" for depth in (1, 3, None)}
    costs = dtbench.compare(list(specs.values()), "credit-g", cv=5, costs=COSTS).summary["cost"]
    assert tuning.settings["cost"].tolist() == pytest.approx(sorted(costs))
    assert tuning.best_params["max_depth"] == list(specs)[costs.argmin()]
    X, _ = dtbench.load("credit-g")
    margin = tuning.estimator.predict_proba(X) @ [5, -1]
    assert (tuning.estimator.predict(X) == np.where(margin > 0, "bad", "good"))[abs(margin) > 1e-6].all()


@pytest.mark.parametrize("learner", ["c45", "cart:max_depth=3", "chaid"])
def test_a_saved_model_predicts_by_cost(tmp_path, learner):
    path = tmp_path / "model.json"
    assert command("fit", "credit-g", "--learner", learner, "--costs", "bad:good=5", "--out", path).exit_code == 0
    model = dtbench.load_model(path)
    X, _ = dtbench.load("credit-g")
    bad = model.predict_proba(X)[:, 0]
    assert set(model.predict(X[(bad > 0.17) & (bad < 0.5)])) == {"bad"}
    assert set(model.predict(X[bad < 0.16])) == {"good"}


def test_scale_scores_by_cost():
    curve = dtbench.scale("majority", "credit-g", [500], repeats=1, costs=COSTS)
    assert curve["cost"].item() == pytest.approx(0.7)


def test_a_fold_may_lack_a_class_that_has_a_cost():
    X = np.arange(21.0)[:, None]
    y = np.array(["a"] * 10 + ["b"] * 10 + ["rare"])
    for learner in (dtbench.CARTClassifier(), dtbench.C45Classifier(), GaussianNB()):
        folds = dtbench.cross_validate(learner, X, y, cv=3, costs={"rare": {"b": 70}})
        assert folds["cost"].max() >= 10


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        (["<=50K", ">50K"], "<=50K:>50K=5", [[0, 5], [1, 0]]),
        (["<=50K", ">50K"], "<=50K:>50K=5,>50K:<=50K=.5", [[0, 5], [0.5, 0]]),
        (["10:30", "a,b"], ["10:30:a,b=2", "a,b:10:30=3"], [[0, 2], [3, 0]]),
        ([0, 1], "1:0=4", [[0, 1], [4, 0]]),
        ([False, True], "TRUE:FALSE=4", [[0, 1], [4, 0]]),
        ([0, 1], {(1, 0): 4}, [[0, 1], [4, 0]]),
    ],
)
def test_costs_are_read_whatever_the_classes_are_called(classes, given, expected):
    assert Costs(given, np.array(classes)).matrix.tolist() == expected


@pytest.mark.parametrize("name", ["run", "tune", "scale", "fit"])
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--costs", "x:z=5"), "'z', which is not among the classes"),
        (("--costs", "x=5"), "TRUE:PREDICTED=5"),
        (("--costs", "x:y=-5"), "costs -5"),
        (("--weight", "signed"), "'signed' is negative in 1 of the rows"),
        (("--weight", "gappy"), "'gappy' is missing in 1 of the rows"),
        (("--weight", "nothing"), "nothing"),
    ],
)
def test_bad_costs_and_weights_get_one_line(tmp_path, name, options, cause):
    table = pd.DataFrame({"signed": [-1] + [1, 2, 3] * 13, "gappy": [None] + [1, 2, 3] * 13, "class": ["x", "y"] * 20})
    table.assign(size=np.arange(40) / 7)[["size", *table]].to_csv(tmp_path / "rows.csv", index=False)
    result = command(name, tmp_path / "rows.csv", *options)
    [line] = result.stderr.splitlines()
    assert (result.exit_code, cause in line) == (2, True)


def test_a_weight_column_reaches_the_fit_and_is_not_learned_from(weighted_file, tmp_path):
    table = pd.read_csv(weighted_file)
    X = table.drop(columns=["species", "w"])
    assert command("fit", weighted_file, "--weight", "w", "--out", tmp_path / "model.json").exit_code == 0
    expected = dtbench.C45Classifier().fit(X, table["species"], sample_weight=table["w"])
    assert dtbench.load_model(tmp_path / "model.json").fingerprint() == expected.fingerprint()

    by_name = dtbench.compare("c45", weighted_file, sample_weight="w").folds
    in_frame = dtbench.compare("c45", (table.drop(columns="species"), table["species"]), sample_weight="w").folds
    by_row = dtbench.cross_validate("c45", X, table["species"], sample_weight=table["w"])
    same = ["accuracy", "fingerprint"]
    assert by_name[same].equals(in_frame[same])
    assert by_name[same].equals(by_row[same])
    assert not by_name[same].equals(dtbench.cross_validate("c45", X, table["species"])[same])
    tuning = dtbench.tune("c45", weighted_file, {"confidence": [0.25]}, cv=10, nested=False, sample_weight="w")
    assert tuning.settings["accuracy"].item() == pytest.approx(by_name["accuracy"].mean())


def test_whole_weights_score_as_repeated_rows_do():
    X, y = dtbench.load("wdbc")
    table = X.iloc[:, :2].assign(w=np.random.default_rng(0).integers(0, 4, len(y)))
    costs = {(y[0], y[y != y[0]].iloc[0]): 3}
    halves = table.index[::2], table.index[1::2]
    weighted = [(table.loc[rows], y[rows]) for rows in halves]
    repeats = [rows.repeat(table["w"][rows]) for rows in halves]
    repeated = [(table.loc[rows].drop(columns="w"), y[rows]) for rows in repeats]
    learners = ["cart:max_depth=3", DecisionTreeClassifier(max_depth=2)]
    first = dtbench.compare(learners, weighted[0], test=weighted[1], sample_weight="w", costs=costs, metric="jaccard")
    second = dtbench.compare(learners, repeated[0], test=repeated[1], costs=costs, metric="jaccard")
    scores = [*metrics_of(regression=False), "jaccard", "train_jaccard"]
    pd.testing.assert_frame_equal(first.summary[scores], second.summary[scores])


def test_a_stored_fit_serves_only_the_same_weights_costs_and_scorer(tmp_path):
    def n_resumed(**options):
        return dtbench.compare("c45", "credit-g", cv=2, journal=tmp_path / "journal", **options).run["resumed_fits"]

    variants = [
        {},
        {"costs": "bad:good=5"},
        {"costs": "bad:good=4"},
        {"sample_weight": np.arange(1000) % 3 + 1},
        {"metric": lambda truth, predicted: np.mean(truth == predicted)},
        {"metric": lambda truth, predicted: np.mean(truth != predicted)},
    ]
    assert [n_resumed(**options) for options in variants] == [0] * len(variants)
    assert [n_resumed(**options) for options in variants] == [2] * len(variants)
