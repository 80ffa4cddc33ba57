"""Where a result goes, and in which format."""

import contextlib
import csv
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from warpmill.cli.errors import CommandError
from warpmill.cli.formats import SUFFIXES, Format, format_by_suffix
from warpmill.cli.table import ArrayColumn, Result
from warpmill.cli.text import printable, quoted, to_json

_BATCH_ROWS = 1 << 16


@dataclass(frozen=True)
class Destination:
    """A file, or standard output if `path` is None. `formulas` is as in `write_csv`."""

    path: Path | None
    format: Format
    formulas: str | None

    @classmethod
    def choose(cls, path: Path | None, kind: Format | None, formulas: str | None) -> Self:
        """Refuses what is bound to fail, before any work is spent on it."""
        if path is None:
            if kind is not None and not kind.is_text and sys.stdout.isatty():
                raise CommandError(f"{kind} is binary, and not for a terminal; name a file with -o")
            return cls(None, kind or Format.CSV, formulas)
        kind = kind or format_by_suffix(path)
        if kind is None:
            raise CommandError(f"-o: {path} ends in none of {', '.join(SUFFIXES)}; give --format")
        if path.is_dir():
            raise CommandError(f"-o: {path} is a directory")
        if not path.parent.is_dir():
            raise CommandError(f"-o: there is no directory {path.parent}")
        if path.exists() and not os.access(path, os.W_OK):
            raise CommandError(f"-o: {path} is read-only")
        return cls(path, kind, formulas)

    @contextlib.contextmanager
    def staged(self, scratch: Path) -> Iterator[Path]:
        """Gives a file to write, and delivers it only if the block ends without an error."""
        if self.path is None or (self.path.exists() and not self.path.is_file()):
            yield scratch / "output"
            _send(scratch / "output", self.path)
            return
        target = self.path.resolve()
        try:
            with tempfile.TemporaryDirectory(prefix=".warpmill-", dir=target.parent) as beside:
                yield Path(beside, "output")
                _replace(target, Path(beside, "output"))
        except OSError as error:
            raise CommandError(f"cannot write {self.path}: {error.strerror or error}") from error

    def write(self, result: Result, path: Path) -> None:
        if self.format is not Format.CSV:
            _require_distinct(result.names)
        match self.format:
            case Format.NPY:
                _write_npy(result, path)
            case Format.JSON:
                _write_json(result, path)
            case Format.CSV if all(isinstance(c, ArrayColumn) for c in result.source.columns):
                _write_plain_csv(result, path, self._delimiter(result))
            case Format.CSV:
                from warpmill.cli.tables.delimited import write_csv

                write_csv(result, path, self._delimiter(result), self.formulas)
            case Format.PARQUET:
                from warpmill.cli.tables.columnar import write_parquet

                write_parquet(result, path)
            case Format.ARROW:
                from warpmill.cli.tables.columnar import write_arrow

                write_arrow(result, path)

    def _delimiter(self, result: Result) -> str:
        """The input's, unless the output's name says otherwise."""
        inherited = result.source.delimiter or ","
        match self.path and self.path.suffix.lower(), inherited:
            case ".tsv", _:
                return "\t"
            case ".csv", "\t":
                return ","
        return inherited


def _replace(target: Path, draft: Path) -> None:
    with draft.open("rb") as file:
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)
    draft.replace(target)


def _send(draft: Path, device: Path | None) -> None:
    """Copies to what cannot be replaced: standard output, a pipe or a device."""
    opened = contextlib.nullcontext(sys.stdout.buffer) if device is None else device.open("wb")
    with opened as stream, draft.open("rb") as file:
        if not stream.isatty():
            shutil.copyfileobj(file, stream)
            return
        for line in file:
            cells = line.decode(errors="backslashreplace").removesuffix("\n").split("\t")
            stream.write("\t".join(map(printable, cells)).encode() + b"\n")


def _require_distinct(names: list[str]) -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise CommandError(f"{count} columns would be called {quoted(name)}; only CSV allows that")


def _batches(result: Result) -> Iterator[slice]:
    return (slice(start, start + _BATCH_ROWS) for start in range(0, len(result), _BATCH_ROWS))


def _write_npy(result: Result, path: Path) -> None:
    arrays = [output.column.numpy(output.rows()) for output in result.outputs]
    with path.open("wb") as file:
        array = arrays[0] if len(arrays) == 1 else np.rec.fromarrays(arrays, names=result.names)
        np.save(file, array, allow_pickle=False)


def _write_plain_csv(result: Result, path: Path, delimiter: str) -> None:
    """For the result of a .npy file, which must not need the optional libraries."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        if result.has_header:
            writer.writerow(result.names)
        for batch in _batches(result):
            columns = [output.column.text(output.rows(batch)) for output in result.outputs]
            writer.writerows(zip(*columns, strict=True))


def _write_json(result: Result, path: Path) -> None:
    """An array with an object for each row, one to a line."""
    names = result.names
    with path.open("w", encoding="ascii") as file:
        separator = "\n"
        file.write("[")
        for batch in _batches(result):
            columns = [output.column.objects(output.rows(batch)) for output in result.outputs]
            for row in zip(*columns, strict=True):
                file.write(separator + to_json(dict(zip(names, row, strict=True))))
                separator = ",\n"
        file.write("\n]\n")
