"""Users' data as it is shown: in a message, on a terminal, in JSON."""

import json
import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

_LONGEST_QUOTE = 60
_LONGEST_LIST = 30
_STRICT_JSON = json.JSONEncoder(allow_nan=False)


def printable(text: str) -> str:
    """Spells out, as Python would, whatever a terminal might act on or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    """A name or a cell, for a message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(names: Iterable[str]) -> str:
    names = iter(names)
    shown = ", ".join(map(quoted, islice(names, _LONGEST_LIST)))
    return shown if next(names, None) is None else shown + ", ..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: int) -> str:
    power = min(max(count.bit_length() - 1, 0) // 10, 6)
    return f"{count / 1024**power:.1f} {'KMGTPE'[power - 1]}iB" if power else f"{count} B"


def to_json(value: Any) -> str:
    """Strict JSON, in ASCII."""
    try:
        return _STRICT_JSON.encode(value)
    except (TypeError, ValueError):
        return _STRICT_JSON.encode(_jsonable(value))


def _jsonable(value: Any) -> Any:
    """Replaces what JSON has no word for, at any depth."""
    match value:
        case None | str() | int():
            return value
        case float() if math.isnan(value):
            return None
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case dict():
            return {name: _jsonable(item) for name, item in value.items()}
        case list() | tuple():
            return [_jsonable(item) for item in value]
        case bytes():
            return value.hex()
    return str(value)
