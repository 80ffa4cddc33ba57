"""Parquet and Arrow files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from warpmill.cli.errors import CommandError
from warpmill.cli.table import Output, Result, Table
from warpmill.cli.tables.arrow_column import ArrowColumn, each_output


def read_parquet(path: Path) -> Table:
    with _intact("Parquet"), pq.ParquetFile(path, page_checksum_verification=True) as file:
        return _from_arrow(file.read())


def read_arrow(path: Path) -> Table:
    """Takes the file format and the stream format."""
    with _intact("Arrow"), pa.memory_map(str(path)) as file:
        open_ipc = pa.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
        return _from_arrow(open_ipc(file).read_all())


def write_parquet(result: Result, path: Path) -> None:
    pq.write_table(_to_arrow(result), path)


def write_arrow(result: Result, path: Path) -> None:
    table = _to_arrow(result).unify_dictionaries()
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


@contextlib.contextmanager
def _intact(kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise CommandError(f"is truncated, or not a valid {kind} file: {error}") from error


def _from_arrow(table: pa.Table) -> Table:
    if not table.num_columns:
        raise CommandError("has no columns")
    table.validate(full=True)  # Arrow's kernels trust a file's offsets.
    columns = [ArrowColumn(*pair) for pair in zip(table.schema, table.columns, strict=True)]
    return Table(columns, metadata=table.schema.metadata)


def _to_arrow(result: Result) -> pa.Table:
    arrays = each_output(result, lambda column, output: column.arrow(output.rows()))
    fields = [_field(*pair) for pair in zip(result.outputs, arrays, strict=True)]
    # Metadata, such as that of pandas, describes the input's columns and no others.
    same_columns = [output.column for output in result.outputs] == result.source.columns
    schema = pa.schema(fields, result.source.metadata if same_columns else None)
    return pa.Table.from_arrays(arrays, schema=schema)


def _field(output: Output, values: pa.ChunkedArray) -> pa.Field:
    if isinstance(output.column, ArrowColumn):
        return output.column.field.with_name(output.name).with_type(values.type)
    return pa.field(output.name, values.type)
