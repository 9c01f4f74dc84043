"""One seeded input for the parsers of data files and model files.

It must be read or refused with a one-line InputError. A valid file must give the values that were written, and a
model that loads must predict and export.
"""

import json
import random
import re
import resource
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import dtbench
from dtbench.data.load import load_dataset, read_for
from dtbench.data.spelling import Reading, Spelling
from dtbench.data.table import conform, encode
from dtbench.learners.saving import describe
from dtbench.model.export.modelfile import checksum, write_model
from dtbench.runtime.errors import InputError, Notice
from tests.export.random_models import KINDS, SCHEMA, random_model, random_rows
from tests.fuzz.files import FORMATS

# Inputs are a few kilobytes. The bounds allow for compiling the prediction kernels.
MOST_BYTES = 500 * 10**6
MOST_SECONDS = 120

PIECES = [*",;\t\n\r \"'{}[]%|\\:.?-#=~0e\0é", "", ". ", ":=", "N/A", "nan", "inf", "1e999", "-1", "9" * 30, "9" * 5000]
PIECES += ["@data", "@attribute", "@inputs", "@outputs", "date", "string", "relational", "yyyy", "{2}", "{0}", "qid:"]
PIECES += ["continuous", "discrete 3", "ignore", "label", "time", "timestamp", "[ordered]", "case weight", "class"]
PIECES += ["attributes included: ", "weight", "meta", "cD#", "999:1", "2147483647:1", "\ufeff", "\u2028", "\x85", "²"]

STRAYS = [None, True, False, -3, -2, -1, 0, 1, 2, 5, 2**31 - 1, 2**31, 2**63 - 1, 10**400, 0.5, -0.5, 1e308, 5e-324]
STRAYS += ["nan", "inf", "-inf", "", "x", "\0", "\udc80", "%", ",", "%Q", [], [[]], [0], {}, {"float": "inf"}]
STRAYS += ["number", "date", "category", "big integer", "tree", "rules", "int8", "bool", "float16", "datetime64[ns]"]
STRAYS += ["%d%d", "%Y", "\n", '"', "é", "$"]
READING = Reading(
    missing=("-999", "none"),
    decimal=".",
    delimiter=",",
    target="y<",
    order=(*SCHEMA.names, "y<"),
    identifiers=("key",),
    labels={"好": "good"},
    spellings={'a"b': Spelling(".", "mm"), "when": Spelling(date_format="%d/%m/%Y")},
)


def check(seed: int) -> None:
    """Draw one input and check it. Any exception is a finding, which the same seed brings back."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(), _within_bounds():
        warnings.simplefilter("ignore", Notice)
        rng.choice([check_valid_file, check_damaged_file, check_damaged_file, check_model_file])(rng, Path(folder))


@contextmanager
def _within_bounds():
    start = time.process_time()
    peak = _peak_bytes()
    yield
    assert _peak_bytes() - peak < MOST_BYTES
    assert time.process_time() - start < MOST_SECONDS


def _peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@contextmanager
def _may_be_refused():
    try:
        yield
    except InputError as error:
        assert len(str(error).splitlines()) == 1, error


def _saved(sample, folder):
    for name, text in sample.files.items():
        (folder / name).write_bytes(text.encode())
    return folder / next(iter(sample.files))


def _cells(series):
    return series.astype(object).where(series.notna(), None).tolist()


def check_valid_file(rng, folder):
    sample = rng.choice(FORMATS)(rng)
    path = _saved(sample, folder)
    dataset = load_dataset(path)
    expected = {column.name: column.cells for column in sample.columns}
    for frame in (dataset.X, read_for(path, encode(dataset.X).schema)):
        assert {name: _cells(frame[name]) for name in frame} == expected, sample.files
    assert (dataset.y.name, _cells(dataset.y)) == (sample.target.name, sample.target.cells), sample.files
    assert (None if dataset.weights is None else dataset.weights.tolist()) == sample.weights, sample.files
    for column in sample.columns:
        if column.levels:
            assert tuple(dataset.X[column.name].cat.categories) == column.levels, sample.files


def check_damaged_file(rng, folder):
    sample = rng.choice(FORMATS)(rng)
    path = _saved(sample, folder)
    schema = encode(load_dataset(path).X).schema
    name = rng.choice(list(sample.files))
    (folder / name).write_bytes(_damaged(sample.files[name], rng))
    with _may_be_refused():
        dataset = load_dataset(path)
        assert len(dataset.X) == len(dataset.y) > 0
        assert dataset.weights is None or len(dataset.weights) == len(dataset.y)
        encode(dataset.X)
    with _may_be_refused():
        assert conform(read_for(path, schema), schema).shape[1] == len(schema.columns)


def _damaged(text, rng):
    """The text with a few of its words, marks or lines changed, and now and then a bad byte or a lost end."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts = text.splitlines(keepends=True) if rng.random() < 0.25 else re.findall(r"\w+|\W", text)
        at = rng.randint(0, len(parts))
        parts[at : at + rng.choice([0, 1, 1, 3])] = [rng.choice(parts if parts and rng.random() < 0.4 else PIECES)]
        text = "".join(parts)
    content = text.encode()
    at = rng.randint(0, len(content))
    return rng.choice([content] * 18 + [content[:at], content[:at] + rng.randbytes(1) + content[at:]])


