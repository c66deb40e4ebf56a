"""Hardware detection that needs no torch on Linux."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_GPU_DRIVER_PATTERNS = ("dev/nvidia*", "dev/nvgpu", "dev/dxg", "dev/kfd", "proc/driver/nvidia")


@cache
def read_cpu_flags() -> tuple[str, ...]:
    """Return the x86 feature flags in /proc/cpuinfo, or () if there are none."""
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        return next((tuple(line.partition(":")[2].split()) for line in lines if line.startswith("flags")), ())
    return ()


def has_cpu_bf16() -> bool:
    if sys.platform == "linux":
        return "avx512_bf16" in read_cpu_flags()
    import torch

    return bool(torch.cpu.get_capabilities().get("avx512_bf16")) and torch.backends.mkldnn.is_available()


def get_cpu_precision() -> str:
    """Return the precision that `auto` selects on this CPU."""
    return "bf16" if has_cpu_bf16() else "fp32"


def list_gpu_driver_paths() -> list[str] | None:
    """Return the paths that GPU drivers expose on Linux, or None on other systems. [] rules out a GPU."""
    if sys.platform != "linux":
        return None
    return sorted(str(path) for pattern in _GPU_DRIVER_PATTERNS for path in Path("/").glob(pattern))
