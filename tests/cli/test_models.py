import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dtbench
from dtbench.cli.main import main


def run(*arguments, code=0, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{size},{code},{label}" for size in range(10) for code, label in (("1", "=low"), ("2", "高"), ("X", "odd"))
    ]
    (tmp_path / "train.csv").write_text("\n".join(["size,code,grade", *rows]), encoding="utf-8")
    run("fit", "train.csv", "--out", "model.json")
    return tmp_path


def test_new_data_is_read_by_the_models_schema(folder):
    (folder / "new.csv").write_text("ref;code;size\n007;2;1,5\n008;1;?\n")
    found = run("predict", "model.json", "new.csv", "--proba", "--keep", "ref").stdout
    assert found.splitlines() == [
        "prediction,probability_=low,probability_odd,probability_高,ref",
        "高,0.0,0.0,1.0,007",
        "'=low,1.0,0.0,0.0,008",
    ]


def test_every_row_of_standard_input_gets_a_prediction():
    assert run("predict", "model.json", "-", input="size,code\n1,X\n2,2\n").stdout == "prediction\nodd\n高\n"


@pytest.mark.parametrize(("data", "learner"), [("vote", "c45:confidence=0.1"), ("cpu", "cart")])
def test_the_commands_agree_with_python(data, learner):
    run("fit", data, "--learner", learner, "--jobs", "1", "--out", "saved/model.json")
    model, X = dtbench.load_model("saved/model.json"), dtbench.load(data)[0]
    found = pd.read_csv(io.StringIO(run("predict", "saved/model.json", data).stdout)).prediction
    np.testing.assert_array_equal(found.to_numpy(), model.predict(X))
    assert run("explain", "saved/model.json", data, "--row", "3").stdout == model.explain(X, 2)
    for form in ("text", "rules", "sql", "dot", "svg"):
        assert run("show", "saved/model.json", "--format", form).stdout == getattr(model, f"to_{form}")()


def test_fit_prints_the_tree_if_it_is_not_saved():
    assert run("fit", "train.csv").stdout == run("show", "model.json").stdout


def test_a_number_is_predicted_by_a_pruned_tree_by_default():
    assert run("fit", "cpu").stdout == run("fit", "cpu", "--learner", "cart-pruned").stdout


def test_the_format_follows_the_files_ending(folder):
    run("show", "model.json", "--out", "tree.svg", "--max-depth", "0")
    assert "3 leaves below" in (folder / "tree.svg").read_text(encoding="utf-8")


def test_gains():
    lines = run("gains", "model.json", "train.csv").stdout.splitlines()
    assert lines[0] == "30 rows, entropy 1.585, Gini 0.667"
    assert lines[-1].split() == ["code", "3", "values", "1.585", "1.585", "1.000", "0.000"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit train.csv --out ./train.csv", "would overwrite the input"),
        ("fit train.csv --out .", "is a folder"),
        ("fit train.csv --learner sklearn.dummy.DummyClassifier", "for comparison only"),
        ("fit iris --jobs 1 --workers 1", "only one of"),
        ("fit cpu --learner c45", "does not do regression"),
        ("predict model.json train.csv --out model.json", "would overwrite the input"),
        ("predict model.json iris", "'size'"),
        ("predict train.csv model.json", "not a dtbench model file"),
        ("show model.json --out m.pdf", "the formats are text (.txt), rules"),
        ("show model.json --format svg --out m.png", "end it in .svg"),
        ("fit train.csv --out m.svg", "saved as JSON"),
        ("predict model.json train.csv --out p.xlsx", "written as CSV"),
        ("predict model.json train.csv --keep ref", "no column 'ref'"),
        ("show absent.json", "No such file"),
        ("show model.json --dialect duckdb", "--dialect does not apply to --format text"),
        ("explain model.json train.csv --row 31", "no row 31"),
        ("gains model.json train.csv --node 9", "no node 9"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(command, cause, folder):
    result = run(*command.split(), code=2)
    assert cause in result.stderr.splitlines()[-1] and not result.stdout
    assert json.loads((folder / "model.json").read_bytes()) and len(pd.read_csv("train.csv")) == 30


def test_levels_in_another_case_are_matched_and_unseen_ones_reported(folder):
    (folder / "new.csv").write_text("size,code\n1,x\n1,new\n")
    found = run("predict", "model.json", "new.csv")
    assert found.stdout.splitlines()[1] == "odd"
    assert found.stderr == "note: some cells hold unseen levels, which the training data lacked: 1 in 'code'\n"
    (folder / "new.csv").write_text("size,code\n1,new\n1,newer\n")
    assert "none of the 2 values in column 'code'" in run("predict", "model.json", "new.csv", code=2).stderr
