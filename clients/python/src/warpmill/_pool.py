"""Shared regions, kept and divided up because a fresh page costs 30 times a transfer."""

import bisect
import collections
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from warpmill import _parallel
from warpmill._dtypes import NDArray
from warpmill._errors import ResourceExhaustedError
from warpmill._host_memory import SharedMemory, bytes_at, usable_memory

if TYPE_CHECKING:
    from warpmill._workspace import Handle, Workspace

_ALIGNMENT = 256  # That of the results in a lent extent.
# The regions that small blocks share grow with the pool, between these sizes, to stay few.
_SMALLEST_REGION = 4 << 20
_LARGEST_SHARED_REGION = 64 << 20
_SLACK = 64 << 10  # Leaves room for a few small results beside a large one, and makes whole pages.
_IDLE_SECONDS = 30.0  # After this long unused, a region goes, to leave room for other clients.

T = TypeVar("T")


def padded(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def owner_of(array: NDArray, kind: type[T]) -> T | None:
    """The object of this kind whose memory the array is a view of."""
    owner: object = array
    while owner is not None and not isinstance(owner, kind):
        owner = getattr(owner, "base", None)
    return owner


class Region:
    """Stays mapped, here and in the daemon, for as long as the pool or a block refers to it.

    It outlives a workspace that is lost, and is attached to the next when a job needs it.
    """

    def __init__(self, size: int) -> None:
        self._memory = SharedMemory(size)
        _parallel.touch(np.asarray(self._memory))  # Unlike fallocate, faults proceed side by side.
        self._handles: dict[Workspace, Handle] = {}
        self._attaching = threading.Lock()
        self.address = self._memory.address
        self.size = size
        self.free = [(0, size)]  # In order, and no two touch.
        self.last_used = 0.0

    @property
    def idle(self) -> bool:
        return self.free == [(0, self.size)]

    def handle_in(self, workspace: "Workspace", timeout: float | None) -> int:
        with self._attaching:
            if workspace not in self._handles:
                live = {old: handle for old, handle in self._handles.items() if not old.failure}
                self._handles = live | {workspace: workspace.attach(self._memory.memfd, timeout)}
            return self._handles[workspace].value

    def suits(self, size: int) -> bool:
        """False if a block of this size would spoil the region for the jobs it was made for."""
        return self.size <= _LARGEST_SHARED_REGION + 2 * _SLACK or size >= self.size // 16

    def add_free(self, start: int, end: int) -> None:
        first = last = bisect.bisect(self.free, (start, end))
        if first > 0 and self.free[first - 1][1] == start:
            first -= 1
            start = self.free[first][0]
        if last < len(self.free) and self.free[last][0] == end:
            end = self.free[last][1]
            last += 1
        self.free[first:last] = [(start, end)]
        self.last_used = time.monotonic()


class Block:
    """Owns a stretch of a region. `np.asarray` gives its bytes, and every view keeps it alive."""

    __slots__ = ("_pool", "end", "region", "start")

    def __init__(self, pool: "Pool", region: Region, start: int, end: int) -> None:
        self._pool, self.region, self.start, self.end = pool, region, start, end

    def __del__(self) -> None:
        if self.end > self.start:
            self._pool.give_back(self.region, self.start, self.end)

    @property
    def __array_interface__(self) -> dict[str, object]:
        return bytes_at(self.region.address + self.start, self.end - self.start)

    def extent(self, workspace: "Workspace", timeout: float | None) -> dict[str, int]:
        region = self._pool.attach(self.region, workspace, timeout)
        return {"region": region, "offset": self.start, "size": self.end - self.start}

    def divide(self, spans: Sequence[tuple[int, int]]) -> list["Block"]:
        """Makes a block of each (offset in the region, size), and gives back all that is left."""
        pieces = [(offset, offset + padded(size)) for offset, size in spans]
        edges = [self.start, *itertools.chain.from_iterable(sorted(pieces)), self.end]
        self.end = self.start
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            Block(self._pool, self.region, start, end)
        return [Block(self._pool, self.region, start, end) for start, end in pieces]


class Pool:
    """Best fit with coalescing, and safe from threads.

    Each change to a free list is one assignment, made before the memory has an owner or after it
    has lost one. So an interrupt may leak a block, but never hands one out twice.
    """

    def __init__(self, workspace: Callable[[], "Workspace"], max_idle_bytes: int) -> None:
        """`workspace` gives the one that new jobs go to."""
        self._workspace = workspace
        self._max_idle_bytes = max_idle_bytes
        self._lock = threading.Lock()
        self._regions: list[Region] = []
        self._returned: collections.deque[tuple[Region, int, int]] = collections.deque()
        # Unlike an Event's, its put never waits.
        self._abandoned: SimpleQueue[None] = SimpleQueue()
        threading.Thread(target=self._expire, name="warpmill-pool", daemon=True).start()

    def take(self, least: int, most: int, timeout: float | None) -> Block:
        """A block of `most` bytes if that much is free in one piece, and else the largest piece.

        Only if that has fewer than `least` does the pool grow.
        """
        least = padded(max(least, 1))
        most = padded(max(most, least))
        with self._lock:
            self._sort_returned()
            block = self._take_free(least, most)
        if block is None:
            region = self._new_region(least, timeout)
            block = self._cut(region, 0, most)
            with self._lock:
                self._regions.append(region)
        return block

    def locate(
        self, array: NDArray, workspace: "Workspace", timeout: float | None
    ) -> dict[str, int] | None:
        """Where the daemon can read the array as it is, if anywhere."""
        block = owner_of(array, Block)
        if block is None or block._pool is not self:
            return None
        offset = array.ctypes.data - block.region.address
        if not (array.flags.c_contiguous and array.dtype.isnative) or offset % array.itemsize:
            return None
        region = self.attach(block.region, workspace, timeout)
        return {"region": region, "offset": offset, "size": array.nbytes}

    def attach(self, region: Region, workspace: "Workspace", timeout: float | None) -> int:
        """The region's handle there."""
        try:
            return region.handle_in(workspace, timeout)
        except ResourceExhaustedError:
            # Idle regions count against the quota, as do those whose release is on its way.
            self.forget(idle=True)
        workspace.flush(timeout)
        return region.handle_in(workspace, timeout)

    def would_keep(self, region: Region) -> bool:
        """Once it is idle."""
        return region.size <= self._max_idle_bytes

    def give_back(self, region: Region, start: int, end: int) -> None:
        """Runs in a finalizer, so perhaps on a thread that holds the lock."""
        if region in self._regions:
            self._returned.append((region, start, end))
            if not self._lock.locked():
                with self._lock:
                    self._sort_returned()

    def forget(self, *, idle: bool) -> None:
        """Stops reusing the idle regions, or the others. Each goes when its last block does."""
        with self._lock:
            self._sort_returned()
            self._regions = [region for region in self._regions if region.idle != idle]

    def forget_all(self) -> None:
        """For a new workspace. Its daemon may have no room for a large region, and a small job must
        not depend on one."""
        with self._lock:
            self._regions = []
            self._returned.clear()

    def abandon(self) -> None:
        """Forgets every region. It takes no lock, which after a fork might never be free."""
        self._regions = []
        self._returned.clear()
        self._abandoned.put(None)

    def _expire(self) -> None:
        while True:
            try:
                return self._abandoned.get(timeout=_IDLE_SECONDS / 4)
            except Empty:
                with self._lock:
                    self._sort_returned()
                    self._trim()

    def _take_free(self, least: int, most: int) -> Block | None:
        pieces = [
            (end - start, region, index)
            for region in self._regions
            if region.suits(most)
            for index, (start, end) in enumerate(region.free)
            if end - start >= least
        ]
        if not pieces:
            return None
        _, region, index = min(pieces, key=lambda piece: (piece[0] < most, abs(piece[0] - most)))
        return self._cut(region, index, most)

    def _cut(self, region: Region, index: int, most: int) -> Block:
        start, end = region.free[index]
        cut = min(start + most, end)
        region.free[index : index + 1] = [(cut, end)] if cut < end else []
        return Block(self, region, start, cut)

    def _new_region(self, least: int, timeout: float | None) -> Region:
        if least > usable_memory():
            raise ResourceExhaustedError(
                f"cannot get {least} bytes of shared memory; this process may use {usable_memory()}"
            )
        total = sum(region.size for region in self._regions)
        size = max(least, _SMALLEST_REGION, min(total // 8, _LARGEST_SHARED_REGION))
        workspace = self._workspace()
        region = Region((size // _SLACK + 2) * _SLACK)
        self.attach(region, workspace, timeout)
        return region

    def _sort_returned(self) -> None:
        emptied = False
        while self._returned:
            region, start, end = self._returned.popleft()
            region.add_free(start, end)
            emptied |= region.idle
        if emptied:
            self._trim()

    def _trim(self) -> None:
        """Keeps the idle regions that were used last, as far as they are recent and fit."""
        room, stale = self._max_idle_bytes, time.monotonic() - _IDLE_SECONDS
        kept = []
        for region in sorted(self._regions, key=lambda region: -region.last_used):
            if region.idle:
                if region.size > room or region.last_used < stale:
                    continue
                room -= region.size
            kept.append(region)
        self._regions = [region for region in self._regions if region in kept]
