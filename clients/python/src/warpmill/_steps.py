"""What the operations share in writing their steps."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

import warpmill as wm
from warpmill._array import Array, ArrayLike, asarray, constant
from warpmill._dtypes import INT64, DType, is_time
from warpmill._graph import Message, Node, Shape, count_of

Operand: TypeAlias = Array | bool | int | float
"""A Python scalar stays as it is, so that it takes the type of the array that it meets."""

Columns: TypeAlias = "ArrayLike | Sequence[ArrayLike]"
"""One array, or a list or tuple of them."""

UNKNOWN: Shape = (None,)
_SCALARS = (bool, int, float)

T = TypeVar("T")


class Step:
    """Notes the arrays that a step's fields name, and then makes its results."""

    __slots__ = ("_kind", "_node", "_operands")

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._operands: list[Array] = []

    def name(self, x: Array) -> str:
        self._operands.append(x)
        return x._name

    def names(self, arrays: Sequence[Array]) -> list[str]:
        return [self.name(x) for x in arrays]

    def expression(self, x: "ArrayLike | None") -> Message | None:
        if x is None:
            return None
        found = operand(x)
        if isinstance(found, Array):
            return {"array": self.name(found)}
        return {"constant": constant(found)}

    def segments(self, x: Array, axis: int | None, offsets: "ArrayLike | None") -> Message | None:
        """The rows of `x` if `axis` is given and it has several, or else those of `offsets`."""
        if along_rows(x, axis):
            if offsets is not None:
                raise ValueError(f"offsets: they cut a flat array, not one of shape {x.shape}")
            if row_length(x) > 0:
                return {"length": self.expression(row_length(x))}
            offsets = wm.zeros(row_count(x) + 1, dtype=INT64)
        return None if offsets is None else {"offsets": self.name(asarray(offsets))}

    def write(self, **fields: Any) -> "Step":
        """A field that is None is left out."""
        self._node = Node(self._kind, fields, self._operands)
        return self

    def result(self, dtype: DType, shape: Shape, index: int = 0) -> Array:
        return Array(self._node, index, dtype, shape)

    def results(self, dtypes: Sequence[DType], shape: Shape, first: int = 0) -> tuple[Array, ...]:
        return tuple(self.result(dtype, shape, i) for i, dtype in enumerate(dtypes, first))


def operand(x: ArrayLike) -> Operand:
    return x if type(x) in _SCALARS else asarray(x)  # type: ignore[return-value]


def columns(given: Columns) -> list[Array]:
    """A list of numbers is one column, and a list of anything else is several."""
    if isinstance(given, list | tuple) and not (given and all(map(np.isscalar, given))):
        return [asarray(column) for column in given]
    return [asarray(given)]  # type: ignore[arg-type]


def dtypes_of(arrays: Sequence[Array]) -> list[DType]:
    return [x.dtype for x in arrays]


def along_rows(x: Array, axis: int | None) -> bool:
    """Whether an operation along this axis applies to each of several rows."""
    if axis is None:
        return False
    if np.lib.array_utils.normalize_axis_index(axis, x.ndim) != x.ndim - 1:
        raise ValueError(
            f"axis: {axis} is not the last of an array of shape {x.shape}; give -1, or None for "
            "the flat array, or transpose the input"
        )
    return x.ndim > 1


def row_length(x: Array) -> int:
    """For an array of several axes, in which it is always known."""
    return x.shape[-1] or 0


def row_count(x: Array) -> int | Array:
    rows = count_of(x.shape[:-1])
    return x.size // max(row_length(x), 1) if rows is None else rows


def flat_shape(x: Array) -> Shape:
    return (known(x.size),)


def known(count: object) -> int | None:
    """The count, if it is an integer that needs no job to find."""
    return operator.index(count) if isinstance(count, int | np.integer) else None


def common_shape(operands: Sequence[Operand]) -> Shape:
    """Leaves flat arrays to the daemon, which alone knows all their lengths."""
    common: Shape = ()
    for x in operands:
        shape = x._shape if isinstance(x, Array) else ()
        if shape == common or not shape:
            continue
        if common and (shape[1:] != common[1:] or len(shape) != len(common)):
            raise ValueError(
                f"arrays of shapes {common} and {shape} do not match; only scalars are broadcast"
            )
        if not common or common[0] is None:
            common = shape
    return common


def numbers(x: ArrayLike, function: str) -> Array:
    """For the functions that have no meaning for dates and durations."""
    array = asarray(x)
    if is_time(array.dtype):
        raise TypeError(f"{function} does not take {array.dtype}; .view('int64') gives its ticks")
    return array


def choose(choices: Mapping[str, T], given: str, field: str) -> T:
    if given not in choices:
        raise ValueError(f"{field}: {given!r} is not one of {', '.join(choices)}")
    return choices[given]


def unify(*given: ArrayLike) -> tuple[list[Operand], DType]:
    """The operands, with any times in one unit, and their common type."""
    operands = [operand(x) for x in given]
    dtype = np.result_type(*(x.dtype if isinstance(x, Array) else x for x in operands))
    if is_time(dtype):
        return [wm.astype(x, dtype) for x in operands], dtype
    return operands, dtype
