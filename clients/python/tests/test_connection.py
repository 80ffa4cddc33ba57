"""Finding a daemon, losing it, and sharing it among threads and processes."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import warpmill as wm
from checks import assert_same, endless_job, eventually, run_python, start_python


def test_the_report_names_the_device(daemon, device):
    assert wm.sum([1, 2]).item() == 3
    assert wm.last_report().device == daemon.describe().devices[0].name
    assert wm.last_report().device.startswith(device)


def test_with_no_daemon_the_error_says_how_to_start_one(tmp_path):
    with pytest.raises(ConnectionError, match=f"warpmilld --socket_dir={tmp_path}.*wm.local"):
        wm.connect(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(wm.UnavailableError, match="no daemon answers"):
            wm.connect(f"127.0.0.1:{deaf.getsockname()[1]}")


def test_a_private_daemon_that_cannot_start_says_why(monkeypatch):
    with pytest.raises(wm.UnavailableError, match="abacus"):
        wm.local(devices="abacus")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(wm.UnavailableError, match="not on PATH"):
        wm.local()


def test_a_program_connects_by_itself_and_loads_grpc_only_then():
    program = "import sys; print('grpc' in sys.modules, wm.sort([2, 1]).tolist())"
    assert run_python(program) == "False [1, 2]\n"


def test_a_private_daemon_does_not_outlive_a_killed_owner():
    with start_python(
        "print(wm.local(devices='cpu').address, flush=True); import signal; signal.pause()"
    ) as owner:
        address = owner.stdout.readline().strip()
        with wm.connect(address) as guest:
            owner.kill()
            eventually(lambda: "disconnected" in repr(guest))
    eventually(lambda: not Path(address).exists())


def test_a_forked_child_does_not_keep_a_private_daemon_alive():
    with start_python("""
        import os, signal, warnings
        warnings.simplefilter("ignore")
        address = wm.local(devices="cpu").address
        if os.fork() == 0:
            print(address, os.getpid(), flush=True)
        signal.pause()
    """) as owner:
        address, child = owner.stdout.readline().split()
        try:
            owner.kill()
            eventually(lambda: not Path(address).exists())
        finally:
            os.kill(int(child), signal.SIGKILL)


def test_a_private_daemon_outlives_the_thread_that_started_it():
    with ThreadPoolExecutor() as threads:
        connection = threads.submit(wm.local, devices="cpu").result()
    with connection:
        assert connection.describe().workspaces == 1
    assert not Path(connection.address).exists()


def test_resident_arrays_belong_to_their_connection():
    outer = wm.arange(3).persist()
    with wm.connect():
        inner, shared = wm.arange(3).persist(), wm.asarray(np.ones(100_000))
        assert wm.sum(outer).item() == 3
        with pytest.raises(ValueError, match="2 different connections"):
            (outer + inner).numpy()
    with pytest.raises(wm.UnavailableError, match="closed"):
        inner.numpy()
    assert wm.sum(shared).item() == 100_000


def test_a_private_daemon_that_died_is_not_waited_for():
    with wm.local(devices="cpu") as doomed, ThreadPoolExecutor() as threads:
        job = threads.submit(endless_job().numpy)
        eventually(lambda: doomed.describe().jobs == 1)
        os.kill(doomed._daemon.pid, signal.SIGKILL)
        with pytest.raises(wm.UnavailableError, match="lost the daemon"):
            job.result()
        with pytest.raises(wm.UnavailableError, match="private warpmilld exited with -9"):
            wm.sum([1]).item()


def test_a_private_daemon_logs_failed_jobs_out_of_sight_and_without_blocking(capfd):
    with wm.local(devices="cpu"):
        failing = wm.take([1], [5])
        for _ in range(1000):  # More lines than a pipe holds.
            with pytest.raises(wm.InvalidArgumentError):
                failing.numpy()
    assert capfd.readouterr() == ("", "")


def test_ctrl_c_and_timeouts_cancel_the_job_and_spare_the_next():
    def interrupt():
        eventually(lambda: alone.describe().jobs == 1)
        signal.raise_signal(signal.SIGINT)  # On this thread, so it breaks no wait of the main one.

    with wm.local(devices="cpu") as alone, ThreadPoolExecutor() as threads:
        job = endless_job()
        threads.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            job.numpy()
        with pytest.raises(TimeoutError):
            wm.persist(job, timeout=0.05)
        after = wm.arange(1 << 22).numpy()
        eventually(lambda: alone.describe().jobs == alone.describe().devices[0].used_bytes == 0)
        assert np.array_equal(after, np.arange(1 << 22))


def test_threads_share_a_connection():
    def work(seed):
        rng = np.random.default_rng(seed)
        for _ in range(15):
            x = rng.integers(0, 1000, rng.choice([10, 5000, 100_000]))
            lazy = wm.asarray(x).persist() if seed % 2 else wm.asarray(x)
            assert_same(wm.sort(lazy[lazy > 100]), np.sort(x[x > 100]))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


def test_a_forked_child_keeps_its_results_and_is_told_why_it_cannot_run_jobs():
    output = run_python("""
        import os, sys, warnings
        warnings.simplefilter("ignore")
        result, resident = wm.full(100_000, 1).numpy(), wm.arange(4).persist()
        reader, writer = os.pipe()
        if os.fork() == 0:
            os.read(reader, 1)
            for attempt in (resident.numpy, wm.sum([1]).item, wm.connect):
                try:
                    attempt()
                except wm.UnavailableError as error:
                    print("spawn" in str(error))
            print(result.sum())
            sys.exit()
        del result
        other = wm.full(100_000, 2).numpy()
        os.write(writer, b".")
        print(os.wait()[1], wm.sum(resident).item())
    """)
    assert output.split() == ["True", "True", "True", "100000", "0", "6"]


def test_a_child_can_connect_only_if_its_parent_never_has():
    output = run_python("""
        import os, warnings
        warnings.simplefilter("ignore")
        for _ in range(2):
            if os.fork() == 0:
                try:
                    print(wm.sum(np.ones(1 << 21)).item())
                except wm.UnavailableError as error:
                    print("spawn" in str(error))
                break
            os.wait()
            wm.connect().close()
    """)
    assert output.split() == ["2097152.0", "True"]
