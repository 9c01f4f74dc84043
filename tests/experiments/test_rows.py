"""What a file says of its rows reaches the fits, the scores and the output."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import dtbench
from dtbench import Notice
from dtbench.data.load import load_dataset

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.Notice")


@pytest.fixture
def table():
    """Forty rows, of which two have no target."""
    x = np.random.default_rng(0).normal(size=40).round(2)
    table = pd.DataFrame({"id": np.arange(40) + 2**60, "shop": np.arange(40) // 4, "x": x})
    table["answer"] = np.where(x > 0, "yes", "no")
    table.loc[[3, 17], "answer"] = None
    return table


def assert_lines_up(predictions, table, *columns):
    assert predictions["row"].tolist() == table.index[table["answer"].notna()].tolist()
    source = table.iloc[predictions["row"]]
    assert predictions["truth"].tolist() == source["answer"].tolist()
    for column in columns:
        assert predictions[column].astype(str).tolist() == source[column].astype(str).tolist()


def test_a_row_is_the_files_row_and_its_identifier_comes_along(table, tmp_path):
    table.to_csv(tmp_path / "shops.csv", index=False)
    results = dtbench.compare("cart", [tmp_path / "shops.csv", "iris"], cv=2, predictions=True)
    results.save(tmp_path / "out")
    written = pd.read_csv(tmp_path / "out" / "predictions.csv", dtype={"id": str})
    assert_lines_up(written[written["dataset"] == "shops"], table, "id")


def test_the_column_of_groups_comes_along(table, tmp_path):
    table.to_csv(tmp_path / "shops.csv", index=False)
    results = dtbench.compare("cart", tmp_path / "shops.csv", cv=2, groups="shop", predictions=True)
    assert_lines_up(results.predictions, table, "id", "shop")


def test_a_test_files_rows_are_its_own(table, tmp_path):
    table.to_csv(tmp_path / "train.csv", index=False)
    test = table[::-1][:30].reset_index(drop=True)
    test.to_csv(tmp_path / "test.csv", index=False)
    results = dtbench.compare("cart", tmp_path / "train.csv", test=tmp_path / "test.csv", predictions=True)
    assert_lines_up(results.predictions, test, "id")


def test_a_frames_index_comes_along_under_a_free_name(table):
    known = table.dropna().rename_axis("row")
    predictions = dtbench.compare("cart", (known[["x"]], known["answer"]), cv=2, predictions=True).predictions
    assert predictions["row"].tolist() == list(range(38))
    assert predictions["row (2)"].tolist() == known.index.tolist()


def test_a_files_weights_reach_the_run(tmp_path):
    rows = "a,yes,{9}\n" * 10 + "a,no\n" * 20
    (tmp_path / "w.arff").write_text(f"@relation w\n@attribute x {{a,b}}\n@attribute y {{yes,no}}\n@data\n{rows}")
    results = dtbench.compare("cart,majority,naive-bayes", tmp_path / "w.arff", cv=2, predictions=True)
    assert results.summary["accuracy"].tolist() == pytest.approx([90 / 110] * 3)
    assert results.predictions["weight"].tolist()[:30] == [9] * 10 + [1] * 20


@pytest.fixture
def weighted():
    wdbc = load_dataset("wdbc")
    return replace(wdbc, weights=np.random.default_rng(0).integers(1, 20, len(wdbc.y)).astype(float))


def plain_scores(estimator, dataset, keyword):
    X, y, weights = dataset.X, dataset.y, dataset.weights
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y):
        estimator.fit(X.iloc[train], y.iloc[train], **{keyword: weights[train]})
        yield accuracy_score(y.iloc[test], estimator.predict(X.iloc[test]), sample_weight=weights[test])


def test_weights_reach_fitting_and_scoring(weighted):
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    pipeline = make_pipeline(StandardScaler(), tree)
    learners = {"cart": "cart:max_depth=2", "named": "sklearn-tree:max_depth=2", "pipeline": pipeline, "knn": "knn"}
    with pytest.warns(Notice, match="knn cannot take row weights") as heard:
        scores = dtbench.compare(learners, weighted, cv=3).folds.groupby("learner")["accuracy"].agg(list)
    assert len(heard) == 1
    expected = list(plain_scores(dtbench.CARTClassifier(max_depth=2), weighted, "sample_weight"))
    assert scores["cart"] == pytest.approx(expected)
    assert scores["named"] == pytest.approx(list(plain_scores(tree, weighted, "sample_weight")))
    assert scores["pipeline"] == pytest.approx(scores["named"])
    tuning = dtbench.tune("cart", weighted, {"max_depth": [2, 4]}, cv=3, nested=False)
    assert tuning.settings.set_index("max_depth")["accuracy"][2] == pytest.approx(np.mean(expected))


def test_rows_of_no_weight_are_as_if_dropped(weighted):
    weights = (np.arange(len(weighted.y)) % 3 > 0).astype(float)
    results = dtbench.compare("cart", replace(weighted, weights=weights), cv=3, predictions=True)
    dropped = dtbench.cross_validate("cart", weighted.X[weights > 0], weighted.y[weights > 0], cv=3)
    assert results.folds["fingerprint"].equals(dropped["fingerprint"])
    assert results.predictions["row"].tolist() == weights.nonzero()[0].tolist()
