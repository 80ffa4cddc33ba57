"""`warpmill status`: what a daemon says of itself, once or again and again."""

import dataclasses
import datetime
import shutil
import sys
import time
from typing import NamedTuple, NoReturn

import warpmill as wm
from warpmill._observer import Observer
from warpmill.cli import terminal
from warpmill.cli.text import counted, printable, size, to_json

_HOME, _CLEAR_TO_RIGHT, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_WIDEST_NAME = 32


class Sample(NamedTuple):
    address: str
    time: datetime.datetime
    state: wm.DaemonState | wm.Error
    shares: dict[str, float]  # Of device time, by tenant. Empty where nothing can be said.


def show(observer: Observer, *, as_json: bool) -> None:
    sample = _sample(observer, observer.describe(), None)
    terminal.write([_json(sample)] if as_json else _lines(sample))


def watch(observer: Observer, seconds: float, *, as_json: bool) -> NoReturn:
    """A daemon that does not answer is an error at the start, and news afterwards."""
    sample = _sample(observer, observer.describe(), None)
    redraws = sys.stdout.isatty() and not as_json
    while True:
        if as_json:
            terminal.write([_json(sample)])
        else:
            lines = [f"{'time':9}{sample.time:%Y-%m-%d %H:%M:%S}", *_lines(sample)]
            terminal.write(_screenful(lines) if redraws else [*lines, ""], end=not redraws)
        time.sleep(seconds)
        try:
            sample = _sample(observer, observer.describe(), sample)
        except wm.Error as error:
            sample = _sample(observer, error, sample)


def device_shares(state: wm.DaemonState, before: wm.DaemonState | None) -> dict[str, float]:
    """Each tenant's part of the device time that all have had since `before`, or since the daemon
    started. Only an administrator sees the whole."""
    same_daemon = before is not None and before.instance == state.instance
    had = {t.name: t.device_seconds for t in before.tenants} if before and same_daemon else {}
    gains = {t.name: max(t.device_seconds - had.get(t.name, 0), 0) for t in state.tenants}
    total = sum(gains.values())
    if not state.administrator or not total:
        return {}
    return {name: gain / total for name, gain in gains.items()}


def _sample(observer: Observer, state: wm.DaemonState | wm.Error, last: Sample | None) -> Sample:
    before = last.state if last and isinstance(last.state, wm.DaemonState) else None
    shares = device_shares(state, before) if isinstance(state, wm.DaemonState) else {}
    return Sample(observer.address, datetime.datetime.now().astimezone(), state, shares)


def _json(sample: Sample) -> str:
    heading = {"address": sample.address, "time": sample.time.isoformat(timespec="milliseconds")}
    if isinstance(sample.state, wm.Error):
        return to_json(heading | {"error": str(sample.state)})
    facts = dataclasses.asdict(sample.state)
    for tenant in facts["tenants"]:
        tenant["device_share"] = sample.shares.get(tenant["name"])
    return to_json(heading | facts)


def _lines(sample: Sample) -> list[str]:
    state = sample.state
    facts = [("error", str(state))] if isinstance(state, wm.Error) else _facts(state)
    lines = [f"{name:9}{printable(value)}" for name, value in [("daemon", sample.address), *facts]]
    if isinstance(state, wm.Error):
        return lines
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    return [*lines, "", *terminal.side_by_side(_tenant_columns(state, sample.shares), room)[0]]


def _facts(state: wm.DaemonState) -> list[tuple[str, str]]:
    sees = "an administrator" if state.administrator else "which sees only what is its own"
    facts = [("tenant", f"{state.caller}, {sees}")]
    for device in state.devices:
        used, held, capacity = device.used_bytes, device.held_bytes, device.capacity_bytes
        memory = f"{size(used)} of {size(capacity)} in use, {size(max(held - used, 0))} cached"
        facts += [("device", device.name), ("memory", memory)]
    return [
        *facts,
        ("clients", f"{state.workspaces:,}"),
        ("shared", f"{size(state.region_bytes)} in {counted(state.regions, 'region')}"),
        ("jobs", f"{state.jobs:,} queued or running"),
    ]


def _tenant_columns(state: wm.DaemonState, shares: dict[str, float]) -> list[list[str]]:
    """The most telling columns and rows come first, since a small terminal loses the last."""
    tenants = sorted(state.tenants, key=lambda tenant: -shares.get(tenant.name, 0))
    names = [terminal.clipped(printable(tenant.name), _WIDEST_NAME) for tenant in tenants]
    rows = [_cells(tenant, shares.get(tenant.name), len(state.devices)) for tenant in tenants]
    headings = [name for row in rows[:1] for name in row if name != "SHARE" or state.administrator]
    return [
        terminal.padded(["TENANT", *names], right=False),
        *(terminal.padded([name, *(row[name] for row in rows)], right=True) for name in headings),
    ]


def _cells(tenant: wm.Tenant, share: float | None, devices: int) -> dict[str, str]:
    used, quotas = tenant.used, tenant.quotas
    return {
        "WEIGHT": f"{tenant.weight:g}",
        "SHARE": "-" if share is None else f"{share:.0%}",
        "TIME": f"{tenant.device_seconds:,.1f} s",
        "JOBS": f"{used.jobs}/{quotas.jobs}",
        "MEMORY": f"{size(used.device_bytes)}/{size(quotas.device_bytes * devices)}",
        "SHARED": f"{size(used.shared_bytes)}/{size(quotas.shared_bytes)}",
        "CLIENTS": f"{used.workspaces}/{quotas.workspaces}",
        "REGIONS": f"{used.regions}/{quotas.regions}",
        "TRANSFERS": f"{used.transfers}/{quotas.transfers}",
        "COMPILES": f"{used.compiles}/{quotas.compiles}",
    }


def _screenful(lines: list[str]) -> list[str]:
    """Overwrites the last one without flicker. Nothing wraps or scrolls."""
    columns, rows = shutil.get_terminal_size()
    room = max(rows - 1, 2)
    if len(lines) > room:
        lines = [*lines[: room - 1], f"({counted(len(lines) - room + 1, 'more line')})"]
    # Clearing comes first, because after a full line it would take the last character too.
    first, *rest = (_CLEAR_TO_RIGHT + terminal.clipped(line, columns) for line in lines)
    return [_HOME + first, *rest, _CLEAR_BELOW]
