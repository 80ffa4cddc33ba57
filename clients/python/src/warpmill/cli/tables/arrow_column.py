"""A column in Arrow's memory, with a type of its own."""

import contextlib
import decimal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warpmill.cli.table import ArrayColumn, Column, Operand, Output, Result, Rows
from warpmill.cli.text import quoted, to_json

# Their 64-bit offsets let a column of any size be one array.
TEXT = pa.large_string()
_BYTES = pa.large_binary()


class ArrowColumn(Column):
    """`stored` is what the file holds, and what is written again."""

    def __init__(self, field: pa.Field, stored: pa.ChunkedArray) -> None:
        super().__init__(field.name)
        self.field = field
        self.stored = stored

    @classmethod
    def of(cls, name: str, values: pa.Array) -> Self:
        return cls(pa.field(name, values.type), pa.chunked_array([values]))

    @classmethod
    def of_strings(cls, name: str, strings: NDArray[Any]) -> Self:
        return cls.of(name, pa.array(strings.tolist()))

    @cached_property
    def values(self) -> pa.ChunkedArray:
        """What the cells mean."""
        return _plain(self.stored)

    def __len__(self) -> int:
        return len(self.stored)

    def is_numeric(self) -> bool:
        return _is_number(self.values.type) or pa.types.is_decimal(self.values.type)

    def key(self) -> Operand:
        kind = self.values.type
        if _is_number(kind):
            return _operand(self.values)
        if _is_time(kind):
            return _operand(self.values.cast(_ticks(kind)))
        indices, _, ranks = self._dictionary
        return _operand(ranks.take(indices))

    def numbers(self) -> Operand:
        kind = self.values.type
        if not self.is_numeric():
            raise self.error(f"holds {'text' if kind == TEXT else kind}, not numbers")
        return _operand(self.values if _is_number(kind) else self.values.cast(pa.float64()))

    def locate(self, literal: str) -> float:
        kind = self.values.type
        if self.values.null_count == len(self):
            return 0  # Nothing can match, and a CSV column with no values has no real type.
        if _is_number(kind):
            return self.parse_number(literal)
        try:
            return self._locate_time(literal) if _is_time(kind) else self._locate_rank(literal)
        except (pa.ArrowException, decimal.InvalidOperation, TypeError):
            raise self.error(f"holds {kind}, and {quoted(literal)} is no such value") from None

    def arrow(self, rows: Rows) -> pa.ChunkedArray:
        """For a format that has types."""
        return take(self.stored, rows)

    def cells(self, rows: Rows) -> pa.ChunkedArray:
        """For a format that has only text."""
        return _as_text(_plain(self.arrow(rows)))

    def text(self, rows: Rows) -> list[str]:
        return [cell or "" for cell in self.cells(rows).to_pylist()]

    def objects(self, rows: Rows) -> list[Any]:
        values = _plain(self.arrow(rows))
        if not (_is_number(values.type) or pa.types.is_nested(values.type)):
            values = _as_text(values)
        objects: list[Any] = values.to_pylist()
        return objects

    def numpy(self, rows: Rows) -> NDArray[Any]:
        values = _plain(self.arrow(rows))
        array: NDArray[Any] = values.to_numpy()
        if values.null_count and not (pa.types.is_floating(values.type) or _is_time(values.type)):
            raise self.error("has missing values, which .npy cannot hold; write Parquet or CSV")
        if values.type == TEXT:
            return array.astype(str)
        if array.dtype.hasobject:
            raise self.error(f"holds {values.type}, which .npy cannot; write Parquet or CSV")
        return array

    def comparable(self, values: pa.Array) -> pa.Array:
        """The form in which text is compared."""
        return values

    @cached_property
    def _dictionary(self) -> tuple[pa.Array, pa.Array, pa.Array]:
        """Each row's index among the distinct values; those values; the rank of each."""
        kind = self.values.type
        if not (kind in (TEXT, _BYTES) or pa.types.is_decimal(kind)):
            raise self.error(f"holds {kind}, which has no order")
        encoded = self.values.combine_chunks().dictionary_encode()
        distinct = self.comparable(encoded.dictionary) if kind == TEXT else encoded.dictionary
        return encoded.indices, distinct, pc.rank(distinct, tiebreaker="dense").cast(pa.int32())

    def _locate_rank(self, literal: str) -> float:
        """A value that the column lacks lies halfway between two ranks, which start at 1."""
        _, distinct, ranks = self._dictionary
        if self.is_numeric():
            sought = pa.scalar(decimal.Decimal(literal))
        else:
            sought = self.comparable(pa.array([literal], TEXT)).cast(distinct.type)[0]
        below: int = pc.max(ranks.filter(pc.less(distinct, sought))).as_py() or 0
        return below + (1 if pc.any(pc.equal(distinct, sought)).as_py() else 0.5)

    def _locate_time(self, literal: str) -> int:
        """A time with no offset is in the column's zone."""
        kind = self.values.type
        time = pa.scalar(literal)
        if getattr(kind, "tz", None):
            with contextlib.suppress(pa.ArrowInvalid):
                time = pc.assume_timezone(time.cast(pa.timestamp(kind.unit)), kind.tz)
        return int(time.cast(kind).cast(_ticks(kind)).as_py())


