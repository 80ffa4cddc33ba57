"""Reductions and scans."""

import functools
from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack, get_args

import numpy as np
from numpy.typing import DTypeLike

from warpmill import _times
from warpmill._array import Array, ArrayLike, asarray
from warpmill._dtypes import BOOL, INT64, DType, element_type, is_time, to_wire
from warpmill._elementwise import astype, isnan, where
from warpmill._graph import Message, Shape
from warpmill._moving import arange, concat, full, reshape, scatter
from warpmill._steps import (
    Columns,
    Step,
    along_rows,
    choose,
    columns,
    flat_shape,
    known,
    numbers,
    row_count,
    row_length,
)

Operator: TypeAlias = Literal[
    "sum", "prod", "min", "max", "argmin", "argmax", "any", "all", "count", "mean",
    "bitwise_and", "bitwise_or", "bitwise_xor",
]  # fmt: skip

OPERATORS = {
    name: name.replace("prod", "product").replace("bitwise", "bit").upper()
    for name in get_args(Operator)
}


class Fold(NamedTuple):
    """An operator, and the array that it is to combine, in the form that the daemon needs."""

    array: Array
    initial: "ArrayLike | None"
    fields: Message
    dtype: DType  # Of the result.
    nat_last: bool  # Whether the result needs `from_nat_last`.

    def result(self, step: Step, shape: Shape, index: int = 0) -> Array:
        if self.nat_last:
            return _times.from_nat_last(step.result(INT64, shape, index), self.dtype)
        return step.result(self.dtype, shape, index)


def fold(
    x: Array, op: Operator, dtype: DTypeLike | None, initial: "ArrayLike | None", skip_nan: bool
) -> Fold:
    fields: Message = {"operator": choose(OPERATORS, op, "op"), "skip_nan": skip_nan}
    if dtype is not None:
        result = element_type(dtype)
        fields["type"] = to_wire(result)
    else:
        result = _result_type(op, x.dtype)
    if not is_time(x.dtype):
        return Fold(x, initial, fields, result, False)
    if op == "count":
        return Fold(where(isnan(x), np.nan, 0.0), initial, fields, result, False)
    if not op.endswith(("min", "max")):
        numbers(x, op)
    # NaT wins or loses by the end of the order at which it is put.
    nat_last = op.endswith("max") != skip_nan
    key = _times.nat_last if nat_last else _times.ticks
    start = None if initial is None else key(astype(initial, x.dtype))
    return Fold(key(x), start, fields, result, nat_last and is_time(result))


@functools.cache
def _result_type(op: Operator, dtype: DType) -> DType:
    if op in ("argmin", "argmax", "count"):
        return INT64
    if op in ("any", "all"):
        return BOOL
    if op in ("sum", "prod", "mean") and dtype.kind in "biu":
        sample: np.generic = getattr(np.ones(1, dtype), op)()
        return sample.dtype
    return dtype


class ReduceOptions(TypedDict, total=False):
    """The options of `reduce`."""

    axis: int | None
    offsets: "ArrayLike | None"
    keepdims: bool
    dtype: DTypeLike | None
    initial: "ArrayLike | None"
    skip_nan: bool


def reduce(
    x: ArrayLike,
    op: Operator,
    /,
    *,
    axis: int | None = None,
    offsets: "ArrayLike | None" = None,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    initial: "ArrayLike | None" = None,
    skip_nan: bool = False,
) -> Array:
    """Combines all elements, those of each row (`axis=-1`), or those between `offsets`.

    `dtype` is the type in which a sum or a product is taken. `initial` takes part as an element
    before the first. NaN and NaT propagate, unless `skip_nan` leaves them out.
    """
    x, step = asarray(x), Step("reduce")
    folding = fold(x, op, dtype, initial, skip_nan)
    cuts = None if offsets is None else asarray(offsets)
    step.write(
        array=step.name(folding.array),
        initial=step.expression(folding.initial),
        segments=step.segments(x, axis, cuts),
        **folding.fields,
    )
    if cuts is not None:
        count = known(cuts.size)
        return folding.result(step, (count and count - 1,))
    if along_rows(x, axis):
        return folding.result(step, (*x.shape[:-1], 1) if keepdims else x.shape[:-1])
    result = folding.result(step, ())
    return reshape(result, (1,) * x.ndim) if keepdims else result


