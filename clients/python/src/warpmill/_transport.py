"""Carries arrays to a daemon: inline, in shared memory, or by upload."""

import numpy as np

from warpmill import _connection, _parallel
from warpmill._connection import Connection
from warpmill._dtypes import DType, NDArray, element_type, to_wire
from warpmill._graph import Resident
from warpmill._pool import owner_of
from warpmill.v1 import service_pb2

SMALL_BYTES = 16 << 10  # An array this small travels inline.


class _Buffer:
    """Marks the memory of `wm.empty`, and so all views of it."""

    def __init__(self, base: NDArray) -> None:
        self.base = base
        self.__array_interface__ = base.__array_interface__


def new_buffer(size: int) -> NDArray:
    return np.asarray(_Buffer(_allocate(_connection.current(), size)))


def snapshot(array: NDArray) -> NDArray | Resident:
    """The elements as they are now, already on their way. A buffer is left to be read later."""
    if owner_of(array, _Buffer) is not None:
        return array.view()
    if array.nbytes <= SMALL_BYTES:
        return array.copy()
    return send(_connection.current(), array)


def send(connection: Connection, array: NDArray) -> NDArray | Resident:
    """A copy that the daemon can read: in shared memory, or else on its device."""
    dtype = element_type(array.dtype)
    if connection._pool is None:
        return _upload(connection, array, dtype)
    shared = _allocate(connection, array.nbytes).view(dtype).reshape(array.shape)
    _parallel.copy(array, shared)
    return shared


def _allocate(connection: Connection, size: int) -> NDArray:
    connection._workspace.check()
    if connection._pool is None:
        return np.empty(size, np.uint8)
    return np.asarray(connection._pool.take(size, size))[:size]


def _upload(connection: Connection, array: NDArray, dtype: DType) -> Resident:
    if not array.flags.c_contiguous or array.dtype != dtype:
        array = _parallel.private_copy(array)
    request = service_pb2.WorkspaceRequest(allocate={"type": to_wire(dtype), "length": array.size})
    (handle,) = connection._workspace.call(request, connection.timeout, None).handles.values()
    connection._workspace.upload(array.reshape(-1).view(np.uint8), handle, connection.timeout)
    return Resident(connection, handle, array.size)
