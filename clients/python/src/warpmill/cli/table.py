"""Tables as the commands see them, whichever library read them."""

import abc
import contextlib
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpmill.cli.errors import CommandError
from warpmill.cli.text import listed, quoted

Mask = NDArray[np.bool_]
Rows = NDArray[np.int64] | slice
ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Operand:
    """A column as numbers that the daemon takes.

    A missing float is NaN. Any other missing value is zero, and false in `present`, which is None
    if there is no such value.
    """

    values: NDArray[Any]
    present: Mask | None = None


class Column(abc.ABC):
    def __init__(self, name: str) -> None:
        self.name = name

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def key(self) -> Operand:
        """Numbers that order and tie as the values do."""

    @abc.abstractmethod
    def numbers(self) -> Operand:
        """The values, for arithmetic."""

    @abc.abstractmethod
    def locate(self, literal: str) -> float:
        """A number that compares with each of `key` as `literal` does with the value."""

    @abc.abstractmethod
    def text(self, rows: Rows) -> list[str]:
        """The cells as a person reads them."""

    @abc.abstractmethod
    def objects(self, rows: Rows) -> list[Any]:
        """The values as Python objects, with None for a missing one."""

    @abc.abstractmethod
    def numpy(self, rows: Rows) -> NDArray[Any]:
        """The values, in a type that a .npy file holds without a pickle."""

    def error(self, problem: str) -> CommandError:
        return CommandError(f"column {quoted(self.name)} {problem}")

    def parse_number(self, literal: str) -> float:
        """Integers stay exact."""
        if literal.lower() in ("true", "false"):
            return literal.lower() == "true"
        try:
            number = float(literal)
        except ValueError:
            raise self.error(f"holds numbers, and {quoted(literal)} is not one") from None
        if literal.lstrip("+-").isdecimal() and -(2**63) <= int(literal) < 2**64:
            return int(literal)
        return number


class ArrayColumn(Column):
    """Numbers or times in a flat NumPy array: from a .npy file, or computed."""

    def __init__(self, name: str, values: NDArray[Any], missing: Mask | None = None) -> None:
        super().__init__(name)
        self.values = values.astype(values.dtype.newbyteorder("="), copy=False)
        self.missing = missing if missing is not None and missing.any() else None

    def __len__(self) -> int:
        return len(self.values)

    def is_numeric(self) -> bool:
        return self.values.dtype.kind not in "mM"

    def key(self) -> Operand:
        if self.is_numeric():
            return self.numbers()
        present = ~np.isnat(self.values)
        return Operand(np.where(present, self.values.view(np.int64), 0), present)

    def numbers(self) -> Operand:
        if not self.is_numeric():
            raise self.error(f"holds {self.values.dtype}, not numbers")
        return Operand(self.values)

    def locate(self, literal: str) -> float:
        if self.values.dtype.kind != "M":
            return self.parse_number(literal)
        if literal.lower() in ("", "nat"):
            raise self.error(f"cannot be compared with {quoted(literal)}; write 'is missing'")
        try:
            exact = np.datetime64(literal)
        except ValueError:
            raise self.error(f"holds times, and {quoted(literal)} is not an ISO one") from None
        # Past the range of the column's unit, NumPy raises or, before version 2.5, wraps around.
        with contextlib.suppress(OverflowError):
            tick = exact.astype(self.values.dtype)
            if tick.astype(exact.dtype) == exact:
                return int(tick.astype(np.int64))
            if np.can_cast(tick.dtype, exact.dtype):
                return int(tick.astype(np.int64)) + 0.5
        return math.copysign(math.inf, exact.astype(np.int64))

    def text(self, rows: Rows) -> list[str]:
        if self.missing is None and self.values.dtype == np.float64:
            return list(map(str, self.values[rows].tolist()))  # Twice as fast as NumPy's.
        text: list[str] = self._blanked(self.values[rows].astype(str), rows, "").tolist()
        return text

    def objects(self, rows: Rows) -> list[Any]:
        values = self.values[rows]
        if not self.is_numeric():
            values = np.where(np.isnat(values), np.array(None), values.astype(str))
        objects: list[Any] = self._blanked(values, rows, None).tolist()
        return objects

    def numpy(self, rows: Rows) -> NDArray[Any]:
        if self.missing is not None and self.values.dtype.kind != "f":
            raise self.error("has missing values, which .npy cannot hold; write Parquet or CSV")
        return self._blanked(self.values[rows], rows, np.nan)

    def _blanked(self, values: NDArray[Any], rows: Rows, blank: Any) -> NDArray[Any]:
        return values if self.missing is None else np.where(self.missing[rows], blank, values)


@dataclass(frozen=True)
class Table:
    """At least one column, all of one length.

    Attributes:
        named: Whether the input gave the names.
        delimiter: The input's, if it was CSV.
        decimal: Its decimal mark.
        metadata: Its Arrow schema's.
    """

    columns: Sequence[Column]
    named: bool = True
    delimiter: str | None = None
    decimal: str = "."
    metadata: dict[bytes, bytes] | None = None

    def __len__(self) -> int:
        return len(self.columns[0])

    def column(self, name: str | None, flag: str) -> Column:
        """The column that `flag` names, or without a name the only one."""
        names = listed(column.name for column in self.columns)
        if name is None:
            if len(self.columns) > 1:
                raise CommandError(f"{flag} must name a column; there are {names}")
            return self.columns[0]
        found = self._matches(name)
        if not found:
            raise CommandError(f"{flag}: no column {quoted(name)}; there are {names}")
        if len(found) > 1:
            raise CommandError(f"{flag}: {len(found)} columns are called {quoted(name)}")
        return found[0]

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def split(self, lists: Sequence[str]) -> list[str]:
        """The names in lists with commas. A column's own name may hold a comma."""
        return [name for text in lists for name in ([text] if self.has(text) else text.split(","))]

    def select(self, lists: Sequence[str], flag: str) -> list[Column]:
        return [self.column(name, flag) for name in self.split(lists)]

    def _matches(self, name: str) -> list[Column]:
        exact = [column for column in self.columns if column.name == name]
        return exact or [column for column in self.columns if _folded(column.name) == _folded(name)]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


@dataclass(frozen=True)
class Output:
    """A column of a result: some rows of `column`, which are fetched only when they are written."""

    name: str
    column: Column
    indices: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.column if self.indices is None else self.indices)

    def rows(self, part: slice = ALL_ROWS) -> Rows:
        """Where `part` of this output is in the column."""
        return part if self.indices is None else self.indices[part]


@dataclass(frozen=True)
class Result:
    """What a command made of `source`: at least one output, all of one length."""

    source: Table
    outputs: Sequence[Output]

    def __len__(self) -> int:
        return len(self.outputs[0])

    @property
    def names(self) -> list[str]:
        return [output.name for output in self.outputs]

    @property
    def has_header(self) -> bool:
        """In CSV. An input with no names gets none, unless they tell new columns apart."""
        made_any = not all(map(self.source.has, self.names))
        return self.source.named or (made_any and len(self.outputs) > 1)
