"""NumPy's element types, and the protocol's."""

import functools
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from warpmill.v1 import array_pb2

DType: TypeAlias = np.dtype[Any]
NDArray: TypeAlias = np.ndarray[Any, DType]

BOOL = np.dtype(np.bool_)
INT64 = np.dtype(np.int64)
FLOAT64 = np.dtype(np.float64)

_REFUSED_KINDS = {
    "U": "strings",
    "S": "byte strings",
    "T": "strings",
    "O": "Python objects",
    "c": "complex numbers",
    "V": "records",
}


def is_time(dtype: DType) -> bool:
    return dtype.kind in "mM"


@functools.cache
def to_wire(dtype: DType) -> array_pb2.Type:
    """Dates and durations travel as their ticks."""
    name = "INT64" if is_time(dtype) else dtype.name.upper()
    if name not in array_pb2.Type.DESCRIPTOR.values_by_name:
        what = _REFUSED_KINDS.get(dtype.kind, "these elements")
        raise TypeError(
            f"warpmill does not take {what} (dtype {dtype}); convert them to booleans, integers, "
            "floats of up to 64 bits, datetime64 or timedelta64"
        )
    wire: array_pb2.Type = getattr(array_pb2, name)
    return wire


@functools.cache
def from_wire(wire: array_pb2.Type) -> DType:
    """NumPy knows bfloat16 once ml_dtypes is imported, as it must be for a job to name it."""
    return np.dtype(array_pb2.Type.Name(wire).lower())


def element_type(dtype: DTypeLike) -> DType:
    """The type in this machine's byte order. Refuses one that the daemon has no equal of."""
    found = np.dtype(dtype)
    if not found.isnative:
        found = found.newbyteorder("=")
    to_wire(found)
    return found
