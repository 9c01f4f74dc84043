import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.table import conform
from dtbench.model.export.sql.dialects import DIALECTS
from dtbench.model.export.sql.query import to_sql
from dtbench.model.model import Model, Voting
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import SHARE, STAY
from dtbench.runtime.errors import InputError
from tests.export.databases import assert_same_predictions, run_duckdb, run_sqlite
from tests.export.random_models import KINDS, chain, make_tests, make_tree, random_model, random_rows, stump

BOTH_FORMS = pytest.mark.parametrize("fallback", [STAY, SHARE], ids=["case", "walk"])


def predictions(database, model, frame):
    return database.run(to_sql(model, dialect=database.dialect), frame)["prediction"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_gets_the_answer_of_predict(database, kind):
    matrix, frame = random_rows()
    for seed in range(12 if database.dialect == "sqlite" else 3):
        model = random_model(kind, seed)
        assert_same_predictions(predictions(database, model, frame), model.predict(matrix))


@pytest.mark.parametrize("kind", ["plain", "divided", "rules", "boosted"])
def test_probabilities_and_kept_columns(database, kind):
    matrix, frame = random_rows(40)
    model = random_model(kind, 5)
    found = database.run(to_sql(model, dialect=database.dialect, proba=True, keep=["id", 'a"b']), frame)
    headings = ["probability_it's", "probability_line\\nbreak", "probability_好"]
    assert list(found) == ["prediction", *headings, "id", 'a"b']
    np.testing.assert_allclose(found[headings].to_numpy(float), model.values(matrix), atol=1e-12)
    np.testing.assert_array_equal(found['a"b'], frame['a"b'])


def test_a_kept_column_that_is_tested_keeps_its_own_values():
    model = stump(Column("x", Kind.DATE), 0.0, fallback=STAY)
    found = run_sqlite(to_sql(model, keep="x"), pd.DataFrame({"x": ["1970-01-01", "1970-01-02"]}))
    assert found.to_dict("list") == {"prediction": ["a", "b"], "x": ["1970-01-01", "1970-01-02"]}


@BOTH_FORMS
@pytest.mark.parametrize("threshold", [2e-5, 0.1 + 0.2, 20240103.5, 1.6e308, -3e-310, 0.0])
def test_the_floats_beside_a_threshold_are_told_apart(database, threshold, fallback):
    x = [-np.inf, np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf), np.inf]
    found = predictions(database, stump(Column("x"), threshold, fallback=fallback), pd.DataFrame({"x": x}))
    assert found.tolist() == list("aaabb")


def test_sqlite_reads_every_constant_exactly():
    rng = np.random.default_rng(0)
    anywhere = rng.integers(0, 2**64, 5000, np.uint64).view(float)
    numbers = [*anywhere[np.isfinite(anywhere)], *rng.normal(size=20_000), *rng.normal(size=20_000).round(7), 5e-324]
    with closing(sqlite3.connect(":memory:")) as connection:
        found = connection.execute(DIALECTS["sqlite"].table(([float(each)] for each in numbers), [])).fetchall()
    assert [row[0] for row in found] == numbers


@BOTH_FORMS
def test_sqlite_reads_numbers_and_dates_that_were_imported_as_text(fallback):
    cells = pd.DataFrame({"x": ["10", "9", "1e2", "", "NA", "?"]})
    assert run_sqlite(to_sql(stump(Column("x"), 9.5, fallback=fallback)), cells).prediction.tolist() == list("babaaa")
    noon = pd.Timestamp("2024-03-01 12:00:00.25").value / 1000
    times = ["2024-03-01", "2024-03-01T12:00:00.25Z", "2024-03-01 12:00:00.250001", "2024-03-01 13:30+02:00"]
    cells = pd.DataFrame({"x": [*times, "2024-03-01 11:00:00.3-01:00"]})
    model = stump(Column("x", Kind.DATE), noon, fallback=fallback)
    assert run_sqlite(to_sql(model), cells).prediction.tolist() == list("aabab")


@BOTH_FORMS
@pytest.mark.parametrize(
    ("levels", "cells"),
    [
        (("1", "20", "X"), [1.0, 20.0]),
        (("01", "+100", "X"), [1, 100]),
        (("1.50", "-2.0"), [1.5, -2]),
        (("FALSE", "TRUE"), [False, True]),
        (("01", "1"), ["01", "1"]),
        ((False, True), ["False", "TRUE"]),
        ((1, 2), ["1", "2"]),
    ],
)
def test_levels_are_found_in_a_column_of_another_type(database, levels, cells, fallback):
    model = stump(Column("x", Kind.CATEGORY, levels), 0.0, fallback=fallback)
    tree = model.members[0]._replace(tests=make_tests([(0, True, [0, 1], [1, 0])]), value=np.eye(3)[[2, 1, 0]])
    model, frame = replace(model, members=(tree,), classes=np.array(["a", "b", "c"])), pd.DataFrame({"x": cells})
    expected = model.predict(conform(frame, model.schema)).tolist()
    assert predictions(database, model, frame).tolist() == expected == ["a", "b"]


