import datetime
import decimal
import io
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from dtbench import InputError, Notice, load
from dtbench.data.load import load_dataset, read_for
from dtbench.data.table import conform, encode

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")

ARFF = """\
% a comment
@RELATION 'small set'
@attribute 'wind speed' REAL  % another
@attribute code { 3, 1, 'it\\'s, so', 2}
@attribute note string
@attribute day date "yyyy-MM-dd HH:mm"
@attribute class{yes,no}

@data
1.5,1,007,"2024-01-03 10:00",no
% between rows
?, 'it\\'s, so', '50%', ?, yes
{1 2, 2 x, 3 ?}
"""
NAMES = """\
| a comment
good, bad.

serial: ignore.
age:    continuous.   | years
code:   2, 1,
        a\\,b.
town:   discrete 20
"""
DATA = "| first line\n7, 34, 1, 10, bad.\n8, ?, a\\,b, 20, good\n"


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def test_arff_keeps_what_it_declares(saved):
    X, y = load(saved(ARFF, "small.arff"))
    expected = {
        "wind speed": [1.5, np.nan, 0],
        "code": pd.Categorical(["1", "it's, so", "2"], ["3", "1", "it's, so", "2"]),
        "note": ["007", "50%", "x"],
        "day": pd.to_datetime(["2024-01-03 10:00", None, None]).as_unit("us"),
    }
    assert_frame_equal(X, pd.DataFrame(expected))
    assert (y.tolist(), list(y.cat.categories)) == (["no", "yes", "yes"], ["yes", "no"])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,9,x,?,no", "'9', not among its declared"),
        ("fast,1,x,?,no", "should hold numbers"),
        ("1,1,no", "line 14 has 3 values"),
        ("1,1,'x,?,no", "quote in line 14"),
        ("{5 1}", "positions from 0 to 4"),
        ("1,1,x,?,no,{-2}", "line 14 should end in a weight"),
        ("1,1,x,03/01/2024,no", r"'03/01/2024' \(data row 4\), which does not follow its date pattern"),
    ],
)
def test_a_bad_arff_row_is_named(saved, row, cause):
    with pytest.raises(InputError, match=cause):
        load(saved(ARFF + row, "small.arff"))


@pytest.mark.parametrize("suffix", [".names", ".data"])
def test_names_with_data(saved, suffix):
    saved(NAMES, "loan.names")
    X, y = load(saved(DATA, "loan.data").with_suffix(suffix))
    expected = {"age": [34, np.nan], "code": pd.Categorical(["1", "a,b"], ["2", "1", "a,b"]), "town": ["10", "20"]}
    assert_frame_equal(X, pd.DataFrame(expected))
    assert (y.name, y.tolist(), list(y.cat.categories)) == ("class", ["bad", "good"], ["good", "bad"])
    assert load(saved(DATA, "loan.data"), keep="serial")[0].serial.tolist() == [7, 8]


def test_c50_names_its_target(saved):
    saved("price.\nprice: continuous.\nsize: [ordered] s, m.\ntwice := price * 2.\n", "c.names")
    dataset = load_dataset(saved("1.5,s\n2.5,N/A\n", "c.data"))
    assert (dataset.task, dataset.y.tolist()) == ("regression", [1.5, 2.5])
    assert dataset.X["size"].tolist() == ["s", "N/A"]
    assert dataset.X["size"].dtype == pd.CategoricalDtype(["N/A", "s", "m"], ordered=True)


def test_a_names_file_in_prose_is_passed_over(saved):
    saved("1. Title: Flowers\n\n2. Sources:\n   (a) Creator: unknown\n", "uci.names")
    with pytest.warns(Notice, match="not in C4.5's format"):
        assert load(saved("1,2,a\n3,4,b\n", "uci.data"))[0].shape == (2, 2)


