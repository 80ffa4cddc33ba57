import subprocess
import sys
import textwrap
import time

import numpy as np

import warpmill as wm


def assert_same(lazy, expected, ulps=0):
    """Also checks what the lazy array foretold of its type and shape."""
    found, expected = lazy.numpy(), np.asarray(expected)
    assert found.dtype == lazy.dtype == expected.dtype
    assert found.shape == expected.shape
    assert all(told in (None, real) for told, real in zip(lazy.shape, found.shape, strict=True))
    if ulps and found.dtype.kind == "f":
        limits = np.finfo(found.dtype)
        np.testing.assert_allclose(found, expected, rtol=ulps * limits.eps, atol=limits.tiny)
    else:
        np.testing.assert_array_equal(found, expected)


def assert_lists(arrays, *expected):
    assert [x.tolist() for x in wm.compute(*arrays)] == list(expected)


def eventually(condition):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return value


def endless_job():
    """Takes minutes, in steps between which the daemon can stop it."""
    x = wm.random(1 << 22, seed=1, dtype="uint64")
    for _ in range(1000):
        x = wm.sort(x * 0x9E3779B97F4A7C15)
    return x


def start_python(program):
    source = "import numpy as np, warpmill as wm\n" + textwrap.dedent(program)
    return subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE, text=True)


def run_python(program):
    with start_python(program) as process:
        output = process.stdout.read()
    assert process.returncode == 0
    return output
