"""Results laid out for a person."""

import math
import sys
import unicodedata
from collections.abc import Iterable, Sequence

from warpmill.cli.table import ALL_ROWS, Output, Result
from warpmill.cli.text import counted, printable

_MOST_ROWS = 100
_ROWS_AT_EACH_END = 10
_WIDEST_CELL = 40
_GAP = "  "
_EIGHTHS = " ▏▎▍▌▋▊▉█"


def table(result: Result, columns: int) -> list[str]:
    """Aligned rows. Of a result too long or wide for the screen, a part and a note that says so."""
    is_long = len(result) > _MOST_ROWS
    parts = [slice(_ROWS_AT_EACH_END), slice(-_ROWS_AT_EACH_END, None)] if is_long else [ALL_ROWS]
    lines, shown = side_by_side((_aligned(output, parts) for output in result.outputs), columns)
    if is_long or shown < len(result.outputs):
        size = f"{counted(len(result), 'row')}, {counted(len(result.outputs), 'column')}"
        lines.append(f"({size}; to see them all, use -o, a pipe or --format csv)")
    return lines


def histogram(result: Result, columns: int, encoding: str) -> list[str]:
    """A bar for each bin. One that holds anything is never blank."""
    lows, highs, counts = (output.column.objects(ALL_ROWS) for output in result.outputs)
    edges = padded(_edge_labels([*lows, highs[-1]]), right=True)
    totals = padded([f"{count:,}" for count in counts], right=True)
    labels = [f"{edges[i]} to {edges[i + 1]}  {total} " for i, total in enumerate(totals)]
    room = max(columns - len(labels[0]) - 1, 10)
    scale = 8 * room / max(*counts, 1)
    lines = [
        (label + _bar(math.ceil(count * scale), encoding)).rstrip()
        for label, count in zip(labels, counts, strict=True)
    ]
    left_out = len(result.source) - sum(counts)
    note = f"; {left_out:,} more missing or out of range" if left_out else ""
    return [*lines, f"({counted(sum(counts), 'value')}{note})"]


def side_by_side(columns: Iterable[list[str]], room: int) -> tuple[list[str], int]:
    """The lines that padded columns make, and how many columns fit. The first always does."""
    shown: list[list[str]] = []
    used = 0
    for cells in columns:
        used += width(cells[0]) + len(_GAP)
        if shown and used - len(_GAP) > room:
            break
        shown.append(cells)
    return [_GAP.join(row).rstrip() for row in zip(*shown, strict=True)], len(shown)


def write(lines: Iterable[str], *, end: bool = True) -> None:
    """To standard output, at once, whatever its encoding can spell. `end` ends the last line."""
    text = "\n".join(lines) + ("\n" if end else "")
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
    sys.stdout.buffer.flush()


def width(text: str) -> int:
    """How many cells of a terminal printable text takes."""
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)


def clipped(text: str, most: int) -> str:
    if width(text) <= most:
        return text
    text = text[:most]
    while text and width(text) > most - 3:
        text = text[:-1]
    return text + "..."


def _aligned(output: Output, parts: list[slice]) -> list[str]:
    first, *rest = (output.column.text(output.rows(part)) for part in parts)
    cells = [output.name, *first, *(cell for part in rest for cell in ["...", *part])]
    shown = [clipped(printable(cell), _WIDEST_CELL) for cell in cells]
    return padded(shown, right=all(map(_is_number, first)))


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return cell in ("", "NA")
    return True


def padded(cells: Sequence[str], *, right: bool) -> list[str]:
    widest = max(map(width, cells))
    spaces = [" " * (widest - width(cell)) for cell in cells]
    return [pad + cell if right else cell + pad for pad, cell in zip(spaces, cells, strict=True)]


def _edge_labels(edges: list[float]) -> list[str]:
    """With just enough digits to tell a bin's width to a tenth."""
    place = math.floor(math.log10(edges[1] - edges[0])) - 1
    highest = math.floor(math.log10(max(abs(edges[0]), abs(edges[-1]))))
    if place < -8 or highest > 12:
        return [f"{edge:z.{max(highest - place, 1)}e}" for edge in edges]
    decimals = 0 if all(edge.is_integer() for edge in edges) else max(-place, 0)
    return [f"{edge:z.{decimals}f}" for edge in edges]


def _bar(eighths: int, encoding: str) -> str:
    if encoding.lower() != "utf-8":
        return "#" * math.ceil(eighths / 8)
    return _EIGHTHS[8] * (eighths // 8) + _EIGHTHS[eighths % 8]
