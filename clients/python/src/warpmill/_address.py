"""Where a daemon listens."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from warpmill._errors import PermissionDeniedError, UnavailableError


@dataclass(frozen=True)
class Address:
    text: str
    directory: Path | None  # Of the sockets; a remote daemon has none.

    @staticmethod
    def parse(given: str | os.PathLike[str] | None) -> "Address":
        text = os.fspath(given or os.environ.get("WARPMILL_ADDRESS") or _default_directory())
        if ":" in text and "/" not in text:
            return Address(text, None)
        directory = Path(text).absolute()
        return Address(str(directory), directory)

    @property
    def target(self) -> str:
        """As gRPC names it."""
        if self.directory is None:
            return f"dns:///{self.text}"
        return f"unix:{quote(str(self.directory / 'grpc.sock'))}"

    def probe(self) -> None:
        """Says why a daemon on this node is out of reach, if it is."""
        if self.directory is None:
            return
        with socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)
            try:
                connection.connect(str(self.directory / "grpc.sock"))
            except BlockingIOError:
                pass  # It listens, and its backlog is full.
            except PermissionError:
                message = f"this user may not open the sockets in {self.text}"
                raise PermissionDeniedError(message) from None
            except OSError as error:
                raise self.unreachable(error.strerror or str(error)) from None

    def unreachable(self, reason: str) -> UnavailableError:
        flag = "" if self.directory is None else f" --socket_dir={self.text}"
        return UnavailableError(
            f"no daemon answers at {self.text} ({reason}); start one with `warpmilld{flag}`, set "
            "WARPMILL_ADDRESS to one that runs, or get a private one with wm.local() "
            "(--local on the command line)"
        )


def _default_directory() -> Path:
    runtime = Path(os.environ.get("XDG_RUNTIME_DIR", ""))
    user = os.geteuid()
    directory = runtime / "warpmill" if runtime.is_absolute() else Path(f"/tmp/warpmill-{user}")
    # Anyone can make a directory in /tmp, and a daemon there would be given this process's data.
    if os.path.lexists(directory) and (owner := directory.lstat().st_uid) != user:
        raise PermissionDeniedError(
            f"{directory} belongs to user {owner}; to trust a daemon there all the same, name it "
            "in WARPMILL_ADDRESS"
        )
    return directory
