"""Functions that put elements in order, or need them in order."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, TypedDict, Unpack

from warpmill import _times
from warpmill._array import Array, ArrayLike, Index, asarray
from warpmill._dtypes import BOOL, FLOAT64, INT64, DType, is_time
from warpmill._elementwise import isnan
from warpmill._graph import Message, Shape
from warpmill._steps import (
    UNKNOWN,
    Columns,
    Step,
    along_rows,
    choose,
    columns,
    common_shape,
    dtypes_of,
    flat_shape,
    known,
    numbers,
    unify,
)
from warpmill.v1 import ordering_pb2

Bits: TypeAlias = tuple[int, int] | None
QuantileMethod: TypeAlias = Literal["linear", "lower", "higher", "nearest", "midpoint"]
MergeMode: TypeAlias = Literal[
    "merge", "union", "intersection", "difference", "symmetric_difference"
]

_METHODS = {name.lower(): value for name, value in ordering_pb2.Quantile.Method.items()}
_MODES = {name.lower(): value for name, value in ordering_pb2.Merge.Mode.items()}


class SortedRows(NamedTuple):
    keys: tuple[Array, ...]
    values: tuple[Array, ...]
    indices: Array


class MergedRows(NamedTuple):
    keys: Array
    values: tuple[Array, ...]


class TopK(NamedTuple):
    values: Array
    indices: Array


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def _key(x: Array, descending: bool) -> Array:
    """What to order `x` by. NaT is the lowest of the ticks, so a descending sort has it last."""
    return x if descending else _times.nat_last(x)


def _from_key(key: Array, dtype: DType, descending: bool) -> Array:
    return key if descending else _times.from_nat_last(key, dtype)


def sort_by(
    keys: Columns,
    /,
    values: Columns = (),
    *,
    descending: bool | Sequence[bool] = False,
    bits: Sequence[Bits] | None = None,
    axis: int | None = -1,
    offsets: "ArrayLike | None" = None,
) -> SortedRows:
    """Sorts rows stably by one or more keys, each of which breaks the ties of those before it.

    `descending` is for all keys or for each. `bits` has for each key None, or the bits to compare
    as (begin, end). Only the results that a job uses are computed.
    """
    by, carried, step = columns(keys), columns(values), Step("sort")
    if not by:
        raise ValueError("keys: give at least one array")
    directions = list(descending) if isinstance(descending, Sequence) else [descending] * len(by)
    spans = [None] * len(by) if bits is None else bits
    for field, each in (("descending", directions), ("bits", spans)):
        if len(each) != len(by):
            raise ValueError(f"{field}: has {len(each)} entries for {len(by)} keys")
    ordered = list(map(_key, by, directions))
    step.write(
        keys=[
            {
                "array": step.name(key),
                "descending": bool(direction),
                "bits": span and {"begin": span[0], "end": span[1]},
            }
            for key, direction, span in zip(ordered, directions, spans, strict=True)
        ],
        values=step.names(carried),
        segments=step.segments(by[0], axis, offsets),
    )
    shape = flat_shape(by[0]) if axis is None else common_shape(by + carried)
    *results, indices = step.results([*dtypes_of(ordered + carried), INT64], shape)
    sorted_keys = tuple(map(_from_key, results, dtypes_of(by), directions))
    return SortedRows(sorted_keys, tuple(results[len(by) :]), indices)


class SortOptions(TypedDict, total=False):
    """Those of `sort_by`'s options that are the same for one key."""

    axis: int | None
    offsets: "ArrayLike | None"
    descending: bool


def sort(
    x: ArrayLike, /, *, stable: bool = True, bits: Bits = None, **options: Unpack[SortOptions]
) -> Array:
    """Sorts each row, the flat array (`axis=None`), or each stretch between `offsets`.

    It is always stable, and NaN and NaT go last in both directions.
    """
    return sort_by([asarray(x)], bits=[bits], **options).keys[0]


def argsort(
    x: ArrayLike, /, *, stable: bool = True, bits: Bits = None, **options: Unpack[SortOptions]
) -> Array:
    """The indices that `sort` would take the elements from, within each row or segment."""
    return sort_by([asarray(x)], bits=[bits], **options).indices


def top_k(
    x: ArrayLike,
    k: Index,
    /,
    *,
    lowest: bool = False,
    axis: int | None = -1,
    offsets: "ArrayLike | None" = None,
) -> TopK:
    """The first `k` of the descending sort, or with `lowest` of the ascending one.

    It gives all the elements if there are fewer. Segments' results come one after another.
    """
    x, step = asarray(x), Step("top_k")
    key = _key(x, not lowest)
    segments = step.segments(x, axis, offsets)
    step.write(array=step.name(key), k=step.expression(k), lowest=lowest, segments=segments)
    *rows, length = x.shape if along_rows(x, axis) else flat_shape(x)
    most = known(k)
    if rows and most is None:
        raise ValueError("k: it must be known for an array of rows; call .item() on it")
    unknown = most is None or length is None or offsets is not None
    shape: Shape = UNKNOWN if unknown else (*rows, min(most or 0, length or 0))
    values, indices = step.results([key.dtype, INT64], shape)
    return TopK(_from_key(values, x.dtype, not lowest), indices)


