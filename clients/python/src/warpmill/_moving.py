"""Functions that make, pick and move elements."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from warpmill._array import Array, ArrayLike, Index, asarray
from warpmill._dtypes import BOOL, FLOAT64, INT64, element_type, is_time, to_wire
from warpmill._elementwise import astype, where
from warpmill._graph import Shape, count_of
from warpmill._steps import (
    UNKNOWN,
    Step,
    along_rows,
    common_shape,
    flat_shape,
    known,
    numbers,
    operand,
    row_count,
    row_length,
    unify,
)


class Partition(NamedTuple):
    selected: Array
    rejected: Array


def arange(
    start: ArrayLike,
    /,
    stop: "ArrayLike | None" = None,
    step: ArrayLike = 1,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """Evenly spaced numbers, which take no memory. The bounds may be lazy scalars."""
    given = (0, start, step) if stop is None else (start, stop, step)
    whole = all(numbers(bound, "arange").dtype.kind in "biu" for bound in given)
    element = element_type((INT64 if whole else FLOAT64) if dtype is None else dtype)
    first, end, stride = map(known, given)
    length = None if first is None or end is None or not stride else -((first - end) // stride)
    making = Step("arange")
    bounds = dict(zip(("start", "stop", "step"), map(making.expression, given), strict=True))
    making.write(**bounds, type=to_wire(element))
    return making.result(element, UNKNOWN if length is None else (max(length, 0),))


def full(
    shape: "Index | Sequence[int]", fill_value: ArrayLike, *, dtype: DTypeLike | None = None
) -> Array:
    """Copies of one value, which take no memory."""
    value = asarray(fill_value, dtype=dtype)
    step = Step("fill")
    length = math.prod(shape) if isinstance(shape, Sequence) else shape
    step.write(value=step.expression(value), length=step.expression(length))
    flat = step.result(value.dtype, (known(length),))
    return reshape(flat, shape) if isinstance(shape, Sequence) else flat


def zeros(shape: "Index | Sequence[int]", *, dtype: DTypeLike = FLOAT64) -> Array:
    """As `full`, with 0."""
    return full(shape, 0, dtype=dtype)


def ones(shape: "Index | Sequence[int]", *, dtype: DTypeLike = FLOAT64) -> Array:
    """As `full`, with 1."""
    return full(shape, 1, dtype=dtype)


def random(
    size: Index, *, seed: int, dtype: DTypeLike = FLOAT64, below: "Index | None" = None
) -> Array:
    """Uniform floats in [0, 1), or integers of all bits or in [0, below). No use as secrets."""
    element = element_type(dtype)
    step = Step("random")
    step.write(
        seed=seed, type=to_wire(element), length=step.expression(size), below=step.expression(below)
    )
    return step.result(element, (known(size),))


def shuffle(x: ArrayLike, /, *, seed: int) -> Array:
    """The flat array in an order that depends only on the seed and its length."""
    x, step = asarray(x), Step("shuffle")
    return step.write(values=[step.name(x)], seed=seed).result(x.dtype, flat_shape(x))


def reshape(x: ArrayLike, /, shape: int | Sequence[int]) -> Array:
    """The same elements in C order. If their number is unknown, the first length must be -1."""
    x = asarray(x)
    lengths = np.atleast_1d(np.asarray(shape, INT64)).tolist()
    result: Shape
    if (count := count_of(x.shape)) is not None:
        result = np.broadcast_to(False, count).reshape(lengths).shape
    elif lengths[:1] == [-1] and all(length > 0 for length in lengths[1:]):
        result = (None, *lengths[1:])
    else:
        raise ValueError(f"shape: the array's length is unknown, so give (-1, ...), not {shape}")
    if x.shape and not result:
        return take(x, 0)
    return (concat([x], axis=None) if result and not x.shape else x)._as(x.dtype, result)


def subscript(x: Array, key: "slice | ArrayLike") -> Array:
    """`x[key]`, for a slice, a mask, an index or an array of indices."""
    if key is None or key is Ellipsis or isinstance(key, tuple):  # type: ignore[comparison-overlap]
        raise IndexError(f"cannot index by {key!r}; give one slice, mask, index or array of them")
    if isinstance(key, slice):
        return _slice(_flat_only(x, "a slice"), key)
    index = _indices(key)
    if index.dtype != BOOL:
        return take(_flat_only(x, "an index"), index)
    if index.ndim != x.ndim:
        raise IndexError(f"a mask of shape {index.shape} does not fit an array of {x.shape}")
    return _split("select", x, index).result(x.dtype, UNKNOWN)


def _flat_only(x: Array, what: str) -> Array:
    if x.ndim != 1:
        raise IndexError(f"{what} needs a 1-D array, not one of shape {x.shape}; use .reshape(-1)")
    return x


def _indices(given: ArrayLike) -> Array:
    """NumPy would take an empty list for floats."""
    if isinstance(given, list) and not given:
        return asarray(given, dtype=INT64)
    return numbers(given, "indexing")


def _slice(x: Array, key: slice) -> Array:
    bounds = {"start": key.start, "stop": key.stop, "step": key.step}
    length = x.shape[0]
    if length is not None and not any(isinstance(bound, Array) for bound in bounds.values()):
        length = len(range(length)[key])
    else:
        length = None
    step = Step("slice")
    fields = {name: step.expression(bound) for name, bound in bounds.items()}
    return step.write(array=step.name(x), **fields).result(x.dtype, (length,))


def _split(kind: str, x: Array, condition: Array) -> Step:
    common_shape([x, condition])
    step = Step(kind)
    return step.write(values=[step.name(x)], where=step.expression(condition))


def partition_by(x: ArrayLike, condition: ArrayLike, /) -> Partition:
    """The elements where the condition holds, and the others, both in input order."""
    x = asarray(x)
    step = _split("partition", x, asarray(condition))
    return Partition(*step.results([x.dtype, x.dtype], UNKNOWN))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero."""
    x, step = asarray(x), Step("nonzero")
    flat = step.write(where=step.expression(x)).result(INT64, UNKNOWN)
    inner = []
    for length in reversed(x.shape[1:]):
        inner.append(flat % (length or 1))
        flat //= length or 1
    return (flat, *reversed(inner))


