import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtbench import CARTClassifier, InputError, Notice, load
from dtbench.data.bundled import FOLDER, catalogue
from dtbench.data.load import load_dataset, load_test_set
from dtbench.data.task import task_of


@pytest.fixture
def table(tmp_path):
    def save(index=False, **columns):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=index)
        return tmp_path / "table.csv"

    return save


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", catalogue())
def test_a_bundled_set_is_as_its_catalogue_says(name):
    about, dataset = catalogue()[name], load_dataset(name)
    assert dataset.X.shape == (about["rows"], about["columns"])
    assert dataset.X.isna().sum().sum() == about["missing"]
    assert dataset.y.name == about["target"]
    assert about["classes"] == (dataset.y.nunique() if dataset.task == "classification" else None)
    assert about["credit"] and about["licence"]


def test_loading_a_bundled_set_imports_no_learning_library():
    program = "import sys, dtbench; dtbench.load('iris'); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=FOLDER.parent, check=True)
    assert not {"sklearn", "scipy", "numba", "dask", "chardet", "clevercsv"} & set(run.stdout.split())


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(60) % 30, "classification"),
        (np.arange(60.0) % 30, "classification"),
        (np.arange(62) % 31, "regression"),
        (np.arange(25) * 1000, "regression"),
        ([1, 2, 3], "classification"),
        ([0.5, 1], "regression"),
        ([0] * 2000 + [0.5], "regression"),
        (["a", "b"], "classification"),
        ([True, False], "classification"),
        (pd.Series(range(50), dtype="category"), "classification"),
        (pd.Categorical(range(50)), "classification"),
    ],
)
def test_the_task_is_told_from_the_target(y, task):
    assert task_of(y) == task


@pytest.mark.parametrize("y", [[1, 2] * 20, range(40), np.arange(40) / 4])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_target_remembers_the_task_asked_for(table, y, task):
    _, target = load(table(x=0.5, y=y), task=task)
    assert task_of(target) == task
    assert_array_equal(target.astype(float), y)


def test_regression_on_text_is_refused():
    with pytest.raises(InputError, match="needs a numeric target"):
        load("iris", task="regression")


@pytest.mark.parametrize("target", ["Grade", "GRADE ", "1", 1])
def test_the_target_by_name_in_any_case_or_by_position(table, target):
    X, y = load(table(Grade=["a", "b"], x=[1, 2]), target=target)
    assert (list(X), y.name) == (["x"], "Grade")


def test_rows_without_a_target_are_left_out(table):
    with pytest.warns(Notice, match="left out 1 row"):
        X, y = load(table(x=[1, 2, 3], y=[0, None, 1]))
    assert (X.x.tolist(), y.tolist(), y.dtype) == ([1, 3], [0, 1], "int64")


def test_identifiers_are_left_out_unless_kept(table):
    rows = np.arange(40)
    path = table(True, name=[f"n{row}" for row in rows], CustomerId=rows + 7, x=rows, paid=rows, y=rows // 20)
    with pytest.warns(Notice, match="'column1', 'name', 'CustomerId'.*--keep"):
        assert list(load(path)[0]) == ["x", "paid"]
    assert list(load(path, keep=["name", "customerid"], drop="column1,x")[0]) == ["name", "CustomerId", "paid"]


def test_numbers_can_be_named_as_categories(table):
    assert load(table(zip=["01", "1", "01"], y=list("aba")), categorical="zip")[0].zip.tolist() == ["01", "1", "01"]
    assert load("cpu", categorical="CHMIN")[0].CHMIN.dtype == "str"


@pytest.mark.parametrize(("source", "cause"), [("irs", "did you mean iris"), ("absent.csv", "absent.csv: no such")])
def test_an_unknown_source_is_named(source, cause):
    with pytest.raises(InputError, match=cause):
        load(source)


def test_rows_keep_their_places_in_the_file_and_their_identifiers(tmp_path):
    lines = [f"k{row},{row % 3},{'' if row == 2 else 'ab'[row % 2]}" for row in range(12)]
    lines[5] = ",,"
    lines[7] = "key,x,y"
    (tmp_path / "table.csv").write_text("\n".join(["key,x,y", *lines]))
    with pytest.warns(Notice):
        dataset = load_dataset(tmp_path / "table.csv")
    assert dataset.rows.tolist() == [0, 1, 3, 4, 6, 8, 9, 10, 11]
    assert dataset.identifiers.key.tolist() == [f"k{row}" for row in dataset.rows]
    assert dataset.weights is None


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (["1.1", "1.10", "1.2"], "classification"),
        (["1", "1.0", "2.a"], "classification"),
        (["10%", "20%"], "classification"),
        (["01", "1", "02"], None),
        (["31/01/2024", "29/02/2024"], None),
    ],
)
def test_labels_come_back_as_they_were_written(table, labels, task):
    assert load(table(x=0.5, grade=labels * 3), task=task)[1].tolist() == labels * 3


