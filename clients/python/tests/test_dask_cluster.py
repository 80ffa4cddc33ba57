"""warpmill.dask on a `distributed` cluster on loopback: two workers, each with its own daemon."""

import itertools
import math

import numpy as np
import pytest

import warpmill as wm

distributed = pytest.importorskip("distributed", reason="needs the extra warpmill[dask]")

import dask  # noqa: E402
import dask.array as da  # noqa: E402

import warpmill.dask as wmd  # noqa: E402
from checks import eventually  # noqa: E402
from dask_support import Crash, Holdings, Node, every_function  # noqa: E402


class Cluster:
    def __init__(self, client, site, device):
        self.client, self.nodes = client, []
        self._site, self._device = site, device

    def repair(self):
        """Replaces the nodes that have lost a process, and waits until no task is left."""
        for node in self.nodes[:]:
            if node.statuses() != (None, None):
                node.close()
                self.nodes.remove(node)
        while len(self.nodes) < 2:
            self.nodes.append(Node(self.client.scheduler.address, self._site, self._device))
        names = {node.name for node in self.nodes}
        eventually(lambda: set(self.workers()) == names and not self.client.who_has())

    def workers(self):
        return [worker["name"] for worker in self.client.scheduler_info()["workers"].values()]


@pytest.fixture(scope="module")
def running_cluster(site, device):
    with (
        # A scheduler that queues tasks may leave them there for good when a worker is lost.
        dask.config.set({"distributed.scheduler.worker-saturation": math.inf}),
        distributed.LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        cluster = Cluster(client, site, device)
        try:
            yield cluster
        finally:
            for node in cluster.nodes:
                node.close()


@pytest.fixture
def cluster(running_cluster):
    running_cluster.repair()
    return running_cluster


def skewed(seed):
    rng = np.random.default_rng(seed)
    x = rng.zipf(1.3, 60_000).astype(np.float64)
    x[rng.random(x.size) < 0.05] = np.nan
    return x, da.from_array(x, ((9000, 0, 21_000, 5, 10_000, 19_995),))


def assert_matches_numpy(client, seed, **options):
    results, expected = every_function(*skewed(seed))
    found = dask.compute(*results, scheduler=client, **options)
    for each, wanted in zip(found, expected, strict=True):
        np.testing.assert_array_equal(each, wanted, strict=True)


def test_each_worker_uses_one_connection_to_its_own_daemon(cluster):
    assert_matches_numpy(cluster.client, 0)
    for node in cluster.nodes:
        with wm.connect(node.daemon.directory) as ours:
            eventually(lambda: ours.describe().workspaces == 2)


def test_no_worker_holds_the_whole_array(cluster):
    """Dask places the tasks, so this shows what it does with them, for an array that is spread
    evenly and a result that is used up as it comes."""
    client, x = cluster.client, np.random.default_rng(1).lognormal(0, 3, 48_000)
    client.register_plugin(Holdings())
    chunks = [
        da.from_delayed(client.scatter(chunk, workers=[worker]), chunk.shape, x.dtype)
        for chunk, worker in zip(np.split(x, 8), itertools.cycle(cluster.workers()))
    ]
    ends = wmd.sort(da.concatenate(chunks)).map_blocks(lambda chunk: chunk[[-1]], meta=x[:0])
    last = ends.compute(scheduler=client)[-1]
    most = client.run(lambda dask_worker: dask_worker.plugins[Holdings.name].most)
    client.unregister_worker_plugin(Holdings.name)
    assert last == x.max()
    assert all(x.size / 2 <= count < x.size for count in most.values()), most


@pytest.mark.parametrize("step", ["split-stage", "sort-partition"])
def test_the_answer_survives_the_loss_of_a_node(cluster, tmp_path, step):
    daemons = {node.name: node.daemon.process.pid for node in cluster.nodes}
    cluster.client.register_plugin(Crash(step, daemons, tmp_path / "crashed"))
    assert_matches_numpy(cluster.client, 2, optimize_graph=False)  # Fusion would rename the step.
    cluster.client.unregister_worker_plugin(Crash.name)
    eventually(lambda: {node.statuses() for node in cluster.nodes} == {(None, None), (-9, -9)})


def test_a_worker_without_its_daemon_says_so_and_works_again_with_a_new_one(cluster):
    client, node = cluster.client, cluster.nodes[0]
    there = {"workers": [node.name]}
    client.run(lambda: repr(wm.connect(connect_timeout=3)))  # Shortens the wait for a dead daemon.
    assert_matches_numpy(client, 3, **there)
    node.daemon.kill()
    with pytest.raises(wm.UnavailableError, match="from a Dask task on"):
        assert_matches_numpy(client, 4, **there)
    node.daemon.start()
    assert_matches_numpy(client, 5, retries=1, **there)
