"""cumulative_sum. Only each chunk's total leaves its worker."""

import numpy as np
from dask.array.core import Array
from numpy.typing import DTypeLike

import warpmill as wm
from warpmill._dtypes import DType, NDArray
from warpmill.dask._graph import Graph, chunks_of, flat, stand_in
from warpmill.dask._tables import Table, compute, widen


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
    skip_nan: bool = False,
) -> Array:
    """As `warpmill.cumulative_sum`, for a flat array. The result has the chunks of `x`."""
    x = flat(x, axis)
    result = wm.cumulative_sum(stand_in(x), dtype=dtype).dtype
    graph = Graph("cumulative-sum", [x], result.name, include_initial, skip_nan)
    chunks, lengths = chunks_of(x), list(x.chunks[0])
    totals = [graph.add("total", _total, chunk, result, skip_nan) for chunk in chunks]
    carries = graph.add("carries", _carries, *totals)
    scanned = [
        graph.add("scan", _scan, chunk, carries, i, result, skip_nan, include_initial and i == 0)
        for i, chunk in enumerate(chunks)
    ]
    lengths[0] += bool(include_initial)
    return graph.column(scanned, 0, result, lengths)


def _total(chunk: NDArray, dtype: DType, skip_nan: bool) -> NDArray:
    """As the chunk's last running total, which unlike a sum keeps the sign of a zero."""
    terms, wide = widen(chunk, dtype)
    last = wm.cumulative_sum(terms, dtype=wide, skip_nan=skip_nan)[-1:]
    return compute(wm.concat([_identity(wide), last])[-1:])[0]


def _carries(*totals: NDArray) -> NDArray:
    wide = totals[0].dtype
    return compute(wm.cumulative_sum(np.concatenate([_identity(wide), *totals]), dtype=wide))[0]


def _identity(dtype: DType) -> NDArray:
    """For floats that is -0, because +0 would turn a sum of -0 into +0."""
    return np.array([-0.0]).astype(dtype)


def _scan(
    chunk: NDArray, carries: NDArray, index: int, dtype: DType, skip_nan: bool, zero_first: bool
) -> Table:
    terms, wide = widen(chunk, dtype)
    sums = wm.scan(terms, "sum", dtype=wide, initial=carries[index], skip_nan=skip_nan)
    sums = wm.astype(sums, dtype)
    return compute(wm.concat([wm.zeros(1, dtype=dtype), sums]) if zero_first else sums)
