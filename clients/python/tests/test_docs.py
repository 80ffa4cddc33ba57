"""Runs the examples of the README and of docs/, as the pages have them."""

import csv
import json
import re
import secrets
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from google.protobuf import json_format

import warpmill as wm
from certificates import Authority
from daemons import Daemon
from warpmill.v1 import job_pb2

ROOT = Path(__file__).parents[3]


def blocks(page, language):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)
    return [code for named, code in fenced if named == language]


def commands(page):
    """The page's lines of shell that run `warpmill`."""
    lines = "".join(blocks(page, "sh")).replace("./dev exec ", "").splitlines()
    return [line for line in lines if re.search(r"(^|\| )warpmill ", line)]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a line in an empty directory, and gives its output. A bundle has no script for the
    command, so a function stands for it."""
    monkeypatch.chdir(tmp_path)
    command = f'warpmill() {{ {shlex.quote(sys.executable)} -m warpmill "$@"; }}'

    def run(line):
        script = ["bash", "-o", "pipefail", "-c", f"{command}; {line}"]
        return subprocess.check_output(script, stdin=subprocess.DEVNULL, text=True)

    return run


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_prints_what_it_says(page, capsys):
    code = "".join(blocks(page, "python"))
    (said,) = re.findall(r"print\(.*\)  # (.*)", code)
    exec(code, {})
    assert said in capsys.readouterr().out.splitlines()


def test_the_readmes_command_sorts(shell):
    pytest.importorskip("duckdb")
    (line,) = commands("README.md")
    assert shell(line) == "city,temp\nOslo,4\nCairo,31\n"


def test_the_command_lines(shell, site, served):
    pytest.importorskip("duckdb")
    parquet = pytest.importorskip("pyarrow.parquet")
    Path("weather.csv").write_text("origin,temp,humid\nJFK,95,40\nEWR,70,80\nJFK,91,60\n")
    np.save("samples.npy", [1, 2, 4])
    Path("ca.crt").symlink_to(site.authority.ca_file)
    Path("token").symlink_to(site.token_file("physics"))

    _, groups, bins, total, remote = (
        shell(re.sub(r"--address[ =]\S+", f"--address {served.address}", line)).splitlines()
        for line in commands("docs/command-line.md")
    )
    assert parquet.read_table("sorted.parquet")["temp"].to_pylist() == [70, 91, 95]
    assert [(key, *map(float, rest)) for key, *rest in csv.reader(groups[1:])] == [
        ("EWR", 70, 1),
        ("JFK", 93, 2),
    ]
    assert sum(int(row["count"]) for row in csv.DictReader(bins)) == 2
    assert total[-1] == "7"
    assert remote[1:] == ["EWR,70,80", "JFK,91,60", "JFK,95,40"]


def test_the_sample_of_status_has_its_labels_and_columns(shell):
    def labels(report):
        summary, table = report.split("\n\n")
        return [line.split()[0] for line in summary.splitlines()], table.splitlines()[0].split()

    (sample,) = blocks("docs/command-line.md", "")
    assert labels(shell("warpmill status")) == labels(sample)


def test_the_dask_example():
    distributed = pytest.importorskip("distributed", reason="needs the extra warpmill[dask]")
    (code,) = blocks("docs/dask.md", "python")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", **loopback
    ) as cluster:
        names = {"cluster": cluster}
        exec(re.sub(r"Client\(.*\)", "Client(cluster)", code), names)
        made = SimpleNamespace(**names)
        with made.client:
            shop, sales, ordered = made.dask.compute(made.shop, made.sales, made.ordered)
    np.testing.assert_array_equal(ordered, np.sort(sales))
    assert made.median == pytest.approx(np.median(sales))
    shops, inverse, rows = np.unique(shop, return_inverse=True, return_counts=True)
    np.testing.assert_array_equal(made.shops, shops)
    np.testing.assert_array_equal(made.rows, rows)
    np.testing.assert_allclose(made.means, np.bincount(inverse, sales) / rows)


def test_the_job_by_hand_gets_the_reply_that_is_shown(served):
    (script,) = blocks("docs/protocol.md", "sh")
    method, request = re.search(r"(\S+) <<'END'\n(.*)\nEND", script, re.S).groups()
    with grpc.insecure_channel(f"unix://{served.directory}/grpc.sock") as channel:
        run = channel.unary_unary(
            f"/{method}",
            job_pb2.RunRequest.SerializeToString,
            job_pb2.RunReply.FromString,
        )
        reply = run(json_format.Parse(request, job_pb2.RunRequest()), timeout=30)

    got = json_format.MessageToDict(reply, preserving_proto_field_name=True)
    (shown,) = map(json.loads, blocks("docs/protocol.md", "json"))
    for each in (got, shown):
        varying = [name for name in each["report"] if name == "device" or name.endswith("_nanos")]
        for name in varying:
            del each["report"][name]
    assert got == shown


def test_the_daemon_serves_the_tenants_of_the_config(tmp_path):
    (text,) = blocks("docs/tenants.md", "textproto")
    config = tmp_path / "config.txtpb"
    config.write_text(text)
    authority = Authority(tmp_path, "ca")
    authority.issue("tls", address="127.0.0.1")
    (tmp_path / "tokens").mkdir()
    for name in ("physics", "operators"):
        (tmp_path / "tokens" / name).write_text(secrets.token_hex())

    with Daemon(SimpleNamespace(config=config)) as daemon:

        def describe(**identity):
            with wm.connect(daemon.address, ca_file=authority.ca_file, **identity) as connection:
                return connection.describe()

        assert describe(token_file=tmp_path / "tokens/operators").administrator
        assert describe(token_file=tmp_path / "tokens/physics").caller == "physics"
        (physics,) = describe(**authority.issue("worker.physics")._asdict()).tenants
    assert (physics.name, physics.weight, physics.quotas.jobs) == ("physics", 2, 64)


def test_tls_on_one_machine(shell, tmp_path):
    (script,) = blocks("docs/tenants.md", "sh")
    *setup, _, status = script.splitlines()
    shell("\n".join(["set -e", *setup]))
    with Daemon(SimpleNamespace(config=tmp_path / "config.txtpb")) as daemon:
        assert "tenant   physics," in shell(status.replace("127.0.0.1:7443", daemon.address))
