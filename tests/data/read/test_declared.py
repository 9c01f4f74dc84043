"""The formats of other learning programs, whose files say what each column is and what it is for."""

import gzip

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from dtbench import InputError, Notice, load
from dtbench.data.load import load_dataset, read_for
from dtbench.data.read import stream
from dtbench.data.table import encode

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")


def cells(frame):
    """Each column as a list, with None for its gaps."""
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def arff(attribute, *rows):
    return "\n".join(["@relation r", f"@attribute x {attribute}", "@attribute y {a,b}", "@data", *rows])


@pytest.mark.parametrize("rows", [("'?',a", "?,b"), ('"?" a', "? b"), ("{0 '?'}", "{0 ?, 1 b}")])
def test_arff_tells_a_gap_from_a_declared_question_mark(saved, rows):
    path = saved(arff("{p,'?'}", *rows), "t.arff")
    X = load(path)[0]
    assert cells(X) == cells(read_for(path, encode(X).schema)) == {"x": ["?", None]}


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("dd/MM/yyyy", "01/02/2024", "2024-02-01"),
        ("MM/dd/yyyy", "01/02/2024", "2024-01-02"),
        ("MM.dd.yy", "01.02.24", "2024-01-02"),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("yyyyMMdd", "20240102", "2024-01-02"),
        ("yyyy", "1999", "1999-01-01"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2024-01-02T03:04:05.678+0100", "2024-01-02 02:04:05.678"),
        ("yyyy-MM-dd HH:mm Z", "2024-01-02 03:04 CET", "2024-01-02 02:04"),
        ("EEE, d MMMM yyyy h:mm a", "Tue, 2 January 2024 3:04 PM", "2024-01-02 15:04"),
        ("", "2024-01-02T03:04:05", "2024-01-02 03:04:05"),
    ],
)
def test_arff_dates_follow_their_pattern(saved, pattern, cell, moment):
    X = load(saved(arff(f'date "{pattern}"', f'"{cell}",a', "?,b"), "t.arff"))[0]
    assert cells(X) == {"x": [pd.Timestamp(moment), None]}


def test_arff_rows_have_weights(saved):
    dataset = load_dataset(saved(arff("real", "1,a,{2}", "2,b", "3,?,{9}", "4 a {0.5}", "{1 b}, {3}"), "t.arff"))
    assert (cells(dataset.X), dataset.y.tolist()) == ({"x": [1, 2, 4, 0]}, list("abab"))
    assert dataset.weights.tolist() == [2, 1, 0.5, 3]
    assert load_dataset(saved(arff("real", "1,a", "2,b"), "t.arff")).weights is None


KEEL = """\
@relation loans
@attribute Grade{good, bad}
@attribute Serial integer [1, 3]
@attribute Age integer[20,60]
@attribute Rate real [0.5, 2.0]
@attribute Loss real
@inputs Age, Rate
@outputs Grade, Loss
@data
bad, 1, 20, 0.5, 7
good, 2, <null>, 2.0, 0
good, 3, 60, ?, 0
"""


def test_keel_names_its_inputs_and_outputs(saved):
    path = saved(KEEL, "loans.dat")
    X, y = load(path)
    assert cells(X) == {"Age": [20, None, 60], "Rate": [0.5, 2, None]}
    assert (y.name, y.tolist()) == ("Grade", ["bad", "good", "good"])
    X, y = load(path, target="Loss", keep="Serial", drop="Grade")
    assert (list(X), y.tolist()) == (["Serial", "Age", "Rate"], [7, 0, 0])
    assert load(saved(KEEL.replace("@outputs Grade, Loss", "@output Serial"), "one.dat"))[1].name == "Serial"


NAMES = "good, bad.\nage: continuous.\ntown: St. Louis, Paris.\n"


