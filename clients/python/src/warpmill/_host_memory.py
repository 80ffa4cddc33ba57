"""How much memory this process may use, and memory that it can share."""

import contextlib
import ctypes
import functools
import mmap
import os
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK, _F_SEAL_GROW = 1033, 2, 4
# By the controller that /proc/self/cgroup names, which in version 2 is none: its mount and file.
_LIMIT_FILES = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}


@functools.cache
def usable_memory(root: Path = Path("/")) -> int:
    """The machine's memory, or the lowest limit of this process's cgroup and those above it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE]
    for file in _limit_files(root):
        with contextlib.suppress(OSError, ValueError):  # No file, or "max", is no limit.
            limits.append(int(file.read_text()))
    return min(limits)


def _limit_files(root: Path) -> Iterator[Path]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for controller in _LIMIT_FILES.keys() & controllers.split(","):
            mount, name = _LIMIT_FILES[controller]
            yield from (root / "sys/fs/cgroup" / mount / g / name for g in (group, *group.parents))


class SharedMemory:
    """A sealed memfd and its mapping, whose bytes `np.asarray` gives.

    Through libc, since conda's builds of Python have neither os.memfd_create nor the seals, and
    since the mmap module would spend a second descriptor.
    """

    def __init__(self, size: int) -> None:
        libc = _libc()
        self.size = size
        self.memfd = self._checked(
            libc.memfd_create(b"warpmill", _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
        )
        self._at_death(os.close, self.memfd)
        self._checked(libc.ftruncate(self.memfd, ctypes.c_int64(size)))
        self._checked(libc.fcntl(self.memfd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW))
        access = mmap.PROT_READ | mmap.PROT_WRITE
        self.address = self._checked(libc.mmap(None, size, access, mmap.MAP_SHARED, self.memfd, 0))
        self._at_death(libc.munmap, self.address, size)

    @property
    def __array_interface__(self) -> dict[str, object]:
        return bytes_at(self.address, self.size)

    def _at_death(self, release: Callable[..., object], *arguments: int) -> None:
        # Not at exit, when other handlers and threads may still read the arrays.
        weakref.finalize(self, release, *arguments).atexit = False

    def _checked(self, result: int) -> int:
        if result != -1:
            return result
        error = ctypes.get_errno()
        raise OSError(error, f"cannot get {self.size} bytes of shared memory: {os.strerror(error)}")


def bytes_at(address: int, size: int) -> dict[str, object]:
    """NumPy's array interface for writable memory."""
    return {"data": (address, False), "shape": (size,), "typestr": "|u1", "version": 3}


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    libc.mmap.restype = ctypes.c_ssize_t
    libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
    libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    return libc
