"""Who a client is to a daemon, whether it trusts the daemon, and each way that these fail."""

import codecs
import os
import secrets
import socket
import socketserver
import subprocess
import threading
import time

import numpy as np
import pytest

import warpmill as wm
from certificates import Authority
from checks import assert_same, eventually
from daemons import Balancer, Daemon, Site


def caller(connection):
    with connection:
        assert wm.sum([1, 2]).item() == 3
        return connection.describe().caller


def refused(site, address, **settings):
    try:
        site.connect(address, **settings).close()
    except wm.UnauthenticatedError:
        return True
    return False


def test_a_local_client_is_known_by_its_uid_or_by_its_token(site, served):
    assert caller(wm.connect(served.directory)) == f"uid:{os.geteuid()}"
    with wm.connect(served.directory, token=site.tokens["physics"]) as connection:
        assert wm.sum(np.ones(100_000)).item() == 100_000
        state = connection.describe()
    assert (state.caller, state.regions) == ("physics", 1)


def test_a_remote_client_is_known_by_its_token_or_else_its_certificate(site, served):
    named, unnamed = (site.authority.issue(name)._asdict() for name in ("worker.physics", "guest"))
    assert caller(site.connect(served.address, "physics")) == "physics"
    assert caller(site.connect(served.address, **named)) == "physics"
    assert caller(site.connect(served.address, **unnamed)) == "cert:guest"
    assert caller(site.connect(served.address, "operator", **unnamed)) == "operator"


def test_a_tenant_sees_itself_and_an_administrator_all(site, served):
    with site.connect(served.address, "physics") as physics:
        kept = wm.arange(1 << 17).persist()
        own = physics.describe()
        with site.connect(served.address, "operator") as operator:
            whole = operator.describe()
    [tenant] = own.tenants
    assert (own.administrator, whole.administrator, own.instance) == (False, True, whole.instance)
    assert (tenant.name, tenant.weight, tenant.quotas.jobs) == ("physics", 2, 7)
    assert tenant.used.device_bytes >= 8 * kept.size
    assert min(tenant.used.workspaces, tenant.jobs_ended, tenant.device_seconds) > 0
    assert {"operator", "physics"} <= {tenant.name for tenant in whole.tenants}


def test_settings_come_from_the_environment_unless_they_are_given(site, served, monkeypatch):
    guest = site.authority.issue("guest")
    monkeypatch.setenv("WARPMILL_ADDRESS", served.address)
    monkeypatch.setenv("WARPMILL_CA_FILE", str(site.authority.ca_file))
    monkeypatch.setenv("WARPMILL_CERT_FILE", str(guest.cert_file))
    monkeypatch.setenv("WARPMILL_KEY_FILE", str(guest.key_file))
    assert caller(wm.connect()) == "cert:guest"
    monkeypatch.setenv("WARPMILL_TOKEN", site.tokens["physics"])
    assert caller(wm.connect()) == "physics"
    assert caller(wm.connect(token_file=site.token_file("operator"))) == "operator"
    assert caller(wm.local(devices="cpu")) == f"uid:{os.geteuid()}"
    monkeypatch.setenv("WARPMILL_SERVER_NAME", "other.test")
    with pytest.raises(wm.TlsError, match=r"not for 'other\.test'.*server_name"):
        wm.connect()
    assert caller(wm.connect(server_name="daemon.test")) == "physics"
    monkeypatch.setenv("WARPMILL_TOKEN_FILE", str(site.token_file("operator")))
    with pytest.raises(wm.InvalidArgumentError, match="only one"):
        wm.connect()


def test_without_a_ca_file_the_systems_roots_decide(site, served, monkeypatch):
    with pytest.raises(wm.TlsError, match=r"not trusted by the system's roots.*ca_file"):
        site.connect(served.address, "physics", ca_file=None)
    monkeypatch.setenv("SSL_CERT_FILE", str(site.authority.ca_file))
    assert caller(site.connect(served.address, "physics", ca_file=None)) == "physics"


def test_an_unknown_client_is_told_what_to_bring_and_no_secret_is_quoted(site, served):
    with pytest.raises(wm.UnauthenticatedError, match=r"token_file.*cert_file"):
        site.connect(served.address)
    secret = secrets.token_hex()
    for address in (served.address, served.directory):
        with pytest.raises(PermissionError, match="came from token") as failure:
            site.connect(address, token=secret)
        assert secret not in str(failure.value)


def test_certificates_of_another_authority_are_refused_at_both_ends(site, served, tmp_path):
    stranger = Authority(tmp_path, "stranger")
    with pytest.raises(wm.TlsError, match=r"not trusted by .*stranger\.crt"):
        site.connect(served.address, "physics", ca_file=stranger.ca_file)
    with pytest.raises(wm.TlsError, match=r"refused the certificate in .*physics\.crt"):
        site.connect(served.address, **stranger.issue("worker.physics")._asdict())