def test_a_workbook(saved):
    day = datetime.datetime(2024, 1, 3)
    rows = [["Loans"], [], [None, "x", "day", "y"], [None, 0.1, day, 1], [], [None, "2", day.replace(hour=9), 0]]
    path = saved(workbook(cover=[["Exported today"]], first=rows, second=[["p", "q"], [True, "a"]]), "book.xlsx")
    with pytest.warns(Notice, match="--sheet chooses another: 'cover', 'second'"):
        X, y = load(path)
    assert (X.to_dict("list"), y.tolist()) == ({"x": [0.1, 2], "day": [day, day.replace(hour=9)]}, [1, 0])
    assert load(path, sheet="SECOND")[0].p.tolist() == [True]
    with pytest.raises(InputError, match="no sheet 'zzz'"):
        load(path, sheet="zzz")


def test_an_opendocument_sheet(tmp_path):
    pd.DataFrame({"x": [0.1, 2], "y": ["a", "b"]}).to_excel(tmp_path / "book.ods", index=False)
    assert load(tmp_path / "book.ods")[0].x.tolist() == [0.1, 2]


def test_a_cell_merged_over_rows_counts_for_each(tmp_path):
    book = openpyxl.Workbook()
    for row in [["region", "y"], ["north", "a"], [None, "b"], [None, "a"]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert load(tmp_path / "book.xlsx")[0].region.fillna("gap").tolist() == ["north", "north", "gap"]


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame(
        {
            "narrow": np.float32([0.1, 0.2]),
            "big": pd.array([2**53 + 1, None], "Int64"),
            "code": ["1", "NA"],
            "size": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True),
        }
    )
    others = {"price": [decimal.Decimal("0.1"), None], "day": [datetime.date(2024, 1, 3)] * 2, "tags": [[1], []]}
    frame.assign(**others, y=["a", "b"]).set_axis([5, 3]).to_parquet(tmp_path / "t.parquet")
    X, y = load(tmp_path / "t.parquet")
    assert_frame_equal(X[list(frame)], frame)
    assert (X.price[0], X.day.dtype.kind, "tags" in X, y.name) == (0.1, "M", False, "y")


def test_a_parquet_folder_is_read_in_the_order_of_its_parts(tmp_path):
    for part in range(12):
        pd.DataFrame({"x": [part + 0.5 if part else 0], "y": ["a"]}).to_parquet(tmp_path / f"part.{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert load(tmp_path)[0].x.tolist() == [0, *np.arange(1.5, 12)]


def test_parquet_with_damaged_metadata_is_refused(saved):
    content = pd.DataFrame({"x": [1], "y": ["a"]}).to_parquet().replace(b"ARROW:schema", b"ARROW:schemb")
    with pytest.raises(InputError, match="not Parquet"):
        load(saved(content.replace(b'{"index', b'\xff"index'), "t.parquet"))


def samples():
    csv = 'name,x,day,ok,y\nAnn,1.5,2024-01-03,true,a\n"B, b",2,2024-02-03,false,b\nAnn,?,,true,a\n'
    frame = pd.read_csv(io.StringIO(csv))
    return {
        "t.csv": csv.encode(),
        "u.csv": b"Title\n\nx;day;y\n1,5;13/01/2024;3\n1.200,5;01/02/2024;4,5\n",
        "t.arff": ARFF.encode(),
        "c.names": NAMES.encode(),
        "c.data": DATA.encode(),
        "t.parquet": frame.to_parquet(),
        "t.xlsx": workbook(sheet=[list(frame), *frame.fillna("").to_numpy().tolist()]),
    }


def damaged(content, rng):
    pieces = [*(bytes([byte]) for byte in b",;\t\n\r \"'{}%|\\:.?-0e\0\xff"), b"", b"1e999", b"9" * 30, "é".encode()]
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(content) + 1)
        content = content[:at] + rng.choice(pieces) + content[at + rng.choice([0, 1, 1, 5, 40]) :]
    return content[: rng.choice([None] * 9 + [rng.randrange(len(content) + 1)])]


@pytest.mark.parametrize("name", samples())
def test_a_damaged_file_is_read_or_refused_in_one_line(saved, name):
    originals = samples()
    path = {file: saved(content, file) for file, content in originals.items()}[name]
    schema = encode(load(path)[0]).schema
    for seed in range(60):
        saved(damaged(originals[name], random.Random(seed)), name)
        for read in (lambda: load(path)[0], lambda: conform(read_for(path, schema), schema)):
            try:
                assert read().ndim == 2
            except InputError as error:
                assert "\n" not in str(error)
