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
    carried: dict[int, Any] = {}
    if is_dask(X):
        # Computed apart, two parts of one shuffled frame could come out in different orders.
        riders = {at: each for at, each in enumerate(beside) if _is_series_of(each, X)}
        reader = _Reader(runner, X, list(riders.values()))
        X = ShardedTable(runner, reader.spans, reader.make, reader.layout.named)
        carried = {
            at: cells.rename(each.name) for (at, each), cells in zip(riders.items(), reader.unload(), strict=True)
        }
    return X, [carried[at] if at in carried else _computed(runner, each) for at, each in enumerate(beside)]


class _Reader:
    """Computes each block of rows once, and cuts it into the pieces of the shards."""

    def __init__(self, runner: ClusterRunner, X: Any, riders: list[Any]) -> None:
        self.layout = encode(_example(X)).schema
        width = len(self.layout.columns)
        self.spans = shard_spans(width, len(runner.workers.threads))
        self._runner, self._riders = runner, range(width, width + len(riders))
        self._blocks = _row_blocks(X.assign(**{uuid.uuid4().hex: each for each in riders}) if riders else X)
        self._carried: pd.DataFrame | None = None

    def make(self, wanted: dict[int, str]) -> list[Future]:
        runner, n_blocks = self._runner, len(self._blocks)
        cuts = [self.spans[number] for number in wanted] + [self._riders] * bool(self._riders)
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
            self._carried = _stacked(runner.fetch(pieces))
        return shards

    def unload(self) -> list[pd.Series]:
        carried, self._carried, self._riders = self._carried, None, range(0)
        return [] if carried is None else [cells for _, cells in carried.items()]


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
    own, cells = layout.columns[span.start : span.stop], _stacked(pieces)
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
    return answer(block)
