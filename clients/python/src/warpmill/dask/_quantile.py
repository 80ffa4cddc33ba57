"""Exact quantiles: a sort in which only the partitions that hold a wanted rank are made."""

import bisect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from dask.array.core import Array
from dask.base import is_dask_collection
from numpy.typing import ArrayLike

import warpmill as wm
from warpmill._dtypes import FLOAT64, INT64, NDArray
from warpmill.dask._exchange import Parcel, deliver
from warpmill.dask._graph import Graph, chunks_of, flat, stand_in
from warpmill.dask._order import SortOrder
from warpmill.dask._ordering import sort_chunk
from warpmill.dask._splitting import find_bounds
from warpmill.dask._tables import Table, compute

# Where each method reads the sorted array, for a position that may lie between two elements.
_READS_AT: dict[wm.QuantileMethod, Callable[[NDArray], NDArray]] = {
    "linear": lambda position: position,
    "lower": np.floor,
    "higher": np.ceil,
    "nearest": np.rint,
    "midpoint": lambda position: (np.floor(position) + np.ceil(position)) / 2,
}


class _Census(NamedTuple):
    bounds: NDArray
    nans: int


class _Wanted(NamedTuple):
    """The elements below (row 0) and above (row 1) each quantile. If all are NaN, there is no need
    for any, and `partitions` is empty."""

    partitions: NDArray  # Those that hold any. The i-th goes to destination i.
    destinations: NDArray
    ranks: NDArray  # Within the partition.
    weights: NDArray  # How far each quantile lies from the one element towards the other.


def quantile(
    x: Array, q: ArrayLike, /, *, method: wm.QuantileMethod = "linear", skip_nan: bool = False
) -> Array:
    """As `warpmill.quantile`, and as exact. The result is one chunk, of the shape of `q`."""
    x = flat(x)
    if is_dask_collection(q):
        raise TypeError("q: the fractions must be known; compute them first")
    shape = np.shape(q)
    wm.quantile(stand_in(x), 0.5, method=method)
    fractions = np.ravel(q).astype(FLOAT64, casting="same_kind")
    if (outside := fractions[~((fractions >= 0) & (fractions <= 1))]).size:
        raise ValueError(f"q: fractions must lie from 0 to 1, and {outside[0]} does not")

    graph, order = Graph("quantile", [x], fractions, shape, method, skip_nan), SortOrder()
    runs = [graph.add("sort-chunk", sort_chunk, chunk, order) for chunk in chunks_of(x)]
    cut = list(zip(runs, find_bounds(graph, runs, order, len(runs)), strict=True))
    censuses = [graph.add("census", _census, run, bounds) for run, bounds in cut]
    wanted = graph.add("locate", _locate, fractions, method, skip_nan, *censuses)
    parcels = [graph.add("address", _address, run, bounds, wanted) for run, bounds in cut]
    tables = deliver(graph, parcels, range(min(2 * fractions.size, len(runs))))
    picked = [graph.add("pick", _pick, table, i, wanted) for i, table in enumerate(tables)]
    result = graph.add("interpolate", _interpolate, shape, wanted, *picked)
    return graph.whole(result, shape, FLOAT64)


def _census(run: Table, bounds: NDArray) -> _Census:
    (x,) = run
    return _Census(bounds, len(x) - bisect.bisect_left(x, True, key=np.isnan))


def _locate(
    fractions: NDArray, method: wm.QuantileMethod, skip_nan: bool, *censuses: _Census
) -> _Wanted:
    starts = np.sum([census.bounds for census in censuses], axis=0)
    length, nans = starts[-1], sum(census.nans for census in censuses)
    if length == 0:
        raise wm.InvalidArgumentError("quantile: the array is empty")
    if nans == length or (nans and not skip_nan):
        fractions = fractions[:0]
    positions = _READS_AT[method](fractions * (length - nans - 1))
    ranks = np.array([np.floor(positions), np.ceil(positions)], INT64)
    holders = np.searchsorted(starts, ranks, side="right") - 1
    partitions, destinations = np.unique_inverse(holders)
    return _Wanted(partitions, destinations, ranks - starts[holders], positions - ranks[0])


def _address(run: Table, bounds: NDArray, wanted: _Wanted) -> Parcel:
    chosen = wanted.partitions
    return Parcel(run, np.arange(len(chosen)), bounds[chosen], bounds[chosen + 1])


def _pick(table: Table, destination: int, wanted: _Wanted) -> NDArray:
    ranks = wanted.ranks[wanted.destinations == destination]
    return compute(wm.sort(table[0])[ranks].astype(FLOAT64))[0]


def _interpolate(shape: tuple[int, ...], wanted: _Wanted, *picked: NDArray) -> NDArray:
    """Step for step as NumPy and the daemon do, so that the bits agree."""
    if not wanted.partitions.size:
        return np.full(shape, np.nan)
    elements = np.empty(wanted.ranks.shape)
    for destination, found in enumerate(picked):
        elements[wanted.destinations == destination] = found
    (a, b), t = elements, wanted.weights
    with np.errstate(invalid="ignore", over="ignore"):
        between = np.where(t < 0.5, a + (b - a) * t, b - (b - a) * (1 - t))
    return np.where(a == b, a, between).reshape(shape)
