"""Turns an encoded table into the form that another library's estimator takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from dtbench.data.table import Table, conform
from dtbench.learners.outside.lookup import package_adapter
from dtbench.learners.parts import class_of
from dtbench.runtime.errors import InputError

FORMS = ("codes", "categories", "levels", "indicators", "standardised")

_MOST_INDICATORS = 100  # for one column; its rarer levels share the last
_MOST_DENSE_INDICATORS = 50_000_000  # cells; more are stored sparsely where the estimator allows it
_MOST_INDICATOR_CELLS = 500_000_000  # for an estimator that does not allow it: 4 GB


@dataclass(frozen=True)
class Prepared:
    """Rows that are in an estimator's form already."""

    cells: Any
    preparation: "Preparation"


class Preparation:
    """Preprocessing that is learned from the training rows alone.

    `form` is "codes" (the encoded matrix), "categories" (a DataFrame with categorical columns), "levels" (the same, but
    a gap is a level, and only a level that training lacked is missing), "indicators" (one-hot columns, and medians in
    the gaps unless the estimator takes gaps) or "standardised" (indicators, with the numbers scaled). In every form,
    infinity becomes a finite number beyond those of its column.
    """

    def __init__(self, form: str, training: Table, estimator: Any) -> None:
        if form not in FORMS:
            raise InputError(f"preparation must be one of {', '.join(FORMS)}, not {form!r}")
        self.form = form
        self.schema = training.schema
        self._training = training.matrix
        self._input_tags = get_tags(estimator).input_tags
        self._adapter = package_adapter(class_of(estimator))
        self._is_category = self.schema.n_levels >= 0
        self._transformer: Any = None

    def __call__(self, X: Any) -> Prepared:
        """Any rows with the training table's columns, in the estimator's form."""
        matrix = self._finite(conform(X, self.schema))
        cells: Any = matrix
        if self.form in ("categories", "levels"):
            cells = self._with_categories(matrix)
        elif self._needs_transformer(matrix):
            # Learned only now, so that a table of numbers without gaps is spared the search for its medians.
            if self._transformer is None:
                self._transformer = self._learn_transformer()
            cells = self._transformer.transform(matrix)
        return Prepared(self._adapter.convert(cells), self)

    def source_names(self) -> np.ndarray:
        """For each column that the estimator is given, the name of the table's column that it comes from."""
        names = np.array(self.schema.names, object)
        if self.form not in ("indicators", "standardised") or not self._is_category.any():
            return names
        encoder = self._transformer.named_transformers_["onehotencoder"]
        n_indicators = [min(len(levels), _MOST_INDICATORS) for levels in encoder.categories_]
        return np.concatenate([names[~self._is_category], names[self._is_category].repeat(n_indicators)])

    def _needs_transformer(self, matrix: np.ndarray) -> bool:
        if self.form == "codes":
            return False
        if self.form == "standardised" or self._is_category.any():
            return True
        return not self._input_tags.allow_nan and bool(np.isnan(matrix).any())

    def _finite(self, matrix: np.ndarray) -> np.ndarray:
        is_infinite = np.isinf(matrix)
        if not is_infinite.any():
            return matrix
        below, above = _beyond_finite_values(self._training)
        return np.where(is_infinite, np.where(matrix > 0, above, below), matrix)

    def _with_categories(self, matrix: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(matrix, copy=False)
        for position, column in enumerate(self.schema.columns):
            if column.is_categorical:
                gap = len(column.levels) if self.form == "levels" else -1
                codes = np.nan_to_num(matrix[:, position], nan=gap).astype(int)
                n_levels = max(len(column.levels), gap + 1, 1)
                if self.form == "categories" and n_levels > (self._adapter.most_levels or n_levels):
                    codes, n_levels = self._lump_rare_levels(position, codes)
                frame[position] = pd.Categorical.from_codes(codes, range(n_levels))
            elif self.form == "categories" and self._is_empty(position):
                frame[position] = 0.0  # histogram boosting fails on a column of nothing but gaps
        return frame

    def _is_empty(self, position: int) -> bool:
        cells = self._training[:, position]
        return bool(np.isnan(cells[0]) and np.isnan(cells).all())

    def _lump_rare_levels(self, position: int, codes: np.ndarray) -> tuple[np.ndarray, int]:
        """Codes by frequency in training, of which the rarest share the last, and how many there are."""
        assert self._adapter.most_levels
        seen = self._training[:, position]
        counts = np.bincount(seen[seen >= 0].astype(int), minlength=self.schema.n_levels[position])
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        lumped = np.minimum(ranks, self._adapter.most_levels - 1)
        return np.where(codes < 0, -1, lumped[codes]), self._adapter.most_levels

    def _learn_transformer(self) -> Any:
        from sklearn.compose import make_column_transformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        is_scaled = self.form == "standardised"
        is_sparse = self._needs_sparse_cells()
        # scikit-learn's trees take gaps only in a dense matrix.
        keeps_gaps = self._input_tags.allow_nan and not is_scaled and not is_sparse
        numbers = make_pipeline(
            "passthrough" if keeps_gaps else SimpleImputer(strategy="median", keep_empty_features=True),
            StandardScaler() if is_scaled else "passthrough",
        )
        levels = OneHotEncoder(handle_unknown="ignore", max_categories=_MOST_INDICATORS, sparse_output=is_sparse)
        parts = (numbers, ~self._is_category), (levels, self._is_category)
        transformer = make_column_transformer(*parts, sparse_threshold=float(is_sparse))
        return transformer.set_output(transform="default").fit(self._finite(self._training))

    def _needs_sparse_cells(self) -> bool:
        n_rows = len(self._training)
        n_indicators = int(self.schema.n_levels.clip(0, _MOST_INDICATORS).sum())
        if n_rows * n_indicators <= _MOST_DENSE_INDICATORS:
            return False
        takes_sparse = self._input_tags.sparse
        if not takes_sparse and n_rows * n_indicators > _MOST_INDICATOR_CELLS:
            raise InputError(
                f"one-hot coding gives {n_rows:,} rows of {n_indicators:,} columns, past the limit of "
                f"{_MOST_INDICATOR_CELLS:,} cells for an estimator that takes no sparse matrix"
            )
        return bool(takes_sparse)


def _beyond_finite_values(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, a number below its finite values and one above them, by as much as those values span."""
    is_finite = np.isfinite(matrix)
    has_values = is_finite.any(axis=0)
    lowest = np.where(has_values, matrix.min(axis=0, where=is_finite, initial=np.inf), 0).astype(float)
    highest = np.where(has_values, matrix.max(axis=0, where=is_finite, initial=-np.inf), 0).astype(float)
    with np.errstate(over="ignore"):
        span = np.where(highest > lowest, highest - lowest, np.abs(highest) + 1)
        return np.nan_to_num(lowest - span), np.nan_to_num(highest + span)
