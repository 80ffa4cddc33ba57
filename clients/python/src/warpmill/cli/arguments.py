"""The command line's grammar."""

import argparse
import contextlib
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from warpmill import __version__
from warpmill.cli import commands
from warpmill.cli.aggregates import Request, Statistic
from warpmill.cli.formats import Format
from warpmill.cli.text import printable

# The arguments of `wm.connect` that have flags. A token has none, since all users can see those.
CREDENTIALS = {
    "token_file": "holds the token by which the daemon knows you",
    "ca_file": "the authority that signed the daemon's certificate (default: the system's)",
    "cert_file": "your certificate, in place of a token",
    "key_file": "its private key",
    "server_name": "the name in the daemon's certificate (default: the address's host)",
}

_EXAMPLES = """examples:
  warpmill sort weather.csv --by temp -o sorted.parquet
  warpmill group weather.csv --by origin --mean temp --count
  warpmill select weather.csv --where 'temp > 90' | warpmill histogram --of humid
  warpmill reduce samples.npy --sum --local
  warpmill status --watch --address gpu7:7443 --ca-file ca.crt --token-file token
"""
_MOST_BINS = 1_000_000
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.01, 86_400
_RAW_TYPES = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
_RAW_TYPES += ["float16", "float32", "float64"]
_STATISTICS: dict[Statistic, str] = {
    "count": "the number of rows, or of a column's values",
    "sum": "the sum",
    "prod": "the product",
    "mean": "the mean",
    "min": "the lowest value",
    "max": "the highest value",
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Before Python 3.14 a number such as -1e3 would be taken for a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _Parser(
        prog="warpmill",
        description="Sort, reduce, scan and select tables and arrays on a warpmill daemon.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"warpmill {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for run, summary, add_own in _COMMANDS:
        command = subparsers.add_parser(
            run.__name__,
            help=summary,
            description=summary.capitalize() + ".",
            usage="%(prog)s [FILE] [options]",
            prog=f"warpmill {run.__name__}",
            allow_abbrev=False,
        )
        command.set_defaults(run=run)
        add_own(command)
        _add_input(command)
        _add_output(command)
        _add_csv(command)
        _add_daemon(command)
    summary = "show the daemon's devices, and what its tenants use"
    _add_status(subparsers.add_parser("status", help=summary, allow_abbrev=False))
    args = parser.parse_args(argv)
    if args.local and any(getattr(args, setting) for setting in CREDENTIALS):
        parser.error("--local starts a daemon that needs no token or certificate; leave them out")
    return args


def _add_status(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="as a JSON object on one line")
    parser.add_argument(
        "--watch",
        nargs="?",
        type=_interval,
        const=2.0,
        metavar="SECONDS",
        help="again and again until Ctrl-C (default: every 2 seconds)",
    )
    _add_daemon(parser)


def _add_sort(parser: argparse.ArgumentParser) -> None:
    _add_names(parser, "--by", "the keys; each may end in :asc or :desc")
    parser.add_argument("-r", "--descending", action="store_true", help="highest first")
    _add_kept(parser)


def _add_top(parser: argparse.ArgumentParser) -> None:
    _add_names(parser, "--by", "the keys; each may end in :asc or :desc")
    parser.add_argument("-k", type=_whole(0), default=10, help="how many rows (default: 10)")
    parser.add_argument("--lowest", action="store_true", help="the lowest instead")
    _add_kept(parser)


def _add_select(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        required=True,
        metavar="CONDITION",
        help="such as 'temp >= 90', 'city != Oslo' or 'temp is not missing'; all must hold",
    )
    _add_kept(parser)


def _add_reduce(parser: argparse.ArgumentParser) -> None:
    _add_statistics(parser, list(_STATISTICS))


def _add_scan(parser: argparse.ArgumentParser) -> None:
    _add_statistics(parser, ["sum", "prod", "min", "max"])
    parser.add_argument("--exclusive", action="store_true", help="leave out each row's own value")
    parser.add_argument("--reverse", action="store_true", help="run from the last row up")
    _add_kept(parser)


def _add_unique(parser: argparse.ArgumentParser) -> None:
    _add_names(parser, "--by", "the columns to keep and compare (default: all)")
    parser.add_argument("--count", action="store_true", help="add how often each occurs")


def _add_group(parser: argparse.ArgumentParser) -> None:
    _add_names(parser, "--by", "the keys", required=True)
    _add_reduce(parser)


def _add_histogram(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--of", "--by", metavar="COLUMN", help="the column to count")
    add("--bins", type=_whole(1, _MOST_BINS), default=20, metavar="N", help="default: 20")
    add("--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="default: all the values")


_COMMANDS: list[tuple[commands.Command, str, Callable[[argparse.ArgumentParser], None]]] = [
    (commands.sort, "put rows in order", _add_sort),
    (commands.top, "keep the rows with the highest keys", _add_top),
    (commands.select, "keep the rows where conditions hold", _add_select),
    (commands.reduce, "compute totals, means and extremes", _add_reduce),
    (commands.scan, "add running totals or extremes", _add_scan),
    (commands.unique, "list the distinct values, in order", _add_unique),
    (commands.group, "compute totals, means and extremes for each key", _add_group),
    (commands.histogram, "count values in even bins, and draw them", _add_histogram),
]


def _add_names(parser: argparse._ActionsContainer, flag: str, about: str, **more: Any) -> None:
    parser.add_argument(flag, action="append", default=[], metavar="COLUMNS", help=about, **more)


def _add_kept(parser: argparse.ArgumentParser) -> None:
    _add_names(parser, "--columns", "the columns to keep (default: all)")


def _add_statistics(parser: argparse.ArgumentParser, statistics: list[Statistic]) -> None:
    for statistic in statistics:
        parser.add_argument(
            f"--{statistic}",
            dest="requests",
            action="append",
            nargs="?",
            type=partial(Request, statistic),
            const=Request(statistic, None),
            metavar="COLUMNS",
            help=_STATISTICS[statistic],
        )


def _add_input(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add(
        "input",
        nargs="?",
        type=_path,
        metavar="FILE",
        help="CSV, Parquet, Arrow or .npy (default: standard input)",
    )
    add("--raw", choices=_RAW_TYPES, metavar="TYPE", help="read bare little-endian numbers")


def _add_output(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("-o", "--output", type=_path, metavar="FILE", help="may be the input")
    add = group.add_mutually_exclusive_group().add_argument
    add("--format", type=Format, choices=list(Format), help="default: by the file's name, or CSV")
    add("--json", dest="format", action="store_const", const=Format.JSON, help="--format json")
    group.add_argument(
        "--formulas",
        choices=["keep", "escape"],
        help="what to do, in CSV, with text that a spreadsheet would evaluate",
    )


def _add_csv(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("CSV input")
    add = group.add_argument
    add("--delimiter", type=_delimiter, metavar="CHAR", help="default: found among , ; | and tab")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default: UTF-8)")
    add("--skip", type=_whole(0), default=0, metavar="N", help="lines above the table")
    add("--footer", type=_whole(0), metavar="N", help="rows at its end to leave out")
    add("--header", action=argparse.BooleanOptionalAction, help="whether it starts with names")
    add("--missing", action="append", metavar="TEXT", help="a cell for no value (default: NA)")
    add("--decimal", choices=[".", ","], default=".", metavar="CHAR", help="the decimal mark")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y (default: ISO 8601)")
    _add_names(group, "--text", "columns that are text, whatever they look like")


def _add_daemon(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "daemon",
        "Each but --local has a variable as its default: WARPMILL_ADDRESS, WARPMILL_TOKEN_FILE and "
        "so on. WARPMILL_TOKEN may hold a token itself.",
    )
    add = group.add_mutually_exclusive_group().add_argument
    add("--address", help="a socket directory, or HOST:PORT (default: the usual directory)")
    add("--local", action="store_true", help="start a private warpmilld for this command")
    for setting, about in CREDENTIALS.items():
        kind = setting.rpartition("_")[2].upper()
        group.add_argument(f"--{setting.replace('_', '-')}", metavar=kind, help=about)


def _interval(text: str) -> float:
    with contextlib.suppress(ValueError):
        if _SHORTEST_INTERVAL <= float(text) <= _LONGEST_INTERVAL:
            return float(text)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not a number of seconds from {_SHORTEST_INTERVAL} to {_LONGEST_INTERVAL:,}"
    )


def _path(text: str) -> Path | None:
    return None if text == "-" else Path(text)


def _delimiter(text: str) -> str:
    delimiter = "\t" if text in ("tab", "\\t") else text
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character that can separate fields")
    return delimiter


def _whole(lowest: int, highest: float = math.inf) -> Callable[[str], int]:
    bounds = f"from {lowest}" + (f" to {highest:,}" if highest < math.inf else " up")

    def convert(text: str) -> int:
        if not text.isdecimal() or not lowest <= int(text) <= highest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {bounds}")
        return int(text)

    return convert
