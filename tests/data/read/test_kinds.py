import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from dtbench import InputError, Notice, load
from dtbench.data.levels import UNSEEN
from dtbench.data.load import read_for
from dtbench.data.table import conform, encode

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def column(saved):
    """Load cells as the one column of a file."""

    def read(cells, delimiter=",", **options):
        rows = "".join(f'"{cell}"{delimiter}{"ab"[row % 2]}\n' for row, cell in enumerate(cells))
        return load(saved(f"x{delimiter}y\n{rows}"), **options)[0].x

    return read


def awkward_floats():
    bits = np.random.default_rng(0).integers(0, 0x7FF0 << 48, 2000).view(np.float64)
    return [1e-9, 3e-9, 0.1, np.nextafter(0.1, 1).item(), 1.5e308, 1.7e308, 5e-324, *bits.tolist()]


@pytest.mark.parametrize(("last", "mark"), [("", "."), ("null", "."), ("", ",")])
def test_floats_come_back_exactly_by_every_route(column, last, mark):
    floats = awkward_floats()
    assert_array_equal(column([*(repr(x).replace(".", mark) for x in floats), last], ";"), [*floats, np.nan])


@pytest.mark.parametrize("gap", [[], [""], ["n/a"]])
@pytest.mark.parametrize("large", [2**53, -(2**63), 2**64 - 2])
def test_large_whole_numbers_stay_exact(column, large, gap):
    assert column([large, large + 1, *gap]).dropna().tolist() == [large, large + 1]


def test_only_gaps_and_question_marks_are_missing_in_text(column):
    assert column(["NA", "None", "", "?", "NA"]).fillna("gap").tolist() == ["NA", "None", "gap", "gap", "NA"]
    assert_array_equal(column(["1", "NA", "?", "", "2.5"]), [1, np.nan, np.nan, np.nan, 2.5])
    assert_array_equal(column(["1", "-999", "3"], missing=-999), [1, np.nan, 3])


def test_a_column_with_no_values_is_kept(column):
    assert_array_equal(column(["", "", ""]), [np.nan] * 3)


@pytest.mark.parametrize("rows", [5, 2000])
def test_a_stray_word_among_numbers_is_named(column, rows):
    cells = [*(np.arange(rows) + 0.5), "unknown"]
    with pytest.raises(InputError, match=rf"'unknown' \(data row {rows + 1:,}\).*--missing.*--categorical"):
        column(cells)
    assert_array_equal(column(cells, missing="unknown"), [*cells[:-1], np.nan])
    assert column(cells, categorical="x").tolist() == list(map(str, cells))


def test_a_fraction_late_in_a_column_of_whole_numbers(column):
    assert column([*range(1000), 0.5]).tolist() == [*range(1000), 0.5]


def test_codes_with_a_word_are_categories_and_a_rare_word_is_noted(column):
    assert set(column(["1", "2", "X"] * 10)) == {"1", "2", "X"}
    with pytest.warns(Notice, match="read as categories.*'l'"):
        assert set(column(["0", "1"] * 20 + ["l"])) == {"0", "1", "l"}


def test_marks_that_read_both_ways(column, saved):
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        column(["1.234", "980"], ";")
    assert column(["1.234", "980"], ";", decimal=",").tolist() == [1234, 980]
    assert column(["1.234", "980"], ";", decimal=".").tolist() == [1.234, 980]
    assert column(["1.234", "980"]).tolist() == [1.234, 980]
    with pytest.warns(Notice, match="thousands"):
        assert column(["1,234", "980"]).tolist() == [1234, 980]
    with pytest.warns(Notice, match="thousands"):
        assert load(saved("x;z;y\n1.234;0,5;a\n980;1;b\n"))[0].x.tolist() == [1234, 980]
    with pytest.raises(InputError, match="one decimal mark"):
        column(["1,5", "2,5", "3.5"], ";")


