"""What tasks pass each other, and how they get it from the daemon."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

import warpmill as wm
from warpmill._dtypes import FLOAT64, DType, NDArray

Table: TypeAlias = tuple[NDArray, ...]
"""Flat columns of one length, the keys first."""


def compute(*arrays: wm.Array) -> Table:
    """Runs one job, and moves its results to ordinary memory.

    Dask keeps a result for as long as it likes. In shared memory that would use up the tenant's
    quota, and make each later job pay for fresh pages.
    """
    return tuple(result.copy() for result in wm.compute(*arrays))


def concatenate(tables: Iterable[Table]) -> Table:
    return tuple(np.concatenate(parts) for parts in zip(*tables, strict=True))


def take(table: Table, rows: NDArray) -> Table:
    return tuple(column[rows] for column in table)


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biumM"  # bfloat16 has no kind of its own.


def widen(x: wm.ArrayLike, dtype: DType) -> tuple[wm.Array, DType]:
    """The terms of a sum or product of type `dtype`, and the type in which to keep a part of it,
    so that a float is rounded only once."""
    return (wm.astype(x, dtype), FLOAT64) if is_float(dtype) else (wm.asarray(x), dtype)
