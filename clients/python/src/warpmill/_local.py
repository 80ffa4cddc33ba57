"""A private daemon, which lives no longer than this process."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from warpmill._address import Address
from warpmill._errors import UnavailableError

_START_SECONDS = 60
_STOP_SECONDS = 10
_QUOTED_BYTES = 4000
_LONGEST_PARENT = 64  # A socket's whole path must fit in 108 bytes.
# Its input ends when this process does, however that happens. Then it signals its process group.
# The kernel's own PR_SET_PDEATHSIG would fire as soon as the thread that started the daemon ended.
_WATCHDOG = "read -r _; kill -HUP 0"


class LocalDaemon:
    def __init__(self, flags: Sequence[str]) -> None:
        program = shutil.which("warpmilld")
        if program is None:
            raise UnavailableError(
                "warpmilld is not on PATH; install the daemon, or connect to one that runs"
            )
        parent = None if len(tempfile.gettempdir()) <= _LONGEST_PARENT else "/tmp"
        self.directory = Path(tempfile.mkdtemp(prefix="warpmill-", dir=parent))
        # It has no name, so that the daemon can remove the directory if this process dies.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._processes: list[subprocess.Popen[bytes]] = []
        try:
            # In a process group of its own, which the terminal's Ctrl-C does not reach.
            self._start([program, f"--socket_dir={self.directory}", "--temporary", *flags], group=0)
            self._start(["/bin/sh", "-c", _WATCHDOG], group=self.pid)
            self._await_ready()
        except BaseException:
            self.stop()
            raise

    @property
    def pid(self) -> int:
        return self._processes[0].pid

    def stop(self) -> None:
        """At once: a drain would wait for the jobs of any other client."""
        for process in self._processes:
            process.send_signal(signal.SIGHUP)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=_STOP_SECONDS)
            process.kill()
            process.wait()
        self._log.close()
        shutil.rmtree(self.directory, ignore_errors=True)

    def check_running(self) -> None:
        if (status := self._processes[0].poll()) is not None:
            raise self._failure(f"exited with {status}")

    def disown(self) -> None:
        """For a forked child, whose copy of the watchdog's input would keep the daemon alive."""
        for process in self._processes:
            assert process.stdin is not None
            process.stdin.close()

    def _start(self, command: list[str], group: int) -> None:
        self._processes.append(
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                process_group=group,
            )
        )

    def _await_ready(self) -> None:
        address = Address.parse(self.directory)
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            self.check_running()
            with contextlib.suppress(UnavailableError):
                return address.probe()
            time.sleep(0.002)
        raise self._failure(f"was not ready in {_START_SECONDS} s")

    def _failure(self, what: str) -> UnavailableError:
        """Reads without moving the offset, which the daemon shares."""
        log = self._log.fileno()
        end = os.pread(log, _QUOTED_BYTES, max(os.fstat(log).st_size - _QUOTED_BYTES, 0))
        quoted = end.decode(errors="replace").strip()
        return UnavailableError(f"the private warpmilld {what}; its log ends: {quoted}")
