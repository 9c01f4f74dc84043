"""How kernels are compiled.

Kernels allocate nothing and count no references: their Python callers own every array. Each kernel is called with one
signature, so it compiles once; an argument that may be None gives it a second, without the other's branches.

With DTBENCH_CHECKED=1 in the environment, every kernel and intrinsic raises IndexError on an index out of range.
"""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload

from dtbench.runtime.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

CHECKED = any(os.environ.get(name, "0") not in ("", "0") for name in ("DTBENCH_CHECKED", "NUMBA_BOUNDSCHECK"))

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "boundscheck": CHECKED}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The package's own are kept on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    if function.__module__.startswith("dtbench."):
        compiled._cache = KernelCache(function, _OPTIONS)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def method(name: str) -> Any:
    """A function for kernels that calls, and inlines, this method of the named tuple that is its first argument."""

    def call(instance: Any, *arguments: Any) -> Any:
        return getattr(instance, name)(*arguments)

    @overload(call, jit_options=_OPTIONS | {"forceinline": True}, strict=False)
    def _select(instance: Any, *arguments: Any) -> Any:
        return getattr(instance.instance_class, name)

    return call


def view(function: Function) -> Function:
    """Like inline, for a short function that returns a slice, which Numba refuses where no references are counted."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, and that is too long to copy into each."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
