"""Passes over host memory on several threads. NumPy lets go of the GIL for each."""

import functools
import mmap
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from warpmill._dtypes import NDArray

if TYPE_CHECKING:
    from concurrent.futures import Executor

_PIECE_BYTES = 2 << 20  # Enough to pay for waking a thread.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = min(_CORES, 16)  # Enough to saturate the memory bus.


def copy(source: NDArray, target: NDArray) -> None:
    """Both have one shape. The target is C-contiguous; the source has any layout and type."""
    if source.flags.c_contiguous:
        source, target = source.reshape(-1), target.reshape(-1)
    _in_pieces(functools.partial(np.copyto, casting="unsafe"), target, source)


def private_copy(source: NDArray) -> NDArray:
    """A C-contiguous copy, in this machine's byte order."""
    target = np.empty(source.shape, source.dtype.newbyteorder("="))
    copy(source, target)
    return target


def touch(memory: NDArray) -> None:
    """Makes the system allocate and map each page of a fresh mapping of bytes."""
    _in_pieces(lambda pages: np.copyto(pages[:, 0], 0), memory.reshape(-1, mmap.PAGESIZE))


def _in_pieces(visit: Callable[..., object], *arrays: NDArray) -> None:
    """After an interrupt, the pieces still being visited keep their memory alive."""
    count = min(_THREADS, arrays[0].nbytes // _PIECE_BYTES)
    if count <= 1:
        visit(*arrays)
        return
    shape = arrays[0].shape
    axis = 0 if shape[0] >= count else shape.index(max(shape))
    first, *rest = zip(*(np.array_split(array, count, axis) for array in arrays), strict=True)
    # In a list that the worker empties, so that it holds no view once its future is done.
    others = [_workers().submit(lambda box: visit(*box.pop()), [piece]) for piece in rest]
    visit(*first)
    for other in others:
        other.result()


@functools.cache
def _workers() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_THREADS, thread_name_prefix="warpmill-copy")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_workers.cache_clear)  # A child has none of the threads.
