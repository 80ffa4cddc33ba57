"""What Dask itself costs, between two workers on loopback: the figures behind docs/dask.md."""

import operator
import statistics
import time
from collections.abc import Callable

import numpy as np
from distributed import Client, LocalCluster, wait

ELEMENTS = 1 << 25  # Of int64: 256 MiB.
TASKS = 4096
REPEATS = 5


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def scheduler_seconds_per_task(client: Client) -> float:
    """The processor time of the scheduler, which is in this process, for tasks with one input."""
    sources = client.map(np.arange, [64] * 64, pure=False)
    wait(sources)
    started = time.process_time()
    wait(client.map(operator.getitem, sources * (TASKS // 64), [0] * TASKS, pure=False))
    return (time.process_time() - started) / TASKS


def transfer_seconds(client: Client) -> float:
    sender, receiver = client.scheduler_info()["workers"]
    array = client.submit(np.arange, ELEMENTS, workers=[sender], pure=False)
    wait(array)
    return seconds(lambda: client.submit(len, array, workers=[receiver]).result())


def show(what: str, unit: str, measure: Callable[[], float]) -> None:
    found = [measure() for _ in range(REPEATS)]
    print(f"{what}: {statistics.median(found):.2f} {unit} ({min(found):.2f} to {max(found):.2f})")


def main() -> None:
    array = np.arange(ELEMENTS)
    gigabytes = array.nbytes / 1e9
    show("copy into fresh memory", "GB/s", lambda: gigabytes / seconds(array.copy))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        show("transfer between workers", "GB/s", lambda: gigabytes / transfer_seconds(client))
        show("scheduling a task", "ms", lambda: 1e3 * scheduler_seconds_per_task(client))


if __name__ == "__main__":
    main()