def quantile(
    x: ArrayLike, q: ArrayLike, /, *, method: QuantileMethod = "linear", skip_nan: bool = False
) -> Array:
    """The float64 quantiles of the flat array, for fractions `q` from 0 to 1, as in NumPy."""
    fractions, step = numbers(q, "quantile"), Step("quantile")
    step.write(
        array=step.name(numbers(x, "quantile")),
        fractions=step.name(fractions),
        method=choose(_METHODS, method, "method"),
        skip_nan=skip_nan,
    )
    return step.result(FLOAT64, fractions.shape)


def unique_all(x: ArrayLike, /) -> UniqueAll:
    """The distinct elements in ascending order, where each first occurs in the flat array, the
    index among them of each element of `x`, and how often each occurs. Every NaN is distinct."""
    x, step = asarray(x), Step("unique")
    key = _times.nat_last(x)
    step.write(array=step.name(key))
    values, counts, indices = step.results([key.dtype, INT64, INT64], UNKNOWN)
    inverse = step.result(INT64, x.shape or (1,), 3)
    return UniqueAll(_times.from_nat_last(values, x.dtype), indices, inverse, counts)


def unique_counts(x: ArrayLike, /) -> UniqueCounts:
    """Those two results of `unique_all`."""
    found = unique_all(x)
    return UniqueCounts(found.values, found.counts)


def unique_inverse(x: ArrayLike, /) -> UniqueInverse:
    """Those two results of `unique_all`."""
    found = unique_all(x)
    return UniqueInverse(found.values, found.inverse_indices)


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Every NaN is distinct."""
    return unique_all(x).values


class _Pair(NamedTuple):
    left: Array
    right: Array
    dtype: DType


def _comparable(x1: ArrayLike, x2: ArrayLike) -> _Pair:
    (left, right), dtype = unify(asarray(x1), asarray(x2))
    return _Pair(asarray(left), asarray(right), dtype)


def searchsorted(
    x1: ArrayLike, x2: ArrayLike, /, *, side: Literal["left", "right"] = "left"
) -> Array:
    """Where each of `x2` would go in the ascending `x1`: before or after those that it equals."""
    ordered, values, _ = _comparable(x1, x2)
    step = Step("search_sorted")
    step.write(
        sorted=step.name(_times.nat_last(ordered)),
        values=step.name(_times.nat_last(values)),
        right=choose({"left": False, "right": True}, side, "side"),
    )
    return step.result(INT64, values.shape)


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each of `x1` equals any of `x2`, which need not be sorted."""
    values, candidates, dtype = _comparable(x1, x2)
    step = Step("is_in")
    step.write(values=step.name(values), candidates=step.name(candidates))
    found = step.result(BOOL, values.shape)
    if is_time(dtype):
        found &= ~isnan(values)
    return ~found if invert else found


def merge_by_key(
    keys1: ArrayLike,
    values1: Columns,
    keys2: ArrayLike,
    values2: Columns,
    /,
    *,
    mode: MergeMode = "merge",
) -> MergedRows:
    """As `merge`, with columns of values that stay beside their keys."""
    left, right, dtype = _comparable(keys1, keys2)
    lefts, rights = columns(values1), columns(values2)
    if len(lefts) != len(rights):
        raise ValueError(f"values2: has {len(rights)} columns, but values1 has {len(lefts)}")
    pairs, step = list(map(_comparable, lefts, rights)), Step("merge")

    def side(keys: Array, values: list[Array]) -> Message:
        return {"keys": step.name(_times.nat_last(keys)), "values": step.names(values)}

    step.write(
        left=side(left, [pair.left for pair in pairs]),
        right=side(right, [pair.right for pair in pairs]),
        mode=choose(_MODES, mode, "mode"),
    )
    merged = step.result(INT64 if is_time(dtype) else dtype, UNKNOWN)
    values = step.results([pair.dtype for pair in pairs], UNKNOWN, 1)
    return MergedRows(_times.from_nat_last(merged, dtype), values)


def merge(x1: ArrayLike, x2: ArrayLike, /, *, mode: MergeMode = "merge") -> Array:
    """Combines two ascending arrays into one. The set modes treat repeats as C++'s do."""
    return merge_by_key(x1, (), x2, (), mode=mode).keys
