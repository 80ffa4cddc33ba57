"""Runs a plan, and finds room for its results.

A job is lent shared memory: enough for the results whose sizes are known, and for the others what
the pool has free already. Results keep what they use of it, and the rest goes back. What did not
fit stayed on the device, and is fetched into new memory, which the next such job finds free.

While a program keeps its results, each would need new shared memory. They then move to private
memory instead, whose fresh pages cost less and count against no quota.
"""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from warpmill import _connection, _parallel, _reports
from warpmill._connection import Connection
from warpmill._dtypes import NDArray, from_wire, is_time
from warpmill._errors import Error, InvalidArgumentError
from warpmill._graph import Message, Resident, Value, count_of, survey, write_steps
from warpmill._habits import LARGE_BYTES
from warpmill._pool import Block, padded
from warpmill._transport import SMALL_BYTES, share, upload
from warpmill.v1 import array_pb2, job_pb2, service_pb2
from warpmill.v1.plan_pb2 import Output

if TYPE_CHECKING:
    from warpmill._workspace import Workspace

_INLINE_BUDGET = 1 << 20  # For a request's inputs, and for a reply's results.
_SPARE_BYTES = 1 << 20  # The pool grows by at most this much for results of unknown size.
# The steps whose results may be much longer than any array that they read.
_GROWING = {"arange", "bincount", "concat", "fill", "histogram", "merge", "random", "repeat"}


def compute(outputs: Sequence[Value], timeout: float | None) -> list[NDArray]:
    job = _Job(outputs, timeout)
    flat = job.compute()
    job.record()
    return [_dress(array, value) for array, value in zip(flat, outputs, strict=True)]


def persist(outputs: Sequence[Value], timeout: float | None) -> list[Resident]:
    job = _Job(outputs, timeout)
    residents = job.persist()
    job.record()
    return residents


def _dress(flat: NDArray, value: Value) -> NDArray:
    """Gives a result what the daemon knows nothing of: its shape, and the unit of its times."""
    if is_time(value._dtype):
        flat = flat.view(value._dtype)
    if len(value._shape) == 1:
        return flat
    return flat.reshape([-1 if length is None else length for length in value._shape])


def _size_of(array: array_pb2.Array) -> int:
    return array.length * from_wire(array.type).itemsize