@cache
def _rows():
    return random_rows(20)[1]


def check_model_file(rng, folder):
    path = folder / "model.json"
    model = random_model(rng.choice(KINDS), rng.randrange(1000))
    if rng.random() < 0.5:
        model = replace(model, schema=replace(model.schema, reading=READING))
    estimator = dtbench.CARTRegressor() if model.classes is None else dtbench.C50Classifier()
    write_model(path, model, describe(estimator))
    n_changes = rng.choice([0, 1, 1, 1, 1, 2, 3])
    if not n_changes:
        assert dtbench.load_model(path).fingerprint() == model.fingerprint()
    elif rng.random() < 0.1:
        path.write_bytes(_damaged(path.read_text("utf-8"), rng))
    else:
        document = json.loads(path.read_bytes())
        for _ in range(n_changes):
            _change(document, rng)
        # With a fresh checksum, as from a faulty writer, so that the checks behind it are reached.
        path.write_text(json.dumps(document | {"checksum": checksum(document)}))
    loaded = None
    with _may_be_refused():
        loaded = dtbench.load_model(path)
    if loaded is not None:
        _use(loaded, folder)


def _change(document, rng):
    """Replace, nudge, repeat or delete one value, at any depth."""
    owner = document
    key = rng.choice([*document, *["members"] * 12, *["columns", "reading"] * 3])
    while isinstance(value := owner.get(key) if owner is document else owner[key], dict | list):
        if not value or rng.random() < 0.08:
            break
        owner = value
        key = rng.choice(list(owner) if isinstance(owner, dict) else range(len(owner)))
    way = rng.random()
    if way < 0.1 and value is not None:
        del owner[key]
    elif way < 0.2 and isinstance(owner, list):
        owner.insert(key, json.loads(json.dumps(value)))
    elif way < 0.55 and type(value) in (int, float):
        owner[key] = rng.choice([value + 1, value - 1, -value, value // 2])
    else:
        owner[key] = json.loads(json.dumps(rng.choice(STRAYS)))


def _use(estimator, folder):
    model = estimator.model_
    # Each column gets cells in its own range, which the changes may have moved.
    matrix = np.full((12, len(model.schema.columns)), np.nan)
    for index, column in enumerate(model.schema.columns):
        matrix[1:, index] = np.resize(np.arange(len(column.levels)) if column.levels else [-1e9, 0, 0.3, 1e15], 11)
    assert np.isfinite(model.values(matrix)).all()
    assert len(model.predict(matrix)) == len(matrix)
    assert estimator.to_text(details=True) and estimator.to_rules() and estimator.to_dot() and estimator.to_svg()
    estimator.save(folder / "again.json")
    assert dtbench.load_model(folder / "again.json").fingerprint() == estimator.fingerprint()
    with _may_be_refused():
        assert len(estimator.predict(_rows())) == len(_rows())
        assert estimator.explain(_rows(), row=0)
    _rows().to_csv(folder / "rows.csv", index=False)
    with _may_be_refused():
        assert len(estimator.predict(read_for(folder / "rows.csv", model.schema))) == len(_rows())
    for dialect in ("sqlite", "duckdb", "postgresql"):
        with _may_be_refused():
            assert estimator.to_sql(dialect=dialect)
