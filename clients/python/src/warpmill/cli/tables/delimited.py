"""CSV files, which DuckDB reads and writes as cells of text."""

import functools
import glob
import shutil
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from warpmill.cli.errors import CommandError
from warpmill.cli.formats import CsvOptions
from warpmill.cli.table import Output, Result, Table
from warpmill.cli.tables.arrow_column import TEXT, ArrowColumn, each_output
from warpmill.cli.tables.csv_column import NUMBER_LIKE, CsvColumn
from warpmill.cli.text import counted, quoted

# Only the delimiter is left for DuckDB to find. Its other guesses drop data without a word: rows
# that start with #, apostrophes around a cell, and every line above the first wider one.
_DIALECT = """
    quote = '"', escape = '"', comment = '', header = false, skip = $skip, compression = 'none'
"""
_SNIFF = f"""
    SELECT Delimiter, len(Columns) FROM sniff_csv(
        $path, {_DIALECT}, all_varchar = true, ignore_errors = true, strict_mode = false {{}})
"""
_MOST_REJECTS = 10_000
_READ = f"""
    FROM read_csv(
        $path, {_DIALECT}, auto_detect = false, delim = $delimiter, columns = $columns,
        allow_quoted_nulls = false, hive_partitioning = false,
        store_rejects = true, rejects_limit = {_MOST_REJECTS})
"""
# Lines of spaces are let go, unless there are so many that they could hide a real fault.
_FIRST_REJECT = f"""
    SELECT line, error_type, csv_line, error_message FROM reject_errors
    WHERE regexp_matches(csv_line, '\\S') OR (SELECT count(*) FROM reject_errors) >= {_MOST_REJECTS}
    ORDER BY line LIMIT 1
"""
_LONGEST_TITLE = 20  # In lines.
_TOTALS = ("total", "totals", "grand total", "sum")
# What a spreadsheet would evaluate. A sign before a plain number is harmless.
_FORMULA = r"(?s)^\s*([=@]|[+-].*[^\d\s.,eE+-])"


def read_csv(path: Path, options: CsvOptions, scratch: Path) -> Table:
    if options.encoding:
        path = _transcode(path, options.encoding, scratch / "utf-8")
    cells, delimiter = _read_cells(path, options)
    cells = _drop_footer(_drop_empty_rows(cells), options.footer)
    if not cells.num_rows:
        raise CommandError("has no rows")
    first = [column[0].as_py() or "" for column in cells.columns]
    named = _starts_with_header(cells, first) if options.header is None else options.header
    names = first if named else [f"c{index + 1}" for index in range(len(first))]
    columns = [
        CsvColumn(name, column[named:], options)
        for name, column in zip(names, cells.columns, strict=True)
    ]
    table = Table(columns, named, delimiter, options.decimal)
    as_text = table.select(options.text, "--text")
    for column in columns:
        column.is_text = column in as_text
    return table


def write_csv(result: Result, path: Path, delimiter: str, formulas: str | None) -> None:
    """`formulas` says whether to "keep" or "escape" text that a spreadsheet would evaluate.

    Without it, text from a CSV file is kept, being no more dangerous than it was, and such text
    from elsewhere is an error.
    """
    if formulas is None and result.source.delimiter is not None:
        formulas = "keep"
    columns = each_output(result, functools.partial(_written_cells, result, formulas))
    table = pa.table(columns, names=[f"c{index}" for index in range(len(columns))])
    with _database() as database:
        try:
            database.from_arrow(table).write_csv(str(path), sep=delimiter, header=False)
        except duckdb.IOException as error:
            raise OSError(str(error)) from error


def _database() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(
        config={
            "arrow_large_buffer_size": True,
            "autoinstall_known_extensions": False,
            "temp_directory": "",
        }
    )
    return database.execute("SET enable_progress_bar = false")


def _transcode(path: Path, encoding: str, copy: Path) -> Path:
    try:
        with (
            path.open(encoding=encoding, newline="") as source,
            copy.open("w", encoding="utf-8", newline="") as target,
        ):
            shutil.copyfileobj(source, target)
    except (UnicodeError, LookupError) as error:
        raise CommandError(f"cannot be read as --encoding {encoding}: {error}") from error
    return copy


