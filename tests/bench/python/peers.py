"""The libraries that warpmill is timed beside, each behind the few calls in which they differ.

`xp` is the library itself. Without a GPU, NumPy stands in for CuPy and PyTorch uses the CPU.
"""

from typing import Any

import numpy as np


class Peer:
    """NumPy, and what CuPy shares with it."""

    name = "numpy"
    xp: Any = np

    def adopt(self, x: Any) -> Any:
        """An array that `job_inputs` made, with uint64 seen as int64 for PyTorch's sake."""
        return x.view("int64") if x.dtype == np.uint64 else x

    def from_host(self, x: Any) -> Any:
        return self.xp.asarray(x)

    def overwrite(self, x: Any, host: Any) -> None:
        x[:] = host

    def to_host(self, x: Any) -> Any:
        """To a NumPy array in pageable memory."""
        return x

    def to_pinned(self, x: Any) -> Any:
        """To pinned memory from the library's pool. It is there after `wait`."""
        return x

    def wait(self) -> None:
        pass

    def free_cache(self) -> None:
        pass

    def astype(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype, copy=False)

    def arange(self, n: int) -> Any:
        return self.xp.arange(n, dtype="int64")

    def full(self, n: int, value: float, dtype: str) -> Any:
        return self.xp.full(n, value, dtype=dtype)

    def flatnonzero(self, x: Any) -> Any:
        return self.xp.flatnonzero(x)

    def sort_with_order(self, x: Any) -> tuple[Any, Any]:
        order = self.xp.argsort(x, kind="stable")
        return x[order], order

    def sum_by(self, index: Any, values: Any, size: int) -> Any:
        """Of int64 or float64 values. CuPy adds 64-bit integers only as unsigned."""
        adding = "uint64" if values.dtype == np.int64 else "float64"
        totals = self.xp.zeros(size, dtype=adding)
        self.xp.add.at(totals, index, values.view(adding))
        return totals.view(values.dtype)


class CuPy(Peer):
    name = "cupy"

    def __init__(self) -> None:
        import cupy
        import cupyx

        self.xp, self._empty_pinned = cupy, cupyx.empty_pinned

    def overwrite(self, x: Any, host: Any) -> None:
        x.set(host)

    def to_host(self, x: Any) -> Any:
        return x.get()

    def to_pinned(self, x: Any) -> Any:
        return x.get(out=self._empty_pinned(x.shape, x.dtype), blocking=False)

    def wait(self) -> None:
        self.xp.cuda.Device().synchronize()

    def free_cache(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class Torch(Peer):
    name = "torch"

    def __init__(self, device: str) -> None:
        import torch

        self.xp, self._device = torch, device

    def adopt(self, x: Any) -> Any:
        return self.xp.from_dlpack(super().adopt(x))

    def from_host(self, x: Any) -> Any:
        return self.xp.as_tensor(x).to(self._device, non_blocking=True)

    def to_host(self, x: Any) -> Any:
        return x.cpu().numpy()

    def to_pinned(self, x: Any) -> Any:
        return x.to("cpu", non_blocking=True)

    def wait(self) -> None:
        if self._device == "cuda":
            self.xp.cuda.synchronize()

    def free_cache(self) -> None:
        self.xp.cuda.empty_cache()

    def astype(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(self.xp, dtype))

    def arange(self, n: int) -> Any:
        return self.xp.arange(n, device=self._device)

    def full(self, n: int, value: float, dtype: str) -> Any:
        return self.xp.full((n,), value, dtype=getattr(self.xp, dtype), device=self._device)

    def flatnonzero(self, x: Any) -> Any:
        return x.nonzero().ravel()

    def sort_with_order(self, x: Any) -> tuple[Any, Any]:
        ordered, order = x.sort(stable=True)
        return ordered, order

    def sum_by(self, index: Any, values: Any, size: int) -> Any:
        return values.new_zeros(size).index_add_(0, index, values)