def each_output(
    result: Result, fetch: Callable[[ArrowColumn, Output], pa.ChunkedArray]
) -> list[pa.ChunkedArray]:
    """Side by side: Arrow's kernels use one core each, and release the interpreter's lock."""
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(
            pool.map(lambda output: fetch(_as_arrow(output.column), output), result.outputs)
        )


def take(values: pa.ChunkedArray, rows: Rows) -> pa.ChunkedArray:
    if isinstance(rows, slice):
        return values[rows]
    return values.cast(_without_views(values.type)).take(rows).cast(values.type)


def _without_views(kind: pa.DataType) -> pa.DataType:
    """Arrow cannot take from string views, which is how Polars saves text."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_without_views(field.type))

    if pa.types.is_struct(kind):
        return pa.struct(map(inner, kind))
    if pa.types.is_large_list(kind):
        return pa.large_list(inner(kind.value_field))
    if pa.types.is_list(kind):
        return pa.list_(inner(kind.value_field))
    if pa.types.is_binary_view(kind):
        return _BYTES
    return TEXT if pa.types.is_string_view(kind) else kind


def _as_arrow(column: Column) -> ArrowColumn:
    if isinstance(column, ArrowColumn):
        return column
    assert isinstance(column, ArrayColumn)
    return ArrowColumn.of(column.name, pa.array(column.values, mask=column.missing))


def _plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The same values, in the one type of their family that the rest of this module knows."""
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _plain(values.cast(kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(values.cast(kind.storage_type))
    if pa.types.is_null(kind):
        return values.cast(pa.float64())
    if pa.types.is_decimal(kind):
        return values.cast(pa.decimal256(kind.precision, kind.scale))
    if kind in (pa.string(), pa.string_view()):
        return values.cast(TEXT)
    if kind in (pa.binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return values.cast(_BYTES)
    return values


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_())


def _is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_interval(kind))


def _ticks(kind: pa.DataType) -> pa.DataType:
    return pa.int32() if kind.bit_width == 32 else pa.int64()


def _operand(numbers: pa.Array | pa.ChunkedArray) -> Operand:
    if not numbers.null_count or pa.types.is_floating(numbers.type):
        return Operand(numbers.to_numpy(zero_copy_only=False))
    filled = numbers.fill_null(pa.scalar(0).cast(numbers.type))
    return Operand(*(a.to_numpy(zero_copy_only=False) for a in (filled, numbers.is_valid())))


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Bytes are hexadecimal, and what Arrow cannot spell, such as a list, is JSON."""
    if values.type == _BYTES:
        cells = [None if value is None else value.hex() for value in values.to_pylist()]
    elif pa.types.is_nested(values.type) or pa.types.is_interval(values.type):
        cells = [None if v is None else to_json(v) for v in values.to_pylist()]
    else:
        return values.cast(TEXT)
    return pa.chunked_array([cells], TEXT)
