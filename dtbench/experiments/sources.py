"""A hash of the code that an outside learner can run: its whole package, and whatever that builds on."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

# Their version numbers stand for their code, and they can be relied on not to end the process.
_KNOWN = frozenset({"dtbench", "joblib", "numba", "numpy", "pandas", "scipy", "sklearn", *sys.stdlib_module_names})
_CODE_AND_SETTINGS = {".py", ".so", ".pyd", ".dll", ".dylib", ".jar", ".json", ".toml", ".yaml", ".yml", ".ini", ".cfg"}
_LARGEST_FILE_READ = 20_000_000  # bytes; the size of a larger library stands for its contents


def outside(packages: Iterable[str]) -> frozenset[str]:
    """Those of these top-level modules that are neither dtbench, its scientific libraries, nor part of Python."""
    return frozenset(packages) - _KNOWN


def code_digests(packages: frozenset[str]) -> dict[str, str]:
    """A hash of the files of each of these top-level modules, and of each that they lead to.

    Imports are followed through the user's own code. Past an installed package, the versions of its requirements count.
    """
    found: dict[str, list[str]] = {}
    waiting = set(outside(packages))
    while waiting:
        package = waiting.pop()
        files = _files_of(package)
        found[package] = [_file_digest(path, *_stamp(path)) for path in files]
        if files and {"site-packages", "dist-packages"} & set(files[0].parts):
            found[package] += _versions_behind(package)
        else:
            imported = (name for path in files if path.suffix == ".py" for name in _imports(path, *_stamp(path)))
            waiting |= outside(imported) - found.keys()
    return {package: hashlib.sha256(ascii(parts).encode()).hexdigest() for package, parts in found.items()}


def _files_of(package: str) -> list[Path]:
    """None for a module that is absent or has no file, and for the running script, whose code is hashed as it runs."""
    try:
        spec = None if package == "__main__" else find_spec(package)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations is None:
        paths = [Path(spec.origin)] if spec.origin else []
    else:
        paths = [path for folder in spec.submodule_search_locations for path in sorted(Path(folder).rglob("*"))]
    # A results folder may lie inside the package.
    return [path for path in paths if path.suffix in _CODE_AND_SETTINGS and path.name != "run.json" and path.is_file()]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_ctime_ns


@lru_cache(maxsize=20_000)
def _file_digest(path: Path, size: int, _changed: int) -> str:
    contents = str(size) if size > _LARGEST_FILE_READ else hashlib.sha256(path.read_bytes()).hexdigest()
    return f"{path.name} {contents}"


@lru_cache(maxsize=20_000)
def _imports(path: Path, _size: int, _changed: int) -> frozenset[str]:
    """The top-level modules that a file imports anywhere in it."""
    names = []
    with suppress(SyntaxError, ValueError):  # then it cannot be run either
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.append(node.module)
    return frozenset(name.partition(".")[0] for name in names)


def _versions_behind(package: str) -> list[str]:
    """The versions of the distribution that installed a package, and of all that it requires."""
    versions: dict[str, str] = {}
    waiting = list(_distributions().get(package, ()))
    while waiting:
        name = waiting.pop()
        if name not in versions:
            with suppress(metadata.PackageNotFoundError):  # it is required on other platforms only
                versions[name] = metadata.version(name)
                waiting += _requirements(name)
    return sorted(f"{name} {version}" for name, version in versions.items())


def _requirements(distribution: str) -> Iterator[str]:
    for line in metadata.requires(distribution) or ():
        if not re.search(r"\bextra\s*==", line):
            yield re.split(r"[^\w.-]", line)[0]


_distributions = cache(metadata.packages_distributions)