def find(condition: ArrayLike, /) -> Array:
    """The first flat index at which the condition holds, or -1."""
    step = Step("find")
    return step.write(where=step.expression(asarray(condition))).result(INT64, ())


def take(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = None) -> Array:
    """The elements at these indices of the flat array, or with `axis=-1` of each row."""
    x, picks = asarray(x), _indices(indices)
    if along_rows(x, axis):
        per_row = count_of(picks.shape)
        if per_row is None:
            raise ValueError("indices: to take from rows, their number must be known; persist them")
        tiled = take(picks, arange(row_count(x) * per_row) % max(per_row, 1))
        return _take_from_rows(x, tiled, per_row)._as(x.dtype, (*x.shape[:-1], *picks.shape))
    step = Step("gather")
    return step.write(array=step.name(x), indices=step.name(picks)).result(x.dtype, picks.shape)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, *, axis: int = -1) -> Array:
    """From each row of `x`, the elements at that row of `indices`, such as `argsort` gives."""
    x, picks = asarray(x), _indices(indices)
    if picks.ndim != x.ndim or picks.shape[:-1] != x.shape[:-1]:
        raise ValueError(f"indices: shape {picks.shape} does not have the rows of {x.shape}")
    if not along_rows(x, axis):
        return take(x, picks)
    return _take_from_rows(x, reshape(picks, -1), row_length(picks))._as(x.dtype, picks.shape)


def _take_from_rows(x: Array, picks: Array, per_row: int) -> Array:
    """An index outside its row is sent outside the array, where the daemon reports it."""
    width = row_length(x)
    start = arange(picks.size) // max(per_row, 1) * width
    inside = (picks >= -width) & (picks < width)
    return take(x, where(inside, start + astype(picks, INT64) % max(width, 1), x.size))


def scatter(x: ArrayLike, indices: ArrayLike, values: ArrayLike, /) -> Array:
    """A copy of `x` with `values` at these flat indices. The last writer to an index wins."""
    x, step = asarray(x), Step("scatter")
    new = astype(values, x.dtype) if is_time(x.dtype) else operand(values)
    step.write(
        array=step.name(x), indices=step.name(_indices(indices)), values=step.expression(new)
    )
    return step.result(x.dtype, x.shape or (1,))


def concat(arrays: Sequence[ArrayLike], /, *, axis: int | None = 0) -> Array:
    """The arrays one after another, along the first axis or flat. A scalar is one element."""
    if axis not in (None, 0, -1):
        raise ValueError(f"axis: {axis} is not 0; arrays join along their first axis, or flat")
    operands, dtype = unify(*arrays)
    parts = [x if isinstance(x, Array) else asarray(x, dtype=dtype) for x in operands]
    rows = {() if axis is None else x.shape[1:] for x in parts}
    if len(rows) > 1 or (axis == -1 and rows != {()}):
        raise ValueError(f"cannot join shapes {[x.shape for x in parts]} along axis {axis}")
    lengths = [count_of(x.shape if axis is None else x.shape[:1]) for x in parts]
    length = None if None in lengths else sum(filter(None, lengths))
    step = Step("concat")
    return step.write(arrays=step.names(parts)).result(dtype, (length, *rows.pop()))


def repeat(x: ArrayLike, repeats: ArrayLike, /) -> Array:
    """Each element of the flat array so many times, which undoes `run_length_encode`."""
    x, step = asarray(x), Step("repeat")
    step.write(values=[step.name(x)], counts=step.expression(repeats))
    length, times = known(x.size), known(repeats)
    return step.result(x.dtype, UNKNOWN if length is None or times is None else (length * times,))


def flip(x: ArrayLike, /, *, axis: int | None = None) -> Array:
    """The elements in reverse order: all of them, or with `axis=-1` those of each row."""
    x = asarray(x)
    if along_rows(x, axis):
        return take(x, arange(row_length(x) - 1, -1, -1), axis=axis)
    return reshape(x, -1)[::-1]._as(x.dtype, x.shape) if x.shape else x


def diff(x: ArrayLike, /, *, axis: int = -1, n: int = 1) -> Array:
    """Each element minus the one before it, `n` times over. For booleans, whether they differ."""
    x = asarray(x)
    if n < 0:
        raise ValueError(f"n: {n} is negative; give how many times to take differences")
    for _ in range(n):
        if along_rows(x, axis):
            before = arange(row_length(x) - 1)
            earlier, later = take(x, before, axis=axis), take(x, before + 1, axis=axis)
        else:
            earlier, later = x[:-1], x[1:]
        x = later != earlier if x.dtype == BOOL else later - earlier
    return x


def adjacent_difference(x: ArrayLike, /) -> Array:
    """As `diff` of the flat array, but as long as it: the first element comes first."""
    x, step = numbers(x, "adjacent_difference"), Step("adjacent_difference")
    return step.write(array=step.name(x)).result(x.dtype, flat_shape(x))
