"""Columns as arrays of a job, and the rule that missing values come last and count for nothing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import warpmill as wm
from warpmill.cli.table import Operand


@dataclass(frozen=True)
class Series:
    """An `Operand` in a job. `mask` is its `present`."""

    values: wm.Array
    dtype: np.dtype[Any]
    length: int
    mask: wm.Array | None

    @classmethod
    def of(cls, operand: Operand) -> Self:
        mask = None if operand.present is None else wm.asarray(operand.present)
        return cls(wm.asarray(operand.values), operand.values.dtype, len(operand.values), mask)

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def present(self) -> wm.Array:
        if self.is_float:
            return ~wm.isnan(self.values)
        return wm.full(self.length, True) if self.mask is None else self.mask

    def sort_keys(self, descending: bool = False) -> list[tuple[wm.Array, bool]]:
        """Keys with their directions. NaNs go last by themselves."""
        missing_last = [] if self.mask is None else [(~self.mask, False)]
        return [*missing_last, (self.values, descending)]

    def filled(self, operator: str) -> wm.Array:
        """The values, with the operator's identity for those that are missing."""
        if not self.is_float and self.mask is None:
            return self.values
        return wm.where(self.present, self.values, _identity(operator, self.dtype))


def _identity(operator: str, dtype: np.dtype[Any]) -> float:
    limits: tuple[float, float] = (-np.inf, np.inf)
    if dtype.kind == "b":
        limits = (False, True)
    elif dtype.kind != "f":
        limits = (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return {"sum": False, "prod": True, "max": limits[0], "min": limits[1]}[operator]
