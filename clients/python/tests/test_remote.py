"""Arrays on their way to a daemon at host:port and back, also through a load balancer."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import warpmill as wm
from checks import assert_same, eventually
from daemons import Balancer, Daemon

MIB = 1 << 20
KEYS = np.random.default_rng(1).integers(0, 2**63, MIB - 5)


@pytest.fixture(scope="module")
def other(site):
    with Daemon(site) as daemon:
        yield daemon


@pytest.fixture
def remote(site, served):
    with site.connect(served.address, "physics") as connection:
        yield connection


def carriers(balancer):
    """The daemon at the end of each connection that has carried a stripe in both directions."""
    return [link.backend for link in balancer.links if min(link.sent, link.received) > MIB]


@pytest.mark.parametrize("n", [0, 5, 3000, 1 << 17, (1 << 17) + 1, 700_001])
def test_any_size_and_layout(remote, n):
    x = np.arange(2 * n).astype(">M8[s]")[::-2]
    assert_same(wm.asarray(x), x.astype("M8[s]"))


def test_arrays_and_buffers_are_read_when_they_would_be_on_the_node(remote):
    array, buffer = np.ones(100_000), wm.empty(100_000)
    totals = wm.sum(array), wm.sum(buffer)
    array[:] = buffer[:] = 2
    assert wm.compute(*totals) == (100_000, 200_000)
    buffer[:] = 3
    assert wm.compute(*totals) == (100_000, 300_000)


def test_an_input_is_sent_once_and_goes_with_its_last_reference(site, served):
    with Balancer(served) as balancer, site.connect(balancer.address, "physics") as connection:
        x = wm.asarray(KEYS)
        assert (wm.min(x).item(), wm.max(x).item()) == (KEYS.min(), KEYS.max())
        assert sum(link.sent for link in balancer.links) < 1.1 * KEYS.nbytes
        del x
        eventually(lambda: connection.describe().tenants[0].used.device_bytes == 0)


def test_small_arrays_need_no_further_connection(site, served):
    with Balancer(served) as balancer, site.connect(balancer.address, "physics"):
        assert_same(wm.sort(KEYS[:100_000]), np.sort(KEYS[:100_000]))
        assert len(balancer.links) == 1


def test_every_stripe_reaches_the_daemon_of_the_workspace(site, served, other):
    with Balancer(served, other) as balancer, site.connect(balancer.address, "physics"):
        assert_same(wm.sort(KEYS), np.sort(KEYS))
        assert carriers(balancer) == [served] * 4
        assert {link.backend for link in balancer.links} == {served, other}


def test_with_no_second_way_to_the_daemon_the_first_carries_all(site, served, other):
    with Balancer(served) as balancer, site.connect(balancer.address, "physics"):
        balancer.turns = itertools.repeat(other)
        assert_same(wm.sort(KEYS), np.sort(KEYS))
        dialled = len(balancer.links)
        assert_same(wm.flip(KEYS), KEYS[::-1])
        assert carriers(balancer) == [served]
        assert len(balancer.links) == dialled <= 17


def test_a_stripe_that_later_lands_elsewhere_is_sent_again(site, served, other):
    with Balancer(served) as balancer, site.connect(balancer.address, "physics"):
        kept = wm.asarray(KEYS).persist()
        balancer.turns = itertools.repeat(other)
        for link in balancer.links[1:3]:
            link.cut()
        assert_same(wm.asarray(KEYS[::-1]) ^ kept, KEYS[::-1] ^ KEYS)
        for link in balancer.links[1:]:
            link.cut()
        assert_same(kept, KEYS)


def test_a_quota_of_one_transfer_is_enough(site, served):
    with site.connect(served.address, "frugal"):
        assert_same(wm.sort(KEYS), np.sort(KEYS))


def test_a_transfer_that_times_out_spares_the_workspace(remote):
    kept = wm.asarray(KEYS).persist()
    with pytest.raises(wm.DeadlineExceededError):
        remote._workspace().download(kept._node.source.handle, np.empty(KEYS.nbytes, "u1"), 0)
    assert_same(kept, KEYS)


def test_threads_share_the_stripes(site, served, other):
    def work(shift):
        assert_same(wm.asarray(KEYS[: MIB // 2]) >> shift, KEYS[: MIB // 2] >> shift)

    with (
        Balancer(served, other) as balancer,
        site.connect(balancer.address, "physics"),
        ThreadPoolExecutor(4) as threads,
    ):
        list(threads.map(work, range(8)))
        assert len(carriers(balancer)) == 4


def test_a_balancer_may_lead_to_another_daemon_after_a_break(site, served, other):
    with Balancer(served) as balancer, site.connect(balancer.address, "physics") as connection:
        first, x = connection.describe().instance, wm.asarray(KEYS)
        kept = wm.sort(x).persist()
        balancer.turns = itertools.repeat(other)
        balancer.cut()
        eventually(lambda: "disconnected" in repr(connection))
        assert_same(wm.sort(x), np.sort(KEYS))
        assert connection.describe().instance != first
        with pytest.raises(wm.NotFoundError, match="disconnection"):
            kept.numpy()
