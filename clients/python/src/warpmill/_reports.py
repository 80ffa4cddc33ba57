"""What the daemon says of a job, and of itself."""

import threading
from dataclasses import dataclass

from warpmill.v1 import job_pb2, service_pb2


@dataclass(frozen=True)
class Report:
    """Where a job ran, and what it cost.

    `wall_seconds` is the whole of `compute` or `persist` as the caller saw it. `round_trips` is 2
    if results were larger than foreseen, and had to be fetched. The rest are the daemon's figures.
    """

    device: str
    wall_seconds: float
    queue_seconds: float
    compile_seconds: float
    copy_seconds: float
    compute_seconds: float
    stages: int
    launches: int
    compiles: int
    peak_bytes: int
    round_trips: int


@dataclass(frozen=True)
class Device:
    """Jobs and resident arrays may use `capacity_bytes`. `held_bytes` is in use or cached."""

    name: str
    capacity_bytes: int
    used_bytes: int
    held_bytes: int


@dataclass(frozen=True)
class DaemonState:
    """The daemon's devices, and its counts over all clients. Each client has one workspace."""

    devices: tuple[Device, ...]
    workspaces: int
    regions: int
    region_bytes: int
    jobs: int


def daemon_state(reply: service_pb2.DescribeReply) -> DaemonState:
    devices = (Device(d.name, d.capacity_bytes, d.used_bytes, d.held_bytes) for d in reply.devices)
    return DaemonState(
        tuple(devices), reply.workspaces, reply.regions, reply.region_bytes, reply.jobs
    )


class _LastJob(threading.local):
    """Kept as it came, since most jobs' reports are never read."""

    facts: tuple[job_pb2.Report, float, int] | None = None


_last = _LastJob()


def record(report: job_pb2.Report, wall_seconds: float, round_trips: int) -> None:
    _last.facts = (report, wall_seconds, round_trips)


def last_report() -> Report | None:
    """The report of the last job that this thread ran to its end."""
    if _last.facts is None:
        return None
    report, wall_seconds, round_trips = _last.facts
    return Report(
        device=report.device,
        wall_seconds=wall_seconds,
        queue_seconds=report.queue_nanos / 1e9,
        compile_seconds=report.compile_nanos / 1e9,
        copy_seconds=report.copy_nanos / 1e9,
        compute_seconds=report.compute_nanos / 1e9,
        stages=report.stages,
        launches=report.launches,
        compiles=report.compiles,
        peak_bytes=report.peak_bytes,
        round_trips=round_trips,
    )
