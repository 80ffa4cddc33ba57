"""Times a daemon's start and its first job, with no kernels in its cache."""

import argparse
import csv
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import warpmill as wm
from job_inputs import INPUTS, Draws, Inputs, map_arrays
from rows import example_job

Job = Callable[..., Sequence[wm.Array]]

_OPERATIONS: dict[str, Job] = {
    "sort": lambda x: [wm.sort(x)],
    "argsort": lambda x: [wm.argsort(x)],
    "sum": lambda x: [wm.sum(x)],
    "scan": lambda x: [wm.cumulative_sum(x)],
    "select": lambda x: [x[x < 0.5]],
}


def _uniform(draw: Draws, n: int) -> Inputs:
    return {"x": draw.uniform(n)}


def _ids(draw: Draws, n: int) -> Inputs:
    return {"x": draw.integers(0, 2**63, n)}


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure(job: Job, inputs: Inputs, device: str) -> list[str]:
    ready, daemon = timed(partial(wm.local, devices=device, flags=["--kernel_cache="]))
    with daemon:
        resident = map_arrays(lambda x: wm.asarray(x).persist(), inputs)
        first, _ = timed(lambda: wm.persist(*job(**resident)))
        report = wm.last_report()
    assert report is not None
    return [f"{ready:.2f}", f"{first:.2f}", str(report.compiles)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="*", help="regular expressions on row names")
    parser.add_argument("--csv", default=os.devnull, help="where to write the table")
    parser.add_argument("--device", default="cuda", help="the daemon's")
    options = parser.parse_args()

    rows: dict[str, tuple[Job, Callable[[Draws, int], Inputs], int]]
    rows = {f"{name}/22": (job, _uniform, 22) for name, job in _OPERATIONS.items()}
    rows |= {f"{name}/20": (_OPERATIONS[name], _uniform, 20) for name in ("sort", "argsort")}
    rows |= {f"{name}-i64/22": (_OPERATIONS[name], _ids, 22) for name in ("sort", "argsort")}
    for name, inputs in INPUTS.items():
        rows[f"job/{name.replace('_', '-')}/22"] = example_job(name), inputs, 22

    with open(options.csv, "w") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["Row", "Daemon ready, s", "First run, s", "Kernels compiled"])
        for name, (job, inputs, log2) in sorted(rows.items()):
            if re.search("|".join(options.filter), name):
                row = [name, *measure(job, inputs(Draws(np), 1 << log2), options.device)]
                print(*row, sep="\t", flush=True)
                table.writerow(row)
    return 0


if __name__ == "__main__":
    sys.exit(main())
