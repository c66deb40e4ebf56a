"""Measures the wall time of a function, and the wall time and peak memory of a command."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

type Row = dict[str, object]

# A forked child's peak memory starts at its parent's size, so a small intermediate process runs the command.
_RUNNER_SCRIPT = (
    "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
)


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    """The peak resident size of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure_seconds(function: Callable[[], object], repeat_count: int = 1) -> float:
    """Return the median wall time of `repeat_count` calls of `function`."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return median(durations)


def measure_command(arguments: Sequence[object], home: Path | None = None) -> Cost:
    """Run `spanscope` with `arguments` in a temporary directory. `home` overrides SPANSCOPE_HOME."""
    environment = os.environ | {"SPANSCOPE_HOME": str(home)} if home else None
    command = [sys.executable, "-c", _RUNNER_SCRIPT, sys.executable, "-m", "spanscope", *map(str, arguments)]
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        process = subprocess.run(command, env=environment, cwd=directory, capture_output=True, text=True)
        seconds = time.perf_counter() - start_time
    if process.returncode:
        raise RuntimeError(f"spanscope {arguments[0]} exited with status {process.returncode}: {process.stderr}")
    return Cost(seconds, int(process.stdout) * 1024 / 1e9)


def read_peak_megabytes(pid: int) -> float:
    """Return the peak resident size of the running process `pid`."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
