"""What the cells of a CSV column mean. They stay text until a command needs their values."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmill.cli.errors import CommandError
from warpmill.cli.formats import CsvOptions
from warpmill.cli.table import Rows
from warpmill.cli.tables.arrow_column import TEXT, ArrowColumn, take
from warpmill.cli.text import quoted

Parser = Callable[[pa.ChunkedArray], pa.ChunkedArray]

# A cast that fails is slow, so each type is first tried on this many cells.
_SAMPLE = 1000
_FEW = 10
_TIMES = [
    pa.date32(),
    *(pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC")),
]

_INTEGER = r"^[+-]?\d+$"
_TOO_LONG_FOR_FLOAT = r"^[+-]?\d{16}"
_ISO_DATE = r"^\d{4}-\d\d-\d\d([T ]\d|$)"
# Numbers and dates as people write them: 1 234,5  ($12)  5 kg  1/2/24 9:00 PM  31 Jan 2024.
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
NUMBER_LIKE = rf"(?i)^\PL*(\pN\PL*([et]\PL+)?\pL{{0,3}}|{_MONTH}\PL+\pN)\)?$"
_DATE_LIKE = rf"(?i)^\d+[-/.]\d+[-/.]\d|{_MONTH}"
# Months and times of day whose order as text is right.
_SORTS_AS_TEXT = r"^(\d{4}-\d\d|\d\d:\d\d(:\d\d(\.\d+)?)?)$"


class CsvColumn(ArrowColumn):
    """Setting `is_text`, before any use, keeps the cells from being read as anything else."""

    def __init__(self, name: str, cells: pa.ChunkedArray, options: CsvOptions) -> None:
        super().__init__(pa.field(name, TEXT), cells)
        self._options = options
        self.is_text = False

    @cached_property
    def values(self) -> pa.ChunkedArray:
        """Refuses numbers that it cannot read, as their order as text would pass for an answer."""
        if self._parsed is None:
            if not self.is_text and self._looks_numeric():
                raise self._unreadable()
            return self._trimmed
        if self._is_identifier and _distinct(self._parsed) != _distinct(self._trimmed):
            raise self.error(f"spells a number in two ways, like 007 and 7; {self._text_hint}")
        return self._parsed

    def comparable(self, values: pa.Array) -> pa.Array:
        """An accented letter is the same whether it is one character or two."""
        return pc.utf8_normalize(values, "NFD")

    def cells(self, rows: Rows) -> pa.ChunkedArray:
        return take(self.stored, rows)

    def arrow(self, rows: Rows) -> pa.ChunkedArray:
        return take(self._typed, rows)

    @cached_property
    def _typed(self) -> pa.ChunkedArray:
        if self._parsed is not None and not self._is_identifier:
            return self._parsed
        return _nulled(self.stored, self._trimmed.is_null())

    @cached_property
    def _trimmed(self) -> pa.ChunkedArray:
        """The cells without spaces around them, and null where they are missing."""
        cells = pc.utf8_trim_whitespace(self.stored)
        return _nulled(cells, pc.is_in(cells, pa.array(["", *self._options.missing], TEXT)))

    @cached_property
    def _sample(self) -> pa.ChunkedArray:
        head = self._trimmed[:_SAMPLE].drop_null()
        return head if len(head) else self._trimmed.drop_null()[:_SAMPLE]

    @cached_property
    def _parsed(self) -> pa.ChunkedArray | None:
        """The values in the first type that holds every cell, if there is one."""
        if self.is_text:
            return None
        for parse in self._parsers():
            try:
                parse(self._sample)
                return parse(self._trimmed)
            except ValueError:
                continue
        return None

    def _parsers(self) -> Iterator[Parser]:
        if not len(self._sample):
            yield from _casts(pa.float64())
        if self._options.date_format:
            yield partial(_parse_times, self._options.date_format)
        if _all_match(self._sample, _INTEGER):
            yield from _casts(pa.int64(), pa.uint64())
            if _all_match(self._trimmed, _INTEGER):
                yield from _casts(pa.decimal128(38, 0))
                return  # A float would round them.
        yield partial(_parse_floats, self._options.decimal)
        yield from _casts(pa.bool_(), *_TIMES)

    @cached_property
    def _is_identifier(self) -> bool:
        """Whether storing the cells as numbers would lose some of what they say."""
        assert self._parsed is not None
        kind = self._parsed.type
        cells = self._trimmed
        if pa.types.is_floating(kind):
            is_huge = pc.any(pc.greater_equal(pc.abs(self._parsed), 2.0**53)).as_py()
            return is_huge and _any_match(cells, _TOO_LONG_FOR_FLOAT)
        if pa.types.is_temporal(kind):
            return False
        # As in a postal code or a telephone number.
        padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
        return bool(pc.any(pc.or_(padded, pc.starts_with(cells, "+"))).as_py())

    def _looks_numeric(self) -> bool:
        """Counts distinct cells, as most of a column may be one word for a missing value."""
        distinct = self._sample.unique()
        if len(distinct) < _FEW:
            distinct = self._trimmed.unique().drop_null()[:_SAMPLE]
        share: float = pc.mean(pc.match_substring_regex(distinct, NUMBER_LIKE)).as_py()
        return share >= 0.5 and not _all_match(self._trimmed, _SORTS_AS_TEXT)

    def _unreadable(self) -> CommandError:
        """Names the first cell that is neither a number nor an ISO date, or failing that any."""
        number = rf"^[+-]?\d*[{self._options.decimal}]?\d+([eE][+-]?\d+)?$"
        expected = _ISO_DATE if _any_match(self._sample, _ISO_DATE) else number
        odd = pc.invert(pc.match_substring_regex(self._trimmed, expected))
        row = pc.index(odd, True).as_py()
        if row < 0:
            return self.error(f"has impossible or unlike dates, or huge numbers; {self._text_hint}")
        cell = self._trimmed[row : row + 1]
        if not _any_match(cell, r"\pN"):
            hint = f"pass --missing {quoted(cell[0].as_py())} if it stands for no value"
        elif _any_match(cell, _DATE_LIKE):
            hint = "pass a --date-format such as %d/%m/%Y"
        elif _any_match(cell, r"^[+-]?\d*,\d+$"):
            hint = "pass --decimal , if that is a decimal comma"
        else:
            hint = "correct the file"
        return self.error(
            f"looks like numbers or dates, but data row {row + 1:,} has "
            f"{quoted(cell[0].as_py())}; {hint}, or {self._text_hint}"
        )

    @property
    def _text_hint(self) -> str:
        return f"pass --text {quoted(self.name)} to compare it as text"


def _nulled(cells: pa.ChunkedArray, where: pa.ChunkedArray) -> pa.ChunkedArray:
    """Not by `if_else`, which in pyarrow 21 corrupts text that is a slice of another array."""
    if not pc.any(where).as_py():
        return cells
    return cells.take(pa.array(np.arange(len(cells)), mask=where.to_numpy()))


def _casts(*kinds: pa.DataType) -> list[Parser]:
    return [partial(pc.cast, target_type=kind) for kind in kinds]


def _parse_floats(decimal: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if decimal != ".":
        if pc.any(pc.match_substring(cells, ".")).as_py():
            raise ValueError("a point, which may separate thousands")
        cells = pc.replace_substring(cells, decimal, ".")
    return cells.cast(pa.float64())


def _parse_times(pattern: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Python parses each distinct cell: Arrow's strptime would turn 31 February into March."""
    distinct = cells.unique().drop_null()
    times = pa.array([datetime.strptime(cell, pattern) for cell in distinct.to_pylist()])
    return times.take(pc.index_in(cells, distinct))


def _all_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, pattern)).as_py())


def _any_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())


def _distinct(values: pa.ChunkedArray) -> int:
    return int(pc.count_distinct(values).as_py())
