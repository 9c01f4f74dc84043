"""The model file: versioned, strict JSON that holds only data."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from dtbench.data.limits import MAX_CLASSES
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.spelling import Reading
from dtbench.model.export.validate import check_model, require
from dtbench.model.model import Model, Voting
from dtbench.model.node_table import NodeTable, SparseRows
from dtbench.model.ruleset import RuleSet
from dtbench.model.tree import Tests, Tree, offsets
from dtbench.runtime.errors import InputError
from dtbench.runtime.files import write_file

FORMAT = "dtbench-model"
VERSION = 2

# The arrays that are stored, with the types that kernels are compiled for.
_TESTS = {"column": "i4", "on_levels": "?", "gain": "f8", "start": "i8", "key": "f8", "branch": "i4"}
_TREE = {"n_children": "i4", "n_tests": "i4", "fallback": "i4", "weight": "f8", "soft_bounds": "f8"}
_NODE_TABLES = ("stats", "value")
_RULES = {"start": "i8", "label": "i4", "vote": "f8", "covered": "f8", "correct": "f8", "default": "f8"}

_CLASS_TYPE = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object|(datetime|timedelta)64\[(D|[mun]?s)\]")
_PLAIN = (str, bool, int, float)


def write_model(path: str | os.PathLike[str], model: Model, estimator: dict[str, Any]) -> None:
    """`estimator` describes what fitted the model, in values that JSON can hold."""
    document = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": estimator,
        "target": model.target,
        "classes": None if model.classes is None else _classes_json(model.classes),
        "named": model.schema.named,
        "columns": [_column_json(column) for column in model.schema.columns],
        "reading": None if model.schema.reading is None else model.schema.reading.as_json(),
        "voting": model.voting,
        "weights": [float(weight) for weight in model.weights],
        "costs": None if model.costs is None else _array_json(model.costs),
        "weighted": model.weighted,
        "members": [_member_json(member) for member in model.members],
    }
    document["checksum"] = checksum(document)
    lines = (f"{json.dumps(key)}: {_dump(value, ensure_ascii=False)}" for key, value in document.items())
    # A lone surrogate has no UTF-8 form, and its backslash form is the JSON escape.
    write_file(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace"))


def read_model(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    """The model, checked, and the description of its estimator."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a dtbench model file, or is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a dtbench model file")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise InputError(f"{path} is in the newer format {version}, and this dtbench reads up to {VERSION}: upgrade it")
    try:
        require(type(version) is int and version >= 1, "its version is unknown")
        require(document["checksum"] == checksum(document), "its content does not match its checksum")
        model = _read_document(document)
        check_model(model)
        return model, _typed(document["estimator"], dict)
    except KeyError as error:
        refuse_damaged(path, f"it lacks {error}")
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        refuse_damaged(path, error)


def refuse_damaged(path: str | os.PathLike[str], cause: object) -> NoReturn:
    """Raise the error for a damaged file, with its cause cut to one short line."""
    raise InputError(f"{path} is damaged: {' '.join(str(cause).split())[:200]}") from None


def checksum(document: dict[str, Any]) -> str:
    """Covers the content, whatever its spacing and key order. It shows accidents, not forgery."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(_dump(content, sort_keys=True).encode()).hexdigest()


def _dump(value: Any, **options: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False, **options)


def _array_json(array: np.ndarray) -> list[Any]:
    """JSON has no NaN or infinity, so they are written as text."""
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return array.tolist()
    cells = array.astype(object)
    cells[~finite] = array[~finite].astype(str)
    return cells.tolist()


def _table_json(table: NodeTable) -> Any:
    """A list of rows; or, for a table of many classes, its nonzeros as compressed sparse rows."""
    if not isinstance(table, SparseRows):
        return _array_json(table)
    rows = table.csr
    return {
        "width": table.shape[1],
        "start": rows.indptr.tolist(),
        "class": rows.indices.tolist(),
        "amount": rows.data.tolist(),
    }


def _plain_json(values: Any) -> list[Any]:
    """Levels or classes. An infinite one is tagged, to tell it from the text `inf`."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in values]
    for value in plain:
        if not isinstance(value, _PLAIN):
            raise InputError(f"cannot save {value!r}: levels and classes must be text, numbers or booleans")
    return [{"float": str(value)} if value in (np.inf, -np.inf) else value for value in plain]


def _column_json(column: Column) -> dict[str, Any]:
    return {
        "name": column.name,
        "kind": column.kind,
        "levels": _plain_json(column.levels),
        "declared": column.declared,
        "ordered": column.ordered,
        "empty": column.empty,
    }


def _classes_json(classes: np.ndarray) -> dict[str, Any]:
    kind = classes.dtype.kind
    values = classes.astype(np.int64) if kind in "Mm" else classes
    name = "str" if kind in "UT" else classes.dtype.name
    return {"type": name if _CLASS_TYPE.fullmatch(name) else "object", "values": _plain_json(values.tolist())}


