"""Element-wise functions. The daemon decides each result; NumPy only foretells its type."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from warpmill import _times
from warpmill._array import Array, ArrayLike, asarray
from warpmill._dtypes import BOOL, INT64, DType, element_type, is_time, to_wire
from warpmill._graph import Message
from warpmill._steps import Operand, Step, common_shape, operand, unify


def _call(function: str, operands: Sequence[Operand], dtype: DType, *, cast: bool = False) -> Array:
    step = Step("map")
    call: Message = {"function": function, "arguments": [step.expression(x) for x in operands]}
    if cast:
        call["type"] = to_wire(dtype)
    return step.write(call=call).result(dtype, common_shape(operands))


@functools.cache
def _resolve(ufunc: np.ufunc, *types: Any) -> tuple[tuple[DType, ...], bool]:
    """NumPy's loop for these operands, and whether it involves times."""
    loop = ufunc.resolve_dtypes((*(BOOL if kind is bool else kind for kind in types), None))
    return loop, any(map(is_time, loop))


def _apply(ufunc: np.ufunc, function: str, operands: list[Operand]) -> Array:
    types: list[Any] = [x._dtype if isinstance(x, Array) else type(x) for x in operands]
    loop, timed = _resolve(ufunc, *types)
    return _times.apply(ufunc, operands, loop) if timed else _call(function, operands, loop[-1])


def _unary(ufunc: np.ufunc, function: str) -> Callable[[ArrayLike], Array]:
    def apply(x: ArrayLike, /) -> Array:
        return _apply(ufunc, function, [operand(x)])

    apply.__name__, apply.__doc__ = ufunc.__name__, f"As `numpy.{ufunc.__name__}`, lazily."
    return apply


def _binary(ufunc: np.ufunc, function: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    def apply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
        return _apply(ufunc, function, [operand(x1), operand(x2)])

    apply.__name__, apply.__doc__ = ufunc.__name__, f"As `numpy.{ufunc.__name__}`, lazily."
    return apply


equal = _binary(np.equal, "EQUAL")
not_equal = _binary(np.not_equal, "NOT_EQUAL")
less = _binary(np.less, "LESS")
less_equal = _binary(np.less_equal, "LESS_EQUAL")
greater = _binary(np.greater, "GREATER")
greater_equal = _binary(np.greater_equal, "GREATER_EQUAL")

add = _binary(np.add, "ADD")
subtract = _binary(np.subtract, "SUBTRACT")
multiply = _binary(np.multiply, "MULTIPLY")
divide = _binary(np.divide, "DIVIDE")
floor_divide = _binary(np.floor_divide, "FLOOR_DIVIDE")
remainder = _binary(np.remainder, "REMAINDER")
minimum = _binary(np.minimum, "MINIMUM")
maximum = _binary(np.maximum, "MAXIMUM")

negative = _unary(np.negative, "NEGATIVE")
abs = _unary(np.abs, "ABS")
floor = _unary(np.floor, "FLOOR")
ceil = _unary(np.ceil, "CEIL")
sqrt = _unary(np.sqrt, "SQRT")
exp = _unary(np.exp, "EXP")
log = _unary(np.log, "LOG")
isnan = _unary(np.isnan, "IS_NAN")
isfinite = _unary(np.isfinite, "IS_FINITE")

logical_and = _binary(np.logical_and, "LOGICAL_AND")
logical_or = _binary(np.logical_or, "LOGICAL_OR")
logical_xor = _binary(np.logical_xor, "LOGICAL_XOR")
logical_not = _unary(np.logical_not, "LOGICAL_NOT")

bitwise_and = _binary(np.bitwise_and, "BITWISE_AND")
bitwise_or = _binary(np.bitwise_or, "BITWISE_OR")
bitwise_xor = _binary(np.bitwise_xor, "BITWISE_XOR")
bitwise_invert = _unary(np.invert, "BITWISE_NOT")
bitwise_left_shift = _binary(np.left_shift, "SHIFT_LEFT")
bitwise_right_shift = _binary(np.right_shift, "SHIFT_RIGHT")


def isinf(x: ArrayLike, /) -> Array:
    """As `numpy.isinf`, lazily."""
    x = asarray(x)
    return ~(isfinite(x) | isnan(x))


def square(x: ArrayLike, /) -> Array:
    """Each element times itself."""
    x = asarray(x)
    x = astype(x, np.square.resolve_dtypes((x.dtype, None))[0])
    return multiply(x, x)


def clip(x: ArrayLike, /, min: "ArrayLike | None" = None, max: "ArrayLike | None" = None) -> Array:
    """Raises the elements below `min` to it, and lowers those above `max`."""
    raised = asarray(x) if min is None else maximum(x, min)
    return raised if max is None else minimum(raised, max)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1` where the condition holds, and `x2` elsewhere. Both are computed at every index."""
    choices, dtype = unify(x1, x2)
    return _call("WHERE", [operand(condition), *choices], dtype)


def astype(x: ArrayLike, dtype: DTypeLike, /) -> Array:
    """Floats round towards zero, and one that the integer type cannot hold fails the job."""
    x, target = asarray(x), element_type(dtype)
    if x.dtype == target:
        return x
    if is_time(x.dtype) or is_time(target):
        return _times.convert(x, target)
    return _call("CAST", [x], target, cast=True)


def bit_cast(x: ArrayLike, dtype: DTypeLike, /) -> Array:
    """The same bits as another type of the same width, as NumPy's `view`."""
    x, target = _times.ticks(asarray(x)), element_type(dtype)
    if x.dtype == (INT64 if is_time(target) else target):
        return x._as(target, x.shape)
    return _call("BIT_CAST", [x], target, cast=True)
