"""Rewrites the tables of docs/performance.md, and its chart, from the benchmarks' CSV files."""

import argparse
import csv
import math
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import spell_ms

_PAGE = Path(__file__).resolve().parents[3] / "docs" / "performance.md"

# For each heading of the page, its operations.
_FAMILIES = {
    "Sort": ("sort", "sort-pairs", "argsort", "top-k"),
    "Reduce, scan and select": ("sum", "argmax", "scan", "select", "partition"),
    "Runs, histograms and groups": (
        "run-length-encode",
        "non-trivial-runs",
        "reduce-by-key",
        "histogram",
        "group-sum",
    ),
    "Segments": ("segmented-sum", "segmented-sort"),
}


class ReportError(Exception):
    pass


@dataclass(frozen=True)
class Row:
    name: str
    ours_ms: float
    peer_ms: float

    @property
    def operation(self) -> str:
        return self.name.partition("/")[0]

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms


def read_rows(path: Path) -> list[Row]:
    rows = []
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = csv.DictReader(file)
        for line in lines:
            try:
                row = Row(line["name"], float(line["ours_ms"]), float(line["peer_ms"]))
                if not all(0 < ms < math.inf for ms in (row.ours_ms, row.peer_ms)):
                    raise ValueError
            except (KeyError, TypeError, ValueError):
                raise ReportError(
                    f"{path}:{lines.line_num}: expected a name, ours_ms and peer_ms, both positive"
                ) from None
            rows.append(row)
    if not rows:
        raise ReportError(f"{path} has no rows")
    return rows


def by_family(rows: Iterable[Row]) -> dict[str, list[Row]]:
    """The kernels' rows by their heading. Families that have none are left out."""
    headings = {name: heading for heading, names in _FAMILIES.items() for name in names}
    families = defaultdict(list)
    for row in rows:
        if row.operation in headings:
            families[headings[row.operation]].append(row)
        elif row.operation != "service":
            raise ReportError(f"{row.name} is of no family; add its operation to {__file__}")
    return {heading: families[heading] for heading in _FAMILIES if heading in families}


def spell_ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def is_loss(ratio: float) -> bool:
    return round(ratio, 2) < 1


def _ratio_cell(ratio: float) -> str:
    return f"**{spell_ratio(ratio)}**" if is_loss(ratio) else spell_ratio(ratio)


def _table(header: Sequence[str], alignment: str, lines: Iterable[Sequence[str]]) -> str:
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"| {' | '.join(header)} |\n{alignment}\n{body}"


def times_table(rows: Iterable[Row], peer: str) -> str:
    return _table(
        ["Row", "warpmill, ms", f"{peer}, ms", "Ratio"],
        "|---|--:|--:|--:|",
        (
            [f"`{row.name}`", spell_ms(row.ours_ms), spell_ms(row.peer_ms), _ratio_cell(row.ratio)]
            for row in rows
        ),
    )


def spread_table(rows: Iterable[Row]) -> str:
    """For each operation, how its many rows' ratios spread."""
    operations = defaultdict(list)
    for row in rows:
        operations[row.operation].append(row)

    def line(operation: str, rows: list[Row]) -> list[str]:
        ratios = [row.ratio for row in rows]
        spread = map(_ratio_cell, (min(ratios), statistics.median(ratios), max(ratios)))
        worst = min(rows, key=lambda row: row.ratio)
        return [f"`{operation}`", str(len(rows)), *spread, f"`{worst.name}`"]

    return _table(
        ["Operation", "Rows", "Worst", "Median", "Best", "The worst row"],
        "|---|--:|--:|--:|--:|---|",
        (line(*entry) for entry in operations.items()),
    )


def types_table(rows: Iterable[Row]) -> str:
    """The ratios of the CPU backend's rows, with a column for each type."""
    lines: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for row in rows:
        name = re.fullmatch(r"cpu/(.+)/(.+)/.+/(.+)", row.name)
        if name is None:
            raise ReportError(f"{row.name} is no row of the CPU backend")
        operation, dtype, count = name.groups()
        lines[f"`{operation}`", count][dtype] = _ratio_cell(row.ratio)
    dtypes = list(dict.fromkeys(dtype for cells in lines.values() for dtype in cells))
    return _table(
        ["Operation", "Elements", *dtypes],
        "|---|--:|" + "--:|" * len(dtypes),
        ([*key, *(cells.get(dtype, "") for dtype in dtypes)] for key, cells in lines.items()),
    )


