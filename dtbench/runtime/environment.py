"""The code and the machine that a result came from."""

import hashlib
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from dtbench import __version__

_SCHEDULERS = ("dask", "distributed")
_LIBRARIES = ("numpy", "pandas", "scipy", "numba", "scikit-learn", *_SCHEDULERS)
_PEERS = ("catboost", "imodels", "lightgbm", "pycontree", "pystreed", "xgboost", "ydf")


@cache
def source_hash() -> str:
    """A hash of the package's code, which tells apart two checkouts with one version number."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()[:16]


def versions() -> dict[str, str]:
    """The versions of dtbench, Python and the libraries, for the record."""
    found = {"dtbench": __version__, "dtbench source": source_hash(), "python": platform.python_version()}
    peers = (name for name in _PEERS if name in sys.modules)
    return found | {name: _version(name) for name in (*_LIBRARIES, *peers)}


@cache
def _version(name: str) -> str:
    """A loaded module's own word comes first: it is quicker, and XGBoost is installed under several names."""
    from importlib.metadata import version

    return getattr(sys.modules.get(name), "__version__", None) or version(name)


def fitting_versions() -> dict[str, str]:
    """Of the versions, those on which any fit may depend."""
    return {name: version for name, version in versions().items() if name not in (*_SCHEDULERS, *_PEERS)}


def machine() -> dict[str, Any]:
    """This machine, for the record."""
    import psutil
    from joblib import cpu_count

    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "processor": _processor(),
        "cores": cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
    }


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