@BOTH_FORMS
@pytest.mark.parametrize("name", ["prediction", "source", "cells", "{0}", "select", "%s ?"])
def test_a_column_may_have_any_name(database, name, fallback):
    found = predictions(database, stump(Column(name), 1.5, fallback=fallback), pd.DataFrame({name: [2.0, 1]}))
    assert found.tolist() == ["b", "a"]


def test_nan_is_missing_in_duckdb():
    query = to_sql(stump(Column("x"), 1.0, fallback=0), "gaps", "duckdb")
    found = run_duckdb(f"CREATE TABLE gaps AS SELECT 'nan'::DOUBLE AS x; {query}", pd.DataFrame({"y": [0]}))
    assert found.prediction.tolist() == ["a"]


@BOTH_FORMS
def test_a_tree_thousands_deep_runs(database, fallback):
    model, x = chain(1999, fallback), np.array([0, 1, 24, 25, 1998, 1999, np.nan])
    assert_same_predictions(predictions(database, model, pd.DataFrame({"x": x})), model.predict(x[:, None]))


@pytest.mark.parametrize("depth", [10, 11])
def test_the_bushiest_trees_run_inside_another_query(depth):
    n_inner = 2**depth - 1
    cuts = [(2 * index + 1) / 2 ** (level + 1) for level in range(depth) for index in range(2**level)]
    tests = [[(0, False, [cut, np.inf], [0, 1])] * 2 for cut in cuts] + [[]] * (n_inner + 1)
    stats = np.arange(2 * (2 * n_inner + 1)).reshape(-1, 2)
    tree = make_tree([2] * n_inner + [0] * (n_inner + 1), tests, [STAY] * len(tests), stats, regression=True)
    model, x = Model(Schema((Column("x"),), True), "y", None, (tree,)), np.random.default_rng(0).random(50)
    found = run_sqlite(f"SELECT * FROM (SELECT * FROM ({to_sql(model)}))", pd.DataFrame({"x": x}))
    assert_same_predictions(found.prediction, model.predict(x[:, None]))


def test_sqlite_searches_the_edges_of_a_large_tree_by_index():
    query = "EXPLAIN QUERY PLAN " + to_sql(chain(8000, SHARE))
    plan = run_sqlite(query, pd.DataFrame({"x": [0.0]})).detail
    assert plan.str.startswith(("SEARCH e ", "SEARCH c ")).sum() == 3


def test_thousands_of_rules_or_members_run():
    model, x = stump(Column("x"), 0.0), np.array([0.0, 700, 1500, np.nan])
    ones, tests = np.ones(1500), make_tests([(0, False, [cut, np.inf], [cut < 600, cut >= 600]) for cut in range(1500)])
    rules = RuleSet(np.arange(1501), tests, np.int32(np.arange(1500) >= 300), ones, ones, ones, np.array([1.0, 0]))
    stumps = tuple(stump(Column("x"), float(cut)).members[0] for cut in range(2100))
    for large in (
        replace(model, members=(rules,)),
        Model(model.schema, "y", model.classes, stumps, (1.0,) * 2100, Voting.WEIGHT),
    ):
        assert_same_predictions(run_sqlite(to_sql(large), pd.DataFrame({"x": x})).prediction, large.predict(x[:, None]))


@BOTH_FORMS
def test_length_is_linear_in_depth(fallback):
    assert len(to_sql(chain(1000, fallback))) < 11 * len(to_sql(chain(100, fallback)))


def test_an_absent_column_is_an_error_and_not_a_string():
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        run_sqlite(to_sql(stump(Column("x"), 1.0, fallback=STAY)), pd.DataFrame({"other": [1]}))


def test_table_names_are_quoted():
    model = stump(Column("x"), 1.0)
    assert 'FROM "a""; b" AS source' in to_sql(model, 'a"; b')
    assert run_sqlite(to_sql(model, ("main", "data")), pd.DataFrame({"x": [2]})).prediction.tolist() == ["b"]


def test_what_cannot_run_is_refused():
    model = stump(Column("x"), 0.0)
    with pytest.raises(InputError, match="unknown SQL dialect 'oracle'"):
        to_sql(model, dialect="oracle")
    with pytest.raises(InputError, match="cannot tell the columns 'x' and 'X' apart"):
        to_sql(model, keep="X")
    with pytest.raises(InputError, match="no probabilities"):
        to_sql(random_model("regression", 0), proba=True)
    with pytest.raises(InputError, match="past SQLite's 64 bits"):
        to_sql(stump(Column("x", Kind.BIG_INTEGER, (2**63, 2**63 + 1)), 0.5))
    tree = model.members[0]
    members = tuple(tree._replace(tests=tree.tests._replace(column=np.int32([index]))) for index in range(2000))
    schema = Schema(tuple(Column(f"x{index}") for index in range(2000)), True)
    with pytest.raises(InputError, match="too large for SQLite: it needs 2,000 columns"):
        to_sql(Model(schema, "y", model.classes, members, (1.0,) * 2000, Voting.WEIGHT))