def plain_table(path: Path) -> str:
    """Of a file that has the table's own columns."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(filter(None, csv.reader(file)))
    if len(lines) < 2:
        raise ReportError(f"{path} has no rows")
    header, *rows = lines
    alignment = "|---|" + "--:|" * (len(header) - 1)
    return _table(header, alignment, ([f"`{name}`", *cells] for name, *cells in rows))


def replace_table(page: str, heading: str, table: str) -> str:
    """Of the first table under `heading`. If there is none, `table` ends that section."""
    section = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^\n##+ |\Z)", page, re.M | re.S)
    if section is None:
        raise ReportError(f"the page has no heading '{heading}'; add one where its table belongs")
    text, found = re.subn(r"(^\|.*\n)+", lambda _: table, section[1], count=1, flags=re.M)
    return (
        page[: section.start(1)] + (text if found else f"{text}\n{table}") + page[section.end() :]
    )


def draw_chart(families: dict[str, list[Row]], path: Path) -> None:
    """A bar for each row, from 1. There is no background, and all colours suit light and dark."""
    import matplotlib
    from matplotlib.figure import Figure

    ink, gain, loss = "#7a828c", "#2f81f7", "#e5534b"
    # Text stays text, which keeps the file small, and the same figures give the same file.
    style = {"svg.fonttype": "none", "svg.hashsalt": "0", "font.size": 9, "text.color": ink}
    matplotlib.rcParams.update(style | {"font.sans-serif": ["DejaVu Sans", "Verdana"]})

    # A line is a row or a heading. A family starts in the first column until that is half full.
    columns: list[list[Row | str]] = [[]]
    total = sum(len(rows) + 1 for rows in families.values())
    for heading, rows in families.items():
        if len(columns) == 1 and columns[0] and len(columns[0]) + len(rows) / 2 > total / 2:
            columns.append([])
        columns[-1] += [heading, *rows]
    ratios = [row.ratio for rows in families.values() for row in rows]
    low, high = min(0.8, 0.9 * min(ratios)), 2.2 * max(1, *ratios)
    height = max(map(len, columns))

    figure = Figure(figsize=(5.2 * len(columns), 0.19 * height + 0.8), layout="constrained")
    figure.suptitle("CUB's time over warpmill's: above 1, warpmill is faster", size=11)
    for index, lines in enumerate(columns):
        axes = figure.add_subplot(1, len(columns), index + 1)
        axes.set(xlim=(math.log2(low), math.log2(high)), ylim=(height - 0.4, -0.6), yticks=[])
        ticks = range(math.ceil(math.log2(low)), math.floor(math.log2(high)) + 1)
        axes.set_xticks(ticks, [f"{2.0**tick:g}" for tick in ticks])
        axes.tick_params(length=0, labelcolor=ink)
        axes.grid(axis="x", color=ink, alpha=0.2)
        axes.axvline(0, color=ink, linewidth=1)
        axes.set(frame_on=False, axisbelow=True)
        margin = axes.get_yaxis_transform()
        for y, line in enumerate(lines):
            if isinstance(line, str):
                axes.text(-0.02, y, line, transform=margin, ha="right", va="center", weight="bold")
                continue
            lost, length = is_loss(line.ratio), math.log2(line.ratio)
            text = {"va": "center", "color": loss if lost else ink}
            axes.barh(y, length, height=0.7, color=loss if lost else gain)
            axes.text(-0.02, y, line.name, text, transform=margin, ha="right")
            axes.text(max(length, 0) + 0.08, y, spell_ratio(line.ratio), text)
    figure.savefig(path, transparent=True, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, help="from warpmill_bench")
    parser.add_argument("--sweep", type=Path, help="from warpmill_bench --sweep")
    parser.add_argument("--python", type=Path, help="from main.py")
    parser.add_argument("--cpu", type=Path, help="from cpu_backend.py")
    parser.add_argument("--break-even", type=Path, help="from break_even.py")
    parser.add_argument("--cold", type=Path, help="from cold_start.py")
    parser.add_argument("--page", type=Path, default=_PAGE, help="the chart is its .svg sibling")
    options = parser.parse_args()
    if not any(path for flag, path in vars(options).items() if flag != "page"):
        parser.error("give at least one CSV file")

    try:
        bench = read_rows(options.bench) if options.bench else []
        families = by_family(bench)
        tables = {heading: times_table(rows, "CUB") for heading, rows in families.items()}
        if service := [row for row in bench if row.operation == "service"]:
            tables["C++"] = times_table(service, "Peer")
        if options.sweep:
            tables["The wide sweep"] = spread_table(read_rows(options.sweep))
        if options.python:
            tables["Python"] = times_table(read_rows(options.python), "CuPy or PyTorch")
        if options.cpu:
            tables["The CPU backend"] = types_table(read_rows(options.cpu))
        if options.break_even:
            tables["Beside the host's libraries"] = plain_table(options.break_even)
        if options.cold:
            tables["Cold starts"] = plain_table(options.cold)

        page = options.page.read_text(encoding="utf-8")
        for heading, table in tables.items():
            page = replace_table(page, heading, table)
        if families:
            draw_chart(families, options.page.with_suffix(".svg"))
        options.page.write_text(page, encoding="utf-8")
    except (ReportError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
