"""How kernels are compiled and cached.

Kernels allocate nothing and count no references: their Python callers own every array. Each kernel is called with one
signature, so it compiles once; an argument that may be None gives it a second, without the other's branches.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import caching
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE_IMPORT = re.compile(rb"^from (dtbench[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable cache folder: compile in every process
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def view(function: Function) -> Function:
    """Like inline, for a short function that returns a slice, which Numba refuses where no references are counted."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, and that is too long to copy into each."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


@cache
def _source(module: str) -> bytes:
    path = Path(__file__).parent.parent.joinpath(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@cache
def _source_hash(module: str) -> str:
    """Hash a module with all that it imports from the package, directly or not."""
    modules = [module]
    for name in modules:
        modules += sorted({found.decode() for found in _PACKAGE_IMPORT.findall(_source(name))} - set(modules))
    return hashlib.sha256(b"\0".join(map(_source, modules))).hexdigest()[:16]


class _Locator(caching._CacheLocator):
    """Numba's own locators watch only a kernel's file, so they would run stale code after a callee changes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._py_file = function.__code__.co_filename
        self._line = function.__code__.co_firstlineno
        self._module = function.__module__

    @classmethod
    def from_function(cls, function: Callable[..., Any], _file: str) -> "_Locator | None":
        locator = cls(function)
        try:
            locator.ensure_cache_path()
        except OSError:
            return None
        return locator

    def get_cache_path(self) -> str:
        root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("dtbench"))
        return str(root / f"{self._module}-{numba.__version__}-{self.get_source_stamp()}")

    def get_source_stamp(self) -> str:
        return _source_hash(self._module)

    def get_disambiguator(self) -> str:
        return str(self._line)


class _CacheImplementation(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImplementation

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Two first runs at once would otherwise interleave their index and data files.
        with FileLock(Path(self.cache_path) / "lock"):
            super().save_overload(signature, compiled)
