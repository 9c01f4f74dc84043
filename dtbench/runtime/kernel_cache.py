"""Keeps compiled kernels on disk.

An entry is one file, named by a hash of all that decides its code, and written in one step under a checksum. So the
folder needs no index and no locks, and an entry that cannot be read or written only costs the time to compile it.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from dtbench.runtime.files import write_file

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_ABOVE_PACKAGE = Path(__file__).parents[__name__.count(".")]
_IMPORT_MODULE = re.compile(r"^import (dtbench[\w.]*)", re.MULTILINE)
_IMPORT_NAMES = re.compile(r"^from (dtbench[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(NullCache):
    """The cache of one of the package's kernels, with the methods that Numba's dispatcher calls."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        """The kernel as it was compiled for these argument types, or None if no sound entry has it."""
        context.refresh()
        if (path := self._path(signature, context.codegen())) is None:
            return None
        try:
            entry = path.read_bytes()
        except OSError:
            return None
        checksum, payload = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        """Store the kernel, if the folder can take it."""
        if (path := self._path(signature, compiled.codegen)) is None:
            return
        payload = dumps(compiled._reduce())
        with suppress(OSError):
            write_file(path, hashlib.sha256(payload).digest() + payload)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        """None if an argument's class comes from outside the package: its methods' source could change unseen."""
        module = self._function.__module__
        modules = sorted({module, *_modules_of(signature)})
        if not all(name.startswith("dtbench.") for name in modules):
            return None
        tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        processor = codegen.magic_tuple()
        key = repr(([*map(_source_hash, modules)], str(signature), self._options, tools, processor))
        folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("dtbench"))
        return folder / f"{module}.{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"


def _modules_of(argument_types: Any) -> Iterator[str]:
    """The modules of the named tuples among these types, whose methods a kernel may have compiled into itself."""
    for each in argument_types:
        if isinstance(each, numba.types.BaseNamedTuple):
            yield each.instance_class.__module__
        if isinstance(each, numba.types.BaseTuple):
            yield from _modules_of(each.types)


@cache
def _source_hash(module: str) -> str:
    """Hash a module with all that it imports from the package. Numba's own cache would miss an edit to a callee."""
    modules = [module]
    for name in modules:
        modules += sorted(_imports(name) - set(modules))
    return hashlib.sha256("\0".join(map(_source, modules)).encode()).hexdigest()


@cache
def _imports(module: str) -> frozenset[str]:
    return frozenset(name for name in _imported_names(_source(module)) if _source(name))


def _imported_names(source: str) -> Iterator[str]:
    """All that may be a module: in `from package import name`, the name can be one too."""
    yield from _IMPORT_MODULE.findall(source)
    for parent, names in _IMPORT_NAMES.findall(source):
        yield parent
        if _path_of(parent).is_dir():
            yield from (f"{parent}.{name}" for name in re.findall(r"\w+", names))


def _path_of(module: str) -> Path:
    return _ABOVE_PACKAGE.joinpath(*module.split("."))


@cache
def _source(module: str) -> str:
    """Empty if there is no such module."""
    path = _path_of(module)
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return file.read_text("utf-8") if file.is_file() else ""
