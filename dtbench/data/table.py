"""The one encoding: any table as a matrix of floats, with a schema that says what they mean."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self, final

import numpy as np
import pandas as pd

from dtbench.data.columns import LARGEST_EXACT_INTEGER, describe, encode_as, recode
from dtbench.data.limits import MAX_COLUMNS, MAX_ROWS
from dtbench.data.schema import Column, Kind, Schema
from dtbench.data.spelling import Reading, reading_of
from dtbench.runtime.errors import InputError

_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_FIRST_ROWS = 256


class AnyTable(ABC):
    """An encoded table, whose cells lie in this process (Table) or on a cluster's workers (ShardedTable).

    Code that reads cells through by_columns, recoded and by_rows serves both. On workers the function, which must
    pickle, gets one part of the table at a time as a Table, and positions count from that part's start.
    """

    schema: Schema
    cluster: Any = None  # the runner of the workers that hold the cells, if any do

    def __len__(self) -> int:
        return self.shape[0]

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The number of rows and of columns."""

    @property
    @abstractmethod
    def has_missing(self) -> bool:
        """Whether any cell is missing."""

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """These rows, encoded as if they were all that there is: levels that none of them has are forgotten."""

    @abstractmethod
    def by_columns(self, function: Callable[..., Any], given: Mapping[int, Any], *arguments: Any) -> dict[int, Any]:
        """function(table, given, *arguments). `given` and the result are keyed by the columns' positions."""

    @abstractmethod
    def recoded(self, function: Callable[..., "Table"], given: Mapping[int, Any]) -> Self:
        """function(table, given), which makes a new column of each column."""

    @abstractmethod
    def by_rows(
        self, function: Callable[..., Any], rows: np.ndarray | None = None, *beside: np.ndarray, columns: Any = None
    ) -> list[Any]:
        """For each run of the rows, function(matrix, their positions in it, their entries of each array `beside`).

        With no rows given, function(matrix) for runs of all rows. It must read only the `columns`, if given.
        """

    @abstractmethod
    def digest(self) -> bytes:
        """A hash of the cells."""


@final
@dataclass(frozen=True, eq=False)
class Table(AnyTable):
    """An encoded table in this process. AnyTable describes its methods."""

    schema: Schema
    matrix: np.ndarray  # float32 or float64, contiguous in either order; NaN is missing. May be the caller's own array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    @cached_property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.matrix.max(initial=-np.inf)))

    def take(self, rows: np.ndarray) -> "Table":
        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool else rows
        by_column = self.matrix.flags.f_contiguous
        matrix = self.matrix.T.take(rows, axis=1).T if by_column else self.matrix.take(rows, axis=0)
        columns = tuple(
            _forget_absent_levels(column, matrix[:, index]) if column.levels and not column.declared else column
            for index, column in enumerate(self.schema.columns)
        )
        return Table(replace(self.schema, columns=columns), matrix)

    def by_columns(self, function: Callable[..., Any], given: Mapping[int, Any], *arguments: Any) -> dict[int, Any]:
        return function(self, given, *arguments)

    def recoded(self, function: Callable[..., "Table"], given: Mapping[int, Any]) -> "Table":
        return function(self, given)

    def by_rows(
        self, function: Callable[..., Any], rows: np.ndarray | None = None, *beside: np.ndarray, columns: Any = None
    ) -> list[Any]:
        return [function(self.matrix) if rows is None else function(self.matrix, rows, *beside)]

    def digest(self) -> bytes:
        return hashlib.sha256(self.matrix.ravel("K").data).digest() + bytes([self.matrix.flags.f_contiguous])


def encode(X: Any, categorical_features: Any = None) -> Table:
    """Encode training data. categorical_features names, numbers or masks the numeric columns that hold categories."""
    if isinstance(X, AnyTable):  # one that lies on workers stays there, and the caller knows that it may
        table: Any = X
        if categorical_features is None:
            return table
        return table.recoded(_make_categorical, dict.fromkeys(_chosen(categorical_features, X.schema.names)))
    X = _as_frame_or_array(X)
    _check_size(*X.shape)
    named = _has_names(X)
    schema = Schema(tuple(Column(name) for name in _names(X)), True) if named else _numbered_schema(X.shape[1])
    reading = reading_of(X)
    if categorical_features is None and (matrix := _as_floats(X)) is not None:
        return _marking_empty_columns(replace(schema, reading=reading) if reading else schema, matrix)
    chosen = _chosen(categorical_features, schema.names)
    described = [
        describe(name, cells, index in chosen)
        for index, (name, cells) in enumerate(zip(schema.names, _series(X), strict=True))
    ]
    columns, encoded = zip(*described, strict=True)
    return _marking_empty_columns(Schema(columns, named, reading), _stack(encoded))