def _member_json(member: Tree | RuleSet) -> dict[str, Any]:
    def arrays(owner: Tree | RuleSet | Tests, names: dict[str, str]) -> dict[str, Any]:
        return {name: _array_json(getattr(owner, name)) for name in names}

    if isinstance(member, Tree):
        nodes = arrays(member, _TREE) | {name: _table_json(getattr(member, name)) for name in _NODE_TABLES}
        nodes |= {"missing_is_value": member.missing_is_value, "n_omitted": member.n_omitted.tolist()}
        return {"kind": "tree", **nodes, "tests": arrays(member.tests, _TESTS)}
    return {"kind": "rules", **arrays(member, _RULES), "tests": arrays(member.conditions, _TESTS)}


def _typed(value: Any, *types: type) -> Any:
    if type(value) not in types:
        raise TypeError(f"found {type(value).__name__} in place of {types[0].__name__}")
    return value


def _read_array(values: Any, dtype: str) -> np.ndarray:
    if dtype != "f8":  # NumPy would round fractions, and take anything as a truth value
        require(set(map(type, _typed(values, list))) <= {bool if dtype == "?" else int}, "an index is not whole")
    return np.array(_typed(values, list), dtype)


def _read_table(stored: Any) -> NodeTable:
    if type(stored) is not dict:
        return _read_array(stored, "f8")
    from scipy.sparse import csr_array

    start = _read_array(stored["start"], "i8")
    width = _typed(stored["width"], int)
    require(0 < width <= MAX_CLASSES, "a table has too many classes")
    entries = _read_array(stored["amount"], "f8"), _read_array(stored["class"], "i8"), start
    require(len(start) > 1 and (np.diff(start) >= 0).all(), "offsets are out of order")
    rows = csr_array(entries, shape=(len(start) - 1, width))
    rows.check_format()
    return SparseRows(rows)


def _read_plain(values: Any) -> list[Any]:
    plain = [float(each["float"]) if type(each) is dict else _typed(each, *_PLAIN) for each in _typed(values, list)]
    require(all(each == each for each in plain), "a level or class is not a number")
    return plain


def _read_classes(classes: dict[str, Any]) -> np.ndarray:
    require(_CLASS_TYPE.fullmatch(classes["type"]) is not None, "the type of its classes is unknown")
    return np.array(_read_plain(classes["values"]), classes["type"])


def _read_column(column: dict[str, Any]) -> Column:
    return Column(
        _typed(column["name"], str),
        Kind(column["kind"]),
        tuple(_read_plain(column["levels"])),
        declared=_typed(column["declared"], bool),
        ordered=_typed(column["ordered"], bool),
        empty=_typed(column.get("empty", False), bool),
    )


def _read_schema(document: dict[str, Any]) -> Schema:
    """Format 1 does not say how the training file was read."""
    reading = document["reading"] if document["version"] > 1 else None
    return Schema(
        tuple(map(_read_column, document["columns"])),
        _typed(document["named"], bool),
        None if reading is None else Reading.from_json(_typed(reading, dict)),
    )


def _read_member(member: dict[str, Any]) -> Tree | RuleSet:
    def arrays(owner: dict[str, Any], dtypes: dict[str, str]) -> dict[str, np.ndarray]:
        return {name: _read_array(owner[name], dtype) for name, dtype in dtypes.items()}

    tests = Tests(**arrays(member["tests"], _TESTS))
    if member["kind"] == "rules":
        return RuleSet(conditions=tests, **arrays(member, _RULES))
    require(member["kind"] == "tree", "a member is neither a tree nor a rule set")
    stored = arrays(member, _TREE) | {name: _read_table(member[name]) for name in _NODE_TABLES}
    stored["n_omitted"] = _read_array(member.get("n_omitted", []), "i4")
    if not len(stored["soft_bounds"]):
        stored["soft_bounds"] = np.empty((0, 2))
    first_child = (offsets(stored["n_children"])[:-1] + 1) * (stored["n_children"] > 0)
    first_test = offsets(stored["n_tests"])[:-1]
    return Tree(
        first_child=first_child.astype(np.int32),
        first_test=first_test.astype(np.int32),
        tests=tests,
        missing_is_value=_typed(member.get("missing_is_value", False), bool),  # format 1 lacks it
        **stored,
    )


def _read_document(document: dict[str, Any]) -> Model:
    classes = document["classes"]
    costs = document["costs"]
    return Model(
        _read_schema(document),
        _typed(document["target"], str),
        None if classes is None else _read_classes(classes),
        tuple(map(_read_member, document["members"])),
        tuple(float(_typed(weight, float, int)) for weight in document["weights"]),
        Voting(document["voting"]),
        None if costs is None else _read_array(costs, "f8"),
        _is_weighted(document),
    )


def _is_weighted(document: dict[str, Any]) -> bool:
    """Format 1 shows only the weights that came from a parameter or from boosting."""
    match document:
        case {"weighted": weighted}:
            return _typed(weighted, bool)
        case {"estimator": {"parameters": dict(parameters)}}:
            return bool(parameters.get("class_weight") or parameters.get("priors") or len(document["members"]) > 1)
    return False
