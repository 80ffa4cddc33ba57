"""sort and top_k."""

import operator
from typing import NamedTuple

import numpy as np
from dask.array.core import Array

import warpmill as wm
from warpmill._dtypes import INT64, NDArray
from warpmill._ordering import Bits
from warpmill.dask._exchange import repartition
from warpmill.dask._graph import Graph, batches, chunks_of, count_partitions, flat, stand_in
from warpmill.dask._order import SortOrder
from warpmill.dask._tables import Table, compute, concatenate

_MOST_CANDIDATES = 1 << 20  # That one task of top_k takes, unless two lists of k are more.
_WIDEST_MERGE = 32


class TopK(NamedTuple):
    values: Array
    indices: Array


class _Best(NamedTuple):
    """The top of a stretch of the array. The indices count from the start of that."""

    values: NDArray
    indices: NDArray
    length: int


def sort(
    x: Array,
    /,
    *,
    axis: int | None = -1,
    descending: bool = False,
    stable: bool = True,
    bits: Bits = None,
    partitions: int | None = None,
) -> Array:
    """As `warpmill.sort`, for a flat array.

    The result has `partitions` chunks, by default as many as `x`. Their sizes are unknown to Dask,
    and nearly equal whatever the data.
    """
    x = flat(x, axis)
    dtype = wm.sort(stand_in(x), bits=bits).dtype
    order, partitions = SortOrder(bool(descending), bits), count_partitions(partitions, x)
    graph = Graph("sort", [x], order.descending, bits, partitions)
    runs = [graph.add("sort-chunk", sort_chunk, chunk, order) for chunk in chunks_of(x)]
    tables = repartition(graph, runs, order, partitions)
    merged = [graph.add("sort-partition", _sort_partition, table, order) for table in tables]
    return graph.column(merged, 0, dtype)


def sort_chunk(chunk: NDArray, order: SortOrder) -> Table:
    return compute(wm.sort(chunk, descending=order.descending, bits=order.bits))


def _sort_partition(table: Table, order: SortOrder) -> Table:
    """One sort takes the daemon less time than the copies around it, and than rounds of merges."""
    return sort_chunk(table[0], order)


def top_k(x: Array, k: int, /, *, lowest: bool = False, axis: int | None = -1) -> TopK:
    """As `warpmill.top_k`, for a flat array. Each result is one chunk, so `k` must fit in one."""
    x, k = flat(x, axis), operator.index(k)
    if k < 0:
        raise ValueError(f"k: {k} is negative; give how many elements to take")
    dtype = wm.top_k(stand_in(x), k).values.dtype
    graph = Graph("top-k", [x], k, lowest)
    best = [graph.add("top-k-chunk", _best_of_chunk, chunk, k, lowest) for chunk in chunks_of(x)]
    width = min(max(_MOST_CANDIDATES // max(k, 1), 2), _WIDEST_MERGE)
    while len(best) > 1:
        best = [
            graph.add("top-k-merge", _best_of_all, k, lowest, *batch)
            for batch in batches(best, width)
        ]
    lengths = None if np.isnan(x.size) else [min(k, x.size)]
    return TopK(graph.column(best, 0, dtype, lengths), graph.column(best, 1, INT64, lengths))


def _best_of_chunk(chunk: NDArray, k: int, lowest: bool) -> _Best:
    values, indices = compute(*wm.top_k(chunk, k, lowest=lowest))
    return _Best(values, indices, len(chunk))


def _best_of_all(k: int, lowest: bool, *parts: _Best) -> _Best:
    """The parts are of neighbouring stretches, in order, so the first of equals still wins."""
    *starts, length = np.cumsum([0, *(part.length for part in parts)]).tolist()
    values, indices = concatenate(
        (part.values, part.indices + start) for part, start in zip(parts, starts, strict=True)
    )
    winners, places = compute(*wm.top_k(values, k, lowest=lowest))
    return _Best(winners, indices[places], length)
