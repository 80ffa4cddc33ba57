"""Times the CPU backend beside NumPy, from resident arrays to resident arrays, and checks it."""

import argparse
import csv
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import warpmill as wm
from timing import best_ms, parse_counts

_TYPES = {
    "u8": "uint8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f32": "float32",
    "f64": "float64",
}
_LEAST_SECONDS = 0.2


@dataclass(frozen=True)
class Operation:
    """`call` takes the library, the array, and the middle of its range."""

    call: Callable[[Any, Any, Any], Any]
    variant: str = "uniform"
    adds: bool = False


class Times(NamedTuple):
    ours_ms: float
    compute_ms: float  # The backend's part of it, without the call.
    peer_ms: float


_OPERATIONS = {
    "sort": Operation(lambda xp, x, _: xp.sort(x)),
    "scan": Operation(lambda xp, x, _: xp.cumulative_sum(x), adds=True),
    "select": Operation(lambda _, x, middle: x[x < middle], "half"),
    "sum": Operation(lambda xp, x, _: xp.sum(x), adds=True),
    "max": Operation(lambda xp, x, _: xp.max(x)),
    "argmax": Operation(lambda xp, x, _: xp.argmax(x)),
}


def draw(dtype: str, length: int) -> tuple[NDArray[Any], Any]:
    """Uniform elements, and the middle of their range."""
    random = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return random.random(length).astype(dtype, copy=False), 0.5
    limits = np.iinfo(dtype)
    x = random.integers(limits.min, limits.max, length, dtype=np.dtype(dtype), endpoint=True)
    return x, (limits.min + limits.max + 1) // 2


def compare(operation: Operation, x: NDArray[Any], middle: Any) -> Times:
    resident = wm.asarray(x).persist()
    reports = []

    def run() -> Any:
        result = operation.call(wm, resident, middle).persist()
        reports.append(wm.last_report())
        return result

    ours_ms, ours = best_ms(run, _LEAST_SECONDS)
    compute_ms = min(report.compute_seconds for report in reports if report) * 1e3
    peer_ms, expected = best_ms(lambda: operation.call(np, x, middle), _LEAST_SECONDS)
    if operation.adds and x.dtype.kind == "f":
        # NumPy adds float32 in float32, which stalls at 2^24.
        expected = operation.call(np, x.astype("float64"), middle)
        agree = np.allclose(ours.numpy(), expected, rtol=1e-6, atol=0)
    else:
        agree = np.array_equal(ours.numpy(), expected)
    if not agree:
        raise AssertionError(f"warpmill gives {ours.numpy()}, and NumPy {expected}")
    return Times(ours_ms, compute_ms, peer_ms)


def measure(pattern: str, counts: dict[str, int]) -> Iterator[tuple[str, Times]]:
    for count, length in counts.items():
        for short_type, dtype in _TYPES.items():
            named = {
                f"cpu/{name}/{short_type}/{operation.variant}/{count}": operation
                for name, operation in _OPERATIONS.items()
            }
            if names := [name for name in named if re.search(pattern, name)]:
                x, middle = draw(dtype, length)
                yield from ((name, compare(named[name], x, middle)) for name in names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="*", help="regular expressions on row names")
    parser.add_argument("--csv", default=os.devnull, help="where to write name,ours_ms,peer_ms")
    parser.add_argument("--counts", type=parse_counts, default="1e6,1e8", help="of elements")
    options = parser.parse_args()

    rows = 0
    with open(options.csv, "w") as file, wm.local(devices="cpu") as daemon:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["name", "ours_ms", "peer_ms"])
        print(f"NumPy {np.__version__}, {len(os.sched_getaffinity(0))} cores")
        print(f"{'row':36} {'ours, ms':>10} {'NumPy, ms':>10} {'ratio':>8}  without the call")
        with wm.connect(daemon.address):
            for name, (ours, compute, peer) in measure("|".join(options.filter), options.counts):
                ratios = f"{peer / ours:7.2f}x {peer / compute:7.2f}x"
                print(f"{name:36} {ours:10.4f} {peer:10.4f} {ratios}", flush=True)
                table.writerow([name, f"{ours:.4f}", f"{peer:.4f}"])
                rows += 1
    if rows == 0:
        parser.error(f"no row matches {options.filter}; one is cpu/sort/i32/uniform/1e6")
    return 0


if __name__ == "__main__":
    sys.exit(main())
