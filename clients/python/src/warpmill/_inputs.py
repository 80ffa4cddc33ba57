"""Other libraries' arrays, seen as NumPy arrays.

None of those libraries is loaded here: one that has made an input is loaded already.
"""

import datetime
import sys
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from warpmill._dtypes import NDArray

_PLAIN = {bool, int, float}
_DLPACK_HOSTS = (1, 3, 11)  # Ordinary memory, and that pinned by CUDA or ROCm.


def to_numpy(source: Any, dtype: DTypeLike | None = None) -> NDArray:
    """Shares the source's memory where it can, so the result may have any layout."""
    if type(source) is np.ndarray and dtype is None:
        return source
    _refuse_missing(source, _count_missing(source))
    array = _convert(source)
    if dtype is None:
        return array
    if array.dtype == object:  # NumPy would read None as False or as NaN.
        _refuse_missing(source, _count_missing(array.tolist()))
    # From the list itself, where NumPy checks that each number fits.
    return np.asarray(source if isinstance(source, list | tuple | int) else array, dtype)


def _refuse_missing(source: object, count: int) -> None:
    if count:
        raise ValueError(
            f"{count} of the values in this {type(source).__name__} are null or masked, and "
            "would be read as data; drop them, or fill them in (with NaN, say) first"
        )


def _convert(source: Any) -> NDArray:
    if _is(source, "pandas.api.typing", "NaTType"):
        return np.asarray(np.datetime64("NaT", "s"))
    if _is(source, "pyarrow", "Array", "ChunkedArray"):  # Its DLPack has no booleans or times.
        return np.asarray(_decoded(source))
    if _is(source, "pandas", "Timestamp", "Timedelta"):
        return np.asarray(source.to_numpy())
    if isinstance(source, datetime.date):
        return np.asarray(np.datetime64(source))
    if isinstance(source, datetime.timedelta):
        return np.asarray(np.timedelta64(source))
    if _is(getattr(source, "dtype", None), "pandas", "DatetimeTZDtype"):
        return np.asarray(source, f"datetime64[{source.dtype.unit}]")  # In UTC.
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray | np.generic):
        return _from_dlpack(source)
    return np.asarray(source)


def _is(value: object, module: str, *classes: str) -> bool:
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple(getattr(library, c) for c in classes))


def _from_dlpack(source: Any) -> NDArray:
    if source.__dlpack_device__()[0] not in _DLPACK_HOSTS:
        raise TypeError(
            f"this {type(source).__name__} is in a device's memory; copy it to the host first"
        )
    return np.from_dlpack(source)


def _decoded(column: Any) -> Any:
    """An Arrow column in its values' own type. An encoded one does not count the nulls in them."""
    import pyarrow as pa

    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _decoded(column.cast(kind.storage_type))
    if pa.types.is_dictionary(kind):
        return _decoded(column.cast(kind.value_type))
    if pa.types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return _decoded(pc.run_end_decode(column))
    return column


def _count_missing(source: Any) -> int:
    """NaN and NaT in a plain NumPy type are values, and do not count."""
    if source is None or _is(source, "pandas.api.typing", "NAType"):
        return 1
    if isinstance(source, list | tuple | deque):
        return 0 if set(map(type, source)) <= _PLAIN else sum(map(_count_missing, source))
    if _is(source, "numpy.ma", "MaskedArray"):
        return int(np.count_nonzero(source.mask))
    if _is(source, "pandas", "DataFrame"):
        return sum(_count_missing(column) for _, column in source.items())
    if _is(getattr(source, "dtype", None), "pandas", "ArrowDtype"):
        return _count_missing(sys.modules["pyarrow"].array(source))
    if _is(getattr(source, "dtype", None), "pandas.api.extensions", "ExtensionDtype"):
        zoned = _is(source.dtype, "pandas", "DatetimeTZDtype")
        return 0 if zoned else int(source.isna().sum())
    if _is(source, "pyarrow", "Table", "RecordBatch"):
        return sum(map(_count_missing, source.columns))
    if _is(source, "pyarrow", "Array", "ChunkedArray"):
        return int(_decoded(source).null_count)
    null_count = getattr(source, "null_count", 0)  # A method in Polars.
    return int(np.sum(np.asarray(null_count() if callable(null_count) else null_count)))
