import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import warpmill as wm
from daemons import Daemon, Site

DEVICE = os.environ.get("WARPMILL_TEST_DEVICE", "cpu")

# On a GPU nearly every example compiles a kernel, and so would each attempt to shrink one.
settings.register_profile(
    "warpmill",
    max_examples=40 if DEVICE == "cpu" else 3,
    phases=list(Phase) if DEVICE == "cpu" else [Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("warpmill")


@pytest.fixture(scope="session")
def device():
    return DEVICE


@pytest.fixture(scope="session", autouse=True)
def daemon(device):
    """The connection that tests use unless they open another, and their programs' address."""
    with wm.local(devices=device) as connection, pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPMILL_ADDRESS", connection.address)
        for setting in ("TOKEN", "TOKEN_FILE", "CA_FILE", "CERT_FILE", "KEY_FILE", "SERVER_NAME"):
            patch.delenv(f"WARPMILL_{setting}", raising=False)
        yield connection


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="session")
def served(site):
    """A daemon on the CPU with the site's tenants, which also listens on loopback."""
    with Daemon(site) as daemon:
        yield daemon