def test_an_expired_certificate_is_named_as_such(tmp_path):
    site = Site(tmp_path)
    site.authority.issue("daemon.test", address="127.0.0.1", days=0)
    time.sleep(1.1)  # It is good for the second in which it was made.
    with Daemon(site) as daemon, pytest.raises(wm.TlsError, match="out of date"):
        site.connect(daemon.address, "physics")


def test_a_port_that_is_not_a_daemons_is_named_as_such(site):
    class Greeter(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(1 << 16)
            self.request.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Greeter) as plain:
        threading.Thread(target=plain.serve_forever, args=(0.01,), daemon=True).start()
        with pytest.raises(wm.TlsError, match=r"handshake.*--listen"):
            site.connect(f"127.0.0.1:{plain.server_address[1]}", "physics")
        plain.shutdown()


def test_a_silent_port_is_given_up(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(wm.UnavailableError, match="no reply in time"):
            site.connect(address, "physics", connect_timeout=0.05)


@pytest.mark.parametrize("address", ["https://127.0.0.1:1", "127.0.0.1:", ":1", "127.0.0.1:65536"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(ValueError, match="neither a directory nor host:port"):
        wm.connect(address)


def test_unusable_tls_files_are_named(site, served, tmp_path):
    (cert, key), other = site.authority.issue("guest"), site.authority.issue("worker.physics")
    locked = tmp_path / "locked.key"
    subprocess.run(
        ["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:word", "-out", locked],
        check=True,
    )
    for settings, message in [
        ({"ca_file": tmp_path / "absent"}, "ca_file: cannot read .*absent"),
        ({"ca_file": key}, "holds no certificate"),
        ({"cert_file": cert}, "needs both"),
        ({"cert_file": cert, "key_file": other.key_file}, "its own private key"),
        ({"cert_file": key, "key_file": cert}, "not a certificate"),
        ({"cert_file": cert, "key_file": locked}, "encrypted"),
    ]:
        with pytest.raises(wm.InvalidArgumentError, match=message):
            site.connect(served.address, **settings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (b"secret\nsecret\n", "several lines"),
        (b"Bearer secret", "a space"),
        ("secret\N{NO-BREAK SPACE}".encode(), "not printable ASCII"),
        ("secret".encode("utf-16"), "UTF-16"),
        (b"secret" * 1000, "at most 4096"),
    ],
    ids=["empty", "lines", "space", "non-ascii", "utf-16", "long"],
)
def test_an_unusable_token_file_is_named_but_not_quoted(tmp_path, content, message):
    (tmp_path / "token").write_bytes(content)
    with pytest.raises(wm.InvalidArgumentError, match=f"token_file: .*token .*{message}") as error:
        wm.connect(token_file=tmp_path / "token")
    assert "secret" not in str(error.value)


def test_files_from_windows_work(site, served, tmp_path):
    files = site.authority.issue("guest")._asdict()
    files |= {"ca_file": site.authority.ca_file, "token_file": site.token_file("physics")}
    for name, file in files.items():
        text = file.read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / name).write_bytes(codecs.BOM_UTF8 + text)
    settings = {name: tmp_path / name for name in files}
    assert caller(wm.connect(served.address, **settings)) == "physics"


def test_a_token_rotates_under_an_open_connection(tmp_path):
    site, mine, x = Site(tmp_path), tmp_path / "mine", np.arange(300_000)
    old, new = site.tokens["physics"], secrets.token_hex()
    mine.write_text(old)
    with Daemon(site) as daemon, site.connect(daemon.address, token_file=mine):
        kept = wm.asarray(x).persist()
        site.token_file("physics").write_text(f"{old}\n{new}\n")
        eventually(lambda: not refused(site, daemon.address, token=new))
        mine.write_text("")  # As it is for a moment while it is rewritten.
        assert_same(kept, x)
        mine.write_text(new)
        site.token_file("physics").write_text(new)
        eventually(lambda: refused(site, daemon.address, token=old))
        assert_same(kept + x, 2 * x)


def test_a_new_connection_shows_the_certificate_that_is_there_now(site, served, tmp_path):
    files = {"cert_file": tmp_path / "crt", "key_file": tmp_path / "key"}

    def install(name):
        for setting, file in site.authority.issue(name)._asdict().items():
            files[setting].write_bytes(file.read_bytes())

    install("before")
    with Balancer(served) as balancer, site.connect(balancer.address, **files) as connection:
        install("after")
        x = np.arange(1 << 19)
        assert_same(wm.flip(x), x[::-1])  # Though new connections are now another tenant's.
        assert connection.describe().caller == "cert:before"
        balancer.cut()
        eventually(lambda: "disconnected" in repr(connection))
        assert connection.describe().caller == "cert:after"
