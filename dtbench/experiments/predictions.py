"""The table of out-of-fold predictions, each row of which leads back to its row of the input."""

from typing import Any

import numpy as np
import pandas as pd

from dtbench.data.load import Dataset
from dtbench.experiments.inputs import unused_name
from dtbench.experiments.tabulate import KEY, Scored

_LEADING = [*KEY, "repeat", "fold", "row"]


def origins_of(dataset: Dataset, beside: list[str]) -> pd.DataFrame:
    """The columns that tell a data set's rows apart, indexed by each row's number in its source.

    They are its identifiers, the columns named in `beside`, and the index of a DataFrame that has one of its own.
    """
    columns = {} if dataset.identifiers is None else dict(dataset.identifiers.items())
    if isinstance(dataset.X, pd.DataFrame):
        index = dataset.X.index
        if dataset.rows is None and not index.equals(pd.RangeIndex(len(index))):
            columns |= dict(pd.DataFrame(index=index).reset_index().items())
        columns |= {name: dataset.X[name] for name in beside}
    rows = np.arange(len(dataset.y)) if dataset.rows is None else dataset.rows
    return pd.DataFrame({str(name): cells.array for name, cells in columns.items()}, index=rows)


def prediction_table(finished: list[Scored], origins: dict[str, pd.DataFrame]) -> pd.DataFrame | None:
    """A row for each learner and tested row. `origins` has, by data set, those of the rows that can be tested."""
    tables = [_predictions(scored, origins[scored.problem.name]) for scored in finished]
    if not tables:
        return None
    # Joined as they are, a whole number would become a float wherever another data set lacks its column.
    names = dict.fromkeys(name for table in tables for name in table)
    uneven = [name for name in names if len({str(table.dtypes.get(name)) for table in tables}) > 1]
    exact = [table.astype({name: object for name in uneven if _is_exact(table.get(name))}) for table in tables]
    return pd.concat(exact, ignore_index=True)


def _is_exact(cells: pd.Series | None) -> bool:
    return cells is not None and cells.dtype.kind in "iub"


def _predictions(scored: Scored, origins: pd.DataFrame) -> pd.DataFrame:
    problem = scored.problem
    rows = np.concatenate([fold.test for fold in problem.folds])
    sizes = [len(fold.test) for fold in problem.folds]
    origins = origins.iloc[rows if problem.test_X is None else rows - problem.n_rows]
    repeats = np.repeat([fold.repeat for fold in problem.folds], sizes)
    numbers = np.repeat([fold.number for fold in problem.folds], sizes)
    columns: dict[str, Any] = dict(zip(_LEADING, (*scored.key, repeats, numbers, origins.index), strict=True))

    predicted = np.concatenate([outcome.predicted for outcome in scored.outcomes])
    answers = {"truth": problem.targets(rows)}
    answers["prediction"] = predicted if problem.classes is None else problem.classes[predicted]
    if problem.classes is not None and scored.outcomes[0].probabilities is not None:
        probabilities = np.concatenate([outcome.probabilities for outcome in scored.outcomes])
        answers |= {f"p({label})": column for label, column in zip(problem.classes, probabilities.T, strict=True)}
    if problem.weights is not None:
        answers["weight"] = problem.weights[rows]

    for name, cells in origins.items():
        columns[unused_name(name, [*columns, *answers])] = cells.array
    return pd.DataFrame(columns | answers).sort_values(["repeat", "row"], kind="stable")
