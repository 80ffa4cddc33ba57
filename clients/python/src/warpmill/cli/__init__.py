"""The `warpmill` command.

A command reads a table (`reading`), sends the columns that it needs to the daemon as numbers
(`table`), gets back row indices or new columns (`commands`), and writes them (`writing`). Only
the modules of `tables` import pyarrow and DuckDB, which are optional and slow to load.
"""

from warpmill.cli.program import main

__all__ = ["main"]