def test_percentages_are_fractions(column):
    assert column(["12.3%", "7 %", "-5%"]).tolist() == [0.123, 0.07, -0.05]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024-01-03 10:00:00", "2024-01-03T10:00:01"], ["2024-01-03 10:00:00", "2024-01-03 10:00:01"]),
        (["2024-01-03T10:00:00+02:00", "2024-01-03T10:00:00Z"], ["2024-01-03 08:00:00", "2024-01-03 10:00:00"]),
        (["1/31/24", "2/1/24 3:30 PM"], ["2024-01-31 00:00:00", "2024-02-01 15:30:00"]),
        (["3 Jan 2024", "NA"], ["2024-01-03 00:00:00", "NaT"]),
        (["2024年1月3日", "9999年12月31日"], ["2024-01-03 00:00:00", "9999-12-31 00:00:00"]),
    ],
)
def test_dates(column, cells, expected):
    assert list(map(str, column(cells))) == expected


def test_doubtful_dates_are_not_guessed(column):
    with pytest.raises(InputError, match="--date-format %d/%m/%Y or %m/%d/%Y"):
        column(["01/02/2024", "03/02/2024"])
    assert column(["01/02/2024", "03/02/2024"], date_format="%d/%m/%Y").dt.month.tolist() == [2, 2]
    with pytest.raises(InputError, match="should hold dates, but has '2024-02-30'"):
        column(["2024-01-30", "2024-02-30", "2024-03-30"])
    assert column(["10-14", "5-9", "10-14"]).dtype == "str"


def test_values_that_differ_only_in_case_are_noted(column):
    with pytest.warns(Notice, match="'red', 'Red'"):
        assert column(["red", "Red", "blue", "red"]).nunique() == 3


def test_new_data_is_read_by_the_models_schema(saved):
    rows = ["1,0.1,2024-01-03,true,9007199254740993", "2,0.7,2024-01-04,false,5", "X,0.3,,true,7"]
    table = encode(load(saved("code,x,day,ok,big,y\n" + "".join(f"{row},a\n" for row in rows * 4)))[0])
    new = saved("note;BIG;Ok;day;x;code\nhm;9007199254740993;TRUE;03.01.2024;0,1;1\n;5;FALSE;04.01.2024;0,7;2.0\n")
    frame = read_for(new, table.schema)
    assert frame.code.tolist() == ["1", "2"]
    assert_array_equal(conform(frame, table.schema), table.matrix[:2])


def test_rows_to_predict_keep_their_places(saved):
    schema = encode(pd.DataFrame({"x": [1.0, 2.0], "c": ["r", "g"]})).schema
    with pytest.warns(Notice, match="empty rows at the end, from data row 5"):
        matrix = conform(read_for(saved("x,c\n1,z\n,\n?,?\n2,r\n,\n"), schema), schema)
    assert_array_equal(matrix, [[1, UNSEEN], [np.nan, np.nan], [np.nan, np.nan], [2, 1]])


def test_what_a_model_lacks_is_named(saved):
    schema = encode(pd.DataFrame({"x": [1.0], "z": [2.0]})).schema
    with pytest.raises(InputError, match="lacks the model's column 'z'"):
        read_for(saved("x,w\n1,2\n"), schema)
    with pytest.raises(InputError, match="'z' should hold numbers, but has 'high'"):
        read_for(saved("x,z\n1,high\n"), schema)


def test_a_lone_column_with_decimal_commas_is_not_split(saved):
    schema = encode(pd.DataFrame({"x": [1.0]})).schema
    with pytest.raises(InputError, match="--delimiter"):
        read_for(saved("x\n1,5\n2,5\n"), schema)
    assert read_for(saved("x\n1,5\n2,5\n"), schema, delimiter=";").x.tolist() == [1.5, 2.5]


def test_models_without_names_take_columns_by_position(saved):
    schema = encode(np.zeros((1, 2))).schema
    assert read_for(saved("p,q,y\n1,2,a\n"), schema).to_numpy().tolist() == [[1, 2]]
    schema = encode(load(saved("u,v,a\nv,u,b\n", "train.data"))[0]).schema
    assert read_for(saved("v,v\n"), schema).to_numpy().tolist() == [["v", "v"]]


