"""Resolves `auto` devices and precisions for cache keys. Only a GPU needs torch, once per machine."""

import os
import platform
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from qa_data import InputError
from qa_data.storage import get_cache_directory, hash_values, read_cache_entry, write_cache_entry
from qa_models.interface import Settings
from qa_models.runtime.hardware import get_cpu_precision, list_gpu_driver_paths, read_cpu_flags


class Runtime(NamedTuple):
    """A device and a precision, neither of which is `auto`."""

    device: str
    precision: str


def resolve_runtime(settings: Settings) -> Runtime:
    """Resolve `settings.device` and `settings.precision`. Raises `InputError` if the device is unavailable."""
    is_torch_loaded = hasattr(sys.modules.get("qa_models.runtime.device"), "select_dtype")  # False during its import.
    native = (None if is_torch_loaded else _infer_runtime(settings.device)) or _probe_device(settings.device)
    return native if settings.precision == "auto" else native._replace(precision=settings.precision)


def verify_runtime(settings: Settings, expected: Runtime) -> None:
    """Check with torch loaded that `expected`, which is in the model's fingerprint, is still current."""
    if (actual := resolve_runtime(settings)) != expected:
        raise InputError(
            f"The hardware changed from {expected.precision} on {expected.device} to {actual.precision} on "
            f"{actual.device} after the model was opened. Start Spanscope again."
        )


def _infer_runtime(name: str) -> Runtime | None:
    """Return the runtime of the device `name` without importing torch, or None if it must be probed."""
    if name in ("auto", "cpu") and list_gpu_driver_paths() == []:
        return Runtime("cpu", get_cpu_precision())
    entry = read_cache_entry(_get_entry_path(name))
    return Runtime(*str(entry, "ascii").split()) if entry else None


def _probe_device(name: str) -> Runtime:
    """Ask torch for the device `name` and its `auto` precision, and cache the result."""
    from qa_models.runtime.device import resolve_precision, select_device

    device = select_device(name)
    runtime = Runtime(device.type, resolve_precision("auto", device))
    path, content = _get_entry_path(name), " ".join(runtime).encode()
    if read_cache_entry(path) != content:
        write_cache_entry(path, content)
    return runtime


def _get_entry_path(device: str) -> Path:
    """The key covers the torch installation and the machine, since several machines may share a cache directory."""
    torch_spec = find_spec("torch")
    torch_file = torch_spec and torch_spec.origin
    installation = torch_file and (torch_file, Path(torch_file).stat().st_mtime_ns)
    gpus = list_gpu_driver_paths(), os.environ.get("CUDA_VISIBLE_DEVICES")
    key = hash_values(device, installation, platform.node(), read_cpu_flags(), gpus)
    return get_cache_directory() / "runtimes" / key
