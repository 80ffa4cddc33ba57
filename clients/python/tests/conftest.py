import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import warpmill as wm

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
        yield connection