def sum(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """Integers widen to 64 bits; floats are added as float64 and rounded once. See `reduce`."""
    return reduce(x, "sum", **options)


def prod(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """The product, in the type that `sum` would have. See `reduce`."""
    return reduce(x, "prod", **options)


def mean(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """NaN if there are no elements. See `reduce`."""
    return reduce(x, "mean", **options)


def min(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """The lowest element. An empty array needs `initial`. See `reduce`."""
    return reduce(x, "min", **options)


def max(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """The highest element. An empty array needs `initial`. See `reduce`."""
    return reduce(x, "max", **options)


def argmin(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """The index of the first lowest element; -1 for an empty segment. See `reduce`."""
    return reduce(x, "argmin", **options)


def argmax(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """The index of the first highest element; -1 for an empty segment. See `reduce`."""
    return reduce(x, "argmax", **options)


def any(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """Whether any element is not zero. See `reduce`."""
    return reduce(x, "any", **options)


def all(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """Whether no element is zero. See `reduce`."""
    return reduce(x, "all", **options)


def count_nonzero(x: ArrayLike, /, **options: Unpack[ReduceOptions]) -> Array:
    """How many elements are not zero. See `reduce`."""
    return reduce(astype(x, BOOL), "sum", **options)


def scan(
    x: ArrayLike,
    op: Operator,
    /,
    *,
    axis: int | None = None,
    offsets: "ArrayLike | None" = None,
    keys: "Columns | None" = None,
    dtype: DTypeLike | None = None,
    initial: "ArrayLike | None" = None,
    exclusive: bool = False,
    reverse: bool = False,
    skip_nan: bool = False,
) -> Array:
    """At each index, the sum, prod, min, max or bitwise reduction of the elements up to there.

    It starts again in each row (`axis=-1`), at each of `offsets`, or with each run of equal `keys`.
    `exclusive` leaves each element out of its own result. The other options are those of `reduce`.
    """
    x, step = asarray(x), Step("scan")
    folding = fold(x, op, dtype, initial, skip_nan)
    segments = step.segments(x, axis, offsets)
    if keys is not None:
        if segments is not None:
            raise ValueError("keys: the array is cut into rows or by offsets already")
        segments = {"keys": {"arrays": step.names(columns(keys))}}
    step.write(
        array=step.name(folding.array),
        initial=step.expression(folding.initial),
        segments=segments,
        exclusive=exclusive,
        reverse=reverse,
        **folding.fields,
    )
    return folding.result(step, x.shape if along_rows(x, axis) else flat_shape(x))


class CumulativeOptions(TypedDict, total=False):
    """Those of `scan`'s options that the cumulative functions take, besides `axis`."""

    offsets: "ArrayLike | None"
    keys: "Columns | None"
    dtype: DTypeLike | None
    skip_nan: bool


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    include_initial: bool = False,
    **options: Unpack[CumulativeOptions],
) -> Array:
    """Running totals, with a 0 before the first if `include_initial`. See `scan`."""
    totals = scan(x, "sum", axis=axis, **options)
    return _after(0, totals, options) if include_initial else totals


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    include_initial: bool = False,
    **options: Unpack[CumulativeOptions],
) -> Array:
    """Running products, with a 1 before the first if `include_initial`. See `scan`."""
    products = scan(x, "prod", axis=axis, **options)
    return _after(1, products, options) if include_initial else products


def _after(identity: int, x: Array, options: CumulativeOptions) -> Array:
    """Puts the identity at the start of each row."""
    if options.get("offsets") is not None or options.get("keys") is not None:
        raise ValueError("include_initial: not for segments; use wm.scan with exclusive=True")
    first = asarray(identity, dtype=x.dtype)
    if x.ndim == 1:
        return concat([first, x])
    width, index = row_length(x), arange(x.size)
    padded = full(row_count(x) * (width + 1), first)
    rows = scatter(padded, index + index // (width or 1) + 1, x)
    return rows._as(x.dtype, (*x.shape[:-1], width + 1))