def conform(X: Any, schema: Schema) -> np.ndarray:
    """Encode new data as a model's training data was. Named columns are matched by name."""
    if isinstance(X, Table):
        return _translate(X, schema)
    X = _as_frame_or_array(X)
    own = reading_of(X)
    names = _names(X) if _has_names(X) else None
    if (positions := _positions(names, X.shape[1], schema)) is not None:
        X = X.iloc[:, positions]
    if _needs_respelling(X, own, schema):
        from dtbench.data.respell import respelled  # the reader is slow to import, and seldom needed here

        X = respelled(pd.DataFrame(X), schema, own)
    if schema.all_numbers and (matrix := _as_floats(X)) is not None:
        return matrix
    return _stack([_encode_new(column, cells) for column, cells in zip(schema.columns, _series(X), strict=True)])


def is_dask(X: Any) -> bool:
    """Whether this is a Dask collection, which is told without importing Dask."""
    return hasattr(type(X), "__dask_graph__")


def _marking_empty_columns(schema: Schema, matrix: np.ndarray) -> Table:
    """The table, with a mark on each column that has no value. The first rows rule most columns out."""
    is_gap = np.isnan(matrix[0])
    if not is_gap.any():
        return Table(schema, matrix)
    columns = list(schema.columns)
    for index in np.flatnonzero(np.isnan(matrix[:_FIRST_ROWS]).all(axis=0)):
        if not columns[index].levels and np.isnan(matrix[:, index]).all():
            columns[index] = replace(columns[index], empty=True)
    return Table(replace(schema, columns=tuple(columns)), matrix)


def _needs_respelling(X: Any, own: Reading | None, schema: Schema) -> bool:
    """Whether new data may spell something as a model's training file did. `own` is how it was read itself."""
    trained = schema.reading
    if trained is None or own == trained:
        return False
    if not trained.is_plain or (own is not None and not own.is_plain):
        return True
    dtypes = X.dtypes.tolist() if isinstance(X, pd.DataFrame) else []
    return any(
        dtype.kind == "O" and not each.is_categorical for dtype, each in zip(dtypes, schema.columns, strict=False)
    )


def _encode_new(column: Column, cells: pd.Series) -> np.ndarray:
    """No model tests a column that was empty in training, so it may hold anything."""
    return np.full(len(cells), np.nan, np.float32) if column.empty else encode_as(column, cells)


