"""Shared regions and resident arrays. Each test has a daemon to itself, to read its gauges."""

import random

import numpy as np
import pytest

import warpmill as wm
from checks import assert_same, eventually
from warpmill import _pool
from warpmill._host_memory import usable_memory

MIB = 1 << 20


@pytest.fixture
def alone():
    with wm.local(devices="cpu") as connection:
        yield connection


def test_warm_jobs_need_no_new_memory_and_one_round_trip(alone):
    x = np.arange(MIB)
    states = set()
    for turn in range(6):
        lazy = wm.asarray(x)
        assert_same(lazy[lazy % 8 > 0], x[x % 8 > 0])
        assert wm.last_report().round_trips == (1 if turn else 2)
        del lazy
        states.add(alone.describe().region_bytes)
    assert len(states) == 1


def test_a_result_of_known_size_needs_one_round_trip_from_the_start(alone):
    assert_same(wm.cumulative_sum(np.ones(MIB, "i1")), np.arange(1, MIB + 1))
    assert wm.last_report().round_trips == 1


def test_small_jobs_and_buffers_copy_nothing_to_shared_memory(alone):
    assert_same(wm.sort([2, 1]), [1, 2])
    assert alone.describe().regions == 0
    buffer = wm.empty(MIB, "int64")
    buffer[:] = 1
    assert wm.sum(buffer).item() == MIB
    assert alone.describe().regions == 1


def test_many_small_arrays_overflow_the_inline_budget(alone):
    arrays = [np.full(2000, i) for i in range(300)]
    assert np.array_equal(wm.compute(*(wm.asarray(x) + 1 for x in arrays)), np.add(arrays, 1))
    assert wm.last_report().round_trips == 1


def test_nothing_overwrites_a_result_while_any_view_of_it_lives(alone):
    rng, kept = random.Random(1), []
    for value in range(150):
        n = rng.choice([10, 3000, 50_000, 400_000])
        x = wm.full(n, value)
        kept += [(value, result[5:]) for result in wm.compute(x, x[x >= 0], x.astype("i2"))]
        kept = rng.sample(kept, min(len(kept), 12))
        assert all((view == value).all() for value, view in kept)
    assert alone.describe().region_bytes < 64 * MIB
    alone.close()
    for value, view in kept:
        view += 1
        assert (view == value + 1).all()


def shared(result):
    return _pool.owner_of(result, _pool.Block) is not None


def test_kept_results_stop_growing_the_pool_until_they_are_dropped_again(alone):
    kept = [wm.full(MIB, turn).numpy()[1:] for turn in range(8)]
    assert [shared(result) for result in kept] == [True] * 2 + [False] * 6
    assert all((result == turn).all() for turn, result in enumerate(kept))
    assert alone.describe().regions == 3
    assert shared(wm.full(5000, 1).numpy())

    places = []
    for turn in range(5):
        last = wm.full(MIB, turn).numpy()
        places.append(shared(last))
    assert places == [False] * 2 + [True] * 3


def test_kept_results_are_not_copied_out_of_a_region_that_would_go(alone):
    with wm.connect(alone.address, max_idle_bytes=MIB):
        kept = [wm.full(MIB, turn).numpy() for turn in range(4)]
    assert all(map(shared, kept))


def test_results_that_fall_far_short_of_their_bounds_fit_one_loan(alone):
    x = wm.arange(MIB).persist()
    for turn in range(3):
        sizes = [y.size for y in wm.compute(x[x < 5000], x[x > 0] * 2, wm.sort(x))]
        assert sizes == [5000, MIB - 1, MIB]
        assert wm.last_report().round_trips == (1 if turn else 2)


def test_a_small_result_does_not_hold_a_large_region(alone):
    wm.empty(80 * MIB, "uint8")
    x = wm.arange(10_000)
    small = wm.compute(x, x[x > 0])
    before = alone.describe().regions
    wm.empty(80 * MIB, "uint8")
    assert (alone.describe().regions, len(small[1])) == (before, 9999)


def test_idle_memory_is_bounded(alone):
    with wm.connect(alone.address, max_idle_bytes=12 * MIB):
        buffers = [wm.empty(5 * MIB, "uint8") for _ in range(4)]
        assert alone.describe().regions == len(buffers)
        del buffers
        eventually(lambda: alone.describe().regions == 2)
    eventually(lambda: alone.describe().regions == 0)


def test_an_idle_client_gives_its_memory_back(alone, monkeypatch):
    monkeypatch.setattr(_pool, "_IDLE_SECONDS", 0.05)
    with wm.connect(alone.address):
        held = wm.empty(5 * MIB, "uint8")
        held[:] = 1
        wm.empty(5 * MIB, "uint8")
        eventually(lambda: alone.describe().regions == 1)
        assert wm.sum(held).item() == held.size


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": MIB, "memory.max": 2 * MIB}),
        ("4:cpu:/a\n3:memory:/a", {"memory/memory.limit_in_bytes": MIB}),
    ],
)
def test_usable_memory_is_the_lowest_limit_of_the_cgroups(tmp_path, membership, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert usable_memory(tmp_path) == MIB


def test_memory_that_was_just_dropped_makes_way_at_the_daemons_limit():
    with wm.local(devices="cpu", flags=[f"--shared_limit={8 * MIB}"], max_idle_bytes=0):
        for _ in range(20):
            assert wm.empty(5 * MIB, "uint8").size == 5 * MIB


def test_idle_memory_makes_way_at_the_daemons_limit():
    with wm.local(devices="cpu", flags=[f"--shared_limit={20 * MIB}"]):
        wm.empty(10 * MIB, "uint8")
        held = wm.empty(15 * MIB, "uint8")
        with pytest.raises(wm.ResourceExhaustedError):
            wm.empty(held.size, "uint8")


def test_a_resident_array_goes_with_its_last_reference(alone):
    x, total = wm.persist(wm.arange(MIB), wm.sum([1, 2]))
    later = wm.max(x) + total
    del x, total
    assert later.item() == MIB + 2
    del later
    eventually(lambda: alone.describe().devices[0].used_bytes == 0)
