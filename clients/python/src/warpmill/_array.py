"""The lazy array, and the ways into and out of it."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

import warpmill as wm  # The methods' functions, which need this module first.
from warpmill import _job, _transport
from warpmill._dtypes import INT64, DType, NDArray, element_type, is_time, to_wire
from warpmill._graph import Message, Node, Resident, Shape, Value, count_of
from warpmill._inputs import to_numpy


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


ArrayLike: TypeAlias = "Array | npt.ArrayLike | _SupportsDLPack"
Index: TypeAlias = "int | np.integer[Any] | Array"
"""An integer, which the job itself may work out."""

# NumPy's names for element-wise functions, where the Array API has others.
_RENAMED = {
    "absolute": "abs",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}


def _operator(name: str) -> Callable[["Array", ArrayLike], "Array"]:
    return lambda self, other: getattr(wm, name)(self, other)


def _reflected(name: str) -> Callable[["Array", ArrayLike], "Array"]:
    return lambda self, other: getattr(wm, name)(other, self)


def _reduction(name: str) -> Callable[..., "Array"]:
    def method(self: "Array", axis: int | None = None, **options: Any) -> "Array":
        given = {key: value for key, value in options.items() if value is not None}
        result: Array = getattr(wm, name)(self, axis=axis, **given)  # np.sum passes out=None.
        return result

    method.__doc__ = f"As `warpmill.{name}`."
    return method


class Array(Value):
    """An immutable array that is computed when its elements are asked for.

    Make one with `asarray` or any other function of the package.
    """

    __slots__ = ()
    __pandas_priority__ = 5000  # Makes `series + array` lazy too.

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> Shape:
        """Has None for a length that depends on the data."""
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> "int | Array":
        """The number of elements: a lazy scalar if it depends on the data."""
        count = count_of(self._shape)
        if count is not None:
            return count
        return Array(Node("map", {"length": self._name}, (self,)), 0, INT64, ())

    def numpy(self) -> NDArray:
        """Runs the job. The result is the caller's own, and nothing later overwrites it."""
        return _job.compute((self,), None)[0]

    def item(self) -> Any:
        """Runs the job, and gives its one element as a Python scalar."""
        return self.numpy().item()

    def tolist(self) -> Any:
        """Runs the job, and gives its elements as Python scalars."""
        return self.numpy().tolist()

    def persist(self) -> "Array":
        """Runs the job, and leaves the result on the device for later jobs."""
        return persist(self)[0]

    def astype(self, dtype: npt.DTypeLike) -> "Array":
        return wm.astype(self, dtype)

    def view(self, dtype: npt.DTypeLike) -> "Array":
        """The same bits as another type of the same width."""
        return wm.bit_cast(self, dtype)

    def reshape(self, *shape: int | Sequence[int]) -> "Array":
        return wm.reshape(self, np.ravel(shape).tolist())

    sum, prod, mean = _reduction("sum"), _reduction("prod"), _reduction("mean")
    min, argmin = _reduction("min"), _reduction("argmin")
    max, argmax = _reduction("max"), _reduction("argmax")
    any, all = _reduction("any"), _reduction("all")

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _operator("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _operator("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _operator("remainder"), _reflected("remainder")
    __and__, __rand__ = _operator("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _operator("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _operator("bitwise_xor"), _reflected("bitwise_xor")
    __lshift__, __rlshift__ = _operator("bitwise_left_shift"), _reflected("bitwise_left_shift")
    __rshift__, __rrshift__ = _operator("bitwise_right_shift"), _reflected("bitwise_right_shift")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")

    def __eq__(self, other: ArrayLike) -> "Array":  # type: ignore[override]
        return wm.equal(self, other)

    def __ne__(self, other: ArrayLike) -> "Array":  # type: ignore[override]
        return wm.not_equal(self, other)

    def __neg__(self) -> "Array":
        return wm.negative(self)

    def __pos__(self) -> "Array":
        return self

    def __abs__(self) -> "Array":
        return wm.abs(self)

    def __invert__(self) -> "Array":
        return wm.bitwise_invert(self)

    def __pow__(self, exponent: int) -> "Array":
        if type(exponent) is not int or exponent != 2:
            raise TypeError(f"the only power is ** 2, not {exponent!r}; see wm.sqrt and wm.exp")
        return wm.square(self)

    def __getitem__(self, key: "slice | ArrayLike") -> "Array":
        return wm._moving.subscript(self, key)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise TypeError("a lazy array cannot change; wm.scatter and wm.where give changed copies")

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a scalar has no len()")
        if self._shape[0] is None:
            raise TypeError(
                "this array's length depends on the data; use .size inside a job, or call "
                ".numpy() or .persist() first"
            )
        return self._shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a lazy array has no truth value until it is computed; call .item() on a scalar such "
            "as wm.any(x), and combine conditions with & and |, not `and` and `or`"
        )

    def __iter__(self) -> NoReturn:
        raise TypeError("a lazy array cannot be iterated; call .numpy() first")

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        if copy is False:
            raise ValueError("a lazy array has no memory to share; leave out copy=False")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """Stays lazy where the daemon has the function, and otherwise computes for NumPy."""
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if method == "__call__" and not options and name in wm.__all__:
            return getattr(wm, name)(*inputs)
        if method == "at" or any(isinstance(out, Array) for out in options.get("out", ())):
            return NotImplemented
        if "where" in options:
            options["where"] = np.asarray(options["where"])
        computed = (x.numpy() if isinstance(x, Array) else x for x in inputs)
        return getattr(ufunc, method)(*computed, **options)

    def __repr__(self) -> str:
        state = "resident" if isinstance(self._node.source, Resident) else "lazy"
        return f"<warpmill.Array, {state}: shape={self._shape}, dtype={self._dtype}>"

    def _as(self, dtype: DType, shape: Shape) -> "Array":
        """The same result under another description, which the daemon does not see."""
        return Array(self._node, self._index, dtype, shape)


def constant(number: float) -> Message:
    """The protocol's Constant for a Python scalar."""
    if type(number) is not int:
        return {type(number).__name__: number}
    if not -(2**63) <= number < 2**64:
        raise OverflowError(f"{number} does not fit in 64 bits; write it as a float")
    return {"int" if number < 2**63 else "uint": number}


def asarray(x: ArrayLike, /, *, dtype: npt.DTypeLike | None = None) -> Array:
    """Takes a NumPy array, a list, a pandas or Arrow column, or a DLPack tensor in host memory.

    The elements are read now, except those of a buffer from `empty`.
    """
    if isinstance(x, Array):
        return x if dtype is None else wm.astype(x, dtype)
    host = to_numpy(x, dtype)
    element = element_type(host.dtype)
    if host.ndim == 0:
        number = host.astype(INT64 if is_time(element) else element).item()
        node = Node("map", {"constant": constant(number) | {"type": to_wire(element)}})
    else:
        node = Node("input", {"type": to_wire(element)}, source=_transport.snapshot(host))
    return Array(node, 0, element, host.shape)


def empty(shape: int | Sequence[int], dtype: npt.DTypeLike = "float64") -> NDArray:
    """A NumPy array that jobs read in place, with no copy, at the time when they run."""
    element = element_type(dtype)
    layout = np.broadcast_to(np.empty((), element), shape)
    return _transport.new_buffer(layout.nbytes).view(element).reshape(layout.shape)


def compute(*arrays: ArrayLike, timeout: float | None = None) -> tuple[NDArray, ...]:
    """Runs one job for all the arrays, which shares the work that they have in common.

    A scalar comes back with shape (). `timeout`, in seconds, replaces the connection's.
    """
    return tuple(_job.compute(list(map(_output, arrays)), timeout)) if arrays else ()


def persist(*arrays: ArrayLike, timeout: float | None = None) -> tuple[Array, ...]:
    """As `compute`, but each result stays on the device for as long as it is referred to."""
    outputs = list(map(_output, arrays))
    residents = _job.persist(outputs, timeout) if outputs else []
    return tuple(map(_resident_array, outputs, residents))


def _output(x: ArrayLike) -> Array:
    """NumPy would run a job for each lazy array in a list, and stack them in one type."""
    first: object = x
    while isinstance(first, list | tuple) and first:
        first = first[0]
    if first is not x and isinstance(first, Array):
        raise TypeError(
            f"this {type(x).__name__} holds lazy arrays; give each as an argument of its own, as "
            "in wm.compute(*arrays)"
        )
    return asarray(x)


def _resident_array(output: Array, resident: Resident) -> Array:
    shape = output.shape
    if None in shape:
        shape = np.broadcast_to(0, resident.length).reshape(-1, *shape[1:]).shape
    return Array(Node("input", {"scalar": not shape}, source=resident), 0, output.dtype, shape)
