"""A fork copies the parent's thread pool but none of its threads."""

import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing
import numpy as np
import dtbench

X = np.random.default_rng(0).normal(size=(70_000, 20))

def fit(_=None):
    model = dtbench.CARTClassifier(max_depth=4, n_jobs=2).fit(X, X[:, 0] * X[:, 1] > X[:, 2])
    return model.fingerprint(), model.predict(X).sum()

before = fit()
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(fit, range(2)).get(60) == [before, before]
assert fit() == before
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_threaded_fit_runs_again_in_a_forked_pool():
    assert subprocess.run([sys.executable, "-c", PROGRAM], check=False).returncode == 0
