"""What the tests of warpmill.dask share, with each other and with their workers."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from distributed import WorkerPlugin

import warpmill.dask as wmd
from daemons import Daemon


def every_function(x, lazy):
    """The lazy results of each function, and what NumPy says that they are."""
    top = np.argsort(-x, kind="stable")[:50]
    groups = wmd.group_by(lazy, ["count"])
    clipped, lazy_clipped = (np.floor(np.clip(each, -9, 9)) for each in (x, lazy))
    with np.errstate(invalid="ignore"):
        quantiles = np.nanquantile(x, [0.1, 0.5, 0.99], method="lower").astype(np.float64)
    pairs = [
        (wmd.sort(lazy), np.sort(x)),
        *zip(wmd.top_k(lazy, 50), (x[top], top), strict=True),
        *zip(wmd.unique_counts(lazy), np.unique_counts(x), strict=True),
        *zip(groups.keys + groups.aggregates, np.unique(x, return_counts=True), strict=True),
        (wmd.cumulative_sum(lazy_clipped, skip_nan=True), np.nancumsum(clipped)),
        (wmd.quantile(lazy, [0.1, 0.5, 0.99], method="lower", skip_nan=True), quantiles),
    ]
    return tuple(zip(*pairs, strict=True))


def arrays_in(result):
    if isinstance(result, np.ndarray):
        return [result]
    return [x for part in result for x in arrays_in(part)] if isinstance(result, tuple) else []


class Node:
    """A daemon, and a worker of two threads that knows of it through its environment alone."""

    def __init__(self, scheduler, site, device):
        self.daemon = Daemon(site, f"--devices={device}")
        self.name = self.daemon.directory
        command = [
            *(sys.executable, "-m", "dask", "worker", scheduler, f"--name={self.name}"),
            *("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"),
            *("--no-nanny", "--nthreads=2", "--memory-limit=0", "--death-timeout=60"),
        ]
        variables = {
            "WARPMILL_ADDRESS": self.daemon.directory,
            "DASK_TEMPORARY_DIRECTORY": str(Path(self.daemon.directory).parent),
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s",  # Spent on a peer that has died.
            "PYTHONPATH": os.pathsep.join(sys.path),
        }
        self.worker = subprocess.Popen(command, env=os.environ | variables)

    def statuses(self):
        return self.worker.poll(), self.daemon.process.poll()

    def close(self):
        with self.daemon, self.worker:
            self.worker.kill()


class Crash(WorkerPlugin):
    """Kills the first worker that ends a task of this step, and its daemon, before the scheduler
    has heard of that task."""

    name = "crash"

    def __init__(self, step, daemons, marker):
        self._step, self._daemons, self._marker = step, daemons, marker

    def setup(self, worker):
        self._daemon = self._daemons[worker.name]

    def transition(self, key, start, finish, **details):
        if (start, finish) == ("executing", "memory") and self._step in str(key):
            with contextlib.suppress(FileExistsError):
                self._marker.mkdir()
                os.kill(self._daemon, signal.SIGKILL)
                os.kill(os.getpid(), signal.SIGKILL)


class Holdings(WorkerPlugin):
    """Counts the distinct float64 values in a worker's memory, each time that it grows."""

    name = "holdings"

    def setup(self, worker):
        self._data, self.most = worker.data, 0

    def transition(self, key, start, finish, **details):
        if finish == "memory":
            held = [x.ravel() for x in arrays_in(tuple(self._data.values())) if x.dtype == float]
            self.most = max(self.most, np.unique(np.concatenate([[], *held])).size)
