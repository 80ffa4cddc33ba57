"""A workspace's stream, and what else lasts as long as it does."""

import contextlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import grpc

from warpmill import _errors
from warpmill._channel import Channel
from warpmill._dtypes import NDArray
from warpmill._transfers import Transfers
from warpmill.v1 import service_pb2 as pb
from warpmill.v1.usage_pb2 import DescribeReply

_MAX_MESSAGE_BYTES = 4 << 20  # A larger one would end the stream, and with it the workspace.
_WAKE_SECONDS = 0.1
_FLUSH_POLL_SECONDS = 0.001
_LEAST_ATTACH_SECONDS = 2.0  # Or a job with a short timeout would never get a large region pinned.
_UNAVAILABLE = grpc.StatusCode.UNAVAILABLE.value[0]
_UNASKED = 0  # The tag of the first reply, and of requests whose replies nobody waits for.


class Handle:
    """Owns a region or a resident array in the daemon."""

    __slots__ = ("value", "workspace")

    def __init__(self, workspace: "Workspace", value: int) -> None:
        self.workspace = workspace
        self.value = value

    def __del__(self) -> None:
        self.workspace.release(self.value)


class Answer(NamedTuple):
    reply: pb.WorkspaceReply
    handles: dict[int, Handle]  # The owner of each resident array in the reply.


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


def _await(inbox: SimpleQueue[Answer | None], timeout: float | None) -> Answer | None:
    """Wakes now and then: a Ctrl-C that lands on another thread, or just before the wait begins,
    does not end the wait."""
    deadline = _deadline(timeout)
    while (left := deadline - time.monotonic()) > 0:
        try:
            return inbox.get(timeout=min(left, _WAKE_SECONDS))
        except Empty:
            continue
    return inbox.get_nowait()


