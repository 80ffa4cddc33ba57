"""From Dask arrays to tasks, and back."""

import collections
import math
import operator
import socket
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from dask.array.core import Array
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, GraphNode, Task, TaskRef
from dask.tokenize import tokenize
from dask.typing import Key

import warpmill as wm
from warpmill._dtypes import DType

T = TypeVar("T")


class Graph:
    """The tasks of one call. Their keys depend on nothing but the inputs and the options, so
    `options` must hold all else that the tasks do depend on."""

    def __init__(self, operation: str, inputs: Sequence[Array], *options: object) -> None:
        self._operation = operation
        self._inputs = inputs
        self._token = tokenize(operation, [x.name for x in inputs], options)
        self._tasks: dict[Key, GraphNode] = {}
        self._counts: collections.Counter[str] = collections.Counter()

    def add(self, step: str, function: Callable[..., object], *arguments: object) -> TaskRef:
        """A task that calls `function`, with each TaskRef replaced by that task's result."""
        key = (f"{step}-{self._token}", self._counts[step])
        self._counts[step] += 1
        self._tasks[key] = Task(key, _run, function, *arguments)
        return TaskRef(key)

    def column(
        self,
        tables: Sequence[TaskRef],
        index: int,
        dtype: DType,
        lengths: Sequence[float] | None = None,
    ) -> Array:
        """The flat array whose chunks are one column of each table, by default of unknown sizes."""
        name = f"{self._operation}-{index}-{self._token}"
        layer: dict[Key, GraphNode] = {
            (name, i): Task((name, i), operator.getitem, table, index)
            for i, table in enumerate(tables)
        }
        return self._array(name, layer, [lengths or [math.nan] * len(tables)], dtype)

    def whole(self, result: TaskRef, shape: Sequence[int], dtype: DType) -> Array:
        """The array whose only chunk is this result."""
        name = f"{self._operation}-{self._token}"
        key: Key = (name, *(0,) * len(shape))
        return self._array(name, {key: Alias(key, result.key)}, [[n] for n in shape], dtype)

    def _array(
        self,
        name: str,
        layer: dict[Key, GraphNode],
        chunks: Sequence[Sequence[float]],
        dtype: DType,
    ) -> Array:
        work = f"{self._operation}-work-{self._token}"
        shared = HighLevelGraph.from_collections(work, self._tasks, self._inputs)
        graph = HighLevelGraph(
            {**shared.layers, name: layer}, {**shared.dependencies, name: {work}}
        )
        return Array(graph, name, tuple(map(tuple, chunks)), dtype)


def _run(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except wm.Error as error:  # Its message has the daemon's address, which all nodes may share.
        error.add_note(f"This came from a Dask task on {socket.gethostname()}.")
        raise


def chunks_of(x: Array) -> list[TaskRef]:
    return [TaskRef((x.name, i)) for i in range(x.npartitions)]


def batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def flat(x: object, axis: int | None = None) -> Array:
    if not isinstance(x, Array):
        raise TypeError(
            f"warpmill.dask takes Dask arrays, not a {type(x).__name__}; make one with "
            "dask.array.from_array, or use warpmill's function of the same name"
        )
    if axis is not None:
        np.lib.array_utils.normalize_axis_index(axis, x.ndim)
        if x.ndim > 1:
            raise ValueError(
                f"axis: warpmill.dask works on flat arrays, and this one has shape {x.shape}; give "
                "None to flatten it, or apply warpmill's function to whole rows with map_blocks"
            )
    return x if x.ndim == 1 else x.ravel()


def stand_in(x: Array) -> wm.Array:
    """An empty array of the same type. What warpmill's functions make of it, which takes no daemon,
    checks a call's arguments and gives the types of its results."""
    return wm.asarray(np.empty(0, x.dtype))


def count_partitions(given: int | None, x: Array) -> int:
    count: int = x.npartitions if given is None else operator.index(given)
    if count < 1:
        raise ValueError(f"partitions: {count} is too few; give at least 1")
    return count
