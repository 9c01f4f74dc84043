import copy
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dtbench import load_model
from dtbench.data.load import read_for
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.spelling import Reading, Spelling
from dtbench.model.export.dot import to_dot
from dtbench.model.export.explain import explain
from dtbench.model.export.modelfile import checksum, read_model, write_model
from dtbench.model.export.sql.query import to_sql
from dtbench.model.export.svg import to_svg
from dtbench.model.export.text import to_rules, to_text
from dtbench.model.tree import SHARE
from dtbench.runtime.errors import InputError
from tests.export.random_models import KINDS, chain, random_model, random_rows, stump

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    write_model(path, model, {})
    return read_model(path)[0]


def document_of(model, path):
    write_model(path, model, {})
    return json.loads(path.read_bytes(), parse_constant=pytest.fail)  # strict JSON: no NaN or Infinity


def read_signed(document, path):
    """With a fresh checksum, as from a faulty writer, so that the checks behind it are reached."""
    path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    return read_model(path)[0]


def arrays(member):
    for field in member:
        yield from field if isinstance(field, tuple) else [np.asarray(field)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_reloaded_model_is_the_same_down_to_its_array_types(kind, path):
    matrix = random_rows()[0]
    for seed in range(4):
        model = random_model(kind, seed)
        loaded = reloaded(model, path)
        assert (loaded.schema, loaded.target, loaded.fingerprint()) == (model.schema, model.target, model.fingerprint())
        np.testing.assert_array_equal(loaded.values(matrix), model.values(matrix))
        np.testing.assert_array_equal(loaded.predict(matrix), model.predict(matrix), strict=True)
        for found, expected in zip(arrays(loaded.members[0]), arrays(model.members[0]), strict=True):
            np.testing.assert_array_equal(found, expected, strict=True)
            assert found.flags.c_contiguous and found.flags.writeable


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["a", "long"]),
        np.array(["\udc80", "好\0"], object),
        np.array([False, True]),
        np.array([1, 2], np.int8),
        np.array([2**63, 2**63 + 1], np.uint64),
        np.array([1.0, 2.0], np.float32),
        np.array(["2024-01-01", "2024-01-02"], "datetime64[ns]"),
    ],
)
def test_classes_keep_their_type(classes, path):
    loaded = reloaded(replace(stump(Column("x"), 0.0), classes=classes), path)
    np.testing.assert_array_equal(loaded.classes, classes, strict=True)


def test_levels_keep_their_type(path):
    levels = ("1", 1, 2.5, False, "inf", np.inf, 2**70)
    model = stump(Column("x"), 0.0)
    model = replace(
        model, schema=replace(model.schema, columns=(Column("x"), Column("c", Kind.CATEGORY, levels, True)))
    )
    assert repr(reloaded(model, path).schema) == repr(model.schema)


def test_a_tree_thousands_deep(path):
    model = chain(2399, SHARE)
    assert reloaded(model, path).fingerprint() == model.fingerprint()


@pytest.mark.parametrize("name", ["trees", "rules", "regression"])
def test_version_1_files_still_give_their_answers(name):
    recorded = json.loads((FIXTURES / "version-1-answers.json").read_text())
    model = read_model(FIXTURES / f"version-1-{name}.json")[0]
    np.testing.assert_allclose(model.values(np.array(recorded["rows"], float)), recorded[name], rtol=1e-12)


@pytest.mark.parametrize("path", sorted((FIXTURES / "release-0.1.0").glob("*.json")), ids=lambda path: path.stem)
def test_a_model_of_the_first_release_predicts_as_it_did_even_once_saved_again(path, tmp_path):
    expected = pd.read_csv(path.with_name("predictions.csv"), dtype=str)[path.stem]
    load_model(path).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes())["version"] == 2
    for model in (load_model(path), load_model(tmp_path / "again.json")):
        rows = read_for(path.with_name("rows.csv"), model.model_.schema)
        assert list(map(str, model.predict(rows))) == expected.tolist()


