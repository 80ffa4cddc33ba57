"""Cuts sorted runs into partitions of nearly one size, by a sample of each.

Rows are ordered by their keys, then by their run, and then by their position in it. No two tie in
that order, so equal keys divide as evenly as any others, and stay in the order of the input.

Each sampled row stands for a stride of its run, so a partition is off by at most a stride for each
run and one more. With n rows in P runs, none of Q partitions has more than 1.25 n/Q + 24 P.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from dask.task_spec import TaskRef

import warpmill as wm
from warpmill._dtypes import NDArray
from warpmill.dask._graph import Graph
from warpmill.dask._order import Order
from warpmill.dask._tables import Table, compute, concatenate, take

_SAMPLES_PER_PARTITION = 8
_SPARE_SAMPLES = 256
_LEAST_STRIDE = 8  # One task gets all the samples, which must not add up to the array.
# Runs of like data that were sampled at the same positions would all err the same way. Multiples
# of this number, modulo 1, stagger any number of them evenly.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class _Sample(NamedTuple):
    keys: Table
    positions: range


class _Splitters(NamedTuple):
    """The first row of each partition but the first. There are none if nothing was sampled."""

    keys: Table
    runs: NDArray  # -1, before every run, where all the rows with these keys must stay together.
    positions: NDArray


def find_bounds(
    graph: Graph, runs: Sequence[TaskRef], order: Order, partitions: int
) -> list[TaskRef]:
    """For each run, the positions at which the partitions start, and then its length."""
    samples = [
        graph.add("sample", _sample, run, i, order, partitions) for i, run in enumerate(runs)
    ]
    splitters = graph.add("splitters", _choose_splitters, order, partitions, *samples)
    return [
        graph.add("bounds", _bounds, run, i, order, partitions, splitters)
        for i, run in enumerate(runs)
    ]


def _sample(run: Table, index: int, order: Order, partitions: int) -> _Sample:
    length = len(run[0])
    most = _SAMPLES_PER_PARTITION * partitions + _SPARE_SAMPLES
    stride = max(_LEAST_STRIDE, -(-length // most))
    first = int(index * _GOLDEN_RATIO % 1 * stride)
    keys = tuple(column[first::stride].copy() for column in order.keys(run))
    return _Sample(keys, range(first, length, stride))


def _choose_splitters(order: Order, partitions: int, *samples: _Sample) -> _Splitters:
    keys = concatenate(sample.keys for sample in samples)
    firsts, strides, counts = np.transpose([(p.start, p.step, len(p)) for _, p in samples])
    chosen = np.empty(0, np.intp)
    if counts.any():
        by_key = wm.sort_by(list(order.ordinals(keys)), [wm.repeat(strides, counts)])
        rows_so_far = wm.cumulative_sum(by_key.values[0])
        starts = np.arange(1, partitions) * int(strides @ counts) // partitions
        (chosen,) = compute(by_key.indices[wm.searchsorted(rows_so_far, starts, side="right")])
    ends = np.cumsum(counts)
    runs = np.searchsorted(ends, chosen, side="right")
    positions = firsts[runs] + strides[runs] * (chosen - (ends - counts)[runs])
    keys = take(keys, chosen)
    return _Splitters(keys, np.where(order.divisible(keys), runs, -1), positions)


def _bounds(
    run: Table, index: int, order: Order, partitions: int, splitters: _Splitters
) -> NDArray:
    found = order.search(run, splitters.keys, after_ties=index < splitters.runs)
    cuts = np.where(splitters.runs == index, splitters.positions, found)
    return np.concatenate([[0], cuts, np.full(partitions - len(cuts), len(run[0]))])
