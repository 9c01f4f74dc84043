import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtbench import InputError, Notice, load
from dtbench.data.bundled import FOLDER, catalogue
from dtbench.data.load import load_dataset
from dtbench.data.task import task_of
from tests import truth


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


@truth.needs_truth
@pytest.mark.parametrize("name", [name for name, about in catalogue().items() if about["package"] == "weka"])
def test_a_bundled_set_equals_the_reference_copy(name):
    (X, y), (expected_X, expected_y) = load(name), truth.dataset(name)
    pd.testing.assert_frame_equal(X, expected_X, check_dtype=False, check_exact=True)
    assert_array_equal(y.cat.codes if y.dtype == "category" else y, expected_y)


@truth.needs_truth
@pytest.mark.filterwarnings("ignore::dtbench.errors.Notice")
@pytest.mark.parametrize("name", truth.SETS)
def test_a_reference_file_needs_no_options(name):
    about = truth.SETS[name]
    dataset = load_dataset(truth.FOLDER / "datasets" / about["file"])
    expected = truth.dataset(name)[0]
    assert (dataset.task, list(dataset.X)) == (about["task"], list(expected))
    assert_array_equal(dataset.X.isna(), expected.isna())
    assert_array_equal(dataset.X[about["numeric"]], expected[about["numeric"]])


def test_loading_a_bundled_set_imports_no_learning_library():
    program = "import sys, dtbench; dtbench.load('iris'); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, cwd=FOLDER.parent, check=True)
    assert not {"sklearn", "scipy", "numba", "dask", "chardet", "clevercsv"} & set(run.stdout.split())


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (np.arange(30), "classification"),
        (np.arange(30.0), "classification"),
        (np.arange(31), "regression"),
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
