"""`warpmill status`, and the commands against a remote daemon."""

import contextlib
import dataclasses
import json
import os
import pty
import signal
import subprocess

import numpy as np
import pytest

import warpmill as wm
from checks import eventually
from daemons import Daemon
from warpmill._observer import Observer
from warpmill.cli.status import device_shares


def flags(site, daemon, tenant):
    files = f"--ca-file {site.authority.ca_file} --token-file {site.token_file(tenant)}"
    return f"--address {daemon.address} {files}"


def tenant_rows(text):
    """Cells are two or more spaces apart."""
    table = text.split("\n\n")[1].splitlines()
    headings, *rows = ([cell.strip() for cell in line.split("  ") if cell] for line in table)
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


def with_tenants(state, **seconds):
    tenants = (
        dataclasses.replace(state.tenants[0], name=name, device_seconds=time)
        for name, time in seconds.items()
    )
    return dataclasses.replace(state, tenants=tuple(tenants))


@contextlib.contextmanager
def watching(program, *arguments, **options):
    command = [*program, "status", "--watch", "0.05", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stderr.read() == ""
    assert process.returncode == -signal.SIGINT


def test_status_counts_itself_nowhere(shell, daemon):
    state = json.loads(shell.text("status --local --json"))
    assert (state["workspaces"], state["jobs"], state["administrator"]) == (0, 0, True)
    assert state["devices"][0]["capacity_bytes"] > 0
    assert daemon.describe().devices[0].name in shell.text("status")


def test_tenants_are_shown_with_use_against_quota(shell, site):
    with Daemon(site) as daemon, site.connect(daemon.address, "physics"):
        kept = wm.arange(1 << 18).persist()
        rows = tenant_rows(shell.text(f"status {flags(site, daemon, 'operator')}"))
        own = tenant_rows(shell.text(f"status {flags(site, daemon, 'physics')}"))
        state = json.loads(shell.text(f"status --json {flags(site, daemon, 'operator')}"))
    assert [rows["physics"][name] for name in ("WEIGHT", "SHARE", "JOBS")] == ["2", "100%", "0/7"]
    assert rows["physics"]["MEMORY"].startswith("2.0 MiB/")
    assert rows["operator"]["SHARE"] == "0%"
    assert list(own) == ["physics"]
    assert "SHARE" not in own["physics"]
    physics = next(tenant for tenant in state["tenants"] if tenant["name"] == "physics")
    assert (physics["device_share"], physics["used"]["device_bytes"]) == (1, 8 * kept.size)


def test_status_works_for_a_tenant_that_can_open_no_workspace(shell, site, served):
    np.save("x.npy", [1])
    frugal = flags(site, served, "frugal")
    with site.connect(served.address, "frugal"):
        assert "workspaces" in shell.error(f"sort x.npy {frugal}")
        assert tenant_rows(shell.text(f"status {frugal}"))["frugal"]["CLIENTS"] == "1/1"


def test_shares_are_of_the_time_since_the_last_look_at_the_same_daemon(daemon):
    before = with_tenants(daemon.describe(), a=5, b=1)
    after = with_tenants(before, a=5, b=4, c=1)
    assert device_shares(after, before) == {"a": 0, "b": 0.75, "c": 0.25}
    restarted = dataclasses.replace(after, instance="another")
    assert device_shares(restarted, before) == {"a": 0.5, "b": 0.4, "c": 0.1}
    assert device_shares(after, after) == {}


def test_names_are_printed_as_text(shell, daemon, monkeypatch):
    name = "cert:\x1b[2J\n東京"
    state = dataclasses.replace(with_tenants(daemon.describe(), **{name: 1}), caller=name)
    monkeypatch.setattr(Observer, "describe", lambda self: state)
    shown = shell.text("status")
    assert shown.count(r"cert:\x1b[2J\n東京") == 2
    assert all(line.isprintable() for line in shown.splitlines())
    assert json.loads(shell.text("status --json"))["caller"] == name


@pytest.mark.parametrize("remote", [False, True])
def test_watching_goes_on_through_a_restart(program, site, remote):
    with Daemon(site) as daemon:
        where = flags(site, daemon, "physics") if remote else f"--address {daemon.directory}"
        with watching(program, "--json", *where.split(), stdout=subprocess.PIPE) as process:
            samples = map(json.loads, process.stdout)
            first = next(samples)
            daemon.kill()
            eventually(lambda: "no daemon answers" in next(samples).get("error", ""))
            daemon.start()
            back = eventually(lambda: next(samples).get("instance"))
            assert back != first["instance"]


def test_watching_off_a_terminal_appends_plain_reports(program):
    with watching(program, stdout=subprocess.PIPE) as process:
        lines = [next(process.stdout) for _ in range(40)]
    assert sum(line.startswith("time ") for line in lines) > 1
    assert all(line.removesuffix("\n").isprintable() for line in lines)


def test_watching_on_a_terminal_redraws_within_its_size(program):
    ours, theirs = pty.openpty()
    shown = b""
    with watching(program, stdout=theirs, env=os.environ | {"COLUMNS": "50", "LINES": "8"}):
        os.close(theirs)
        while shown.count(b"\x1b[H") < 3:
            shown += os.read(ours, 4096)
    os.close(ours)
    *lines, end = shown.decode().split("\x1b[H")[2].replace("\x1b[K", "").split("\r\n")
    assert (len(lines), end) == (7, "\x1b[J")
    assert max(map(len, lines)) <= 50
    assert lines[-1].endswith("more lines)")


def test_commands_run_on_a_remote_daemon(shell, site, served):
    x = np.random.default_rng(1).permutation(500_000)
    np.save("x.npy", x)
    cert, key = site.authority.issue("guest")
    files = f"--ca-file {site.authority.ca_file} --cert-file {cert} --key-file {key}"
    shell.text(f"sort x.npy -o y.npy --address {served.address} {files} --server-name daemon.test")
    assert np.array_equal(np.load("y.npy"), np.arange(x.size))


def test_a_failure_to_connect_is_one_line(program, site, served):
    for arguments, message in [
        (["--watch"], "not trusted"),
        (["--ca-file", site.authority.ca_file], "does not know this client"),
        (["--token-file", "absent"], "cannot read"),
    ]:
        command = [*program, "status", "--address", served.address, *arguments]
        failed = subprocess.run(command, capture_output=True, text=True)
        [line] = failed.stderr.splitlines()
        assert (failed.returncode, failed.stdout) == (1, "")
        assert message in line


@pytest.mark.parametrize("line", ["--watch 0", "--watch nan", "--local --ca-file x", "--token x"])
def test_mistakes_in_the_arguments(shell, line):
    assert shell.run(f"status {line}")[0] == 2
