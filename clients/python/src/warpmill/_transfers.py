"""Uploads and downloads, striped over several connections to one daemon.

A load balancer may lead each connection to a different daemon. So a lane is kept only if it reaches
the instance that holds the workspace, and a stripe that fails on a lane, for whatever reason, goes
again over the workspace's own connection, which has the last word.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from warpmill._channel import Channel
from warpmill._dtypes import NDArray
from warpmill._errors import DeadlineExceededError, Error, ResourceExhaustedError
from warpmill.v1 import service_pb2 as pb

_CHUNK_BYTES = 1 << 20
_LANES = 4
_DIALS = 4  # For each lane.
_DIAL_SECONDS = 3.0  # For all of them.

_Stripe: TypeAlias = range  # The offsets of its chunks.
_Start: TypeAlias = Callable[[Channel, _Stripe, float | None], Any]  # Begins a stripe's call.
_Finish: TypeAlias = Callable[[Any, _Stripe], None]  # Sees that call to its end.


class Transfers:
    """Safe from threads."""

    def __init__(self, home: Channel) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._lanes: list[Channel] = []
        self._vacancies = _LANES  # The lanes to look for before the next striped transfer.

    def close(self) -> None:
        """Follows the closing of the workspace's connection, without which no lane is added."""
        with self._lock:
            for lane in self._lanes:
                lane.close()
            self._lanes = []

    def upload(self, source: NDArray, workspace: str, resident: int, timeout: float | None) -> None:
        def chunks(stripe: _Stripe) -> Iterator[bytes]:
            for offset in stripe:
                data = source[offset : offset + _CHUNK_BYTES].tobytes()
                yield pb.UploadRequest(
                    workspace=workspace, resident=resident, offset=offset, data=data
                ).SerializeToString()

        def start(channel: Channel, stripe: _Stripe, timeout: float | None) -> Any:
            return channel.start("Upload", "stream_unary", chunks(stripe), timeout)

        def finish(call: Any, stripe: _Stripe) -> None:
            written = pb.UploadReply.FromString(call.result()).size
            if missing := source[stripe.start : stripe.stop].size - written:
                raise Error(f"the daemon's upload ended {missing} bytes early")

        self._transfer(source.size, start, finish, timeout)

    def download(
        self, workspace: str, resident: int, target: NDArray, timeout: float | None
    ) -> None:
        def start(channel: Channel, stripe: _Stripe, timeout: float | None) -> Any:
            size = target[stripe.start : stripe.stop].size
            request = pb.DownloadRequest(
                workspace=workspace, resident=resident, offset=stripe.start, size=size
            )
            return channel.start("Download", "unary_stream", request.SerializeToString(), timeout)

        def finish(replies: Iterator[bytes], stripe: _Stripe) -> None:
            room = target[stripe.start : stripe.stop]
            for reply in replies:
                chunk = np.frombuffer(pb.DownloadReply.FromString(reply).data, np.uint8)
                room[: chunk.size] = chunk
                room = room[chunk.size :]
            if room.size:
                raise Error(f"the daemon's download ended {room.size} bytes early")

        self._transfer(target.size, start, finish, timeout)

    def _transfer(self, size: int, start: _Start, finish: _Finish, timeout: float | None) -> None:
        began = time.monotonic()

        def time_left() -> float | None:
            return None if timeout is None else began + timeout - time.monotonic()

        chunks = range(0, size, _CHUNK_BYTES)
        left = [chunks] if chunks else []
        if len(chunks) > 1 and len(channels := self._channels()) > 1:
            share = -(-len(chunks) // len(channels))
            stripes = [chunks[first : first + share] for first in range(0, len(chunks), share)]
            shares = dict(zip(channels, stripes, strict=False))
            left = self._side_by_side(shares, start, finish, time_left())
        for stripe in left:
            call = start(self._home, stripe, time_left())
            try:
                with self._home.translating_errors():
                    finish(call, stripe)
            finally:
                call.cancel()

    def _side_by_side(
        self, shares: dict[Channel, _Stripe], start: _Start, finish: _Finish, timeout: float | None
    ) -> list[_Stripe]:
        """Gives the stripes that failed. After an interrupt, no call goes on."""
        from concurrent.futures import ThreadPoolExecutor

        failed = dict(shares)
        with (
            ThreadPoolExecutor(_LANES, "warpmill-stripe") as threads,
            contextlib.ExitStack() as end,
        ):
            outcomes = {}
            for channel, stripe in shares.items():
                with contextlib.suppress(Error):  # Another transfer has dropped the lane.
                    call = start(channel, stripe, timeout)
                    end.callback(call.cancel)
                    outcomes[channel] = threads.submit(finish, call, stripe)
            for channel, outcome in outcomes.items():
                try:
                    with channel.translating_errors():
                        outcome.result()
                    del failed[channel]
                except (DeadlineExceededError, ResourceExhaustedError):
                    pass  # No fault of the lane's.
                except Error:
                    self._drop(channel)
        return list(failed.values())

    def _channels(self) -> list[Channel]:
        """The lanes, and the workspace's connection too if they are too few."""
        with self._lock:
            if self._vacancies:
                self._find_lanes()
            return [*self._lanes, self._home][:_LANES]

    def _find_lanes(self) -> None:
        instance = self._home.describe().instance
        deadline = time.monotonic() + _DIAL_SECONDS
        for _ in range(_DIALS):
            if (timeout := deadline - time.monotonic()) > 0:
                self._dial(instance, timeout)
        self._vacancies = 0  # Or each transfer would search again, most likely in vain.

    def _dial(self, instance: int, timeout: float) -> None:
        """Tries once for each vacancy, all at the same time."""
        calls = {}
        try:
            for _ in range(self._vacancies):
                with contextlib.suppress(Error):  # As when a certificate is ahead of its key.
                    lane = Channel(self._home.address, self._home.credentials, timeout)
                    calls[lane] = lane.ask_for_description(timeout)
            for lane, call in calls.items():
                with contextlib.suppress(Error):
                    if lane.await_description(call).instance == instance:
                        self._lanes.append(lane)
                        self._vacancies -= 1
        finally:
            for lane in calls.keys() - self._lanes:
                lane.close()

    def _drop(self, lane: Channel) -> None:
        with self._lock:
            if lane in self._lanes:
                self._lanes.remove(lane)
                self._vacancies += 1
                lane.close()
