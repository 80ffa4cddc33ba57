"""One run of the command, from its arguments to its exit status."""

import contextlib
import dataclasses
import os
import shutil
import signal
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from types import FrameType
from typing import Any

import warpmill as wm
from warpmill._address import Address
from warpmill._credentials import Credentials
from warpmill.cli import arguments, reading, terminal
from warpmill.cli.errors import CommandError
from warpmill.cli.formats import CsvOptions
from warpmill.cli.progress import Progress
from warpmill.cli.table import Result
from warpmill.cli.text import counted, printable
from warpmill.cli.writing import Destination

_EXTRA = ("pyarrow", "duckdb")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command, and gives its exit status. A signal or a closed pipe ends the process."""
    args = arguments.parse(argv)
    if not args.local:  # gRPC would log a failure of TLS, which the error explains better.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    with _Signals() as signals:
        try:
            _show_status(args) if args.command == "status" else _run(args)
            sys.stdout.flush()
        except BrokenPipeError:
            signals.received = signal.SIGPIPE
        except Exception as error:
            message = None if signals.received else _explain(error)
            if message is None:
                raise
            print(f"warpmill: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
            return 1
    return 0


class _Signals:
    """Turns a signal into an exception, so that files are cleaned up, and then dies by it.

    A shell stops its script only if the command died so. The signal is also remembered, because
    DuckDB replaces the exception with one of its own.
    """

    def __enter__(self) -> "_Signals":
        self.received: int | None = None
        self._handlers = {
            number: signal.signal(number, self._interrupt)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            if signal.getsignal(number) != signal.SIG_IGN
        }
        return self

    def __exit__(self, *_: object) -> None:
        if self.received is not None:
            signal.signal(self.received, signal.SIG_DFL)
            os.kill(os.getpid(), self.received)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        self.received = number
        raise KeyboardInterrupt


def _explain(error: Exception) -> str | None:
    """None for a bug, which deserves its traceback."""
    if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
        return f"this needs {error.name}; install it with: pip install 'warpmill[tables]'"
    if isinstance(error, CommandError | wm.Error | OSError):
        return str(error)
    if isinstance(error, NotImplementedError | UnicodeError):  # Arrow's, for a rare type or text.
        return f"cannot handle this input: {error}"
    return "out of memory" if isinstance(error, MemoryError) else None


def _credentials(args: Namespace) -> dict[str, Any]:
    return {setting: getattr(args, setting) for setting in arguments.CREDENTIALS}


def _connect(args: Namespace) -> wm.Connection:
    return wm.local() if args.local else wm.connect(args.address, **_credentials(args))


def _show_status(args: Namespace) -> None:
    from warpmill._local import LocalDaemon
    from warpmill._observer import Observer
    from warpmill.cli import status

    with contextlib.ExitStack() as stack:
        if args.local:
            private = LocalDaemon([])
            stack.callback(private.stop)
            address, credentials = private.directory, Credentials()
        else:
            address, credentials = args.address, Credentials.resolve(**_credentials(args))
        observer = stack.enter_context(Observer(Address.parse(address), credentials))
        if args.watch is None:
            status.show(observer, as_json=args.json)
        else:
            status.watch(observer, args.watch, as_json=args.json)


def _run(args: Namespace) -> None:
    if args.input is None and (sys.stdin is None or sys.stdin.isatty()):
        raise _no_input(args.command)
    destination = Destination.choose(args.output, args.format, args.formulas)
    progress = Progress()
    with tempfile.TemporaryDirectory(prefix="warpmill-") as directory, _connect(args):
        scratch = Path(directory)
        # In a pipeline, the command before this one has the terminal until its output ends.
        source = reading.Source.open(args.input, scratch)
        if args.input is None and args.raw is None and not source.path.stat().st_size:
            raise _no_input(args.command)
        with progress.phase(f"reading {source.name}"):
            table = reading.read(source, args.raw, _csv_options(args), scratch)
        with progress.phase(f"running {args.command} on {counted(len(table), 'row')}"):
            result = args.run(table, args)
        if args.output is None and args.format is None and sys.stdout.isatty():
            _draw(result, args.command)
            return
        with (
            destination.staged(scratch) as draft,
            progress.phase(f"writing {counted(len(result), 'row')}"),
        ):
            destination.write(result, draft)


def _no_input(command: str) -> CommandError:
    """A file that follows a flag such as --sum is taken for its column."""
    return CommandError(
        f"no file is named, and standard input has no data; name a file right after '{command}', "
        "before the options, or pipe one in"
    )


def _csv_options(args: Namespace) -> CsvOptions:
    given = {field.name: getattr(args, field.name) for field in dataclasses.fields(CsvOptions)}
    return dataclasses.replace(CsvOptions(**given), missing=args.missing or ["NA"])


def _draw(result: Result, command: str) -> None:
    columns, encoding = shutil.get_terminal_size().columns, sys.stdout.encoding
    if command == "histogram":
        lines = terminal.histogram(result, columns, encoding)
    else:
        lines = terminal.table(result, columns)
    terminal.write(lines)
