"""A connection whose daemon is killed and started again, restarts itself, or falls silent."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warpmill as wm
from checks import assert_same, endless_job, eventually
from daemons import Daemon
from warpmill import _channel, _workspace
from warpmill._pool import Block, owner_of

N = 300_000


@pytest.fixture
def mortal(site):
    with Daemon(site) as daemon:
        yield daemon


@pytest.fixture(params=["local", "remote"])
def connection(request, site, mortal):
    local = request.param == "local"
    with wm.connect(mortal.directory) if local else site.connect(mortal.address, "physics") as made:
        yield made


def await_loss(connection):
    eventually(lambda: "disconnected" in repr(connection))


def test_all_but_resident_arrays_outlives_a_restart(mortal, connection):
    x = np.random.default_rng(1).permutation(N)
    buffer, lazy = wm.empty(N, "int64"), wm.asarray(x)
    buffer[:] = 1
    total, result, kept = wm.sum(buffer), wm.sort(lazy).numpy(), lazy.persist()
    assert total.item() == N
    for turn in (2, 3):
        instance = connection.describe().instance
        mortal.kill()
        await_loss(connection)
        mortal.start()
        buffer[:] = turn
        assert total.item() == turn * N
        assert_same(lazy + result, x + np.arange(N))
        assert connection.describe().instance != instance
        for lost in (kept, kept + lazy.persist()):
            with pytest.raises(wm.NotFoundError, match="lost in a restart"):
                lost.numpy()
        kept = lazy.persist()
        assert_same(kept, x)


def test_a_small_job_does_not_need_the_large_regions_of_before(mortal):
    with wm.connect(mortal.directory) as connection:
        wm.empty(32 << 20, "uint8")
        anchor = wm.empty(1, "uint8")
        wm.empty(48 << 20, "uint8")  # One region is now in use, and one idle.
        mortal.kill()
        await_loss(connection)
        mortal.start("--shared_limit=16000000")
        assert_same(wm.arange(N), np.arange(N))
        del anchor


@pytest.mark.parametrize(
    "job",
    [lambda: wm.arange(N), lambda: wm.asarray(np.arange(N))],
    ids=["for a result", "for an input"],
)
def test_the_timeout_holds_while_a_frozen_daemon_is_offered_memory(mortal, monkeypatch, job):
    monkeypatch.setattr(_workspace, "_LEAST_ATTACH_SECONDS", 0)
    with wm.connect(mortal.directory) as connection:
        kept = wm.arange(3).persist()
        os.kill(mortal.process.pid, signal.SIGSTOP)
        os.waitpid(mortal.process.pid, os.WUNTRACED)
        connection.timeout = 0.05
        with pytest.raises(wm.DeadlineExceededError):
            job().numpy()
        connection.timeout = None
        os.kill(mortal.process.pid, signal.SIGCONT)
        assert_same(job() + kept[0], np.arange(N))
        eventually(lambda: connection.describe().regions == len(connection._pool._regions))


def test_threads_wait_for_the_daemon_and_share_one_new_workspace(mortal, connection):
    x = wm.asarray(np.arange(N))
    mortal.kill()
    await_loss(connection)
    with ThreadPoolExecutor(4) as threads:
        jobs = [threads.submit(wm.max(x + i).item) for i in range(4)]
        mortal.start()
        assert [job.result() for job in jobs] == [N - 1 + i for i in range(4)]
    assert connection.describe().workspaces == 1


def test_a_daemon_that_stays_away_is_an_error_until_it_is_back(mortal):
    with wm.connect(mortal.directory) as connection:
        kept = wm.arange(3).persist()
        mortal.kill()
        await_loss(connection)
        with pytest.raises(wm.NotFoundError):
            kept.numpy()
        connection._connect_timeout = 0.05
        with pytest.raises(wm.UnavailableError, match="no daemon answers"):
            wm.sum([1]).item()
        connection._connect_timeout = 60
        mortal.start()
        assert wm.sum([1]).item() == 1


def test_closing_ends_the_wait_for_the_daemon(mortal):
    connection = wm.connect(mortal.directory, connect_timeout=float("inf"))
    mortal.kill()
    await_loss(connection)
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(connection.describe)
        eventually(connection._reconnecting.locked)
        connection.close()
        with pytest.raises(wm.UnavailableError, match="closed"):
            waiting.result()


def test_a_job_in_flight_fails_and_its_memory_is_not_reused(mortal):
    with wm.connect(mortal.directory) as connection, ThreadPoolExecutor() as threads:
        witness = wm.empty(1000)  # Shares the one region, and keeps it from going.
        job = threads.submit(endless_job()[:N].numpy)
        eventually(lambda: connection.describe().jobs == 1)
        assert connection.describe().regions == 1
        mortal.kill()
        assert "lost the daemon" in str(job.exception())
        del job
        mortal.start()
        later = wm.arange(10_000).numpy()
        assert owner_of(later, Block).region is not owner_of(witness, Block).region


@pytest.mark.parametrize("place", ["directory", "address"])
def test_a_daemon_that_restarts_itself_serves_the_very_next_call(site, place):
    with (
        Daemon(site, "--stuck_after=100ms") as daemon,
        site.connect(getattr(daemon, place), "physics", connect_timeout=60) as connection,
    ):
        buffer, kept = wm.empty(10_000, "int64"), wm.arange(3).persist()
        buffer[:] = 1
        instance = connection.describe().instance

        def sort_until_it_seems_stuck():
            for log2 in range(24, 29):
                wm.argsort(wm.random(1 << log2, seed=1))[:10_000].numpy()

        with pytest.raises(wm.UnavailableError, match="lost the daemon"):
            sort_until_it_seems_stuck()
        with pytest.raises(wm.NotFoundError, match="lost in a restart"):
            kept.numpy()
        later = wm.cumulative_sum(buffer).numpy()
        assert np.array_equal(later, np.arange(1, 10_001))
        assert connection.describe().instance != instance
        if place == "directory":
            assert owner_of(later, Block).region is not owner_of(buffer, Block).region


def test_an_infinite_timeout_is_no_limit(connection):
    connection.timeout = float("inf")
    assert_same(wm.sort(np.arange(N)), np.arange(N))


def test_keepalive_gives_up_a_daemon_that_has_fallen_silent(site, mortal, monkeypatch):
    monkeypatch.setattr(_channel, "_KEEPALIVE_MILLIS", 1000)
    monkeypatch.setattr(_channel, "_KEEPALIVE_TIMEOUT_MILLIS", 1000)
    with site.connect(mortal.address, "physics"):
        os.kill(mortal.process.pid, signal.SIGSTOP)
        os.waitpid(mortal.process.pid, os.WUNTRACED)
        with pytest.raises(wm.UnavailableError, match="lost the daemon"):
            wm.compute(wm.sum([1]), timeout=15)
        os.kill(mortal.process.pid, signal.SIGCONT)
        assert wm.sum([1]).item() == 1
