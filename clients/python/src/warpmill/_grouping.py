"""Runs, groups and bins."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from warpmill import _times
from warpmill._array import Array, ArrayLike, Index, asarray
from warpmill._dtypes import FLOAT64, INT64
from warpmill._folding import OPERATORS, Fold, Operator, fold
from warpmill._graph import Message
from warpmill._steps import UNKNOWN, Columns, Step, choose, columns, dtypes_of, known, numbers


class Aggregate(NamedTuple):
    """One reduction of each run or group, with the options of `reduce`.

    "count" needs no array. "argmin" and "argmax" count from the start of the whole array.
    """

    op: Operator
    x: "ArrayLike | None" = None
    dtype: DTypeLike | None = None
    skip_nan: bool = False


Aggregates: TypeAlias = Sequence["Aggregate | tuple[Operator, ArrayLike] | Operator"]


class Groups(NamedTuple):
    keys: tuple[Array, ...]
    aggregates: tuple[Array, ...]


class Runs(NamedTuple):
    keys: tuple[Array, ...]
    values: tuple[Array, ...]
    aggregates: tuple[Array, ...]
    offsets: Array
    lengths: Array


class RunLengths(NamedTuple):
    values: Array
    lengths: Array


class RunSpans(NamedTuple):
    offsets: Array
    lengths: Array


class KeysAndValues(NamedTuple):
    keys: Array
    values: Array


class Histogram(NamedTuple):
    counts: Array
    edges: Array


def read_aggregates(given: Aggregates) -> list[Aggregate]:
    """Each in its full form. The arrays are left as they are, so they may be Dask's."""
    listed = list(given)
    if isinstance(given, str) or not all(isinstance(each, str | tuple | list) for each in listed):
        raise TypeError('aggregates: give a list of them, even of one, as in ["count", ("sum", x)]')
    aggregates = [Aggregate(each) if isinstance(each, str) else Aggregate(*each) for each in listed]
    for op, x, dtype, skip_nan in aggregates:
        choose(OPERATORS, op, "op")
        if x is None and (op != "count" or skip_nan):
            raise ValueError(f"aggregates: this {op!r} needs an array; give it as ({op!r}, x)")
        if dtype is not None and op not in ("sum", "prod"):
            raise ValueError(f"aggregates: {op!r} takes no dtype; only 'sum' and 'prod' do")
    return aggregates


def _write_aggregates(
    step: Step, aggregates: Aggregates, keys: list[Array]
) -> tuple[list[Fold], list[Message]]:
    if not keys:
        raise ValueError("keys: give at least one array")
    folds, messages = [], []
    for op, x, dtype, skip_nan in read_aggregates(aggregates):
        folds.append(
            fold(_times.ticks(keys[0]) if x is None else asarray(x), op, dtype, None, skip_nan)
        )
        array = None if x is None else step.name(folds[-1].array)
        messages.append({"array": array, **folds[-1].fields})
    return folds, messages


def _aggregate_results(step: Step, folds: list[Fold], first: int) -> tuple[Array, ...]:
    return tuple(folding.result(step, UNKNOWN, i) for i, folding in enumerate(folds, first))


def group_by(keys: Columns, aggregates: Aggregates = (), /) -> Groups:
    """Reduces the rows whose keys are all equal, wherever they are. Groups come in key order.

    Each aggregate is an `Aggregate`, a pair such as `("sum", x)`, or "count". NaNs are one group.
    """
    by, step = columns(keys), Step("group_by")
    folds, messages = _write_aggregates(step, aggregates, by)
    ordered = [_times.nat_last(key) for key in by]
    step.write(keys=step.names(ordered), aggregates=messages)
    firsts = map(_times.from_nat_last, step.results(dtypes_of(ordered), UNKNOWN), dtypes_of(by))
    return Groups(tuple(firsts), _aggregate_results(step, folds, len(by)))


def runs(
    keys: Columns,
    /,
    values: Columns = (),
    aggregates: Aggregates = (),
    *,
    non_trivial: bool = False,
) -> Runs:
    """For each run of consecutive rows whose keys are all equal: its first keys and values, its
    aggregates as in `group_by`, and where it lies. `non_trivial` leaves out the runs of one row."""
    by, carried, step = columns(keys), columns(values), Step("runs")
    folds, messages = _write_aggregates(step, aggregates, by)
    step.write(
        keys=step.names(by),
        values=step.names(carried),
        aggregates=messages,
        non_trivial=non_trivial,
    )
    firsts = step.results(dtypes_of(by + carried), UNKNOWN)
    offsets, lengths = step.results([INT64, INT64], UNKNOWN, len(firsts) + len(folds))
    reduced = _aggregate_results(step, folds, len(firsts))
    return Runs(firsts[: len(by)], firsts[len(by) :], reduced, offsets, lengths)


def run_length_encode(x: ArrayLike, /) -> RunLengths:
    """The first element and the length of each run of equal elements."""
    found = runs([asarray(x)])
    return RunLengths(found.keys[0], found.lengths)


def non_trivial_runs(x: ArrayLike, /) -> RunSpans:
    """Where each run of two or more equal elements starts, and its length."""
    found = runs([asarray(x)], non_trivial=True)
    return RunSpans(found.offsets, found.lengths)


def reduce_by_key(keys: ArrayLike, values: ArrayLike, /, op: Operator = "sum") -> KeysAndValues:
    """Reduces the values of each run of equal keys. `group_by` is for keys in any order."""
    found = runs([asarray(keys)], aggregates=[(op, values)])
    return KeysAndValues(found.keys[0], found.aggregates[0])


def histogram(
    x: ArrayLike, /, bins: ArrayLike = 10, range: "tuple[ArrayLike, ArrayLike] | None" = None
) -> Histogram:
    """Counts in a number of even bins over `range`, or between given edges, as in NumPy.

    The last bin includes its upper edge. `range` defaults to the array's own, which NaNs spoil.
    """
    x, cuts, step = numbers(x, "histogram"), numbers(bins, "histogram"), Step("histogram")
    if cuts.shape:
        step.write(array=step.name(x), edges=step.name(cuts))
        edges, edge_type = known(cuts.size), FLOAT64
    else:
        low, high = (None, None) if range is None else map(step.expression, range)
        even = {"bins": step.expression(cuts), "low": low, "high": high}
        step.write(array=step.name(x), even=even)
        count = known(bins)
        edges, edge_type = count and count + 1, np.result_type(x.dtype, 1.0)
    return Histogram(
        step.result(INT64, (edges and edges - 1,)), step.result(edge_type, (edges,), 1)
    )


def bincount(x: ArrayLike, /, weights: "ArrayLike | None" = None, minlength: Index = 0) -> Array:
    """For each integer from 0 to the highest in `x`, its count or the sum of its weights."""
    step = Step("bincount")
    step.write(
        array=step.name(numbers(x, "bincount")),
        weights=None if weights is None else step.name(numbers(weights, "bincount")),
        min_length=step.expression(minlength),
    )
    return step.result(INT64 if weights is None else FLOAT64, UNKNOWN)
