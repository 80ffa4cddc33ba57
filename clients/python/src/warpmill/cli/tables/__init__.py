"""CSV, Parquet and Arrow: the part of the command that needs the `tables` extra."""
