"""Carries arrays to a daemon: inline, in shared memory, or by upload."""

from typing import TYPE_CHECKING

import numpy as np

from warpmill import _connection, _parallel
from warpmill._dtypes import NDArray, element_type, to_wire
from warpmill._pool import Pool, owner_of
from warpmill.v1 import service_pb2

if TYPE_CHECKING:
    from warpmill._workspace import Handle, Workspace

SMALL_BYTES = 16 << 10  # An array this small travels inline.


class _Mark:
    """Stands between some memory and all views of it, where `owner_of` finds it."""

    def __init__(self, base: NDArray) -> None:
        self.base = base
        self.__array_interface__ = base.__array_interface__


class _Buffer(_Mark):
    """The memory of `wm.empty`."""


class _Snapshot(_Mark):
    """An input for a remote daemon. It is sent once, and kept in case the workspace is lost."""

    uploaded: "Handle | None" = None


def new_buffer(size: int) -> NDArray:
    connection = _connection.current()
    if connection._pool is None:
        return np.asarray(_Buffer(np.empty(size, np.uint8)))
    return np.asarray(_Buffer(_allocate(connection._pool, size, connection.timeout)))


def snapshot(array: NDArray) -> NDArray:
    """The elements as they are now, ready to travel. A buffer is left to be read later."""
    if owner_of(array, _Buffer) is not None:
        return array.view()
    if array.nbytes <= SMALL_BYTES:
        return array.copy()
    connection = _connection.current()
    if connection._pool is not None:
        return share(connection._pool, array, connection.timeout)
    copy = _parallel.private_copy(array)
    return np.asarray(_Snapshot(_bytes_of(copy))).view(copy.dtype).reshape(copy.shape)


def share(pool: Pool, array: NDArray, timeout: float | None) -> NDArray:
    """A copy in shared memory."""
    room = _allocate(pool, array.nbytes, timeout)
    shared = room.view(element_type(array.dtype)).reshape(array.shape)
    _parallel.copy(array, shared)
    return shared


def upload(workspace: "Workspace", array: NDArray, timeout: float | None) -> "Handle":
    """A copy on the device."""
    kept = owner_of(array, _Snapshot)
    if kept and (handle := kept.uploaded) and handle.workspace is workspace:
        return handle
    dtype = element_type(array.dtype)
    if not array.flags.c_contiguous or array.dtype != dtype:
        array = _parallel.private_copy(array)
    request = service_pb2.WorkspaceRequest(allocate={"type": to_wire(dtype), "length": array.size})
    (handle,) = workspace.call(request, timeout, None).handles.values()
    workspace.upload(_bytes_of(array), handle, timeout)
    if kept:
        kept.uploaded = handle
    return handle


def _allocate(pool: Pool, size: int, timeout: float | None) -> NDArray:
    return np.asarray(pool.take(size, size, timeout))[:size]


def _bytes_of(array: NDArray) -> NDArray:
    return array.reshape(-1).view(np.uint8)
