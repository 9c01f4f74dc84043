"""How each learner's time and memory grow with ten times the rows, levels, classes or gaps of a 20,000-row table.

python scripts/growth.py [LEARNER ...]

Each pair of fits has a process of its own, under a cap on memory and time. Memory is the peak above what the process
held before the fit. Linux only.
"""

import multiprocessing
import re
import resource
import sys
import time
import warnings
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

import numpy as np
import pandas as pd

from dtbench import InputError
from dtbench.learners.catalogue import LEARNERS
from dtbench.learners.registry import make_learner

BASE = {"rows": 20_000, "levels": 200, "classes": 5, "gaps": 0.05}
MOST_BYTES = 6 << 30  # of address space
MOST_SECONDS = 300


def make_table(rows: int, levels: int, classes: int, gaps: float) -> tuple[pd.DataFrame, np.ndarray]:
    """Eight numbers and two categorical columns, a noisy target that depends on both kinds, and gaps everywhere."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    score = X.x0 + X.x1 * X.x2 + rng.normal(size=rows) / 2
    for name in ("a", "b"):
        codes = rng.integers(levels, size=rows)
        X[name] = pd.Categorical.from_codes(codes, range(levels))
        score += rng.normal(size=levels)[codes]
    return X.mask(rng.random(X.shape) < gaps), score.to_numpy().argsort().argsort() * classes // rows


def megabytes(field: str) -> float:
    """One of this process's figures in /proc."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def fit_once(name: str, sizes: dict[str, Any]) -> tuple[float, float, int | str]:
    """The seconds and megabytes of one fit, and its leaves or why it was refused."""
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    X, y = make_table(**sizes)
    learner = make_learner(name).set_params(n_jobs=1)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = megabytes("VmRSS")
    start = time.perf_counter()
    try:
        outcome = learner.fit(X, y).get_n_leaves()
    except (InputError, MemoryError) as error:
        outcome = f"{type(error).__name__}: {error}"
    return time.perf_counter() - start, megabytes("VmHWM") - before, outcome


def measure(name: str, sizes: dict[str, Any]) -> tuple[float, float, int | str]:
    """fit_once, in a fork of this process."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(fit_once, (name, sizes)).get(MOST_SECONDS)
        except multiprocessing.TimeoutError:
            return MOST_SECONDS, np.nan, "out of time"


def main() -> None:
    """Print a row for each learner, and a column for each thing that is multiplied."""
    warnings.simplefilter("ignore")
    print("| Learner | 20,000 rows | " + " | ".join(f"10x {name}" for name in BASE) + " |\n" + "|---" * 6 + "|")
    for name in sys.argv[1:] or LEARNERS:
        for sizes in ({"levels": 300}, {"rows": 30_000}):  # so that no fork has kernels to load
            make_learner(name).set_params(n_jobs=1).fit(*make_table(**BASE | {"rows": 3000} | sizes))
        seconds, memory, leaves = measure(name, BASE)
        cells = [name, f"{seconds:.2f} s, {memory:.0f} MB, {leaves:,} leaves"]
        for what, size in BASE.items():
            more_seconds, more_memory, outcome = measure(name, BASE | {what: 10 * size})
            size_words = outcome if isinstance(outcome, str) else f"{outcome / leaves:.1f}x leaves"
            cells.append(f"{more_seconds / seconds:.1f}x time, {more_memory:.0f} MB, {size_words}")
        print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
