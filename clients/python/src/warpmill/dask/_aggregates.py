"""Each aggregate as partial results for a chunk's groups, and a way to combine those."""

from collections.abc import Sequence
from dataclasses import dataclass

import warpmill as wm
from warpmill._dtypes import FLOAT64, DType
from warpmill.dask._tables import widen


@dataclass(frozen=True)
class Reduction:
    """One that combines its partial results by its own operator, as min and any do."""

    op: wm.Operator
    column: int | None  # Of its input, among those of the chunk.
    dtype: DType  # Of its result.
    skip_nan: bool

    width = 1  # How many partial results it has, and how many aggregates combine them.

    def begin(self, x: wm.Array | None) -> list[wm.Aggregate]:
        return [wm.Aggregate(self.op, x, skip_nan=self.skip_nan)]

    def shift(self, partials: Sequence[wm.Array], start: int) -> Sequence[wm.Array]:
        """The partial results, given the index at which their chunk starts."""
        return partials

    def combine(self, partials: Sequence[wm.Array]) -> list[wm.Aggregate]:
        return self.begin(partials[0])

    def finish(self, partials: Sequence[wm.Array], combined: Sequence[wm.Array]) -> wm.Array:
        return wm.astype(combined[0], self.dtype)


class _Count(Reduction):
    def combine(self, partials: Sequence[wm.Array]) -> list[wm.Aggregate]:
        return [wm.Aggregate("sum", partials[0])]


class _SumOrProduct(Reduction):
    def begin(self, x: wm.Array | None) -> list[wm.Aggregate]:
        assert x is not None
        return [wm.Aggregate(self.op, *widen(x, self.dtype), self.skip_nan)]

    def combine(self, partials: Sequence[wm.Array]) -> list[wm.Aggregate]:
        # A NaN here came of arithmetic, such as inf - inf, and is not to be skipped.
        return [wm.Aggregate(self.op, partials[0], partials[0].dtype)]


class _Mean(Reduction):
    width = 2

    def begin(self, x: wm.Array | None) -> list[wm.Aggregate]:
        return [
            wm.Aggregate("sum", x, FLOAT64, self.skip_nan),
            wm.Aggregate("count", x, skip_nan=self.skip_nan),
        ]

    def combine(self, partials: Sequence[wm.Array]) -> list[wm.Aggregate]:
        return [wm.Aggregate("sum", partial) for partial in partials]

    def finish(self, partials: Sequence[wm.Array], combined: Sequence[wm.Array]) -> wm.Array:
        return wm.astype(combined[0] / combined[1], self.dtype)


class Position(Reduction):
    """argmin or argmax. Its partial results are the winning element, and the index of that."""

    width = 2

    def begin(self, x: wm.Array | None) -> list[wm.Aggregate]:
        extreme: wm.Operator = "min" if self.op == "argmin" else "max"
        return [wm.Aggregate(op, x, skip_nan=self.skip_nan) for op in (extreme, self.op)]

    def shift(self, partials: Sequence[wm.Array], start: int) -> Sequence[wm.Array]:
        return [partials[0], partials[1] + start]

    def finish(self, partials: Sequence[wm.Array], combined: Sequence[wm.Array]) -> wm.Array:
        winner = combined[1]
        return wm.where(winner < 0, -1, partials[1][winner])


KINDS: dict[wm.Operator, type[Reduction]] = {
    "count": _Count,
    "sum": _SumOrProduct,
    "prod": _SumOrProduct,
    "mean": _Mean,
    "argmin": Position,
    "argmax": Position,
}
"""All other operators are a plain Reduction."""
