"""Runs the tests that start Ray in a network namespace."""

import os
import subprocess
import sys

import pytest

NAMESPACE_PREFIX = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def run_isolated(*command):
    """Run Python with the arguments `command`, in a namespace whose only interface is loopback."""
    pytest.importorskip("ray", reason="needs Ray, which has no build for Python 3.15")
    if sys.platform != "linux" or subprocess.run([*NAMESPACE_PREFIX, "true"], check=False).returncode:
        pytest.skip("needs unshare and ip, to give Ray a network with only loopback")
    process = subprocess.run(
        [*NAMESPACE_PREFIX, sys.executable, *map(str, command)],
        env=os.environ | {"RAY_worker_niceness": "0"},  # Otherwise the other tests starve Ray's workers.
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert process.returncode == 0, process.stderr[-3000:]
    return process
