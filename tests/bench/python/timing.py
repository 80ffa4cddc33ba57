"""What the benchmarks beside the host's libraries share."""

import argparse
import math
import re
import time
from collections.abc import Callable
from typing import Any


def best_ms(run: Callable[[], Any], least_seconds: float) -> tuple[float, Any]:
    """The shortest time of at least three runs, which other work disturbs least, and a result."""
    times: list[float] = []
    result = None
    while len(times) < 3 or sum(times) < least_seconds:
        result = None
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3, result


def parse_counts(text: str) -> dict[str, int]:
    if not re.fullmatch(r"[1-9]\d*(e\d)?(,[1-9]\d*(e\d)?)*", text):
        raise argparse.ArgumentTypeError(f"{text!r} is no list of counts, such as 5000,1e7")
    return {count: int(float(count)) for count in text.split(",")}


def spell_ms(ms: float) -> str:
    """To three significant digits."""
    return f"{ms:.{max(0, 2 - math.floor(math.log10(ms)))}f}"