def test_how_the_training_file_was_read_is_kept_and_checked(path):
    spellings = {"x": Spelling(",", "%", 0.5), "day": Spelling(date_format="%d/%m/%Y")}
    reading = Reading(("-999",), ",", ";", "y", ("id", "x", "y"), ("id",), {"True": "TRUE"}, spellings)
    model = replace(stump(Column("x"), 0.0), schema=Schema((Column("x"), Column("z", empty=True)), True, reading))
    schema = reloaded(model, path).schema
    assert schema.reading == reading
    assert [column.empty for column in schema.columns] == [False, True]
    for field, value in [("missing", [1]), ("decimal", ";"), ("delimiter", ""), ("spellings", {"x": {"unit": 1}})]:
        document = document_of(model, path)
        document["reading"][field] = value
        with pytest.raises(InputError, match="damaged"):
            read_signed(document, path)


def test_spacing_and_key_order_do_not_matter(path):
    model = random_model("divided", 0)
    path.write_text(json.dumps(document_of(model, path), indent=2, sort_keys=True))
    assert read_model(path)[0].fingerprint() == model.fingerprint()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-40], "is damaged"),
        (lambda text: "", "not a dtbench model file"),
        (lambda text: "[" * 100_000, "not a dtbench model file"),
        (lambda text: "[1]", "not a dtbench model file"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer format 3"),
        (lambda text: text.replace("0.125", "0.126"), "does not match its checksum"),
        (lambda text: text.replace("0.125", "NaN"), "is damaged"),
    ],
)
def test_damage_is_named(edit, message, path):
    write_model(path, stump(Column("x"), 0.125), {})
    path.write_text(edit(path.read_text()))
    with pytest.raises(InputError, match=message):
        read_model(path)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("n_children", [3, 0, 0], "children are miscounted"),
        ("n_children", [0, 2, 0], "does not hang from the root"),
        ("n_children", [2.0, 0, 0], "not whole"),
        ("n_tests", [0, 1, 0], "a split has no test"),
        ("fallback", [2, -1, -1], "branch that does not exist"),
        ("weight", [40, 0, 0], "no weight"),
        ("value", [[0.5, 0.5], [1, 0]], "predictions do not match"),
        ("value", [[0.5, 0.5], [1, 0], [1, 1]], "do not add up"),
        ("soft_bounds", [[2, 3], ["nan", "nan"], ["nan", "nan"]], "do not enclose"),
        ("soft_bounds", [[0, 3], [0, 3], [0, 3]], "need two branches"),
        ("column", [1], "column that does not exist"),
        ("column", [-1], "column that does not exist"),
        ("on_levels", [True], "does not suit"),
        ("start", [0, 3], "offsets"),
        ("key", [1, 2], "out of range"),
        ("key", ["nan", "inf"], "out of order"),
        ("branch", [0, 2], "branch does not exist"),
    ],
)
def test_an_inconsistent_tree_is_refused(field, value, message, path):
    document = document_of(stump(Column("x"), 1.0), path)
    member = document["members"][0]
    (member if field in member else member["tests"])[field] = value
    with pytest.raises(InputError, match=message):
        read_signed(document, path)


def mutate(document, rng):
    owner = document
    if rng.random() < 0.6:
        owner = document["members"][0]
    while True:
        key = list(owner)[rng.integers(len(owner))] if isinstance(owner, dict) else rng.integers(len(owner))
        if not (isinstance(owner[key], dict | list) and owner[key] and rng.random() < 0.85):
            break
        owner = owner[key]
    strays = [
        None,
        True,
        -3,
        -2,
        -1,
        0,
        1,
        2,
        5,
        2**31 - 1,
        2**63 - 1,
        10**400,
        0.5,
        1e308,
        "nan",
        "inf",
        "",
        [],
        [[]],
        {},
    ]
    if rng.random() < 0.15:
        del owner[key]
    else:
        owner[key] = strays[rng.integers(len(strays))]


@pytest.mark.parametrize("kind", ["divided", "divided regression", "boosted rules"])
def test_any_edit_is_refused_or_leaves_a_working_model(kind, path):
    rng, matrix = np.random.default_rng(0), random_rows(30)[0]
    original, n_refused = document_of(random_model(kind, 2), path), 0
    for _ in range(300):
        mutate(document := copy.deepcopy(original), rng)
        try:
            model = read_signed(document, path)
        except InputError as error:
            assert "\n" not in str(error)
            n_refused += 1
            continue
        assert np.isfinite(model.values(matrix)).all()
        assert len(model.predict(matrix)) == len(matrix)
        assert to_text(model, details=True) and to_rules(model) and to_dot(model) and to_svg(model)
        with suppress(InputError):
            assert to_sql(model) and explain(model, np.full((1, len(model.schema.columns)), np.nan))
    assert 150 < n_refused < 300
