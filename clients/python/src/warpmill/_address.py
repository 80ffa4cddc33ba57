"""Where a daemon listens."""

import os
import re
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from warpmill._errors import InvalidArgumentError, PermissionDeniedError, UnavailableError

PathLike: TypeAlias = str | os.PathLike[str]

_HOST_AND_PORT = re.compile(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII)


@dataclass(frozen=True)
class Address:
    text: str
    directory: Path | None = None  # Of the sockets; a remote daemon has none.
    host: str = ""
    port: int = 0
    is_default: bool = False

    @staticmethod
    def parse(given: PathLike | None) -> "Address":
        named = os.fspath(given or os.environ.get("WARPMILL_ADDRESS", ""))
        if "://" not in named and (":" not in named or "/" in named):
            directory = Path(named).absolute() if named else _default_directory()
            return Address(str(directory), directory, is_default=not named)
        found = _HOST_AND_PORT.fullmatch(named)
        if found is None or not 0 < int(found[3]) < 1 << 16:
            raise InvalidArgumentError(
                f"address: {named!r} is neither a directory nor host:port, such as gpu7:7443 or "
                "[::1]:7443"
            )
        return Address(named, host=found[1] or found[2], port=int(found[3]))

    @property
    def target(self) -> str:
        """As gRPC names it."""
        if self.directory is None:
            return f"dns:///{self.text}"
        return f"unix:{quote(str(self.directory / 'grpc.sock'))}"

    def probe(self) -> None:
        """Says why a daemon on this node is out of reach, or not to be trusted, if it is."""
        if self.directory is None:
            return
        self._check_owner(self.directory)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)
            try:
                connection.connect(str(self.directory / "grpc.sock"))
            except BlockingIOError:
                pass  # It listens, and its backlog is full.
            except PermissionError:
                raise PermissionDeniedError(
                    f"this user may not open the sockets in {self.text}; join the group that the "
                    "daemon's --socket_group names"
                ) from None
            except OSError as error:
                raise UnavailableError(error.strerror or str(error)) from None

    def _check_owner(self, directory: Path) -> None:
        """Anyone can make a directory in /tmp, and a daemon there would get this process's data."""
        if not (self.is_default and os.path.lexists(directory)):
            return
        if (owner := directory.lstat().st_uid) != os.geteuid():
            raise PermissionDeniedError(
                f"{directory} belongs to user {owner}; to trust a daemon there all the same, name "
                "it in WARPMILL_ADDRESS"
            )


def _default_directory() -> Path:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    return runtime / "warpmill" if runtime.is_absolute() else Path(f"/tmp/warpmill-{os.geteuid()}")
