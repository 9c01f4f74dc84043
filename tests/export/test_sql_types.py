"""Columns of each type that a database has: the query answers as `predict` does, or fails aloud."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import dtbench
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.spelling import Reading, Spelling
from dtbench.data.table import conform
from dtbench.model.export.sql.query import to_sql
from dtbench.model.model import Model
from dtbench.model.tree import STAY
from tests.export.random_models import make_tree, stump

SINGLE = {"duckdb": "FLOAT", "postgresql": "real"}
IGNORES_CASE = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE", "postgresql": "text COLLATE loose"}
POSTGRESQL_TYPES = """
CREATE COLLATION loose (provider = icu, locale = 'und-u-ka-shifted-ks-level2', deterministic = false);
CREATE TYPE version AS ENUM ('1', '1.0');
CREATE DOMAIN label AS text;
CREATE DOMAIN measure AS real;
"""


def only(*dialects):
    """Marks a test of a type or a setting that the other databases lack."""
    return pytest.mark.dialects(*dialects)


def answers(database, model, kind, cells):
    """The predictions for cells that were imported from text into a column of this type, by both forms of the query."""
    cast = f"CAST(x AS {kind.split(' COLLATE')[0]})" if database.dialect == "postgresql" else "x"
    setup = POSTGRESQL_TYPES * (database.dialect == "postgresql")
    setup += f"CREATE TEMP TABLE typed (x {kind}); INSERT INTO typed SELECT {cast} FROM data"
    frame = pd.DataFrame({"x": pd.Series(cells, dtype="str"), "row": range(len(cells))})
    case, walk = (
        database.run(to_sql(model, "typed", database.dialect, proba), frame, setup).prediction.tolist()
        for proba in (False, True)
    )
    assert case == walk
    return case


def assert_refused(database, model, kind, cell, message=None):
    with pytest.raises(
        Exception, match=message or "column x should hold|invalid input syntax for type double|cannot cast"
    ):
        answers(database, model, kind, [cell])


def threshold(value, kind=Kind.NUMBER, reading=None):
    """Predicts a up to the value, b above it, and gap for a missing cell."""
    model = stump(Column("x", kind), value, [(1, 1, 2), (1, 0, 0), (0, 1, 0)], STAY)
    return replace(model, schema=replace(model.schema, reading=reading), classes=np.array(["a", "b", "gap"]))


def one_per_level(*levels, reading=None):
    """Predicts a, b, ... for the levels, gap for a missing cell and new for an unseen one."""
    n_levels, outcomes = len(levels), np.eye(len(levels) + 2)
    tests = [[(0, True, range(n_levels), range(n_levels))]] + [[]] * (n_levels + 1)
    fallback = [n_levels] + [STAY] * (n_levels + 1)
    tree = make_tree([n_levels + 1] + [0] * (n_levels + 1), tests, fallback, np.roll(outcomes, 1, axis=0))
    schema = Schema((Column("x", Kind.CATEGORY, levels),), True, reading)
    return Model(schema, "y", np.array([*"abcdefgh"[:n_levels], "gap", "new"]), (tree._replace(missing_is_value=True),))


@pytest.mark.parametrize("cell", ["83.70%", "1,234.5", "$5", "39.1 mm", "(3)", "1,5", "2024-01-03", "5x"])
def test_text_that_is_no_plain_number_is_refused(database, cell):
    assert_refused(database, threshold(1.0), "text", cell)


def test_plain_numbers_and_words_for_missing_are_read_from_text(database):
    cells = ["1", " 1.5 ", "-2.5e3", "inf", "-Infinity", "NA", " n/a", "", "?", "nan", None]
    assert answers(database, threshold(1.0), "text", cells) == [*"ababa", *["gap"] * 6]


def test_a_decimal_in_text_is_read_to_the_last_bit(database):
    for value in (0.002877, 0.005754, 0.011227, -0.022454):
        for cut, expected in ((value, "a"), (np.nextafter(value, -1), "b")):
            assert answers(database, threshold(cut), "text", [repr(value)]) == [expected]


@pytest.mark.parametrize("kind", ["text", "real", "double precision", "decimal(9, 2)"])
def test_the_markers_of_training_are_missing(database, kind):
    model = threshold(1.0, reading=Reading(missing=("-999", "99.9", "unknown")))
    assert answers(database, model, kind, ["-999.0", "99.9", "-998", "99"]) == ["gap", "gap", "a", "b"]
    assert answers(database, model, "text", ["unknown"]) == ["gap"]


def test_markers_are_missing_among_levels_and_dates(database):
    reading = Reading(missing=("-999", "1900-01-01"))
    for levels in (("1", "x"), (1, 2), (True, False)):
        for kind in ("text", "double precision"):
            assert answers(database, one_per_level(*levels, reading=reading), kind, ["-999.0", "1"]) == ["gap", "a"]
    for kind, time in (("date", ""), ("timestamp", " 00:00:00")):
        cells = [f"1900-01-01{time}", f"1900-01-02{time}"]
        assert answers(database, threshold(0.0, Kind.DATE, reading), kind, cells) == ["gap", "a"]


def test_text_is_refused_where_training_spelled_numbers_otherwise(database):
    percent = threshold(0.5, reading=Reading(spellings={"x": Spelling(unit="%", largest=0.9)}))
    assert answers(database, percent, "real", ["0.3", "0.837", "4", None]) == ["a", "b", "b", "gap"]
    assert_refused(database, percent, "real", "83.7", "should hold fractions")
    assert_refused(database, percent, "text", "83.7", "should hold fractions")
    assert_refused(database, threshold(5.0, reading=Reading(decimal=",")), "text", "1.234", "set off thousands")


@pytest.mark.parametrize(
    "learner", [dtbench.C45Classifier(), dtbench.C50Classifier(rules=True), dtbench.CARTClassifier()]
)
@pytest.mark.parametrize("data", ["decimals", "all digits", "32 bits"])
@only(*SINGLE)
def test_32_bit_floats_get_the_answers_of_the_values_that_were_stored(database, learner, data):
    rng = np.random.default_rng(0)
    x = rng.random(400) * 20 - 10
    x = x if data == "all digits" else x.round(1)
    X = pd.DataFrame({"x": x.astype(np.float32) if data == "32 bits" else x})
    model = learner.fit(X[:200], np.where(np.sin(2 * x[:200]) > 0, "a", "b"))
    found = answers(database, model.model_, SINGLE[database.dialect], X.x.astype(str))
    assert found == model.predict(X).tolist()


@only(*SINGLE)
def test_32_bit_levels_and_domains(database):
    kind = "measure" if database.dialect == "postgresql" else "FLOAT"
    assert answers(database, threshold(1.7), kind, ["1.7", "1.7000002"]) == ["a", "b"]
    assert answers(database, one_per_level(0.1, 0.2), kind, ["0.1", "0.2", "0.3"]) == ["a", "b", "new"]
    assert_refused(database, one_per_level(20240103, 20240104), kind, "20240103", "64-bit floats")


def test_a_wide_decimal_is_read_to_the_last_bit(database):
    for value in (1.7, 0.07, 123.456):
        for cut, expected in ((value, "a"), (np.nextafter(value, 0), "b")):
            assert answers(database, threshold(cut), "decimal(38, 25)", [repr(value)]) == [expected]


def test_a_float_is_compared_with_big_integers_in_full(database):
    model = stump(Column("x", Kind.BIG_INTEGER, (2**53 + 2, 2**53 + 4)), 0.5, fallback=0)
    cells = [str(2**53 + 2), str(2**53 + 4), "NaN"]
    assert answers(database, model, "double precision", cells) == ["a", "b", "a"]


@pytest.mark.parametrize(("kind", "cell"), [("interval", "2 days"), ("date", "2024-01-03"), ("time", "10:30")])
def test_times_are_not_taken_for_numbers(database, kind, cell):
    assert_refused(database, threshold(1.0), kind, cell)


@pytest.mark.parametrize(("kind", "cell"), [("interval", "2 days"), ("time", "10:30"), ("text", "03/01/2024")])
def test_what_is_no_date_is_refused(database, kind, cell):
    assert_refused(database, threshold(0.0, Kind.DATE), kind, cell, "should hold ISO 8601|No function|does not exist")


@only("sqlite")
def test_sqlite_reads_every_form_of_offset(database):
    model = threshold(pd.Timestamp("2024-03-01 12:00").value / 1000, Kind.DATE)
    noon = ["12:00:00+0000", "12:00:00+00", "13:00+01", "06:30-0530", "14:00:00.000+0200", "12:00:00 +0000"]
    later = ["12:00:01+0000", "12:00:00.000001+00", "11:01-01", "11:00:00.5-0100"]
    found = answers(database, model, "text", [f"2024-03-01 {time}" for time in noon + later] + ["", "NA"])
    assert found == [*"aaaaaabbbb", "gap", "gap"]
    for number in ("1709294400", "2460371.0"):
        assert_refused(database, model, "numeric", number)
    day_first = Reading(spellings={"x": Spelling(date_format="%Y-%d-%m")})
    assert_refused(database, threshold(0.0, Kind.DATE, day_first), "text", "2024-03-01")


@pytest.mark.parametrize(
    "levels",
    [
        ("red", "New York", "l'été", "Straße", "οδός", "家庭", "İzmir", "한국"),
        ("red", "RED", "red ", "Été", "été", "?", " ", "1.0"),
    ],
)
@pytest.mark.parametrize("loose", [False, True], ids=["binary", "loose"])
def test_levels_are_found_as_predict_finds_them(database, levels, loose):
    changes = (str, str.upper, str.lower, " {} ".format, "{}.".format, "{}\xa0".format, "\t{}".format, "{}s".format)
    cells = [change(level) for level in levels for change in changes]
    cells += [
        "\uff32\uff25\uff24",
        "NEWYORK",
        "L\u2019E\u0301TE\u0301",
        "\u1112\u1161\u11ab\u1100\u116e\u11a8",
        "",
        None,
        "Zürich",
        "1",
    ]
    model = one_per_level(*levels)
    expected = model.predict(conform(pd.DataFrame({"x": cells}), model.schema)).tolist()
    assert set(expected) == set(model.classes)
    assert answers(database, model, IGNORES_CASE[database.dialect] if loose else "text", cells) == expected


@only("sqlite")
def test_a_collation_that_ignores_closing_spaces(database):
    assert answers(database, one_per_level("a", "a "), "TEXT COLLATE RTRIM", ["a", "a "]) == ["a", "b"]


@only("duckdb")
def test_duckdb_may_ignore_case_by_default(database):
    for proba in (False, True):
        query = to_sql(one_per_level("red", "RED"), dialect="duckdb", proba=proba)
        found = database.run(query, pd.DataFrame({"x": ["red", "RED", "Red"]}), "SET default_collation = 'nocase'")
        assert found.prediction.tolist() == ["a", "b", "new"]


@only("postgresql")
def test_text_of_a_fixed_width(database):
    for levels in (("red", "blue"), ("red     ", "blue    "), ("red     ", "RED     "), ("1", "1.0")):
        assert answers(database, one_per_level(*levels), "char(8)", [*levels, "green"]) == ["a", "b", "new"]
    assert_refused(database, one_per_level("red", "red "), "char(8)", "red ", "closing spaces")


@pytest.mark.parametrize("kind", ["version", "label", "name", "varchar(8)"])
@only("postgresql")
def test_any_type_of_text_keeps_levels_that_are_equal_as_numbers_apart(database, kind):
    assert answers(database, one_per_level("1", "1.0"), kind, ["1", "1.0"]) == ["a", "b"]


@pytest.mark.parametrize("kind", ["double precision", "decimal(20, 10)"])
def test_levels_that_were_imported_as_numbers(database, kind):
    levels = ["1.50", "0.00001", "1e3", ".25", "-0.0", "100"]
    assert answers(database, one_per_level(*levels), kind, [*levels, "7"]) == [*"abcdef", "new"]
    assert_refused(database, one_per_level("1.1", "1.10"), kind, "1.1", "more than one level")


@only("duckdb", "postgresql")
def test_levels_that_were_imported_as_times(database):
    assert answers(database, one_per_level("2024-01-03", "2024-01-04"), "date", ["2024-01-04"]) == ["b"]
    assert_refused(database, one_per_level("10:30", "11:30"), "time", "10:30", "should hold text")


def test_other_text_among_numbered_levels_or_truth_values_is_unseen(database):
    assert answers(database, one_per_level(False, True), "text", [" TRUE", "0", "?", "x"]) == ["b", "a", "gap", "new"]
    if database.dialect == "postgresql":
        assert_refused(database, one_per_level(-1, 2), "text", "x")
    else:
        assert answers(database, one_per_level(-1, 2), "text", ["-1", "2.0", "", "x"]) == ["a", "b", "gap", "new"]


def test_a_saved_model_reads_a_table_as_it_read_its_training_file(database, tmp_path):
    rng = np.random.default_rng(0)
    raw = pd.DataFrame({"share": rng.random(200).round(3), "age": rng.choice([20, 40, 60, -999], 200)})
    grades = np.where(raw.age == -999, "unknown", np.where(raw.share > 0.5, "high", "low"))
    raw.assign(share=raw.share.map("{:.1%}".format), grade=grades).to_csv(tmp_path / "train.csv", index=False)
    X, y = dtbench.load(tmp_path / "train.csv", missing=-999)
    dtbench.ID3Classifier(bins={"share": [0.5]}).fit(X, y).save(tmp_path / "model.json")
    query = dtbench.load_model(tmp_path / "model.json").to_sql(dialect=database.dialect)
    assert database.run(query, raw).prediction.tolist() == grades.tolist()
    for misread in (raw.assign(share=raw.share * 100), pd.read_csv(tmp_path / "train.csv")):
        with pytest.raises(Exception, match=r"should hold fractions|invalid input syntax for type double"):
            database.run(query, misread)
