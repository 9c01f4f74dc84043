"""Hashes of estimators and data that are equal in any process exactly when the things are."""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property, reduce
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd

from dtbench.learners.parts import THREAD_COUNTS

_PLAIN = (type(None), bool, int, float, complex, str, bytes)
# What Python, pickling and scikit-learn note on a class by themselves.
_BOOKKEEPING = {"__dict__", "__weakref__", "__doc__", "__slotnames__", "__firstlineno__", "_abc_impl"}


class Identity(NamedTuple):
    """What a value is made of, apart from the code in files."""

    digest: str
    packages: frozenset[str]  # the top-level modules whose code it refers to; "__main__" for code that is in no module


class Identifier:
    """Finds identities, and remembers those of estimators. A pickle would not do: equal values pickle differently."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Identity]] = {}  # the estimator is held, so that its id stays its own
        self._open: list[int] = []  # the values being looked into, to which a part may lead back

    def __call__(self, value: Any) -> Identity:
        """A value's identity. An estimator's number of threads is no part of it."""
        if type(value) in _PLAIN:
            return Identity(repr(value), frozenset())
        if id(value) in self._known:
            return self._known[id(value)][1]
        if id(value) in self._open:
            return Identity(f"cycle {self._open[::-1].index(id(value))}", frozenset())
        self._open.append(id(value))
        try:
            identity = self._look_into(value)
        finally:
            self._open.pop()
        if _is_estimator(value):
            self._known[id(value)] = value, identity
        return identity

    def _look_into(self, value: Any) -> Identity:
        if isinstance(value, ModuleType):
            return _named(value.__name__, "")
        if _is_importable(value):
            return _named(value.__module__, value.__qualname__)
        if isinstance(value, pd.DataFrame | pd.Series) or (type(value) is np.ndarray and value.dtype != object):
            return Identity(data_digest(value), frozenset())
        if isinstance(value, type | FunctionType):
            parts = _parts_of_class(value) if isinstance(value, type) else _parts_of_function(value)
            return _joined("code", [_named("__main__", value.__qualname__), *map(self, parts)])
        if isinstance(value, CodeType):
            imported = [_named(step.argval, "") for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME"]
            return _joined("steps", [*imported, *map(self, (value.co_code, value.co_consts, value.co_names))])
        if type(value) in (list, tuple):
            return _joined(type(value).__name__, list(map(self, value)))
        if type(value) in (set, frozenset, dict):
            members = value.items() if isinstance(value, dict) else value
            return _joined(type(value).__name__, sorted(map(self, members), key=lambda member: member.digest))
        return self(_parts_of_object(value))


def data_digest(data: Any) -> str:
    """A hash of a table's names, types and cells, however they lie in memory."""
    digest = hashlib.sha256()
    if isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data)
        columns = [(repr(name), cells) for name, cells in frame.items()]
        if not frame.index.equals(pd.RangeIndex(len(frame))):
            columns.append(("index", pd.Series(frame.index.to_flat_index())))
        for name, cells in columns:
            digest.update(f"{name} {_column_digest(cells)}".encode())
    elif type(data) is np.ndarray and data.dtype != object:
        digest.update(f"{data.dtype} {data.shape}".encode())
        digest.update(np.ascontiguousarray(data).reshape(-1).view(np.uint8).data)
    elif type(data) is np.ndarray and data.ndim <= 2:
        return data_digest(pd.DataFrame(data, dtype=object))
    else:
        return str(joblib.hash(data))
    return digest.hexdigest()


def _column_digest(cells: pd.Series) -> str:
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return data_digest(cells.to_numpy())
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return f"{cells.cat.ordered} {cells.cat.categories.tolist()} {data_digest(cells.cat.codes.to_numpy())}"
    try:
        codes, values = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # the cells are lists or arrays
        return str(joblib.hash(cells.tolist()))
    return f"{cells.dtype} {values.tolist()} {data_digest(codes)}"


def _named(module: str, name: str) -> Identity:
    return Identity(f"{module}:{name}", frozenset([module.partition(".")[0]]))


def _joined(kind: str, parts: list[Identity]) -> Identity:
    digest = hashlib.sha256(ascii([kind, *(part.digest for part in parts)]).encode()).hexdigest()
    return Identity(digest, frozenset().union(*(part.packages for part in parts)))


def _is_estimator(value: Any) -> bool:
    return hasattr(type(value), "get_params")


def _is_importable(value: Any) -> bool:
    """Whether it is a class or function that its name leads to, in a module other than the running script."""
    module = getattr(value, "__module__", None)
    name = getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str) or module == "__main__":
        return False
    if isinstance(value, type) and module == "builtins":  # some, such as that of functions, have no name there
        return True
    return reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module)) is value


def _parts_of_class(kind: type) -> list[Any]:
    members = {name: member for name, member in vars(kind).items() if name not in _BOOKKEEPING}
    return [kind.__bases__, members]


def _parts_of_function(function: FunctionType) -> list[Any]:
    used = {name: function.__globals__[name] for name in _names_in(function.__code__) if name in function.__globals__}
    enclosed = []
    for cell in function.__closure__ or ():
        try:
            enclosed.append(cell.cell_contents)
        except ValueError:  # it is yet to be assigned
            enclosed.append(None)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, used]


def _names_in(code: CodeType) -> Iterator[str]:
    """The global names that the code reads."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _without_threads(attributes: dict[Any, Any]) -> dict[Any, Any]:
    """LightGBM, for one, keeps a second copy of the parameters that were set, in a private dict."""
    return {
        name: _without_threads(member) if type(member) is dict and str(name).startswith("_") else member
        for name, member in attributes.items()
        if name not in THREAD_COUNTS
    }


def _parts_of_object(value: Any) -> list[Any]:
    """What pickle would store of it."""
    if _is_estimator(value) and hasattr(value, "__dict__"):
        return [type(value), _without_threads(vars(value))]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if hasattr(value, "__wrapped__"):  # a static or class method, or a function that is cached or compiled
        return [type(value), value.__wrapped__]
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # a lock, an open file or the like
        return [type(value)]
    if isinstance(reduced, str):
        return [type(value), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
