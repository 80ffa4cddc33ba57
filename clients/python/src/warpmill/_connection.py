"""Connections, and which one a job runs on."""

import atexit
import os
import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from warpmill._address import Address, PathLike
from warpmill._credentials import Credentials
from warpmill._errors import InvalidArgumentError, NotFoundError, UnavailableError
from warpmill._habits import Habits
from warpmill._host_memory import usable_memory
from warpmill._pool import Pool
from warpmill._reports import DaemonState, daemon_state

if TYPE_CHECKING:
    from warpmill._local import LocalDaemon
    from warpmill._workspace import Workspace

_CONNECT_SECONDS = 10.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.5  # Between attempts to reconnect.
_CLOSED = "the connection is closed; call wm.connect() again"
_FORKED = (
    "this process was forked from one that had connected, and gRPC does not survive that; "
    "start workers with multiprocessing's 'spawn' or 'forkserver' method, or fork before connecting"
)

_open: list["Connection"] = []  # Oldest first.
_opening_default = threading.Lock()
_connected = False  # Ever: gRPC's threads go on for a while after the last connection closes.
_forked = False


class Connection:
    """A workspace in a daemon, from `connect` or `local`. Any number of threads may share it.

    If the daemon restarts or the link breaks, the next call opens a new workspace. Closing the
    connection frees its resident arrays. NumPy arrays that came from it stay valid.
    """

    def __init__(
        self,
        address: Address,
        credentials: Credentials,
        *,
        timeout: float | None,
        connect_timeout: float,
        max_idle_bytes: int | None,
        daemon: "LocalDaemon | None" = None,
    ) -> None:
        global _connected
        if not connect_timeout > 0:
            raise InvalidArgumentError(f"connect_timeout: {connect_timeout} is not above zero")
        self.address = address.text
        self.timeout = timeout
        """The seconds that a job or a transfer may take, or None for no limit."""
        self._where = address
        self._credentials = credentials
        self._connect_timeout = connect_timeout
        self._daemon = daemon
        self._opener: threading.Thread | None = threading.current_thread()
        self._refusal: str | None = None  # Why it will never work again.
        self._reconnecting = threading.Lock()
        self._pool: Pool | None = None  # A remote daemon shares no memory.
        self._habits = Habits()
        _connected = True
        # New jobs go to the last. Those before it are retired, and may be finishing theirs.
        self._workspaces = [self._open_workspace(time.monotonic() + connect_timeout, retry=False)]
        if address.directory is not None:
            idle = usable_memory() // 8 if max_idle_bytes is None else max_idle_bytes
            self._pool = Pool(self._workspace, idle)
        _open.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "disconnected" if self._workspaces[-1].retired else "open"
        return f"<warpmill.Connection to {self.address}, {'closed' if self._refusal else state}>"

    def describe(self) -> DaemonState:
        """What the daemon runs on, and what this tenant holds; an administrator sees all."""
        return daemon_state(self._workspace().describe())

    def close(self) -> None:
        """Cancels the jobs in flight, and stops the daemon if it is a private one."""
        try:
            _open.remove(self)
        except ValueError:
            return
        self._refusal = _CLOSED
        for workspace in self._workspaces:
            workspace.close(_CLOSED)
        if self._pool is not None:
            self._pool.abandon()
        if self._daemon is not None:
            self._daemon.stop()

    def _workspace(self) -> "Workspace":
        """The one that new jobs go to, which is opened now if the last was lost."""
        if not (workspace := self._workspaces[-1]).retired:
            return workspace
        self._check_open()
        deadline = time.monotonic() + self._connect_timeout
        with self._reconnecting:
            if self._workspaces[-1] is workspace:
                fresh = self._open_workspace(deadline, retry=True)
                if self._pool is not None:
                    self._pool.forget_all()
                self._workspaces = [*(old for old in self._workspaces if not old.failure), fresh]
                if self._refusal is not None:  # close() may have missed it.
                    fresh.close(self._refusal)
            return self._workspaces[-1]

    def _check_holds(self, workspace: "Workspace") -> None:
        """Refuses the resident arrays of a workspace that is gone, or is going."""
        if workspace.retired:
            self._check_open()
            raise NotFoundError(
                f"a persisted array was lost in a restart of the daemon at {self.address}, or a "
                "disconnection from it; compute it and call persist() again"
            )

    def _check_open(self) -> None:
        if self._refusal is not None:
            raise UnavailableError(self._refusal)

    def _open_workspace(self, deadline: float, *, retry: bool) -> "Workspace":
        # gRPC is loaded with the first connection, to keep `import warpmill` quick.
        from warpmill._channel import Channel, explain
        from warpmill._workspace import Workspace

        pause = _FIRST_PAUSE_SECONDS
        while True:
            self._check_open()
            if self._daemon is not None:
                self._daemon.check_running()
            timeout = max(deadline - time.monotonic(), pause)
            try:
                channel = Channel(self._where, self._credentials, timeout)
                return Workspace(channel, timeout, self._spoil_memory)
            except UnavailableError as error:
                if not retry or time.monotonic() + pause >= deadline:
                    raise explain(self._where, self._credentials, error) from None
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _spoil_memory(self) -> None:
        """Never reuses the regions that are in use now, since another process may touch them."""
        if self._pool is not None:
            self._pool.forget(idle=False)

    def _disown(self) -> None:
        """For a forked child, which leaves it all to its parent."""
        self._refusal = _FORKED
        for workspace in self._workspaces:
            workspace.fail(_FORKED)
        if self._pool is not None:
            self._pool.abandon()
        if self._daemon is not None:
            self._daemon.disown()


