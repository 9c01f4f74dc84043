"""A task as bytes. The scheduler passes them on unread, and a worker's failure to read them is the task's error."""

import io
import pickle
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle
import numpy as np
from distributed import Future

_WORTH_NARROWING = 4096  # entries
_WORTH_PARTING = 8_000_000  # bytes


class Placed:
    """An argument that stands for data on whichever worker gets the task."""

    def on(self, worker: str) -> Future:
        """The future of the data on this worker, to which it is sent if need be."""
        raise NotImplementedError


class TaskError(Exception):
    """Carries a task's own error, which might otherwise pass for a broken connection."""


def pack(
    function: Callable[..., Any], arguments: tuple[Any, ...], worker: str, stand_ins: Mapping[int, Placed]
) -> tuple[Any, list[Future]]:
    """The message, and the futures whose values run_message must be given."""
    file = io.BytesIO()
    packer = _Packer(file)
    packer.worker = worker
    packer.stand_ins = dict(stand_ins)
    packer.inputs = []
    packer.dump((function, arguments))
    return file.getvalue(), packer.inputs


class _Packer(cloudpickle.Pickler):
    worker: str
    stand_ins: dict[int, Placed]
    inputs: list[Future]

    def persistent_id(self, value: Any) -> int | None:
        value = self.stand_ins.get(id(value), value)
        if not isinstance(value, (Placed, Future)):
            return None
        self.inputs.append(value.on(self.worker) if isinstance(value, Placed) else value)
        return len(self.inputs) - 1

    def reducer_override(self, value: Any) -> Any:
        return (type(value) is np.ndarray and _narrowed(value)) or super().reducer_override(value)


def _narrowed(array: np.ndarray) -> tuple[Any, ...] | None:
    """Weights of 1 and the rows of a root travel as two numbers; classes and branches as a byte each."""
    if array.ndim != 1 or len(array) < _WORTH_NARROWING or array.dtype.kind not in "fiu" or array.itemsize == 1:
        return None
    ends = array[[0, 1, -1]].tolist()
    if len(set(ends)) == 1 and (array == array[0]).all():
        return np.full, (len(array), array[0], array.dtype)
    if ends == [0, 1, len(array) - 1] and (np.diff(array) == 1).all():
        return np.arange, (0, len(array), 1, array.dtype)
    with np.errstate(invalid="ignore"):
        if all(end in range(-128, 128) for end in ends) and ((narrow := array.astype(np.int8)) == array).all():
            return np.array, (narrow, array.dtype)
    return None


def in_parts(data: Any, n_parts: int) -> list[list[np.ndarray]] | None:
    """The data's bytes in even parts, without a copy of its arrays; None if they are too few to be worth it."""
    buffers: list[pickle.PickleBuffer] = []
    outline = cloudpickle.dumps(data, protocol=5, buffer_callback=buffers.append)
    runs = [np.frombuffer(each, np.uint8) for each in (outline, *(buffer.raw() for buffer in buffers))]
    if sum(map(len, runs)) < _WORTH_PARTING:
        return None
    return [list(part) for part in zip(*(np.array_split(run, n_parts) for run in runs), strict=True)]


def join_parts(parts: list[list[np.ndarray]]) -> Any:
    """A task: the data that in_parts divided."""
    outline, *buffers = map(np.concatenate, zip(*parts, strict=True))
    return pickle.loads(outline.data, buffers=buffers)


class _Unpacker(pickle.Unpickler):
    inputs: tuple[Any, ...]

    def persistent_load(self, position: int) -> Any:
        return self.inputs[position]


def run_message(message: bytes, *inputs: Any) -> Any:
    """A task: call the function that `pack` wrote, with the values of the futures that it returned."""
    unpacker = _Unpacker(io.BytesIO(message))
    unpacker.inputs = inputs
    try:
        function, arguments = unpacker.load()
        return function(*arguments)
    except (OSError, KeyError) as error:
        raise TaskError(error) from error
