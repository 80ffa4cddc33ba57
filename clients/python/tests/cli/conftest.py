import json
import shlex
import sys

import pytest

from warpmill.cli import main


class Shell:
    """Runs the command in this process, in an empty directory."""

    def __init__(self, capture):
        self._capture = capture

    def run(self, line):
        try:
            status = main(shlex.split(line))
        except SystemExit as exit:
            status = exit.code
        out, err = self._capture.readouterr()
        return status, out.decode(), err.decode()

    def text(self, line):
        status, out, err = self.run(line)
        assert (status, err) == (0, "")
        return out

    def rows(self, line):
        return json.loads(self.text(f"{line} --json"), parse_constant=pytest.fail)

    def column(self, line, name):
        return [row[name] for row in self.rows(line)]

    def error(self, line):
        status, out, err = self.run(line)
        assert status != 0
        assert out == ""
        assert err.removesuffix("\n").isprintable(), "not one plain line"
        return err


@pytest.fixture
def shell(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GRPC_VERBOSITY", "")  # Or the command would set it for all later tests.
    return Shell(capsysbinary)


@pytest.fixture
def program(tmp_path, monkeypatch):
    """The start of a command line that runs the command in a process of its own."""
    monkeypatch.chdir(tmp_path)
    return [sys.executable, "-m", "warpmill"]


@pytest.fixture
def save(tmp_path):
    """Writes a CSV file, byte for byte."""
    pytest.importorskip("duckdb")

    def write(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