class Workspace:
    """Safe from threads, finalizers and interrupts, since its requests take no lock: each of their
    steps is one operation on a queue, a set or a dictionary."""

    def __init__(self, channel: Channel, timeout: float, on_loss: Callable[[], None]) -> None:
        """Takes over the channel. When jobs are lost that may yet be running, `on_loss` is called
        while they still hold their memory."""
        self.failure: str | None = None  # Why it takes no more requests.
        self.retired = False  # It has failed or soon will, though jobs in flight may yet finish.
        self._channel = channel
        self._on_loss = on_loss
        self._transfers = Transfers(channel)
        self._tags = itertools.count(_UNASKED + 1)
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        greeting: SimpleQueue[Answer | None] = SimpleQueue()
        # By tag: where the answer goes, and the memory that the daemon may touch until then.
        self._pending: dict[int, tuple[SimpleQueue[Answer | None], object]] = {
            _UNASKED: (greeting, None)
        }
        self._releases: set[int] = set()  # The tags of those that are unanswered.
        self._ending: _errors.Error = _errors.UnavailableError("it closed the workspace")
        requests = iter(self._outbox.get, None)
        self._stream = channel.start("OpenWorkspace", "stream_stream", requests, None)
        self._reader = threading.Thread(target=self._read, name="warpmill-replies", daemon=True)
        self._reader.start()
        try:
            self._name = self._await_name(greeting, timeout)
        except BaseException:
            self.close("it never opened")
            raise

    def fail(self, reason: str) -> None:
        """Refuses all further requests."""
        self.failure = self.failure or reason
        self.retired = True

    def close(self, reason: str) -> None:
        self.fail(reason)
        self._stream.cancel()
        self._reader.join()

    def check(self) -> None:
        if self.failure is not None:
            raise _errors.UnavailableError(self.failure)

    def release(self, handle: int) -> None:
        """Does not wait; `flush` does."""
        if self.failure is None:
            self._releases.add(tag := next(self._tags))
            self._post(tag=tag, release={"handles": [handle]})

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
            self._post(cancel={"job": tag})
            raise _errors.DeadlineExceededError(f"no answer within {timeout} s") from None
        except BaseException:
            self._post(cancel={"job": tag})
            raise
        if answer is None:
            raise _errors.UnavailableError(self.failure)
        if answer.reply.HasField("error"):
            with self._watching_for_loss():
                raise _errors.from_status(answer.reply.error.code, answer.reply.error.message)
        return answer

    def flush(self, timeout: float | None) -> None:
        """Returns once the releases so far have taken effect. The daemon answers later requests
        while it unpins a region, so only a release's own reply tells."""
        waiting, deadline = self._releases.copy(), _deadline(timeout)
        while waiting := waiting & self._releases:
            self.check()
            if time.monotonic() > deadline:
                raise _errors.DeadlineExceededError(f"no answer within {timeout} s")
            time.sleep(_FLUSH_POLL_SECONDS)

    def attach(self, memfd: int, timeout: float | None) -> Handle:
        """If it is too late, the daemon finds the socket closed and lets the region go."""
        if timeout is not None:
            timeout = max(timeout, _LEAST_ATTACH_SECONDS)
        request = pb.LocalRequest(attach={"workspace": self._name})
        with self._watching_for_loss(_errors.NotFoundError):
            return Handle(self, self._channel.exchange(request, timeout, [memfd]).region)

    def describe(self) -> DescribeReply:
        with self._watching_for_loss():
            return self._channel.describe()

    def upload(self, source: NDArray, target: Handle, timeout: float | None) -> None:
        """`source` is the array's bytes."""
        with self._watching_for_loss(_errors.NotFoundError):
            self._transfers.upload(source, self._name, target.value, timeout)

    def download(self, source: Handle, target: NDArray, timeout: float | None) -> None:
        """`target` has room for exactly the array's bytes."""
        with self._watching_for_loss(_errors.NotFoundError):
            self._transfers.download(self._name, source.value, target, timeout)

    def _post(self, **request: Any) -> None:
        """Sends a request that cannot fail."""
        self._outbox.put(pb.WorkspaceRequest(**request).SerializeToString())

    @contextlib.contextmanager
    def _watching_for_loss(self, *signs: type[_errors.Error]) -> Iterator[None]:
        """A daemon that is stopping or restarting says so before it ends the stream, and one that
        is gone may be missed by another call first. The next job must not come here."""
        self.check()
        signs += (_errors.UnavailableError,)
        try:
            yield
        except signs as error:
            self.retired = True
            raise _errors.UnavailableError(self.failure or self._loss(error)) from None

    def _loss(self, cause: Exception) -> str:
        return (
            f"lost the daemon at {self._channel.address.text}, and all resident arrays ({cause}); "
            "the next call reconnects"
        )

    def _await_name(self, greeting: SimpleQueue[Answer | None], timeout: float) -> str:
        try:
            answer = _await(greeting, timeout)
        except Empty:
            raise _errors.UnavailableError("no reply in time") from None
        if answer is None:
            raise self._ending
        return answer.reply.opened

    def _read(self) -> None:
        try:
            for message in self._stream:
                self._deliver(pb.WorkspaceReply.FromString(message))
        except grpc.RpcError as error:
            self._ending = self._channel.translate(error)
        finally:
            self.fail(self._loss(self._ending))
            self._outbox.put(None)
            if self._pending.keys() - {_UNASKED}:
                self._on_loss()
            while self._pending:
                self._pending.popitem()[1][0].put(None)
            self._channel.close()
            self._transfers.close()

    def _deliver(self, reply: pb.WorkspaceReply) -> None:
        """If the caller has stopped waiting, the answer dies here and frees what it holds."""
        if reply.HasField("error") and reply.error.code == _UNAVAILABLE:
            self.retired = True
            self._on_loss()  # The daemon has given the job up, but may be unable to stop it.
        self._releases.discard(reply.tag)
        inbox = self._pending.pop(reply.tag, (None, None))[0]
        if inbox is not None:
            arrays = [reply.allocated] if reply.HasField("allocated") else reply.ran.outputs
            resident = (array.resident for array in arrays if array.HasField("resident"))
            inbox.put(Answer(reply, {value: Handle(self, value) for value in resident}))
