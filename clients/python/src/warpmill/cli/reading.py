"""Opens the input and hands it to the library that reads its format."""

import contextlib
import os
import select
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
from numpy.typing import NDArray

from warpmill.cli.errors import CommandError
from warpmill.cli.formats import CsvOptions, Format, format_by_suffix
from warpmill.cli.table import ArrayColumn, Column, Table

_SIGNATURES = {
    b"\x93NUMPY": Format.NPY,
    b"PAR1\x15": Format.PARQUET,
    b"ARROW1\0\0": Format.ARROW,
    b"\xff\xff\xff\xff": Format.ARROW,
}
_REFUSED = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "is a pickle, which could run code; save the data as .npy or Parquet"
    ),
    (b"PK\x03\x04",): "is a zip archive, such as .xlsx or .npz; save it as CSV or .npy",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ"): "is compressed; pipe it in decompressed",
}


@dataclass(frozen=True)
class Source:
    """An input: its name for messages, and a regular file that holds it."""

    name: str
    path: Path

    @classmethod
    def open(cls, path: Path | None, scratch: Path) -> Self:
        """Standard input if `path` is None. The readers seek, so a pipe is copied to `scratch`."""
        name = str(path or "standard input")
        with _about(name):
            if path is not None and path.is_file():
                return cls(name, path)
            pipe = sys.stdin.buffer if path is None else path.open("rb")
            with pipe, (scratch / "input").open("wb") as copy:
                copy.writelines(_chunks(pipe))
        return cls(name, scratch / "input")


def _chunks(pipe: BinaryIO) -> Iterator[bytes]:
    """Waits in short spells: Python would sit on a signal that came just before a blocking read."""
    while True:
        if select.select([pipe], [], [], 0.1)[0]:
            if not (chunk := os.read(pipe.fileno(), 1 << 20)):
                return
            yield chunk


def read(source: Source, raw: str | None, options: CsvOptions, scratch: Path) -> Table:
    path = source.path
    with _about(source.name):
        if raw is not None:
            return _read_raw(path, np.dtype(raw))
        match _format_of(path):
            case Format.NPY:
                return _read_npy(path)
            case Format.PARQUET:
                from warpmill.cli.tables.columnar import read_parquet

                return read_parquet(path)
            case Format.ARROW:
                from warpmill.cli.tables.columnar import read_arrow

                return read_arrow(path)
            case Format.CSV:
                from warpmill.cli.tables.delimited import read_csv

                return read_csv(path, options, scratch)
            case Format.JSON:
                raise CommandError("is JSON; the input must be CSV, Parquet, Arrow or .npy")


@contextlib.contextmanager
def _about(subject: str) -> Iterator[None]:
    """Makes the input the subject of an error's message."""
    try:
        yield
    except CommandError as error:
        raise CommandError(f"{subject} {error}") from error
    except OSError as error:
        raise CommandError(f"{subject} cannot be read: {error.strerror or error}") from error


def _format_of(path: Path) -> Format:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise CommandError("is empty")
    for signatures, refusal in _REFUSED.items():
        if start.startswith(signatures):
            raise CommandError(refusal)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    return format_by_suffix(path) or Format.CSV


def _read_raw(path: Path, dtype: np.dtype[Any]) -> Table:
    size = path.stat().st_size
    if size % dtype.itemsize:
        raise CommandError(f"has {size:,} bytes, which is not a whole number of {dtype} values")
    return _array_table(np.fromfile(path, dtype.newbyteorder("<")))


def _read_npy(path: Path) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # NumPy parses the header as Python, which fails in many ways.
        if "Python objects" in str(error):
            raise CommandError("holds a pickle, which could run code; save plain numbers") from None
        raise CommandError(f"is truncated, or not a .npy file: {error}") from error
    return _array_table(np.asarray(array).reshape(-1))


def _array_table(array: NDArray[Any]) -> Table:
    if not array.dtype.names:
        return Table([_array_column("value", array)], named=False)
    return Table([_array_column(name, array[name]) for name in array.dtype.names])


def _array_column(name: str, values: NDArray[Any]) -> Column:
    if values.ndim == 1 and values.dtype.kind in "biufmM" and values.dtype.itemsize <= 8:
        return ArrayColumn(name, values)
    if values.ndim == 1 and values.dtype.kind in "SU":
        from warpmill.cli.tables.arrow_column import ArrowColumn

        return ArrowColumn.of_strings(name, values)
    raise CommandError(f"holds {values.dtype}; the input must be real numbers, times or text")
