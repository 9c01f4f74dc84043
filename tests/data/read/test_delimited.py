import bz2
import csv
import gzip
import io
import lzma
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from dtbench import InputError, Notice, load
from dtbench.data.load import load_dataset
from dtbench.data.read import stream

pytestmark = pytest.mark.filterwarnings("ignore::dtbench.runtime.errors.Notice")

CLEAN = """\
city,opened,income,age,member,grade
Zürich,2024-01-03,12500.5,34,true,good
Köln,2023-11-25,980.25,,false,bad
Köln,2022-02-14,-1500.75,51,true,good
"Genève, GE",2024-05-06,43000,29,false,bad
"""
EXPECTED = pd.DataFrame(
    {
        "city": ["Zürich", "Köln", "Köln", "Genève, GE"],
        "opened": pd.to_datetime(["2024-01-03", "2023-11-25", "2022-02-14", "2024-05-06"]).as_unit("us"),
        "income": [12500.5, 980.25, -1500.75, 43000],
        "age": [34, np.nan, 51, 29],
        "member": [True, False, True, False],
        "grade": ["good", "bad", "good", "bad"],
    }
)
HEADER, BODY = CLEAN.split("\n", 1)


def rewritten(change=str, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(map(change, row) for row in csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def dated(pattern):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", pattern, CLEAN)


def zipped(*contents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"{number}.csv", content)
    return packed.getvalue()


RESAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "accents apart": CLEAN.replace("ö", "o\u0308", 1),
    "tabs": rewritten(delimiter="\t"),
    "bars": rewritten(delimiter="|"),
    "decimal commas": rewritten(lambda cell: cell.replace(".", ","), delimiter=";"),
    "thousands points": rewritten(lambda cell: cell.replace(".", ",").replace("43000", "43.000"), delimiter=";"),
    "thousands commas": CLEAN.replace("12500.5", '"12,500.5"'),
    "accountants": CLEAN.replace("-1500.75", '"($1,500.75)"').replace("980.25", "$980.25"),
    "typographic minus": CLEAN.replace("-1500", "\u22121500"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "spaces around cells": rewritten(lambda cell: f" {cell} "),
    "space before a quote": rewritten(delimiter=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "title": "Loans, 2024\n\n" + CLEAN,
    "padded title": "Loans,,,,,\n,,,,,\nExported,today,,,,\n" + CLEAN,
    "group names": "place,,money,,,\n" + CLEAN,
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "separator hint": "sep=;\n" + rewritten(delimiter=";"),
    "empty rows": CLEAN.replace("bad\n", "bad\n\n,,,,,\n  \n"),
    "separator ends all lines": CLEAN.replace("\n", ",\n"),
    "separator ends rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator ends one row": CLEAN.replace("good\n", "good,\n", 1),
    "two files joined": CLEAN.replace("bad\n", f"bad\n{HEADER}\n", 1),
    "units": CLEAN.replace("\n", "\n,,$,years,,\n", 1),
    "no-break space": CLEAN.replace(", GE", ",\N{NO-BREAK SPACE}GE"),
    "totals": CLEAN + "Total,,54980,114,,\n",
    "question mark": CLEAN.replace(",,", ",?,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "capital truths": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "day first": dated(r"\3/\2/\1"),
    "month first": dated(r"\2/\3/\1"),
    "dotted dates": dated(r"\3.\2.\1"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


def whole(path, **options):
    X, y = load(path, **options)
    return X.assign(**{y.name: y})


@pytest.mark.parametrize("way", RESAVED)
def test_a_file_saved_another_way_reads_the_same(saved, way):
    assert_frame_equal(whole(saved(RESAVED[way])), EXPECTED, check_exact=True)


def test_zip_and_standard_input(saved, monkeypatch):
    assert_frame_equal(whole(saved(zipped(CLEAN), "data.csv.zip")), EXPECTED)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(RESAVED["gzip"])))
    assert_frame_equal(whole("-"), EXPECTED)


def test_gbk_is_recognised_and_other_encodings_can_be_named(saved):
    with pytest.warns(Notice, match="GB18030"):
        X, y = load(saved("年龄,收入,类别\n青年,1,是\n老年,2,否\n".encode("gbk")))
    assert (X["年龄"].tolist(), y.tolist()) == (["青年", "老年"], ["是", "否"])
    assert load(saved("x,город\n1,Москва\n".encode("cp1251")), encoding="cp1251")[1].tolist() == ["Москва"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uci.data", "5.1,3,a\n4.9,?,b\n4.7,2,a\n"),
        ("uci.data", "  5.1   3 a\n 4.9\t? b\n 4.7   2 a\n"),
        ("uci.data", "5.1, 3, a\n4.9, ?, b\n4.7, 2, a\n\n"),
        ("bare.csv", "５.１,3,a\n4.9,,b\n4.7,2,a\n"),
        ("bare.csv", "5.1,3,a\n4.9,,b\n4.7,2,a\n"),
    ],
)
def test_a_first_row_of_data_is_not_taken_for_names(saved, name, text):
    expected = pd.DataFrame({"column1": [5.1, 4.9, 4.7], "column2": [3, np.nan, 2], "column3": list("aba")})
    assert_frame_equal(whole(saved(text, name)), expected)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1,2\n5,6,1\n7,8,0\n", ["0", "1", "2"], 2),
        ("region,2023,2024,trend\nn,1,2,up\ns,3,2,down\n", ["region", "2023", "2024", "trend"], 2),
        ("x,,y\nAnn,3,4.5\nBob,4,5.5\n", ["x", "column2", "y"], 2),
        ("x,x,y\n1,2,a\n3,4,b\n", ["x", "x_2", "y"], 2),
        ('"x","y"\n"1",5,"a"\n"2",6,"b"\n', ["column1", "x", "y"], 2),
        ("Exported by,Ann\nOn,Monday\n\nx,y\n1,a\n2,b\n3,a\n", ["x", "y"], 3),
        ("a,b,class\na,b,yes\nb,a,no\n", ["a", "b", "class"], 2),
        (",2,a\n1,,b\n1,2,a\n3,4,b\n", ["column1", "column2", "column3"], 4),
        ("inf,1,a\n2.5,2,b\n3,2,a\n", ["column1", "column2", "column3"], 3),
        ("1,,a\n1,2,b\n3,4,a\n5,4,b\n", ["column1", "column2", "column3"], 4),
        ('"two\nlines",y\n1,"a\nb"\n2,5" nail\n', ["two\nlines", "y"], 2),
    ],
)
def test_the_header_is_found(saved, text, names, rows):
    frame = whole(saved(text))
    assert (list(frame), len(frame)) == (names, rows)


def test_options_overrule_what_is_told_from_the_file(saved):
    assert list(whole(saved("1,2\n3,4\n5,6\n"), header=1)) == ["1", "2"]
    assert len(whole(saved("x,y\nu,a\nv,b\n"), header=0)) == 3
    assert list(whole(saved("p,q\nx,y\nu,a\n"), header=2)) == ["x", "y"]
    assert whole(saved("x:y\n1,5:a\n"), delimiter=":").x.tolist() == [1.5]


def test_the_description_says_how_the_file_was_understood(saved):
    dataset = load_dataset(saved(RESAVED["decimal commas"] + "Köln;;;;;\n", "loans.csv"), drop="age")
    assert dataset.description == (
        "loans (semicolons, decimal commas): 4 rows; 4 columns (1 numeric, 2 categorical, 1 date); "
        "target 'grade' (classification, 2 classes); left out 'age' and 1 row without a target; "
        "the target is a guess (--target names another)"
    )


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "no rows"),
        ("x,y\n", {}, "no rows"),
        ("x,y\n1,a\n2\n3,b\n", {}, "line 3 has 1 cell for 2 columns"),
        ("x,y\n1,a\n2,b,c\n3,b\n", {}, "line 3 has 3 cells"),
        ('x,y\n1,a\n2,"b\n3,a\n4,b\n', {}, "quote in line 3"),
        ("about 5,3,a\n4.9,1,b\n4.7,2,a\n", {}, "should hold numbers, but has 'about 5'"),
        ('x,y\n1,"a\n2,b\n3,"a\n4,b\n', {}, "quote in line 2"),
        ('x,z,y\n1,u,a\n2,"v,b\n3,u,a\n4,v,b\n', {}, "quote in line 3"),
        ("x\n1\n2\n", {}, "no column to learn from"),
        ('[{"x": 1, "y": 2}]', {}, "JSON"),
        (RESAVED["gzip"][:-20], {}, "cannot be unpacked"),
        (bytes(range(256)) * 4, {}, "not text"),
        (CLEAN, {"encoding": "ascii"}, "not ascii text"),
        (CLEAN, {"encoding": "klingon"}, "unknown --encoding"),
        (CLEAN, {"delimiter": "::"}, "one ASCII character"),
        (CLEAN, {"target": "grads"}, "did you mean 'grade'"),
        ("1," * 100_000 + "1\n", {}, "limit is 100,000"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_are_refused_with_the_cause(saved, content, options, cause):
    with pytest.raises(InputError, match=f"data.csv: .*{cause}"):
        load(saved(content), **options)


def test_archives_that_cannot_be_one_table_are_refused(saved, monkeypatch):
    with pytest.raises(InputError, match="holds 2 files"):
        load(saved(zipped(CLEAN, CLEAN), "two.zip"))
    monkeypatch.setattr(stream, "largest_unpacked_size", lambda: 100)
    with pytest.raises(InputError, match="unpacks to over"):
        load(saved(RESAVED["gzip"]))
