"""Connections, and which one a job runs on."""

import atexit
import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from warpmill._errors import UnavailableError
from warpmill._host_memory import usable_memory
from warpmill._pool import Pool
from warpmill._reports import DaemonState, daemon_state

if TYPE_CHECKING:
    from warpmill._local import LocalDaemon

_FORKED = (
    "this process was forked from one that had a connection open, and gRPC does not survive that; "
    "start workers with multiprocessing's 'spawn' or 'forkserver' method, or fork before connecting"
)

_open: list["Connection"] = []  # Oldest first.
_opening_default = threading.Lock()
_forked = False


class Connection:
    """A workspace in a daemon, from `connect` or `local`. Any number of threads may share it.

    Closing it frees its resident arrays. NumPy arrays that came from it stay valid.
    """

    def __init__(
        self,
        address: str | os.PathLike[str] | None,
        timeout: float | None,
        max_idle_bytes: int | None,
        daemon: "LocalDaemon | None" = None,
    ) -> None:
        # What only a connection needs is loaded with the first, to keep `import warpmill` quick.
        from warpmill._address import Address

        where = Address.parse(address)
        where.probe()
        from warpmill._workspace import Workspace

        self.address = where.text
        self.timeout = timeout
        """The seconds that a job or a transfer may take, or None for no limit."""
        self._daemon = daemon
        self._opener: threading.Thread | None = threading.current_thread()
        self._workspace = Workspace(where)
        self._pool: Pool | None = None  # A remote daemon shares no memory.
        if where.directory is not None:
            idle = usable_memory() // 8 if max_idle_bytes is None else max_idle_bytes
            self._pool = Pool(self._workspace, idle)
        _open.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "open" if self._workspace.failure is None else "closed"
        return f"<warpmill.Connection to {self.address}, {state}>"

    def describe(self) -> DaemonState:
        """What the daemon runs on, and what it holds now."""
        return daemon_state(self._workspace.describe())

    def close(self) -> None:
        """Cancels the jobs in flight, and stops the daemon if it is a private one."""
        try:
            _open.remove(self)
        except ValueError:
            return
        self._workspace.close()
        if self._pool is not None:
            self._pool.abandon()
        if self._daemon is not None:
            self._daemon.stop()


def connect(
    address: str | os.PathLike[str] | None = None,
    *,
    timeout: float | None = None,
    max_idle_bytes: int | None = None,
) -> Connection:
    """Connects to a daemon, on which jobs run from now until the connection is closed.

    `address` is a socket directory or `host:port`; by default, WARPMILL_ADDRESS or else the
    daemon's default directory. `timeout` limits each job, in seconds. Up to `max_idle_bytes` of
    shared memory are kept for reuse, for 30 s; by default, an eighth of what the process may use.
    """
    _check_not_forked()
    return Connection(address, timeout, max_idle_bytes)


def local(
    *,
    devices: str = "auto",
    flags: Sequence[str] = (),
    timeout: float | None = None,
    max_idle_bytes: int | None = None,
) -> Connection:
    """Starts the `warpmilld` on PATH as a private daemon, and connects to it as `connect` does.

    `devices` is "auto", "cpu", "cuda" or "cuda:N", and `flags` are any others for the daemon.
    """
    from warpmill._local import LocalDaemon

    _check_not_forked()
    daemon = LocalDaemon([f"--devices={devices}", *flags])
    try:
        return Connection(daemon.directory, timeout, max_idle_bytes, daemon)
    except BaseException:
        daemon.stop()
        raise


def current() -> Connection:
    """This thread's newest connection, else the main thread's, else any, else a default one."""
    connections = _open[::-1]
    for thread in (threading.current_thread(), threading.main_thread()):
        for connection in connections:
            if connection._opener is thread:
                return connection
    _check_not_forked()
    with _opening_default:
        for connection in _open[::-1]:
            # Nobody holds the default connection, so nobody else could replace a lost one.
            if connection._opener is not None or connection._workspace.failure is None:
                return connection
            connection.close()
        connection = connect()
        connection._opener = None
        return connection


def _check_not_forked() -> None:
    if _forked:
        raise UnavailableError(_FORKED)


def _before_fork() -> None:
    """The child will share the arrays that are alive now, so their memory is never reused."""
    for connection in _open[:]:
        if connection._pool is not None:
            connection._pool.forget(idle=False)


def _after_fork_in_child() -> None:
    global _forked
    while _open:
        _forked = True
        connection = _open.pop()
        connection._workspace.failure = _FORKED
        if connection._pool is not None:
            connection._pool.abandon()
        if connection._daemon is not None:
            connection._daemon.disown()


@atexit.register
def _close_all() -> None:
    for connection in _open[::-1]:
        connection.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
