"""A workspace's stream, and the other calls to the daemon. This module alone loads gRPC."""

import contextlib
import itertools
import math
import os
import socket
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import grpc
import numpy as np

from warpmill import _errors
from warpmill._address import Address
from warpmill._dtypes import NDArray
from warpmill.v1 import service_pb2 as pb

_SERVICE = f"/{pb.DESCRIPTOR.services_by_name['Warpmill'].full_name}"
_MAX_MESSAGE_BYTES = 4 << 20  # A larger one would end the stream, and with it the workspace.
_CHUNK_BYTES = 1 << 20
_STRIPES = 4
_PATIENCE_SECONDS = 10.0  # For calls that the daemon answers without queueing.
_WAKE_SECONDS = 0.1
_UNASKED = 0  # The tag of the first reply, and of requests whose replies nobody waits for.
_CHANNEL_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),  # Each channel is a connection of its own.
    ("grpc.enable_retries", 0),
    ("grpc.enable_http_proxy", 0),
)


class Handle:
    """Owns a region or a resident array in the daemon."""

    __slots__ = ("value", "workspace")

    def __init__(self, workspace: "Workspace", value: int) -> None:
        self.workspace = workspace
        self.value = value

    def __del__(self) -> None:
        self.workspace.post(release={"handles": [self.value]})


class Answer(NamedTuple):
    reply: pb.WorkspaceReply
    handles: dict[int, Handle]  # The owner of each resident array in the reply.


