"""datetime64 and timedelta64, as arithmetic on their ticks, in which NaT is the lowest int64."""

from collections.abc import Callable

import numpy as np

import warpmill as wm
from warpmill._array import Array
from warpmill._dtypes import INT64, DType, is_time
from warpmill._steps import Operand

NAT = -(2**63)
_MARCH_OF_YEAR_0 = int(np.datetime64("0000-03-01").astype(INT64))
_CALENDAR_UNITS = {"Y", "M"}
_COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}
_ARITHMETIC = {np.add, np.subtract, np.minimum, np.maximum, np.negative, np.absolute}


def ticks(x: Array) -> Array:
    return x._as(INT64, x.shape) if is_time(x.dtype) else x


def nat_last(x: Array) -> Array:
    """Integers in the order of these times, with NaT the highest: one less, wrapping around.

    Numbers are left as they are.
    """
    return ticks(x) - 1 if is_time(x.dtype) else x


def from_nat_last(key: Array, dtype: DType) -> Array:
    return (key + 1)._as(dtype, key.shape) if is_time(dtype) else key


def convert(x: Array, dtype: DType) -> Array:
    """A cast to or from times. A coarser unit rounds down, as in NumPy."""
    if not is_time(dtype):
        return wm.astype(ticks(x), dtype)
    if x.dtype.kind != dtype.kind or np.datetime_data(x.dtype)[0] == "generic":
        return wm.astype(ticks(x), INT64)._as(dtype, x.shape)
    (old_unit, old_count), (new_unit, new_count) = map(np.datetime_data, (x.dtype, dtype))
    if dtype.kind == "M" and old_unit in _CALENDAR_UNITS and new_unit not in _CALENDAR_UNITS:
        return convert(_first_days(convert(x, np.dtype("M8[M]"))), dtype)
    if (old_unit in _CALENDAR_UNITS) != (new_unit in _CALENDAR_UNITS):
        raise TypeError(
            f"cannot convert {x.dtype} to {dtype} in a job, as months and years vary in length; "
            "convert the input with NumPy's astype"
        )
    old, new = np.timedelta64(old_count, old_unit), np.timedelta64(new_count, new_unit)  # type: ignore[call-overload]
    tick = np.ones((), np.result_type(old, new))  # Divides both.
    scaled = ticks(x) * int(old // tick)
    if new != tick:
        scaled //= int(new // tick)
    return wm.where(wm.isnan(x), NAT, scaled)._as(dtype, x.shape)


def _first_days(months: Array) -> Array:
    """Counts from 1 March of the year 0, so that a leap day is the last of its year."""
    elapsed = ticks(months) + (1970 * 12 - 2)
    year, month = elapsed // 12, elapsed % 12
    leap_days = year // 4 - year // 100 + year // 400
    days = 365 * year + leap_days + (153 * month + 2) // 5 + _MARCH_OF_YEAR_0
    return wm.where(wm.isnan(months), NAT, days)._as(np.dtype("M8[D]"), months.shape)


def apply(ufunc: np.ufunc, operands: list[Operand], loop: tuple[DType, ...]) -> Array:
    """`loop` has the types in which NumPy would take each operand, and that of the result."""
    times = [wm.astype(x, dtype) for x, dtype in zip(operands, loop, strict=False)]
    counts = [ticks(x) for x in times]
    missing = counts[0] == NAT
    if ufunc in (np.isnan, np.isfinite):
        return missing if ufunc is np.isnan else ~missing
    if len(counts) == 2:
        missing |= counts[1] == NAT
    function: Callable[..., Array] = ufunc  # Lazy, through Array.__array_ufunc__.
    if ufunc in _COMPARISONS:
        result = function(*counts)
        return result | missing if ufunc is np.not_equal else result & ~missing
    if ufunc in _ARITHMETIC:
        result = wm.where(missing, NAT, function(*counts))
        return result._as(loop[-1], result.shape)
    if ufunc is np.divide and is_time(loop[1]):
        return wm.where(missing, np.nan, counts[0] / counts[1])
    raise TypeError(f"{ufunc.__name__} does not take times; .view('int64') gives their ticks")
