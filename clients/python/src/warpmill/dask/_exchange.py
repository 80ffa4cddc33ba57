"""The tasks by whose dependencies Dask moves each row to its partition.

P sources and Q destinations take P x Q pieces, each of which is a task. Where that is too many,
rows go by way of relays, which makes it about (P + Q) x sqrt(P).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from dask.task_spec import TaskRef

from warpmill._dtypes import NDArray
from warpmill.dask._graph import Graph, batches
from warpmill.dask._order import Order
from warpmill.dask._splitting import find_bounds
from warpmill.dask._tables import Table, concatenate

FAN_OUT = 64  # With more sources than this, and more destinations too, there are relays.


class Parcel(NamedTuple):
    """Rows, and where each stretch of them is to go. Those in no stretch go nowhere."""

    rows: Table
    destinations: NDArray
    starts: NDArray
    stops: NDArray


def repartition(
    graph: Graph, runs: Sequence[TaskRef], order: Order, partitions: int
) -> list[TaskRef]:
    """Tables that each hold one range of the order: a sorted stretch from each run in turn."""
    bounds = find_bounds(graph, runs, order, partitions)
    parcels = [graph.add("address", _address, *pair) for pair in zip(runs, bounds, strict=True)]
    return deliver(graph, parcels, range(partitions))


def deliver(graph: Graph, parcels: Sequence[TaskRef], destinations: range) -> list[TaskRef]:
    """For each destination, a table of the rows that are addressed to it, in the parcels' order."""
    fewest = min(len(parcels), len(destinations))
    if fewest <= FAN_OUT:
        return [
            graph.add("receive", _receive, *_pieces(graph, parcels, range(each, each + 1)))
            for each in destinations
        ]
    # A relay serves neighbouring sources, which keeps the rows in order, and destinations that lie
    # far apart, which keeps the relays even when the input is nearly sorted already.
    ways = min(FAN_OUT, math.ceil(math.sqrt(fewest)))
    delivered: dict[int, TaskRef] = {}
    for way in range(ways):
        served = destinations[way::ways]
        pieces = _pieces(graph, parcels, served)
        relays = [graph.add("relay", _relay, *batch) for batch in batches(pieces, ways)]
        delivered.update(zip(served, deliver(graph, relays, served), strict=True))
    return [delivered[each] for each in destinations]


def _pieces(graph: Graph, parcels: Sequence[TaskRef], destinations: range) -> list[TaskRef]:
    # Dask's work stealing knows this name, and leaves such a task beside its far larger input.
    return [graph.add("split-stage", _piece, parcel, destinations) for parcel in parcels]


def _address(run: Table, bounds: NDArray) -> Parcel:
    return Parcel(run, np.arange(len(bounds) - 1), bounds[:-1], bounds[1:])


def _piece(parcel: Parcel, destinations: range) -> Parcel:
    """A copy, because a view would keep the whole parcel in memory where Dask cannot see it."""
    kept = np.isin(parcel.destinations, destinations) & (parcel.starts < parcel.stops)
    starts, stops = parcel.starts[kept], parcel.stops[kept]
    spans = list(map(slice, starts, stops)) or [slice(0)]
    rows = tuple(np.concatenate([column[span] for span in spans]) for column in parcel.rows)
    return _end_to_end(rows, parcel.destinations[kept], stops - starts)


def _relay(*pieces: Parcel) -> Parcel:
    stretches = concatenate((piece.destinations, piece.stops - piece.starts) for piece in pieces)
    return _end_to_end(_receive(*pieces), *stretches)


def _receive(*pieces: Parcel) -> Table:
    return concatenate(piece.rows for piece in pieces)


def _end_to_end(rows: Table, destinations: NDArray, lengths: NDArray) -> Parcel:
    stops = np.cumsum(lengths)
    return Parcel(rows, destinations, stops - lengths, stops)
