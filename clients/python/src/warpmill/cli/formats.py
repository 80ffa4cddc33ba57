"""The kinds of file, and the options that say how to read one."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


class Format(enum.StrEnum):
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"
    ARROW = "arrow"
    NPY = "npy"

    @property
    def is_text(self) -> bool:
        return self in (Format.CSV, Format.JSON)


SUFFIXES = {
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".txt": Format.CSV,
    ".json": Format.JSON,
    ".parquet": Format.PARQUET,
    ".arrow": Format.ARROW,
    ".feather": Format.ARROW,
    ".npy": Format.NPY,
}


def format_by_suffix(path: Path) -> Format | None:
    return SUFFIXES.get(path.suffix.lower())


@dataclass(frozen=True)
class CsvOptions:
    """The user's word on what a CSV file leaves open. None is for what they did not say."""

    delimiter: str | None
    encoding: str | None
    skip: int
    footer: int | None
    header: bool | None
    missing: Sequence[str]
    decimal: str
    date_format: str | None
    text: Sequence[str]