def _await(inbox: SimpleQueue[Answer | None], timeout: float | None) -> Answer | None:
    """Wakes now and then: a Ctrl-C that lands on another thread, or just before the wait begins,
    does not end the wait."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while (left := deadline - time.monotonic()) > 0:
        with contextlib.suppress(Empty):
            return inbox.get(timeout=min(left, _WAKE_SECONDS))
    return inbox.get_nowait()


class Workspace:
    """Safe from threads, finalizers and interrupts, since it takes no lock: each of its steps is
    one operation on a queue or a dictionary."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.failure: str | None = None  # Why it takes no more requests.
        self._channels = [self._new_channel()]
        self._tags = itertools.count(_UNASKED + 1)
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        greeting: SimpleQueue[Answer | None] = SimpleQueue()
        # By tag: where the answer goes, and the memory that the daemon may touch until then.
        self._pending: dict[int, tuple[SimpleQueue[Answer | None], object]] = {
            _UNASKED: (greeting, None)
        }
        self._ending = f"no reply in {_PATIENCE_SECONDS:g} s"
        call: Any = self._channels[0].stream_stream(
            f"{_SERVICE}/OpenWorkspace", response_deserializer=pb.WorkspaceReply.FromString
        )
        self._stream = call(iter(self._outbox.get, None))
        self._reader = threading.Thread(target=self._read, name="warpmill-replies", daemon=True)
        self._reader.start()
        try:
            self._name = self._await_name(greeting)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.failure = "the connection is closed; call wm.connect() again"
        self._stream.cancel()
        self._reader.join()
        for channel in self._channels:
            channel.close()

    def check(self) -> None:
        if self.failure is not None:
            raise _errors.UnavailableError(self.failure)

    def post(self, **request: Any) -> None:
        """Sends a request that cannot fail."""
        if self.failure is None:
            self._outbox.put(pb.WorkspaceRequest(**request).SerializeToString())

    def call(self, request: pb.WorkspaceRequest, timeout: float | None, keep: object) -> Answer:
        """Cancels the job if the wait ends early, and holds `keep` until the daemon is done."""
        request.tag = tag = next(self._tags)
        if request.HasField("run"):
            request.run.job = tag
        message = request.SerializeToString()
        if len(message) > _MAX_MESSAGE_BYTES:
            raise _errors.ResourceExhaustedError(
                f"the job's request takes {len(message)} bytes, and the limit is "
                f"{_MAX_MESSAGE_BYTES}; split the job with persist()"
            )
        inbox: SimpleQueue[Answer | None] = SimpleQueue()
        self.check()
        self._pending[tag] = (inbox, keep)
        self.check()  # Again, or a stream that ended meanwhile would leave this call waiting.
        try:
            self._outbox.put(message)
            answer = _await(inbox, timeout)
        except Empty:
            self.post(cancel={"job": tag})
            raise _errors.DeadlineExceededError(f"no answer within {timeout} s") from None
        except BaseException:
            self.post(cancel={"job": tag})
            raise
        if answer is None:
            raise _errors.UnavailableError(self.failure)
        if answer.reply.HasField("error"):
            raise _errors.from_status(answer.reply.error.code, answer.reply.error.message)
        return answer

    def flush(self) -> None:
        """Returns once all that was posted has taken effect."""
        self.call(pb.WorkspaceRequest(release={}), None, None)

    def attach(self, memfd: int) -> Handle:
        assert self.address.directory is not None
        request = pb.AttachRequest(workspace=self._name).SerializeToString()
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
                connection.connect(os.fspath(self.address.directory / "regions.sock"))
                socket.send_fds(connection, [request], [memfd])
                reply = pb.AttachReply.FromString(connection.recv(4096))
        except OSError as error:
            raise self.address.unreachable(str(error)) from None
        if reply.HasField("error"):
            raise _errors.from_status(reply.error.code, reply.error.message)
        if not reply.HasField("region"):
            raise self.address.unreachable("it hung up")
        return Handle(self, reply.region)

    def describe(self) -> pb.DescribeReply:
        with self._translating_errors():
            call: Any = self._channels[0].unary_unary(f"{_SERVICE}/Describe")
            return pb.DescribeReply.FromString(call(b"", timeout=_PATIENCE_SECONDS))

    def upload(self, source: NDArray, target: Handle, timeout: float | None) -> None:
        """`source` is the array's bytes."""

        def chunks(stripe: range) -> Iterator[bytes]:
            for offset in stripe:
                data = source[offset : offset + _CHUNK_BYTES].tobytes()
                yield pb.UploadRequest(
                    workspace=self._name, resident=target.value, offset=offset, data=data
                ).SerializeToString()

        with self._translating_errors(), contextlib.ExitStack() as cleanup:
            calls = []
            for channel, stripe in self._stripes(source.size):
                call: Any = channel.stream_unary(f"{_SERVICE}/Upload")
                calls.append(call.future(chunks(stripe), timeout=timeout))
                cleanup.callback(calls[-1].cancel)
            for call in calls:
                call.result()

    def download(self, source: Handle, target: NDArray, timeout: float | None) -> None:
        """`target` has room for exactly the array's bytes."""

        def receive(replies: Iterator[bytes], room: NDArray) -> None:
            for reply in replies:
                chunk = np.frombuffer(pb.DownloadReply.FromString(reply).data, np.uint8)
                room[: chunk.size] = chunk
                room = room[chunk.size :]
            if room.size:
                raise _errors.Error(f"the daemon's download ended {room.size} bytes early")

        with self._translating_errors(), contextlib.ExitStack() as cleanup:
            threads = cleanup.enter_context(ThreadPoolExecutor(_STRIPES))
            receipts = []
            for channel, stripe in self._stripes(target.size):
                room = target[stripe.start : stripe.stop]
                request = pb.DownloadRequest(
                    workspace=self._name, resident=source.value, offset=stripe.start, size=room.size
                )
                call: Any = channel.unary_stream(f"{_SERVICE}/Download")
                replies = call(request.SerializeToString(), timeout=timeout)
                cleanup.callback(replies.cancel)
                receipts.append(threads.submit(receive, replies, room))
            for receipt in receipts:
                receipt.result()

    def _new_channel(self) -> grpc.Channel:
        return grpc.insecure_channel(self.address.target, _CHANNEL_OPTIONS)

    def _stripes(self, size: int) -> Iterator[tuple[grpc.Channel, range]]:
        """Shares the offsets of the chunks among connections other than the stream's."""
        chunks = range(0, size, _CHUNK_BYTES)
        share = max(-(-len(chunks) // _STRIPES), 1)
        for lane, first in enumerate(range(0, len(chunks), share), start=1):
            if lane >= len(self._channels):
                self._channels.append(self._new_channel())
            yield self._channels[lane], chunks[first : first + share]

    @contextlib.contextmanager
    def _translating_errors(self) -> Iterator[None]:
        self.check()
        try:
            yield
        except grpc.RpcError as error:
            self.check()
            raise _errors.from_status(error.code().value[0], error.details() or "") from None

    def _await_name(self, greeting: SimpleQueue[Answer | None]) -> str:
        with contextlib.suppress(Empty):
            if answer := greeting.get(timeout=_PATIENCE_SECONDS):
                return answer.reply.opened
        if self._stream.done() and self._stream.code() is not grpc.StatusCode.UNAVAILABLE:
            raise _errors.from_status(self._stream.code().value[0], self._ending)
        raise self.address.unreachable(self._ending)

    def _read(self) -> None:
        try:
            for reply in self._stream:
                self._deliver(reply)
            self._ending = "it closed the workspace"
        except grpc.RpcError as error:
            self._ending = error.details() or error.code().name
        finally:
            self.failure = self.failure or (
                f"lost the daemon at {self.address.text}, and all resident arrays "
                f"({self._ending}); call wm.connect() again"
            )
            self._outbox.put(None)
            while self._pending:
                self._pending.popitem()[1][0].put(None)

    def _deliver(self, reply: pb.WorkspaceReply) -> None:
        """If the caller has stopped waiting, the answer dies here and frees what it holds."""
        inbox = self._pending.pop(reply.tag, (None, None))[0]
        if inbox is not None:
            arrays = [reply.allocated] if reply.HasField("allocated") else reply.ran.outputs
            resident = (array.resident for array in arrays if array.HasField("resident"))
            inbox.put(Answer(reply, {value: Handle(self, value) for value in resident}))