def test_na_among_numbered_labels_is_missing(table):
    with pytest.warns(Notice, match="left out 1 row"):
        assert load(table(x=0.5, grade=["1.1", "NA", "1.10"]), task="classification")[1].tolist() == ["1.1", "1.10"]


@pytest.mark.parametrize("name", ["class", "Target", "LABEL", "y"])
def test_the_one_column_named_like_a_target_is_the_target(table, name):
    with pytest.warns(Notice, match="--target"):
        assert load(table(**{name: ["a", "b"], "u": [1, 2], "v": ["p", "q"]}))[1].name == name


def test_a_guess_says_how_to_change_it(table):
    path = table(label=["a", "b"], y=[1, 2], last=[1, 0])
    guessed = load_dataset(path)
    assert guessed.y.name == "last"
    assert "--target" in guessed.description and "--task" in guessed.description
    assert "guess" not in load_dataset(path, "label").description


def tickets():
    """891 rows, with 547 values that are seen once."""
    return [f"T{row}" for row in range(547)] + [f"F{row % 134}" for row in range(344)]


def test_text_that_most_rows_have_to_themselves_is_left_out_and_many_levels_are_named(table):
    path = table(ticket=tickets(), cabin=[f"C{row % 150}" for row in range(891)], y=np.arange(891) % 2)
    with pytest.warns(Notice) as notices:
        assert list(load(path)[0]) == ["cabin"]
    assert [name in str(notice.message) for notice, name in zip(notices, ["cabin", "ticket"], strict=True)] == [
        True
    ] * 2


def test_fit_names_the_identifiers_that_it_is_given():
    rows = np.arange(891)
    X = pd.DataFrame({"ticket": tickets(), "PassengerId": rows, "age": rows, "shop_id": rows % 5})
    with pytest.warns(Notice, match="in 'ticket', 'PassengerId', like an identifier"):
        CARTClassifier(max_depth=1).fit(X, rows % 2)


@pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")
def test_identifiers_are_as_written_even_if_dropped(table):
    keys = [f"{row:03}" for row in range(10)]
    path = table(id=keys, leak=np.arange(10) / 3, x=0.5, y=["a", "b"] * 5)
    assert load_dataset(path).identifiers.to_dict("list") == {"id": keys}
    assert load_dataset(path, drop="id,leak").identifiers.to_dict("list") == {"id": keys}
    assert load_test_set(path, load_dataset(path)).identifiers.to_dict("list") == {"id": keys}


@pytest.mark.filterwarnings("ignore:.*table starts at")
def test_test_labels_are_matched_to_the_training_classes(tmp_path):
    (tmp_path / "adult.data").write_text("39, Private, <=50K\n50, State-gov, >50K\n38, Private, <=50K\n")
    test = tmp_path / "adult.test"
    test.write_text("|1x3 Cross validator\n25, Private, <=50K.\n44, Private, >50K.\n28, State-gov, >50K.\n")
    training = load_dataset(tmp_path / "adult.data")
    assert load_test_set(test, training).y.tolist() == load(test)[1].tolist() == ["<=50K", ">50K", ">50K"]
    test.write_text("25, Private, <=50k\n44, Private, rich\n28, State-gov, >50K.\n")
    with pytest.warns(Notice, match="training set lacks.*'rich'"):
        assert load_test_set(test, training).y.tolist() == ["<=50K", "rich", ">50K"]
    test.write_text("25, Private, poor\n44, Private, rich\n")
    with pytest.raises(InputError, match="'poor', 'rich', are none of"):
        load_test_set(test, training)
