"""What a program does with its results."""

import collections
import weakref
from collections.abc import Sequence

from warpmill._dtypes import NDArray

LARGE_BYTES = 1 << 20
_WITNESSES = 2  # One is too few: `y = f(x)` in a loop holds the last result while it runs.


class Habits:
    """Safe from threads, and holds no result alive."""

    def __init__(self) -> None:
        self._recent: collections.deque[weakref.ref[object]] = collections.deque(maxlen=_WITNESSES)

    def note(self, results: Sequence[NDArray]) -> None:
        """Takes a job's results, each a view of the array that all later views will rest on."""
        largest = max(results, key=lambda result: result.nbytes)
        if largest.nbytes >= LARGE_BYTES and largest.base is not None:
            self._recent.append(weakref.ref(largest.base))

    def keeps_results(self) -> bool:
        """Whether the last few jobs' large results are all still in use."""
        return sum(result() is not None for result in self._recent.copy()) == _WITNESSES