@pytest.mark.parametrize(
    "rows",
    [
        "age,town,class\n34,Paris,bad\n51,St. Louis,good\n",
        "AGE, Town, outcome\n34,Paris,bad\n51,St. Louis,good\n",
        "years,city,outcome\n34,Paris,bad\n51,St. Louis,good\n",
        "town,outcome,age\nParis,bad,34\nSt. Louis,good,51\n",
        '"age","town","class"\n34,"Paris","bad"\n51,"St. Louis","good"\n',
        "age;town;class\n34;Paris;bad\n;;\n51;St. Louis;good\n",
        "34\tParis\tbad\n51\tSt. Louis\tgood\n",
        "34,Paris,bad,\n51,St. Louis,good,\n",
    ],
)
def test_a_data_file_saved_by_another_program_reads_the_same(saved, rows):
    saved(NAMES, "t.names")
    expected = load(saved("34,Paris,bad\n51,St. Louis,good\n", "t.data"))
    X, y = load(saved(rows, "t.data"))
    assert_frame_equal(X, expected[0])
    assert (cells(X), y.tolist()) == ({"age": [34, 51], "town": ["Paris", "St. Louis"]}, ["bad", "good"])


def test_a_first_row_of_data_is_never_lost_as_a_header(saved):
    saved("a, b.\na: a, b.\nb: a, b.\n", "t.names")
    assert len(load(saved("a,b,a\nb,a,b\n", "t.data"))[0]) == 2
    schema = encode(load(saved("a,b,a\n", "t.data"))[0]).schema
    assert len(read_for(saved("new,other,?\na,b,?\n", "t.cases"), schema)) == 2
    saved(NAMES, "t.names")
    with pytest.raises(InputError, match="'old'"):
        load(saved("old,Paris,bad\n51,Paris,good\n", "t.data"))
    assert cells(load(saved("Loans\n1,2,3\n51,Paris,good\n", "t.data"), header=2)[0]) == {
        "age": [51],
        "town": ["Paris"],
    }


@pytest.mark.parametrize(
    "names",
    [
        "good, bad.\nNo. of rooms: continuous.\ntown: St. Louis, Paris. pets: y, n.\n",
        "good, bad. No\\. of rooms: continuous. town: St. Louis, Paris. pets: y, n.",
        "good,\nbad.\nNo. of rooms: continuous\ntown: St. Louis,\n  Paris.   pets: y,\n n. | the last\n",
    ],
)
def test_entries_may_share_a_line(saved, names):
    saved(names, "t.names")
    X = load(saved("3,St. Louis,n,good\n", "t.data"))[0]
    assert cells(X) == {"No. of rooms": [3], "town": ["St. Louis"], "pets": ["n"]}


def test_quotes_that_are_declared_belong_to_the_value(saved):
    saved('a, b.\nx: "p", q.\n', "t.names")
    assert cells(load(saved('"p",a\nq,b\n', "t.data"))[0]) == {"x": ['"p"', "q"]}


def test_case_weights(saved):
    saved("y.\nx: continuous.\ny: a, b.\ncase weight: continuous.\n", "t.names")
    with pytest.warns(Notice, match="mean weight"):
        dataset = load_dataset(saved("1,a,1\n2,b,4\n3,a,?\n4,a,N/A\n", "t.data"))
    assert (list(dataset.X), dataset.y.name, dataset.weights.tolist()) == (["x"], "y", [1, 4, 2.5, 2.5])


def test_not_applicable_is_a_category(saved):
    saved("a, b.\nlisted: p, q.\nown: p, N/A.\nopen: discrete 5.\nnumber: continuous.\n", "t.names")
    with pytest.warns(Notice, match="'number' holds no categories"):
        X = load(saved("N/A,N/A,N/A,N/A,a\n?,?,?,?,b\np,p,p,1,b\n", "t.data"))[0]
    assert cells(X) == dict.fromkeys(["listed", "own", "open"], ["N/A", None, "p"]) | {"number": [None, None, 1]}  # noqa: RUF024


@pytest.mark.parametrize("selection", ["attributes excluded: q, case weight.", "attributes included: p, r."])
def test_attributes_are_selected(saved, selection):
    attributes = "".join(f"{name}: continuous.\n" for name in ("p", "q", "r", "case weight"))
    saved(f"a, b.\n{attributes}{selection}\n", "t.names")
    dataset = load_dataset(saved("1,2,3,4,a\n", "t.data"))
    assert (cells(dataset.X), dataset.weights) == ({"p": [1], "r": [3]}, None)


