"""The command as a process: pipes, signals, terminals and absent libraries."""

import contextlib
import io
import os
import pty
import signal
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import pytest

from warpmill.cli import progress


@pytest.fixture
def screen(program):
    """Runs the command on a terminal 60 columns wide, and gives the lines that it shows."""

    def run(*arguments, encoding="utf-8"):
        ours, theirs = pty.openpty()
        environment = os.environ | {"COLUMNS": "60", "PYTHONIOENCODING": encoding}
        shown = b""
        with subprocess.Popen([*program, *arguments], stdout=theirs, env=environment):
            os.close(theirs)
            with contextlib.suppress(OSError):  # How a terminal says that it has closed.
                while chunk := os.read(ours, 4096):
                    shown += chunk
        os.close(ours)
        return shown.decode().split("\r\n")[:-1]

    return run


def test_version_is_the_daemons(shell):
    daemon = subprocess.check_output(["warpmilld", "--version"], text=True)
    assert shell.text("--version") == daemon.replace("warpmilld", "warpmill")


def test_standard_input_and_output_carry_binary_formats(program):
    npy = io.BytesIO()
    np.save(npy, [3, 1, 2])
    command = [*program, "sort", "--format", "npy", "--local"]
    out = subprocess.check_output(command, input=npy.getvalue())
    assert np.load(io.BytesIO(out)).tolist() == [1, 2, 3]


@pytest.mark.parametrize("redirection", ["</dev/null", "<&-"])
def test_a_file_that_is_taken_for_a_column_is_told_its_place(program, redirection):
    np.save("x.npy", [1, 2])
    command = ["sh", "-c", f'"$@" reduce --sum x.npy {redirection}', "sh", *program]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1
    assert "name a file right after 'reduce'" in failed.stderr


def test_a_closed_pipe_ends_quietly(program):
    np.save("x.npy", np.arange(100_000))
    with subprocess.Popen([*program, "sort", "x.npy"], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline() == b"0\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == -signal.SIGPIPE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_quietly_and_leaves_no_files(program, tmp_path, number):
    os.mkfifo("in")
    command = [*program, "sort", "in", "-o", "out.npy"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    # Opening the pipe waits until the command reads it.
    with subprocess.Popen(command, stderr=PIPE, env=environment) as process, open("in", "wb"):
        process.send_signal(number)
        assert process.stderr.read() == b""
    assert process.returncode == -number
    assert os.listdir() == ["in"]


def test_without_the_extra_npy_works_and_tables_say_what_to_install(program):
    def run(*arguments):
        code = (
            "import sys; sys.modules.update(pyarrow=None, duckdb=None)\n"
            "from warpmill.cli import main; sys.exit(main())"
        )
        command = [sys.executable, "-c", code, *arguments]
        return subprocess.run(command, input="a\n1\n", capture_output=True, text=True)

    np.save("x.npy", [2, 1, 2])
    assert run("unique", "x.npy", "--count").stdout == "value,count\n1,1\n2,2\n"
    for failed in (run("sort"), run("sort", "x.npy", "-o", "x.parquet")):
        assert failed.returncode == 1
        assert failed.stderr.endswith("pip install 'warpmill[tables]'\n")


def test_a_terminal_gets_aligned_text_with_no_control_characters(screen, save):
    save('name,n\n"\x1b[2Ja\nb",10\n東京,9\n')
    assert screen("sort", "t.csv", "--by", "n") == [
        "name" + " " * 10 + "n",
        "東京" + " " * 10 + "9",
        r"\x1b[2Ja\nb  10",
    ]
    assert r'"\x1b[2Ja' in screen("sort", "t.csv", "--by", "n", "--format", "csv")


def test_a_terminal_gets_both_ends_of_a_long_result(screen):
    np.save("x.npy", np.arange(1000))
    *cells, note = (line.strip() for line in screen("sort", "x.npy"))
    assert cells == ["value", *map(str, range(10)), "...", *map(str, range(990, 1000))]
    assert note.startswith("(1,000 rows")


@pytest.mark.parametrize(("encoding", "full", "least"), [("utf-8", "█", "▏"), ("ascii", "#", "#")])
def test_a_histogram_is_drawn(screen, encoding, full, least):
    np.save("x.npy", [0] * 1000 + [3, np.nan])
    assert screen("histogram", "x.npy", "--bins", "3", encoding=encoding) == [
        "0 to 1  1,000 " + full * 45,
        "1 to 2      0",
        "2 to 3      1 " + least,
        "(1,001 values; 1 more missing or out of range)",
    ]


def test_progress_shows_on_a_terminal_and_is_erased(monkeypatch):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress.Progress().phase("reading \x07"):
            shown = screen.read(100)
        print("end", file=terminal, flush=True)
        while b"end" not in shown:
            shown += screen.read(100)
    assert shown.rstrip().endswith(b"reading \\x07\r\x1b[Kend")
