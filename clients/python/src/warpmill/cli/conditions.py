"""The language of --where."""

import operator
import re

import warpmill as wm
from warpmill.cli.errors import CommandError
from warpmill.cli.series import Series
from warpmill.cli.table import Table
from warpmill.cli.text import quoted

_COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TERM = r"""\s*("[^"]*"|'[^']*'|[^<>=]*?)\s*"""
_COMPARISON = re.compile(f"{_TERM}({'|'.join(_COMPARISONS)}){_TERM}")
_PRESENCE = re.compile(rf"{_TERM}\bis\s+(not\s+)?missing\s*")
_QUOTED = re.compile(r"""(["'])(.*)\1""", re.DOTALL)


def condition(table: Table, text: str) -> wm.Array:
    """Whether it holds in each row. A missing value satisfies no comparison, not even !=."""
    if (found := _COMPARISON.fullmatch(text)) and found[3]:
        name, symbol, literal = found.groups()
        column = table.column(_unquoted(name) or None, "--where")
        series = Series.of(column.key())
        holds: wm.Array = _COMPARISONS[symbol](series.values, column.locate(_unquoted(literal)))
        return holds & series.present
    if found := _PRESENCE.fullmatch(text):
        present = Series.of(table.column(_unquoted(found[1]) or None, "--where").key()).present
        return present if found[2] else ~present
    raise CommandError(
        f"--where: {quoted(text)} is not like 'temp > 90' or 'temp is missing'; "
        "for several conditions, repeat --where"
    )


def _unquoted(text: str) -> str:
    found = _QUOTED.fullmatch(text)
    return found[2] if found else text
