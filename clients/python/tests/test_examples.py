"""The example jobs, and the benchmark that times them."""

import csv
import importlib
import subprocess
import sys

import numpy as np
import pytest

import break_even
import cold_start
import job_answers
import main as benchmark
import warpmill as wm
from job_inputs import INPUTS, Draws, map_arrays
from peers import Peer


@pytest.mark.parametrize("n", [0, 1, 20_000])
@pytest.mark.parametrize("name", INPUTS)
def test_a_job_gives_the_plain_answer_in_one_round_trip(name, n):
    inputs = INPUTS[name](Draws(np), n)
    job = getattr(importlib.import_module(name), name)
    results = wm.compute(*job(**map_arrays(wm.asarray, inputs)))
    assert wm.last_report().round_trips == 1
    answers = getattr(job_answers, name)(**map_arrays(np.ndarray.tolist, inputs))
    for result, answer in zip(results, answers, strict=True):
        if result.dtype.kind == "f":
            np.testing.assert_allclose(result, answer, rtol=1e-12)
        else:
            assert result.tolist() == answer


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("pricing_summary", "RF: lines=2 quantity=4 $13.00 10% off"),
        ("edges_to_csr", "700 -> [15 42] [1.5 2. ]"),
        ("kmer_counts", "GATTA 3"),
        ("click_visits", "visit of each click: [ 1  1 -1  0  2]"),
    ],
)
def test_each_is_a_program(name, line):
    path = importlib.import_module(name).__file__
    assert line in subprocess.check_output([sys.executable, path], text=True).splitlines()


@pytest.fixture
def rows_of(tmp_path, monkeypatch):
    def run(program, *arguments):
        table = tmp_path / "rows.csv"
        monkeypatch.setattr(sys, "argv", ["bench", "--device=cpu", f"--csv={table}", *arguments])
        assert program.main() == 0
        with table.open() as file:
            return list(csv.DictReader(file))

    return run


def test_break_even_agrees_with_its_peers_on_every_operation(rows_of):
    rows = rows_of(break_even, "--peers=numpy,pyarrow", "--counts=1e3,2e4")
    assert len(rows) == 9
    assert {row["Beats numpy from"] for row in rows} <= {"1e3", "2e4", "never"}


def test_cold_start_times_a_first_run(rows_of):
    (row,) = rows_of(cold_start, "^sort/20")
    assert float(row["Daemon ready, s"]) > 0


def test_the_benchmark_checks_and_records_its_rows(rows_of, monkeypatch):
    monkeypatch.setattr(benchmark, "Torch", lambda device: Peer())
    rows = rows_of(benchmark, "--log2=12", "^(?!.*top-k)")
    assert len(rows) == 13
    assert all(float(row["ours_ms"]) > 0 and float(row["peer_ms"]) > 0 for row in rows)


def test_the_benchmark_notices_a_wrong_answer():
    with pytest.raises(AssertionError, match="result 0 differs"):
        benchmark.check([np.array([1, 2])], [np.array([1, 3])], Peer())
