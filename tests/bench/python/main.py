"""Times warpmill's Python client beside CuPy and PyTorch, and checks its answers against theirs."""

import argparse
import contextlib
import functools
import os
import re
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TextIO

import numpy as np

import warpmill as wm
from job_inputs import Draws
from peers import CuPy, Peer, Torch
from rows import ROWS, Row, Run

_REHEARSAL_LENGTH = 1 << 20  # Long enough to need the same kernels.
_PIECE = 1 << 20
_STANDARD = "^(?!.*on-device)"


def measure(run: Run, wait: Callable[[], None], warm_ups: int, repeats: int) -> tuple[float, Any]:
    """The median in milliseconds, and the last results. Earlier ones are dropped before a run."""
    times = []
    results: Any = None
    for _ in range(warm_ups + repeats):
        results = None
        start = time.perf_counter()
        results = run()
        wait()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_ups:]) * 1e3, results


def check(ours: Sequence[Any], theirs: Sequence[Any], peer: Peer) -> None:
    def agree(x: Any, y: Any, start: int) -> bool:
        x, y = x[start : start + _PIECE], y[start : start + _PIECE].astype(x.dtype, copy=False)
        return np.allclose(x, y, rtol=1e-9, atol=0) if x.dtype.kind == "f" else np.array_equal(x, y)

    with ThreadPoolExecutor() as threads:
        for index, (x, y) in enumerate(zip(ours, theirs, strict=True)):
            x, y = np.ravel(x), np.ravel(y if isinstance(y, int | np.ndarray) else peer.to_host(y))
            pieces = threads.map(functools.partial(agree, x, y), range(0, x.size, _PIECE))
            if x.size != y.size or not all(pieces):
                raise AssertionError(f"result {index} differs from {peer.name}'s: {x} and {y}")


class Bench:
    def __init__(self, address: str, length: int, table: TextIO) -> None:
        self._address, self._length, self._table = address, length, table
        self._peers: dict[str, Peer] = {}
        self._maker = Peer()
        self.failures = 0

    @contextlib.contextmanager
    def _surviving(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures += 1
            traceback.print_exc()
            print(f"{what:36} FAILED: {error!r}", flush=True)

    def prepare(self, rows: list[Row], device: str) -> None:
        """Loads the peers, and has every side compile its kernels, all at once and on few elements.

        A rehearsal that fails will fail again when it is timed, and be reported then.
        """
        length = min(self._length, _REHEARSAL_LENGTH)

        def ours(row: Row) -> None:
            row.ours(Peer(), row.inputs(Draws(np), length))()

        def theirs(row: Row, peer: Peer) -> None:
            row.theirs(peer, self._maker, row.inputs(Draws(self._maker.xp), length))()

        rows = [row for row in rows if not row.name.endswith(("-on-device", "-kept"))]
        with ThreadPoolExecutor(4 * len(ROWS)) as threads:
            for row in rows:
                threads.submit(ours, row)
            # PyTorch comes first, so that it loads the CUDA libraries that it was built with.
            with self._surviving("import torch"):
                self._peers["torch"] = Torch(device)
            with self._surviving("import cupy"):
                self._maker = self._peers["cupy"] = CuPy() if device == "cuda" else Peer()
            for row in rows:
                for name in self._peers.keys() & row.peers:
                    threads.submit(theirs, row, self._peers[name])

    def run(self, row: Row, name: str) -> None:
        # A connection of its own, so that no row inherits another's shared memory.
        with self._surviving(name), wm.connect(self._address):
            inputs = row.inputs(Draws(self._maker.xp), self._length)
            self._maker.wait()
            ours_ms, ours = measure(row.ours(self._maker, inputs), lambda: None, 2, row.repeats)
            report = wm.last_report()
            ours = [np.asarray(x) for x in ours]
            times = {}
            for peer in (self._peers[peer] for peer in row.peers if peer in self._peers):
                with self._surviving(f"{name}, {peer.name}"):
                    run = row.theirs(peer, self._maker, inputs)
                    peer_ms, theirs = measure(run, peer.wait, 1, row.repeats)
                    check(ours, theirs, peer)
                    times[peer.name] = peer_ms
                    del run, theirs
                peer.free_cache()
            self._print(name, ours_ms, times, report)

    def _print(
        self, name: str, ours_ms: float, times: dict[str, float], report: wm.Report | None
    ) -> None:
        """A row that no peer has confirmed stays out of the CSV."""
        if not times:
            print(f"{name:36} {ours_ms:10.4f}  unchecked", flush=True)
            return
        best = min(times.values())
        print(f"{name:36} {ours_ms:10.4f} {best:10.4f} {best / ours_ms:7.2f}x", flush=True)
        print(f"{name},{ours_ms:.4f},{best:.4f}", file=self._table, flush=True)
        peers = ", ".join(f"{peer} {ms:.3f} ms" for peer, ms in times.items())
        print(f"  {peers}; {report}", file=sys.stderr, flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "filter", nargs="*", default=[_STANDARD], help="regular expressions on row names"
    )
    parser.add_argument("--csv", default=os.devnull, help="where to write name,ours_ms,peer_ms")
    parser.add_argument("--log2", type=int, default=26, help="of the number of elements")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="for all sides")
    parser.add_argument("--list", action="store_true", help="only print the rows' names")
    options = parser.parse_args()

    named = {f"{row.name}/{options.log2}": row for row in ROWS}
    rows = {name: row for name, row in named.items() if re.search("|".join(options.filter), name)}
    if not rows:
        parser.error(f"no row matches {options.filter}; --list . prints them all")
    if options.list:
        print(*rows, sep="\n")
        return 0
    with open(options.csv, "w") as table, wm.local(devices=options.device) as daemon:
        print("name,ours_ms,peer_ms", file=table)
        bench = Bench(daemon.address, 1 << options.log2, table)
        bench.prepare(list(rows.values()), options.device)
        print(f"{'row':36} {'ours, ms':>10} {'peer, ms':>10} {'ratio':>8}")
        for name, row in rows.items():
            bench.run(row, name)
    return int(bench.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
