"""Holds every learner's SQL and saved file against `predict`, on reference sets with blank cells and unseen levels.

Run from the project's root: python -m scripts.check_exports [SET ...]. It needs the dev extra.
"""

import sys
import tempfile
from pathlib import Path

from sklearn.base import clone

from tests import truth
from tests.learners.test_exports import CLASSIFIERS, REGRESSORS, assert_travels, spoiled


def main() -> None:
    for data in sys.argv[1:] or truth.SETS:
        X, y = truth.dataset(data)
        learners = REGRESSORS if y.dtype.kind == "f" else CLASSIFIERS
        print(f"{data}, {len(X):,} rows:", end="", flush=True)
        for name, estimator in learners.items():
            print(f" {name}", end="", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                assert_travels(clone(estimator).fit(X, y), spoiled(X), Path(folder))
        print(" agree")


if __name__ == "__main__":
    main()