def test_thresholds_cut_the_target_and_times_are_seconds(saved):
    saved("price: 10, 20.5.\nprice: continuous.\nat: time.\non: date.\n", "t.names")
    X, y = load(saved("10,00:01:05,2024/01/02\n11,13:00:00,?\n21,?,?\n?,?,?\n", "t.data"))
    assert y.tolist() == ["price <= 10", "10 < price <= 20.5", "price > 20.5"]
    assert cells(X) == {"at": [65, 46800, None], "on": [pd.Timestamp("2024-01-02"), None, None]}


def test_new_cases_need_no_class(saved):
    saved(NAMES, "t.names")
    schema = encode(load(saved("34,Paris,bad\n", "t.data"))[0]).schema
    assert cells(read_for(saved("51,Paris\n", "t.cases"), schema)) == {"age": [51], "town": ["Paris"]}


LIBSVM = "# a comment\n-1\n+1 1:0.5 3:2 # another\n-1 2:1e-3\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a1a", LIBSVM),
        ("t.txt", LIBSVM.replace("\n", "\r")),
        ("t.data", LIBSVM.replace("+1", "+1 qid:7")),
        ("t.libsvm.gz", gzip.compress(LIBSVM.encode())),
    ],
)
def test_libsvm(saved, name, content):
    X, y = load(saved(content, name))
    assert cells(X) == {"column1": [0, 0.5, 0], "column2": [0, 0, 0.001], "column3": [0, 2, 0]}
    assert (y.name, y.tolist()) == ("label", [-1, 1, -1])


def test_a_libsvm_file_keeps_its_indices_for_a_model(saved):
    new = saved("0 1:7\n", "new.svm")
    from_zero = encode(load(saved("1 0:1 2:1\n0 1:1\n", "t.svm"))[0]).schema
    assert read_for(new, from_zero).to_numpy().tolist() == [[0, 7, 0]]
    assert read_for(new, encode(np.eye(2)).schema).to_numpy().tolist() == [[7, 0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1:2\n0 1:x\n", "line 2 should be"),
        ("1,2 1:2\n", "line 1 should be one numeric label"),
        ("1 2:1 1:2\n", "sorted"),
        ("1 2000000000:1\n", "limit is 100,000"),
        ("1 99999999999:1\n", "LIBSVM"),
        ("1 90000:1\n" * 100, "do not fit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_libsvm_file_is_named(saved, monkeypatch, text, cause):
    monkeypatch.setattr(stream, "largest_unpacked_size", lambda: 10**8)
    with pytest.raises(InputError, match=cause):
        load(saved(text, "t.txt"))


ORANGE = """\
name|grade|code|size|age|count|spare
string|discrete|d|very\\ small large unused|continuous|c|c
|class|||unit=years|weight|ignore
Ann|good|1|very small|34|2|0
Bob|bad|2|~|?|0.5|1
"""


@pytest.mark.parametrize(("name", "delimiter"), [("t.tab", "\t"), ("t.csv", ",")])
@pytest.mark.parametrize("text", [ORANGE, "A title\n\n" + ORANGE, ORANGE.replace("\n", "\n\n")])
def test_oranges_three_lines(saved, text, name, delimiter):
    dataset = load_dataset(saved(text.replace("|", delimiter), name))
    assert cells(dataset.X) == {"code": ["1", "2"], "size": ["very small", None], "age": [34, None]}
    assert list(dataset.X["size"].cat.categories) == ["very small", "large", "unused"]
    assert (dataset.y.tolist(), dataset.weights.tolist()) == (["good", "bad"], [2, 0.5])


@pytest.mark.parametrize(
    "header", ["cD#y\tD#x\tmS#z\n", "y\tx\tz\nd\td\td\nc\t\tm\n", "y\tx\tz\r\nd\td\ts\r\nclass\r\n"]
)
def test_oranges_short_forms(saved, header):
    X, y = load(saved(header + "1\t2\t3\n", "t.tab"))
    assert (cells(X), y.name, y.tolist()) == ({"x": ["2"]}, "y", ["1"])


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.csv", "p,q\nc,d\nc,m\n"), ("t.csv", "C#jobs,q\n1,a\n2,b\n"), ("t.tab", "p\tq\nNew York\tc\nRome\td\n")],
)
def test_plain_tables_are_not_taken_for_oranges(saved, name, text):
    X = load(saved(text, name))[0]
    assert (X.shape, text.startswith(X.columns[0])) == ((2, 1), True)
