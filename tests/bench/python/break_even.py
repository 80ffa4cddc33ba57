"""Finds from which length warpmill beats the host's libraries, transfers included."""

import argparse
import csv
import importlib
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import warpmill as wm
from timing import best_ms, parse_counts, spell_ms

_LEAST_SECONDS = 0.02
_OUTRUN_MS = 300  # A peer that is this slow, and far behind, is not tried on longer arrays.
_TOP, _GROUPS, _BINS = 100, 1000, 256
_SHOWN = ("1e3", "1e6", "1e8")

Call = Callable[[Any, Any, Any], Any]
"""Takes a library, float64 values from 0 to 1, and int64 keys below `_GROUPS`."""


@dataclass(frozen=True)
class Operation:
    """Each gives one array. A library that lacks the operation has no call."""

    warpmill: Call
    numpy: Call
    torch: Call
    pyarrow: Call | None


def _everywhere(call: Call, pyarrow: Call) -> Operation:
    return Operation(call, call, call, pyarrow)


def _arrow_groups(pa: Any, x: Any, keys: Any, aggregate: str) -> Any:
    groups = pa.table({"key": keys, "x": x}).group_by("key").aggregate([("x", aggregate)])
    return groups.sort_by("key")[f"x_{aggregate}"]


def _nonzero(sums: Any) -> Any:
    return sums[sums > 0]


_OPERATIONS = {
    "sort": Operation(
        lambda wm, x, _: wm.sort(x),
        lambda np, x, _: np.sort(x),
        lambda _, x, __: x.sort().values,
        lambda _, x, __: x.sort(),
    ),
    "argsort": _everywhere(
        lambda xp, x, _: xp.argsort(x), lambda pa, x, _: pa.compute.sort_indices(x)
    ),
    "top-k": Operation(
        lambda wm, x, _: wm.top_k(x, _TOP).values,
        lambda np, x, _: np.sort(np.partition(x, -_TOP)[-_TOP:])[::-1],
        lambda _, x, __: x.topk(_TOP).values,
        lambda pa, x, _: x.take(pa.compute.top_k_unstable(x, _TOP)),
    ),
    "sum": _everywhere(lambda xp, x, _: xp.sum(x), lambda pa, x, _: pa.compute.sum(x).as_py()),
    "scan": Operation(
        lambda wm, x, _: wm.cumulative_sum(x),
        lambda _, x, __: x.cumsum(),
        lambda _, x, __: x.cumsum(0),
        lambda pa, x, _: pa.compute.cumulative_sum(x),
    ),
    "select": Operation(
        lambda wm, x, _: (x := wm.asarray(x))[x < 0.5],
        lambda _, x, __: x[x < 0.5],
        lambda _, x, __: x[x < 0.5],
        lambda pa, x, _: x.filter(pa.compute.less(x, 0.5)),
    ),
    "unique-counts": Operation(
        lambda wm, _, keys: wm.unique_counts(keys).counts,
        lambda np, _, keys: np.unique(keys, return_counts=True)[1],
        lambda _, __, keys: keys.unique(return_counts=True)[1],
        lambda pa, x, keys: _arrow_groups(pa, x, keys, "count"),
    ),
    "group-sum": Operation(
        lambda wm, x, keys: wm.group_by(keys, [("sum", x)]).aggregates[0],
        lambda np, x, keys: _nonzero(np.bincount(keys, x)),
        lambda torch, x, keys: _nonzero(torch.bincount(keys, x)),
        lambda pa, x, keys: _arrow_groups(pa, x, keys, "sum"),
    ),
    "histogram": Operation(
        lambda wm, x, _: wm.histogram(x, _BINS, (0, 1)).counts,
        lambda np, x, _: np.histogram(x, _BINS, (0, 1))[0],
        lambda _, x, __: x.histc(_BINS, 0, 1),
        None,
    ),
}


def bind(library: str, call: Call, x: Any, keys: Any) -> Callable[[], Any]:
    """PyTorch and pyarrow see the arrays without a copy."""
    module = importlib.import_module(library)
    if library == "torch":
        x, keys = module.from_numpy(x), module.from_numpy(keys)
    elif library == "pyarrow":
        importlib.import_module("pyarrow.compute")
        x, keys = module.array(x), module.array(keys)
    run = partial(call, module, x, keys)
    return lambda: np.asarray(run())


def compare(
    operation: Operation, peers: Sequence[str], counts: dict[str, int], x: Any, keys: Any
) -> list[str]:
    """Our times at the lengths shown, and for each peer the length from which we stay ahead."""
    racing = [peer for peer in peers if getattr(operation, peer)]
    ahead_from: dict[str, str | None] = dict.fromkeys(racing)
    ours_ms = {}
    for count, length in counts.items():
        columns = x[:length], keys[:length]
        ours = bind("warpmill", operation.warpmill, *columns)
        ours_ms[count], answer = best_ms(ours, _LEAST_SECONDS)
        line = f"  {count:>5}: {ours_ms[count]:9.3f} ms"
        for peer in racing[:]:
            ms, expected = best_ms(bind(peer, getattr(operation, peer), *columns), _LEAST_SECONDS)
            if answer.shape != expected.shape or not np.allclose(answer, expected, 1e-9, 0):
                raise AssertionError(f"warpmill gives {answer}, and {peer} {expected}")
            ahead_from[peer] = ahead_from[peer] or count if ours_ms[count] < ms else None
            if ms > max(_OUTRUN_MS, 2 * ours_ms[count]):
                racing.remove(peer)
            line += f", {peer} {ms:.3f}"
        print(line, file=sys.stderr, flush=True)
    times = [spell_ms(ours_ms[count]) for count in _SHOWN if count in counts]
    return times + [ahead_from.get(peer, "no such call") or "never" for peer in peers]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="*", help="regular expressions on operations")
    parser.add_argument("--csv", default=os.devnull, help="where to write the table")
    parser.add_argument("--device", default="cuda", help="the daemon's")
    parser.add_argument("--peers", default="numpy,torch,pyarrow", help="with commas")
    every = "1e3,1e4,3e4,1e5,3e5,1e6,3e6,1e7,3e7,1e8"
    parser.add_argument("--counts", type=parse_counts, default=every, help="rising")
    options = parser.parse_args()
    peers = options.peers.split(",")

    random = np.random.default_rng(1)
    longest = max(options.counts.values())
    x, keys = random.random(longest), random.integers(0, _GROUPS, longest)
    with open(options.csv, "w") as file, wm.local(devices=options.device):
        table = csv.writer(file, lineterminator="\n")
        shown = [f"{count}, ms" for count in _SHOWN if count in options.counts]
        table.writerow(["Operation", *shown, *(f"Beats {peer} from" for peer in peers)])
        for name, operation in _OPERATIONS.items():
            if re.search("|".join(options.filter), name):
                print(name, file=sys.stderr)
                row = [name, *compare(operation, peers, options.counts, x, keys)]
                print(*row, sep="\t", flush=True)
                table.writerow(row)
    return 0


if __name__ == "__main__":
    sys.exit(main())
