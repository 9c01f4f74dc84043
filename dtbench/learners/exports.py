"""What every fitted estimator can be turned into."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.target import as_vector, check_weights
from dtbench.learners.saving import describe
from dtbench.model.export import dot, explain, gains, modelfile, svg, text
from dtbench.model.export.sql import query
from dtbench.model.model import Model
from dtbench.model.unseen import encode_new_rows

_NOTEBOOK_LEAVES = 32


class Exports:
    """A mixin over the fitted Model. It goes before BaseEstimator, whose notebook display it extends."""

    def _fitted(self) -> Model:
        """The fitted model; raises NotFittedError before `fit`."""
        raise NotImplementedError

    def to_text(self, max_depth: int | None = None, details: bool = False) -> str:
        """The tree, indented. A leaf reads `class (training weight/weight of other classes)`.

        `details` adds node numbers, surrogates, soft bounds and where missing cells go.
        """
        return text.to_text(self._fitted(), max_depth, details)

    def to_rules(self) -> str:
        """IF-THEN rules, with merged conditions, support and confidence."""
        return text.to_rules(self._fitted())

    def to_dot(self, max_depth: int | None = None, max_leaves: int | None = None) -> str:
        """The model in Graphviz's DOT language. Under `max_leaves`, the heaviest nodes are opened first."""
        return dot.to_dot(self._fitted(), max_depth, max_leaves)

    def to_svg(self, max_depth: int | None = None, max_leaves: int | None = None) -> str:
        """A picture that needs no Graphviz. Under `max_leaves`, the heaviest nodes are opened first."""
        return svg.to_svg(self._fitted(), max_depth, max_leaves)

    def to_sql(
        self,
        table: str | Sequence[str] = "data",
        dialect: str = "sqlite",
        proba: bool = False,
        keep: str | Sequence[str] = (),
    ) -> str:
        """A SELECT with the column `prediction`, for "sqlite", "duckdb" or "postgresql".

        `table` is a name, or (schema, name). `proba` adds each class's probability; `keep` copies the table's columns.
        """
        return query.to_sql(self._fitted(), table, dialect, proba, keep)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model and its parameters as JSON, for `dtbench.load_model` and `dtbench predict`."""
        modelfile.write_model(path, self._fitted(), describe(self))

    def explain(self, X: Any, row: int | None = None) -> str:
        """The tests behind one prediction. X is one row (a dict, Series or list), or a table with `row` a position."""
        model = self._fitted()
        if isinstance(X, Mapping | pd.Series):
            X = pd.DataFrame([dict(X)])
        elif np.ndim(X) == 1:
            X = np.array([X], object)
        return explain.explain(model, encode_new_rows(model, X), row)

    def gains(self, X: Any, y: Any, node: int = 0, member: int = 0, sample_weight: Any = None) -> pd.DataFrame:
        """Each column's gain, gain ratio and Gini index over the rows of X that reach a node.

        `to_text(details=True)` shows the node numbers; `member` picks a tree of an ensemble.
        """
        model = self._fitted()
        matrix = encode_new_rows(model, X)
        weights = check_weights(1 if sample_weight is None else sample_weight, len(matrix))
        return gains.gain_table(model, matrix, as_vector(y, len(matrix)), weights, node, member)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if "text/html" in bundle and hasattr(self, "model_"):
            bundle["text/html"] += f'<div style="overflow: auto">{self.to_svg(max_leaves=_NOTEBOOK_LEAVES)}</div>'
        return bundle