@pytest.mark.parametrize("name", ["vote", "zoo", "penguins", "agrawal:rows=50"])
def test_a_bundled_or_generated_set_can_be_scored(name):
    table = encode(load(name)[0])
    assert_array_equal(conform(read_for(name, table.schema), table.schema), table.matrix)


@pytest.mark.parametrize("marker", [-999, "-999.0"])
@pytest.mark.parametrize("written", ["-999", "-999.0", "-999.0000", "-9.99e2", " -999.00"])
def test_a_numeric_marker_is_missing_however_it_is_written(column, marker, written):
    assert_array_equal(column(["1.5", written, "3"], missing=marker), [1.5, np.nan, 3])


def test_a_marker_is_missing_in_columns_of_every_kind(column, tmp_path):
    assert_array_equal(column(["1,5", "-999,0"], ";", missing=-999), [1.5, np.nan])
    assert_array_equal(column(["5%", "-999.0"], missing=-999), [0.05, np.nan])
    assert column(["red", "-999.0"], missing=-999).isna().tolist() == [False, True]
    assert column(["31/01/2024", "01/01/1900"], missing="1900-01-01").isna().tolist() == [False, True]
    typed = {"x": np.float32([1, -999.9]), "c": pd.Categorical(["u", "gap"]), "n": [2**53 + 1, -1], "y": ["a", "b"]}
    pd.DataFrame(typed).to_parquet(tmp_path / "typed.parquet")
    X = load(tmp_path / "typed.parquet", missing=[-999.9, "gap", -1])[0]
    assert X.iloc[1].isna().all()
    assert int(X.n[0]) == 2**53 + 1


@pytest.mark.parametrize("written", ["inf", "Inf", "INF", "+inf", "Infinity", "∞"])
def test_infinity_is_a_number(column, written):
    assert column(["0.5", written, "-" + written.lstrip("+")]).tolist() == [0.5, np.inf, -np.inf]


@pytest.mark.parametrize("delimiter", [",", ";", "\t", " "])
def test_a_bare_na_is_missing_where_text_is_quoted(saved, delimiter):
    text = '"land","x","y"\n"NA",1,"a"\nNA,NA,"b"\n"x,NA,z",3,NA\n"FR",4,"a"\n"u,NA,v",5,"b"\n'
    with pytest.warns(Notice, match="left out 1 row"):
        X, y = load(saved(text.replace(",", delimiter)))
    assert X.land.fillna("gap").tolist() == ["NA", "gap", "FR", f"u{delimiter}NA{delimiter}v"]
    assert y.tolist() == ["a", "b", "a", "b"]


def test_a_bare_na_is_a_level_where_only_some_text_needs_quotes(saved):
    assert load(saved('land,y\nNA,1\n"Korea, South",0\nNA,0\n'))[0].land.tolist() == ["NA", "Korea, South", "NA"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["39.1 mm", "40mm", "NA", "0"], [39.1, 40, np.nan, 0]),
        (["1 year", "2 years", "1,200.5 Years"], [1, 2, 1200.5]),
        (["-3.5°C", "12 ℃"], [-3.5, 12]),
        (["EUR 12.50", "3 EUR"], [12.5, 3]),
        (["1e3 m²", "12.5\N{NO-BREAK SPACE}m²"], [1000, 12.5]),
        (["$12", "3"], [12, 3]),
    ],
)
def test_numbers_with_one_unit(column, cells, expected):
    assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    "cells", [["39.1 mm", "4.1 cm"], ["39.1 mm", "38 mm", "4.1"], ["$3", "€4"], ["83.7%", "83.7"], ["1.5M", "900K"]]
)
def test_mixed_units_are_refused(column, cells):
    with pytest.raises(InputError, match=r"column 'x' mixes units.*--categorical"):
        column(cells)
    assert column(cells, categorical="x").tolist() == cells


@pytest.mark.parametrize(
    "cells", [["1st", "2nd", "3rd"], ["2WD", "4WD"], ["12A", "14C"], ["12 Elm", "3 Oak"], ["6 months", "1 year"] * 2]
)
def test_codes_that_start_with_digits_are_categories(column, cells):
    assert column(cells).tolist() == cells