def _as_frame_or_array(X: Any) -> Any:
    if isinstance(X, pd.DataFrame) or (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c"):
        return X
    if is_dask(X):
        raise InputError("a Dask collection is not gathered unasked: pass client= to fit on it, or compute() it first")
    if hasattr(X, "to_pandas"):  # Arrow and Polars tables
        return X.to_pandas()
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        return pd.DataFrame(X)
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # NumPy would turn the numbers among the text into text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _check_size(n_rows: int, n_columns: int) -> None:
    if not n_rows or not n_columns:
        raise InputError(f"there is nothing to learn from: the table has {n_rows} rows and {n_columns} columns")
    if n_rows > MAX_ROWS:
        raise InputError(f"the table has {n_rows:,} rows, past the limit of {MAX_ROWS:,}")
    if n_columns > MAX_COLUMNS:
        raise InputError(f"the table has {n_columns:,} columns, past the limit of {MAX_COLUMNS:,}; is it transposed?")


def _has_names(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) and any(isinstance(name, str) for name in X.columns)


def _names(frame: pd.DataFrame) -> list[str]:
    names = [str(name) for name in frame.columns.tolist()]
    if len(set(names)) < len(names):
        [(repeated, _)] = Counter(names).most_common(1)
        raise InputError(f"more than one column is named {repeated!r}")
    return names


@lru_cache(maxsize=8)
def _numbered_schema(n_columns: int) -> Schema:
    return Schema(tuple(Column(f"x{index}") for index in range(n_columns)), named=False)


def _chosen(categorical_features: Any, names: list[str]) -> set[int]:
    if categorical_features is None:
        return set()
    features = list(categorical_features) if np.ndim(categorical_features) else [categorical_features]
    if len(features) == len(names) and all(isinstance(feature, bool | np.bool_) for feature in features):
        return set(np.flatnonzero(features).tolist())
    position: dict[Any, int] = {key: index for index, name in enumerate(names) for key in (name, index)}
    for feature in features:
        if isinstance(feature, bool | np.bool_) or feature not in position:
            raise InputError(f"categorical_features has {feature!r}, which is not one of the {len(names)} columns")
    return {position[feature] for feature in features}


def _as_floats(X: Any) -> np.ndarray | None:
    """The matrix of a table that needs no work column by column, without a copy where it can be had."""
    if isinstance(X, pd.DataFrame):
        if not all(dtype in _FLOATS for dtype in set(X.dtypes.tolist())):
            return None
        X = X.to_numpy()
    if X.dtype in _FLOATS:
        return X if X.flags.forc else np.ascontiguousarray(X)
    if X.dtype.kind in "iu" and max(int(X.max()), -int(X.min())) <= LARGEST_EXACT_INTEGER:
        return X.astype(np.float32 if _fits_float32(X) else np.float64)
    return None


def _series(X: Any) -> Iterable[pd.Series]:
    if isinstance(X, pd.DataFrame):
        return (cells for _, cells in pd.DataFrame(X).items())  # without attrs, which each column would copy
    return (pd.Series(cells, dtype=object if X.dtype == object else None) for cells in X.T)


def _stack(columns: Any) -> np.ndarray:
    return np.array(columns, np.float32 if all(map(_fits_float32, columns)) else np.float64).T


def _fits_float32(cells: np.ndarray) -> bool:
    is_small = cells.dtype.kind in "iu" and cells.min(initial=0) >= -(2**24) and cells.max(initial=0) <= 2**24
    return bool(is_small or np.can_cast(cells.dtype, np.float32))


def _positions(names: list[str] | None, n_columns: int, schema: Schema) -> list[int] | None:
    """Where the schema's columns lie in new data; None if they are already in place."""
    if names is None or not schema.named:
        if n_columns != len(schema.columns):
            raise InputError(
                f"X has {n_columns} features, but dtbench is expecting {len(schema.columns)} features as input"
            )
        return None
    if names == schema.names:
        return None
    position = {name: index for index, name in enumerate(names)}
    if absent := [name for name in schema.names if name not in position]:
        others = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        raise InputError(f"the data lacks columns that the model needs: {', '.join(map(repr, absent[:5]))}{others}")
    return [position[name] for name in schema.names]


def _codes(cells: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(cells), -1, cells).astype(np.int64)


def _forget_absent_levels(column: Column, cells: np.ndarray) -> Column:
    """Renumber the cells in place."""
    codes = _codes(cells)
    present = np.bincount(codes + 1, minlength=len(column.levels) + 1)[1:] > 0
    if present.all():
        return column
    levels = tuple(level for level, kept in zip(column.levels, present, strict=True) if kept)
    if column.kind is Kind.BIG_INTEGER and max(map(abs, levels), default=0) <= LARGEST_EXACT_INTEGER:
        cells[:] = recode(codes, np.array(column.levels, np.float64), np.float64)
        return Column(column.name)
    cells[:] = recode(codes, present.cumsum() - 1, np.float64)
    return replace(column, levels=levels)


def _decode(column: Column, cells: np.ndarray) -> pd.Series:
    if column.kind is Kind.NUMBER:
        return pd.Series(cells)
    if column.kind is Kind.DATE:
        return pd.Series(cells.astype("datetime64[us]"))
    return pd.Series(pd.Categorical.from_codes(_codes(cells), pd.Index(column.levels, dtype=object)))


def _make_categorical(table: Table, chosen: Iterable[int]) -> Table:
    columns = list(table.schema.columns)
    encoded = list(table.matrix.T)
    for index in chosen:
        if not columns[index].is_categorical:
            cells = _decode(columns[index], encoded[index]).astype(object)
            columns[index], encoded[index] = describe(columns[index].name, cells, categorical=True)
    return Table(replace(table.schema, columns=tuple(columns)), _stack(encoded))


def _translate(table: Table, schema: Schema) -> np.ndarray:
    if table.schema.columns == schema.columns:
        return table.matrix
    given = table.schema.columns
    positions = _positions(table.schema.names if table.schema.named else None, len(given), schema)
    encoded = []
    for wanted, index in zip(schema.columns, positions or range(len(given)), strict=True):
        cells = table.matrix[:, index]
        encoded.append(cells if given[index] == wanted else _encode_new(wanted, _decode(given[index], cells)))
    return _stack(encoded)
