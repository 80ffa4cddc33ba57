"""A daemon at host:port, which here is a relay from a loopback port to its Unix socket."""

import contextlib
import socket
import socketserver
import threading

import numpy as np
import pytest

import warpmill as wm
from checks import assert_same


class Relay(socketserver.ThreadingTCPServer):
    def __init__(self, path):
        super().__init__(("127.0.0.1", 0), None)
        self.path = path
        self.traffic = {}  # Bytes, for each direction of each connection.

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with socket.socket(socket.AF_UNIX) as daemon:
            daemon.connect(self.path)
            back = threading.Thread(target=self.pump, args=(daemon, request))
            back.start()
            self.pump(request, daemon)
            back.join()

    def pump(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 20):
                self.traffic[source] = self.traffic.get(source, 0) + len(data)
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def relay(daemon):
    with Relay(f"{daemon.address}/grpc.sock") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with wm.connect(f"127.0.0.1:{server.server_address[1]}"):
            yield server
        server.shutdown()


def test_large_arrays_are_striped_both_ways(relay):
    x = np.random.default_rng(1).integers(0, 2**63, (1 << 20) - 5)
    assert_same(wm.sort(x), np.sort(x))
    assert sum(size > 1 << 20 for size in relay.traffic.values()) == 2 * 4


@pytest.mark.parametrize("n", [0, 5, 3000, (1 << 17) + 1, 700_001])
def test_any_size_and_layout(relay, n):
    x = np.arange(2 * n).astype(">M8[s]")[::-2]
    assert_same(wm.asarray(x), x.astype("M8[s]"))


def test_arrays_and_buffers_are_read_when_they_would_be_on_the_node(relay):
    array, buffer = np.ones(100_000), wm.empty(100_000)
    totals = wm.sum(array), wm.sum(buffer)
    array[:] = buffer[:] = 2
    assert wm.compute(*totals) == (100_000, 200_000)
