"""Seeded inputs for the example jobs, made by NumPy or, on the GPU, by CuPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

Inputs = dict[str, Any]
_WEEK = 7 * 86_400 * 10**9


class Draws:
    """SplitMix64 in array arithmetic, so that both libraries draw the same numbers."""

    def __init__(self, xp: Any, seed: int = 1) -> None:
        self.xp = xp
        self._next = seed << 40

    def bits(self, n: int) -> Any:
        z = self.xp.arange(n, dtype="uint64") + np.uint64(self._next)
        self._next += n
        z = z * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return z ^ (z >> np.uint64(31))

    def integers(self, low: int, high: int, n: int) -> Any:
        return (self.bits(n) % np.uint64(high - low)).view("int64") + low

    def uniform(self, n: int) -> Any:
        return self.integers(0, 2**53, n) * 2.0**-53

    def skewed(self, distinct: int, n: int) -> Any:
        """Heavy-tailed ids below `distinct`, with the popular ones scattered."""
        u = self.uniform(n)
        return self.xp.argsort(self.bits(distinct))[(u * u * u * u * distinct).astype("int64")]


def order_lines(draw: Draws, n: int) -> Inputs:
    shipped, quantity = draw.integers(8036, 10562, n), draw.integers(1, 51, n)
    flag = (shipped > 9280) * 78 + (shipped <= 9280) * (65 + 17 * draw.integers(0, 2, n))
    return {
        "shipped": shipped.astype("int32"),
        "flag": flag.astype("uint8"),
        "status": (70 + 9 * (shipped > 9298)).astype("uint8"),
        "quantity": quantity.astype("int8"),
        "cents": quantity * draw.integers(90_000, 210_000, n),
        "discount": draw.integers(0, 11, n).astype("int8"),
        "has_discount": draw.integers(0, 50, n) > 0,
        "tax": draw.integers(0, 9, n).astype("int8"),
        "cutoff": 10471,
    }


def edges(draw: Draws, n: int) -> Inputs:
    ids = draw.integers(0, 2**63 - 1, n // 8 + 2)
    return {
        "source": ids[draw.skewed(len(ids), n)],
        "target": ids[draw.skewed(len(ids), n)],
        "weight": draw.uniform(n).astype("float32"),
    }


def reads(draw: Draws, n: int) -> Inputs:
    """Reads of 100 bases and a separator, 20 to each place, with 0.5% of the letters redrawn."""
    xp, count = draw.xp, n // 101
    genome = draw.integers(0, 4, n // 20 + 200)
    bases = genome[draw.integers(0, len(genome) - 100, count)[:, None] + xp.arange(101)].ravel()
    bases = xp.where(draw.integers(0, 200, len(bases)) > 0, bases, draw.integers(0, 5, len(bases)))
    bases[100::101] = 4
    return {"text": xp.asarray(np.array(list(b"ACGTN"), "uint8"))[bases], "k": 21}


def clicks(draw: Draws, n: int) -> Inputs:
    """About 8 clicks to a visit and 4 visits to a user. 3% of the rows repeat another."""
    xp, visits = draw.xp, n // 8 + 1
    visit, users = draw.integers(0, visits, n), draw.bits(visits // 4 + 1)
    start = draw.integers(0, _WEEK, visits) + 1_700_000_000 * 10**9
    columns = {
        "event": draw.bits(n),
        "user": users[draw.skewed(len(users), visits)][visit],
        "time": start[visit] + (xp.log(1.0 - draw.uniform(n)) * -3e11).astype("int64"),
        "page": draw.skewed(500, n).astype("int16"),
    }
    row = xp.where(draw.integers(0, 100, n) > 2, xp.arange(n), draw.integers(0, max(n, 1), n))
    return {name: column[row] for name, column in columns.items()} | {"gap": 1800 * 10**9}


INPUTS: dict[str, Callable[[Draws, int], Inputs]] = {
    "pricing_summary": order_lines,
    "edges_to_csr": edges,
    "kmer_counts": reads,
    "click_visits": clicks,
}


def map_arrays(convert: Callable[[Any], Any], inputs: Inputs) -> Inputs:
    return {name: x if isinstance(x, int) else convert(x) for name, x in inputs.items()}
