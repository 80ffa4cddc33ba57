"""The benchmark's rows: for each, what warpmill does and what its peers do."""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import peer_jobs
import warpmill as wm
from job_inputs import INPUTS, Draws, Inputs, map_arrays
from peers import Peer

sys.path.append(str(Path(__file__).resolve().parents[3] / "clients" / "examples" / "python"))

Run = Callable[[], Sequence[Any]]
"""One timed call, which gives its results."""

_THRESHOLD = 2**62  # Half of the keys are below it.
_TOP = 1000


@dataclass(frozen=True)
class Row:
    """`ours` and `theirs` do the untimed preparation, given inputs that `maker` holds."""

    name: str
    inputs: Callable[[Draws, int], Inputs]
    ours: Callable[[Peer, Inputs], Run]
    theirs: Callable[[Peer, Peer, Inputs], Run]
    peers: tuple[str, ...]
    repeats: int


def _keys(draw: Draws, n: int) -> Inputs:
    return {"x": draw.integers(0, 2**63, n)}


def _resident(maker: Peer, x: Any) -> wm.Array:
    return wm.asarray(maker.to_host(x)).persist()


def _keeping(run: Run) -> Run:
    kept: list[Sequence[Any]] = []

    def keep() -> Sequence[Any]:
        kept.append(run())
        return kept[-1]

    return keep


def _sort_numpy(maker: Peer, inputs: Inputs) -> Run:
    x = maker.to_host(inputs["x"])
    return lambda: [wm.sort(x).numpy()]


def _peer_sort_numpy(peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    x = maker.to_host(inputs["x"])
    return lambda: [peer.to_host(peer.xp.sort(peer.from_host(x)))]


def _shared(operation: Callable[[Any], wm.Array], maker: Peer, inputs: Inputs) -> Run:
    x = wm.empty(len(inputs["x"]), "int64")
    x[:] = maker.to_host(inputs["x"])
    return lambda: [operation(x).numpy()]


def _peer_sort_pinned(peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    pinned, keys = peer.to_pinned(inputs["x"]), peer.xp.empty_like(inputs["x"])
    peer.wait()

    def run() -> Sequence[Any]:
        peer.overwrite(keys, pinned)
        keys.sort()
        return [peer.to_pinned(keys)]

    return run


def _peer_scan_pinned(peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    pinned = peer.to_pinned(peer.adopt(inputs["x"]))
    peer.wait()
    return lambda: [peer.to_pinned(peer.from_host(pinned).cumsum(0))]


def _filter_sum(maker: Peer, inputs: Inputs) -> Run:
    x = _resident(maker, inputs["x"])
    return lambda: [wm.sum(x[x < _THRESHOLD]).item()]


def _peer_filter_sum(peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    x = peer.adopt(inputs["x"])
    return lambda: [x[x < _THRESHOLD].sum().item()]


def _top_k(maker: Peer, inputs: Inputs) -> Run:
    x = _resident(maker, inputs["x"])
    return lambda: wm.compute(*wm.top_k(x, _TOP))


def _peer_top_k(peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    x = peer.adopt(inputs["x"])
    return lambda: x.topk(_TOP)


def example_job(name: str) -> Any:
    return getattr(importlib.import_module(name), name)


def _job(name: str, to_host: bool, maker: Peer, inputs: Inputs) -> Run:
    job = example_job(name)
    resident = map_arrays(functools.partial(_resident, maker), inputs)
    return lambda: (wm.compute if to_host else wm.persist)(*job(**resident))


def _peer_job(name: str, to_host: bool, peer: Peer, maker: Peer, inputs: Inputs) -> Run:
    run = functools.partial(getattr(peer_jobs, name), peer, **map_arrays(peer.adopt, inputs))
    return (lambda: [peer.to_pinned(x) for x in run()]) if to_host else run


def _service(
    name: str,
    ours: Callable[[Peer, Inputs], Run],
    theirs: Callable[[Peer, Peer, Inputs], Run],
    peer: str,
    repeats: int,
) -> Row:
    return Row(f"service/{name}/i64", _keys, ours, theirs, (peer,), repeats)


ROWS = [
    _service("sort-numpy", _sort_numpy, _peer_sort_numpy, "cupy", 3),
    _service(
        "sort-numpy-kept",
        lambda *given: _keeping(_sort_numpy(*given)),
        lambda *given: _keeping(_peer_sort_numpy(*given)),
        "cupy",
        3,
    ),
    _service("sort-shared", functools.partial(_shared, wm.sort), _peer_sort_pinned, "cupy", 7),
    _service(
        "scan-shared", functools.partial(_shared, wm.cumulative_sum), _peer_scan_pinned, "torch", 7
    ),
    _service("filter-sum-resident", _filter_sum, _peer_filter_sum, "torch", 101),
    _service("top-k-resident", _top_k, _peer_top_k, "torch", 51),
    *(
        Row(
            f"job/{name.replace('_', '-')}{'' if to_host else '-on-device'}",
            inputs,
            functools.partial(_job, name, to_host),
            functools.partial(_peer_job, name, to_host),
            ("cupy", "torch"),
            3,
        )
        for name, inputs in INPUTS.items()
        for to_host in (True, False)
    ),
]
