"""One connection to a daemon, whose calls say who makes them."""

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import grpc

from warpmill import _errors
from warpmill._address import Address
from warpmill._credentials import Credentials
from warpmill.v1 import service_pb2 as pb
from warpmill.v1.usage_pb2 import DescribeReply

PATIENCE_SECONDS = 10.0  # For calls that the daemon answers without queueing.

_SERVICE = f"/{pb.DESCRIPTOR.services_by_name['Warpmill'].full_name}"
_LONGEST_TIMEOUT_SECONDS = (1 << 31) // 1000
_KEEPALIVE_MILLIS = _KEEPALIVE_TIMEOUT_MILLIS = 20_000  # As in base/wire.h.
_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.use_local_subchannel_pool", 1),  # Each channel is a connection of its own.
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
]

Arity = Literal["unary_unary", "unary_stream", "stream_unary", "stream_stream"]


def _finite(timeout: float | None) -> float | None:
    """A longer one overflows: a socket refuses it, and gRPC takes it to have passed."""
    return timeout if timeout is not None and timeout < _LONGEST_TIMEOUT_SECONDS else None


class Channel:
    """gRPC connects with the first call, and again by itself after a break. Behind a load balancer
    it may then reach another daemon."""

    def __init__(self, address: Address, credentials: Credentials, timeout: float) -> None:
        """`timeout` is for a daemon on this node to identify a caller that has no token."""
        self.address = address
        self.credentials = credentials
        self._token = credentials.current_token()
        self._by_uid = self._token is None and address.directory is not None
        address.probe()
        if self._by_uid:
            self._token = self._identify(min(timeout, PATIENCE_SECONDS))
        self._channel = self._dial()

    def close(self) -> None:
        """Cancels the calls in flight."""
        self._channel.close()

    def start(self, method: str, arity: Arity, request: object, timeout: float | None) -> Any:
        """Begins a call whose messages are bytes, and gives its future or its replies."""
        token = self._current_token()
        metadata = () if token is None else (("authorization", f"Bearer {token}"),)
        try:
            call: Any = getattr(self._channel, arity)(f"{_SERVICE}/{method}")
            begin = call.future if arity.endswith("unary") else call
            return begin(request, timeout=_finite(timeout), metadata=metadata)
        except ValueError:  # gRPC's word for a channel that another thread has closed.
            raise _errors.UnavailableError("the connection is closed") from None
        except grpc.RpcError as error:
            raise self.translate(error) from None

    def describe(self, timeout: float = PATIENCE_SECONDS) -> DescribeReply:
        return self.await_description(self.ask_for_description(timeout))

    def ask_for_description(self, timeout: float) -> Any:
        return self.start("Describe", "unary_unary", b"", timeout)

    def await_description(self, call: Any) -> DescribeReply:
        with self.translating_errors():
            return DescribeReply.FromString(call.result())

    def exchange(
        self, request: pb.LocalRequest, timeout: float | None, descriptors: Sequence[int] = ()
    ) -> pb.LocalReply:
        """Asks the daemon's other Unix socket."""
        assert self.address.directory is not None
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            try:
                connection.connect(os.fspath(self.address.directory / "regions.sock"))
                connection.settimeout(_finite(timeout))
                socket.send_fds(connection, [request.SerializeToString()], descriptors)
                reply = pb.LocalReply.FromString(connection.recv(4096))
            except TimeoutError:
                raise self._lateness() from None
            except OSError as error:
                raise _errors.UnavailableError(f"regions.sock: {error.strerror or error}") from None
        if reply.HasField("error"):
            raise _errors.from_status(reply.error.code, reply.error.message)
        if reply.WhichOneof("kind") is None:
            raise _errors.UnavailableError("regions.sock: the daemon hung up")
        return reply

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self.translate(error) from None
        except grpc.FutureCancelledError:
            raise _errors.UnavailableError("the connection is closed") from None

    def translate(self, error: grpc.RpcError) -> _errors.Error:
        code = error.code()
        reason = error.details() or code.name
        if code is grpc.StatusCode.CANCELLED:
            return _errors.UnavailableError(reason)
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return self._lateness()
        if code is not grpc.StatusCode.UNAUTHENTICATED:
            return _errors.from_status(code.value[0], reason)
        if self._by_uid:  # Such a token is good until the daemon restarts.
            return _errors.UnavailableError("the daemon has restarted")
        return _errors.UnauthenticatedError(
            f"the daemon at {self.address.text} does not know this client ({reason}); "
            + self._advice()
        )

    def _identify(self, timeout: float) -> str:
        try:
            return self.exchange(pb.LocalRequest(identify={}), timeout).token
        except _errors.DeadlineExceededError:
            raise _errors.UnavailableError("no reply in time") from None

    def _lateness(self) -> _errors.Error:
        return _errors.DeadlineExceededError(f"no answer in time from {self.address.text}")

    def _dial(self) -> grpc.Channel:
        if self.address.directory is not None:
            return grpc.insecure_channel(self.address.target, _OPTIONS)
        from warpmill import _tls

        options = [
            *_OPTIONS,
            ("grpc.keepalive_time_ms", _KEEPALIVE_MILLIS),
            ("grpc.keepalive_timeout_ms", _KEEPALIVE_TIMEOUT_MILLIS),
            ("grpc.http2.ping_timeout_ms", _KEEPALIVE_TIMEOUT_MILLIS),
            ("grpc.keepalive_permit_without_calls", 1),  # Stripes are idle between transfers.
            ("grpc.http2.max_pings_without_data", 0),  # Or gRPC falls silent after two.
        ]
        if self.credentials.server_name is not None:
            options.append(("grpc.ssl_target_name_override", self.credentials.server_name))
        security = _tls.channel_credentials(self.credentials)
        return grpc.secure_channel(self.address.target, security, options)

    def _current_token(self) -> str | None:
        if self.credentials.token_file is not None:
            # A file that is being rewritten is missing or empty for a moment.
            with contextlib.suppress(_errors.InvalidArgumentError):
                self._token = self.credentials.current_token()
        return self._token

    def _advice(self) -> str:
        if self._token is None:
            return (
                "give token_file or token (WARPMILL_TOKEN_FILE or WARPMILL_TOKEN), or cert_file "
                "and key_file (WARPMILL_CERT_FILE and WARPMILL_KEY_FILE)"
            )
        origin = self.credentials.token_file or "token (WARPMILL_TOKEN)"
        return f"the token came from {origin}"


def explain(
    address: Address, credentials: Credentials, failure: _errors.UnavailableError
) -> _errors.Error:
    """The error for a caller who gives up on connecting."""
    if address.directory is None:
        from warpmill import _tls

        if error := _tls.diagnose(address, credentials):
            return error
        advice = "check the address, and that the daemon there was started with --listen"
    else:
        advice = (
            f"start one with `warpmilld --socket_dir={address.text}`, set WARPMILL_ADDRESS to the "
            "directory or host:port of one that runs, or get a private one with wm.local() "
            "(--local on the command line)"
        )
    return _errors.UnavailableError(f"no daemon answers at {address.text} ({failure}); {advice}")