def _read_cells(path: Path, options: CsvOptions) -> tuple[pa.Table, str]:
    """Every line as a row of text, the header included; and the delimiter."""
    file = {"path": glob.escape(str(path.absolute())), "skip": options.skip}
    given = {"delimiter": options.delimiter} if options.delimiter else {}
    with _database() as database:
        try:
            sniff = _SNIFF.format(", delim = $delimiter" if given else "")
            [(delimiter, width)] = database.sql(sniff, params=file | given).fetchall()
            if width == 1 and not given:
                # It may be the one delimiter under which a broken file has no faults.
                delimiter = "\t" if path.suffix.lower() == ".tsv" else ","
            columns = {f"c{index}": "VARCHAR" for index in range(width)}
            parameters = file | {"delimiter": delimiter, "columns": columns}
            cells = pa.table(database.sql(_READ, params=parameters))
        except (duckdb.InvalidInputException, pa.ArrowException, OSError) as error:
            raise CommandError(_explain_error(str(error))) from error
        for reject in database.sql(_FIRST_REJECT).fetchall():
            raise CommandError(_explain_reject(*reject, width=width, first_line=options.skip + 1))
    return cells, delimiter


def _explain_error(message: str) -> str:
    if "invalid state" in message:
        return (
            "mixes kinds of line end (try dos2unix), has a stray quote, "
            "or is not UTF-8 text (see --encoding and --raw)"
        )
    return f"is not CSV in UTF-8 (see --encoding and --raw): {message.splitlines()[0]}"


def _explain_reject(
    line: int, kind: str, text: str, message: str, *, width: int, first_line: int
) -> str:
    where = f"at line {line:,}, {quoted(text.strip())}"
    match kind:
        case "INVALID ENCODING":
            return f"is not UTF-8 at line {line:,}; pass an --encoding such as cp1252, or --raw"
        case "UNQUOTED VALUE":
            return f"is truncated or has a stray quote {where}"
        case "TOO MANY COLUMNS" if line == first_line:
            return "has a quote that never closes, so it may be truncated"
        case "MISSING COLUMNS" | "TOO MANY COLUMNS":
            amount = "fewer" if kind == "MISSING COLUMNS" else "more"
            hint = "is the file truncated, or does it end in a note?"
            if line <= _LONGEST_TITLE:
                hint = f"if a title comes before that line, pass --skip {line - 1}"
            return f"starts with {counted(width, 'field')} but has {amount} {where}; {hint}"
    return f"cannot be read {where}: {message}"


def _drop_empty_rows(cells: pa.Table) -> pa.Table:
    if not all(column.null_count for column in cells.columns):
        return cells
    return cells.filter(functools.reduce(pc.or_, (column.is_valid() for column in cells.columns)))


def _drop_footer(cells: pa.Table, footer: int | None) -> pa.Table:
    if footer is not None:
        return cells[: max(cells.num_rows - footer, 0)]
    label = (cells[0][-1].as_py() or "") if cells.num_rows > 2 and cells.num_columns > 1 else ""
    if label.strip(" :").casefold() in _TOTALS:
        raise CommandError(
            f"ends in a row called {quoted(label)}; pass --footer 1 to leave it out, or --footer 0"
        )
    return cells


def _starts_with_header(cells: pa.Table, first: list[str]) -> bool:
    """Names are a header, and a lone number is data. Anything else is for the user to say."""
    numbers = [cell for cell in first if pc.match_substring_regex(cell, NUMBER_LIKE).as_py()]
    if numbers and len(first) == 1:
        return False
    if numbers:
        raise CommandError(
            f"has {quoted(numbers[0])} in its first row; pass --header or --no-header"
        )
    # The first column may be an index, which often has no name.
    for index in range(1, len(first)):
        if not first[index] and cells[index].null_count < cells.num_rows:
            raise CommandError(
                f"has no name for column {index + 1} in its first row; if that is a title, pass "
                "--skip with the number of lines above the header, or else --header"
            )
    return True


def _written_cells(
    result: Result, formulas: str | None, column: ArrowColumn, output: Output
) -> pa.ChunkedArray:
    """The header is written as a row, because DuckDB would rename empty and repeated names."""
    cells = column.cells(output.rows())
    if isinstance(column, CsvColumn) or not column.is_numeric():
        cells = _defused(cells, output.name, formulas)
    elif result.source.decimal != ".":
        cells = pc.replace_substring(cells, ".", result.source.decimal)
    if len(result.outputs) == 1:
        cells = cells.fill_null("NA")  # An empty line would be no row at all.
    if not result.has_header:
        return cells
    name = _defused(pa.chunked_array([[output.name or None]], TEXT), output.name, formulas)
    return pa.chunked_array([*name.chunks, *cells.chunks])


def _defused(cells: pa.ChunkedArray, name: str, formulas: str | None) -> pa.ChunkedArray:
    if formulas == "keep":
        return cells
    risky = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(risky).as_py():
        return cells
    if formulas == "escape":
        return pc.replace_substring_regex(cells, _FORMULA, r"'\0")
    raise CommandError(
        f"column {quoted(name)} has {quoted(cells.filter(risky)[0].as_py())}, which a spreadsheet "
        "would run as a formula; pass --formulas escape or --formulas keep"
    )
