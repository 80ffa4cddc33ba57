"""What the daemon says of a job, and of itself."""

import threading
from dataclasses import dataclass, fields

from warpmill.v1 import job_pb2, usage_pb2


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
class Resources:
    """Amounts of all that is rationed by tenant.

    A quota of `device_bytes` holds on each device, and their use is the sum over all. `jobs` are
    queued or running, `transfers` are streams of uploads and downloads, and `compiles` are kernels
    being compiled.
    """

    device_bytes: int
    shared_bytes: int
    regions: int
    jobs: int
    workspaces: int
    transfers: int
    compiles: int


@dataclass(frozen=True)
class Tenant:
    """Tenants that compete for a device get its time in proportion to their weights.

    `device_seconds` and `jobs_ended` are running totals.
    """

    name: str
    weight: float
    quotas: Resources
    used: Resources
    device_seconds: float
    jobs_ended: int


@dataclass(frozen=True)
class DaemonState:
    """The whole node if `caller`, the client's tenant, is an administrator, and else its own part.

    Each client has one workspace. `instance` differs between daemons, and after a restart.
    """

    devices: tuple[Device, ...]
    workspaces: int
    regions: int
    region_bytes: int
    jobs: int
    tenants: tuple[Tenant, ...]
    caller: str
    administrator: bool
    instance: str


def daemon_state(reply: usage_pb2.DescribeReply) -> DaemonState:
    devices = (Device(d.name, d.capacity_bytes, d.used_bytes, d.held_bytes) for d in reply.devices)
    return DaemonState(
        devices=tuple(devices),
        workspaces=reply.workspaces,
        regions=reply.regions,
        region_bytes=reply.region_bytes,
        jobs=reply.jobs,
        tenants=tuple(map(_tenant, reply.tenants)),
        caller=reply.caller,
        administrator=reply.administrator,
        instance=f"{reply.instance:016x}",  # As text, which readers of JSON do not round.
    )


def _tenant(tenant: usage_pb2.DescribeReply.Tenant) -> Tenant:
    quotas, used = (
        Resources(*(getattr(amounts, field.name) for field in fields(Resources)))
        for amounts in (tenant.quotas, tenant.used)
    )
    seconds = tenant.device_nanos / 1e9
    return Tenant(tenant.name, tenant.weight, quotas, used, seconds, tenant.jobs_ended)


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
