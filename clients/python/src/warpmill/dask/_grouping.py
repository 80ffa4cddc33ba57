"""unique_counts and group_by.

Each chunk is reduced where it lies, to a row for each of its keys. So however common a key is, at
most one row of it leaves each chunk. Those rows are then partitioned as in a sort, and combined.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from dask.array.core import Array
from dask.task_spec import TaskRef

import warpmill as wm
from warpmill._dtypes import INT64, NDArray
from warpmill._grouping import read_aggregates
from warpmill.dask._aggregates import KINDS, Position, Reduction
from warpmill.dask._exchange import repartition
from warpmill.dask._graph import Graph, chunks_of, count_partitions, flat, stand_in
from warpmill.dask._order import GroupOrder, UniqueOrder
from warpmill.dask._tables import Table, compute

Aggregates: TypeAlias = Sequence[wm.Aggregate | tuple[wm.Operator, Array] | wm.Operator]


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class Groups(NamedTuple):
    keys: tuple[Array, ...]
    aggregates: tuple[Array, ...]


def unique_counts(x: Array, /, *, partitions: int | None = None) -> UniqueCounts:
    """As `warpmill.unique_counts`.

    The results have `partitions` chunks of unknown sizes, by default as many as `x`.
    """
    x = flat(x)
    dtype, partitions = stand_in(x).dtype, count_partitions(partitions, x)
    graph = Graph("unique-counts", [x], partitions)
    runs = [graph.add("count-chunk", _count_chunk, chunk) for chunk in chunks_of(x)]
    tables = repartition(graph, runs, UniqueOrder(), partitions)
    counted = [graph.add("count-partition", _count_partition, table) for table in tables]
    return UniqueCounts(graph.column(counted, 0, dtype), graph.column(counted, 1, INT64))


def _count_chunk(chunk: NDArray) -> Table:
    return compute(*wm.unique_counts(chunk))


def _count_partition(table: Table) -> Table:
    """By runs, which unlike groups keep NaNs apart."""
    rows = wm.sort_by([table[0]], [table[1]])
    return compute(*wm.reduce_by_key(rows.keys[0], rows.values[0]))


def group_by(
    keys: Array | Sequence[Array], aggregates: Aggregates = (), /, *, partitions: int | None = None
) -> Groups:
    """As `warpmill.group_by`, with Dask arrays as the keys and in the aggregates.

    The results have `partitions` chunks of unknown sizes, by default as many as the first key.
    """
    columns = [flat(key) for key in (keys if isinstance(keys, list | tuple) else [keys])]
    key_types = [key.dtype for key in wm.group_by(list(map(stand_in, columns))).keys]
    key_count = len(columns)
    reductions = [_reduction(each, columns) for each in read_aggregates(aggregates)]
    columns = [_align(column, columns[0]) for column in columns]
    partitions = count_partitions(partitions, columns[0])

    graph = Graph("group-by", columns, key_count, repr(reductions), partitions)
    needs_starts = any(isinstance(reduction, Position) for reduction in reductions)
    starts = _starts(graph, columns[0]) if needs_starts else None
    runs = [
        graph.add("group-chunk", _group_chunk, key_count, reductions, starts, i, *chunks)
        for i, chunks in enumerate(zip(*map(chunks_of, columns), strict=True))
    ]
    tables = repartition(graph, runs, GroupOrder(key_count), partitions)
    groups = [
        graph.add("group-partition", _group_partition, key_count, reductions, table)
        for table in tables
    ]
    dtypes = key_types + [reduction.dtype for reduction in reductions]
    results = tuple(graph.column(groups, i, dtype) for i, dtype in enumerate(dtypes))
    return Groups(results[:key_count], results[key_count:])


def _reduction(aggregate: wm.Aggregate, columns: list[Array]) -> Reduction:
    """Adds the aggregate's array to `columns`, unless it is there."""
    op, x, dtype, skip_nan = aggregate
    array = columns[0] if x is None else flat(x)
    result = wm.reduce(stand_in(array), op, dtype=dtype).dtype
    names = [column.name for column in columns]
    if array.name not in names:
        columns.append(array)
    column = None if x is None else [*names, array.name].index(array.name)
    return KINDS.get(op, Reduction)(op, column, result, bool(skip_nan))


def _align(column: Array, first: Array) -> Array:
    """In the chunks of `first`. Those of unknown sizes are left to the daemon to compare."""
    if math.isnan(first.size + column.size):
        if column.npartitions != first.npartitions:
            raise ValueError(
                f"arrays of {first.npartitions} and {column.npartitions} chunks cannot be lined up "
                "while their sizes are unknown; call compute_chunk_sizes() on them"
            )
        return column
    if column.size != first.size:
        raise ValueError(
            f"arrays of {first.size} and {column.size} elements do not match; give keys and "
            "aggregates of one length"
        )
    # An empty array would keep its own chunks through a rechunk.
    aligned: Array = column.rechunk(first.chunks) if column.size else first.astype(column.dtype)
    return aligned


def _starts(graph: Graph, x: Array) -> TaskRef:
    """The index at which each chunk starts."""
    lengths = [
        graph.add("length", len, chunk) if math.isnan(length) else length
        for chunk, length in zip(chunks_of(x), x.chunks[0], strict=True)
    ]
    return graph.add("starts", _running_totals, *lengths)


def _running_totals(*lengths: int) -> NDArray:
    return np.cumsum([0, *lengths])


def _share_out(
    reductions: Sequence[Reduction], arrays: Sequence[wm.Array]
) -> Iterator[list[wm.Array]]:
    """Each reduction's own of the arrays, which are those of all of them in turn."""
    rest = iter(arrays)
    return (list(itertools.islice(rest, reduction.width)) for reduction in reductions)


def _group_chunk(
    key_count: int,
    reductions: Sequence[Reduction],
    starts: NDArray | None,
    index: int,
    *chunks: NDArray,
) -> Table:
    columns = [wm.asarray(chunk) for chunk in chunks]
    begun = [r.begin(None if r.column is None else columns[r.column]) for r in reductions]
    groups = wm.group_by(columns[:key_count], list(itertools.chain(*begun)))
    start = 0 if starts is None else int(starts[index])
    partials = zip(reductions, _share_out(reductions, groups.aggregates), strict=True)
    return compute(*groups.keys, *itertools.chain(*(r.shift(own, start) for r, own in partials)))


def _group_partition(key_count: int, reductions: Sequence[Reduction], table: Table) -> Table:
    """A group's rows are in the order of their chunks, so its first key and first tie still win."""
    columns = [wm.asarray(column) for column in table]
    partials = list(_share_out(reductions, columns[key_count:]))
    combining = [r.combine(own) for r, own in zip(reductions, partials, strict=True)]
    groups = wm.group_by(columns[:key_count], list(itertools.chain(*combining)))
    each = zip(reductions, partials, _share_out(reductions, groups.aggregates), strict=True)
    return compute(*groups.keys, *(r.finish(own, combined) for r, own, combined in each))
