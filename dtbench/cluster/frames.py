"""Dask DataFrames and Arrays: turned from runs of rows into shards of columns to learn from, or predicted in place."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd
from distributed import Future

from dtbench.cluster.runner import ClusterRunner
from dtbench.cluster.shard import Shard
from dtbench.cluster.table import ShardedTable, shard_spans
from dtbench.data.schema import Schema
from dtbench.data.table import encode, is_dask
from dtbench.runtime.errors import InputError


def on_workers(runner: ClusterRunner, X: Any, beside: list[Any]) -> tuple[Any, list[Any]]:
    """X, as a ShardedTable if it is a Dask collection; and the values of `beside`, such as the target."""
    fetched: dict[int, pd.Series] = {}
    if is_dask(X):
        # Computed apart, two parts of one shuffled frame could come out in different orders.
        aligned = {position: each for position, each in enumerate(beside) if _is_series_of(each, X)}
        reader = _Reader(runner, X, list(aligned.values()))
        X = ShardedTable(runner, reader.spans, reader.make, reader.layout.named)
        for (position, series), cells in zip(aligned.items(), reader.pop_aligned(), strict=True):
            fetched[position] = cells.rename(series.name)
    values = [
        fetched[position] if position in fetched else _computed(runner, each) for position, each in enumerate(beside)
    ]
    return X, values


class _Reader:
    """Computes each block of rows once, and cuts it into the pieces of the shards.

    Series that are aligned with X are computed with it, as extra columns, and fetched to the client.
    """

    def __init__(self, runner: ClusterRunner, X: Any, aligned: list[Any]) -> None:
        self.layout = encode(_example(X)).schema
        width = len(self.layout.columns)
        self.spans = shard_spans(width, len(runner.workers.threads))
        self._runner = runner
        self._blocks = _row_blocks(X.assign(**{uuid.uuid4().hex: each for each in aligned}) if aligned else X)
        self._aligned_span = range(width, width + len(aligned))
        self._aligned_cells: pd.DataFrame | None = None

    def make(self, wanted: dict[int, str]) -> list[Future]:
        """Start making the shards of these numbers, each on the given worker."""
        runner = self._runner
        n_blocks = len(self._blocks)
        cuts = [self.spans[number] for number in wanted]
        if self._aligned_span:
            cuts.append(self._aligned_span)
        pieces = runner.client.compute(
            [dask.delayed(cut_columns)(block, cut.start, cut.stop) for cut in cuts for block in self._blocks]
        )
        shards: list[Future] = []
        latest: dict[str, Future] = {}
        for number, worker in wanted.items():
            # Each waits for the worker's last, or the worker would fetch the pieces of all its shards at once.
            inputs = pieces[:n_blocks], self.layout, self.spans[number], latest.get(worker)
            latest[worker] = runner.submit(worker, make_shard, *inputs)
            shards.append(latest[worker])
            del pieces[:n_blocks]  # so that they go as soon as their shard is made
        if pieces:
            self._aligned_cells = _stacked(runner.fetch(pieces))
        return shards

    def pop_aligned(self) -> list[pd.Series]:
        """The aligned series' values. They are not fetched again when a lost shard is made anew."""
        frame = self._aligned_cells
        self._aligned_cells = None
        self._aligned_span = range(0)
        return [] if frame is None else [cells for _, cells in frame.items()]


def _computed(runner: ClusterRunner, value: Any) -> Any:
    return runner.fetch([runner.client.compute(value)])[0] if is_dask(value) else value


def _example(X: Any) -> Any:
    """One row of zeros under the collection's column names."""
    if getattr(X, "ndim", None) != 2 or not X.shape[1] >= 0:
        raise InputError("X must be a Dask DataFrame, or a two-dimensional Dask Array with a known number of columns")
    zeros = np.zeros((1, X.shape[1]))
    return pd.DataFrame(zeros, columns=X.columns) if hasattr(X, "columns") else zeros


def _is_series_of(value: Any, X: Any) -> bool:
    if not (hasattr(X, "columns") and hasattr(value, "divisions") and value.ndim == 1):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(X.expr, value.expr))


def _row_blocks(X: Any) -> list[Any]:
    return X.to_delayed() if hasattr(X, "columns") else X.rechunk({1: -1}).to_delayed().ravel().tolist()


def cut_columns(block: Any, start: int, stop: int) -> Any:
    """A copy, which does not keep the whole block alive."""
    if isinstance(block, pd.DataFrame):
        return block.iloc[:, start:stop].reset_index(drop=True).copy()
    return block[:, start:stop].copy()


def _stacked(pieces: list[Any]) -> Any:
    if isinstance(pieces[0], pd.DataFrame):
        from dask.dataframe.dispatch import concat

        return concat(pieces, uniform=True, ignore_index=True)
    return np.ma.concatenate(pieces) if any(map(np.ma.isMaskedArray, pieces)) else np.concatenate(pieces)


def make_shard(pieces: list[Any], layout: Schema, span: range, _after: Shard | None) -> Shard:
    """A task: join and encode the pieces of these columns. `_after` only makes it wait for another shard."""
    own = layout.columns[span.start : span.stop]
    cells = _stacked(pieces)
    frame = pd.DataFrame(cells, dtype=object if getattr(cells, "dtype", None) == np.dtype(object) else None, copy=False)
    frame.columns = [column.name for column in own]
    return Shard(encode(frame), span.start)


def lazily(answer: Callable[[Any], np.ndarray], X: Any, example: np.ndarray) -> Any:
    """A Dask Array of the answers for each block of X's rows. `example` is the answer for any rows."""
    import dask.array

    _example(X)
    blocks = _row_blocks(X)
    sizes = [np.nan] * len(blocks) if hasattr(X, "columns") else X.chunks[0]
    shared = dask.delayed(partial(_answer_block, answer, example[:0]), traverse=False)
    return dask.array.concatenate(
        [
            dask.array.from_delayed(dask.delayed(predict)(shared, block), (size, *example.shape[1:]), example.dtype)
            for block, size in zip(blocks, sizes, strict=True)
        ]
    )


def _answer_block(answer: Callable[[Any], np.ndarray], nothing: np.ndarray, block: Any) -> np.ndarray:
    return answer(block) if len(block) else nothing


def predict(answer: Callable[[Any], np.ndarray], block: Any) -> np.ndarray:
    """A task: the answers for one block of rows."""
    return answer(block)
