"""A line on the terminal that says what a long command is doing."""

import contextlib
import itertools
import shutil
import sys
import threading
import time
from collections.abc import Iterator

from warpmill.cli.terminal import clipped
from warpmill.cli.text import printable

_QUIET_SECONDS = 0.5
_FRAME_SECONDS = 0.1
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    """Shows nothing for quick work, or if standard error is not a terminal."""

    def __init__(self) -> None:
        self._start = time.monotonic()

    @contextlib.contextmanager
    def phase(self, label: str) -> Iterator[None]:
        """Nothing else may write to the terminal meanwhile. The line is gone afterwards."""
        if not sys.stderr.isatty():
            yield
            return
        done = threading.Event()
        painter = threading.Thread(target=self._paint, args=(printable(label), done), daemon=True)
        painter.start()
        try:
            yield
        finally:
            done.set()
            painter.join()

    def _paint(self, label: str, done: threading.Event) -> None:
        if done.wait(self._start + _QUIET_SECONDS - time.monotonic()):
            return
        for frame in itertools.cycle("|/-\\"):
            line = f"{frame} {time.monotonic() - self._start:.1f} s  {label}"
            _show(clipped(line, shutil.get_terminal_size().columns - 1))
            if done.wait(_FRAME_SECONDS):
                break
        _show("")


def _show(line: str) -> None:
    print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
