"""What each command asks of the daemon. Every one is a single job."""

import operator
import re
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import reduce as fold_left

import numpy as np

import warpmill as wm
from warpmill.cli import aggregates
from warpmill.cli.aggregates import Request
from warpmill.cli.conditions import condition
from warpmill.cli.errors import CommandError
from warpmill.cli.series import Series
from warpmill.cli.table import ArrayColumn, Column, Output, Result, Table

Command = Callable[[Table, Namespace], Result]

_DIRECTION = re.compile(r"(.*):(asc|desc)", re.DOTALL)


def sort(table: Table, args: Namespace) -> Result:
    return _rows(table, args, _order(_sort_keys(table, args.by, args.descending)))


def top(table: Table, args: Namespace) -> Result:
    keys = _sort_keys(table, args.by, descending=not args.lowest)
    k = min(args.k, len(table))
    if len(keys) > 1:
        return _rows(table, args, _order(keys)[:k])
    [(values, descending)] = keys
    return _rows(table, args, wm.top_k(values, k, lowest=not descending).indices)


def select(table: Table, args: Namespace) -> Result:
    holds = fold_left(operator.and_, (condition(table, text) for text in args.where))
    return _rows(table, args, wm.nonzero(holds)[0])


def reduce(table: Table, args: Namespace) -> Result:
    requests: list[Request] = args.requests
    if not requests:
        if len(table.columns) > 1:
            raise CommandError("say what to compute, as in --mean COLUMN or --count")
        only = table.columns[0].name
        requests = [Request(name, only) for name in ("count", "sum", "mean", "min", "max")]
    if not len(table) and any(request.statistic in ("min", "max") for request in requests):
        raise CommandError("the input has no rows, so it has no min or max")
    pending = aggregates.aggregate(table, requests, lambda op, x: wm.reduce(x, op))
    return Result(table, aggregates.compute(pending))


def scan(table: Table, args: Namespace) -> Result:
    def running(op: wm.Operator, x: wm.Array) -> wm.Array:
        return wm.scan(x, op, exclusive=args.exclusive, reverse=args.reverse)

    kept = _kept_columns(table, args) if args.columns or len(table.columns) > 1 else []
    pending = aggregates.accumulate(table, args.requests or [Request("sum", None)], running)
    return Result(table, [Output(c.name, c) for c in kept] + aggregates.compute(pending))


def group(table: Table, args: Namespace) -> Result:
    return _groups(table, table.select(args.by, "--by"), args.requests or [Request("count", None)])


def unique(table: Table, args: Namespace) -> Result:
    columns = table.select(args.by, "--by") if args.by else table.columns
    return _groups(table, columns, [Request("count", None)] if args.count else [])


def histogram(table: Table, args: Namespace) -> Result:
    if args.range and not 0 < args.range[1] - args.range[0] < np.inf:
        raise CommandError(f"--range: {args.range} must be finite and rise from LOW to HIGH")
    values = wm.astype(_finite(Series.of(table.column(args.of, "--of").numbers())), np.float64)
    found = wm.histogram(values, args.bins, args.range)
    counts, edges = wm.compute(found.counts, found.edges)
    columns = {"low": edges[:-1], "high": edges[1:], "count": counts}
    return Result(table, [Output(name, ArrayColumn(name, x)) for name, x in columns.items()])


def _finite(series: Series) -> wm.Array:
    if series.is_float:
        return series.values[wm.isfinite(series.values)]
    return series.values if series.mask is None else series.values[series.mask]


def _kept_columns(table: Table, args: Namespace) -> Sequence[Column]:
    return table.select(args.columns, "--columns") if args.columns else table.columns


def _rows(table: Table, args: Namespace, rows: wm.Array) -> Result:
    columns = _kept_columns(table, args)
    indices = rows.numpy()
    return Result(table, [Output(column.name, column, indices) for column in columns])


def _sort_keys(table: Table, lists: list[str], descending: bool) -> list[tuple[wm.Array, bool]]:
    if not lists:
        return Series.of(table.column(None, "--by").key()).sort_keys(descending)
    keys = []
    for name in table.split(lists):
        directed = None if table.has(name) else _DIRECTION.fullmatch(name)
        series = Series.of(table.column(directed[1] if directed else name, "--by").key())
        keys += series.sort_keys(directed[2] == "desc" if directed else descending)
    return keys


def _order(keys: list[tuple[wm.Array, bool]]) -> wm.Array:
    return wm.sort_by([key for key, _ in keys], descending=[down for _, down in keys]).indices


def _groups(table: Table, columns: Sequence[Column], requests: Sequence[Request]) -> Result:
    """A group shows the key cells of its first row."""
    keys = [key for column in columns for key, _ in Series.of(column.key()).sort_keys()]

    def fold(op: wm.Operator, x: wm.Array) -> wm.Array:
        return wm.group_by(keys, [wm.Aggregate(op, x)]).aggregates[0]

    first_rows = fold("min", wm.arange(len(table)))
    pending = [aggregates.cells_at(column.name, column, first_rows) for column in columns]
    return Result(table, aggregates.compute(pending + aggregates.aggregate(table, requests, fold)))
