"""Results laid out for a person."""

import math
import unicodedata
from collections.abc import Sequence

import warpmill as wm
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
    shown: list[list[str]] = []
    used = 0
    for output in result.outputs:
        cells = _aligned(output, parts)
        used += width(cells[0]) + len(_GAP)
        if shown and used - len(_GAP) > columns:
            break
        shown.append(cells)
    lines = [_GAP.join(row).rstrip() for row in zip(*shown, strict=True)]
    if is_long or len(shown) < len(result.outputs):
        size = f"{counted(len(result), 'row')}, {counted(len(result.outputs), 'column')}"
        lines.append(f"({size}; to see them all, use -o, a pipe or --format csv)")
    return lines


def histogram(result: Result, columns: int, encoding: str) -> list[str]:
    """A bar for each bin. One that holds anything is never blank."""
    lows, highs, counts = (output.column.objects(ALL_ROWS) for output in result.outputs)
    edges = _padded(_edge_labels([*lows, highs[-1]]), right=True)
    totals = _padded([f"{count:,}" for count in counts], right=True)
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


def status(address: str, state: wm.DaemonState) -> list[str]:
    facts = [("daemon", address)]
    for device in state.devices:
        used, held, capacity = device.used_bytes, device.held_bytes, device.capacity_bytes
        memory = f"{_size(used)} of {_size(capacity)} in use, {_size(max(held - used, 0))} cached"
        facts += [("device", device.name), ("memory", memory)]
    facts += [
        ("clients", f"{state.workspaces:,}"),
        ("shared", f"{_size(state.region_bytes)} in {counted(state.regions, 'region')}"),
        ("jobs", f"{state.jobs:,} queued or running"),
    ]
    return [f"{name:9}{printable(value)}" for name, value in facts]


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
    return _padded(shown, right=all(map(_is_number, first)))


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return cell in ("", "NA")
    return True


def _padded(cells: Sequence[str], *, right: bool) -> list[str]:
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


def _size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else f"{count} B"
