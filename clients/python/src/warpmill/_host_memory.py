"""How much memory this process may use, and memory that it can share."""

import contextlib
import ctypes
import functools
import mmap
import os
from collections.abc import Iterator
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


def sealed_memfd(size: int) -> int:
    """Through libc, since conda's builds of Python have neither os.memfd_create nor the seals."""
    libc = ctypes.CDLL(None, use_errno=True)
    memfd: int = libc.memfd_create(b"warpmill", _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
    if memfd >= 0:
        if (
            libc.ftruncate(memfd, ctypes.c_int64(size)) == 0
            and libc.fcntl(memfd, _F_ADD_SEALS, _F_SEAL_SHRINK | _F_SEAL_GROW) == 0
        ):
            return memfd
        os.close(memfd)
    error = ctypes.get_errno()
    raise OSError(error, f"cannot get {size} bytes of shared memory: {os.strerror(error)}")
