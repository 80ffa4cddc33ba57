"""Sums, means, extremes and counts: of a table, of each group, or running."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

import warpmill as wm
from warpmill.cli.series import Series
from warpmill.cli.table import ArrayColumn, Column, Output, Table

Statistic = Literal["count", "sum", "prod", "mean", "min", "max"]
# Combines an array's elements: all of them, those of each group, or those up to each row.
Fold = Callable[[wm.Operator, wm.Array], wm.Array]


class Request(NamedTuple):
    """A flag such as `--mean temp`."""

    statistic: Statistic
    column: str | None


@dataclass(frozen=True)
class Pending:
    """An output that waits for a job: `finish` takes `arrays` once they are computed."""

    arrays: Sequence[wm.Array]
    finish: Callable[..., Output]


def compute(pending: Sequence[Pending]) -> list[Output]:
    """Runs them all as one job."""
    computed = wm.compute(*(array for each in pending for array in each.arrays))
    flat = (array.reshape(-1) for array in computed)
    return [each.finish(*islice(flat, len(each.arrays))) for each in pending]


def cells_at(name: str, column: Column, rows: wm.Array) -> Pending:
    return Pending([rows], lambda indices: Output(name, column, indices))


def aggregate(table: Table, requests: Sequence[Request], fold: Fold) -> list[Pending]:
    """Missing values are skipped. The mean or extreme of none is missing."""
    pending = []
    for request in requests:
        if request == ("count", None):
            pending.append(_numbers("count", fold("sum", wm.full(len(table), True))))
            continue
        for name, column in _targets(table, request):
            pending.append(_aggregate(name, request.statistic, column, fold))
    return pending


def accumulate(table: Table, requests: Sequence[Request], fold: Fold) -> list[Pending]:
    """A missing value stays missing, and the rows after it go on from the one before."""
    pending = []
    for request in requests:
        for name, column in _targets(table, request):
            series = Series.of(column.numbers())
            pending.append(_folded(name, request.statistic, column, series, fold, ~series.present))
    return pending


def _targets(table: Table, request: Request) -> list[tuple[str, Column]]:
    """The columns that a flag names, each with the name of its result."""
    flag = f"--{request.statistic}"
    if request.column is None:
        return [(request.statistic, table.column(None, flag))]
    columns = table.select([request.column], flag)
    return [(f"{request.statistic}_{column.name.strip()}", column) for column in columns]


def _aggregate(name: str, statistic: Statistic, column: Column, fold: Fold) -> Pending:
    if statistic in ("min", "max"):
        return _extreme(name, statistic, column, fold)
    if statistic == "count":
        return _numbers(name, fold("sum", Series.of(column.key()).present))
    series = Series.of(column.numbers())
    if statistic == "mean":
        count = fold("sum", series.present)
        return _numbers(name, fold("sum", _wide(series.filled("sum"))) / count, count == 0)
    return _folded(name, statistic, column, series, fold)


def _extreme(name: str, statistic: Statistic, column: Column, fold: Fold) -> Pending:
    """Finds the row, so that text, times and long integers come out as they went in."""
    series = Series.of(column.key())
    best = fold("argmin" if statistic == "min" else "argmax", series.filled(statistic))
    # A missing value wins only if every other one equals the identity that stands in for it.
    first = fold("argmax", series.present)
    return cells_at(name, column, wm.where(wm.take(series.present, best), best, first))


def _folded(
    name: str,
    operator: Statistic,
    column: Column,
    series: Series,
    fold: Fold,
    missing: wm.Array | None = None,
) -> Pending:
    """Sums of integers are exact or refused. Other sums, and products, are float64."""
    values = series.filled(operator)
    if operator in ("min", "max"):
        return _numbers(name, fold(operator, values), missing)
    estimate = fold(operator, _wide(values))
    if operator == "prod" or series.is_float:
        return _numbers(name, estimate, missing)
    total = fold(operator, values)
    exact = _numbers(name, total, missing)

    def finish(overflowed: np.ndarray, *arrays: np.ndarray) -> Output:
        if overflowed.item():
            raise column.error("has a sum that does not fit in 64 bits; use --mean")
        return exact.finish(*arrays)

    # A sum that wrapped is a multiple of 2^64 away from the estimate.
    return Pending([wm.any(abs(_wide(total) - estimate) > 2.0**63), *exact.arrays], finish)


def _numbers(name: str, values: wm.Array, missing: wm.Array | None = None) -> Pending:
    arrays = [values] if missing is None else [values, missing]
    return Pending(arrays, lambda *computed: Output(name, ArrayColumn(name, *computed)))


def _wide(values: wm.Array) -> wm.Array:
    return wm.astype(values, np.float64)
