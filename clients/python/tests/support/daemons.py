"""Daemons that serve on loopback with TLS, and a load balancer to put in front of them."""

import contextlib
import itertools
import re
import secrets
import socket
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

import warpmill as wm
from certificates import Authority
from checks import eventually

_CONFIG = """
tls { certificate_file: "daemon.test.crt" key_file: "daemon.test.key" client_ca_file: "ca.crt" }
tenants { name: "operator" token_file: "operator.token" administrator: true }
tenants {
  name: "physics" weight: 2 token_file: "physics.token" certificate_names: ["worker.physics"]
  quotas { jobs: 7 }
}
tenants { name: "frugal" token_file: "frugal.token" quotas { workspaces: 1 transfers: 1 } }
"""


class Site:
    """A config, with the certificates and tokens that it names."""

    def __init__(self, directory):
        self.directory = directory
        self.authority = Authority(directory, "ca")
        self.authority.issue("daemon.test", address="127.0.0.1")
        self.tokens = {name: secrets.token_hex() for name in ("operator", "physics", "frugal")}
        for name, token in self.tokens.items():
            self.token_file(name).write_text(f"{token}\n")
        self.config = directory / "config.txtpb"
        self.config.write_text(_CONFIG)

    def token_file(self, tenant):
        return self.directory / f"{tenant}.token"

    def connect(self, address, tenant=None, **settings):
        known = {"ca_file": self.authority.ca_file, "token": self.tokens.get(tenant)}
        return wm.connect(address, **known | settings)


class Daemon:
    """Keeps its socket directory and its port from one start to the next."""

    def __init__(self, site, *flags):
        self._scratch = tempfile.TemporaryDirectory(prefix="warpmill-", dir="/tmp")  # A short path.
        self.directory = f"{self._scratch.name}/sockets"
        self.address = "127.0.0.1:0"
        self._flags = [f"--socket_dir={self.directory}", f"--config={site.config}", *flags]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        self._scratch.cleanup()

    def start(self, *flags):
        log = Path(self._scratch.name, "log")
        command = ["warpmilld", "--devices=cpu", f"--listen={self.address}", *self._flags, *flags]
        with log.open("w") as file:
            self.process = subprocess.Popen(command, stderr=file)

        def ready():
            assert self.process.poll() is None, log.read_text()
            with socket.socket(socket.AF_UNIX) as probe:
                return probe.connect_ex(f"{self.directory}/grpc.sock") == 0

        try:
            eventually(ready)
            self.address = re.search(r"tcp=(127\.0\.0\.1:\d+)", log.read_text())[1]
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self.process.kill()
        self.process.wait()


class Link:
    """One connection through a balancer."""

    def __init__(self, backend, front, back):
        self.backend = backend
        self.sockets = front, back
        self.sent = self.received = 0  # By the client.

    def cut(self):
        for end in self.sockets:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def pump(self, source, target, counter):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                setattr(self, counter, getattr(self, counter) + len(data))
                target.sendall(data)
        self.cut()


class Balancer(socketserver.ThreadingTCPServer):
    """Hands each connection to the next of `turns`, by default its backends in rotation."""

    request_queue_size = 64

    def __init__(self, *backends):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.turns = itertools.cycle(backends)
        self.links = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.cut()
        self.server_close()

    def cut(self):
        for link in self.links:
            link.cut()

    def finish_request(self, request, client_address):
        backend = next(self.turns)
        host, port = backend.address.split(":")
        with contextlib.suppress(OSError), socket.create_connection((host, port)) as daemon:
            for end in (request, daemon):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = Link(backend, request, daemon)
            self.links.append(link)
            back = threading.Thread(target=link.pump, args=(daemon, request, "received"))
            back.start()
            link.pump(request, daemon, "sent")
            back.join()
