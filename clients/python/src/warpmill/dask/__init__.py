"""warpmill's functions on Dask arrays, for data that is spread over many nodes.

Each function only adds tasks to a graph. A task runs its jobs on its process's connection, which in
a Dask worker is the default one: to the daemon that WARPMILL_ADDRESS names there.

    import warpmill.dask as wmd

    wmd.sort(x).persist()
    values, counts = dask.compute(*wmd.unique_counts(x))
"""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise ModuleNotFoundError(
        f"warpmill.dask needs Dask ({error}); install warpmill with its extra, as warpmill[dask]",
        name=error.name,
    ) from error

from warpmill.dask._grouping import Groups, UniqueCounts, group_by, unique_counts
from warpmill.dask._ordering import TopK, sort, top_k
from warpmill.dask._quantile import quantile
from warpmill.dask._scanning import cumulative_sum

__all__ = [
    "Groups", "TopK", "UniqueCounts", "cumulative_sum", "group_by", "quantile", "sort", "top_k",
    "unique_counts",
]  # fmt: skip
