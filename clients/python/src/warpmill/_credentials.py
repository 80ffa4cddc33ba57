"""What a client shows a daemon, and what it expects to be shown."""

import codecs
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from warpmill._address import PathLike
from warpmill._errors import InvalidArgumentError

_MAX_FILE_BYTES = 4 << 20  # Many times a system's roots.
_MAX_TOKEN_BYTES = 4096


@dataclass(frozen=True)
class Credentials:
    """The settings of `connect`. The files are read whenever they are needed, so they rotate."""

    token: str | None = field(default=None, repr=False)
    token_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    server_name: str | None = None

    @staticmethod
    def resolve(
        *,
        token: str | None = None,
        token_file: PathLike | None = None,
        ca_file: PathLike | None = None,
        cert_file: PathLike | None = None,
        key_file: PathLike | None = None,
        server_name: str | None = None,
    ) -> "Credentials":
        """Takes what is not given from the environment. Either kind of token hides both there."""
        if token is None and token_file is None:
            token, token_file = _variable("token"), _variable("token_file")
        if token and token_file:
            raise InvalidArgumentError(
                "both token and token_file (WARPMILL_TOKEN and WARPMILL_TOKEN_FILE) are set; "
                "give only one"
            )
        return Credentials(
            token=_parse_token(token.encode(errors="replace"), "token") if token else None,
            token_file=_path(token_file),
            ca_file=_path(_variable("ca_file") if ca_file is None else ca_file),
            cert_file=_path(_variable("cert_file") if cert_file is None else cert_file),
            key_file=_path(_variable("key_file") if key_file is None else key_file),
            server_name=(_variable("server_name") if server_name is None else server_name) or None,
        )

    def current_token(self) -> str | None:
        if self.token_file is None:
            return self.token
        content = read_file("token_file", self.token_file)
        return _parse_token(content, f"token_file: {self.token_file}")


def read_file(setting: str, path: Path) -> bytes:
    """The file's bytes, less a byte-order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgumentError(f"{setting}: cannot read {path}: {error.strerror}") from None
    if len(content) > _MAX_FILE_BYTES:
        raise InvalidArgumentError(f"{setting}: {path} has over {_MAX_FILE_BYTES} bytes")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidArgumentError(f"{setting}: {path} is in UTF-16; save it as UTF-8")
    return content.removeprefix(codecs.BOM_UTF8)


def _variable(setting: str) -> str | None:
    return os.environ.get(f"WARPMILL_{setting.upper()}")


def _path(given: PathLike | None) -> Path | None:
    """Absolute, since it is read again after the program may have changed directory."""
    return Path(given).absolute() if given else None


def _parse_token(content: bytes, origin: str) -> str:
    """Its messages never quote the content."""
    token = content.strip()
    if not token:
        fault = "is empty"
    elif b"\n" in token:
        fault = "has several lines; give one token"
    elif len(token) > _MAX_TOKEN_BYTES:
        fault = f"has {len(token)} bytes, and a token at most {_MAX_TOKEN_BYTES}"
    elif not re.fullmatch(rb"[!-~]+", token):
        fault = "has a space, or a character that is not printable ASCII"
    else:
        return token.decode()
    raise InvalidArgumentError(f"{origin} {fault}")
