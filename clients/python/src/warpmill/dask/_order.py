"""The daemon's orders, for searching a sorted table where it lies.

A search reads a few rows for each splitter, where a job would first copy the whole table.
"""

import abc
from dataclasses import dataclass

import numpy as np

from warpmill._dtypes import INT64, NDArray, is_time
from warpmill._ordering import Bits
from warpmill.dask._tables import Table, is_float, take


class Order(abc.ABC):
    @abc.abstractmethod
    def keys(self, table: Table) -> Table:
        """The columns that decide the order."""

    @abc.abstractmethod
    def ordinals(self, keys: Table) -> Table:
        """Integer columns whose ascending, lexicographic order is this one."""

    @abc.abstractmethod
    def divisible(self, keys: Table) -> NDArray:
        """For each row, whether those that tie with it may go to different partitions."""

    def search(self, run: Table, wanted: Table, after_ties: NDArray) -> NDArray:
        """For each row of the `wanted` keys, how many rows of the sorted `run` come before it."""
        keys, targets, length = self.keys(run), self.ordinals(wanted), len(run[0])
        passed = np.zeros(len(after_ties), INT64)
        for bit in reversed(range(length.bit_length())):
            further = np.minimum(passed + (1 << bit), length)
            probes = self.ordinals(take(keys, further - 1))
            before = after_ties
            for probe, target in zip(probes[::-1], targets[::-1], strict=True):
                before = np.where(probe == target, before, probe < target)
            passed = np.where(before, further, passed)
        return passed


@dataclass(frozen=True)
class SortOrder(Order):
    """That of `wm.sort`: -0 is below +0, and NaNs come last in ascending order of their bits."""

    descending: bool = False
    bits: Bits = None

    def keys(self, table: Table) -> Table:
        return table

    def ordinals(self, keys: Table) -> Table:
        (x,) = keys
        if is_float(x.dtype):
            negative, magnitude, nan = _take_apart(x)
            number = self._directed(np.where(negative, ~magnitude, magnitude))
            return nan, nan & negative, np.where(nan, magnitude, number)
        if is_time(x.dtype):
            return np.isnat(x), self._directed(x.view(INT64))
        if self.bits is not None:
            begin, end = self.bits
            has_sign = end == 8 * x.itemsize
            x = x >> begin if has_sign else (x & ((1 << end) - 1)) >> begin
        return (self._directed(x),)

    def divisible(self, keys: Table) -> NDArray:
        return np.ones(len(keys[0]), bool)

    def _directed(self, x: NDArray) -> NDArray:
        return ~x if self.descending else x


@dataclass(frozen=True)
class GroupOrder(Order):
    """That of `wm.group_by`: ascending, with zeros tied, and NaNs last and tied."""

    key_count: int

    def keys(self, table: Table) -> Table:
        return table[: self.key_count]

    def ordinals(self, keys: Table) -> Table:
        return tuple(map(self._ordinal, keys))

    def divisible(self, keys: Table) -> NDArray:
        return np.zeros(len(keys[0]), bool)

    @staticmethod
    def _ordinal(x: NDArray) -> NDArray:
        if is_float(x.dtype):
            negative, magnitude, nan = _take_apart(x)
            number = np.where(negative, -magnitude, magnitude)
            return np.where(nan, np.iinfo(number.dtype).max, number)
        return x.view(INT64) - 1 if is_time(x.dtype) else x  # NaT wraps around to the top.


@dataclass(frozen=True)
class UniqueOrder(GroupOrder):
    """That of `wm.unique_counts`, where each NaN keeps a row, so there may be any number."""

    key_count: int = 1

    def divisible(self, keys: Table) -> NDArray:
        (x,) = keys
        return _take_apart(x)[2] if is_float(x.dtype) else super().divisible(keys)


def _take_apart(x: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """For each float: whether its sign bit is set, its other bits, and whether it is NaN."""
    bits = x.view(f"i{x.itemsize}")
    magnitude = bits & np.iinfo(bits.dtype).max
    return bits < 0, magnitude, magnitude > np.array(np.inf, x.dtype).view(bits.dtype)
