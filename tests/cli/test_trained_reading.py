"""A model reads new data as its training file was read, through the commands and through Python."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import dtbench
from tests.cli.test_models import run

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@pytest.fixture(params=["command", "python"])
def train(request):
    """Save a model for which the first cell means a and the second b. Most rows, and so missing cells, are b."""

    def fit(low, high, **options):
        delimiter = options.get("delimiter", ",")
        write("train.csv", f"x{delimiter}y", *[f'"{low}"{delimiter}a'] * 3, *[f'"{high}"{delimiter}b'] * 4)
        if request.param == "command":
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            run("fit", "train.csv", "--learner", "cart", "--out", "model.json", *flags)
        else:
            X, y = dtbench.load("train.csv", **options)
            dtbench.CARTClassifier().fit(X.iloc[::-1], y.iloc[::-1]).save("model.json")

    return fit


def predicted(*cells, delimiter=",", code=0):
    write("new.csv", f"x{delimiter}other", *(f'"{cell}"{delimiter}0' for cell in cells))
    result = run("predict", "model.json", "new.csv", code=code)
    return result.stderr if code else "".join(result.stdout.splitlines()[1:])


def in_python(*cells):
    return "".join(dtbench.load_model("model.json").predict(pd.DataFrame({"x": cells})))


@pytest.mark.parametrize(
    ("low", "high", "options", "new"),
    [
        ("1", "5", {"missing": "-999"}, ["1", "-999.0"]),
        ("1", "5", {"missing": "unknown"}, ["1", "unknown"]),
        ("p", "q", {"missing": "none given"}, ["p", "none given"]),
        ("1", "1,000.5", {}, ["2", "?"]),
        ("10%", "83.70%", {}, ["12 %", "70%"]),
        ("$10", "$1,000.50", {}, ["12", "$900"]),
        ("39.1 mm", "50 mm", {}, ["40", "49mm"]),
        ("1,5", "2.000,5", {"delimiter": ";"}, ["2", "1.900"]),
        ("1.500", "9.500", {"delimiter": ";", "decimal": "."}, ["1,000e-3", "9.000"]),
        ("13/01/2024", "13/06/2024", {}, ["12/01/2024", "01/12/2024"]),
        ("01/13/2024", "06/13/2024", {}, ["1/12/24", "12/1/24"]),
        ("2024|13|01", "2024|13|06", {"date_format": "%Y|%d|%m"}, ["2024|12|01", "2024|01|12"]),
        ("01", "1", {"categorical": "x"}, ["01", "1"]),
        ("1", "5", {"delimiter": ":"}, ["1", "5"]),
    ],
)
def test_what_training_settled_is_settled_at_prediction(train, low, high, options, new):
    train(low, high, **options)
    assert predicted(*new, delimiter=options.get("delimiter", ",")) == "ab"
    assert in_python(*new) == "ab"


def test_a_marker_is_missing_among_numbers_in_memory(train):
    train("1", "5", missing="-999")
    assert in_python(1, -999) == "ab"
    assert dtbench.load_model("model.json").predict([[1.0], [-999.0]]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("low", "high", "new"),
    [
        ("10%", "83.70%", "83.7"),
        ("10%", "83.70%", "0.8"),
        ("10", "83.7", "83.7%"),
        ("$1", "$5", "€3"),
        ("39 mm", "50 mm", "4 cm"),
        ("39", "50", "4 cm"),
    ],
)
def test_another_scale_is_refused(train, low, high, new):
    train(low, high)
    assert "column 'x'" in predicted(new, code=2)


def test_percentages_may_come_as_fractions_where_their_size_shows_it(train):
    train("10%", "83.70%")
    assert predicted(*["0.1", "0.837"] * 4) == "ab" * 4
    assert "% signs" in predicted(*["10", "83.7"] * 4, code=2)
    assert in_python(0.1, 0.837) == "ab"
    with pytest.raises(dtbench.InputError, match="column 'x' held percentages"):
        in_python(10, 83.7)


def test_a_loaded_table_on_another_scale_is_refused(train):
    train("10", "83.7")
    write("new.csv", "x,y", "10%,a", "83.7%,b")
    with pytest.raises(dtbench.InputError, match="column 'x' is in '%'"):
        dtbench.load_model("model.json").predict(dtbench.load("new.csv")[0])


def test_na_among_truth_values_is_missing(train):
    train("true", "false")
    assert predicted("NA", "NA") == "bb"


def test_a_column_that_was_empty_may_hold_anything():
    write("train.csv", "x,note,y", *["1,,a", "2,,b"] * 3)
    run("fit", "train.csv", "--out", "model.json")
    write("new.csv", "x,note", "1,late", "2,5%")
    assert run("predict", "model.json", "new.csv").stdout == "prediction\na\nb\n"
    assert dtbench.load_model("model.json").predict(pd.read_csv("new.csv")).tolist() == ["a", "b"]


def test_rows_without_a_header_are_laid_out_as_in_training():
    write("train.data", *["a,1,7", "b,2,7"] * 3)
    run("fit", "train.data", "--target", "1", "--drop", "3", "--out", "model.json")
    for rows in (["?,2,7", "?,1,7"], ["2,7", "1,7"]):
        write("new.csv", *rows)
        assert run("predict", "model.json", "new.csv").stdout == "prediction\nb\na\n"


@pytest.mark.parametrize("labels", [("TRUE", "FALSE"), ("+1", "-1"), ("1.0", "0.0"), ("01", "02")])
def test_classes_are_predicted_as_they_were_written(labels):
    write("train.csv", "x,outcome", *[f"1,{labels[0]}", f"2,{labels[1]}"] * 3)
    run("fit", "train.csv", "--out", "model.json")
    assert run("predict", "model.json", "train.csv").stdout.split()[1:] == [*labels] * 3


def test_each_prediction_can_be_joined_to_its_row():
    write("train.csv", "id,x,y", *(f"{row:03},{row % 2},{'ab'[row % 2]}" for row in range(10)))
    run("fit", "train.csv", "--out", "model.json")
    write("new.csv", "x,ID", "1,007", ",", "x,ID", "0,010")
    found = pd.read_csv(io.StringIO(run("predict", "model.json", "new.csv").stdout), dtype=str, na_filter=False)
    assert found.to_dict("list") == {"prediction": ["b", "a", "a"], "row": ["0", "1", "3"], "id": ["007", "", "010"]}
    write("new.csv", "x", "1", "", "1")
    assert run("predict", "model.json", "new.csv").stdout == "prediction\nb\na\nb\n"


def test_the_file_behind_standard_input_is_not_overwritten():
    write("train.csv", "x,y", "1,a", "2,b")
    with Path("train.csv").open() as rows:
        command = [sys.executable, "-m", "dtbench", "predict", "model.json", "-", "--out", "train.csv"]
        result = subprocess.run(command, stdin=rows, capture_output=True, text=True, check=False)
    assert (result.returncode, "overwrite" in result.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["cp1251", "utf-8"])
def test_the_encoding_of_training_stands_for_any_but_unicode(encoding):
    Path("train.csv").write_text("город,y\n" + "Москва,a\nКиев,b\n" * 3, encoding="cp1251")
    run("fit", "train.csv", "--encoding", "cp1251", "--out", "model.json")
    Path("new.csv").write_text("город\nКиев\nМосква\n", encoding=encoding)
    assert run("predict", "model.json", "new.csv").stdout == "prediction\nb\na\n"


def test_new_cases_need_no_names_file():
    write("train.names", "a, b.", "ref: label.", "code: 01, 1, N/A.", "size: continuous.")
    write("train.data", *["k1,01,5,a.", "k2,1,5,b.", "k3,N/A,5,a."] * 3)
    run("fit", "train.data", "--learner", "cart", "--out", "model.json")
    write("new.cases", "n1,1,5,?", "n2,01,N/A,?", "n3,N/A,5,?")
    assert run("predict", "model.json", "new.cases").stdout == "prediction,ref\nb,n1\na,n2\na,n3\n"


def test_weights_in_the_file_are_used_or_named():
    write("train.arff", "@relation r", "@attribute x real", "@attribute y {a,b}", "@data", "1,a", "1,a", "1,b,{5}")
    run("fit", "train.arff", "--out", "model.json")
    assert run("predict", "model.json", "train.arff").stdout == "prediction\nb\nb\nb\n"
    assert dtbench.load_dataset("train.arff").weights.tolist() == [1, 1, 5]
    with pytest.warns(dtbench.Notice, match="sample_weight"):
        dtbench.load("train.arff")