class _Job:
    def __init__(self, outputs: Sequence[Value], timeout: float | None) -> None:
        self._started = time.perf_counter()
        self._outputs = outputs
        self._survey = survey(outputs)
        self._connection, self._workspace = self._choose_home()
        self._pool = self._connection._pool
        self._timeout = self._connection.timeout if timeout is None else timeout
        self._hoarding = self._connection._habits.keeps_results()
        self._held: list[object] = []  # What the daemon may touch until it has answered.
        self._inline_bytes = 0
        self._longest_input = 0
        self._steps, self._names = write_steps(self._survey, self._place)
        self._reports: list[job_pb2.Report] = []

    def persist(self) -> list[Resident]:
        wanted = [self._output(value, Output.RESIDENT) for value in self._outputs]
        _, results = self._run(self._steps, wanted, None)
        return [result for result in results if isinstance(result, Resident)]

    def compute(self) -> list[NDArray]:
        wanted, loan = self._ask_for_results()
        arrays, results = self._run(self._steps, wanted, loan)
        strays = {i: result for i, result in enumerate(results) if isinstance(result, Resident)}
        if strays:
            for i, fetched in zip(strays, self._fetch(arrays, strays), strict=True):
                results[i] = fetched
        flat = [result for result in results if not isinstance(result, Resident)]
        if len(flat) != len(self._outputs):
            raise Error("the daemon left a result on the device that had room in shared memory")
        self._connection._habits.note(flat)
        return flat

    def record(self) -> None:
        report, *fetches = self._reports
        for fetch in fetches:
            report.queue_nanos += fetch.queue_nanos
            report.copy_nanos += fetch.copy_nanos + fetch.compute_nanos
        _reports.record(report, time.perf_counter() - self._started, len(self._reports))

    def _output(self, value: Value, place: int) -> Message:
        return {"array": self._names[value._name], "place": place}

    def _choose_home(self) -> tuple[Connection, "Workspace"]:
        homes = {
            (source.connection, source.handle.workspace)
            for node, _ in self._survey
            if isinstance(source := node.source, Resident)
        }
        if not homes:
            connection = _connection.current()
            return connection, connection._workspace()
        for connection, workspace in homes:
            connection._check_holds(workspace)
        if len(homes) > 1:
            raise InvalidArgumentError(
                f"the job's arrays are resident on {len(homes)} different connections; bring "
                "those of all but one back with .numpy()"
            )
        return homes.pop()

    def _place(self, source: NDArray | Resident) -> Message:
        self._held.append(source)
        if isinstance(source, Resident):
            self._longest_input = max(self._longest_input, source.length)
            return {"resident": source.handle.value}
        self._longest_input = max(self._longest_input, source.size)
        if self._pool and (extent := self._pool.locate(source, self._workspace, self._timeout)):
            return {"shared": extent}
        if source.nbytes <= min(SMALL_BYTES, _INLINE_BUDGET - self._inline_bytes):
            self._inline_bytes += source.nbytes
            return {"packed": source.astype(source.dtype.newbyteorder("="), copy=False).tobytes()}
        if self._pool is not None:
            return self._place(share(self._pool, source, self._timeout))
        handle = upload(self._workspace, source, self._timeout)
        return self._place(Resident(self._connection, handle, source.size))

    def _ask_for_results(self) -> tuple[list[Message], Block | None]:
        grows = any(node.kind in _GROWING for node, _ in self._survey)
        longest = sys.maxsize if grows else self._longest_input + 1
        wanted = []
        inline = known = unknown = 0
        for value in self._outputs:
            count = count_of(value._shape)
            size = (longest if count is None else max(count, 0)) * value._dtype.itemsize
            place = Output.LENT
            if self._pool is None or size <= min(SMALL_BYTES, _INLINE_BUDGET - inline):
                place = Output.PACKED
                inline += size
            elif count is None:
                unknown += padded(size)
            else:
                known += padded(size)
            wanted.append(self._output(value, place))
        if self._pool is None or known + unknown == 0:
            return wanted, None
        least = known + min(unknown, _SPARE_BYTES)
        return wanted, self._pool.take(least, known + unknown, self._timeout)

    def _run(
        self, steps: list[Message], wanted: list[Message], loan: Block | None
    ) -> tuple[Sequence[array_pb2.Array], list[NDArray | Resident]]:
        run: Message = {"plan": {"steps": steps, "outputs": wanted}}
        if loan is not None:
            run["lent"] = loan.extent(self._workspace, self._timeout)
        request = service_pb2.WorkspaceRequest(run=run)
        reply, handles = self._workspace.call(request, self._timeout, (self._held, loan))
        self._reports.append(reply.ran.report)
        arrays = list(reply.ran.outputs)
        lent = iter(self._divide(loan, arrays) if loan is not None else ())
        results: list[NDArray | Resident] = []
        for array in arrays:
            if array.HasField("resident"):
                results.append(Resident(self._connection, handles[array.resident], array.length))
            elif array.shared.size:
                results.append(next(lent).view(from_wire(array.type)))
            else:
                results.append(np.frombuffer(array.packed, from_wire(array.type)).copy())
        return arrays, results

    def _divide(self, loan: Block, arrays: Sequence[array_pb2.Array]) -> list[NDArray]:
        """The bytes of each result that lies in the loan. Those too few to hold it move out."""
        spans = [(array.shared.offset, array.shared.size) for array in arrays if array.shared.size]
        vacate = self._hoarding and self._pool is not None and self._pool.would_keep(loan.region)
        results = []
        for block, (_, size) in zip(loan.divide(spans), spans, strict=True):
            view = np.asarray(block)[:size]
            small = size <= SMALL_BYTES or not block.region.suits(size * len(spans))
            moves = small or (vacate and size >= LARGE_BYTES)
            results.append(_parallel.private_copy(view) if moves else view)
        return results

    def _fetch(
        self, arrays: Sequence[array_pb2.Array], strays: dict[int, Resident]
    ) -> Sequence[NDArray | Resident]:
        if self._pool is None:
            started = time.perf_counter_ns()
            fetched = [self._download(arrays[i], stray) for i, stray in strays.items()]
            self._reports.append(job_pb2.Report(copy_nanos=time.perf_counter_ns() - started))
            return fetched
        steps = [{"results": [str(i)], "input": self._place(stray)} for i, stray in strays.items()]
        wanted = [{"array": str(i), "place": Output.LENT} for i in strays]
        # Enough for all results, so that next time they fit in one loan.
        size = sum(padded(_size_of(array)) for array in arrays) + _SPARE_BYTES
        return self._run(steps, wanted, self._pool.take(size, size, self._timeout))[1]

    def _download(self, array: array_pb2.Array, stray: Resident) -> NDArray:
        target = np.empty(array.length, from_wire(array.type))
        self._workspace.download(stray.handle, target.view(np.uint8), self._timeout)
        return target