def connect(
    address: PathLike | None = None,
    *,
    token: str | None = None,
    token_file: PathLike | None = None,
    ca_file: PathLike | None = None,
    cert_file: PathLike | None = None,
    key_file: PathLike | None = None,
    server_name: str | None = None,
    timeout: float | None = None,
    connect_timeout: float = _CONNECT_SECONDS,
    max_idle_bytes: int | None = None,
) -> Connection:
    """Connects to a daemon, on which jobs run from now until the connection is closed.

    `address` is a socket directory, by default the daemon's own default, or `host:port` for TLS.
    It and the next six arguments default to variables: WARPMILL_ADDRESS, WARPMILL_TOKEN and so on.

    The client is known by its `token`, or by that in `token_file`, which may change. Without one,
    it is known by its uid on the node, and elsewhere by the certificate in `cert_file` and
    `key_file`. A remote daemon's certificate must be signed by `ca_file`, by default the system's
    roots, and be for `server_name`, by default the address's host.

    `timeout` limits each of a job's waits, in seconds. `connect_timeout` limits the wait for the
    daemon's first answer, and for a daemon that was lost to come back. Up to `max_idle_bytes` of
    shared memory are kept for reuse, for 30 s; by default, an eighth of what the process may use.
    """
    _check_not_forked()
    credentials = Credentials.resolve(
        token=token,
        token_file=token_file,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file,
        server_name=server_name,
    )
    return Connection(
        Address.parse(address),
        credentials,
        timeout=timeout,
        connect_timeout=connect_timeout,
        max_idle_bytes=max_idle_bytes,
    )


def local(
    *,
    devices: str = "auto",
    flags: Sequence[str] = (),
    timeout: float | None = None,
    max_idle_bytes: int | None = None,
) -> Connection:
    """Starts the `warpmilld` on PATH as a private daemon, and connects to it as its owner.

    `devices` is "auto", "cpu", "cuda", "cuda:N" or a list of them with commas, and `flags` are any
    others for the daemon. The other arguments are those of `connect`.
    """
    from warpmill._local import LocalDaemon

    _check_not_forked()
    daemon = LocalDaemon([f"--devices={devices}", *flags])
    try:
        return Connection(
            Address.parse(daemon.directory),
            Credentials(),  # A token in the environment is meant for another daemon.
            timeout=timeout,
            connect_timeout=_CONNECT_SECONDS,
            max_idle_bytes=max_idle_bytes,
            daemon=daemon,
        )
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
            return connection
        connection = connect()
        connection._opener = None
        return connection


def _check_not_forked() -> None:
    if _forked:
        raise UnavailableError(_FORKED)


def _before_fork() -> None:
    """The child will share the arrays that are alive now, so their memory is never reused."""
    for connection in _open[:]:
        connection._spoil_memory()


def _after_fork_in_child() -> None:
    global _forked
    _forked = _connected
    while _open:
        _open.pop()._disown()


@atexit.register
def _close_all() -> None:
    for connection in _open[::-1]:
        connection.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
